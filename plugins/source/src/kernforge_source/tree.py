"""Finds the source files of a workspace, and the header that an `#include` means."""

from __future__ import annotations

import functools
import hashlib
import os
import posixpath
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from kernforge import globs
from kernforge_source.problems import Problem

MAX_FILE_BYTES = 16 << 20

C_SUFFIXES = (".c",)
CPP_SUFFIXES = (".cc", ".cpp", ".cxx")
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".inl", ".inc", ".w")
SOURCE_SUFFIXES = (*C_SUFFIXES, *CPP_SUFFIXES, *HEADER_SUFFIXES)
_BUILD_FILES = (".vcxproj", "compile_commands.json")
_MOUNT_POINT = 0xA0000003
_NEVER_SOURCE = frozenset(("node_modules", "__pycache__", "site-packages"))


def walk(roots: Iterable[Path], problems: list[Problem]) -> tuple[list[str], list[str]]:
    """Source files and build files under `roots`, absolute and with forward slashes.

    Folders whose names start with a dot are left out, and so are links to folders.
    """

    def unreadable(error: OSError) -> None:
        problems.append(
            Problem(Path(error.filename).as_posix(), 0, "", f"not read: {error.strerror}")
        )

    found: set[str] = set()
    for root in roots:
        if root.is_file():
            found.add(root.as_posix())
            continue
        for folder, folders, names in os.walk(root, onerror=unreadable):
            prefix = Path(folder).as_posix().rstrip("/") + "/"
            own = (name for name in folders if name[0] != "." and name not in _NEVER_SOURCE)
            folders[:] = [name for name in own if not is_junction(prefix + name)]
            wanted = (*SOURCE_SUFFIXES, *_BUILD_FILES)
            found.update(prefix + name for name in names if name.lower().endswith(wanted))
    ordered = sorted(found)
    sources = [path for path in ordered if path.lower().endswith(SOURCE_SUFFIXES)]
    return sources, [path for path in ordered if path.lower().endswith(_BUILD_FILES)]


def is_junction(folder: str) -> bool:
    """Windows' other link to a folder, which Python does not count as a link."""
    try:
        return os.name == "nt" and getattr(os.lstat(folder), "st_reparse_tag", 0) == _MOUNT_POINT
    except OSError:
        return False


class Content(NamedTuple):
    """`stamp` identifies the bytes. `error` says why there are none."""

    data: bytes
    stamp: bytes
    error: str = ""


def read_source(file: str) -> Content:
    path = Path(file)
    try:
        if path.exists() and not path.is_file():
            return Content(b"", b"", "it is not a regular file")
        if path.stat().st_size > MAX_FILE_BYTES:
            return Content(b"", b"", f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
        data = path.read_bytes()
    except OSError as error:
        return Content(b"", b"", str(error.strerror))
    return Content(data, hashlib.sha1(data, usedforsecurity=False).digest())


def closeness(first: str, second: str) -> int:
    """How many folders two paths share."""
    shared = 0
    for a, b in zip(first.split("/")[:-1], second.split("/")[:-1], strict=False):
        if a != b:
            break
        shared += 1
    return shared


def excluder(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Tells whether a pattern names a relative path, or a folder around it, at any depth."""
    bodies = (each.replace("\\", "/").removeprefix("./").strip("/") for each in patterns)
    forms = [f"**/{body}{inside}" for body in bodies if body for inside in ("", "/**")]
    return lambda path: globs.matches(forms, [path]) if forms else False


@functools.cache
def _system_headers() -> frozenset[str]:
    return frozenset(
        (Path(__file__).parent / "kernel/system-headers.txt").read_text("utf-8").split()
    )


class Headers:
    """Resolves include names in any letter case and with either slash."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_path: dict[str, str] = {}
        self._by_name: dict[str, list[str]] = {}
        for path in paths:
            self._by_path[path] = path
            self._by_path.setdefault(path.lower(), path)
            self._by_name.setdefault(posixpath.basename(path).lower(), []).append(path)

    def resolve(
        self, directories: Sequence[str], name: str, includer: str, quoted: bool
    ) -> str | None:
        """Beside the includer, then in `directories`, then the nearest file of that name."""
        name = name.replace("\\", "/")
        lower = name.lower()
        candidates = self._by_name.get(posixpath.basename(lower))
        system = lower in _system_headers()
        if not candidates or (system and not quoted):
            return None
        for folder in (posixpath.dirname(includer), *(() if system else directories)):
            path = posixpath.normpath(posixpath.join(folder, name))
            if found := self._by_path.get(path) or self._by_path.get(path.lower()):
                return found
        tail = "/" + posixpath.normpath(lower).lstrip("./")
        fitting = [path for path in candidates if path.lower().endswith(tail) and path != includer]
        if system or not fitting:
            return None
        return max(fitting, key=lambda path: (closeness(path, includer), -path.count("/")))
