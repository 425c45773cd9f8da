"""Creates a campaign, runs its targets within a budget, and takes in other tools' files."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from attrs import evolve, frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.files import write_atomic
from kernforge.ids import dated_id
from kernforge.records import FINDINGS, Finding
from kernforge.serial import from_data, to_data, write_json
from kernforge.storage import Query, Record, now
from kernforge_fuzz import overview, runs, store
from kernforge_fuzz.calls import closure
from kernforge_fuzz.campaign import ledger
from kernforge_fuzz.campaign.ingest import Sources, ingest
from kernforge_fuzz.campaign.model import Campaign, SeedTarget
from kernforge_fuzz.campaign.page import coverage_page
from kernforge_fuzz.findings import confirm
from kernforge_fuzz.model import Native, Run
from kernforge_fuzz.native import session
from kernforge_fuzz.planning import Plan, Source, existing_paths, make_plan
from kernforge_fuzz.requests import CampaignRequest, StatusRequest, TargetsRequest
from kernforge_fuzz.targets import Target, find_target, input_role, score
from kernforge_scan.analysis import Analysis

CAMPAIGNS = "fuzz_campaigns"
INBOXES = ("logs", "coverage", "reports", "crashes")
MAX_FILES = 1000
_FINDING_POINTS = 40


@frozen
class Ranking:
    targets: tuple[SeedTarget, ...]


@frozen
class Campaigns:
    campaigns: tuple[Campaign, ...]
    next_steps: tuple[str, ...]


def rank_targets(app: App, request: TargetsRequest) -> Ranking:
    ranked = _ranked(app, Source(app).scan())
    fitting = [
        each for each in ranked if request.query.lower() in f"{each.function} {each.file}".lower()
    ]
    return Ranking(tuple(fitting[: max(1, request.limit)]))


def _ranked(app: App, analysis: Analysis) -> list[SeedTarget]:
    """Entry points, by how much input they handle and what the scan found below them."""
    program, relative = analysis.program, app.workspace.relative
    suspects = {
        (each.file, each.function) for each in analysis.findings if each.bug_class != "surface"
    }
    targets = []
    for number, symbol in enumerate(program.symbols):
        role = input_role(program, number)
        if role and symbol.code and Target(program, number).chain == [number]:
            below = (program.symbols[each] for each in closure(program, [number]))
            found = sum((relative(each.file), each.name) in suspects for each in below)
            points = score(program, number) + _FINDING_POINTS * min(found, 3)
            targets.append(SeedTarget(symbol.name, relative(symbol.file), role, points))
    return sorted(targets, key=lambda target: -target.score)


def create(
    app: App, name: str = "", defines: Sequence[str] = (), include_dirs: Sequence[str] = ()
) -> Campaign:
    campaign = Campaign(
        dated_id("campaign", datetime.now(UTC)),
        name or app.workspace.root.name,
        now(),
        defines=tuple(defines),
        include_dirs=existing_paths(app, include_dirs),
    )
    for inbox in INBOXES:
        (store.folder_of(app, campaign.id) / inbox).mkdir(parents=True)
    return _save(app, campaign)


def _all(app: App, limit: int | None = None) -> list[Campaign]:
    records = app.storage.find(Query(CAMPAIGNS, limit=limit))
    return [from_data(each.data, Campaign, f"the campaign {each.id}") for each in records]


def load(app: App, id: str) -> Campaign:
    """With what `repro` and `continue` have changed since it last ran."""
    data = store.find_record(app, CAMPAIGNS, id, "campaign", "fuzz-campaign list").data
    return _save(app, from_data(data, Campaign, f"the campaign {id}"))


def status(app: App, request: StatusRequest) -> Campaigns:
    found = [load(app, request.id)] if request.id else _all(app, max(1, request.limit))
    if found and not request.id:
        found[0] = load(app, found[0].id)
    return Campaigns(
        tuple(found), found[0].next_steps if found else ("kernforge fuzz-campaign run",)
    )


def _current(app: App, request: CampaignRequest) -> Campaign:
    """The latest with the request's name, macros and folders, where it has them; else a new one."""
    folders = existing_paths(app, request.include_dirs)
    for each in _all(app):
        named = request.name in ("", each.name, each.id)
        if named and request.defines in ((), each.defines) and folders in ((), each.include_dirs):
            return each
    return create(app, request.name, request.defines, request.include_dirs)


def run(app: App, request: CampaignRequest) -> Campaign:
    deadline = time.time() + runs.seconds_for(app, request.seconds)
    campaign = _current(app, request)
    source = Source(app, campaign.defines, campaign.include_dirs)
    analysis = source.scan()
    campaign = _with_targets(app, campaign, analysis, max(1, request.limit))
    plans = {each: _plan(source, analysis, each) for each in campaign.seed_targets if not each.done}
    targets = [
        each if each.done else evolve(each, run_id=plans[each].run.id)
        for each in campaign.seed_targets
    ]
    campaign = evolve(campaign, seed_targets=tuple(targets))
    promoted = [seed for plan in plans.values() for seed in _promote(app, campaign, plan.run)]
    campaign = evolve(
        campaign, seed_artifacts=tuple(dict.fromkeys((*campaign.seed_artifacts, *promoted)))
    )
    folder = store.folder_of(app, campaign.id)
    dropped = [
        path
        for inbox in INBOXES
        for path in sorted((folder / inbox).glob("[!.]*"))
        if path.is_file()
    ]
    campaign = _save(app, _ingest(app, campaign, dropped, Sources(analysis.program, app.workspace)))
    if request.execute and plans and overview.toolchain_state(app)[0]:
        campaign = _execute(app, campaign, list(plans.values()), deadline, request.jobs)
    return campaign


def _with_targets(app: App, campaign: Campaign, analysis: Analysis, limit: int) -> Campaign:
    """An unfinished pass goes on. Otherwise one starts, with the user's own runs first."""
    symbols = analysis.program.symbols
    defined = {(each.name, app.workspace.relative(each.file)) for each in symbols}
    known = {
        (t.function, t.file): t for t in campaign.seed_targets if (t.function, t.file) in defined
    }
    begun = campaign.status in ("interrupted", "out-of-time")
    if begun and not all(each.done for each in known.values()):
        return evolve(campaign, seed_targets=tuple(known.values()))
    own = [
        SeedTarget(
            each.target_symbol_name, each.target_file, each.entry_kind, each.risk_score, each.id
        )
        for each in store.load_runs(app, limit)
        if each.defines == campaign.defines
        and (each.target_symbol_name, each.target_file) in defined
    ]
    for target in (*own, *_ranked(app, analysis)[:limit]):
        known.setdefault((target.function, target.file), target)
    if not known:
        raise KernforgeError(
            "no entry point was found: name a function with `kernforge fuzz-func NAME` first"
        )
    return evolve(campaign, seed_targets=tuple(evolve(each, done=False) for each in known.values()))


def _plan(source: Source, analysis: Analysis, seed: SeedTarget) -> Plan:
    app = source.app
    target = find_target(
        analysis.program, seed.function, (app.workspace.root / seed.file).as_posix()
    )
    if seed.run_id:
        return Plan(store.load_run(app, seed.run_id), target, analysis.findings)
    plan = make_plan(source, target, analysis, "full")
    return plan._replace(run=runs.finish(app, plan.run))


def _promote(app: App, campaign: Campaign, run: Run) -> Iterator[str]:
    corpus = store.folder_of(app, campaign.id) / "corpus" / run.id
    own = store.folder_of(app, run.id) / "corpus"
    for number, scenario in enumerate(run.scenarios, 1):
        path = corpus / Path(f"scenario-{number:02}-{scenario.slug}.json").name
        write_json(path, scenario)
        yield app.workspace.relative(path)
    for path in sorted((*own.glob("seed-[0-9]*.bin"), *own.glob("sequences/*.json"))):
        write_atomic(corpus / path.name, path.read_bytes())
        yield app.workspace.relative(corpus / path.name)


def _execute(
    app: App, campaign: Campaign, plans: list[Plan], deadline: float, jobs: int
) -> Campaign:
    workers = min(app.jobs(jobs), len(plans))
    turns = math.ceil(len(plans) / workers)
    share = max(1, int((deadline - time.time()) / turns))
    tasks = [
        # The first of each worker runs in any case, so that every call makes progress.
        (
            runs.job_for(app, plan.run, plan.target, share)._replace(thorough=True),
            deadline if n >= workers else math.inf,
        )
        for n, plan in enumerate(plans)
    ]
    campaign = _save(app, evolve(campaign, status="interrupted"))  # until it is seen to end
    with app.executor(workers) as executor, app.progress("Fuzzing  ", len(plans)) as advance:
        for plan, native in zip(plans, executor.map(_fuzz_in_time, tasks), strict=True):
            advance(1)
            if native:
                runs.absorb(app, plan, native)
                targets = [
                    evolve(t, done=t.done or t.run_id == plan.run.id) for t in campaign.seed_targets
                ]
                campaign = _save(app, evolve(campaign, seed_targets=tuple(targets)))
    finished = all(target.done for target in campaign.seed_targets)
    return _save(app, evolve(campaign, status="complete" if finished else "out-of-time"))


def _fuzz_in_time(task: tuple[session.Job, float]) -> Native | None:
    job, deadline = task
    return session.fuzz(job) if time.time() < deadline else None


def ingest_files(app: App, paths: Sequence[Path]) -> Campaign:
    files = [
        file for path in paths for file in (sorted(path.glob("[!.]*")) if path.is_dir() else [path])
    ]
    campaign = _current(app, CampaignRequest())
    source = Source(app, campaign.defines, campaign.include_dirs)
    sources = Sources(source.program(), app.workspace)
    return _save(
        app, _ingest(app, campaign, [file for file in files if not file.is_dir()], sources)
    )


def _ingest(app: App, campaign: Campaign, paths: Sequence[Path], sources: Sources) -> Campaign:
    """All of the files, or none if one cannot be read."""
    if len(paths) > MAX_FILES:
        raise KernforgeError(
            f"that is {len(paths):,} files, and the most at one time is {MAX_FILES:,}"
        )
    artifacts = {each.digest: each for each in campaign.run_artifacts}
    findings = [Finding.of(each) for each in app.storage.find(Query(FINDINGS))] if paths else []
    for found in [ingest(path, sources) for path in paths]:
        if found.digest not in artifacts:
            crashes = [
                confirm(app, campaign.id, c, findings) if c.plausible else c for c in found.crashes
            ]
            artifacts[found.digest] = evolve(found, crashes=tuple(crashes))
    return evolve(campaign, run_artifacts=tuple(artifacts.values()))


def _save(app: App, campaign: Campaign) -> Campaign:
    ids = (*campaign.function_runs, *(each.run_id for each in campaign.seed_targets if each.run_id))
    own = store.load_runs(app, ids=ids)[::-1] if ids else []
    folder = store.folder_of(app, campaign.id)
    before, campaign = campaign.coverage_gaps, ledger.refresh(app, campaign, own)
    campaign = evolve(
        campaign,
        artifacts={
            name: app.workspace.relative(folder / name)
            for name in ("manifest.json", "coverage.html")
        },
        next_steps=tuple(_next_steps(app, campaign)),
    )
    ledger.record_gaps(app, before, campaign)
    write_json(folder / "manifest.json", campaign)
    write_atomic(
        folder / "coverage.html",
        coverage_page(app, campaign, ledger.merged_coverage(campaign, own)),
    )
    app.storage.put(
        [
            Record(
                CAMPAIGNS,
                campaign.id,
                to_data(campaign),
                text=campaign.name,
                created_at=campaign.created_at,
            )
        ]
    )
    return campaign


def _next_steps(app: App, campaign: Campaign) -> Iterator[str]:
    available, advice = overview.toolchain_state(app)
    if not available:
        yield f"To run the code: {advice}"
    unfixed = (each for each in campaign.findings if each.verification_gate == "required")
    shown = [
        source for each in unfixed for source in each.sources if source in campaign.function_runs
    ]
    if shown:
        yield f"kernforge fuzz-func repro {shown[0]}"
    yield "kernforge fuzz-campaign run" + " --seconds 600" * (campaign.status == "complete")
