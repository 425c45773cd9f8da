"""Users' text as Markdown that shows it as it is."""

from __future__ import annotations

import functools
import re

from kernforge.output import one_line, plain

# An underscore inside a word marks nothing, and escaping it would spoil most names.
# Each branch starts with its character, which makes the search several times quicker.
_MARKUP = re.compile(
    r"[\\`*\[\]<|&~$]|@(?<!\w@)(?=\w)|_(?<![^\W_]_)|_(?![^\W_])|>(?<!.>)|#(?<!\w#)|:(?=//)|\.(?<=www\.)"
)


@functools.lru_cache(1 << 16)
def escape(text: str) -> str:
    """One line, in which nothing is a tag, a link, a mention or the end of a table's cell."""
    return text if text.isalnum() else _escaped(one_line(text))


def prose(text: str) -> str:
    """As `escape`, but the `code` spans of a message stay code."""
    parts = re.split(r"(?<!`)(`[^`]+`)(?!`)", one_line(text))
    parts[::2] = map(_escaped, parts[::2])
    return "".join(parts)


def code(text: str) -> str:
    """A code span of one line that nothing in `text` can close."""
    text = one_line(text) or " "
    fence = _fence(text, 1)
    return f"`{text}`" if fence == "`" else f"{fence} {text} {fence}"


def fenced(text: str, language: str = "") -> str:
    """A code block that nothing in `text` can close."""
    fence = _fence(text, 3)
    return f"{fence}{language}\n{plain(text)}\n{fence}"


def _escaped(text: str) -> str:
    # GitHub looks for mentions after rendering, when a backslash is gone.
    return _MARKUP.sub(lambda mark: "@<!-- -->" if mark[0] == "@" else "\\" + mark[0], text)


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
