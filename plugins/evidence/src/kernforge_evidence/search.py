"""Reading records: ranked search, and one record by its id."""

from __future__ import annotations

from attrs import evolve, frozen

from kernforge import KernforgeError
from kernforge.contracts import argument
from kernforge.ids import chosen, is_latest
from kernforge.records import EVIDENCE
from kernforge.storage import Query, Record, Storage
from kernforge_evidence.query import MEMORY, Search
from kernforge_evidence.words import halves, rank

_POOL = 200
_NAMES = {EVIDENCE: ("evidence", "ev"), MEMORY: ("memory", "mem")}


@frozen
class SearchRequest:
    query: str = argument("", "Words, and filters such as outcome:failed or since:7d.")
    limit: int = argument(20, "0 returns every match.")


def check_limit(limit: int) -> None:
    if not 0 <= limit < 1 << 31:
        raise KernforgeError(f"the limit is a number of records, or 0 for all, not {limit}")


def matches(storage: Storage, search: Search, limit: int) -> tuple[list[Record], int]:
    """The best `limit` records, and how many match in all."""
    check_limit(limit)
    found, total = _best(storage, search, limit)
    if not found and (parts := halves(search.words)):
        return _best(storage, Search(search.filters, parts), limit)
    return found, total


def _best(storage: Storage, search: Search, limit: int) -> tuple[list[Record], int]:
    # The store counts matching words; the finer ranking needs more than a screenful to work on.
    wanted = limit and limit + _POOL * bool(search.words)
    query = evolve(search.query, order="relevance", limit=wanted or None)
    found = storage.find(query)
    total = len(found)
    if wanted and total == wanted:
        total = storage.count(query)
        found += _crowded_out(storage, query, found)
    return (rank(found, search.words) if search.words else found)[: limit or None], total


def _crowded_out(storage: Storage, query: Query, found: list[Record]) -> list[Record]:
    """Records with a rare word, when newer ones with a common word have filled the pool."""
    text = "\n".join(record.text for record in found).lower()
    missing = tuple(word for word in query.words if word not in text)
    return storage.find(evolve(query, words=missing)) if missing else []


def one(storage: Storage, collection: str, typed: str) -> Record:
    """The record whose id is or starts with `typed`; the newest for `latest`."""
    noun, prefix = _NAMES[collection]
    found = storage.find(Query(collection, ids=None if is_latest(typed) else (typed,), limit=1))
    if found:
        return found[0]
    start = typed.strip().lower()
    fitting = {
        record.id: record
        for spelling in (start, f"{prefix}-{start}")
        for record in storage.find(Query(collection, id_start=spelling, order="oldest", limit=6))
    }
    return fitting[chosen(fitting, typed, noun, collection)]
