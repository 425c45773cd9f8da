"""The evidence and memory dashboards, and the tables that lists share with them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from attrs import evolve

from kernforge.app import App
from kernforge.dashboard import Dashboard, Figure, Table, Tally, when
from kernforge.records import EVIDENCE, Evidence
from kernforge.storage import Query, now
from kernforge_evidence.consolidate import consolidate, headline
from kernforge_evidence.evidence import OVERRIDE
from kernforge_evidence.query import MEMORY, parse
from kernforge_evidence.remembered import LESSON_KINDS, Memory

HIGH_RISK = 70
_ROWS = 10
_BARS = 8


def evidence_table(title: str, records: Iterable[Evidence], empty: str = "") -> Table:
    rows = [
        (one.id, when(one.created_at), one.category, one.outcome, one.risk, headline(one))
        for one in records
    ]
    headings = ("Id", "Time (UTC)", "Category", "Outcome", "Risk", "Summary")
    return Table(title, headings, rows, ("Outcome",), empty)


def memory_table(title: str, memories: Iterable[Memory], empty: str = "") -> Table:
    rows = [
        (one.id, one.kind, one.importance, one.trust, one.seen, one.summary) for one in memories
    ]
    return Table(title, ("Id", "Kind", "Importance", "Trust", "Seen", "Summary"), rows, empty=empty)


def evidence_dashboard(app: App, text: str = "") -> Dashboard:
    query = parse(text, EVIDENCE).query
    labels, total = app.storage.count_labels(query), app.storage.count(query)
    risky = evolve(query, min_score=max(query.min_score or 0, HIGH_RISK))
    overrides = _active_overrides(app)

    def newest(wanted: Query) -> list[Evidence]:
        return [Evidence.of(record) for record in app.storage.find(evolve(wanted, limit=_ROWS))]

    failed = newest(evolve(query, labels=("outcome:failed",)))
    others = newest(evolve(risky, without_labels=(*query.without_labels, "outcome:failed")))
    nothing = "No evidence matches." if text else "No evidence has been recorded."
    following = "recent" if total or text else "add --help"
    keys = ("category", "outcome", "severity", "signal", "kind", "tag", "artifact")
    return Dashboard(
        "Evidence",
        [
            Figure("records", total),
            Figure("failed", labels.get("outcome:failed", 0)),
            Figure(f"risk {HIGH_RISK} or more", app.storage.count(risky)),
            Figure("active overrides", len(overrides.rows)),
        ],
        [_tally(key, labels) for key in keys],
        [
            overrides,
            evidence_table("Newest failures", failed),
            evidence_table("Other high risks", others),
            evidence_table("Newest records", newest(query), nothing),
        ],
        note=text and f"Matching {text}",
        next=f"kernforge evidence show {failed[0].id}"
        if failed
        else f"kernforge evidence {following}",
    )


def memory_dashboard(app: App, text: str = "") -> Dashboard:
    query = parse(text, MEMORY).query
    consolidate(app.storage)
    labels = app.storage.count_labels(query)
    important = app.storage.find(evolve(query, labels=("importance:high",), limit=_ROWS))
    newest = app.storage.find(evolve(query, limit=_ROWS))
    nothing = "No memory matches." if text else "Nothing has been remembered."
    keys = ("importance", "trust", "kind", "category", "signal", "severity", "artifact", "tag")
    return Dashboard(
        "Memory",
        [
            Figure("memories", app.storage.count(query)),
            Figure("lessons", sum(labels.get(f"kind:{kind}", 0) for kind in LESSON_KINDS)),
            Figure("confirmed", labels.get("trust:confirmed", 0)),
            Figure("high importance", labels.get("importance:high", 0)),
        ],
        [_tally(key, labels) for key in keys],
        [
            memory_table("High importance", map(Memory.of, important)),
            memory_table("Newest memories", map(Memory.of, newest), nothing),
        ],
        note=text and f"Matching {text}",
        next="kernforge memory recall" if newest or text else "kernforge memory learn --help",
    )


def _tally(key: str, labels: Mapping[str, int]) -> Tally:
    counts = {
        label.partition(":")[2]: count
        for label, count in labels.items()
        # An artifact is labelled by its path and by its name.
        if label.startswith(f"{key}:") and not (key == "artifact" and "/" in label)
    }
    top = sorted(counts, key=counts.__getitem__, reverse=True)[:_BARS]
    cut = f" (top {_BARS} of {len(counts):,})" if len(counts) > _BARS else ""
    return Tally(f"By {key}{cut}", {name: counts[name] for name in top})


def _active_overrides(app: App) -> Table:
    """From the audit trail, where an override's last record says whether it still stands."""
    trail = app.storage.find(Query(EVIDENCE, labels=(f"kind:{OVERRIDE}",), order="oldest"))
    last = {str(one.attributes.get("id", one.subject)): one for one in map(Evidence.of, trail)}
    rows = [
        (one.subject, when(expiry), str(one.attributes.get("reason", one.summary)))
        for one in last.values()
        if (expiry := str(one.attributes.get("expires_at", ""))) > now()
        and one.outcome != "cleared"
    ]
    return Table("Active overrides", ("Rule", "Until (UTC)", "Reason"), rows)
