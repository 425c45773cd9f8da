"""Tools that read the repository and, when the user has asked, write to it."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve, frozen

from kernforge import KernforgeError, git, github, process
from kernforge.contracts import Event, argument
from kernforge.programs import find_program
from kernforge.redaction import redact
from kernforge_agent.runtime.turn import Turn
from kernforge_agent.tools.base import Arguments, built_in
from kernforge_agent.tools.shell import environment


@frozen
class StatusRequest:
    pass


@frozen
class DiffRequest:
    paths: tuple[str, ...] = argument((), path=True)
    staged: bool = False
    revision: str = argument("", "Compare with this commit, or show a range A..B.")


@frozen
class AddRequest:
    paths: tuple[str, ...] = argument(path=True)


@frozen
class CommitRequest:
    message: str


@frozen
class PushRequest:
    remote: str = "origin"


@frozen
class PullRequest:
    title: str
    body: str = ""
    base: str = ""
    draft: bool = False


@built_in(StatusRequest)
def git_status(turn: Turn, request: StatusRequest) -> str:
    """The branch, the uncommitted files and the last commits."""
    status = git.git(turn.root, "status", "--short", "--branch", "--", ".")
    return f"{status}\n{git.git(turn.root, 'log', '--oneline', '-10', may_fail=True)}"


@built_in(DiffRequest)
def git_diff(turn: Turn, request: DiffRequest) -> str:
    """Show changes as a diff."""
    options = ["--no-ext-diff", "--no-textconv", "--relative"]
    if request.staged:
        options.append("--cached")
    # `A:file` would name a file anywhere in a repository that is larger than the workspace.
    if request.revision.startswith("-") or ":" in request.revision:
        raise KernforgeError(f"{request.revision!r} is not a commit or a range")
    revision = [request.revision] if request.revision else []
    for name in revision:
        turn.path(name)  # git reads a path there too
    paths = [f":(literal){name}" for name in request.paths or ["."]]
    return git.git(turn.root, "diff", *options, *revision, "--", *paths) or "No changes."


@built_in(AddRequest, "add")
def git_add(turn: Turn, request: AddRequest) -> str:
    """Stage files."""
    if not request.paths:
        raise KernforgeError("name the files to stage")
    turn.approve("git", "Allow git?", f"git add {' '.join(request.paths)}")
    _write(turn, "--literal-pathspecs", "add", "--", *request.paths)
    return f"Staged: {', '.join(_staged(turn, {})) or 'nothing'}"


@built_in(CommitRequest, "commit")
def git_commit(turn: Turn, request: CommitRequest) -> str:
    """Commit what is staged."""
    if not (files := _staged(turn, {})):
        raise KernforgeError("nothing is staged: call git_add first")
    turn.approve("git", "Allow git?", f"git commit: {request.message}\n" + "\n".join(files))
    output = _write(turn, "commit", f"--message={redact(request.message)}")
    turn.check("commit", request.message, "passed", files=files)
    return output


@built_in(PushRequest, "push")
def git_push(turn: Turn, request: PushRequest) -> str:
    """Push the current branch. It never forces."""
    branch = _branch(turn)
    if request.remote not in git.git(turn.root, "remote").splitlines():
        raise KernforgeError(f"this repository has no remote {request.remote!r}")
    files = git.committed_files(turn.root, ["HEAD"], [f"--remotes={request.remote}"])
    turn.hook(Event("PreGitPush", "git_push", False, {"branch": branch}, tuple(files)))
    turn.approve("git", "Allow git?", f"git push {request.remote} {branch}")
    reference = f"refs/heads/{branch}"
    output = _write(turn, "push", "-u", "--", request.remote, f"{reference}:{reference}")
    turn.check("push", branch, "passed", files=files)
    return output


@built_in(PullRequest, "pr")
def git_create_pr(turn: Turn, request: PullRequest) -> str:
    """Open a pull request for the current branch, which must be pushed."""
    branch, files = _branch(turn), tuple(_proposed(turn, {"base": request.base}))
    turn.hook(Event("PreCreatePR", "git_create_pr", False, {"branch": branch}, files))
    turn.approve("git", "Allow git?", f"gh pr create: {request.title}\n{request.body}")
    options = [f"--title={redact(request.title)}", f"--body={redact(request.body)}"]
    if request.base:
        options.append(f"--base={request.base}")
    if request.draft:
        options.append("--draft")
    output = github.gh(turn.root, "pr", "create", f"--head={branch}", *options).strip()
    turn.check("pr", request.title, "passed", output)
    return output


def _branch(turn: Turn) -> str:
    if branch := git.branch(turn.root):
        return branch
    raise KernforgeError("no branch is checked out")


def _write(turn: Turn, *arguments: str) -> str:
    """Unlike the core's `git`, it can be cancelled: a hook or a remote may take long."""
    if (program := find_program("git")) is None:
        raise KernforgeError("git is not installed, or not on PATH")
    done = process.run(
        [program, *arguments],
        turn.root,
        turn.settings.shell_timeout_seconds,
        lambda line: None,
        cancel=turn.cancel,
        environment=environment(),
    )
    turn.stop_if_cancelled()
    if done.status != 0:
        raise KernforgeError(f"git failed: {done.output or 'its time ran out'}")
    return done.output


def _to_stage(turn: Turn, arguments: Arguments) -> Sequence[str]:
    given = arguments.get("paths")
    folders = [turn.path(str(each)) for each in given] if isinstance(given, list) else []
    names = git.uncommitted_files(turn.root)
    return [name for name in names if any(map((turn.root / name).is_relative_to, folders))]


def _staged(turn: Turn, arguments: Arguments) -> Sequence[str]:
    options = ("--cached", "--name-only", "-z", "--relative", "--no-renames")
    return list(filter(None, git.git(turn.root, "diff", *options).split("\0")))


def _proposed(turn: Turn, arguments: Arguments) -> Sequence[str]:
    names = [arguments["base"]] if arguments.get("base") else ["HEAD", "main", "master"]
    local = [f"refs/heads/{name}" for name in names if name != git.branch(turn.root)]
    bases = [*(f"refs/remotes/origin/{name}" for name in names), *local]
    return git.committed_files(turn.root, ["HEAD"], bases)


TOOLS = (
    git_status,
    git_diff,
    evolve(git_add, files=_to_stage),
    evolve(git_commit, files=_staged),
    evolve(git_push, files=lambda turn, arguments: git.unpushed_files(turn.root)),
    evolve(git_create_pr, files=_proposed),
)
