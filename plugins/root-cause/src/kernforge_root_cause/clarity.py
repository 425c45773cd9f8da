"""What a symptom leaves out, and whether enough is left to search with."""

from __future__ import annotations

import re

from kernforge_root_cause import words
from kernforge_root_cause.symptom import Symptom

TEMPLATE = "In <component>, when <input or steps>, expected <behaviour>, but observed <failure>."

_TRIGGER = re.compile(
    r"(?i)\b(?:when(?:ever)?|after|while|during|if|on|upon|through|with|calling|using|steps?|once)\b"
    r"|[가-힣]면|때|후|뒤|도중|중에|에서|로 "
)
_NEGATED = re.compile(
    r"(?i)(?:\bnot|n't|\bnever|\bcannot|\bno longer) (?!work)\w|않|안 ?[되됩돼됨된]|못"
)
_OBSERVED = re.compile(
    r"(?i)crash|hang|freez|frozen|stuck|leak|bsod|bugcheck|blue ?screen|error|fail|exception|slow"
    r"|corrupt|wrong|incorrect|miss|drop|exceed|twice|duplicate|time ?out|deadlock|panic|garbled"
    r"|denied|negative|overflow|disappear|grow|\b(?:but|instead|observed|still|only|no)\b"
)
_EXPECTED = re.compile(
    r"(?i)expect|should|must|supposed|instead|[가-힣]야 ?[하합한함되됩]|기대|예상"
)
# These are wrong whatever was expected.
_SELF_EVIDENT = re.compile(r"(?i)crash|hang|freez|leak|bsod|bugcheck|deadlock|panic|exception")


def missing_pieces(symptom: Symptom) -> list[str]:
    prose, traced = symptom.prose, bool(symptom.frames or symptom.bugcheck)
    negated = _NEGATED.search(prose)
    given = {
        "component: the feature, function, IOCTL or file that is affected": (
            symptom.frames or _specific_words(symptom)
        ),
        "trigger: the input, command or steps that bring it on": (
            symptom.frames or _TRIGGER.search(prose)
        ),
        "observed: what happens, with the exact message, value or stack": (
            traced or negated or _OBSERVED.search(prose)
        ),
        "expected: what should happen instead": (
            traced or negated or _EXPECTED.search(prose) or _SELF_EVIDENT.search(prose)
        ),
    }
    return [piece for piece, present in given.items() if not present]


def is_vague(symptom: Symptom) -> bool:
    """Nothing to search for, or a word or two with no story around them."""
    if symptom.frames or symptom.bugcheck:
        return False
    specific = len(_specific_words(symptom))
    return not specific or (specific < 3 and len(missing_pieces(symptom)) >= 3)


def _specific_words(symptom: Symptom) -> set[str]:
    parts = words.parts(symptom.prose)
    english = {w for w in parts if w.isascii() and not (words.is_filler(w) or words.is_general(w))}
    # Korean outside the glossary can still match comments, if there is a sentence of it.
    korean = {word for word in parts if not word.isascii() and words.with_english(word) == word}
    return english | (korean if len(korean) > 3 else set())
