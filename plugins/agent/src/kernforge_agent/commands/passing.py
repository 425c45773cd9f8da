"""What the commands share. The workbench is not imported until one of them runs."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import click
from click.shell_completion import CompletionItem

Callback = Callable[..., Any]


def pass_bench(callback: Callback, *, latest: bool = False) -> Callback:
    @functools.wraps(callback)
    def with_bench(**arguments: Any) -> Any:
        from kernforge_agent.workbench import opened

        with opened(click.get_current_context(), latest=latest) as bench:
            return callback(bench, **arguments)

    return with_bench


def pass_session(callback: Callback) -> Callback:
    """Away from the prompt, the workbench holds the workspace's newest session."""
    return pass_bench(callback, latest=True)


def export_file(usual_folder: str) -> Callable[[Callback], Callback]:
    """Takes `FILE` or `-o FILE`; the command receives `file`."""
    kind = click.Path(dir_okay=False)

    def decorate(callback: Callback) -> Callback:
        @click.argument("file", type=kind, required=False)
        @click.option("-o", "--output", type=kind, help=f"By default, under {usual_folder}.")
        @functools.wraps(callback)
        def with_file(file: str | None, output: str | None, **arguments: Any) -> Any:
            if file and output:
                raise click.UsageError("name the file once: as FILE, or with -o")
            return callback(file=file or output, **arguments)

        return with_file

    return decorate


def session_ids(ctx: click.Context, _: object, typed: str) -> list[CompletionItem]:
    from kernforge_agent.runtime.session import list_sessions
    from kernforge_agent.workbench import live

    bench = live()
    return [
        CompletionItem(each.id, help=each.name or each.preview)
        for each in (list_sessions(bench.base) if bench else ())
        if each.id.startswith(typed)
    ]
