"""`analyze-project`: map, answer the mode's question, verify, and publish."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from kernforge import KernforgeError, log
from kernforge.app import App
from kernforge.confine import inside
from kernforge.errors import NewerFormatError
from kernforge.records import Evidence
from kernforge.redaction import redact
from kernforge.serial import from_data, read_json, refuse_newer, to_data
from kernforge_analysis import store
from kernforge_analysis.changes import Fingerprints, changes, fingerprints
from kernforge_analysis.claims import Verifier
from kernforge_analysis.impact import impact
from kernforge_analysis.model import Analysis, Change, Claim, Ioctl, ModelRun, Section, Stats
from kernforge_analysis.reports import artifacts, documents, sections
from kernforge_analysis.reports.encoding import as_json
from kernforge_analysis.requests import AnalyzeRequest, Mode
from kernforge_analysis.survey import Survey, survey
from kernforge_analysis.trace import trace
from kernforge_analysis.workers.run import consult
from kernforge_source.cache import Cache
from kernforge_source.collector import paused_collection
from kernforge_source.loading import open_cache

_FINGERPRINTS = "fingerprints.json"
_GOALS: dict[Mode, str] = {
    "map": "What is it made of?",
    "trace": "How does control flow through it?",
    "impact": "What does the change affect, and what needs retesting?",
    "surface": "What can be reached from outside?",
    "security": "Where is untrusted input dangerous?",
    "performance": "What is costly where time matters?",
}
_FOLDER_IN_GOAL = re.compile(r"(?i)\b(?:in|under|inside|within|only)\s+(?:the\s+)?([\w./\\-]*\w)")


@frozen
class AnalyzeResult:
    """`sections` answer the mode's question. `changes` are those since the run `previous`."""

    id: str
    mode: Mode
    goal: str
    path: str
    baseline_map: str
    previous: str
    stats: Stats
    artifacts: Mapping[str, str]
    ioctls: tuple[Ioctl, ...]
    sections: tuple[Section, ...]
    changes: tuple[Change, ...]
    skipped: Mapping[str, str]
    claims_checked: int
    unsupported_claims: int
    next: tuple[str, ...]
    model: ModelRun | None


def analyze_project(app: App, request: AnalyzeRequest) -> AnalyzeResult:
    _check_options(request)
    folder = _folder(app, request)
    request = evolve(request, goal=redact(request.goal.strip()))
    with paused_collection():
        return _run(app, folder, request)


def _run(app: App, folder: Path, request: AnalyzeRequest) -> AnalyzeResult:
    found = survey(app, folder, request)
    analysis = evolve(
        found.analysis,
        answer=_answer(app, found, request),
        goal=request.goal or _GOALS[request.mode],
    )
    prints = fingerprints(analysis, found.project.index)
    analysis = _compared(app, analysis, prints)
    draft = documents.documents(analysis)
    cache = open_cache(app, request.cached)
    analysis = _verified(app, found, analysis, documents.claims(draft), cache)
    if request.with_model:
        analysis = _with_model(app, found, analysis, cache)
    paths: dict[str, str] = {}
    if request.publish:
        files = artifacts.all_files(found.project, analysis, documents.revised(draft, analysis))
        files[_FINGERPRINTS] = as_json(_header(analysis) | {"fingerprints": prints})
        files["manifest.json"] = as_json(_header(analysis) | {"files": list(files)})
        store.publish(app, files)
        paths = artifact_paths(app, files)
        app.storage.put([_evidence(analysis, paths).record()])
    shown = [
        sections.overview(analysis),
        sections.conclusions(analysis),
        *documents.answer(analysis),
        sections.observations(analysis),
        sections.contributed(analysis),
    ]
    return AnalyzeResult(
        analysis.id,
        analysis.mode,
        analysis.goal,
        analysis.path,
        analysis.baseline_map,
        analysis.previous,
        analysis.stats,
        paths,
        analysis.ioctls,
        tuple(each for each in shown if each.rows or each.text),
        analysis.changes,
        analysis.skipped,
        analysis.claims_checked,
        len(analysis.rejected),
        tuple(documents.next_commands(analysis, app.plugins.commands)),
        analysis.model,
    )


def artifact_paths(app: App, names: Iterable[str]) -> dict[str, str]:
    """Absolute paths, by each file's name in lower case and without its suffix."""
    folder = store.latest(app)
    return {Path(name).stem.lower(): (folder / name).as_posix() for name in names}


def _check_options(request: AnalyzeRequest) -> None:
    for given, option, modes in (
        (request.symbols, "--symbol", ("trace", "impact")),
        (request.targets, "--to", ("trace",)),
        (request.sources, "--from", ("trace",)),
        (request.files, "--file", ("impact",)),
        (request.range, "--range", ("impact",)),
    ):
        if given and request.mode not in modes:
            raise KernforgeError(f"{option} needs --mode {' or '.join(modes)}")


def _folder(app: App, request: AnalyzeRequest) -> Path:
    """`--path`; else the folder that the goal names, as in "locking in driver/io"."""
    if request.path:
        try:
            folder = app.workspace.resolve(request.path)
        except (RuntimeError, OSError, ValueError) as error:
            raise KernforgeError(f"--path {request.path}: {error}") from None
        if not folder.is_dir():
            raise KernforgeError(f"--path {request.path} is not a folder")
        return folder
    # Callers lie outside the folder that holds a symbol, so these two modes are never narrowed.
    names = [] if request.mode in ("trace", "impact") else _FOLDER_IN_GOAL.findall(request.goal)
    root = app.workspace.root
    for name in names:
        with contextlib.suppress(KernforgeError, OSError):
            if (folder := inside(name.replace("\\", "/"), [root])).is_dir():
                return folder
    return root


def _answer(app: App, found: Survey, request: AnalyzeRequest) -> tuple[Section, ...]:
    if request.mode == "trace":
        return trace(found.project, found.entries, request)
    if request.mode == "impact":
        return impact(app, found.project, found.entries, found.analysis, request)
    if request.mode == "performance" and request.goal:
        return sections.focused_hotspots(found.analysis.hotspots, request.goal)
    return ()


def _header(analysis: Analysis) -> dict[str, Any]:
    names = ("format", "id", "created_at", "mode", "path", "everything", "baseline_map")
    return {name: getattr(analysis, name) for name in names}


def _compared(app: App, analysis: Analysis, prints: Fingerprints) -> Analysis:
    """With the differences from the last run, if that was of the same files."""
    path = store.latest(app) / _FINGERPRINTS
    if not path.exists():
        return analysis
    try:
        last = read_json(path)
        refuse_newer(last, analysis.format, path.parent)
        if any(last[key] != getattr(analysis, key) for key in ("format", "path", "everything")):
            return analysis
        baseline = str(last["id"] if last["mode"] == "map" else last["baseline_map"])
        return evolve(
            analysis,
            previous=str(last["id"]),
            baseline_map="" if analysis.mode == "map" else baseline,
            changes=changes(last["fingerprints"], prints),
        )
    except NewerFormatError:
        raise
    except (KernforgeError, KeyError, TypeError, AttributeError):
        log.warning(f"{path} is damaged, so this run is not compared with the last")
        return analysis


def _verified(
    app: App, found: Survey, analysis: Analysis, own: list[Claim], cache: Cache
) -> Analysis:
    """Our own rows are checked too: a file may change while it is being read."""
    name = f"sightings {analysis.path}"
    verifier = Verifier(found.project, cache.get(name, "1") or ())
    offered = _offered(app, analysis)
    rejected = verifier.rejected([*offered, *own])
    cache.put(name, "1", verifier.seen)
    return evolve(
        analysis,
        contributed=tuple(claim for claim in offered if not verifier.fault(claim)),
        claims_checked=len(own) + len(offered),
        rejected=rejected,
    )


def _with_model(app: App, found: Survey, analysis: Analysis, cache: Cache) -> Analysis:
    run, rejected = consult(app, found.project, analysis, Verifier(found.project), cache)
    kept = (*run.conclusions, *run.observations, *run.unreviewed) if run else ()
    return evolve(
        analysis,
        model=run,
        claims_checked=analysis.claims_checked + len(kept) + len(rejected),
        rejected=(*analysis.rejected, *rejected),
    )


def _offered(app: App, analysis: Analysis) -> list[Claim]:
    claims: list[Claim] = []
    shards = to_data(analysis.subsystems)
    for name in app.plugins.names():
        hook = app.plugins.hook_of(name, "kernforge_analysis_claims")
        try:
            for given in hook(app=app, mode=analysis.mode, goal=analysis.goal, shards=shards):
                claims += from_data(list(given), tuple[Claim, ...], "its claims")
        except Exception as error:  # a model that is down must not cost the user the map
            log.warning(f"going on without the plugin {name}: {error}")
    return [evolve(claim, text=redact(claim.text)) for claim in claims]


def _evidence(analysis: Analysis, paths: Mapping[str, str]) -> Evidence:
    facts = "; ".join(f"{row.cells[0]}: {row.cells[1]}" for row in sections.overview(analysis).rows)
    category = "driver" if analysis.ioctls else "unreal" if analysis.unreal.modules else ""
    return Evidence(
        f"Analysis in {analysis.mode} mode. {facts}",
        kind="analysis_docs",
        category=category,
        subject=analysis.path or ".",
        outcome="passed",
        tags=("analysis", analysis.mode),
        artifacts=tuple(paths[name] for name in ("final_report", "fuzz_targets", "dashboard")),
        attributes={
            "run": analysis.id,
            "ioctls": [
                {"name": n, "code": c}
                for n, c in dict.fromkeys((i.name, i.code) for i in analysis.ioctls)
            ],
        },
    )
