"""What a failing DriverEntry leaves behind: the system then unloads it with no call to clean up."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from kernforge_scan.checker import Checker, Operand
from kernforge_scan.checkers import doubt
from kernforge_scan.checkers.lifetimes import resource_of
from kernforge_scan.checkers.pairs import undoes
from kernforge_scan.engine import memory
from kernforge_scan.engine.state import Event
from kernforge_scan.engine.summaries import Summary
from kernforge_scan.engine.terms import Term, Value, symbols_in
from kernforge_source import ir

if TYPE_CHECKING:
    from kernforge_scan.engine.explorer import Explorer


class SetUp(NamedTuple):
    """The key of a fact. `symbol` is the resource, if the engine follows it."""

    noun: str
    routine: str
    symbol: Term | None = None


class Startup(Checker):
    def __init__(self, path: Explorer) -> None:
        super().__init__(path)
        self._is_entry = "driver-entry" in path.root.roles

    def _standing(self) -> list[SetUp]:
        facts = self.path.state.facts if self._is_entry else ()
        return [key for key in facts if isinstance(key, SetUp)]

    def _remember(self, key: SetUp, event: Event | None = None) -> None:
        path = self.path
        path.summary.notes["sets up"] = True
        if self._is_entry and "cleaned up" not in path.state.marks:
            path.state.facts[key] = True
            path.state.marks[key] = event or path.note(f"{key.routine} sets up {key.noun}")

    def effect_sets_up(self, noun: str) -> None:
        self._remember(SetUp(noun, self.path.call.name))

    def effect_acquires(self, kind: str, into: Operand | str, **_: Any) -> None:
        path, resource = self.path, resource_of(self.path, kind)
        symbol = path.peek(into.value) if isinstance(into, Operand) else path.result
        event = path.state.marks.get(("acquired", symbol))
        if event and isinstance(symbol, Term) and not (resource.parented or resource.counted):
            self._remember(SetUp(resource.noun, path.call.name, symbol), event)

    def effect_tears_down(self, noun: str) -> None:
        self.path.summary.notes["tears down"] = True
        for key in self._standing():
            if key.noun == noun:
                del self.path.state.facts[key]

    def effect_releases(self, kind: str, operand: Operand) -> None:
        """What we cannot identify may be any resource of its kind."""
        path = self.path
        if ("acquired", operand.value) not in path.state.marks:
            self.effect_tears_down(resource_of(path, kind).noun)
        for key in self._standing():
            if key.symbol is operand.value:
                del path.state.facts[key]

    def effect_frees_string(self, string: Operand) -> None:
        self.effect_tears_down(resource_of(self.path, "pool").noun)

    def effect_cleans_up_on_failure(self) -> None:
        """From here on the framework calls the driver to clean up."""
        self.path.state.marks["cleaned up"] = True
        self._lose_track()

    def _lose_track(self) -> None:
        self.path.summary.notes["tears down"] = True
        for key in self._standing():
            del self.path.state.facts[key]

    def on_call(self, call: ir.Call, operands: Sequence[Operand], followed: bool) -> None:
        path = self.path
        if self._is_entry and not followed and not path.models.is_named(call.name):
            unseen = path.library.callee(path.frame.number, call.name) is None
            if unseen and (undoes(call.name) or "nload" in call.name or call.pointer is not None):
                self._lose_track()

    def should_follow(self, callee: Summary, operands: Sequence[Operand]) -> bool:
        return self._is_entry and "sets up" in callee.notes and bool(callee.globals)

    def on_skip(self, callee: Summary) -> None:
        if "tears down" in callee.notes or "releases" in callee.notes or not callee.complete:
            self._lose_track()

    def on_return(self, value: Value | None) -> None:
        path = self.path
        if value is None or not self._is_entry or path.limits(value)[1] >= 0:
            return
        for key in self._standing():
            since = path.state.marks[key]
            if key.symbol is None or self._is_in_a_global(key.symbol):
                path.report(
                    "pool-lifetime-refcount",
                    f"{key.noun} from {key.routine} is left behind when DriverEntry fails",
                    key.routine,
                    since=since,
                    at=since,
                    last="DriverEntry fails, and the unload routine is not called",
                    confidence="low" if self._rests_on_a_flag(since) else "medium",
                    once="left behind",
                )

    def _is_in_a_global(self, symbol: Term) -> bool:
        return any(
            base.region and base.region.kind == "global" and symbol in memory.values_in(contents)
            for base, contents in self.path.state.memory.items()
        )

    def _rests_on_a_flag(self, since: Event) -> bool:
        """A variable that we have lost track of may be what says that there is work to undo."""
        tests = (turn.about[0] for turn in doubt.turns_since(self.path.state, since))
        holders = (each.parent for each in symbols_in(*tests) if each.parent)
        return any(each.region and each.region.kind == "global" for each in holders)
