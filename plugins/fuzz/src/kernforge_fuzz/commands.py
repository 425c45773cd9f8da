"""The `fuzz-func` command."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from kernforge.app import App
from kernforge.groups import CommandGroup
from kernforge.output import echo, emit, format_option
from kernforge_fuzz.requests import MAX_SECONDS, FuzzRequest, FuzzSettings, StatusRequest

if TYPE_CHECKING:
    from kernforge_fuzz.model import Run

run_argument = click.argument("id", default="latest")
defines_option = click.option(
    "-D", "defines", multiple=True, metavar="NAME[=VALUE]", help="Define a macro."
)
include_option = click.option(
    "-I", "include_dirs", multiple=True, metavar="DIR", help="Look for headers here."
)
limit_option = click.option(
    "--limit", type=click.IntRange(1), default=20, show_default=True, help="How many to list."
)
seconds_option = click.option(
    "--seconds", type=click.IntRange(1, MAX_SECONDS), help="CPU time to fuzz for. 10 by default."
)


class _Targets(CommandGroup):
    """Whatever is not a subcommand is a function to fuzz."""

    def implied(self, ctx: click.Context, args: list[str]) -> str | None:
        return self.default if args else None

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        return _complete(ctx, None, incomplete) or super().shell_complete(ctx, incomplete)


def _complete(ctx: click.Context, _: object, incomplete: str) -> list[Any]:
    """Source files and folders, after an @."""
    from pathlib import Path

    from click.shell_completion import CompletionItem

    if not incomplete.startswith("@"):
        return []
    folder, slash, start = incomplete[1:].rpartition("/")
    paths = sorted(Path(folder or ".").glob("[!.]*")) if Path(folder or ".").is_dir() else []
    return [
        CompletionItem(f"@{folder}{slash}{path.name}{'/' * path.is_dir()}")
        for path in paths
        if path.name.startswith(start)
        and (path.is_dir() or path.suffix.lower() in (".c", ".cpp", ".h"))
    ]


def announce_execution() -> None:
    echo("This compiles the workspace's code and executes it on this machine.", err=True)


def _show(app: App, run: Run, output_format: str) -> None:
    from kernforge_fuzz.report import terminal

    emit(run, output_format, lambda run: terminal(run, app))


@click.group(
    "fuzz-func", cls=_Targets, default="run", subcommand_metavar="[NAME] [@PATH] | COMMAND"
)
def fuzz_func() -> None:
    """Find the input that breaks a function, and with --native prove it by running the code."""


@fuzz_func.command("run", hidden=True)
@click.argument("query", nargs=-1, metavar="[NAME] [@PATH]", shell_complete=_complete)
@click.option(
    "--file",
    default="",
    metavar="PATH",
    help="The function's file; alone, its most input-facing one.",
)
@click.option(
    "--from-candidate", "candidate_id", default="", metavar="ID", help="A finding of source-scan."
)
@click.option(
    "--source-scan",
    type=click.Choice(["off", "focused", "full"]),
    default="focused",
    help="Scan nothing, the files around the function, or the workspace.",
)
@click.option("--no-source-scan", is_flag=True, help="Short for --source-scan off.")
@click.option("--native", "execute", is_flag=True, help="Compile and execute the workspace's code.")
@seconds_option
@defines_option
@include_option
@format_option()
@click.pass_obj
def run(
    app: App,
    /,
    query: tuple[str, ...],
    no_source_scan: bool,
    seconds: int | None,
    output_format: str,
    **options: Any,
) -> None:
    """Fuzz a function."""
    from kernforge_fuzz.runs import fuzz_function

    if no_source_scan:
        options["source_scan"] = "off"
    if options["execute"]:
        announce_execution()
    request = FuzzRequest(" ".join(query), seconds=seconds or 0, **options)
    _show(app, fuzz_function(app, request), output_format)


@fuzz_func.command("continue")
@run_argument
@seconds_option
@format_option()
@click.pass_obj
def continue_(app: App, id: str, seconds: int | None, output_format: str) -> None:
    """Execute a planned run, or go on from a run's corpus."""
    from kernforge_fuzz.runs import continue_run

    announce_execution()
    _show(app, continue_run(app, id, seconds or 0), output_format)


@fuzz_func.command()
@run_argument
@format_option()
@click.pass_obj
def show(app: App, id: str, output_format: str) -> None:
    """Show a run's report."""
    from kernforge_fuzz.store import load_run

    _show(app, load_run(app, id), output_format)


@fuzz_func.command("list")
@limit_option
@format_option()
@click.pass_obj
def list_(app: App, limit: int, output_format: str) -> None:
    """List runs, newest first."""
    from kernforge_fuzz import overview

    emit(overview.status(app, StatusRequest(limit=limit)), output_format, overview.render_list)


@fuzz_func.command()
@format_option()
@click.pass_obj
def status(app: App, output_format: str) -> None:
    """Show whether code can run here, and the latest runs."""
    from kernforge_fuzz import overview

    emit(overview.status(app, StatusRequest(limit=3)), output_format, overview.render_status)


@fuzz_func.command()
@run_argument
@defines_option
@include_option
@format_option()
@click.pass_obj
def repro(
    app: App, id: str, defines: tuple[str, ...], include_dirs: tuple[str, ...], output_format: str
) -> None:
    """Replay a run's crashes on today's source. Exits 1 until they are fixed."""
    from kernforge_fuzz.overview import render_reproduction
    from kernforge_fuzz.replays import reproduce

    announce_execution()
    result = reproduce(app, id, defines, include_dirs)
    emit(result, output_format, render_reproduction)
    if result.status != "passed":
        click.get_current_context().exit(1)


@fuzz_func.command()
@run_argument
@format_option()
@click.pass_obj
def minimize(app: App, id: str, output_format: str) -> None:
    """Shrink a run's crashing inputs against today's source."""
    from kernforge_fuzz import replays

    announce_execution()
    _show(app, replays.minimize(app, id), output_format)


@fuzz_func.command()
@click.argument(
    "choice", required=False, type=click.Choice(["system", "english"], case_sensitive=False)
)
@format_option()
@click.pass_obj
def language(app: App, choice: str | None, output_format: str) -> None:
    """Show or set the language of a report's headings."""
    if choice:
        app.settings.write("fuzz.language", choice, personal=True)
    chosen = {"language": app.settings.get(FuzzSettings).language}
    emit(chosen, output_format, lambda chosen: f"Reports use the language: {chosen['language']}")
