"""JSON files that people edit by hand, read into attrs classes. Every error names its line.

Keys may be in any letter case, and `null` means the default. An unknown key is a comment, unless
it looks like a typo or its class sets `closed = True`.
"""

from __future__ import annotations

import difflib
import json
import re
from pathlib import Path
from typing import Any, Generic, TypeVar, get_args

import attrs

from kernforge.errors import KernforgeError
from kernforge.files import read_text
from kernforge.serial import from_data, parse_json

T = TypeVar("T")
Place = tuple[str | int, ...]

MAX_BYTES = 1 << 20
MAX_DEPTH = 32

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}\[\],:\n]|[^\s{}\[\],:"]+')


class RuleFile(Generic[T]):
    """`value` is the content. A place is the keys and list positions that lead to a value."""

    def __init__(self, path: Path, kind: type[T]) -> None:
        self.path = path
        self._lines: dict[Place, int] = {}
        text = read_text(path, MAX_BYTES)
        data = parse_json(text, path)
        self._map_lines(text)
        self.value: T = self._object(data, kind, ())

    def line(self, *place: str | int) -> int:
        while place not in self._lines:
            place = place[:-1]
        return self._lines[place]

    def error(self, message: str, *place: str | int) -> KernforgeError:
        return KernforgeError(f"{self.path}:{self.line(*place)}: {message}")

    def _map_lines(self, text: str) -> None:
        line, previous = 1, ""
        place: list[str | int] = []
        for token in _TOKEN.findall(text):
            if token == "\n":
                line += 1
                continue
            if token in ("}", "]"):
                place.pop()
            elif token == "," and isinstance(place[-1], int):
                place[-1] += 1
            elif place and isinstance(place[-1], str) and previous in ("{", ","):
                place[-1] = key = json.loads(token).lower()
                if tuple(place) in self._lines and key.isidentifier() and key[0] != "_":
                    raise KernforgeError(f"{self.path}:{line}: the key {token} appears twice")
                self._lines[tuple(place)] = line
            elif token not in (",", ":"):
                self._lines.setdefault(tuple(place), line)
                if token in ("{", "["):
                    place.append("" if token == "{" else 0)
            if len(place) > MAX_DEPTH:
                raise KernforgeError(f"{self.path}:{line}: nested more than {MAX_DEPTH} deep")
            previous = token

    def _object(self, data: object, kind: type[Any], place: Place) -> Any:
        if not isinstance(data, dict):
            raise self.error(f"expected an object, not {data!r:.60}", *place)
        fields = {
            each.metadata.get("json", each.name).lower(): each
            for each in attrs.fields(attrs.resolve_types(kind))
        }
        values = {}
        for key, value in data.items():
            name = key.lower()
            if name not in fields:
                self._check_unknown(key, list(fields), getattr(kind, "closed", False), place)
            elif value is not None:
                values[fields[name].name] = self._value(value, fields[name].type, (*place, name))
        for name, field in fields.items():
            if field.default is attrs.NOTHING and field.name not in values:
                raise self.error(f'"{name}" is missing', *place)
        return kind(**values)

    def _check_unknown(self, key: str, known: list[str], closed: bool, place: Place) -> None:
        if not key[:1].isalpha() or key.lower() in ("comment", "description", "note"):
            return
        close = difflib.get_close_matches(key.lower()[:80], known, 1, 0.6 if closed else 0.8)
        if close or closed:
            hint = f'did you mean "{close[0]}"?' if close else f"use {', '.join(known)}"
            raise self.error(f'unknown key "{key:.80}": {hint}', *place, key.lower())

    def _value(self, data: object, kind: Any, place: Place) -> Any:
        if attrs.has(kind):
            return self._object(data, kind, place)
        if get_args(kind)[-1:] == (...,) and isinstance(data, list):
            item = get_args(kind)[0]
            return tuple(self._value(each, item, (*place, at)) for at, each in enumerate(data))
        name = next(part for part in reversed(place) if isinstance(part, str))
        if get_args(kind)[-1:] == (type(None),):
            kind = get_args(kind)[0]
        if kind == dict[str, Any] and not isinstance(data, dict):
            raise self.error(f"{name}: expected an object, not {data!r:.60}", *place)
        return from_data(data, kind, f"{self.path}:{self.line(*place)}: {name}")
