"""Findings for a terminal, laid out like a compiler's errors."""

from __future__ import annotations

import itertools
import re
import shutil
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence

import click

from kernforge.output import badge, counted, plain
from kernforge.records import Finding, Step
from kernforge_scan.formats import words
from kernforge_scan.workflow.model import PENDING, Notice, ScanResult
from kernforge_scan.workflow.sources import Sources

_FIRST_SKIPPED = 5
_MAX_CODE = 160
_MACRO_USE = re.compile(
    r"\b(?!(?:if|while|for|switch|return|sizeof|NT_SUCCESS)\b)[A-Z]\w+ ?\((?:[^()]|\([^()]*\))*+\)"
)
_GLUE = "\0"  # a space at which no line breaks; `plain` lets none through


def finding(found: Finding, sources: Sources | None, next_command: str) -> str:
    """With no `sources`, as when they have changed, the path is told without its code."""
    steps = words.steps(found)
    margin = len(str(max(step.line for step in steps)))
    title = click.style(f"[{found.slug}]: {plain(found.message)}", bold=True)
    lines = [badge(found.severity) + title]
    lines.append(_place(margin, "-->", found.file, found.line, found.function))
    lines += _path(found, steps, sources, margin)
    lines.append(_gutter(margin))
    cwe = f"CWE-{found.cwe}, " if found.cwe else ""
    facts = {
        "trigger": ", ".join(plain(each).replace(" ", _GLUE) for each in words.trigger(found)),
        "fix": plain(found.fix),
        "about": f"{cwe}{found.bug_class}, {found.confidence} confidence, {found.id}",
        "status": plain(": ".join(filter(None, (found.status, found.status_reason)))),
        "next": next_command.replace(" ", _GLUE),
    }
    for label, text in facts.items():
        if text and text != PENDING:
            lead = f"{'':{margin}} = {label + ':':9}"
            lines.append(_frame(lead) + wrap(text, len(lead)))
    return "\n".join(lines)


def summary(result: ScanResult) -> str:
    lines = [f"{click.style(words.tally(result.findings), bold=True)}."]
    lines[0] += f" {words.coverage(result.stats)}."
    if result.fixed:
        lines.append(f"Fixed since the last scan: {counted(len(result.fixed), 'finding')}.")
    if result.hidden:
        lines.append(f"Not shown: {words.hidden(result.hidden)}.")
    if result.failing:
        failing = counted(result.failing, "finding")
        lines.append(f"{badge('failed')}: {failing} of {result.fail_on} severity or worse.")
    return "\n".join([*lines, f"Next: {result.next}"])


def notices(result: ScanResult, show_all: bool) -> str:
    """Bad suppression comments, and what was skipped: whole files first, one line a file."""
    lines = [_notice("warning", each) for each in result.warnings]
    skipped = list(result.skipped) if show_all else _first_skipped(result.skipped)
    lines += [_notice("skipped", each) for each in skipped]
    if more := len(result.skipped) - len(skipped):
        lines.append(f"... and {more:,} more: --show-skipped lists them all")
    return "\n".join(lines)


def wrap(text: str, indent: int) -> str:
    """For text that starts at column `indent`."""
    lines = textwrap.wrap(text, _width() - indent, break_long_words=False, break_on_hyphens=False)
    return ("\n" + " " * indent).join(lines).replace(_GLUE, " ")


def _first_skipped(skipped: Sequence[Notice]) -> list[Notice]:
    if len(skipped) <= 2 * _FIRST_SKIPPED:
        return list(skipped)
    files = {each.file: each for each in reversed(skipped) if not each.function}
    functions = [each for each in skipped if each.function]
    first = sorted(files.values(), key=lambda each: (each.line > 0, each.file))
    return first[: 2 * _FIRST_SKIPPED] + functions[:_FIRST_SKIPPED]


def _notice(kind: str, each: Notice) -> str:
    return f"{click.style(f'{kind}:', fg='yellow', bold=True)} {plain(words.notice(each))}"


def _path(
    found: Finding, steps: Sequence[Step], sources: Sources | None, margin: int
) -> Iterator[str]:
    here = (found.file, found.function)
    for place, group in itertools.groupby(enumerate(steps, 1), lambda n: _function(n[1])):
        numbered = list(group)
        if place != here or numbered[0][0] > 1:
            yield _gutter(margin)
            yield _place(margin, ":::", place[0], numbered[0][1].line, place[1])
        else:
            yield _gutter(margin)
        yield from _excerpt(numbered, len(steps), sources, margin)


def _function(step: Step) -> tuple[str, str]:
    return step.file, step.function


def _excerpt(
    numbered: list[tuple[int, Step]], last: int, sources: Sources | None, margin: int
) -> Iterator[str]:
    """Steps in one function, each under its line of code."""
    code = {
        step.line: plain(sources.line(step.file, step.line)).expandtabs(4).rstrip()
        for _, step in numbered
        if sources
    }
    indent = min((len(text) - len(text.lstrip()) for text in code.values() if text), default=0)
    previous = None
    for number, step in numbered:
        text = code.get(step.line, "")[indent:]
        text = text if len(text) <= _MAX_CODE else text[:_MAX_CODE] + "..."
        note = (f"{number}. " if last > 1 else "") + plain(words.note(step))
        colour = "red" if number == last else "cyan"
        if not text:
            yield _gutter(margin, step.line) + " " + click.style(note, fg=colour)
            continue
        if step.line != previous:
            yield f"{_gutter(margin, step.line)} {text}"
        previous = step.line
        start, length = _span(text, words.note(step), whole=number == last)
        marks = " " * start + ("^" if number == last else "-") * length
        for row in _labelled(marks, note, start, _width() - margin - 3):
            yield f"{_gutter(margin)} {click.style(row, fg=colour)}"


def _labelled(marks: str, note: str, start: int, width: int) -> list[str]:
    """The note beside its marks if it fits there, and else below them."""
    if len(marks) + 1 + len(note) <= width:
        return [f"{marks} {note}"]
    indent = " " * max(0, min(start, width - len(note)))
    rows = textwrap.wrap(note, width - len(indent), subsequent_indent="   ", break_long_words=False)
    return [marks, *(indent + row for row in rows)]


def _span(code: str, note: str, *, whole: bool) -> tuple[int, int]:
    """The columns of the first routine or expression that the note names, if the line has it."""
    start = len(code) - len(code.lstrip())
    for quoted, routine in re.findall(r"`([^`]{1,200})`|((?<=^calls )\S+|^[A-Z]\w+)", note):
        # A `case` line holds only the right side of the test that it stands for.
        for name in (
            quoted or routine,
            quoted.rpartition(" == ")[2] or routine.split("::")[-1].lstrip("~"),
        ):
            pattern = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", name)))
            if pattern and (match := re.search(rf"(?<!\w){pattern}(?!\w)", code)):
                return _columns(code[: match.start()]), _columns(match[0])
    # A test that the line does not spell out is inside a macro, or goes on below.
    if note.startswith("`") and (macro := _MACRO_USE.search(code)):
        return _columns(code[: macro.start()]), _columns(macro[0])
    return start, _columns(code[start:] if whole or note.startswith("`") else code[start])


def _width() -> int:
    return max(60, min(shutil.get_terminal_size((101, 24)).columns - 1, 120))


def _columns(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def _place(margin: int, arrow: str, file: str, line: int, function: str) -> str:
    inside = f" in {function}" if function else ""
    return _frame(" " * margin + arrow) + plain(f" {file}:{line}{inside}")


def _gutter(margin: int, line: int | str = "") -> str:
    return _frame(f"{line:>{margin}} |")


def _frame(text: str) -> str:
    return click.style(text, fg="bright_blue", bold=True)
