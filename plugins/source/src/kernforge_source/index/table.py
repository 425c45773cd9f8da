"""A cache entry with a row for each file, of which an edit rewrites only a few."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Generic, TypeVar

from kernforge_source.cache import Cache

Row = TypeVar("Row")

_RECENT_SHARE = 0.1


class Table(Generic[Row]):
    """Recent rows are kept apart, until they are so many that the whole is worth writing again.

    Runs may race, so a row can be an old one: each must hold what shows that it is still good.
    """

    def __init__(self, cache: Cache, name: str, version: str) -> None:
        self._cache, self._name, self._version = cache, name, version
        self._recent: dict[str, Row] = cache.get(f"recent {name}", version) or {}
        self.rows: dict[str, Row] = (cache.get(name, version) or {}) | self._recent

    def update(self, fresh: Mapping[str, Row], paths: Collection[str]) -> None:
        """`paths` are all the files that there are now."""
        self.rows.update(fresh)
        self._recent.update(fresh)
        if len(self._recent) > _RECENT_SHARE * len(paths):
            self._cache.put(self._name, self._version, {path: self.rows[path] for path in paths})
            self._recent = {}
        self._cache.put(f"recent {self._name}", self._version, self._recent)
