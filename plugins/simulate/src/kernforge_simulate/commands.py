"""`kernforge simulate`. A word that is no subcommand is taken for a profile's name."""

from __future__ import annotations

from typing import Any

import click

from kernforge import dashboard
from kernforge.app import App
from kernforge.output import emit, format_option


@click.command()
@click.argument("target", nargs=-1)
@click.option("--days", type=int, default=90, show_default=True, help="How far back to read.")
@format_option()
@click.pass_context
def _run(context: click.Context, target: tuple[str, ...], days: int, output_format: str) -> None:
    """Review the records about TARGET, or all records, through this profile."""
    from kernforge_simulate import report, simulation

    request = simulation.SimulateRequest(str(context.info_name), " ".join(target), days)
    emit(simulation.simulate(context.obj, request), output_format, report.simulation)


class _Profiles(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self.commands.get(cmd_name, _run)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        from click.shell_completion import CompletionItem

        from kernforge_simulate.simulation import profiles

        known = profiles(ctx.obj if isinstance(ctx.obj, App) else App()).values()
        items = [CompletionItem(each.name, help=each.question) for each in known]
        matching = [item for item in items if item.value.startswith(incomplete)]
        return [*matching, *super().shell_complete(ctx, incomplete)]


@click.group(
    "simulate",
    cls=_Profiles,
    invoke_without_command=True,
    subcommand_metavar="PROFILE [TARGET] | COMMAND",
)
@format_option()
@click.pass_context
def group(context: click.Context, output_format: str) -> None:
    """Review stored records through a defensive risk lens.

    PROFILE is tamper-surface, stealth-surface or forensic-blind-spot. Nothing is run or attacked.
    """
    if context.invoked_subcommand is None:
        context.invoke(status, output_format=output_format)


@group.command()
@format_option()
@click.pass_obj
def status(app: App, output_format: str) -> None:
    """Show the profiles and the newest runs."""
    from kernforge_simulate import report, simulation

    emit(simulation.listing(app, limit=5), output_format, report.listing)


@group.command("list")
@click.option(
    "--limit", type=click.IntRange(1), default=20, show_default=True, help="How many to list."
)
@format_option()
@click.pass_obj
def list_all(app: App, limit: int, output_format: str) -> None:
    """List runs, newest first."""
    from kernforge_simulate import report, simulation

    emit(simulation.listing(app, limit), output_format, report.listing)


@group.command()
@click.argument("id", default="latest")
@format_option()
@click.pass_obj
def show(app: App, id: str, output_format: str) -> None:
    """Show one run."""
    from kernforge_simulate import report, simulation

    emit(simulation.show(app, id), output_format, report.simulation)


@dashboard.commands(group, "simulate")
def overview(app: App) -> dashboard.Dashboard:
    """Show the standing risks by severity, signal and action."""
    from kernforge_simulate import report

    return report.dashboard(app)
