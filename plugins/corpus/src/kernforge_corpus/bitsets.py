"""Sets of small numbers held as one integer, so that `&`, `|` and counting take microseconds."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Iterator


def of(members: Iterable[int], size: int) -> int:
    data = bytearray(size // 8 + 1)
    for member in members:
        data[member >> 3] |= 1 << (member & 7)
    return int.from_bytes(data, "little")


def union(sets: Iterable[int]) -> int:
    return functools.reduce(operator.or_, sets, 0)


def members(bits: int) -> Iterator[int]:
    """In rising order."""
    for _ in range(8):  # a page often wants only a few, and spelling out all digits costs more
        if not bits:
            return
        rest = bits & (bits - 1)
        yield (bits ^ rest).bit_length() - 1
        bits = rest
    digits = bin(bits)
    last = len(digits) - 1
    at = digits.rfind("1")
    while at >= 0:
        yield last - at
        at = digits.rfind("1", 0, at)
