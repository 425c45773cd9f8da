"""The part of `kernforge mcp` that is about other programs' servers, which the agent uses."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import click
from click.shell_completion import CompletionItem

from kernforge.app import App
from kernforge.dashboard import Table, table_text
from kernforge.errors import KernforgeError
from kernforge.ids import unknown
from kernforge.output import emit, format_option, plain
from kernforge.redaction import redact
from kernforge.serial import to_data
from kernforge_agent.settings import AgentSettings, McpServer

if TYPE_CHECKING:
    from kernforge_agent.tools.mcp import Servers

Words = tuple[str, ...]


def _configured(app: App) -> tuple[McpServer, ...]:
    return app.settings.get(AgentSettings).mcp_servers


@contextlib.contextmanager
def _servers(app: App) -> Iterator[Servers]:
    """At the prompt, the agent's own connections: a server may hold state."""
    from kernforge_agent.tools.mcp import Servers
    from kernforge_agent.workbench import live

    if bench := live():
        yield bench.agent.mcp
    else:
        with Servers(app) as servers:
            yield servers


def _names(ctx: click.Context, _: object, typed: str) -> list[str]:
    known = _configured(ctx.obj) if isinstance(ctx.obj, App) else ()
    return [each.name for each in known if each.name.startswith(typed)]


def _targets(kind: str) -> Callable[[click.Context, object, str], list[CompletionItem]]:
    def complete(ctx: click.Context, _: object, typed: str) -> list[CompletionItem]:
        if not isinstance(ctx.obj, App):
            return []
        with _servers(ctx.obj) as servers:
            found = [(f"{at}:{name}", about) for at, name, about in getattr(servers, kind)()]
        return [CompletionItem(name, help=about) for name, about in found if name.startswith(typed)]

    return complete


@click.group(invoke_without_command=True)
@format_option()
@click.pass_context
def mcp(ctx: click.Context, output_format: str) -> None:
    """Connect the agent to MCP servers, and serve Kernforge's tools."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_all, output_format=output_format)


@mcp.command("list")
@format_option()
@click.pass_obj
def list_all(app: App, output_format: str) -> None:
    """Connect to each of the agent's servers, and show its state."""
    with _servers(app) as servers:
        found = servers.status()
    rows = [(each.name, each.state, each.tools, redact(each.detail)) for each in found]
    empty = "No MCP servers.\nNext: kernforge mcp add NAME -- COMMAND"
    listing = Table("", ("Server", "State", "Tools", "Detail"), rows, ("State",), empty)
    emit({"servers": found}, output_format, lambda _: table_text(listing))


@mcp.command()
@click.argument("name")
@click.argument("command", nargs=-1, metavar="[-- COMMAND...]")
@click.option("--url", default="", help="A server to reach over HTTP, in place of a command.")
@click.option("--bearer-token-env-var", default="", metavar="NAME", help="Where its token is.")
@click.option("--env", multiple=True, metavar="NAME=VALUE", help="Set a variable for the command.")
@click.option("--env-var", "env_vars", multiple=True, metavar="NAME", help="Pass one of yours on.")
@click.option("--cwd", default="", metavar="DIR", help="Where the command starts.")
@format_option()
@click.pass_obj
def add(
    app: App, /, name: str, command: Words, env: Words, output_format: str, **rest: Any
) -> None:
    """Give the agent a server's tools."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,32}", name):
        raise KernforgeError("a server's name is up to 32 letters, digits, _ and -")
    if bool(command) == bool(rest["url"]):
        raise KernforgeError("give either --url URL or -- COMMAND")
    if rest["url"] and not re.match(r"(?i)https?://\S+$", rest["url"]):
        raise KernforgeError("--url takes an address that starts with http:// or https://")
    if any(each.name.lower() == name.lower() for each in _configured(app)):
        raise KernforgeError(f"there is a server {name} already: remove it first")
    server = McpServer(name, "".join(command[:1]), command[1:], _pairs(env), **rest)
    _store(app, [*_configured(app), server], name, "added", output_format)


@mcp.command()
@click.argument("name", shell_complete=_names)
@format_option()
@click.pass_obj
def remove(app: App, name: str, output_format: str) -> None:
    """Forget a server."""
    gone = _named(app, name)
    kept = [each for each in _configured(app) if each != gone]
    _store(app, kept, gone.name, "removed", output_format)


@mcp.command()
@click.argument("name", shell_complete=_names)
@format_option()
@click.pass_obj
def enable(app: App, name: str, output_format: str) -> None:
    """Use a server again."""
    _switch(app, _named(app, name), output_format, disabled=False)


@mcp.command()
@click.argument("name", shell_complete=_names)
@format_option()
@click.pass_obj
def disable(app: App, name: str, output_format: str) -> None:
    """Stop using a server, and keep its settings."""
    _switch(app, _named(app, name), output_format, disabled=True)


@mcp.command()
@format_option()
@click.pass_obj
def resources(app: App, output_format: str) -> None:
    """List the servers' resources."""
    with _servers(app) as servers:
        _show_targets("resources", "uri", servers.resources(), output_format)


@mcp.command()
@click.argument("target", metavar="SERVER:URI", shell_complete=_targets("resources"))
@format_option()
@click.pass_obj
def resource(app: App, target: str, output_format: str) -> None:
    """Print a resource."""
    with _servers(app) as servers:
        text = servers.read_resource(*_split(app, target))
    emit({"text": text}, output_format, lambda _: plain(text))


@mcp.command()
@format_option()
@click.pass_obj
def prompts(app: App, output_format: str) -> None:
    """List the servers' prompts."""
    with _servers(app) as servers:
        _show_targets("prompts", "name", servers.prompts(), output_format)


@mcp.command()
@click.argument("target", metavar="SERVER:NAME", shell_complete=_targets("prompts"))
@click.argument("arguments", nargs=-1, metavar="[NAME=VALUE]...")
@format_option()
@click.pass_obj
def prompt(app: App, target: str, arguments: Words, output_format: str) -> None:
    """Print a prompt, filled in with its arguments."""
    with _servers(app) as servers:
        text = servers.get_prompt(*_split(app, target), _pairs(arguments))
    emit({"text": text}, output_format, lambda _: plain(text))


def _named(app: App, name: str) -> McpServer:
    for server in _configured(app):
        if server.name.lower() == name.lower():
            return server
    raise unknown("MCP server", name, "mcp list")


def _split(app: App, target: str) -> tuple[str, str]:
    server, colon, rest = target.partition(":")
    if not colon:
        raise KernforgeError(f"start with the server's name, as in docs:{target}")
    return _named(app, server).name, rest


def _pairs(words: Words) -> dict[str, str]:
    if not all("=" in word for word in words):
        raise KernforgeError("write each value as NAME=VALUE")
    return dict(word.split("=", 1) for word in words)


def _switch(app: App, server: McpServer, output_format: str, *, disabled: bool) -> None:
    changed = attrs.evolve(server, disabled=disabled)
    servers = [changed if each == server else each for each in _configured(app)]
    _store(app, servers, server.name, "disabled" if disabled else "enabled", output_format)


def _store(
    app: App, servers: Sequence[McpServer], name: str, change: str, output_format: str
) -> None:
    app.settings.write("mcp_servers", json.dumps(to_data(list(servers))), personal=True)
    text = f"{change.title()} {plain(name)}.\nNext: kernforge mcp list"
    emit({"name": name, "change": change}, output_format, lambda _: text)


def _show_targets(
    kind: str, key: str, found: Sequence[tuple[str, str, str]], output_format: str
) -> None:
    rows = [(f"{server}:{name}", about) for server, name, about in found]
    listing = Table("", (kind[:-1].title(), "About"), rows, empty=f"No {kind}.")
    data = [dict(zip(("server", key, "description"), each, strict=True)) for each in found]
    emit({kind: data}, output_format, lambda _: table_text(listing))
