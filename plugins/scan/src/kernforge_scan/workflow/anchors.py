"""Ties a stored finding to the source that was scanned, to tell moved code from changed code."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from attrs import evolve, frozen

from kernforge.records import Finding
from kernforge_scan.workflow.sources import Sources

if TYPE_CHECKING:
    from kernforge_source.program import Program


@frozen
class Anchor:
    """The lines of one function on a finding's path. `head` is the digest of the first."""

    file: str
    function: str
    first: int
    count: int
    head: str
    digest: str


def anchors_of(finding: Finding, program: Program, sources: Sources) -> tuple[Anchor, ...]:
    spans: dict[tuple[str, str, int, int], None] = {}
    places = [(finding.file, finding.function, finding.line)]
    for file, function, line in places + [(s.file, s.function, s.line) for s in finding.trace]:
        path = (sources.root / file).as_posix()
        symbols = (program.symbols[number] for number in program.named(function))
        around = (s for s in symbols if s.file == path and s.line <= line <= s.end_line)
        first, last = next(((s.line, s.end_line) for s in around), (line, line))
        spans[file, function, first, last - first + 1] = None
    return tuple(
        Anchor(
            file,
            name,
            first,
            count,
            sources.digest(file, first),
            sources.digest(file, first, count),
        )
        for file, name, first, count in spans
    )


def relocate(finding: Finding, anchors: Sequence[Anchor], sources: Sources) -> tuple[Finding, str]:
    """The finding at today's line numbers; or as it was, and why it is stale."""
    shifts = {}
    for anchor in anchors:
        if not sources.lines(anchor.file):
            return finding, f"{anchor.file} is gone or cannot be read"
        first = _find(anchor, sources)
        if first is None:
            return finding, f"{anchor.function or anchor.file} has changed since the scan"
        shifts[anchor] = first - anchor.first

    def moved(file: str, line: int) -> int:
        holding = (a for a in shifts if a.file == file and a.first <= line < a.first + a.count)
        return line + next((shifts[anchor] for anchor in holding), 0)

    trace = tuple(evolve(step, line=moved(step.file, step.line)) for step in finding.trace)
    return evolve(finding, line=moved(finding.file, finding.line), trace=trace), ""


def _find(anchor: Anchor, sources: Sources) -> int | None:
    def starts_at(line: int) -> bool:
        return (
            sources.digest(anchor.file, line) == anchor.head
            and sources.digest(anchor.file, line, anchor.count) == anchor.digest
        )

    if starts_at(anchor.first):
        return anchor.first
    return next(filter(starts_at, range(1, len(sources.lines(anchor.file)) + 1)), None)
