"""Pattern packs: what usually lies behind a symptom. They are priors, never proof."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from attrs import evolve, frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.rulefile import RuleFile
from kernforge_root_cause import words
from kernforge_root_cause.symptom import Symptom

BUILT_IN = Path(__file__).with_name("packs")
PLACEHOLDER_CAUSE = "Unknown: read the fix and describe the cause."
MAX_PACKS = 200

_SOURCE_TYPES = (
    "curated_seed",
    "github_issue",
    "github_commit",
    "cve_record",
    "msrc_cve",
    "research",
)
_TOO_GENERAL = re.compile(
    r"(?i).{0,2}|\W*(?:bug|code|data|error|file|fix|get|main|null|return|set|src|status|test|value"
    r"|cpp|true|false)\W*"
)


@frozen
class Source:
    type: str = ""
    url: str = ""
    repository: str = ""
    evidence: str = ""
    confidence: str = ""


@frozen
class Pattern:
    id: str = ""
    title: str = ""
    project_types: tuple[str, ...] = ()
    symptoms: tuple[str, ...] = ()
    root_causes: tuple[str, ...] = ()
    code_signals: tuple[str, ...] = ()
    state_variables: tuple[str, ...] = ()
    out_of_range_cases: tuple[str, ...] = ()
    likely_files: tuple[str, ...] = ()
    verification_probes: tuple[str, ...] = ()
    confidence: str = "medium"
    tags: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()


@frozen
class Pack:
    patterns: tuple[Pattern, ...]
    version: str = "1.0"
    description: str = ""


@frozen
class Problem:
    level: Literal["error", "warning"]
    file: str
    line: int
    pattern: str
    message: str


@frozen
class Match:
    """`score` runs from 0 to 1."""

    pattern: Pattern
    score: float
    matched_symptoms: tuple[str, ...]


def pack_files(app: App, named: Sequence[str], *, only_named: bool = False) -> list[Path]:
    """In rising order of precedence: ours, the workspace's, then those that the user named."""
    folder = app.workspace.state / "root_cause"
    usual = [BUILT_IN, folder / "pattern_pack.json", folder / "pattern_packs"]
    files = [] if only_named else [file for path in usual if path.exists() for file in _json(path)]
    for path in map(app.workspace.resolve, named):
        if not _json(path):
            raise KernforgeError(f"there is no .json pattern pack in {path}")
        files += _json(path)
    if len(files) > MAX_PACKS:
        raise KernforgeError(f"there are more than {MAX_PACKS} pattern packs")
    return files


def _json(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(each for each in path.iterdir() if each.suffix.lower() == ".json")


def load_patterns(app: App, named: Sequence[str] = ()) -> list[Pattern]:
    """A later pack's pattern replaces an earlier one with the same id."""
    joined: dict[str, Pattern] = {}
    for path in pack_files(app, named):
        patterns, problems = read_pack(path)
        for problem in problems:
            if problem.level == "error":
                raise KernforgeError(f"{problem.file}:{problem.line}: {problem.message}")
        joined |= {pattern.id: pattern for pattern in patterns}
    return list(joined.values())


def read_pack(path: Path) -> tuple[list[Pattern], list[Problem]]:
    file = RuleFile(path, Pack)
    if file.value.version.partition(".")[0] not in ("", "1"):
        raise file.error(f"version {file.value.version} is not one that we read (1.x)", "version")
    patterns = [_completed(pattern) for pattern in file.value.patterns]
    problems: list[Problem] = []
    seen: set[str] = set()
    for position, pattern in enumerate(patterns):
        line = file.line("patterns", position)
        errors, warnings = _errors(pattern, seen), _warnings(pattern)
        problems += [Problem("error", str(path), line, pattern.id, text) for text in errors]
        problems += [Problem("warning", str(path), line, pattern.id, text) for text in warnings]
        seen.add(pattern.id)
    return patterns, problems


def slug(text: str) -> str:
    return re.sub(r"\W+", "-", text.lower()).strip("-")[:80]


def type_name(text: str) -> str:
    return slug(text).replace("-", "_")


def _completed(pattern: Pattern) -> Pattern:
    title = pattern.title.strip() or next(iter(pattern.symptoms), "").strip()
    return evolve(
        pattern,
        id=slug(pattern.id or title),
        title=title,
        project_types=tuple(filter(None, map(type_name, pattern.project_types))),
        confidence=pattern.confidence.lower() or "medium",
    )


def _errors(pattern: Pattern, seen: set[str]) -> Iterator[str]:
    if not pattern.id:
        yield "it has no id, and no title to make one from"
    elif pattern.id in seen:
        yield f"the id {pattern.id} appears twice"
    if not pattern.title:
        yield "it has no title, and no symptom to stand in for one"
    if not pattern.project_types:
        yield "it has no project type"


def _warnings(pattern: Pattern) -> Iterator[str]:
    sources = pattern.sources
    if not pattern.code_signals and not pattern.state_variables:
        yield "it has no code signals or state variables, so it cannot point at a function"
    causes = [cause for cause in pattern.root_causes if cause.strip()]
    if all(re.match(r"(?i)unknown|todo|tbd|n/a|\W*$", cause) for cause in causes):
        yield "its root cause is missing or a placeholder"
    if not any(each.url or (each.type == "curated_seed" and each.evidence) for each in sources):
        yield "no source has a URL"
    for text in filter(_TOO_GENERAL.fullmatch, (*pattern.code_signals, *pattern.likely_files)):
        yield f"{text!r} is too general for a signal or a file"
    if pattern.confidence not in ("low", "medium", "high"):
        yield f"the confidence {pattern.confidence!r} is not low, medium or high"
    if pattern.confidence == "high" and not any(s.confidence.lower() == "high" for s in sources):
        yield "its confidence is high, but no source's is"
    for source in sources:
        if source.type not in _SOURCE_TYPES:
            yield f"the source type {source.type!r} is not one of {', '.join(_SOURCE_TYPES)}"


def match(patterns: Sequence[Pattern], symptom: Symptom, types: Sequence[str]) -> list[Match]:
    """Best first. With no `types`, patterns for every kind of project count."""
    told = set(_stems(symptom.prose))
    matches = []
    for pattern in patterns:
        if types and not {*types, "any"} & set(pattern.project_types):
            continue
        phrases = pattern.symptoms or (pattern.title,)
        fits = {phrase: _fit(phrase, told, symptom.bugcheck) for phrase in phrases}
        found = sorted(filter(fits.__getitem__, fits), key=lambda phrase: -fits[phrase])
        if found:
            score = min(fits[found[0]] + 0.1 * (len(found) - 1), 1)
            trust = {"low": 0.6, "high": 1}.get(pattern.confidence, 0.9)
            matches.append(Match(pattern, round(score * trust, 2), tuple(found)))
    return sorted(matches, key=lambda each: -each.score)


def _stems(text: str) -> list[str]:
    negated = re.search(r"(?i)\b(?:not?|never|cannot|fails? to)\b|n't", text)
    return [stem for stem in words.stems(text) if stem.isascii()] + ["not"] * bool(negated)


def _fit(phrase: str, told: set[str], bugcheck: str) -> float:
    """A short phrase must be there whole, and a long one mostly. More words are surer."""
    if phrase.upper() in words.data("bugchecks"):
        return 0.9 * (phrase.upper() == bugcheck)
    wanted = set(_stems(words.with_english(phrase)))
    shared = len(wanted & told)
    if not shared or shared < min(len(wanted), max(3, 0.6 * len(wanted))):
        return 0
    return min(0.2 + 0.25 * shared, 1) * shared / len(wanted)
