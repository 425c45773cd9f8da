"""One self-contained page that steps through each finding's path in the source."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from importlib.resources import files

import jinja2
from markupsafe import Markup, escape

from kernforge.output import plain
from kernforge.page import page
from kernforge.records import SEVERITIES, Finding
from kernforge_scan.formats import words
from kernforge_scan.rules import Rule
from kernforge_scan.workflow.model import ScanResult
from kernforge_scan.workflow.sources import Sources

_CONTEXT_LINES = 25
_MAX_LINE = 400


def render(
    result: ScanResult,
    rules: Mapping[str, Rule],
    sources: Sources,
    next_command: Callable[[Finding], str],
) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["prose"] = _prose
    body = environment.from_string(_asset("report.html")).render(
        result=result,
        rules=rules,
        words=words,
        next_command=next_command,
        severities=SEVERITIES[::-1],
        excerpts=_excerpts(result, sources),
    )
    return page("Source scan", body, style=_asset("report.css"), script=_asset("report.js"))


def _asset(name: str) -> str:
    return (files("kernforge_scan.formats") / "page" / name).read_text("utf-8")


def _excerpts(result: ScanResult, sources: Sources) -> dict[str, list[tuple[int, str]]]:
    """Each file once, and only its lines near a step: the page gets passed around."""
    wanted: dict[str, set[int]] = {}
    for finding in result.findings:
        for step in words.steps(finding):
            around = range(step.line - _CONTEXT_LINES, step.line + _CONTEXT_LINES + 1)
            wanted.setdefault(step.file, set()).update(around)
    return {file: list(_lines(sources.lines(file), numbers)) for file, numbers in wanted.items()}


def _lines(lines: list[str], numbers: set[int]) -> Iterator[tuple[int, str]]:
    for number in sorted(numbers):
        if 0 < number <= len(lines):
            yield number, plain(lines[number - 1][:_MAX_LINE])


def _prose(text: str) -> Markup:
    parts = re.split(r"`([^`]+)`", plain(text))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if index % 2 else escape(part)
        for index, part in enumerate(parts)
    )
