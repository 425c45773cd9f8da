"""Path patterns as people write them in rule files.

`*` and `?` stay inside one folder, `**` spans folders, and `**/` is any number of folders, none
included. Letter case and the kind of slash do not matter, as on Windows. There is no
backtracking, so a stranger's pattern cannot hang a run.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Sequence

_WILDCARD = re.compile(r"(\*{2,}/|\*{2,}|\*|\?)")


def matches(patterns: Sequence[str], paths: Iterable[str]) -> bool:
    """Whether any pattern fits any path, or its last part."""
    parsed = [_parse(pattern) for pattern in patterns]
    for path in map(_normal, paths):
        for tokens, literals in parsed:
            if all(literal in path for literal in literals) and (
                _fits(tokens, path) or _fits(tokens, path.rpartition("/")[2])
            ):
                return True
    return False


def _normal(text: str) -> str:
    return text.strip().replace("\\", "/").lower().removeprefix("./")


@functools.lru_cache(4096)
def _parse(pattern: str) -> tuple[list[str], list[str]]:
    pieces = _WILDCARD.split(_normal(pattern))
    return list(filter(None, pieces)), list(filter(None, pieces[::2]))


def _fits(tokens: Sequence[str], path: str) -> bool:
    reached = {0}
    for token in tokens:
        reached = _advance(token, path, reached)
        if not reached:
            return False
    return len(path) in reached


def _advance(token: str, path: str, reached: set[int]) -> set[int]:
    """The offsets at which `token` can end, given those at which it can start."""
    if token == "?":
        return {at + 1 for at in reached if path[at : at + 1] not in ("", "/")}
    if token[0] != "*":
        return {at + len(token) for at in reached if path.startswith(token, at)}
    ends = set(reached)
    for at in range(min(reached), len(path)):
        if token == "*":
            extends = at in ends and path[at] != "/"
        else:
            extends = token[-1] == "*" or path[at] == "/"
        if extends:
            ends.add(at + 1)
    return ends
