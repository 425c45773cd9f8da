"""A scan as Markdown, for a run's `report.md` and a CI job's summary."""

from __future__ import annotations

from kernforge.markdown import code, prose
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
        lines += [f"- {prose(words.notice(each))}" for each in result.skipped]
    return "\n".join(lines) + "\n"


def _finding(finding: Finding) -> list[str]:
    cwe = f", CWE-{finding.cwe}" if finding.cwe else ""
    lines = [
        f"## {finding.severity}: {prose(finding.message)}",
        "",
        f"{code(f'{finding.file}:{finding.line}')} in {code(finding.function)}: "
        f"{finding.slug}{cwe}, {finding.confidence} confidence, {finding.status}, {finding.id}",
        "",
    ]
    for number, step in enumerate(words.steps(finding), 1):
        lines.append(f"{number}. {code(f'{step.file}:{step.line}')}: {prose(step.note)}")
    if finding.counterexample:
        lines += ["", f"Triggered by: {', '.join(map(code, words.trigger(finding)))}"]
    return [*lines, "", f"Fix: {prose(finding.fix)}"]
