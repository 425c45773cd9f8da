"""The index joined with each file's facts: what every analysis starts from."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

from kernforge_analysis.constants import Constants
from kernforge_analysis.knowledge import Classifier
from kernforge_analysis.model import Cite
from kernforge_analysis.reading.facts import Facts
from kernforge_source.index import Index
from kernforge_source.index.model import called_name

# For each function reached, the one that it was reached from; None for a start.
Tree = dict[int, int | None]


class Project:
    """Functions are the index's numbers. `skipped` gathers what could not be read, and why."""

    def __init__(
        self, index: Index, facts: Mapping[str, Facts], constants: Constants, classes: Classifier
    ) -> None:
        self.index, self.facts, self.constants = index, facts, constants
        self.symbols = index.symbols
        self.skipped = dict(index.skipped)
        self._classes = classes
        self._classified: dict[str, tuple[str, ...]] = {}

    @cached_property
    def edges(self) -> list[dict[int, int]]:
        """What each function calls or registers as a callback, with the line."""
        edges = [dict(callees) for callees in self.index.callees]
        for path, facts in self.facts.items():
            for slot in facts.slots:
                owner = None if slot.declared else self.index.function_at(path, slot.line)
                target = self.resolve(slot.function, path, owner)
                if owner is not None and target is not None:
                    edges[owner].setdefault(target, slot.line)
        return edges

    @cached_property
    def incoming(self) -> list[list[int]]:
        incoming: list[list[int]] = [[] for _ in self.symbols]
        for source, targets in enumerate(self.edges):
            for target in targets:
                incoming[target].append(source)
        return incoming

    @cached_property
    def notable(self) -> dict[int, dict[str, tuple[str, int]]]:
        """For each function, its first call of each class of calls.toml, with the line."""
        notable: dict[int, dict[str, tuple[str, int]]] = {}
        named = {"new"}.union(*(symbol.calls for symbol in self.symbols))
        classed = set(filter(self.classes, named))
        for number, symbol in enumerate(self.symbols):
            calls: Iterable[tuple[str, int]] = symbol.calls.items()
            body = self.facts[symbol.file].bodies.get(symbol.line)
            if body and body.new_line and symbol.kind == "function":
                calls = [*calls, ("new", body.new_line)]
            for call, line in calls:
                for label in self.classes(call) if call in classed else ():
                    notable.setdefault(number, {}).setdefault(label, (called_name(call), line))
        return notable

    def classes(self, call: str) -> tuple[str, ...]:
        labels = self._classified.get(call)
        if labels is None:
            qualified = self._classes(call) if "::" in call else ()
            labels = self._classified[call] = qualified or self._classes(called_name(call))
        return labels

    def resolve(self, call: str, path: str, caller: int | None) -> int | None:
        return self.index.resolve(call, path, "" if caller is None else self.symbols[caller].owner)

    def cite(self, number: int) -> Cite:
        symbol = self.symbols[number]
        return Cite(symbol.file, symbol.line, symbol.name)

    def cite_line(self, path: str, line: int, shows: str = "") -> Cite:
        number = self.index.function_at(path, line)
        return Cite(path, line, "" if number is None else self.symbols[number].name, shows)

    def chain(self, path: Sequence[int], call: tuple[str, int] | None = None) -> tuple[Cite, ...]:
        """Each function at its call of the next; the last at `call`, or at its definition."""
        steps = [(self.symbols[b].short_name, self.edges[a][b]) for a, b in pairwise(path)]
        steps.append(call or ("", self.symbols[path[-1]].line))
        symbols = (self.symbols[number] for number in path)
        return tuple(
            Cite(symbol.file, line, symbol.name, shows)
            for symbol, (shows, line) in zip(symbols, steps, strict=True)
        )


def reach(graph: Sequence[Iterable[int]], starts: Iterable[int]) -> Tree:
    """Breadth first, so that each path in the tree is a shortest one."""
    tree: Tree = dict.fromkeys(starts)
    pending = deque(tree)
    while pending:
        number = pending.popleft()
        for following in graph[number]:
            if following not in tree:
                tree[following] = number
                pending.append(following)
    return tree


def to_start(tree: Tree, number: int) -> list[int]:
    """The path from a function back to the start that reached it."""
    path = [number]
    while (parent := tree[path[-1]]) is not None:
        path.append(parent)
    return path
