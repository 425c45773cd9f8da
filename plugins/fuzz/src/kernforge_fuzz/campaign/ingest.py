"""Reads a file from another tool, and ties what it says to the workspace's source."""

from __future__ import annotations

import hashlib
import re
import struct
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve

from kernforge import KernforgeError
from kernforge.files import read_text
from kernforge.workspace import Workspace
from kernforge_fuzz.campaign import crash_logs
from kernforge_fuzz.campaign.coverage_logs import read_coverage
from kernforge_fuzz.campaign.model import Ingested
from kernforge_fuzz.model import Crash, Frame, FunctionCoverage
from kernforge_fuzz.native.triage import fingerprint
from kernforge_source.program import Program
from kernforge_source.symbols import Symbol

_HEAD_BYTES = 1 << 16
_HARNESS = re.compile("LLVMFuzzer|^fuzzer::|^main$")
_KNOWN = (
    "a libFuzzer log, llvm-cov output, LCOV, a sanitizer report, a crash dump, "
    "or Application or Driver Verifier output"
)


class Sources:
    """Reports come from other machines, so a path means the file that shares most of its end."""

    def __init__(self, program: Program, workspace: Workspace) -> None:
        self._program, self._workspace = program, workspace
        self._by_name: dict[str, list[str]] = {}
        for file in program.lines:
            self._by_name.setdefault(Path(file).name.lower(), []).append(file)

    def find(self, foreign: str) -> str:
        parts = re.split(r"[\\/]", foreign.lower())[::-1]

        def shared(file: str) -> int:
            pairs = zip(file.lower().split("/")[::-1], parts, strict=False)
            return next((n for n, (a, b) in enumerate(pairs) if a != b), len(parts))

        ranked = sorted(self._by_name.get(parts[0], ()), key=shared, reverse=True)
        ambiguous = len(ranked) > 1 and shared(ranked[0]) == shared(ranked[1])
        return "" if ambiguous or not ranked else ranked[0]

    def relative(self, file: str) -> str:
        return self._workspace.relative(file)

    def symbols(self, file: str) -> tuple[Symbol, ...]:
        unit = self._program.units.get(file)
        return unit.symbols if unit else ()

    def frame(self, foreign: Frame) -> Frame | None:
        file = self.find(foreign.file)
        around = (s.name for s in self.symbols(file) if s.line <= foreign.line <= s.end_line)
        function = foreign.function or next(around, "")
        if not file or _HARNESS.search(function):
            return None
        return Frame(function, self.relative(file), foreign.line)


def ingest(path: Path, sources: Sources) -> Ingested:
    """`Ingested.digest` is the same for the same content, however it was saved."""
    try:
        found = _read(path, sources)
    except (struct.error, ValueError, KeyError, TypeError, RecursionError) as error:
        raise KernforgeError(f"cannot read {path}: it is damaged or cut short ({error})") from None
    crashes = tuple(_anchored(crash, sources, found.path) for crash in found.crashes)
    return evolve(found, crashes=crashes)


def _read(path: Path, sources: Sources) -> Ingested:
    name = sources.relative(path.as_posix())
    if not path.is_file():
        raise KernforgeError(f"cannot read {path}: it is not a file")
    with path.open("rb") as file:
        if crash_logs.is_dump(head := file.read(_HEAD_BYTES)):
            return Ingested(
                name, "crash-dump", _digest(head), crashes=tuple(crash_logs.dump_crashes(file))
            )
    text = re.sub(r"\x1b\[[\d;]*m", "", read_text(path))
    found = Ingested(name, "", _digest(" ".join(text.split()).encode("utf-8", "replace")))
    crashes = tuple(crash_logs.sanitizer_crashes(text))
    if facts := dict(_libfuzzer_facts(text)):
        return evolve(found, kind="libfuzzer-log", facts=facts, crashes=crashes)
    if crashes:
        return evolve(found, kind="sanitizer-report", crashes=crashes)
    if "<avrf:" in text or "VERIFIER STOP" in text:
        stops = tuple(crash_logs.application_verifier_stops(text))
        return evolve(found, kind="application-verifier", crashes=stops)
    stops = tuple(crash_logs.debugger_bugcheck(text))
    if stops or re.search(r"Verifier Flags|Verified Drivers|Driver Verification List", text, re.I):
        return evolve(found, kind="driver-verifier", crashes=stops)
    if coverage := read_coverage(text):
        lines = {sources.find(file or path.stem): each for file, each in coverage.lines.items()}
        if "" in coverage.lines and "" in lines:
            raise KernforgeError(
                f"{path} names no source file: call it after the source, as in driver.c.txt"
            )
        percent = {sources.find(file): share for file, share in coverage.percent.items()}
        percent |= {
            file: 100 * sum(each.values()) / len(each) for file, each in lines.items() if each
        }
        return evolve(
            found,
            kind=coverage.kind,
            coverage=tuple(
                each for file in lines for each in _by_function(file, lines[file], sources)
            ),
            percent={
                sources.relative(file): round(share, 1) for file, share in percent.items() if file
            },
        )
    raise KernforgeError(f"cannot read {path}: it is not {_KNOWN}")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _libfuzzer_facts(text: str) -> Iterator[tuple[str, int]]:
    progress = re.findall(r"^#(\d+)\s+\w+ +cov: (\d+) ft: (\d+) corp: (\d+)", text, re.M)
    for last in progress[-1:]:
        yield from zip(("executions", "edges", "features", "corpus"), map(int, last), strict=True)
    for total in re.findall(r"^(?:stat::number_of_executed_units: +|Done )(\d+)", text, re.M)[-1:]:
        yield "executions", int(total)


def _by_function(file: str, lines: dict[int, bool], sources: Sources) -> Iterator[FunctionCoverage]:
    for symbol in sources.symbols(file):
        own = [number for number in range(symbol.line, symbol.end_line + 1) if number in lines]
        covered, missed = (tuple(n for n in own if lines[n] is ran) for ran in (True, False))
        if own:
            yield FunctionCoverage(symbol.name, sources.relative(file), covered, missed)


def _anchored(crash: Crash, sources: Sources, path: str) -> Crash:
    stack = tuple(filter(None, map(sources.frame, crash.stack)))
    names = [frame.function for frame in stack] or [crash.message]
    crash = evolve(crash, input=path, fingerprint=fingerprint(crash.bug_class, names))
    if stack:
        return evolve(
            crash, function=stack[0].function, file=stack[0].file, line=stack[0].line, stack=stack
        )
    doubt = "none of the workspace's functions is on the stack" if crash.stack else ""
    return evolve(crash, feasibility="spurious", doubt=doubt, stack=())
