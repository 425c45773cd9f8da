"""Quotes code as its author wrote it. The engine sees it only after macros have been expanded.

`Length > 256` becomes `Length > MAX_NAME` if the source has that: a macro's use may stand for any
run of tokens, and all else must agree. What fits in no way, or in several, stays as it is.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

_TOKEN = re.compile(r"""L?"(?:\\.|[^"\\])*"|\w+|->|&&|\|\||<<|>>|[<>=!]=|\S""")
_COMMENT = re.compile(r"//.*|/\*.*?\*/")
_CONSTANT_LIKE = re.compile(r"_*[A-Z][A-Z\d_]+")
_NOT_MACROS = ("NULL", "TRUE", "FALSE", "if", "while", "for", "switch", "return", "sizeof")
_EDGES = ("(", ")", "&&", "||", "!", "?", ":", ";", ",", "=", "{", "}", "case", "return", "")
_MAX_TOKENS = 80
_MAX_MACROS = 3


def as_written(text: str, lines: Sequence[str]) -> str:
    """`text` with each `quotation` as it stands in `lines`, on the first of which it starts."""
    code = [_COMMENT.sub(" ", line) for line in lines]
    return re.sub(r"`([^`]+)`", lambda quote: f"`{_written(quote[1], code)}`", text)


def _written(quote: str, lines: list[str]) -> str:
    code = "\n".join(lines)
    if "".join(quote.split()) in "".join(code.split()):
        return quote
    wanted, found = _TOKEN.findall(quote), list(_TOKEN.finditer(code))[:_MAX_TOKENS]
    tokens = [each[0] for each in found]
    if len(wanted) > _MAX_TOKENS:
        return quote
    fits = [
        (agreeing, found[start].start(), found[end - 1].end())
        for start in range(len(tokens))
        if found[start].start() < len(lines[0]) and (not start or tokens[start - 1] in _EDGES)
        for end, agreeing in _matches(wanted, 0, tokens, start, _MAX_MACROS)
        if agreeing and "".join(tokens[end : end + 1]) in _EDGES
    ]
    most = max(fits, default=(0,))[0]
    best = {
        " ".join(code[first:last].split()) for agreeing, first, last in fits if agreeing == most
    }
    return best.pop() if len(best) == 1 else quote


def _matches(
    wanted: list[str], at: int, tokens: list[str], position: int, macros: int
) -> Iterator[tuple[int, int]]:
    """For each way in which the tokens give `wanted[at:]`: where they end, and how many agree."""
    first = at
    while at < len(wanted) and position < len(tokens) and wanted[at] == tokens[position]:
        at, position = at + 1, position + 1
    if at == len(wanted):
        yield position, at - first
    elif macros and (after := _end_of_macro(tokens, position, wanted)):
        for stop in _ends_of_run(wanted, at):
            for end, more in _matches(wanted, stop, tokens, after, macros - 1):
                yield end, at - first + more


def _end_of_macro(tokens: list[str], position: int, wanted: list[str]) -> int:
    """Where the use of a macro that starts here ends, or 0. Its name cannot have survived."""
    name = "".join(tokens[position : position + 1])
    if not name.isidentifier() or name in wanted or name in _NOT_MACROS:
        return 0
    if tokens[position + 1 : position + 2] == ["("]:
        return next(_ends_of_run(tokens, position + 1), 0)
    return position + 1 if _CONSTANT_LIKE.fullmatch(name) else 0


def _ends_of_run(tokens: list[str], start: int) -> Iterator[int]:
    """The places after `start` at which all brackets opened since are closed."""
    depth = 0
    for position in range(start, len(tokens)):
        depth += (tokens[position] in "([") - (tokens[position] in ")]")
        if depth < 0:
            return
        if not depth:
            yield position + 1
