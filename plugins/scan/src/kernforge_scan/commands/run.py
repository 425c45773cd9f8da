"""`source-scan run`."""

from __future__ import annotations

from typing import Any, get_args

import click

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.files import write_atomic
from kernforge.output import counted, echo, format_option, plain
from kernforge_scan.commands import options
from kernforge_scan.workflow.model import ScanRequest, ScanResult, Threshold


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@options.listed("--files", "--file", metavar="A,B", help="More paths.")
@click.option("-D", "defines", multiple=True, metavar="NAME[=V]", help="Define a macro.")
@click.option("-I", "include_dirs", multiple=True, metavar="DIR", help="Look for headers here.")
@options.selection
@click.option("--show-skipped", is_flag=True, help="List all that was not understood, and why.")
@click.option("--baseline", default="", metavar="FILE", help="Show only what this file lacks.")
@click.option("--write-baseline", metavar="FILE", help="Accept today's findings into a baseline.")
@click.option("--changed-since", default="", metavar="REF", help="Show only what REF lacks.")
@click.option(
    "--fail-on",
    type=click.Choice(get_args(Threshold), case_sensitive=False),
    help="Exit 1 on a finding this severe or worse.",
)
@click.option(
    "-j", "--jobs", type=click.IntRange(0), default=0, metavar="N", help="Worker processes."
)
@click.option("--no-cache", is_flag=True, help="Neither use nor keep earlier work.")
@click.option("-o", "--output", metavar="FILE", help="Write the report here, and print a summary.")
@click.option("--sarif", metavar="FILE", help="Also write SARIF to this file.")
@click.option("--html", metavar="FILE", help="Also write the HTML report to this file.")
@format_option("sarif", "github", "html", "markdown")
@click.pass_obj
def run(
    app: App,
    /,
    paths: tuple[str, ...],
    files: tuple[str, ...],
    show_skipped: bool,
    write_baseline: str | None,
    output: str | None,
    sarif: str | None,
    html: str | None,
    output_format: str,
    **fields: Any,
) -> None:
    """Find bugs in C and C++ driver source.

    A PATH narrows what is reported. Callers, callees and headers elsewhere in the workspace
    still count.
    """
    from kernforge_scan.formats import documents, text
    from kernforge_scan.workflow import scanning

    _refuse_to_overwrite_source(output, sarif, html, write_baseline)
    request = ScanRequest(files=(*paths, *files), **fields)
    if write_baseline:
        result = scanning.write_baseline(app, request, app.workspace.resolve(write_baseline))
        echo(
            plain(f"Wrote {counted(len(result.findings), 'finding')} to {write_baseline}"), err=True
        )
    else:
        result = scanning.scan(app, request)
    if output or (write_baseline and output_format == "text"):
        echo(text.summary(result))
    elif output_format == "html":  # it declares UTF-8, whatever the console's code page
        echo(documents.render(app, result, "html").encode("ascii", "xmlcharrefreplace").decode())
    else:
        echo(documents.render(app, result, output_format))
    if notices := text.notices(result, show_skipped):
        echo(notices, err=True)
    for file, kind in ((output, output_format), (sarif, "sarif"), (html, "html")):
        if file:
            _write(app, result, file, kind)
    click.get_current_context().exit(1 if result.failing else 0)


def _refuse_to_overwrite_source(*files: str | None) -> None:
    """`scan --html driver.c` is an easy slip."""
    from kernforge_source.tree import SOURCE_SUFFIXES

    for file in files:
        if file and file.lower().endswith(SOURCE_SUFFIXES):
            raise KernforgeError(f"{file} is named like source, so no report is written to it")


def _write(app: App, result: ScanResult, file: str, output_format: str) -> None:
    from kernforge_scan.formats import documents

    document = click.unstyle(documents.render(app, result, output_format))
    write_atomic(app.workspace.resolve(file), document.rstrip("\n") + "\n")
    echo(plain(f"Wrote {file}"), err=True)
