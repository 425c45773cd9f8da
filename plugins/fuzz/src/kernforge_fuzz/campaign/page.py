"""The campaign's HTML page: its findings, and coverage drawn on the source."""

from __future__ import annotations

from collections.abc import Sequence
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple

import jinja2

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.files import read_text
from kernforge.page import page
from kernforge_fuzz.campaign.ledger import percent
from kernforge_fuzz.campaign.model import Campaign
from kernforge_fuzz.model import FunctionCoverage
from kernforge_source.tree import SOURCE_SUFFIXES

MAX_LINES = 50_000
_STYLE = """
.source { width: auto; min-width: 100%; font: 13px/1.45 var(--mono); }
.source td { padding: 0 .6rem; border: 0; white-space: pre-wrap; }
.source td:nth-child(-n+2) {
  width: 1%; color: var(--muted); text-align: right; white-space: pre; user-select: none;
}
.ran { background: color-mix(in srgb, var(--green) 13%, transparent); }
.missed { background: color-mix(in srgb, var(--red) 15%, transparent); }
.source tr:target { outline: 2px solid var(--accent); }
.source .crash td { padding: .2rem .6rem; background: var(--mark); font-weight: 600; }
summary { cursor: pointer; padding: .25rem 0; }
meter { width: 6rem; margin: 0 .5rem; }
.badge:is(.open, .reopened, .confirmed) { color: var(--red); }
.badge:is(.blocked, .needs-triage) { color: var(--amber); }
.badge:is(.fixed, .clean) { color: var(--green); }
"""


class Line(NamedTuple):
    number: int
    state: str
    text: str
    anchor: str


class Listing(NamedTuple):
    function: str
    percent: float
    lines: list[Line]


def coverage_page(app: App, campaign: Campaign, coverage: Sequence[FunctionCoverage]) -> str:
    room = MAX_LINES
    listings: dict[str, list[Listing]] = {}
    for file, functions in groupby(coverage, lambda each: each.file):
        text = _source(app, file) if room > 0 else []
        listings[file] = []
        for function in sorted(functions, key=_span):
            listings[file].append(listing := _listing(function, text, room))
            room -= len(listing.lines)
    template = (files("kernforge_fuzz.campaign") / "coverage.html").read_text("utf-8")
    body = (
        jinja2.Environment(autoescape=True)
        .from_string(template)
        .render(
            campaign=campaign,
            listings=listings,
            percent=percent(coverage),
            crashes=[each for each in campaign.findings if each.verification_gate == "required"],
        )
    )
    return page(f"Fuzz campaign {campaign.name}", body, style=_STYLE)


def _source(app: App, file: str) -> list[str]:
    path = (app.workspace.root / file).resolve()
    if not path.is_relative_to(app.workspace.root) or path.suffix.lower() not in SOURCE_SUFFIXES:
        return []
    try:
        return read_text(path).split("\n")
    except KernforgeError:  # it has been moved since
        return []


def _span(coverage: FunctionCoverage) -> tuple[int, int]:
    lines = (*coverage.covered, *coverage.missed)
    return min(lines), max(lines)


def _listing(coverage: FunctionCoverage, text: list[str], room: int) -> Listing:
    first, last = _span(coverage)
    states = dict.fromkeys(coverage.missed, "missed") | dict.fromkeys(coverage.covered, "ran")
    lines = [
        Line(number, states.get(number, ""), line, f"{coverage.file}:{number}")
        for number, line in enumerate(text[first - 1 : last][:room], first)
    ]
    return Listing(coverage.function, percent([coverage]), lines)
