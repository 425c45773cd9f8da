"""`hooks.json`: its shape, its validation, and which files apply to a workspace."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import attrs
from attrs import field, frozen

from kernforge import KernforgeError, git
from kernforge.app import App
from kernforge.rulefile import RuleFile
from kernforge.workspace import STATE_FOLDER
from kernforge_policy.model import EVENTS, event_named
from kernforge_policy.settings import PolicySettings

PRESETS = Path(__file__).with_name("presets")
TIGHTENING = ("warn", "ask", "deny")
CONTEXT = ("append_context", "append_review_context")
REWRITES = ("rewrite_input", "update_input")
ACTIONS = ("allow", *TIGHTENING, *CONTEXT, "add_verification_step", "create_checkpoint", *REWRITES)


@frozen
class Match:
    closed = True  # a condition that was skipped would change what the rule means

    tool_names: tuple[str, ...] = ()
    providers: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    triggers: tuple[str, ...] = ()
    interactive: bool | None = None
    paths: tuple[str, ...] = ()
    changed_files: tuple[str, ...] = ()
    branches: tuple[str, ...] = ()
    file_tags: tuple[str, ...] = ()
    risk_tags: tuple[str, ...] = ()
    contains_text: tuple[str, ...] = ()
    commands_regex: tuple[str, ...] = ()
    finding_statuses: tuple[str, ...] = ()
    has_recent_failed_evidence: bool | None = None
    evidence_categories: tuple[str, ...] = ()
    evidence_subjects: tuple[str, ...] = ()
    evidence_tags: tuple[str, ...] = ()
    evidence_outcomes: tuple[str, ...] = ()
    evidence_severities: tuple[str, ...] = ()
    signal_classes: tuple[str, ...] = ()
    min_evidence_risk_score: int | None = None
    min_evidence_matches: int | None = None
    max_evidence_age_hours: int | None = None


def _action_name(text: str) -> str:
    return text.strip().lower() or "allow"


@frozen
class Action:
    type: str = field(default="allow", converter=_action_name)
    message: str = ""
    label: str = ""
    command: str = ""
    tags: tuple[str, ...] = ()
    scope: str = ""
    stage: str = ""
    continue_on_failure: bool | None = None
    stop_on_failure: bool | None = None
    updated_input: dict[str, Any] = field(factory=dict)
    camel_input: dict[str, Any] = field(factory=dict, metadata={"json": "updatedInput"})

    @property
    def rewrite(self) -> dict[str, Any]:
        return self.updated_input | self.camel_input


@frozen(kw_only=True)
class Rule:
    """`source` is set on loading, to the file and line."""

    id: str = ""
    enabled: bool = True
    priority: int = 0
    events: tuple[str, ...] = ()
    match: Match = Match()
    action: Action = Action()
    stop: bool = False
    source: str = ""


@frozen
class HooksFile:
    enabled: bool | None = None
    stop_on_match: bool = False
    presets: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()


@frozen
class RuleSet:
    """`rules` are in the order in which they are tried."""

    enabled: bool
    stop_on_match: bool = False
    sources: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()
    warnings: tuple[str, ...] = ()


def load(app: App) -> RuleSet:
    """Presets, then the personal file, then the workspace's."""
    settings = app.settings.get(PolicySettings)
    if not settings.hooks_enabled:
        return RuleSet(False, warnings=("hook rules are off: the setting hooks_enabled is false",))
    presets = [_preset(name) for name in settings.hook_presets if name.strip()]
    enabled, stop_on_match = True, False
    rules: list[Rule] = []
    sources, warnings = [], []
    for path, trusted in _files(app):
        sources.append(app.workspace.relative(path))
        content = _read(path, sources[-1])
        if not trusted and (limited := _tightening_only(content)) != content:
            content = limited
            warnings.append(
                f"only the warn, ask and deny rules of {sources[-1]} apply until `kernforge trust`"
            )
        presets += map(_preset, content.presets)
        enabled = enabled if content.enabled is None else content.enabled
        stop_on_match |= content.stop_on_match
        rules += content.rules
    if not enabled:
        warnings.append('hook rules are off: a hooks.json says "enabled": false')
    named = {path: f"preset {path.stem}" for path in presets}
    rules[:0] = [rule for path, name in named.items() for rule in _read(path, name).rules]
    rules.sort(key=lambda rule: (-rule.priority, rule.id))
    return RuleSet(
        enabled, stop_on_match, (*named.values(), *sources), tuple(rules), tuple(warnings)
    )


def _files(app: App) -> Iterator[tuple[Path, bool]]:
    """Each rule file that exists, and whether it is trusted."""
    personal = app.home / "hooks.json"
    root = main_checkout(app.workspace.root)
    shared = root / STATE_FOLDER / "hooks.json"
    if personal.exists() or personal.is_symlink():
        yield personal, True
    if (shared.exists() or shared.is_symlink()) and shared != personal:
        yield shared, (app if root == app.workspace.root else App(root, app.plugins)).trusted


def main_checkout(root: Path) -> Path:
    """A linked worktree obeys the main checkout's rules, so a branch cannot relax them."""
    if not (root / ".git").is_file():
        return root
    common = (root / git.git(root, "rev-parse", "--git-common-dir")).resolve()
    return common.parent if common.name == ".git" else root


def _tightening_only(content: HooksFile) -> HooksFile:
    kept = [rule for rule in content.rules if rule.action.type in TIGHTENING]
    return HooksFile(
        presets=content.presets, rules=tuple(attrs.evolve(rule, stop=False) for rule in kept)
    )


def _preset(name: str) -> Path:
    known = {path.stem: path for path in PRESETS.glob("*.json")}
    if name.strip().lower() not in known:
        raise KernforgeError(f"there is no hook preset {name!r}: use {', '.join(known)}")
    return known[name.strip().lower()]


def _read(path: Path, shown: str) -> HooksFile:
    file = RuleFile(path, HooksFile)
    for number, name in enumerate(file.value.presets):
        try:
            _preset(name)
        except KernforgeError as error:
            raise file.error(str(error), "presets", number) from None
    rules = []
    for number, written in enumerate(file.value.rules):
        rule = attrs.evolve(written, events=tuple(map(event_named, written.events)))
        for message, *place in _faults(rule) if rule.enabled else ():
            raise file.error(message, "rules", number, *place)
        source = f"{shown}:{file.line('rules', number)}"
        rules.append(attrs.evolve(rule, id=rule.id.strip() or f"rule-{number + 1}", source=source))
    return attrs.evolve(file.value, rules=tuple(rules))


def _faults(rule: Rule) -> Iterator[tuple[str, *tuple[str | int, ...]]]:
    """What would keep the rule from doing what it says, and where."""
    if not rule.events:
        yield "the rule has no events", "events"
    for number, event in enumerate(rule.events):
        if event not in EVENTS:
            yield f"there is no event {event!r}: use {', '.join(EVENTS)}", "events", number
    for number, pattern in enumerate(rule.match.commands_regex):
        try:
            searcher(pattern)
        except ValueError as error:
            yield f"bad regular expression: {error}", "match", "commands_regex", number
    action = rule.action
    if action.type not in ACTIONS:
        yield f"there is no action {action.type!r}: use {', '.join(ACTIONS)}", "action", "type"
    if action.type == "add_verification_step" and not action.command.strip():
        yield 'add_verification_step needs a "command"', "action"
    if action.type in REWRITES and not action.rewrite:
        yield f'{action.type} needs "updated_input"', "action"
    if action.rewrite and set(rule.events) != {"PreToolUse"}:
        yield "input can be rewritten only at PreToolUse", "events"


@functools.lru_cache(1024)
def searcher(pattern: str) -> Callable[[bytes], object]:
    """RE2 has Go's syntax, which existing rule files use, and runs in linear time."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        search: Callable[[bytes], object] = re2.compile(pattern.encode(), options).search
    except re2.error as error:
        reason = error.args[0]
        raise ValueError(reason.decode() if isinstance(reason, bytes) else reason) from None
    return search
