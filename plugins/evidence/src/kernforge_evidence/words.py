"""Free text in English and Korean: what to look for, and how well a text matches it.

A store matches substrings. So a typed word is cut to a stem that its other forms contain:
`leaking` to `leak`, `드라이버에서` to `드라이버`.
"""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

from attrs import frozen

from kernforge.storage import Record

_FILLER = re.compile(
    "an?|and|are|a[st]|be|by|did|does|for|from|how|i[fnst]|o[fnr]|that|the|this|to|was|were"
    "|what|when|where|which|why|with|왜|및|또는|그리고|어떻게|무엇|대한|대해|관련"
)
_ENGLISH_ENDING = re.compile(r"(?:ications?|ations?|ures?|ings?|i?ed|ies|es|(?<![su])s|[ey])$")
_KOREAN_ENDING = re.compile(
    "(?:(?:하|했|되|됐|되었|하였)(?:습니다|는데|나요|는|다|고|면|여|어|지|기|던|음)|합니다|됩니다|입니다"
    "|(?:에서|에게|으로|부터|까지|처럼|보다|에|로)[는도의]?|들?[은는이가을를의와과도만]|[한된할될함됨들])$"
)
_EDGES = ".,;:!?()[]{}<>'\"`"


@frozen
class Word:
    typed: str
    stem: str


def fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


def words_of(tokens: Iterable[str]) -> tuple[Word, ...]:
    """One word for each stem. Filler words count only when there is nothing else."""
    typed = [fold(token.strip(_EDGES) or token) for token in tokens if token.strip()]
    meant = [token for token in typed if not _FILLER.fullmatch(token)] or typed
    return tuple({_stem(token): Word(token, _stem(token)) for token in meant}.values())


def _stem(word: str) -> str:
    if word.isascii():
        stem = _ENGLISH_ENDING.sub("", word) if word.isalpha() else word
        if stem != word and re.search(r"([bdgmnpt])\1$", stem):  # stopped, logging
            stem = stem[:-1]
        return stem if len(stem) >= 4 or (len(stem) == 3 and word == f"{stem}s") else word
    endings = (_KOREAN_ENDING.match(word, start) for start in range(2, len(word)))
    return next((word[: ending.start()] for ending in endings if ending), word)


def halves(words: Sequence[Word]) -> tuple[Word, ...]:
    """The parts of Korean compounds, which one writer spaces and another does not."""
    parts = [
        part
        for word in words
        if re.fullmatch("[가-힣]{4,12}", word.stem)
        for cut in range(2, len(word.stem) - 1)
        for part in (word.stem[:cut], word.stem[cut:])
    ]
    return tuple(Word(part, part) for part in dict.fromkeys(parts))


def rank(records: Sequence[Record], words: Sequence[Word]) -> list[Record]:
    """More of the words first; then rarer, more exact and adjacent words; then the newest."""
    texts = [fold(record.text) for record in records]
    rarity = [
        math.log(2 + len(texts) / (1 + sum(word.stem in text for text in texts))) for word in words
    ]
    phrase = " ".join(word.typed for word in words)

    def merit(pair: tuple[Record, str]) -> tuple[int, float, bool, str]:
        record, text = pair
        fits = [_fit(word, text) for word in words]
        weight = sum(fit * rare for fit, rare in zip(fits, rarity, strict=True))
        return sum(map(bool, fits)), weight, phrase in text, record.created_at

    pairs = sorted(zip(records, texts, strict=True), key=merit, reverse=True)
    return [record for record, _ in pairs]


def _fit(word: Word, text: str) -> float:
    if word.stem not in text:
        return 0
    start = "(?<![a-z0-9가-힣])"
    if re.search(f"{start}{re.escape(word.typed)}(?![a-z0-9])", text):
        return 1
    return 0.8 if re.search(start + re.escape(word.stem), text) else 0.4
