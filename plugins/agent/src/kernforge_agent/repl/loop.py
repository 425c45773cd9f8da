"""Reads lines and runs them, until the user leaves."""

from __future__ import annotations

import codecs
import gc
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from kernforge.errors import KernforgeError
from kernforge.files import MAX_TEXT_BYTES, decode
from kernforge.output import echo
from kernforge.terminal import at_terminal
from kernforge_agent.repl import dispatch
from kernforge_agent.repl.commands import recap
from kernforge_agent.workbench import Workbench

if TYPE_CHECKING:
    from kernforge_agent.repl.prompt import Prompt


def converse(bench: Workbench) -> int:
    """From a pipe, the exit status is the worst of any line's."""
    terminal = at_terminal()
    bench.prompting = True
    worst = 0
    for line in _typed(bench) if terminal else _piped():
        worst = max(worst, dispatch.run_line(bench, line))
        if not bench.prompting:
            break
    if terminal and bench.session.exists:
        echo(f"To continue: kernforge -resume {bench.session.id}")
    return 0 if terminal else worst


def _typed(bench: Workbench) -> Iterator[str]:
    name = click.style(f"Kernforge {bench.app.plugins.version('agent')}", fg="cyan", bold=True)
    echo(f"{name}  Ask, or type /help. Tab completes, Esc cancels, Ctrl-D leaves.")
    if bench.session.exists:
        echo(recap(bench.session))
    prompt = _new_prompt(bench)
    while (text := prompt.read()) is not None:
        lines = [line for line in text.splitlines() if line.strip()]
        # A pasted list of commands runs in order. Any other text of several lines is one request.
        yield from lines if all(line.lstrip().startswith("/") for line in lines) else [text]


def _new_prompt(bench: Workbench) -> Prompt:
    # Imports make no garbage, and searching them for it would take a tenth of the start-up.
    gc.disable()
    try:
        from kernforge_agent.repl.prompt import Prompt

        return Prompt(bench)
    finally:
        gc.freeze()
        gc.enable()


def _piped() -> Iterator[str]:
    """Each line runs as it arrives, so a script may wait for one's output before the next."""
    stream = getattr(sys.stdin, "buffer", None)
    if stream is None:
        yield from sys.stdin
        return
    try:
        while raw := stream.readline(MAX_TEXT_BYTES + 1):
            # UTF-16 cannot be split into lines before it is decoded.
            if b"\0" in raw or raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raw += stream.read(MAX_TEXT_BYTES + 1 - len(raw))
            if len(raw) > MAX_TEXT_BYTES:
                raise ValueError(f"a line, or UTF-16 text, is over {MAX_TEXT_BYTES >> 20} MiB")
            yield from decode(raw).split("\n")
    except ValueError as error:
        raise KernforgeError(f"cannot read standard input: {error}") from None
