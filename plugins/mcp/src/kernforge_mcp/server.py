"""The protocol side: the catalog's tools and resources on the SDK's server, over stdio."""

from __future__ import annotations

import asyncio
import gc
import sys
import traceback
from collections.abc import Mapping
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from kernforge import KernforgeError, log
from kernforge.app import App
from kernforge.redaction import redact
from kernforge_mcp.bounds import Encoded, compact
from kernforge_mcp.catalog import Catalog, Refused, Summary
from kernforge_mcp.pipes import standard_pipes
from kernforge_mcp.requests import Access
from kernforge_mcp.resources import RESOURCES, SCHEME
from kernforge_mcp.worker import Worker

Context = ServerRequestContext[Any]

_INSTRUCTIONS = (
    "Kernforge finds and proves bugs in Windows driver source. kernforge_guide says which tool "
    "fits a task. Paths are relative to the workspace. A result with an `omitted` field was "
    "shortened: ask for less, or raise max_chars."
)
_JSON = "application/json"
_LONGEST_ERROR = 2_000
_YOUNG_OBJECTS = 20_000  # more than a large result has, so that it is freed before any collection


def serve(app: App, access: Access) -> None:
    server = make_server(app, access)
    gc.set_threshold(_YOUNG_OBJECTS)
    if sys.stdin.isatty():
        log.warning("waiting for an MCP client on standard input: see `kernforge mcp config`")
    asyncio.run(_over_stdio(server))


def make_server(app: App, access: Access) -> Server[Any]:
    handlers = _Handlers(Catalog(app, access))
    server = Server(
        "kernforge",
        version=app.plugins.version("mcp"),
        instructions=_INSTRUCTIONS,
        on_list_tools=handlers.list_tools,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_templates,
        on_read_resource=handlers.read_resource,
    )
    server.add_request_handler("tools/call", types.CallToolRequestParams, handlers.call_tool)
    server.middleware.clear()  # the SDK's tracing, which nothing here exports
    return server


async def _over_stdio(server: Server[Any]) -> None:
    with standard_pipes() as pipes:
        file: Any = pipes  # it has all that the SDK uses of one
        async with stdio_server(file, file) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())


class _Handlers:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._worker = Worker(catalog.app)
        self._tools = {each.name: each for each in catalog.summaries()}
        self._resources = [each for each in RESOURCES if each.tool in self._tools]

    async def list_tools(self, _: Context, __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[self._listed(each) for each in self._tools.values()])

    async def call_tool(
        self, context: Context, call: types.CallToolRequestParams
    ) -> dict[str, Any]:
        """In wire form, which the SDK checks. As a model it would be copied once more."""
        result, failed = await self._call(context, call.name, call.arguments or {})
        content = [{"type": "text", "text": result.text}]
        fields = {"content": content, "structuredContent": result.data, "isError": failed}
        return fields | {"resultType": "complete"}

    async def list_resources(self, _: Context, __: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(
            resources=[
                types.Resource(uri=SCHEME + each.path, name=each.path, mime_type=_JSON)
                for each in self._resources
                if not each.is_template
            ]
        )

    async def list_templates(self, _: Context, __: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(
            resource_templates=[
                types.ResourceTemplate(
                    uri_template=SCHEME + each.path, name=each.path, mime_type=_JSON
                )
                for each in self._resources
                if each.is_template
            ]
        )

    async def read_resource(
        self, context: Context, wanted: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        for resource in self._resources:
            if (arguments := resource.arguments_for(wanted.uri)) is not None:
                result, failed = await self._call(context, resource.tool, arguments)
                if failed:
                    raise MCPError(types.INVALID_PARAMS, result.data["error"]["message"])
                found = types.TextResourceContents(
                    uri=wanted.uri, text=result.text, mime_type=_JSON
                )
                return types.ReadResourceResult(contents=[found])
        raise MCPError(types.INVALID_PARAMS, f"there is no resource {wanted.uri:.200}")

    def _listed(self, tool: Summary) -> types.Tool:
        return types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=self._catalog.schema(tool.name),
            annotations=types.ToolAnnotations(read_only_hint=tool.access != "write"),
        )

    async def _call(
        self, context: Context, name: str, arguments: Mapping[str, Any]
    ) -> tuple[Encoded, bool]:
        wants_progress = "progress_token" in (context.meta or ())
        try:
            result = await self._worker.run(
                lambda app: self._catalog.call(app, name, arguments),
                context.session.report_progress if wants_progress else None,
            )
        except (KernforgeError, OSError) as error:
            return _failure("Refused" if isinstance(error, Refused) else "BadRequest", error), True
        except Exception as error:
            log.error(f"the tool {name} failed\n{''.join(traceback.format_exception(error))}")
            return _failure("ToolFailure", f"{name} failed: {type(error).__name__}: {error}"), True
        return result, False


def _failure(kind: str, cause: object) -> Encoded:
    message = redact(str(cause))[:_LONGEST_ERROR].encode(errors="replace").decode()
    failure = {"ok": False, "error": {"type": kind, "message": message}}
    return Encoded(failure, compact(failure))
