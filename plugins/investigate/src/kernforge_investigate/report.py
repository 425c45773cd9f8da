"""Results for a terminal, and the dashboard."""

from __future__ import annotations

from collections.abc import Iterable
from subprocess import list2cmdline

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.dashboard import Dashboard, Figure, Table, Tally, as_text, when
from kernforge.output import counted, plain
from kernforge_investigate import journal
from kernforge_investigate.compare import Difference, fields_text
from kernforge_investigate.model import Investigation, Reading, Snapshot
from kernforge_investigate.session import Brief, Captured, Listing, Session, Status, brief
from kernforge_investigate.transfer import Exported

_ROWS = 10


def _investigations(title: str, found: Iterable[Investigation]) -> Table:
    rows = [(i.id, when(i.started_at), i.preset, i.target, i.status, i.summary) for i in found]
    headings = ("Id", "Started (UTC)", "Preset", "Target", "Status", "Summary")
    return Table(title, headings, rows, ("Status",), "No investigation has been started.")


def _snapshots(title: str, found: Iterable[Brief]) -> Table:
    rows = [
        (s.id, when(s.taken_at), s.preset, s.target, s.host, s.failed, s.unavailable) for s in found
    ]
    headings = ("Id", "Taken (UTC)", "Preset", "Target", "Host", "Failed", "Unavailable")
    return Table(title, headings, rows)


def _findings(title: str, snapshot: Snapshot) -> Table:
    rows = [
        (one.check, one.outcome, one.severity if one.outcome == "failed" else "", one.message)
        for one in snapshot.findings
    ]
    return Table(title, ("Check", "Outcome", "Severity", "Detail"), rows, ("Outcome", "Severity"))


def captured(result: Captured) -> str:
    one = result.snapshot
    rows = [(r.probe, r.status, r.reason or counted(len(r.items), "item")) for r in one.readings]
    note = f"{'Imported from' if one.imported else 'Taken on'} {one.host} ({one.system})"
    note += f", {when(one.taken_at)} UTC"
    if not one.system.startswith("Windows"):
        what = f"{one.preset} {list2cmdline([one.target])}" if one.target else one.preset
        note += f"\nOn Windows, run: kernforge investigate snapshot --preset {what} -o FILE"
    return as_text(
        Dashboard(
            f"Snapshot {one.id}: {one.preset} {one.target}",
            tables=[
                Table("", ("Probe", "Status", "Detail"), rows, ("Status",)),
                _findings("", one),
            ],
            note=note,
            next=result.next,
        )
    )


def reading_of(snapshot: Snapshot, probe: str) -> Reading:
    for one in snapshot.readings:
        if one.probe == probe.lower():
            return one
    names = ", ".join(one.probe for one in snapshot.readings)
    raise KernforgeError(f"{snapshot.id} has no probe {probe!r}: use {names}")


def reading(one: Reading) -> str:
    lines = [f"{name}  {fields_text(one.items, name)}" for name in sorted(one.items, key=str.lower)]
    body = "\n".join(lines) or f"{one.status}: {one.reason or 'no items'}"
    return f"{plain(body)}\nNext: kernforge investigate diff"


def session(result: Session) -> str:
    one = result.investigation
    tables = [_snapshots("Snapshots", map(brief, result.snapshots))]
    tables += [_findings("Newest findings", newest) for newest in result.snapshots[-1:]]
    lines = [
        f"{one.status.capitalize()}, started {when(one.started_at)} UTC",
        result.closed and f"Stopped {result.closed}, which was still active.",
        *(f"Note, {when(note.at)}: {note.text}" for note in one.notes),
        one.summary and f"Summary: {one.summary}",
    ]
    title = f"Investigation {one.id}: {one.preset} {one.target}"
    note = "\n".join(filter(None, lines))
    return as_text(Dashboard(title, tables=tables, note=note, next=result.next))


def noted(result: Session) -> str:
    return (
        f"{result.id} has {counted(len(result.investigation.notes), 'note')}.\nNext: {result.next}"
    )


def status(result: Status) -> str:
    if result.active:
        return session(result.active)
    presets = Table("", ("Preset", "Reads"), list(result.presets.items()))
    return as_text(Dashboard("No investigation is active", tables=[presets], next=result.next))


def listing(result: Listing) -> str:
    tables = [_investigations("", result.investigations), _snapshots("Snapshots", result.snapshots)]
    return as_text(Dashboard("Investigations", tables=tables, next=result.next))


def difference(result: Difference) -> str:
    changes = [(c.probe, c.item, c.change, c.field, c.before, c.after) for c in result.changes]
    checks = [(c.item, c.before, c.after) for c in result.findings]
    blind = ", ".join(result.not_compared)
    return as_text(
        Dashboard(
            f"From {result.before.id} ({result.before.host})"
            f" to {result.after.id} ({result.after.host})",
            tables=[
                Table(
                    "",
                    ("Probe", "Item", "Change", "Field", "Before", "After"),
                    changes,
                    empty="Nothing changed in the probes that both have.",
                ),
                Table("", ("Check", "Before", "After"), checks, ("Before", "After")),
            ],
            note=blind and f"Not compared, being unavailable in one or both: {blind}",
            next=result.next,
        )
    )


def exported(result: Exported) -> str:
    return plain(f"Wrote {result.id} to {result.path}\nNext, on the other machine: {result.next}")


def dashboard(app: App) -> Dashboard:
    investigations, snapshots = journal.investigations(app), journal.snapshots(app)
    findings = [finding for one in snapshots for finding in one.findings]
    failed = [finding for finding in findings if finding.outcome == "failed"]
    blind = [r.probe for one in snapshots for r in one.readings if r.status != "ok"]
    newest = {(one.preset, one.target.lower(), one.host): one for one in reversed(snapshots)}
    failing = [
        (finding.severity, finding.check, one.target, one.host, finding.message)
        for one in newest.values()
        for finding in one.findings
        if finding.outcome == "failed"
    ]
    return Dashboard(
        "Investigations",
        [
            Figure("investigations", len(investigations)),
            Figure("active", sum(one.status == "active" for one in investigations)),
            Figure("snapshots", len(snapshots)),
            Figure("checks failing now", len(failing)),
        ],
        [
            Tally.of("Investigations by preset", (one.preset for one in investigations)),
            Tally.of("Failures by category", (finding.category for finding in failed)),
            Tally.of("Failures by severity", (finding.severity for finding in failed)),
            Tally.of("Unavailable probes", blind),
        ],
        [
            Table(
                "Failing in the newest snapshots",
                ("Severity", "Check", "Target", "Host", "Detail"),
                failing,
                ("Severity",),
            ),
            _investigations("Newest investigations", investigations[:_ROWS]),
            _snapshots("Newest snapshots", map(brief, snapshots[:_ROWS])),
        ],
        next="kernforge investigate" + (f" show {snapshots[0].id}" if snapshots else ""),
    )
