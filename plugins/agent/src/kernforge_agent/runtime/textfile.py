"""Rewrites a file's text in its own encoding, with its own line ends."""

from __future__ import annotations

import codecs
import difflib
import re
from collections import Counter

from attrs import frozen

from kernforge.files import decode

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_UNMARKED = ("utf-8", "cp932", "cp949", "cp1252", "utf-16-le", "utf-16-be")
_LINE_END = re.compile(r"\r\n|\r|\n")
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def unified(text: str) -> str:
    return _LINE_END.sub("\n", text)


def split_lines(text: str) -> list[str]:
    """With their ends. Unlike `str.splitlines`, a form feed ends no line."""
    return _LINE.findall(text)


@frozen
class TextFile:
    """`raw` has the file's own line ends."""

    raw: str = ""
    encoding: str = "utf-8"
    mark: bytes = b""

    @classmethod
    def of(cls, data: bytes) -> TextFile:
        """Reads as `kernforge.files.decode` does. Raises ValueError if bytes would be lost."""
        shown = decode(data)
        mark, marked = next((each for each in _MARKS if data.startswith(each[0])), (b"", ""))
        body = data[len(mark) :]
        for encoding in (marked, *_UNMARKED) if marked else _UNMARKED:
            if unified(body.decode(encoding, "replace")).rstrip("\x1a\0") != shown:
                continue
            raw = body.decode(encoding, "surrogateescape")
            if raw.encode(encoding, "surrogateescape") == body:
                return cls(raw, encoding, mark)
        raise ValueError("its encoding cannot be written back exactly")

    @property
    def text(self) -> str:
        return unified(self.raw)

    def encode(self, text: str) -> bytes:
        """Raises ValueError for a character that the encoding lacks."""
        try:
            return self.mark + self._with_ends(text).encode(self.encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            lacking = error.object[error.start]
            raise ValueError(f"its encoding, {self.encoding}, has no {lacking!a}") from None

    def _with_ends(self, text: str) -> str:
        ends = Counter(_LINE_END.findall(self.raw))
        if not ends:
            return text
        usual, text = ends.most_common(1)[0][0], unified(text)
        if len(ends) == 1:
            return text.replace("\n", usual)
        own, wanted = split_lines(self.raw), split_lines(text)
        lines = [line.replace("\n", usual) for line in wanted]
        matcher = difflib.SequenceMatcher(None, split_lines(self.text), wanted)
        for old, new, count in matcher.get_matching_blocks():
            lines[new : new + count] = own[old : old + count]
        return "".join(lines)
