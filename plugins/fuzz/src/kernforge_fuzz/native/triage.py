"""Turns the shim's reports into crashes: replayed, judged, made small, one for each cause."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from attrs import evolve

from kernforge.files import write_atomic
from kernforge_fuzz import inputs
from kernforge_fuzz.inputs import Call
from kernforge_fuzz.model import Crash
from kernforge_fuzz.native.process import INPUT_SECONDS, Fuzzer, Output, Report

MAX_CRASHES = 64
_MAX_SHRINKS = 24
# Two classes at one line are usually one bug. The first of these says the most about it.
_TELLING = ("double-fetch", "type-confusion", "use-after-free", "missing-probe", "buffer-length")


def fingerprint(bug_class: str, functions: Sequence[str]) -> str:
    """Has no line in it, so that it outlives edits."""
    return hashlib.sha256(repr((bug_class, list(functions[:3]))).encode()).hexdigest()[:16]


class Triage:
    def __init__(self, fuzzer: Fuzzer, sanitizer: str, doubtful: Mapping[str, str]) -> None:
        self._fuzzer, self._sanitizer, self._doubtful = fuzzer, sanitizer, doubtful

    def crashes(self, output: Output) -> list[Crash]:
        reports = output.reports()
        self._fuzzer.locate(address for report in reports for address in report.addresses)
        return [self._judge(report) for report in reports]

    def _judge(self, report: Report) -> Crash:
        stack = self._fuzzer.stack(report)
        made_up = next(
            (self._doubtful[f.function] for f in stack if f.function in self._doubtful), ""
        )
        doubt = report.doubt or (made_up and f"the code relies on the stand-in for {made_up}")
        if not stack and report.bug_class not in ("completion", "irql", "lock"):
            doubt = "only the harness and the shim are on the stack"
        bug_class, message = report.bug_class, report.message
        if report.raced and bug_class != "leak":
            bug_class, message = (
                "double-fetch",
                f"user memory changes between two reads; then: {message}",
            )
        top = stack[0] if stack else None
        return Crash(
            bug_class,
            *((top.function, top.file, top.line) if top else ("", "", 0)),
            message=message,
            input=report.input,
            feasibility="spurious" if doubt else "target_plausible",
            doubt=doubt,
            fingerprint=fingerprint(bug_class, [frame.function for frame in stack]),
            stack=stack,
            sanitizer=self._sanitizer,
            cpu_seconds=report.cpu_seconds,
        )

    def settle(self, crash: Crash) -> tuple[Crash, bytes] | None:
        """The crash as a replay shows it, and its smallest input; None if it does not recur."""
        calls = inputs.decode(Path(crash.input).read_bytes())
        if crash.bug_class == "double-fetch":  # only if it needs the race
            calm = [call._replace(race=0) for call in calls]
            others = self.crashes(self._fuzzer.replay([inputs.encode(calm)])[0])
            if same := [each for each in others if each.stack == crash.stack]:
                crash, calls = evolve(same[0], cpu_seconds=crash.cpu_seconds), calm
        again = self._first_to_crash(crash, [calls])
        if again is None:
            return None
        for _ in range(_MAX_SHRINKS if crash.plausible else 0):
            smaller = self._first_to_crash(crash, list(_simpler(again[1])))
            if smaller is None:
                break
            again = smaller
        found, calls = again
        described = tuple(call.described() for call in calls)
        return evolve(found, calls=described, cpu_seconds=crash.cpu_seconds), inputs.encode(calls)

    def _first_to_crash(
        self, crash: Crash, candidates: Sequence[list[Call]]
    ) -> tuple[Crash, list[Call]] | None:
        outputs = self._fuzzer.replay([*map(inputs.encode, candidates)]) if candidates else []
        for calls, output in zip(candidates, outputs, strict=True):
            for each in self.crashes(output):
                if _identity(each) == _identity(crash):
                    return each, calls
        return None

    def keep(self, crash: Crash, data: bytes, folder: Path) -> Crash:
        """Write the input, and the sanitizer's own report if it has one."""
        path = folder / f"{crash.bug_class}-{crash.fingerprint[:8]}-{crash.line}.bin"
        write_atomic(path, data)
        crash = evolve(crash, input=path.as_posix())
        if crash.plausible:
            text = self._fuzzer.start([path], INPUT_SECONDS, {"KF_SANITIZER_REPORT": "1"}).text
            if "Sanitizer:" in text:
                write_atomic(path.with_suffix(".txt"), text[text.index("Running: ") :])
                return evolve(crash, report=path.with_suffix(".txt").as_posix())
        return crash


def _identity(crash: Crash) -> tuple[object, ...]:
    return crash.bug_class, crash.function, crash.line, crash.plausible


def distinct(crashes: Sequence[Crash]) -> list[Crash]:
    """One for each class and line, plausible ones first."""
    ordered = sorted(crashes, key=lambda crash: not crash.plausible)
    return list({_identity(crash)[:3]: crash for crash in reversed(ordered)}.values())[::-1]


def one_per_line(crashes: Sequence[Crash]) -> list[Crash]:
    def rank(crash: Crash) -> tuple[bool, bool, int]:
        telling = _TELLING.index(crash.bug_class) if crash.bug_class in _TELLING else len(_TELLING)
        if "outside its array" in crash.message:  # no stray pointer can explain this one
            telling = _TELLING.index("use-after-free")
        return not crash.plausible, crash.bug_class == "leak", telling

    kept: dict[tuple[str, int, bool], Crash] = {}
    for crash in sorted(crashes, key=rank):
        kept.setdefault((crash.file, crash.line, crash.bug_class == "leak"), crash)
    return list(kept.values())


def _simpler(calls: list[Call]) -> Iterator[list[Call]]:
    """Inputs that are a step plainer, the larger steps first."""
    if len(calls) > 1:
        yield from ([call] for call in calls)
        yield from (calls[:index] + calls[index + 1 :] for index in range(len(calls)))
    for index, call in enumerate(calls):
        for plainer in _plainer(call):
            if plainer != call:
                yield [*calls[:index], plainer, *calls[index + 1 :]]


def _plainer(call: Call) -> Iterator[Call]:
    data = call.data
    yield call._replace(data=b"")
    yield from (call._replace(data=data[:size]) for size in (4, 8, 16, len(data) // 2))
    yield call._replace(data=data.rstrip(b"\0"))
    yield call._replace(pointers=0)
    yield call._replace(race=0)
    yield call._replace(failure=0)
    yield call._replace(choices=0)
    yield call._replace(code=0)
    for repeat in (0, call.repeat // 2, max(0, call.repeat - 1)):
        yield call._replace(repeat=repeat)
    for size in (0, 4, 8, 16, 64, 256, 1024, 4096):
        yield call._replace(input_length=min(size, call.input_length))
        yield call._replace(output_length=min(size, call.output_length))
    for start in range(0, min(len(data), 64), 4):
        blank = bytes(len(data[start : start + 4]))
        yield call._replace(data=data[:start] + blank + data[start + 4 :])
