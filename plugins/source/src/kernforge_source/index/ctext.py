"""C and C++ text with everything but code blanked, so that every offset and line stays put."""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import accumulate

from attrs import Factory, define

from kernforge_source.preprocess.lexer import RAW_STRING, STRING

_COMMENT_OR_STRING = re.compile(
    r"//(?:[^\n\\]++|\\\n?)*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/|\Z)"
    rf"|{RAW_STRING}"
    r"""|"(?:\\[\s\S]|[^"\\\n])*+"|'(?<!\d')(?:\\.|[^'\\\n]){1,8}+'"""
)
_DIRECTIVE = re.compile(r"\n[ \t\f]*+#[ \t]*(\w*)((?:[^\n\\]++|\\[ \t]*+\n?)*+)")
_CONTINUATION = re.compile(r"\\[ \t]*\n")
_HEADER = re.compile(r'\s*["<]([^">\n]+)')
_NAME = re.compile(r"\w+")
_ARGUMENT_MARK = re.compile(rf"{STRING}|[(){{}}\[\],]")
_MAX_ARGUMENT_TEXT = 50_000
_NOT_BRACKETS = bytes(set(range(256)) - set(b"(){}"))
_STEPS = {ord("("): 1, ord("{"): 1, ord(")"): -1, ord("}"): -1}

MAX_NESTING = 256


def spaces(text: str) -> str:
    if "\n" not in text:
        return " " * len(text)
    return "\n".join([" " * len(line) for line in text.split("\n")])


@define
class _Conditional:
    starts: list[int]
    never: bool
    ends: list[int] = Factory(list)


class CText:
    """`code` has no comments or directives; `bare` has the insides of its literals blanked too.

    All branches of an `#if` stay, unless it is `#if 0` or their brackets would not pair up.
    """

    def __init__(self, text: str) -> None:
        self.includes: list[str] = []
        self.macros: dict[str, tuple[int, str]] = {}
        self._deepest_conditional = 0
        self._line_ends = list(accumulate(len(line) + 1 for line in text.split("\n")))
        code, bare = _without_comments(text)
        gaps = sorted(self._directives(code, bare))
        self.code, self.bare = _blank_spans(code, gaps), _blank_spans(bare, gaps)

    def check_nesting(self) -> None:
        """Raises ValueError past `MAX_NESTING`, where matching brackets would be slow."""
        brackets = self.bare.encode("ascii", "ignore").translate(None, _NOT_BRACKETS)
        depth = max(accumulate(map(_STEPS.__getitem__, brackets)), default=0)
        if max(depth, self._deepest_conditional) > MAX_NESTING:
            raise ValueError(f"it nests deeper than {MAX_NESTING} levels")

    def line(self, offset: int) -> int:
        return bisect_right(self._line_ends, offset) + 1

    def offset(self, line: int) -> int:
        """Where a line starts."""
        return self._line_ends[min(line - 1, len(self._line_ends)) - 1] if line > 1 else 0

    def arguments(self, opening: int) -> tuple[list[str], int]:
        """The comma-separated parts inside the bracket at `opening`, and the offset after it."""
        parts: list[str] = []
        start, depth = opening + 1, 0
        for mark in _ARGUMENT_MARK.finditer(self.bare, start, start + _MAX_ARGUMENT_TEXT):
            sign = mark[0]
            if sign in "({[":
                depth += 1
            elif depth:
                depth -= sign in ")}]"
            elif sign in ",)}]":
                parts.append(" ".join(self.code[start : mark.start()].split()))
                start = mark.end()
                if sign != ",":
                    break
        return ([] if parts == [""] else parts), start

    def _directives(self, code: str, bare: str) -> list[tuple[int, int]]:
        gaps: list[tuple[int, int]] = []
        conditionals: list[_Conditional] = []
        for match in _DIRECTIVE.finditer("\n" + bare):
            start, end = match.start(), match.end() - 1
            word, rest = match[1], code[match.start(2) - 1 : end]
            gaps.append((start, end))
            if word == "define" and (name := _NAME.search(rest)):
                definition = " ".join(_CONTINUATION.sub(" ", rest).split())
                self.macros.setdefault(name[0], (self.line(start), definition))
            elif word == "include" and (header := _HEADER.match(rest)):
                self.includes.append(header[1])
            elif word.startswith("if"):
                conditionals.append(_Conditional([end], word == "if" and rest.strip() == "0"))
                self._deepest_conditional = max(self._deepest_conditional, len(conditionals))
                if len(conditionals) > MAX_NESTING:
                    break
            elif conditionals and word.startswith(("el", "endif")):
                conditionals[-1].ends.append(start)
                conditionals[-1].starts.append(end)
                if word == "endif":
                    gaps += _dropped_branches(conditionals.pop(), bare)
        return gaps


def _without_comments(text: str) -> tuple[str, str]:
    code: list[str] = []
    bare: list[str] = []
    position = 0
    for match in _COMMENT_OR_STRING.finditer(text):
        before, found = text[position : match.start()], match[0]
        position = match.end()
        if found[0] == "/":
            before += spaces(found)
            code.append(before)
            bare.append(before)
        else:
            code += (before, found)
            bare += (before, found[0], spaces(found[1:-1]), found[-1])
    return "".join(code) + text[position:], "".join(bare) + text[position:]


def _dropped_branches(conditional: _Conditional, bare: str) -> list[tuple[int, int]]:
    branches = list(zip(conditional.starts, conditional.ends, strict=False))
    dropped = [branches.pop(0)] if conditional.never else []
    if len(branches) > 1 and any(
        bare.count(opening, *branch) != bare.count(closing, *branch)
        for branch in branches
        for opening, closing in ("{}", "()")
    ):
        dropped += branches[1:]
    return dropped


def _blank_spans(text: str, spans: list[tuple[int, int]]) -> str:
    pieces: list[str] = []
    position = 0
    for start, end in spans:
        if end > position:
            start = max(start, position)
            pieces += (text[position:start], spaces(text[start:end]))
            position = end
    return "".join(pieces) + text[position:]
