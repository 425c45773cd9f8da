"""Pruning memory by `.kernforge/memory-policy.json`. Nothing is deleted unless the user asks."""

from __future__ import annotations

import json
from collections import Counter
from datetime import UTC, datetime

import attrs

from kernforge.app import App
from kernforge.paging import pages
from kernforge.rulefile import RuleFile
from kernforge.storage import Query
from kernforge_evidence.evidence import Pruned
from kernforge_evidence.query import MEMORY
from kernforge_evidence.remembered import Memory

NAME = "memory-policy"


@attrs.frozen
class Policy:
    """A number that is 0 sets no limit."""

    closed = True  # a misspelt key would delete by the default that it was meant to replace

    auto_prune: bool = False
    max_records: int = 0
    workspace_max_records: int = 0
    protect_recent: int = 12
    keep_days_default: int = 0
    keep_days_low: int = 45
    keep_days_medium: int = 180
    keep_days_high: int = 365
    keep_days_tentative: int = 0
    keep_days_confirmed: int = 0

    def days(self, memory: Memory) -> int:
        if memory.trust == "confirmed":
            return self.keep_days_confirmed
        by_importance: int = getattr(self, f"keep_days_{memory.importance}")
        return self.keep_days_tentative or by_importance or self.keep_days_default


def starter() -> str:
    return json.dumps(attrs.asdict(Policy()), indent=2) + "\n"


def prune(app: App, *, dry_run: bool = False) -> Pruned:
    policy = _policy(app)
    memories = [Memory.of(record) for page in pages(app.storage, Query(MEMORY)) for record in page]
    memories.sort(key=_last_seen, reverse=True)
    most = policy.workspace_max_records or policy.max_records
    kept, doomed = 0, {}
    for memory in memories:
        days, age = policy.days(memory), datetime.now(UTC) - _last_seen(memory)
        if kept >= policy.protect_recent and days and age.days > days:
            doomed[memory.id] = f"not seen for {days} days"
        elif most and kept >= max(most, policy.protect_recent):
            doomed[memory.id] = f"beyond the newest {most:,}"
        else:
            kept += 1
    if doomed and not dry_run:
        app.storage.delete(MEMORY, list(doomed))
    follow = "kernforge memory " + ("prune" if doomed and dry_run else "dashboard")
    return Pruned(len(doomed), kept, dict(Counter(doomed.values())), dry_run, follow)


def prune_if_asked(app: App) -> int:
    """A stranger's repository cannot have records deleted unasked."""
    return prune(app).deleted if app.trusted and _policy(app).auto_prune else 0


def _last_seen(memory: Memory) -> datetime:
    return datetime.fromisoformat(memory.last_seen or memory.created_at)


def _policy(app: App) -> Policy:
    path = app.workspace.state / f"{NAME}.json"
    if not path.exists():
        return Policy()
    file = RuleFile(path, Policy)
    for key, value in attrs.asdict(file.value).items():
        if value < 0:
            raise file.error(f"{key} cannot be negative", key)
    return file.value
