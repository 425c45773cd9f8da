"""Entry point."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from kernforge import hookimpl
from kernforge.app import App
from kernforge.contracts import Tool
from kernforge.output import counted, emit, format_option, plain
from kernforge_driver_poc.kinds import KINDS, KindName

if TYPE_CHECKING:
    from kernforge_driver_poc.create import Created


@click.command("create-driver-poc")
@click.argument("name")
@click.option(
    "--type",
    "kind",
    type=click.Choice(list(KINDS), case_sensitive=False),
    default="wdm",
    show_default=True,
    help="The kind of driver.",
)
@click.option("--dir", "directory", default=".", metavar="DIR", help="Where to make the folder.")
@format_option()
@click.pass_obj
def command(app: App, name: str, kind: KindName, directory: str, output_format: str) -> None:
    """Start an x64 C++20 driver project in a new folder NAME."""
    from kernforge_driver_poc.create import CreateRequest, create

    emit(create(app, CreateRequest(name, kind, directory)), output_format, _report)


def _report(created: Created) -> str:
    name = created.name
    lines = [
        f"Created {created.folder} ({created.type}, {counted(len(created.files), 'file')}).",
        f"The driver {created.summary}.",
        "",
        "Build and sign it in a Developer PowerShell with the WDK:",
        f"  msbuild {name}.sln /p:Configuration=Debug /p:Platform=x64",
        r"  .\scripts\sign.ps1",
        "Load it on a test machine only. Its README.md covers test signing and Driver Verifier.",
    ]
    if created.next_steps:
        lines += ["", "Next:", *(f"  {line}" for line in created.next_steps)]
    return plain("\n".join(lines))


@hookimpl
def kernforge_commands() -> list[click.Command]:
    return [command]


@hookimpl
def kernforge_tools() -> list[Tool]:
    from kernforge_driver_poc.create import CreateRequest, create

    description = "Write a starter Windows driver project, with its client, into a new folder."
    return [Tool("create_driver_poc", description, CreateRequest, create)]
