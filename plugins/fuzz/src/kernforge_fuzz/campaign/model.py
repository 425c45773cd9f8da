"""A campaign: `manifest.json`, the stored record and the command's JSON."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from attrs import field, frozen

from kernforge_fuzz.model import Crash, FunctionCoverage

Life = Literal["open", "reopened", "fixed", "dismissed", "needs-triage", "spurious"]


@frozen
class SeedTarget:
    """`done` says that it has had its turn in the current pass."""

    function: str
    file: str
    role: str
    score: int
    run_id: str = ""
    done: bool = False


@frozen
class NativeResult:
    run_id: str
    target: str
    status: str
    executions: int
    blocker: str = ""


@frozen
class Change:
    at: str
    status: Life


@frozen
class CampaignFinding:
    """`sources` are the runs and files that showed it."""

    id: str
    dedup_key: str
    status: Life
    severity: str
    target: str
    source_anchor: str
    crash_fingerprint: str
    crash_class: str
    suspected_invariant: str
    duplicate_count: int = 0
    sources: tuple[str, ...] = ()
    finding_id: str = ""
    evidence_ids: tuple[str, ...] = ()
    verification_gate: Literal["required", "passed", "none"] = "none"
    history: tuple[Change, ...] = ()


@frozen
class Ingested:
    """What a file from another tool says. `percent` has, by source file, the share of lines run."""

    path: str
    kind: str
    digest: str = ""
    facts: Mapping[str, int | str] = field(factory=dict)
    crashes: tuple[Crash, ...] = ()
    coverage: tuple[FunctionCoverage, ...] = ()
    percent: Mapping[str, float] = field(factory=dict)


@frozen
class CoverageReport:
    source: str
    kind: str
    percent: float


@frozen
class Gap:
    function: str
    file: str
    reason: str


@frozen
class Link:
    source: str
    relation: str
    target: str


@frozen
class Campaign:
    id: str
    name: str
    created_at: str
    status: Literal["planned", "interrupted", "out-of-time", "complete"] = "planned"
    defines: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    seed_targets: tuple[SeedTarget, ...] = ()
    function_runs: tuple[str, ...] = ()
    seed_artifacts: tuple[str, ...] = ()
    native_results: tuple[NativeResult, ...] = ()
    findings: tuple[CampaignFinding, ...] = ()
    coverage_reports: tuple[CoverageReport, ...] = ()
    coverage_gaps: tuple[Gap, ...] = ()
    run_artifacts: tuple[Ingested, ...] = ()
    artifact_graph: tuple[Link, ...] = ()
    artifacts: Mapping[str, str] = field(factory=dict)
    next_steps: tuple[str, ...] = ()
