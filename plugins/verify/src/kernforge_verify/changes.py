"""Which files a verification is about."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from kernforge import KernforgeError, git
from kernforge.app import App
from kernforge_verify.model import PlanRequest


def changed_files(app: App, request: PlanRequest) -> tuple[str, ...]:
    """Those named, else the uncommitted ones with those unpushed or changed since the base."""
    root = app.workspace.root
    if request.paths:
        return tuple(dict.fromkeys(name for path in request.paths for name in _named(app, path)))
    if request.base:
        base = git.require_commit(root, request.base)
        committed = git.committed_files(root, ["HEAD"], [base])
    elif git.is_repository(root):
        committed = git.unpushed_files(root)
    else:
        return ()
    return tuple(sorted({*committed, *git.uncommitted_files(root)}))


def _named(app: App, text: str) -> Iterator[str]:
    """The files that one argument names: a file, a folder, or several joined by commas."""
    workspace = app.workspace
    parts = [text] if (workspace.start / text).exists() else text.split(",")
    for part in filter(None, (each.strip().replace("\\", "/") for each in parts)):
        path = workspace.resolve(part)
        name = workspace.relative(path)
        if not path.is_relative_to(workspace.root):
            raise KernforgeError(f"{part} is outside the workspace {workspace.root}")
        if path.is_dir():
            yield from sorted(workspace.relative(path / each) for each in git.walk(path))
        elif path.exists() or _was_deleted(workspace.root, name):
            yield name
        else:
            raise KernforgeError(f"there is no file {part}")


def _was_deleted(root: Path, name: str) -> bool:
    return git.is_repository(root) and name in git.uncommitted_files(root)
