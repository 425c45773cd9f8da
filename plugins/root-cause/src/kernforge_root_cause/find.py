"""find-root-cause: from a symptom to ranked, checkable causes."""

from __future__ import annotations

import re
from collections.abc import Sequence

from attrs import evolve, frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.git import is_repository
from kernforge.records import CLOSED, EVIDENCE, FINDINGS, Evidence, Finding
from kernforge.redaction import redact
from kernforge.storage import Query
from kernforge_root_cause import clarity, patterns, priors
from kernforge_root_cause.code import Code
from kernforge_root_cause.explain import Candidate, Explainer
from kernforge_root_cause.ranking import Ranking
from kernforge_root_cause.requests import FindRequest
from kernforge_root_cause.symptom import Symptom, read_symptom
from kernforge_root_cause.workers import run as workers
from kernforge_root_cause.workers.run import ModelRun
from kernforge_source.index import load_index

MAX_CANDIDATES = 100

_NOT_ENGLISH = re.compile(r"[^\W\x00-\x7f]{2}")
_SHARPER = f'kernforge find-root-cause "{clarity.TEMPLATE}"'
_WITH_LOG = "kernforge find-root-cause --file PROBE.log"


@frozen
class Causes:
    """A `vague` symptom is not searched for. `unread` names source that could not be indexed."""

    symptom: str
    vague: bool
    missing: tuple[str, ...]
    next: str
    bugcheck: str = ""
    candidates: tuple[Candidate, ...] = ()
    patterns: tuple[str, ...] = ()
    functions: int = 0
    unread: tuple[str, ...] = ()
    model: ModelRun | None = None


def find_root_cause(app: App, request: FindRequest) -> Causes:
    if not 1 <= request.limit <= MAX_CANDIDATES:
        raise KernforgeError(f"the limit must be from 1 to {MAX_CANDIDATES}")
    symptom = read_symptom(request.problem)
    known = patterns.load_patterns(app, request.pattern_pack_paths)
    headline, missing = redact(symptom.headline), tuple(clarity.missing_pieces(symptom))
    team = workers.team(app, symptom) if request.with_model and symptom.text else None
    if clarity.is_vague(symptom) and not team:
        return Causes(headline, True, missing, _SHARPER)
    code = Code(load_index(app, [app.workspace.resolve(path) for path in request.paths]))
    if not code.functions:
        raise KernforgeError("there are no functions to search here: name the source with -C DIR")
    if team and (clarity.is_vague(symptom) or _NOT_ENGLISH.search(symptom.prose)):
        symptom = evolve(symptom, prose=" ".join([symptom.prose, *team.search_terms(code)]))
        if clarity.is_vague(symptom):
            return Causes(headline, True, missing, _SHARPER, model=team.report())
    matches = patterns.match(known, symptom, priors.project_types(code))
    candidates = _candidates(app, request, code, symptom, matches, team)
    run = team.report() if team else None
    if candidates:
        app.storage.put([_evidence(symptom, candidates, run).record()])
    return Causes(
        headline,
        False,
        missing,
        _next_command(app, candidates[0]) if candidates else _SHARPER,
        symptom.bugcheck,
        candidates,
        tuple(match.pattern.id for match in matches[: priors.MAX_PATTERNS]),
        len(code.functions),
        tuple(f"{path}: {why}" for path, why in code.index.skipped if why.startswith("not read")),
        run,
    )


def _candidates(
    app: App,
    request: FindRequest,
    code: Code,
    symptom: Symptom,
    matches: Sequence[patterns.Match],
    team: workers.Team | None,
) -> tuple[Candidate, ...]:
    closed = tuple(f"status:{status}" for status in CLOSED)
    findings = list(map(Finding.of, app.storage.find(Query(FINDINGS, without_labels=closed))))
    ranking = Ranking(code, symptom, matches, findings, request.since)
    explainer = Explainer(code, ranking, matches, findings)
    if team is None:
        return tuple(map(explainer.candidate, ranking.best(request.limit)))
    best = ranking.best(max(request.limit, workers.SUSPECTS))
    usual = [f"A usual cause: {cause}" for m in matches[:3] for cause in m.pattern.root_causes[:1]]
    suspects = {number: explainer.candidate(number) for number in best}
    return tuple(team.refine(code, suspects, [*usual, *_dismissed(app, symptom)])[: request.limit])


def _dismissed(app: App, symptom: Symptom) -> list[str]:
    """What a reviewer rejected in earlier searches for this symptom."""
    records = app.storage.find(Query(EVIDENCE, labels=("kind:root_cause",), limit=50))
    same = (each for each in map(Evidence.of, records) if each.summary == _summary(symptom))
    notes = (note for each in same for note in each.attributes.get("rejected", ()))
    return [f"Rejected before: {note}" for note in dict.fromkeys(notes)][:10]


def _summary(symptom: Symptom) -> str:
    return redact(f"Suspected cause of: {symptom.headline}")


def _evidence(
    symptom: Symptom, candidates: tuple[Candidate, ...], run: ModelRun | None
) -> Evidence:
    """It has no outcome or risk: a hypothesis must not trip a policy."""
    best = candidates[0]
    attributes = {"candidates": [f"{c.file}:{c.line} {c.function}" for c in candidates[:10]]}
    if run:
        judged = (each for each in run.rejected if each.reason.startswith(workers.REVIEWED))
        attributes["rejected"] = [f"{r.file}:{r.line} {r.cause} ({r.reason})" for r in judged]
    return Evidence(
        _summary(symptom),
        kind="root_cause",
        subject=best.function,
        signal=symptom.bugcheck,
        artifacts=(best.file,),
        attributes=attributes,
    )


def _next_command(app: App, best: Candidate) -> str:
    # A file's name comes from the workspace, and this line is meant to be pasted into a shell.
    if re.fullmatch(r"\w[\w./ +-]*", best.file) and re.fullmatch(r"[\w:.]+", best.function):
        path = f'"{best.file}"' if " " in best.file else best.file
        if "fuzz-func" in app.plugins.commands and path.rstrip('"').endswith((".c", ".cpp")):
            return f"kernforge fuzz-func {best.function} --file {path}"
        return f"git log -3 -p -- {path}" if is_repository(app.workspace.root) else _WITH_LOG
    return _WITH_LOG
