"""What the checks share."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from kernforge.contracts import StepResult

_SHOWN = 20
_COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.){1,8}'""", re.DOTALL
)


def verdict(problems: Iterable[str], passed: str) -> StepResult:
    """Failed with the problems, one a line; else passed with what was established."""
    found = list(dict.fromkeys(problems))
    more = [f"and {len(found) - _SHOWN} more"] * (len(found) > _SHOWN)
    detail = "\n".join(found[:_SHOWN] + more)
    return StepResult("failed", detail) if found else StepResult("passed", passed)


def without_comments(source: str, *, keep_strings: bool) -> str:
    """C source with its lines where they were."""

    def blank(found: re.Match[str]) -> str:
        text = found.group()
        if text[0] == "/":
            return " " + "\n" * text.count("\n")
        return text if keep_strings else "0" + "\n" * text.count("\n")

    return _COMMENT_OR_LITERAL.sub(blank, source)


def closeness(one: Path, other: Path) -> int:
    """How many folders two files' paths share."""
    pairs = zip(one.parts[:-1], other.parts[:-1], strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
