"""Keeps the agent to the selection or the findings that its request names."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from kernforge.app import App
from kernforge.contracts import Decision, Event
from kernforge.output import listed
from kernforge_review import assignment, ledger, selections
from kernforge_review.changes import Change
from kernforge_review.lanes import grounding
from kernforge_review.model import ReviewFinding

_RULE = "review-scope"


def refusals(app: App, changes: Sequence[Change]) -> Iterator[Decision]:
    work = assignment.current(app)
    for change in changes:
        if work.confined:
            chosen = selections.load(app).current
            if change.file != chosen.file or not _inside(change, chosen.start, chosen.end):
                yield Decision("deny", _RULE, f"only {chosen} may change")
        own = {_line_in(change, each) for each in work.named}
        for each in work.spared if work.named else ():
            line = _line_in(change, each)
            if line not in own and any(i1 < line <= i2 for _, i1, i2, _, _ in change.edits):
                asked = ", ".join(finding.id for finding in work.named)
                reason = f"that changes the line of {each.id}, and only {asked} is to be fixed"
                yield Decision("deny", _RULE, reason)


def _line_in(change: Change, finding: ReviewFinding) -> int:
    same = finding.file == change.file and not finding.quotes_removed_line
    return grounding.locate(change.old, finding.quote, finding.line) if same else 0


def _inside(change: Change, start: int, end: int) -> bool:
    head, tail = change.old[: start - 1], change.old[end:]
    rest = change.new[len(head) :]
    kept = change.new[: len(head)] == head and rest[max(len(rest) - len(tail), 0) :] == tail
    return kept and change.after is not None


def overreach(app: App, event: Event) -> Iterator[Decision]:
    """What went beyond the request in ways that no single edit showed."""
    work = assignment.current(app)
    if work.confined:
        chosen = selections.load(app).current
        if others := [name for name in event.changed_files if name != chosen.file]:
            reason = f"{listed(others)} changed too, outside the selection"
            yield Decision("warn", _RULE, reason)
    still_open = {each.id for each in ledger.load(app).findings}
    for each in work.spared if work.named else ():
        if each.blocking and each.file in event.changed_files and each.id not in still_open:
            yield Decision("warn", _RULE, f"the change also affects {each.id}")
        elif each.blocking and _claims_fixed(event.text, each.id):
            yield Decision("deny", _RULE, f"{each.id} is not fixed, and was not asked for")


def _claims_fixed(answer: str, id: str) -> bool:
    done = r"(?:fixed|resolved|repaired)"
    ids = r"(?:RF-\d+(?:,| and|, and) )*"
    before = rf"(?<!not )(?<!n't )\b{done} (?:both )?{ids}{id}\b"
    return bool(re.search(rf"(?i){before}|{id} (?:is|was|are|were) (?:now |also )?{done}", answer))
