"""How many planted bugs a review with no model blocks, and whether it lets harmless edits through.

    python tests/benchmarks/review/planted.py CHECKOUT [--files seen|unseen]

CHECKOUT holds Microsoft's Windows-driver-samples, and is only read. Each sample is copied into a
scratch repository. Every mutation is made alone, at the first and the last place that it fits.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from kernforge.output import echo, table

# A sample's folder, and the file in it. The rules for changed lines were written with the `seen`
# files in view. The `unseen` ones were chosen afterwards, for having allocations or locks.
FILES = {
    "seen": [
        ("general/ioctl/wdm", "sys/sioctl.c"),
        ("general/ioctl/kmdf", "sys/nonpnp.c"),
        ("general/event", "wdm/event.c"),
        ("general/cancel", "sys/cancel.c"),
        ("general/echo/kmdf", "driver/AutoSync/queue.c"),
        ("filesys/miniFilter/scanner", "filter/scanner.c"),
        ("filesys/miniFilter/minispy", "filter/minispy.c"),
        ("network/ndis/ndisprot/6x", "sys/recv.c"),
    ],
    "unseen": [
        ("filesys/miniFilter/delete", "delete.c"),
        ("filesys/miniFilter/swapBuffers", "swapBuffers.c"),
        ("network/trans/ddproxy", "sys/DD_proxy.c"),
        ("network/trans/msnmntr", "sys/msnmntr.c"),
        ("powerlimit/plclient", "plclient.c"),
        ("serial/serenum", "enum.c"),
    ],
}
FREE = r"^[ \t]*(?P<at>ExFreePool\w*\s*\([^;]*;)"
CONDITION = r"(?:[^()]|\([^()]*\))*"
# A pattern, and what becomes of its group `at`.
BUGS = {
    "a free made twice": (FREE, "{{ {0} {0} }}"),
    "a free removed": (FREE, ";"),
    "an allocation's NULL test disabled": (
        r"\bExAllocatePool\w*\s*\([^;]*;\s*"
        r"if\s*\((?P<at>\s*(?:![\w>.*-]+|NULL\s*==[^()|&]+|[^()|&]+==\s*NULL)\s*)\)",
        "FALSE",
    ),
    "a length test disabled": (
        rf"^[ \t]*if\s*\((?P<at>[^()|&]*(?:Length|Size)\s*<\s*sizeof{CONDITION})\)",
        "FALSE",
    ),
    "a spin lock's release removed": (r"^[ \t]*(?P<at>KeRelease\w*SpinLock\w*\s*\([^;]*;)", ";"),
    "a probe removed": (r"^[ \t]*(?P<at>ProbeFor(?:Read|Write)\s*\([^;]*;)", ";"),
}
HARMLESS = "harmless: comments added, or a variable renamed"
OUTCOMES = ("blocked", "warned", "passed")


def edits(text: str) -> Iterator[tuple[str, int, str]]:
    """Each edit's kind, its line and the file's new text."""
    for kind, (pattern, replacement) in BUGS.items():
        spans = [each.span("at") for each in re.finditer(pattern, text, re.MULTILINE)]
        for start, end in sorted({*spans[:1], *spans[-1:]}):
            mutated = text[:start] + replacement.format(text[start:end]) + text[end:]
            yield kind, text.count("\n", 0, start) + 1, mutated
    yield HARMLESS, 0, re.sub(r"(?m)^\{$", "{\n    // Reviewed.", text)
    variable = Counter(re.findall(r"(?m)^\s+NTSTATUS\s+(\w+)\s*[;=]", text)).most_common(1)[0][0]
    yield HARMLESS, 0, re.sub(rf"(?<![\w.>]){variable}\b", "outcome", text)


def review(root: Path) -> tuple[str, float]:
    """The outcome, and the CPU seconds of the whole process."""
    command = [sys.executable, "-m", "kernforge", "--plugins", "scan,review"]
    began = os.times()
    done = subprocess.run([*command, "review", "change", "--json"], cwd=root, capture_output=True)
    seconds = sum(os.times()[2:4]) - sum(began[2:4])
    if done.returncode not in (0, 1):
        sys.exit(done.stderr.decode(errors="replace"))
    verdicts = ("needs_revision", "approved_with_warnings", "approved")
    return OUTCOMES[verdicts.index(json.loads(done.stdout)["verdict"])], seconds


def trials(sample: Path, name: str, root: Path) -> Iterator[tuple[str, int, str, float]]:
    shutil.copytree(sample, root)
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "sample"]):
        subprocess.run([*git, *words], cwd=root, check=True, capture_output=True)
    for kind, line, text in edits((root / name).read_text("latin-1")):
        (root / name).write_text(text, "latin-1")
        shutil.rmtree(root / ".kernforge", ignore_errors=True)  # or an earlier blocker would stand
        yield kind, line, *review(root)


def measure(checkout: Path, group: str, scratch: Path) -> None:
    counts: Counter[tuple[str, str]] = Counter()
    times = []
    for number, (folder, name) in enumerate(FILES[group]):
        root = scratch / f"{group}-{number}"
        for kind, line, outcome, seconds in trials(checkout / folder, name, root):
            counts[kind, outcome] += 1
            times.append(seconds)
            if outcome != ("passed" if kind == HARMLESS else "blocked"):
                echo(f"{outcome}: {folder}/{name}:{line}: {kind}")
    rows = [(kind, *(counts[kind, each] for each in OUTCOMES)) for kind in (*BUGS, HARMLESS)]
    echo(table((f"{group} files", *OUTCOMES), rows))
    echo(f"{min(times):.1f} to {max(times):.1f} s of CPU a review\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--files", choices=FILES)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ |= {"KERNFORGE_HOME": f"{scratch}/home", "KERNFORGE_JOBS": "1"}
        for group in [arguments.files] if arguments.files else FILES:
            measure(arguments.checkout, group, Path(scratch))


if __name__ == "__main__":
    main()
