"""`override`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from kernforge.app import App
from kernforge.dashboard import table_text
from kernforge.output import format_option
from kernforge_policy.hook_commands import report

if TYPE_CHECKING:
    from kernforge_policy.overrides import Override


@click.group(invoke_without_command=True)
@format_option()
@click.pass_context
def override(ctx: click.Context, output_format: str) -> None:
    """Lift a rule for a few hours, on the record."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(override_status, output_format=output_format)


def _report_overrides(listed: Sequence[Override], title: str, output_format: str) -> None:
    from kernforge_policy.reports import overrides_table

    result = {"overrides": listed, "next": "kernforge hooks check PreGitPush"}
    report(result, output_format, table_text(overrides_table(listed, title, "None.")))


@override.command("status")
@format_option()
@click.pass_obj
def override_status(app: App, output_format: str) -> None:
    """List the overrides that have not expired."""
    from kernforge_policy import overrides

    _report_overrides(overrides.active(app), "Active overrides", output_format)


@override.command("add")
@click.argument("rule")
@click.argument("hours", type=float)
@click.argument("reason", nargs=-1, required=True)
@format_option()
@click.pass_obj
def override_add(
    app: App, rule: str, hours: float, reason: tuple[str, ...], output_format: str
) -> None:
    """Lift RULE (or several, as a,b) in this workspace for HOURS."""
    from kernforge_policy import overrides

    added = overrides.add(app, rule.split(","), hours, " ".join(reason))
    _report_overrides(added, "Added", output_format)


@override.command("clear")
@click.argument("which")
@format_option()
@click.pass_obj
def override_clear(app: App, which: str, output_format: str) -> None:
    """End an override early. WHICH is its id, its rule's id, latest or all."""
    from kernforge_policy import overrides

    _report_overrides(overrides.clear(app, which), "Cleared", output_format)
