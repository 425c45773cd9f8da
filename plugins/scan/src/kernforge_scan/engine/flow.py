"""The explorer's layer that decides where a path goes at a branch, a switch or a loop."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from kernforge_scan.engine import constraints
from kernforge_scan.engine.accessor import Route
from kernforge_scan.engine.caller import Caller
from kernforge_scan.engine.machine import Library, Root
from kernforge_scan.engine.state import Event, State
from kernforge_scan.engine.terms import (
    FREE,
    UNKNOWN,
    UNTRUSTED,
    Term,
    Value,
    flags_of,
    symbols_in,
)
from kernforge_source import ir
from kernforge_source.types import INT, Range

# A loop's laps: its first pass, one that stands for any later pass, a last test to leave it, and
# a path that this test would not let out.
_FIRST, _LATER, _LAST, _STUCK = range(4)
Edges = Iterator[tuple[int, State]]


class Flow(Caller):
    def __init__(self, library: Library, root: Root, presumed: frozenset[Route]) -> None:
        super().__init__(library, root, presumed)
        self._left_loops: set[tuple[int, int]] = set()

    @staticmethod
    def _stuck_last(states: list[State], loop: ir.Loop) -> None:
        """Those that leave a loop by its own test must be seen first."""
        states.sort(key=lambda state: state.variables.get(-1 - loop.loop) == _STUCK)

    def _first_time_back(self, state: State, number: int) -> bool:
        """A backward `goto` is taken once."""
        key = ("goto", self.frame.serial, number)
        first = key not in state.marks
        state.marks[key] = True
        return first

    def _note_test(self, test: Value, text: str) -> None:
        self.use(test, "test", text)
        self.note_tested(test)
        for symbol in symbols_in(test):
            if use := self.state.marks.get(("trusted", symbol)):
                self.announce("on_late_test", symbol, test, use)

    def _branch(self, branch: ir.Branch) -> Edges:
        if branch.asserted:
            yield from self._asserted(branch)
            return
        state = self.state
        test = self.evaluate(branch.condition)
        answer = constraints.decide(state.known, test)
        if isinstance(test, Term):
            self._note_test(test, branch.text)
        if answer is not None:
            yield branch.yes if answer else branch.no, state
            return
        for truth, target, side in ((True, branch.yes, state.copy()), (False, branch.no, state)):
            if constraints.assume(side.known, test, truth):
                side.history = Event(
                    side.history, "branch", self.frame, self.line, branch.text, (test, truth)
                )
                yield target, _with_aliases_joined(side, test, truth)

    def _asserted(self, branch: ir.Branch) -> Edges:
        """An assertion tells us what unknown values are. It checks nothing that a sender chose."""
        state, handlers = self.state, self.handlers
        self.handlers = {}
        try:
            test = self.evaluate(branch.condition)
        finally:
            self.handlers = handlers
        blocks = self.frame.function.blocks
        answer = constraints.decide(state.known, test)
        believed = flags_of(test) & (UNKNOWN | UNTRUSTED) == UNKNOWN
        sides = [(True, branch.yes), (False, branch.no)]
        sides = [each for each in sides if not isinstance(blocks[each[1]].terminator, ir.Stop)]
        if not believed and not isinstance(test, int) and sides:
            yield next((each for each in sides if each[0] == answer), sides[0])[1], state
            return
        for truth, target in sides:
            side = state.copy() if len(sides) > 1 else state
            if answer == truth or (answer is None and constraints.assume(side.known, test, truth)):
                yield target, side

    def _switch(self, switch: ir.Switch) -> Edges:
        state = self.state
        value = self.evaluate(switch.value)
        if flags_of(value):
            self._note_test(value, switch.text)
        tests = [
            (case, self.terms.compare("==", value, self.evaluate(case.value)))
            for case in switch.cases
        ]
        for case, test in tests:
            answer = constraints.decide(state.known, test)
            if answer:
                yield case.target, state
                return
            if answer is None and constraints.assume((side := state.copy()).known, test, True):
                text = f"{switch.text} == {case.text}"
                side.history = Event(
                    side.history, "branch", self.frame, case.line, text, (test, True)
                )
                yield case.target, side
        if all(constraints.assume(state.known, test, False) for _, test in tests):
            if isinstance(value, Term):
                self.note(f"no case matches `{switch.text}`", (value, True), "default")
            yield switch.target, state

    def _loop(self, loop: ir.Loop) -> Edges:
        state = self.state
        key, place = -1 - loop.loop, (self.frame.serial, loop.loop)
        lap = state.variables.get(key, _FIRST)
        target = loop.target
        if loop.edge == "enter":
            state.variables[key] = _FIRST
        elif loop.edge == "repeat":
            if lap not in (_FIRST, _LATER):
                return
            self.note("", None, "repeat")
            state.variables[key] = _LATER if lap == _FIRST else _LAST
            state.marks["counted", *place] = bool(loop.counters)
            for slot, step, limits in loop.counters if lap == _FIRST else ():
                if slot in state.variables:
                    state.variables[slot] = self._any_later(slot, step, limits)
        elif loop.edge == "body" and lap == _LAST:
            if not self._has_test(loop):
                return
            state.variables[key], target = _STUCK, loop.loop - 1
        elif loop.edge == "leave":
            # If no path can leave, what ends the loop is out of our sight: go on all the same.
            if (
                place in self._left_loops
                if lap == _STUCK
                else lap == _LATER and state.marks["counted", *place]
            ):
                return
            if lap != _STUCK:
                self._left_loops.add(place)
            state.variables.pop(key, None)
        yield target, state

    def _is_exit_of_endless_loop(self, number: int) -> bool:
        blocks = self.frame.function.blocks
        leave = blocks[number].terminator
        if not (isinstance(leave, ir.Loop) and leave.edge == "leave"):
            return False
        tests = (each.terminator for each in blocks if isinstance(each.terminator, ir.Branch))
        return not any(
            number in (test.yes, test.no) and not isinstance(test.condition, int) for test in tests
        )

    def _has_test(self, loop: ir.Loop) -> bool:
        leave = self.frame.function.blocks[loop.loop - 1].terminator
        return isinstance(leave, ir.Loop) and leave.edge == "leave" and leave.loop == loop.loop

    def _any_later(self, slot: int, step: int, limits: Range) -> Value:
        """The value of a stepped variable after any number of further passes."""
        variable = self.frame.function.variables[slot]
        value = self.state.variables[slot]
        if variable.pointer:
            return self.terms.at(value, self.fresh("a distance", (0, INT.range[1]), FREE | UNKNOWN))
        low, high = self.limits(value)
        exact = abs(step) == 1 and not flags_of(value) & UNKNOWN
        span = (low, limits[1] - 1) if step > 0 else (limits[0], high) if step else limits
        if span[0] > span[1] or (step < 0 and isinstance(value, Term)):
            exact, span = False, limits
        return self.terms.symbol(
            (self.tick, slot, span, exact), variable.name, span, FREE if exact else FREE | UNKNOWN
        )


def _with_aliases_joined(state: State, test: Any, truth: bool) -> State:
    """Once an unknown pointer equals a parameter or an object, both lead to the same memory."""
    if test.op == "not":
        test, truth = test.args[0], not truth
    if truth and test.op == "==" and test.flags == UNKNOWN and test.depth == 1:
        for kept, other in (test.args, test.args[::-1]):
            anchored = isinstance(kept, Term) and (kept.region or kept.source == "parameter")
            if (
                anchored
                and isinstance(other, Term)
                and other.high >> 61
                and other.source != "parameter"
            ):
                variables = state.variables.items()
                state.variables = {
                    slot: kept if each is other else each for slot, each in variables
                }
                break
    return state
