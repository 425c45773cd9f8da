"""Starting and resuming goals."""

from __future__ import annotations

import contextlib
import shutil
from pathlib import Path

from attrs import evolve

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.records import Finding
from kernforge.workspace import Workspace
from kernforge_agent.runtime.jobs import Jobs
from kernforge_agent.runtime.permissions import parse_mode
from kernforge_agent.runtime.session import Session
from kernforge_agent.sessions import worktrees
from kernforge_goals import briefs, findings, goal_files, plans, reports, state
from kernforge_goals.loop import Loop
from kernforge_goals.meter import Halt, Meter, MeteredApp
from kernforge_goals.model import Goal, GoalStatus
from kernforge_goals.requests import Limits, NewGoal, StatusRequest
from kernforge_goals.watching import Watcher

_RULE_FILES = (".json", ".toml", ".md")


def start(app: App, request: NewGoal, limits: Limits, watcher: Watcher) -> Goal:
    objective = state.checked_text(request.objective, "an objective")
    plans.parse(objective, "the objective")
    if request.run:
        require_leave_to_edit(app)
    with state.exclusively(app, "goal"):
        goal = Goal(state.new_id("goal"), objective, "", research=request.research)
        if request.worktree:
            made = worktrees.create(app, goal.id)
            goal.worktree, goal.branch = str(made.path), made.branch
        return _run(app, goal, limits, watcher, only_plan=not request.run)


def resume(app: App, id: str, limits: Limits, watcher: Watcher) -> Goal:
    """A finished goal is returned as it is."""
    if (goal := goal_files.load(app, StatusRequest(id))).finished:
        return goal
    require_leave_to_edit(app)
    with state.exclusively(app, "goal"):
        goal = goal_files.load(app, StatusRequest(goal.id))
        if goal.worktree and not Path(goal.worktree).is_dir():
            raise KernforgeError(f"the goal's worktree {goal.worktree} is gone: start it anew")
        goal.plan = goal_files.edited_plan(app, goal)
        return _run(app, goal, limits, watcher)


def fix(app: App, id: str, limits: Limits, watcher: Watcher) -> Goal:
    """An unfinished fix of the same finding is resumed."""
    finding = findings.named(app, id)
    for goal in goal_files.listed(app):
        if goal.finding and goal.finding.id == finding.id and not goal.finished:
            return resume(app, goal.id, limits, watcher)
    require_leave_to_edit(app)
    with state.exclusively(app, "goal"):
        finding = _as_it_is_now(app, finding)
        objective, plan = briefs.for_finding(finding)
        text = state.checked_text(objective, "a finding")
        goal = Goal(state.new_id("goal"), text, "", plan=plan, finding=finding)
        return _run(app, goal, limits, watcher)


def require_leave_to_edit(app: App) -> None:
    """The command is the user's order to edit, unless they have chosen plan mode themselves."""
    mode = app.settings.value("permission_mode")
    if mode.source != "default" and parse_mode(mode.value) == "plan":
        raise KernforgeError("you chose plan mode, which is read-only: `permissions edit` ends it")
    if app.model() is None:
        raise KernforgeError("no model is set: `kernforge model` chooses one")


def _as_it_is_now(app: App, finding: Finding) -> Finding:
    """A fix must be able to tell that the finding has gone, so a scan must first see it."""
    now = findings.scan(app, finding)
    if isinstance(now, str):
        raise KernforgeError(f"a fix is judged by a scan, and none can run: {now}")
    latest = findings.named(app, finding.id)
    if finding.status == "fixed" and latest.status == "fixed":
        raise KernforgeError(f"{finding.id} is fixed already")
    if finding.slug == findings.FROM_A_CRASH or findings.is_reported(now, finding):
        return latest
    if latest.status == "fixed":
        raise KernforgeError(f"the scan no longer reports {finding.id}: see `kernforge scan`")
    if not now.known:
        raise KernforgeError(
            f"a plain scan does not reach {finding.id}: put its -D and -I options in the "
            "settings source.defines and source.include_dirs"
        )
    return latest


def _run(app: App, goal: Goal, limits: Limits, watcher: Watcher, only_plan: bool = False) -> Goal:
    given = {name: getattr(limits, name) for name in ("iterations", "seconds", "tokens")}
    goal.budget = evolve(goal.budget, **{k: v for k, v in given.items() if v is not None})
    goal.rollback_on_regression |= limits.rollback
    goal.status, goal.reason = "running", ""
    meter = Meter(goal, lambda: goal_files.save(app, goal))
    # The goal verifies each iteration itself, and the agent need not do it first.
    overrides = ["auto_verify=false"] if "verify" in app.tools() else []
    lent = MeteredApp(app, _place_of_work(app, goal), overrides, meter)
    session = _session(lent, goal)
    meter.save()
    try:
        with meter.running(watcher.cancel):
            if not goal.plan.slices:
                _plan(lent, goal, watcher)
                meter.save()
            if not only_plan:
                watcher.say(reports.preview(goal))
                Loop(lent, goal, session, meter, watcher).run()
        goal.status, goal.reason = ("draft", "") if only_plan else _ending(goal)
    except (Halt, KernforgeError, OSError, KeyboardInterrupt) as error:
        halt = error if isinstance(error, Halt) else Halt("blocked", str(error))
        if meter.cancel.is_set() or isinstance(error, KeyboardInterrupt):
            halt = meter.halt
        goal.status, goal.reason = halt.status, str(halt)
    _end_jobs(session)
    meter.save()
    return goal


def _ending(goal: Goal) -> tuple[GoalStatus, str]:
    """The work is done, but only a goal that had all of its checks is complete."""
    missing = [each for each in goal.iterations[-1].results if each.status == "missing"]
    if not missing:
        return "complete", ""
    names = ", ".join(each.name for each in missing)
    return "unverified", f"the work is done, but without these checks: {names}"


def _plan(app: App, goal: Goal, watcher: Watcher) -> None:
    watcher.say("Planning")
    goal.plan, problem = plans.draft(app, goal.objective)
    if problem:
        watcher.say(f"The plan is only the objective, because {problem}")


def _session(app: App, goal: Goal) -> Session:
    """A goal has a conversation of its own, which also records what it changed."""
    if goal.session:
        return Session.load(app, goal.session)
    session = Session.create(app, goal.id)
    session.set("goal", goal.id)
    goal.session = session.id
    return session


def _place_of_work(app: App, goal: Goal) -> Path:
    if not goal.worktree:
        return app.workspace.root
    # A worktree has only what is committed, and an uncommitted deny must hold there too.
    root = Path(goal.worktree)
    state = Workspace(root, root).writable_state()
    for path in app.workspace.state.glob("*"):
        if path.suffix in _RULE_FILES and path.is_file():
            (state / path.name).unlink(missing_ok=True)
            shutil.copyfile(path, state / path.name)
    return root


def _end_jobs(session: Session) -> None:
    """Background jobs would outlive the budget."""
    jobs = Jobs(session)
    for job in jobs.list():
        if job.status == "running":
            with contextlib.suppress(KernforgeError):  # it has just ended
                jobs.cancel(job.id, "its goal has stopped")
