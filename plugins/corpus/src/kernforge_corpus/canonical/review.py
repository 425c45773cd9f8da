"""The queue of answers that wait for a person, and the ledger of what people decided."""

from __future__ import annotations

from collections import Counter
from datetime import datetime
from pathlib import Path

from attrs import frozen

from kernforge.errors import KernforgeError
from kernforge.locks import locked
from kernforge.output import counted
from kernforge.redaction import redact
from kernforge.serial import to_data, write_json
from kernforge_corpus.canonical.requests import TopicFilter
from kernforge_corpus.canonical.store import STATUSES, Bundle, Store
from kernforge_corpus.derived import Identity, identity, moment, read_as, read_object
from kernforge_corpus.pack import Pack
from kernforge_corpus.records import Result, bounded, now
from kernforge_corpus.sheets import Sheet
from kernforge_corpus.suggestions import command

SCHEMA = "kernel_corpus_canonical_review_queue_v1"
LEDGER_SCHEMA = "kernel_corpus_canonical_review_decisions_v1"
_AFTER_DECISION = {
    "approved": "none",
    "needs_review": "review_candidates",
    "rejected": "tune_and_rebuild",
    "superseded": "none",
}
_LOCK_SECONDS = 30
_WORST_FIRST = ("fail", "degraded", "missing", "pass")


@frozen
class Decision:
    topic_id: str
    decision: str
    reviewer: str = ""
    reviewed_at: str = ""
    source_index_sha256: str = ""
    pack_generated_at: str = ""
    answer_sha256: str = ""
    notes: str = ""


@frozen
class _Ledger:
    decisions: tuple[Decision, ...] = ()


@frozen
class Entry:
    """`review_state` is the decision, `unreviewed`, or `stale` if what was reviewed has changed."""

    topic_id: str
    priority: str
    mode: str
    title: str
    quality_status: str
    score: int
    validation_warning_count: int
    gap_count: int
    selected_major_functions: tuple[dict[str, str], ...]
    artifact_paths: dict[str, str]
    source_mismatches: tuple[str, ...]
    review_state: str
    review_decision: Decision | None
    stale_reasons: tuple[str, ...]
    suggested_review_action: str


@frozen(kw_only=True)
class Queue(Result):
    schema: str = SCHEMA
    schema_version: str = SCHEMA
    canonical_root: str
    decision_file: str
    source_identity: Identity
    counts: dict[str, int]
    topic_count: int
    returned_count: int
    topics: tuple[Entry, ...]


def within(store: Store, path: Path) -> Path:
    if not path.resolve().is_relative_to(store.root):
        raise KernforgeError(f"{path} is outside {store.root}")
    return path


def ledger_path(store: Store, named: Path | None) -> Path:
    return within(store, named or store.root / "review-decisions.json")


def decide(
    pack: Pack, topic_id: str, verdict: str, reviewer: str, notes: str, ledger: Path | None
) -> Decision:
    """Adds to the ledger, whose other entries stay as they are."""
    store = Store(pack)
    bundle, path = store.get(topic_id), ledger_path(store, ledger)
    if verdict == "approved" and bundle.stale_reasons:
        raise KernforgeError(f"{bundle.id} is stale ({bundle.stale_reasons[0]}): rebuild it first")
    built = bundle.manifest.source_index_sha256, bundle.manifest.pack_generated_at
    made = Decision(
        bundle.id, verdict, reviewer, now(), *built, bundle.answer_sha256, redact(notes)
    )
    with locked(pack.file(store.root / ".review.lock"), _LOCK_SECONDS):
        _latest(path)  # a ledger that cannot be read is not written over
        data = read_object(path) if path.exists() else {"schema": LEDGER_SCHEMA}
        write_json(path, data | {"decisions": [*(data.get("decisions") or ()), to_data(made)]})
    return made


def queue(store: Store, request: TopicFilter, ledger: Path | None = None) -> Queue:
    path = ledger_path(store, ledger)
    if ledger and not ledger.exists():
        raise KernforgeError(f"there is no ledger at {ledger}")
    decisions = _latest(path)
    bundles = store.select(request.priority, request.status)
    entries = sorted((_entry(bundle, decisions.get(bundle.id)) for bundle in bundles), key=_debt)
    counts = Counter(state for e in entries for state in (e.quality_status, e.review_state))
    shown = entries[: bounded(request.max_topics, 100, 200)]
    orphans = [
        f"{path.name} names no built topic: {id}" for id in decisions if id not in store.bundles
    ]
    return Queue(
        pack_root=str(store.pack.root),
        canonical_root=str(store.root),
        decision_file=str(path),
        source_identity=identity(store.pack),
        counts={key: counts[key] for key in (*STATUSES, *_AFTER_DECISION, "unreviewed", "stale")},
        topic_count=len(entries),
        returned_count=len(shown),
        topics=tuple(shown),
        warnings=(*store.notes(), *orphans),
    )


def _latest(path: Path) -> dict[str, Decision]:
    """The newest decision on each topic. Of two at one time, the later in the file."""
    decisions = read_as(path, _Ledger, LEDGER_SCHEMA).decisions if path.exists() else ()
    for each in decisions:
        if each.decision not in _AFTER_DECISION:
            known = ", ".join(_AFTER_DECISION)
            raise KernforgeError(
                f"{path}: the decision {each.decision!r:.40} is not one of {known}"
            )
    return {each.topic_id: each for each in sorted(decisions, key=lambda d: _moment(path, d))}


def _moment(path: Path, decision: Decision) -> datetime:
    if found := moment(decision.reviewed_at or "1970-01-01"):
        return found
    raise KernforgeError(f"{path}: {decision.reviewed_at!r:.40} is not an ISO time")


def _debt(entry: Entry) -> tuple[str, int, int, int, str]:
    status = _WORST_FIRST.index(entry.quality_status)
    return entry.priority, status, -entry.validation_warning_count, entry.score, entry.topic_id


def _entry(bundle: Bundle, decision: Decision | None) -> Entry:
    summary, quality = bundle.summary(), bundle.quality
    outdated = _outdated(bundle, decision) if decision else []
    state = "stale" if outdated else decision.decision if decision else "unreviewed"
    return Entry(
        topic_id=bundle.id,
        priority=bundle.priority,
        mode=summary.mode,
        title=summary.title,
        quality_status=quality.status,
        score=quality.score,
        validation_warning_count=quality.validation_warning_count,
        gap_count=quality.gap_count,
        selected_major_functions=tuple(
            {"ea": f.ea, "name": f.name} for f in bundle.major_functions
        ),
        artifact_paths=summary.paths,
        source_mismatches=tuple(bundle.stale_reasons),
        review_state=state,
        review_decision=decision,
        stale_reasons=tuple(outdated),
        suggested_review_action=_action(bundle, state),
    )


def _outdated(bundle: Bundle, decision: Decision) -> list[str]:
    built = bundle.manifest
    changes = {
        "the corpus differs": decision.source_index_sha256 != built.source_index_sha256,
        "the pack was rebuilt": decision.pack_generated_at != built.pack_generated_at,
        "answer.md changed": decision.answer_sha256 not in ("", bundle.answer_sha256),
    }
    return [*(change for change, holds in changes.items() if holds), *bundle.stale_reasons]


def _action(bundle: Bundle, state: str) -> str:
    if bundle.stale_reasons:
        return "rebuild_answer"
    if state == "stale":
        return "re_review_source_changed"
    if state in _AFTER_DECISION:
        return _AFTER_DECISION[state]
    if bundle.quality.validation_warning_count:
        return "fix_validation_warnings"
    by_status = {"missing": "run_audit", "fail": "tune_and_rebuild", "degraded": "verify_gaps"}
    return by_status.get(bundle.quality.status, "review_candidates")


def queue_sheet(result: Queue) -> Sheet:
    totals = ", ".join(f"{count} {state}" for state, count in result.counts.items() if count)
    sheet = Sheet("Review queue", f"{counted(result.topic_count, 'answer')}: {totals or 'none'}")
    columns = "", "Topic", "Score", "Warnings", "Gaps", "Review", "To do"
    for status in _WORST_FIRST:
        rows = [
            (
                e.priority,
                e.topic_id,
                e.score,
                e.validation_warning_count,
                e.gap_count,
                e.review_state,
                e.suggested_review_action,
            )
            for e in result.topics
            if e.quality_status == status
        ]
        sheet.table(f"Audit: {status}", columns, rows)
    stale = [
        f"{e.topic_id}: {'; '.join(e.stale_reasons)}" for e in result.topics if e.stale_reasons
    ]
    waiting = [e.topic_id for e in result.topics if e.suggested_review_action != "none"]
    show = command(result.pack_root, "canonical", "show", waiting[0]) if waiting else ""
    return sheet.items("Decisions that no longer hold", stale).close(result.warnings, show)
