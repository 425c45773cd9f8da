"""`review` and its subcommands."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from itertools import takewhile
from typing import TYPE_CHECKING, Any, get_args

import click

from kernforge.app import App
from kernforge.groups import DefaultGroup
from kernforge.output import echo, echo_json, emit, format_option, plain
from kernforge_review.requests import ReviewRequest, Triage

if TYPE_CHECKING:
    from kernforge_review.model import Review

Words = tuple[str, ...]
Command = Callable[..., Any]

_PATH = r"@.+|\S+\.[A-Za-z]\w{0,7}(:[\d-]+)?"
_base = click.option("--base", default="", metavar="REV", help="Compare with this revision.")
_criteria = click.option(
    "--criterion", "criteria", multiple=True, metavar="TEXT", help="An acceptance criterion."
)
_reason = click.option("--reason", default="", metavar="TEXT", help="Why. It is required.")


class _ChangeByDefault(DefaultGroup):
    def implied(self, ctx: click.Context, args: list[str]) -> str | None:
        import difflib

        if ctx.resilient_parsing:
            return None
        for meant in difflib.get_close_matches("".join(args[:1]), self.commands, 1, 0.8):
            ctx.fail(f"No such command {args[0]!r}. Did you mean {meant!r}?")
        return self.default


@click.group(cls=_ChangeByDefault, default="change")
def review() -> None:
    """Review a change, a selection, a plan or a pull request. Exits 1 on a blocker."""


def _target(name: str, words: str) -> Callable[[Command], click.Command]:
    def register(command: Command) -> click.Command:
        for decorate in (
            click.pass_obj,
            format_option("sarif"),
            click.option("--no-model", is_flag=True, help="Use only the checks that need none."),
            click.option("--mode", default="", metavar="LENS", help="A lens to add for a model."),
            click.argument("words", nargs=-1, metavar=words),
        ):
            command = decorate(command)
        return review.command(name)(command)

    return register


@_target("change", "[PATH]... [FOCUS]...")
@_base
@_criteria
@click.option("--diff", "diff_file", metavar="FILE", help="Review this patch. - reads the input.")
def change(app: App, words: Words, diff_file: str | None, **options: Any) -> None:
    """Review the uncommitted changes. Bare `review` runs this."""
    from kernforge_review.selections import has_range

    paths, focus = _paths_and_focus(app, words)
    target = "selection" if any(map(has_range, paths)) else "change"
    diff = _read(app, diff_file) if diff_file else ""
    _run(app, request=focus, target=target, paths=paths, diff=diff, **options)


@_target("selection", "[FILE:FIRST-LAST]... [FOCUS]...")
@click.option("--all", "everything", is_flag=True, help="Every saved selection.")
def selection(app: App, words: Words, everything: bool, **options: Any) -> None:
    """Review the selected lines, changed or not."""
    from kernforge_review import selections

    paths, focus = _paths_and_focus(app, words)
    if everything:
        paths += tuple(f"{app.workspace.root}/{each}" for each in selections.load(app).selections)
    _run(app, request=focus, target="selection", paths=paths, **options)


@_target("plan", "[TASK]...")
@_criteria
@click.option("--file", metavar="FILE", help="Review this plan, as @FILE does.")
def plan(app: App, words: Words, file: str | None, **options: Any) -> None:
    """Draft a plan for a task and review it, or review a written one."""
    if words and words[0].startswith("@") and not file:
        file, words = words[0][1:], words[1:]
    code = _read(app, file) if file else ""
    _run(app, request=" ".join(words), target="plan", code=code, **options)


@_target("goal", "[OBJECTIVE]...")
@_base
@_criteria
def goal(app: App, words: Words, **options: Any) -> None:
    """Review the changes against a goal; by default the last one."""
    _run(app, request=" ".join(words), target="goal", **options)


@_target("final", "[ANSWER]...")
@_base
def final(app: App, words: Words, **options: Any) -> None:
    """Review an answer against the changes; by default the agent's last."""
    _run(app, request=" ".join(words), target="final", **options)


@_target("analysis", "[FOCUS]...")
def analysis(app: App, words: Words, **options: Any) -> None:
    """Review the last analysis against the source as it is now."""
    _run(app, request=" ".join(words), target="analysis", **options)


@_target("pr", "[FOCUS]...")
@_base
@click.option("--github", is_flag=True, help="Add the pull request's state, checks and comments.")
@click.option("--draft-comments", is_flag=True, help="Write comments.md.")
@click.option("--post-comments", is_flag=True, help="Write comments.md and post it.")
@click.option(
    "--resolve-thread", "resolve_threads", multiple=True, metavar="ID", help="Resolve on GitHub."
)
@click.option("--draft-issue", is_flag=True, help="Write issue.md.")
@click.option("--create-issue", is_flag=True, help="Write issue.md and create the issue.")
@click.option("--label", "labels", multiple=True, metavar="A,B", help="The issue's labels.")
@click.option("--assignee", "assignees", multiple=True, metavar="A,B", help="Its assignees.")
@click.option("--milestone", default="", metavar="NAME", help="Its milestone.")
def pr(
    app: App, words: Words, base: str, mode: str, no_model: bool, output_format: str, **options: Any
) -> None:
    """Review this branch since it left the main one."""
    from kernforge.serial import to_data
    from kernforge_review import pull_request

    request = ReviewRequest(" ".join(words), "pr", mode, no_model=no_model, base=base)
    result = pull_request.review_pr(app, request, pull_request.Options(**options))
    if output_format == "json":
        data = to_data(result)
        echo_json(data.pop("review") | data)
    else:
        pull = result.pull_request
        about = [f"Pull request {pull.number}: {pull.title} ({pull.url})"] if pull else []
        done = [*about, *(f"Wrote {name}" for name in result.artifacts), *result.sent]
        _print(result.review, output_format, "".join(f"\n{plain(line)}" for line in done))
    for error in result.errors:
        echo(f"error: {plain(error)}", err=True)
    click.get_current_context().exit(2 if result.errors else int(not result.review.passed))


@review.command()
@click.argument("id", required=False)
@format_option("sarif")
@click.pass_obj
def show(app: App, id: str | None, output_format: str) -> None:
    """Show the last review, or one finding with its code."""
    from kernforge_review import recording, selections
    from kernforge_review.changes import present_lines
    from kernforge_review.reports import terminal

    if id is None or id == "latest":
        _print(recording.latest(app), output_format)
        return
    if output_format == "sarif":
        raise click.UsageError("SARIF is for a whole review: leave out the id")
    found = recording.finding_named(app, id)
    lines = present_lines(app.workspace.root, found.file) if found.line else ()
    code = plain(selections.numbered(lines, found.line - 6, found.line + 4))
    ways = f'kernforge -prompt "fix {found.id}", or kernforge review waive {found.id} --reason TEXT'
    text = "\n\n".join(filter(None, (terminal.finding(found), code)))
    emit(found, output_format, lambda _: terminal.with_next(text, ways if found.blocking else ""))


@review.command()
@click.argument("id")
@click.argument("more", nargs=-1, metavar="")
@_reason
@format_option()
@click.pass_obj
def waive(app: App, id: str, more: Words, reason: str, output_format: str) -> None:
    """Let a finding through the gate, with a reason."""
    _rule(app, id, "waived", reason and " ".join([reason, *more]), output_format)


@review.command()
@click.argument("id")
@click.argument("status", type=click.Choice(get_args(Triage)))
@click.argument("more", nargs=-1, metavar="")
@_reason
@format_option()
@click.pass_obj
def triage(app: App, id: str, status: Triage, more: Words, reason: str, output_format: str) -> None:
    """Settle a cross reviewer's finding, or reopen any with needs_user_decision."""
    _rule(app, id, status, reason and " ".join([reason, *more]), output_format)


@review.command()
@click.option("--require", is_flag=True, help="Also fail if a changed file was never reviewed.")
@_base
@format_option()
@click.pass_obj
def gate(app: App, require: bool, base: str, output_format: str) -> None:
    """Exit 1 if a review is stale or has an open blocker."""
    from kernforge_review import ledger
    from kernforge_review.reports import terminal

    result = ledger.strict_gate(app, base) if require else ledger.gate_of(app)
    emit(result, output_format, terminal.gate)
    click.get_current_context().exit(int(result.status in ("stale", "blocked")))


@review.command()
@format_option()
@click.pass_obj
def clear(app: App, output_format: str) -> None:
    """Forget what was reviewed, which opens the gate. Waivers stay."""
    from kernforge_review import ledger, recording
    from kernforge_review.reports import terminal

    recording.clear(app)
    emit(ledger.gate_of(app), output_format, terminal.gate)


def _run(app: App, output_format: str, **fields: Any) -> None:
    from kernforge_review import harness, ledger

    result = harness.review(app, ReviewRequest(**fields))
    state = ledger.gate_of(app)
    closed = result.passed and state.status in ("stale", "blocked")
    warning = plain(f"\nThe gate is {state.status}: {state.summary}") if closed else ""
    _print(result, output_format, warning)
    click.get_current_context().exit(int(not result.passed))


def _print(result: Review, output_format: str, more: str = "") -> None:
    from kernforge_review.reports import sarif, terminal

    if output_format == "sarif":
        echo(sarif.render(result))
    else:
        emit(result, output_format, lambda r: terminal.with_next(terminal.review(r) + more, r.next))


def _rule(app: App, id: str, resolution: Any, reason: str, output_format: str) -> None:
    from kernforge_review import ledger, recording
    from kernforge_review.reports import terminal

    found = recording.rule(app, id, resolution, reason)
    state = terminal.gate(ledger.gate_of(app))
    emit(found, output_format, lambda each: f"{terminal.finding(each)}\n\n{state}")


def _paths_and_focus(app: App, words: Words) -> tuple[Words, str]:
    """In `review tests matter most`, the first word is prose even if a folder has that name."""

    def exists(word: str) -> bool:
        name = re.sub(r":[\d-]+$", "", word.removeprefix("@")).replace("\\", "/")
        return os.path.exists(app.workspace.start / name)  # noqa: PTH110 - never raises

    def is_path(word: str) -> bool:
        return bool(re.search(r"[./\\]", word) if exists(word) else re.fullmatch(_PATH, word))

    count = len(words) if all(map(exists, words)) else len(list(takewhile(is_path, words)))
    return words[:count], " ".join(words[count:])


def _read(app: App, name: str) -> str:
    from kernforge import KernforgeError
    from kernforge.files import read_standard_input, read_text

    text = read_standard_input() if name == "-" else read_text(app.workspace.resolve(name))
    if not text.strip():
        raise KernforgeError(f"{'the input' if name == '-' else name} is empty")
    return text
