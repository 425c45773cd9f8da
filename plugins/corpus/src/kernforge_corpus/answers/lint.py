"""Checks that an answer's claims cite its evidence. It cannot tell whether they are true."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from attrs import frozen

from kernforge_corpus import addresses
from kernforge_corpus.answers.cited import Cited, Evidence
from kernforge_corpus.answers.outline import Block, blocks

MAX_WARNINGS = 500

_ADDRESS = re.compile(r"\b(?:0x)?[0-9a-f]{8}`[0-9a-f]{8}\b|\b0x[0-9a-f]{1,16}\b", re.I | re.A)
_CAMEL_CASE = re.compile(r"\b[A-Z][a-z]+(?:[A-Z][a-z0-9]*)+\b", re.ASCII)
_CALL = re.compile(
    r"[`*\s]*(?:\(\))?[`*\s]*(?:\([^()]{1,24}\))?\s*"
    r"(?:(?:then |directly |also )?(?:calls|invokes)|->|→)[`*\s]*(?:0x[0-9a-fA-F]+[`*\s]*)?"
)


@frozen
class Problem:
    code: str
    message: str
    line: int = 0
    ea: str = ""
    name: str = ""


@frozen
class Validation:
    passed: bool
    warning_count: int
    warnings: tuple[Problem, ...]
    checked_major_function_bullets: int
    cited_function_count: int
    evidence_function_count: int
    gap_section_present: bool


def addresses_in(text: str) -> list[str]:
    return [addresses.spelled(int(each.replace("`", ""), 16)) for each in _ADDRESS.findall(text)]


def validate(answer: str, evidence: Evidence) -> Validation:
    reader, parts = _Reader(evidence), blocks(answer)
    claims = [part for part in parts if part.section not in ("gaps", "inference")]
    bullets = [part for part in claims if part.is_item and part.section == "major"]
    bullets = bullets or [part for part in claims if part.is_item and reader.subject(part.text)]
    bullets = bullets or [part for part in claims if reader.subject(part.text)]
    problems = [problem for bullet in bullets for problem in reader.check_citation(bullet)]
    problems += [problem for claim in claims for problem in reader.check_calls(claim)]
    problems.sort(key=lambda problem: problem.line)
    cited = {found.ea for bullet in bullets if (found := reader.subject(bullet.text))}
    has_nothing_to_cite = evidence.gaps and not evidence.functions
    if not cited and not has_nothing_to_cite:
        problems.append(Problem("no_citations", "the answer cites no function of the evidence"))
    has_gaps = any(part.section == "gaps" for part in parts)
    if evidence.gaps and not has_gaps:
        message = "the evidence records gaps, but the answer has no section on gaps or uncertainty"
        problems.append(Problem("missing_gaps_section", message))
    counts = len(bullets), len(cited), len(evidence.functions)
    return Validation(
        not problems, len(problems), tuple(problems[:MAX_WARNINGS]), *counts, has_gaps
    )


class _Reader:
    def __init__(self, evidence: Evidence) -> None:
        self._by_ea = {function.ea: function for function in evidence.functions}
        self._by_name: dict[str, list[Cited]] = defaultdict(list)
        for function in evidence.functions:
            self._by_name[function.name].append(function)
        self._calls = {(caller.name, callee.name) for caller, callee in evidence.calls}
        names = sorted(filter(None, self._by_name), key=len, reverse=True)
        choices = "|".join(map(re.escape, names)) or "(?!)"
        self._names = re.compile(rf"(?<![\w/\\])(?:{choices})(?!\w)", re.ASCII)

    def subject(self, text: str) -> Cited | None:
        """The function that a claim is about: the first that it gives by address or name."""
        name, address = self._names.search(text), _ADDRESS.search(text)
        eas = addresses_in(text)
        leading = self._by_ea.get(eas[0]) if eas else None
        if leading and address and (not name or address.start() < name.start()):
            return leading
        namesakes = self._by_name[name[0]] if name else []
        return next((each for each in namesakes if each.ea in eas), next(iter(namesakes), None))

    def check_citation(self, bullet: Block) -> Iterator[Problem]:
        function, eas = self.subject(bullet.text), addresses_in(bullet.text)
        if function is None:
            if claimed := [*_CAMEL_CASE.findall(bullet.text), *eas]:
                message = f"{claimed[0]} is not in the evidence"
                yield Problem("unknown_function", message, bullet.line)
            return
        name, place = function.name, (bullet.line, function.ea, function.name)
        if name and name not in self._names.findall(bullet.text):
            yield Problem("missing_function_name", f"{function.ea} should be named {name}", *place)
        if function.ea not in eas:
            code, problem = ("wrong_ea", "is at") if eas else ("missing_ea", "needs its address,")
            yield Problem(code, f"{name} {problem} {function.ea}", *place)
        text = _slashed(bullet.text)
        # In source, any line of the function's file will do.
        files = [re.sub(r":\d+$", "", _slashed(file)) for file in function.files]
        if files and not any(file in text for file in files):
            message = f"{name} needs one of its files beside it, such as {function.source}"
            yield Problem("missing_artifact_path", message, *place)

    def check_calls(self, claim: Block) -> Iterator[Problem]:
        for caller, callee in pairwise(self._names.finditer(claim.text)):
            between = claim.text[caller.end() : callee.start()]
            is_call = len(between) < 80 and _CALL.fullmatch(between)
            if is_call and (caller[0], callee[0]) not in self._calls:
                line = claim.line + claim.text.count("\n", 0, caller.start())
                message = f"the evidence has no call from {caller[0]} to {callee[0]}"
                yield Problem("unsupported_edge", message, line, name=caller[0])


def _slashed(text: str) -> str:
    return re.sub(r"[\\/]+", "/", " ".join(text.replace("\\_", "_").split())).lower()
