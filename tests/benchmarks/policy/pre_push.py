"""What the pre-push check costs as evidence grows, beside a query that reads the history.

    python tests/benchmarks/policy/pre_push.py [--days N] [RECORDS ...]

One record in ten is a failure that is never cancelled, and the pushed commit touches every
category, so each of the preset's push rules has to be tried. Ten records arrive between checks.
Times are CPU seconds of the whole process: the median of nine, taken in turn across the sizes.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import duckdb

from kernforge.app import App
from kernforge.categories import CATEGORIES
from kernforge.output import echo, table
from kernforge.records import Evidence

RUNS = 9
FILES = ("guard.inf", "provider.man", "Game.Build.cs", "patternscan.cpp")
# Copies of the first thousand records, each with its own id, subject and time.
GROW = """
INSERT INTO records
SELECT collection, id || '-' || copy, replace(data, 'file-', 'file-' || copy || '-'),
       list_transform(labels, lambda label: replace(label, 'file-', 'file-' || copy || '-')),
       text, score, strftime(created_at::TIMESTAMP - to_seconds(copy * $step),
                             '%Y-%m-%dT%H:%M:%S.%fZ') AS moment, revision
FROM records, range(1, $copies) AS copies(copy) ORDER BY moment
"""
WITHOUT_INDEX = """
import duckdb
duckdb.connect('.kernforge/store.duckdb', read_only=True).execute('''
    WITH seen AS (SELECT list_contains(labels, 'outcome:failed') AS failed, created_at,
                         list_filter(labels, lambda label: label LIKE 'subject:%')[1] AS subject
                  FROM records WHERE collection = 'evidence')
    SELECT count(*) FROM (SELECT 1 FROM seen GROUP BY subject HAVING arg_max(failed, created_at))
''').fetchall()
"""


def evidence(number: int, **more: str) -> Evidence:
    return Evidence(
        f"step {number}",
        category=CATEGORIES[number // 10 % 4],
        subject=f"file-{number}.sys",
        outcome="passed" if number % 10 else "failed",
        severity="medium",
        signal="runtime",
        risk=40,
        **more,
    )


def cpu_seconds(command: list[str], root: Path, stdin: str = "", status: int = 0) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, cwd=root, input=stdin, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode == status, done.stderr
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def prepare(root: Path, records: int, days: float) -> str:
    """Returns what git would give the hook."""
    root.mkdir()
    git = ["git", "-C", str(root), "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for name in FILES:
        (root / name).touch()
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        subprocess.run([*git, *arguments], check=True)
    head = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    storage = App(root).storage
    start = datetime.now(UTC) - timedelta(minutes=1)
    times = (f"{start + timedelta(milliseconds=n):%Y-%m-%dT%H:%M:%S.%fZ}" for n in range(1000))
    storage.put(evidence(n, created_at=at).record() for n, at in enumerate(times))
    with duckdb.connect(root / ".kernforge/store.duckdb") as connection:
        copies = records // 1000
        connection.execute(GROW, {"copies": copies, "step": days * 86400 / copies})
    return f"refs/heads/main {head} refs/heads/main {'0' * 40}\n"


def measure(folder: Path, sizes: list[int], days: float) -> None:
    check = [sys.executable, "-m", "kernforge", "hooks", "pre-push", "origin"]
    roots = {size: folder / str(size) for size in sizes}
    updates = {size: prepare(root, size, days) for size, root in roots.items()}
    first = {size: cpu_seconds(check, root, updates[size], 1) for size, root in roots.items()}
    later: dict[int, list[float]] = {size: [] for size in sizes}
    peer: dict[int, list[float]] = {size: [] for size in sizes}
    for _ in range(RUNS):
        for size, root in roots.items():
            App(root).storage.put(evidence(number).record() for number in range(10))
            later[size].append(cpu_seconds(check, root, updates[size], 1))
            peer[size].append(cpu_seconds([sys.executable, "-c", WITHOUT_INDEX], root))
    rows = []
    for size in sizes:
        seconds = (statistics.median(later[size]), first[size], statistics.median(peer[size]))
        rows.append([f"{size:,}", *(f"{each:.2f}" for each in seconds)])
    echo(table(("records", "check", "first check", "bare DuckDB query"), rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("records", type=int, nargs="*", default=[1_000, 100_000, 1_000_000])
    parser.add_argument("--days", type=float, default=730, help="how far back the records go")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        home = str(Path(folder, "home"))
        os.environ |= {"KERNFORGE_HOME": home, "KERNFORGE_HOOK_PRESETS": "windows-security"}
        measure(Path(folder).resolve(), arguments.records, arguments.days)


if __name__ == "__main__":
    main()
