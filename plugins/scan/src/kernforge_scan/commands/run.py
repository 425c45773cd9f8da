"""`source-scan run`."""

from __future__ import annotations

from typing import Any, get_args

import click

from kernforge.app import App
from kernforge.output import echo, format_option
from kernforge_scan.commands import options
from kernforge_scan.workflow.model import ScanRequest, Threshold


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@options.listed("--files", "--file", metavar="A,B", help="More paths.")
@click.option("-D", "defines", multiple=True, metavar="NAME[=V]", help="Define a macro.")
@click.option("-I", "include_dirs", multiple=True, metavar="DIR", help="Look for headers here.")
@options.selection
@click.option("--show-skipped", is_flag=True, help="List all that was not understood, and why.")
@click.option(
    "--fail-on",
    type=click.Choice(get_args(Threshold), case_sensitive=False),
    help="Exit 1 on a finding this severe or worse.",
)
@click.option("-j", "--jobs", type=click.IntRange(0), default=0, metavar="N", help="Processes.")
@click.option("--no-cache", is_flag=True, help="Neither use nor keep earlier work.")
@format_option()
@click.pass_obj
def run(
    app: App,
    /,
    paths: tuple[str, ...],
    files: tuple[str, ...],
    show_skipped: bool,
    output_format: str,
    **fields: Any,
) -> None:
    """Find bugs in C and C++ driver source."""
    from kernforge.output import echo_json
    from kernforge_scan.formats import text
    from kernforge_scan.workflow import scanning, selection, sources

    result = scanning.scan(app, ScanRequest(files=(*paths, *files), **fields))
    if output_format == "json":
        echo_json(result)
    else:
        code = sources.Sources(app.workspace.root)
        for each in result.findings:
            echo(text.finding(each, code, selection.next_command(app, each)) + "\n")
        echo(text.summary(result))
    if notices := text.notices(result, show_skipped):
        echo(notices, err=True)
    click.get_current_context().exit(1 if result.failing else 0)
