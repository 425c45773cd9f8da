"""Preferences that repeated decisions show. They are evidence, and decide nothing.

Rules are derived from the records whenever they are wanted. Only the person's overrides are
kept, by a rule id that depends on nothing but the rule's meaning.
"""

from __future__ import annotations

import functools
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from kernforge import ids
from kernforge.app import App
from kernforge.errors import KernforgeError
from kernforge.redaction import redact
from kernforge.serial import read_json, refuse_newer
from kernforge.storage import now
from kernforge_decisions import index, rules
from kernforge_decisions.index import Entry
from kernforge_decisions.journal import Journal
from kernforge_decisions.model import SCHEMA_VERSION, Damaged, Decision
from kernforge_decisions.project import Project

T = TypeVar("T")

MIN_CONFIDENCE = 0.80
# The least decisions, and the least projects among them, that make a rule.
THRESHOLDS = {"project": (2, 1), "domain": (3, 2), "global": (5, 3)}

_fold = functools.lru_cache(4096)(rules.fold)


class Override(msgspec.Struct, frozen=True):
    enabled: bool = True
    pinned: bool = False
    user_note: str = ""


class Rule(Override, frozen=True, kw_only=True):
    id: str
    scope: str
    scope_key: str
    scope_name: str
    criterion: str
    preference: str
    agreement: float
    projects: int
    support: list[str]
    contradictions: list[str]


class Profile(msgspec.Struct, frozen=True):
    schema_version: int
    built_at: str
    decisions: int
    eligible: int
    rules: list[Rule]
    damaged: list[Damaged]


class _Overrides(msgspec.Struct):
    schema_version: int
    overrides: dict[str, Override]


class _OriginalRule(Override, frozen=True):
    scope: str = ""
    scope_key: str = ""
    criterion: str = ""
    preference_label: str = ""


class _OriginalProfile(msgspec.Struct):
    rules: list[_OriginalRule] | None = None


def build(app: App, *, all_projects: bool, save: bool = False) -> Profile:
    """With `save`, also write every project's rules to a file, for other programs to read."""
    journal = Journal.of(app)
    profile = derive(journal, *index.read(journal))
    if save:
        with journal.locked():
            journal.write(journal.folder / "profiles" / "preferences.json", profile)
    return profile if all_projects else within(profile, Project.of(app).id)


def within(profile: Profile, project_id: str) -> Profile:
    own = [
        rule for rule in profile.rules if rule.scope != "project" or rule.scope_key == project_id
    ]
    return replace(profile, rules=own)


def only(profile: Profile, name: str) -> Profile:
    by_id = {rule.id: rule for rule in profile.rules}
    chosen = ids.chosen(by_id, name, "rule", "decision profile --all")
    return replace(profile, rules=[by_id[chosen]])


def derive(journal: Journal, entries: Sequence[Entry], damaged: list[Damaged]) -> Profile:
    active = [each for each in entries if not each.deleted]
    eligible = [each for each in active if each.own_confidence >= MIN_CONFIDENCE]
    groups: dict[tuple[str, str, str], dict[str, list[Entry]]] = defaultdict(dict)
    for each in eligible:
        for scope, key in _contexts(each):
            groups[scope, key, each.criterion].setdefault(_fold(each.choice), []).append(each)
    try:
        overrides = _overrides(journal)
    except KernforgeError as error:
        overrides, damaged = {}, [*damaged, Damaged("the overrides", str(error))]
    found = [rule for group in groups.items() if (rule := _rule(*group, overrides))]
    scopes = list(THRESHOLDS)
    found.sort(key=lambda rule: (not rule.pinned, scopes.index(rule.scope), -len(rule.support)))
    return Profile(SCHEMA_VERSION, now(), len(active), len(eligible), found, damaged)


def bearing_on(journal: Journal, entries: Iterable[Entry], fork: Decision) -> list[Rule]:
    """The enabled rules about the same question in the same project or domain, or anywhere."""
    asked = index.entry_of(fork)
    found = derive(journal, [each for each in entries if each.criterion == asked.criterion], [])
    contexts = _contexts(asked)
    return [
        rule for rule in found.rules if rule.enabled and (rule.scope, rule.scope_key) in contexts
    ]


def _contexts(entry: Entry) -> list[tuple[str, str]]:
    project = [("project", entry.project_id)] if entry.project_id else []
    return [*project, *(("domain", domain) for domain in entry.domains), ("global", "")]


def _rule(
    group: tuple[str, str, str],
    by_choice: Mapping[str, list[Entry]],
    overrides: Mapping[str, Override],
) -> Rule | None:
    scope, key, question = group
    support = max(by_choice.values(), key=len)
    total = sum(map(len, by_choice.values()))
    projects = {each.project_id for each in support} - {""}
    least_decisions, least_projects = THRESHOLDS[scope]
    if len(support) < least_decisions or len(projects) < least_projects:
        return None
    if 3 * len(support) < 2 * total:
        return None
    identifier = _rule_id(scope, key, question, support[0].choice)
    return Rule(
        **msgspec.structs.asdict(overrides.get(identifier, Override())),
        id=identifier,
        scope=scope,
        scope_key=key,
        scope_name=support[0].project if scope == "project" else key,
        criterion=question,
        preference=support[0].choice,
        agreement=round(len(support) / total, 2),
        projects=len(projects),
        support=[each.id for each in support],
        contradictions=[
            each.id for rest in by_choice.values() if rest is not support for each in rest
        ],
    )


def _rule_id(*meaning: str) -> str:
    return f"rule-{hashlib.sha256(chr(0).join(map(_fold, meaning)).encode()).hexdigest()[:10]}"


def override(
    app: App, name: str, enabled: bool | None, pinned: bool | None, note: str | None
) -> None:
    """None leaves a setting as it is."""
    journal = Journal.of(app)
    rule_id = only(build(app, all_projects=True), name).rules[0].id
    if note is not None:
        rules.check_size(note, "the note", rules.PROSE)
        note = redact(note.encode("utf-8", "replace").decode())
    given = {"enabled": enabled, "pinned": pinned, "user_note": note}
    changes = {field: value for field, value in given.items() if value is not None}
    with journal.locked():
        overrides = _overrides(journal)
        overrides[rule_id] = replace(overrides.get(rule_id, Override()), **changes)
        _save(journal, overrides)


def adopt_overrides(journal: Journal, source: Journal) -> None:
    """Take another journal's overrides, where this one has none. Call it under the lock."""
    theirs = {
        rule_id: replace(each, user_note=redact(each.user_note))
        for rule_id, each in _overrides(source).items()
    }
    if theirs:
        _save(journal, theirs | _overrides(journal))


def _save(journal: Journal, overrides: dict[str, Override]) -> None:
    path = journal.folder / "profiles" / "overrides.json"
    journal.write(path, _Overrides(SCHEMA_VERSION, overrides))


def _overrides(journal: Journal) -> dict[str, Override]:
    """Ours, over those in the original's profile, which is only ever read."""
    folder = journal.folder / "profiles"
    try:
        original = _read(folder / "profile.json", _OriginalProfile)
    except KernforgeError:  # a derived file of another program must not block ours
        original = None
    own = _read(folder / "overrides.json", _Overrides)
    inherited = _original_overrides((original.rules or ()) if original else ())
    return inherited | (own.overrides if own else {})


def _original_overrides(found: Iterable[_OriginalRule]) -> dict[str, Override]:
    overrides = {}
    for rule in found:
        key = "" if rule.scope == "global" else rule.scope_key
        if (kept := Override(rule.enabled, rule.pinned, rule.user_note)) != Override():
            overrides[_rule_id(rule.scope, key, rule.criterion, rule.preference_label)] = kept
    return overrides


def _read(path: Path, kind: type[T]) -> T | None:
    if not path.exists():
        return None
    data = read_json(path)
    refuse_newer(data, SCHEMA_VERSION, path, key="schema_version")
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        raise KernforgeError(f"cannot read {path}: {error}") from None
