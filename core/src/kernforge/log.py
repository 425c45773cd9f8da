"""Logging to standard error. structlog is imported only once there is something to print."""

from __future__ import annotations

import sys
from typing import Any

from kernforge.output import plain, use_colour
from kernforge.redaction import redact, redact_data

_LEVELS = ("debug", "info", "warning", "error")
_threshold = _LEVELS.index("warning")


def set_level(level: str) -> None:
    global _threshold
    _threshold = _LEVELS.index(level)


def debug(event: str, **fields: Any) -> None:
    _emit("debug", event, fields)


def info(event: str, **fields: Any) -> None:
    _emit("info", event, fields)


def warning(event: str, **fields: Any) -> None:
    _emit("warning", event, fields)


def error(event: str, **fields: Any) -> None:
    _emit("error", event, fields)


def _emit(level: str, event: str, fields: dict[str, Any]) -> None:
    if _LEVELS.index(level) < _threshold:
        return
    import structlog

    colours = use_colour(sys.stderr) and sys.platform != "win32"  # there it needs colorama
    renderer = structlog.dev.ConsoleRenderer(colors=colours, pad_level=False)
    logger = structlog.wrap_logger(
        structlog.PrintLogger(sys.stderr), [structlog.processors.add_log_level, renderer]
    )
    getattr(logger, level)(plain(redact(event)), **redact_data(fields))
