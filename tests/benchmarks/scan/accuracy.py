"""Measure what the scanner finds on known bugs, and how much it reports on maintained code.

A bug is found when the findings of its class in its functions are fewer after the fix than
before, so reporting broken and fixed code alike earns nothing. The classes in the truth files
are model-labelled. The last line of output is the totals, as JSON.
"""

import argparse
import json
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from seeding import seed
from tools import scan
from trees import Json, Snapshot, count_lines, truth, write_tree

Outcome = tuple[Json, Json, Json]
"""A bug, the report before its fix and the report after it."""

# Other classes that rightly describe a bug of each class.
ALTERNATIVES = {
    "double-free": ["use-after-free"],
    "infoleak": ["buffer-length", "uninitialized"],
    "integer-overflow": ["buffer-length"],
    "type-confusion": ["access-check"],
    "use-after-free": ["double-free"],
}


def matches(finding: Json, bug: Json) -> bool:
    """Whether `finding` has a fitting class and lies in, or passes through, the bug's function."""
    if finding["class"] not in [bug["class"], *ALTERNATIVES.get(bug["class"], [])]:
        return False
    return any(
        (step.get("function") or "").rpartition("::")[2] in bug["functions"]
        for step in [finding, *finding.get("trace", [])]
    )


def scan_files(files: dict[str, bytes], *arguments: str, only: str | None = None) -> Json:
    """Scan `files`, or `only` one of them, in a new workspace with no personal state."""
    with tempfile.TemporaryDirectory() as scratch:
        tree = write_tree(files, Path(scratch, "tree"))
        paths = [str(tree / only)] if only else []
        return scan(tree, Path(scratch, "home"), *paths, *arguments)[1]


def hevd_outcomes(repos: Path) -> Iterator[Outcome]:
    """The teaching driver holds its own fixes, behind a macro."""
    entry = truth("hevd")
    files = Snapshot.of(entry).read(repos)
    before, after = scan_files(files), scan_files(files, "-D", "SECURE")
    for bug in entry["bugs"]:
        yield bug, before, after


def commit_outcomes(name: str, repos: Path) -> Iterator[Outcome]:
    for bug in truth(name):
        fixed = Snapshot.of(bug)
        before = scan_files(fixed.parent().read(repos), only=bug["file"])
        yield bug, before, scan_files(fixed.read(repos), only=bug["file"])


def recall(outcomes: Iterable[Outcome], *, details: bool) -> Json:
    verdicts: Counter[str] = Counter()
    for bug, *reports in outcomes:
        before, after = (sum(matches(f, bug) for f in report["findings"]) for report in reports)
        verdict = "missed" if not before else "found" if after < before else "stays"
        verdicts[verdict] += 1
        if details:
            place = f"{bug.get('commit', '')[:9]} {bug['functions'][0]}".strip()
            print(f"{verdict:7} {bug['class']:17} {before} -> {after}  {place}", flush=True)
    return {"found": verdicts["found"], "stays": verdicts["stays"], "of": verdicts.total()}


def density(counts: Counter[str]) -> Json:
    return {
        "lines": counts["lines"],
        "findings": counts["findings"],
        "per_1000_lines": round(1000 * counts["findings"] / counts["lines"], 2),
        "functions": counts["functions"],
        "analyzed": round(counts["analyzed"] / max(counts["functions"], 1), 3),
    }


def noise(entries: list[Json], repos: Path, *, details: bool) -> Json:
    total: Counter[str] = Counter()
    for entry in entries:
        files = Snapshot.of(entry).read(repos)
        report = scan_files(files, "--no-cache")
        counts = Counter(
            lines=count_lines(files),
            findings=len(report["findings"]),
            functions=report["stats"]["functions"],
            analyzed=report["stats"]["functions_analyzed"],
        )
        total.update(counts)
        if details:
            for finding in report["findings"]:
                print("{file}:{line}: {class} in {function}: {message}".format_map(finding))
            print(entry["repo"], json.dumps(density(counts)), flush=True)
    return density(total)


def seeded(repos: Path, *, details: bool) -> Json:
    """A planted bug is found if its function gains a finding of its class."""
    files = Snapshot.of(truth("seeded")).read(repos)
    changed, bugs = seed(files)
    known = {finding["id"] for finding in scan_files(files, "--no-cache")["findings"]}
    new = [f for f in scan_files(changed, "--no-cache")["findings"] if f["id"] not in known]
    found: Counter[str] = Counter()
    for bug in bugs:
        fitting = (f for f in new if f["class"] == bug.bug_class)
        places = (place for finding in fitting for place in [finding, *finding["trace"]])
        hit = any(at["file"] == bug.file and bug.first <= at["line"] <= bug.last for at in places)
        found[bug.kind] += hit
        if details and not hit:
            print(f"missed  {bug.kind:13} {bug.file}:{bug.line}")
    planted = Counter(bug.kind for bug in bugs)
    return {kind: {"found": found[kind], "of": planted[kind]} for kind in sorted(planted)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    fixes = ["fixes", "mined-fixes", "studied-fixes", "unseen-fixes"]
    parser.add_argument("set", choices=["hevd", *fixes, "seeded", "noise", "newest"])
    parser.add_argument("--repos", type=Path, required=True, help="git clones, named owner+name")
    parser.add_argument(
        "--totals-only", action="store_true", help="name no bug, so that a set stays held out"
    )
    options = parser.parse_args()
    details = not options.totals_only
    if options.set == "hevd":
        totals = recall(hevd_outcomes(options.repos), details=details)
    elif options.set == "seeded":
        totals = seeded(options.repos, details=details)
    elif options.set == "noise":
        totals = noise([truth("noise")], options.repos, details=details)
    elif options.set == "newest":
        totals = noise(truth("newest"), options.repos, details=details)
    else:
        totals = recall(commit_outcomes(options.set, options.repos), details=details)
    print(json.dumps(totals))


if __name__ == "__main__":
    main()
