"""Carrying a snapshot from a test machine to the workspace."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from pathlib import Path

from attrs import evolve, frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.errors import NewerFormatError
from kernforge.serial import from_data, read_json, write_json
from kernforge_investigate import journal
from kernforge_investigate.capture import judged
from kernforge_investigate.model import Snapshot
from kernforge_investigate.presets import preset_named
from kernforge_investigate.session import Captured, captured, checked_target

_FORMAT = "kernforge.snapshot/1"


@frozen
class Exported:
    id: str
    path: Path
    next: str


def export(app: App, id: str, path: Path | None) -> Exported:
    snapshot = journal.snapshot(app, id)  # as stored, so with secrets redacted
    path = path or app.workspace.writable_state() / "exports" / f"{snapshot.id}.json"
    write_json(path, {"format": _FORMAT, "snapshot": snapshot})
    return Exported(snapshot.id, path, f'kernforge investigate import "{path.name}"')


def import_file(app: App, path: Path) -> Captured:
    """Only the readings are believed: the findings are worked out again here."""
    snapshot = _read(path)
    if known := journal.snapshots(app, id=snapshot.id):
        return captured(app, known[0])
    preset, current = preset_named(app, snapshot.preset), journal.active(app)
    try:
        snapshot = judged(preset, snapshot)
    except KeyError as error:
        raise KernforgeError(f"{path}: a reading lacks the field {error}") from None
    snapshot = evolve(
        snapshot, preset=preset.name, imported=True, investigation=current.id if current else ""
    )
    journal.save_snapshot(app, snapshot, preset.category)
    return captured(app, snapshot)


def _read(path: Path) -> Snapshot:
    data = read_json(path)
    format = str(data.get("format")) if isinstance(data, dict) else ""
    if re.fullmatch(r"kernforge\.snapshot/(?:[2-9]|[1-9]\d+)", format):
        raise NewerFormatError(path)
    if format != _FORMAT:
        raise KernforgeError(f"{path} is not from `kernforge investigate export` ({_FORMAT})")
    fields = data.get("snapshot")
    if not isinstance(fields, dict) or not {"id", "taken_at", "readings"} <= fields.keys():
        raise KernforgeError(f"{path}: a snapshot needs an id, taken_at and readings")
    snapshot = from_data(fields | {"findings": [], "attributes": {}}, Snapshot, str(path))
    if not re.fullmatch(r"snap-[0-9a-f]{12}", snapshot.id):
        raise KernforgeError(f"{path}: {snapshot.id!r:.60} is not a snapshot's id")
    try:
        time = datetime.fromisoformat(snapshot.taken_at).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise KernforgeError(f"{path}: {snapshot.taken_at!r:.60} is not a time") from None
    # A test machine's fast clock must not let its snapshot outrank later evidence.
    time = min(time, datetime.now(UTC)).replace(tzinfo=None)
    taken_at = time.isoformat(timespec="microseconds") + "Z"
    return evolve(snapshot, target=checked_target(snapshot.target), taken_at=taken_at)
