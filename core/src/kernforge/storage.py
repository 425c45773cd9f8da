"""The storage contract: collections of JSON records with labels to query them by."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, Protocol

from attrs import field, frozen

from kernforge.times import stamp


def now() -> str:
    """The time in the one spelling that records use, which sorts as text."""
    return stamp(datetime.now(UTC))


@frozen
class Record:
    """`data` is the content; `labels`, `text` and `score` are what a `Query` can see of it.

    The store sets `revision`: 1 for a new record, and one more at each write.
    """

    collection: str
    id: str
    data: Mapping[str, Any]
    labels: tuple[str, ...] = ()
    text: str = ""
    score: float = 0
    created_at: str = field(factory=now)
    revision: int = 0


@frozen
class Query:
    """Records of one collection that meet every condition given.

    `any_labels` holds groups, and needs one label of each. `words` needs at least one of them in
    the text, in any letter case; `relevance` puts records with more of them first. `id_start`
    is what the id begins with.
    """

    collection: str
    ids: tuple[str, ...] | None = None
    labels: tuple[str, ...] = ()
    any_labels: tuple[tuple[str, ...], ...] = ()
    without_labels: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    min_score: float | None = None
    since: str | None = None
    order: Literal["newest", "oldest", "score", "relevance"] = "newest"
    limit: int | None = None
    offset: int = 0
    id_start: str = ""


class Storage(Protocol):
    """Safe to use from several processes at once. A write that returned survives a crash."""

    def put(self, records: Iterable[Record]) -> None:
        """Insert or overwrite, all or none. An overwritten record keeps its `created_at`."""

    def update(self, record: Record) -> Record:
        """Write if the stored revision (0 if none) is `record.revision`, else ConflictError."""

    def get(self, collection: str, id: str) -> Record | None: ...

    def find(self, query: Query) -> list[Record]: ...

    def count(self, query: Query) -> int:
        """How many records match, whatever the query's limit and offset."""

    def count_labels(self, query: Query) -> dict[str, int]:
        """For each label, how many of the matching records carry it."""

    def delete(self, collection: str, ids: Sequence[str]) -> int:
        """Returns how many records there were to delete."""

    def collections(self) -> list[str]: ...
