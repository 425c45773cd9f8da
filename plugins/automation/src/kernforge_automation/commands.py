"""`automation`, and its subcommands that manage the schedule."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click
from click.shell_completion import CompletionItem

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.output import emit, format_option, plain, table
from kernforge.storage import now

if TYPE_CHECKING:
    from kernforge_automation.model import Automation


def _ids(ctx: click.Context, _: object, typed: str) -> list[CompletionItem]:
    from kernforge_automation.schedule import shelf

    known = shelf(ctx.obj).all() if isinstance(ctx.obj, App) else []
    return [CompletionItem(each.id) for each in known if each.id.startswith(typed)]


def as_seconds(_: click.Context, __: object, text: str | None) -> int:
    from kernforge_automation.times import parse_interval

    return 0 if text is None else parse_interval(text)


Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
id_argument: Decorator = click.argument("id", shell_complete=_ids)


@click.group(invoke_without_command=True)
@format_option()
@click.pass_context
def automation(ctx: click.Context, output_format: str) -> None:
    """Run safe commands on a schedule, and report how they went."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(digest, output_format=output_format)
    elif output_format == "json":
        ctx.default_map = {ctx.invoked_subcommand: {"output_format": "json"}}


@automation.command()
@format_option()
@click.pass_obj
def digest(app: App, output_format: str) -> None:
    """Show every automation, and which are due, failed or paused. Runs nothing."""
    from kernforge_automation import digests, reports

    emit(digests.digest(app), output_format, reports.digest_text)


automation.add_command(
    click.Command("list", callback=digest.callback, params=digest.params, hidden=True)
)


@automation.command(
    context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]}
)
@click.argument("name")
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
@click.option("--every", callback=as_seconds, metavar="TIME", help="Such as 30m, 2h or 1d.")
@click.option("--hourly", is_flag=True, help="Short for --every 1h.")
@click.option("--daily", is_flag=True, help="Short for --every 1d.")
@format_option()
@click.pass_obj
def add(
    app: App,
    name: str,
    command: tuple[str, ...],
    every: int,
    hourly: bool,
    daily: bool,
    output_format: str,
) -> None:
    """Add an automation: `add recurring-verification --every 2h /verify`.

    With no schedule it runs only on `automation run`.
    """
    from kernforge_automation import daemon, schedule

    schedules = [each for each in (every, 3600 * hourly, 86_400 * daily) if each]
    if len(schedules) > 1:
        raise KernforgeError("give only one of --every, --hourly and --daily")
    added = schedule.add(app, name, command, sum(schedules))
    unwatched = schedules and not daemon.status(app).running
    _show(added, "Added", "daemon-start" if unwatched else f"run {added.id}", output_format)


@automation.command()
@id_argument
@format_option()
@click.pass_obj
def pause(app: App, id: str, output_format: str) -> None:
    """Keep an automation from falling due."""
    from kernforge_automation.schedule import set_paused

    paused = set_paused(app, id, True)
    _show(paused, "Paused", f"resume {paused.id}", output_format)


@automation.command()
@id_argument
@format_option()
@click.pass_obj
def resume(app: App, id: str, output_format: str) -> None:
    """Put a paused automation back on its schedule."""
    from kernforge_automation.schedule import set_paused

    _show(set_paused(app, id, False), "Resumed", "due", output_format)


@automation.command()
@id_argument
@format_option()
@click.pass_obj
def remove(app: App, id: str, output_format: str) -> None:
    """Delete an automation."""
    from kernforge_automation import schedule

    text = "Removed {}.\n\nNext: kernforge automation"
    emit(schedule.remove(app, id), output_format, lambda removed: text.format(removed.id))


@automation.command()
@format_option()
@click.pass_obj
def due(app: App, output_format: str) -> None:
    """Show the active automations whose time has passed."""
    from kernforge_automation import reports, schedule

    at = now()
    found = [each for each in schedule.listed(app) if each.is_due(at)]
    following = "kernforge automation run-due" if found else "kernforge automation"
    text = f"{reports.listing(found, at, 'Nothing is due.')}\n\nNext: {following}"
    emit({"automations": found, "next": following}, output_format, lambda _: text)


@automation.command("commands")
@format_option()
@click.pass_obj
def safe_commands(app: App, output_format: str) -> None:
    """List the commands and options that may run unattended."""
    from kernforge_automation.unattended import rules

    known = dict(sorted(rules(app).items()))
    rows = [(plain(name), plain(" ".join(options))) for name, options in known.items()]
    emit({"commands": known}, output_format, lambda _: table(("Command", "Options"), rows))


def _show(automation: Automation, verb: str, following: str, output_format: str) -> None:
    from kernforge_automation.reports import listing

    text = f"{verb} {automation.id}.\n\n{listing([automation], now())}"
    emit(automation, output_format, lambda _: f"{text}\n\nNext: kernforge automation {following}")
