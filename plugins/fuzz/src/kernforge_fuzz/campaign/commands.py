"""The `fuzz-campaign` command."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from kernforge.app import App
from kernforge.output import counted, emit, format_option
from kernforge_fuzz.commands import (
    announce_execution,
    defines_option,
    include_option,
    limit_option,
    run_argument,
)
from kernforge_fuzz.requests import MAX_SECONDS, CampaignRequest, StatusRequest

if TYPE_CHECKING:
    from kernforge_fuzz.campaign.model import Campaign
    from kernforge_fuzz.campaign.operations import Campaigns

_SHOWN_GAPS = 10


def _render(campaign: Campaign) -> str:
    from kernforge_fuzz.report import Table, render

    results = {r.run_id: (r.status, f"{r.executions:,}") for r in campaign.native_results}
    targets = [
        (t.function, t.role, *results.get(t.run_id, ("planned", "")), t.run_id)
        for t in campaign.seed_targets
    ]
    findings = [
        (f.status, f.crash_class, f.source_anchor, f.duplicate_count + 1, f.suspected_invariant)
        for f in campaign.findings
    ]
    gaps = [(gap.function, gap.file, gap.reason) for gap in campaign.coverage_gaps]
    taken = [
        (
            each.path,
            each.kind,
            ", ".join(f"{name} {v}" for name, v in (*each.facts.items(), *each.percent.items())),
        )
        for each in campaign.run_artifacts
    ]
    waiting = sum(not target.done for target in campaign.seed_targets)
    return render(
        {
            f"Campaign {campaign.id}": [
                f"{campaign.name}: {campaign.status}; {counted(waiting, 'target')} waiting, "
                f"{counted(len(campaign.seed_artifacts), 'seed')} promoted"
            ],
            "Targets": [Table(("function", "role", "result", "inputs", "run"), targets)],
            "Findings": [Table(("status", "class", "where", "seen", "what happened"), findings)],
            f"Coverage gaps ({len(gaps)})": [
                Table(("function", "file", "why"), gaps[:_SHOWN_GAPS])
            ],
            "Ingested": [Table(("file", "kind", "figures"), taken)],
            "Files": list(campaign.artifacts.values()),
            "Next": campaign.next_steps,
        }
    )


def _render_list(listed: Campaigns) -> str:
    from kernforge_fuzz.report import Table, render

    rows = [
        (c.id, c.name, c.status, len(c.seed_targets), len(c.findings)) for c in listed.campaigns
    ]
    table = Table(("campaign", "name", "status", "targets", "findings"), rows)
    return render(
        {"Campaigns": [table if rows else "There is none yet."], "Next": listed.next_steps}
    )


@click.group("fuzz-campaign", invoke_without_command=True)
@format_option()
@click.pass_context
def fuzz_campaign(ctx: click.Context, output_format: str) -> None:
    """Fuzz the most input-facing functions together, and track what is found."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(status, output_format=output_format, as_json=False)


@fuzz_campaign.command()
@format_option()
@click.pass_obj
def status(app: App, output_format: str) -> None:
    """Show the latest campaign and its next step."""
    from kernforge_fuzz.campaign import operations

    listed = operations.status(app, StatusRequest(limit=1))
    emit(
        listed,
        output_format,
        lambda it: _render(it.campaigns[0]) if it.campaigns else _render_list(it),
    )


@fuzz_campaign.command()
@click.option("--name", default="", help="The campaign. By default the latest, or a new one.")
@click.option(
    "--seconds",
    type=click.IntRange(1, MAX_SECONDS),
    default=60,
    show_default=True,
    help="The budget for all targets.",
)
@click.option(
    "--limit", type=click.IntRange(1), default=8, show_default=True, help="How many ranked targets."
)
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(0),
    default=0,
    help="Fuzzers at a time. One for each core by default.",
)
@click.option(
    "--native/--no-native",
    "execute",
    default=True,
    help="Compile and execute the workspace's code.",
)
@defines_option
@include_option
@format_option()
@click.pass_obj
def run(app: App, /, output_format: str, **options: Any) -> None:
    """Promote seeds and fuzz the ranked targets, or go on with an unfinished pass."""
    from kernforge_fuzz.campaign import operations

    request = CampaignRequest(**options)
    if request.execute:
        announce_execution()
    emit(operations.run(app, request), output_format, _render)


@fuzz_campaign.command()
@click.argument("name", default="")
@defines_option
@include_option
@format_option()
@click.pass_obj
def new(
    app: App, name: str, defines: tuple[str, ...], include_dirs: tuple[str, ...], output_format: str
) -> None:
    """Start another campaign."""
    from kernforge_fuzz.campaign import operations

    emit(operations.create(app, name, defines, include_dirs), output_format, _render)


@fuzz_campaign.command("list")
@limit_option
@format_option()
@click.pass_obj
def list_(app: App, limit: int, output_format: str) -> None:
    """List campaigns, newest first."""
    from kernforge_fuzz.campaign import operations

    emit(operations.status(app, StatusRequest(limit=limit)), output_format, _render_list)


@fuzz_campaign.command()
@run_argument
@format_option()
@click.pass_obj
def show(app: App, id: str, output_format: str) -> None:
    """Show a campaign."""
    from kernforge_fuzz.campaign import operations

    emit(operations.load(app, id), output_format, _render)


@fuzz_campaign.command()
@click.argument("paths", nargs=-1, required=True)
@format_option()
@click.pass_obj
def ingest(app: App, paths: tuple[str, ...], output_format: str) -> None:
    """Add logs, coverage, sanitizer reports, dumps or verifier output to the latest campaign."""
    from kernforge_fuzz.campaign import operations

    emit(
        operations.ingest_files(app, [app.workspace.resolve(each) for each in paths]),
        output_format,
        _render,
    )
