"""Values that are used before anything sets them, and results that must be looked at."""

from __future__ import annotations

import re
from collections.abc import Sequence

from kernforge_scan.checker import Access, Checker, Operand
from kernforge_scan.checkers import doubt
from kernforge_scan.engine.machine import PathEnds
from kernforge_scan.engine.summaries import Summary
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
_SMALL = 150  # steps
_MUST_INSPECT = ("_Must_inspect_result_", "_Check_return_", "__checkReturn")


class UnsetValues(Checker):
    def on_use(self, value: Term, how: str, text: str) -> None:
        if not value.flags & UNINITIALIZED:
            return
        path = self.path
        symbol = next(each for each in symbols_in(value) if each.flags & UNINITIALIZED)
        if symbol.parent is not None and value.args and how != "test":
            return  # such as a bit-field, whose neighbours are unset
        symbol.name = symbol.name or text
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

    def should_follow(self, callee: Summary, operands: Sequence[Operand]) -> bool:
        """A small callee may set an output on only some of its paths."""
        outputs = (
            each for n, each in enumerate(operands) if n in callee.writes and 0 < each.extent <= 8
        )
        return callee.steps < _SMALL and any(
            flags_of(self.path.peek(each.value, each.extent)) & UNINITIALIZED for each in outputs
        )

    def effect_needs_set(self, member: Operand) -> None:
        """A kernel object, such as an event or a lock, must have been initialised."""
        head = self.path.peek(member.value, 1, (0, 0xFF))
        if isinstance(head, Term) and head.flags & UNINITIALIZED and not head.args:
            head.name = member.text.lstrip("&")
            self.on_use(head, "argument", member.text)

    def effect_edits_string(self, string: Operand) -> None:
        path = self.path
        room = path.peek(path.terms.at(string.value, 2), 2, (0, 0xFFFF))
        if isinstance(room, Term) and room.flags & UNINITIALIZED:
            room.name = f"the MaximumLength of {string.text.lstrip('&')}"
            self.on_use(room, "size", string.text)

    def on_access(self, access: Access) -> None:
        if access.size != 8 or "sizeof" not in access.size_text:
            return
        pointer = re.sub(r"^\(\w+ ?\*?\) ?", "", access.text)
        own = (
            each.type
            for each in self.path.frame.function.variables
            if each.name == pointer and each.pointer
        )
        if re.sub(r"sizeof|[ ()]", "", access.size_text) in {pointer, *own} - {"PVOID", "HANDLE"}:
            region = access.base.region if access.base else None
            # A member of a type that we lack may be an array.
            is_member = (
                access.base is not None and access.base.name == pointer and access.base.width == 8
            )
            if (
                (is_member or pointer.isidentifier())
                and access.bounds is None
                and not (region and region.kind in ("stack", "global", "literal"))
            ):
                message = (
                    f"{access.routine} is given the size of the pointer"
                    f" `{pointer}`, not of what it points to"
                )
                self.path.report("size-of-pointer", message, pointer, confidence="medium")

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
