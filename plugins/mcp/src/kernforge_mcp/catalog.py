"""Which tools a client sees, and what a call must pass before it runs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from attrs import frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.confine import Outside, checked_request
from kernforge.contracts import Event, Tool, strictest
from kernforge.schema import json_schema
from kernforge.serial import to_data
from kernforge.workspace import Workspace
from kernforge_mcp.arguments import understood
from kernforge_mcp.bounds import DEFAULT_CHARS, MAX_CHARS, MIN_CHARS, Encoded, bounded
from kernforge_mcp.directory import Directory
from kernforge_mcp.requests import Access

PACK_SETTING = "corpus.pack"
_BOUND = "max_chars"
_LIMITED = " Here it may not run code or change anything but its own reports."

Level = Literal["read", "limited", "write"]


class Refused(KernforgeError):
    """The user has not allowed this call."""


@frozen
class Summary:
    """A `limited` tool takes only those requests that change nothing."""

    name: str
    access: Level
    description: str


def served_name(tool: Tool) -> str:
    return f"kernforge_{tool.name}" if tool.prefixed else tool.name


def checked_access(app: App, packs: Sequence[Path], allow: Sequence[str]) -> Access:
    folders = tuple(map(app.workspace.resolve, packs))
    for folder in folders:
        if not folder.is_dir():
            raise KernforgeError(f"the pack {folder} is not a folder")
    if folders and "corpus" not in app.plugins.names():
        raise KernforgeError("--pack needs the corpus plugin, which is not loaded")
    for pattern in allow:
        if not any(_matches(tool, pattern) for tool in app.tools().values()):
            raise KernforgeError(f"--allow {pattern}: no loaded plugin has such a tool")
    return Access(folders, tuple(allow))


def _matches(tool: Tool, pattern: str) -> bool:
    return fnmatchcase(tool.name, pattern) or fnmatchcase(served_name(tool), pattern)


class Catalog:
    def __init__(self, app: App, access: Access) -> None:
        default_pack = [f"{PACK_SETTING}={pack}" for pack in access.packs[:1]]
        self.app = App(app.workspace.root, app.plugins, [*app.overrides, *default_pack])
        self.app.workspace = Workspace(app.workspace.root, app.workspace.root)
        self._allow = access.allow
        self._roots = [app.workspace.root, *access.packs, *self._configured_pack()]
        self._tools = {served_name(tool): tool for tool in app.tools().values()}
        offered = {name: tool for name, tool in self._tools.items() if self._access(tool)}
        self._tools |= {served_name(tool): tool for tool in Directory(offered).tools()}
        self._schemas: dict[str, dict[str, Any]] = {}

    def summaries(self) -> list[Summary]:
        return [
            Summary(name, access, tool.description + (_LIMITED if access == "limited" else ""))
            for name, tool in sorted(self._tools.items())
            if (access := self._access(tool))
        ]

    def schema(self, name: str) -> dict[str, Any]:
        if name not in self._schemas:
            schema = self._schemas[name] = json_schema(self._tools[name].request)
            schema["properties"].setdefault(_BOUND, {"type": "integer"})
        return self._schemas[name]

    def call(self, app: App, name: str, arguments: Mapping[str, Any]) -> Encoded:
        """`app` is `self.app` with the call's own progress reporting."""
        tool = self._tools.get(name)
        if tool is None:
            raise KernforgeError(f"there is no tool {name!r:.100}: tool_search lists them")
        given, ignored = understood(tool.name, arguments, self.schema(name)["properties"])
        limit = self._take_limit(tool, given)
        request = self._request(tool, given)
        if not tool.only_reads(request):
            self._permit(tool, given)
        result = to_data(tool.run(app, request))
        fields = result if isinstance(result, dict) else {"result": result}
        return bounded({"ignored_arguments": ignored} | fields if ignored else fields, limit)

    def _access(self, tool: Tool) -> Level | None:
        if tool.read_only:
            return "read"
        if self._may_write(tool):
            return "write"
        return "limited" if tool.read_only_if else None

    def _request(self, tool: Tool, arguments: Mapping[str, Any]) -> Any:
        try:
            return checked_request(tool, arguments, self._roots)
        except Outside as error:
            if not any(key.startswith("pack_root") for key in arguments):
                raise
            raise Outside(f"{error}. To allow a pack, start the server with --pack DIR") from None

    def _configured_pack(self) -> list[Path]:
        named = (each.value for each in self.app.settings.values() if each.key == PACK_SETTING)
        return [self.app.workspace.resolve(pack) for pack in named if pack]

    def _may_write(self, tool: Tool) -> bool:
        return any(_matches(tool, pattern) for pattern in self._allow)

    def _take_limit(self, tool: Tool, arguments: dict[str, Any]) -> int:
        own = hasattr(tool.request, _BOUND)
        asked = arguments.get(_BOUND, 0) if own else arguments.pop(_BOUND, 0)
        if type(asked) is not int:
            raise KernforgeError(f"{_BOUND} must be a whole number")
        if own:  # the tool bounds its text itself: leave room for escapes and its other fields
            return min(DEFAULT_CHARS + 2 * max(asked, 0), MAX_CHARS)
        return min(max(asked, MIN_CHARS), MAX_CHARS) if asked > 0 else DEFAULT_CHARS

    def _permit(self, tool: Tool, arguments: Mapping[str, Any]) -> None:
        if not self._may_write(tool):
            other = "Ask for less, as with execute=false, or the" if tool.read_only_if else "The"
            raise Refused(
                f"this call would write or run code, and the server is read-only. {other} user "
                f"can start it with `--allow {tool.name}`"
            )
        decisions = self.app.judge(Event("PreToolUse", tool.name, False, arguments))
        if strictest(decisions) in ("ask", "deny"):
            against = (each for each in decisions if each.verdict in ("ask", "deny"))
            raise Refused("; ".join(f"{each.rule}: {each.reason}" for each in against))
