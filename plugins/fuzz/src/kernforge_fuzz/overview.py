"""Lists of runs, and their files."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.files import read_text
from kernforge.output import counted
from kernforge.storage import Query
from kernforge_fuzz import store
from kernforge_fuzz.model import Run
from kernforge_fuzz.native.toolchain import find_toolchain
from kernforge_fuzz.replays import Reproduction
from kernforge_fuzz.report import Table, render
from kernforge_fuzz.requests import ArtifactRequest, FuzzSettings, StatusRequest


@frozen
class RunSummary:
    id: str
    target: str
    file: str
    status: str
    risk_score: int
    crashes: int


@frozen
class Status:
    """`run` is the one that was asked for by id."""

    native_available: bool
    toolchain: str
    total: int
    runs: tuple[RunSummary, ...]
    next_steps: tuple[str, ...]
    run: Run | None = None


@frozen
class Artifact:
    id: str
    names: tuple[str, ...]
    text: str = ""


def toolchain_state(app: App) -> tuple[bool, str]:
    try:
        toolchain = find_toolchain(app.settings.get(FuzzSettings).clang)
    except KernforgeError as missing:
        return False, str(missing)
    return True, f"clang {toolchain.version} at {toolchain.clang}"


def summary(run: Run) -> RunSummary:
    state = run.native.status if run.native else "planned"
    return RunSummary(
        run.id,
        run.target_symbol_name,
        run.target_file,
        state,
        run.risk_score,
        len(run.confirmed_crashes),
    )


def status(app: App, request: StatusRequest) -> Status:
    runs = (
        [store.load_run(app, request.id)]
        if request.id
        else store.load_runs(app, max(1, request.limit))
    )
    return Status(
        *toolchain_state(app),
        total=app.storage.count(Query(store.RUNS)),
        runs=tuple(map(summary, runs)),
        next_steps=(
            f"kernforge fuzz-func show {runs[0].id}" if runs else "kernforge fuzz-func NAME",
        ),
        run=runs[0] if request.id else None,
    )


def artifact(app: App, request: ArtifactRequest) -> Artifact:
    run = store.load_run(app, request.id)
    folder = store.folder_of(app, run.id)
    paths = [*folder.glob("*.*"), *folder.glob("crashes/*.txt"), *folder.glob("corpus/sequences/*")]
    names = {
        path.relative_to(folder).as_posix(): path
        for path in sorted(paths)
        if path.resolve() == path
    }
    if request.artifact and request.artifact not in names:
        raise KernforgeError(f"{run.id} has no {request.artifact}; it has {', '.join(names)}")
    return Artifact(
        run.id, tuple(names), read_text(names[request.artifact]) if request.artifact else ""
    )


def _table(runs: Sequence[RunSummary]) -> Table:
    rows = [(run.id, run.status, run.risk_score, run.crashes, run.target, run.file) for run in runs]
    return Table(("run", "status", "risk", "crashes", "function", "file"), rows)


def render_list(status: Status) -> str:
    shown = f"{len(status.runs)} of {counted(status.total, 'run')}"
    return render({"Runs": [_table(status.runs), shown], "Next": status.next_steps})


def render_status(status: Status) -> str:
    return f"{render({'Native runs': [status.toolchain]})}\n\n{render_list(status)}"


def render_reproduction(result: Reproduction) -> str:
    rows = [(r.status, r.crash.bug_class, r.crash.function, r.detail) for r in result.replays]
    others = {
        f"also {c.bug_class} at {c.file}:{c.line}: {c.message}": 0
        for r in result.replays
        for c in r.others
    }
    table = Table(("result", "class", "function", "detail"), rows)
    return render(
        {f"Replay of {result.id}: {result.status}": [table, *others], "Next": result.next_steps}
    )
