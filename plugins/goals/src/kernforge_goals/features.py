"""Tracked features: planned, implemented and closed in separate steps, across sessions."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from datetime import datetime

from attrs import frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.serial import from_data
from kernforge.storage import now
from kernforge_agent.runtime.agent import Agent
from kernforge_agent.runtime.envelope import Envelope, classify
from kernforge_agent.runtime.session import Session, changed_files
from kernforge_goals import briefs, feature_files, findings, plans, reports, state
from kernforge_goals.feature_files import FeatureView
from kernforge_goals.goals import require_leave_to_edit
from kernforge_goals.model import Feature
from kernforge_goals.watching import Watcher

_ORDER = "Implement this feature by its plan, which the user has reviewed. Skip ticked tasks."


def create(app: App, task: str, watcher: Watcher) -> FeatureView:
    feature = Feature(state.new_id("feature"), state.checked_text(task, "a feature's task"))
    _plan(app, feature, "", watcher)
    return feature_files.save(app, feature)


def advance(app: App, id: str, agent: Agent, watcher: Watcher) -> FeatureView:
    """Take the feature's next step. It has `blockers` if that step did not succeed."""
    with state.exclusively(app, "feature"):
        feature = feature_files.load(app, id)
        if feature.status == "closed":
            return feature_files.view(app, feature)
        if feature.status == "blocked":
            _plan_again(app, feature, watcher)
        elif feature.status == "implemented":
            _close(app, feature)
        else:
            _implement(app, feature, agent, watcher)
        return feature_files.save(app, feature)


def _plan(app: App, feature: Feature, background: str, watcher: Watcher) -> None:
    plan, problem = plans.draft(app, feature.task, background)
    if problem:
        watcher.say(f"The plan is only the task, for you to fill in, because {problem}")
    feature_files.write_plan(app, feature, plan, plans.risks(app))


def _plan_again(app: App, feature: Feature, watcher: Watcher) -> None:
    stopped = {"The plan above could not be carried out": plans.bullets(feature.blockers)}
    background = briefs.sections({**feature_files.documents(app, feature), **stopped})
    _plan(app, feature, background, watcher)
    feature.status, feature.blockers = "planned", ()


def _implement(app: App, feature: Feature, agent: Agent, watcher: Watcher) -> None:
    require_leave_to_edit(app)
    parts = {
        **feature_files.documents(app, feature),
        "Recent simulation findings": plans.bullets(plans.risks(app)),
    }
    _count_changes(app, feature)  # of an attempt that was killed
    feature.session, feature.first_change = agent.session.id, len(agent.session.changes)
    feature.status, feature.blockers = "implementing", ()
    feature_files.save(app, feature)
    envelope = Envelope(
        edit=True,
        run=True,
        expects_edit=not feature.changed_files,
        verify=classify(feature.task).verify,
    )
    mode = agent.permissions.mode
    agent.permissions.mode = "edit" if mode == "plan" else mode
    try:
        outcome = agent.run(
            f"{_ORDER}\n\n{briefs.sections(parts)}", cancel=watcher.cancel, envelope=envelope
        )
    finally:
        agent.permissions.mode = mode
    _count_changes(app, feature)
    if outcome.status not in ("done", "blocked"):
        feature.blockers = (outcome.error,)
        return
    if outcome.text and feature.changed_files:
        feature.status, feature.implemented_at = "implemented", now()
        feature.blockers = outcome.blockers
    else:
        feature.status, feature.blockers = "blocked", outcome.blockers or ("no file was changed",)
    feature_files.write_implementation(app, feature, outcome.text)


def _count_changes(app: App, feature: Feature) -> None:
    if feature.session:
        with contextlib.suppress(KernforgeError):  # it was another person's session
            made = Session.load(app, feature.session).changes[feature.first_change :]
            feature.changed_files = tuple(sorted({*feature.changed_files, *changed_files(made)}))
    feature.session, feature.first_change = "", 0


def _close(app: App, feature: Feature) -> None:
    bugs = [
        f"{bug.id} is a confirmed bug, and still open: {findings.describe(bug)}. "
        f"`kernforge fix {bug.id}` repairs it."
        for bug in findings.confirmed(app)
    ]
    run = _newest_verification(app)
    feature.blockers = (*_doubts(app, feature, run), *bugs)
    if run and not feature.blockers:
        feature.status, feature.verification = "closed", run.id
        feature_files.tick_tasks(app, feature)


@frozen
class _Verification:
    id: str
    created_at: str
    status: str
    mode: str
    changed: tuple[str, ...]


def _newest_verification(app: App) -> _Verification | None:
    if "verification_history" not in app.tools():
        raise KernforgeError("a feature closes after a verification: load the plugin verify")
    runs = app.call_tool("verification_history", {"limit": 1})["runs"]
    return from_data(runs[0], _Verification, "the verification") if runs else None


def _doubts(app: App, feature: Feature, run: _Verification | None) -> Iterator[str]:
    """Why that run does not speak for the feature's files as they are now."""
    if run is None or run.created_at < feature.implemented_at:
        yield "it has not been verified since it was implemented"
        return
    if run.status == "empty":
        yield "the last verification had no step to run: `kernforge verify init` adds your own"
    elif run.status != "passed":
        yield f"the last verification, {run.id}, did not pass: it is {run.status}"
    ran = datetime.fromisoformat(run.created_at).timestamp()
    paths = {name: app.workspace.root / name for name in feature.changed_files}
    present = [name for name, path in paths.items() if path.is_file()]
    if missed := [name for name in present if run.mode != "full" and name not in run.changed]:
        yield f"the last verification left out {reports.file_list(missed)}: use `verify --full`"
    if late := [name for name in present if paths[name].stat().st_mtime > ran]:
        yield f"{reports.file_list(late)} changed after the last verification"
