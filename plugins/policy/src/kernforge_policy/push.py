"""What a push or a pull request would ship: the files of its commits, not of the working tree."""

from __future__ import annotations

import re

import attrs

from kernforge import KernforgeError, git
from kernforge.app import App
from kernforge.contracts import Event
from kernforge_policy.model import CheckRequest

_UPDATE = re.compile(r"(.+) ([0-9a-f]{40,64}) (\S+) ([0-9a-f]{40,64})")
_BRANCH = "refs/heads/"
_BASES = ("refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master")


def with_shipped_files(app: App, event: Event) -> Event:
    """Fill in the files of a push or pull request whose caller did not list any."""
    root = app.workspace.root
    listed = event.changed_files or "commits" in event.arguments
    if listed or event.name not in ("PreGitPush", "PreCreatePR") or not git.is_repository(root):
        return event
    if event.name == "PreGitPush":
        files = git.unpushed_files(root)
    else:
        own = git.branch(root)
        local = [_BRANCH + name for name in ("main", "master") if name != own]
        remote = git.git(root, "for-each-ref", "--format=%(refname)", *_BASES).split()
        files = git.committed_files(root, ["HEAD"], remote or local)
    return attrs.evolve(event, changed_files=tuple(files))


def requests(app: App, remote: str, updates: str) -> list[CheckRequest]:
    """One request for each branch in the lines that git gives a pre-push hook; one for the tags."""
    groups: dict[tuple[str, ...], list[tuple[str, str]]] = {}
    for line in filter(str.strip, updates.splitlines()):
        update = _UPDATE.fullmatch(line.strip())
        if update is None:
            raise KernforgeError(f"not a line of git's pre-push input: {line!r:.100}")
        local_ref, local, remote_ref, known = update.groups()
        refs = (remote_ref, local_ref) if remote_ref.startswith(_BRANCH) else ()
        branches = tuple(ref.removeprefix(_BRANCH) for ref in refs if ref.startswith(_BRANCH))
        groups.setdefault(branches, []).append((local, known))
    return [_request(app, remote, branches, pairs) for branches, pairs in groups.items()]


def _request(
    app: App, remote: str, branches: tuple[str, ...], pairs: list[tuple[str, str]]
) -> CheckRequest:
    # An id of all zeros stands for a ref that is being deleted, or that the remote lacks.
    commits = [local for local, _ in pairs if local.strip("0")]
    known = [old for _, old in pairs if old.strip("0")]
    if remote in git.git(app.workspace.root, "remote").splitlines():
        known.append(f"--remotes={remote}")
    files = {
        name
        for start in range(0, len(commits), 200)  # Windows limits a command line's length
        for name in git.committed_files(app.workspace.root, commits[start : start + 200], known)
    }
    arguments = {"branch": list(branches), "commits": commits, "trigger": "git"}
    return CheckRequest(
        "PreGitPush", arguments=arguments, changed_files=tuple(sorted(files)), enforce=True
    )
