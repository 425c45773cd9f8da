"""Running a preset's probes, and judging their readings."""

from __future__ import annotations

from attrs import evolve

from kernforge.app import App
from kernforge_investigate.machine import Machine
from kernforge_investigate.model import (
    Check,
    Observation,
    Outcome,
    Preset,
    Probe,
    Reading,
    Scene,
    Snapshot,
    Unavailable,
)

_RISK = {"low": 25, "medium": 45, "high": 70, "critical": 88}


def capture(app: App, preset: Preset, target: str) -> Snapshot:
    machine = Machine()
    snapshot = Snapshot(preset.name, target, *machine.identity())
    wanted = [probe for probe in preset.probes if target or not probe.needs_target]
    with app.progress("Reading the machine", len(wanted)) as advance:
        for probe in wanted:
            reading = _read(probe, Scene(machine, app.workspace.start, snapshot))
            snapshot = evolve(snapshot, readings=(*snapshot.readings, reading))
            advance(1)
    return judged(preset, snapshot)


def _read(probe: Probe, scene: Scene) -> Reading:
    try:
        return Reading(probe.name, "ok", probe.read(scene))
    except (Unavailable, OSError) as error:
        return Reading(probe.name, "unavailable", reason=str(error))


def judged(preset: Preset, snapshot: Snapshot) -> Snapshot:
    wanted = (check for check in preset.checks if snapshot.target or not check.needs_target)
    findings = (_observe(check, preset.category, snapshot) for check in wanted)
    return evolve(
        snapshot, findings=tuple(filter(None, findings)), attributes=preset.attributes(snapshot)
    )


def _observe(check: Check, category: str, snapshot: Snapshot) -> Observation | None:
    try:
        answer = check.test(snapshot)
    except Unavailable as error:
        return Observation(check.name, "unavailable", str(error), category, check.signal)
    if answer is None:
        return None
    holds, message = answer
    if holds:
        return Observation(check.name, "passed", message, category, check.signal)
    outcome: Outcome = "failed" if check.severity else "observed"
    severity = check.severity or "low"
    return Observation(
        check.name, outcome, message, category, check.signal, severity, _RISK[severity]
    )
