"""Where a workspace's automations live.

Whatever decides that something runs or is sent lies in the personal folder, where a cloned
repository cannot put it. The workspace gets reports, which are never read back.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from attrs import evolve

from kernforge import locks
from kernforge.app import App
from kernforge.errors import ConflictError
from kernforge.serial import from_data, refuse_newer, to_data
from kernforge.storage import Query, Record
from kernforge_automation.model import FORMAT

T = TypeVar("T")


def private_folder(app: App) -> Path:
    """It exists once anything is stored for this workspace."""
    return app.home / "automation" / app.workspace.key


def writable_private_folder(app: App) -> Path:
    app.home.mkdir(0o700, parents=True, exist_ok=True)
    private_folder(app).mkdir(0o700, parents=True, exist_ok=True)
    return private_folder(app)


def report_folder(app: App) -> Path:
    return app.workspace.output_folder("automation")


@contextlib.contextmanager
def lock(app: App, name: str, wait: float = 0) -> Iterator[bool]:
    """Yields whether the lock was had. The system frees it if its holder dies."""
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(locks.locked(writable_private_folder(app) / f"{name}.lock", wait))
        except locks.Busy:
            free = False
        else:
            free = True
        yield free


class Shelf(Generic[T]):
    """One workspace's records of one kind, in the personal store."""

    def __init__(self, app: App, name: str, kind: type[T]) -> None:
        self._app = app
        self._kind = kind
        self._collection = f"{name}_{private_folder(app).name}"

    def all(self, labels: Sequence[str] = (), limit: int | None = None) -> list[T]:
        """Oldest first."""
        if not self._used():
            return []
        query = Query(self._collection, labels=tuple(labels), order="oldest", limit=limit)
        return [self._read(record) for record in self._app.personal_storage.find(query)]

    def count(self, labels: Sequence[str] = ()) -> int:
        query = Query(self._collection, labels=tuple(labels))
        return self._app.personal_storage.count(query) if self._used() else 0

    def put(self, values: dict[str, T], labels: Sequence[str] = ()) -> None:
        if values:
            writable_private_folder(self._app)
            self._app.personal_storage.put(
                Record(self._collection, id, _versioned(value), tuple(labels))
                for id, value in values.items()
            )

    def change(self, id: str, edit: Callable[[T], T | None]) -> T | None:
        """Store what `edit` makes of the newest value. None if it declines, or there is none."""
        storage = self._app.personal_storage
        while record := storage.get(self._collection, id):
            if (edited := edit(self._read(record))) is None:
                break
            with contextlib.suppress(ConflictError):
                storage.update(evolve(record, data=_versioned(edited)))
                return edited
        return None

    def delete(self, ids: Sequence[str]) -> int:
        return self._app.personal_storage.delete(self._collection, ids) if ids else 0

    def _used(self) -> bool:
        return private_folder(self._app).is_dir()

    def _read(self, record: Record) -> T:
        source = f"the stored record {record.id}"
        refuse_newer(record.data, FORMAT, source)
        return from_data(record.data, self._kind, source)


def _versioned(value: object) -> dict[str, object]:
    return {**to_data(value), "format": FORMAT}
