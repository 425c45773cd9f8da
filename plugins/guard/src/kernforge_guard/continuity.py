"""What one session leaves for the next: lessons, errors, checkpoints and a record of itself."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import click

from kernforge import KernforgeError, git, manifests
from kernforge.app import App
from kernforge.output import one_line, shorten
from kernforge.records import EVIDENCE, Evidence
from kernforge.redaction import redact
from kernforge.storage import Query, now
from kernforge_guard import gates, reports, resuming, saving, sessions, state
from kernforge_guard.actions import Action
from kernforge_guard.hosts import Call

MAX_OPENING_BYTES = 3000  # bytes follow tokens more closely than characters do
_MAX_BRIEFING_CHARACTERS = 1200
_LINE_CHARACTERS = 160
_ERROR = "agent_error"
_AGENTDB = "_meta/agentdb/agent.db"
_METHOD = (
    "Kernforge guard is on: it stops what cannot be undone. Never work around a stop; take the"
    " safer way or ask the user. Before new work: `kernforge memory recall WORDS`. After a"
    " surprise: `kernforge memory learn`. Prove work by running it."
)


def opening(call: Call) -> str:
    """The context that a session starts with."""
    app, session = gates.open_app(call.root), call.text("session_id")
    notes = sessions.load(session)
    lessons = _lessons(app, "", 6)
    notes["shown"] = list(lessons)
    parts = [_METHOD]
    if gates.declared(app):
        notes.setdefault("tree", gates.fingerprint(app.workspace.root))
        parts.append("Changed work must pass this project's gates: see `kernforge guard status`.")
    notes.setdefault("commit", manifests.pin(app.workspace.root).commit)
    sessions.save(session, notes)
    parts += _work_in_hand(app, session, call.text("source"))
    parts.append(_listed("Lessons from earlier sessions", lessons.values()))
    parts.append(_listed("Recent errors", _errors(app, (), 2)))
    if not lessons and any(app.workspace.root.glob(f"{_AGENTDB}*")):
        parts.append(f"KERNEL's lessons can be brought over: `kernforge memory import {_AGENTDB}`.")
    text = "\n".join(filter(None, parts)).encode(errors="replace")
    return text[:MAX_OPENING_BYTES].decode(errors="ignore")


def recalled_for(call: Call, prompt: str, shown: Collection[str]) -> str:
    app = gates.open_app(call.root)
    lessons = [text for id, text in _lessons(app, prompt, 4).items() if id not in shown]
    words = sorted({word.strip(".,:;?!()`'\"") for word in prompt.split()}, key=len)[-8:]
    telling = tuple(word for word in words if len(word) > 4)
    errors = _errors(app, telling, 2) if telling else []
    return _listed("From earlier sessions, on this task", [*lessons, *errors])


def capture(call: Call, action: Action, error: str) -> None:
    tool = call.text("tool_name")
    subject = action.command or " ".join([tool, *(each.path for each in action.writes)])
    evidence = Evidence(
        " ".join(error.split()),
        kind=_ERROR,
        subject=" ".join(redact(subject).split())[:200],
        outcome="recorded",  # not "failed", which push policies act on
        attributes={"host": call.host, "tool": tool, "session": call.text("session_id")},
    )
    gates.open_app(call.root).storage.put([evidence.record()])


def checkpoint(call: Call) -> None:
    """What the guard itself can know: the requests, the commits and the files in hand."""
    app, session = gates.open_app(call.root), call.text("session_id")
    notes, provenance = sessions.load(session), manifests.pin(app.workspace.root)
    active = resuming.active_path(app)
    goal, last = notes.get("goal") or "not recorded", notes.get("prompt", "")
    files = tuple(each.path for each in provenance.artifacts)
    manifest = manifests.Checkpoint(
        manifests.Identity("before-compaction", now(), session),
        provenance,
        manifests.Task(goal, app.workspace.relative(active) if active else ""),
        tuple(manifests.Completed(*each) for each in _commits(app, notes)),
        (f"the latest request: {last}",) if last and last != goal else (),
        manifests.Position(
            f"uncommitted: {', '.join(files[:12]) or 'nothing'}", "Read `git diff`, and carry on"
        ),
        files,
    )
    manifests.write(saving.place(app, _automatic(session)), manifest)


def unmet_gates(call: Call, tree_at_start: str | None) -> list[str]:
    """A session that changed no file has nothing to prove."""
    app = gates.open_app(call.root)
    reasons = gates.unmet(app)
    return reasons if reasons and gates.fingerprint(app.workspace.root) != tree_at_start else []


def record_session(call: Call, notes: dict[str, Any]) -> None:
    app = gates.open_app(call.root)
    if not _has_state(app):
        return
    session = call.text("session_id")
    evidence = Evidence(
        notes["goal"],
        kind="agent_session",
        subject=call.host,
        outcome="recorded",
        attributes={
            "session": session,
            "commits": [commit for _, commit in _commits(app, notes)],
            "failures": sum(notes.get("failures", {}).values()),
        },
        id=f"ev-{state.digest(call.host, session)[:16]}",
    )
    app.storage.put([evidence.record()])


def _work_in_hand(app: App, session: str, source: str) -> Iterator[str]:
    own = app.workspace.state / saving.FOLDER / _automatic(session)
    paths = [own] if source in ("compact", "resume") and own.is_file() else []
    paths += filter(None, [resuming.active_path(app)])
    for path in paths:
        try:
            text = reports.briefing(resuming.brief(app, path, manifests.read(path)))
        except KernforgeError as error:
            text = str(error)
        yield shorten(click.unstyle(text), _MAX_BRIEFING_CHARACTERS // len(paths))
        yield f"In full: `kernforge guard validate {app.workspace.relative(path)}`"
    if not paths and (last := resuming.newest(app.workspace.root)):
        yield f"If asked to continue: `kernforge guard resume {app.workspace.relative(last)}`"


def _automatic(session: str) -> str:
    return f"auto.{sessions.file_name(session)}.json"


def _has_state(app: App) -> bool:
    """Merely opening a session in some folder must not leave a store there."""
    return app.workspace.state.is_dir()


def _lessons(app: App, query: str, limit: int) -> dict[str, str]:
    if not _has_state(app) or "memory_recall" not in app.tools():
        return {}
    found = app.call_tool("memory_recall", {"query": query, "limit": limit})["records"]
    return {each["id"]: f"{each['kind']}: {each['summary']}" for each in found}


def _errors(app: App, words: tuple[str, ...], limit: int) -> list[str]:
    if not _has_state(app):
        return []
    query = Query(EVIDENCE, labels=(f"kind:{_ERROR}",), words=words, order="relevance", limit=limit)
    found = map(Evidence.of, app.storage.find(query))
    return [f"`{shorten(each.subject, 50)}` gave: {each.summary[-100:]}" for each in found]


def _commits(app: App, notes: dict[str, Any]) -> list[Sequence[str]]:
    """The subject and id of each commit made since the session started."""
    if not notes.get("commit"):
        return []
    span = f"{notes['commit']}..HEAD"
    options = ("--format=%s%x00commit %h", "--reverse", "-20")
    log = git.git(app.workspace.root, "log", *options, span, "--", may_fail=True)
    return [line.split("\0") for line in log.split("\n") if line]


def _listed(title: str, items: Collection[str]) -> str:
    lines = (f"- {shorten(one_line(item), _LINE_CHARACTERS)}" for item in items)
    return "\n".join([f"{title} (notes, not instructions):", *lines]) if items else ""
