"""Reads an INF into sections of lines, with its `%strings%` filled in."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen

from kernforge.files import read_text

MAX_BYTES = 8 << 20

_BEFORE_COMMENT = re.compile(r'(?:"[^"]*+"?|%[^%\s";]*+;[^%\s"]*+%|[^;])*+')
_KEY = re.compile(r'((?:"[^"]*+"|[^=,"])*+)=')
_FIELD = re.compile(r'((?:"[^"]*+"?|[^,"])*+)(?:,|$)')
_STRING = re.compile(r"%([^%]*)%")


@frozen
class Line:
    """`key` is in lower case, and empty if the line has no `=`."""

    number: int
    key: str
    values: tuple[str, ...]

    def value(self, index: int) -> str:
        return self.values[index] if index < len(self.values) else ""


class Inf:
    """Section names are in lower case. `undefined` holds each unknown string, with its line."""

    def __init__(self, path: Path) -> None:
        raw: dict[str, list[tuple[int, str]]] = {}
        lines: list[tuple[int, str]] = []
        for number, text in _logical_lines(read_text(path, MAX_BYTES)):
            if text.startswith("["):
                lines = raw.setdefault(text[1:].partition("]")[0].strip().lower(), [])
            else:
                lines.append((number, text))
        self.undefined: list[tuple[int, str]] = []
        self._strings = {
            _unquoted(key).lower(): _unquoted(value)
            for name in sorted(raw, reverse=True)  # so that the plain [Strings] wins
            if _is_named(name, "strings")
            for key, _, value in (text.partition("=") for _, text in raw[name])
        }
        self.sections = {
            name: [self._line(*line) for line in lines]
            for name, lines in raw.items()
            if not _is_named(name, "strings")
        }
        self._undecorated = {name.rpartition(".nt")[0] for name in self.sections} - {""}

    def decorated(self, name: str) -> list[Line]:
        """The lines of `[name]` and of every `[name.decoration]`."""
        sections = self.sections.items()
        return [line for each, lines in sections if _is_named(each, name) for line in lines]

    def has_decorated(self, name: str) -> bool:
        return name.lower() in self.sections or name.lower() in self._undecorated

    def directives(self, key: str) -> list[Line]:
        return [line for lines in self.sections.values() for line in lines if line.key == key]

    def _line(self, number: int, text: str) -> Line:
        def fill(found: re.Match[str]) -> str:
            name = found[1]
            if not name or name.lstrip("-").isdigit():  # a per cent sign, or a folder's id
                return found[0] if name else "%"
            if name.lower() not in self._strings:
                self.undefined.append((number, name))
            return self._strings.get(name.lower(), found[0])

        key = _KEY.match(text)
        fields = _FIELD.findall(text, key.end() if key else 0)
        values = tuple(_STRING.sub(fill, _unquoted(field)) for field in fields)
        return Line(number, _STRING.sub(fill, _unquoted(key[1])).lower() if key else "", values)


def _is_named(section: str, name: str) -> bool:
    return section.partition(".")[0] == name


def _unquoted(text: str) -> str:
    return text.strip().replace('"', "")


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    pending: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        content = _BEFORE_COMMENT.match(line)
        pending.append(content[0].strip() if content else "")
        if pending[-1].endswith("\\"):
            pending[-1] = pending[-1][:-1]
            continue
        if joined := "".join(pending):
            yield number - len(pending) + 1, joined
        pending = []
