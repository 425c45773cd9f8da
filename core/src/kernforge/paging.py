"""Reading more records than fit in memory."""

from __future__ import annotations

from collections.abc import Iterator

from attrs import evolve

from kernforge.storage import Query, Record, Storage

PAGE = 50_000


def pages(storage: Storage, query: Query) -> Iterator[list[Record]]:
    """Every match, oldest first, without holding the store or all the records at once."""
    query = evolve(query, order="oldest", limit=PAGE)
    while page := storage.find(query):
        yield page
        if len(page) < PAGE:
            return
        last = page[-1].created_at
        read_at_last = sum(record.created_at == last for record in page)
        if query.since == last:  # a whole page of one instant
            read_at_last += query.offset
        query = evolve(query, since=last, offset=read_at_last)
