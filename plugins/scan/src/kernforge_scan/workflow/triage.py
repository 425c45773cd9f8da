"""Reading stored findings, and recording verdicts on them."""

from __future__ import annotations

from collections import Counter

from attrs import evolve

from kernforge import KernforgeError, ids
from kernforge.app import App
from kernforge.records import SEVERITIES, Finding
from kernforge_scan.workflow import runs
from kernforge_scan.workflow.anchors import relocate
from kernforge_scan.workflow.ledger import SUPPRESSED, Ledger
from kernforge_scan.workflow.model import (
    CLOSED,
    CONFIRMED,
    FALSE_POSITIVE,
    FIXED,
    PENDING,
    PLAUSIBLE,
    STALE,
    STATUSES,
    Listing,
    ListRequest,
    ScanRequest,
    Shown,
    ShowRequest,
    Status,
    Verdict,
)
from kernforge_scan.workflow.selection import Selector, is_noteworthy, next_command, worst_first
from kernforge_scan.workflow.sources import Sources

_SCAN = "kernforge scan"
_RECENT_RUNS = 5


def list_findings(app: App, request: ListRequest) -> Listing:
    from kernforge_scan.analysis import rules

    if unknown := [each for each in request.status if each not in STATUSES]:
        raise KernforgeError(f"there is no status {unknown[0]!r}: use {', '.join(STATUSES)}")
    dismissed = request.show_dismissed or FALSE_POSITIVE in request.status
    selector = Selector(app, evolve(request, show_dismissed=dismissed), rules(app))
    stored = _all_as_of_now(app)
    if request.status:
        wanted = [each for each in stored if each.status in request.status]
    else:
        wanted = [each for each in stored if each.status != FIXED]
        selector.hidden["closed"] = len(stored) - len(wanted)
    shown = selector.limit(selector.select(wanted))
    following = f"kernforge source-scan show {shown[0].id}" if shown else _SCAN
    return Listing(shown, dict(sorted((+selector.hidden).items())), following)


def show(app: App, request: ShowRequest) -> Shown:
    ledger = Ledger(app)
    return _shown(app, ledger, _find(app, ledger, request.id))


def status(app: App) -> Status:
    findings = _all_as_of_now(app)
    statuses = Counter(each.status for each in findings)
    live = [
        each
        for each in findings
        if each.status == CONFIRMED or (each.status not in CLOSED and is_noteworthy(each))
    ]
    severities = Counter(each.severity for each in live)
    return Status(
        {each: statuses[each] for each in STATUSES},
        {each: severities[each] for each in reversed(SEVERITIES)},
        runs.newest(app, _RECENT_RUNS),
        next_command(app, live[0]) if live and not statuses[STALE] else _SCAN,
    )


def revalidate(app: App, id: str, verdict: Verdict | None = None, reason: str = "") -> Shown:
    """Record a verdict or, with none, scan the finding's file again and record what that shows."""
    ledger = Ledger(app)
    finding, reason = _find(app, ledger, id), reason.strip()
    if verdict == FALSE_POSITIVE and not reason:
        raise KernforgeError("a false positive needs a --reason, for whoever meets it next")
    if verdict and finding.status_reason.startswith(SUPPRESSED):
        where = f"{finding.file}:{finding.line}"
        raise KernforgeError(f"a comment at {where} suppresses it: remove that, and scan again")
    if verdict:
        finding = evolve(finding, status=verdict, status_reason=reason)
    else:
        ledger, finding = _rescan(app, ledger, finding)
        if finding.status == PENDING:
            finding = evolve(finding, status=PLAUSIBLE, status_reason="a scan still finds it")
        if reason and not finding.status_reason.startswith(SUPPRESSED):
            finding = evolve(finding, status_reason=reason)
    ledger.keep(finding)
    ledger.commit()
    return _shown(app, ledger, finding)


def _rescan(app: App, ledger: Ledger, finding: Finding) -> tuple[Ledger, Finding]:
    from kernforge_scan.workflow.scanning import scan

    root, notes = app.workspace.root, ledger.notes(finding.id)
    if not (root / finding.file).exists():
        return ledger, evolve(finding, status=FIXED, status_reason="its file is gone")
    files = {root / finding.file, *(root / step.file for step in finding.trace)}
    request = ScanRequest(
        files=tuple(str(file) for file in sorted(files) if file.exists()),
        defines=notes.defines,
        include_dirs=tuple(str(root / folder) for folder in notes.include_dirs),
    )
    scan(app, request, on_behalf=True)
    ledger = Ledger(app)
    return ledger, ledger.findings[finding.id]


def _find(app: App, ledger: Ledger, id: str) -> Finding:
    if ids.is_latest(id.strip()):
        return _latest(app, ledger)
    return ledger.findings[ids.chosen(ledger.findings, id, "finding", "source-scan list")]


def _latest(app: App, ledger: Ledger) -> Finding:
    """The worst finding of the newest scan."""
    newest = runs.newest(app, 1)
    if not newest:
        raise KernforgeError(f"nothing has been scanned here yet: run `{_SCAN}`")
    for id in newest[0].findings:
        if id in ledger.findings:
            return ledger.findings[id]
    raise KernforgeError("the latest scan showed no finding: try `kernforge source-scan list`")


def _as_of_now(ledger: Ledger, finding: Finding, sources: Sources) -> tuple[Finding, str]:
    """Staleness is worked out on reading, so undoing an edit undoes it too."""
    moved, why = relocate(finding, ledger.notes(finding.id).anchors, sources)
    if why and finding.status in (PENDING, PLAUSIBLE):
        moved = evolve(moved, status=STALE, status_reason=why)
    return moved, why


def _all_as_of_now(app: App) -> list[Finding]:
    ledger, sources = Ledger(app), Sources(app.workspace.root)
    return worst_first(_as_of_now(ledger, each, sources)[0] for each in ledger.findings.values())


def _shown(app: App, ledger: Ledger, stored: Finding) -> Shown:
    finding, why = _as_of_now(ledger, stored, Sources(app.workspace.root))
    if finding.status in CLOSED:
        following = "kernforge source-scan list"
    elif why:
        following = f"kernforge source-scan revalidate {finding.id}"
    else:
        following = next_command(app, finding)
    return Shown(finding, why, ledger.notes(finding.id).history, following)
