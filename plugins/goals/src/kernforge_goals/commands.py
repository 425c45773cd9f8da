"""The commands `goal`, `fix` and `new-feature`."""

from __future__ import annotations

import contextlib
import functools
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import CompletionItem

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.files import read_text
from kernforge.output import emit, format_option, plain
from kernforge.redaction import redact
from kernforge.times import parse_duration
from kernforge_goals.requests import Limits, NewGoal, StatusRequest

if TYPE_CHECKING:
    from kernforge_agent.workbench import Workbench
    from kernforge_goals.model import Goal
    from kernforge_goals.watching import Watcher

_EXIT = {"complete": 0, "unverified": 0, "draft": 0, "interrupted": 130}
_MAX_FILE_BYTES = 1 << 20
_limit = click.option(
    "--limit", type=click.IntRange(1), default=20, metavar="N", help="List this many (default 20)."
)


def _seconds(ctx: click.Context, _: object, text: str | None) -> int | None:
    if text is None:
        return None
    total = int(text) if re.fullmatch(r" *[0-9]{1,9} *", text) else parse_duration(text)
    return max(1, round(total)) if total else 0


def _limits(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the budget options; the command receives `limits`."""
    count: dict[str, Any] = {"type": click.IntRange(0), "metavar": "N"}

    @click.option("--max-iterations", help="Stop after this many (default 20).", **count)
    @click.option("--until-complete", is_flag=True, help="Set no limit on iterations.")
    @click.option("--time-budget", callback=_seconds, metavar="TIME", help="Such as 90s or 1h30m.")
    @click.option("--token-budget", help="Stop after this many tokens.", **count)
    @click.option("--rollback-on-regression", is_flag=True, help="Undo an iteration that harms.")
    @functools.wraps(command)
    def with_limits(*args: Any, **options: Any) -> None:
        iterations, endless = options.pop("max_iterations"), options.pop("until_complete")
        limits = Limits(
            0 if endless and iterations is None else iterations,
            options.pop("time_budget"),
            options.pop("token_budget"),
            options.pop("rollback_on_regression"),
        )
        command(*args, limits=limits, **options)

    return with_limits


def _offering(**words: str) -> Callable[[click.Context, object, str], list[CompletionItem]]:
    return lambda ctx, _, typed: [
        CompletionItem(word, help=about) for word, about in words.items() if word.startswith(typed)
    ]


def _open_findings(ctx: click.Context, _: object, typed: str) -> list[CompletionItem]:
    from kernforge.records import FINDINGS
    from kernforge.storage import Query

    app = ctx.find_object(App)
    query = Query(FINDINGS, without_labels=("status:fixed",), order="score", limit=200)
    records = app.storage.find(query) if app and app.workspace.state.is_dir() else []
    return [CompletionItem(r.id, help=r.text) for r in records if r.id.startswith(typed)]


def _action(words: Sequence[str], known: Sequence[str]) -> str:
    """A lone word is an action, since a mistyped one must not set the agent to work."""
    text = " ".join(words).strip()
    if not re.fullmatch(r"[A-Za-z]+", text):
        return ""
    if text.lower() not in known:
        raise click.UsageError(f"{text!r} is none of {', '.join(known)}, and too short for a task")
    return text.lower()


def _text(app: App, words: Sequence[str], file: str | None = None) -> str:
    """The words, after the file that `--file` or a first word such as @GOAL.md names."""
    if words and re.fullmatch(r"(?i)@.+\.(?:md|markdown|txt)", words[0]) and file is None:
        file, words = words[0][1:], words[1:]
    if file is None:
        return " ".join(words)
    path = app.workspace.resolve(file.replace("\\", "/"))
    if not (content := read_text(path, _MAX_FILE_BYTES)).strip():
        raise KernforgeError(f"{file} is empty")
    return f"{' '.join(words)}\n\n{content}"


def _say(line: str) -> None:
    # Not through click, which would go round the terminal's status line and run into it.
    sys.stderr.write(f"{plain(redact(line))}\n")


@contextlib.contextmanager
def _watched(output_format: str) -> Iterator[tuple[Workbench, Watcher]]:
    from kernforge_agent.workbench import opened
    from kernforge_goals.watching import Watcher

    with (
        opened(click.get_current_context()) as bench,
        bench.ui.working(show_answer=output_format == "text") as cancel,
    ):
        yield bench, Watcher(bench.ui, _say, cancel)


def _pursue(work: Callable[[App, Watcher], Goal], output_format: str) -> None:
    from kernforge_goals import reports

    with _watched(output_format) as (bench, watcher):
        result = work(bench.app, watcher)
    emit(result, output_format, reports.goal_text)
    click.get_current_context().exit(_EXIT.get(result.status, 1))


@click.command()
@click.argument(
    "words",
    nargs=-1,
    metavar="[OBJECTIVE | @FILE | status | list]",
    shell_complete=_offering(status="Show the goal.", list="List the goals."),
)
@click.option("--file", type=click.Path(), metavar="FILE", help="Read the objective from a file.")
@_limits
@click.option("--worktree", is_flag=True, help="Work in a new git worktree.")
@click.option("--research", is_flag=True, help="Answer with a report, and edit only on order.")
@click.option("--run/--no-run", default=True, help="With --no-run, stop after the plan.")
@click.option("--id", default="", metavar="ID", help="Resume or show this goal, not the last.")
@_limit
@format_option()
@click.pass_obj
def goal(
    app: App, /, words: tuple[str, ...], file: str | None, limits: Limits, id: str, **flags: Any
) -> None:
    """Plan a goal, and work on it unasked until it is complete or blocked.

    With no objective, resume the last goal. Exit status 1 means blocked or out of budget.
    """
    from kernforge_goals import goal_files, goals, reports

    output_format, limit = flags.pop("output_format"), flags.pop("limit")
    action = "" if file else _action(words, ("status", "list", "resume"))
    if not action and (words or file is not None):
        if id:
            raise click.UsageError("--id names an earlier goal: give it no objective")
        request = NewGoal(_text(app, words, file), **flags)
        _pursue(lambda app, watcher: goals.start(app, request, limits, watcher), output_format)
    elif flags["worktree"] or flags["research"]:
        raise click.UsageError("--worktree and --research need an objective")
    elif action == "list" or not (id or goal_files.listed(app)):
        listing = {"goals": goal_files.listed(app)[:limit]}
        emit(listing, output_format, lambda found: reports.goal_list(found["goals"]))
    elif action == "status" or not flags["run"]:
        emit(goal_files.load(app, StatusRequest(id)), output_format, reports.goal_text)
    else:
        _pursue(lambda app, watcher: goals.resume(app, id, limits, watcher), output_format)


@click.command()
@click.argument("finding", shell_complete=_open_findings)
@_limits
@format_option()
def fix(finding: str, limits: Limits, output_format: str) -> None:
    """Fix a finding, named by its id or its function, as a goal.

    It is complete only when the finding is gone, no new one has appeared and its reproducer passes.
    With no reproducer to run, it ends as unverified.
    """
    from kernforge_goals import goals

    _pursue(lambda app, watcher: goals.fix(app, finding, limits, watcher), output_format)


@click.command("new-feature")
@click.argument(
    "words",
    nargs=-1,
    metavar="[TASK | @FILE | next | list]",
    shell_complete=_offering(next="Take the feature's next step.", list="List the features."),
)
@click.option("--id", default="", metavar="ID", help="This feature, not the active one.")
@_limit
@format_option()
@click.pass_obj
def new_feature(app: App, words: tuple[str, ...], id: str, limit: int, output_format: str) -> None:
    """Plan a feature, to implement and close in later steps.

    With no task, show the active feature. `next` implements its plan, and after a passing
    verification closes it.
    """
    from kernforge_goals import feature_files as files
    from kernforge_goals import features

    action = _action(words, ("next", "list", "status")) if words else "status"
    if action == "list" or (action == "status" and not (id or files.listed(app))):
        listing = {"features": [files.view(app, each) for each in files.listed(app)[:limit]]}
        emit(listing, output_format, lambda found: files.feature_list(found["features"]))
        return
    if action == "status":
        emit(files.status(app, StatusRequest(id)), output_format, files.feature_text)
        return
    if id and not action:
        raise click.UsageError("--id names an earlier feature: give it no task")
    with _watched(output_format) as (bench, watcher):
        if action == "next":
            result = features.advance(bench.app, id, bench.agent, watcher)
        else:
            result = features.create(bench.app, _text(app, words), watcher)
    emit(result, output_format, files.feature_text)
    click.get_current_context().exit(1 if result.blockers else 0)
