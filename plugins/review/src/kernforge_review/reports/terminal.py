"""Reviews, the gate, selections and diffs in a terminal."""

from __future__ import annotations

from collections.abc import Sequence

import click

from kernforge.output import badge, listed, plain, table
from kernforge_review.changes import Change
from kernforge_review.model import Gate, Review, ReviewFinding
from kernforge_review.reports import words
from kernforge_review.selections import Selection

_COLOURS = {
    **dict.fromkeys(("blocker", "blocked", "needs revision", "insufficient evidence", "-"), "red"),
    **dict.fromkeys(("warning", "stale", "approved with warnings"), "yellow"),
    **dict.fromkeys(("approved", "passed", "+"), "green"),
    "@": "cyan",
}
_MOST_SHOWN = 40
_EXECUTE = 'To carry it out, tell the agent to "execute the plan".'


def review(result: Review) -> str:
    heading = f"Review of the {words.target(result)}: {_word(words.verdict(result))}"
    rest = len(result.findings) - _MOST_SHOWN
    closing = [
        f"{rest:,} more findings are in the report." if rest > 0 else "",
        f"Retest: {listed(result.retest, 6)}" if result.retest else "",
        *result.notes,
        words.route(result),
        result.report and f"Report: {result.report}",
        _EXECUTE if result.plan and result.passed else "",
    ]
    blocks = [
        f"{heading} ({result.summary})",
        plain(result.plan),
        *map(finding, result.findings[:_MOST_SHOWN]),
        plain("\n".join(filter(None, closing))),
    ]
    return "\n\n".join(filter(None, blocks))


def finding(each: ReviewFinding) -> str:
    about = f"{each.category}, {words.source(each)}"
    place = each.place + (f" in {each.function}" if each.function else "")
    heading = [click.style(each.id, bold=True), _word(each.level), badge(each.severity)]
    body = [
        *each.message.splitlines(),
        *(
            f"{'-' if each.quotes_removed_line else '|'} {line}"
            for line in each.quote.splitlines()[:4]
        ),
        each.fix and f"Fix: {each.fix}",
        words.resolution(each),
    ]
    first = "  ".join(filter(None, [*heading, plain(place), plain(f"({about})")]))
    return "\n".join([first, *(f"  {plain(line)}" for line in body if line)])


def gate(result: Gate) -> str:
    lines = [f"Gate: {_word(result.status)} ({plain(result.summary)})"]
    lines += [f"  {plain(str(each))}" for each in result.blockers]
    return with_next("\n".join(lines), result.next)


def with_next(text: str, command: str) -> str:
    return f"{text}\nNext: {plain(command)}" if command else text


def selections(stored: Sequence[Selection], active: int) -> str:
    rows = [
        (f"{'*' if at == active else ' '} {at}", *map(plain, (str(e), ",".join(e.tags), e.note)))
        for at, e in enumerate(stored, 1)
    ]
    return table(("  #", "Lines", "Tags", "Note"), rows)


def unified(change: Change) -> str:
    if not change.readable:
        return f"{change.file} has changed, but is binary, large or a link\n"
    if change.renamed_from and not change.edits:
        return f"{change.renamed_from} is renamed to {change.file}\n"
    lines = [
        "--- /dev/null" if change.before is None else f"--- a/{change.renamed_from or change.file}",
        "+++ /dev/null" if change.after is None else f"+++ b/{change.file}",
    ]
    for hunk in change.hunks():
        lines.append(words.hunk_heading(hunk))
        for tag, i1, i2, j1, j2 in hunk:
            lines += [f"{' ' if tag == 'equal' else '-'}{line}" for line in change.old[i1:i2]]
            lines += [f"+{line}" for line in change.new[j1:j2] if tag != "equal"]
    return "\n".join(lines) + "\n"


def coloured(diff: str) -> str:
    lines = plain(diff).removesuffix("\n").split("\n")
    return "\n".join(click.style(line, fg=_COLOURS.get(line[:1])) for line in lines)


def _word(word: str) -> str:
    return click.style(word, fg=_COLOURS.get(word), bold=True)
