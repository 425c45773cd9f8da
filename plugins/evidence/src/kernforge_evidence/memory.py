"""Memory: notes, lessons and their recall, importance and trust."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

from attrs import evolve, frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.contracts import argument
from kernforge.storage import Query, now
from kernforge_evidence import retention
from kernforge_evidence.consolidate import consolidate
from kernforge_evidence.evidence import checked_labels, checked_text
from kernforge_evidence.query import IMPORTANCES, MAX_TERMS, MEMORY, Search, parse
from kernforge_evidence.remembered import (
    ALIAS,
    ARCHIVED,
    LESSON_KINDS,
    PRIVATE,
    Importance,
    Memory,
    Trust,
    change,
    id_for,
)
from kernforge_evidence.search import SearchRequest, check_limit, matches, one
from kernforge_evidence.words import Word, fold, words_of

Adjustment = Literal["promote", "demote", "confirm", "tentative"]

_RAISED: dict[str, Importance] = {"low": "medium", "medium": "high", "high": "high"}
_LOWERED: dict[str, Importance] = {"low": "low", "medium": "low", "high": "medium"}
_ADJUSTMENTS: dict[str, Callable[[Memory], Memory]] = {
    "promote": lambda memory: evolve(memory, importance=_RAISED[memory.importance]),
    "demote": lambda memory: evolve(memory, importance=_LOWERED[memory.importance]),
    "confirm": lambda memory: evolve(memory, trust="confirmed"),
    "tentative": lambda memory: evolve(memory, trust="tentative"),
}


@frozen
class NoteRequest:
    text: str
    kind: str = "note"
    detail: str = argument("", "More than fits in `text`.")
    importance: Importance = "medium"
    trust: Trust = "tentative"
    categories: tuple[str, ...] = argument((), "Such as driver or telemetry.")
    signals: tuple[str, ...] = argument((), "Such as signing or symbols.")
    tags: tuple[str, ...] = ()
    artifacts: tuple[str, ...] = argument((), "The names of files that it concerns.")


@frozen
class LearnRequest:
    text: str
    kind: str = argument("lesson", "failure, pattern, gotcha, preference or lesson.")
    evidence: str = argument("", "How it is known.")
    domain: str = argument("", "The area that the lesson is about.")


@frozen
class RecallRequest:
    query: str = argument("", "Any prose; may be empty.")
    limit: int = 8
    everything: bool = argument(False, "Also notes and recurring failures.")


@frozen
class Saved:
    """`pruned` is how many old memories the workspace's `auto_prune` deleted."""

    id: str
    memory: Memory
    next: str
    pruned: int = 0


@frozen
class Recalled:
    records: tuple[Memory, ...]
    total: int
    next: str


def add(app: App, request: NoteRequest) -> Saved:
    memory = Memory(
        checked_text(request.text),
        kind=checked_text(request.kind, required=False).lower() or "note",
        detail=checked_text(request.detail, required=False),
        importance=request.importance,
        trust=request.trust,
        categories=checked_labels(*request.categories),
        signals=checked_labels(*request.signals),
        tags=checked_labels(*request.tags),
        artifacts=checked_labels(*request.artifacts),
    )
    pruned = retention.prune_if_asked(app)
    app.storage.put([memory.record()])
    return Saved(memory.id, memory, f"kernforge memory show {memory.id}", pruned)


def learn(app: App, request: LearnRequest) -> Saved:
    """Learning the same lesson again strengthens it, and adds no second record."""
    kind = request.kind.lower()
    if kind not in LESSON_KINDS:
        raise KernforgeError(
            f"there is no kind of lesson {kind!r:.80}: use {', '.join(LESSON_KINDS)}"
        )
    text, proof = checked_text(request.text), checked_text(request.evidence, required=False)
    new = Memory(text, kind, seen=0, id=id_for(kind, text))

    def reinforce(stored: Memory | None) -> Memory:
        old = stored or new
        domains = filter(None, (*old.categories, *checked_labels(request.domain)))
        return evolve(
            old,
            detail=old.detail if proof in old.detail else f"{old.detail}\n{proof}".strip(),
            categories=tuple(dict.fromkeys(domains)),
            seen=old.seen + 1,
            last_seen=now(),
        )

    pruned = retention.prune_if_asked(app)
    return Saved(new.id, change(app.storage, new.id, reinforce), "kernforge memory recall", pruned)


def search(app: App, request: SearchRequest, *, private: bool = False) -> Recalled:
    wanted = parse(request.query, MEMORY)
    if not private:
        hidden = (*wanted.filters.without_labels, PRIVATE)
        wanted = evolve(wanted, filters=evolve(wanted.filters, without_labels=hidden))
    consolidate(app.storage)
    records, total = matches(app.storage, wanted, request.limit)
    return _recalled([Memory.of(record) for record in records], total)


def recall(app: App, request: RecallRequest) -> Recalled:
    """Lessons that bear on the query; with none, those that matter most."""
    filters = Query(MEMORY, without_labels=(PRIVATE, ARCHIVED, f"kind:{ALIAS}"))
    if request.everything:
        consolidate(app.storage)
    else:
        filters = evolve(filters, any_labels=(tuple(f"kind:{kind}" for kind in LESSON_KINDS),))
    if request.query.strip():
        words = _with_aliases(app, request.query)
        records, total = matches(app.storage, Search(filters, words), request.limit)
        return _recalled([Memory.of(record) for record in records], total)
    check_limit(request.limit)
    records, total = matches(app.storage, Search(filters), 0)
    strongest = sorted(map(Memory.of, records), key=_strength, reverse=True)
    return _recalled(strongest[: request.limit or None], total)


def show(app: App, id: str) -> Memory:
    consolidate(app.storage)
    return Memory.of(one(app.storage, MEMORY, id))


def adjust(app: App, id: str, adjustment: Adjustment) -> Saved:
    seen = show(app, id)
    memory = change(app.storage, seen.id, lambda stored: _ADJUSTMENTS[adjustment](stored or seen))
    return Saved(memory.id, memory, "kernforge memory dashboard")


def forget(app: App, id: str) -> Saved:
    memory = show(app, id)
    app.storage.delete(MEMORY, [memory.id])
    return Saved(memory.id, memory, "kernforge memory recent")


def _with_aliases(app: App, prose: str) -> tuple[Word, ...]:
    tokens = list(dict.fromkeys(fold(prose).split()))
    typed = {form for word in words_of(tokens) for form in (word.typed, word.stem)}
    for alias in map(Memory.of, app.storage.find(Query(MEMORY, labels=(f"kind:{ALIAS}",)))):
        if fold(alias.summary) in typed:
            tokens.append(alias.detail)
    # Of a whole prompt, the longest words say most.
    words = words_of(tokens)
    kept = sorted(words, key=lambda word: len(word.stem), reverse=True)[:MAX_TERMS]
    return tuple(word for word in words if word in kept)


def _strength(memory: Memory) -> tuple[int, bool, int]:
    return IMPORTANCES.index(memory.importance), memory.trust == "confirmed", memory.seen


def _recalled(memories: Sequence[Memory], total: int) -> Recalled:
    follow = f"show {memories[0].id}" if memories else "dashboard"
    return Recalled(tuple(memories), total, f"kernforge memory {follow}")
