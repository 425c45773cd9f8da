"""Measure the scanner's CPU time, wall time and peak memory, beside its peers, in one run.

Prints one line of JSON for each measurement, with times in seconds. Exits with 1 if a rescan
differs from a cold scan, or if the number of jobs changes the report.
"""

import argparse
import json
import os
import platform
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import Run, split_command
from tools import cppcheck, scan, semgrep
from trees import Json, Snapshot, count_lines, truth, write_tree
from workloads import edits, subset

PARTS = ["cold", "rescan", "jobs", "peers"]
SCALED_REPO = "microsoft/Windows-driver-samples"


def median(runs: list[Run]) -> Run:
    """The middle run by CPU time, or the slower of the middle two."""
    return sorted(runs, key=lambda run: run.cpu)[len(runs) // 2]


class Bench:
    """Measurements on one set of files. Each part gets a tree and a home of its own."""

    def __init__(self, files: dict[str, bytes], scratch: Path) -> None:
        self.files = files
        self.scratch = scratch
        self.cold_cpu: float | None = None

    def workspace(self, name: str) -> tuple[Path, Path]:
        return write_tree(self.files, self.scratch / name / "tree"), self.scratch / name / "home"

    def cold(self, repeat: int) -> Json:
        tree, home = self.workspace("cold")
        run = median([scan(tree, home, "--no-cache")[0] for _ in range(repeat)])
        self.cold_cpu = run.cpu
        findings = len(json.loads(run.output)["findings"])
        return {"part": "cold", **run.figures(), "findings": findings}

    def rescan(self, count: int) -> Iterator[Json]:
        """Edits accumulate, so each rescan meets exactly one file that the cache has not seen."""
        tree, home = self.workspace("rescan")
        yield {"part": "fill-cache", **scan(tree, home)[0].figures()}
        warm_runs, cold_runs = [], []
        for path, content in edits(self.files, count):
            (tree / path).write_bytes(content)
            warm_run, warm = scan(tree, home)
            cold_run, cold = scan(tree, home.with_name("other-home"), "--no-cache")
            warm_runs.append(warm_run)
            cold_runs.append(cold_run)
            same = warm["findings"] == cold["findings"]
            yield {"part": "edit", "file": path, **warm_run.figures(), "same": same}
        warm_run, cold_run = median(warm_runs), median(cold_runs)
        yield {
            "part": "rescan",
            **warm_run.figures(),
            "cpu_of_cold": round(warm_run.cpu / cold_run.cpu, 3),
            "wall_of_cold": round(warm_run.wall / cold_run.wall, 3),
        }

    def jobs(self) -> Iterator[Json]:
        tree, home = self.workspace("jobs")
        one_run, one = scan(tree, home, "--no-cache", "--jobs", "1")
        yield {"part": "jobs-1", **one_run.figures()}
        two_run, two = scan(tree, home, "--no-cache", "--jobs", "2")
        same = all(one[key] == two[key] for key in ("findings", "stats"))
        speedup = round(one_run.wall / two_run.wall, 2)
        yield {"part": "jobs-2", **two_run.figures(), "speedup": speedup, "same": same}

    def peer(self, name: str, figures: Json) -> Json:
        row = {"part": name, **figures}
        if self.cold_cpu is not None:
            row["cold_cpu_of_this"] = round(self.cold_cpu / figures["cpu"], 3)
        return row


def scale(repos: Path, scratch: Path) -> Iterator[Json]:
    entry = next(entry for entry in truth("newest") if entry["repo"] == SCALED_REPO)
    everything = Snapshot.of(entry).read(repos)
    for share in (0.25, 0.5, 1.0):
        files = subset(everything, share)
        run, _ = scan(*Bench(files, scratch).workspace(f"scale-{share}"), "--no-cache")
        lines = count_lines(files)
        yield {
            "part": f"scale-{share}",
            "lines": lines,
            **run.figures(),
            "cpu_per_100k_lines": round(100_000 * run.cpu / lines, 2),
            "cores_busy": round(run.cpu / run.wall, 2),
        }


def measurements(options: argparse.Namespace, scratch: Path) -> Iterator[Json]:
    bench = Bench(Snapshot.of(truth("noise")).read(options.repos), scratch)
    yield {
        "part": "setup",
        "lines": count_lines(bench.files),
        "cores": os.cpu_count(),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
    }
    if "cold" in options.parts:
        yield bench.cold(options.repeat)
    if "rescan" in options.parts:
        yield from bench.rescan(options.edits)
    if "jobs" in options.parts:
        yield from bench.jobs()
    if "peers" in options.parts and options.semgrep:
        tree, _ = bench.workspace("semgrep")
        yield bench.peer("semgrep", semgrep(options.semgrep, options.semgrep_rules, tree))
    if "peers" in options.parts and options.cppcheck:
        tree, _ = bench.workspace("cppcheck")
        yield bench.peer("cppcheck", cppcheck(options.cppcheck, tree))
    if options.scale:
        yield from scale(options.repos, scratch)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--repos", type=Path, required=True, help="git clones, named owner+name")
    add("--parts", nargs="*", choices=PARTS, default=PARTS, help="what to run on the noise set")
    add("--scale", action="store_true", help=f"also scan a quarter, half and all of {SCALED_REPO}")
    add("--repeat", type=int, default=3, metavar="N", help="cold scans to take the median of")
    add("--edits", type=int, default=5, metavar="N", help="files to edit and rescan")
    add("--semgrep", type=split_command, metavar="CMD")
    add("--semgrep-rules", type=Path, metavar="DIR", help="rules/c of 0xdea/semgrep-rules")
    add("--cppcheck", type=split_command, metavar="CMD")
    options = parser.parse_args()
    if bool(options.semgrep) != bool(options.semgrep_rules):
        parser.error("--semgrep and --semgrep-rules go together")
    if min(options.repeat, options.edits) < 1:
        parser.error("--repeat and --edits must be at least 1")
    return options


def main() -> int:
    options = parse_options()
    consistent = True
    with tempfile.TemporaryDirectory() as scratch:
        for row in measurements(options, Path(scratch)):
            print(json.dumps(row), flush=True)
            consistent &= row.get("same", True)
    return 0 if consistent else 1


if __name__ == "__main__":
    sys.exit(main())
