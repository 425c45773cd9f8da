"""Matches a question, in English or Korean, to topics.

Korean is turned into English words through `vocabulary.json`. A rare word counts for more than a
common one, and a topic's whole keyword for more than scattered words.
"""

from __future__ import annotations

import functools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import snowballstemmer
from attrs import frozen

from kernforge.errors import KernforgeError
from kernforge.serial import from_data, read_json
from kernforge_corpus.canonical.catalog import Topic
from kernforge_corpus.names import SYMBOL, words

MAX_QUESTION = 4000
_WEIGHTS = {"title": 1.5, "keywords": 1.0, "question": 0.7, "seeds": 0.4}


@frozen
class _Vocabulary:
    ignored: str
    synonyms: dict[str, str]
    korean: dict[str, str]
    lifecycle_words: str


@functools.cache
def _vocabulary() -> _Vocabulary:
    path = Path(__file__).with_name("vocabulary.json")
    return from_data(read_json(path), _Vocabulary, path.name)


@functools.cache
def _korean() -> tuple[re.Pattern[str], dict[str, str]]:
    """Particles attach to a word and spacing varies, so seek terms anywhere, longest first."""
    korean = _vocabulary().korean
    longest = sorted(korean, key=len, reverse=True)
    pattern = re.compile("|".join(term.replace(" ", " ?") for term in longest))
    return pattern, {term.replace(" ", ""): english for term, english in korean.items()}


def english(text: str) -> str:
    pattern, terms = _korean()
    text = unicodedata.normalize("NFKC", text)
    text = pattern.sub(lambda term: f" {terms[term[0].replace(' ', '')]} ", text)
    text = re.sub(r"\b([A-Z]{2,})s\b", r"\1", re.sub(r"[^\x20-\x7e]+", " ", text))
    text = re.sub(r"(?i)\blife[ -]cycle", "lifecycle", re.sub(r"(?i)\bi/o\b", "io", text))
    return " ".join(text.replace("PnP", "pnp").split())


@functools.lru_cache(maxsize=4096)
def stems(text: str) -> tuple[str, ...]:
    vocabulary = _vocabulary()
    ignored = vocabulary.ignored.split()
    kept = [word for word in words(english(text)) if word not in ignored and len(word) > 1]
    return tuple(stem for word in kept for stem in _stems_of(word))


@functools.lru_cache(maxsize=8192)
def _stems_of(word: str) -> tuple[str, ...]:
    synonyms, stem = _vocabulary().synonyms, snowballstemmer.stemmer("english").stemWord
    forms = (word, word.removesuffix("s"), word.removesuffix("ed"), word.removesuffix("ing"))
    plain = next((synonyms[form] for form in forms if form in synonyms), word)
    return tuple(map(stem, plain.split()))


class Question:
    def __init__(self, text: str) -> None:
        if not text.strip():
            raise KernforgeError("the question is empty")
        if len(text) > MAX_QUESTION:
            raise KernforgeError(f"a question may have at most {MAX_QUESTION:,} characters")
        self.english = english(text)
        self.symbols = list(dict.fromkeys(SYMBOL.findall(self.english)))
        self.stems = stems(text)
        self.is_about_lifecycle = not set(stems(_vocabulary().lifecycle_words)).isdisjoint(
            self.stems
        )

    @property
    def terms(self) -> list[str]:
        """The words worth searching for."""
        return [symbol for symbol in self.symbols if stems(symbol)]

    def closeness(self, phrase: str) -> float:
        """1 if the phrase's words stand together, in any order; 0.5 if they are all there."""
        wanted = set(stems(phrase))
        if not wanted or not wanted.issubset(self.stems):
            return 0
        windows = (self.stems[at : at + len(wanted)] for at in range(len(self.stems)))
        return 1 if any(set(window) == wanted for window in windows) else 0.5


@frozen
class Route:
    topic_id: str
    score: float
    fields: tuple[str, ...]

    @property
    def is_firm(self) -> bool:
        """Whether more than stray words matched."""
        return not {"id", "phrase", "function"}.isdisjoint(self.fields)


def rank(
    question: Question, topics: Mapping[str, Topic], selected: Mapping[str, Sequence[str]]
) -> list[Route]:
    """Best first. `selected` holds the functions that each topic's answer cites."""
    fields = {topic_id: _fields(topic) for topic_id, topic in topics.items()}
    spread = Counter(stem for own in fields.values() for stem in set().union(*own.values()))
    rarity = {s: math.log(1 + (len(topics) + 1) / (spread[s] + 1)) for s in question.stems}
    routes = []
    for topic_id, topic in topics.items():
        points = _points(question, topic, fields[topic_id], rarity)
        points["function"] = _function_points(question, topic, selected.get(topic_id, ()))
        if score := round(sum(points.values()), 1):
            routes.append(Route(topic_id, score, tuple(key for key in points if points[key])))
    return sorted(routes, key=lambda r: (-r.score, topics[r.topic_id].priority, r.topic_id))


def _fields(topic: Topic) -> dict[str, set[str]]:
    texts = (
        f"{topic.title} {topic.id}",
        " ".join(topic.keywords),
        topic.question,
        " ".join(topic.seeds),
    )
    return {name: set(stems(text)) for name, text in zip(_WEIGHTS, texts, strict=True)}


def _points(
    question: Question, topic: Topic, fields: Mapping[str, set[str]], rarity: Mapping[str, float]
) -> dict[str, float]:
    points = dict.fromkeys(_WEIGHTS, 0.0)
    for stem, weight in rarity.items():
        if name := next((name for name in _WEIGHTS if stem in fields[name]), ""):
            points[name] += _WEIGHTS[name] * weight
    in_phrase: dict[str, float] = {}
    for phrase in (*topic.keywords, topic.title or topic.id):
        if closeness := question.closeness(phrase):
            for stem in stems(phrase):
                in_phrase[stem] = max(in_phrase.get(stem, 0), closeness)
    points["phrase"] = 1.5 * sum(rarity[stem] * share for stem, share in in_phrase.items())
    points["lifecycle"] = 2.0 * bool(in_phrase and topic.lifecycle and question.is_about_lifecycle)
    points["id"] = 100.0 * (topic.id in question.symbols)
    return points


def _function_points(question: Question, topic: Topic, selected: Iterable[str]) -> float:
    asked = {symbol.lower() for symbol in question.symbols}
    seeds = asked & {name.lower() for name in topic.seeds}
    return 12.0 * len(seeds) + 4.0 * len((asked & {name.lower() for name in selected}) - seeds)
