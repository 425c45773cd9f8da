"""The claim verifier: a cited file, line, symbol and edge must all be there."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from itertools import zip_longest

from kernforge_analysis.model import Cite, Claim, Rejected
from kernforge_analysis.project import Project

# A file's stamp, a line that it has, and a word on that line.
Sighting = tuple[str, int, str]


class Verifier:
    """Lines are read from the disk, so that a fault in the index shows too.

    `seen` gathers what has been found in which content, to save the next run reading it again.
    """

    def __init__(self, project: Project, seen_before: Collection[Sighting] = ()) -> None:
        self.seen: set[Sighting] = set()
        self._seen_before = seen_before
        self._project = project
        self._files = {*project.index.files, *project.index.others}
        self._lines: dict[str, list[str]] = {}
        self._faults: dict[tuple[Cite, Cite | None], str] = {}

    def rejected(self, claims: Iterable[Claim]) -> tuple[Rejected, ...]:
        return tuple(Rejected(claim, fault) for claim in claims if (fault := self.fault(claim)))

    def fault(self, claim: Claim) -> str:
        """Why the claim is unsupported; empty if it holds."""
        for step in zip_longest(claim.chain, claim.chain[1:]):
            if step not in self._faults:
                self._faults[step] = self._place(step[0]) or self._edge(*step)
            if self._faults[step]:
                return self._faults[step]
        return "" if claim.chain else "it cites nothing"

    def _place(self, cite: Cite) -> str:
        if cite.file not in self._files:
            return f"{cite.file} is not a file of the project"
        if not (cite.line or cite.function or cite.shows):
            return ""
        source = self._project.index.files.get(cite.file)
        sighting = source and (source.stamp, cite.line, cite.shows)
        if sighting not in self._seen_before and (fault := self._on_disk(cite)):
            return fault
        if sighting:
            self.seen.add(sighting)
        if cite.function and not self._around(cite):
            return f"{cite} is not inside {cite.function}"
        return ""

    def _on_disk(self, cite: Cite) -> str:
        if cite.file not in self._lines:
            text = self._project.index.text(cite.file)
            self._lines[cite.file] = text.removesuffix("\n").split("\n")
        lines = self._lines[cite.file]
        if not 1 <= cite.line <= len(lines):
            return f"{cite.file} has no line {cite.line}"
        return "" if cite.shows in lines[cite.line - 1] else f"{cite} does not mention {cite.shows}"

    def _edge(self, caller: Cite, callee: Cite | None) -> str:
        if callee is None:
            return ""
        edges = self._project.edges
        targets = self._around(callee)
        if any(target in edges[source] for source in self._around(caller) for target in targets):
            return ""
        return f"{caller.function or caller} does not call {callee.function or callee}"

    def _around(self, cite: Cite) -> list[int]:
        symbols = self._project.symbols
        short = cite.function.replace("::", ".").rpartition(".")[2]
        named = self._project.index.named(short) or self._project.index.in_file(cite.file)
        return [
            number
            for number in named
            if (symbol := symbols[number]).file == cite.file
            and symbol.line <= cite.line <= symbol.end_line
            and cite.function in (symbol.name, symbol.short_name)
        ]
