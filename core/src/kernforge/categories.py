"""Which categories of evidence a changed file belongs to, so that plugins agree on it."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

from kernforge.files import decode
from kernforge.globs import matches

CATEGORIES = ("driver", "telemetry", "unreal", "memory-scan")
C_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx", ".inl")

_PROSE = (".md", ".txt", ".rst", ".png", ".jpg", ".pdf")
_NAMES = {
    "driver": "*.sys *.inf *.inx *.cat **/driver/** **/drivers/** *minifilter* *kmdf*",
    "telemetry": "*.man *.mc *.wprp **telemetry** *provider* **/etw/** etw* *_etw* *eventlog*",
    "unreal": "*.uproject *.uplugin *.uasset *.umap *.build.cs *.target.cs **unreal** *ue4* *ue5*",
    "memory-scan": "**mem*scan** **pattern*scan** **scanner** *sigscan* *signature*",
}
# What marks a whole folder of C or C++ source, whatever its files are called.
_FOLDER_SIGNS = {
    "driver": r'#\s*include\s*[<"](?:ntddk|wdm|wdf|ntifs|fltkernel|ndis|storport)\.h',
    "unreal": r'#\s*include\s*[<"]CoreMinimal\.h',
}


class Categories:
    """`root` is the workspace. Each folder is looked at once."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folders: dict[Path, set[str]] = {}

    def of(self, paths: Iterable[str]) -> tuple[str, ...]:
        found = {category for path in paths for category in self._of_file(path)}
        return tuple(category for category in CATEGORIES if category in found)

    def _of_file(self, name: str) -> set[str]:
        path = self._root / name
        suffix = path.suffix.lower()
        if suffix in _PROSE and path.name != "CMakeLists.txt":
            return set()
        found = {category for category, names in _NAMES.items() if matches(names.split(), [name])}
        if suffix in (*C_SUFFIXES, ".vcxproj"):
            found |= self._of_folder(path.parent)
        if suffix == ".xml" and "instrumentationManifest" in head(path):
            found.add("telemetry")
        return found

    def _of_folder(self, folder: Path) -> set[str]:
        if folder not in self._folders:
            found = self._folders[folder] = set()
            with contextlib.suppress(OSError):
                for path in folder.iterdir():
                    if path.suffix.lower() in (".inf", ".inx"):
                        found.add("driver")
                    elif path.suffix.lower() in C_SUFFIXES and not found:
                        text = head(path)
                        signs = _FOLDER_SIGNS.items()
                        found |= {each for each, sign in signs if re.search(sign, text, re.I)}
        return self._folders[folder]


def head(path: Path, size: int = 1 << 14) -> str:
    """The start of a text file; nothing if it is binary or cannot be read."""
    with contextlib.suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return decode(file.read(size))
    return ""
