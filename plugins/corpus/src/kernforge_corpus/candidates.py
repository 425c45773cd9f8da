"""Scores the functions that may belong to a lifecycle, and guesses the phase of each."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain, zip_longest

from attrs import frozen

from kernforge_corpus import bitsets, search
from kernforge_corpus.names import is_generic, words
from kernforge_corpus.ontology import PHASES, Ontology, builtin
from kernforge_corpus.pack import Pack

SEED = 0.95
# A function with more callers is a general helper: being near it says nothing.
HELPER_CALLERS = 50
_BEST_GUESS = 0.85
_WORTH_SHOWING = 0.15
_BY_DISTANCE = {1: 0.3, 2: 0.1, 3: 0.05, 4: 0.03}
_HITS_PER_TERM = 40


@frozen
class Candidate:
    ea: str
    name: str
    phase: str
    confidence: float
    phase_confidence: float
    why_selected: tuple[str, ...]


class Scorer:
    def __init__(self, pack: Pack, ontology: Ontology, depth: int) -> None:
        self._pack, self._ontology, self._index = pack, ontology, search.index_of(pack)
        self._phases = ontology.phases
        self.seeds = {ea: "" for name in ontology.seed_names for ea in pack.named(name)}
        for id, phase in reversed(self._phases.items()):
            names = (*phase.seed_names, *phase.role_by_name)
            self.seeds |= {ea: id for name in names for ea in pack.named(name)}
        self._about = self._named(ontology.labels)
        own = {label.lower() for label in ontology.labels}
        others = (each for each in builtin().values() if each.topic != ontology.topic)
        self._foreign = self._named({label for each in others for label in each.labels} - own)
        self._mentions = self._mentioning(ontology.seed_terms)
        self._phase_text = {id: self._mentioning(p.terms) for id, p in self._phases.items()}
        self._phase_of_term = {
            _spaced(term): id for id, phase in self._phases.items() for term in phase.name_terms
        }
        terms = sorted(filter(str.strip, self._phase_of_term), key=len, reverse=True)
        self._term = re.compile(f"(?=({'|'.join(map(re.escape, terms)) or '(?!)'}))")
        self._links = Counter(chain.from_iterable(map(self._beside, self.seeds)))
        self._distance = self._walk(depth)

    def ranked(self) -> list[Candidate]:
        """Best first."""
        pool = {*self.seeds, *self._about, *self._distance}
        for term in self._ontology.seed_terms:
            hits = search.find(self._pack, term, limit=_HITS_PER_TERM).why
            pool |= hits.keys() & self._mentions
        scored = [each for each in map(self._score, pool) if each.confidence >= _WORTH_SHOWING]
        return sorted(scored, key=lambda c: (-c.confidence, len(c.name), c.name, c.ea))

    def select(self, ranked: list[Candidate], most: int) -> list[Candidate]:
        """Seeds, taken from each phase in turn; one for each phase still empty; then the best."""
        seeds = [[c for c in ranked if c.ea in self.seeds and c.phase == id] for id in PHASES]
        order = [each for row in zip_longest(*seeds) for each in row if each]
        for id, found in zip(PHASES, seeds, strict=True):
            if not found:
                order += [c for c in ranked if c.phase == id and c.ea in self._about][:1]
        chosen = set(list(dict.fromkeys(each.ea for each in (*order, *ranked[:most])))[:most])
        return [each for each in ranked if each.ea in chosen]

    def _union(self, sets: Iterable[int]) -> set[str]:
        return set(self._index.listed(bitsets.union(sets)))

    def _named(self, labels: Iterable[str]) -> set[str]:
        return self._union(map(self._index.with_words, labels))

    def _mentioning(self, terms: Iterable[str]) -> set[str]:
        index = self._index
        return self._union(
            index.mentioning(t) | index.containing(t.replace(" ", "")) for t in terms
        )

    def _is_helper(self, ea: str) -> bool:
        return len(self._pack.graph.callers[ea]) > HELPER_CALLERS

    def _beside(self, ea: str) -> set[str]:
        graph = self._pack.graph
        return {*graph.callees[ea], *(() if self._is_helper(ea) else graph.callers[ea])}

    def _walk(self, depth: int) -> dict[str, int]:
        found = dict.fromkeys(self.seeds, 0)
        level = set(found)
        for distance in range(1, depth + 1):
            through = (ea for ea in level if ea in self.seeds or not self._is_helper(ea))
            level = set().union(*map(self._beside, through)) - found.keys()
            found |= dict.fromkeys(level, distance)
        return found

    def _score(self, ea: str) -> Candidate:
        name = self._pack.names[ea]
        if phase := self.seeds.get(ea):
            return Candidate(ea, name, phase, SEED, SEED, ("seed",))
        phase, certainty, phase_reason = self._phase(ea)
        if ea in self.seeds:
            return Candidate(ea, name, phase, SEED, certainty, ("seed", phase_reason))
        signs = self._signs(ea)
        score = 0.05 + sum(signs.values()) + 0.15 * phase_reason.startswith("name")
        confidence = round(min(score, _BEST_GUESS), 2)
        return Candidate(ea, name, phase, confidence, certainty, (*signs, phase_reason))

    def _signs(self, ea: str) -> dict[str, float]:
        signs = {}
        about = ea in self._about
        if about:
            signs["named for the topic"] = 0.3
        if links := self._links[ea]:
            signs[f"calls or is called by {links} of the seeds"] = 0.26 + 0.04 * min(links, 4)
        elif distance := self._distance.get(ea):
            signs[f"{distance} calls from a seed"] = _BY_DISTANCE[distance] * (1 if about else 0.5)
        if ea in self._mentions:
            signs["mentions a seed term"] = 0.12
        for tag in self._pack.tags.get(ea, ()):
            if tag in self._ontology.tags:
                signs[f"tag:{tag}"] = 0.02
        if ea in self._foreign:
            signs["named for another topic"] = -0.1 if about else -0.55
        if (self._is_helper(ea) or is_generic(self._pack.names[ea])) and not about:
            signs["a general helper"] = -0.45
        return signs

    def _phase(self, ea: str) -> tuple[str, float, str]:
        if terms := self._term.findall(_spaced(self._pack.names[ea])):
            term = max(terms, key=len)
            certainty = 0.65 if ea in self._about else 0.45
            return self._phase_of_term[term], certainty, f"name has {term.strip()!r}"
        callers = self._pack.graph.callers[ea]
        served = {self.seeds.get(caller, "") for caller in callers[:HELPER_CALLERS]}
        if len(served) == 1 and (id := served.pop()):
            return id, 0.55, f"called only by seeds of {id}"
        fitting = [id for id in PHASES if ea in self._phase_text[id]]
        if len(fitting) != 1:
            tags = set(self._pack.tags.get(ea, ()))
            fitting = [id for id in fitting or PHASES if tags.intersection(self._phases[id].tags)]
        if len(fitting) == 1:
            return fitting[0], 0.35, f"code or tags suggest {fitting[0]}"
        return "steady_state", 0.2, "no sign of a phase"


def _spaced(name: str) -> str:
    """Makes a term match from the start of a word: "initialize" is not in "Uninitialize"."""
    return " " + " ".join(words(name))
