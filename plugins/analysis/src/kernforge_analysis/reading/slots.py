"""Where a function's address is put: in a member, an argument or a table."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from kernforge_source.index.ctext import CText

_WINDOW = 6000
_ROW_CELLS = 8
_PREFIX = re.compile(r"(?:\([\w\s*]++\)|&|\b\w++::)$")  # a cast, an address-of or a class
_TARGET = re.compile(r"\b(\w++)\s*(\[[^\]]*\])?\s*=(?!=)")
_WORD_CHARACTER = re.compile(r"\w")
_INITIALISER = re.compile(r"=\s*\{")
_BRACKET = re.compile(r"[(){},]")
_ROUTINE = re.compile(r"\b(\w+)\s*$")
_TABLE = re.compile(r"\b(\w+)\s+\w+\s*(?:\[[^\]]*\]\s*)*=\s*$")
_ROLE_TYPE = re.compile(
    r"\n[ \t]*+(?:(?:extern|static|EXTERN_C)\s+(?:\"\s\"\s*)?)?"
    r"((?:EVT|DRIVER|MINIPORT|FILTER|PROTOCOL|HW)_[A-Z0-9_]++|[A-Z_]+_(?:ROUTINE|CALLBACK))\s++(\w++)\s*;"
)
_WEB_ROUTE = re.compile(
    r"(?:@\w+\.(?:route|get|post|put|patch|delete)\(.*|@(?:Get|Post|Put|Patch|Delete|Request)Mapping\b.*"
    r"|\[Http(?:Get|Post|Put|Patch|Delete)\b.*)\n(?:[ \t]*+[@\[].*\n){0,9}[^(\n]*?\b(\w+)\s*\("
)


class Slot(NamedTuple):
    """`slot` is `member`, `member[index]`, `Routine#N`, `TYPE@N`, or with `declared` a role type.

    `context` is the whole call, or the first cell of the table's row.
    """

    function: str
    slot: str
    line: int
    context: str = ""
    declared: bool = False


def slots(text: CText, functions: Collection[str]) -> Iterator[Slot]:
    if not functions:
        return
    names = "|".join(map(re.escape, functions))
    for use in re.finditer(rf"(?:{names})(?=\s*[,;)}}])", text.bare):
        # Tested here, because a pattern that starts with a boundary is searched far more slowly.
        if not _WORD_CHARACTER.match(text.bare, use.start() - 1):
            for slot, context in _places(text, use.start()):
                yield Slot(use[0], slot, text.line(use.start()), context)


def declarations(text: CText, language: str) -> Iterator[Slot]:
    """Roles that a declaration gives: `DRIVER_DISPATCH Name;`, or a web framework's attribute."""
    if language in ("c", "cpp"):
        for match in _ROLE_TYPE.finditer(text.bare):
            yield Slot(match[2], match[1], text.line(match.start(2)), declared=True)
    else:
        for match in _WEB_ROUTE.finditer(text.bare):
            yield Slot(match[1], "web-route", text.line(match.start(1)), declared=True)


def _places(text: CText, at: int) -> list[tuple[str, str]]:
    floor = max(0, at - _WINDOW)
    floor = max(floor, text.bare.rfind(";", floor, at) + 1)
    before = text.bare[floor:at].rstrip()
    while before.endswith((")", "&", "::")) and (prefix := _PREFIX.search(before[-100:])):
        before = before[: -len(prefix[0])].rstrip()
    if before.endswith("=") and before[-2:-1] not in "=!":
        statement = before[max(map(before.rfind, "{},")) + 1 :]
        return [(name + "".join(key.split()), "") for name, key in _TARGET.findall(statement)]
    return _enclosing(text, floor, before) if before.endswith((",", "(", "{", ".")) else []


def _enclosing(text: CText, floor: int, before: str) -> list[tuple[str, str]]:
    """Walks back to the call or the table's row that is still open."""
    depth, position = 0, 1
    for mark in _BRACKET.finditer(before[::-1]):
        sign, start = mark[0], len(before) - mark.end()
        if sign in ")}":
            depth += 1
        elif depth:
            depth -= sign in "({"
        elif sign == ",":
            position += 1
        elif sign == "{":
            table = _table_type(text.bare, floor + start)
            first = text.arguments(floor + start)[0][:1] if 1 < position <= _ROW_CELLS else []
            return [(f"{table}@{position}", "".join(first)[:80])] if table else []
        elif routine := _ROUTINE.search(before, max(0, start - 100), start):
            arguments = ", ".join(text.arguments(floor + start)[0])
            return [(f"{routine[1]}#{position}", f"{routine[1]}({arguments})"[:500])]
    return []


def _table_type(bare: str, row: int) -> str:
    opening = _INITIALISER.search(bare, bare.rfind(";", 0, row) + 1, row + 1)
    head = opening and _TABLE.search(bare, max(0, opening.start() - 200), opening.start() + 1)
    return head[1] if head else ""
