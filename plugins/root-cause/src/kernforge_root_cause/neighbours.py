"""A bug often lies one step from where it shows: in a callee, or in what last wrote the state."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping

from kernforge_root_cause.clues import Clue
from kernforge_root_cause.code import Code
from kernforge_root_cause.fulltext import TextRanking

_MAX_USERS = 60
_MAX_WRITERS = 8

# A field, or a name in the usual styles for members and globals.
_STATE = re.compile(r"(?:->|\.)([A-Za-z_]\w+)\b(?!\s*\()|\b((?:[gms]_|[gmb](?=[A-Z]))\w+)")
_BARE = re.compile(r"(?<![\w.>])[A-Za-z_]\w+\b(?!\s*\()")
CONDITION = re.compile(
    r"^(?:\}? ?else )?(?:if|elif|while|for|switch|assert|check|return)\b|&&|\|\|"
)
_MUTATORS = (
    r"(?i:add\w*|remove\w*|append|push\w*|pop\w*|insert|erase|clear|empty|reset|store|emplace\w*)"
)


def from_calls(code: Code, suspects: Mapping[int, float]) -> Iterator[Clue]:
    """Helpers that everything calls take little of the suspicion."""
    index = code.index
    for number, score in suspects.items():
        name = code.symbols[number].name
        for callee in index.callees[number]:
            if callee != number:
                weight = 0.2 * score / math.sqrt(len(index.callers[callee]))
                yield Clue("calls", callee, weight, f"{name} calls it", other=number)
        for caller in index.callers[number]:
            if caller != number and caller in code.identifiers:
                weight = 0.1 * score / math.sqrt(len(index.callers[number]))
                yield Clue("calls", caller, weight, f"it calls {name}")


def from_state(
    code: Code, suspects: Mapping[int, float], text: TextRanking, failing: Mapping[int, int]
) -> Iterator[Clue]:
    """Writers of what a suspect tests, or touches on its `failing` line."""
    best = max(text.worth.values(), default=1)
    for number, score in suspects.items():
        for variable, line in _state_read(code, number, failing.get(number, 0)).items():
            fails = line == failing.get(number)
            fit = 1 if fails else min(text.score_of(variable) / best, 1)
            writers = _writers(code, variable, number) if fit else {}
            for writer, at in writers.items() if len(writers) <= _MAX_WRITERS else ():
                weight = (0.4 if fails else 0.2) * score * fit / math.sqrt(len(writers))
                note = f"it changes {variable}, which {code.symbols[number].name} relies on"
                yield Clue("state", writer, weight, note, at, number, variable)


def _state_read(code: Code, number: int, failing: int) -> dict[str, int]:
    statements = code.statements(number)
    read: dict[str, int] = {}
    for line, statement in statements.items():
        if line == failing or CONDITION.search(statement):
            names = [field or other for field, other in _STATE.findall(statement)]
            names += [name for name in _BARE.findall(statement) if _is_shared(code, number, name)]
            for name in names:
                if line == failing or name not in read:
                    read[name] = line
    return read


def _is_shared(code: Code, number: int, name: str) -> bool:
    """Whether a bare name is a member or a global: the function declares no such thing."""
    declared = (
        rf"\b(?!return|else|not|and|or|if|in|while)\w+[ *&>]+(?<!->){name}\s*[=;,)]|{name} :="
    )
    symbol = code.symbols[number]
    outside = code.index.files[symbol.file].words
    known = bool(symbol.owner) or re.search(rf"\b{name}\b", outside)
    return bool(known) and not re.search(declared, code.text(number))


def _writers(code: Code, variable: str, reader: int) -> dict[int, int]:
    users = code.users.get(variable, [])
    written = re.compile(
        rf"\b{variable}(?:\[[^\]]*\])?\s*(?:[-+|&*]?=(?!=)|\+\+|--|\.{_MUTATORS}\()"
        r"|(?:\+\+|--|\bdel |(?:Interlocked|Insert|Remove|atomic)[\w.]*\(\s*&)"
        rf"[\w.>-]*\b{variable}\b"
    )
    found: dict[int, int] = {}
    for number in users if len(users) <= _MAX_USERS else ():
        if number != reader:
            lines = [at for at, text in code.statements(number).items() if written.search(text)]
            if lines:
                found[number] = lines[0]
    return found
