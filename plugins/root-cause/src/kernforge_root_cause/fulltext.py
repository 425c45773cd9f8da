"""Full-text ranking of functions: BM25 over their bodies, with their names and files beside it.

Code abbreviates and runs words together, so a term matches by degrees. `administrator` finds
`Admin`, `time stamp` finds `timestamp`, and `sendqueue` finds `Send` and `Queue`.
"""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise

from kernforge_root_cause import words
from kernforge_root_cause.code import Code

MAX_TERMS = 150

_K1, _B = 1.2, 0.5
_NAME, _FILE = 1.0, 0.3
_HEADLINE, _GENERAL = 2.0, 0.3
_ABBREVIATED, _RELATED, _INSIDE = 0.6, 0.4, 0.5
# A word that only comments use is rare because it is English, and not because it is telling.
_PROSE_ONLY = 0.4
_PRODUCT = re.compile(r"(?i)\b([a-z]{3,30})[ -]v?\d{1,2}\.\d")


class Terms:
    """The symptom's words. `weights` has each term's stem, and `typed` how it was written."""

    def __init__(self, prose: str) -> None:
        self.weights: dict[str, float] = {}
        self.typed: dict[str, str] = {}
        self.phrases: dict[str, str] = {}  # as `typed`, with the space between joined words
        self._stems: dict[str, dict[str, float]] = defaultdict(dict)
        self._prefixes: dict[str, dict[str, float]] = defaultdict(dict)
        self._known: dict[str, dict[str, float]] = {}
        self._parts: dict[str, dict[str, float]] = {}
        self._weigh(prose)
        single = set(map(words.stem, words.parts(prose)))
        for term in self.weights:
            if term in single:
                self._add_spellings(term, self.typed[term])
            self._stems[term][term] = 1
        self._starts = {stem[:2] for stem in self._stems}
        long = [term for term in self.weights if len(term) >= (5 if term.isascii() else 2)]
        self._inside = re.compile("|".join(sorted(long, key=len, reverse=True)) or "(?!)")

    def of(self, identifier: str) -> dict[str, float]:
        """The terms in an identifier, each with how well it matches."""
        if identifier not in self._known:
            found: dict[str, float] = {}
            parts = words.parts(identifier)
            for part in parts:
                for term, fit in self._of_part(part).items():
                    found[term] = max(fit, found.get(term, 0))
            for first, second in pairwise(parts):
                if first[:2] in self._starts and self._is_joined(first, second):
                    found[words.stem(first + second)] = 1
            self._known[identifier] = found
        return self._known[identifier]

    def in_text(self, text: str) -> dict[str, float]:
        found: dict[str, float] = {}
        for identifier in words.IDENTIFIER.findall(text):
            for term, fit in self.of(identifier).items():
                found[term] = max(fit, found.get(term, 0))
        return found

    def _is_joined(self, first: str, second: str) -> bool:
        return first + second[:2] in self._beginnings and words.stem(first + second) in self.weights

    def _weigh(self, prose: str) -> None:
        counts: Counter[str] = Counter()
        headline: set[str] = set()
        for position, line in enumerate(prose.strip().split("\n")):
            for phrase in _searchable(line):
                word = phrase.replace(" ", "")
                term = words.stem(word)
                counts[term] += 1
                self.typed.setdefault(term, word)
                self.phrases.setdefault(term, phrase)
                if position == 0:
                    headline.add(term)
        products = {stem for name in _PRODUCT.findall(prose) for stem in words.stems(name)}
        for term, count in counts.items():
            general = term in products or words.is_general(self.typed[term])
            weight = (1 + math.log(count) / 2) * (_HEADLINE if term in headline else 1)
            self.weights[term] = weight * (_GENERAL if general else 1)
        self.weights = dict(sorted(self.weights.items(), key=lambda item: -item[1])[:MAX_TERMS])
        self._beginnings = {term[:end] for term in self.weights for end in range(3, len(term) + 1)}

    def _add_spellings(self, term: str, word: str) -> None:
        for other in words.related(word):
            self._stems[words.stem(other)][term] = _RELATED
        for cut in range(4, len(word) - 1) if word.isascii() else ():
            self._prefixes[word[:cut]][term] = _ABBREVIATED
            if len(word) - cut >= 4:
                self._prefixes[word[cut:]][term] = _INSIDE

    def _of_part(self, part: str) -> dict[str, float]:
        if part not in self._parts:
            found = dict.fromkeys(self._inside.findall(part), _INSIDE)
            if not words.is_filler(part):
                found |= self._prefixes.get(part, {})
            if part[:2] in self._starts:
                found |= self._stems.get(words.stem(part), {})
            self._parts[part] = found
        return self._parts[part]


def _searchable(line: str) -> Iterator[str]:
    """Words, and pairs of neighbours, which an identifier may join."""
    previous = ""
    for word in words.parts(line):
        if not word.isascii():
            yield word[:2]  # most Korean nouns have two syllables, and the rest is a particle
        elif not words.is_filler(word):
            yield word
            if previous:
                yield f"{previous} {word}"
        previous = word if word.isascii() and not words.is_filler(word) else ""


class TextRanking:
    """`scores` are relative to the best. `worth` is each term's weight times its rarity."""

    def __init__(self, code: Code, terms: Terms) -> None:
        self.terms = terms
        self._counts: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        holders: dict[str, dict[int, float]] = defaultdict(dict)
        for identifier, numbers in code.users.items():
            for term, fit in terms.of(identifier).items():
                for number in numbers:
                    self._counts[number][term] += fit * code.identifiers[number][identifier]
                    holders[term][number] = max(fit, holders[term].get(number, 0))
        total = len(code.functions)
        coded = {term for name in code.names for term, fit in terms.of(name).items() if fit == 1}
        self.worth = {
            term: terms.weights[term]
            * rarity(len(found), total)
            * (1 if term in coded or not term.isascii() else _PROSE_ONLY)
            for term, found in holders.items()
        }
        lengths = {number: each.total() for number, each in code.identifiers.items()}
        mean = sum(lengths.values()) / max(total, 1)
        self.scores = relative(
            {
                number: self._body(number, lengths[number] / mean, holders)
                + _NAME * self.score_of(code.symbols[number].name)
                + _FILE * self.score_of(code.symbols[number].file.rpartition("/")[2])
                for number in self._counts
            }
        )

    def score_of(self, text: str) -> float:
        found = self.terms.in_text(text)
        return sum(self.worth.get(term, 0) * fit for term, fit in found.items())

    def matched(self, number: int) -> list[str]:
        """The symptom's words that count most in a function."""
        counts = self._counts.get(number, {})
        best = sorted(counts, key=lambda term: -self.worth[term] * min(counts[term], 1))
        phrases = [self.terms.phrases[term] for term in best[:5]]
        paired = {word for phrase in phrases if " " in phrase for word in phrase.split()}
        return [phrase for phrase in phrases if phrase not in paired]

    def _body(
        self, number: int, length: float, holders: Mapping[str, Mapping[int, float]]
    ) -> float:
        damping = _K1 * (1 - _B + _B * length)
        return sum(
            self.worth[term] * holders[term][number] * count * (_K1 + 1) / (count + damping)
            for term, count in self._counts[number].items()
        )


def rarity(holders: int, total: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def relative(scores: Mapping[int, float]) -> dict[int, float]:
    best = max(scores.values(), default=0)
    return {number: score / best for number, score in scores.items() if score > 0}
