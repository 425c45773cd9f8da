"""The plugin's requests and results."""

from __future__ import annotations

from typing import Literal

from attrs import frozen

from kernforge.contracts import argument

Mode = Literal["adaptive", "full"]
Status = Literal["pending", "passed", "failed", "unavailable", "skipped"]
Outcome = Literal["planned", "passed", "failed", "incomplete", "empty"]


# Tags of a `Verifier` that mean something to the runner.
BUILD = "build"
NEEDS_BUILD = "needs-build"
SIGNAL = "signal:"
ARTIFACT = "artifact:"


@frozen
class PlanRequest:
    """With no `paths`: the uncommitted and unpushed files, or those changed since `base`."""

    paths: tuple[str, ...] = argument((), "Files and folders to verify.", path=True)
    mode: Mode = argument("adaptive", "The steps that the change calls for, or every step.")
    base: str = argument("", "A git revision: verify the files changed since.")
    skip: tuple[str, ...] = argument((), "Labels of steps to leave out.")


@frozen
class VerifyRequest(PlanRequest):
    """An `auto` trigger does nothing while the setting `auto_verify` is off."""

    execute: bool = argument(True, "False shows the steps, and runs none.")
    trigger: Literal["manual", "auto"] = argument("manual", "`auto` if an edit started it.")
    fail_fast: bool = argument(False, "Stop at the first failure.")
    timeout_seconds: int = argument(0, "For each command; 0 keeps the configured limit.")


@frozen
class HistoryRequest:
    limit: int = argument(10, "How many of the newest to list.")
    tags: tuple[str, ...] = argument((), "Only the runs with these tags.")


@frozen
class Step:
    """`origin` is the plugin or file that asked for it, and `why` says what moved it up."""

    label: str
    origin: str
    command: str = ""
    category: str = ""
    tags: tuple[str, ...] = ()
    priority: int = 0
    why: tuple[str, ...] = ()
    status: Status = "pending"
    detail: str = ""
    output: str = ""
    seconds: float = 0

    def tagged(self, prefix: str) -> str:
        return next((tag.removeprefix(prefix) for tag in self.tags if tag.startswith(prefix)), "")


@frozen
class Run:
    """`review` holds what no program can check: reminders, which never count as passed."""

    id: str
    created_at: str
    status: Outcome
    mode: Mode
    changed: tuple[str, ...]
    categories: tuple[str, ...]
    steps: tuple[Step, ...]
    review: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    next: str = ""
