"""Executions a second, and time to the first crash with and without solver seeds.

    python tests/benchmarks/fuzz/speed.py [--trials 5] [--seconds 10]

Times are the fuzzer's CPU seconds. The peer for speed is libFuzzer with ASan on an empty function,
which no harness can beat.
"""

import argparse
import resource
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from kernforge.app import App
from kernforge_fuzz import runs
from kernforge_fuzz.native import session
from kernforge_fuzz.native.build import Builder
from kernforge_fuzz.native.process import Fuzzer
from kernforge_fuzz.native.toolchain import find_toolchain
from kernforge_fuzz.planning import plan_request
from kernforge_fuzz.requests import FuzzRequest

HERE = Path(__file__).parent
EMPTY = "int LLVMFuzzerTestOneInput(const char *data, unsigned long size) { return 0; }"
CASES = (
    (HERE / "guarded", "Direct"),
    (HERE / "guarded", "Arithmetic"),
    (HERE / "guarded", "Checksummed"),
    (HERE.parents[2] / "examples/sensorhub", "ChannelSetLabel"),
    (HERE.parents[2] / "examples/sensorhub", "ChannelLoadCurve"),
)


def build(root: Path, function: str, *defines: str) -> tuple[session.Job, Fuzzer]:
    app = App(root)
    plan = plan_request(app, FuzzRequest(function, defines=defines))
    job = runs.job_for(app, plan.run, plan.target)
    builder = Builder(job.recipe, find_toolchain(), job.folder, job.cache)
    builder.prepare()
    return job, Fuzzer(builder.toolchain, builder.link("address"), job.memory_mb)


def trial(job: session.Job, fuzzer: Fuzzer, solved: bool, seed: int, seconds: int):
    with tempfile.TemporaryDirectory() as scratch:
        corpus = Path(scratch, "corpus")
        left_out = shutil.ignore_patterns(*(() if solved else ("seed-[0-9]*",)))
        shutil.copytree(job.folder / "corpus", corpus, ignore=left_out)
        options = session.fuzzing_options(job._replace(seed=seed), seconds)
        return fuzzer.start(
            [*options, corpus], seconds, {"KF_CRASHES": scratch, "KF_LINGER": "0.001"}
        )


def empty_function_speed(folder: Path) -> float:
    (folder / "empty.c").write_text(EMPTY)
    subprocess.run(
        ["clang", "-fsanitize=fuzzer,address", "empty.c", "-o", "empty"], cwd=folder, check=True
    )
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(
        [*find_toolchain().launcher, "./empty", "-runs=500000"], cwd=folder, capture_output=True
    )
    return 500_000 / (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5)
    parser.add_argument("--seconds", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        roots = {
            folder: shutil.copytree(folder, Path(scratch, folder.name)) for folder in dict(CASES)
        }
        output = trial(
            *build(roots[HERE / "guarded"], "Control", "FIXED"), False, 1, options.seconds
        )
        executions, _, seconds = output.fields("TOTALS")[-1]
        print(f"a small handler: {int(executions) / float(seconds):,.0f} executions a second")
        print(f"an empty function: {empty_function_speed(Path(scratch)):,.0f}")
        for folder, function in CASES:
            job, fuzzer = build(roots[folder], function)
            for solved in (True, False):
                outputs = [
                    trial(job, fuzzer, solved, n + 1, options.seconds)
                    for n in range(options.trials)
                ]
                times = [reports[0].cpu_seconds for each in outputs if (reports := each.reports())]
                spent = statistics.median(float(each.fields("TOTALS")[-1][2]) for each in outputs)
                result = (
                    f"median {1000 * statistics.median(times):,.0f} ms"
                    if times
                    else f"{spent:.1f} s each"
                )
                way = "with" if solved else "without"
                print(
                    f"{function} {way} seeds: {len(times)} of {len(outputs)} crashed, {result}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
