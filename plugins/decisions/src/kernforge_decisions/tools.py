"""What agents may do: ask, learn the answer, and look at past decisions. None can answer."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from typing import Literal

from attrs import frozen

from kernforge.app import App
from kernforge_decisions import checkpoints, index, profile, records, search
from kernforge_decisions.index import Entry
from kernforge_decisions.journal import Journal
from kernforge_decisions.model import Decision
from kernforge_decisions.requests import (
    Filters,
    OutcomeRequest,
    ProfileRequest,
    Proposal,
    SearchRequest,
)

MAX_RESULTS = 50
RETRY_SECONDS = 3600

Status = Literal["pending", "completed", "dismissed", "deleted", "none"]
_NEXT: dict[Status, str] = {
    "pending": "Change nothing yet. Show the person the options, and ask them to run `kernforge"
    " decision record` in this workspace. Never answer for them. Then call decision_outcome.",
    "completed": "Implement the person's choice, even if you recommended another.",
    "dismissed": "The person chose not to answer this. Ask them how to go on.",
    "deleted": "The person deleted this decision. Do not rely on it.",
    "none": "This project has no checkpoint and no decision.",
}


@frozen
class Rejected:
    option: str
    reason: str


@frozen
class Choice:
    id: str
    project: str
    date: str
    status: str
    kind: str
    problem: str
    choice: str
    option_id: str
    reason: str
    rejected: tuple[Rejected, ...]


@frozen
class Preference:
    """`support` and `contradictions` are counts; the ids are those of the newest five."""

    id: str
    scope: str
    scope_name: str
    criterion: str
    preference: str
    support: int
    contradictions: int
    support_ids: tuple[str, ...]
    contradiction_ids: tuple[str, ...]
    pinned: bool
    note: str


@frozen
class Outcome:
    status: Status
    next: str
    id: str = ""
    problem: str = ""
    options: tuple[str, ...] = ()
    decision: Choice | None = None
    similar: tuple[Choice, ...] = ()
    preferences: tuple[Preference, ...] = ()


@frozen
class Found:
    decisions: tuple[Choice, ...]
    total: int
    damaged: int


@frozen
class Preferences:
    rules: tuple[Preference, ...]
    total: int


def present(app: App, proposal: Proposal) -> Outcome:
    fork = checkpoints.drafted(app, proposal)
    entries, _ = index.read(Journal.of(app))
    # An agent that repeats its call after the answer must not ask the person twice.
    since = time.time() - RETRY_SECONDS
    recent = (each.open() for each in entries if each.created > since and not each.deleted)
    asked = (each for each in recent if each.provenance.options == "model")
    if answer := next((each for each in asked if checkpoints.same_question(each, fork)), None):
        return _settled(answer)
    return _waiting(app, checkpoints.propose(app, fork), entries)


def outcome(app: App, request: OutcomeRequest) -> Outcome:
    journal = Journal.of(app)
    fork = checkpoints.pending(app)
    if fork and checkpoints.is_named(fork, request.id):
        return _waiting(app, fork, index.read(journal)[0])
    if checkpoints.was_dismissed(app, request.id):
        return Outcome("dismissed", _NEXT["dismissed"], request.id)
    if request.id:
        return _settled(records.get(app, request.id))
    newest = search.find(app, Filters(), limit=1).decisions()
    if dismissed := checkpoints.dismissed_since(app, newest[0].created if newest else None):
        return Outcome("dismissed", _NEXT["dismissed"], dismissed.id, dismissed.problem)
    return _settled(newest[0]) if newest else Outcome("none", _NEXT["none"])


def find(app: App, request: SearchRequest) -> Found:
    listing = search.find(app, request, min(max(request.limit, 1), MAX_RESULTS))
    return Found(tuple(map(_choice, listing.decisions())), listing.total, len(listing.damaged))


def preferences(app: App, request: ProfileRequest) -> Preferences:
    built = profile.build(app, all_projects=request.all_projects)
    enabled = [rule for rule in built.rules if rule.enabled]
    return Preferences(_preferences(enabled[:MAX_RESULTS]), len(enabled))


def _waiting(app: App, fork: Decision, entries: Sequence[Entry]) -> Outcome:
    rules = profile.bearing_on(Journal.of(app), entries, fork)
    return Outcome(
        "pending",
        _NEXT["pending"],
        fork.id,
        fork.problem,
        tuple(option.label for option in fork.options),
        similar=tuple(map(_choice, search.similar(entries, fork))),
        preferences=_preferences(rules),
    )


def _settled(decision: Decision) -> Outcome:
    if decision.status == "deleted":
        return Outcome("deleted", _NEXT["deleted"], decision.id)
    labels = tuple(option.label for option in decision.options)
    return Outcome(
        "completed", _NEXT["completed"], decision.id, decision.problem, labels, _choice(decision)
    )


def _choice(decision: Decision) -> Choice:
    reasons = decision.rejections
    return Choice(
        decision.id,
        decision.project,
        decision.day,
        decision.status,
        decision.decision_kind,
        decision.problem,
        decision.choice,
        decision.selected_option_id,
        decision.selection_reason_raw,
        tuple(
            Rejected(each.label, reasons[each.id])
            for each in decision.options
            if each.id in reasons
        ),
    )


def _preferences(rules: Iterable[profile.Rule]) -> tuple[Preference, ...]:
    return tuple(
        Preference(
            rule.id,
            rule.scope,
            rule.scope_name,
            rule.criterion,
            rule.preference,
            len(rule.support),
            len(rule.contradictions),
            tuple(rule.support[:5]),
            tuple(rule.contradictions[:5]),
            rule.pinned,
            rule.user_note,
        )
        for rule in rules
    )
