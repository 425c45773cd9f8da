"""Whose turn it is, decided before DuckDB opens the file.

DuckDB reads a database's header first and takes its own lock second. A process that finishes a
write between the two leaves the other with a stale header, which points at blocks that are gone
or reused. The system releases this lock when its holder dies.
"""

from __future__ import annotations

import contextlib
import errno
import os
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from kernforge import KernforgeError

_BUSY = (errno.EAGAIN, errno.EACCES, errno.EDEADLK, 0)  # Wine sets no error number

if sys.platform == "win32":
    import msvcrt

    def _take(file: int, write: bool) -> None:
        msvcrt.locking(file, msvcrt.LK_NBLCK, 1)  # there is no shared form, so readers queue too

    def _release(file: int) -> None:
        msvcrt.locking(file, msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _take(file: int, write: bool) -> None:
        fcntl.flock(file, (fcntl.LOCK_EX if write else fcntl.LOCK_SH) | fcntl.LOCK_NB)

    def _release(file: int) -> None:
        fcntl.flock(file, fcntl.LOCK_UN)


@contextlib.contextmanager
def turn(store: Path, deadline: float, *, write: bool) -> Iterator[None]:
    file = _open(store.with_name(f"{store.name}.lock"), write)
    if file is None:
        yield
        return
    try:
        while not _taken(file, write):
            if time.monotonic() > deadline:
                raise KernforgeError(f"cannot use the store {store}: another process is holding it")
            time.sleep(random.uniform(0.002, 0.02))
        try:
            yield
        finally:
            _release(file)
    finally:
        os.close(file)


def _open(path: Path, write: bool) -> int | None:
    """None for a reader in a folder that it cannot write to."""
    mode = os.O_RDWR if write else os.O_RDONLY
    try:
        return os.open(path, mode | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o666)
    except OSError:
        if write:
            raise
        return None


def _taken(file: int, write: bool) -> bool:
    try:
        _take(file, write)
    except OSError as error:
        if error.errno in _BUSY:
            return False
        raise
    return True
