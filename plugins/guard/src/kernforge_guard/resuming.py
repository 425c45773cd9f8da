"""Resumes from a manifest: what it says, what has drifted since, and its context policy."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from attrs import evolve

from kernforge import KernforgeError, git, ids, manifests
from kernforge.app import App
from kernforge.confine import inside
from kernforge.files import write_atomic
from kernforge.manifests import Checkpoint, Handoff, Manifest, Selector
from kernforge_guard import context, saving, state
from kernforge_guard.model import Briefing, Change, Closed, ResumeRequest

_FOLDERS = (f".kernforge/{saving.FOLDER}", "_meta/handoffs", "_meta/checkpoints")


def newest(root: Path) -> Path | None:
    """The last manifest that was written on purpose, else the last automatic one."""
    found = [path for folder in _FOLDERS for path in (root / folder).glob("*.json")]
    files = filter(Path.is_file, found)
    return max(
        files, key=lambda path: (path.name[:5] != "auto.", path.stat().st_mtime), default=None
    )


def inspect(app: App, request: ResumeRequest) -> Briefing:
    """Validates a manifest and compares it with the workspace, changing nothing."""
    path = _chosen(app, request)
    briefing = brief(app, path, manifests.read(path))
    return evolve(briefing, next=f"kernforge guard resume {briefing.path}")


def resume(app: App, request: ResumeRequest, *, by_person: bool = False) -> Briefing:
    path = _chosen(app, request)
    manifest = manifests.read(path)
    briefing = brief(app, path, manifest)
    if briefing.blockers:
        return briefing
    selectors = (*manifest.context.required, *manifest.context.optional)
    terms = {
        "manifest": briefing.path,
        "mode": briefing.mode,
        "forbidden": list(briefing.forbidden),
        "listed": [each.path for each in selectors if each.path],
        "max_tokens": manifest.context.budget.max_tokens,
    }
    current = _active(app)
    if briefing.mode != "sealed" or not {*current.get("forbidden", ())} <= {*briefing.forbidden}:
        _refuse_to_unseal(current, by_person)
    if current.get("manifest") != briefing.path:
        write_atomic(record_path(app, context.LEDGER), "")
    state.save(str(record_path(app, state.ACTIVE)), terms)
    return briefing


def close(app: App, *, by_person: bool = False) -> Closed:
    current = _active(app)
    _refuse_to_unseal(current, by_person)
    outside = tuple(context.read_outside(str(app.workspace.root)))
    for name in (state.ACTIVE, context.LEDGER):
        state.remove(state.project_state(str(app.workspace.root), name))
    return Closed(current.get("manifest", ""), outside, "kernforge memory learn --help")


def record_path(app: App, name: str) -> Path:
    """A file of the project's guard state, which a cloned link cannot lead elsewhere."""
    app.workspace.writable_state()
    return inside(state.project_state(str(app.workspace.root), name), [app.workspace.root])


def active_path(app: App) -> Path | None:
    name = _active(app).get("manifest")
    return app.workspace.root / name if name else None


def brief(app: App, path: Path, manifest: Manifest) -> Briefing:
    root = app.workspace.root
    changes = manifests.drift(root, manifest)
    policy = manifest.context.policy
    handoff = manifest if isinstance(manifest, Handoff) else None
    return Briefing(
        path=app.workspace.relative(path),
        schema=manifests.SCHEMAS[type(manifest)],
        read=tuple(map(_selected, manifest.context.required)),
        mode=policy.mode if policy else "advisory",
        forbidden=manifest.context.forbidden,
        drift=tuple(Change(each.event, each.detail) for each in changes),
        redo=tuple(manifests.invalidated(handoff, changes)) if handoff else (),
        blockers=tuple(_failed_preflight(root, handoff)) if handoff else (),
        next="git status" if changes else "kernforge guard checkpoint --help",
        **(_of_handoff(manifest) if isinstance(manifest, Handoff) else _of_checkpoint(manifest)),
    )


def _of_handoff(manifest: Handoff) -> dict[str, Any]:
    contract, phases = manifest.contract, manifest.workflow.phases
    to_run = (" ".join(each.argv) for each in manifest.runtime.preflight if each.check == "argv")
    return {
        "goal": manifest.objective.goal,
        "next_step": manifest.execution.entrypoint or manifest.resume.prompt,
        "accept": manifest.objective.success_conditions,
        "done": tuple(
            _noted(each.name, each.evidence) for each in phases if each.status == "inherited"
        ),
        "pending": (
            *(f"preflight, not run: {command}" for command in to_run),
            *(each.name for each in phases if each.status == "required"),
            *manifest.open_threads,
        ),
        "settled": (
            *contract.invariants,
            *(_noted(each.decision, each.rationale) for each in contract.decisions_accepted),
            *(
                _noted(f"rejected: {each.alternative}", each.reason)
                for each in contract.alternatives_rejected
            ),
            *(f"not a goal: {each}" for each in manifest.objective.non_goals),
        ),
        "warnings": (
            *manifest.warnings,
            *(f"stop if: {each}" for each in manifest.execution.stop_conditions),
        ),
    }


def _of_checkpoint(manifest: Checkpoint) -> dict[str, Any]:
    return {
        "goal": manifest.task.goal,
        "next_step": _noted(manifest.resume.next_operation, manifest.resume.position),
        "accept": (),
        "done": tuple(_noted(each.step, each.evidence) for each in manifest.steps_completed),
        "pending": manifest.pending_steps,
        "settled": (),
        "warnings": (),
    }


def _failed_preflight(root: Path, manifest: Handoff) -> Iterator[str]:
    """A manifest can come from anyone, so its `argv` checks are listed and never run."""
    for each in manifest.runtime.preflight:
        if each.check == "current_branch" and git.branch(root) != each.expected:
            yield f"the branch must be {each.expected}"
        elif each.check == "path_exists" and not _exists(root, each.path):
            yield f"{each.path} must exist in the workspace"


def _exists(root: Path, name: str) -> bool:
    try:
        return inside(name, [root]).exists()
    except KernforgeError:
        return False


def _selected(selector: Selector) -> str:
    if not selector.path:
        return _noted(f"git diff {selector.git_diff}", selector.reason)
    parts = {"lines": selector.lines, "heading": selector.heading, "matches of": selector.grep}
    limits = "".join(f", {word} {value}" for word, value in parts.items() if value)
    return _noted(selector.path + limits, selector.reason)


def _noted(text: str, note: str) -> str:
    return f"{text} ({note})" if note else text


def _chosen(app: App, request: ResumeRequest) -> Path:
    if request.path and not ids.is_latest(request.path):
        return app.workspace.resolve(request.path)
    if (path := newest(app.workspace.root)) is None:
        raise KernforgeError("there is no manifest here: `kernforge guard handoff` writes one")
    return path


def _active(app: App) -> dict[str, Any]:
    return state.load(state.project_state(str(app.workspace.root), state.ACTIVE))


def _refuse_to_unseal(current: dict[str, Any], by_person: bool) -> None:
    if current.get("mode") == "sealed" and not by_person:
        raise KernforgeError(
            f"{current['manifest']} is sealed: only a person at a terminal can lift that,"
            " with `kernforge guard close`"
        )
