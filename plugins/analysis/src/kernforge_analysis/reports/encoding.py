"""Compact JSON, for files that share their large lists."""

from __future__ import annotations

import json
from collections.abc import Mapping


def as_json(data: object) -> str:
    return json.dumps(data, separators=(",", ":"), check_circular=False)


class SharedEncoder:
    """A member that several objects hold is encoded once, so it must not change meanwhile."""

    def __init__(self) -> None:
        # The value is kept, so that no other can take its id.
        self._texts: dict[int, tuple[object, str]] = {}

    def encode(self, data: object) -> str:
        if not isinstance(data, Mapping):
            return as_json(data)
        members = (f"{as_json(name)}:{self._member(value)}" for name, value in data.items())
        return f"{{{','.join(members)}}}"

    def _member(self, value: object) -> str:
        if id(value) not in self._texts:
            self._texts[id(value)] = value, as_json(value)
        return self._texts[id(value)][1]
