"""`source-scan list`, `show`, `status`, `revalidate` and `explain`."""

from __future__ import annotations

from functools import partial
from typing import Any, get_args

import click

from kernforge.app import App
from kernforge.output import emit, format_option
from kernforge_scan.commands import options
from kernforge_scan.workflow.model import ListRequest, ShowRequest, Verdict


@click.command("list")
@options.listed("--status", metavar="A,B", help="Show only findings with these statuses.")
@options.selection
@format_option()
@click.pass_obj
def list_findings(app: App, /, output_format: str, **fields: Any) -> None:
    """List the stored findings, worst first."""
    from kernforge_scan.formats import stored
    from kernforge_scan.workflow import triage

    emit(triage.list_findings(app, ListRequest(**fields)), output_format, stored.listing)


@click.command()
@click.argument("id", default="latest", metavar="[ID|latest]")
@format_option()
@click.pass_obj
def show(app: App, id: str, output_format: str) -> None:
    """Show one finding, with its path and history.

    The start of an ID is enough. `latest` is the worst finding of the newest scan.
    """
    from kernforge_scan.formats import stored
    from kernforge_scan.workflow import sources, triage

    render = partial(stored.shown, sources=sources.Sources(app.workspace.root))
    emit(triage.show(app, ShowRequest(id)), output_format, render)


@click.command()
@format_option()
@click.pass_obj
def status(app: App, output_format: str) -> None:
    """Count the stored findings, and list the newest runs."""
    from kernforge_scan.formats import stored
    from kernforge_scan.workflow import triage

    emit(triage.status(app), output_format, stored.status)


@click.command()
@click.argument("id", metavar="ID|latest")
@click.option(
    "--verdict",
    type=click.Choice(get_args(Verdict), case_sensitive=False),
    help="Record this status, with no scan.",
)
@click.option("--reason", default="", help="Why. A false positive needs one.")
@format_option()
@click.pass_obj
def revalidate(app: App, id: str, verdict: Verdict | None, reason: str, output_format: str) -> None:
    """Scan a finding's code again, or record a verdict on it."""
    from kernforge_scan.formats import stored
    from kernforge_scan.workflow import triage

    emit(triage.revalidate(app, id, verdict, reason), output_format, stored.verdict)


@click.command()
@click.argument("name", default="", metavar="[SLUG|CLASS]")
@format_option()
@click.pass_obj
def explain(app: App, name: str, output_format: str) -> None:
    """Explain a rule, or list them all."""
    from kernforge_scan.formats import stored
    from kernforge_scan.workflow import explaining

    emit(explaining.explain(app, name), output_format, partial(stored.explanation, brief=not name))
