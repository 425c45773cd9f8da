"""find-root-cause: from a symptom to ranked, checkable causes."""

from __future__ import annotations

import re

from attrs import frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.git import is_repository
from kernforge.records import FINDINGS, Evidence, Finding
from kernforge.redaction import redact
from kernforge.storage import Query
from kernforge_root_cause import clarity, patterns, priors
from kernforge_root_cause.code import Code
from kernforge_root_cause.explain import Candidate, Explainer
from kernforge_root_cause.ranking import Ranking
from kernforge_root_cause.requests import FindRequest
from kernforge_root_cause.symptom import Symptom, read_symptom
from kernforge_source.index import load_index

MAX_CANDIDATES = 100

_CLOSED = ("fixed", "stale", "source-false-positive")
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


def find_root_cause(app: App, request: FindRequest) -> Causes:
    if not 1 <= request.limit <= MAX_CANDIDATES:
        raise KernforgeError(f"the limit must be from 1 to {MAX_CANDIDATES}")
    symptom = read_symptom(request.problem)
    known = patterns.load_patterns(app, request.pattern_pack_paths)
    headline, missing = redact(symptom.headline), tuple(clarity.missing_pieces(symptom))
    if clarity.is_vague(symptom):
        return Causes(headline, True, missing, _SHARPER)
    code = Code(load_index(app, [app.workspace.resolve(path) for path in request.paths]))
    if not code.functions:
        raise KernforgeError("there are no functions to search here: name the source with -C DIR")
    matches = patterns.match(known, symptom, priors.project_types(code))
    closed = tuple(f"status:{status}" for status in _CLOSED)
    findings = list(map(Finding.of, app.storage.find(Query(FINDINGS, without_labels=closed))))
    ranking = Ranking(code, symptom, matches, findings, request.since)
    explainer = Explainer(code, ranking, matches, findings)
    candidates = tuple(map(explainer.candidate, ranking.best(request.limit)))
    if candidates:
        app.storage.put([_evidence(symptom, candidates).record()])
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
    )


def _evidence(symptom: Symptom, candidates: tuple[Candidate, ...]) -> Evidence:
    """It has no outcome or risk: a hypothesis must not trip a policy."""
    best = candidates[0]
    return Evidence(
        redact(f"Suspected cause of: {symptom.headline}"),
        kind="root_cause",
        subject=best.function,
        signal=symptom.bugcheck,
        artifacts=(best.file,),
        attributes={"candidates": [f"{c.file}:{c.line} {c.function}" for c in candidates[:10]]},
    )


def _next_command(app: App, best: Candidate) -> str:
    # A file's name comes from the workspace, and this line is meant to be pasted into a shell.
    if re.fullmatch(r"\w[\w./ +-]*", best.file) and re.fullmatch(r"[\w:.]+", best.function):
        path = f'"{best.file}"' if " " in best.file else best.file
        if "fuzz-func" in app.plugins.commands and path.rstrip('"').endswith((".c", ".cpp")):
            return f"kernforge fuzz-func {best.function} --file {path}"
        return f"git log -3 -p -- {path}" if is_repository(app.workspace.root) else _WITH_LOG
    return _WITH_LOG
