"""The plugin's results as text."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from kernforge.output import badge, counted, one_line, plain, table
from kernforge_guard.model import Briefing, Checked, Closed, Packed, Saved, TestRun

if TYPE_CHECKING:
    from kernforge_guard.install import Installation
    from kernforge_guard.overview import Overview
    from kernforge_guard.skills import Skill

_COLOURS = {"working": "green", "broken": "red", "absent": "yellow"}
_FLAGS = {"explicit": "only by name", "product": "opt-in"}
_SHOWN_DRIFT = 10


def saved(result: Saved) -> str:
    return _lines(f"Wrote {result.path} ({result.schema}).", next=result.next)


def briefing(result: Briefing) -> str:
    """What matters most comes first, since a session's opening shows only the top."""
    drift = [each.detail for each in result.drift]
    if len(drift) > _SHOWN_DRIFT:
        drift[_SHOWN_DRIFT:] = [f"and {len(drift) - _SHOWN_DRIFT} more"]
    forbidden = f"; forbidden: {', '.join(result.forbidden)}" if result.forbidden else ""
    sections = {
        "Goal": [result.goal],
        "Start": [result.next_step],
        "Blocked": result.blockers,
        "Drift": drift or ["none"],
        "Redo": result.redo,
        "Context": [result.mode + forbidden],
        "To do": result.pending,
        "Beware": result.warnings,
        "Accept": result.accept,
        "Read": result.read,
        "Settled": result.settled,
        "Done": result.done,
    }
    rows = (
        (click.style("" if at else label, bold=True), one_line(item))
        for label, items in sections.items()
        for at, item in enumerate(items)
    )
    title = plain(f"{result.path} ({result.schema})")
    return f"{title}\n{table((), rows)}\nNext: {plain(result.next)}"


def closed(result: Closed) -> str:
    if not result.path:
        return "No manifest is active."
    outside = _bullets("Read beyond its context:", result.outside)
    return _lines(f"Closed {result.path}.", *outside, next=result.next)


def test_run(result: TestRun) -> str:
    word = badge("passed" if result.passed else "failed")
    return f"{word}  {_lines(result.command, next=result.next)}"


def packed(result: Packed) -> str:
    counts = f"{counted(len(result.files), 'file')} and {counted(result.conditions, 'condition')}"
    advice = "Give that path, and nothing else, to an agent that has not seen this work."
    return _lines(f"Wrote {result.path}, with {counts}.", advice, next=result.next)


def checked(result: Checked) -> str:
    who = f"{result.verdict} from {result.verifier or 'nobody'} on the work of {result.builder}"
    faults = _bullets("The receipt is not valid:", result.faults)
    rest = _lines(who, *faults, *_bullets("Blocking:", result.blocking), next=result.next)
    return f"{badge('passed' if result.accepted else 'failed')}  {rest}"


def installation(result: Installation) -> str:
    return "\n".join([*_installation(result), f"Next: {result.next}"])


def overview(result: Overview) -> str:
    lines = [line for each in result.installations for line in _installation(each)]
    gates = result.unmet_gates or ["met" if result.gates_declared else "none declared"]
    rows = [
        ("Manifest", plain(result.manifest or "none active")),
        *(("" if at else "Gates", each) for at, each in enumerate(gates)),
        ("Approvals", f"{result.waiting} waiting"),
    ]
    return "\n".join([*lines, "", table((), rows), f"Next: {result.next}"])


def skills(found: Sequence[Skill]) -> str:
    rows = (
        (
            each.name,
            ", ".join([each.kind, *filter(None, map(_FLAGS.get, each.flags))]),
            each.description,
        )
        for each in found
    )
    return f"{table(('name', 'kind', 'use'), rows)}\nNext: kernforge guard skills NAME"


def request(waiting: dict[str, Any]) -> str:
    """Everything that a person would approve, with nothing invisible in it."""
    minutes = max(0, int(time.time() - waiting["at"]) // 60)
    when = f"{counted(minutes, 'minute')} ago" if minutes else "just now"
    lines = [
        click.style("".join(map(_visible, line)), bold=True) for line in waiting["call"].split("\n")
    ]
    hidden = "[redacted]" in waiting["call"]
    return "\n".join(
        [
            plain(f"Stopped {when} in {waiting['folder']}:"),
            "",
            *(f"  | {line}" for line in lines),
            "",
            plain(f"{waiting['rule']}: {waiting['reason']}"),
            *(["A part is hidden as a secret: compare it with the agent's own display."] * hidden),
        ]
    )


def _visible(char: str) -> str:
    return char if char.isprintable() else char.encode("unicode_escape").decode()


def _installation(result: Installation) -> Iterator[str]:
    word = click.style(f"{result.status:<7}", fg=_COLOURS[result.status], bold=True)
    yield f"{result.host:<6}  {word}  {plain(str(result.path))}"
    details = [result.problem] if result.problem else []
    if result.status == "working":
        details.append("The hook stopped a forced push and allowed `git status` (neither was run).")
        details.append(f"{counted(result.skills, 'skill')} and {counted(result.roles, 'role')}.")
    yield from (f"  {plain(line)}" for line in (*details, *result.notes))


def _bullets(title: str, items: Sequence[str]) -> list[str]:
    return [title, *(f"  {item}" for item in items)] if items else []


def _lines(*lines: str, next: str) -> str:
    return plain("\n".join([*lines, f"Next: {next}"]))
