"""Ranked search of a pack.

Each term of a query sorts the functions into grades: the term is a word of the name, is inside the
name, or is only in the code. A rare term weighs more than a common one. Functions with the same
grades for all terms score the same, so they are handled together as one bitset and only the page
that was asked for is ever listed. That is why filters and totals are exact at no extra cost.
"""

from __future__ import annotations

import functools
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

from attrs import frozen

from kernforge.errors import KernforgeError
from kernforge_corpus import bitsets, patterns
from kernforge_corpus.names import NameIndex, words
from kernforge_corpus.pack import Pack

MAX_QUERY = 1000
MAX_TERMS = 12
_MAX_GROUPS = 512
_HUB = 100


@frozen
class Grade:
    members: int
    score: float
    why: str


@frozen
class Group:
    members: int
    score: float = 0.0
    why: tuple[str, ...] = ()


@frozen
class Hits:
    """One page: why each address matched, best first. `total` counts every page."""

    why: dict[str, tuple[str, ...]]
    total: int


def find(
    pack: Pack,
    query: str = "",
    *,
    tags: Sequence[str] = (),
    name_regex: str = "",
    limit: int = 20,
    offset: int = 0,
) -> Hits:
    """Functions that match any term of `query`, have all the tags and match the expression."""
    if len(query) > MAX_QUERY:
        raise KernforgeError(f"a query may have at most {MAX_QUERY:,} characters")
    index = index_of(pack)
    allowed = index.allowed(tags, name_regex)
    filters = [f"tag:{tag}" for tag in tags]
    if name_regex:
        filters.append("name_regex")
    query = query.strip()
    groups = _ranked(index, query, allowed) if query else [Group(allowed)]
    page = _page(groups, index.names.by_length if query else [allowed], offset)
    found = {index.eas[at]: (*why, *filters) for at, why in islice(page, limit)}
    return Hits(found, sum(group.members.bit_count() for group in groups))


def _ranked(index: Index, query: str, allowed: int) -> list[Group]:
    terms = list(dict.fromkeys(re.findall(r"\w+", query)))[:MAX_TERMS]
    whole = [Grade(index.named(query), 1e6, "exact_name")]
    if terms != [query]:
        joined = index.containing("".join(terms))
        if not re.fullmatch(r"[\w\s]+", query):
            joined |= index.containing(query)
        # "create process" is all of PspCreateProcess's words, but not of KeCreateProcessor's.
        whole += [Grade(joined & index.with_words(query), 1e3, "text"), Grade(joined, 0.5, "text")]
    ladders = [whole, *map(index.grades, terms)] if terms else [[*whole, *index.grades(query)]]
    matched = bitsets.union(grade.members for ladder in ladders for grade in ladder)
    groups = [Group(matched & allowed)]
    for ladder in ladders:
        groups = [part for group in groups for part in _split(group, ladder)]
        groups.sort(key=lambda group: -group.score)
        if len(groups) > _MAX_GROUPS:  # the weakest share one place, to bound a long query's cost
            weakest = sum(group.members for group in groups[_MAX_GROUPS:])
            groups[_MAX_GROUPS:] = [Group(weakest, groups[-1].score)]
    return groups


def _split(group: Group, ladder: Iterable[Grade]) -> Iterator[Group]:
    rest = group.members
    for grade in ladder:
        if part := rest & grade.members:
            rest ^= part
            why = group.why if grade.why in group.why else (*group.why, grade.why)
            yield Group(part, group.score + grade.score, why)
    if rest:
        yield Group(rest, group.score, group.why)


def _page(
    groups: Iterable[Group], ties: Sequence[int], skip: int
) -> Iterator[tuple[int, tuple[str, ...]]]:
    for group in groups:
        for tie in ties:
            if part := group.members & tie:
                for position in islice(bitsets.members(part), skip, None):
                    yield position, group.why
                skip = max(0, skip - part.bit_count())


@functools.lru_cache(maxsize=4)
def index_of(pack: Pack) -> Index:
    return Index(pack)


class Index:
    """Sets of a pack's functions, as bitsets of their positions in `eas`."""

    def __init__(self, pack: Pack) -> None:
        self._pack = pack
        self.eas = list(pack.names)
        self.positions = {ea: position for position, ea in enumerate(self.eas)}
        self.everything = (1 << len(self.eas)) - 1
        remember = functools.lru_cache(maxsize=512)
        self.containing = remember(self._containing)
        self.with_words = remember(self._with_words)
        self.mentioning = remember(self._mentioning)
        self._hubs: dict[tuple[str, str], int] = {}
        self.matching = remember(self._matching)

    @cached_property
    def names(self) -> NameIndex:
        return NameIndex(list(self._pack.names.values()))

    def of(self, eas: Iterable[str]) -> int:
        known = self.positions
        return bitsets.of((known[ea] for ea in eas if ea in known), len(self.eas))

    def listed(self, members: int) -> list[str]:
        return [self.eas[position] for position in bitsets.members(members)]

    def named(self, name: str) -> int:
        return sum(1 << self.positions[ea] for ea in self._pack.named(name))

    def allowed(self, tags: Iterable[str], name_regex: str) -> int:
        found = self.matching(name_regex) if name_regex else self.everything
        for tag in tags:
            found &= self.tagged(tag)
        return found

    def beside(self, eas: Iterable[str], sides: Sequence[str]) -> int:
        """Their "callers", "callees" or both. A hub's are remembered."""
        found = 0
        few: list[str] = []
        for ea in eas:
            for side in sides:
                others = getattr(self._pack.graph, side)[ea]
                if len(others) < _HUB:
                    few += others
                else:
                    if (ea, side) not in self._hubs:
                        self._hubs[ea, side] = self.of(others)
                    found |= self._hubs[ea, side]
        return found | self.of(few)

    def tagged(self, tag: str) -> int:
        return self.tags.get(tag.lower(), 0)

    @cached_property
    def tags(self) -> dict[str, int]:
        holders = defaultdict(list)
        for ea, tags in self._pack.tags.items():
            for tag in tags:
                holders[tag.lower()].append(ea)
        return {tag: self.of(eas) for tag, eas in holders.items()}

    @cached_property
    def caller_counts(self) -> list[int]:
        return list(map(len, self._pack.graph.callers.values()))

    @cached_property
    def call_counts(self) -> list[int]:
        """To and from each function."""
        callees = self._pack.graph.callees.values()
        return [count + len(out) for count, out in zip(self.caller_counts, callees, strict=True)]

    def grades(self, term: str) -> list[Grade]:
        inside, worded, text = self.containing(term), self.with_words(term), self.mentioning(term)
        weight = math.log(2 + len(self.eas) / (1 + (inside | worded | text).bit_count()))
        # "lock" is a word of KeAcquireLock, but only a part of KeFreeBlock.
        return [
            Grade(inside & worded, 4 * weight, "text"),
            Grade(worded, 3 * weight, "text"),
            Grade(inside, (3.5 if not worded else 1.2) * weight, "text"),
            Grade(text, weight, "fts"),
        ]

    def _containing(self, text: str) -> int:
        return self.names.containing(text)

    def _with_words(self, term: str) -> int:
        """The names that have every word of the term."""
        parts = words(term)
        found = self.everything if parts else 0
        for word in parts:
            found &= self.names.with_word(word)
        return found

    def _mentioning(self, phrase: str) -> int:
        """The functions whose code, strings, imports or tags have the phrase."""
        phrase = phrase.encode("utf-8", "replace").decode().replace("\0", " ")
        # The tokenizer drops punctuation, and cannot part Korean words from their particles.
        if self._text_rows is None or not phrase.isascii() or not words(phrase):
            query = (
                "SELECT ea FROM functions WHERE instr(lower(cleaned_excerpt), lower(?1)) UNION "
                "SELECT ea FROM function_strings WHERE instr(lower(string_value), lower(?1))"
            )
            return self.of(ea for (ea,) in self._pack.scan(query, phrase))
        query = "SELECT group_concat(rowid) FROM function_fts WHERE function_fts MATCH ?"
        (found,) = self._pack.rows(query, '"' + phrase.replace('"', '""') + '"')[0]
        rows = self._text_rows
        listed = (rows[row] for row in (found or "").split(",") if row in rows)
        return bitsets.of(listed, len(self.eas))

    @cached_property
    def _text_rows(self) -> dict[str, int] | None:
        if "function_fts" not in self._pack.tables:
            return None
        rows = self._pack.scan("SELECT rowid, ea FROM function_fts")
        return {str(row): self.positions[ea] for row, ea in rows if ea in self.positions}

    def _matching(self, expression: str) -> int:
        names = patterns.matching(expression, self._pack.names.values())
        return self.of(ea for name in set(names) for ea in self._pack.named(name))
