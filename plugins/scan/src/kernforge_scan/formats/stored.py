"""Stored findings, runs and rules for a terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from kernforge.output import badge, listed, plain, table
from kernforge_scan.formats import text, words
from kernforge_scan.workflow.model import Listing, Shown, Status
from kernforge_scan.workflow.sources import Sources

if TYPE_CHECKING:
    from kernforge_scan.rules import Rule
    from kernforge_scan.workflow.explaining import Explanation


def listing(result: Listing) -> str:
    rows = [
        (f.id, badge(f.severity), plain(f.status), f.slug, plain(f"{f.file}:{f.line}"))
        for f in result.findings
    ]
    lines = [table(("id", "severity", "status", "rule", "place"), rows), ""] if rows else []
    lines.append(f"{words.tally(result.findings)}.")
    if result.hidden:
        lines.append(f"Not shown: {words.hidden(result.hidden)}.")
    return "\n".join([*lines, f"Next: {result.next}"])


def shown(result: Shown, sources: Sources) -> str:
    lines = [text.finding(result.finding, None if result.stale_reason else sources, ""), ""]
    if result.stale_reason:
        lines += [f"No source is shown: {plain(result.stale_reason)}.", ""]
    if result.history:
        rows = [(_time(each.at), plain(each.status), plain(each.reason)) for each in result.history]
        lines += [table(("when (UTC)", "status", "reason"), rows), ""]
    return "\n".join([*lines, f"Next: {result.next}"])


def verdict(result: Shown) -> str:
    found = result.finding
    state = ": ".join(filter(None, (found.status, found.status_reason)))
    where = f"{found.slug} at {found.file}:{found.line}"
    return plain(f"{found.id} ({where})\nis {state}\nNext: {result.next}")


def status(result: Status) -> str:
    if not result.runs and not any(result.statuses.values()):
        return f"Nothing has been scanned here yet.\nNext: {result.next}"
    live = [f"{count} {badge(severity)}" for severity, count in result.open.items() if count]
    stored = [f"{count} {name}" for name, count in result.statuses.items() if count]
    lines = [f"Open:   {', '.join(live) or 'none'}", f"Stored: {', '.join(stored) or 'none'}", ""]
    if result.runs:
        rows = [
            (run.id, len(run.findings), run.stats.files, run.skipped, _scope(run.paths))
            for run in result.runs
        ]
        lines += [table(("run (UTC)", "findings", "files", "skipped", "scope"), rows), ""]
        lines.append(f"Latest report: {result.runs[0].folder}/report.md")
    return "\n".join([*lines, f"Next: {result.next}"])


def explanation(result: Explanation, *, brief: bool) -> str:
    if brief:
        rows = [(rule.slug, badge(rule.severity), rule.title) for rule in result.rules]
        body = table(("rule", "severity", "finds"), rows)
    else:
        body = "\n\n".join(map(_rule, result.rules))
    return f"{body}\n\nNext: {result.next}"


def _rule(rule: Rule) -> str:
    facts = {
        "class": f"{rule.bug_class}, {rule.severity} severity",
        "why": rule.why,
        "fix": rule.fix,
        "CWE": words.cwe_address(rule.cwe) if rule.cwe else "",
        "ignore": f"// kernforge-ignore {rule.slug}: REASON",
    }
    lines = [f"  {label + ':':8}{text.wrap(fact, 10)}" for label, fact in facts.items() if fact]
    return "\n".join([click.style(f"{rule.slug}: {rule.title}", bold=True), *lines])


def _time(stamp: str) -> str:
    return stamp[:19].replace("T", " ")


def _scope(paths: tuple[str, ...]) -> str:
    return plain(listed(paths, 2)) or "the workspace"
