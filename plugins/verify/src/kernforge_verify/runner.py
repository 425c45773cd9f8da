"""Runs a plan, and records what happened."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from attrs import evolve

from kernforge import KernforgeError, process
from kernforge.app import App
from kernforge.contracts import Event
from kernforge.ids import new_id
from kernforge.programs import find_program
from kernforge.redaction import redact
from kernforge.storage import now
from kernforge_verify import history, planner
from kernforge_verify.gate import ask_policies
from kernforge_verify.model import (
    BUILD,
    NEEDS_BUILD,
    Outcome,
    PlanRequest,
    Run,
    Status,
    Step,
    VerifyRequest,
)
from kernforge_verify.planner import Plan, Task
from kernforge_verify.settings import TOOLS, ToolSettings, VerifySettings

_UNTRUSTED = "this workspace may run commands only after `kernforge trust`"
_NOT_FOUND = (126, 127)  # a shell's statuses for a program that it could not start
_ERROR_LINE = re.compile(r"(?i)\b(?:error|failed|fatal|panic(?:ked)?)\b|^--- FAIL")


class Watcher:
    """Hears a run as it happens. This one is silent, and declines every question."""

    def started(self, step: Step) -> None: ...

    def printed(self, line: str) -> None: ...

    def confirm(self, question: str) -> bool:
        return False


def preview(app: App, request: PlanRequest) -> Run:
    plan = planner.plan(app, request, "manual", enforce=False)
    steps = [
        evolve(task.step, detail=_obstacle(app, task) if task.command else "")
        for task in plan.tasks
    ]
    notes = (*plan.notes, *plan.gate.said("ask"), *plan.gate.said("deny"))
    untrusted = any(step.detail == _UNTRUSTED for step in steps)
    return evolve(
        _run(plan, steps, "planned"),
        id="",
        notes=notes,
        next="kernforge trust" if untrusted else "kernforge verify",
    )


def verify(app: App, request: VerifyRequest, watcher: Watcher | None = None) -> Run:
    watcher = watcher or Watcher()
    if not request.execute:
        return preview(app, request)
    if request.trigger == "auto" and not app.settings.get(ToolSettings).auto_verify:
        off = ("Automatic verification is off.",)
        return Run("", now(), "empty", request.mode, (), (), (), (), off, "kernforge verify")
    plan = planner.plan(app, request, request.trigger, enforce=True)
    refusals = plan.gate.said("deny") or [
        q for q in plan.gate.said("ask") if not watcher.confirm(q)
    ]
    if refusals:
        steps = [evolve(task.step, status="skipped") for task in plan.tasks]
        notes = (*plan.notes, *(f"A policy stopped this run: {each}" for each in refusals))
        return evolve(_run(plan, steps, "incomplete"), id="", notes=notes, next="kernforge hooks")
    tasks = list(plan.tasks)
    steps = _run_all(app, request, tasks, watcher)
    run = _after_policies(app, request, _run(plan, steps, _outcome(steps)))
    # A step that came back after the build was never withdrawn.
    withdrawn = [t for t in plan.withdrawn if all(t.step.label != step.label for step in steps)]
    history.save(app, run, {task.step.label: task.categories for task in tasks}, withdrawn)
    return run


def _run_all(app: App, request: VerifyRequest, tasks: list[Task], watcher: Watcher) -> list[Step]:
    """Checks of what the builds turn out to produce are appended to `tasks`."""
    steps: list[Step] = []
    stopped_by = broken_build = ""
    builds_left = sum(BUILD in task.step.tags for task in tasks)
    for task in tasks:
        tags = task.step.tags
        needs_builds = BUILD in tags or NEEDS_BUILD in tags
        if cause := stopped_by or (broken_build if needs_builds else ""):
            steps.append(evolve(task.step, status="skipped", detail=f"{cause} failed"))
            continue
        watcher.started(task.step)
        steps.append(step := _run_one(app, request, task, watcher.printed))
        if step.status == "failed" and task.stops is not False:
            stopped_by = step.label if task.stops or request.fail_fast else ""
            broken_build = step.label if BUILD in tags else broken_build
        builds_left -= BUILD in tags
        built = any(BUILD in each.tags and each.status == "passed" for each in steps)
        if BUILD in tags and built and not builds_left:
            known = {each.step.label for each in tasks}
            later = planner.plan(app, request, request.trigger, enforce=False).tasks
            tasks += [t for t in later if NEEDS_BUILD in t.step.tags and t.step.label not in known]
    return steps


def _run_one(app: App, request: VerifyRequest, task: Task, show: Callable[[str], None]) -> Step:
    began, output = time.monotonic(), ""
    status: Status
    if task.run:
        try:
            result = task.run()
            status, detail = result.status, result.detail
        except (KernforgeError, OSError) as error:
            status, detail = "unavailable", str(error)
        except Exception as error:
            status, detail = "unavailable", f"it crashed: {type(error).__name__}: {error}"
    elif detail := _obstacle(app, task):
        status = "unavailable"
    else:
        configured = app.settings.get(VerifySettings).timeout_seconds
        limit = request.timeout_seconds or task.timeout_seconds or configured
        status, detail, output = _run_command(app, task, limit, show)
    return evolve(
        task.step,
        status=status,
        detail=redact(detail),
        output=redact(output),
        seconds=round(time.monotonic() - began, 2),
    )


def _program(app: App, task: Task) -> str | None:
    name = task.command[0]
    if Path(name).name == name:
        return find_program(name)
    return str(path) if (path := app.workspace.root / name).is_file() else None


def _obstacle(app: App, task: Task) -> str:
    """Why a command cannot be started, if it cannot."""
    if not task.command:
        return "it has nothing to run"
    if not app.trusted:
        return _UNTRUSTED
    name = task.command[0]
    advice = f": `kernforge verify tools set {name} PATH` says where it is" * (name in TOOLS)
    return "" if _program(app, task) else f"{name} was not found{advice}"


def _run_command(
    app: App, task: Task, limit: int, show: Callable[[str], None]
) -> tuple[Status, str, str]:
    command = (_program(app, task) or "", *task.command[1:])
    try:
        done = process.run(command, app.workspace.root, limit, lambda line: show(redact(line)))
    except (OSError, ValueError) as error:
        return "unavailable", f"{task.command[0]} could not start: {error}", ""
    if done.status == 0:
        return "passed", "", done.output
    if done.status is None:
        return "failed", f"it ran for more than {limit} s, and was ended", done.output
    lines = [line.strip() for line in done.output.splitlines() if line.strip()]
    telling = [line for line in lines if _ERROR_LINE.search(line)][:1] or lines[-1:]
    detail = ": ".join([f"exit status {done.status}", *telling])
    return "unavailable" if done.status in _NOT_FOUND else "failed", detail, done.output


def _outcome(steps: Sequence[Step]) -> Outcome:
    statuses = {step.status for step in steps}
    if "failed" in statuses:
        return "failed"
    return "empty" if not steps else "passed" if statuses == {"passed"} else "incomplete"


def _run(plan: Plan, steps: Sequence[Step], status: Outcome) -> Run:
    id = new_id("vr")
    if status == "failed":
        printed = any(step.output for step in steps if step.status == "failed")
        following = f"verify show {id}" if printed else "verify"
    elif any(step.detail == _UNTRUSTED for step in steps):
        following = "trust"
    else:
        following = {"passed": "verify dashboard", "incomplete": "verify tools"}.get(
            status, "verify --full" if plan.mode != "full" else "verify init"
        )
    return Run(
        id,
        now(),
        status,
        plan.mode,
        plan.changed,
        plan.categories,
        tuple(steps),
        plan.review,
        plan.notes,
        f"kernforge {following}",
    )


def _after_policies(app: App, request: VerifyRequest, run: Run) -> Run:
    problems = [f"{s.label}: {s.detail}\n{s.output}" for s in run.steps if s.status != "passed"]
    event = Event(
        "PostVerification",
        arguments={"trigger": request.trigger, "mode": run.mode, "output": "\n".join(problems)},
        changed_files=run.changed,
        text=run.status,
    )
    gate = ask_policies(app, event, enforce=True)
    said = [*gate.said("warn"), *gate.said("ask"), *gate.said("deny")]
    run = evolve(run, notes=(*run.notes, *said), review=(*run.review, *gate.context))
    return evolve(run, status="failed", next="kernforge hooks") if gate.said("deny") else run
