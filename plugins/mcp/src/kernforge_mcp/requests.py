"""What the server and its own tools are asked. Light, because the entry module imports it."""

from __future__ import annotations

from pathlib import Path

from attrs import frozen

from kernforge.contracts import argument


@frozen
class Access:
    """What the user granted beyond the defaults: packs to read, and tools that may write."""

    packs: tuple[Path, ...] = ()
    allow: tuple[str, ...] = ()


@frozen
class StatusRequest:
    pass


@frozen
class IndexRequest:
    max_recent: int = argument(5, "The most files to list for each feature.")
