"""Reads `evidence.json` and `persistent-memory.json` of the original Kernforge.

Each row is also kept whole under `attributes.original`, so no field is lost.
"""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

from attrs import field, frozen

from kernforge import KernforgeError
from kernforge.records import Evidence
from kernforge.serial import from_data
from kernforge.storage import Record
from kernforge.times import stamp
from kernforge_evidence.remembered import Memory

Row = Mapping[str, Any]


@frozen
class _EvidenceRow:
    id: str
    created_at: str
    kind: str
    category: str = ""
    subject: str = ""
    outcome: str = ""
    severity: str = ""
    signal_class: str = ""
    risk_score: int = 0
    verification_summary: str = ""
    tags: tuple[str, ...] = ()
    attributes: Mapping[str, Any] = field(factory=dict)


@frozen
class _MemoryRow:
    id: str
    created_at: str
    request: str = ""
    reply: str = ""
    summary: str = ""
    importance: Literal["low", "medium", "high"] = "medium"
    trust: Literal["tentative", "confirmed"] = "tentative"
    verification_summary: str = ""
    verification_categories: tuple[str, ...] = ()
    verification_tags: tuple[str, ...] = ()
    verification_artifacts: tuple[str, ...] = ()
    verification_failures: tuple[str, ...] = ()
    verification_severities: tuple[str, ...] = ()
    verification_signals: tuple[str, ...] = ()
    verification_max_risk: int = 0
    files: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()


def records(
    rows: Sequence[Any], source: str, workspace: str | None, *, named: bool
) -> list[Record]:
    """The rows of one `workspace`, or of all with None. `named` means that the user typed it."""
    if not all(isinstance(row, dict) for row in rows):
        raise KernforgeError(f"{source}: expected a list of objects")
    counts = Counter(str(row.get("workspace") or "") for row in rows)
    known = set(map(_place, counts))
    if workspace is not None and _place(workspace) not in known:
        if (named and known) or len(known) > 1:
            listed = ", ".join(f"{name} ({count})" for name, count in counts.most_common(20))
            raise KernforgeError(
                f"{source} has nothing for {workspace}."
                f" Give --all, or --project and one of: {listed}"
            )
        workspace = None  # one project, since moved
    return [
        _record(row, f"{source}, record {number}")
        for number, row in enumerate(rows, 1)
        if workspace is None or _place(str(row.get("workspace") or "")) == _place(workspace)
    ]


def _place(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/")).lower()


def time_of(text: object, source: str) -> str:
    try:
        return stamp(datetime.fromisoformat(str(text)))
    except (ValueError, OverflowError):
        raise KernforgeError(f"{source}: {text!r:.60} is not a time") from None


def _record(row: Row, source: str) -> Record:
    filled = {key: value for key, value in row.items() if value not in (None, "")}
    for risk in (filled.get("risk_score"), filled.get("verification_max_risk")):
        if isinstance(risk, int) and not 0 <= risk <= 100:
            raise KernforgeError(f"{source}: a risk is a number from 0 to 100")
    if "kind" in row:
        return _evidence(from_data(filled, _EvidenceRow, source), row, source).record()
    if not filled.keys() & {"summary", "request", "reply"}:
        raise KernforgeError(f"{source}: it is neither evidence (no kind) nor memory (no summary)")
    return _memory(from_data(filled, _MemoryRow, source), row, source).record()


def _evidence(old: _EvidenceRow, row: Row, source: str) -> Evidence:
    return Evidence(
        old.verification_summary or old.subject,
        kind=old.kind,
        category=old.category,
        subject=old.subject,
        outcome=old.outcome,
        severity=old.severity,
        signal=old.signal_class,
        risk=old.risk_score,
        tags=old.tags,
        artifacts=(old.subject,) if old.kind == "verification_artifact" else (),
        attributes={**old.attributes, "original": row},
        id=old.id,
        created_at=time_of(old.created_at, source),
    )


def _memory(old: _MemoryRow, row: Row, source: str) -> Memory:
    details = (old.request, old.reply, old.verification_summary, " ".join(old.keywords))
    return Memory(
        old.summary or old.request or old.reply,
        kind="turn",
        detail="\n".join(filter(None, details)),
        importance=old.importance,
        trust=old.trust,
        outcome="failed" if old.verification_failures else "",
        risk=old.verification_max_risk,
        categories=old.verification_categories,
        severities=old.verification_severities,
        signals=old.verification_signals,
        tags=old.verification_tags,
        artifacts=tuple(dict.fromkeys(old.verification_artifacts + old.files)),
        failures=old.verification_failures,
        attributes={"original": row},
        id=old.id,
        created_at=time_of(old.created_at, source),
    )
