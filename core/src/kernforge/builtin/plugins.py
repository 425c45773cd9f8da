"""`kernforge plugins`."""

from __future__ import annotations

import click

from kernforge.app import App
from kernforge.output import echo, echo_json, format_option, table


@click.group()
def plugins() -> None:
    """Show the installed plugins."""


@plugins.command("list")
@format_option()
@click.pass_obj
def list_plugins(app: App, output_format: str) -> None:
    """List the loaded plugins and the hooks that each implements."""
    loaded = app.plugins
    rows = [(name, loaded.version(name), loaded.hooks(name)) for name in loaded.names()]
    if output_format == "json":
        listed = [
            {"name": name, "version": version, "hooks": hooks} for name, version, hooks in rows
        ]
        echo_json({"plugins": listed, "problems": loaded.problems})
        return
    short = [(*row[:2], ", ".join(row[2]).replace("kernforge_", "")) for row in rows]
    echo(table(("plugin", "version", "hooks"), short) if rows else "No plugin is loaded.")
