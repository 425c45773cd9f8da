"""A scan as Markdown, for a run's `report.md` and a CI job's summary."""

from __future__ import annotations

import re

from kernforge.output import plain
from kernforge.records import Finding
from kernforge_scan.formats import words
from kernforge_scan.workflow.model import ScanResult


def render(result: ScanResult) -> str:
    lines = [
        "# Source scan",
        "",
        f"{words.tally(result.findings)}: {words.coverage(result.stats)}.",
    ]
    if result.hidden:
        lines += ["", f"Not shown: {words.hidden(result.hidden)}."]
    for finding in result.findings:
        lines += ["", *_finding(finding)]
    if result.skipped:
        lines += ["", "## Skipped", ""]
        lines += [f"- {_prose(words.notice(each))}" for each in result.skipped]
    return "\n".join(lines) + "\n"


def _finding(finding: Finding) -> list[str]:
    cwe = f", CWE-{finding.cwe}" if finding.cwe else ""
    lines = [
        f"## {finding.severity}: {_prose(finding.message)}",
        "",
        f"{_code(f'{finding.file}:{finding.line}')} in {_code(finding.function)}: "
        f"{finding.slug}{cwe}, {finding.confidence} confidence, {finding.status}, {finding.id}",
        "",
    ]
    for number, step in enumerate(words.steps(finding), 1):
        lines.append(f"{number}. {_code(f'{step.file}:{step.line}')}: {_prose(step.note)}")
    if finding.counterexample:
        lines += ["", f"Triggered by: {', '.join(map(_code, words.trigger(finding)))}"]
    return [*lines, "", f"Fix: {_prose(finding.fix)}"]


def _code(text: str) -> str:
    return "`" + " ".join(plain(text).replace("`", "'").split()) + "`"


def _prose(text: str) -> str:
    """Keeps the `code` spans of a message, and lets nothing else act as markup."""
    parts = re.split(r"(?<!`)`([^`]+)`(?!`)", " ".join(plain(text).split()))
    return "".join(
        _code(part) if index % 2 else re.sub(r"[\\`*_\[\]<>&|~@#]", r"\\\g<0>", part)
        for index, part in enumerate(parts)
    )
