"""`kernforge config` and `kernforge trust`."""

from __future__ import annotations

import json

import attrs
import click

from kernforge.app import App
from kernforge.output import echo, echo_json, emit, format_option, plain, table
from kernforge.redaction import redact_data
from kernforge.serial import to_data
from kernforge.settings import Value

_workspace_option = click.option(
    "--workspace", is_flag=True, help="Change the workspace's config.json, not the personal one."
)


def _shown(setting: Value) -> Value:
    value = redact_data({setting.key: to_data(setting.value)})[setting.key]
    return attrs.evolve(setting, value=value)


@click.group(invoke_without_command=True)
@format_option()
@click.pass_context
def config(ctx: click.Context, output_format: str) -> None:
    """Show or change settings."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_settings, output_format=output_format)


@config.command("list")
@format_option()
@click.pass_obj
def list_settings(app: App, output_format: str) -> None:
    """Show every setting, its value and where that comes from."""
    values = [_shown(setting) for setting in app.settings.values()]
    if output_format == "json":
        echo_json({"settings": values, "trusted": app.trusted})
        return
    rows = [(each.key, json.dumps(each.value), plain(each.source)) for each in values]
    echo(table(("setting", "value", "from"), rows))


@config.command("get")
@click.argument("key")
@format_option()
@click.pass_obj
def get_setting(app: App, key: str, output_format: str) -> None:
    """Print one setting's value."""
    setting = _shown(app.settings.value(key))
    if output_format == "json":
        echo_json(setting)
    else:
        echo(plain(setting.value) if isinstance(setting.value, str) else json.dumps(setting.value))


@config.command("set")
@click.argument("key")
@click.argument("value")
@_workspace_option
@format_option()
@click.pass_obj
def set_setting(app: App, key: str, value: str, workspace: bool, output_format: str) -> None:
    """Store a setting. Write a list as a,b or as JSON."""
    if workspace:
        app.workspace.writable_state()
    file = app.settings.write(key, value, personal=not workspace)
    emit({"key": key, "file": str(file)}, output_format, lambda _: f"Set {key} in {file}")


@config.command("unset")
@click.argument("key")
@_workspace_option
@format_option()
@click.pass_obj
def unset_setting(app: App, key: str, workspace: bool, output_format: str) -> None:
    """Remove a stored setting."""
    file = app.settings.write(key, None, personal=not workspace)
    emit({"key": key, "file": str(file)}, output_format, lambda _: f"Removed {key} from {file}")


@click.command()
@click.option("--revoke", is_flag=True, help="Stop trusting it.")
@format_option()
@click.pass_obj
def trust(app: App, revoke: bool, output_format: str) -> None:
    """Let this workspace's settings run commands and loosen rules."""
    app.settings.set_trusted(not revoke)
    if output_format == "json":
        echo_json({"workspace": str(app.workspace.root), "trusted": app.trusted})
    else:
        echo(f"{app.workspace.root} is {'trusted' if app.trusted else 'no longer trusted'}.")
