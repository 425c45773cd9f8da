"""Expiring exceptions to rules.

An override is personal, so that a cloned repository cannot bring one along. Its audit trail is
evidence in the workspace: one record when it is added, each time it is used, and when cleared.
"""

from __future__ import annotations

import getpass
from collections.abc import Sequence

from attrs import frozen

from kernforge import KernforgeError, ids
from kernforge.app import App
from kernforge.records import Evidence
from kernforge.serial import from_data, to_data
from kernforge.storage import Query, Record, now
from kernforge_policy import rules
from kernforge_policy.model import time_after

MAX_HOURS = 720
MAX_REASON = 10_000
_COLLECTION = "hook_overrides"


@frozen
class Override:
    id: str
    rule_id: str
    reason: str
    author: str
    created_at: str
    expires_at: str


def active(app: App) -> list[Override]:
    query = Query(_COLLECTION, labels=(app.workspace.key,), order="oldest")
    stored = [from_data(each.data, Override, each.id) for each in app.personal_storage.find(query)]
    return [override for override in stored if override.expires_at > now()]


def add(app: App, rule_ids: Sequence[str], hours: float, reason: str) -> list[Override]:
    if not 0 < hours <= MAX_HOURS:
        raise KernforgeError(f"an override lasts more than 0 and at most {MAX_HOURS} hours")
    if not 0 < len(reason.strip()) <= MAX_REASON:
        raise KernforgeError(f"an override needs a reason, of at most {MAX_REASON:,} characters")
    known = {rule.id.lower(): rule.id for rule in rules.load(app).rules}
    wanted = list(dict.fromkeys(name.strip().lower() for name in rule_ids))
    for name in wanted:
        if name not in known:
            raise ids.unknown("rule", name, "hooks")
    facts = (reason.strip(), _user(), now(), time_after(hours))
    added = [Override(ids.new_id("ovr"), known[name], *facts) for name in wanted]
    audit(app, added, "added")  # first, so that no override exists off the record
    labels = (app.workspace.key,)
    app.personal_storage.put(Record(_COLLECTION, each.id, to_data(each), labels) for each in added)
    return added


def clear(app: App, which: str) -> list[Override]:
    """`which` is an override's id, a rule's id, `latest` or `all`."""
    standing = {each.id: each for each in active(app)}
    chosen = [each for each in standing.values() if which.lower() in ("all", each.rule_id.lower())]
    if ids.is_latest(which) and standing:
        chosen = list(standing.values())[-1:]
    elif not chosen and which.lower() != "all":
        chosen = [standing[ids.chosen(standing, which, "active override", "override")]]
    app.personal_storage.delete(_COLLECTION, [each.id for each in chosen])
    audit(app, chosen, "cleared")
    return chosen


def audit(app: App, overrides: Sequence[Override], outcome: str, **facts: object) -> None:
    app.storage.put(
        Evidence(
            f"Override {outcome} by {each.author}: {each.reason}",
            kind="hook_override",
            category="policy",
            subject=each.rule_id,
            outcome=outcome,
            severity="low" if outcome == "cleared" else "medium",
            signal="override",
            risk=0 if outcome == "cleared" else 40,
            tags=("override",),
            attributes=to_data({**to_data(each), **facts}),
        ).record()
        for each in overrides
    )


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError, ImportError):
        return "unknown"
