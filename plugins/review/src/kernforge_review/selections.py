"""Ranges of lines that the user is working on. They follow their code as the file changes."""

from __future__ import annotations

import contextlib
import re
import zlib
from collections.abc import Iterator

from attrs import define, evolve, field, frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.confine import inside
from kernforge.ids import unknown
from kernforge_review import state
from kernforge_review.changes import Lines, lines_of, present_lines
from kernforge_review.matching import Matcher

FILE = "selections.json"
MAX_SELECTIONS = 100

_RANGE = re.compile(r"(.+?)(?::(\d{1,9})(?:-(\d{1,9}))?)?", re.DOTALL)


@frozen
class Selection:
    """Lines count from 1, and `end` is included."""

    file: str
    start: int
    end: int
    note: str = ""
    tags: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.file}:{self.start}-{self.end}"

    def holds(self, file: str, line: int) -> bool:
        return file == self.file and self.start <= line <= self.end


@define
class Selections:
    """`active` counts from 1. `checksums` has one for each line of a file as it was last seen."""

    selections: list[Selection] = field(factory=list)
    active: int = 0
    checksums: dict[str, str] = field(factory=dict)

    @property
    def current(self) -> Selection:
        return self.selections[self.index(self.active)]

    def index(self, number: int) -> int:
        if not self.selections:
            raise KernforgeError("nothing is selected: `kernforge open FILE:10-40` selects lines")
        if not 1 <= number <= len(self.selections):
            raise unknown("selection", str(number), "selections")
        return number - 1

    def add(self, selection: Selection) -> None:
        known = [str(each) for each in self.selections]
        if str(selection) in known:
            self.active = known.index(str(selection)) + 1
            return
        if len(known) >= MAX_SELECTIONS:
            raise KernforgeError(f"there are {MAX_SELECTIONS} selections: drop some first")
        self.selections.append(selection)
        self.active = len(self.selections)

    def replace(self, selection: Selection) -> None:
        self.selections[self.index(self.active)] = selection

    def drop(self, number: int) -> None:
        del self.selections[self.index(number)]
        self.active = min(self.active - (number < self.active), len(self.selections))


def has_range(text: str) -> bool:
    return bool((found := _RANGE.fullmatch(text)) and found[2])


def parse(app: App, text: str) -> Selection:
    """`FILE`, `FILE:LINE` or `FILE:FIRST-LAST`."""
    if (found := _RANGE.fullmatch(text.removeprefix("@"))) is None:
        raise KernforgeError("name a file")
    workspace = app.workspace
    path = inside(found[1].replace("\\", "/"), [workspace.start, workspace.root])
    if (lines := lines_of(path)) is None:
        raise KernforgeError(f"there is no file {found[1]}")
    count = max(len(lines), 1)
    start, end = int(found[2] or 1), int(found[3] or found[2] or count)
    if not 1 <= start <= min(end, count):
        raise KernforgeError(f"{found[1]} has lines 1-{count}, so {start}-{end} selects nothing")
    return Selection(workspace.relative(path), start, min(end, count))


def load(app: App) -> Selections:
    stored = state.load(app, FILE, Selections) or Selections()
    for name, seen in stored.checksums.items():
        present = _checksums(present_lines(app.workspace.root, name))
        if present and present != seen:
            old, new = seen.split(), present.split()
            stored.selections = [
                _moved(each, old, new) if each.file == name else each for each in stored.selections
            ]
    return stored


@contextlib.contextmanager
def editing(app: App) -> Iterator[Selections]:
    with state.locked(app):
        stored = load(app)
        yield stored
        stored.checksums = {
            name: _checksums(present_lines(app.workspace.root, name))
            or stored.checksums.get(name, "")
            for name in {each.file for each in stored.selections}
        }
        state.save(app, FILE, stored)


def numbered(lines: Lines, start: int, end: int) -> str:
    start = max(start, 1)
    return "\n".join(f"{at:>5}  {line}" for at, line in enumerate(lines[start - 1 : end], start))


def _checksums(lines: Lines) -> str:
    return " ".join(f"{zlib.crc32(line.encode('utf-8', 'replace')):x}" for line in lines)


def _moved(selection: Selection, old: list[str], new: list[str]) -> Selection:
    head, tail = old[: selection.start - 1], old[selection.end :]
    start, end = len(head) + 1, len(new) - len(tail)
    if new[: len(head)] != head or new[end:] != tail:  # more than the selection has changed
        for tag, i1, i2, j1, j2 in Matcher(old, new).get_opcodes():
            if i1 < selection.start <= i2:
                start = j1 + (selection.start - i1 if tag == "equal" else 1)
            if i1 < selection.end <= i2:
                end = j1 + selection.end - i1 if tag == "equal" else j2
    start = min(start, len(new))
    return evolve(selection, start=start, end=max(start, end))
