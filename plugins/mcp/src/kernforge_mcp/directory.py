"""The server's tools about its other tools: which there are, and which fit a task."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from attrs import frozen

from kernforge.app import App
from kernforge.contracts import Tool, argument
from kernforge.schema import json_schema

_STEM_LETTERS = 5
_MOST_FITTING = 20


@frozen(kw_only=True)
class GuideRequest:
    request: str = argument("", "The task, in a few English words.")
    target: str = argument("", "The function that it is about.")
    file: str = argument("", "The source file that it is about.", path=True)
    limit: int = argument(5, "The most tools to name; at most 20.")


@frozen(kw_only=True)
class RouteRequest(GuideRequest):
    diff: str = argument("", "A diff to review.")
    code: str = argument("", "Code to review.")
    choice: str = argument("", "The tool to use, if you have chosen one.")


@frozen
class SearchRequest:
    tool_name_filter: str = argument("", "Part of a name, in any letter case.")


@frozen
class Fitting:
    """`arguments` is the tool's schema, and `call` holds those that the request already gives."""

    name: str
    description: str
    read_only: bool
    arguments: dict[str, Any]
    call: dict[str, Any]


@frozen
class Guide:
    tools: tuple[Fitting, ...]


@frozen
class Look(Guide):
    symbols: list[Any]
    findings: list[Any]


@frozen
class Named:
    name: str
    description: str


@frozen
class Found:
    tools: tuple[Named, ...]


class Directory:
    """`offered` are the plugins' tools that a client may call, by the names that it sees."""

    def __init__(self, offered: Mapping[str, Tool]) -> None:
        self._offered = offered

    def tools(self) -> list[Tool]:
        guide = "Which of Kernforge's tools fit a task, best first, with their arguments."
        route = "Route a request, a diff or some code: names the calls to make, and makes none."
        look = "A first look at a function or a source file: where it is, its callers, its bugs."
        search = "List this server's tools by a part of their names."
        return [
            Tool("guide", guide, GuideRequest, self._guide, read_only=True),
            Tool("look", look, GuideRequest, self._look, read_only=True),
            Tool("kernforge", route, RouteRequest, self._route, read_only=True, prefixed=False),
            Tool("tool_search", search, SearchRequest, self._find, read_only=True, prefixed=False),
        ]

    def _guide(self, _: App, request: GuideRequest) -> Guide:
        return Guide(self._fitting(self._ranked(request.request), request))

    def _route(self, _: App, request: RouteRequest) -> Guide:
        texts = {"diff": request.diff, "code": request.code}
        choice = request.choice or ("review" if any(texts.values()) else "")
        chosen = [name for name, tool in self._offered.items() if choice in (name, tool.name)]
        names = chosen or self._ranked(f"{choice} {request.request}")
        return Guide(self._fitting(names, request, **texts))

    def _look(self, app: App, request: GuideRequest) -> Look:
        loaded, target = app.tools(), request.target
        symbols, findings = [], []
        if target and "find_symbol" in loaded:
            symbols = app.call_tool("find_symbol", {"name": target})["symbols"]
        files = [request.file] if request.file else sorted({each["file"] for each in symbols})
        if files and "source_scan" in loaded:
            findings = app.call_tool("source_scan", {"files": files})["findings"]
        if target:
            findings = [each for each in findings if target in _functions(each)]
        return Look(self._fitting(self._ranked(request.request), request), symbols, findings)

    def _find(self, _: App, request: SearchRequest) -> Found:
        wanted = request.tool_name_filter.strip().lower()
        listed = sorted(self._offered.items())
        return Found(
            tuple(Named(name, tool.description) for name, tool in listed if wanted in name.lower())
        )

    def _ranked(self, task: str) -> list[str]:
        """By the words shared with a tool's name and description, rare words first."""
        tools, wanted = self._offered, _stems(task)
        stems = {name: _stems(f"{tool.name} {tool.description}") for name, tool in tools.items()}
        spread = Counter(stem for own in stems.values() for stem in own)

        def score(name: str) -> float:
            shared = [*(stems[name] & wanted), *(_stems(tools[name].name) & wanted)]
            return sum(math.log(1 + len(tools) / spread[stem]) for stem in sorted(shared))

        return sorted(filter(score, sorted(tools)), key=score, reverse=True)

    def _fitting(
        self, names: list[str], request: GuideRequest, **texts: str
    ) -> tuple[Fitting, ...]:
        files = [request.file] if request.file else []
        known = {
            **dict.fromkeys(("request", "problem", "question"), request.request),
            **dict.fromkeys(("query", "ea"), request.target),
            **dict.fromkeys(("files", "paths"), files),
            "file": request.file,
            **texts,
        }
        found = []
        for name in names[: min(max(request.limit, 1), _MOST_FITTING)]:
            tool = self._offered[name]
            schema = json_schema(tool.request)
            call = {key: known[key] for key in schema["properties"] if known.get(key)}
            found.append(Fitting(name, tool.description, tool.read_only, schema, call))
        return tuple(found)


def _functions(finding: Mapping[str, Any]) -> set[str]:
    """Those on the path to a bug."""
    return {finding["function"], *(step["function"] for step in finding["trace"])}


def _stems(text: str) -> set[str]:
    words = re.findall("[a-z]{3,}", text.lower())
    return {word.removesuffix("s")[:_STEM_LETTERS] for word in words} - {"the", "and", "for"}
