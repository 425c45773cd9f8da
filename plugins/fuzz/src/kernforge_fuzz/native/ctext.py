"""Just enough structure of preprocessed C and C++ to edit it: brackets, statements and items.

Code that clang rejects must still be divisible, so nothing here needs to know a type. Edits keep
every line end and `#line`, so that positions in the user's files stay true.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kernforge_source.preprocess.lexer import STRING

NAME = re.compile(r"(?<![\w$])[A-Za-z_][\w$]*")

_MASKED = re.compile(
    rf'^#[^\n]*|_Pragma\("[^"]*"\)|__declspec\(align\([^;{{}}]*?\)\)|(?P<string>{STRING})', re.M
)
_KEPT = re.compile(r'^#[^\n]*|\n|_Pragma\("[^"]*"\)', re.M)
_CALLED = re.compile(r"(?<![\w$])([\w$]++)\s*+\(")
_BRACKET = re.compile(r"[(){}\[\]]")
_PUNCTUATION = re.compile(r"[;({\[})\]]")
_NEXT = re.compile(r"\s*+(\w+|\S|$)")
_LABEL = re.compile(r"\s*+(?:case\b(?:::|[^:;])*+|\w+\s*+):(?!:)")
_OPEN_SCOPE = re.compile(r'\s*+(?:(?:extern\s*"\s*"|namespace\b[\w\s:]*)\s*\{|[};])')
_BODY_FOLLOWS = re.compile(
    r"\)\s*(?:(?:const|noexcept|override|final|volatile)\s*)*"
    r"(?:->[\w\s:<>,*&]+|:(?!:)[^;]*\}\s*)?$"  # a trailing return type, or `: member{value}`
)
_FUNCTION_NAME = re.compile(r"((?:\w+\s*::\s*)*(?:operator\b[^(]*|~?[\w$]+))\s*\(")
_CLASS = re.compile(r"\b(?:class|struct|union)\s+(\w+)[^;(){}=]*\{")
_ACCESS = re.compile(r"\s*+(?:public|private|protected)\s*+:")
_LINE = re.compile(r'#line (\d+) "(.*)"')

Edit = tuple[int, int, str]


class Item(NamedTuple):
    """A declaration or definition at file scope. A function has a `name` and a `body`."""

    start: int
    end: int
    name: str = ""
    body: int = 0


class Code:
    """`masked` is `text` with blanks for what is in strings, and for directives."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.masked = _MASKED.sub(_mask, text)

    @functools.cached_property
    def closing(self) -> dict[int, int]:
        """For each opening bracket, the position after its partner."""
        pairs: dict[int, int] = {}
        opened: list[int] = []
        for bracket in _BRACKET.finditer(self.masked):
            if bracket[0] in "({[":
                opened.append(bracket.start())
            elif opened:
                pairs[opened.pop()] = bracket.end()
        return pairs | dict.fromkeys(opened, len(self.text))

    @functools.cached_property
    def called(self) -> set[str]:
        return set(_CALLED.findall(self.masked))

    def next_token(self, position: int) -> re.Match[str]:
        token = _NEXT.match(self.masked, position)
        assert token
        return token

    def after_bracket(self, position: int) -> int:
        """The end of the bracketed text that comes next."""
        start = self.next_token(position).start(1)
        return self.closing.get(start, start)

    def outer_marks(self, start: int, end: int) -> Iterator[re.Match[str]]:
        """Semicolons and brackets in a range, stepping over what the brackets hold."""
        while mark := _PUNCTUATION.search(self.masked, start, end):
            yield mark
            start = self.closing.get(mark.start(), mark.end())

    def outline(self, start: int, end: int) -> str:
        """The range with blanks inside its brackets."""
        pieces, position = [], start
        for mark in self.outer_marks(start, end):
            if after := self.closing.get(mark.start()):
                pieces += [self.masked[position : mark.end()], " " * (after - mark.end() - 1)]
                position = after - 1
        return "".join(pieces) + self.masked[position:end]

    def after_labels(self, position: int) -> int:
        while label := _LABEL.match(self.masked, position):
            position = label.end()
        return self.next_token(position).start(1)

    def statement_end(self, position: int) -> int:
        token = self.next_token(self.after_labels(position))
        word = token[1]
        if word == "{":
            return self.closing[token.start(1)]
        if word == "do":
            return self.statement_end(self.statement_end(token.end()))
        if word in ("if", "for", "while", "switch"):
            end = self.statement_end(self.after_bracket(token.end()))
            while word == "if" and (following := self.next_token(end))[1] == "else":
                chained = self.next_token(following.end())
                if chained[1] != "if":
                    return self.statement_end(following.end())
                end = self.statement_end(self.after_bracket(chained.end()))
            return end
        for mark in self.outer_marks(token.start(1), len(self.text)):
            if mark[0] in ";}":
                return mark.end() - (mark[0] == "}")
        return len(self.text)

    def statements(self, block: int) -> Iterator[tuple[int, int]]:
        """The statements in the braces that open at `block`, without their labels."""
        position, end = block + 1, self.closing[block] - 1
        while (start := self.after_labels(position)) < end:
            position = max(self.statement_end(start), start + 1)
            yield start, min(position, end)

    @functools.cached_property
    def items(self) -> list[Item]:
        items: list[Item] = []
        position = 0
        while True:
            while skipped := _OPEN_SCOPE.match(self.masked, position):
                position = skipped.end()
            start = self.next_token(position).start(1)
            if start == len(self.text):
                return items
            items.append(self._item(start))
            position = items[-1].end

    def functions(self, item: Item) -> Iterator[Item]:
        """The item if it is a function, or else the methods that are defined inside it."""
        if item.name:
            yield item
        elif record := _CLASS.search(self.outline(item.start, item.end)):
            position = item.start + record.end()
            end = self.closing[position - 1] - 1
            while (start := self.next_token(position).start(1)) < end:
                if label := _ACCESS.match(self.masked, start):
                    position = label.end()
                    continue
                member = self._item(start)
                for method in self.functions(member):
                    yield method._replace(name=f"{record[1]}::{method.name}")
                position = max(member.end, start + 1)

    def _item(self, start: int) -> Item:
        for mark in self.outer_marks(start, len(self.text)):
            if mark[0] in ";}":
                return Item(start, mark.end() - (mark[0] == "}"))
            if mark[0] == "{" and _BODY_FOLLOWS.search(self.masked[start : mark.start()]):
                header = self.outline(start, mark.start())
                # An unknown macro may come first; a constructor's initialisers come last.
                names = _FUNCTION_NAME.findall(re.split(r"\)\s*:(?!:)", header)[0])
                if names and ("=" not in header or "operator" in header):
                    name = "".join(names[-1].split())
                    return Item(start, self.closing[mark.start()], name, mark.start())
        return Item(start, len(self.text))

    def place(self, position: int) -> tuple[str, int]:
        """The user's file and line at a position."""
        directive = _LINE.match(self.text, max(0, self.text.rfind("#line ", 0, position)))
        if not directive:
            return "", 0
        line = int(directive[1]) + self.text.count("\n", directive.end(), position) - 1
        return directive[2].encode("latin-1").decode("utf-8", "replace"), line

    def edited(self, edits: Iterable[Edit]) -> Code:
        """Replace ranges. An edit that lies inside an earlier one is dropped."""
        pieces, position = [], 0
        for start, end, text in sorted(set(edits), key=lambda e: (e[0], e[0] != e[1], -e[1])):
            if start >= position:
                kept = _KEPT.findall(self.text, start, end)
                pieces += [self.text[position:start], text, *kept]
                position = end
        return Code("".join(pieces) + self.text[position:]) if pieces else self


def one_line(text: str) -> str:
    return " ".join(_KEPT.sub(" ", text).split())


def _mask(match: re.Match[str]) -> str:
    quote = match[0][0] if match["string"] else " "
    return quote + re.sub(r"[^\n]", " ", match[0][1:-1]) + quote
