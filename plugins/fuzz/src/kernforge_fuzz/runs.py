"""`fuzz-func`: plan a run, execute it and continue it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import evolve

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.output import counted
from kernforge.records import Finding
from kernforge_fuzz import harness, store
from kernforge_fuzz.findings import confirm, finding_status
from kernforge_fuzz.model import Crash, Native, Run
from kernforge_fuzz.native import session
from kernforge_fuzz.native.toolchain import find_toolchain
from kernforge_fuzz.planning import Plan, Source, plan_request
from kernforge_fuzz.requests import MAX_SECONDS, FuzzRequest, FuzzSettings
from kernforge_fuzz.targets import Target
from kernforge_source.plugin import SourceSettings

_NOT_AGAIN = (
    "Some crashes are from an earlier session and did not recur; `repro` still replays them."
)


def fuzz_function(app: App, request: FuzzRequest) -> Run:
    seconds = seconds_for(app, request.seconds)
    plan = plan_request(app, request)
    if not request.execute:
        return finish(app, plan.run)
    finish(app, plan.run)  # an interrupted run can be continued
    return absorb(app, plan, session.fuzz(job_for(app, plan.run, plan.target, seconds)))


def continue_run(app: App, id: str, seconds: int) -> Run:
    """Fuzz today's source from the corpus that the run has."""
    plan = replan(app, store.load_run(app, id))
    return absorb(
        app, plan, session.fuzz(job_for(app, plan.run, plan.target, seconds_for(app, seconds)))
    )


def replan(app: App, run: Run) -> Plan:
    source = Source(app, run.defines, run.include_dirs)
    target = source.target(run.target_symbol_name, run.target_file)
    return Plan(run, target, source.scan_around(target).findings if run.scenarios else ())


def seconds_for(app: App, requested: int) -> int:
    seconds = requested or app.settings.get(FuzzSettings).seconds
    if not 1 <= seconds <= MAX_SECONDS:
        raise KernforgeError(f"the time must be from 1 to {MAX_SECONDS} seconds, not {seconds}")
    return seconds


def job_for(app: App, run: Run, target: Target, seconds: int = 0) -> session.Job:
    settings, source = app.settings.get(FuzzSettings), app.settings.get(SourceSettings)
    root = app.workspace.root
    folders = [
        (root / each).resolve().as_posix() for each in (*run.include_dirs, *source.include_dirs)
    ]
    return session.Job(
        harness.recipe(target, (*source.defines, *run.defines), folders),
        store.folder_of(app, run.id),
        app.home / "shim",
        settings.clang,
        max(256, settings.memory_mb),
        seconds,
        # The same each time for a first run, and another for each continuation.
        seed=1 + (run.native.executions % 0x7FFFFFFF if run.native else 0),
    )


def absorb(app: App, plan: Plan, native: Native) -> Run:
    """Add a session's result to its run, and tell the other plugins through records."""
    run, relative = plan.run, app.workspace.relative
    earlier = run.native or Native("clean")
    crashes = {(each.fingerprint, each.plausible): each for each in earlier.crashes}
    fresh = {(each.fingerprint, each.plausible) for each in native.crashes}
    kept = [each for key, each in crashes.items() if key not in fresh and each.plausible]
    new = [_settled(app, run, each, earlier.crashes, plan.findings) for each in native.crashes]
    native = evolve(
        native,
        executions=native.executions + earlier.executions,
        reached=native.reached + earlier.reached,
        crashes=tuple(sorted((*new, *kept), key=lambda crash: not crash.plausible)),
        caveats=(*native.caveats, *[_NOT_AGAIN] * bool(kept)),
        coverage=tuple(evolve(each, file=relative(each.file)) for each in native.coverage),
    )
    folder = store.folder_of(app, run.id)
    logs = {
        name: relative(folder / name)
        for name in ("build.log", "run.log")
        if (folder / name).exists()
    }
    return finish(app, evolve(run, native=native, artifacts={**run.artifacts, **logs}))


def _settled(
    app: App, run: Run, crash: Crash, earlier: Sequence[Crash], findings: Sequence[Finding]
) -> Crash:
    crash = from_root(app, crash)
    if not crash.plausible:
        return crash
    for known in earlier:
        same = (known.fingerprint, known.line) == (crash.fingerprint, crash.line)
        if same and finding_status(app, known.finding_id) == "native-confirmed":
            return evolve(
                crash,
                bug_class=known.bug_class,
                finding_id=known.finding_id,
                evidence_id=known.evidence_id,
            )
    return confirm(app, run.id, crash, findings)


def from_root(app: App, crash: Crash) -> Crash:
    relative = app.workspace.relative
    return evolve(
        crash,
        file=relative(crash.file),
        input=relative(crash.input),
        report=crash.report and relative(crash.report),
        stack=tuple(evolve(frame, file=relative(frame.file)) for frame in crash.stack),
    )


def finish(app: App, run: Run) -> Run:
    run = evolve(run, summary=_conclusion(run), next_steps=tuple(_next_steps(app, run)))
    store.save_run(app, run)
    return run


def _conclusion(run: Run) -> str:
    name, native = run.target_symbol_name, run.native
    if native and native.status == "confirmed":
        real = run.confirmed_crashes
        return (
            f"Running {name} confirmed {counted(len(real), 'bug')}. "
            f"The first is {real[0].bug_class} at {real[0].file}:{real[0].line}."
        )
    predicted = f"The scan predicts no problem in {name}."
    if run.source_scan == "off":
        predicted = f"{name} was not scanned."
    elif run.scenarios:
        first = run.scenarios[0]
        predicted = (
            f"The scan predicts {counted(len(run.scenarios), 'problem')} in {name}. The first is "
            f"{first.bug_class} at {first.file}:{first.line}."
        )
    outcomes = {
        "clean": f" It ran on {counted(native.reached if native else 0, 'input')} with no crash.",
        "spurious": " It crashed only in ways that the harness or a stand-in may have caused.",
        "blocked": " It could not be run.",
    }
    return predicted + (outcomes[native.status] if native else "")


def _next_steps(app: App, run: Run) -> Iterator[str]:
    if run.native is None:
        try:
            find_toolchain(app.settings.get(FuzzSettings).clang)
        except KernforgeError as missing:
            yield f"To run the code: {missing}"
        yield f"kernforge fuzz-func continue {run.id}"
    elif run.native.status == "confirmed":
        yield f"kernforge fuzz-func repro {run.id}"
    elif run.native.status == "blocked":
        yield f"kernforge fuzz-func continue {run.id}"
    else:
        yield f"kernforge fuzz-func continue {run.id} --seconds 300"
    yield "kernforge fuzz-campaign run"
