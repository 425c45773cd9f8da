"""Requests and settings. Light, because the entry module imports it."""

from __future__ import annotations

from typing import Literal

from attrs import frozen

from kernforge.contracts import argument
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


def _path_in(query: str) -> str:
    return query.partition("@")[2].strip()


@frozen
class FuzzRequest:
    query: str = argument("", "A function's name, @path, or both.", path=_path_in)
    file: str = argument("", "The source file that defines it.", path=True)
    candidate_id: str = argument("", "A scan finding to start from.")
    source_scan: Literal["off", "focused", "full"] = argument(
        "focused", "First scan nothing, the files around the function, or the workspace."
    )
    execute: bool = argument(False, "Compile and run the workspace's code.")
    seconds: int = argument(0, "How long to fuzz; 0 keeps the configured time.")
    defines: tuple[str, ...] = argument((), "Macros, as NAME or NAME=VALUE.")
    include_dirs: tuple[str, ...] = argument((), "More folders of headers.", path=True)


@frozen
class PreviewRequest:
    query: str = argument(help="A function's name, @path, or both.", path=_path_in)
    file: str = argument("", "The source file that defines it.", path=True)


@frozen
class BuildRequest:
    query: str = argument(help="A function's name, @path, or both.", path=_path_in)
    file: str = argument("", "The source file that defines it.", path=True)
    timeout_sec: int = argument(0, "How long to fuzz.")


@frozen
class ReproRequest:
    id: str = argument("latest", "A fuzz run that has a confirmed crash.")


@frozen
class StatusRequest:
    id: str = argument("", "One to give in full, or `latest`. With none, they are listed.")
    limit: int = argument(20, "How many of the newest to list.")


@frozen
class ArtifactRequest:
    id: str = argument("latest", "A fuzz run.")
    artifact: str = argument("", "A name such as report.md. With none, the names are listed.")


@frozen
class TargetsRequest:
    query: str = argument("", "Part of a function's name or path.")
    limit: int = argument(20, "How many to list.")


@frozen
class CampaignRequest:
    name: str = argument("", "The campaign; by default the latest, or a new one.")
    execute: bool = argument(False, "Compile and run the workspace's code.")
    seconds: int = argument(60, "The budget for all targets together.")
    limit: int = argument(8, "How many ranked targets.")
    jobs: int = argument(0, "Fuzzers at a time; 0 is one for each core.")
    defines: tuple[str, ...] = argument((), "Macros, as NAME or NAME=VALUE.")
    include_dirs: tuple[str, ...] = argument((), "More folders of headers.", path=True)
