"""Storing investigations and snapshots, with the evidence that other plugins read."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import PureWindowsPath

from attrs import evolve

from kernforge.app import App
from kernforge.errors import ConflictError
from kernforge.ids import chosen, is_latest, unknown
from kernforge.records import Evidence
from kernforge.serial import from_data, to_data
from kernforge.storage import Query, Record
from kernforge_investigate.model import Investigation, Observation, Snapshot

INVESTIGATIONS = "investigations"
SNAPSHOTS = "snapshots"


def investigation_record(one: Investigation) -> Record:
    labels = (f"status:{one.status}", f"preset:{one.preset}")
    return Record(INVESTIGATIONS, one.id, to_data(one), labels, created_at=one.started_at)


def _investigation(record: Record) -> Investigation:
    return from_data(record.data, Investigation, f"stored investigation {record.id}")


def investigations(app: App, *labels: str, id: str = "", limit: int = 0) -> list[Investigation]:
    query = Query(INVESTIGATIONS, (id,) if id else None, labels, limit=limit or None)
    return [_investigation(record) for record in app.storage.find(query)]


def active(app: App) -> Investigation | None:
    return next(iter(investigations(app, "status:active", limit=1)), None)


def amend(app: App, id: str, edit: Callable[[Investigation], Investigation]) -> Investigation:
    """Starts again if another process wrote first, so that no note is lost."""
    while True:
        [stored] = app.storage.find(Query(INVESTIGATIONS, (id,)))
        edited = investigation_record(edit(_investigation(stored)))
        try:
            return _investigation(app.storage.update(evolve(edited, revision=stored.revision)))
        except ConflictError:
            continue


def snapshots(app: App, *labels: str, id: str = "", limit: int = 0) -> list[Snapshot]:
    query = Query(SNAPSHOTS, (id,) if id else None, labels, limit=limit or None)
    found = app.storage.find(query)
    return [from_data(one.data, Snapshot, f"stored snapshot {one.id}") for one in found]


def whole_id(app: App, typed: str) -> str:
    """That of the investigation or snapshot whose id starts with what was typed."""
    if is_latest(typed):
        return typed
    collections = (INVESTIGATIONS, SNAPSHOTS)
    if any(app.storage.count(Query(each, (typed,))) for each in collections):
        return typed
    known = (one.id for each in collections for one in app.storage.find(Query(each)))
    noun = "investigation" if typed.lower().startswith("inv-") else "snapshot"
    return chosen(known, typed, noun, "investigate list")


def snapshot(app: App, id: str) -> Snapshot:
    """By its id; `latest`, or an investigation's id, means the newest."""
    id = whole_id(app, id)
    if id.startswith("inv-"):
        found = snapshots(app, f"investigation:{id}", limit=1)
    else:
        found = snapshots(app, id="" if is_latest(id) else id, limit=1)
    if not found:
        raise unknown("snapshot", id, "investigate list")
    return found[0]


def save_snapshot(app: App, one: Snapshot, category: str) -> None:
    labels = (f"investigation:{one.investigation}", f"preset:{one.preset}")
    record = Record(SNAPSHOTS, one.id, to_data(one), labels, created_at=one.taken_at)
    evidence = [_snapshot_evidence(one, category), *(_finding(one, each) for each in one.findings)]
    app.storage.put([record, *(each.record() for each in evidence)])


def session_evidence(one: Investigation, category: str) -> Record:
    return Evidence(
        one.summary or f"Investigation {one.id} is {one.status}",
        kind="investigation_session",
        category=category,
        subject=f"{one.preset} {one.target}".strip(),
        outcome=one.status,
        signal="investigation",
        tags=("investigation", one.preset),
        attributes={"investigation": one.id, "preset": one.preset, "target": one.target},
    ).record()


def _about(one: Snapshot, name: str, summary: str) -> Evidence:
    # The same subject from the same host, so that a later pass cancels a failure.
    subject = f"{name} {PureWindowsPath(one.target).name}".strip().lower() + f" on {one.host}"
    return Evidence(
        summary,
        subject=subject,
        tags=("investigation", one.preset),
        artifacts=(one.target,) if one.target else (),
        attributes={
            "investigation": one.investigation,
            "snapshot": one.id,
            "preset": one.preset,
            "target": one.target,
            "host": one.host,
        },
        created_at=one.taken_at,
    )


def _snapshot_evidence(one: Snapshot, category: str) -> Evidence:
    blind = [reading.probe for reading in one.readings if reading.status != "ok"]
    seen = len(one.readings) - len(blind)
    # Hashing a file in the workspace is no sight of the machine.
    of_machine = {reading.probe for reading in one.readings} - {"built-file"}
    evidence = _about(one, one.preset, f"{seen} of {len(one.readings)} probes answered")
    return evolve(
        evidence,
        kind="investigation_snapshot",
        category=category,
        outcome="captured" if of_machine.difference(blind) else "unavailable",
        signal="investigation",
        attributes={**evidence.attributes, **one.attributes, "unavailable_probes": blind},
    )


def _finding(one: Snapshot, finding: Observation) -> Evidence:
    evidence = _about(one, finding.check, finding.message)
    return evolve(
        evidence,
        kind="investigation_finding",
        category=finding.category,
        outcome=finding.outcome,
        severity=finding.severity,
        signal=finding.signal,
        risk=finding.risk,
        attributes={**evidence.attributes, "check": finding.check},
    )
