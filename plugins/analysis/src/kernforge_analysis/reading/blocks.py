"""Finds the ends of blocks and statements in text whose comments and literals are blanked."""

from __future__ import annotations

import re

from kernforge_source.index.cfamily import CALL, KEYWORDS, call_name

_BRACE = re.compile(r"[{}]")
_PARENTHESIS = re.compile(r"[()]")
_BODY = re.compile(r"[{;]")


def block_end(bare: str, inside: int, limit: int) -> int:
    """The offset of the brace that closes the block around `inside`."""
    return _closing(_BRACE, "{", bare, inside, limit)


def group_end(bare: str, inside: int, limit: int) -> int:
    """The offset of the parenthesis that closes the group around `inside`."""
    return _closing(_PARENTHESIS, "(", bare, inside, limit)


def _closing(marks: re.Pattern[str], opening: str, bare: str, inside: int, limit: int) -> int:
    depth = 1
    for mark in marks.finditer(bare, inside, limit):
        depth += 1 if mark[0] == opening else -1
        if not depth:
            return mark.start()
    return limit


def statement_end(bare: str, start: int, limit: int) -> int:
    """The end of the block, or else the single statement, that starts at `start`."""
    mark = _BODY.search(bare, start, limit)
    if mark is None:
        return limit
    return block_end(bare, mark.end(), limit) if mark[0] == "{" else mark.start()


def calls_in(bare: str, start: int, end: int) -> list[tuple[str, re.Match[str]]]:
    """Each call as the index spells it, with its match, which ends after the parenthesis."""
    found = (call for call in CALL.finditer(bare, start, end) if call[1] not in KEYWORDS)
    return [(call_name(call[1], bare, call.start()), call) for call in found]
