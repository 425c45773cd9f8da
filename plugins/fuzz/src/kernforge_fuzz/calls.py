"""The call graph, with the calls that a driver makes through its own function pointers."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator

from kernforge_scan.planning import driver_of, reachable
from kernforge_source import ir
from kernforge_source.program import Program

_SYSTEMS_TABLE = re.compile(r"_?(?:WDF|NDIS|FLT|FWP[SM]|OB|FAST_IO|DRIVER)_")


class CallGraph:
    """`callees` and `callers` are by function number, as in `Program`."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._stored: dict[str, list[int]] = {}
        for number, symbol in enumerate(program.symbols):
            if not program.roles[number] and self._places(number):
                self._stored.setdefault(driver_of(program, symbol.file), []).append(number)
        self.callees = [
            sorted({*direct.values(), *self._through_pointers(number)})
            for number, direct in enumerate(program.callees)
        ]
        self.callers: list[list[int]] = [[] for _ in program.symbols]
        for caller, callees in enumerate(self.callees):
            for callee in (each for each in callees if each != caller):
                self.callers[callee].append(caller)

    def _places(self, number: int) -> set[str]:
        """The members, variables and routines of the driver's own that get a function's address."""
        slots = self._program.slots[number]
        own = (slot for slot in slots if not _SYSTEMS_TABLE.match(slot))
        return {
            re.sub(r".*(?:\.|->)|\[.*", "", slot)
            for slot in own
            if "#" not in slot or self._program.named(slot.partition("#")[0])
        }

    def _through_pointers(self, number: int) -> Iterator[int]:
        """A call by a member's name means what is stored there; any other, whatever fits it."""
        symbols = self._program.symbols
        stored = self._stored.get(driver_of(self._program, symbols[number].file))
        if not stored or not symbols[number].code:
            return
        for block in symbols[number].load().blocks:
            for call in block.instructions:
                if isinstance(call, ir.Call) and call.pointer is not None:
                    fitting = [
                        n for n in stored if len(symbols[n].parameters) == len(call.arguments)
                    ]
                    named = [n for n in fitting if call.name in self._places(n)]
                    yield from named or (n for n in fitting if not self._program.callers[n])


@functools.lru_cache(maxsize=1)
def call_graph(program: Program) -> CallGraph:
    return CallGraph(program)


def closure(program: Program, starts: Iterable[int]) -> list[int]:
    """These functions, and all that they call."""
    return sorted(reachable(starts, call_graph(program).callees.__getitem__))
