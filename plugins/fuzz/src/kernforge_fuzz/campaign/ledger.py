"""Brings a campaign up to date with its runs and files: findings, coverage, gaps and links."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence

from attrs import evolve

from kernforge.app import App
from kernforge.records import Evidence
from kernforge.storage import now
from kernforge_fuzz.campaign.model import (
    Campaign,
    CampaignFinding,
    Change,
    CoverageReport,
    Gap,
    Life,
    Link,
    NativeResult,
)
from kernforge_fuzz.findings import finding_status, severity_of
from kernforge_fuzz.model import Crash, FunctionCoverage, Run

# A function is a gap until this share of its lines has run.
ENOUGH_PERCENT = 60
_LIFE: dict[str, Life] = {"fixed": "fixed", "source-false-positive": "dismissed"}


def refresh(app: App, campaign: Campaign, runs: Sequence[Run]) -> Campaign:
    natives = [(run, run.native) for run in runs if run.native]
    seen = [(run.id, crash) for run, native in natives for crash in native.crashes]
    seen += [(each.path, crash) for each in campaign.run_artifacts for crash in each.crashes]
    reports = [
        CoverageReport(run.id, "shim", percent(n.coverage)) for run, n in natives if n.coverage
    ]
    reports += [
        CoverageReport(
            each.path, each.kind, round(sum(each.percent.values()) / len(each.percent), 1)
        )
        for each in campaign.run_artifacts
        if each.percent
    ]
    campaign = evolve(
        campaign,
        function_runs=tuple(run.id for run in runs),
        native_results=tuple(
            NativeResult(
                run.id,
                run.target_symbol_name,
                n.status,
                n.executions,
                n.blockers[0].message if n.blockers else "",
            )
            for run, n in natives
        ),
        findings=tuple(_findings(app, campaign.findings, seen)),
        coverage_reports=tuple(reports),
        coverage_gaps=tuple(_gaps(campaign, runs)),
    )
    return evolve(campaign, artifact_graph=tuple(_links(campaign)))


def _findings(
    app: App, before: Sequence[CampaignFinding], seen: Iterable[tuple[str, Crash]]
) -> list[CampaignFinding]:
    """Two crashes are one finding if they share a fingerprint, or a class and a line."""
    groups: list[list[tuple[str, Crash]]] = []
    by_key: dict[object, list[tuple[str, Crash]]] = {}
    for source, crash in sorted(seen, key=lambda each: not each[1].plausible):
        anchor = (crash.bug_class, crash.file, crash.line) if crash.file else crash.fingerprint
        cause = (crash.fingerprint, crash.finding_id)
        group = by_key.get(anchor) or by_key.get(cause) or []
        if not group:
            groups.append(group)
        group.append((source, crash))
        by_key[anchor] = by_key[cause] = group
    earlier = {finding.dedup_key: finding for finding in before}
    return [_finding(app, group, earlier) for group in groups]


def _finding(
    app: App, group: list[tuple[str, Crash]], earlier: dict[str, CampaignFinding]
) -> CampaignFinding:
    crash = group[0][1]
    key = f"{crash.fingerprint}:{crash.finding_id}".rstrip(":")
    history = earlier[key].history if key in earlier else ()
    status: Life = "spurious" if crash.doubt else "needs-triage"
    if crash.plausible:
        was_fixed = any(change.status == "fixed" for change in history)
        status = _LIFE.get(
            finding_status(app, crash.finding_id), "reopened" if was_fixed else "open"
        )
    if not history or history[-1].status != status:
        history = (*history, Change(now(), status))
    return CampaignFinding(
        "cf-" + hashlib.sha256(key.encode()).hexdigest()[:10],
        key,
        status,
        severity_of(crash),
        crash.function,
        f"{crash.file}:{crash.line}" if crash.file else "",
        crash.fingerprint,
        crash.bug_class,
        crash.message,
        len(group) - 1,
        tuple(dict.fromkeys(source for source, _ in group)),
        crash.finding_id,
        tuple(dict.fromkeys(each.evidence_id for _, each in group if each.evidence_id)),
        "required" if status in ("open", "reopened") else "passed" if status == "fixed" else "none",
        history,
    )


def merged_coverage(campaign: Campaign, runs: Sequence[Run]) -> list[FunctionCoverage]:
    measured = [each for run in runs if run.native for each in run.native.coverage]
    measured += [each for artifact in campaign.run_artifacts for each in artifact.coverage]
    lines: dict[tuple[str, str], tuple[set[int], set[int]]] = {}
    for each in measured:
        covered, missed = lines.setdefault((each.file, each.function), (set(), set()))
        covered.update(each.covered)
        missed.update(each.missed)
    return [
        FunctionCoverage(function, file, tuple(sorted(covered)), tuple(sorted(missed - covered)))
        for (file, function), (covered, missed) in sorted(lines.items())
    ]


def percent(coverage: Sequence[FunctionCoverage]) -> float:
    covered = sum(len(each.covered) for each in coverage)
    return round(100 * covered / max(1, covered + sum(len(each.missed) for each in coverage)), 1)


def _gaps(campaign: Campaign, runs: Sequence[Run]) -> Iterator[Gap]:
    wanted = {name for run in runs for name in run.reachable_symbols}
    wanted |= {each.function for artifact in campaign.run_artifacts for each in artifact.coverage}
    coverage = merged_coverage(campaign, runs)
    measured = {(each.file, each.function) for each in coverage}
    for run in runs:
        if (
            run.native
            and run.native.blockers
            and (run.target_file, run.target_symbol_name) not in measured
        ):
            yield Gap(
                run.target_symbol_name,
                run.target_file,
                f"blocked: {run.native.blockers[0].failure}",
            )
    for each in coverage:
        if each.function in wanted and (share := percent([each])) < ENOUGH_PERCENT:
            yield Gap(
                each.function,
                each.file,
                f"{share:.0f}% of its lines ran" if share else "it never ran",
            )


def record_gaps(app: App, before: Sequence[Gap], campaign: Campaign) -> None:
    """Evidence for each gap that opened or closed, which the ranking of targets reads."""
    old = {(gap.function, gap.file) for gap in before}
    new = {(gap.function, gap.file): gap.reason for gap in campaign.coverage_gaps}
    app.storage.put(
        Evidence(
            f"coverage gap in {function}: {new.get((function, file), 'closed')}",
            kind="fuzz_coverage_gap",
            subject=function,
            outcome="" if (function, file) in new else "passed",
            tags=("fuzz",),
            artifacts=(file,),
            attributes={"file": file, "campaign_id": campaign.id},
        ).record()
        for function, file in sorted(old ^ new.keys())
    )


def _links(campaign: Campaign) -> Iterator[Link]:
    for target in campaign.seed_targets:
        if target.run_id:
            yield Link(target.function, "fuzzed_by", target.run_id)
    for seed in campaign.seed_artifacts:
        yield Link(seed.split("/")[-2], "has_seed", seed)
    for report in campaign.coverage_reports:
        yield Link(report.source, "measured", f"coverage:{report.percent}%")
    for finding in campaign.findings:
        yield from (Link(source, "showed", finding.id) for source in finding.sources)
        yield from (Link(finding.id, "has_evidence", each) for each in finding.evidence_ids)
        if finding.source_anchor:
            yield Link(finding.id, "anchored_at", finding.source_anchor)
        if finding.verification_gate != "none":
            yield Link(finding.id, "gated_by", f"verification:{finding.verification_gate}")
