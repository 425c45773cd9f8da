"""Opens the database file: its creation, its format version and its lock.

DuckDB admits one writing process, and a reader blocks a writer too. So every operation opens a
connection of its own, holds it briefly, and waits its turn while another process has the file.
"""

from __future__ import annotations

import contextlib
import os
import random
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import duckdb

from kernforge.errors import KernforgeError, NewerFormatError
from kernforge_duckdb.lock import turn

FORMAT_VERSION = 1
LOCK_WAIT_SECONDS = 120

_SCHEMA = f"""
CREATE TABLE format AS SELECT {FORMAT_VERSION} AS version;
CREATE TABLE records (
    collection TEXT NOT NULL, id TEXT NOT NULL, data TEXT NOT NULL, labels TEXT[] NOT NULL,
    text TEXT NOT NULL, score DOUBLE NOT NULL, created_at TEXT NOT NULL, revision BIGINT NOT NULL
);
"""
_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "storage_compatibility_version": "v1.4.0",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    # A store that came with a cloned repository must not reach other files.
    "enable_external_access": False,
}
# One process cannot have a file open for reading and for writing at once.
_one_connection = threading.RLock()


@contextlib.contextmanager
def connect(path: Path, *, write: bool) -> Iterator[duckdb.DuckDBPyConnection]:
    """A writing connection is one transaction."""
    try:
        with _one_connection:
            if not path.exists():
                _create(path)
            deadline = time.monotonic() + LOCK_WAIT_SECONDS
            with (
                turn(path, deadline, write=write),
                contextlib.closing(_wait_for(path, write, deadline)) as connection,
            ):
                _check_version(connection, path)
                connection.begin()
                yield connection
                connection.commit()
    except (duckdb.Error, RuntimeError) as error:
        if isinstance(error, duckdb.InterruptException) or isinstance(
            error.__cause__, KeyboardInterrupt
        ):
            raise KeyboardInterrupt from None
        raise KernforgeError(f"cannot use the store {path}: {error}") from None


def _create(path: Path) -> None:
    # Built aside, so that a crash cannot leave a half-made store under the real name.
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.urandom(6).hex()}.duckdb")
    try:
        with duckdb.connect(scratch, config=_CONFIG) as connection:
            connection.execute(_SCHEMA)
        try:
            os.link(scratch, path)  # unlike a rename, it never replaces a racing process's store
        except OSError:
            if not path.exists():  # a file system with no hard links
                scratch.rename(path)
    finally:
        scratch.unlink(missing_ok=True)


def _wait_for(path: Path, write: bool, deadline: float) -> duckdb.DuckDBPyConnection:
    """Another program, such as DuckDB's own shell, may have the file even in our turn."""
    while True:
        try:
            return duckdb.connect(path, read_only=not write, config=_CONFIG)
        except duckdb.IOException as error:
            if time.monotonic() > deadline or not _may_be_locked(path, write, error):
                raise
            time.sleep(random.uniform(0.005, 0.05))


def _may_be_locked(path: Path, write: bool, error: Exception) -> bool:
    # The lock's wording differs between systems, so rule out what waiting cannot cure.
    damage = (
        "not a valid duckdb",
        "corrupt",
        "version number",
        "could not read enough",
        "no space",
    )
    permitted = os.access(path, os.W_OK if write else os.R_OK) and path.is_file()
    return permitted and not any(sign in str(error).lower() for sign in damage)


def _check_version(connection: duckdb.DuckDBPyConnection, path: Path) -> None:
    [(version,)] = connection.execute("SELECT max(version) FROM format").fetchall()
    if version != FORMAT_VERSION:
        raise NewerFormatError(path)
