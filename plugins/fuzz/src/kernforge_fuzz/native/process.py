"""Starts a fuzzer program within its limits, and reads what the shim printed."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from kernforge_fuzz.model import Frame
from kernforge_fuzz.native.build import HARNESS
from kernforge_fuzz.native.toolchain import Toolchain, run_tool

INPUT_SECONDS = 10
_GRACE_SECONDS = 30
_OPTIONS = (
    "detect_leaks=0:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:allocator_may_return_null=1"
    ":quarantine_size_mb=16:detect_odr_violation=0:detect_stack_use_after_return=0"
)
_OWN_HANDLERS = ("-handle_segv=0", "-handle_bus=0", "-handle_fpe=0", "-handle_ill=0")


class Report(NamedTuple):
    """One KF-CRASH line. `addresses` are offsets into the program, innermost first."""

    bug_class: str
    message: str
    doubt: str
    raced: bool
    cpu_seconds: float
    input: str
    addresses: tuple[int, ...]


class Output(NamedTuple):
    text: str
    status: int

    def fields(self, tag: str) -> list[list[str]]:
        return [line.split("\t") for line in re.findall(rf"^KF-{tag}\t(.*)", self.text, re.M)]

    def reports(self) -> list[Report]:
        rows = (row for row in self.fields("CRASH") if len(row) == len(Report._fields))
        return [
            Report(kind, message, doubt, raced == "1", float(seconds), path, _numbers(stack))
            for kind, message, doubt, raced, seconds, path, stack in rows
        ]


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(int(word, 16) for word in re.findall(r"0x[0-9a-f]+", text))


class Fuzzer:
    def __init__(self, toolchain: Toolchain, program: Path, memory_mb: int) -> None:
        self._toolchain, self._program, self._memory_mb = toolchain, program, memory_mb
        self._frames: dict[int, Frame] = {}

    def start(
        self, arguments: Sequence[str | Path], seconds: float, settings: Mapping[str, str]
    ) -> Output:
        """The workspace's code runs here, so it gets none of the user's environment."""
        tracing = "KF_SANITIZER_REPORT" in settings
        options = f"{_OPTIONS}:malloc_context_size={20 * tracing}:symbolize={tracing:d}"
        options += f':external_symbolizer_path="{self._toolchain.symbolizer}"'
        limits = (f"-rss_limit_mb={self._memory_mb}", f"-timeout={INPUT_SECONDS}")
        command = [*self._toolchain.launcher, self._program, *_OWN_HANDLERS, *limits, *arguments]
        try:
            done = subprocess.run(
                command,
                cwd=self._program.parent,
                env={
                    "ASAN_OPTIONS": options,
                    "MSAN_OPTIONS": options,
                    "PATH": os.defpath,
                    **settings,
                },
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                timeout=seconds + _GRACE_SECONDS,
            )
        except subprocess.TimeoutExpired as late:
            return Output((late.stderr or b"").decode("utf-8", "replace"), -1)
        return Output(done.stderr.decode("utf-8", "replace"), done.returncode)

    def replay(self, inputs: Sequence[bytes]) -> list[Output]:
        """What each input does, on a freshly loaded driver."""
        paths = [self._program.with_name(f"replay-{number}.bin") for number in range(len(inputs))]
        for path, data in zip(paths, inputs, strict=True):
            path.write_bytes(data)
        output = self.start(paths, INPUT_SECONDS, {})
        for path in paths:
            path.unlink()
        parts = output.text.split("\nRunning: ")[1:]
        finished = [
            Output(part, 0 if "\nExecuted " in part else output.status or 1) for part in parts
        ]
        return finished + [Output("", 1)] * (len(inputs) - len(finished))

    def locate(self, addresses: Iterable[int]) -> dict[int, Frame]:
        wanted = set(addresses)
        if new := sorted(wanted - self._frames.keys()):
            command = [self._toolchain.symbolizer, "--no-inlines", f"--obj={self._program}"]
            answers = run_tool(command, "".join(f"{each:#x}\n" for each in new)).stdout.split(
                "\n\n"
            )
            for address, answer in zip(new, answers, strict=False):
                function, _, place = answer.partition("\n")
                file, line, _ = place.rsplit(":", 2)
                self._frames[address] = Frame(function.partition("(")[0], file, int(line))
        return {address: self._frames[address] for address in wanted & self._frames.keys()}

    def stack(self, report: Report) -> tuple[Frame, ...]:
        located = self.locate(report.addresses)
        frames = (located[address] for address in report.addresses if address in located)
        return tuple(frame for frame in frames if is_users(frame))


def is_users(frame: Frame) -> bool:
    return (
        frame.line > 0 and not frame.file.endswith(HARNESS) and not frame.function.startswith("kf_")
    )
