"""External MCP servers, behind plain blocking calls. The SDK loads at the first connection."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from attrs import frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.programs import find_program
from kernforge.redaction import redact
from kernforge_agent.settings import AgentSettings, McpServer

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal
    from mcp import Client

CONNECT_SECONDS = 30
CALL_SECONDS = 300
_MAX_PAGES = 50


@frozen
class ServerStatus:
    name: str
    state: Literal["connected", "failed", "disabled"]
    detail: str = ""
    tools: int = 0


@frozen
class RemoteTool:
    """`read_only` is the server's own claim."""

    server: str
    name: str
    description: str
    schema: Mapping[str, Any]
    read_only: bool = False


class Servers:
    def __init__(self, app: App) -> None:
        self.configured = list(app.settings.get(AgentSettings).mcp_servers)
        self.root = app.workspace.root
        self._stack = contextlib.ExitStack()
        self._portal: BlockingPortal | None = None
        self._clients: dict[str, Client] = {}
        self._failures: dict[str, str] = {}
        self._tools: list[RemoteTool] = []

    def status(self) -> list[ServerStatus]:
        self._connect()
        return [self._status(server) for server in self.configured]

    def tools(self) -> list[RemoteTool]:
        self._connect()
        return self._tools

    def call(
        self,
        server: str,
        tool: str,
        arguments: Mapping[str, Any],
        cancel: threading.Event | None = None,
    ) -> str:
        result = self._ask(server, lambda client: client.call_tool(tool, dict(arguments)), cancel)
        text = "\n".join(map(_text, result.content)) or str(result.structured_content or "")
        if result.is_error:
            raise KernforgeError(text or f"{tool} failed")
        return text

    def resources(self) -> list[tuple[str, str, str]]:
        found = self._everywhere("resources")
        return [(server, str(each.uri), each.description or each.name) for server, each in found]

    def read_resource(self, server: str, uri: str) -> str:
        result = self._ask(server, lambda client: client.read_resource(uri))
        return "\n".join(map(_text, result.contents))

    def prompts(self) -> list[tuple[str, str, str]]:
        found = self._everywhere("prompts")
        return [(server, each.name, each.description or "") for server, each in found]

    def get_prompt(self, server: str, name: str, arguments: Mapping[str, str] | None = None) -> str:
        result = self._ask(server, lambda client: client.get_prompt(name, dict(arguments or {})))
        return "\n\n".join(_text(message.content) for message in result.messages)

    def close(self) -> None:
        self._stack.close()
        self._portal, self._clients, self._failures, self._tools = None, {}, {}, []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _status(self, server: McpServer) -> ServerStatus:
        if server.disabled:
            return ServerStatus(server.name, "disabled")
        if server.name in self._failures:
            return ServerStatus(server.name, "failed", self._failures[server.name])
        count = sum(tool.server == server.name for tool in self._tools)
        return ServerStatus(server.name, "connected", tools=count)

    def _connect(self) -> None:
        wanted = [each for each in self.configured if not each.disabled]
        if self._portal or not wanted:
            return
        from anyio.from_thread import start_blocking_portal

        portal = self._portal = self._stack.enter_context(start_blocking_portal())
        for server in wanted:
            try:
                opened = portal.wrap_async_context_manager(_client(server, str(self.root)))
                self._clients[server.name] = opened.__enter__()
                self._stack.callback(_disconnect, opened)
                self._tools += [_tool(server.name, t) for t in self._listed(server.name, "tools")]
            except Exception as error:
                self._clients.pop(server.name, None)
                self._failures[server.name] = _cause(error)

    def _everywhere(self, kind: str) -> list[tuple[str, Any]]:
        self._connect()
        return [(server, each) for server in self._clients for each in self._listed(server, kind)]

    def _listed(self, server: str, kind: str) -> Iterator[Any]:
        if getattr(self._clients[server].server_capabilities, kind) is None:
            return
        cursors: list[str | None] = [None]
        while len(cursors) <= _MAX_PAGES:
            page = self._ask(server, lambda c: getattr(c, f"list_{kind}")(cursor=cursors[-1]))
            yield from getattr(page, kind)
            if not page.next_cursor:
                return
            cursors.append(page.next_cursor)

    def _ask(
        self,
        server: str,
        request: Callable[[Client], Awaitable[Any]],
        cancel: threading.Event | None = None,
    ) -> Any:
        from concurrent.futures import wait

        self._connect()
        if self._portal is None or server not in self._clients:
            why = self._failures.get(server, "it is disabled, or not in `mcp_servers`")
            raise KernforgeError(f"the MCP server {server!r} is not connected: {why}")
        future = self._portal.start_task_soon(request, self._clients[server])
        while not wait([future], 0.1).done:
            if cancel and cancel.is_set():
                future.cancel()
                raise KernforgeError("it was cancelled")
        try:
            return future.result()
        except Exception as error:
            raise KernforgeError(f"the MCP server {server!r} failed: {_cause(error)}") from None


@contextlib.asynccontextmanager
async def _client(server: McpServer, root: str) -> AsyncIterator[Client]:
    import anyio
    from mcp import Client

    with anyio.fail_after(CONNECT_SECONDS) as scope:
        async with contextlib.AsyncExitStack() as stack:
            transport = await _http(server, stack) if server.url else _stdio(server, root, stack)
            client = Client(transport, read_timeout_seconds=CALL_SECONDS)
            await stack.enter_async_context(client)
            scope.deadline = float("inf")
            yield client


async def _http(server: McpServer, stack: contextlib.AsyncExitStack) -> Any:
    import httpx2
    from mcp.client.streamable_http import streamable_http_client

    headers = dict(server.http_headers)
    if variable := server.bearer_token_env_var:
        if not os.environ.get(variable):
            raise KernforgeError(f"the variable {variable} is not set")
        headers["Authorization"] = f"Bearer {os.environ[variable]}"
    http = httpx2.AsyncClient(headers=headers, timeout=CALL_SECONDS)
    return streamable_http_client(server.url, http_client=await stack.enter_async_context(http))


def _stdio(server: McpServer, root: str, stack: contextlib.AsyncExitStack) -> Any:
    from mcp.client.stdio import StdioServerParameters, stdio_client

    if not server.command:
        raise KernforgeError("it has neither a command nor a url")
    bare = Path(server.command).name == server.command
    if not (program := find_program(server.command) if bare else server.command):
        raise KernforgeError(f"{server.command} is not on PATH")
    passed = {name: os.environ[name] for name in server.env_vars if name in os.environ}
    parameters = StdioServerParameters(
        command=program,
        args=list(server.args),
        env={**passed, **server.env},
        cwd=Path(root, server.cwd),
    )
    return stdio_client(parameters, stack.enter_context(Path(os.devnull).open("w")))


def _disconnect(opened: contextlib.AbstractContextManager[Any]) -> None:
    with contextlib.suppress(Exception):  # a server that has died cannot be left politely
        opened.__exit__(None, None, None)


def _tool(server: str, tool: Any) -> RemoteTool:
    read_only = bool(tool.annotations and tool.annotations.read_only_hint)
    return RemoteTool(server, tool.name, tool.description or "", tool.input_schema, read_only)


def _text(content: Any) -> str:
    text = getattr(getattr(content, "resource", content), "text", None)
    return f"[{getattr(content, 'type', 'binary')} content left out]" if text is None else str(text)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    return redact(str(error) or type(error).__name__)
