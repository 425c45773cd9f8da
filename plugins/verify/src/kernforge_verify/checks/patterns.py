r"""Byte patterns in a memory scanner's source. A malformed one compiles, and then never matches.

Two spellings are known: `"48 8B ?? 05"`, and `"\x48\x8B\x00\x05", "xx?x"`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from kernforge.categories import head
from kernforge.contracts import StepResult
from kernforge.files import MAX_TEXT_BYTES
from kernforge.output import counted
from kernforge_verify.checks.common import line_at, verdict, without_comments

_STRINGS = re.compile(r'(?:"(?:[^"\\\n]|\\.)*+"\s*+)++')
_TOKEN = re.compile(r"[0-9A-Fa-f?]{2}|\?")
_BYTES = re.compile(r"(?:\\x[0-9A-Fa-f]{1,2})+")
_MASK = re.compile(r"[xX?.]+")
_SHORTEST = 4


def has_any(path: Path) -> bool:
    return any(True for _ in _patterns(path))


def check(path: Path) -> StepResult:
    found = list(_patterns(path))
    problems = (f"{path.name}:{line}: {fault}" for line, fault in found if fault)
    return verdict(problems, f"{counted(len(found), 'pattern')}, well formed")


def _patterns(path: Path) -> Iterator[tuple[int, str]]:
    """Each pattern's line, and what is wrong with it, if anything."""
    code = without_comments(head(path, MAX_TEXT_BYTES), keep_strings=True)
    previous, previous_end = "", 0
    for literal in _STRINGS.finditer(code):
        text = re.sub(r'"\s*"', "", literal[0].strip())[1:-1]
        follows = code[previous_end : literal.start()].strip() == ","
        tokens = text.split()
        odd = [token for token in tokens if not _TOKEN.fullmatch(token)]
        if follows and _BYTES.fullmatch(previous) and _MASK.fullmatch(text):
            size = previous.count("\\x")
            fault = f"{size} bytes have a mask of {len(text)}" * (size != len(text))
            yield line_at(code, literal.start()), fault or _all_wild(text)
        elif len(tokens) - len(odd) >= max(_SHORTEST, 3 * len(odd)) and not _is_prose(odd):
            fault = f"{odd[0]!r} is neither a byte nor a wildcard" if odd else ""
            yield line_at(code, literal.start()), fault or _all_wild(text)
        previous, previous_end = text, literal.end()


def _is_prose(words: list[str]) -> bool:
    return any(len(word) > 4 or not word.replace("?", "0").isalnum() for word in words)


def _all_wild(pattern: str) -> str:
    return "" if pattern.strip("?. ") else "the pattern is all wildcards, and matches anything"
