"""Kernel data that reaches user mode by mistake: unset bytes, addresses, too long a reply."""

from __future__ import annotations

from typing import Any

from kernforge_scan.checker import Checker, Operand
from kernforge_scan.engine import memory, reasoning
from kernforge_scan.engine.accessor import is_user_pointer
from kernforge_scan.engine.routines import value_of
from kernforge_scan.engine.terms import NAMED, UNTRUSTED, Term, Value, flags_of, symbols_in
from kernforge_source import ir
from kernforge_source.types import INEXACT

_SLUG = "ioctl-output-infoleak"
_OUTPUTS = (
    "system_buffer",
    "output_buffer",
    "mapped_buffer",
    "information_buffer",
    "method_buffer",
)
_KERNEL_MEMORY = ("heap", "stack", "global", "code")
_KERNEL_OBJECTS = (
    "PsGetCurrentProcess",
    "IoGetCurrentProcess",
    "PsGetCurrentThread",
    "KeGetCurrentThread",
    "PsLookupProcessByProcessId",
    "PsLookupThreadByThreadId",
    "ObReferenceObjectByHandle",
)
_FIRST_ERROR = -0x40000000  # below it are warnings, whose data is still returned


class Disclosure(Checker):
    def _is_visible(self, base: Term | None) -> bool:
        if base is None or self.path.request.is_from_kernel():
            return False
        return is_user_pointer(base) or base.source in _OUTPUTS

    def on_copy(self, target: Operand, source: Operand, size: Value) -> None:
        if self._is_visible(self.path.terms.split(target.value)[0]):
            self._check_sent(target, source, size)

    def effect_sends(self, data: Operand, size: Operand, to: Operand | None = None) -> None:
        """The data goes to user mode, or into the buffer `to`."""
        if to is None:
            self._check_sent(Operand(0, self.path.call.name), data, size.value)
        else:
            self.on_copy(to, data, size.value)

    def _check_sent(self, target: Operand, source: Operand, size: Value) -> None:
        path = self.path
        origin, start = path.terms.split(source.value)
        if origin is None or isinstance(start, Term) or not memory.starts_unset(origin):
            return
        contents = path.state.memory.get(origin, memory.EMPTY)
        when: list[Value] = []
        if isinstance(size, int) and start + size < INEXACT:
            for _, width, value in memory.overlapping(contents, start, size):
                if width == 8 and (address := self._kernel_address(value)):
                    self._report_address(source.text.lstrip("&"), target.value, address)
            gaps = memory.gaps(contents, True, start, start + size)
            what = (
                gaps
                and f"{_count(gaps)} that nothing has set (the"
                f" first at offset {gaps[0][0] - start})"
            )
        elif flags_of(size) & UNTRUSTED:
            when = self._beyond_written(contents, path.terms.arithmetic("+", start, size))
            what = "bytes that nothing has set" if when else ""
        else:  # the layout is unknown, but a string does not fill its array
            texts = [span for span in contents.spans if span.kind == "text"]
            partial = any(memory.gaps(contents, True, span.start, span.start + 1) for span in texts)
            what = (
                "unset bytes after the ends of its strings"
                if partial and flags_of(size) & NAMED
                else ""
            )
        if what:
            path.state.marks["disclosed"] = True
            path.report(
                _SLUG,
                f"`{source.text.lstrip('&')}` is copied to the caller with {what}",
                source.text,
                about=[origin, path.terms.split(target.value)[0]],
                when=when,
                last=f"the unset bytes go to `{target.text}`",
                needs=["mode"] if target.value else [],
            )

    def _beyond_written(self, contents: memory.Contents, end: Value) -> list[Value]:
        """Conditions under which `end` lies past all that was written, if that much is known."""
        path = self.path
        if any(isinstance(at, Term) or at >= INEXACT for at in contents.cells):
            return []
        gaps = memory.gaps(contents, True, 0, INEXACT)
        if not gaps or gaps[-1][1] < INEXACT:
            return []
        return reasoning.can_exceed(path.terms, path.state.known, end, gaps[-1][0]) or []

    def _kernel_address(self, value: Value) -> Term | None:
        base = self.path.terms.split(value)[0] if isinstance(value, Term) else None
        if base is None or base.high < 1 << 32:
            return None
        kind = base.region.kind if base.region else ""
        return base if kind in _KERNEL_MEMORY or base.source in _KERNEL_OBJECTS else None

    def _report_address(self, text: str, target: Value, address: Term) -> None:
        base = self.path.terms.split(target)[0]
        if base is not None:
            self.path.report(
                "kernel-address-leak",
                f"a kernel address is handed to the caller in `{text}`",
                text,
                about=[base, address],
                confidence="medium",
                needs=["mode", "ioctl"] if base.region else ["mode"],
            )

    def on_store(self, base: Term, offset: Value, value: Value, step: ir.Store) -> None:
        path = self.path
        if step.field.endswith(("IRP.IoStatus.Information", "IRP.IoStatus.Status")):
            if path.request.owns(base):
                path.state.marks[step.field.rpartition(".")[2]] = (
                    value,
                    path.note("", None, "mark"),
                )
            return
        if step.size == 8 and self._is_visible(base) and (address := self._kernel_address(value)):
            self._report_address(step.text, base, address)

    def effect_completes(
        self,
        request: Operand,
        status: Operand | None = None,
        information: Operand | None = None,
        **_: Any,
    ) -> None:
        path = self.path
        if not path.request.owns(path.terms.split(request.value)[0]):
            return
        marks = path.state.marks
        length, event = (
            (information.value, None) if information else marks.pop("Information", (0, None))
        )
        self._check_reply(
            status.value if status else marks.get("Status", (None,))[0], length, event
        )

    def effect_replies(self, information: Operand) -> None:
        self.path.state.marks["Information"] = (
            value_of(information),
            self.path.note("", None, "mark"),
        )

    def on_return(self, value: Value | None) -> None:
        """A helper often sets the length, and leaves completion to its caller."""
        if self.path.function.result == "NTSTATUS" and "Information" in self.path.state.marks:
            self._check_reply(value, *self.path.state.marks["Information"])

    def _check_reply(self, status: Value | None, length: Value, at: Any) -> None:
        path, request = self.path, self.path.request
        if (
            status is None
            or length == 0
            or request.is_from_kernel()
            or not request.constrained("code")
        ):
            return
        low, high = path.limits(status)
        code = request.value("code")
        if not (low >= 0 or high < _FIRST_ERROR) or (code is not None and code & 3):
            return
        buffer = request.parts.get("system_buffer") or request.parts.get("output_buffer")
        is_in_buffer = any(each.parent is buffer for each in symbols_in(length) if buffer)
        if not (buffer in path.state.memory or is_in_buffer) or any(
            isinstance(key, tuple) and key[0] == "overrun" for key in path.state.marks
        ):
            return
        assert buffer is not None
        room = request.part("output_length")
        if found := reasoning.can_exceed(path.terms, path.state.known, length, room):
            message = "the length reported to the I/O manager can exceed OutputBufferLength"
            last = "the I/O manager copies that many bytes to the caller"
            path.report(
                _SLUG, message, "Information", when=found, at=at, last=last, confidence="medium"
            )
        elif buffer not in path.state.memory or "disclosed" in path.state.marks:
            return
        elif flags_of(length) & UNTRUSTED:
            self._check_open_ended_reply(path.state.memory[buffer], length, at)
        elif isinstance(length, int):
            self._check_fixed_reply(path.state.memory[buffer], length, at)

    def _check_fixed_reply(self, contents: memory.Contents, length: int, at: Any) -> None:
        path = self.path
        gaps = memory.gaps(contents, True, 0, length)
        inexact = any(isinstance(each, int) and each >= INEXACT for each in contents.cells)
        if inexact or not gaps or not gaps[0][0]:
            return
        beyond = path.terms.compare("<", path.request.part("input_length"), gaps[-1][1])
        if reasoning.possible(path.state.known, [beyond]):
            message = f"the reply of {length:,} bytes has {_count(gaps)} that nothing has set"
            message += f" (the first at offset {gaps[0][0]})"
            last = "the I/O manager copies them to the caller"
            path.report(
                _SLUG, message, "reply", when=[beyond], at=at, last=last, confidence="medium"
            )

    def _check_open_ended_reply(self, contents: memory.Contents, length: Value, at: Any) -> None:
        path = self.path
        when = self._beyond_written(contents, length)
        past_input = reasoning.can_exceed(
            path.terms, path.state.known, length, path.request.part("input_length")
        )
        if when and past_input:
            path.report(
                _SLUG,
                "the sender chooses the reply's length, and nothing sets the bytes at its end",
                "reply",
                when=[*when, *past_input],
                at=at,
                last="the I/O manager copies them to the caller",
                confidence="medium",
            )


def _count(gaps: list[tuple[int, int]]) -> str:
    total = sum(end - start for start, end in gaps)
    return f"{total:,} byte{'' if total == 1 else 's'}"
