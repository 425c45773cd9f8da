"""Requests, results and stored records."""

from __future__ import annotations

from typing import Literal

from attrs import frozen

FORMAT = 1

Outcome = Literal["running", "passed", "failed", "interrupted"]


@frozen
class Run:
    """`exit_code` is None if the command did not end by itself. `output` is its last lines."""

    automation: str
    status: Outcome
    started_at: str
    seconds: float = 0
    exit_code: int | None = None
    output: str = ""


@frozen
class Automation:
    """`command` is the words after `kernforge`. With no `every_seconds` it runs only on request."""

    id: str
    command: tuple[str, ...]
    every_seconds: int = 0
    next_run_at: str = ""
    paused: bool = False
    last_run: Run | None = None

    def is_due(self, at: str) -> bool:
        return bool(self.next_run_at) and not self.paused and self.next_run_at <= at

    @property
    def outcome(self) -> Outcome | None:
        return self.last_run.status if self.last_run else None

    @property
    def failed(self) -> bool:
        return not self.paused and self.outcome in ("failed", "interrupted")


@frozen
class StatusRequest:
    pass


@frozen
class Digest:
    """`text` is the counts as a sentence. `runs` are those that this very cycle made."""

    id: str
    created_at: str
    workspace: str
    text: str
    total: int
    due: int
    failed: int
    paused: int
    undelivered: int
    automations: tuple[Automation, ...]
    runs: tuple[Run, ...]
    next: str
    format: int = FORMAT


@frozen
class Letter:
    """`receiver` is redacted, and `address` is a hash."""

    receiver: str
    address: str
    digest: Digest


@frozen
class Outbox:
    """`letters` are the oldest."""

    total: int
    letters: tuple[Letter, ...]


@frozen
class Delivery:
    """`receiver` is redacted. `waiting` digests stay in the outbox, for the reason `problem`."""

    receiver: str
    sent: int
    waiting: int
    problem: str = ""


@frozen
class CycleRequest:
    run_due: bool = True
    notify: bool = False
    webhook_url: str = ""


@frozen
class Cycle:
    """`path` is the digest file, if it was written."""

    digest: Digest
    path: str = ""
    delivery: Delivery | None = None

    @property
    def troubled(self) -> bool:
        stuck = self.delivery is not None and self.delivery.waiting > 0
        return stuck or any(run.status != "passed" for run in self.digest.runs)


@frozen
class Daemon:
    """`webhook` is redacted."""

    running: bool
    pid: int = 0
    started_at: str = ""
    interval_seconds: int = 0
    notify: bool = False
    webhook: str = ""
    cycles: int = 0
    last_cycle_at: str = ""
    log: str = ""
    format: int = FORMAT
