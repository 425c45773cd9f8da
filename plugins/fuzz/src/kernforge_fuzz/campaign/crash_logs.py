"""Crashes as other tools report them: sanitizers, libFuzzer, the Windows verifiers and dumps."""

from __future__ import annotations

import html
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

from kernforge_fuzz.model import Crash, Frame

_SANITIZER = re.compile(
    r"(?:ERROR|WARNING): (\w+Sanitizer|libFuzzer): ([^\n]*)"
    r"|^(\S[^\n]{0,500}?):(\d+):\d+: runtime error: ([^\n]*)",
    re.M,
)
_FRAME = re.compile(
    r"^ *#\d+ +(?:0x\w+ +in +)?([^\n]{1,2000}?)"
    r" ((?:[A-Za-z]:[\\/]|/)[^\n:]*|[^\s:]+):(\d+)(?::\d+)? *$",
    re.M,
)
_STOP = re.compile(r"VERIFIER STOP (?:0x)?([0-9A-Fa-f]+) ?: *(?:pid \w+: *)?([^\n]*)")
_LOG_ENTRY = re.compile(
    r"<avrf:logEntry\b([^>]{0,1000})>([^\0]*?)(?:</avrf:logEntry>|(?=<avrf:logEntry)|\Z)"
)
# module!function+offset, then (file @ line) or [file @ line]
_WINDOWS_FRAME = re.compile(r"\w!([\w:~]+)(?:\+\w+)? [(\[]([^\n@]{1,500}) @ (\d+)[)\]]")
_BUGCHECK = re.compile(
    r"Fatal System Error: 0x([0-9a-fA-F]{1,8})|^BugCheck ([0-9A-Fa-f]{1,8}),"
    r"|^[A-Z][A-Z_]{8,60} \(([0-9a-f]{1,8})\) *$",
    re.M,
)
_CLASSES = {
    "use-after-free": "use-after-(?:free|return|scope)",
    "double-free": "double-free|already freed",
    "buffer-length": "(?:buffer|container)-(?:over|under)flow|out of bounds|negative-size"
    "|corrupted suffix",
    "uninitialized": "uninitialized",
    "leak": "leak",
    "null-deref": r"null pointer|(?:SEGV|access-violation) on unknown address (?:0x)?0{8}",
    "integer-overflow": "integer overflow",
    "divide-by-zero": "division by zero|FPE",
    "hang": "timeout",
    "lock": "critical section|lock",
}
_BUGCHECKS = {
    0x0A: ("IRQL_NOT_LESS_OR_EQUAL", "irql"),
    0x19: ("BAD_POOL_HEADER", "buffer-length"),
    0x1E: ("KMODE_EXCEPTION_NOT_HANDLED", "unhandled-exception"),
    0x3B: ("SYSTEM_SERVICE_EXCEPTION", "unhandled-exception"),
    0x44: ("MULTIPLE_IRP_COMPLETE_REQUESTS", "completion"),
    0x50: ("PAGE_FAULT_IN_NONPAGED_AREA", "wild-pointer"),
    0x7E: ("SYSTEM_THREAD_EXCEPTION_NOT_HANDLED", "unhandled-exception"),
    0xC1: ("SPECIAL_POOL_DETECTED_MEMORY_CORRUPTION", "buffer-length"),
    0xC2: ("BAD_POOL_CALLER", "invalid-free"),
    0xC4: ("DRIVER_VERIFIER_DETECTED_VIOLATION", "verifier-stop"),
    0xC9: ("DRIVER_VERIFIER_IOMANAGER_VIOLATION", "verifier-stop"),
    0xD1: ("DRIVER_IRQL_NOT_LESS_OR_EQUAL", "irql"),
    0xD5: ("DRIVER_PAGE_FAULT_IN_FREED_SPECIAL_POOL", "use-after-free"),
    0xD6: ("DRIVER_PAGE_FAULT_BEYOND_END_OF_ALLOCATION", "buffer-length"),
    0xE6: ("DRIVER_VERIFIER_DMA_VIOLATION", "verifier-stop"),
    0xF7: ("DRIVER_OVERRAN_STACK_BUFFER", "buffer-length"),
    0x139: ("KERNEL_SECURITY_CHECK_FAILURE", "bugcheck"),
}
# Where the bug check code and its first parameter are.
_KERNEL_DUMPS = {b"PAGEDU64": struct.Struct("<56xI4xQ"), b"PAGEDUMP": struct.Struct("<40xII")}
_MODULE_LIST, _EXCEPTION = 4, 6
_MODULE = struct.Struct("<QI8xI84x")
_MAX_LISTED = 4096
_MAX_REPORT = 50_000


def _crash(
    message: str, frames: list[Frame], bug_class: str = "", otherwise: str = "crash"
) -> Crash:
    found = (
        name for name, words in _CLASSES.items() if re.search(rf"\b(?:{words})", message, re.I)
    )
    return Crash(bug_class or next(found, otherwise), "", "", 0, message[:300], stack=tuple(frames))


def _frames(pattern: re.Pattern[str], text: str) -> list[Frame]:
    return [
        Frame(function.partition("(")[0].split(" ")[-1], file, int(line))
        for function, file, line in pattern.findall(text[:_MAX_REPORT])
    ]


def sanitizer_crashes(text: str) -> Iterator[Crash]:
    for start in _SANITIZER.finditer(text):
        # The first stack is the fault's; later ones say where the memory came from.
        report = text[start.end() : start.end() + _MAX_REPORT]
        if following := _SANITIZER.search(report):
            report = report[: following.start()]
        frames = _frames(_FRAME, "#0 ".join(report.split("#0 ")[:2]))
        if start[3]:
            yield _crash(start[5], frames or [Frame("", start[3], int(start[4]))])
        else:
            crash = _crash(f"{start[1]}: {start[2]}", frames)
            summary = re.split(r" on (?:unknown )?(?:address|0x)", crash.message)[0]
            yield _crash(summary, frames, crash.bug_class)


def application_verifier_stops(text: str) -> Iterator[Crash]:
    for attributes, body in _LOG_ENTRY.findall(text):
        named = dict(re.findall(r'(\w+)="([^"]*)"', attributes))
        message = re.search(r"<avrf:message>([^<]*)", body)
        words = html.unescape(message[1]) if message else ""
        if named.get("Severity") == "Error":
            title = f"Application Verifier stop {named.get('StopCode')}: {words}"
            yield _crash(
                title, _frames(_WINDOWS_FRAME, html.unescape(body)), otherwise="verifier-stop"
            )
    parts = _STOP.split(text)
    for code, words, after in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        title = f"Application Verifier stop {int(code, 16):#x}: {words.strip()}"
        yield _crash(title, _frames(_WINDOWS_FRAME, after), otherwise="verifier-stop")


def debugger_bugcheck(text: str) -> Iterator[Crash]:
    """What WinDbg prints at a Driver Verifier stop, and from `!analyze -v`."""
    if found := _BUGCHECK.search(text):
        frames = _frames(_WINDOWS_FRAME, text[found.start() :])
        fields = dict(
            re.findall(r"^(FAULTING_SOURCE_\w+|SYMBOL_NAME): +(\S[^\n]*?) *$", text, re.M)
        )
        line = fields.get("FAULTING_SOURCE_LINE_NUMBER", "")
        function = re.sub(r"^.*!|\+.*", "", fields.get("SYMBOL_NAME", ""))
        if line.isdecimal():
            frames.insert(0, Frame(function, fields.get("FAULTING_SOURCE_FILE", ""), int(line)))
        first = re.search(
            r"^Arg1: ([0-9a-f]+)|\{([0-9a-fA-F]+),|\(0x([0-9a-fA-F]+),", text[found.start() :], re.M
        )
        parameter = int(next(filter(None, first.groups())), 16) if first else 0
        yield _bugcheck(int(next(filter(None, found.groups())), 16), parameter, frames)


def _bugcheck(code: int, parameter: int, frames: list[Frame]) -> Crash:
    name, bug_class = _BUGCHECKS.get(code, ("", "bugcheck"))
    # Only for the verifier is the first parameter a kind of fault, and not an address.
    kind = f", violation {parameter:#x}" * (bug_class == "verifier-stop")
    return _crash(f"bug check {code:#x} {name}".strip() + kind, frames, bug_class)


def is_dump(head: bytes) -> bool:
    return head.startswith((b"MDMP", *_KERNEL_DUMPS))


def dump_crashes(file: BinaryIO) -> list[Crash]:
    """Reads only headers, so a dump may be of any size. Raises struct.error if it is cut short."""

    def read(layout: str | struct.Struct, offset: int) -> tuple[int, ...]:
        layout = struct.Struct(layout) if isinstance(layout, str) else layout
        file.seek(offset)
        return layout.unpack(file.read(layout.size))

    file.seek(0)
    if layout := _KERNEL_DUMPS.get(file.read(8)):
        code, parameter = read(layout, 0)
        return [_bugcheck(code, parameter, [])]
    count, directory = read("<II", 8)
    entries = (read("<I4xI", directory + 12 * n) for n in range(min(count, _MAX_LISTED)))
    streams = {entry[0]: entry[1] for entry in entries}
    if _EXCEPTION not in streams:
        return []
    code, address = read("<8xI12xQ", streams[_EXCEPTION])
    place = f"{address:#x}"
    modules = streams.get(_MODULE_LIST, 0)
    for number in range(min(read("<I", modules)[0], _MAX_LISTED) if modules else 0):
        base, size, name = read(_MODULE, modules + 4 + _MODULE.size * number)
        if base <= address < base + size:
            path = file.read(min(read("<I", name)[0], 2048)).decode("utf-16-le", "replace")
            place = path.rpartition("\\")[2] + f"+{address - base:#x}"
    return [_crash(f"exception {code:#x} at {place}", [], "unhandled-exception")]
