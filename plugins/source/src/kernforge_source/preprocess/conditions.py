"""Evaluates the expression of an `#if`."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable

from kernforge_source import literals
from kernforge_source.arithmetic import ARITHMETIC, COMPARISONS
from kernforge_source.preprocess.lexer import STRING
from kernforge_source.preprocess.macros import Expander, Macro
from kernforge_source.problems import Unsupported

_DEFINED = re.compile(r"\bdefined\b\s*(?:\(\s*([\w$]+)\s*\)|([\w$]+))")
_TOKEN = re.compile(rf"L?(?:{STRING})|[\w$]+|&&|\|\||<<|>>|[<>=!]=|\S")
_MAX_NESTING = 100

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {sign: rank for rank, level in enumerate(_LEVELS, 1) for sign in level.split()}
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "||": lambda a, b: bool(a or b),
    "&&": lambda a, b: bool(a and b),
    **ARITHMETIC,
    **COMPARISONS,
}

# A value and whether it is unsigned.
_Value = tuple[int, bool]


def holds(condition: str, macros: dict[str, Macro]) -> bool:
    def resolve(text: str) -> str:
        return _DEFINED.sub(lambda use: " 1 " if (use[1] or use[2]) in macros else " 0 ", text)

    return evaluate(resolve(Expander(macros, constants=True).expand(resolve(condition)))) != 0


@functools.lru_cache(maxsize=4096)
def evaluate(expression: str) -> int:
    """The value of expanded text, in which any name left counts as 0."""
    tokens = ["", *reversed(_TOKEN.findall(expression))]
    return _conditional(tokens, 0)[0]


def _fit(value: int, unsigned: bool) -> _Value:
    half = 0 if unsigned else 1 << 63
    return (value + half) % (1 << 64) - half, unsigned


def _expect(tokens: list[str], token: str) -> None:
    if tokens[-1] != token:
        raise Unsupported(f"the condition lacks a {token!r}")
    tokens.pop()


def _conditional(tokens: list[str], depth: int) -> _Value:
    test = _binary(tokens, 1, depth)
    if tokens[-1] != "?":
        return test
    tokens.pop()
    yes = _conditional(tokens, depth + 1)
    _expect(tokens, ":")
    no = _conditional(tokens, depth + 1)
    return _fit((yes if test[0] else no)[0], yes[1] or no[1])


def _binary(tokens: list[str], least: int, depth: int) -> _Value:
    left = _unary(tokens, depth)
    while _PRECEDENCE.get(tokens[-1], 0) >= least:
        sign = tokens.pop()
        right = _binary(tokens, _PRECEDENCE[sign] + 1, depth)
        unsigned = left[1] or (right[1] and sign not in ("<<", ">>"))
        result = _OPERATORS[sign](_fit(left[0], unsigned)[0], _fit(right[0], unsigned)[0])
        left = _fit(result, unsigned and not isinstance(result, bool))
    return left


def _unary(tokens: list[str], depth: int) -> _Value:
    if depth > _MAX_NESTING:
        raise Unsupported(f"the condition nests deeper than {_MAX_NESTING} levels")
    if not tokens[-1]:
        raise Unsupported("the condition ends too early")
    token = tokens.pop()
    if token == "(":
        inner = _conditional(tokens, depth + 1)
        _expect(tokens, ")")
        return inner
    if token in ("!", "-", "+", "~"):
        value, unsigned = _unary(tokens, depth + 1)
        result = {"!": int(not value), "-": -value, "+": value, "~": ~value}[token]
        return _fit(result, unsigned and token != "!")
    if len(token) > 2 and token.endswith("'"):
        return literals.character(token), False
    if number := literals.integer(token):
        return _fit(number.value, "u" in token.lower() or number.value >> 63 > 0)
    if not (token[0].isalpha() or token[0] in "_$"):
        raise Unsupported(f"the condition has a stray {token!r}")
    if tokens[-1] == "(":
        # An SDK macro that we do not have, such as WINAPI_FAMILY_PARTITION(...): it guards code
        # that a current SDK compiles. Compiler probes such as __has_include(...) are false.
        nesting = 0
        while tokens[-1] and (nesting := nesting + {"(": 1, ")": -1}.get(tokens.pop(), 0)):
            pass
        return int(not token.startswith("__")), False
    return int(token == "true"), False
