"""root-cause-patterns list, match and validate."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve, frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge_root_cause import patterns, priors
from kernforge_root_cause.code import Code
from kernforge_root_cause.patterns import Match, Pattern, Problem
from kernforge_root_cause.requests import MatchRequest
from kernforge_root_cause.symptom import read_symptom
from kernforge_source.index import load_index

MAX_MATCHES = 10
_FIND = 'kernforge find-root-cause "SYMPTOM"'


@frozen
class Listing:
    patterns: tuple[Pattern, ...]
    next: str = 'kernforge root-cause-patterns match "SYMPTOM"'


@frozen
class Matches:
    project_types: tuple[str, ...]
    matches: tuple[Match, ...]
    next: str = _FIND


@frozen
class Validation:
    valid: bool
    packs: int
    patterns: int
    problems: tuple[Problem, ...]
    next: str


def list_patterns(app: App, types: Sequence[str], packs: Sequence[str]) -> Listing:
    known = patterns.load_patterns(app, packs)
    wanted = {*_checked(types, known), "any"}
    return Listing(tuple(each for each in known if not types or wanted & set(each.project_types)))


def match_patterns(app: App, request: MatchRequest) -> Matches:
    known = patterns.load_patterns(app, request.pattern_pack_paths)
    symptom = read_symptom(request.problem)
    types = _checked(request.types, known) or priors.project_types(Code(load_index(app)))
    found = tuple(patterns.match(known, symptom, types)[:MAX_MATCHES])
    if not found and (elsewhere := patterns.match(known, symptom, [])):
        kind = elsewhere[0].pattern.project_types[0]
        if kind.isidentifier():  # a workspace's pack must not add words to the command
            command = f'kernforge root-cause-patterns match "SYMPTOM" --type {kind}'
            return Matches(tuple(types), found, command)
    return Matches(tuple(types), found)


def validate(app: App, packs: Sequence[str]) -> Validation:
    """The named packs, or else every one that a search would load."""
    files = patterns.pack_files(app, packs, only_named=bool(packs))
    read = [patterns.read_pack(path) for path in files]
    problems = tuple(
        evolve(problem, file=app.workspace.relative(problem.file))
        for _, found in read
        for problem in found
    )
    valid = all(problem.level != "error" for problem in problems)
    following = _FIND if valid else "kernforge root-cause-patterns validate"
    return Validation(valid, len(files), sum(len(each) for each, _ in read), problems, following)


def _checked(types: Sequence[str], known: Sequence[Pattern]) -> list[str]:
    names = sorted({name for pattern in known for name in pattern.project_types})
    for name in types:
        if patterns.type_name(name) not in names:
            raise KernforgeError(f"there is no project type {name!r:.80}: use {', '.join(names)}")
    return [patterns.type_name(name) for name in types]
