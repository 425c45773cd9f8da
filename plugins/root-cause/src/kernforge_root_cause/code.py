"""The workspace's functions with their text, which every kind of clue reads."""

from __future__ import annotations

import re
from collections import Counter
from functools import cached_property

from kernforge_root_cause.words import IDENTIFIER
from kernforge_source.index import Index

_C_NOISE = re.compile(r"""//.*|/\*[\s\S]*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'""")
_PYTHON_NOISE = re.compile(
    r"""#.*|("{3}|'{3})[\s\S]*?(?:\1|\Z)|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
)
_COMMENT_LINE = re.compile(r"\s*(?://|/\*|\*|# )")
_MAX_PREAMBLE = 30


class Code:
    """Functions go by their numbers in the index."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.symbols = index.symbols
        self.functions = [n for n, each in enumerate(index.symbols) if each.kind == "function"]
        self._lines: dict[str, list[str]] = {}
        self._named: dict[str, list[int]] = {}
        for number in self.functions:
            self._named.setdefault(self.symbols[number].short_name, []).append(number)

    def named(self, name: str) -> list[int]:
        """The functions of this name; of those, the ones in the class if it names one."""
        *owners, short = re.split(r"::|\.", name)
        found = self._named.get(short, [])
        return [n for n in found if [self.symbols[n].owner] == owners[-1:]] or found

    def file_lines(self, path: str) -> list[str]:
        if path not in self._lines:
            self._lines[path] = self.index.text(path).split("\n")
        return self._lines[path]

    def text(self, number: int) -> str:
        symbol = self.symbols[number]
        return "\n".join(self.file_lines(symbol.file)[symbol.line - 1 : symbol.end_line])

    def statements(self, number: int) -> dict[int, str]:
        """Each line of a function by its number, less comments and the insides of strings."""
        symbol = self.symbols[number]
        noise = _PYTHON_NOISE if symbol.file.lower().endswith(".py") else _C_NOISE
        bare = noise.sub(
            lambda found: '""' * (found[0][0] in "\"'") + "\n" * found[0].count("\n"),
            self.text(number),
        )
        return dict(enumerate((line.strip() for line in bare.split("\n")), symbol.line))

    def quote(self, number: int, line: int) -> str:
        lines = self.file_lines(self.symbols[number].file)
        return " ".join("".join(lines[line - 1 : line]).split())[:140]

    @cached_property
    def identifiers(self) -> dict[int, Counter[str]]:
        """Every word in each function and in the comment above it."""
        return {
            number: Counter(IDENTIFIER.findall(f"{self._preamble(number)}\n{self.text(number)}"))
            for number in self.functions
        }

    @cached_property
    def users(self) -> dict[str, list[int]]:
        """For each word, the functions that hold it."""
        users: dict[str, list[int]] = {}
        for number, identifiers in self.identifiers.items():
            for identifier in identifiers:
                users.setdefault(identifier, []).append(number)
        return users

    @cached_property
    def names(self) -> set[str]:
        """The identifiers of the code itself, without the words of comments and strings."""
        return {
            name for each in self.symbols for name in (each.name, *each.calls, *each.words.split())
        }

    def _preamble(self, number: int) -> str:
        symbol = self.symbols[number]
        end = symbol.line - 1
        above = self.file_lines(symbol.file)[max(0, end - _MAX_PREAMBLE) : end]
        comments = []
        for line in reversed(above):
            if _COMMENT_LINE.match(line):
                comments.append(line)
            elif comments or line.rstrip().endswith(("}", ";")):
                break
        return "\n".join(comments)
