"""Adding, finding and pruning evidence."""

from __future__ import annotations

import re
import unicodedata

from attrs import frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.contracts import argument
from kernforge.paging import pages
from kernforge.records import EVIDENCE, SEVERITIES, Evidence
from kernforge.storage import Query
from kernforge.times import ago
from kernforge_evidence.query import parse
from kernforge_evidence.search import SearchRequest, matches

MAX_CHARACTERS = 100_000
OVERRIDE = "hook_override"

_USUAL_RISK = {"low": 20, "medium": 45, "high": 70, "critical": 90}
_ACTED_ON = {
    "failed": r"f(ai|ia|a)l(e?d|s|ing|ure)?|error",
    "passed": r"pas+(e?d|es|ing)?|ok|success",
    "resolved": r"resolves?|fixed",
}


@frozen
class AddRequest:
    text: str
    kind: str = argument("note", "What sort of record this is.")
    category: str = argument("", "Such as driver, telemetry, unreal or memory-scan.")
    subject: str = argument("", "The check or thing that it is about.")
    outcome: str = argument("", "Policies act on failed, passed and resolved.")
    severity: str = argument("", "low, medium, high or critical.")
    signal: str = argument("", "Such as signing, symbols or provider.")
    risk: int | None = argument(None, "From 0 to 100; by default the severity gives it.")
    tags: tuple[str, ...] = ()
    artifacts: tuple[str, ...] = argument((), "The names of files that it concerns.")


@frozen
class Added:
    id: str
    next: str


@frozen
class Found:
    records: tuple[Evidence, ...]
    total: int
    next: str


@frozen
class Pruned:
    """`reasons` counts the records by why they go."""

    deleted: int
    kept: int
    reasons: dict[str, int]
    dry_run: bool
    next: str


def composed(text: str) -> str:
    """Hangul typed on a Mac arrives as separate letters, which no search would find."""
    return unicodedata.normalize("NFC", text.strip())


def checked_text(text: str, *, required: bool = True) -> str:
    if required and not text.strip():
        raise KernforgeError("the text is empty")
    if len(text) > MAX_CHARACTERS:
        raise KernforgeError(f"the text is longer than {MAX_CHARACTERS:,} characters")
    return composed(text)


def checked_labels(*labels: str) -> tuple[str, ...]:
    if sum(map(len, labels)) > MAX_CHARACTERS:
        raise KernforgeError(f"the labels are longer than {MAX_CHARACTERS:,} characters in all")
    return tuple(map(composed, labels))


def _checked_outcome(outcome: str) -> str:
    """Any word will do, but `fail` for `failed` would leave a failure that no policy sees."""
    for meant, pattern in _ACTED_ON.items():
        if outcome != meant and re.fullmatch(pattern, outcome):
            raise KernforgeError(f"no policy acts on the outcome {outcome!r}: write {meant}")
    return outcome


def add(app: App, request: AddRequest) -> Added:
    severity = request.severity.lower()
    if severity and severity not in SEVERITIES:
        raise KernforgeError(f"there is no severity {severity!r:.80}: use {', '.join(SEVERITIES)}")
    risk = _USUAL_RISK.get(severity, 0) if request.risk is None else request.risk
    if not 0 <= risk <= 100:
        raise KernforgeError(f"the risk is a number from 0 to 100, not {risk}")
    words = checked_labels(request.kind, request.category, request.outcome, request.signal)
    kind, category, outcome, signal = (word.lower() for word in words)
    evidence = Evidence(
        checked_text(request.text),
        kind=kind or "note",
        category=category,
        subject=checked_text(request.subject, required=False),
        outcome=_checked_outcome(outcome),
        severity=severity,
        signal=signal,
        risk=risk,
        tags=checked_labels(*request.tags),
        artifacts=checked_labels(*request.artifacts),
    )
    app.storage.put([evidence.record()])
    return Added(evidence.id, f"kernforge evidence show {evidence.id}")


def search(app: App, request: SearchRequest) -> Found:
    records, total = matches(app.storage, parse(request.query, EVIDENCE), request.limit)
    follow = f"evidence show {records[0].id}" if records else "evidence dashboard"
    return Found(tuple(map(Evidence.of, records)), total, f"kernforge {follow}")


def prune(app: App, days: int, *, dry_run: bool) -> Pruned:
    """Delete evidence older than `days`, except the audit trail of overrides."""
    cutoff = ago(days=days)
    old: list[str] = []
    for page in pages(app.storage, Query(EVIDENCE, without_labels=(f"kind:{OVERRIDE}",))):
        old += [record.id for record in page if record.created_at < cutoff]
        if page[-1].created_at >= cutoff:
            break
    kept = app.storage.count(Query(EVIDENCE)) - len(old)
    if old and not dry_run:
        app.storage.delete(EVIDENCE, old)
    follow = f"prune --older-than {days}" if old and dry_run else "dashboard"
    reasons = {f"older than {days} days": len(old)} if old else {}
    return Pruned(len(old), kept, reasons, dry_run, f"kernforge evidence {follow}")
