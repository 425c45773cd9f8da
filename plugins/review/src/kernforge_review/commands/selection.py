"""`open`, the `selection` hub with its older names, and the diffs."""

from __future__ import annotations

import copy
import sys
from typing import TYPE_CHECKING

import click
from attrs import evolve

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.output import emit, format_option, plain
from kernforge.redaction import redact
from kernforge.terminal import at_terminal, open_in_browser

if TYPE_CHECKING:
    from kernforge_review.diffs import Diff
    from kernforge_review.selections import Selection

Words = tuple[str, ...]

_LINES_SHOWN = 40
_OLDER_NAMES = ("use", "drop", "note", "tag", "clear", "diff", "edit")
_html = click.option(
    "--html/--no-html", default=None, help="Open it in the browser; the default on Windows."
)


@click.command("open")
@click.argument("file", type=click.Path(), metavar="FILE[:FIRST-LAST]")
@format_option()
@click.pass_obj
def open_file(app: App, file: str, output_format: str) -> None:
    """Select lines of a file, to review or edit them.

    With no range, a terminal shows the file to mark lines in. Elsewhere all of it is selected.
    """
    from kernforge_review import selections
    from kernforge_review.changes import present_lines

    chosen = selections.parse(app, file)
    if at_terminal() and output_format == "text" and not selections.has_range(file):
        from kernforge_review import viewer

        marked = viewer.choose(chosen.file, present_lines(app.workspace.root, chosen.file))
        if marked is None:
            click.echo("Closed, with no new selection.")
            return
        chosen = selections.Selection(chosen.file, *marked)
    with selections.editing(app) as stored:
        stored.add(chosen)
    _show(app, stored.current, output_format)


@click.group(invoke_without_command=True)
@format_option()
@click.pass_context
def selection(ctx: click.Context, output_format: str) -> None:
    """Show, annotate, diff or edit the selected lines."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(show, output_format=output_format, as_json=False)
    elif output_format == "json":
        ctx.default_map = {ctx.invoked_subcommand: {"output_format": "json"}}


selection.add_command(open_file)


@selection.command()
@format_option()
@click.pass_obj
def show(app: App, output_format: str) -> None:
    """Show the current selection."""
    from kernforge_review import selections

    if (stored := selections.load(app)).selections:
        _show(app, stored.current, output_format)
    else:
        _list(app, output_format)


@selection.command("list")
@format_option()
@click.pass_obj
def list_all(app: App, output_format: str) -> None:
    """List the selections."""
    _list(app, output_format)


@selection.command()
@click.argument("number", type=int)
@format_option()
@click.pass_obj
def use(app: App, number: int, output_format: str) -> None:
    """Make another selection the current one."""
    from kernforge_review import selections

    with selections.editing(app) as stored:
        stored.active = stored.index(number) + 1
    _show(app, stored.current, output_format)


@selection.command()
@click.argument("number", type=int)
@format_option()
@click.pass_obj
def drop(app: App, number: int, output_format: str) -> None:
    """Forget a selection."""
    from kernforge_review import selections

    with selections.editing(app) as stored:
        stored.drop(number)
    _list(app, output_format)


@selection.command()
@click.option("--all", "everything", is_flag=True, help="Forget them all.")
@format_option()
@click.pass_obj
def clear(app: App, output_format: str, everything: bool) -> None:
    """Forget the current selection."""
    from kernforge_review import selections

    with selections.editing(app) as stored:
        if everything:
            stored.selections, stored.active = [], 0
        elif stored.selections:
            stored.drop(stored.active)
    _list(app, output_format)


@click.command("clear-selections", hidden=True)
@format_option()
@click.pass_context
def clear_all(ctx: click.Context, output_format: str) -> None:
    """Forget every selection."""
    ctx.invoke(clear, output_format=output_format, everything=True)


@selection.command()
@click.argument("text", nargs=-1, required=True)
@format_option()
@click.pass_obj
def note(app: App, text: Words, output_format: str) -> None:
    """Give the current selection a note, which reviews and the agent read."""
    from kernforge_review import selections

    with selections.editing(app) as stored:
        stored.replace(evolve(stored.current, note=redact(" ".join(text).strip())))
    _list(app, output_format)


@selection.command()
@click.argument("tags", nargs=-1, required=True, metavar="TAG[,TAG]...")
@format_option()
@click.pass_obj
def tag(app: App, tags: Words, output_format: str) -> None:
    """Set the current selection's tags."""
    from kernforge_review import selections

    names = dict.fromkeys(filter(None, map(str.strip, ",".join(tags).split(","))))
    with selections.editing(app) as stored:
        stored.replace(evolve(stored.current, tags=tuple(names)))
    _list(app, output_format)


@selection.command()
@click.argument("task", nargs=-1, required=True)
@format_option()
@click.pass_context
def edit(ctx: click.Context, task: Words, output_format: str) -> None:
    """Have the agent change the selected lines, and no others."""
    from kernforge_review import assignment, selections

    app: App = ctx.obj
    chosen = selections.parse(app, f"{app.workspace.root}/{selections.load(app).current}")
    if (repl := app.plugins.commands.get("repl")) is None:
        raise KernforgeError("editing a selection needs the plugin agent, which is not loaded")
    request = f"Edit the selected code in {chosen}. The task: {' '.join(task)}"
    arguments = ["--prompt", request, "--format", output_format]
    with assignment.confined_to_the_selection(), repl.make_context("repl", arguments, ctx) as inner:
        repl.invoke(inner)


@selection.command("diff")
@_html
@format_option()
@click.pass_obj
def diff_selection(app: App, html: bool | None, output_format: str) -> None:
    """Show the uncommitted changes to the selected lines."""
    from kernforge_review import diffs

    _show_diff(diffs.of_selection(app, page=_wants_page(html, output_format)), output_format)


@click.command()
@click.argument("paths", nargs=-1, type=click.Path())
@click.option("--base", default="HEAD", metavar="REV", help="Compare with this revision.")
@_html
@format_option()
@click.pass_obj
def diff(app: App, paths: Words, base: str, html: bool | None, output_format: str) -> None:
    """Show the uncommitted changes, new files included."""
    from kernforge_review import diffs

    page = _wants_page(html, output_format)
    _show_diff(diffs.of_workspace(app, paths, base, page=page), output_format)


def commands() -> list[click.Command]:
    names = {f"{name}-selection": name for name in _OLDER_NAMES}
    names["selections"] = "list"
    aliases = {alias: copy.copy(selection.commands[name]) for alias, name in names.items()}
    for alias, command in aliases.items():
        command.name, command.hidden = alias, alias not in ("selections", "edit-selection")
    return [open_file, selection, diff, clear_all, *aliases.values()]


def _wants_page(html: bool | None, output_format: str) -> bool:
    by_default = sys.platform == "win32" and at_terminal() and output_format == "text"
    return by_default if html is None else html


def _show(app: App, chosen: Selection, output_format: str) -> None:
    from kernforge_review.changes import present_lines
    from kernforge_review.selections import numbered

    end = min(chosen.end, chosen.start + _LINES_SHOWN - 1)
    lines = [
        f"Selected {chosen}",
        chosen.note and f"Note: {chosen.note}",
        f"Tags: {', '.join(chosen.tags)}" if chosen.tags else "",
        numbered(present_lines(app.workspace.root, chosen.file), chosen.start, end),
        f"       ... and {chosen.end - end:,} more" if end < chosen.end else "",
        "Next: kernforge review selection",
    ]
    emit(chosen, output_format, lambda _: plain("\n".join(filter(None, lines))))


def _list(app: App, output_format: str) -> None:
    from kernforge_review import selections
    from kernforge_review.reports import terminal

    stored = selections.load(app)
    text = "Nothing is selected.\nNext: kernforge open FILE:FIRST-LAST"
    if stored.selections:
        text = terminal.selections(stored.selections, stored.active)
        text += "\nNext: kernforge review selection"
    emit({"selections": stored.selections, "active": stored.active}, output_format, lambda _: text)


def _show_diff(result: Diff, output_format: str) -> None:
    from pathlib import Path

    from kernforge_review.reports import terminal

    text = terminal.coloured(result.diff) if result.diff else "No changes."
    if result.page:
        shown = not at_terminal() or open_in_browser(Path(result.page))
        wrote = f"Wrote {plain(result.page)}"
        text = wrote if shown else f"{text}\n{wrote}"
    emit(result, output_format, lambda _: text)
