"""What the commands and tools are asked. Light, because the entry module imports it."""

from __future__ import annotations

from typing import Literal, get_args

from attrs import frozen

from kernforge.contracts import argument
from kernforge.settings import setting

Mode = Literal["map", "trace", "impact", "surface", "security", "performance"]
MODES: tuple[Mode, ...] = get_args(Mode)


@frozen
class WorkerSettings:
    max_total_shards: int = setting(32, "The most shards that a model reads in one analysis.")
    max_lines_per_shard: int = setting(0, "A shard's most lines; 0 fits them to the model.")
    max_files_per_shard: int = setting(20, "A shard's most files.")


@frozen
class AnalyzeRequest:
    mode: Mode = argument("map", "The question to answer.")
    goal: str = argument("", "In words. trace and impact look in it for names, if given none.")
    path: str = argument("", "The folder to analyze; by default the workspace.", path=True)
    symbols: tuple[str, ...] = argument((), "trace: chains to and from them. impact: they changed.")
    sources: tuple[str, ...] = argument((), "trace: functions that chains start at.")
    targets: tuple[str, ...] = argument((), "trace: functions that chains end at.")
    files: tuple[str, ...] = argument((), "impact: files that changed.", path=True)
    range: str = argument("", "impact: commits, as main..HEAD; by default what is uncommitted.")
    everything: bool = argument(False, "Include vendored and generated code.")
    jobs: int = argument(0, "Worker processes; 0 takes the setting.")
    cached: bool = argument(True, "False reads every file again.")
    with_model: bool = argument(False, "Also have the user's model read the source: slow and paid.")
    publish: bool = argument(True, "False only answers, and leaves the last analysis in place.")


@frozen
class DocumentRequest:
    document: str = argument("FINAL_REPORT", "A name that latest_analysis lists.")


@frozen
class ContextRequest:
    query: str = argument(help="Names of functions, files or codes, or words in them.")
    limit: int = argument(5, "The most texts to return; 0 for all.")


@frozen
class LatestRequest:
    limit: int = argument(50, "The most IOCTLs and fuzz targets to return; 0 for all.")
