"""`kernforge investigate`."""

from __future__ import annotations

import click

from kernforge import dashboard
from kernforge.app import App
from kernforge.output import echo, emit, format_option, plain


@click.group("investigate", invoke_without_command=True)
@format_option()
@click.pass_context
def group(context: click.Context, output_format: str) -> None:
    """Take read-only snapshots of a Windows machine, and compare them."""
    if context.invoked_subcommand is None:
        context.invoke(status, output_format=output_format)


@group.command()
@format_option()
@click.pass_obj
def status(app: App, output_format: str) -> None:
    """Show the active investigation, or the presets."""
    from kernforge_investigate import report, session

    emit(session.status(app), output_format, report.status)


def _presets(context: click.Context, _: object, typed: str) -> list[str]:
    from kernforge_investigate.presets import presets

    known = presets(context.obj if isinstance(context.obj, App) else App())
    return [preset.name for preset in known if preset.name.startswith(typed)]


@group.command()
@click.argument("preset", shell_complete=_presets)
@click.argument("target", nargs=-1)
@format_option()
@click.pass_obj
def start(app: App, preset: str, target: tuple[str, ...], output_format: str) -> None:
    """Start an investigation of a driver, process or provider.

    PRESET is driver-visibility, process-visibility, provider-visibility or platform-security.
    """
    from kernforge_investigate import report, session

    emit(session.start(app, preset, " ".join(target)), output_format, report.session)


@group.command()
@click.argument("target", nargs=-1)
@click.option("--preset", default="", help="By default, that of the active investigation.")
@click.option("-o", "--output", metavar="FILE", help="Also export the snapshot to this file.")
@format_option()
@click.pass_obj
def snapshot(
    app: App, target: tuple[str, ...], preset: str, output: str | None, output_format: str
) -> None:
    """Record the machine's state now."""
    from kernforge_investigate import report, session, transfer

    result = session.take_snapshot(app, session.SnapshotRequest(" ".join(target), preset))
    emit(result, output_format, report.captured)
    if output:
        path = transfer.export(app, result.id, app.workspace.resolve(output)).path
        echo(plain(f"Wrote {path}"), err=True)


@group.command()
@click.argument("text", nargs=-1, required=True)
@format_option()
@click.pass_obj
def note(app: App, text: tuple[str, ...], output_format: str) -> None:
    """Add a note to the active investigation."""
    from kernforge_investigate import report, session

    emit(session.note(app, " ".join(text)), output_format, report.noted)


@group.command()
@click.argument("summary", nargs=-1)
@format_option()
@click.pass_obj
def stop(app: App, summary: tuple[str, ...], output_format: str) -> None:
    """End the active investigation. Its summary and notes go into memory."""
    from kernforge_investigate import report, session

    emit(session.stop(app, " ".join(summary)), output_format, report.session)


@group.command("list")
@click.option(
    "--limit",
    type=click.IntRange(1),
    default=20,
    show_default=True,
    help="How many of each to list.",
)
@format_option()
@click.pass_obj
def list_all(app: App, limit: int, output_format: str) -> None:
    """List investigations and snapshots, newest first."""
    from kernforge_investigate import report, session

    emit(session.listing(app, limit), output_format, report.listing)


@group.command()
@click.argument("id", default="latest")
@click.option("--probe", metavar="NAME", help="List everything that this probe saw.")
@format_option()
@click.pass_obj
def show(app: App, id: str, probe: str | None, output_format: str) -> None:
    """Show an investigation or a snapshot."""
    from kernforge_investigate import journal, report, session

    if probe:
        emit(report.reading_of(journal.snapshot(app, id), probe), output_format, report.reading)
    elif isinstance(result := session.show(app, id), session.Session):
        emit(result, output_format, report.session)
    else:
        emit(result, output_format, report.captured)


@group.command()
@click.argument("before", default="")
@click.argument("after", default="latest")
@format_option()
@click.pass_obj
def diff(app: App, before: str, after: str, output_format: str) -> None:
    """Show what changed between two snapshots; by default, the newest two."""
    from kernforge_investigate import compare, report

    emit(compare.diff(app, compare.DiffRequest(before, after)), output_format, report.difference)


@group.command()
@click.argument("id", default="latest")
@click.option("-o", "--output", metavar="FILE", help="By default, under .kernforge/exports.")
@format_option()
@click.pass_obj
def export(app: App, id: str, output: str | None, output_format: str) -> None:
    """Write a snapshot to a file, to import on another machine."""
    from kernforge_investigate import report, transfer

    path = app.workspace.resolve(output) if output else None
    emit(transfer.export(app, id, path), output_format, report.exported)


@group.command("import")
@click.argument("file")
@format_option()
@click.pass_obj
def import_file(app: App, file: str, output_format: str) -> None:
    """Add a snapshot that was exported on another machine."""
    from kernforge_investigate import report, transfer

    emit(transfer.import_file(app, app.workspace.resolve(file)), output_format, report.captured)


@dashboard.commands(group, "investigate")
def overview(app: App) -> dashboard.Dashboard:
    """Show investigations by preset, and their failures by category and severity."""
    from kernforge_investigate import report

    return report.dashboard(app)
