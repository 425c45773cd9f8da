"""The storage contract in SQL."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from kernforge.errors import ConflictError
from kernforge.redaction import redact, redact_data
from kernforge.storage import Query, Record
from kernforge_duckdb.database import connect

_COLUMNS = "collection, id, data, labels, text, score, created_at, revision"
_STRINGS = """from_json(?, '["text"]')"""
# One JSON parameter loads a batch hundreds of times faster than executemany.
_STAGE = """
CREATE TEMP TABLE incoming AS
SELECT new.collection, new.id, new.data, new.labels, new.text, new.score,
       coalesce(old.created_at, new.created_at), coalesce(old.revision, 0) + 1
FROM (SELECT unnest(from_json(?, '[{"collection": "text", "id": "text", "data": "text",
        "labels": ["text"], "text": "text", "score": "double", "created_at": "text"}]'),
        max_depth := 2)) AS new
LEFT JOIN records AS old USING (collection, id)
"""
_MERGE = """
DELETE FROM records USING incoming
WHERE records.collection = incoming.collection AND records.id = incoming.id;
INSERT INTO records SELECT * FROM incoming;
"""
_NEWEST = "created_at DESC, id DESC"
_ORDERS = {"newest": _NEWEST, "oldest": "created_at, id", "score": f"score DESC, {_NEWEST}"}


class DuckStore:
    def __init__(self, path: Path) -> None:
        self.path = path

    def put(self, records: Iterable[Record]) -> None:
        if rows := {(record.collection, record.id): _row(record) for record in records}:
            with connect(self.path, write=True) as connection:
                _write(connection, list(rows.values()))

    def update(self, record: Record) -> Record:
        query = Query(record.collection, ids=(record.id,))
        with connect(self.path, write=True) as connection:
            stored = _find(connection, query)
            if (stored[0].revision if stored else 0) != record.revision:
                raise ConflictError(f"{record.id} was changed by someone else: read it again")
            _write(connection, [_row(record)])
            return _find(connection, query)[0]

    def get(self, collection: str, id: str) -> Record | None:
        return next(iter(self.find(Query(collection, ids=(id,)))), None)

    def find(self, query: Query) -> list[Record]:
        if not self.path.exists():
            return []
        with connect(self.path, write=False) as connection:
            return _find(connection, query)

    def count(self, query: Query) -> int:
        where, parameters = _where(query)
        return sum(
            row[0] for row in self._read(f"SELECT count(*) FROM records {where}", parameters)
        )

    def count_labels(self, query: Query) -> dict[str, int]:
        where, parameters = _where(query)
        labels = f"SELECT unnest(list_distinct(labels)) AS label FROM records {where}"
        sql = f"SELECT label, count(*) FROM ({labels}) GROUP BY label ORDER BY label"
        return dict(self._read(sql, parameters))

    def delete(self, collection: str, ids: Sequence[str]) -> int:
        where, parameters = _where(Query(collection, ids=tuple(ids)))
        with connect(self.path, write=True) as connection:
            return int(
                connection.execute(f"DELETE FROM records {where}", parameters).fetchall()[0][0]
            )

    def collections(self) -> list[str]:
        sql = "SELECT DISTINCT collection FROM records ORDER BY collection"
        return [row[0] for row in self._read(sql, [])]

    def _read(self, sql: str, parameters: list[object]) -> list[Any]:
        if not self.path.exists():
            return []
        with connect(self.path, write=False) as connection:
            return connection.execute(sql, parameters).fetchall()


def _valid(text: str) -> str:
    """A name that is not valid Unicode brings lone surrogates, which DuckDB refuses."""
    return text.encode("utf-8", "replace").decode()


def _json(value: object) -> str:
    return _valid(json.dumps(value, ensure_ascii=False))


def _row(record: Record) -> dict[str, object]:
    return {
        "collection": record.collection,
        "id": record.id,
        "data": json.dumps(redact_data(record.data)),
        "labels": redact_data(record.labels),
        "text": redact(record.text),
        "score": record.score,
        "created_at": record.created_at,
    }


def _write(connection: DuckDBPyConnection, rows: list[dict[str, object]]) -> None:
    connection.execute(_STAGE, [_json(rows)])
    connection.execute(_MERGE)


def _word_tests(query: Query) -> list[str]:
    return ["contains(lower(text), lower(?))"] * len(query.words)


def _where(query: Query) -> tuple[str, list[object]]:
    has_label = "list_contains(labels, ?)"
    conditions: list[tuple[str, Sequence[object]]] = [("collection = ?", [query.collection])]
    if query.ids is not None:
        conditions.append((f"id IN (SELECT unnest({_STRINGS}))", [_json(query.ids)]))
    if query.id_start:
        conditions.append(("starts_with(id, ?)", [query.id_start]))
    conditions += [(has_label, [label]) for label in query.labels]
    conditions += [(f"NOT {has_label}", [label]) for label in query.without_labels]
    conditions += [
        (" OR ".join([has_label] * len(group)) or "false", group) for group in query.any_labels
    ]
    if query.words:
        conditions.append((" OR ".join(_word_tests(query)), query.words))
    if query.min_score is not None:
        conditions.append(("score >= ?", [query.min_score]))
    if query.since is not None:
        conditions.append(("created_at >= ?", [query.since]))
    sql = " AND ".join(f"({condition})" for condition, _ in conditions)
    return f"WHERE {sql}", [value for _, values in conditions for value in map(_bindable, values)]


def _bindable(value: object) -> object:
    return _valid(value) if isinstance(value, str) else value


def _find(connection: DuckDBPyConnection, query: Query) -> list[Record]:
    where, parameters = _where(query)
    order = _ORDERS.get(query.order, _NEWEST)
    if query.order == "relevance" and query.words:
        order = " + ".join(f"{test}::INT" for test in _word_tests(query)) + f" DESC, {order}"
        parameters += map(_valid, query.words)
    limit = "" if query.limit is None else f"LIMIT {max(0, query.limit):d}"
    page = f"{limit} OFFSET {max(0, query.offset):d}"
    sql = f"SELECT {_COLUMNS} FROM records {where} ORDER BY {order} {page}"
    return [
        Record(collection, id, json.loads(data), tuple(labels), *rest)
        for collection, id, data, labels, *rest in connection.execute(sql, parameters).fetchall()
    ]
