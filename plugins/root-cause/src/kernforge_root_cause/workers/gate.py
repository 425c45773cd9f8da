"""Checks a model's hypothesis against the source before anyone reads it."""

from __future__ import annotations

from kernforge.records import Step
from kernforge.redaction import redact
from kernforge_root_cause.code import Code
from kernforge_root_cause.workers.questions import Hypothesis, Place

_MOST_STEPS = 12


def fault(code: Code, hypothesis: Hypothesis) -> str:
    """Why it is unsupported; empty if every place is real and every part is there."""
    for part in ("cause", "out_of_range_case", "probe", "disproof"):
        if not getattr(hypothesis, part).strip():
            return f"it gives no {part.replace('_', ' ')}"
    if not 0 < len(hypothesis.chain) <= _MOST_STEPS:
        return f"its chain must have 1 to {_MOST_STEPS} steps"
    faults = (_place_fault(code, place) for place in (hypothesis.fault, *hypothesis.chain))
    return next(filter(None, faults), "")


def function(code: Code, place: Place) -> int:
    """The function around a place that has passed the gate."""
    number = code.index.function_at(_path(place), place.line)
    assert number is not None
    return number


def step(code: Code, place: Place) -> Step:
    number = function(code, place)
    note = f"{place.role}: {code.quote(number, place.line)}"
    return Step(_path(place), place.line, code.symbols[number].name, note)


def _place_fault(code: Code, place: Place) -> str:
    path = _path(place)
    if path not in code.index.files:
        return f"{path} is not a file of the project"
    if code.index.function_at(path, place.line) is None:
        return f"{path}:{place.line} is not inside a function"
    quote = "".join(place.quote.split())
    shown = redact("".join(code.file_lines(path)[place.line - 1 : place.line]))
    if not quote or quote not in "".join(shown.split()):
        return f"{path}:{place.line} does not hold {place.quote!r}"
    return ""


def _path(place: Place) -> str:
    return place.file.replace("\\", "/").removeprefix("./")
