"""A store for work that can be redone. It lives in the personal folder, never in a workspace:
its entries are pickles, and a cloned repository must not be able to supply those.
"""

from __future__ import annotations

import contextlib
import hashlib
import pickle
import sys
import time
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from kernforge import KernforgeError, log
from kernforge.files import write_atomic

KEEP_DAYS = 30


def digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=12).hexdigest()


def package_version(folder: Path) -> str:
    """Changes whenever the code or data under `folder` does."""
    files = sorted(path for path in folder.rglob("*.*") if path.suffix != ".pyc")
    return digest(sys.version_info[:2], [(p.name, p.stat().st_mtime_ns) for p in files])


class Cache:
    """With no folder, nothing is kept."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def get(self, name: str, version: str) -> Any:
        """The value stored under this name and version, or None."""
        if self.folder is None:
            return None
        try:
            data = (self.folder / digest(name)).read_bytes()
        except OSError:
            return None
        whole = data.startswith(_header(version, data[_HEADER_SIZE:]))
        return pickle.loads(data[_HEADER_SIZE:]) if whole else None

    def put(self, name: str, version: str, value: object) -> None:
        if self.folder is None:
            return
        data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        try:
            write_atomic(self.folder / digest(name), _header(version, data) + data, private=True)
        except KernforgeError as error:
            log.warning(f"going on without a cache: {error}")
            self.folder = None


def _header(version: str, data: bytes) -> bytes:
    return digest(version, zlib.crc32(data)).encode()


_HEADER_SIZE = len(_header("", b""))


def remove_unused(folders: Iterable[Path]) -> None:
    """Delete the caches of workspaces that nothing has written to for `KEEP_DAYS`."""
    import shutil

    for folder in folders:
        with contextlib.suppress(OSError):
            if time.time() - folder.stat().st_mtime > KEEP_DAYS * 86400:
                shutil.rmtree(folder)
