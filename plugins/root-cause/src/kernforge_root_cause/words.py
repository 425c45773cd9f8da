"""Splits prose and identifiers into the same stems, so that `kicking` finds `KickMember`."""

from __future__ import annotations

import functools
import re
import tomllib
from importlib.resources import files
from typing import Any

import snowballstemmer

IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[가-힣]+")
HANGUL = re.compile("[가-힣]+")

_PART = re.compile(r"(?i:utf|ipv)\d+|[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[가-힣]+")
_STEMMER = snowballstemmer.stemmer("english")


@functools.cache
def data(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "data" / f"{name}.toml").read_text("utf-8"))


def parts(text: str) -> list[str]:
    """The lower-case words of a sentence or an identifier."""
    return [part.lower() for part in _PART.findall(text) if len(part) > 1]


@functools.lru_cache(1 << 16)
def stem(word: str) -> str:
    return str(_STEMMER.stemWord(word))


def stems(text: str) -> list[str]:
    return [stem(part) for part in parts(text) if not is_filler(part)]


def is_filler(word: str) -> bool:
    return word in _listed("filler")


def is_general(word: str) -> bool:
    return stem(word) in _listed_stems("general")


def related(word: str) -> list[str]:
    groups = (group.split() for group in data("words")["related"])
    return [other for group in groups if stem(word) in map(stem, group) for other in group]


def with_english(text: str) -> str:
    """Each line with the English for the Korean words in it, since identifiers are English."""
    if not HANGUL.search(text):
        return text
    pattern, meanings = _glossary()
    return "\n".join(
        " ".join([line, *(meanings[word.replace(" ", "")] for word in pattern.findall(line))])
        for line in text.split("\n")
    )


@functools.cache
def _listed(name: str) -> frozenset[str]:
    return frozenset(data("words")[name].split())


@functools.cache
def _listed_stems(name: str) -> frozenset[str]:
    return frozenset(map(stem, _listed(name)))


@functools.cache
def _glossary() -> tuple[re.Pattern[str], dict[str, str]]:
    korean = data("words")["korean"]
    longest_first = (word.replace(" ", " ?") for word in sorted(korean, key=len, reverse=True))
    meanings = {word.replace(" ", ""): english for word, english in korean.items()}
    return re.compile("|".join(longest_first)), meanings
