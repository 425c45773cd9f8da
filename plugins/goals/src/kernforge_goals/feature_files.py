"""A feature's folder, `.kernforge/features/ID`, and how a feature is shown."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve, frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.files import read_text, write_atomic
from kernforge.output import plain, table
from kernforge.serial import read_stored
from kernforge.storage import now
from kernforge_goals import plans, reports, state
from kernforge_goals.model import FORMAT, Feature, FeatureStatus, Plan, Slice
from kernforge_goals.requests import StatusRequest

MAX_DOCUMENT_BYTES = 1 << 20

_DOCUMENTS = ("spec.md", "plan.md", "tasks.md")
_SHOWN_TASKS = 10
_NEXT = "kernforge new-feature next"
_ADVICE: dict[FeatureStatus, tuple[str, str]] = {
    "planned": ("Read and edit the plan. The next step implements it.", _NEXT),
    "implementing": ("The implementation is unfinished. The next step goes on with it.", _NEXT),
    "blocked": ("The next step makes a new plan.", _NEXT),
    "implemented": (f"After a passing verification, `{_NEXT}` closes it.", "kernforge verify"),
    "closed": ("It passed verification, with no confirmed bug open.", "kernforge review change"),
}


@frozen
class FeatureView:
    """`verification` is the run that closed it."""

    id: str
    task: str
    status: FeatureStatus
    blockers: tuple[str, ...]
    tasks: tuple[Slice, ...]
    changed_files: tuple[str, ...]
    verification: str
    artifacts: tuple[str, ...]
    next: str


def listed(app: App) -> list[Feature]:
    """Open ones first, and of those the one last worked on, which is the active one."""
    features = []
    for path in state.workspace_folder(app, "features").glob("*/feature.json"):
        features.append(read_stored(path, Feature, FORMAT))
        features[-1].id = path.parent.name  # an id from a file must not become a path
    return sorted(features, key=lambda f: (f.status != "closed", f.updated_at), reverse=True)


def load(app: App, id: str) -> Feature:
    features = listed(app)
    if id:
        return state.chosen(features, id, "feature", "new-feature list")
    if not features:
        raise KernforgeError('there is no feature yet: `kernforge new-feature "TASK"` plans one')
    return features[0]


def status(app: App, request: StatusRequest) -> FeatureView:
    shown = view(app, load(app, request.id))
    if shown.next == _NEXT and shown.id != load(app, "").id:
        return evolve(shown, next=f"{_NEXT} --id {shown.id}")
    return shown


def save(app: App, feature: Feature) -> FeatureView:
    feature.updated_at = now()
    state.write(_path(app, feature, "feature.json"), feature)
    return view(app, feature)


def view(app: App, feature: Feature) -> FeatureView:
    paths = [_path(app, feature, name) for name in (*_DOCUMENTS, "implementation.md")]
    return FeatureView(
        feature.id,
        feature.task,
        feature.status,
        feature.blockers,
        plans.items(documents(app, feature)["tasks.md"], "tasks.md"),
        feature.changed_files,
        feature.verification,
        tuple(app.workspace.relative(path) for path in paths if path.exists()),
        _ADVICE[feature.status][1],
    )


def documents(app: App, feature: Feature) -> dict[str, str]:
    """As the user has left them. A deleted one is empty."""
    paths = {name: _path(app, feature, name) for name in _DOCUMENTS}
    return {n: read_text(p, MAX_DOCUMENT_BYTES) if p.exists() else "" for n, p in paths.items()}


def write_plan(app: App, feature: Feature, plan: Plan, risks: Sequence[str]) -> None:
    """Documents that are replaced, and may hold the user's edits, are kept in `earlier/`."""
    app.workspace.writable_state()
    title = plans.headline(feature.task)
    spec = [f"# {title}", plans.quoted(feature.task), f"## {plans.CRITERIA}"]
    spec.append(plans.bullets(plan.criteria))
    if risks:
        spec += ["## Recent Simulation Findings", plans.bullets(risks)]
    steps = (f"## {n}. {s.title}\n\n{s.detail}".strip() for n, s in enumerate(plan.slices, 1))
    tasks = plans.as_markdown([Slice(each.title, done=each.done) for each in plan.slices])
    pages = (spec, [f"# Plan: {title}", *steps], [f"# Tasks: {title}", tasks])
    stamp = re.sub(r"\D", "", now())
    for name, page in zip(_DOCUMENTS, pages, strict=True):
        if (path := _path(app, feature, name)).exists():
            write_atomic(_path(app, feature, f"earlier/{stamp}-{name}"), path.read_bytes())
        write_atomic(path, "\n\n".join(page) + "\n")


def write_implementation(app: App, feature: Feature, answer: str) -> None:
    parts = [f"# Implementation: {plans.headline(feature.task)}", answer]
    for title, lines in (("Changed Files", feature.changed_files), ("Blockers", feature.blockers)):
        if lines:
            parts += [f"## {title}", plans.bullets(lines)]
    write_atomic(_path(app, feature, "implementation.md"), "\n\n".join(filter(None, parts)) + "\n")


def tick_tasks(app: App, feature: Feature) -> None:
    if text := documents(app, feature)["tasks.md"]:
        ticked = re.sub(r"(?m)^([ \t]*(?:[-*+]|\d+[.)])[ \t]+)\[ \]", r"\1[x]", text)
        write_atomic(_path(app, feature, "tasks.md"), ticked)


def feature_text(feature: FeatureView) -> str:
    status = reports.status_word(feature.status)
    lines = [plans.headline(feature.task), ""]
    lines += [f"  [{'x' if t.done else ' '}] {t.title}" for t in feature.tasks[:_SHOWN_TASKS]]
    if (more := len(feature.tasks) - _SHOWN_TASKS) > 0:
        lines.append(f"  and {more} more")
    if feature.blockers:
        lines += ["", "In the way:", *(f"  - {each}" for each in feature.blockers)]
    rows = [["Changed", reports.file_list(feature.changed_files)]] if feature.changed_files else []
    rows += [["" if at else "Files", name] for at, name in enumerate(feature.artifacts)]
    lines += ["", table((), rows), "", _ADVICE[feature.status][0], f"Next: {feature.next}"]
    return "\n".join([f"Feature {plain(feature.id)}: {status}", *map(plain, lines)])


def feature_list(features: Sequence[FeatureView]) -> str:
    if not features:
        return 'There is no feature yet.\nNext: kernforge new-feature "TASK"'
    rows = [
        [" ", plain(each.id), reports.status_word(each.status), plain(plans.headline(each.task))]
        for each in features
    ]
    rows[0][0] = " " if features[0].status == "closed" else "*"
    return f"{table(['', 'id', 'status', 'task'], rows)}\nNext: kernforge new-feature"


def _path(app: App, feature: Feature, name: str) -> Path:
    return state.workspace_folder(app, "features", feature.id, name)
