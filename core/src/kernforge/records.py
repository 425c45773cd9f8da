"""Records that several plugins read and write. They are the bus between features."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal, get_args

from attrs import field, frozen

from kernforge.ids import new_id
from kernforge.serial import from_data, to_data
from kernforge.storage import Record, now

Severity = Literal["low", "medium", "high", "critical"]
Confidence = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)

# The statuses of a finding that needs no more work.
CLOSED = ("fixed", "stale", "source-false-positive")

FINDINGS = "findings"
EVIDENCE = "evidence"


@frozen
class Step:
    """One point on the path to a finding."""

    file: str
    line: int
    function: str
    note: str


@frozen
class Finding:
    """A bug in the user's source. `file` is relative to the workspace where it lies inside it."""

    id: str
    slug: str
    bug_class: str = field(metadata={"json": "class"})
    severity: Severity
    confidence: Confidence
    file: str
    line: int
    function: str
    message: str
    trace: tuple[Step, ...] = ()
    counterexample: Mapping[str, int | str] = field(factory=dict)
    cwe: int = 0
    fix: str = ""
    status: str = "pending"
    status_reason: str = ""

    def record(self) -> Record:
        labels = {
            "slug": self.slug,
            "class": self.bug_class,
            "severity": self.severity,
            "status": self.status,
            "file": self.file,
            "function": self.function,
        }
        return Record(
            FINDINGS,
            self.id,
            to_data(self),
            labels=tuple(f"{key}:{value}" for key, value in labels.items()),
            text=f"{self.function} {self.message}",
            score=SEVERITIES.index(self.severity),
        )

    @classmethod
    def of(cls, record: Record) -> Finding:
        return from_data(record.data, cls, f"stored finding {record.id}")


def artifact_names(paths: Iterable[str]) -> tuple[str, ...]:
    """What artifacts are found by: each path, with forward slashes, and its file name."""
    whole = [path.replace("\\", "/") for path in paths]
    return tuple(dict.fromkeys([*whole, *(path.rpartition("/")[2] for path in whole)]))


@frozen
class Evidence:
    """Something that was observed: a verification result, a crash, a snapshot, an override."""

    summary: str
    kind: str = "note"
    category: str = ""
    subject: str = ""
    outcome: str = ""
    severity: str = ""
    signal: str = ""
    risk: int = 0
    tags: tuple[str, ...] = ()
    artifacts: tuple[str, ...] = ()
    attributes: Mapping[str, Any] = field(factory=dict)
    id: str = field(factory=lambda: new_id("ev", 8))
    created_at: str = field(factory=now)

    def record(self) -> Record:
        """Labels are lower case, so that queries can ignore case."""
        pairs = [
            ("kind", self.kind),
            ("category", self.category),
            ("subject", self.subject),
            ("outcome", self.outcome),
            ("severity", self.severity),
            ("signal", self.signal),
            *(("tag", tag) for tag in self.tags),
            *(("artifact", artifact) for artifact in artifact_names(self.artifacts)),
        ]
        return Record(
            EVIDENCE,
            self.id,
            to_data(self),
            labels=tuple(f"{key}:{value.lower()}" for key, value in pairs if value),
            text=f"{self.subject} {self.summary}".strip(),
            score=self.risk,
            created_at=self.created_at,
        )

    @classmethod
    def of(cls, record: Record) -> Evidence:
        return from_data(record.data, cls, f"stored evidence {record.id}")
