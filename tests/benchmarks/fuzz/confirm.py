"""How many known bugs a native run confirms, and whether any is confirmed again once it is fixed.

    python tests/benchmarks/fuzz/confirm.py pairs FOLDER [--seconds 3]
    python tests/benchmarks/fuzz/confirm.py tree FOLDER TRUTH --entry FUNCTION --fixed-by MACRO

`pairs` takes a truth.json and, for each of its entries, a folder with bad.c and good.c. `tree`
takes a driver in which a macro fixes the `bugs` that TRUTH lists. It fuzzes the entry point, and
then each function whose bug that run missed. Both execute a copy of the code.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# A run names what went wrong, and a truth file why.
SYMPTOMS = {
    "integer-overflow": ["buffer-length"],
    "infoleak": ["buffer-length"],
    "use-after-free": ["double-free"],
    "double-free": ["use-after-free"],
    "type-confusion": ["access-check"],
    "uninitialized": ["infoleak", "type-confusion"],
}


def fuzz(root: Path, function: str, seconds: int, *options: str) -> list[dict]:
    """The plausible crashes of one run of the command."""
    command = [sys.executable, "-m", "kernforge", "-C", root, "--plugins", "fuzz", "fuzz-func"]
    command += [function, "--native", "--seconds", str(seconds), "--json", *options]
    started = time.monotonic()
    native = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["native"]
    crashes = [each for each in native["crashes"] if each["feasibility"] == "target_plausible"]
    classes = ", ".join(sorted({each["class"] for each in crashes}))
    took = time.monotonic() - started
    print(f"{function} {' '.join(options)}: {native['status']} in {took:.0f} s", end=" ")
    print(f"({len(crashes)}: {classes})" if crashes else "", flush=True)
    return crashes


def shows(crashes: list[dict], bug: dict) -> bool:
    classes = [bug["class"], *SYMPTOMS.get(bug["class"], [])]
    return any(
        crash["class"] in classes and frame["function"] in bug["functions"]
        for crash in crashes
        for frame in (crash, *crash["stack"])
    )


def pairs(options: argparse.Namespace, scratch: Path) -> None:
    bugs = json.loads((options.folder / "truth.json").read_text("utf-8"))
    confirmed = false = 0
    for bug in bugs:
        crashes = {}
        for name in ("bad.c", "good.c"):
            root = scratch / bug["pair"] / name
            root.mkdir(parents=True)
            shutil.copy(options.folder / bug["pair"] / name, root)
            crashes[name] = fuzz(root, bug["functions"][-1], options.seconds, "--file", name)
        confirmed += shows(crashes["bad.c"], bug)
        false += bool(crashes["good.c"])
    print(f"{confirmed} of {len(bugs)} confirmed; {false} of the fixed drivers crashed")


def tree(options: argparse.Namespace, scratch: Path) -> None:
    root = shutil.copytree(options.folder, scratch / "tree")
    bugs = json.loads(options.truth.read_text("utf-8"))["bugs"]
    first = fuzz(root, options.entry, options.seconds)
    missed = [bug["functions"][-1] for bug in bugs if not shows(first, bug)]
    later = [crash for name in missed for crash in fuzz(root, name, options.seconds)]
    fixed = [
        crash
        for name in (options.entry, *missed)
        for crash in fuzz(root, name, options.seconds, "-D", options.fixed_by)
    ]
    found = sum(shows(first + later, bug) for bug in bugs)
    print(f"{found} of {len(bugs)} confirmed, {len(bugs) - len(missed)} of them by the first run")
    again = [bug["functions"][-1] for bug in bugs if shows(fixed, bug)]
    print(f"with -D {options.fixed_by}, {len(again)} have a crash of their class:", *again)
    for crash in {(each["file"], each["line"]): each for each in fixed}.values():
        print(f"    still {crash['class']} at {crash['file']}:{crash['line']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for measure, seconds in ((pairs, 3), (tree, 30)):
        command = commands.add_parser(measure.__name__)
        command.set_defaults(measure=measure)
        command.add_argument("folder", type=Path)
        command.add_argument("--seconds", type=int, default=seconds)
    command.add_argument("truth", type=Path)
    command.add_argument("--entry", required=True)
    command.add_argument("--fixed-by", required=True)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        options.measure(options, Path(scratch))


if __name__ == "__main__":
    main()
