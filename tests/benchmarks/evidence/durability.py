"""Nothing acknowledged is lost: under concurrent writers, and when a writer is killed.

    python tests/benchmarks/evidence/durability.py [--writers 8] [--each 50] [--kills 50]

A writer is a process that runs `evidence add` again and again. A record is acknowledged once
that command has printed its id.
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from kernforge.app import App
from kernforge.plugins import Plugins
from kernforge.records import EVIDENCE
from kernforge.storage import Query

WRITER = """
import sys
from kernforge.cli import run
for number in range(int(sys.argv[2])):
    if run(["-C", sys.argv[1], "--plugins", "evidence", "evidence", "add", f"note {number}"]):
        sys.exit(1)
"""


def writer(folder, records):
    command = [sys.executable, "-u", "-c", WRITER, str(folder), str(records)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def acknowledged(output):
    return {line.split()[1] for line in output.split("\n")[:-1] if line.startswith("Recorded ")}


def stored(folder):
    return {
        record.id for record in App(folder, Plugins(["evidence"])).storage.find(Query(EVIDENCE))
    }


def concurrent(folder, writers, each):
    """The ids that were acknowledged, and those that are stored."""
    processes = [writer(folder, each) for _ in range(writers)]
    return acknowledged("".join(one.communicate()[0] for one in processes)), stored(folder)


def killed(folder, kills):
    """The same, and how many kills left a write-ahead log behind, so fell inside a write."""
    chance, ids, inside = random.Random(1), set(), 0
    log = folder / ".kernforge" / "store.duckdb.wal"
    for attempt in range(kills):
        process = writer(folder, 1_000_000)
        first = process.stdout.readline()
        assert first, "a writer could not use the store that the last kill left"
        time.sleep(chance.uniform(0, 0.2))
        deadline = time.monotonic() + 2
        while attempt % 2 and not log.exists() and time.monotonic() < deadline:
            time.sleep(0.0002)  # every other kill waits for the worst moment
        process.kill()
        ids |= acknowledged(first + process.stdout.read())
        process.wait()
        inside += log.exists()
    return ids, stored(folder), inside


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, usual in (("writers", 8), ("each", 50), ("kills", 50)):
        parser.add_argument(f"--{name}", type=int, default=usual)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        start = time.monotonic()
        told, kept = concurrent(Path(first), options.writers, options.each)
        seconds = time.monotonic() - start
        print(f"writers: {len(told)} acknowledged, {len(told - kept)} lost, {seconds:.0f} s")
        good = told == kept and len(told) == options.writers * options.each
        told, kept, inside = killed(Path(second), options.kills)
        print(f"kills: {len(told)} acknowledged, {len(told - kept)} lost, {inside} inside a write")
    raise SystemExit(not (good and told <= kept))
