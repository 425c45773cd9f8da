"""Gets units to compile without the WDK. The user's files are never changed.

Round 1 declares the names that are missing. Round 2 leaves out what still does not compile: an
input that comes to such a statement ends there, and counts for nothing. Round 3, in `build.py`,
defines what the linker misses.
"""

from __future__ import annotations

import bisect
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from kernforge_fuzz.model import Blocker, FailureClass, StandIn
from kernforge_fuzz.native.ctext import NAME, Code, Edit, Item, one_line
from kernforge_fuzz.native.inventions import Inventor
from kernforge_fuzz.native.prelude import open_declaration
from kernforge_fuzz.native.units import Unit, declared_names, unbuilt

# One error hides others, so a round looks again until nothing changes.
MAX_PASSES = 12

_ERROR = re.compile(r"^(.*?):(\d+):(\d+): (?:fatal )?error: (.*)", re.M)
_UNKNOWN = re.compile(
    r"(?:(?P<type>unknown type name)|use of undeclared identifier"
    r"|implicit declaration of function|call to undeclared function) '(?P<name>\w+)'"
)
_TRACING = re.compile(
    r"\w*(?i:trace|dbg|debug|print)\w*|(?:\w*[a-z_])?(?:Log|LOG)(?:[A-Z_]\w*)?|Func(?:Entry|Exit)\w*"
    r"|WPP_\w+|Wpp\w+|Event(?:Write|Register|Unregister)\w+"
)
# These write to a buffer, so what they do matters.
_FORMATTING = re.compile(r"(?i)String\w*Printf|s[nw]*printf")
_CAPITALS = re.compile(r"(?<![\w$.])(?<!->)[A-Z][A-Z0-9]*_?[A-Z0-9_]{3,}\b")
_DECLARATION = re.compile(r"(?!(?:return|goto|else|delete|do)\b)[\w:]+[\s*&]+[\w\s*]+[=;,\[]")
_OPENS_BLOCK = re.compile(r"(?:[);:{}]|\belse|\bdo|\bconst)\s*$")


class Error(NamedTuple):
    position: int
    message: str


def classify(message: str) -> FailureClass:
    if unknown := _UNKNOWN.match(message):
        return "wdk-macro" if unknown["type"] or unknown["name"].isupper() else "unresolved-symbol"
    if re.search("incomplete|no member named", message):
        return "missing-include"
    return "wdk-macro" if message.startswith("expected") else "abi-or-link"


class Repair:
    """`check(unit, text)` gives clang's messages about the text, after the unit's declarations."""

    def __init__(
        self, units: Sequence[Unit], functions: frozenset[str], check: Callable[[Unit, str], str]
    ) -> None:
        self.inventor = Inventor(units)
        self.omitted: list[StandIn] = []
        self.blockers: list[Blocker] = []
        self.rounds: set[int] = set()
        self._functions, self._check = functions, check

    def mend(self, unit: Unit) -> None:
        errors = self._errors(unit, unit.code.text)
        if errors:
            self.rounds.add(1)
            self._declare_likely_names(unit)
        for _ in range(MAX_PASSES):
            if not errors or not (errors := self._errors(unit, unit.code.text)):
                return
            if not self._declare_reported_names(unit, errors):
                self.rounds.add(2)
                edits = [edit for error in errors for edit in self._leave_out(unit, error)]
                unit.code = unit.code.edited(edits)
        for error in self._errors(unit, unit.code.text)[:3]:
            file, line = unit.code.place(error.position)
            self.blockers.append(
                Blocker(classify(error.message), f"{file}:{line}: {error.message}")
            )

    def _errors(self, unit: Unit, text: str) -> list[Error]:
        # Without #line, clang gives positions in this text.
        bare = re.sub(r"(?m)^#line.*", "", text)
        starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        return [
            Error(starts[int(line) - 1] + int(column) - 1, message)
            for file, line, column, message in _ERROR.findall(self._check(unit, bare))
            if Path(file).suffix != ".h" and int(line) <= len(starts)
        ]

    def _declare_likely_names(self, unit: Unit) -> None:
        """Asks about every name that looks like the WDK's, which is quicker than error by error."""
        code = unit.code
        tracing = {
            n
            for n in code.called - self._functions
            if _TRACING.fullmatch(n) and not _FORMATTING.search(n)
        }
        names = sorted({*tracing, *_CAPITALS.findall(code.masked)})
        probe = "".join(f"\n__typeof__({name}) *kf_probe{n};" for n, name in enumerate(names))
        errors = self._errors(unit, code.text + probe)
        found = (_UNKNOWN.match(each.message) for each in errors if each.position >= len(code.text))
        unknown = {each["name"] for each in found if each}
        silenced = "|".join(sorted(unknown & tracing)) or "(?!)"
        calls = list(re.finditer(rf"\b({silenced})\s*\(", code.masked))
        for call in calls:
            self.inventor.stand_ins[call[1]] = StandIn(
                call[1], "trace", "wdk-macro", "does nothing"
            )
        bodies = [item for item in code.items if item.name]
        unit.code = code.edited(
            (call.start(), code.closing[call.end() - 1], "(void)0;" * _ends_line(code, call) or "0")
            for call in calls
            if any(item.body < call.start() < item.end for item in bodies)
        )
        own = set(
            re.findall(r"\b(?:(?:struct|union|enum|goto)\s+(\w+)|(\w++)\s*+[=:](?!=))", code.masked)
        )
        cases = set(re.findall(r"\bcase\s+(\w+)|\?\s*(\w+)", code.masked))
        skipped = {a or b for a, b in own} - {a or b for a, b in cases}
        present = set(NAME.findall(unit.code.masked))
        variables = set(
            re.findall(r"\b(?!return|case|else)\w++\s++\**([A-Z]\w++)\s*+[;,\[)]", code.masked)
        )
        self._declare(unit, dict.fromkeys(sorted(unknown & present - skipped - variables), False))

    def _declare_reported_names(self, unit: Unit, errors: list[Error]) -> bool:
        names: dict[str, bool] = {}
        prototypes: dict[str, Edit] = {}
        for error in errors:
            unknown = _UNKNOWN.match(error.message)
            name = unknown["name"] if unknown else ""
            settled = (unit.declarations, unit.removed, prototypes)
            if not unknown or names.get(name) or any(name in each for each in settled):
                continue
            user, own = _item_at(unit.code, error.position), unit.definition(name)
            if own and user:
                header = one_line(unit.code.text[own.start : own.body])
                prototypes.setdefault(name, (user.start, user.start, f"{header}; "))
            elif name in self._functions:
                unit.declarations[name] = open_declaration(name, "kf_any", unit.cpp)
                prototypes[name] = (0, 0, "")
            elif name[0].isupper() or unknown["type"] or name in unit.code.called:
                names[name] = names.get(name, False) or bool(unknown["type"])
        unit.removed |= prototypes.keys()
        unit.code = unit.code.edited(prototypes.values())
        self._declare(unit, names)
        return bool(names or prototypes)

    def _declare(self, unit: Unit, names: dict[str, bool]) -> None:
        # `EVT_WDF_SOMETHING Callback;` only announces a function, which can do without it.
        code = unit.code
        roles = {
            (item.start, item.end, ""): words[-2]
            for item in code.items
            if item.end - item.start < 400
            and re.fullmatch(r'[\w\s"]+;', text := code.masked[item.start : item.end])
            and len(words := NAME.findall(text)) > 1
            and words[-2] in names
            and (words[-1] in self._functions or words[-2].startswith("EVT_"))
        }
        unit.code = code.edited(roles)
        present = set(NAME.findall(unit.code.masked))
        for name, is_type in names.items():
            if name in present:
                self.inventor.declare(unit, name, is_type)

    def _leave_out(self, unit: Unit, error: Error) -> Iterator[Edit]:
        code, position = unit.code, error.position
        item = _item_at(code, position)
        if item is None:
            yield position, position + 1, ""
            return
        if item.name and position < item.body and (earlier := _announcements(code, item)):
            yield from ((each.start, each.end, "") for each in earlier)
            return
        file, line = code.place(position)
        where = f"{Path(file).name}:{line}"
        start, end, replacement = _smallest_part(code, item, position, unbuilt(where))
        text = code.masked[start:end]
        if _DECLARATION.match(text) and not text.startswith("typedef"):
            unit.removed.update(declared_names(code, start, end))
        elif item.name and start == item.start:
            unit.removed.discard(item.name)
        # The shim's own declaration takes the place of a repeated one.
        if not re.search(
            "redefinition|conflicting types|different language linkage", error.message
        ):
            name = f"{item.name} at {where}" if item.name else where
            self.omitted.append(StandIn(name, "omitted", classify(error.message), error.message))
        yield start, end, replacement


def _ends_line(code: Code, call: re.Match[str]) -> bool:
    """WPP's macros need no semicolon."""
    return code.next_token(code.closing[call.end() - 1])[1] not in ";),&|:?"


def _item_at(code: Code, position: int) -> Item | None:
    index = bisect.bisect_right(code.items, position, key=lambda item: item.start) - 1
    return code.items[index] if index >= 0 and position <= code.items[index].end else None


def _announcements(code: Code, function: Item) -> list[Item]:
    named = re.compile(rf"[^={{(]*\b{re.escape(function.name)}\s*[(;]")
    others = (item for item in code.items if not item.name and item.start < function.start)
    return [item for item in others if named.match(code.masked, item.start, item.end)]


def _smallest_part(code: Code, item: Item, position: int, stop: str) -> Edit:
    """The statement, member, initialiser or whole item to leave out, and what takes its place."""
    edit = (item.start, item.end, "")
    in_code = False
    while True:
        start, end, _ = edit
        braces = (mark.start() for mark in code.outer_marks(start, end) if mark[0] == "{")
        brace = next((each for each in braces if each < position < code.closing[each]), None)
        if brace is None:
            return edit
        before = code.masked[start:brace]
        if brace == start or _OPENS_BLOCK.search(before):
            in_code = True
        elif in_code or re.search(r"\benum\b", before):
            return edit
        elif "=" in code.outline(start, brace):
            return _element(code, brace, position)
        parts = list(code.statements(brace))
        part = next((each for each in parts if position < each[1]), None)
        if part is None:
            return brace + 1, code.closing[brace] - 1, stop * in_code
        if position < part[0] and (label := code.masked.rfind("case", brace, position + 4)) > 0:
            return label, code.masked.index(":", position) + 1, ""
        text = code.masked[part[0] : part[1]]
        silent = not in_code or (_DECLARATION.match(text) and not re.search("[=(]", text))
        edit = (*part, ";" if silent else stop)
        if part[0] == start and part[1] == end:
            return edit


def _element(code: Code, brace: int, position: int) -> Edit:
    start, end = brace + 1, code.closing[brace] - 1
    outline = code.outline(start, end)
    first = start + outline.rfind(",", 0, position - start) + 1
    last = start + (outline + ",").index(",", position - start)
    inner = code.next_token(first).start(1)
    if code.masked[inner] == "{" and inner < position < code.closing[inner] - 1:
        return _element(code, inner, position)
    return (first, last, "0") if code.masked[first:last].strip() != "0" else (start, end, "0")
