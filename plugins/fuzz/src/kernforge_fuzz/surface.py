"""What the source says about a target's input: its control codes, requests, guards and sinks."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from kernforge_fuzz import inputs
from kernforge_fuzz.calls import closure
from kernforge_fuzz.inputs import DEVICE_CONTROL
from kernforge_fuzz.model import ControlCode, Observation
from kernforge_fuzz.targets import Target, input_role
from kernforge_scan.planning import reachable
from kernforge_source import ir
from kernforge_source.symbols import Ioctl

_CODE = re.compile(r"(?i)control_?code|ioctl|\b(?:oid|code|cmd|command)\b")
_SINKS = {
    "probe": re.compile("Probe"),
    "copy": re.compile(
        r"(?:Copy|Move|Fill)\w*(?:Memory|Bytes|Buffer)|mem(?:cpy|move|set)|(?:str|wcs)n?c"
    ),
    "alloc": re.compile("Allocate|MemoryCreate"),
    "cleanup": re.compile("Free|Release|Dereference|Close"),
    "publish": re.compile("Complete"),
}
_PARAMETERS = {"DeviceIoControl": DEVICE_CONTROL, "Write": 4, "Read": 3, "Set": 6, "Create": 0}
_FILTERED_MAJORS = (0, 2, 3, 4, 5, 6, 9, 12, 13, DEVICE_CONTROL, 18)
_NOTIFICATIONS = {
    "process-notify": inputs.PROCESS,
    "thread-notify": inputs.THREAD,
    "image-notify": inputs.IMAGE,
    "object-callback": inputs.OPEN_HANDLE,
    "registry-callback": inputs.REGISTRY,
}
_REQUESTS = {
    "device-control": (DEVICE_CONTROL,),
    "wdf-device-control": (DEVICE_CONTROL,),
    "wdf-request": (DEVICE_CONTROL, 3, 4),
    "read": (3,),
    "wdf-read": (3,),
    "write": (4,),
    "wdf-write": (4,),
    "create": (0,),
}
_DOORS = {
    **{role: [door] for role, door in _NOTIFICATIONS.items()},
    **{role: [inputs.REQUEST + major for major in each] for role, each in _REQUESTS.items()},
    "filter-message": [inputs.MESSAGE],
    "filter-pre-operation": [inputs.OPERATION + major for major in (0, 4, 6)],
    "filter-post-operation": [inputs.OPERATION + major for major in (0, 4, 6)],
}
_FROM_THE_SYSTEM = {15, 16, 22, 23, 27}
_DO_BUFFERED_IO, _DO_DIRECT_IO = 0x4, 0x10
_METHODS_BY_FIELD = {"Type3InputBuffer": 3, "MdlAddress": 2, "SystemBuffer": 0, "UserBuffer": 3}
_FLAGS_BY_FIELD = {"SystemBuffer": _DO_BUFFERED_IO, "MdlAddress": _DO_DIRECT_IO, "UserBuffer": 0}


def control_codes(target: Target) -> list[ControlCode]:
    """Those that lead to the target come first."""
    program = target.program
    found: dict[int, ControlCode] = {}
    for number, function in target.functions.items():
        defined = {each.code: each for each in program.units[program.symbols[number].file].ioctls}
        for value, text, label, block in _comparisons(function):
            code = value & 0xFFFFFFFF
            if code in found or not (code in defined or (code > 0xFFFF and _CODE.search(text))):
                continue
            called = _called_from(function, block)
            handlers = [
                callee for name, callee in program.callees[number].items() if name in called
            ]
            leads = number in target.below or target.number in closure(program, handlers)
            ioctl = defined.get(code) or Ioctl(
                label if label.isidentifier() else f"{code:#x}", code, "", 0
            )
            names = tuple(program.symbols[each].name for each in handlers)
            found[code] = ControlCode(ioctl.name, code, ioctl.method, ioctl.access, names, leads)
    sent = {DEVICE_CONTROL, inputs.REQUEST + DEVICE_CONTROL} & {*majors(target), *doors(target)}
    if not found and sent and target.kind != "direct":
        # They are looked up in a table, or taken apart first.
        files = {program.symbols[number].file for number in target.functions}
        for each in (each for file in sorted(files) for each in program.units[file].ioctls):
            found[each.code] = ControlCode(each.name, each.code, each.method, each.access)
    return sorted(found.values(), key=lambda each: (not each.reaches_target, each.code))


def _comparisons(function: ir.Function) -> Iterator[tuple[int, str, str, int]]:
    """Each constant that is tested for, with the test's text, its name and where a match goes."""
    for block in function.blocks:
        end = block.terminator
        if isinstance(end, ir.Switch):
            cases = (case for case in end.cases if isinstance(case.value, int))
            yield from ((int(str(c.value)), end.text, c.text, c.target) for c in cases)
        elif isinstance(end, ir.Branch) and isinstance(test := end.condition, ir.Compare):
            for side in (test.left, test.right):
                if isinstance(side, int) and test.operator in ("==", "!="):
                    yield side, end.text, "", end.yes if test.operator == "==" else end.no


def _called_from(function: ir.Function, block: int) -> set[str]:
    onward = reachable([block], lambda each: ir.successors(function.blocks[each].terminator))
    steps = (step for each in onward for step in function.blocks[each].instructions)
    return {step.name for step in steps if isinstance(step, ir.Call)}


def majors(target: Target) -> list[int]:
    """The major functions to send."""
    program, entry = target.program, target.chain[0]
    roles = program.roles[entry]
    if notification := _NOTIFICATIONS.get(input_role(program, entry)):
        return [notification]
    if target.kind == "wdf-transfer":
        return [major for major, role in ((3, "wdf-read"), (4, "wdf-write")) if role in roles]
    if target.kind in ("wdf-default", "wdf-caller"):
        return [DEVICE_CONTROL, 3, 4]
    if target.kind.startswith("filter") and program.slots[entry]:
        return list(_FILTERED_MAJORS)
    marks = " ".join((*target.entry.marks, *program.slots[entry]))
    named = {int(major) for major in re.findall(r"MajorFunction\[(\d+)]", marks)}
    if named:
        return sorted(named - _FROM_THE_SYSTEM or named, key=lambda major: major != DEVICE_CONTROL)
    fields = _fields(target)
    used = [major for name, major in _PARAMETERS.items() if f"Parameters.{name}" in fields]
    return used or [0 if target.kind.startswith("filter") else DEVICE_CONTROL]


def doors(target: Target) -> list[int]:
    """The calls to send to the driver's other entry points."""
    program = target.program
    found = {
        door for n in target.neighbours for r in program.roles[n] for door in _DOORS.get(r, ())
    }
    if any("MajorFunction[]" in s for n in target.neighbours for s in program.slots[n]):
        found |= {inputs.REQUEST + major for major in (0, 3, 4, DEVICE_CONTROL)}
    # A caller can close its handle or its port, and open it again.
    if target.kind.startswith(("irp", "wdf")) or any(door < inputs.OPERATION for door in found):
        found.add(inputs.REQUEST + inputs.CLEANUP)
    if target.kind == "port-message" or inputs.MESSAGE in found:
        found.add(inputs.DISCONNECT)
    if target.kind == "port-connect":  # a second connection may be more than the port allows
        found -= {inputs.MESSAGE, inputs.DISCONNECT}
    return sorted(found - {*majors(target)})


def device_flags(target: Target) -> int:
    """The transfer method of a device that the harness has to make itself."""
    fields = _fields(target)
    return next((flag for name, flag in _FLAGS_BY_FIELD.items() if name in fields), _DO_BUFFERED_IO)


def transfer_method(target: Target) -> int:
    """A handler without its dispatcher gets the method that it was written for; any other, -1."""
    fields = _fields(target)
    if target.program.slots[target.chain[0]] or "IoControlCode" in fields:
        return -1
    return next((method for name, method in _METHODS_BY_FIELD.items() if name in fields), -1)


def _fields(target: Target) -> str:
    own = closure(target.program, target.chain[:1])
    return " ".join({load.field for load in target.expressions(ir.Load, own)})


def observations(target: Target, relative: Callable[[str], str]) -> Iterator[Observation]:
    for number in dict.fromkeys([target.number, *target.below]):
        function = target.functions.get(number)
        seen: set[tuple[int, str, str]] = set()
        for block in function.blocks if function else ():
            seen.update(_observed(block))
        symbol = target.program.symbols[number]
        for line, kind, text in sorted(seen):
            yield Observation(
                kind, " ".join(text.split()), relative(symbol.file), line, symbol.name
            )


def _observed(block: ir.Block) -> Iterator[tuple[int, str, str]]:
    for step in block.instructions:
        if isinstance(step, ir.Call):
            kind = next((kind for kind, names in _SINKS.items() if names.search(step.name)), "")
            if kind:
                yield step.line, kind, f"{step.name}({', '.join(a.text for a in step.arguments)})"
    end = block.terminator
    if isinstance(end, ir.Switch):
        yield end.line, "dispatch", end.text
    elif (
        isinstance(end, ir.Branch)
        and end.text
        and not end.asserted
        and "NT_SUCCESS" not in end.text
    ):
        yield end.line, "guard", end.text
