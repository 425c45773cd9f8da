"""Wording that every format shares."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby

from kernforge.output import counted
from kernforge.records import SEVERITIES, Finding, Step
from kernforge_scan.workflow.model import Notice, Stats

_HIDDEN = {
    "known": "not new",
    "dismissed": "dismissed (--show-dismissed)",
    "confidence": "less sure (--min-confidence low)",
    "surface": "surface (--surface)",
    "filter": "filtered out",
    "limit": "past the limit (--limit)",
    "closed": "fixed (--status fixed)",
}


def value(number: int | str) -> str:
    """Small numbers in decimal, codes and addresses in hex, and sizes in both."""
    if isinstance(number, str) or number < 16:
        return str(number)
    return f"0x{number:X}" if number > 0xFFFF else f"{number} (0x{number:X})"


def trigger(finding: Finding) -> list[str]:
    return [f"{name} = {value(number)}" for name, number in finding.counterexample.items()]


def headline(finding: Finding) -> str:
    values = ", ".join(trigger(finding))
    return f"{finding.message.rstrip('.')}." + (f" Triggered by {values}." if values else "")


def steps(finding: Finding) -> Sequence[Step]:
    """At least one, and the turns of a loop once."""
    only = Step(finding.file, finding.line, finding.function, finding.message)
    return [step for step, _ in groupby(finding.trace)] or [only]


def note(step: Step) -> str:
    """Beside its line of code, a request's parameter needs only its last name."""
    return re.sub(r"\b\w+->Parameters\.DeviceIoControl\.", "", step.note)


def cwe_address(number: int) -> str:
    return f"https://cwe.mitre.org/data/definitions/{number}.html"


def tally(findings: Sequence[Finding]) -> str:
    if not findings:
        return "No findings"
    counts = Counter(finding.severity for finding in findings)
    parts = (f"{counts[each]} {each}" for each in reversed(SEVERITIES) if counts[each])
    return f"{counted(len(findings), 'finding')} ({', '.join(parts)})"


def coverage(stats: Stats) -> str:
    return (
        f"{counted(stats.files, 'file')}, {counted(stats.lines, 'line')}, "
        f"{stats.functions_analyzed:,} of {counted(stats.functions, 'function')} analysed"
    )


def hidden(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{counts[key]:,} {text}" for key, text in _HIDDEN.items() if key in counts)


def notice(each: Notice) -> str:
    place = f"{each.file}:{each.line}" if each.line else each.file
    return ": ".join(filter(None, (place, each.function, each.reason)))
