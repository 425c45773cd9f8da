"""Arguments as clients really send them, and as the original Kernforge's server named them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

# The original's name, then ours. Where several have one name here, the first that is given counts.
_RENAMED = {
    "analyze_project": {"paths": "path"},
    "fuzz": {"target": "query", "request": "query"},
    "guide": {"symptom": "request", "goal": "request"},
}
# They ask for something that does not exist here, or that every result has.
_WITHOUT_EFFECT = {
    "analysis_context": ("include_json",),
    "analyze_project": ("max_total_shards",),
    "find_root_cause": ("max_total_shards",),
    "fuzz": ("mode",),
    "fuzz_func": ("approve_recovered_build",),
    "fuzz_func_build": ("approve_recovered_build",),
    "fuzz_func_preview": ("include_plan",),
    "guide": ("execution_mode",),
    "latest_analysis": ("document",),
    "memory_search": ("dashboard",),
    "status": ("detail",),
    "tool_search": ("server_name",),
    "verification_history": ("all", "include_json"),
}


class Understood(NamedTuple):
    arguments: dict[str, Any]
    ignored: list[str]


def understood(tool: str, sent: Mapping[str, Any], properties: Mapping[str, Any]) -> Understood:
    """`properties` are from the tool's schema. An unknown name stays, to be refused."""
    # Many clients send null for an argument that they mean to leave out.
    given = {key: value for key, value in sent.items() if value is not None}
    unknown = given.keys() - properties.keys()
    ignored = [key for key in _WITHOUT_EFFECT.get(tool, ()) if key in unknown]
    for old, new in _RENAMED.get(tool, {}).items():
        if old in unknown and given.get(new):
            ignored.append(old)
        elif old in unknown:
            given[new] = _only_item(given.pop(old))
    kept = {
        key: _as_declared(value, properties.get(key, {}).get("type"))
        for key, value in given.items()
        if key not in ignored
    }
    return Understood(kept, ignored)


def _only_item(value: object) -> object:
    return "".join(map(str, value)) if isinstance(value, list) and len(value) < 2 else value


def _as_declared(value: object, kind: object) -> object:
    """Some clients send every number as 5.0 or "5", and a list of one as its item."""
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, str) and kind == "integer" and re.fullmatch("-?[0-9]{1,18}", value):
        return int(value)
    return [value] if isinstance(value, str) and value and kind == "array" else value
