"""Coverage as other tools report it: LCOV, and llvm-cov's `export`, `show` and `report`."""

from __future__ import annotations

import json
import re
from itertools import pairwise
from typing import Any, NamedTuple

MAX_LINES = 2_000_000

_SHOWN_LINE = re.compile(r" {0,8}(\d{1,9})\| *([\d.]+[kMGTPE]?)?\|")
_REPORT_ROW = re.compile(r"^(\S[^\n]*?\.\w+) +\d+ +\d+ +\S+ +\d+ +\d+ +\S+ +(\d+) +(\d+) ", re.M)


class Coverage(NamedTuple):
    """By file: whether each line ran, or only the share that did."""

    kind: str
    lines: dict[str, dict[int, bool]]
    percent: dict[str, float]


def read_coverage(text: str) -> Coverage | None:
    """Raises ValueError, KeyError or TypeError if the text starts as one of these but is not."""
    if text.lstrip().startswith("{"):
        return _exported(json.loads(text))
    if re.search(r"^SF:", text, re.M):
        return Coverage("lcov", _lcov(text), {})
    if re.search(r"^Filename +Regions +Missed Regions", text, re.M):
        rows = _REPORT_ROW.findall(text)
        shares = {
            file: 100 - 100 * int(missed) / int(all) for file, all, missed in rows if int(all)
        }
        return Coverage("llvm-cov-text", {}, shares)
    shown = _shown(text)
    return Coverage("llvm-cov-text", shown, {}) if shown else None


def _mark(lines: dict[int, bool], number: int, ran: bool) -> None:
    lines[number] = lines.get(number, False) or ran


def _lcov(text: str) -> dict[str, dict[int, bool]]:
    files: dict[str, dict[int, bool]] = {}
    current: dict[int, bool] = {}
    for line in text.splitlines():
        tag, _, rest = line.strip().partition(":")
        if tag == "SF":
            current = files.setdefault(rest, {})
        elif tag == "DA":
            number, count, *_ = rest.split(",")
            _mark(current, int(number), float(count) > 0)
    return files


def _shown(text: str) -> dict[str, dict[int, bool]]:
    """For a single file llvm-cov prints no name, and its key is then empty."""
    files: dict[str, dict[int, bool]] = {}
    name = ""
    for line in text.splitlines():
        if (row := _SHOWN_LINE.match(line)) and row[2]:
            _mark(files.setdefault(name, {}), int(row[1]), row[2] != "0")
        elif not row and re.fullmatch(r"\S.*\.\w+:", line.rstrip()):
            name = line.rstrip()[:-1]
    return files


def _exported(document: Any) -> Coverage:
    coverage = Coverage("llvm-cov-json", {}, {})
    room = MAX_LINES
    for file in (file for export in document["data"] for file in export["files"]):
        name = str(file["filename"])
        if not file.get("segments"):
            coverage.percent[name] = float(file["summary"]["lines"]["percent"])
            continue
        lines = coverage.lines.setdefault(name, {})
        # A segment is line, column, count, whether it has a count, whether it starts a region.
        for (first, _, count, counted, starts, *_), (last, *_) in pairwise(file["segments"]):
            if (room := room - abs(last - first)) < 0:
                raise ValueError(f"it spans more than {MAX_LINES:,} lines")
            for number in range(first + (not starts), last + 1) if counted else ():
                _mark(lines, number, count > 0)
    return coverage
