"""The files under `.kernforge/reviews/`. They are plain JSON, since each prompt reads the gate."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from kernforge import KernforgeError, locks
from kernforge.app import App
from kernforge.errors import NewerFormatError
from kernforge.serial import read_stored, to_data, write_json
from kernforge_review.model import FORMAT

T = TypeVar("T")
_LOCK_SECONDS = 30


def path(app: App, name: str) -> Path:
    return app.workspace.state / "reviews" / name


def writable(app: App, name: str, folder: str = "reviews") -> Path:
    parent = app.workspace.output_folder(folder)
    parent.mkdir(exist_ok=True)
    return parent / name


def load(app: App, name: str, kind: type[T]) -> T | None:
    file = path(app, name)
    if not file.exists():
        return None
    try:
        return read_stored(file, kind, FORMAT)
    except NewerFormatError:
        raise
    except KernforgeError as error:
        raise KernforgeError(f"{error}: remove that file to start afresh") from None


def save(app: App, name: str, value: object) -> None:
    write_json(writable(app, name), {**to_data(value), "format": FORMAT})


@contextlib.contextmanager
def locked(app: App) -> Iterator[None]:
    with locks.locked(writable(app, "lock"), _LOCK_SECONDS):
        yield
