"""Which function to fuzz, and through which entry point the system's input comes to it."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from kernforge import KernforgeError
from kernforge.output import listed
from kernforge_fuzz.calls import call_graph, closure
from kernforge_scan.planning import driver_of
from kernforge_source import ir
from kernforge_source.program import Program
from kernforge_source.symbols import Symbol

T = TypeVar("T")

# The roles that carry a caller's input, richest first, and the driver in `shim/kernel/run.c`.
ENTRY_KINDS = {
    "device-control": "irp",
    "wdf-device-control": "wdf-control",
    "filter-message": "port-message",
    "fast-io-control": "fast-io",
    "wdf-request": "wdf-default",
    "write": "irp",
    "wdf-write": "wdf-transfer",
    "read": "irp",
    "wdf-read": "wdf-transfer",
    "oid-request": "oid",
    "filter-connect": "port-connect",
    "filter-pre-operation": "filter-pre",
    "filter-post-operation": "filter-post",
    "create": "irp",
    "dispatch": "irp",
    "process-notify": "notify",
    "image-notify": "notify",
    "registry-callback": "notify",
    "object-callback": "notify",
    "thread-notify": "notify",
}
# Another entry point that leads to more functions than this costs too much to build and to run.
MAX_NEIGHBOUR_FUNCTIONS = 200
# What Windows calls in answer to something that the driver set up, and the shim does too.
_CALLED_BACK_ROLES = {"worker", "dpc", "cancel", "unload"}
_CALLED_BACK = re.compile(
    r"Evt(?:File|Cleanup|Destroy)|WDF_(?:FILEOBJECT|TIMER|WORKITEM|DPC)_CONFIG"
    r"|WdfRequestMarkCancelable|FltCreateCommunicationPort#6|PostOperation"
)
_RISKY_CALL = re.compile(r"Copy|Move|Probe|Alloc|memcpy|Retrieve")


class Target:
    """`chain` runs from the entry point down to the target; each is a function's number."""

    def __init__(self, program: Program, number: int) -> None:
        self.program, self.number = program, number
        self.symbol = program.symbols[number]
        self.chain = _chain(program, number)
        self.entry = program.symbols[self.chain[0]]
        self.driver = driver_of(program, self.entry.file)

    @cached_property
    def kind(self) -> str:
        role = input_role(self.program, self.chain[0])
        in_caller = role == "wdf-request" and self.entry.parameters[:1] == ("WDFDEVICE",)
        if role == "process-notify" and "PROCESS" in "".join(self.entry.parameters[:1]):
            return "notify-ex"
        if not role and _is_called_back(self.program, self.chain[0]):
            return "callback"
        return "wdf-caller" if in_caller else ENTRY_KINDS.get(role, "direct")

    @cached_property
    def neighbours(self) -> list[int]:
        """The driver's other entry points, through which the target's state may be set."""
        program = self.program
        if self.kind in ("direct", "oid"):
            return []
        return [
            number
            for number, symbol in enumerate(program.symbols)
            if number != self.chain[0]
            and program.slots[number]
            and input_role(program, number)
            and self.owns(symbol.file)
            and len(closure(program, [number])) <= MAX_NEIGHBOUR_FUNCTIONS
        ]

    def owns(self, file: str) -> bool:
        """Loose files in one folder may be separate drivers: they are, if they repeat a name."""
        units = self.program.units
        if file == self.entry.file or driver_of(self.program, file) != self.driver:
            return file == self.entry.file
        own = {each.name for each in units[self.entry.file].symbols if not each.static}
        return not any(each.name in own for each in units[file].symbols if not each.static)

    @cached_property
    def below(self) -> list[int]:
        """The target and what it calls."""
        return closure(self.program, [self.number])

    @cached_property
    def functions(self) -> dict[int, ir.Function]:
        """Everything that the entry point and its neighbours call."""
        symbols = self.program.symbols
        numbers = closure(self.program, [self.chain[0], *self.neighbours])
        return {number: symbols[number].load() for number in numbers if symbols[number].code}

    def expressions(self, kind: type[T], numbers: Iterable[int] | None = None) -> Iterator[T]:
        for number in self.functions if numbers is None else numbers:
            blocks = self.functions[number].blocks if number in self.functions else ()
            steps = (step for block in blocks for step in (*block.instructions, block.terminator))
            pending = [each for step in steps for each in ir.expressions(step)]
            while pending:
                expression = pending.pop()
                pending += ir.operands(expression)
                if isinstance(expression, kind):
                    yield expression


def input_role(program: Program, number: int) -> str:
    return next((role for role in ENTRY_KINDS if role in program.roles[number]), "")


def _is_called_back(program: Program, number: int) -> bool:
    roles, slots = program.roles[number], program.slots[number]
    return not _CALLED_BACK_ROLES.isdisjoint(roles) or any(map(_CALLED_BACK.search, slots))


def _chain(program: Program, number: int) -> list[int]:
    """Through the real callers, so that their checks hold and every call is a possible one."""
    by_name = _ways_down(program.callers, number)
    # A call through a pointer is a guess, so it is only used where no other way has an entry point.
    for ways in (by_name, _ways_down(call_graph(program).callers, number)):
        # A dispatch routine that the system never calls is only known by its parameters.
        entries = [each for each in ways if input_role(program, each)]
        registered = [each for each in entries if program.slots[each] or not program.callers[each]]
        if entries:
            return ways[(registered or entries)[0]]
    outermost = (each for each in by_name if not program.callers[each] and not program.roles[each])
    called_back = (each for each in by_name if _is_called_back(program, each))
    return by_name[next(called_back, next(outermost, number))]


def _ways_down(callers: Sequence[Sequence[int]], number: int) -> dict[int, list[int]]:
    """The shortest chain to a function from each of its callers, nearest first."""
    ways = {number: [number]}
    order = [number]
    for current in order:
        for caller in callers[current]:
            if caller not in ways:
                ways[caller] = [caller, *ways[current]]
                order.append(caller)
    return ways


def score(program: Program, number: int) -> int:
    """How much of a caller's input a function is likely to handle."""
    role = input_role(program, number)
    rank = len(ENTRY_KINDS) - list(ENTRY_KINDS).index(role) if role else 0
    called = (name for each in closure(program, [number]) for name in program.symbols[each].calls)
    return 10 * rank + min(30, 3 * sum(bool(_RISKY_CALL.search(name)) for name in called))


def find_target(program: Program, name: str, file: str) -> Target:
    """`file` is absolute, or empty. With no name, the file's most input-facing function."""
    symbols = program.symbols
    in_file = [n for n, each in enumerate(symbols) if not file or each.file.lower() == file.lower()]
    if not in_file:
        raise KernforgeError(f"no function is defined in {file or 'the workspace'}")
    if not name:
        return Target(program, max(in_file, key=lambda number: _as_root(program, number)))
    matches = _named(symbols, in_file, name)
    if not matches and file:  # the file may only declare it, or call it
        nearby = program.resolve(name, symbols[in_file[0]].file)
        matches = [] if nearby is None else [nearby]
    if not matches:
        close = difflib.get_close_matches(name, {symbols[number].name for number in in_file}, 1)
        hint = f" Did you mean {close[0]}?" if close else ""
        raise KernforgeError(f"no function {name} is defined in {file or 'the workspace'}.{hint}")
    files = sorted({symbols[number].file for number in matches})
    if len(files) > 1:
        raise KernforgeError(f"{name} is defined in {listed(files)}: choose one with --file")
    return Target(program, matches[0])


def _named(symbols: list[Symbol], numbers: list[int], name: str) -> list[int]:
    exact = [number for number in numbers if symbols[number].name == name]
    loose = re.compile(rf"(?:.*::)?{re.escape(name)}", re.IGNORECASE)
    return exact or [number for number in numbers if loose.fullmatch(symbols[number].name)]


def _as_root(program: Program, number: int) -> tuple[bool, int, int]:
    chain = _chain(program, number)
    return bool(input_role(program, chain[0])), score(program, number), -len(chain)
