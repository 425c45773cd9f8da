"""Git worktrees to work in, apart from the user's own checkout."""

from __future__ import annotations

import hashlib
import os
import re
import time
from pathlib import Path

from attrs import frozen

from kernforge import git, output
from kernforge.app import App
from kernforge.errors import KernforgeError
from kernforge.ids import unknown
from kernforge.workspace import STATE_FOLDER


@frozen
class Worktree:
    """`path` is where the workspace lies in it. A `managed` one was made by Kernforge."""

    path: Path
    branch: str
    managed: bool


def listed(app: App) -> list[Worktree]:
    """Every checkout of this repository, the main one first."""
    root = _repository(app)
    prefix = git.git(root, "rev-parse", "--show-prefix")
    found = []
    for entry in filter(None, git.git(root, "worktree", "list", "--porcelain").split("\n\n")):
        fields = {
            key: value for key, _, value in (line.partition(" ") for line in entry.split("\n"))
        }
        path = (Path(fields["worktree"]) / prefix).resolve()
        branch = fields.get("branch", "").removeprefix("refs/heads/")
        found.append(Worktree(path, branch, path.is_relative_to(app.home / "worktrees")))
    return found


def create(app: App, name: str = "") -> Worktree:
    """A checkout of HEAD on the new branch `kernforge/NAME`, trusted if the workspace is."""
    root = _repository(app)
    if not git.commit_of(root, "HEAD"):
        raise KernforgeError("a worktree starts from a commit, and this repository has none yet")
    slug = re.sub(r"\W+", "-", name).strip("-").lower()[:40] or time.strftime("%Y%m%d-%H%M%S")
    # Short names, since Windows limits a path's length.
    folder = app.home / "worktrees" / hashlib.sha256(os.fsencode(root)).hexdigest()[:8] / slug
    if folder.exists():
        raise KernforgeError(f"there is a worktree {slug} already, in {folder}")
    folder.parent.mkdir(parents=True, exist_ok=True)
    hooks = () if app.trusted else ("-c", f"core.hooksPath={os.devnull}")
    git.git(root, *hooks, "worktree", "add", "-b", f"kernforge/{slug}", str(folder), "HEAD")
    worktree = next(each for each in listed(app) if each.path.is_relative_to(folder))
    worktree.path.mkdir(parents=True, exist_ok=True)
    if app.trusted:
        app_in(app, worktree).settings.set_trusted(True)
    return worktree


def find(app: App, wanted: str) -> Worktree:
    """By path, by branch, or by the name given to `create`."""
    path = app.workspace.resolve(wanted)
    for each in listed(app):
        if each.path == path or each.branch in (wanted, f"kernforge/{wanted}"):
            if not each.path.is_dir():
                raise KernforgeError(f"{each.path} is gone: `git worktree prune` forgets it")
            return each
    raise unknown("worktree", wanted, "worktree list")


def app_in(app: App, worktree: Worktree) -> App:
    """The same run, with the worktree as its workspace."""
    return App(worktree.path, app.plugins, app.overrides)


def remove(app: App, worktree: Worktree, *, force: bool = False) -> None:
    """Its branch is deleted only if it is merged, and uncommitted work is lost only by `force`."""
    if not worktree.managed:
        raise KernforgeError(f"Kernforge did not make {worktree.path}: use `git worktree remove`")
    top = Path(git.git(worktree.path, "rev-parse", "--show-toplevel"))
    if not force and (changed := git.uncommitted_files(top)):
        cure = "commit them, or use --force"
        raise KernforgeError(f"{top} has uncommitted changes ({output.listed(changed)}): {cure}")
    settings = app_in(app, worktree).settings
    # Without --force, git would refuse because of the state folder alone.
    forced = ["--force"] if force or (worktree.path / STATE_FOLDER).exists() else []
    git.git(app.workspace.root, "worktree", "remove", *forced, str(top))
    if settings.trusted:
        settings.set_trusted(False)
    if worktree.branch.startswith("kernforge/"):
        git.git(app.workspace.root, "branch", "-d", worktree.branch, may_fail=True)


def _repository(app: App) -> Path:
    if not git.is_repository(app.workspace.root):
        raise KernforgeError(f"{app.workspace.root} is not in a git repository")
    return app.workspace.root
