"""A diff as one offline page: a list of files, unified and split views, changed words marked."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Sequence
from html import escape
from itertools import zip_longest
from pathlib import Path

from kernforge.output import plain
from kernforge.page import page
from kernforge.redaction import redact
from kernforge_review.changes import Change
from kernforge_review.matching import Opcode
from kernforge_review.model import ReviewFinding
from kernforge_review.reports import words

MAX_ROWS = 20_000
_LONGEST_COMPARED = 400
_WORD = re.compile(r"\w+|\s+|.")
_VIEWS = """<div class="views">
<label><input type="radio" name="view" id="unified" checked> Unified</label>
<label><input type="radio" name="view" id="split"> Split</label></div>"""

Side = tuple[int, str] | None


def render(title: str, changes: Sequence[Change], findings: Sequence[ReviewFinding]) -> str:
    links, panels, room = [], [], MAX_ROWS
    for number, change in enumerate(changes):
        added, removed = len(list(change.added())), len(list(change.removed()))
        path = escape(change.file).replace("/", "/<wbr>")
        name = f"{path} <ins>+{added}</ins> <del>&minus;{removed}</del>"
        if not change.readable or added + removed > room:
            why = "Too much to show." if change.readable else "Binary, large or a link."
            content = f'<p class="muted">{why}</p>'
        else:
            room -= added + removed
            content = _tables(change)
        notes = "".join(_note(each) for each in findings if each.file == change.file)
        if change.renamed_from:
            notes = f'<p class="muted">Renamed from {escape(change.renamed_from)}</p>{notes}'
        links.append(f'<a href="#file-{number}">{name}</a>')
        panels.append(
            f'<section class="panel" id="file-{number}"><h2>{name}</h2>{notes}{content}</section>'
        )
    body = f'<nav class="panel">{_VIEWS}{"".join(links)}</nav><div>{"".join(panels)}</div>'
    return page(title, body, style=Path(__file__).with_suffix(".css").read_text("utf-8"))


def _note(finding: ReviewFinding) -> str:
    label = f'<span class="badge {finding.severity}">{escape(finding.id)} {finding.level}</span>'
    return f"<p>{label} Line {finding.line}: {escape(finding.message)}</p>"


def _tables(change: Change) -> str:
    unified, split = [], []
    for hunk in change.hunks():
        heading = f'<tr class="hunk"><td colspan="{{}}">{words.hunk_heading(hunk)}</td></tr>'
        unified.append(heading.format(3))
        split.append(heading.format(4))
        for opcode in hunk:
            pairs = list(_pairs(change, opcode))
            kinds = ("", "") if opcode[0] == "equal" else ("old", "new")
            split += [f"<tr>{_cells(a, kinds[0])}{_cells(b, kinds[1])}</tr>" for a, b in pairs]
            if opcode[0] == "equal":
                unified += [f"<tr><th>{a[0]}</th>{_cells(b, '')}</tr>" for a, b in pairs if a]
            else:
                unified += [_row(a[0], "", "old", a[1]) for a, _ in pairs if a]
                unified += [_row("", b[0], "new", b[1]) for _, b in pairs if b]
    number = '<col class="number">'
    return (
        f'<table class="unified">{number * 2}<col>{"".join(unified)}</table>'
        f'<table class="split">{(number + "<col>") * 2}{"".join(split)}</table>'
    )


def _row(old: object, new: object, kind: str, code: str) -> str:
    return f'<tr><th>{old}</th><th>{new}</th><td class="{kind}">{code}</td></tr>'


def _cells(side: Side, kind: str) -> str:
    if side is None:
        return '<th></th><td class="absent"></td>'
    return f'<th>{side[0]}</th><td class="{kind}">{side[1]}</td>'


def _pairs(change: Change, opcode: Opcode) -> Iterator[tuple[Side, Side]]:
    _, i1, i2, j1, j2 = opcode
    for old, new in zip_longest(range(i1, i2), range(j1, j2)):
        before = "" if old is None else plain(redact(change.old[old]))
        after = "" if new is None else plain(redact(change.new[new]))
        left, right = _marked(before, after)
        yield None if old is None else (old + 1, left), None if new is None else (new + 1, right)


def _marked(before: str, after: str) -> tuple[str, str]:
    """Both lines as HTML. Lines with little in common are left unmarked."""
    if before == after or max(len(before), len(after)) > _LONGEST_COMPARED:
        return escape(before), escape(after)
    old, new = _WORD.findall(before), _WORD.findall(after)
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    if matcher.ratio() < 0.5:
        return escape(before), escape(after)
    left = right = ""
    for tag, i1, i2, j1, j2 in matcher.get_opcodes():
        form = "{}" if tag == "equal" else "<mark>{}</mark>"
        left += form.format(escape("".join(old[i1:i2]))) if i2 > i1 else ""
        right += form.format(escape("".join(new[j1:j2]))) if j2 > j1 else ""
    return left, right
