"""The failures that no later pass has cancelled.

Finding them takes the whole history of evidence, which would make every push slower than the
last. So they are kept in a small index that reads only the records added since its last use. The
index is disposable: it is rebuilt, as far back as rules look, when it is damaged or when the count
of records shows that older ones were imported or pruned.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from attrs import frozen

from kernforge import KernforgeError, globs, paging
from kernforge.records import EVIDENCE
from kernforge.storage import Query, Record, Storage, now
from kernforge_policy.model import time_after
from kernforge_policy.rules import Match

_CANCELLING = ("passed", "resolved")
_SCHEMA = """
CREATE TABLE IF NOT EXISTS seen (cursor, id, older);
CREATE TABLE IF NOT EXISTS reach (since);
CREATE TABLE IF NOT EXISTS failures (
    id PRIMARY KEY, key, at, category, signal, severity, risk, tags, subject, summary);
CREATE INDEX IF NOT EXISTS by_key ON failures (key);
CREATE INDEX IF NOT EXISTS by_time ON failures (at);
CREATE INDEX IF NOT EXISTS by_category ON failures (category, at);
CREATE INDEX IF NOT EXISTS by_severity ON failures (category, severity, at);
CREATE INDEX IF NOT EXISTS by_signal ON failures (signal, at);
"""


@frozen
class Failure:
    id: str
    category: str
    severity: str
    subject: str
    summary: str


class OpenFailures:
    """`recent` is the time from which failures count, for a match that names no age."""

    def __init__(self, storage: Storage, path: Path, recent: str) -> None:
        self._recent = recent
        self._storage = storage
        self._path = path
        self._current = False

    def find(self, match: Match, limit: int) -> list[Failure]:
        """The newest that each meet all of the match's evidence conditions."""
        hours = match.max_evidence_age_hours
        since = self._recent if hours is None else time_after(-hours)
        try:
            try:
                return self._find(match, since, limit)
            except sqlite3.OperationalError:  # busy or unwritable, not damaged
                raise
            except sqlite3.DatabaseError:
                self._path.unlink(missing_ok=True)
                self._current = False
                return self._find(match, since, limit)
        except sqlite3.Error as error:
            raise KernforgeError(
                f"cannot use {self._path}, which may be deleted: {error}"
            ) from None

    def _find(self, match: Match, since: str, limit: int) -> list[Failure]:
        with closing(sqlite3.connect(self._path, timeout=120)) as index:
            index.executescript(_SCHEMA)
            with index:
                index.execute("BEGIN IMMEDIATE")
                reaches = index.execute("SELECT 1 FROM reach WHERE since <= ?", [since]).fetchall()
                if not (reaches and (self._current or self._catch_up(index))):
                    self._rebuild(index, min(since, self._recent))
            self._current = True
            return list(islice(_matching(index, match, since), limit))

    def _catch_up(self, index: sqlite3.Connection) -> bool:
        for cursor, last_id, older in index.execute("SELECT * FROM seen").fetchall():
            query = Query(EVIDENCE, since=cursor, order="oldest", limit=paging.PAGE)
            fresh = self._storage.find(query)
            total = self._storage.count(Query(EVIDENCE))
            if total - len(fresh) == older and any(record.id == last_id for record in fresh):
                _apply(index, fresh)
                if len(fresh) > 1:
                    _mark(index, fresh, total)
                return True
        return False

    def _rebuild(self, index: sqlite3.Connection, since: str) -> None:
        index.execute("DELETE FROM failures")
        index.execute("DELETE FROM reach")
        index.execute("INSERT INTO reach VALUES (?)", [since])
        # Counted first: a record that arrives meanwhile then costs a rebuild, and is never missed.
        total = self._storage.count(Query(EVIDENCE))
        newest = self._storage.find(Query(EVIDENCE, limit=1))
        cursor = min([now(), *(record.created_at for record in newest)])
        outcomes = (tuple(f"outcome:{each}" for each in ("failed", *_CANCELLING)),)
        for page in paging.pages(self._storage, Query(EVIDENCE, any_labels=outcomes, since=since)):
            _apply(index, page)
        _mark(index, self._storage.find(Query(EVIDENCE, since=cursor, order="oldest")), total)


def _mark(index: sqlite3.Connection, tail: Sequence[Record], total: int) -> None:
    """Remember how far `tail`, the newest of `total` records, reached. Future dates don't count."""
    index.execute("DELETE FROM seen")
    moment = now()
    if past := [record for record in tail if record.created_at <= moment]:
        last = past[-1]
        older = total - sum(record.created_at >= last.created_at for record in tail)
        index.execute("INSERT INTO seen VALUES (?, ?, ?)", (last.created_at, last.id, older))


def _apply(index: sqlite3.Connection, records: Sequence[Record]) -> None:
    names = ("outcome", "category", "signal", "severity", "subject")
    for record in records:
        outcome, category, signal, severity, subject = (
            str(record.data.get(name, "")).lower() for name in names
        )
        tags = [label[4:] for label in record.labels if label.startswith("tag:")]
        key = json.dumps([subject, signal, "" if subject else category])
        if outcome in _CANCELLING:
            index.execute(
                "DELETE FROM failures WHERE key = ? AND +at < ?", (key, record.created_at)
            )
        elif outcome == "failed" and "summary" not in tags:  # a summary repeats other records
            facts = (category, signal, severity, record.score, json.dumps(tags))
            words = (record.data.get("subject", ""), record.data.get("summary", ""))
            shown = (str(each)[:300].encode(errors="replace").decode() for each in words)
            index.execute(
                "INSERT OR REPLACE INTO failures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (record.id, key, record.created_at, *facts, *shown),
            )


def _matching(index: sqlite3.Connection, match: Match, since: str) -> Iterator[Failure]:
    tests = ["at >= ?", "risk >= ?"]
    values: list[object] = [since, max(0, min(match.min_evidence_risk_score or 0, 1 << 30))]
    for test, wanted in (
        ("category IN ({})", match.evidence_categories),
        ("signal IN ({})", match.signal_classes),
        ("severity IN ({})", match.evidence_severities),
        ("'failed' IN ({})", match.evidence_outcomes),
        ("EXISTS (SELECT 1 FROM json_each(tags) WHERE value IN ({}))", match.evidence_tags),
    ):
        if wanted:
            tests.append(test.format(", ".join("?" * len(wanted))))
            values += [each.strip().lower() for each in wanted]
    columns = "id, category, severity, subject, summary"
    sql = f"SELECT {columns} FROM failures WHERE {' AND '.join(tests)} ORDER BY at DESC"
    for failure in (Failure(*row) for row in index.execute(sql, values)):
        if not match.evidence_subjects or globs.matches(match.evidence_subjects, [failure.subject]):
            yield failure
