"""`verify` and `set-auto-verify`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.dashboard import html_option, show
from kernforge.files import write_atomic
from kernforge.groups import CommandGroup
from kernforge.output import echo, emit, format_option, plain, table
from kernforge.terminal import at_terminal
from kernforge_verify.settings import TOOLS, ToolSettings

if TYPE_CHECKING:
    from kernforge_verify.model import Run


@click.group(cls=CommandGroup, default="run")
def verify() -> None:
    """Plan and run the builds, tests and checks that a change calls for.

    `kernforge verify [FILES] [--full] [--plan]` is short for `kernforge verify run ...`.
    """


def _show(run: Run, output_format: str, *, output: bool = False) -> None:
    from kernforge_verify import junit, reports

    if output_format == "junit":
        echo(junit.junit(run))
    else:
        emit(run, output_format, lambda _: reports.run_text(run, output=output))


@verify.command("run")
@click.argument("files", nargs=-1)
@click.option("--full", is_flag=True, help="Every step, whatever has changed.")
@click.option("--plan", is_flag=True, help="Show the steps, and run none.")
@click.option("--base", default="", metavar="REV", help="Take the files changed since this commit.")
@click.option("--skip", multiple=True, metavar="LABEL", help="Leave out steps; * is a wildcard.")
@click.option("--fail-fast", is_flag=True, help="Stop at the first failure.")
@click.option("--timeout", type=click.IntRange(1), metavar="SECONDS", help="For each command.")
@click.option("--junit", "report", type=Path, metavar="FILE", help="Also write JUnit XML.")
@click.option("-q", "--quiet", is_flag=True, help="Do not stream the commands' output.")
@format_option("junit")
@click.pass_obj
def run_steps(
    app: App,
    files: tuple[str, ...],
    full: bool,
    plan: bool,
    base: str,
    skip: tuple[str, ...],
    fail_fast: bool,
    timeout: int | None,
    report: Path | None,
    quiet: bool,
    output_format: str,
) -> None:
    """Verify FILES: by default the uncommitted and unpushed ones.

    Exits 1 if a step failed or could not run.
    """
    from kernforge_verify import junit, reports, runner
    from kernforge_verify.model import VerifyRequest

    request = VerifyRequest(
        files,
        "full" if full else "adaptive",
        base,
        skip,
        execute=not plan,
        fail_fast=fail_fast,
        timeout_seconds=timeout or 0,
    )
    interactive = at_terminal(err=True)
    run = runner.verify(app, request, reports.Terminal(quiet=quiet, interactive=interactive))
    _show(run, output_format)
    if report:
        write_atomic(app.workspace.resolve(report), junit.junit(run) + "\n")
    click.get_current_context().exit(int(run.status in ("failed", "incomplete")))


@verify.command("show")
@click.argument("run", default="latest")
@format_option("junit")
@click.pass_obj
def show_run(app: App, run: str, output_format: str) -> None:
    """Show an earlier run, with its failures' output."""
    from kernforge_verify import history

    _show(history.get(app, run), output_format, output=True)


@verify.command("history")
@click.option(
    "--limit", type=click.IntRange(1), default=10, show_default=True, help="How many to list."
)
@click.option("--tag", "tags", multiple=True, help="Only runs with this tag or category.")
@format_option()
@click.pass_obj
def list_runs(app: App, limit: int, tags: tuple[str, ...], output_format: str) -> None:
    """List earlier runs, newest first."""
    from kernforge_verify import history, reports
    from kernforge_verify.model import HistoryRequest

    emit(history.recent(app, HistoryRequest(limit, tags)), output_format, reports.history_text)


@verify.command()
@html_option
@format_option()
@click.pass_obj
def dashboard(app: App, html: bool, output_format: str) -> None:
    """Trends, and the steps that fail most often."""
    from kernforge_verify import reports

    show(app, "verify", reports.dashboard(app), output_format, html=html)


@verify.command()
@format_option()
@click.pass_obj
def init(app: App, output_format: str) -> None:
    """Write a starter .kernforge/verify.json."""
    from kernforge_verify.verify_file import NAME, STARTER

    path = app.workspace.writable_state() / NAME
    if path.exists():
        raise KernforgeError(f"{path} already exists")
    write_atomic(path, STARTER)
    _tell({"path": path}, f"Wrote {app.workspace.relative(path)}.", "verify --plan", output_format)


def _tell(result: dict[str, object], text: str, following: str, output_format: str) -> None:
    command = f"kernforge {following}"
    emit(result | {"next": command}, output_format, lambda _: f"{text}\n\nNext: {command}")


@verify.group(invoke_without_command=True)
@format_option()
@click.pass_context
def tools(ctx: click.Context, output_format: str) -> None:
    """Show or set where msbuild, cmake, ctest and ninja are."""
    if ctx.invoked_subcommand is None:
        _show_tools(ctx.obj, output_format)


def _show_tools(app: App, output_format: str) -> None:
    from kernforge_verify.tools import locate

    found = [locate(app, name) for name in TOOLS]
    text = table(("tool", "from", "path"), [(t.name, t.source, plain(t.path)) for t in found])
    _tell({"tools": found}, text, "verify --plan", output_format)


_tool_argument = click.argument("tool", type=click.Choice(TOOLS, case_sensitive=False))
_workspace_option = click.option(
    "--workspace", is_flag=True, help="Change the workspace's config.json, not the personal one."
)


@tools.command()
@_workspace_option
@format_option()
@click.pass_obj
def detect(app: App, workspace: bool, output_format: str) -> None:
    """Look for the tools, and save the paths of those that are not on PATH."""
    from kernforge_verify.tools import locate, set_path

    for found in (locate(app, name) for name in TOOLS):
        if found.source == "installation folder":
            set_path(app, found.name, Path(found.path), personal=not workspace)
    _show_tools(app, output_format)


@tools.command("set")
@_tool_argument
@click.argument("path")
@_workspace_option
@format_option()
@click.pass_obj
def set_tool(app: App, tool: str, path: str, workspace: bool, output_format: str) -> None:
    """Save a tool's path."""
    from kernforge_verify.tools import set_path

    set_path(app, tool, app.workspace.start / path, personal=not workspace)
    _show_tools(app, output_format)


@tools.command("clear")
@_tool_argument
@_workspace_option
@format_option()
@click.pass_obj
def clear_tool(app: App, tool: str, workspace: bool, output_format: str) -> None:
    """Forget a tool's saved path."""
    from kernforge_verify.tools import set_path

    set_path(app, tool, None, personal=not workspace)
    _show_tools(app, output_format)


@click.command("set-auto-verify")
@click.argument("state", type=click.Choice(["on", "off"], case_sensitive=False), required=False)
@format_option()
@click.pass_obj
def set_auto_verify(app: App, state: str | None, output_format: str) -> None:
    """Show or set whether an edit by an agent or a tool starts verification."""
    if state:
        app.settings.write("auto_verify", str(state == "on"), personal=True)
    on = app.settings.get(ToolSettings).auto_verify
    text = f"Automatic verification is {'on' if on else 'off'}."
    _tell({"auto_verify": on}, text, "verify", output_format)
