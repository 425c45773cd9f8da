"""Builds one function's blocks, and works out which variables are live in each."""

from __future__ import annotations

from typing import Any

from kernforge_source import ir
from kernforge_source.problems import Unsupported
from kernforge_source.types import ANY_WORD, Range

MAX_BLOCKS = 20_000


class Graph:
    """Jumps name labels; `finish` turns those into block numbers."""

    def __init__(self) -> None:
        self.variables: list[ir.Variable] = []
        self.line = 0
        self.handler = -1
        self.guarded = False
        self._blocks: list[ir.Block] = []
        self._open: list[ir.Instruction] = []
        self._placed: list[int] = []
        self._reachable = True

    def variable(self, variable: ir.Variable) -> int:
        self.variables.append(variable)
        return len(self.variables) - 1

    def temporary(self, limits: Range = ANY_WORD) -> int:
        return self.variable(ir.Variable("", 0, limits))

    def label(self) -> int:
        self._placed.append(-1)
        return len(self._placed) - 1

    def place(self, label: int) -> None:
        """Start the label's block here. The block before it, if open, falls through."""
        if self._open or not self._blocks:
            self.jump(label)
        self._placed[label] = len(self._blocks)
        self._reachable = True

    def set_handler(self, handler: int, guarded: bool) -> None:
        self.place(self.label())
        self.handler, self.guarded = handler, guarded

    def emit(self, instruction: ir.Instruction) -> None:
        if self._reachable:
            self._open.append(instruction)

    def end(self, terminator: ir.Terminator) -> None:
        if self._reachable:
            block = ir.Block(tuple(self._open), terminator, self.handler, self.guarded, 0)
            self._blocks.append(block)
            if len(self._blocks) > MAX_BLOCKS:
                raise Unsupported(f"it has more than {MAX_BLOCKS:,} blocks", self.line)
        self._open = []
        self._reachable = False

    def jump(self, label: int) -> None:
        self.end(ir.Jump(self.line, label))

    def ignore_result(self) -> None:
        if self._open and isinstance(self._open[-1], ir.Call):
            self._open[-1] = self._open[-1]._replace(ignored=True)

    def mark(self) -> tuple[int, int]:
        """Changes whenever anything is emitted."""
        return len(self._blocks), len(self._open)

    def finish(self) -> tuple[ir.Block, ...]:
        self.end(ir.Return(self.line, None))
        nowhere = len(self._blocks)
        number = [nowhere if block < 0 else block for block in self._placed]
        self._blocks.append(ir.Block((), ir.Stop(self.line), -1, False, 0))
        blocks = [
            (steps, _renumbered(last, number), -1 if handler < 0 else number[handler], guarded)
            for steps, last, handler, guarded, _ in self._blocks
        ]
        return tuple(
            ir.Block(*block, live) for block, live in zip(blocks, _liveness(blocks), strict=True)
        )


def _renumbered(last: ir.Terminator, number: list[int]) -> ir.Terminator:
    if isinstance(last, ir.Jump):
        return ir.Jump(last.line, number[last.target])
    if isinstance(last, ir.Branch):
        return ir.Branch(*last[:4], number[last.yes], number[last.no])
    if isinstance(last, ir.Loop):
        return last._replace(loop=number[last.loop], target=number[last.target])
    if isinstance(last, ir.Switch):
        cases = tuple(case._replace(target=number[case.target]) for case in last.cases)
        return last._replace(cases=cases, target=number[last.target])
    return last


def _reads(expression: Any) -> int:
    kind = type(expression)
    if kind is ir.Local or kind is ir.Stack:
        return 1 << int(expression[0])
    if kind is ir.Load or kind is ir.Offset or kind is ir.Cast or kind is ir.Bounded:
        return _reads(expression[0])
    if kind is ir.Binary or kind is ir.Compare:
        return _reads(expression[1]) | _reads(expression[2])
    return _reads(expression[0]) | _reads(expression[1]) if kind is ir.Index else 0


def _liveness(
    blocks: list[tuple[tuple[ir.Instruction, ...], ir.Terminator, int, bool]],
) -> list[int]:
    live: list[int] = []
    flows = []
    loops = False
    for number, (steps, last, handler, _) in enumerate(blocks):
        used = written = 0
        for step in (*steps, last):
            for expression in ir.expressions(step):
                used |= _reads(expression) & ~written
            if isinstance(step, ir.Assign | ir.Declare | ir.Call):
                written |= 1 << step[1]
        following = ir.successors(last)
        loops = loops or any(target <= number for target in following)
        live.append(used)
        flows.append((number, following, ~written, handler))
    flows.reverse()
    changed = True
    while changed:
        changed = False
        for number, following, kept, handler in flows:
            now = live[number] | (live[handler] if handler >= 0 else 0)
            for target in following:
                now |= live[target] & kept
            if now != live[number]:
                live[number], changed = now, loops
    return live
