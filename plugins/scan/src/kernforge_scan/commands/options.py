"""Options that `run` and `list` share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, get_args

import click

from kernforge.records import Confidence

Command = Callable[..., Any]


def listed(*names: str, metavar: str, help: str) -> Callable[[Command], Command]:
    """An option that may be repeated, and whose values may be joined with commas."""

    def split(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(filter(None, (part.strip() for each in values for part in each.split(","))))

    return click.option(*names, multiple=True, callback=split, metavar=metavar, help=help)


def selection(command: Command) -> Command:
    """The fields of `Selection`."""
    options = [
        listed("--only-slugs", "--only", metavar="A,B", help="Show only these rules."),
        listed("--skip-slugs", "--skip", metavar="A,B", help="Leave these rules out."),
        click.option(
            "--filter",
            default="",
            metavar="TEXT",
            help="Show only findings with this text in their file, function, rule or message.",
        ),
        click.option(
            "--limit", type=click.IntRange(0), default=0, metavar="N", help="Show the worst N."
        ),
        click.option(
            "--min-confidence",
            type=click.Choice(get_args(Confidence), case_sensitive=False),
            help="The least sure findings to show; by default medium.",
        ),
        click.option("--surface", is_flag=True, help="Also show where requests enter."),
        click.option(
            "--show-dismissed", is_flag=True, help="Also show false positives and suppressed ones."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command
