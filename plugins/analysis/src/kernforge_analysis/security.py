"""The security overlay: sensitive calls that untrusted input reaches, and known findings."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from kernforge import log
from kernforge.app import App
from kernforge.records import CLOSED, FINDINGS, SEVERITIES, Finding
from kernforge.storage import Query
from kernforge_analysis.entries import Entries
from kernforge_analysis.model import Exposure
from kernforge_analysis.project import Project, reach, to_start

# Most dangerous first.
CATEGORIES = ("execute", "privileged", "memory", "handle", "game-state", "rpc", "telemetry")


def exposures(project: Project, entries: Entries) -> tuple[Exposure, ...]:
    """Each with the shortest chain from an entry point. A call path is not a flow of data."""
    untrusted = entries.that_are("untrusted")
    tree = reach(project.index.callees, untrusted)
    found = []
    for number in tree.keys() & project.notable.keys():
        calls = project.notable[number]
        path = to_start(tree, number)[::-1]
        along = (project.notable.get(each, {}).get("check") for each in path)
        checks = tuple(dict.fromkeys(check[0] for check in along if check))
        found += [
            Exposure(label, call[0], untrusted[path[0]], checks, project.chain(path, call))
            for label, call in calls.items()
            if label in CATEGORIES
        ]
    found.sort(
        key=lambda e: (
            CATEGORIES.index(e.category),
            len(e.chain),
            e.chain[-1].file,
            e.chain[-1].line,
        )
    )
    return tuple(found)


def stored_findings(app: App, project: Project) -> tuple[Finding, ...]:
    return _open(project, [Finding.of(record) for record in app.storage.find(Query(FINDINGS))])


def fresh_findings(app: App, project: Project, paths: Sequence[Path]) -> tuple[Finding, ...]:
    """Run every analyzer. What is stored says which findings have been closed or confirmed."""
    found: dict[str, Finding] = {}
    for analyzer in app.analyzers():
        try:
            found |= {finding.id: finding for finding in analyzer.run(paths)}
        except Exception as error:  # a neighbour's fault costs its findings, not the whole map
            log.warning(f"the analyzer {analyzer.name} failed: {error}")
            project.skipped[f"analyzer {analyzer.name}"] = f"it failed: {error}"
    stored = map(Finding.of, app.storage.find(Query(FINDINGS)))
    found |= {each.id: each for each in stored if each.id not in found or each.status != "pending"}
    return _open(project, list(found.values()))


def _open(project: Project, findings: list[Finding]) -> tuple[Finding, ...]:
    own = (f for f in findings if f.file in project.index.files and f.status not in CLOSED)
    return tuple(sorted(own, key=lambda f: (-SEVERITIES.index(f.severity), f.file, f.line, f.id)))
