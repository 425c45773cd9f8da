"""Tries the rules against an event, and joins the result with other plugins' policies."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, cast

import attrs

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.contracts import Decision, Event, Verdict, strictest
from kernforge_policy import checkpoints, overrides, push, rules
from kernforge_policy.matching import Facts
from kernforge_policy.model import (
    EVENTS,
    AddedStep,
    CheckRequest,
    Hit,
    Judgement,
    NewCheckpoint,
    event_named,
)
from kernforge_policy.rules import CONTEXT, TIGHTENING, Action, Rule
from kernforge_policy.settings import PolicySettings

_BLOCKING = ("ask", "deny")
_DEFAULT_MESSAGES = {"warn": "A rule matched.", "ask": "Continue?", "deny": "A rule forbids this."}


class _Judged(Event):
    """An event that the rules have already seen, on its way to the other plugins."""


def decide(app: App, event: Event) -> list[Decision]:
    """The `kernforge_policies` hook."""
    if isinstance(event, _Judged):
        return []
    judgement = _evaluate(app, push.with_shipped_files(app, event), enforce=not event.dry_run)
    return _decisions(judgement.rules)


def check(app: App, request: CheckRequest) -> Judgement:
    if (name := event_named(request.event)) not in EVENTS:
        raise KernforgeError(f"there is no event {request.event!r:.80}: use {', '.join(EVENTS)}")
    event = Event(
        name,
        request.tool,
        request.read_only,
        request.arguments,
        request.changed_files,
        request.text,
        dry_run=not request.enforce,
    )
    event = push.with_shipped_files(app, event)
    own = _evaluate(app, event, enforce=request.enforce)
    # The other policies judge what would really run.
    fields = attrs.asdict(event, recurse=False)
    fields["arguments"] = {**event.arguments, **own.updated_input}
    others = app.judge(_Judged(**fields))
    hits = (*own.rules, *(Hit(each.rule, each.verdict, "plugin", each.reason) for each in others))
    return attrs.evolve(own, verdict=strictest(_decisions(hits)), rules=hits)


def _decisions(hits: Sequence[Hit]) -> list[Decision]:
    return [Decision(hit.verdict, hit.id, hit.message) for hit in hits if not hit.override]


def _evaluate(app: App, event: Event, *, enforce: bool) -> Judgement:
    rule_set = rules.load(app)
    facts = Facts(app, event)
    matched = [
        (rule, _hit(rule, because, event.name))
        for rule in (rule_set.rules if rule_set.enabled else ())
        if rule.enabled and event.name in rule.events
        if (because := facts.reasons(rule.match)) is not None
    ]
    excused = {each.rule_id.lower(): each for each in (overrides.active(app) if matched else ())}
    hits, applied, used = [], [], {}
    for rule, hit in matched:
        if override := excused.get(rule.id.lower()):
            hits.append(attrs.evolve(hit, override=override.id))
            used[override.id] = override
            continue
        hits.append(hit)
        applied.append(rule)
        if hit.verdict == "deny" or rule.stop or rule_set.stop_on_match:
            break
    verdict = strictest(_decisions(hits))
    taken: tuple[str, ...] = ()
    if enforce:
        taken = _take_checkpoint(app, event, applied)
        if used and verdict != "deny":
            pushed = event.arguments.get("commits", ())
            overrides.audit(app, list(used.values()), "used", event=event.name, commits=pushed)
    actions = [rule.action for rule in applied]
    rewritten: dict[str, Any] = {}
    for action in actions:
        rewritten |= action.rewrite if action.type in ("allow", *rules.REWRITES) else {}
    # Also those that a deny hid, so that one override command is enough.
    blockers = [h.id for _, h in matched if h.verdict in _BLOCKING and h.id.lower() not in excused]
    return Judgement(
        event.name,
        verdict,
        tuple(hits),
        event.changed_files,
        context=tuple(each.message for each in actions if each.type in CONTEXT and each.message),
        steps=tuple(_step(each) for each in actions if each.type == "add_verification_step"),
        updated_input=rewritten,
        checkpoints=taken,
        warnings=rule_set.warnings,
        next=_next(blockers) if verdict in _BLOCKING else "kernforge hooks",
    )


def _hit(rule: Rule, because: Sequence[str], event: str) -> Hit:
    kind = rule.action.type
    verdict = cast(Verdict, kind if kind in TIGHTENING else "allow")
    if verdict == "ask" and event == "SubagentStart":  # nobody is there to answer
        verdict = "warn"
    message = rule.action.message.strip() or _DEFAULT_MESSAGES.get(kind, rule.action.command)
    return Hit(rule.id, verdict, kind, message, rule.source, tuple(because))


def _step(action: Action) -> AddedStep:
    return AddedStep(
        action.label.strip() or action.command.strip(),
        action.command.strip(),
        action.stage or action.scope or "workspace",
        action.tags,
        action.continue_on_failure,
        action.stop_on_failure,
    )


def _take_checkpoint(app: App, event: Event, applied: Sequence[Rule]) -> tuple[str, ...]:
    names = [r.action.message or r.id for r in applied if r.action.type == "create_checkpoint"]
    if event.name == "PreEdit" and app.settings.get(PolicySettings).auto_checkpoint_edits:
        names.append("before an edit")
    if not names:
        return ()
    return (checkpoints.create(app, NewCheckpoint("; ".join(names))).id,)


def _next(blockers: Sequence[str]) -> str:
    # An id comes from a rule file, and this line is for pasting into a shell.
    ids = [each if re.fullmatch(r"\w[\w.-]*", each) else "RULE" for each in blockers]
    return f'kernforge override add {",".join(dict.fromkeys(ids))} 4 "the reason"'
