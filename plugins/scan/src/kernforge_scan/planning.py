"""Orders a program's functions for analysis: callees first, and related ones together."""

from __future__ import annotations

import hashlib
import posixpath
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from kernforge_scan.engine.machine import Root
from kernforge_scan.tables import argument_blocks
from kernforge_source.program import Program


class Node(NamedTuple):
    """All that the analysis of one function depends on. Equal `key`s give equal results."""

    root: Root
    code: bytes
    callees: dict[str, int]
    cycle: int
    key: bytes
    size: int


def plan(program: Program) -> dict[int, Node]:
    """The functions that could be lowered, each after those that it calls."""
    blocks = argument_blocks(program)
    nodes: dict[int, Node] = {}
    for cycle, members in enumerate(_cycles(program)):
        roots = {number: _root(program, number, members, blocks) for number in members}
        shared = hashlib.blake2b(digest_size=16)
        for number in members:
            symbol = program.symbols[number]
            shared.update(symbol.digest + repr(roots[number][1:]).encode())
            for name, callee in program.callees[number].items():
                shared.update(name.encode() + (nodes[callee].key if callee in nodes else b""))
        for number in members:
            symbol = program.symbols[number]
            if symbol.code:
                key = shared.digest() + symbol.digest
                nodes[number] = Node(
                    roots[number], symbol.code, program.callees[number], cycle, key, symbol.size
                )
    return nodes


def _root(
    program: Program, number: int, cycle: list[int], blocks: dict[int, tuple[int, ...]]
) -> Root:
    unit = program.units[program.symbols[number].file]
    called = any(
        program.symbols[each].code and each not in cycle for each in program.callers[number]
    )
    registered = bool(program.slots[number])
    return Root(
        number, program.roles[number], called, registered, unit.kernel_mode, blocks.get(number, ())
    )


def _cycles(program: Program) -> Iterator[list[int]]:
    """The call graph's strongly connected components, callees first (Tarjan, without recursion)."""
    order: dict[int, int] = {}
    lowest: dict[int, int] = {}
    stack: list[int] = []
    for start in range(len(program.symbols)):
        work = [] if start in order else [(start, iter(program.callees[start].values()))]
        while work:
            number, callees = work[-1]
            if number not in order:
                order[number] = lowest[number] = len(order)
                stack.append(number)
            for callee in callees:
                if callee not in order:
                    work.append((callee, iter(program.callees[callee].values())))
                    break
                if callee in lowest:
                    lowest[number] = min(lowest[number], order[callee])
            else:
                work.pop()
                if work:
                    lowest[work[-1][0]] = min(lowest[work[-1][0]], lowest[number])
                if lowest[number] == order[number]:
                    members = stack[stack.index(number) :]
                    del stack[-len(members) :]
                    for member in members:
                        del lowest[member]
                    yield sorted(members)


def reachable(starts: Iterable[int], edges: Callable[[int], Iterable[int]]) -> set[int]:
    found = set(starts)
    pending = list(found)
    while pending:
        for other in edges(pending.pop()):
            if other not in found:
                found.add(other)
                pending.append(other)
    return found


def groups(program: Program, wanted: set[int]) -> list[list[int]]:
    """Sets of functions with no call between one set and another."""

    def neighbours(number: int) -> list[int]:
        linked = (*program.callees[number].values(), *program.callers[number])
        return [each for each in linked if each in wanted]

    left = set(wanted)
    found = []
    for number in sorted(wanted):
        if number in left:
            members = reachable([number], neighbours)
            left -= members
            found.append(sorted(members))
    return found


def driver_of(program: Program, file: str) -> str:
    """What the files of one driver have in common: their project, or else their folder."""
    unit = program.units.get(file)
    return (unit.project if unit else "") or posixpath.dirname(file)
