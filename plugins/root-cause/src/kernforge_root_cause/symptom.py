"""Reads what the user gave: prose, a log, a bugcheck or a stack trace."""

from __future__ import annotations

import re
import unicodedata

from attrs import evolve, frozen

from kernforge import KernforgeError
from kernforge_root_cause import words
from kernforge_root_cause.requests import MAX_SYMPTOM

MAX_LINE = 2000
MAX_PROSE = 20_000
MAX_FRAMES = 200

_SUFFIX = r"\.(?:c|cc|cpp|cxx|h|hpp|inl|cs|go|py|rs|java|[mc]?js|jsx|tsx?)"
_FILE_LINE = re.compile(
    rf"""(?<![\w./\\-])([\w./\\-]{{1,300}}{_SUFFIX})"""
    r"""(?: ?@ ?|:line |", line |\] \[Line: |:|\(|#L)(\d{1,7})""",
    re.I,
)
_FRAME_NAMES = (
    re.compile(r"(?<![\w.-])(?P<module>[\w.-]{1,80})!(?P<name>[A-Za-z_][\w:~]{1,200})"),
    re.compile(r", line \d+, in (?P<name>\w+)"),
    re.compile(r"^\s*#\d+ +(?:0x\w+ in )?(?P<name>[A-Za-z_][\w:~]+)"),
    re.compile(r"^\s+at (?:async |new )?(?P<name>[\w.$]+) ?\("),
    re.compile(r"^[\w./-]+\.(?:\(\*?\w+\)\.)?(?P<name>\w+)\((?:0x|\{|\.\.\.|\)$)"),
    re.compile(r"^\s+\d+: +(?P<name>\w+(?:::\w+)+)$"),
)
_SYSTEM_MODULE = re.compile(
    r"(?i)nt|ntoskrnl|ntkrnlmp|hal|ntdll|kernel32|kernelbase|ucrtbased?|fltmgr|ndis|netio|tcpip"
    r"|wdf01000|verifierext|ntfs|storport"
)
_DUMP_START = re.compile(
    r"^[ \t*>]{0,80}(?:Bugcheck Analysis|Exception Analysis|Microsoft \(R\) Windows Debugger"
    r"|Arguments:|BUGCHECK_CODE:|STACK_TEXT:|\d+: kd>|[A-Z_]{12,} \([0-9a-f]+\)$)",
    re.M,
)
_DUMP_SOURCE = re.compile(
    r"FAULTING_SOURCE_FILE: +(\S.{0,400})\s{1,20}FAULTING_SOURCE_LINE_NUMBER: +(\d{1,7})"
)
_STOP_CODE = re.compile(
    r"(?i)\b(?:(?:bug ?check(?:[_ ](?:code|str|was))?|stop code)[ :=]{1,4}(?![a-f]+ [a-z])(?:0x)?"
    r"|(?:stop|bsod|블루 ?스크린|버그 ?체크)[ :=]{1,4}0x)([0-9a-f]{1,8})\b"
)
# Links, markup, and the tick boxes and version lists of issue templates.
_NOISE = re.compile(
    r"^[^\w\n]{0,8}(?:\[.{0,15}\] |&#974\d; ).*"
    r"|^[^\w\n]{0,8}[\w ()/]{0,30}(?:version|architecture):.*"
    r"|!\[[^\]\n]{0,100}\]|https?://\S+|</?\w{1,7}>|^#{1,4} .{0,25}$|^\*\*.{0,25}\*\*$"
    r"|\b0x[0-9a-f]+|\b(?=[a-f-]{0,8}\d)[0-9a-f`-]{8,}\b",
    re.I | re.M,
)
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}m")
ALARM = re.compile(r"(?i)err|fail|fatal|warn|panic|assert|exception|denied|invalid|오류|실패")
_LOG_LINE = re.compile(r"\W{0,2}(?:\d{2,4}[-/.:]\d\d[-/.:]\d\d|(?:TRACE|DEBUG|INFO|WARN|ERROR)\b)")


@frozen
class Frame:
    """A place that a trace or a log names. Any part may be missing."""

    function: str = ""
    file: str = ""
    line: int = 0
    system: bool = False


@frozen
class Symptom:
    """`prose` is what is worth searching for, with English beside any Korean.

    `frames` start with the innermost.
    """

    text: str
    headline: str
    prose: str
    frames: tuple[Frame, ...]
    bugcheck: str


def read_symptom(text: str) -> Symptom:
    if len(text) > MAX_SYMPTOM:
        raise KernforgeError("the symptom is over 4 MiB: give the part around the failure")
    lines = [line[:MAX_LINE].rstrip() for line in _COLOUR.sub("", text).splitlines()]
    text = unicodedata.normalize("NFC", "\n".join(lines)).strip()
    bugcheck = _bugcheck(text)
    # The debugger's own explanations are the same for every crash.
    dump = _DUMP_START.search(text)
    told = [line for line in text[: dump.start() if dump else None].split("\n") if line.strip()]
    prose = [line for line in _telling(told) if not _frame_name(line) or line is told[0]]
    cleaned = _NOISE.sub(" ", "\n".join(prose)[:MAX_PROSE])
    if bugcheck:
        cleaned = re.sub(rf"(?i){bugcheck}", "", cleaned) + " bugcheck"
    headline = next((line for line in prose if re.search(r"\w", line)), bugcheck).strip()
    return Symptom(text, headline[:200], words.with_english(cleaned), _frames(text), bugcheck)


def _telling(lines: list[str]) -> list[str]:
    """Of a log, the alarming lines, or failing those its end."""
    logged = [line for line in lines if _LOG_LINE.match(line)]
    kept = {*[line for line in logged if ALARM.search(line)][-20:]} or {*logged[-10:]}
    telling = [line for line in lines if line in kept or not _LOG_LINE.match(line)]
    if sum(map(len, telling)) > MAX_PROSE:
        telling = telling[:20] + [line for line in telling[20:] if ALARM.search(line)][-20:]
    return telling


def _bugcheck(text: str) -> str:
    known: dict[str, int] = words.data("bugchecks")
    for name in re.findall(r"\b[A-Za-z_]{12,60}\b", text):
        if name.upper() in known:
            return str(name.upper())
    for digits in _STOP_CODE.findall(text):
        code = int(digits, 16) & ~0x10000000  # minidumps set this bit
        if name := next((name for name, value in known.items() if value == code), ""):
            return name
    return ""


def _frame_name(line: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.search(line) for pattern in _FRAME_NAMES)), None)


def _frames(text: str) -> tuple[Frame, ...]:
    frames: list[Frame] = []
    # The summary above a debugger's stack repeats frames out of order.
    for line in text[max(text.find("STACK_TEXT:"), 0) :].split("\n"):
        if not line:
            continue
        name, place = _frame_name(line), _FILE_LINE.search(line)
        frame = Frame("", place[1], int(place[2])) if place else Frame()
        if name:
            system = _SYSTEM_MODULE.fullmatch(name.groupdict().get("module", ""))
            frames.append(evolve(frame, function=name["name"], system=bool(system)))
        elif place and frames and not frames[-1].file and re.match(r"\t| +at ", line):
            frames[-1] = evolve(frame, function=frames[-1].function)  # Go and Rust use two lines
        elif place:
            frames.append(frame)
    if "Traceback (most recent call last)" in text:
        frames.reverse()
    if source := _DUMP_SOURCE.search(text):
        frames.insert(0, Frame("", source[1].strip(), int(source[2])))
    return tuple(dict.fromkeys(frames))[:MAX_FRAMES]
