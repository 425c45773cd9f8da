"""Finds handlers that a driver dispatches through a table of its own.

Their caller is out of sight, but they share a signature. If several of them probe pointers that
they read from one parameter, then that parameter holds the sender's values in all of them.
"""

from __future__ import annotations

import posixpath
from collections import Counter

from kernforge_source import ir
from kernforge_source.program import Program

_PROBES = ("ProbeForRead", "ProbeForWrite")
_ENOUGH_WITNESSES = 2


def argument_blocks(program: Program) -> dict[int, tuple[int, ...]]:
    """For each such handler, the numbers of those parameters."""
    tables: dict[object, list[int]] = {}
    for number, symbol in enumerate(program.symbols):
        if not program.roles[number]:
            for slot in set(program.slots[number]):
                key = (slot, posixpath.dirname(symbol.file), symbol.parameters)
                tables.setdefault(key, []).append(number)
    blocks: dict[int, tuple[int, ...]] = {}
    for handlers in tables.values():
        symbols = (program.symbols[number] for number in handlers)
        probing = [each for each in symbols if any(name in each.calls for name in _PROBES)]
        votes = Counter(vote for each in probing for vote in _probed_parameters(each.load()))
        chosen = tuple(
            sorted(
                parameter
                for (parameter, loads), count in votes.items()
                if loads and count >= _ENOUGH_WITNESSES and not votes[parameter, False]
            )
        )
        if chosen:
            blocks.update(dict.fromkeys(handlers, chosen))
    return blocks


def _probed_parameters(function: ir.Function) -> set[tuple[int, bool]]:
    """Each parameter that a probed pointer derives from, and whether through a read."""
    origins = {slot: (slot, False) for slot in range(function.parameters)}

    def origin(expression: ir.Expression) -> tuple[int, bool] | None:
        if isinstance(expression, ir.Local):
            return origins.get(expression.slot)
        inner = next((origin(each) for each in ir.operands(expression)[:1]), None)
        return (inner[0], True) if inner and isinstance(expression, ir.Load) else inner

    probed = set()
    for block in function.blocks:
        for step in block.instructions:
            if isinstance(step, ir.Assign) and (found := origin(step.value)):
                origins[step.slot] = found
            elif isinstance(step, ir.Call) and step.name in _PROBES and step.arguments:
                probed.add(origin(step.arguments[0].value))
    return {each for each in probed if each}
