"""The units of a workspace, linked: symbols, the call graph, entry points and IOCTL codes.

One tree often holds many drivers that reuse names. A name therefore means the definition nearest
to its use, and nothing where that is ambiguous.
"""

from __future__ import annotations

import functools
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from kernforge_source.problems import Problem
from kernforge_source.symbols import Symbol, Unit
from kernforge_source.tree import closeness


class Program:
    """Functions are numbered: `callees`, `callers`, `roles` and `slots` run beside `symbols`.

    Get one from `kernforge_source.loading.load_program`.
    """

    def __init__(self, units: Sequence[Unit], sources: Sequence[str], problems: Sequence[Problem]):
        read = {file: lines for unit in units for file, lines in unit.read.items()}
        self.lines = {file: read[file] for file in sources if file in read}
        self.units = {unit.file: unit for unit in units}
        self.symbols: list[Symbol] = [symbol for unit in units for symbol in unit.symbols]
        self.ioctls = sorted({each for unit in units for each in unit.ioctls}, key=lambda i: i[2:])
        self.problems = sorted({*problems, *(each for unit in units for each in unit.problems)})
        self._named: dict[str, list[int]] = {}
        for number, symbol in enumerate(self.symbols):
            self._named.setdefault(symbol.name, []).append(number)
        self.callees = [self._link(symbol) for symbol in self.symbols]
        self.callers: list[list[int]] = [[] for _ in self.symbols]
        for caller, callees in enumerate(self.callees):
            for callee in callees.values():
                if callee != caller:
                    self.callers[callee].append(caller)
        # Where each function's address is stored or passed.
        self.slots: list[list[str]] = [[] for _ in self.symbols]
        for unit in units:
            for name, slot, _ in unit.registrations:
                if (target := self.resolve(name, unit.file)) is not None:
                    self.slots[target].append(slot)
        self.roles = [self._roles(number) for number in range(len(self.symbols))]

    def named(self, name: str) -> list[int]:
        return self._named.get(name, [])

    def resolve(self, name: str, file: str, *, declared: bool = True) -> int | None:
        """The function that `name` means in `file`."""
        candidates = self._named.get(name)
        if not candidates:
            return None
        unit = self.units[file]
        ranked = []
        for number in candidates:
            home = self.symbols[number].file
            included = home in unit.read
            if included or not self.symbols[number].static:
                project = self.units[home].project
                together = bool(project) and project == unit.project
                apart = bool(project and unit.project) and not together
                if included or declared or not apart:
                    ranked.append(
                        ((home == file, included, together, closeness(home, file)), number)
                    )
        ranked.sort(reverse=True)
        unambiguous = len(ranked) == 1 or (ranked and ranked[0][0] != ranked[1][0])
        return ranked[0][1] if unambiguous else None

    def _link(self, symbol: Symbol) -> dict[str, int]:
        targets = (
            (name, self.resolve(name, symbol.file, declared=name not in symbol.undeclared))
            for name in symbol.calls
            if name in self._named
        )
        return {name: target for name, target in targets if target is not None}

    def _roles(self, number: int) -> tuple[str, ...]:
        """The roles of `kernel/entry-points.toml` in which the system calls this function."""
        symbol = self.symbols[number]
        marks = [symbol.name, *symbol.marks, *self.slots[number]]
        marks += [mark.rpartition(".")[2] for mark in marks if "." in mark]
        tables = _entry_points()
        roles = {tables["marks"].get(mark) for mark in marks} - {None}
        # Any major function with no role of its own is plain dispatch.
        others = (
            m for m in marks if re.fullmatch(r"MajorFunction\[\w+]", m) and m not in tables["marks"]
        )
        roles |= {"dispatch" for _ in others}
        if not roles and (self.slots[number] or not self.callers[number]):
            roles = {tables["declared"].get(mark) for mark in marks} - {None}
        if not (roles or self.callers[number] or self.slots[number]):
            roles = {tables["signatures"].get(",".join(symbol.parameters))}
        return tuple(sorted(role for role in roles if role))


@functools.cache
def _entry_points() -> dict[str, dict[str, str]]:
    roles = tomllib.loads((Path(__file__).parent / "kernel/entry-points.toml").read_text("utf-8"))
    return {
        kind: {mark: role for role, signs in roles.items() for mark in signs.get(kind, ())}
        for kind in ("marks", "declared", "signatures")
    }
