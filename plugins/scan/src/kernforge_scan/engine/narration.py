"""Tells a path's story: only the steps that bear on the values that a report is about."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from kernforge.records import Step
from kernforge_scan.engine.machine import Frame
from kernforge_scan.engine.state import Event, State
from kernforge_scan.engine.terms import FETCHED, PRESUMED, STORED, Term, symbols_in
from kernforge_scan.reports import Guard

_MAX_TURNS = 6


def relevant(
    state: State, about: Collection[Term], since: Event | None, here: Frame
) -> list[Event]:
    """With `since`, the last few turns taken after that event count too, whatever they test."""
    events = state.events()
    chosen: set[int] = set()
    described: set[Term] = set()
    turns: list[int] = []
    after = False
    for position, event in enumerate(events):
        if event is since:
            after = True
            turn = _last_turn(events[:position], event.frame) if event.frame.depth else None
            chosen.update([] if turn is None else [turn])  # why a callee did what it did
        subject = event.about[0] if event.kind in ("branch", "default") else event.about
        symbols = set(symbols_in(subject))
        concerned = not symbols.isdisjoint(about)
        if event.kind == "source":
            concerned = concerned and symbols.isdisjoint(described)
            described |= symbols
        if (concerned and event.kind != "return") or event is since or event.kind == "raise":
            chosen.add(position)
        elif after and event.kind in ("branch", "default", "fail"):
            turns.append(position)
    open_frames = set(_stack(here))
    turns.sort(
        key=lambda each: (events[each].frame in open_frames or events[each].kind == "fail", each)
    )
    chosen.update(turns[-_MAX_TURNS:])
    # A call is shown if something inside it is.
    calls: list[int] = []
    for position, event in enumerate(events):
        del calls[event.frame.depth :]
        if position in chosen:
            chosen.update(calls)
        if event.kind == "call":
            calls.append(position)
    chosen.update(
        calls[: here.depth + 1] if events and events[-1].kind == "call" else calls[: here.depth]
    )
    told = {events[each][2:5]: each for each in sorted(chosen) if events[each].kind == "branch"}
    # A loop's test is told once, as it last went.
    return [events[each] for each in sorted(chosen) if told.get(events[each][2:5], each) == each]


def _last_turn(events: list[Event], frame: Frame) -> int | None:
    turns = [n for n, each in enumerate(events) if each.kind == "branch" and each.frame is frame]
    return turns[-1] if turns else None


def _stack(frame: Frame | None) -> Iterator[Frame]:
    while frame:
        yield frame
        frame = frame.caller


def step(event: Event) -> Step:
    function = event.frame.function
    return Step(function.file, event.line, function.name, _words(event))


def guards(events: list[Event]) -> tuple[Guard, ...]:
    return tuple(
        Guard(
            each.frame.function.file, each.line, each.frame.function.name, each.text, each.about[1]
        )
        for each in events
        if each.kind == "branch" and each.text
    )


def _words(event: Event) -> str:
    if event.kind == "branch":
        return (
            f"`{event.text}` is {str(event.about[1]).lower()}"
            if event.text
            else "a test goes this way"
        )
    if event.kind == "return":
        return f"{event.frame.function.name} returns" + (" NULL" if event.about == 0 else "")
    if event.kind != "source":
        return event.text
    flags = event.about.flags
    if flags & FETCHED:
        return f"`{event.text}` is read from user memory"
    if flags & STORED:
        return f"`{event.text}` comes from outside the driver"
    return f"`{event.text}` " + (
        "comes from user mode: it is probed" if flags & PRESUMED else "is chosen by the sender"
    )
