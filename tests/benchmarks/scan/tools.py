"""The command lines of Kernforge and of the tools that it is compared with."""

import json
import os
import shutil
import sys
from pathlib import Path

from measure import Run, measure, split_command
from trees import Json


def kernforge_command() -> list[str]:
    if override := os.environ.get("KERNFORGE"):
        return split_command(override)
    folder = Path(sys.executable).parent
    found = shutil.which("kernforge", path=folder)
    if found is None:
        sys.exit(f"there is no kernforge in {folder}: use `uv run`, or set KERNFORGE")
    return [found]


def scan(tree: Path, home: Path, *arguments: str) -> tuple[Run, Json]:
    """Scan the workspace `tree`, with personal state in `home`."""
    home.mkdir(parents=True, exist_ok=True)
    command = [*kernforge_command(), "-C", str(tree), "source-scan", "run", "--format", "json"]
    run = measure([*command, *arguments], {"KERNFORGE_HOME": str(home)})
    return run, json.loads(run.output)


def semgrep(command: list[str], rules: Path, tree: Path) -> Json:
    # Without an ignore file of its own, a tree has its test and build folders skipped.
    (tree / ".semgrepignore").touch()
    flags = ["--metrics=off", "--disable-version-check", "--no-git-ignore", "--quiet", "--json"]
    run = measure([*command, "scan", *flags, "--config", str(rules), str(tree)])
    report = json.loads(run.output)
    counts = {"findings": len(report["results"]), "files": len(report["paths"]["scanned"])}
    return run.figures() | counts


def cppcheck(command: list[str], tree: Path) -> Json:
    log = tree / "cppcheck.log"
    flags = ["--quiet", "--enable=warning", "--platform=win64", "--template={id}"]
    run = measure([*command, *flags, f"--output-file={log}", str(tree)])
    return run.figures() | {"findings": len(log.read_bytes().splitlines())}
