"""The `mcp` commands, and the tools that describe the workspace."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from kernforge import hookimpl
from kernforge.app import App
from kernforge.contracts import Tool, deferred
from kernforge.output import echo, emit, format_option, one_line, shorten, table
from kernforge_mcp import requests

HOSTS = ("claude", "codex", "gemini", "vscode")


@click.group()
def mcp() -> None:
    """Serve Kernforge's tools to other agents, and connect to theirs."""


def _access_options(command: Callable[..., Any]) -> Callable[..., Any]:
    options = (
        click.option(
            "--pack",
            "--pack-root",
            "packs",
            multiple=True,
            type=click.Path(path_type=Path),
            metavar="DIR",
            help="A corpus pack that tools may read. The first is their default.",
        ),
        click.option(
            "--allow",
            multiple=True,
            metavar="TOOL",
            help="Let this tool write or run code. Takes wildcards, such as 'fuzz_*'.",
        ),
        click.option("--allow-writes", is_flag=True, help="Let every tool write or run code."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def _access(
    app: App, packs: Sequence[Path], allow: Sequence[str], allow_writes: bool
) -> requests.Access:
    from kernforge_mcp.catalog import checked_access

    return checked_access(app, packs, ("*",) if allow_writes else allow)


@mcp.command()
@_access_options
@click.pass_obj
def serve(app: App, /, **access: Any) -> None:
    """Serve every plugin's tools over standard input and output."""
    from kernforge_mcp import server

    server.serve(app, _access(app, **access))


@mcp.command()
@click.argument("host", type=click.Choice(HOSTS, case_sensitive=False), required=False)
@_access_options
@format_option()
@click.pass_obj
def config(app: App, /, host: str | None, output_format: str, **access: Any) -> None:
    """Print the settings that add this workspace's server to an agent."""
    from kernforge_mcp.hosts import snippets

    found = snippets(app, _access(app, **access), [host] if host else HOSTS)
    if host and output_format == "text":
        echo(f"Add this to {found[0].file}:", err=True)
        echo(found[0].text)
        return
    sections = (f"# {each.title}: {each.file}\n{each.text}" for each in found)
    emit({"hosts": found}, output_format, lambda _: "\n\n".join(sections))


@mcp.command()
@_access_options
@format_option()
@click.pass_obj
def served(app: App, /, output_format: str, **access: Any) -> None:
    """List the tools that `mcp serve` would offer with the same options."""
    from kernforge_mcp.catalog import Catalog

    listed = Catalog(app, _access(app, **access)).summaries()
    rows = [(each.name, each.access, shorten(one_line(each.description), 54)) for each in listed]
    emit({"tools": listed}, output_format, lambda _: table(("Tool", "Access", "Does"), rows))


@hookimpl
def kernforge_commands() -> list[click.Command]:
    return [mcp]


@hookimpl
def kernforge_tools() -> list[Tool]:
    return [
        Tool(
            "status",
            "The workspace, its branch, its plugins and how many records of each kind it holds.",
            requests.StatusRequest,
            deferred("kernforge_mcp.overview", "status"),
            read_only=True,
        ),
        Tool(
            "artifact_index",
            "The newest report files that Kernforge wrote in this workspace, by feature.",
            requests.IndexRequest,
            deferred("kernforge_mcp.overview", "artifact_index"),
            read_only=True,
        ),
    ]
