"""Gets the summaries that a scan needs: from the cache, or from workers."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from concurrent.futures import Executor
from pathlib import Path

from kernforge.app import App
from kernforge_scan import planning
from kernforge_scan.checker import Checker
from kernforge_scan.engine.summaries import Summary
from kernforge_scan.planning import Node
from kernforge_scan.worker import Batch, run_batch
from kernforge_source.cache import Cache, digest, package_version
from kernforge_source.program import Program

_LIFE_CYCLE = frozenset(("driver-entry", "unload"))
_BATCH_SIZE = 4_000  # instructions


class Scheduler:
    def __init__(
        self,
        app: App,
        program: Program,
        cache: Cache,
        chosen: list[type[Checker]],
        model_files: list[Path],
    ) -> None:
        self._app, self._program, self._cache = app, program, cache
        self._checkers, self._model_files = chosen, model_files
        self._nodes = planning.plan(program)
        sources = [*model_files, *(Path(inspect.getfile(checker)) for checker in chosen)]
        self._version = digest(
            package_version(Path(__file__).parent), [each.read_bytes() for each in sources], chosen
        )

    def run(self, executor: Executor, own: list[int]) -> dict[int, Summary]:
        program, nodes = self._program, self._nodes
        drivers = {planning.driver_of(program, program.symbols[number].file) for number in own}
        starts = planning.reachable(own, program.callers.__getitem__)
        # Some reports stand or fall with what the driver does as it loads and unloads.
        starts |= {
            n
            for n in nodes
            if not _LIFE_CYCLE.isdisjoint(program.roles[n])
            and planning.driver_of(program, program.symbols[n].file) in drivers
        }
        needed = (
            planning.reachable(starts, lambda number: program.callees[number].values())
            & nodes.keys()
        )
        by_file: dict[str, list[int]] = {}
        for number in sorted(needed):
            by_file.setdefault(program.symbols[number].file, []).append(number)
        summaries: dict[int, Summary] = {}
        for file, numbers in by_file.items():
            kept = self._cache.get(f"summaries {file}", self._version) or {}
            summaries |= {n: kept[nodes[n].key] for n in numbers if nodes[n].key in kept}
        missing = needed - summaries.keys()
        batches = list(self._batches(missing, summaries))
        run = executor.map if len(batches) > 1 else map
        with self._app.progress("Analysing", len(missing)) as advance:
            for results in run(run_batch, batches):
                summaries |= results
                advance(len(results))
        for file, numbers in by_file.items():
            if not missing.isdisjoint(numbers):
                self._cache.put(
                    f"summaries {file}",
                    self._version,
                    {nodes[n].key: summaries[n] for n in numbers},
                )
        return dict(sorted(summaries.items()))

    def _batches(self, missing: set[int], known: dict[int, Summary]) -> Iterator[Batch]:
        """The largest first, so that no worker is left with a long one at the end."""
        nodes = self._nodes
        sized = [
            (sum(nodes[n].size for n in group), group)
            for group in planning.groups(self._program, missing)
        ]
        members: list[int] = []
        total = 0
        for size, group in sorted(sized, key=lambda entry: -entry[0]):
            members += group
            total += size
            if total >= _BATCH_SIZE:
                yield self._batch(members, known)
                members, total = [], 0
        if members:
            yield self._batch(members, known)

    def _batch(self, members: list[int], known: dict[int, Summary]) -> Batch:
        nodes = self._nodes
        reached = planning.reachable(
            members, lambda n: nodes[n].callees.values() if n in nodes else ()
        )
        included: dict[int, Node] = {number: nodes[number] for number in reached if number in nodes}
        wanted = sorted(members, key=lambda number: (nodes[number].cycle, number))
        summaries = {number: known[number] for number in included if number in known}
        return Batch(wanted, included, summaries, self._checkers, self._model_files)
