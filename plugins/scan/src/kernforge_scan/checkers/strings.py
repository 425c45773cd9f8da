"""Text in a request that is read as a C string, though the sender need not end it."""

from __future__ import annotations

from collections.abc import Sequence

from kernforge_scan.checker import Checker, Operand
from kernforge_scan.engine import memory, reasoning
from kernforge_scan.engine.terms import Term, Value, symbols_in
from kernforge_source import ir

_HARMLESS = ("reads_text", "measures", "prints", "wraps_text", "writes_text", "copies", "fills")


class Strings(Checker):
    def on_call(self, call: ir.Call, operands: Sequence[Operand], followed: bool) -> None:
        """Any other routine that is shown the buffer may be what looks for the terminator."""
        path = self.path
        if followed or not path.request.parts:
            return
        model = path.models.routine(call.name)
        if model is None or not any(effect.name in _HARMLESS for effect in model.effects):
            for operand in operands:
                base = path.terms.split(operand.value)[0]
                if base and base.region and base.region.kind == "request":
                    path.state.marks["inspected", base] = True

    def on_read_text(self, text: Operand) -> None:
        path = self.path
        base, start = path.terms.split(text.value)
        if base is None or base.region is None or base.region.kind != "request":
            return
        if path.request.is_from_kernel() or self._may_be_terminated(base, start):
            return
        path.report(
            "ioctl-buffer-length",
            f"{path.call.name} can read past the end of {base.name}:"
            f" nothing makes sure that `{text.text}` has a terminator",
            f"text {text.text}",
            about=[base, base.region.size],
            last=f"{path.call.name} reads `{text.text}` until it meets a zero",
            confidence="medium",
            needs=["ioctl", base.region.source],
            once="terminator",
        )

    def _may_be_terminated(self, base: Term, start: Value) -> bool:
        """Whether the path has written to the buffer, or has tested a character of the text."""
        state = self.path.state
        contents = state.memory.get(base, memory.EMPTY)
        if contents.spans or any(size <= 2 for size, _ in contents.cells.values()):
            return True
        first = self.path.limits(start)[0]
        tested = (each for each in symbols_in(*state.known) if each.parent is base)
        return (
            ("inspected", base) in state.marks
            or any(
                0 < each.width <= 2 and self.path.limits(each.offset)[1] >= first for each in tested
            )
            or reasoning.is_vetted(state.known, [base])
        )
