"""Requests and settings. Light, because the entry module imports it."""

from __future__ import annotations

from typing import Literal

from attrs import frozen

from kernforge.settings import setting

MAX_SECONDS = 86_400


@frozen
class FuzzSettings:
    clang: str = setting("", "The clang to build with: a name on PATH, or a full path.", "personal")
    seconds: int = setting(10, "How long `fuzz-func --native` fuzzes.")
    memory_mb: int = setting(2048, "The most memory that one fuzzer may use.")
    language: Literal["english", "system"] = setting(
        "english", "The language of a report's headings.", "any"
    )


@frozen
class FuzzRequest:
    """`query` is a function's name, `@path`, or both. `execute` runs the workspace's code."""

    query: str = ""
    file: str = ""
    candidate_id: str = ""
    source_scan: Literal["off", "focused", "full"] = "focused"
    execute: bool = False
    seconds: int = 0
    defines: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()


@frozen
class PreviewRequest:
    """`query` is a function's name, `@path`, or both."""

    query: str
    file: str = ""


@frozen
class BuildRequest:
    """`query` is a function's name, `@path`, or both. `timeout_sec` is how long to fuzz."""

    query: str
    file: str = ""
    timeout_sec: int = 0


@frozen
class StatusRequest:
    """With an `id`, or `latest`, that one in full. Otherwise the newest `limit`."""

    id: str = ""
    limit: int = 20


@frozen
class ArtifactRequest:
    """`artifact` is a name such as report.md. With none, the names are listed."""

    id: str = "latest"
    artifact: str = ""


@frozen
class TargetsRequest:
    """`query` is part of a function's name or path."""

    query: str = ""
    limit: int = 20


@frozen
class CampaignRequest:
    """`seconds` is the budget for all targets together. `execute` runs the workspace's code."""

    name: str = ""
    execute: bool = False
    seconds: int = 60
    limit: int = 8
    jobs: int = 0
    defines: tuple[str, ...] = ()
