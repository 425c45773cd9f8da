"""Running a profile, and keeping what it found."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from attrs import evolve, frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.contracts import argument
from kernforge.ids import chosen, is_latest
from kernforge.records import EVIDENCE, Evidence, Finding
from kernforge.serial import from_data, to_data
from kernforge.storage import Query, Record
from kernforge_simulate.facts import gather
from kernforge_simulate.model import Citation, Facts, Profile, Risk, Rule, Simulation

SIMULATIONS = "simulations"
MAX_TARGET = 260
MAX_DAYS = 36_500

_CITED = 20
_RISKS = {"low": (20, 39), "medium": (45, 59), "high": (65, 79), "critical": (85, 100)}
_SOURCES = {"investigation_snapshot": "snapshots", "analysis_docs": "analyses"}


@frozen
class SimulateRequest:
    profile: str = argument(help="The lens to look through.")
    target: str = argument("", "A driver, program or provider. With none, every record counts.")
    days: int = argument(90, "How far back evidence is read.")


@frozen
class Listing:
    profiles: dict[str, str]
    simulations: tuple[Simulation, ...]
    total: int
    next: str


def profiles(app: App) -> dict[str, Profile]:
    return {profile.name: profile for profile in app.collect("kernforge_simulate_profiles")}


def simulate(app: App, request: SimulateRequest) -> Simulation:
    known, target = profiles(app), request.target.strip()
    if (profile := known.get(request.profile.lower())) is None:
        raise KernforgeError(f"there is no profile {request.profile!r}: use {', '.join(known)}")
    if len(target) > MAX_TARGET or re.search("[\0-\x1f]", target):
        raise KernforgeError(f"a target is one line of at most {MAX_TARGET} characters")
    if not 1 <= request.days <= MAX_DAYS:
        raise KernforgeError(f"days is a number from 1 to {MAX_DAYS}, not {request.days}")
    facts, unread = gather(app, target, request.days)
    result = _judge(profile, target, facts, request.days)
    result = evolve(result, unread=unread, next=_next(app, result))
    record = Record(SIMULATIONS, result.id, to_data(result), created_at=result.created_at)
    app.storage.put([record, *(one.record() for one in _evidence(app, result, profile))])
    return result


def _judge(profile: Profile, target: str, facts: Facts, days: int) -> Simulation:
    # That an investigation began, or that a machine could not be read, is no fact about it.
    seen = [one for one in facts.evidence if one.kind != "investigation_session"]
    if not facts.findings and all(one.outcome == "unavailable" for one in seen):
        about = f" about {target}" if target else ""
        summary = f"There is nothing to judge: no observation{about} in the last {days} days."
        return Simulation(profile.name, target, "nothing-to-judge", summary, (), {}, 0, "")
    examined = Counter(_SOURCES.get(one.kind, "evidence") for one in seen)
    examined["findings"] = len(facts.findings)
    selected = ((rule, rule.select(facts)) for rule in profile.rules)
    risks = [_risk(rule, profile, records) for rule, records in selected if records]
    risks.sort(key=lambda risk: risk.risk, reverse=True)
    summary = (
        f"{len(risks)} of {len(profile.rules)} rules found a risk. These are heuristics, not proof."
        if risks
        else "No rule found a risk in these records. That does not prove that there is none."
    )
    return Simulation(profile.name, target, "judged", summary, tuple(risks), dict(+examined), 0, "")


def _risk(rule: Rule, profile: Profile, records: Sequence[Evidence | Finding]) -> Risk:
    least, most = _RISKS[rule.severity]
    evidence = [one for one in records if isinstance(one, Evidence)]
    return Risk(
        rule.name,
        rule.severity,
        min(most, max([least, *(one.risk for one in evidence)])),
        profile.signal,
        tuple(sorted({one.category for one in evidence} - {""})),
        rule.concern,
        rule.action,
        tuple(map(_citation, records[:_CITED])),
        len(records),
    )


def _citation(one: Evidence | Finding) -> Citation:
    if isinstance(one, Finding):
        return Citation(one.id, "finding", f"{one.file}:{one.line}: {one.message}"[:300])
    subject = "" if one.summary.startswith(one.subject) else one.subject
    return Citation(one.id, one.kind, ": ".join(filter(None, (subject, one.summary)))[:300])


def _next(app: App, result: Simulation) -> str:
    wanted = {"verify": "verify", "evidence": "evidence dashboard"}
    if result.status == "nothing-to-judge":
        wanted = {"investigate": "investigate", **wanted}
    follow = (command for name, command in wanted.items() if name in app.plugins.commands)
    return f"kernforge {next(follow, 'simulate dashboard')}"


def _evidence(app: App, result: Simulation, profile: Profile) -> Iterator[Evidence]:
    """The run, each risk, and a pass for each earlier risk that is gone.

    Their category is `simulation`, or a policy would count a risk and its cause as two failures.
    """

    def record(name: str, summary: str, kind: str, outcome: str) -> Evidence:
        return Evidence(
            summary,
            kind=f"simulation_{kind}",
            category="simulation",
            subject=f"{name} {result.target.lower()}".strip(),
            outcome=outcome,
            signal=profile.signal,
            tags=("simulation", profile.name),
            artifacts=(result.target,) if result.target else (),
            attributes={"simulation": result.id, "profile": profile.name, "target": result.target},
        )

    yield record(profile.name, result.summary, "run", "completed")
    # Only another run closes a risk, so whoever meets it in a plan or a push must learn which.
    command = f"simulate {profile.name} {result.target}".strip()
    for risk in result.findings:
        summary = f"{risk.message} After a fix, run `{command}` again."
        found = record(risk.rule, summary, "finding", "failed")
        cited = {"action": risk.action, "records": [one.id for one in risk.records]}
        yield evolve(
            found,
            severity=risk.severity,
            risk=risk.risk,
            tags=found.tags + risk.categories,
            attributes={**found.attributes, **cited},
        )
    earlier = Query(EVIDENCE, labels=("kind:simulation_finding", f"tag:{profile.name}"))
    last = {one.data["subject"]: one.data["outcome"] for one in reversed(app.storage.find(earlier))}
    for rule in profile.rules:
        gone = record(rule.name, "No record shows this risk any longer.", "finding", "passed")
        fired = any(risk.rule == rule.name for risk in result.findings)
        if last.get(gone.subject) == "failed" and not fired and result.status == "judged":
            yield gone


def stored(app: App, id: str = "", limit: int = 0) -> list[Simulation]:
    found = app.storage.find(Query(SIMULATIONS, (id,) if id else None, limit=limit or None))
    return [from_data(one.data, Simulation, f"stored simulation {one.id}") for one in found]


def show(app: App, id: str) -> Simulation:
    """`id` may be `latest`, or the start of an id."""
    if found := stored(app, "" if is_latest(id) else id, 1):
        return found[0]
    known = {each.id: each for each in stored(app)}
    return known[chosen(known, id, "simulation", "simulate list")]


def listing(app: App, limit: int) -> Listing:
    found = stored(app, limit=limit)
    follow = f"show {found[0].id}" if found else "tamper-surface [TARGET]"
    questions = {name: profile.question for name, profile in profiles(app).items()}
    total = app.storage.count(Query(SIMULATIONS))
    return Listing(questions, tuple(found), total, f"kernforge simulate {follow}")
