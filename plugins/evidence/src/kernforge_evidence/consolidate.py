"""Failed evidence becomes memory: one record for each problem, however often it recurs.

Whoever writes evidence need not know about memory, because this runs before memory is read.
"""

from __future__ import annotations

from collections.abc import Iterable

from attrs import evolve

from kernforge.paging import pages
from kernforge.records import EVIDENCE, Evidence
from kernforge.storage import Query, Record, Storage, now
from kernforge_evidence.query import MEMORY
from kernforge_evidence.remembered import Importance, Memory, id_for

_STATE = "memory_state"
_CITED = 20
_IMPORTANCE: dict[str, Importance] = {"critical": "high", "high": "high", "low": "low"}
_RESTATING = ("kind:simulation_finding", "tag:summary")
_FAILURES = Query(EVIDENCE, labels=("outcome:failed",), without_labels=_RESTATING)


def consolidate(storage: Storage) -> None:
    stored = storage.get(_STATE, "failures")
    state = stored.data if stored else {}
    query = evolve(_FAILURES, since=state.get("at"))
    started, count, newer = now(), storage.count(_FAILURES), storage.count(query)
    if count == state.get("count", 0) and not newer:
        return
    if newer < count - state.get("count", 0):  # some arrived dated in the past
        query = _FAILURES
    for page in pages(storage, query):
        _absorb(storage, map(Evidence.of, page))
    storage.put([Record(_STATE, "failures", {"count": count, "at": started})])


def _absorb(storage: Storage, failures: Iterable[Evidence]) -> None:
    keyed = [
        (id_for("observed", one.category, one.signal, one.subject or one.summary), one)
        for one in failures
    ]
    stored = storage.find(Query(MEMORY, ids=tuple({id for id, _ in keyed})))
    known = {record.id: Memory.of(record) for record in stored}
    changed: dict[str, Memory] = {}
    for id, failure in keyed:
        memory = known.get(id) or _first(id, failure)
        if (failure.created_at, failure.id) > (memory.last_seen, *memory.evidence[-1:]):
            known[id] = changed[id] = _again(memory, failure)
    storage.put(memory.record() for memory in changed.values())


def _first(id: str, failure: Evidence) -> Memory:
    return Memory(
        "",
        kind="observation",
        importance=_IMPORTANCE.get(failure.severity, "medium"),
        outcome="failed",
        categories=_joined((), failure.category),
        signals=_joined((), failure.signal),
        failures=_joined((), failure.subject),
        seen=0,
        id=id,
        created_at=failure.created_at,
    )


def _again(memory: Memory, failure: Evidence) -> Memory:
    return evolve(
        memory,
        summary=headline(failure),
        risk=max(memory.risk, failure.risk),
        severities=_joined(memory.severities, failure.severity),
        tags=_joined(memory.tags, *failure.tags),
        artifacts=_joined(memory.artifacts, *failure.artifacts),
        evidence=(*memory.evidence, failure.id)[-_CITED:],
        seen=memory.seen + 1,
        last_seen=failure.created_at,
    )


def headline(evidence: Evidence) -> str:
    """The summary, led by the subject unless it already says that."""
    named = evidence.subject in evidence.summary
    return evidence.summary if named else f"{evidence.subject}: {evidence.summary}"


def _joined(old: tuple[str, ...], *new: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (*old, *new))))
