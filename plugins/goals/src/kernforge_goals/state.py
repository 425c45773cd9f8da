"""What goals and features share on disk: ids, folders, JSON files and locks."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from kernforge import KernforgeError, ids, locks
from kernforge.app import App
from kernforge.files import write_atomic
from kernforge.redaction import redact, redact_data
from kernforge.serial import to_data
from kernforge_goals.model import Feature, Goal

T = TypeVar("T", Goal, Feature)

MAX_TEXT_CHARS = 100_000


def checked_text(text: str, noun: str) -> str:
    """An objective or a task, fit to be stored."""
    text = text.encode("utf-8", "replace").decode("utf-8").strip()
    if not text or len(text) > MAX_TEXT_CHARS:
        raise KernforgeError(f"{noun} needs 1 to {MAX_TEXT_CHARS:,} characters")
    return redact(text)


def new_id(prefix: str) -> str:
    return ids.dated_id(prefix, datetime.now(UTC))


def workspace_folder(app: App, *parts: str) -> Path:
    folder = app.workspace.state.joinpath(*parts)
    if folder.resolve() != folder:
        raise KernforgeError(f"{folder} is behind a link: remove it, so that files stay here")
    return folder


def personal_folder(app: App) -> Path:
    return app.home / "goals" / app.workspace.key


def write(path: Path, value: Goal | Feature, *, private: bool = False) -> None:
    write_atomic(path, json.dumps(redact_data(to_data(value)), indent=2) + "\n", private=private)


def chosen(known: Sequence[T], id: str, noun: str, listing: str) -> T:
    """`latest` names the first of them."""
    if known and ids.is_latest(id):
        return known[0]
    by_id = {each.id: each for each in known}
    return by_id[ids.chosen(by_id, id, noun, listing)]


@contextlib.contextmanager
def exclusively(app: App, noun: str, wait: float = 0.5) -> Iterator[None]:
    """One goal, and one feature, is worked on at a time. The lock dies with its process."""
    personal_folder(app).mkdir(0o700, parents=True, exist_ok=True)
    busy = f"another process is working on a {noun} in this workspace"
    with locks.locked(personal_folder(app) / f"{noun}.lock", wait, busy):
        yield
