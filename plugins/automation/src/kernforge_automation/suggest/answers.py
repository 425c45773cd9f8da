"""Accepting and dismissing a suggestion."""

from __future__ import annotations

from attrs import evolve

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.ids import chosen
from kernforge_automation import unattended
from kernforge_automation.settings import SuggestSettings
from kernforge_automation.suggest import board
from kernforge_automation.suggest.model import Answer, Entry, State
from kernforge_automation.suggest.situation import Situation

# Each checks in its turn what it is given to run. None can be scheduled itself.
_ALSO_SAFE = {
    "automation add": ("--every", "--hourly", "--daily"),
    "automation run": (),
    "automation run-due": (),
}
_AGAIN = "kernforge suggest"


def accept(app: App, id: str, show: unattended.Show) -> Answer:
    """The command comes from the situation as it is now, never from a stored suggestion."""
    entry = _answered(app, id, "in_progress", "accepted")
    id, command = entry.suggestion.id, board.card(entry).command
    if app.settings.get(SuggestSettings).mode != "confirm":
        note = "Nothing ran: after `suggest mode confirm`, accepting runs safe commands."
        return Answer(id, entry.state, note, command)
    try:
        words = unattended.checked(app, entry.suggestion.command, _ALSO_SAFE)
    except KernforgeError:
        return Answer(id, entry.state, "Nothing ran: this command is yours to type.", command)
    code, _ = unattended.execute(app, words, show)
    # It is completed when its cause is gone, which a command that only shows things cannot do.
    states = {each.suggestion.id: each.state for each in board.refresh(Situation(app))[0]}
    ended = states.get(id, "completed")
    how = "ran out of time" if code is None else f"exited with status {code}" if code else "ran"
    return Answer(id, ended, f"`{command}` {how}.", _AGAIN, ran=True, exit_code=code)


def dismiss(app: App, id: str) -> Answer:
    entry = _answered(app, id, "canceled", "dismissed")
    note = "It stays hidden until something new speaks for it."
    return Answer(entry.suggestion.id, entry.state, note, _AGAIN)


def _answered(app: App, id: str, state: State, verb: str) -> Entry:
    current = {e.suggestion.id: e for e in board.refresh(Situation(app))[0] if e.current}
    wanted = chosen(current, id.removeprefix("suggest:"), "suggestion", "suggest")
    entry = evolve(current[wanted], state=state)
    board.shelf(app).put({entry.suggestion.id: entry})
    if "memory_learn" in app.tools():
        # Memory reaches a model's prompt, so the title, which may quote the workspace, stays out.
        text = f"The user {verb} the suggestion {entry.suggestion.id}."
        app.call_tool("memory_learn", {"text": text, "kind": "preference"})
    return entry
