"""The user's source by line, for excerpts, suppression comments and staleness."""

from __future__ import annotations

import hashlib
from pathlib import Path

from kernforge import KernforgeError
from kernforge.files import read_text


class Sources:
    """Reads each file once. One that cannot be read has no lines."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._lines: dict[str, list[str]] = {}

    def lines(self, file: str) -> list[str]:
        if file not in self._lines:
            try:
                self._lines[file] = read_text(self.root / file).split("\n")
            except KernforgeError:
                self._lines[file] = []
        return self._lines[file]

    def line(self, file: str, number: int) -> str:
        lines = self.lines(file)
        return lines[number - 1] if 0 < number <= len(lines) else ""

    def around(self, file: str, number: int) -> list[str]:
        """A line, and the next few over which its statement may run."""
        return self.lines(file)[max(number - 1, 0) : number + 3] or [""]

    def digest(self, file: str, first: int, count: int = 1) -> str:
        """Identifies the text of some lines, whatever their spacing."""
        text = "".join("".join(self.lines(file)[max(first - 1, 0) : first - 1 + count]).split())
        return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:16]
