"""The words in function names, and an index of them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate

from kernforge_corpus import bitsets

SYMBOL = re.compile(r"[A-Za-z_]\w*(?:::~?\w+)*", re.ASCII)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+|[^\W_A-Za-z0-9]+")
_GENERIC = re.compile(r"_|sub_|nullsub|Feature_|wil_|WPP_|Verifier|Vf[A-Z]|(mem|str|wcs)[a-z]+")


def is_generic(name: str) -> bool:
    """Intrinsics, compiler helpers, feature probes and verifier wrappers belong to no topic."""
    return bool(_GENERIC.match(name))


def words(text: str) -> list[str]:
    """`NtCreateIRPList2` gives nt, create, irp, list and 2."""
    return [word.lower() for word in _WORD.findall(text)]


class NameIndex:
    """Answers are bitsets of positions in `names`. Letter case never matters."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        lowered = [name.lower() for name in names]
        self._text = "\n".join(lowered)
        self._starts = [0, *accumulate(len(name) + 1 for name in lowered)]
        self._by_word: dict[str, list[int]] = defaultdict(list)
        self._by_prefix: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(names):
            parts = words(name)
            self._by_prefix[parts[0] if parts else ""].append(position)
            for word in parts:
                self._by_word[word].append(position)

    def with_word(self, word: str) -> int:
        """A plural that no name has stands for its singular."""
        for form in (word, word.removesuffix("s"), word.removesuffix("es")):
            if form in self._by_word:
                return bitsets.of(self._by_word[form], len(self._names))
        return 0

    def with_prefix(self, word: str) -> int:
        return bitsets.of(self._by_prefix.get(word.lower(), ()), len(self._names))

    def containing(self, text: str) -> int:
        return bitsets.of(self._find(text.lower()), len(self._names)) if text else 0

    @cached_property
    def by_length(self) -> list[int]:
        """Names of equal length, shortest first."""
        groups = defaultdict(list)
        for position, name in enumerate(self._names):
            groups[min(len(name), 80)].append(position)
        return [bitsets.of(groups[length], len(self._names)) for length in sorted(groups)]

    def _find(self, text: str) -> Iterator[int]:
        at = self._text.find(text)
        while at >= 0:
            following = bisect_right(self._starts, at)
            yield following - 1
            at = self._text.find(text, self._starts[following])
