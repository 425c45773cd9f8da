"""Turns a request into the thing to review. From here on, every target takes the same path."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve, field, frozen

from kernforge import KernforgeError, git
from kernforge.app import App
from kernforge.confine import inside
from kernforge.files import read_text
from kernforge_review import changes, ledger, patches, selections, state
from kernforge_review.changes import Change, Lines
from kernforge_review.requests import ReviewRequest, Target
from kernforge_review.selections import Selection

ANSWER_FILE = "answer.txt"
MAX_TEXT_CHARS = 4_000_000
_SNIPPET = "snippet.c"
_MAIN_BRANCHES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


@frozen
class Subject:
    """`document` is prose, which findings cite by the target's name.

    A `proposed` change is not on disk. `others` are changed files that were left out.
    `digests` are taken before any check runs, so that an edit made meanwhile is stale.
    It is `before_first_commit` if every file is new only because git has no commit yet.
    """

    target: Target
    focus: str = ""
    criteria: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    selections: tuple[Selection, ...] = ()
    document: str = ""
    base: str = ""
    proposed: bool = False
    before_first_commit: bool = False
    others: frozenset[str] = frozenset()
    digests: dict[str, str] = field(factory=dict)

    @property
    def files(self) -> tuple[str, ...]:
        names = [each.file for each in self.changes] + [each.file for each in self.selections]
        return tuple(dict.fromkeys(names))

    def holds(self, file: str, line: int) -> bool:
        changed = any(each.file == file for each in self.changes)
        return changed or any(each.holds(file, line) for each in self.selections)

    def lines(self, app: App, name: str) -> Lines:
        if self.document and name == self.target:
            return changes.split(self.document)
        change = next((each for each in self.changes if each.file == name), None)
        return change.new if change else changes.present_lines(app.workspace.root, name)


def subject_of(app: App, request: ReviewRequest) -> Subject:
    texts = (request.request, request.diff, request.code, *request.criteria)
    if sum(map(len, texts)) > MAX_TEXT_CHARS:
        raise KernforgeError(f"a review takes at most {MAX_TEXT_CHARS:,} characters of text")
    ranged = any(map(selections.has_range, request.paths))
    target = request.target if request.target != "auto" else "selection" if ranged else "change"
    subject = Subject(target, request.request.strip(), request.criteria)
    if target == "plan":
        subject = _plan(subject, request)
    elif target == "analysis":
        subject = evolve(subject, document=_analysis(app))
    elif request.diff or request.code:
        subject = evolve(subject, changes=_supplied(app, request), proposed=True)
    elif target == "selection":
        subject = evolve(subject, selections=_selected(app, request.paths))
    else:
        subject = _changed(app, subject, request)
    if target == "final":
        subject = evolve(subject, focus="", document=subject.focus or _last_answer(app))
    elif target == "goal" and not (request.criteria or subject.focus):
        subject = evolve(subject, document=_last_goal(app))
    root = app.workspace.root
    return evolve(subject, digests={name: ledger.digest(root / name) for name in subject.files})


def workspace_paths(app: App, names: Sequence[str]) -> list[str]:
    roots = [app.workspace.start, app.workspace.root]
    typed = (name.removeprefix("@").replace("\\", "/") for name in names)
    return [app.workspace.relative(inside(name, roots)) for name in typed]


def _plan(subject: Subject, request: ReviewRequest) -> Subject:
    if not (subject.focus or request.code.strip()):
        raise KernforgeError("give the task to plan, or a plan with --file")
    return evolve(subject, document=request.code.strip())


def _supplied(app: App, request: ReviewRequest) -> tuple[Change, ...]:
    if request.diff:
        return tuple(patches.from_diff(app.workspace.root, request.diff))
    name = workspace_paths(app, request.paths)[0] if len(request.paths) == 1 else _SNIPPET
    return (Change(name, None, changes.split(request.code.replace("\r\n", "\n"))),)


def _selected(app: App, paths: Sequence[str]) -> tuple[Selection, ...]:
    stored = selections.load(app)
    known = {str(each): each for each in stored.selections}
    # Parsed again, since its file may be gone.
    names = paths or [str(app.workspace.root / str(stored.current))]
    return tuple(known.get(str(each), each) for each in (selections.parse(app, n) for n in names))


def _changed(app: App, subject: Subject, request: ReviewRequest) -> Subject:
    root, paths = app.workspace.root, workspace_paths(app, request.paths)
    if not (request.base or git.is_repository(root)):
        require(app, paths, ())
        if not (paths := paths or list(ledger.load(app).files)):
            raise KernforgeError(f"{root} is not in a git repository: name the files to review")
        return _whole(app, subject, paths)
    if paths and not request.include_git_diff:
        require(app, paths, ())
        return _whole(app, subject, paths)
    revision = _fork_point(app, request.base) if subject.target == "pr" else request.base
    commit = changes.commit_of(root, revision or "HEAD")
    names = changes.changed_names(root, commit)
    require(app, paths, names)
    found = changes.since(root, commit, [name for name in names if changes.within(name, paths)])
    if paths and not found and request.target == "auto":
        return _whole(app, subject, paths)
    others = frozenset(name for name in names if not changes.within(name, paths))
    return evolve(
        subject, changes=tuple(found), base=commit, others=others, before_first_commit=not commit
    )


def require(app: App, paths: Sequence[str], changed: Sequence[str]) -> None:
    for path in paths:
        deleted = any(changes.within(name, [path]) for name in changed)
        if not (deleted or (app.workspace.root / path).exists()):
            raise KernforgeError(f"there is no file or folder {path}")


def _whole(app: App, subject: Subject, paths: Sequence[str]) -> Subject:
    root = app.workspace.root
    names = [name for name in git.workspace_files(root) if changes.within(name, paths)]
    names += [name for name in paths if name not in names and (root / name).is_file()]
    return evolve(subject, changes=tuple(changes.since(root, "", names)))


def _fork_point(app: App, base: str) -> str:
    """Where this branch left `base`, or the first main branch that git knows."""
    root = app.workspace.root
    for name in [changes.commit_of(root, base)] if base else _MAIN_BRANCHES:
        if git.is_repository(root) and (
            fork := git.git(root, "merge-base", name, "HEAD", may_fail=True)
        ):
            return fork
    if base:
        raise KernforgeError(f"{base} shares no commit with HEAD: fetch more of the history")
    return "HEAD"


def _analysis(app: App) -> str:
    if "read_analysis_doc" not in app.tools():
        raise KernforgeError("reviewing an analysis needs the plugin analysis")
    return str(app.call_tool("read_analysis_doc", {})["text"])


def _last_answer(app: App) -> str:
    if not (path := state.path(app, ANSWER_FILE)).is_file():
        raise KernforgeError("the agent has not answered for a change yet: give the answer's text")
    return read_text(path)


def _last_goal(app: App) -> str:
    if not (path := app.workspace.state / "goals" / "latest.md").is_file():
        raise KernforgeError("there is no goal: describe one, or give --criterion")
    return read_text(path)
