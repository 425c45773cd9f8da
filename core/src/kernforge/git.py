"""Read-only questions to git. None changes the index or runs a program that the repository names.

Paths are relative to `root`, which may be a folder inside the repository.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from kernforge.errors import KernforgeError
from kernforge.programs import find_program
from kernforge.workspace import STATE_FOLDER

_INERT = {"core.fsmonitor": "", "log.showSignature": "false", "protocol.allow": "never"}


def git(root: Path, *arguments: str, may_fail: bool = False) -> str:
    """git's output. A failure is an error with git's own words or, with `may_fail`, nothing."""
    program = find_program("git")
    if program is None:
        raise KernforgeError("git is not installed, or not on PATH")
    settings = dict(_INERT)
    if arguments[0] in ("status", "diff"):
        # To compare a file, git runs the clean filter that an unpacked archive's config may name.
        listed = git(root, "config", "--show-scope", "-z", "--name-only", "--list").split("\0")
        for scope, key in zip(listed[::2], listed[1::2], strict=False):
            if scope in ("local", "worktree") and key.startswith("filter."):
                settings[key] = ""
    environment = {**os.environ, "GIT_OPTIONAL_LOCKS": "0"}
    first = int(environment.get("GIT_CONFIG_COUNT") or 0)
    for number, (key, value) in enumerate(settings.items(), first):
        environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    environment["GIT_CONFIG_COUNT"] = str(first + len(settings))
    done = subprocess.run(
        [program, *arguments],
        cwd=root,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if done.returncode == 0:
        # Diffs quote files of any encoding, on which os.fsdecode raises under Windows.
        return done.stdout.decode(sys.getfilesystemencoding(), "surrogateescape").rstrip("\n")
    if may_fail:
        return ""
    raise KernforgeError(f"git {arguments[0]}: {done.stderr.decode(errors='replace').strip()}")


def is_repository(root: Path) -> bool:
    return any((folder / ".git").exists() for folder in (root, *root.parents))


def branch(root: Path) -> str:
    """Empty on a detached head, or outside a repository."""
    if not is_repository(root):
        return ""
    return git(root, "symbolic-ref", "--quiet", "--short", "HEAD", may_fail=True)


def commit_of(root: Path, revision: str) -> str:
    """The commit that `revision` names. Empty if there is none, or outside a repository."""
    if not is_repository(root):
        return ""
    options = ("--verify", "--quiet", "--end-of-options")
    return git(root, "rev-parse", *options, f"{revision}^{{commit}}", may_fail=True)


def require_commit(root: Path, revision: str) -> str:
    if commit := commit_of(root, revision):
        return commit
    if not is_repository(root):
        raise KernforgeError(f"{root} is not in a git repository")
    raise KernforgeError(f"git knows no commit {revision!r}: in a shallow clone, fetch it first")


def contents(root: Path, blobs: Mapping[str, str]) -> Iterator[tuple[str, bytes]]:
    """Each file's name and bytes, given its blob's id. Unlike a checkout, this runs no filter."""
    import tempfile

    command = [find_program("git") or "git", "-c", "protocol.allow=never", "cat-file", "--batch"]
    asked = "".join(f"{id}\n" for id in blobs.values()).encode()
    with tempfile.TemporaryFile() as output:
        subprocess.run(command, cwd=root, input=asked, stdout=output, stderr=subprocess.DEVNULL)
        output.seek(0)
        for name in blobs:
            header = output.readline().split()
            if len(header) != 3:
                raise KernforgeError(f"git lacks the old {name}: a partial clone has no old files")
            yield name, output.read(int(header[2]) + 1)[:-1]


def uncommitted_files(root: Path) -> list[str]:
    """Staged, modified, deleted and untracked files."""
    prefix = git(root, "rev-parse", "--show-prefix")
    options = ("--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=dirty")
    entries = git(root, "status", *options, "--", ".").split("\0")
    return _own([entry[3:].removeprefix(prefix) for entry in entries])


def committed_files(root: Path, tips: Sequence[str], known: Sequence[str]) -> list[str]:
    """Files touched by the commits that `tips` reach and `known` do not."""
    options = ("--format=", "--name-only", "-z", "--no-renames", "--relative", "--root", "-c")
    revisions = ("--ignore-missing", *tips, "--not", *known)
    return _own(git(root, "log", *options, *revisions, "--", ".").split("\0"))


def unpushed_files(root: Path) -> list[str]:
    """Files touched by this branch's commits that no remote is known to have."""
    return committed_files(root, ["HEAD"], ["--remotes"])


def workspace_files(root: Path) -> list[str]:
    """Every file that git does not ignore, in submodules too; with no repository, every file."""
    if not is_repository(root):
        return sorted(walk(root))
    files = []
    for name in _own(git(root, "ls-files", "-z", "-co", "--exclude-standard").split("\0")):
        path = root / name
        if os.path.islink(path) or os.path.isfile(path):  # noqa: PTH113, PTH114 - never raise
            files.append(name)
        elif (path / ".git").exists():
            files += [f"{name}/{inner}" for inner in workspace_files(path)]
    return files


def walk(root: Path, skip: Collection[str] = ()) -> Iterator[str]:
    """Every file, ignored or not, outside git's and our own state and the folders in `skip`."""
    skipped = {".git", STATE_FOLDER, *skip}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name.lower() not in skipped]
        prefix = f"{Path(folder).relative_to(root).as_posix()}/".removeprefix("./")
        yield from (prefix + name for name in names if name != ".git")


def _own(names: Sequence[str]) -> list[str]:
    found = {name.rstrip("/") for name in names}
    return sorted(name for name in found if name and STATE_FOLDER not in name.split("/"))
