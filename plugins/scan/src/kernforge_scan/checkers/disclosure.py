"""Kernel data that reaches user mode by mistake: unset bytes, addresses, too long a reply."""

from __future__ import annotations

from typing import Any

from kernforge_scan.checker import Checker, Operand
from kernforge_scan.engine import memory, reasoning
from kernforge_scan.engine.accessor import is_user_pointer
from kernforge_scan.engine.routines import value_of
from kernforge_scan.engine.terms import NAMED, Term, Value, flags_of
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
        if isinstance(size, int) and start + size < INEXACT:
            gaps = memory.gaps(contents, True, start, start + size)
            what = (
                gaps
                and f"{_count(gaps)} that nothing has set (the"
                f" first at offset {gaps[0][0] - start})"
            )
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
                last=f"the unset bytes go to `{target.text}`",
                needs=["mode"] if target.value else [],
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
        pointed = path.terms.split(value)[0] if step.size == 8 and isinstance(value, Term) else None
        kind = pointed.region.kind if pointed is not None and pointed.region else ""
        if kind in ("heap", "stack", "global", "code") and self._is_visible(base):
            message = f"a kernel address is handed to the caller in `{step.text}`"
            needs = ["mode", "ioctl"] if base.region else ["mode"]
            path.report(
                "kernel-address-leak",
                message,
                step.text,
                about=[base, pointed],
                confidence="medium",
                needs=needs,
            )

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
        if buffer not in path.state.memory or any(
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
        elif isinstance(length, int) and "disclosed" not in path.state.marks:
            gaps = memory.gaps(path.state.memory[buffer], True, 0, length)
            inexact = any(
                isinstance(k, int) and k >= INEXACT for k in path.state.memory[buffer].cells
            )
            beyond = path.terms.compare(
                "<", request.part("input_length"), gaps[-1][1] if gaps else 0
            )
            if (
                gaps
                and gaps[0][0]
                and not inexact
                and reasoning.possible(path.state.known, [beyond])
            ):
                message = f"the reply of {length:,} bytes has {_count(gaps)} that nothing has set"
                message += f" (the first at offset {gaps[0][0]})"
                last = "the I/O manager copies them to the caller"
                path.report(
                    _SLUG, message, "reply", when=[beyond], at=at, last=last, confidence="medium"
                )


def _count(gaps: list[tuple[int, int]]) -> str:
    total = sum(end - start for start, end in gaps)
    return f"{total:,} byte{'' if total == 1 else 's'}"
