"""The storage contract in PostgreSQL's SQL. Several projects share one table."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any

from kernforge.errors import ConflictError
from kernforge.redaction import redact, redact_data
from kernforge.storage import Query, Record
from kernforge_postgres.database import transaction

_COLUMNS = "collection, id, data, labels, text, score, created_at, revision"
_INSERT = """
INSERT INTO kernforge_records AS old
VALUES (%(project)s, %(collection)s, %(id)s, %(data)s, %(labels)s, %(text)s, %(lowered)s,
        %(score)s, %(created_at)s, 1)
ON CONFLICT (project, collection, id)
"""
_CHANGES = """
SET data = %(data)s, labels = %(labels)s, text = %(text)s, lowered = %(lowered)s,
    score = %(score)s, revision = old.revision + 1
"""
_UPDATE = f"""
UPDATE kernforge_records AS old {_CHANGES}
WHERE (project, collection, id, revision) = (%(project)s, %(collection)s, %(id)s, %(revision)s)
"""
_NEWEST = "created_at DESC, id DESC"
_ORDERS = {"newest": _NEWEST, "oldest": "created_at, id", "score": f"score DESC, {_NEWEST}"}
_WORDS_FOUND = "(SELECT count(*) FROM unnest(%s::text[]) AS word WHERE strpos(lowered, word) > 0)"


class PostgresStore:
    def __init__(self, url: str, project: str) -> None:
        self._url, self._project = url, project

    def put(self, records: Iterable[Record]) -> None:
        rows = {(record.collection, record.id): self._row(record) for record in records}
        if rows:
            with transaction(self._url) as connection:
                # In one order, so that two writers of the same records cannot deadlock.
                ordered = [rows[key] for key in sorted(rows)]
                connection.cursor().executemany(f"{_INSERT} DO UPDATE {_CHANGES}", ordered)

    def update(self, record: Record) -> Record:
        write = _UPDATE if record.revision else f"{_INSERT} DO NOTHING"
        written = self._run(f"{write} RETURNING {_COLUMNS}", self._row(record))
        if not written:
            raise ConflictError(f"{record.id} was changed by someone else: read it again")
        return _record(*written[0])

    def get(self, collection: str, id: str) -> Record | None:
        return next(iter(self.find(Query(collection, ids=(id,)))), None)

    def find(self, query: Query) -> list[Record]:
        source, parameters = self._matching(query)
        order = _ORDERS.get(query.order, _NEWEST)
        if query.order == "relevance":
            order = f"{_WORDS_FOUND} DESC, {order}"
            parameters.append(_words(query))
        page = [None if query.limit is None else max(0, query.limit), max(0, query.offset)]
        sql = f"SELECT {_COLUMNS} {source} ORDER BY {order} LIMIT %s OFFSET %s"
        return [_record(*row) for row in self._run(sql, [*parameters, *page])]

    def count(self, query: Query) -> int:
        source, parameters = self._matching(query)
        return int(self._run(f"SELECT count(*) {source}", parameters)[0][0])

    def count_labels(self, query: Query) -> dict[str, int]:
        source, parameters = self._matching(query)
        labels = f"SELECT DISTINCT id, unnest(labels) AS label {source}"
        sql = f"SELECT label, count(*) FROM ({labels}) AS found GROUP BY label"
        return dict(sorted(self._run(sql, parameters)))

    def delete(self, collection: str, ids: Sequence[str]) -> int:
        source, parameters = self._matching(Query(collection, ids=tuple(ids)))
        return len(self._run(f"DELETE {source} RETURNING 1", parameters))

    def collections(self) -> list[str]:
        sql = "SELECT DISTINCT collection FROM kernforge_records WHERE project = %s ORDER BY 1"
        return [row[0] for row in self._run(sql, [self._project])]

    def _run(self, sql: str, parameters: Sequence[object] | dict[str, object]) -> list[Any]:
        with transaction(self._url) as connection:
            return connection.execute(sql, parameters).fetchall()

    def _row(self, record: Record) -> dict[str, object]:
        text = _storable(redact(record.text))
        return {
            "project": self._project,
            "collection": _storable(record.collection),
            "id": _storable(record.id),
            "data": json.dumps(redact_data(record.data)),
            "labels": _all_storable(map(redact, record.labels)),
            "text": text,
            "lowered": text.lower(),
            "score": float(record.score),
            "created_at": record.created_at,
            "revision": record.revision,
        }

    def _matching(self, query: Query) -> tuple[str, list[object]]:
        conditions: list[tuple[str, object]] = [
            ("project = %s", self._project),
            ("collection = %s", _storable(query.collection)),
            ("labels @> %s::text[]", _all_storable(query.labels)),
            ("NOT labels && %s::text[]", _all_storable(query.without_labels)),
            *(("labels && %s::text[]", _all_storable(group)) for group in query.any_labels),
        ]
        if query.ids is not None:
            conditions.append(("id = ANY(%s::text[])", _all_storable(query.ids)))
        if query.id_start:
            conditions.append(("starts_with(id, %s)", _storable(query.id_start)))
        if query.words:
            conditions.append((f"{_WORDS_FOUND} > 0", _words(query)))
        if query.min_score is not None:
            conditions.append(("score >= %s", query.min_score))
        if query.since is not None:
            conditions.append(("created_at >= %s", query.since))
        tests = " AND ".join(test for test, _ in conditions)
        return f"FROM kernforge_records WHERE {tests}", [value for _, value in conditions]


def _storable(text: str) -> str:
    """PostgreSQL's text holds no NUL and no lone surrogate. A record's `data` escapes both."""
    return text.replace("\0", "?").encode("utf-8", "replace").decode()


def _all_storable(texts: Iterable[str]) -> list[str]:
    return [_storable(text) for text in texts]


def _words(query: Query) -> list[str]:
    # Lowered here, since the server's `lower` depends on its locale.
    return _all_storable(word.lower() for word in query.words)


def _record(collection: str, id: str, data: str, labels: list[str], *rest: Any) -> Record:
    return Record(collection, id, json.loads(data), tuple(labels), *rest)
