"""Token accounting: one line a request, in a file for each month."""

from __future__ import annotations

import contextlib
import json
import threading
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from attrs import asdict, frozen

from kernforge import log
from kernforge.app import App
from kernforge.chat import Reply, Role, Usage
from kernforge.serial import refuse_newer

_FORMAT = 1
_writing = threading.Lock()


@frozen
class Spent:
    model: str
    role: str
    requests: int
    usage: Usage


@frozen
class Month:
    month: str
    spent: tuple[Spent, ...]


def record(app: App, role: Role, reply: Reply) -> None:
    line = {"format": _FORMAT, "model": reply.model, "role": role, **asdict(reply.usage)}
    path = _file(app, _this_month())
    try:
        app.home.mkdir(0o700, parents=True, exist_ok=True)
        path.parent.mkdir(exist_ok=True)
        with _writing, path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(line) + "\n")
    except OSError as error:
        log.warning(f"cannot record token use in {path}: {error.strerror}")


def month(app: App, name: str = "") -> Month:
    name = name or _this_month()
    path = _file(app, name)
    totals: dict[tuple[str, str], tuple[int, Usage]] = {}
    for line in _lines(path):
        with contextlib.suppress(ValueError, LookupError, TypeError):  # a killed writer's line
            data = json.loads(line)
            refuse_newer(data, _FORMAT, path)
            used = Usage(data["input_tokens"], data["output_tokens"], data["cached_tokens"])
            requests, before = totals.get((data["model"], data["role"]), (0, Usage()))
            totals[data["model"], data["role"]] = requests + 1, before + used
    return Month(name, tuple(Spent(*key, *totals[key]) for key in sorted(totals)))


def _lines(path: Path) -> Iterator[bytes]:
    if path.exists():
        with path.open("rb") as file:
            yield from file


def _this_month() -> str:
    return f"{date.today():%Y-%m}"


def _file(app: App, name: str) -> Path:
    return app.home / "usage" / f"{name}.jsonl"
