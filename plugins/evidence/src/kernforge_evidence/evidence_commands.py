"""`kernforge evidence`."""

from __future__ import annotations

from typing import Any

import click

from kernforge import dashboard
from kernforge.app import App
from kernforge.output import emit, format_option
from kernforge.records import EVIDENCE, SEVERITIES, Evidence
from kernforge_evidence import options


@click.group("evidence", invoke_without_command=True)
@format_option()
@click.pass_context
def group(context: click.Context, output_format: str) -> None:
    """Search what verification, fuzzing, snapshots and people have recorded."""
    if context.invoked_subcommand is None:
        context.invoke(search, output_format=output_format, query="")


@group.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--kind", default="note", help="What sort of record this is.")
@click.option("--category", default="", help="Such as driver, telemetry, unreal or memory-scan.")
@click.option("--subject", default="", help="The check or thing that it is about.")
@click.option("--outcome", default="", help="Policies act on failed, passed and resolved.")
@click.option("--severity", type=click.Choice(SEVERITIES, case_sensitive=False))
@click.option("--signal", default="", help="Such as signing, symbols or provider.")
@click.option("--risk", type=click.IntRange(0, 100), help="By default, from the severity.")
@click.option("--tag", "tags", multiple=True, help="May be repeated.")
@click.option("--artifact", "artifacts", multiple=True, help="A file; may be repeated.")
@format_option()
@click.pass_obj
def add(
    app: App, /, text: tuple[str, ...], severity: str | None, output_format: str, **fields: Any
) -> None:
    """Record an observation."""
    from kernforge_evidence import evidence, report

    request = evidence.AddRequest(" ".join(text), severity=severity or "", **fields)
    emit(evidence.add(app, request), output_format, report.added)


@group.command(context_settings=options.TAKES_QUERY)
@options.query_argument
@options.limit_option
@format_option()
@click.pass_obj
def search(app: App, query: str, limit: int, output_format: str) -> None:
    """Find evidence by filters and free text, best or newest first.

    The filters are category: outcome: kind: severity: signal: tag: artifact: subject: since:
    and "risk:>=N". In `severity:high,critical` either will do; `-tag:simulation` excludes.
    """
    from kernforge_evidence import evidence, report
    from kernforge_evidence.search import SearchRequest

    emit(evidence.search(app, SearchRequest(query, limit)), output_format, report.found)


@group.command()
@click.argument("id")
@format_option()
@click.pass_obj
def show(app: App, id: str, output_format: str) -> None:
    """Show one record in full. ID may be cut short, or be `latest`."""
    from kernforge_evidence import report
    from kernforge_evidence.search import one

    emit(Evidence.of(one(app.storage, EVIDENCE, id)), output_format, report.record)


@group.command("dashboard", context_settings=options.TAKES_QUERY)
@options.query_argument
@dashboard.html_option
@format_option()
@click.pass_obj
def show_dashboard(app: App, query: str, html: bool, output_format: str) -> None:
    """Show failures, high risks and active overrides at a glance."""
    from kernforge_evidence.dashboards import evidence_dashboard

    dashboard.show(app, "evidence", evidence_dashboard(app, query), output_format, html=html)


@group.command()
@click.option("--older-than", "days", type=click.IntRange(1, 36500), required=True, metavar="DAYS")
@options.dry_run_option
@format_option()
@click.pass_obj
def prune(app: App, days: int, dry_run: bool, output_format: str) -> None:
    """Delete old evidence. The audit trail of overrides stays."""
    from kernforge_evidence import evidence, report

    emit(evidence.prune(app, days, dry_run=dry_run), output_format, report.pruned)


group.add_command(options.recent_command(search))
group.add_command(options.import_command)
group.add_command(
    options.export_command("Write all evidence and memory as JSON Lines.", EVIDENCE, "memory")
)
