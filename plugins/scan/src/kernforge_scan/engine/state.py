"""One path's state, and the choice of which states go on where paths join."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple

from kernforge_scan.engine import constraints
from kernforge_scan.engine.terms import Term, Value

if TYPE_CHECKING:
    from kernforge_scan.engine.machine import Frame
    from kernforge_scan.engine.memory import Contents

Traits = frozenset[Hashable]
_ALIKE = 2


class Event(NamedTuple):
    """A link in a path's history. `kind` is branch, source, call, return, jump or note.

    `about` is the condition, or the value that the event concerns.
    """

    before: Event | None
    kind: str
    frame: Frame
    line: int
    text: str
    about: Any = None

    def in_root(self) -> Event:
        """This event, or the root's call during which it happened."""
        return self.frame.call.in_root() if self.frame.call else self


class State:
    """`facts` belong to checkers and keep states apart; `marks` are theirs too, but do not.

    Variables are keyed by slot. A negative key counts the laps of an open loop.
    """

    __slots__ = ("facts", "history", "known", "marks", "memory", "variables")

    def __init__(self) -> None:
        self.variables: dict[int, Value] = {}
        self.memory: dict[Term, Contents] = {}
        self.known: constraints.Constraints = {}
        self.facts: dict[Hashable, Any] = {}
        self.marks: dict[Hashable, Any] = {}
        self.history: Event | None = None

    def copy(self) -> State:
        other = State.__new__(State)
        other.variables = self.variables.copy()
        other.memory = self.memory.copy()
        other.known = self.known.copy()
        other.facts = self.facts.copy()
        other.marks = self.marks.copy()
        other.history = self.history
        return other

    def events(self) -> list[Event]:
        """The history, oldest first."""
        events = []
        event = self.history
        while event:
            events.append(event)
            event = event.before
        return events[::-1]


def join(states: list[State], live: int, most: int) -> list[State]:
    """At most `most` states, as different as can be. `live` has a bit for each needed slot."""
    if len(states) == 2 and states[0].facts != states[1].facts:
        return states
    groups: dict[Traits, dict[Traits, list[State]]] = {}
    for state in states:
        if live != -1:
            state.variables = {
                slot: value
                for slot, value in state.variables.items()
                if slot < 0 or live >> slot & 1
            }
        by_values = groups.setdefault(frozenset(state.facts.items()), {})
        _add(by_values.setdefault(_outline(state), []), state)
    # Among equals, one state for each set of facts comes first, then one for each outline.
    ranked = [
        (rank, turn, state, facts | outline)
        for facts, by_values in groups.items()
        for turn, (outline, alike) in enumerate(by_values.items())
        for rank, state in enumerate(_least_constrained(alike))
    ]
    if len(ranked) <= most:
        return [entry[2] for entry in ranked]
    ranked.sort(key=lambda entry: entry[:2])
    return _most_varied(
        [(state, traits | {_last_turn(state)}) for _, _, state, traits in ranked], most
    )


def _last_turn(state: State) -> Hashable:
    event = state.history
    return event and ("turn", event.line, event.kind == "branch" and event.about[1])


def _most_varied(ranked: list[tuple[State, Traits]], most: int) -> list[State]:
    """Each next state is the one with the most traits that those chosen so far lack.

    Taking the first few would keep only early failures, and lose the path on which all went well.
    """
    chosen: list[State] = []
    seen: set[Hashable] = set()
    while len(chosen) < most:
        best = max(range(len(ranked)), key=lambda n: len(ranked[n][1] - seen))
        state, traits = ranked.pop(best)
        chosen.append(state)
        seen |= traits
    return chosen


def _least_constrained(states: list[State]) -> list[State]:
    """Such a state can take the most branches later. One pinned to a `case` can take few."""

    def narrowness(state: State) -> int:
        return sum(10 if low == high > 1 else 1 for low, high, _ in state.known.values())

    return sorted(states, key=narrowness)[:_ALIKE] if states[_ALIKE:] else states


def _outline(state: State) -> Traits:
    """The variables, seen only as the constant that each holds, or as zero, negative or neither.

    A path that has written a reply also stands out.
    """
    known = state.known
    outline: list[Hashable] = [
        base for base in state.memory if base.region and base.region.kind == "request"
    ]
    for slot, value in state.variables.items():
        if isinstance(value, Term):
            low, high, _ = known.get(value) or (value.low, value.high, ())
            outline.append((slot, "-" if high < 0 else "0" if not high else low > 0))
        else:
            outline.append((slot, "-" if value < 0 else (value,)))
    return frozenset(outline)


def _add(alike: list[State], state: State) -> None:
    for other in alike:
        if other.variables == state.variables and other.memory == state.memory:
            known = constraints.union(other.known, state.known)
            if known is None:
                continue
            if known is state.known:
                other.history, other.marks = state.history, state.marks
            elif known is not other.known:
                other.history = _before_parting(other.history, state.history)
            other.known = known
            alike.remove(other)
            _add(alike, other)
            return
    alike.append(state)


def _before_parting(first: Event | None, second: Event | None) -> Event | None:
    """Drop the branch that parted two paths, now that it makes no difference."""
    if first and second and first.kind == "branch" and first.before is second.before:
        return first.before
    return first
