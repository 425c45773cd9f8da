"""Terminal and JSON output that every command shares."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any, TypeVar

import click

from kernforge.serial import to_data

T = TypeVar("T")
Command = Callable[..., Any]

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_JSON_WANTED = "kernforge.json"
_COLOURS = {
    **dict.fromkeys(("critical", "high", "fail", "failed", "deny"), "red"),
    **dict.fromkeys(("medium", "warn", "ask", "unavailable"), "yellow"),
    **dict.fromkeys(("ok", "passed", "allow"), "green"),
    "low": "cyan",
}


def use_colour(stream: IO[str]) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def plain(text: str) -> str:
    """Users' text made safe for a terminal: control characters cannot move or recolour it."""
    return _CONTROL.sub("?", text)


def one_line(text: str) -> str:
    """As `plain`, with each run of white space made one space."""
    return plain(" ".join(text.split()))


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def badge(word: str) -> str:
    """A severity, status or verdict in its colour."""
    return click.style(word, fg=_COLOURS.get(word), bold=True)


def echo(text: str = "", *, err: bool = False) -> None:
    """Print, dropping `click.style` colours in a pipe or under NO_COLOR."""
    click.echo(text, err=err, color=use_colour(sys.stderr if err else sys.stdout))


def echo_json(value: object) -> None:
    # ASCII escapes survive every console code page.
    click.echo(json.dumps(to_data(value), indent=2))


def emit(result: T, output_format: str, render: Callable[[T], str]) -> None:
    """Print a command's result as one JSON document, or as `render` words it."""
    if output_format == "json":
        echo_json(result)
    else:
        echo(render(result))


def format_option(*more_formats: str) -> Callable[[Command], Command]:
    """Adds `--format` and `--json`; the command receives `output_format`."""

    def decorate(command: Command) -> Command:
        @click.option(
            "--format",
            "output_format",
            type=click.Choice(["text", "json", *more_formats], case_sensitive=False),
            default="text",
            help="Output format.",
        )
        @click.option("--json", "as_json", is_flag=True, help="Short for --format json.")
        @functools.wraps(command)
        def with_format(*args: Any, output_format: str, as_json: bool, **kwargs: Any) -> Any:
            # In `GROUP --json COMMAND`, the group takes the flag and its command prints.
            shared = click.get_current_context().meta
            if as_json or output_format == "json":
                shared[_JSON_WANTED] = True
            chosen = "json" if _JSON_WANTED in shared else output_format
            return command(*args, output_format=chosen, **kwargs)

        return with_format

    return decorate


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns. Pass users' text through `plain` first."""
    cells = [[click.style(heading, bold=True) for heading in headings]] if headings else []
    cells += [[str(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = (
        "  ".join(
            cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)
        )
        for row in cells
    )
    return "\n".join(line.rstrip() for line in lines)


def _width(cell: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in click.unstyle(cell))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """`a, b and 3 more`."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


@contextlib.contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """A bar on standard error, if that is a terminal. Call the result with the work just done."""
    if not total or not sys.stderr.isatty():
        yield lambda done: None
        return
    with click.progressbar(length=total, label=label, file=sys.stderr, width=30) as bar:
        yield bar.update
    click.echo("\x1b[1A\x1b[2K", file=sys.stderr, nl=False)
