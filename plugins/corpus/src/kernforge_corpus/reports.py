"""Printing a report, and saving it where the user asks."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kernforge.errors import KernforgeError
from kernforge.files import write_atomic
from kernforge.output import echo, echo_json
from kernforge.serial import write_json
from kernforge_corpus.sheets import Sheet

if TYPE_CHECKING:
    from kernforge.app import App

_OWN_FILE = re.compile(
    r"manifest\.json|corpus\.sqlite|canonical-answers/(p\d/.*|index\.json|review-decisions\.json)"
)

output_option = click.option(
    "--output",
    "-o",
    "--report-out",
    "output",
    metavar="FILE",
    help="Also save it: as JSON, Markdown or text, by the suffix.",
)


def write_report(stem: Path, result: object, sheet: Sheet) -> None:
    write_json(stem.with_suffix(".json"), result)
    write_atomic(stem.with_suffix(".md"), sheet.markdown())


def output_path(app: App, name: str, pack_root: str) -> Path | None:
    """Where the user wants a report, if anywhere. It cannot replace what the pack is made of."""
    if not name:
        return None
    path = app.workspace.resolve(name)
    inside = path.relative_to(pack_root).as_posix() if path.is_relative_to(pack_root) else ""
    if _OWN_FILE.fullmatch(inside.lower()):
        raise KernforgeError(f"{path} is part of the pack: choose another name for the report")
    return path


def deliver(result: object, sheet: Sheet, output_format: str, path: Path | None = None) -> None:
    """Print the result, and save it at `path` in the format that the suffix names."""
    if path and path.suffix.lower() == ".json":
        write_json(path, result)
    elif path:
        is_markdown = path.suffix.lower() in (".md", ".markdown")
        write_atomic(path, sheet.markdown() if is_markdown else click.unstyle(sheet.text()) + "\n")
    if output_format == "json":
        echo_json(result)
    else:
        echo(sheet.markdown().rstrip() if output_format == "markdown" else sheet.text())
