"""`kernforge plugins`."""

from __future__ import annotations

import re
from pathlib import Path
from string import Template

import click

from kernforge.app import App
from kernforge.errors import KernforgeError
from kernforge.files import read_text, write_atomic
from kernforge.output import echo, echo_json, emit, format_option, plain, table

_LONGEST_NAME = 40


@click.group()
def plugins() -> None:
    """Show the installed plugins, or start one of your own."""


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


@plugins.command()
@click.argument("name")
@format_option()
@click.pass_context
def new(ctx: click.Context, name: str, output_format: str) -> None:
    """Start a plugin in the new folder kernforge-NAME, with a command, a tool and a test."""
    app: App = ctx.obj
    name = name.lower().removeprefix("kernforge-").replace("_", "-")
    if not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name) or len(name) > _LONGEST_NAME:
        raise KernforgeError(
            f"a plugin's name starts with a letter, and is up to {_LONGEST_NAME} letters, digits"
            " and dashes, such as my-rules"
        )
    root = ctx.find_root()
    assert isinstance(root.command, click.Group)
    if name == "core" or name in app.plugins.installed or root.command.get_command(root, name):
        raise KernforgeError(f"a plugin or a command is already named {name}")
    folder = app.workspace.resolve(f"kernforge-{name}")
    if folder.exists():
        raise KernforgeError(f"{folder} already exists")
    _write_starter(folder, name)
    install = f"pip install --no-deps -e ./{folder.name}"
    text = f"Wrote {plain(str(folder))}\nNext: {install}, then kernforge {name}"
    emit({"folder": str(folder), "next": install}, output_format, lambda _: text)


def _write_starter(folder: Path, name: str) -> None:
    identifier = name.replace("-", "_")
    package = folder / "src" / f"kernforge_{identifier}"
    write_atomic(package / "__init__.py", "")
    write_atomic(package / "py.typed", "")
    for path in (
        folder / "pyproject.toml",
        package / "operation.py",
        package / "plugin.py",
        folder / "tests" / "test_plugin.py",
    ):
        template = Template(read_text(Path(__file__).parent / "starter" / f"{path.name}.in"))
        write_atomic(path, template.substitute(name=name, identifier=identifier))
