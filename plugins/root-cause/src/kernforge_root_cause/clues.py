"""Clues that point straight at a function: stack frames, names, log messages and findings."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal

from attrs import frozen

from kernforge.records import Finding
from kernforge_root_cause import words
from kernforge_root_cause.code import Code
from kernforge_root_cause.symptom import ALARM, Frame, Symptom

Kind = Literal[
    "stack", "finding", "log", "named", "state", "pattern", "history", "regression", "calls", "text"
]

_STRING = re.compile(r""""((?:[^"\\\n]|\\.){12,400}+)"|'([^'"\\\n]{12,400})'|`([^`\n]{12,400})`""")
_PLACEHOLDER = re.compile(r"%[-+ #0-9.*]*(?:I64|[lhwz]{0,2})[a-zA-Z]|\$?\{[^{}]*\}|\\.")
_CODE_LIKE = re.compile(r"[a-z0-9][A-Z]|\w_\w|[A-Z]{2}[a-z]{2}")
_MAX_NAMESAKES = 4


@frozen
class Clue:
    """Why a function is a suspect. `line` is 0 if the clue is about the whole of it.

    `other` is the function that the suspicion came from, and `subject` a variable or an id.
    """

    kind: Kind
    function: int
    weight: float
    note: str
    line: int = 0
    other: int | None = None
    subject: str = ""


def from_stack(code: Code, frames: Sequence[Frame]) -> Iterator[Clue]:
    seen: set[int] = set()
    depth, inner = 0, ""
    for frame in frames:
        numbers = [] if frame.system else [n for n in _located(code, frame) if n not in seen]
        for number in numbers:
            symbol = code.symbols[number]
            # A line from an older build may lie outside the function.
            line = frame.line if symbol.line <= frame.line <= symbol.end_line else 0
            calls = (at for call, at in symbol.calls.items() if inner and call.endswith(inner))
            note = "the innermost of your frames" if not depth else f"your frame number {depth + 1}"
            weight = 2 * 0.5**depth / len(numbers)
            yield Clue("stack", number, weight, note, line or next(calls, 0))
        seen.update(numbers)
        depth += bool(numbers)
        inner = re.split(r"::|\.", frame.function)[-1]


def _located(code: Code, frame: Frame) -> list[int]:
    named = code.named(frame.function) if frame.function else []
    if not frame.file:
        return named if len(named) <= _MAX_NAMESAKES else []
    paths = _closest_files(code.index.files, frame.file)
    around = [n for path in paths if (n := code.index.function_at(path, frame.line)) is not None]
    in_file = [number for number in named if code.symbols[number].file in paths]
    return [number for number in in_file if number in around] or in_file or around


def _closest_files(paths: Iterable[str], built: str) -> list[str]:
    """Ours that end most like a path on the build machine."""
    wanted = built.replace("\\", "/").lower().split("/")
    for start in range(max(0, len(wanted) - 8), len(wanted)):
        tail = "/" + "/".join(wanted[start:])
        if found := [path for path in paths if f"/{path.lower()}".endswith(tail)]:
            return found
    return []


def from_names(code: Code, symptom: Symptom) -> Iterator[Clue]:
    """Functions and files that the symptom spells out. A plain word is not taken for a name."""
    mentions = re.findall(r"([A-Za-z_][\w:.]{2,200})(\(?)", symptom.prose)
    for name, bracket in dict.fromkeys(mentions):
        name = name.rstrip(".:")
        numbers = code.named(name) if bracket or _CODE_LIKE.search(name) else []
        if len(numbers) <= _MAX_NAMESAKES:
            for number in numbers:
                yield Clue("named", number, 0.4 / len(numbers), "the symptom names it")
        if "." in name:
            for path in _closest_files(code.index.files, name):
                for number in code.index.in_file(path):
                    if number in code.identifiers:
                        yield Clue("named", number, 0.2, "the symptom names its file")


def from_messages(code: Code, symptom: Symptom) -> Iterator[Clue]:
    """Functions that hold a string whose fixed words appear in the symptom or the log."""
    # Numbers are dropped, so that a long log shrinks to its few distinct lines.
    lines = list(dict.fromkeys(_normal(line) for line in reversed(symptom.text.split("\n"))))
    everything, alarming = "\n".join(lines), "\n".join(filter(ALARM.search, lines))
    vocabulary = set(everything.split())
    printers: dict[str, dict[int, int]] = defaultdict(dict)
    for number in code.functions:
        text = code.text(number)
        for literal in _STRING.finditer(text):
            fixed = _normal(max(_PLACEHOLDER.split(literal[0][1:-1]), key=len))
            pieces = fixed.split()
            if len(pieces) >= 2 and vocabulary.issuperset(pieces) and fixed in everything:
                line = code.symbols[number].line + text.count("\n", 0, literal.start())
                printers[fixed].setdefault(number, line)
    for message, places in printers.items():
        # Short phrases meet by chance.
        length = min(max(len(message) - 10, 0) / 20, 1) * (len(words.stems(message)) >= 2)
        urgency = 1 if message in alarming else 0.5 if message in lines[0] else 0.25
        for number, line in places.items():
            if weight := length * urgency / len(places):
                yield Clue("log", number, weight, "it holds a message from the symptom", line)


def _normal(text: str) -> str:
    return " ".join(re.findall(r"[^\W\d]+", text.lower()))


def from_findings(
    code: Code, findings: Iterable[Finding], classes: Collection[str]
) -> Iterator[Clue]:
    """`classes` are the kinds of bug that could give this symptom."""
    for finding in findings:
        # The file may have changed since the scan.
        named = [n for n in code.named(finding.function) if code.symbols[n].file == finding.file]
        around = code.index.function_at(finding.file, finding.line)
        number = around if around in named else next(iter(named), None)
        if number is not None:
            weight = 0.5 if finding.bug_class in classes else 0.1
            weight *= 1.5 if finding.status == "native-confirmed" else 1
            note = f"{finding.id} ({finding.bug_class}): {finding.message}"
            line = finding.line if number == around else 0
            yield Clue("finding", number, weight, note, line, subject=finding.id)
