"""Connects to the server: time limits, the tables, their format version, and readable errors."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from kernforge.errors import KernforgeError, NewerFormatError
from kernforge.output import one_line

Connection = psycopg.Connection[tuple[Any, ...]]

FORMAT_VERSION = 1

# Without these, a server that vanishes from the network is waited for for hours.
_DEFAULTS = {
    "connect_timeout": "10",
    "keepalives_idle": "15",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
    "application_name": "kernforge",
}
# `data` is text because jsonb refuses \u0000 and reorders keys. "C" sorts as DuckDB does.
_SCHEMA = f"""
SELECT pg_advisory_xact_lock(hashtext('kernforge_format'));
CREATE TABLE IF NOT EXISTS kernforge_format AS SELECT {FORMAT_VERSION} AS version;
CREATE TABLE IF NOT EXISTS kernforge_records (
    project text NOT NULL, collection text COLLATE "C" NOT NULL, id text COLLATE "C" NOT NULL,
    data text NOT NULL, labels text[] NOT NULL, text text NOT NULL, lowered text NOT NULL,
    score float8 NOT NULL, created_at text COLLATE "C" NOT NULL, revision bigint NOT NULL,
    PRIMARY KEY (project, collection, id)
);
CREATE INDEX IF NOT EXISTS kernforge_by_age
    ON kernforge_records (project, collection, created_at, id);
"""


@contextlib.contextmanager
def transaction(url: str) -> Iterator[Connection]:
    """A connection of its own, so that a server's restart costs only the operation under way."""
    target = _connection_string(url)
    outcome = "Nothing was changed."
    try:
        with psycopg.connect(target) as connection:
            _prepare(connection)
            yield connection
            outcome = "The last write is either stored whole or not at all."
    except psycopg.Error as error:
        cause = one_line(str(error)).rstrip(".?")
        raise KernforgeError(f"cannot use the PostgreSQL store: {cause}. {outcome}") from None


def _connection_string(url: str) -> str:
    try:
        given = {key: str(value) for key, value in conninfo_to_dict(url).items()}
        return make_conninfo("", **(_DEFAULTS | given | {"client_encoding": "utf8"}))
    except psycopg.Error:  # its message would quote the password
        raise KernforgeError("postgres.url is not like postgresql://user@host/database") from None


def _prepare(connection: Connection) -> None:
    [(table,)] = connection.execute("SELECT to_regclass('kernforge_format')")
    if table is None:
        connection.execute(_SCHEMA)
        connection.commit()
    [(version,)] = connection.execute("SELECT max(version) FROM kernforge_format")
    if version != FORMAT_VERSION:
        raise NewerFormatError("the PostgreSQL store")
