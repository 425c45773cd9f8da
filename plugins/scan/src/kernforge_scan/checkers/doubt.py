"""How far a path can be believed, when it turns on values that we cannot see.

Two unknown conditions may be linked by an invariant that the code does not state. A path that
needs several guesses is then likely one that never happens.
"""

from __future__ import annotations

from kernforge.records import Confidence
from kernforge_scan.engine.machine import Frame
from kernforge_scan.engine.state import Event, State
from kernforge_scan.engine.terms import NAMED, UNKNOWN, UNTRUSTED, Term, symbols_in


def turns_since(state: State, since: Event | None) -> list[Event]:
    """The branches taken after an event, newest first."""
    turns = []
    event = state.history
    while event is not None and event is not since:
        if event.kind in ("branch", "default"):
            turns.append(event)
        event = event.before
    return turns


def guesses(state: State, since: Event | None, within: Frame | None = None) -> int:
    """How many branches turned on unknown state. That a routine can fail is no guess.

    With `within`, only the branches of that activation count.
    """
    count = 0
    for turn in turns_since(state, since):
        test = turn.about[0]
        unknown = [each for each in symbols_in(test) if each.flags & (UNKNOWN | NAMED) == UNKNOWN]
        if test.flags & NAMED and all(each.flags & NAMED for each in symbols_in(test)):
            count += 2  # the compiler knows which way this goes, and we do not
        elif unknown and not test.flags & UNTRUSTED and within in (None, turn.frame):
            count += 2 if turn.kind == "default" else not _tests_a_status(test)
    return count


def _tests_a_status(test: Term) -> bool:
    test = test.args[0] if test.op == "not" else test
    from_calls = all(symbol.name.endswith("()") for symbol in symbols_in(test))
    return from_calls and test.op == "<" and test.args[1] == 0


def contradicts_itself(state: State) -> bool:
    """Whether one condition went both ways, because a call may have changed what it reads."""
    seen: dict[tuple[object, str], bool] = {}
    for turn in state.events():
        if turn.kind == "repeat":  # a loop's next lap is meant to go differently
            seen = {key: truth for key, truth in seen.items() if key[0] is not turn.frame}
        if turn.kind != "branch":
            continue
        test, truth = turn.about
        stateful = any(each.parent is not None for each in symbols_in(test)) or "(" in turn.text[1:]
        loose = stateful and not turn.text.startswith(("NT_SUCCESS", "SUCC"))
        if loose and seen.setdefault((turn.frame, turn.text), truth) != truth:
            return True
    return False


def is_far_fetched(state: State) -> bool:
    """Whether an unreleased resource is more likely our mistake than the driver's.

    Code that raises its own exceptions usually unwinds in ways that we do not follow.
    """
    raises = (event.text for event in state.events() if event.kind == "raise")
    return contradicts_itself(state) or any(
        not text.startswith(("`", "Probe", "MmProbe")) for text in raises
    )


def by_guesses(state: State, since: Event | None) -> Confidence:
    count = guesses(state, since)
    return "low" if count > 1 or contradicts_itself(state) else "medium" if count else "high"


def has_looped(state: State, since: Event | None) -> bool:
    """After a further lap, a walk may only seem to meet the same node again."""
    event = state.history
    while event is not None and event is not since and event.kind != "repeat":
        event = event.before
    return event is not since


def rests_on_a_count(state: State) -> bool:
    """Whether the path supposes that a reference count reached some value."""
    symbols = (each for turn in turns_since(state, None) for each in symbols_in(turn.about[0]))
    return any("Interlocked" in symbol.source for symbol in symbols)
