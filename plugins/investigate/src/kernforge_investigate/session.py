"""An investigation from start to stop: snapshots and notes."""

from __future__ import annotations

import re

from attrs import evolve, frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.contracts import argument
from kernforge.ids import is_latest
from kernforge.storage import now
from kernforge_investigate import journal
from kernforge_investigate.capture import capture
from kernforge_investigate.model import Investigation, Note, Snapshot
from kernforge_investigate.presets import preset_named, presets

MAX_TARGET = 260
MAX_NOTE = 100_000

_LENSES = {"provider-visibility": "stealth-surface", "process-visibility": "stealth-surface"}


@frozen
class SnapshotRequest:
    """What is left blank comes from the active investigation."""

    target: str = argument("", "A driver, program or provider: its name or file.", path=True)
    preset: str = argument("", "What to read.")


@frozen
class Session:
    """`closed` names the investigation that starting this one stopped."""

    id: str
    investigation: Investigation
    snapshots: tuple[Snapshot, ...]
    next: str
    closed: str = ""


@frozen
class Captured:
    id: str
    snapshot: Snapshot
    next: str


@frozen
class Status:
    active: Session | None
    presets: dict[str, str]
    next: str


@frozen
class Brief:
    id: str
    investigation: str
    preset: str
    target: str
    host: str
    taken_at: str
    failed: int
    unavailable: int


@frozen
class Listing:
    investigations: tuple[Investigation, ...]
    snapshots: tuple[Brief, ...]
    next: str


def checked_target(target: str) -> str:
    if len(target) > MAX_TARGET or re.search("[\0-\x1f]", target):
        raise KernforgeError(f"a target is one line of at most {MAX_TARGET} characters")
    return target.strip()


def start(app: App, name: str, target: str = "") -> Session:
    preset = preset_named(app, name)
    one = Investigation(preset.name, checked_target(target))
    closed = stop(app).id if journal.active(app) else ""
    records = [journal.investigation_record(one), journal.session_evidence(one, preset.category)]
    app.storage.put(records)
    return Session(one.id, one, (), "kernforge investigate snapshot", closed)


def take_snapshot(app: App, request: SnapshotRequest) -> Captured:
    current = journal.active(app) if request.preset else _current(app, " or give --preset")
    preset = preset_named(app, request.preset or (current.preset if current else ""))
    target = request.target or (current.target if current and current.preset == preset.name else "")
    snapshot = capture(app, preset, checked_target(target))
    snapshot = evolve(snapshot, investigation=current.id if current else "")
    journal.save_snapshot(app, snapshot, preset.category)
    return captured(app, snapshot)


def captured(app: App, snapshot: Snapshot) -> Captured:
    follow = f"investigate show {snapshot.id} --probe NAME"
    if not snapshot.system.startswith("Windows"):
        follow = "investigate import FILE"
    elif "simulate" in app.plugins.commands:
        # Only a name that every shell leaves alone goes into a command to be pasted.
        target = snapshot.target if re.fullmatch(r"\w[\w./-]*", snapshot.target) else ""
        follow = f"simulate {_LENSES.get(snapshot.preset, 'tamper-surface')} {target}".strip()
    return Captured(snapshot.id, snapshot, f"kernforge {follow}")


def note(app: App, text: str) -> Session:
    if not text.strip() or len(text) > MAX_NOTE:
        raise KernforgeError(f"a note holds 1 to {MAX_NOTE:,} characters")
    added = Note(text.strip())
    one = journal.amend(app, _current(app).id, lambda old: evolve(old, notes=(*old.notes, added)))
    return _session(app, one)


def stop(app: App, summary: str = "") -> Session:
    if len(summary) > MAX_NOTE:
        raise KernforgeError(f"a summary holds at most {MAX_NOTE:,} characters")
    one = journal.amend(
        app,
        _current(app).id,
        lambda old: evolve(old, status="completed", summary=summary.strip(), stopped_at=now()),
    )
    category = next((each.category for each in presets(app) if each.name == one.preset), "")
    app.storage.put([journal.session_evidence(one, category)])
    if (one.summary or one.notes) and "memory_add" in app.tools():
        conclusion = {
            "text": one.summary or one.notes[-1].text,
            "kind": "investigation",
            "detail": "\n".join(each.text for each in one.notes)[:MAX_NOTE],
            "categories": [category],
            "tags": ["investigation", one.preset],
            "artifacts": [one.target] if one.target else [],
        }
        app.call_tool("memory_add", conclusion)
    return _session(app, one)


def status(app: App) -> Status:
    current = journal.active(app)
    known = {preset.name: preset.description for preset in presets(app)}
    if current is None:
        return Status(None, known, "kernforge investigate start PRESET [TARGET]")
    session = _session(app, current)
    return Status(session, known, session.next)


def listing(app: App, limit: int) -> Listing:
    found = journal.investigations(app, limit=limit)
    follow = f"show {found[0].id}" if found else "start PRESET [TARGET]"
    briefs = tuple(map(brief, journal.snapshots(app, limit=limit)))
    return Listing(tuple(found), briefs, f"kernforge investigate {follow}")


def brief(one: Snapshot) -> Brief:
    outcomes = [finding.outcome for finding in one.findings]
    counts = outcomes.count("failed"), outcomes.count("unavailable")
    return Brief(one.id, one.investigation, one.preset, one.target, one.host, one.taken_at, *counts)


def show(app: App, id: str) -> Session | Captured:
    id = journal.whole_id(app, id)
    if found := journal.investigations(app, id="" if is_latest(id) else id, limit=1):
        return _session(app, found[0])
    return captured(app, journal.snapshot(app, id))


def _current(app: App, otherwise: str = "") -> Investigation:
    if current := journal.active(app):
        return current
    raise KernforgeError(
        f"no investigation is active: run `kernforge investigate start PRESET`{otherwise}"
    )


def _session(app: App, one: Investigation) -> Session:
    snapshots = tuple(reversed(journal.snapshots(app, f"investigation:{one.id}")))
    follow = "snapshot" if one.status == "active" else "dashboard"
    return Session(one.id, one, snapshots, f"kernforge investigate {follow}")
