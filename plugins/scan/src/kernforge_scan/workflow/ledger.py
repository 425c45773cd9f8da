"""Stored findings and their statuses: read once, changed in memory, written in one transaction."""

from __future__ import annotations

from collections.abc import Iterable

from attrs import evolve, frozen

from kernforge.app import App
from kernforge.records import FINDINGS, Finding
from kernforge.redaction import redact_data
from kernforge.serial import from_data, to_data
from kernforge.storage import Query, Record, now
from kernforge_scan.workflow.anchors import Anchor
from kernforge_scan.workflow.model import CONFIRMED, FALSE_POSITIVE, FIXED, PENDING, STALE, Change

NOTES = "scan_notes"
SUPPRESSED = "suppressed in the source: "

_MAX_HISTORY = 50


@frozen
class Notes:
    """What only the scanner needs of a finding. Other plugins rewrite the finding's own record."""

    anchors: tuple[Anchor, ...] = ()
    defines: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    history: tuple[Change, ...] = ()


class Ledger:
    """The scanner's findings, by id. Those of other analyzers are left alone."""

    def __init__(self, app: App) -> None:
        self._storage = app.storage
        records = [each for each in app.storage.find(Query(FINDINGS)) if each.id.startswith("sc-")]
        self.findings = {record.id: Finding.of(record) for record in records}
        records += app.storage.find(Query(NOTES)) if records else []
        self._stored = {(record.collection, record.id): record.data for record in records}
        self._written: dict[tuple[str, str], Record] = {}

    def notes(self, id: str) -> Notes:
        record = self._written.get((NOTES, id))
        data = record.data if record else self._stored.get((NOTES, id), {})
        return from_data(data, Notes, f"stored notes on {id}")

    def carry_status(self, found: Finding, suppression: str) -> Finding:
        """A fresh finding, with the status that triage or a comment gave it."""
        old = self.findings.get(found.id, found)
        if suppression and old.status != CONFIRMED:
            return evolve(found, status=FALSE_POSITIVE, status_reason=SUPPRESSED + suppression)
        if old.status == FIXED:
            return evolve(found, status=PENDING, status_reason="a scan found it again")
        if old.status == STALE or old.status_reason.startswith(SUPPRESSED):
            return found
        return evolve(found, status=old.status, status_reason=old.status_reason)

    def keep(self, finding: Finding, notes: Notes | None = None) -> None:
        """Stage a finding, and note a change of its status."""
        notes = notes or self.notes(finding.id)
        old = self.findings.get(finding.id)
        before = (old.status, old.status_reason) if old else (PENDING, "")
        if before != (finding.status, redact_data(finding.status_reason)):
            change = Change(now(), finding.status, finding.status_reason)
            notes = evolve(notes, history=(*notes.history, change)[-_MAX_HISTORY:])
        self.findings[finding.id] = finding
        for record in (finding.record(), Record(NOTES, finding.id, to_data(notes))):
            self._written[record.collection, record.id] = record

    def commit(self, more: Iterable[Record] = ()) -> None:
        """Write what differs from the store, and `more`, all or nothing."""
        changed = [new for key, new in self._written.items() if new.data != self._stored.get(key)]
        self._storage.put([*changed, *more])
