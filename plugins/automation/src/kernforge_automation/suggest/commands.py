"""`suggest`."""

from __future__ import annotations

from typing import get_args

import click
from click.shell_completion import CompletionItem

from kernforge.app import App
from kernforge.dashboard import announce, html_option
from kernforge.output import echo, emit, format_option, plain
from kernforge_automation.settings import Mode, SuggestSettings

_MODES = {
    "observe": "suggestions are shown only when you ask",
    "suggest": "`status` shows the most urgent, and accepting one gives its command",
    "confirm": "accepting a suggestion runs its command, if that is a safe one",
}
_all = click.option("--all", "everything", is_flag=True, help="Also those done or dismissed.")


def _ids(ctx: click.Context, _: object, typed: str) -> list[CompletionItem]:
    from kernforge_automation.suggest.board import shelf

    known = [each.suggestion for each in shelf(ctx.obj).all()] if isinstance(ctx.obj, App) else []
    return [CompletionItem(each.id, help=each.title) for each in known if each.id.startswith(typed)]


@click.group(invoke_without_command=True)
@_all
@format_option()
@click.pass_context
def suggest(ctx: click.Context, everything: bool, output_format: str) -> None:
    """Show the next steps worth taking, gathered from every plugin."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(listing, everything=everything, output_format=output_format)
    elif output_format == "json":
        ctx.default_map = {ctx.invoked_subcommand: {"output_format": "json"}}


@suggest.command("list")
@_all
@format_option()
@click.pass_obj
def listing(app: App, everything: bool, output_format: str) -> None:
    """Show the suggestions, most urgent first."""
    from kernforge_automation.suggest import board, views
    from kernforge_automation.suggest.model import ListRequest

    emit(board.listing(app, ListRequest(everything)), output_format, views.board_text)


@suggest.command()
@click.argument("id", shell_complete=_ids)
@format_option()
@click.pass_context
def accept(ctx: click.Context, id: str, output_format: str) -> None:
    """Take a suggestion. In confirm mode its command runs, if safe; exits 1 if that fails."""
    from kernforge_automation.suggest import answers, views

    def show(line: str) -> None:
        echo(plain(line), err=output_format == "json")

    answer = answers.accept(ctx.obj, id, show)
    emit(answer, output_format, views.answer_text)
    ctx.exit(int(answer.ran and answer.exit_code != 0))


@suggest.command()
@click.argument("id", shell_complete=_ids)
@format_option()
@click.pass_obj
def dismiss(app: App, id: str, output_format: str) -> None:
    """Hide a suggestion until something new speaks for it."""
    from kernforge_automation.suggest import answers, views

    emit(answers.dismiss(app, id), output_format, views.answer_text)


@suggest.command("mode")
@click.argument("mode", type=click.Choice(get_args(Mode), case_sensitive=False), required=False)
@format_option()
@click.pass_obj
def set_mode(app: App, mode: str | None, output_format: str) -> None:
    """Show or set how forward suggestions are."""
    if mode:
        app.settings.write("suggest.mode", mode, personal=True)
    current = app.settings.get(SuggestSettings).mode
    text = f"Mode {current}: {_MODES[current]}."
    if mode and mode != current:
        text += f"\n{plain(app.settings.value('suggest.mode').source)} overrides your choice."
    emit({"mode": current}, output_format, lambda _: f"{text}\n\nNext: kernforge suggest")


@suggest.command()
@html_option
@format_option()
@click.pass_obj
def dashboard(app: App, html: bool, output_format: str) -> None:
    """Show the signals beside the suggestions that they lead to."""
    from kernforge_automation.suggest import board, views
    from kernforge_automation.suggest.model import ListRequest

    found = board.listing(app, ListRequest(all=html))
    if not html:
        emit(found, output_format, views.dashboard_text)
        return
    announce(views.write_page(app, found), found, output_format)
