"""Plans, goals and features, as they are stored and reported."""

from __future__ import annotations

from typing import Literal

from attrs import define, field, frozen

from kernforge.records import Finding
from kernforge.storage import now

FORMAT = 1
DEFAULT_ITERATIONS = 20

GoalStatus = Literal[
    "draft", "running", "interrupted", "stopped", "blocked", "unverified", "complete"
]
FeatureStatus = Literal["planned", "implementing", "blocked", "implemented", "closed"]


@frozen
class Slice:
    title: str
    detail: str = ""
    done: bool = False


@frozen
class Plan:
    """Slices are done in order."""

    criteria: tuple[str, ...] = ()
    slices: tuple[Slice, ...] = ()


@frozen
class Budget:
    """0 means no limit."""

    iterations: int = DEFAULT_ITERATIONS
    seconds: int = 0
    tokens: int = 0


@frozen
class Result:
    """One check of an iteration. Only `passed` is a pass.

    A `skipped` check had nothing to run. A `missing` one lacks its plugin or its reproducer, so the
    goal can at best end `unverified`. An `unavailable` one is there and could not run, which blocks
    the goal until the user removes the cause.
    """

    name: str
    status: Literal["passed", "failed", "unavailable", "missing", "skipped"]
    details: tuple[str, ...] = ()
    regression: bool = False


@frozen
class Touch:
    """A file as the goal last left it, and a checkpoint from before the goal touched it.

    There is no `checkpoint` if going back to it would lose somebody else's edit.
    """

    digest: str
    checkpoint: str


@define
class Iteration:
    """`first_change` is its first place in the session's changes, and `noted` the first not yet
    in `touched`. `kept` are files that a rollback left alone, and `undo` is a checkpoint from
    just before it.
    """

    number: int
    slice: str
    first_change: int
    noted: int
    phase: Literal["implement", "check", "ended"] = "implement"
    checkpoint: str = ""
    touched: dict[str, Touch] = field(factory=dict)
    reply: str = ""
    objections: tuple[str, ...] = ()
    repaired: bool = False
    results: tuple[Result, ...] = ()
    rolled_back: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()
    undo: str = ""

    @property
    def problems(self) -> list[str]:
        failed = (each for each in self.results if each.status == "failed")
        return [f"{each.name}: {detail}" for each in failed for detail in each.details]


@define
class Baseline:
    """What was so before the goal's work, which is therefore not held against it.

    `findings` counts the scanner's by class and place, and `unread` what it could not analyse.
    `passing` and `failing` are verification steps. `reproducer` is the fuzz run that proves a
    fix's finding.
    """

    commit: str = ""
    finding_ids: tuple[str, ...] = ()
    findings: dict[str, int] = field(factory=dict)
    unread: int = 0
    passing: tuple[str, ...] = ()
    failing: tuple[str, ...] = ()
    reproducer: str = ""
    no_reproducer: str = ""


@define
class Goal:
    """`finding` is set for a fix. `seconds` and `tokens` add up over all its runs."""

    id: str
    objective: str
    session: str
    status: GoalStatus = "draft"
    reason: str = ""
    plan: Plan = Plan()
    budget: Budget = Budget()
    research: bool = False
    rollback_on_regression: bool = False
    worktree: str = ""
    branch: str = ""
    finding: Finding | None = None
    baseline: Baseline | None = None
    iterations: list[Iteration] = field(factory=list)
    first_checkpoint: str = ""
    verify_fully: bool = False
    changed_files: tuple[str, ...] = ()
    seconds: float = 0
    tokens: int = 0
    artifacts: tuple[str, ...] = ()
    next: str = ""
    created_at: str = field(factory=now)
    format: int = FORMAT

    @property
    def finished(self) -> bool:
        return self.status in ("complete", "unverified")


@define
class Feature:
    """`first_change` is where an unfinished implementation starts in the changes of `session`."""

    id: str
    task: str
    status: FeatureStatus = "planned"
    blockers: tuple[str, ...] = ()
    changed_files: tuple[str, ...] = ()
    session: str = ""
    first_change: int = 0
    implemented_at: str = ""
    verification: str = ""
    created_at: str = field(factory=now)
    updated_at: str = field(factory=now)
    format: int = FORMAT
