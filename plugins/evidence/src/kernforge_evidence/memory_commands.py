"""`kernforge memory`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from kernforge import dashboard
from kernforge.app import App
from kernforge.output import emit, format_option
from kernforge_evidence import evidence_commands, options

if TYPE_CHECKING:
    from kernforge_evidence.memory import Adjustment


@click.group("memory", invoke_without_command=True)
@format_option()
@click.pass_context
def group(context: click.Context, output_format: str) -> None:
    """Keep and recall lessons, conclusions and recurring failures."""
    if context.invoked_subcommand is None:
        context.invoke(search, output_format=output_format, query="")


@group.command()
@click.argument("text", nargs=-1, required=True)
@click.option(
    "--importance",
    type=click.Choice(["low", "medium", "high"], case_sensitive=False),
    default="medium",
)
@click.option(
    "--trust",
    type=click.Choice(["tentative", "confirmed"], case_sensitive=False),
    default="tentative",
)
@click.option("--category", "categories", multiple=True, help="May be repeated, as may the rest.")
@click.option("--signal", "signals", multiple=True)
@click.option("--tag", "tags", multiple=True)
@click.option("--artifact", "artifacts", multiple=True)
@format_option()
@click.pass_obj
def add(app: App, /, text: tuple[str, ...], output_format: str, **fields: Any) -> None:
    """Remember a note or a decision."""
    from kernforge_evidence import memory, report

    request = memory.NoteRequest(" ".join(text), **fields)
    emit(memory.add(app, request), output_format, report.saved)


@group.command()
@click.argument("words", nargs=-1, required=True, metavar="[KIND] TEXT [EVIDENCE]")
@click.option("--domain", default="", help="The area that the lesson is about.")
@format_option()
@click.pass_obj
def learn(app: App, words: tuple[str, ...], domain: str, output_format: str) -> None:
    """Keep a lesson. KIND is failure, pattern, gotcha or preference."""
    from kernforge_evidence import memory, report
    from kernforge_evidence.remembered import LESSON_KINDS

    if len(words) > 3:
        raise click.UsageError("Put the lesson in quotes, and its evidence too.")
    if len(words) == 1 and words[0].lower() in LESSON_KINDS:
        raise click.UsageError("The lesson's text is missing.")
    kind, text, *proof = words if len(words) > 1 else ("lesson", *words)
    request = memory.LearnRequest(text, kind, "".join(proof), domain)
    emit(memory.learn(app, request), output_format, report.saved)


@group.command()
@click.argument("words", nargs=-1)
@options.limit_option
@click.option("--all", "everything", is_flag=True, help="Also notes and recurring failures.")
@format_option()
@click.pass_obj
def recall(app: App, /, words: tuple[str, ...], output_format: str, **fields: Any) -> None:
    """Show the lessons that bear on some words, or those that matter most."""
    from kernforge_evidence import memory, report

    request = memory.RecallRequest(" ".join(words), **fields)
    emit(memory.recall(app, request), output_format, report.lessons)


@group.command(context_settings=options.TAKES_QUERY)
@options.query_argument
@options.limit_option
@format_option()
@click.pass_obj
def search(app: App, query: str, limit: int, output_format: str) -> None:
    """Find memories by filters and free text, best or newest first.

    The filters are importance: trust: category: outcome: kind: severity: signal: tag: artifact:
    failure: since: and "risk:>=N". In `kind:gotcha,failure` either will do; `-tag:x` excludes.
    """
    from kernforge_evidence import memory, report
    from kernforge_evidence.search import SearchRequest

    result = memory.search(app, SearchRequest(query, limit), private=True)
    emit(result, output_format, report.memories)


@group.command()
@click.argument("id")
@format_option()
@click.pass_obj
def show(app: App, id: str, output_format: str) -> None:
    """Show one memory in full. ID may be cut short, or be `latest`."""
    from kernforge_evidence import memory, report

    emit(memory.show(app, id), output_format, report.record)


def _adjusting(adjustment: Adjustment, help: str) -> None:
    @group.command(adjustment, help=help)
    @click.argument("id")
    @format_option()
    @click.pass_obj
    def adjust(app: App, id: str, output_format: str) -> None:
        from kernforge_evidence import memory, report

        emit(memory.adjust(app, id, adjustment), output_format, report.saved)


_adjusting("promote", "Raise a memory's importance by one step.")
_adjusting("demote", "Lower a memory's importance by one step.")
_adjusting("confirm", "Mark a memory as checked and true.")
_adjusting("tentative", "Mark a memory as not yet checked.")


@group.command()
@click.argument("id")
@format_option()
@click.pass_obj
def forget(app: App, id: str, output_format: str) -> None:
    """Delete one memory."""
    from kernforge_evidence import memory, report

    emit(memory.forget(app, id), output_format, report.forgotten)


@group.command()
@options.dry_run_option
@format_option()
@click.pass_obj
def prune(app: App, dry_run: bool, output_format: str) -> None:
    """Delete stale memories, by .kernforge/memory-policy.json."""
    from kernforge_evidence import report, retention

    emit(retention.prune(app, dry_run=dry_run), output_format, report.pruned)


@group.command("dashboard", context_settings=options.TAKES_QUERY)
@options.query_argument
@dashboard.html_option
@format_option()
@click.pass_obj
def show_dashboard(app: App, query: str, html: bool, output_format: str) -> None:
    """Show what has been learned, by importance, trust and artifact."""
    from kernforge_evidence.dashboards import memory_dashboard

    dashboard.show(app, "memory", memory_dashboard(app, query), output_format, html=html)


group.add_command(options.recent_command(search))
group.add_command(options.import_command)
group.add_command(options.export_command("Write all memory as JSON Lines.", "memory"))

# The original Kernforge reaches evidence as `/memory evidence`.
_reading = [evidence_commands.group.commands[name] for name in ("search", "show")]
group.add_command(click.Group("evidence", _reading, help="The same as under `kernforge evidence`."))
