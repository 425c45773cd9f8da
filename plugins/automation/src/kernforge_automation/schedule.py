"""Adding, finding, pausing and removing automations."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence

from attrs import evolve

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.ids import unknown
from kernforge.redaction import redact
from kernforge.storage import now
from kernforge_automation import state, times, unattended
from kernforge_automation.model import Automation

MAX_AUTOMATIONS = 100
_USUAL = {"recurring-verification": ("verify",), "pr-review": ("review", "pr")}


def shelf(app: App) -> state.Shelf[Automation]:
    return state.Shelf(app, "automations", Automation)


def listed(app: App) -> list[Automation]:
    return [_settled(app, each) for each in shelf(app).all()]


def find(app: App, id: str) -> Automation:
    """By its whole name: with a prefix, a repeated `remove nightly` would take `nightly-2`."""
    for each in listed(app):
        if each.id == id.lower():
            return each
    raise unknown("automation", id, "automation")


def add(app: App, name: str, typed: Sequence[str], every_seconds: int = 0) -> Automation:
    """Adding the same thing again gives the one that is there."""
    name = name.lower()
    if not re.fullmatch(r"\w[\w-]{0,49}", name):
        raise KernforgeError(
            f"a name of up to 50 letters, digits and hyphens comes first, not {name[:60]!r}: "
            "`kernforge automation add nightly --daily verify --full`"
        )
    command = _words(typed) or _USUAL.get(name)
    if not command:
        raise KernforgeError(f"give a command to run: `kernforge automation add {name} verify`")
    unattended.checked(app, command)
    if redact(" ".join(command)) != " ".join(command):
        raise KernforgeError("the command holds a secret, and those are never stored")
    with state.lock(app, "adding", wait=-1):
        present = {each.id: each for each in shelf(app).all()}
        for id in itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2))):
            if id not in present:
                break
            if (present[id].command, present[id].every_seconds) == (command, every_seconds):
                return present[id]
        if len(present) >= MAX_AUTOMATIONS:
            raise KernforgeError(f"a workspace has at most {MAX_AUTOMATIONS} automations")
        at = now()
        first = times.next_slot(at, every_seconds, at) if every_seconds else ""
        added = Automation(id, command, every_seconds, first)
        shelf(app).put({id: added})
    return added


def set_paused(app: App, id: str, paused: bool) -> Automation:
    """One that fell due while it was paused is due once, when it is resumed."""
    found = find(app, id)
    shelf(app).change(found.id, lambda each: evolve(each, paused=paused))
    return evolve(found, paused=paused)


def remove(app: App, id: str) -> Automation:
    found = find(app, id)
    shelf(app).delete([found.id])
    return found


def _words(typed: Sequence[str]) -> tuple[str, ...]:
    """`/review pr`, `"/review pr"` and `kernforge review pr` are all one command."""
    words = list(typed)
    if len(words) == 1:
        pieces = re.findall(r"""(?:"[^"]*"|\S)+""", words[0])
        words = [piece.replace('"', "") for piece in pieces]
    words = words[1:] if words[:1] == ["kernforge"] else words
    return (words[0].removeprefix("/"), *words[1:]) if words else ()


def _settled(app: App, automation: Automation) -> Automation:
    """A run whose lock is free has lost its process, to a kill or a reboot."""
    if automation.outcome != "running":
        return automation

    def interrupt(newest: Automation) -> Automation:
        run = newest.last_run
        if run is None or run.status != "running":
            return newest
        return evolve(newest, last_run=evolve(run, status="interrupted"))

    with state.lock(app, f"job-{automation.id}") as free:
        return (shelf(app).change(automation.id, interrupt) if free else None) or automation
