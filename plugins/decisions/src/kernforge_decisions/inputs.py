"""Options and input that several commands share."""

from __future__ import annotations

import functools
from collections.abc import Callable

import click

from kernforge.app import App
from kernforge.files import MAX_TEXT_BYTES, read_standard_input, read_text
from kernforge.serial import parse_json


def filter_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option("--all", "all_projects", is_flag=True, help="Every project, not only this."),
        click.option("--project", default="", help="The project with this name or id."),
        click.option("--domain", default="", help="Only this domain."),
        click.option("--kind", default="", help="Only this kind of question."),
        click.option("--tag", default="", help="Only this tag."),
        click.option("--deleted", is_flag=True, help="Include deleted decisions."),
    ]
    return functools.reduce(lambda inner, option: option(inner), reversed(options), command)


def read_input(app: App, file: str, limit: int = MAX_TEXT_BYTES) -> object:
    """The JSON in a file, or on standard input."""
    if file == "-":
        return parse_json(read_standard_input(limit), "standard input")
    return parse_json(read_text(app.workspace.resolve(file), limit), file)
