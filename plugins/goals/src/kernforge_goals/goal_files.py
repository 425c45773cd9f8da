"""Goals on disk.

A goal runs commands unasked, so its state is in the personal folder, where a cloned repository
cannot plant one. The workspace gets copies, of which only the plan is ever read back.
"""

from __future__ import annotations

import contextlib
from pathlib import Path

from kernforge import KernforgeError, locks
from kernforge.app import App
from kernforge.files import read_text, write_atomic
from kernforge.redaction import redact
from kernforge.serial import read_stored
from kernforge_goals import plans, reports, state
from kernforge_goals.model import FORMAT, Goal, Plan
from kernforge_goals.requests import StatusRequest

_KILLED = "its process ended in mid-run"


def save(app: App, goal: Goal) -> None:
    app.workspace.writable_state()
    folder = state.workspace_folder(app, "goals")
    texts = {f"{goal.id}.md": redact(reports.goal_page(goal))}
    if goal.research and (found := reports.research_page(goal)):
        texts[f"{goal.id}-research.md"] = found
    goal.artifacts = tuple(app.workspace.relative(folder / name) for name in texts)
    goal.next = reports.after_goal(goal)
    # The pages come first: after a kill, older ones would pass for the user's edits.
    for name, text in {**texts, "latest.md": texts[f"{goal.id}.md"]}.items():
        write_atomic(folder / name, text)
    state.write(folder / "latest.json", goal)
    state.write(state.personal_folder(app) / f"{goal.id}.json", goal, private=True)


def listed(app: App) -> list[Goal]:
    """The one last worked on comes first."""
    paths = state.personal_folder(app).glob("goal-*.json")
    newest = sorted(paths, key=lambda path: path.stat().st_mtime_ns, reverse=True)
    goals = [read_stored(path, Goal, FORMAT) for path in newest]
    alive = goals[0] if goals and goals[0].status == "running" and _is_busy(app) else None
    for goal in goals:
        if goal.status == "running" and goal is not alive:
            goal.status, goal.reason = "interrupted", _KILLED
            goal.next = reports.after_goal(goal)
        if goal is not goals[0] and not goal.finished:
            goal.next += f" --id {goal.id}"
    return goals


def load(app: App, request: StatusRequest) -> Goal:
    goals = listed(app)
    if request.id:
        return state.chosen(goals, request.id, "goal", "goal list")
    if not goals:
        raise KernforgeError('there is no goal yet: `kernforge goal "OBJECTIVE"` starts one')
    return goals[0]


def edited_plan(app: App, goal: Goal) -> Plan:
    """The plan as the user has left it, in either of the goal's pages."""
    folder = state.workspace_folder(app, "goals")
    for path in filter(Path.is_file, (folder / "latest.md", folder / f"{goal.id}.md")):
        text, name = read_text(path), app.workspace.relative(path)
        if goal.id not in text.lstrip().partition("\n")[0].lower():
            continue
        plan = plans.parse(redact(text), name)
        if goal.plan.slices and not plan.slices:
            raise KernforgeError(f"{name} has no list under `## {plans.SLICES}`: put one back")
        if plan != goal.plan:
            return Plan(plan.criteria or goal.plan.criteria, plan.slices)
    return goal.plan


def _is_busy(app: App) -> bool:
    with contextlib.suppress(locks.Busy), state.exclusively(app, "goal", wait=0):
        return False
    return True
