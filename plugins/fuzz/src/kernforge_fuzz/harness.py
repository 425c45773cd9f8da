"""Writes the harness, and gathers what a build needs into a recipe."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from kernforge_fuzz import surface
from kernforge_fuzz.calls import closure
from kernforge_fuzz.native.units import Recipe
from kernforge_fuzz.targets import Target
from kernforge_scan.planning import driver_of
from kernforge_source import ir
from kernforge_source.build import Build, read_builds
from kernforge_source.program import Program
from kernforge_source.tree import HEADER_SUFFIXES

_SYSTEM_OBJECTS = {
    "DEVICE_OBJECT": "device",
    "DRIVER_OBJECT": "driver",
    "IRP": "irp",
    "IO_STACK_LOCATION": "stack",
    "UNICODE_STRING": "string",
    "FLT_RELATED_OBJECTS": "objects",
    "FLT_CALLBACK_DATA": "callback_data",
    "NDIS_OID_REQUEST": "oid_request",
    "WDFREQUEST": "request",
    "WDFQUEUE": "queue",
    "WDFDEVICE": "wdf_device",
}
_BYTES = re.compile(r"(?i)(?:L?PC?)?(?:void|u?char|byte|u?int8(?:_t)?|w?str|wch(?:ar)?)\*?")
_TEXT = re.compile(r"L?PC?(W?)STR|char\*")
_LENGTH = re.compile(r"(?i)len|size|count|bytes|^c[bc]|^n$")
_NOT_INPUT = re.compile(r"(?i)^this |context|extension|state|object|handle|adapter")
_SIZED = re.compile(r"reads|writes|updates|count")
_UNCALLED_ROLES = {"device-control", "read", "write", "internal-control", "oid-request", "unload"}
_FILTER_ROLES = {"filter-pre-operation", "filter-post-operation", "filter-message"}
_MAX_ARGUMENTS = 16

_TEMPLATE = """\
/* The harness for {target}. It is compiled inside {file},
 * so it can name a static function. The shim's "{kind}" driver turns each input into calls. */
static const unsigned kf_codes[] = {{{codes}KF_MORE_CODES 0}};
static const unsigned char kf_majors[] = {{{majors}}}, kf_doors[] = {{{doors}0}};

static void kf_invoke(void) {{{invoke}}}

struct kf_harness {{
    const char *driver;
    void *entry;
    void (*invoke)(void);
    unsigned code_count, major_count, door_count, device_flags;
    int method;
    const unsigned *codes;
    const unsigned char *majors, *doors;
}} kf_target __asm__("kf_target") = {{
    "{kind}", (void *){entry}, kf_invoke,
    sizeof kf_codes / sizeof kf_codes[0] - 1, sizeof kf_majors, sizeof kf_doors - 1, {flags:#x},
    {method}, kf_codes, kf_majors, kf_doors,
}};
"""


def harness(target: Target) -> str:
    entry = target.functions.get(target.chain[0])
    invoke = ""
    method = bool(entry and entry.parameters and entry.variables[0].name == "this")
    if entry and target.kind in ("direct", "callback", "oid"):
        values = dict(sorted(_arguments(entry), key=lambda each: "number" not in each[1]))
        lines = [f"unsigned long a{n} = (unsigned long){value};" for n, value in values.items()]
        callee, arguments = entry.name, [f"KF_ANY(a{n})" for n in sorted(values)]
        if method:
            owner, _, name = entry.name.rpartition("::")
            callee, arguments = f"(({owner} *)a0)->{name}", arguments[1:]
        lines.append(f"{callee}({', '.join(arguments)});")
        invoke = "".join(f"\n    {line}" for line in lines) + "\n"
    return _TEMPLATE.format(
        target=target.symbol.name,
        file=re.sub(r"[^\w.-]", "_", Path(target.entry.file).name, flags=re.ASCII),
        kind=target.kind,
        entry="kf_invoke" if target.kind == "direct" or method else target.entry.name,
        codes="".join(f"{each.code:#x}, " for each in surface.control_codes(target)),
        majors=", ".join(map(str, surface.majors(target))),
        doors="".join(f"{door:#x}, " for door in surface.doors(target)),
        method=surface.transfer_method(target),
        flags=surface.device_flags(target),
        invoke=invoke,
    )


def _arguments(function: ir.Function) -> Iterator[tuple[int, str]]:
    """For each parameter, a C expression that makes its value from the current call."""
    parameters = function.variables[: function.parameters]
    lengths: dict[int, str] = {}
    for number, parameter in enumerate(parameters):
        notes = " ".join(each.name for each in function.contract if each.parameter == number)
        output = int(bool(re.search("(?i)_out", notes)))
        bare = re.sub(r"^(?:PC?|_)(?=[A-Z])|\*$", "", parameter.type)
        if known := _SYSTEM_OBJECTS.get(bare):
            yield number, f"kf_argument_{known}()"
        elif number in lengths or not parameter.pointer:
            yield number, lengths.get(number, f"kf_argument_number({number_size(parameter)})")
        elif (length := _length_of(function, number)) is not None:
            in_bytes = re.search("bytes|bcount", notes) or "void" in parameter.type.lower()
            counts = _SIZED.search(notes) or re.search("(?i)count|cch", parameters[length].name)
            unit = f"sizeof *({parameter.type})0" if counts and not in_bytes else "1"
            lengths[length] = f"(kf_argument_length({output}) / {unit})"
            yield number, f"kf_argument_buffer({output}, {unit})"
        elif not output and (text := _TEXT.fullmatch(parameter.type)):
            yield number, f"kf_argument_text({2 if text[1] else 1})"
        else:
            given = not re.search("(?i)out", notes) and not _NOT_INPUT.search(
                f"{parameter.name} {bare}"
            )
            yield number, f"kf_argument_state({number % _MAX_ARGUMENTS}, {given:d})"


def number_size(parameter: ir.Variable) -> int:
    low, high = parameter.range
    return max(1, (high - low).bit_length() // 8)


def _length_of(function: ir.Function, number: int) -> int | None:
    """The later parameter that holds a buffer's length, by SAL or else by its place and name."""
    parameters = function.variables[: function.parameters]
    later = {each.name: n for n, each in enumerate(parameters) if n > number and not each.pointer}
    for note in function.contract:
        if note.parameter == number and _SIZED.search(note.name):
            return later.get(note.text.partition(",")[0].strip())
    following = next((name for name, n in later.items() if n == number + 1), "")
    is_buffer = _BYTES.fullmatch(parameters[number].type)
    return number + 1 if is_buffer and _LENGTH.search(following) else None


def recipe(target: Target, defines: Sequence[str], directories: Sequence[str]) -> Recipe:
    program = target.program
    own = [n for n, each in enumerate(program.symbols) if target.owns(each.file)]
    numbers = closure(program, [target.chain[0], *own])
    entry_unit = _unit_of(program, target.entry.file, target.driver)
    mains = {program.symbols[number].file for number in numbers}
    mains |= {file for file in program.units if target.owns(file)}
    mains = {file for file in mains if not file.lower().endswith(HEADER_SUFFIXES)}
    builds = read_builds(sorted({program.units[file].project for file in mains} - {""}), [])
    sources = {}
    for file in sorted({entry_unit, *mains}, key=lambda file: (file != entry_unit, file)):
        project = program.units[file].project
        build = builds.get(file.lower()) or next(
            (b for b in builds.values() if b.project == project), Build()
        )
        sources[file] = Build((*build.defines, *defines), (*directories, *build.directories))
    unused = {program.symbols[n].name for n in numbers if _never_called(target, n)}
    return Recipe(
        (target.symbol.name, target.symbol.file),
        (target.entry.name, target.entry.file),
        entry_unit,
        sources,
        tuple(sorted({file for main in sources for file in program.units[main].read})),
        frozenset(program.symbols[number].name for number in numbers),
        frozenset(unused - {target.entry.name}),
        harness(target),
    )


def _never_called(target: Target, number: int) -> bool:
    """Whether a function is an entry point for requests that this run does not send."""
    program = target.program
    roles = set(program.roles[number])
    idle = _UNCALLED_ROLES | (set() if target.kind.startswith("filter") else _FILTER_ROLES)
    majors = set(re.findall(r"MajorFunction\[(\w*)]", " ".join(program.slots[number])))
    if majors and majors.isdisjoint(("", "0", "2", "18")):  # create, close and cleanup are sent
        idle |= {"dispatch"}
    sent = number in target.neighbours
    return bool(roles) and roles <= idle and not program.callers[number] and not sent


def _unit_of(program: Program, file: str, driver: str) -> str:
    """The file to compile so as to get a function that is defined in `file`."""
    if not file.lower().endswith(HEADER_SUFFIXES):
        return file
    units = program.units.values()
    users = [
        u.file for u in units if file in u.read and not u.file.lower().endswith(HEADER_SUFFIXES)
    ]
    return max(users, key=lambda main: driver_of(program, main) == driver, default=file)
