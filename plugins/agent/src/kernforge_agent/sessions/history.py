"""Looking back: finding sessions, and writing one's events or conversation to a file."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

from attrs import frozen

from kernforge import log
from kernforge.app import App
from kernforge.dashboard import Table, table_text, when
from kernforge.errors import KernforgeError
from kernforge.files import write_atomic
from kernforge.output import shorten
from kernforge.serial import to_data
from kernforge_agent.runtime.records import SessionEvent
from kernforge_agent.runtime.session import Session, Summary, list_sessions
from kernforge_agent.sessions.reports import state_file

_SPEAKERS = {"user_message": "You", "assistant_reply": "Agent"}


@frozen
class Found:
    sessions: tuple[Summary, ...]
    next: str


def find(app: App, words: Sequence[str] = (), *, everywhere: bool = False, limit: int) -> Found:
    """Newest first: the sessions whose name or events hold every word."""
    sessions: list[Summary] = []
    for summary in list_sessions(app, everywhere):
        if len(sessions) < limit and (not words or _mentions(app, summary, words)):
            sessions.append(summary)
    return Found(
        tuple(sessions), f"kernforge -resume {sessions[0].id}" if sessions else "kernforge"
    )


def found_text(found: Found) -> str:
    columns = 5 if len({each.workspace for each in found.sessions}) > 1 else 4
    headings = ("Session", "Updated", "Turns", "About", "Workspace")[:columns]
    rows = []
    for each in found.sessions:
        about = shorten(each.name or each.preview, 60)
        rows.append((each.id, when(each.updated_at), each.turns, about, each.workspace)[:columns])
    return f"{table_text(Table('', headings, rows, empty='No sessions.'))}\nNext: {found.next}"


def json_lines(session: Session, events: Iterable[SessionEvent]) -> str:
    return "".join(json.dumps({"session": session.id, **to_data(each)}) + "\n" for each in events)


def export_events(app: App, session: Session, file: str | None) -> list[str]:
    names = (f"events/{session.id}.jsonl", "events/latest.jsonl")
    paths = [app.workspace.resolve(file)] if file else [state_file(app, name) for name in names]
    for path in paths:
        write_atomic(path, json_lines(session, session.events))
    written = [app.workspace.relative(path) for path in paths]
    session.log("artifact", "Event stream", artifacts=written[:1])
    return written


def export_conversation(app: App, session: Session, file: str | None) -> str:
    """From the events, which compaction leaves whole."""
    blocks = [f"# {session.name or session.id}"]
    for event in session.events:
        if event.kind in _SPEAKERS:
            blocks += [f"## {_SPEAKERS[event.kind]}", event.text]
    if len(blocks) == 1:
        raise KernforgeError("this session has no conversation yet")
    path = app.workspace.resolve(file) if file else state_file(app, f"exports/{session.id}.md")
    if file and path.exists():
        raise KernforgeError(f"{file} exists: name a new file")
    write_atomic(path, "\n\n".join(blocks) + "\n")
    return app.workspace.relative(path)


def _mentions(app: App, summary: Summary, words: Sequence[str]) -> bool:
    try:
        events = Session.load(app, summary.id).events
    except KernforgeError as error:
        log.warning(f"skipped a session: {error}")
        return False
    text = "\n".join([summary.name, *(each.text for each in events)]).casefold()
    return all(word.casefold() in text for word in words)
