"""The folder of records: one file for each decision, and one for each earlier revision.

Writers take turns through a lock that the system drops when its holder dies. A file is replaced
in one step, and a revision reaches the history before its successor replaces it, so readers need
no lock and a killed writer leaves either the old record or the new.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from attrs import frozen
from msgspec.structs import replace

from kernforge import ids, locks
from kernforge.app import App
from kernforge.errors import ConflictError, KernforgeError, NewerFormatError
from kernforge.files import decode, write_atomic
from kernforge.storage import now
from kernforge_decisions import rules
from kernforge_decisions.model import SCHEMA_VERSION, Damaged, Decision, Stored, parse, short_id

FOLDER = "decision-rationales"
MAX_RECORD_BYTES = 1 << 20
LOCK_SECONDS = 60

_DECODER = msgspec.json.Decoder(Decision)


class Revisions(Stored, frozen=True):
    """Oldest first, ending with the current one."""

    revisions: list[Decision]
    damaged: list[Damaged]


@frozen
class Journal:
    folder: Path

    @classmethod
    def of(cls, app: App) -> Journal:
        return cls(app.home / FOLDER)

    def path(self, identifier: str) -> Path:
        return self.folder / "records" / f"{identifier}.json"

    def has(self, identifier: str) -> bool:
        return rules.is_id(identifier) and self.path(identifier).exists()

    def files(self) -> list[tuple[str, os.DirEntry[str]]]:
        """Each record's id and file."""
        try:
            with os.scandir(self.folder / "records") as found:
                named = [(file.name, file) for file in found]
        except FileNotFoundError:
            return []
        return [
            (name[:-5], file) for name, file in named if name[-5:] == ".json" and name[0] != "."
        ]

    @staticmethod
    def read(path: str | Path, identifier: str) -> Decision:
        """A record or a revision. An error gives the cause alone."""
        decision = load(path)
        rules.check_record(decision)
        if decision.id != identifier:
            raise KernforgeError(f"it holds {decision.id}, which is not its name")
        return decision

    def named(self, name: str) -> Decision:
        """By its id, or by a start of the id that no other has."""
        known = (identifier for identifier, _ in self.files())
        return self.get(ids.chosen(known, name, "decision", "decision list --all"))

    def get(self, identifier: str) -> Decision:
        try:
            return self.read(self.path(identifier), identifier)
        except KernforgeError as error:
            raise KernforgeError(f"cannot read {self.path(identifier)}: {error}") from None

    def history(self, current: Decision) -> Revisions:
        earlier, damaged = [], []
        for path in sorted((self.folder / "history" / current.id).glob("revision-*.json")):
            try:
                earlier.append(self.read(path, current.id))
            except KernforgeError as error:
                damaged.append(Damaged(str(path), str(error)))
        # A writer that was killed may have left a copy of the current revision.
        older = [each for each in earlier if each.revision < current.revision]
        return Revisions([*older, current], damaged)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Hold this for every write."""
        self._make_private(self.folder)
        if self.folder.stat().st_mode & 0o077:
            self.folder.chmod(0o700)
        with locks.locked(self.folder / "journal.lock", LOCK_SECONDS, private=True):
            yield

    def revise(
        self, identifier: str, change: Callable[[Decision], Decision], expected: int | None = None
    ) -> Decision:
        """Make `change` to the newest revision, which must be `expected` if that is given."""
        with self.locked():
            current = self.get(identifier)
            if expected not in (None, current.revision):
                raise ConflictError(
                    f"{short_id(current.id)} is now at revision {current.revision}, not"
                    f" {expected}: nothing was saved, so look at it and correct it again"
                )
            if (changed := change(current)) == current:
                return current
            revised = replace(changed, revision=current.revision + 1, updated_at=now())
            rules.check_record(revised)
            self.archive(current)
            self.put(revised)
            return revised

    def put(self, decision: Decision) -> None:
        self.write(self.path(decision.id), decision)

    def archive(self, decision: Decision) -> None:
        """Keep a revision. One that is there is never written again."""
        path = self.folder / "history" / decision.id / f"revision-{decision.revision:06}.json"
        if not path.exists():
            self.write(path, decision)

    def write(self, path: Path, value: object) -> None:
        content = msgspec.json.format(msgspec.json.encode(value)) + b"\n"
        if isinstance(value, Decision) and len(content) > MAX_RECORD_BYTES:
            raise KernforgeError("the record is larger than 1 MiB")
        self._make_private(path.parent)
        write_atomic(path, content, private=True)

    def _make_private(self, folder: Path) -> None:
        if not folder.is_dir():
            self._make_private(folder.parent)
            folder.mkdir(0o700, exist_ok=True)


def load(path: str | Path) -> Decision:
    """One file's decision, with its types checked. An error gives the cause alone."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - Path doubles the cost
            if os.fstat(file.fileno()).st_size > MAX_RECORD_BYTES:
                raise KernforgeError("it is larger than 1 MiB")
            content = file.read()
    except OSError as error:
        raise KernforgeError(error.strerror) from None
    try:
        decision = _DECODER.decode(content)
    except (msgspec.DecodeError, ValueError, RecursionError):
        return _load_slowly(content)
    if decision.schema_version > SCHEMA_VERSION:
        raise NewerFormatError("it")
    return decision


def _load_slowly(content: bytes) -> Decision:
    """An editor saved it in another encoding, or it is damaged and the cause is wanted."""
    try:
        return parse(msgspec.json.decode(decode(content)))
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise KernforgeError(f"not valid JSON: {error}") from None
