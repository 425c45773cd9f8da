"""The trace mode: call chains from a symbol, to one, or between two."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from kernforge import KernforgeError
from kernforge_analysis.entries import Entries
from kernforge_analysis.model import Row, Section
from kernforge_analysis.project import Project, Tree, reach, to_start
from kernforge_analysis.requests import AnalyzeRequest
from kernforge_analysis.wording import spoken

_LOOKS_LIKE_CODE = re.compile(r"\w+(?:::|\.)\w+|\w*(?:[a-z][A-Z]|_)\w*", re.ASCII)


def look_up(project: Project, names: Iterable[str]) -> list[int]:
    """Every definition of these names; `FILE:NAME` picks among namesakes."""
    numbers = []
    for given in names:
        place = re.fullmatch(r"(.*\.\w+):([^:].*)", given.replace("\\", "/"))
        file, name = place.groups() if place else ("", given)
        found = [n for n in project.index.find(name) if project.symbols[n].file.endswith(file)]
        if not found:
            close = get_close_matches(name[:100], {symbol.name for symbol in project.symbols}, 3)
            hint = f": did you mean {' or '.join(close)}?" if close else ""
            raise KernforgeError(f"there is no function or type {given!r:.80}{hint}")
        numbers += found
    return numbers


def named_in(project: Project, goal: str) -> list[int]:
    """The symbols that a sentence names. A plain word counts only if it is the whole goal."""
    words = [*_LOOKS_LIKE_CODE.findall(goal), goal.strip()]
    return list(dict.fromkeys(n for word in words if word for n in project.index.find(word)))


def trace(project: Project, entries: Entries, request: AnalyzeRequest) -> tuple[Section, ...]:
    sources, targets = look_up(project, request.sources), look_up(project, request.targets)
    both_ways = look_up(project, request.symbols)
    if sources and targets and not both_ways:
        return (_between(project, sources, targets),)
    if not (sources or targets or both_ways):
        both_ways = named_in(project, request.goal)
    sources, targets = sources + both_ways, targets + both_ways
    if not (sources or targets):
        return (_outward(project, "Chains from start-up", list(entries.that_are("startup"))),)
    sections = [_inward(project, entries, targets)] if targets else []
    if sources:
        sections.append(_outward(project, f"Chains from {_title(project, sources)}", sources))
    return tuple(sections)


def _title(project: Project, numbers: Sequence[int]) -> str:
    return ", ".join(dict.fromkeys(project.symbols[number].name for number in numbers))


def _row(project: Project, label: str, path: Sequence[int]) -> Row:
    chain = project.chain(path)
    return Row((label, spoken(chain)), chain)


def _between(project: Project, sources: list[int], targets: list[int]) -> Section:
    """The shortest chain through each caller of the target, so that every way in is shown."""
    tree = reach(project.edges, sources)
    paths = [
        [*to_start(tree, caller)[::-1], target]
        for target in targets
        for caller in project.incoming[target]
        if caller in tree and target not in to_start(tree, caller)
    ]
    rows = tuple(_row(project, str(len(path) - 1), path) for path in sorted(paths, key=len))
    title = f"Chains from {_title(project, sources)} to {_title(project, targets)}"
    return Section(title, ("Calls", "Chain"), rows, "" if rows else "No chain of calls joins them.")


def _inward(project: Project, entries: Entries, targets: list[int]) -> Section:
    tree = reach(project.incoming, targets)
    rows = tuple(
        _row(project, entries.roles(number) or "no caller", to_start(tree, number))
        for number in tree
        if number in entries.by_function or not project.incoming[number]
    )
    return Section(f"Chains to {_title(project, targets)}", ("Starts at", "Chain"), rows)


def _outward(project: Project, title: str, sources: list[int]) -> Section:
    tree = reach(project.edges, sources)
    chains = sorted(
        (project.chain(path) for path in _branches(tree)),
        key=lambda chain: [(step.file, step.line) for step in chain],
    )
    rows = tuple(Row((str(len(chain) - 1), spoken(chain)), chain) for chain in chains)
    text = "In source order. A step is a call, or the registration of a callback."
    return Section(title, ("Calls", "Chain"), rows, text if rows else "There is nothing to follow.")


def _branches(tree: Tree) -> list[list[int]]:
    inner = set(tree.values())
    return [to_start(tree, number)[::-1] for number in tree if number not in inner]
