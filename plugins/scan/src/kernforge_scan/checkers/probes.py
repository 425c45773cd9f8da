"""Pointers from user mode must be probed, for enough bytes, and used under `__try`."""

from __future__ import annotations

from kernforge_scan.checker import Access, Checker, Operand
from kernforge_scan.checkers import doubt
from kernforge_scan.engine import reasoning
from kernforge_scan.engine.accessor import is_user_pointer
from kernforge_scan.engine.routines import value_of
from kernforge_scan.engine.terms import FREE, PRESUMED, Term, Value, symbols_in
from kernforge_source.types import INEXACT

_FIRST_KERNEL_ADDRESS = 1 << 63


class Probes(Checker):
    def effect_probes(self, pointer: Operand, size: Operand | int) -> None:
        path = self.path
        base, offset = path.terms.split(pointer.value)
        if base is None:
            return
        length = value_of(size)
        path.note(f"{path.call.name} checks `{pointer.text}` for {_bytes(size)}", base)
        ends = path.state.facts.get(("probed", base), ())
        end = path.terms.arithmetic("+", offset, length)
        if end not in ends:
            path.state.facts["probed", base] = (*ends, end)
        self._check_guarded(f"{path.call.name} raises an exception on a bad address", pointer.text)

    def effect_locks_pages(self, mdl: Operand, mode: Operand) -> None:
        path = self.path
        if path.constant(mode.value) != 0:
            self._check_guarded(f"{path.call.name} raises an exception on a bad address", mdl.text)
        self.effect_trusts_pages(mdl, mode)

    def effect_trusts_pages(self, mdl: Operand, mode: Operand | int = 0) -> None:
        path = self.path
        described = path.state.marks.get(("describes", mdl.value))
        if described is None or ("probed", described) in path.state.facts:
            return
        if path.constant(value_of(mode)) == 0 and not path.request.is_from_kernel():
            message = (
                f"{path.call.name} takes a user-supplied address as the kernel's, with no probe"
            )
            path.report(
                "windows-kernel-method-neither-user-buffer",
                message,
                mdl.text,
                about=[described],
                needs=["mode"],
            )
        path.state.facts["probed", described] = (INEXACT,)

    def effect_needs_object(self, pointer: Operand) -> None:
        path, value = self.path, pointer.value
        if not isinstance(value, Term) or value.args or not is_user_pointer(value):
            return
        if (
            not value.flags & PRESUMED
            and not path.request.is_from_kernel()
            and self._needs_probe(value)
        ):
            message = (
                f"{path.call.name} takes `{pointer.text}` for a kernel object,"
                " but the sender chooses it"
            )
            slug = "windows-kernel-method-neither-user-buffer"
            path.report(slug, message, pointer.text, about=[value], needs=["mode"])

    def effect_describes(self, address: Operand) -> None:
        base = self.path.terms.split(address.value)[0]
        if base is not None and is_user_pointer(base) and not base.flags & PRESUMED:
            self.path.state.marks["describes", self.path.result] = base

    def on_access(self, access: Access) -> None:
        path, base = self.path, access.base
        if base is None or not is_user_pointer(base) or path.request.is_from_kernel():
            return
        marks = path.state.marks
        if ends := path.state.facts.get(("probed", base)):
            if ("drifted", base) not in marks:
                self._check_extent(access, base, ends)
            self._check_guarded(f"`{access.text}` is user memory and can fault", base.name)
        elif self._needs_probe(base) and ("unprobed", base, access.write) not in marks:
            marks["unprobed", base, access.write] = True
            verb = "written" if access.write else "read"
            if marks.get("refetched") != path.tick:
                path.report(
                    "windows-kernel-method-neither-user-buffer",
                    f"`{base.name}` is a pointer from user mode,"
                    f" and is {verb} through with no probe",
                    f"{verb} {base.name}",
                    about=[base],
                    when=[path.terms.compare(">=", base, _FIRST_KERNEL_ADDRESS)]
                    if base.high >> 63
                    else [],
                    last=f"`{access.text}` is {verb}, at an address that can be the kernel's",
                    confidence="low"
                    if path.frame.depth > 2 and doubt.guesses(path.state, None, path.frame)
                    else "high",
                    needs=["mode", "ioctl"] if base.source == "user_output" else ["mode"],
                    once=f"{verb} {base.name}",
                )

    def _needs_probe(self, base: Term) -> bool:
        """Not if its only sign of coming from user mode is a probe, or if it is checked by hand."""
        known = self.path.state.known
        if base.flags & PRESUMED and not (base.parent is not None and is_user_pointer(base.parent)):
            return False
        if base.source == "user_output" and not self._may_be_method_neither():
            return False
        compared = any(test.args and base in symbols_in(test) for test in known)
        return not compared and not reasoning.is_vetted(known, [base])

    def _may_be_method_neither(self) -> bool:
        """For any other request, the I/O manager has already probed `Irp->UserBuffer`."""
        request = self.path.request
        if (code := request.value("code")) is not None:
            return code & 3 == 3
        return not request.constrained("code") and not any(
            role.endswith(("read", "write")) for role in self.path.root.roles
        )

    def _check_extent(self, access: Access, base: Term, ends: tuple[Value, ...]) -> None:
        path = self.path
        known = path.state.known
        end = path.terms.arithmetic("+", access.offset, access.size)
        overrun = any(key[0] == "overrun" for key in path.state.marks if isinstance(key, tuple))
        if (
            overrun
            or path.limits(end)[0] >= INEXACT
            or any(s.flags & FREE for s in symbols_in(end))
        ):
            return
        if path.state.marks.get("refetched") == path.tick:
            return
        conditions: list[Value] = []
        for limit in ends:
            found = reasoning.can_exceed(path.terms, known, end, limit)
            if found is None:
                return
            conditions += found
        verb = "writes" if access.write else "reads"
        message = (
            f"{access.routine or f'`{access.text}`'} {verb} more of `{base.name}` than was probed"
        )
        # Past a probe of at least one byte lie user addresses and then a gap; with none, anything.
        empty = all(path.limits(limit)[0] <= 0 for limit in ends)
        if path.report(
            "probe-copy-size-drift",
            message,
            f"{verb} {base.name}",
            about=[base],
            when=conditions,
            confidence="high" if empty else "medium" if isinstance(end, Term) else "low",
        ):
            path.state.marks["drifted", base] = True

    def _check_guarded(self, what: str, subject: str) -> None:
        path = self.path
        if not path.frame.guarded and "unguarded" not in path.state.marks:
            path.state.marks["unguarded"] = True
            message = f"{what}, and no `__except` is in force"
            path.report("user-access-outside-try", message, subject, needs=["try"])


def _bytes(size: Operand | int) -> str:
    value = value_of(size)
    return f"{value:,} bytes" if isinstance(value, int) else f"`{getattr(size, 'text', '')}` bytes"
