"""The values of C's number, character and string literals."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

_INTEGER = re.compile(
    r"([-+]?)\s*(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]{0,40})(u?)(ll|l|i64|i32|i16|i8|z)?(u?)"
)
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,4}|u[0-9a-fA-F]{4}|[0-7]{1,3}|.)")
_SIMPLE = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}


class Integer(NamedTuple):
    value: int
    bits: int
    signed: bool


@functools.lru_cache(maxsize=8192)
def integer(text: str) -> Integer | None:
    """The value and LLP64 type of an integer literal; None for any other number."""
    match = _INTEGER.fullmatch(text.lower().replace("'", ""))
    if not match:
        return None
    sign, digits, unsigned, width, late_unsigned = match.groups()
    decimal = digits[0] != "0"
    value = int(digits, 8 if digits.isdigit() and not decimal else 0) % (1 << 64)
    bits = 64 if width in ("ll", "i64", "z") else 32
    signed = not (unsigned or late_unsigned)
    if value >> (bits - 1 if signed and decimal else bits):
        bits = 64
    signed = signed and not value >> (bits - 1)
    if sign == "-":
        value = -value if signed else -value % (1 << bits)
    return Integer(value, bits, signed)


def unescape(body: str) -> str:
    return _ESCAPE.sub(_unescaped, body) if "\\" in body else body


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] in "xu" and len(code) > 1:
        return chr(int(code[1:], 16))
    return chr(int(code, 8)) if code[0] in "01234567" else _SIMPLE.get(code, code)


def character(text: str) -> int:
    """`'a'`, `L'a'`, or a pool tag such as `'gaT_'`."""
    characters = unescape(text[text.index("'") + 1 : -1])
    if text[0] != "'":
        return ord(characters[0]) if characters else 0
    value = int.from_bytes(bytes(ord(each) & 0xFF for each in characters[-4:]), signed=False)
    bits = 8 if len(characters) == 1 else 32
    return value - (1 << bits) if value >> (bits - 1) else value


def divide(left: int, right: int) -> int:
    """C's division, which rounds toward zero."""
    quotient = abs(left) // abs(right)
    return quotient if (left < 0) == (right < 0) else -quotient
