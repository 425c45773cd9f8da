"""The contents of objects: cells that were stored, over spans that were filled or copied.

Reading changes nothing. What was never written gets a symbol named by its place, so every path
that reads it agrees. Contents are replaced, never changed, so states can share them.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from kernforge_scan.engine.terms import UNINITIALIZED, UNKNOWN, Term, Value

END = 1 << 80
_MAX_SPANS = 24


class Span(NamedTuple):
    """`kind` is zero, fresh (new values with `flags`), text (fresh only in part) or copy.

    A copy reads `source`, as its contents then were, at `shift` bytes from here.
    """

    start: int
    end: int
    kind: str
    epoch: int = 0
    flags: int = UNKNOWN
    source: Term | None = None
    shift: int = 0
    contents: Contents | None = None
    origin: str = ""


class Contents(NamedTuple):
    """`cells` maps an offset to a size and a value. `spans` has the newest first."""

    cells: dict[Value, tuple[int, Value]]
    spans: tuple[Span, ...]


EMPTY = Contents({}, ())


def stored(contents: Contents, offset: int, size: int, value: Value) -> Contents:
    cells = contents.cells
    old = cells.get(offset)
    if old and old[0] == size:
        return Contents({**cells, offset: (size, value)}, contents.spans)
    end = offset + size
    spans = contents.spans
    kept: dict[Value, tuple[int, Value]] = {}
    for start, cell in cells.items():
        if isinstance(start, Term) or start >= end or start + cell[0] <= offset:
            kept[start] = cell
        elif start < offset or start + cell[0] > end:  # what is left of it stays initialised
            spans = (Span(start, start + cell[0], "fresh", -len(spans)), *spans)
    kept[offset] = (size, value)
    return Contents(kept, spans)


def covered(contents: Contents, span: Span) -> Contents:
    start, end = span.start, span.end
    cells: dict[Value, tuple[int, Value]] = {
        offset: cell
        for offset, cell in contents.cells.items()
        if not isinstance(offset, Term) and not start <= offset < end
    }
    spans = [each for each in contents.spans if each.start < start or each.end > end]
    if span.kind == "text":
        spans = list(contents.spans)  # what lies beneath shows through
    if len(spans) > _MAX_SPANS:
        spans[_MAX_SPANS // 2 :] = [Span(-END, END, "fresh", span.epoch)]
    return Contents(cells, (span, *spans))


def span_at(contents: Contents, offset: int) -> Span | None:
    for span in contents.spans:
        if span.start <= offset < span.end:
            return span
    return None


def overlapping(contents: Contents, offset: int, size: int) -> Iterator[tuple[int, int, Value]]:
    for start, (length, value) in contents.cells.items():
        if not isinstance(start, Term) and start < offset + size and offset < start + length:
            yield start, length, value


def values_in(contents: Contents, start: int = -END, end: int = END) -> Iterator[Value]:
    """Every stored value that can be read between these offsets."""
    for offset, (_, value) in contents.cells.items():
        if isinstance(offset, Term) or start <= offset < end:
            yield value
    for span in contents.spans:
        if span.contents and span.start < end and start < span.end:
            first, last = max(start, span.start), min(end, span.end)
            yield from values_in(span.contents, first + span.shift, last + span.shift)


def starts_unset(base: Term) -> bool:
    return base.region is not None and base.region.contents == UNINITIALIZED


def gaps(contents: Contents, unset: bool, start: int, end: int) -> list[tuple[int, int]]:
    """The parts of a range that nothing has written. `unset` is how the object began."""
    open_parts = [(start, end)]
    for offset, size, value in overlapping(contents, start, end - start):
        if not (isinstance(value, Term) and not value.args and value.flags & UNINITIALIZED):
            open_parts = _without(open_parts, offset, offset + size)
    found: list[tuple[int, int]] = []
    for span in contents.spans:
        if span.source is not None and span.contents is not None:
            for first, last in open_parts:
                first, last = max(first, span.start), min(last, span.end)
                if first < last:
                    shifted = first + span.shift, last + span.shift
                    inner = gaps(span.contents, starts_unset(span.source), *shifted)
                    found += [(a - span.shift, b - span.shift) for a, b in inner]
        if span.kind != "text":
            open_parts = _without(open_parts, span.start, span.end)
    return sorted(found + open_parts if unset else found)


def _without(parts: list[tuple[int, int]], start: int, end: int) -> list[tuple[int, int]]:
    pieces = (each for a, b in parts for each in ((a, min(b, start)), (max(a, end), b)))
    return [(first, last) for first, last in pieces if first < last]
