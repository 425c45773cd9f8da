"""One native run from start to end. It needs only its `Job`, so any process can do it."""

from __future__ import annotations

import math
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from kernforge import KernforgeError
from kernforge.files import write_atomic
from kernforge_fuzz import inputs
from kernforge_fuzz.findings import same_class
from kernforge_fuzz.model import Blocker, Crash, FunctionCoverage, Native, NativeStatus
from kernforge_fuzz.native import triage
from kernforge_fuzz.native.build import Blocked, Builder
from kernforge_fuzz.native.process import Fuzzer, Output, is_users
from kernforge_fuzz.native.toolchain import Sanitizer, find_toolchain
from kernforge_fuzz.native.triage import Triage
from kernforge_fuzz.native.units import Recipe

# After a plausible crash, how much more CPU time goes to finding a different one.
LINGER_SECONDS = 2
# How much longer than its CPU time a fuzzer may take on a busy machine.
MAX_WAIT_SECONDS = 30
SANITIZERS: tuple[Sanitizer, ...] = ("address", "memory")
_MAX_INPUT_BYTES = 2 * inputs.MAX_DATA
_IMPLIED = re.compile(r"\boperator (?:new|delete)|::~|\b(\w+)(?:<.*>)?::\1$")
_LAST_BLOCK_BYTES = 32
_SHORTEST_LINE_BYTES = 12  # of instrumented, unoptimised code


class Job(NamedTuple):
    """A `thorough` job goes on after a crash, and its `seconds` include the build."""

    recipe: Recipe
    folder: Path
    cache: Path
    clang: str
    memory_mb: int
    seconds: int = 0
    thorough: bool = False
    seed: int = 1


class Replayed(NamedTuple):
    """`problem` says why the input could not be run to its end."""

    crashes: tuple[Crash, ...] = ()
    problem: str = ""


def fuzz(job: Job) -> Native:
    try:
        builder = Builder(job.recipe, find_toolchain(job.clang), job.folder, job.cache)
    except KernforgeError as error:
        return Native("blocked", blockers=(Blocker("toolchain", str(error)),))
    try:
        started = time.monotonic()
        builder.prepare()
        fuzzers = {kind: _fuzzer(job, builder, kind) for kind in SANITIZERS}
        spent = int(time.monotonic() - started) * job.thorough
        result = _Session(job, builder, fuzzers).run(max(1, job.seconds - spent))
    except Blocked as blocked:
        result = Native("blocked", blockers=blocked.blockers)
    return evolve(result, stand_ins=tuple(builder.stand_ins), repair_rounds=len(builder.rounds))


def replay(job: Job, crashes: Sequence[Crash], *, minimize: bool = False) -> list[Replayed]:
    """Build today's source and send it each crash's input. `minimize` rewrites the inputs."""
    results = []
    # A folder of its own: verification may run beside a fuzzer.
    with tempfile.TemporaryDirectory(prefix="kernforge-") as scratch:
        try:
            builder = Builder(job.recipe, find_toolchain(job.clang), Path(scratch), job.cache)
            builder.prepare()
            fuzzers = {
                str(kind): _fuzzer(job, builder, kind)
                for kind in SANITIZERS
                if any(crash.sanitizer == kind for crash in crashes)
            }
        except KernforgeError as error:
            return [Replayed(problem=str(error))] * len(crashes)
        except Blocked as blocked:
            return [Replayed(problem=blocked.blockers[0].message)] * len(crashes)
        for crash in crashes:
            judge = Triage(fuzzers[crash.sanitizer], crash.sanitizer, builder.doubtful)
            [output] = fuzzers[crash.sanitizer].replay([Path(crash.input).read_bytes()])
            found = [evolve(each, input=crash.input) for each in judge.crashes(output)]
            same = next((each for each in found if same_class(crash, each)), None)
            if minimize and same and (settled := judge.settle(same)):
                write_atomic(Path(crash.input), settled[1])
            stops = [f"{where} could not be built" for [where] in output.fields("UNBUILT")]
            stops += ["the program ended early"] * bool(output.status)
            anchored = tuple(_anchored(each, job) for each in found)
            results.append(Replayed(anchored, next(iter(stops), "")))
    return results


def fuzzing_options(job: Job, seconds: int) -> list[str]:
    return [
        *(f"-max_total_time={seconds}", f"-seed={job.seed}", f"-max_len={_MAX_INPUT_BYTES}"),
        *(f"-dict={job.folder / 'dict.txt'}", f"-artifact_prefix={job.folder / 'build'}/"),
        # Hit counts would reward an input for repeating its calls, which only makes it slow.
        *("-use_counters=0", "-print_final_stats=1", "-print_funcs=0", "-reload=0"),
        "-entropic_scale_per_exec_time=1",
    ]


def _fuzzer(job: Job, builder: Builder, sanitizer: Sanitizer) -> Fuzzer:
    return Fuzzer(builder.toolchain, builder.link(sanitizer), job.memory_mb)


def _anchored(crash: Crash, job: Job) -> Crash:
    """What is seen only once the driver has returned belongs to the target.

    So does what the target takes or gives back through a wrapper, which is not at fault itself.
    """
    name, file = job.recipe.target
    if not crash.stack:
        return evolve(crash, function=name, file=file)
    if crash.bug_class not in ("leak", "lock", "double-free"):
        return crash
    frames = [each for each in crash.stack if not _IMPLIED.search(each.function)] or crash.stack
    handles_one_request = crash.bug_class != "double-free" and name != job.recipe.entry[0]
    own = (f for f in frames[:2] if handles_one_request and f"::{f.function}".endswith(f"::{name}"))
    frame = next(own, frames[0])
    return evolve(crash, function=frame.function, file=frame.file, line=frame.line)


class _Session:
    def __init__(self, job: Job, builder: Builder, fuzzers: dict[Sanitizer, Fuzzer]) -> None:
        self.job, self.builder, self.fuzzers = job, builder, fuzzers
        self.crashes: list[Crash] = []
        self.caveats: dict[str, None] = {}
        self.log = ""

    def run(self, seconds: int) -> Native:
        first = self._fuzz("address", math.ceil(seconds * 2 / 3))
        coverage = tuple(self._coverage(self.fuzzers["address"]))
        totals = [_totals(first)]
        if totals[0].reached:
            totals.append(_totals(self._fuzz("memory", max(1, seconds // 3))))
        write_atomic(self.job.folder / "run.log", self.log)
        crashes = triage.one_per_line([_anchored(crash, self.job) for crash in self.crashes])
        reached = sum(each.reached for each in totals)
        status: NativeStatus = "spurious" if crashes else "clean"
        blockers = []
        if any(crash.plausible for crash in crashes):
            status = "confirmed"
        elif not reached:
            status, blockers = "blocked", [self._why_unreached(first)]
        return Native(
            status,
            sum(each.inputs for each in totals),
            tuple(crashes),
            reached,
            round(totals[0].inputs / max(totals[0].cpu_seconds, 0.001)),
            blockers=tuple(blockers),
            caveats=tuple(self.caveats),
            coverage=coverage,
        )

    def _fuzz(self, sanitizer: Sanitizer, seconds: int) -> Output:
        job, fuzzer = self.job, self.fuzzers[sanitizer]
        linger = 0 if job.thorough else LINGER_SECONDS
        raw, corpus = job.folder / "build" / "raw", job.folder / "corpus"
        shutil.rmtree(raw, ignore_errors=True)
        raw.mkdir()
        if linger and any(crash.plausible for crash in self.crashes):
            seconds = min(seconds, linger)
        # The time is CPU time, so that a busy machine finds what an idle one does.
        longest = seconds + (0 if job.thorough else MAX_WAIT_SECONDS)
        settings = {"KF_CRASHES": str(raw), "KF_LINGER": str(linger), "KF_SECONDS": str(seconds)}
        output = fuzzer.start([*fuzzing_options(job, longest), corpus], longest, settings)
        self.log += output.text
        self._note_caveats(output, sanitizer)
        judge = Triage(fuzzer, sanitizer, self.builder.doubtful)
        known = {(crash.file, crash.line) for crash in self.crashes if crash.plausible}
        for crash in triage.distinct(judge.crashes(output))[: triage.MAX_CRASHES]:
            wanted = sanitizer == "address" or self._is_msans_own(crash)
            if (
                wanted
                and (crash.file, crash.line) not in known
                and (settled := judge.settle(crash))
            ):
                self.crashes.append(judge.keep(*settled, job.folder / "crashes"))
        return output

    def _is_msans_own(self, crash: Crash) -> bool:
        """MSan sees no bounds and no frees, so after such a fault its reports mean nothing."""
        if (
            crash.bug_class not in ("uninitialized", "infoleak")
            and "system buffer" not in crash.message
        ):
            return False
        [output] = self.fuzzers["address"].replay([Path(crash.input).read_bytes()])
        return not any(
            each.bug_class in ("buffer-length", "use-after-free") for each in output.reports()
        )

    def _note_caveats(self, output: Output, sanitizer: Sanitizer) -> None:
        notes = [
            f"The driver's state is incomplete: {why}." for [why] in output.fields("INCOMPLETE")
        ]
        if stops := [where for [where] in output.fields("UNBUILT")]:
            notes.append(f"Inputs ended at code that was not built: {', '.join(sorted(stops))}.")
        if output.status:
            notes.append(f"The {sanitizer} run ended early, perhaps at a limit: see run.log.")
        self.caveats |= dict.fromkeys(notes)

    def _why_unreached(self, output: Output) -> Blocker:
        name = self.job.recipe.target[0]
        for [where] in output.fields("UNBUILT"):
            for each in self.builder.stand_ins:
                if each.name.endswith(f" {where}"):
                    return Blocker(each.failure, f"no input got past {where}: {each.detail}")
        return Blocker("abi-or-link", f"it was built, but no input reached {name}: see run.log")

    def _coverage(self, fuzzer: Fuzzer) -> Iterator[FunctionCoverage]:
        """A line counts as run if any block that has code from it ran."""
        output = fuzzer.start(
            ["-runs=0", self.job.folder / "corpus"], self.job.seconds, {"KF_COVERAGE": "1"}
        )
        blocks = sorted((int(start, 16), ran == "1") for start, ran in output.fields("BLOCK"))
        blocks += [(start + _LAST_BLOCK_BYTES, False) for start, _ in blocks[-1:]]
        samples = {
            address: ran
            for (start, ran), (end, _) in pairwise(blocks)
            for address in range(start, min(end, start + 0x4000), _SHORTEST_LINE_BYTES)
        }
        lines: dict[tuple[str, str], dict[int, bool]] = {}
        owners = fuzzer.locate(samples)
        for address, frame in owners.items():
            if is_users(frame) and frame.function not in self.job.recipe.unused:
                seen = lines.setdefault((frame.function, frame.file), {})
                seen[frame.line] = seen.get(frame.line, False) or samples[address]
        for (function, file), seen in sorted(lines.items()):
            covered = tuple(sorted(line for line, ran in seen.items() if ran))
            yield FunctionCoverage(function, file, covered, tuple(sorted(seen.keys() - {*covered})))


class _Totals(NamedTuple):
    inputs: int
    reached: int
    cpu_seconds: float


def _totals(output: Output) -> _Totals:
    runs, reached, seconds = (output.fields("TOTALS") or [["0", "0", "0"]])[-1]
    return _Totals(int(runs), int(reached), float(seconds))
