"""The performance lens: costly calls where time matters, each with the chain that leads there."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from attrs import evolve

from kernforge.output import counted
from kernforge_analysis.entries import Entries
from kernforge_analysis.model import Cite, Hotspot
from kernforge_analysis.project import Project, reach, to_start
from kernforge_analysis.reading.regions import Held
from kernforge_source.index.model import called_name

KINDS = ("raised IRQL", "under lock", "callback", "hot path", "start-up")
# The longer a chain, the likelier it rests on a condition that a call graph cannot see.
_SURE_CHAIN = 2
MAX_CHAIN = 5

_COSTS = {
    "blocking": "waits",
    "mutex": "takes a lock that can sleep",
    "spinning": "spins",
    "io": "does I/O",
    "allocation": "allocates",
    "search": "searches",
    "pageable": "runs pageable code",
}
_WHILE_RAISED = {
    "blocking": "high",
    "mutex": "high",
    "io": "high",
    "pageable": "high",
    "spinning": "medium",
    "allocation": "low",
}
_WHILE_LOCKED = {
    "blocking": "medium",
    "io": "medium",
    "spinning": "medium",
    "search": "medium",
    "mutex": "low",
    "allocation": "low",
}
_EACH_FRAME = {"blocking": "high", "io": "high", "search": "high", "allocation": "medium"}
_EACH_CALL = {
    "blocking": "medium",
    "spinning": "medium",
    "io": "low",
    "search": "low",
    "allocation": "low",
}
_AT_START = {"blocking": "medium", "spinning": "medium", "io": "low", "search": "low"}
_SEVERITIES = ("high", "medium", "low", "")


def hotspots(project: Project, entries: Entries) -> tuple[Hotspot, ...]:
    lens = _Lens(project)
    raised = entries.that_are("raised")
    found = list(lens.under_locks())
    for number, role in (entries.that_are("hot") | raised).items():
        if number in raised:
            found += lens.from_entry(Hotspot("raised IRQL", "", role, ()), number, _WHILE_RAISED)
        else:
            costs = _EACH_FRAME if role == "tick" else _EACH_CALL
            found += lens.from_entry(Hotspot("callback", "", role, ()), number, costs)
    found += lens.extents(Hotspot("hot path", "", "", ()), entries.that_are("hot"))
    startup = entries.that_are("startup")
    for number, role in startup.items():
        found += lens.from_entry(Hotspot("start-up", "", role, ()), number, _AT_START)
    found += lens.extents(Hotspot("start-up", "", "", ()), startup)
    found = list(map(_tempered, found))
    found.sort(
        key=lambda each: (
            KINDS.index(each.kind),
            _SEVERITIES.index(each.severity),
            len(each.chain) if each.severity else 0,
        )
    )
    return tuple(dict.fromkeys(found))


def _tempered(hotspot: Hotspot) -> Hotspot:
    distant = hotspot.severity == "high" and len(hotspot.chain) > _SURE_CHAIN
    return evolve(hotspot, severity="medium") if distant else hotspot


class _Lens:
    def __init__(self, project: Project) -> None:
        self._project = project
        # For each cost, the way from any function to the nearest call that has it.
        self._towards = {
            cost: reach(project.index.callers, (n for n, c in project.notable.items() if cost in c))
            for cost in _COSTS
        }

    def from_entry(
        self, template: Hotspot, number: int, severities: Mapping[str, str]
    ) -> Iterator[Hotspot]:
        """`template.summary` is the entry point's role."""
        for cost, severity in severities.items():
            if chain := self._chain(number, cost):
                summary = f"{template.summary} {self._doing(cost, chain)}"
                yield evolve(template, severity=severity, summary=summary, chain=chain)

    def under_locks(self) -> Iterator[Hotspot]:
        project = self._project
        for number, symbol in enumerate(project.symbols):
            body = project.facts[symbol.file].bodies.get(symbol.line)
            for held in body.held if body and symbol.kind == "function" else ():
                costs = _WHILE_RAISED if held.raised else _WHILE_LOCKED
                shortest: dict[str, tuple[Cite, ...]] = {}
                for cost, found in self._held_chains(number, held, costs):
                    shortest[cost] = min(shortest.get(cost, found), found, key=len)
                for cost, severity in costs.items():
                    if chain := shortest.get(cost):
                        summary = (
                            f"{self._doing(cost, chain)} after {held.lock} on line {held.line}"
                        )
                        yield Hotspot(
                            "raised IRQL" if held.raised else "under lock", severity, summary, chain
                        )

    def extents(self, template: Hotspot, entries: Mapping[int, str]) -> Iterator[Hotspot]:
        """How much code each entry point can run, largest first, with its deepest chain."""
        project = self._project
        trees = [(reach(project.index.callees, [n]), role) for n, role in entries.items()]
        for tree, role in sorted(trees, key=lambda pair: -len(pair[0])):
            if len(tree) > 1:
                lines = sum(project.symbols[n].end_line - project.symbols[n].line + 1 for n in tree)
                summary = (
                    f"{role} reaches {counted(len(tree) - 1, 'function')}, {counted(lines, 'line')}"
                )
                path = to_start(tree, next(reversed(tree)))[::-1]
                yield evolve(template, summary=summary, chain=project.chain(path))

    def _chain(self, number: int, cost: str) -> tuple[Cite, ...]:
        if number not in self._towards[cost]:
            return ()
        path = to_start(self._towards[cost], number)
        if len(path) > MAX_CHAIN:
            return ()
        return self._project.chain(path, self._project.notable[path[-1]][cost])

    def _held_chains(
        self, number: int, held: Held, costs: Iterable[str]
    ) -> Iterator[tuple[str, tuple[Cite, ...]]]:
        project = self._project
        symbol = project.symbols[number]
        for call, line in held.calls.items():
            classes, target = project.classes(call), self._held_callee(call, number)
            if not classes and target is None:
                continue
            here = Cite(symbol.file, line, symbol.name, called_name(call))
            for cost in costs:
                if cost in classes:
                    yield cost, (here,)
                elif target is not None and (rest := self._chain(target, cost)):
                    yield cost, (here, *rest)

    def _held_callee(self, call: str, caller: int) -> int | None:
        """Not one that lets go of the lock: it may do its work after that."""
        project = self._project
        target = project.resolve(call, project.symbols[caller].file, caller)
        if target is None:
            return None
        callee = project.symbols[target]
        body = project.facts[callee.file].bodies.get(callee.line)
        return None if body and body.releases_first else target

    def _doing(self, cost: str, chain: tuple[Cite, ...]) -> str:
        loop = ", in a loop" if any(map(self._in_loop, chain)) else ""
        return f"{_COSTS[cost]} ({chain[-1].shows}{loop})"

    def _in_loop(self, step: Cite) -> bool:
        project = self._project
        number = project.index.function_at(step.file, step.line)
        body = (
            None
            if number is None
            else project.facts[step.file].bodies.get(project.symbols[number].line)
        )
        return body is not None and step.line in body.looped
