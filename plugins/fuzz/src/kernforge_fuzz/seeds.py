"""The first inputs: the solver's counterexamples, then plain calls and sequences of them."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice, permutations

from kernforge_fuzz import inputs, surface
from kernforge_fuzz.calls import closure
from kernforge_fuzz.harness import number_size
from kernforge_fuzz.inputs import Call
from kernforge_fuzz.model import ControlCode
from kernforge_fuzz.targets import Target
from kernforge_scan.reports import Report
from kernforge_source import ir

MAX_SEQUENCES = 24
MAX_WORDS = 400
_MAX_SEEDED_CODES = 64
_ROOMY = 256
_LONG = 4096
_MAX_CROSSINGS = 200
_CHOICES = range(1, 8)
_ENDS = 1  # the first choice of a process or thread callback
_KERNEL_POINTERS = {"user_input": 0x04, "user_output": 0x40}
_USER_POINTER = struct.pack("<Q", inputs.SPARE_USER_ADDRESS)


def solved_call(target: Target, report: Report, codes: Sequence[ControlCode]) -> Call:
    """The call that a counterexample describes. What the solver left open is made harmless."""
    values = {each.source: each.value & 0xFFFFFFFF for each in report.inputs if each.offset < 0}
    fields = [
        (e.offset, e.size or 4, e.value)
        for e in report.inputs
        if 0 <= e.offset < inputs.MAX_DATA - 8
    ]
    if target.kind in ("direct", "callback") and (entry := target.functions.get(target.chain[0])):
        given = {each.name: each.value for each in report.inputs if each.source == "parameter"}
        numbers = [each for each in entry.variables[: entry.parameters] if not each.pointer]
        starts = accumulate(map(number_size, numbers), initial=0)
        fields += [
            (at, number_size(p), given[p.name])
            for at, p in zip(starts, numbers, strict=False)
            if p.name in given
        ]
    data = bytearray(max((offset + size for offset, size, _ in fields), default=0))
    for offset, size, value in fields:
        data[offset : offset + size] = (value % (1 << 8 * size)).to_bytes(size, "little")
    roomy = values.get("length", max(_ROOMY, len(data)))
    unprobed = report.bug_class == "missing-probe" or "probe" in report.slug
    return Call(
        values.get("code", codes[0].code if codes else 0),
        values.get("input_length", roomy),
        values.get("output_length", roomy),
        values.get("major", surface.majors(target)[0]) & 0xFF,
        pointers=sum(
            bits for part, bits in _KERNEL_POINTERS.items() if unprobed and part in values
        ),
        race=int("fetch" in report.slug),
        failure=int(any(each.name.endswith("()") for each in report.inputs)),
        data=bytes(data),
    )


def plain_calls(target: Target, codes: Sequence[ControlCode]) -> Iterator[Call]:
    wanted = [each.code for each in codes if each.reaches_target][:_MAX_SEEDED_CODES]
    for major in surface.majors(target):
        for code in wanted if wanted and major in (13, inputs.DEVICE_CONTROL) else [0]:
            yield Call(code, 0, 0, major)
            yield Call(code, _ROOMY, _ROOMY, major)
            yield Call(code, _ROOMY, _ROOMY, major, failure=1)
            yield Call(code, _ROOMY, _ROOMY, major, race=1, data=_USER_POINTER)
            yield Call(code, _ROOMY, _ROOMY, major, data=_USER_POINTER * 8)
            yield Call(code, _LONG, _LONG, major)
    if target.kind.startswith("notify"):
        event = surface.majors(target)[0]
        yield from (Call(0, _LONG, 1, event, choices=choices) for choices in _CHOICES)


def crossings(target: Target, codes: Sequence[ControlCode]) -> Iterator[list[Call]]:
    """A call to another entry point, and then one to the target's; or between two of them."""
    process = struct.pack("<I", inputs.OTHER_PROCESS)

    def calls(majors: Sequence[int], wanted: Sequence[ControlCode]) -> Iterator[Call]:
        for major in majors:
            controls = major % inputs.REQUEST == inputs.DEVICE_CONTROL
            for code in [each.code for each in wanted] if wanted and controls else [0]:
                yield Call(code, _ROOMY, _ROOMY, major)

    own = list(calls(surface.majors(target), [each for each in codes if each.reaches_target][:4]))
    rows = (
        row
        for last in own
        for other in calls(surface.doors(target), codes[:_MAX_SEEDED_CODES])
        for row in ([other, last], [other._replace(data=process), last], [last, other, last])
    )
    about_it = [call._replace(data=process) for call in own]
    return islice(chain(_lives(target, about_it), rows), _MAX_CROSSINGS)


def _lives(target: Target, own: Sequence[Call]) -> Iterator[list[Call]]:
    """A process or thread begins and ends, and the target is called meanwhile or afterwards."""
    for event in (inputs.PROCESS, inputs.THREAD):
        begins, ends = (Call(0, _ROOMY, _ROOMY, event, choices=each) for each in (0, _ENDS))
        if event in surface.majors(target):
            yield [begins, ends]
        elif event in surface.doors(target):
            for call in own:
                yield from ([begins, call, ends], [begins, ends, call], [begins, call, ends, call])


def sequences(target: Target, codes: Sequence[ControlCode]) -> Iterator[list[ControlCode]]:
    """Orders of control codes that end at the target. Codes that share its variables come first."""
    program = target.program
    shared = {each.name for each in target.expressions(ir.Global, target.below)}

    def shares_state(code: ControlCode) -> bool:
        handlers = closure(program, (n for name in code.handlers for n in program.named(name)))
        return any(each.name in shared for each in target.expressions(ir.Global, handlers))

    near = [code for code in codes if shares_state(code)][:4] or list(codes[:4])
    orders = (
        [*before, last]
        for length in (1, 2)
        for last in codes
        if last.reaches_target
        for before in permutations(near, length)
    )
    return islice(orders, MAX_SEQUENCES)


def sequence_calls(order: Sequence[ControlCode]) -> list[Call]:
    return [Call(code.code, _ROOMY, _ROOMY) for code in order]


def dictionary(target: Target) -> str:
    """libFuzzer's format: the constants and strings that the code compares its input with."""
    words = {
        _USER_POINTER,
        struct.pack("<I", inputs.OTHER_PROCESS),
        struct.pack("<Q", inputs.KERNEL_ADDRESS),
    }
    for test in target.expressions(ir.Compare):
        for side in (test.left, test.right):
            if isinstance(side, int) and abs(side) > 0xFF:
                size = 4 if -(1 << 31) <= side < 1 << 32 else 8
                words.add((side % (1 << 8 * size)).to_bytes(size, "little"))
    for string in target.expressions(ir.String, target.below):
        if 0 < len(string.text) <= 24 and "%" not in string.text and "\\n" not in string.text:
            wide = string.size >= 2 * len(string.text)
            words.add(string.text.encode("utf-16-le" if wide else "utf-8", "replace")[:60])
    escaped = ("".join(f"\\x{byte:02x}" for byte in word) for word in sorted(words)[:MAX_WORDS])
    return "".join(f'"{word}"\n' for word in escaped)
