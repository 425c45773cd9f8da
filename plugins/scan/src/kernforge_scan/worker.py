"""Explores a batch of functions. This is what runs in each worker process."""

from __future__ import annotations

import gc
import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from kernforge_scan.checker import Checker
from kernforge_scan.engine.explorer import explore
from kernforge_scan.engine.summaries import Summary
from kernforge_scan.models import Models
from kernforge_scan.planning import Node
from kernforge_source import ir
from kernforge_source.collector import paused_collection
from kernforge_source.recursion import deep_recursion

_STEPS_BETWEEN_COLLECTIONS = 20_000


class Batch(NamedTuple):
    """`nodes` has all that `wanted` can reach, and `summaries` those that are known already."""

    wanted: list[int]
    nodes: Mapping[int, Node]
    summaries: Mapping[int, Summary]
    checkers: Sequence[type[Checker]]
    model_files: Sequence[Path]


class _Library:
    def __init__(self, batch: Batch) -> None:
        self.models = Models(batch.model_files)
        self.checkers = batch.checkers
        self.summaries = dict(batch.summaries)
        self._nodes = batch.nodes
        self._functions: dict[int, ir.Function] = {}

    def function(self, number: int) -> ir.Function:
        if number not in self._functions:
            self._functions[number] = pickle.loads(self._nodes[number].code)
        return self._functions[number]

    def callee(self, caller: int, name: str) -> int | None:
        return self._nodes[caller].callees.get(name)

    def summary(self, root: int, callee: int) -> Summary | None:
        node = self._nodes.get(callee)
        return (
            None
            if node is None or node.cycle == self._nodes[root].cycle
            else self.summaries[callee]
        )


def run_batch(batch: Batch) -> dict[int, Summary]:
    library = _Library(batch)
    steps = 0
    with paused_collection(), deep_recursion():
        for number in batch.wanted:
            try:
                summary = explore(library, batch.nodes[number].root)
            except Exception as error:  # one odd function must not cost the user the whole scan
                summary = Summary(complete=False, failure=f"internal error: {error!r}")
            library.summaries[number] = summary
            steps += summary.steps
            if steps > _STEPS_BETWEEN_COLLECTIONS:
                steps = 0
                gc.collect(0)
    return {number: library.summaries[number] for number in batch.wanted}
