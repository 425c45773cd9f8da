"""Results, worded for a terminal."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from kernforge.dashboard import table_text
from kernforge.output import counted, plain, table
from kernforge.records import Evidence
from kernforge.serial import to_data
from kernforge_evidence.dashboards import evidence_table, memory_table
from kernforge_evidence.evidence import Added, Found, Pruned
from kernforge_evidence.memory import Recalled, Saved
from kernforge_evidence.remembered import Memory
from kernforge_evidence.transfer import Exported, Imported


def _ending(next: str, *lines: str) -> str:
    return "\n".join((*filter(None, lines), "", f"Next: {plain(next)}"))


def _share(shown: int, total: int) -> str:
    return f"Showing {shown:,} of {total:,}; --limit 0 shows all." if shown < total else ""


def added(result: Added) -> str:
    return _ending(result.next, f"Recorded {result.id}")


def found(result: Found) -> str:
    rows = table_text(evidence_table("", result.records, "No evidence matches."))
    return _ending(result.next, rows, _share(len(result.records), result.total))


def memories(result: Recalled) -> str:
    rows = table_text(memory_table("", result.records, "No memory matches."))
    return _ending(result.next, rows, _share(len(result.records), result.total))


def lessons(result: Recalled) -> str:
    """In full, since a lesson cut short is no use."""
    lines = [
        plain(f"- [{one.kind}, {one.trust}] {one.summary} ({one.id})")
        + "".join(f"\n    {plain(line)}" for line in one.detail.splitlines())
        for one in result.records
    ]
    share = _share(len(result.records), result.total)
    return _ending(result.next, "\n".join(lines) or "No lesson matches.", share)


def saved(result: Saved) -> str:
    memory = result.memory
    again = f", seen {memory.seen:,} times" if memory.seen > 1 else ""
    state = f"{memory.id}: {memory.importance} importance, {memory.trust}{again}"
    pruned = f"auto_prune deleted {counted(result.pruned, 'old record')}." if result.pruned else ""
    return _ending(result.next, plain(state), pruned)


def forgotten(result: Saved) -> str:
    return _ending(result.next, plain(f"Deleted {result.id}"))


def pruned(result: Pruned) -> str:
    verb = "Would delete" if result.dry_run else "Deleted"
    reasons = (f"  {count:,} {reason}" for reason, count in result.reasons.items())
    head = f"{verb} {counted(result.deleted, 'record')}, leaving {result.kept:,}."
    return _ending(result.next, head, *reasons)


def imported(result: Imported) -> str:
    return _ending(
        result.next,
        f"Imported {counted(result.evidence, 'evidence record')}"
        f" and {counted(result.memory, 'memory record')}.",
        f"Already here: {result.already_here:,}" if result.already_here else "",
        *(plain(f"Left out: {what} ({count:,})") for what, count in result.left_out.items()),
    )


def exported(result: Exported) -> str:
    return _ending(
        result.next, plain(f"Wrote {counted(result.records, 'record')} to {result.path}")
    )


def record(item: Evidence | Memory) -> str:
    data = to_data(item)
    head = f"{data.pop('id')}\n{data.pop('summary')}\n{data.pop('detail', '')}".strip()
    attributes = data.pop("attributes")
    fields = table((), [*_fields(data), *_fields(attributes)])
    follow = "evidence dashboard" if isinstance(item, Evidence) else "memory dashboard"
    if isinstance(item, Memory) and item.evidence:
        follow = f"evidence show {item.evidence[-1]}"
    return _ending(f"kernforge {follow}", f"{plain(head)}\n", fields)


def _fields(data: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in data.items():
        if isinstance(value, list) and all(isinstance(each, str) for each in value):
            value = ", ".join(value)
        if value:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield plain(key), plain(text)
