"""Reads KERNEL's agentdb: `agent.db`, or its snapshot `agent.db.json`.

Lessons and recall aliases become memory, and the work log becomes evidence. Each row is also kept
whole under `attributes.original`. Older databases lack columns, and real ones lack some ids.
"""

from __future__ import annotations

import contextlib
import hashlib
import shutil
import sqlite3
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kernforge import KernforgeError
from kernforge.records import Evidence
from kernforge.storage import Record
from kernforge_evidence.original import Row, time_of
from kernforge_evidence.remembered import ALIAS, Memory, id_for

SQLITE_MARK = b"SQLite format 3\0"

# For each table that becomes evidence: its kind, and the columns of its subject and summary.
_LOGS = {
    "errors": ("agent_error", "tool", "error"),
    "context": ("agent_context", "type", "content"),
    "hypotheses": ("agent_hypothesis", "status", "statement"),
    "experiments": ("agent_experiment", "verdict", "method"),
}
_TABLES = ("learnings", "recall_aliases", *_LOGS)
_NO_TIME = "1970-01-01T00:00:00.000000Z"


def read_database(path: Path) -> dict[str, list[Row]]:
    """From a copy, because even reading a database in WAL mode writes beside it."""
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("", "-wal"):
            if Path(f"{path}{suffix}").exists():
                shutil.copyfile(f"{path}{suffix}", Path(folder, f"agent.db{suffix}"))
        try:
            with contextlib.closing(sqlite3.connect(Path(folder, "agent.db"))) as connection:
                return _tables(connection)
        except sqlite3.Error as error:
            raise KernforgeError(f"cannot read {path}: {error}") from None


def _tables(connection: sqlite3.Connection) -> dict[str, list[Row]]:
    connection.row_factory = sqlite3.Row
    connection.text_factory = lambda data: data.decode(errors="replace")
    listing = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE '%fts%'"
    tables: dict[str, list[Row]] = {}
    for (name,) in connection.execute(listing).fetchall():
        quoted = name.replace('"', '""')
        tables[name] = [
            {key: value for key, value in dict(row).items() if not isinstance(value, bytes)}
            for row in connection.execute(f'SELECT * FROM "{quoted}"')
        ]
    return tables


def records(tables: Any, source: str) -> tuple[list[Record], dict[str, int]]:
    """The records, and how many rows each table of telemetry or derived data holds."""
    if not isinstance(tables, Mapping) or "learnings" not in tables:
        raise KernforgeError(f"{source} is not an agentdb: it has no table of learnings")
    for name, rows in tables.items():
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise KernforgeError(f"{source}: the table {name} must be a list of objects")
    found = [_lesson(row) for row in tables["learnings"]]
    found += [_alias(row) for row in tables.get("recall_aliases", ())]
    found += [_logged(name, row) for name in _LOGS for row in tables.get(name, ())]
    left_out = {
        f"table {name}": len(rows)
        for name, rows in tables.items()
        if rows and name not in _TABLES and not name.startswith(("_", "sqlite_"))
    }
    return found, left_out


def _text(row: Row, column: str) -> str:
    return "" if row.get(column) is None else str(row[column])


def _time(row: Row, *columns: str) -> str:
    for column in columns:
        with contextlib.suppress(KernforgeError):
            return time_of(row.get(column), column)
    return _NO_TIME


def _lesson(row: Row) -> Record:
    kind, text, hits = _text(row, "type") or "lesson", _text(row, "insight"), row.get("hit_count")
    return Memory(
        text,
        kind,
        detail=_text(row, "evidence"),
        categories=(_text(row, "domain"),) if row.get("domain") else (),
        tags=("agentdb",),
        seen=1 + hits if isinstance(hits, int) else 1,
        private=_text(row, "visibility") not in ("", "agent"),
        archived=bool(row.get("archived_at")),
        attributes={"original": row},
        id=id_for(kind, text),
        created_at=_time(row, "ts"),
        last_seen=_time(row, "last_hit", "ts"),
    ).record()


def _alias(row: Row) -> Record:
    term, alias = _text(row, "term"), _text(row, "alias")
    return Memory(
        term,
        ALIAS,
        detail=alias,
        trust="confirmed",
        tags=("agentdb",),
        attributes={"original": row},
        id=id_for(ALIAS, term, alias),
        created_at=_time(row, "ts"),
    ).record()


def _logged(table: str, row: Row) -> Record:
    kind, subject, summary = _LOGS[table]
    time = _time(row, "ts", "created_at")
    key = ascii((table, _text(row, "id"), time, _text(row, summary)))
    # Not `failed`: an old tool error must not stop today's push.
    return Evidence(
        _text(row, summary),
        kind=kind,
        category=_text(row, "domain"),
        subject=_text(row, subject),
        outcome="recorded",
        tags=("agentdb",),
        artifacts=(_text(row, "file"),) if row.get("file") else (),
        attributes={"original": row},
        id=f"ev-{hashlib.sha256(key.encode()).hexdigest()[:16]}",
        created_at=time,
    ).record()
