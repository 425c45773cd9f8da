"""Values that are used before anything sets them, and results that must be looked at."""

from __future__ import annotations

from collections.abc import Sequence

from kernforge_scan.checker import Checker, Operand
from kernforge_scan.checkers import doubt
from kernforge_scan.engine.machine import PathEnds
from kernforge_scan.engine.terms import UNINITIALIZED, Term, Value, flags_of, symbols_in
from kernforge_source import ir

_USES = {
    "test": "tested",
    "argument": "passed on",
    "size": "used as a length",
    "address": "used as an address",
    "index": "used as an index",
    "divisor": "used as a divisor",
    "target": "called",
    "result": "returned",
}
_MUST_INSPECT = ("_Must_inspect_result_", "_Check_return_", "__checkReturn")


class UnsetValues(Checker):
    def on_use(self, value: Term, how: str, text: str) -> None:
        if not value.flags & UNINITIALIZED:
            return
        path = self.path
        symbol = next(each for each in symbols_in(value) if each.flags & UNINITIALIZED)
        if symbol.parent is not None and value.args and how != "test":
            return  # such as a bit-field, whose neighbours are unset
        start = path.state.marks.get(("acquired", symbol.parent))
        path.report(
            "uninitialized-use",
            f"`{symbol.name}` is {_USES[how]} before anything has set it",
            symbol.name,
            about=[symbol.parent],
            since=start or next(iter(path.state.events()), None),
            confidence=doubt.by_guesses(path.state, start),
        )
        raise PathEnds

    def on_store(self, base: Term, offset: Value, value: Value, step: ir.Store) -> None:
        if (
            isinstance(value, Term)
            and flags_of(value) & UNINITIALIZED
            and value.parent is None
            and not value.args
        ):
            self.on_use(value, "argument", step.text)


class IgnoredResults(Checker):
    def on_call(self, call: ir.Call, operands: Sequence[Operand], followed: bool) -> None:
        if call.ignored and not self.path.frame.depth:
            for annotation in call.contract:
                if annotation.name in _MUST_INSPECT:
                    message = (
                        f"the result of {call.name} is ignored, though it is {annotation.name}"
                    )
                    self.path.report("unchecked-result", message, call.name, confidence="medium")
