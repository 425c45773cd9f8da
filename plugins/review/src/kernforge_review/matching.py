"""Which lines differ between two texts, in bounded time."""

from __future__ import annotations

import difflib
import itertools
from collections.abc import Sequence
from functools import cached_property

MAX_COMPARISONS = 20_000_000

Opcode = tuple[str, int, int, int, int]


class Matcher(difflib.SequenceMatcher[str]):
    """difflib takes quadratic time on a generated table. This one skips what both texts start and
    end with, and once its comparisons are spent, calls whatever is left replaced.
    """

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__(None, old, new)
        self._old, self._new = old, new
        self._left = MAX_COMPARISONS

    @cached_property
    def _costs(self) -> list[int]:
        """The comparisons that a search needs, up to each old line."""
        places: dict[str, list[int]] = self.b2j  # type: ignore[attr-defined]
        return [0, *itertools.accumulate(1 + len(places.get(line, ())) for line in self._old)]

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> difflib.Match:
        assert ahi is not None
        assert bhi is not None
        if alo == blo == 0 and (head := self._run(range(ahi), range(bhi))):
            return difflib.Match(0, 0, head)
        at_the_end = (ahi, bhi) == (len(self._old), len(self._new))
        if at_the_end and (tail := self._run(range(alo, ahi)[::-1], range(blo, bhi)[::-1])):
            return difflib.Match(ahi - tail, bhi - tail, tail)
        self._left -= self._costs[ahi] - self._costs[alo]
        if self._left < 0:
            return difflib.Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)

    def _run(self, old: range, new: range) -> int:
        same = (self._old[i] == self._new[j] for i, j in zip(old, new, strict=False))
        return sum(itertools.takewhile(bool, same))
