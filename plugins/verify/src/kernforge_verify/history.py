"""What runs leave behind: the runs, each step's track record, and evidence for other plugins."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve, frozen

from kernforge.app import App
from kernforge.ids import chosen, is_latest
from kernforge.records import Evidence
from kernforge.serial import from_data, to_data
from kernforge.storage import Query, Record
from kernforge_verify.model import ARTIFACT, NEEDS_BUILD, SIGNAL, HistoryRequest, Mode, Run, Step

RUNS = "verification_runs"
_TRACKS = "verification_steps"

_RISKS = {"driver": 75, "telemetry": 65, "memory-scan": 70, "unreal": 50}
_RISKIER_SIGNALS = {"signing": 15, "symbols": 5}
_RISKIER_REPEAT = 10


@frozen
class Track:
    """One step over all runs. While it is `failing`, `changed` and `mode` can plan it again."""

    step: Step
    runs: int = 0
    failures: int = 0
    failing: bool = False
    changed: tuple[str, ...] = ()
    mode: Mode = "adaptive"


@frozen
class History:
    runs: tuple[Run, ...]
    next: str


def tracks(app: App) -> dict[str, Track]:
    stored = (from_data(each.data, Track, each.id) for each in app.storage.find(Query(_TRACKS)))
    return {track.step.label: track for track in stored}


def recent(app: App, request: HistoryRequest) -> History:
    labels = tuple(f"tag:{tag.lower()}" for tag in request.tags)
    records = app.storage.find(Query(RUNS, labels=labels, limit=max(1, request.limit)))
    runs = tuple(from_data(each.data, Run, each.id) for each in records)
    return History(runs, f"kernforge verify show {runs[0].id}" if runs else "kernforge verify")


def get(app: App, id: str) -> Run:
    """`id` may be `latest`, or the start of an id."""
    found = app.storage.find(Query(RUNS, ids=None if is_latest(id) else (id,), limit=1))
    if not found:
        records = {each.id: each for each in app.storage.find(Query(RUNS))}
        found = [records[chosen(records, id, "run", "verify history")]]
    return from_data(found[0].data, Run, found[0].id)


def save(
    app: App, run: Run, categories: Mapping[str, Sequence[str]], withdrawn: Sequence[Track]
) -> None:
    """`categories` says, for each step's label, which categories its result speaks for."""
    known = tracks(app)
    updated = [evolve(track, failing=False, changed=()) for track in withdrawn]
    evidence = [
        _evidence(run, track.step, "resolved", track.step.category, "it is no longer planned")
        for track in withdrawn
    ]
    for step in run.steps:
        track = known.get(step.label, Track(step))
        if step.status in ("passed", "failed"):
            updated.append(_after(track, step, run))
        if step.status != "skipped":
            evidence += [
                _evidence(run, step, step.status, category, step.detail, track.failing)
                for category in categories[step.label] or [""]
            ]
    tags = {tag.lower() for step in run.steps for tag in (*step.tags, *categories[step.label])}
    labels = (f"status:{run.status}", *(f"tag:{tag}" for tag in sorted(tags)))
    app.storage.put(
        [
            Record(RUNS, run.id, to_data(run), labels, created_at=run.created_at),
            *(Record(_TRACKS, _track_id(each), to_data(each)) for each in updated),
            *(each.record() for each in (*evidence, *_summaries(run, evidence))),
        ]
    )


def _track_id(track: Track) -> str:
    return hashlib.sha256(track.step.label.encode(errors="replace")).hexdigest()[:16]


def _after(track: Track, step: Step, run: Run) -> Track:
    failed = step.status == "failed"
    changed = tuple(sorted({*track.changed, *run.changed})) if failed else ()
    mode = "full" if track.failing and track.mode == "full" else run.mode
    brief = evolve(step, output="", why=())
    return Track(brief, track.runs + 1, track.failures + failed, failed, changed, mode)


def _severity(risk: int) -> str:
    return "critical" if risk >= 80 else "high" if risk >= 60 else "medium" if risk >= 30 else "low"


def _evidence(
    run: Run, step: Step, outcome: str, category: str, detail: str, again: bool = False
) -> Evidence:
    """A step always has the same subject and signal, which is how a pass cancels its failure."""
    artifact, signal = step.tagged(ARTIFACT), step.tagged(SIGNAL) or "runtime"
    risk, kind = 0, "verification_step"
    if outcome == "failed":
        risk = _RISKS.get(category, 45) + _RISKIER_SIGNALS.get(signal, 0) + _RISKIER_REPEAT * again
        kind = "verification_failure"
    tags = [
        tag for tag in step.tags if tag != NEEDS_BUILD and not tag.startswith((SIGNAL, ARTIFACT))
    ]
    first_line = detail.partition("\n")[0]
    return Evidence(
        f"{step.label} {outcome}" + f": {first_line}" * bool(first_line),
        kind="verification_artifact" if artifact and outcome != "failed" else kind,
        category=category,
        subject=artifact or step.label,
        outcome=outcome,
        severity=_severity(risk),
        signal=signal,
        risk=min(risk, 100),
        tags=tuple(dict.fromkeys(["verification", signal, *tags])),
        artifacts=(artifact,) if artifact else (),
        attributes={"run": run.id, "step": step.label, "detail": detail},
    )


def _summaries(run: Run, evidence: Sequence[Evidence]) -> Iterator[Evidence]:
    for category in dict.fromkeys(filter(None, (each.category for each in evidence))):
        own = [each for each in evidence if each.category == category]
        counts = {
            outcome: sum(each.outcome == outcome for each in own)
            for outcome in ("failed", "unavailable", "passed")
        }
        if outcomes := [outcome for outcome, count in counts.items() if count]:
            risk = max(each.risk for each in own)
            yield Evidence(
                f"{category} steps: {', '.join(f'{counts[each]} {each}' for each in outcomes)}",
                kind="verification_category",
                category=category,
                subject=category,
                outcome=outcomes[0],
                severity=_severity(risk),
                signal="verification",
                risk=risk,
                tags=("verification", "summary"),
                attributes={"run": run.id},
            )
