"""Which of the last run's resolved names still hold after some files were edited.

What a name means depends on the functions that bear it, the files that declare it, the includes
and the classes' bases. An edit that leaves the last two alone affects only the names it touches.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from kernforge_source.index.model import SourceFile, called_name

# A call, its file and its class -> the number of the function that it means.
Resolved = dict[tuple[str, str, str], int | None]


class Outline(NamedTuple):
    """All that linking reads of a file."""

    stamp: str
    size: int
    imports: tuple[str, ...]
    types: tuple[tuple[str, str], ...]
    functions: tuple[str, ...]
    words: str


class Memo(NamedTuple):
    outlines: dict[str, Outline]
    resolved: Resolved
    included: dict[str, tuple[str, ...]]


def carried_over(last: Memo | None, files: Mapping[str, SourceFile]) -> Memo:
    """What is still true of `last`, in the numbering of `files`."""
    before = last.outlines if last else {}
    outlines = {
        path: before[path]
        if path in before and before[path].stamp == file.stamp
        else _outline(file)
        for path, file in files.items()
    }
    if last is None or list(before) != list(outlines):
        return Memo(outlines, {}, {})
    touched: set[str] = set()
    numbers: list[int] = []
    first = 0
    for old, new in zip(before.values(), outlines.values(), strict=True):
        if old is not new:
            if (old.imports, old.types) != (new.imports, new.types):
                return Memo(outlines, {}, {})
            touched.update(old.functions, new.functions)
            touched |= set(old.words.split()) ^ set(new.words.split())
        numbers += range(first, first + old.size)
        first += new.size
    resolved = {
        key: None if target is None else numbers[target]
        for key, target in last.resolved.items()
        if called_name(key[0]) not in touched
    }
    return Memo(outlines, resolved, last.included)


def _outline(file: SourceFile) -> Outline:
    return Outline(
        file.stamp,
        len(file.definitions),
        file.imports,
        tuple((each.name, each.signature) for each in file.definitions if each.kind == "type"),
        tuple(each.short_name for each in file.definitions if each.kind == "function"),
        file.words,
    )
