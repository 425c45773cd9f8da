"""Workflow commands, which GitHub Actions shows beside the lines of a pull request."""

from __future__ import annotations

import os
from pathlib import Path

from kernforge.output import plain
from kernforge_scan.formats import text, words
from kernforge_scan.workflow.model import ScanResult

_LEVELS = {"critical": "error", "high": "error", "medium": "warning", "low": "notice"}


def render(result: ScanResult, root: Path) -> str:
    lines = []
    for finding in result.findings:
        steps = enumerate(words.steps(finding), 1)
        path = [f"{number}. {step.file}:{step.line}: {step.note}" for number, step in steps]
        message = "\n".join([words.headline(finding), *path, f"Fix: {finding.fix}"])
        title = finding.slug + (f" (CWE-{finding.cwe})" if finding.cwe else "")
        file = _in_checkout(root, finding.file)
        lines.append(_command(_LEVELS[finding.severity], file, finding.line, title, message))
    for each in result.warnings:
        file = _in_checkout(root, each.file)
        lines.append(_command("warning", file, each.line, "kernforge-ignore", each.reason))
    return "\n".join([*lines, text.summary(result)])


def _in_checkout(root: Path, file: str) -> str:
    """GitHub wants paths from the repository's top, and the workspace may lie below it."""
    top, path = Path(os.environ.get("GITHUB_WORKSPACE") or root).resolve(), root / file
    return path.relative_to(top).as_posix() if path.is_relative_to(top) else file


def _command(level: str, file: str, line: int, title: str, message: str) -> str:
    place = f"file={_property(file)},line={line},title={_property(title)}"
    return f"::{level} {place}::{_data(message)}"


def _data(value: str) -> str:
    return plain(value).replace("%", "%25").replace("\n", "%0A")


def _property(value: str) -> str:
    return _data(value).replace(":", "%3A").replace(",", "%2C")
