"""Decides which steps to run, and in what order.

Steps come from every plugin's verifiers, from `verify.json` and from hook rules. The changed
files choose among them; steps that are still failing, and files named by recent risk, are added.
"""

from __future__ import annotations

import shlex
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path, PurePosixPath

from attrs import evolve, frozen

from kernforge import globs
from kernforge.app import App
from kernforge.categories import Categories
from kernforge.contracts import Event, StepResult, Verifier
from kernforge.output import counted
from kernforge.records import Evidence
from kernforge_verify import checks, history, risk, verify_file
from kernforge_verify.changes import changed_files
from kernforge_verify.gate import Gate, ask_policies
from kernforge_verify.model import ARTIFACT, BUILD, NEEDS_BUILD, Mode, PlanRequest, Step
from kernforge_verify.settings import VerifySettings
from kernforge_verify.verify_file import Adjustment, CustomStep

_STILL_FAILING = 200
_AT_RISK = 50
_TARGETED = 20
_ALWAYS_FAILED = 100


@frozen
class Task:
    """A step and the means to run it. `stops` is as in `verify_file.Entry`."""

    step: Step
    command: tuple[str, ...] = ()
    run: Callable[[], StepResult] | None = None
    stops: bool | None = None
    timeout_seconds: int = 0
    categories: tuple[str, ...] = ()


@frozen
class Plan:
    """`withdrawn` are failing steps that nothing asks for any more."""

    mode: Mode
    changed: tuple[str, ...]
    categories: tuple[str, ...]
    tasks: tuple[Task, ...]
    withdrawn: tuple[history.Track, ...]
    gate: Gate
    review: tuple[str, ...]
    notes: tuple[str, ...]


def plan(app: App, request: PlanRequest, trigger: str, *, enforce: bool) -> Plan:
    """With `enforce`, policies are told that verification is really about to run."""
    changed, mode, notes = changed_files(app, request), request.mode, []
    if not changed and mode != "full":
        mode = "full"
        notes.append("No file has changed, so every step is planned.")
    source = _Source(app, trigger)
    notes += source.notes
    tasks, gate = source.tasks(changed, mode, enforce=enforce)
    tracks, risks = history.tracks(app), risk.recent_risks(app)
    withdrawn: list[history.Track] = []
    if not request.paths:
        if mode != "full":
            tasks = _at_risk(app, source, risks) | tasks
        retries, withdrawn = _still_failing(app, source, tracks, tasks)
        tasks = tasks | retries
    if mode != "full":
        tasks |= _widened(source, tracks, tasks, changed)
    skip = (*request.skip, *app.settings.get(VerifySettings).skip)
    left_out = [label for label in tasks if any(_is_like(label, each) for each in skip)]
    if left_out:
        notes.append(f"{counted(len(left_out), 'step')} left out by {', '.join(skip)}.")
    ranked = [
        _ranked(task, tracks.get(label), risks)
        for label, task in tasks.items()
        if label not in left_out
    ]
    categories = source.categories.of(changed)
    return Plan(
        mode,
        changed,
        categories,
        _ordered(ranked),
        tuple(withdrawn),
        gate,
        review=(*gate.context, *risk.reminders(app, categories, risks)),
        notes=(*notes, *gate.remarks, *gate.said("warn")),
    )


def _is_like(label: str, pattern: str) -> bool:
    return globs.matches([pattern.replace("*", "**")], [label])


class _Source:
    """Every step that a set of changed files calls for."""

    def __init__(self, app: App, trigger: str) -> None:
        self._app = app
        self._trigger = trigger
        self._file = verify_file.load(app)
        self.categories = Categories(app.workspace.root)
        self.notes = []
        if not app.trusted and (self._file.disable_defaults or self._file.defaults):
            self._file = verify_file.VerifyFile(steps=self._file.steps)
            self.notes.append("verify.json cannot adjust the usual steps until `kernforge trust`.")

    def tasks(
        self, changed: Sequence[str], mode: Mode, *, enforce: bool = False
    ) -> tuple[dict[str, Task], Gate]:
        app = self._app
        tasks: dict[str, Task] = {}
        for name in () if self._file.disable_defaults else app.plugins.names():
            for verifier in _verifiers(app, name, changed, mode == "full"):
                task = _task(verifier, name, tasks)
                for each in self._file.defaults:
                    if _is_named(task, each.match) and each.applies(app, changed, mode):
                        task = _adjusted(task, each)
                tasks[task.step.label] = task
        arguments = {"trigger": self._trigger, "mode": mode}
        event = Event("PreVerification", arguments=arguments, changed_files=tuple(changed))
        gate = ask_policies(app, event, enforce=enforce)
        for origin, steps in ((verify_file.NAME, self._file.steps), ("policy", gate.steps)):
            for step in steps:
                if step.mode.lower() in ("", "any", mode) and step.applies(app, changed, mode):
                    task = self._custom(step, origin)
                    names = (task.step.label, task.step.command)
                    if not any(_is_named(old, name) for old in tasks.values() for name in names):
                        tasks[task.step.label] = task
        general = self.categories.of(changed)
        return {
            label: evolve(task, categories=(task.step.category,) if task.step.category else general)
            for label, task in tasks.items()
        }, gate

    def _custom(self, step: CustomStep, origin: str) -> Task:
        command = step.command.strip()
        tags = (*step.tags, *["targeted"] * (step.stage.lower() == "targeted"))
        shown = Step(
            step.label.strip() or command, origin, command, step.category, tags, step.priority
        )
        shell = self._app.settings.get(VerifySettings).shell or _default_shell()
        return Task(shown, (*shell, command), None, step.stops, step.timeout_seconds)


def _default_shell() -> tuple[str, ...]:
    if sys.platform == "win32":
        return ("powershell", "-NoProfile", "-NonInteractive", "-Command")
    return ("/bin/sh", "-c")


def _verifiers(app: App, plugin: str, changed: Sequence[str], full: bool) -> list[Verifier]:
    hook = app.plugins.hook_of(plugin, "kernforge_verifiers")
    try:
        return [each for own in hook(app=app, changed=changed, full=full) for each in own]
    except Exception as error:
        result = partial(StepResult, "unavailable", f"they could not be planned: {error}")
        return [Verifier(_unplanned(plugin), run=result)]


def _unplanned(plugin: str) -> str:
    return f"the {plugin} plugin's steps"


def _task(verifier: Verifier, plugin: str, taken: dict[str, Task]) -> Task:
    label, copy = verifier.label, 1
    while label in taken:
        copy += 1
        label = f"{verifier.label} ({copy})"
    words = [Path(word).stem for word in verifier.command[:1]]
    shown = shlex.join([*words, *verifier.command[1:]])
    step = Step(label, plugin, shown, verifier.category, tuple(verifier.tags), verifier.priority)
    return Task(step, tuple(verifier.command), verifier.run)


def _is_named(task: Task, name: str) -> bool:
    return name.strip().lower() in (task.step.label.lower(), task.step.command.lower())


def _adjusted(task: Task, change: Adjustment) -> Task:
    tags = tuple(dict.fromkeys((*task.step.tags, *change.tags)))
    step = evolve(task.step, priority=task.step.priority + change.priority, tags=tags)
    return evolve(task, step=step, stops=task.stops if change.stops is None else change.stops)


def _at_risk(app: App, source: _Source, risks: Sequence[Evidence]) -> dict[str, Task]:
    """Steps for the files that recent risks name, even though these have not changed."""
    named = {name for each in risks for name in _risky_names(each)}
    files = [name for name in checks.all_files(app) if _file_name(name) in named] if named else []
    return source.tasks(files, "adaptive")[0] if files else {}


def _risky_names(risk: Evidence) -> set[str]:
    return {_file_name(name) for name in (risk.subject, *risk.artifacts) if name}


def _file_name(path: str) -> str:
    return PurePosixPath(path.replace("\\", "/")).name.lower()


def _still_failing(
    app: App, source: _Source, tracks: dict[str, history.Track], planned: dict[str, Task]
) -> tuple[dict[str, Task], list[history.Track]]:
    """Plan each failing step again as it was planned when it failed."""
    retries, withdrawn = {}, []
    replanned: dict[tuple[tuple[str, ...], Mode], dict[str, Task]] = {}
    for label, track in tracks.items():
        if not track.failing or label in planned:
            continue
        key = (track.changed, track.mode)
        if key not in replanned:
            replanned[key] = source.tasks(*key)[0]
        origin = track.step.origin
        # Absence proves nothing if whoever would ask for the step could not be heard.
        heard = origin == verify_file.NAME or origin in app.plugins.names()
        heard &= _unplanned(origin) not in replanned[key]
        heard &= app.trusted or origin == "verify"  # others may offer less without trust
        if label in replanned[key]:
            retries[label] = replanned[key][label]
        elif heard:
            withdrawn.append(track)
    return retries, withdrawn


def _widened(
    source: _Source,
    tracks: dict[str, history.Track],
    planned: dict[str, Task],
    changed: Sequence[str],
) -> dict[str, Task]:
    """A failing step covers the files that it failed on: a pass on others must not clear it."""
    failing = [track for label, track in tracks.items() if track.failing and label in planned]
    missed = {name for track in failing for name in track.changed} - {*changed}
    if not missed:
        return {}
    wider = source.tasks(sorted({*changed, *missed}), "adaptive")[0]
    labels = (track.step.label for track in failing if track.mode != "full")
    return {label: wider[label] for label in labels if label in wider}


def _ranked(task: Task, track: history.Track | None, risks: Sequence[Evidence]) -> Task:
    boosts = [(_TARGETED, "")] * ("targeted" in task.step.tags)
    if track and track.failing:
        boosts.append((_STILL_FAILING, "it failed last time"))
    elif track and track.failures:
        share = _ALWAYS_FAILED * track.failures // track.runs
        boosts.append((share, f"it failed {track.failures} of {track.runs} runs"))
    artifact = _file_name(task.step.tagged(ARTIFACT))
    causes = [r for r in risks if artifact in _risky_names(r) or r.category in task.categories]
    boosts += [(_AT_RISK, f"recent risk {cause.id}") for cause in causes[:1]]
    priority = task.step.priority + sum(points for points, _ in boosts)
    why = tuple(reason for _, reason in boosts if reason)
    return evolve(task, step=evolve(task.step, priority=priority, why=why))


def _ordered(tasks: Sequence[Task]) -> tuple[Task, ...]:
    """By priority, but builds keep their own order, and what needs a build comes after them."""
    builds = [task for task in tasks if BUILD in task.step.tags]
    ranked = sorted(tasks, key=lambda task: -task.step.priority)
    if not builds:
        return tuple(ranked)
    top = max(task.step.priority for task in builds)
    others = [task for task in ranked if BUILD not in task.step.tags]
    first = [t for t in others if t.step.priority > top and NEEDS_BUILD not in t.step.tags]
    return (*first, *builds, *(task for task in others if task not in first))
