"""`kernforge session`. Away from the prompt it acts on the newest session, or that of -resume."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kernforge.dashboard import announce, as_text, html_option, table_text
from kernforge.errors import KernforgeError
from kernforge.output import echo_json, emit, format_option, plain
from kernforge_agent.commands.jobs import jobs
from kernforge_agent.commands.overview import status
from kernforge_agent.commands.passing import export_file, pass_bench, pass_session

if TYPE_CHECKING:
    from kernforge_agent.workbench import Workbench

Words = tuple[str, ...]
_note = click.argument("note", nargs=-1)
_everywhere = click.option("--all", "everywhere", is_flag=True, help="In every workspace.")
_limit = click.option("--limit", type=click.IntRange(1), default=20, help="How many to show.")


@click.group(invoke_without_command=True, commands=[status, jobs])
@format_option()
@click.pass_context
def session(ctx: click.Context, output_format: str) -> None:
    """List, inspect, recover, audit and hand off sessions."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(status, output_format=output_format)


@session.command("list")
@_everywhere
@_limit
@format_option()
@pass_bench
def list_all(bench: Workbench, everywhere: bool, limit: int, output_format: str) -> None:
    """List the sessions, newest first."""
    from kernforge_agent.sessions import history

    found = history.find(bench.base, everywhere=everywhere, limit=limit)
    emit(found, output_format, history.found_text)


@session.command()
@click.argument("words", nargs=-1, required=True)
@_everywhere
@_limit
@format_option()
@pass_bench
def search(
    bench: Workbench, words: Words, everywhere: bool, limit: int, output_format: str
) -> None:
    """List the sessions that mention every word."""
    from kernforge_agent.sessions import history

    found = history.find(bench.base, words, everywhere=everywhere, limit=limit)
    emit(found, output_format, history.found_text)


@session.command()
@format_option()
@pass_session
def tasks(bench: Workbench, output_format: str) -> None:
    """Show the task graph."""
    from kernforge_agent.sessions.board import lent_tasks, task_table

    graph = [*bench.session.tasks, *lent_tasks(bench.app)]
    listing = task_table("", graph, "No tasks.")
    emit({"tasks": graph}, output_format, lambda _: table_text(listing))


@session.command()
@html_option
@format_option()
@pass_session
def dashboard(bench: Workbench, html: bool, output_format: str) -> None:
    """Show tasks, changes, jobs, artifacts and recent events in one view."""
    from kernforge_agent.sessions import board

    built = board.build(bench.app, bench.session)
    if not html:
        emit(built, output_format, as_text)
        return
    announce(Path(board.write_page(bench.app, bench.session, built)), built, output_format)


@session.group(invoke_without_command=True)
@format_option()
@click.pass_context
def events(ctx: click.Context, output_format: str) -> None:
    """Print or export what happened, as JSON Lines."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(tail, output_format=output_format)


@events.command()
@click.argument("count", type=click.IntRange(1), default=20)
@format_option()
@pass_session
def tail(bench: Workbench, count: int, output_format: str) -> None:
    """Print the last events."""
    from kernforge_agent.sessions.history import json_lines

    last = bench.session.events[-count:]
    if output_format == "json":
        echo_json({"session": bench.session.id, "events": last})
    else:
        click.echo(json_lines(bench.session, last), nl=False)


@events.command()
@export_file(".kernforge/events")
@format_option()
@pass_session
def export(bench: Workbench, file: str | None, output_format: str) -> None:
    """Write every event, by default to .kernforge/events."""
    from kernforge_agent.sessions.history import export_events

    files = export_events(bench.app, bench.session, file)
    emit({"files": files}, output_format, lambda _: plain(f"Wrote {' and '.join(files)}"))


@session.command()
@_note
@format_option()
@pass_session
def continuity(bench: Workbench, note: Words, output_format: str) -> None:
    """Write what is needed to pick the work up again."""
    from kernforge_agent.sessions import continuity

    emit(continuity.write(bench.app, bench.session, " ".join(note)), output_format, continuity.text)


def _execute_safe(ctx: click.Context, _: object, typed: str) -> list[str]:
    return ["execute-safe"] if "execute-safe".startswith(typed) else []


def _import_or_file(ctx: click.Context, parameter: click.Parameter, typed: str) -> list[Any]:
    if typed and "import".startswith(typed):
        return ["import"]
    return click.Path().shell_complete(ctx, parameter, typed)


@session.command()
@click.argument("note", nargs=-1, metavar="[execute-safe] [NOTE]...", shell_complete=_execute_safe)
@format_option()
@pass_session
def recover(bench: Workbench, note: Words, output_format: str) -> None:
    """Diagnose the last failure and plan the way out; execute-safe takes the safe steps."""
    from kernforge_agent.sessions import recovery

    execute = note[:1] == ("execute-safe",)
    runbook = recovery.write(bench.app, bench.session, " ".join(note[execute:]), execute=execute)
    emit(runbook, output_format, recovery.text)
    click.get_current_context().exit(int(runbook.failed))


@session.command()
@_note
@format_option()
@pass_session
def audit(bench: Workbench, note: Words, output_format: str) -> None:
    """Check whether the work is finished. Exits 1 if something blocks it."""
    from kernforge_agent.sessions import audit

    result = audit.write(bench.app, bench.session, " ".join(note))
    emit(result, output_format, audit.text)
    click.get_current_context().exit(int(not result.ready))


@session.command()
@click.argument("note", nargs=-1, metavar="[NOTE... | import FILE]", shell_complete=_import_or_file)
@format_option()
@pass_session
def handoff(bench: Workbench, note: Words, output_format: str) -> None:
    """Write a manifest for another agent or a person, or import what one sent back."""
    from kernforge_agent.sessions import handoff, handoff_import

    if note[:1] != ("import",):
        emit(handoff.write(bench.app, bench.session, " ".join(note)), output_format, handoff.text)
        return
    if len(note) == 1:
        raise KernforgeError("name the file to import: JSON, Markdown or a handoff manifest")
    path = bench.app.workspace.resolve(" ".join(note[1:]))
    emit(handoff_import.merge(bench.app, bench.session, path), output_format, handoff_import.text)
