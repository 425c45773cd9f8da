"""`checkpoint`."""

from __future__ import annotations

import click

from kernforge.app import App
from kernforge.output import emit, format_option
from kernforge_policy.hook_commands import report
from kernforge_policy.settings import PolicySettings


@click.group(invoke_without_command=True)
@format_option()
@click.pass_context
def checkpoint(ctx: click.Context, output_format: str) -> None:
    """Save the workspace's files, compare with them later, or go back. Alone, it saves."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(create, output_format=output_format)


@checkpoint.command()
@click.argument("name", nargs=-1)
@format_option()
@click.pass_obj
def create(app: App, name: tuple[str, ...] | None, output_format: str) -> None:
    """Save every file that git does not ignore, tracked or not."""
    from kernforge_policy import checkpoints, reports
    from kernforge_policy.model import NewCheckpoint

    result = checkpoints.create(app, NewCheckpoint(" ".join(name or ())))
    emit(result, output_format, reports.checkpoint)


@checkpoint.command("list")
@click.option("--limit", type=click.IntRange(0), default=20, help="How many to show; 0 shows all.")
@format_option()
@click.pass_obj
def list_checkpoints(app: App, limit: int, output_format: str) -> None:
    """List the checkpoints, newest first."""
    from kernforge_policy import reports
    from kernforge_policy.shelf import Shelf

    every = Shelf(app).listed()
    listed = every[: limit or None]
    step = "diff" if listed else "create"
    result = {"checkpoints": listed, "total": len(every), "next": f"kernforge checkpoint {step}"}
    report(result, output_format, reports.checkpoints_text(listed, len(every)))


@checkpoint.command()
@click.argument("which", default="latest")
@click.argument("paths", nargs=-1)
@format_option()
@click.pass_obj
def diff(app: App, which: str, paths: tuple[str, ...], output_format: str) -> None:
    """Show what changed since a checkpoint. WHICH is an id, a name or latest."""
    from kernforge_policy import checkpoints, reports
    from kernforge_policy.model import CheckpointDiffRequest

    result = checkpoints.diff(app, CheckpointDiffRequest(which, paths))
    emit(result, output_format, reports.difference)


@checkpoint.command()
@click.argument("which", default="latest")
@click.argument("paths", nargs=-1)
@click.option("--remove-new", is_flag=True, help="Also remove files made since the checkpoint.")
@format_option()
@click.pass_obj
def rollback(
    app: App, which: str, paths: tuple[str, ...], remove_new: bool, output_format: str
) -> None:
    """Put files back as they were, after saving them as they are."""
    from kernforge_policy import checkpoints, reports
    from kernforge_policy.model import RollbackRequest

    result = checkpoints.rollback(app, RollbackRequest(which, paths, remove_new))
    emit(result, output_format, reports.rollback)


@checkpoint.command()
@click.argument("which")
@format_option()
@click.pass_obj
def drop(app: App, which: str, output_format: str) -> None:
    """Delete a checkpoint, and the copies that only it holds."""
    from kernforge_policy.shelf import Shelf

    dropped = Shelf(app).drop(which).id
    result = {"dropped": dropped, "next": "kernforge checkpoint list"}
    report(result, output_format, f"Dropped {dropped}.")


@checkpoint.command()
@click.argument("state", type=click.Choice(["on", "off"], case_sensitive=False), required=False)
@format_option()
@click.pass_obj
def auto(app: App, state: str | None, output_format: str) -> None:
    """Show or set whether every PreEdit event takes a checkpoint."""
    if state:
        app.settings.write("auto_checkpoint_edits", str(state == "on"), personal=True)
    on = app.settings.get(PolicySettings).auto_checkpoint_edits
    result = {"auto_checkpoint_edits": on, "next": "kernforge checkpoint list"}
    report(result, output_format, f"Checkpoints before edits are {'on' if on else 'off'}.")
