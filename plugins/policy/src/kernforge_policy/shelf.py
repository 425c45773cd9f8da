"""Where checkpoints are kept.

A checkpoint is a list of paths with the hashes of their exact bytes, which are stored once each.
All of it lives in the personal folder. git is only asked which files it ignores, so the index,
HEAD and the stash never change, and `git clean` cannot remove a checkpoint.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import stat
import time
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from attrs import frozen

from kernforge import KernforgeError, git, ids
from kernforge.app import App
from kernforge.files import write_atomic
from kernforge.locks import locked
from kernforge.output import shorten
from kernforge.redaction import redact
from kernforge.serial import read_stored, to_data, write_json
from kernforge.storage import now
from kernforge_policy.model import private_folder

MAX_FILE_BYTES = 256 << 20
MAX_NAME = 1000
_FORMAT = 1
# A file written again within its file system's clock tick keeps its time stamp.
_SETTLED_NANOSECONDS = 3 * 10**9


class Entry(NamedTuple):
    """`mode` is 0 for a link. `stamp` lets the next checkpoint skip reading the file."""

    digest: str
    mode: int
    stamp: str


Files = Mapping[str, Entry]


@frozen
class Checkpoint:
    """`left_out` names the files that were too large, or could not be read."""

    id: str
    name: str
    created_at: str
    files: int
    left_out: tuple[str, ...] = ()


def content_of(path: Path) -> bytes:
    return os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()


class Shelf:
    def __init__(self, app: App) -> None:
        self._root = app.workspace.root
        self._home = app.home
        self._folder = private_folder(app) / "checkpoints"
        # Without it, a drop could delete a copy that a save has just decided to share.
        self._lock = self._folder.with_suffix(".lock")

    def listed(self) -> list[Checkpoint]:
        """Newest first."""
        found = [read_stored(path, Checkpoint, _FORMAT) for path in self._folder.glob("cp-*.json")]
        return sorted(found, key=lambda each: each.created_at, reverse=True)

    def find(self, which: str) -> Checkpoint:
        known = {each.id: each for each in self.listed()}
        for checkpoint in known.values():
            if ids.is_latest(which) or (which and which.lower() == checkpoint.name.lower()):
                return checkpoint
        return known[ids.chosen(known, which, "checkpoint", "checkpoint list")]

    def files(self, checkpoint: Checkpoint) -> Files:
        listing = json.loads(_unpack(self._folder / f"{checkpoint.id}.files"))
        return {name: Entry(*entry) for name, entry in listing.items()}

    def load(self, entry: Entry) -> bytes:
        return _unpack(self._object(entry.digest))

    def save(self, name: str, also: Iterable[str] = ()) -> Checkpoint:
        with locked(self._lock):
            earlier = next(map(self._surviving_files, self.listed()), {})
            files, left_out = self.scan(earlier, also, store=True)
            shown = shorten(redact(name), MAX_NAME)
            checkpoint = Checkpoint(ids.new_id("cp", 4), shown, now(), len(files), tuple(left_out))
            path = self._folder / f"{checkpoint.id}.json"
            write_atomic(path.with_suffix(".files"), zlib.compress(json.dumps(files).encode()))
            write_json(path, {"format": _FORMAT, **to_data(checkpoint)})  # last: now it exists
        return checkpoint

    def drop(self, which: str) -> Checkpoint:
        with locked(self._lock):
            checkpoint = self.find(which)
            unshared = {entry.digest for entry in self._surviving_files(checkpoint).values()}
            for suffix in (".json", ".files"):
                (self._folder / f"{checkpoint.id}{suffix}").unlink(missing_ok=True)
            for other in self.listed():
                unshared -= {entry.digest for entry in self._surviving_files(other).values()}
            for digest in unshared:
                self._object(digest).unlink(missing_ok=True)
        return checkpoint

    def scan(self, earlier: Files, also: Iterable[str], *, store: bool) -> tuple[Files, list[str]]:
        """The files now, and those left out. `also` count even if git ignores them."""
        files, left_out = {}, []
        for name in sorted({*git.workspace_files(self._root), *also}):
            path = self._root / name
            try:
                info = path.lstat()
                is_file = stat.S_ISLNK(info.st_mode) or stat.S_ISREG(info.st_mode)
                if not is_file or self._is_ours(path):
                    continue
                if info.st_size > MAX_FILE_BYTES:
                    left_out.append(name)
                else:
                    files[name] = self._entry(path, info, earlier.get(name), store)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except PermissionError:  # on Windows, also a file that an IDE or a debugger has open
                left_out.append(name)
        return files, left_out

    def _entry(self, path: Path, info: os.stat_result, known: Entry | None, store: bool) -> Entry:
        stamp = f"{info.st_size} {info.st_mtime_ns} {info.st_ctime_ns}"
        mode = 0 if stat.S_ISLNK(info.st_mode) else stat.S_IMODE(info.st_mode)
        if known and (known.stamp, known.mode) == (stamp, mode):
            return known
        content = content_of(path)
        digest = hashlib.sha256(content).hexdigest()
        if store and not self._object(digest).exists():
            write_atomic(self._object(digest), zlib.compress(content, 1))
        settled = time.time_ns() - info.st_mtime_ns > _SETTLED_NANOSECONDS
        return Entry(digest, mode, stamp if settled else "")

    def _surviving_files(self, checkpoint: Checkpoint) -> Files:
        """A damaged checkpoint must not stop the next one, nor its own removal."""
        with contextlib.suppress(KernforgeError):
            return self.files(checkpoint)
        return {}

    def _is_ours(self, path: Path) -> bool:
        return self._home != self._root and str(path).startswith(f"{self._home}{os.sep}")

    def _object(self, digest: str) -> Path:
        return self._folder / "objects" / digest[:2] / digest[2:]


def _unpack(path: Path) -> bytes:
    try:
        return zlib.decompress(path.read_bytes())
    except (OSError, zlib.error) as error:
        raise KernforgeError(f"the checkpoint is damaged: {path}: {error}") from None
