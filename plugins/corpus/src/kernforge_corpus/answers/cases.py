"""The cases that `answer eval` runs: those in `cases.json`, or a user's own."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal

from attrs import evolve, field, fields, frozen

from kernforge.errors import KernforgeError
from kernforge.output import listed
from kernforge.rulefile import RuleFile
from kernforge_corpus.patterns import compiled

CASES_SCHEMA = "kernel_corpus_answer_eval_cases_v1"
CASES = Path(__file__).with_name("cases.json")


@frozen(kw_only=True)
class Rules:
    """A case that leaves one out has that of the file's `defaults`."""

    closed: ClassVar[bool] = True

    allowed_fallback_tools: tuple[str, ...] | None = None
    required_citation_fields: tuple[Literal["ea", "function_name", "artifact_path"], ...] | None = (
        None
    )
    forbidden_answer_patterns: tuple[str, ...] | None = None
    expected_gap_behavior: (
        Literal["require_gap_section_when_gaps_present", "require_gap_section", "optional"] | None
    ) = None
    stale_degraded_handling_expectation: Literal["exclude_or_caveat", "exclude"] | None = None


@frozen(kw_only=True)
class Case(Rules):
    id: str
    question: str
    expected_canonical_topic_ids: tuple[str, ...] = ()
    required_function_name_regexes: tuple[str, ...] = ()


@frozen
class _Cases:
    cases: tuple[Case, ...]
    defaults: Rules = field(factory=Rules)
    schema: str = CASES_SCHEMA


def read_cases(path: Path, only: Sequence[str] = ()) -> list[Case]:
    file, cases = RuleFile(path, _Cases), dict[str, Case]()
    if file.value.schema != CASES_SCHEMA or not file.value.cases:
        raise file.error(f"expected the schema {CASES_SCHEMA}, and at least one case")
    for number, case in enumerate(file.value.cases):
        if case.id in cases or not re.fullmatch(r"\w[\w.-]{0,99}", case.id):
            raise file.error(
                f"the id {case.id!r:.100} is taken, or is no file name", "cases", number
            )
        unset = [each.name for each in fields(Rules) if getattr(case, each.name) is None]
        case = cases[case.id] = evolve(case, **{n: getattr(file.value.defaults, n) for n in unset})
        try:
            for each in (
                *case.required_function_name_regexes,
                *(case.forbidden_answer_patterns or ()),
            ):
                compiled(each)
        except KernforgeError as error:
            raise file.error(str(error), "cases", number) from None
    if unknown := [id for id in only if id not in cases]:
        raise KernforgeError(f"there is no case {unknown[0]!r}: use {listed(list(cases), 20)}")
    return [cases[id] for id in sorted(set(only) or cases)]
