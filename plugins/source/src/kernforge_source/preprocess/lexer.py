"""Splits a file into directives and the runs of text between them, with comments removed."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

# Stands for a line end that does not end a directive: a continuation, or one inside a comment.
_SOFT_BREAK = "\x01"

STRING = r'"(?:\\.|[^"\\\n])*+"' + r"|'(?:\\.|[^'\\\n])++'"
# From its quote. The R must be a prefix, and not the end of a name such as DRIVER_STR.
RAW_STRING = (
    r'"(?:(?<=\bR")|(?<=\b[LuU]R")|(?<=\bu8R"))'
    r'(?P<fence>[^\s()\\"]{0,16})\([\s\S]*?(?:\)(?P=fence)"|\Z)'
)
_CONTINUATION = re.compile(r"\\[ \t]*\n")
_COMMENT_OR_STRING = re.compile(
    r"//[^\n]*|/\*(?:[^*]++|\*(?!/))*+(?:\*/|\Z)"
    rf"|{RAW_STRING}"
    r"""|"(?:\\.|[^"\\\n])*+"|'(?<!\d')(?:\\.|[^'\\\n])++'"""
)
_DIRECTIVE = re.compile(r"\n[ \t\f\x01]*+#[ \t\x01]*(\w*)([^\n]*)")


class Segment(NamedTuple):
    """`directive` is None for text. `memo` keeps what was worked out from it, for reuse."""

    directive: str | None
    text: str
    line: int
    memo: list[Any]


def split(source: str) -> list[Segment]:
    text = _CONTINUATION.sub(_SOFT_BREAK, source.replace(_SOFT_BREAK, " ").replace("\xa0", " "))
    text = "\n" + _COMMENT_OR_STRING.sub(_without_comment, text)
    segments: list[Segment] = []
    line = position = 0
    for match in _DIRECTIVE.finditer(text):
        line = _add_text(segments, text[position : match.start()], line) + 1
        rest = match[2].replace(_SOFT_BREAK, "").strip()
        segments.append(Segment(match[1], rest, line, []))
        line += match[0].count(_SOFT_BREAK)
        position = match.end()
    _add_text(segments, text[position:], line)
    return segments


def _add_text(segments: list[Segment], text: str, line: int) -> int:
    """`text` starts with the end of line `line`. Returns the number of its last line."""
    text = text.replace(_SOFT_BREAK, "\n")
    if text and not text.isspace():
        segments.append(Segment(None, text[1:], line + 1, []))
    return line + text.count("\n")


def _without_comment(match: re.Match[str]) -> str:
    text = match[0]
    breaks = _SOFT_BREAK * (text.count("\n") + text.count(_SOFT_BREAK))
    if text[0] == "/":
        return " " + breaks
    if match["fence"] is not None:
        return '"()"' + breaks
    return text.replace(_SOFT_BREAK, "") + breaks if breaks else text
