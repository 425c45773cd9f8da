"""Ranks the functions worth fuzzing. Every point of a score has a stated reason."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from kernforge.app import App
from kernforge.records import EVIDENCE, SEVERITIES, Evidence, Finding
from kernforge.storage import Query
from kernforge_analysis.entries import Entries
from kernforge_analysis.model import Ioctl, Rpc, Target
from kernforge_analysis.project import Project, reach

_CALL_POINTS = {"execute": 20, "privileged": 20, "memory": 15, "handle": 10, "game-state": 10}
# Both are for text in lower case: a search that ignores case is several times slower.
_BUFFER_AND_LENGTH = re.compile(
    r"(?:buf|data|bytes|packet|payload|msg|message)\w*\s*,[^,()]*(?:len|size|count|cb)"
    r"|\[\]byte|byte\[\]|&\[u8\]|: bytes|tarray<uint8>"
)
_PARSER = re.compile(r"parse|decode|deserial|unmarshal|unpack|decompress")

# A function, its points and their reason.
_Reason = tuple[int, int, str]


def coverage_gaps(app: App) -> list[Evidence]:
    """The newest word on each function, unless that says the gap is closed."""
    records = app.storage.find(Query(EVIDENCE, labels=("kind:fuzz_coverage_gap",), order="oldest"))
    newest = {(e.subject, e.attributes.get("file") or ""): e for e in map(Evidence.of, records)}
    return [each for each in newest.values() if each.subject and each.outcome != "passed"]


def fuzz_targets(
    project: Project,
    entries: Entries,
    ioctls: Sequence[Ioctl],
    rpcs: Sequence[Rpc],
    findings: Sequence[Finding],
    gaps: Sequence[Evidence],
) -> tuple[Target, ...]:
    reasons: dict[int, dict[str, int]] = {}
    for number, points, reason in (
        *_exposure(project, entries),
        *_control_codes(project, ioctls),
        *_remote_calls(project, rpcs),
        *_findings(project, findings),
        *_gaps(project, gaps),
    ):
        reasons.setdefault(number, {})[reason] = points
    for label, points in _CALL_POINTS.items():
        makers = [number for number, calls in project.notable.items() if label in calls]
        for number, via in reach(project.index.callers, makers).items():
            if number in reasons:
                reason = (
                    f"calls {project.notable[number][label][0]}"
                    if via is None
                    else f"reaches {label} calls"
                )
                reasons[number][reason] = points if via is None else points * 2 // 3
    targets = (
        Target(sum(why.values()), tuple(sorted(why, key=lambda r: -why[r])), project.cite(number))
        for number, why in reasons.items()
    )
    return tuple(sorted(targets, key=lambda each: (-each.score, each.at.file, each.at.line)))


def _exposure(project: Project, entries: Entries) -> Iterator[_Reason]:
    untrusted = entries.that_are("untrusted")
    reached = reach(project.index.callees, untrusted)
    for number, role in untrusted.items():
        yield number, 30, f"entry point ({role})"
    for number, symbol in enumerate(project.symbols):
        exposed = number in reached
        parses = symbol.kind == "function" and _PARSER.search(symbol.name.lower())
        parameters = symbol.signature.partition("(")[2]
        if (exposed or parses) and _BUFFER_AND_LENGTH.search(parameters.lower()):
            yield number, 15 if parses else 10, "parses a buffer" if parses else "takes a buffer"
            if exposed and number not in untrusted:
                yield number, 15, "reached from an entry point"


def _control_codes(project: Project, ioctls: Sequence[Ioctl]) -> Iterator[_Reason]:
    for ioctl in ioctls:
        number = project.index.function_at(ioctl.handler_file, ioctl.handler_line)
        if number is None:
            continue
        yield number, 10, "handles an IOCTL"
        if ioctl.method == "METHOD_NEITHER":
            yield number, 20, "METHOD_NEITHER"
        if ioctl.access == "FILE_ANY_ACCESS":
            yield number, 5, "FILE_ANY_ACCESS"
        if not (ioctl.input_length or ioctl.output_length):
            yield number, 5, "no length test seen"


def _remote_calls(project: Project, rpcs: Sequence[Rpc]) -> Iterator[_Reason]:
    for rpc in rpcs:
        at = rpc.implementation
        number = project.index.function_at(at.file, at.line) if at else None
        if number is not None and rpc.direction == "Server" and rpc.validation != "checked":
            yield number, 20, "its arguments are not validated"


def _findings(project: Project, findings: Sequence[Finding]) -> Iterator[_Reason]:
    seen = set()
    for finding in findings:  # the most severe first
        number = project.index.function_at(finding.file, finding.line)
        if number is not None and number not in seen:
            seen.add(number)
            points = 25 + 15 * SEVERITIES.index(finding.severity)
            yield number, points, f"{finding.severity} finding ({finding.bug_class})"


def _gaps(project: Project, gaps: Sequence[Evidence]) -> Iterator[_Reason]:
    for gap in gaps:
        numbers = project.index.find(gap.subject)
        here = [n for n in numbers if project.symbols[n].file == gap.attributes.get("file")]
        yield from ((number, 40, "coverage gap in a fuzz run") for number in here or numbers)
