"""`fuzz-func repro` and `minimize`: a run's crashing inputs against today's source."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from attrs import evolve, frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.ids import is_latest
from kernforge_fuzz import inputs, store
from kernforge_fuzz.findings import finding_status, record_outcome, same_class, still_failing
from kernforge_fuzz.model import Crash, Run
from kernforge_fuzz.native import session
from kernforge_fuzz.planning import Source, existing_paths
from kernforge_fuzz.runs import finish, from_root, job_for


@frozen
class Replay:
    """`others` are different crashes that the same input now causes."""

    crash: Crash
    status: Literal["passed", "failed", "unavailable"]
    detail: str
    others: tuple[Crash, ...] = ()


@frozen
class Reproduction:
    id: str
    status: Literal["passed", "failed", "unavailable"]
    replays: tuple[Replay, ...]
    next_steps: tuple[str, ...]


def run_with_crashes(app: App, id: str) -> Run:
    """Here `latest` means the latest that has something to replay."""
    candidates = store.load_runs(app) if is_latest(id) else []
    run = next((each for each in candidates if each.confirmed_crashes), None)
    run = run or store.load_run(app, id)
    if not run.confirmed_crashes:
        raise KernforgeError(
            f"{run.id} has no confirmed crash: `kernforge fuzz-func continue` looks for one"
        )
    return run


def reproduce(
    app: App,
    id: str,
    defines: Sequence[str] = (),
    include_dirs: Sequence[str] = (),
    *,
    minimize: bool = False,
) -> Reproduction:
    """Send each confirmed crash's input to today's source. Options are added to the run's."""
    run = run_with_crashes(app, id)
    folders = (*existing_paths(app, include_dirs), *run.include_dirs)
    trial = evolve(run, defines=(*run.defines, *defines), include_dirs=folders)
    crashes = run.confirmed_crashes
    target = Source(app, trial.defines, folders).target(run.target_symbol_name, run.target_file)
    located = [evolve(crash, input=_input_path(app, run, crash).as_posix()) for crash in crashes]
    results = session.replay(job_for(app, trial, target), located, minimize=minimize)
    replays = [_judge(app, crash, result) for crash, result in zip(crashes, results, strict=True)]
    if trial == run:  # another configuration says nothing about the one that was fuzzed
        _update_findings(app, run, replays)
    outcomes = {replay.status for replay in replays}
    if "failed" in outcomes:
        return Reproduction(
            run.id, "failed", tuple(replays), (f"kernforge fuzz-func show {run.id}",)
        )
    status: Literal["passed", "unavailable"] = (
        "unavailable" if "unavailable" in outcomes else "passed"
    )
    return Reproduction(run.id, status, tuple(replays), (f"kernforge fuzz-func continue {run.id}",))


def _input_path(app: App, run: Run, crash: Crash) -> Path:
    path = store.folder_of(app, run.id) / "crashes" / Path(crash.input).name
    if not path.is_file():
        raise KernforgeError(
            f"the input {path} is gone: `kernforge fuzz-func continue` finds it again"
        )
    return path


def _judge(app: App, crash: Crash, result: session.Replayed) -> Replay:
    found = [from_root(app, each) for each in result.crashes]
    # The faulty lines may have moved into another function since.
    same = [each for each in found if same_class(crash, each)]
    others = tuple(each for each in found if each.plausible and each not in same)
    if same:
        return Replay(crash, "failed", f"{same[0].file}:{same[0].line}: {same[0].message}", others)
    if result.problem:
        return Replay(crash, "unavailable", result.problem, others)
    if worse := [
        each for each in others if each.bug_class != "leak" and each.function == crash.function
    ]:
        return Replay(crash, "failed", f"now {worse[0].bug_class}: {worse[0].message}", others)
    return Replay(crash, "passed", "the input no longer crashes it", others)


def _update_findings(app: App, run: Run, replays: Sequence[Replay]) -> None:
    by_finding: dict[str, list[Replay]] = {}
    for replay in replays:
        by_finding.setdefault(replay.crash.finding_id, []).append(replay)
    for id, own in by_finding.items():
        outcomes = {replay.status for replay in own}
        crashes = "failed" in outcomes
        wanted = "native-confirmed" if crashes else "fixed"
        if not crashes and outcomes != {"passed"}:
            continue
        if finding_status(app, id) != wanted:
            record_outcome(app, run.id, own[0].crash, crashes=crashes)
        # A scan may have called it fixed already, which does not cancel the crashes' evidence.
        for replay in own:
            if not crashes and still_failing(app, replay.crash):
                record_outcome(app, run.id, replay.crash, crashes=False)


def minimize(app: App, id: str) -> Run:
    """Shrink the crashes' inputs against today's source."""
    run = run_with_crashes(app, id)
    assert run.native
    for replay in reproduce(app, run.id, minimize=True).replays:
        if replay.status == "unavailable":
            raise KernforgeError(f"cannot minimise {replay.crash.input}: {replay.detail}")

    def refreshed(crash: Crash) -> Crash:
        calls = inputs.decode(_input_path(app, run, crash).read_bytes())
        return evolve(crash, calls=tuple(call.described() for call in calls))

    crashes = tuple(refreshed(each) if each.plausible else each for each in run.native.crashes)
    return finish(app, evolve(run, native=evolve(run.native, crashes=crashes)))
