"""What a run knows and found. `Run` is `plan.json`, the stored record and the command's JSON."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

from attrs import field, frozen

from kernforge.records import Step

FailureClass = Literal[
    "missing-include", "unresolved-symbol", "wdk-macro", "abi-or-link", "toolchain"
]
NativeStatus = Literal["confirmed", "clean", "spurious", "blocked"]
ScanMode = Literal["off", "focused", "full"]


@frozen
class StandIn:
    """Something that the repair made up, or left out, to get the code to build."""

    name: str
    kind: Literal["header", "type", "constant", "function", "variable", "trace", "omitted"]
    failure: FailureClass
    detail: str = ""


@frozen
class Blocker:
    failure: FailureClass
    message: str


@frozen
class Frame:
    function: str
    file: str
    line: int


@frozen
class Crash:
    """`doubt` says why a spurious crash may be the harness's doing. `input` is a file."""

    bug_class: str = field(metadata={"json": "class"})
    function: str
    file: str
    line: int
    message: str
    input: str = ""
    feasibility: Literal["target_plausible", "spurious"] = "target_plausible"
    doubt: str = ""
    fingerprint: str = ""
    stack: tuple[Frame, ...] = ()
    calls: tuple[Mapping[str, Any], ...] = ()
    sanitizer: str = "address"
    cpu_seconds: float = 0.0
    report: str = ""
    finding_id: str = ""
    evidence_id: str = ""

    @property
    def plausible(self) -> bool:
        return self.feasibility == "target_plausible"


@frozen
class FunctionCoverage:
    function: str
    file: str
    covered: tuple[int, ...] = ()
    missed: tuple[int, ...] = ()


@frozen
class Native:
    """`reached` counts the inputs that entered the target and met no code that was left out."""

    status: NativeStatus
    executions: int = 0
    crashes: tuple[Crash, ...] = ()
    reached: int = 0
    executions_per_second: int = 0
    repair_rounds: int = 0
    stand_ins: tuple[StandIn, ...] = ()
    blockers: tuple[Blocker, ...] = ()
    caveats: tuple[str, ...] = ()
    coverage: tuple[FunctionCoverage, ...] = ()


@frozen
class Predicate:
    """A guard on the way to a problem. `otherwise` is where its other side goes."""

    text: str
    file: str
    line: int
    function: str
    otherwise: str = ""


@frozen
class Scenario:
    """A problem that the scan engine predicts, and the input that should show it."""

    finding_id: str
    slug: str
    bug_class: str = field(metadata={"json": "class"})
    severity: str
    score: int
    file: str
    line: int
    function: str
    message: str
    predicates: tuple[Predicate, ...] = ()
    counterexample: Mapping[str, int | str] = field(factory=dict)
    branch_delta: str = ""
    call_chain: tuple[str, ...] = ()
    trace: tuple[Step, ...] = ()
    fix: str = ""
    seed: str = ""


@frozen
class Observation:
    """A guard, probe, copy, allocation, dispatch or cleanup in the code that the input reaches."""

    kind: str
    text: str
    file: str
    line: int
    function: str


@frozen
class ControlCode:
    name: str
    code: int
    method: str
    access: str
    handlers: tuple[str, ...] = ()
    reaches_target: bool = True


@frozen
class Run:
    id: str
    created_at: str
    target_query: str
    target_symbol_name: str
    target_signature: str
    target_file: str
    target_line: int
    entry: str
    entry_kind: str
    call_chain: tuple[str, ...]
    summary: str
    risk_score: int
    source_scan: ScanMode = "focused"
    source_candidate_id: str = ""
    source_matcher_slug: str = ""
    defines: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    reachable_symbols: tuple[str, ...] = ()
    scenarios: tuple[Scenario, ...] = ()
    code_observations: tuple[Observation, ...] = ()
    ioctl_spec: tuple[ControlCode, ...] = ()
    artifacts: Mapping[str, str] = field(factory=dict)
    native: Native | None = None
    next_steps: tuple[str, ...] = ()

    @property
    def confirmed_crashes(self) -> list[Crash]:
        return [crash for crash in (self.native.crashes if self.native else ()) if crash.plausible]
