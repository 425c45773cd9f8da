"""`source-scan` and its short form `scan`. Each command imports its work when it runs."""

from __future__ import annotations

import click

from kernforge_scan.commands import stored
from kernforge_scan.commands.run import run


class _WithAliases(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, "run" if cmd_name in ("scan", "start") else cmd_name)


@click.group(
    "source-scan",
    cls=_WithAliases,
    commands=[
        run,
        stored.list_findings,
        stored.show,
        stored.status,
        stored.revalidate,
        stored.explain,
    ],
    invoke_without_command=True,
)
@click.pass_context
def source_scan(ctx: click.Context) -> None:
    """Find bugs in driver source, and triage them. Alone, gives their status."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(stored.status)


scan = click.Command("scan", params=run.params, callback=run.callback, help=run.help)
