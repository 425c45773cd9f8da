"""What the agent's current request is limited to, and what reviews add to its context."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from weakref import WeakKeyDictionary

from attrs import evolve, field, frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge_review import harness, ledger, recording, selections, state
from kernforge_review.changes import present_lines
from kernforge_review.lanes import records
from kernforge_review.model import Review, ReviewFinding
from kernforge_review.requests import ReviewRequest
from kernforge_review.selections import Selection

_SELECTED_LINES_SHOWN = 300
_FINDINGS_SHOWN = 20
_MENTIONED_RANGE = re.compile(r'(?<![\w@])@(?:"([^"\n]+)"|([^\s:"]+))(:\d+(?:-\d+)?)')
_ASKS_FOR_REVIEW = re.compile(r"(?i)\breview\b|리뷰|검토")
_ABOUT_FINDINGS = re.compile(r"(?i)\b(findings?|blockers?|review)\b|리뷰|검토")
_ABOUT_THE_PLAN = re.compile(r"(?i)\bplan\b|계획")


@frozen
class Assignment:
    """`named` are the findings that the request names, `spared` the others open at its start.

    `shown` are those that the agent was told of. `introduced` gathers the kinds of finding that the
    request's own edits were seen to bring in.
    """

    tell: Callable[[str], None] = lambda text: None
    ask: Callable[[str], str] | None = None
    confined: bool = False
    named: tuple[ReviewFinding, ...] = ()
    spared: tuple[ReviewFinding, ...] = ()
    shown: tuple[ReviewFinding, ...] = ()
    introduced: set[tuple[str, str, str]] = field(factory=set)


_assignments: WeakKeyDictionary[App, Assignment] = WeakKeyDictionary()
_confined = ContextVar("confined", default=False)


def current(app: App) -> Assignment:
    return _assignments.get(app) or Assignment()


@contextlib.contextmanager
def confined_to_the_selection() -> Iterator[None]:
    token = _confined.set(True)
    try:
        yield
    finally:
        _confined.reset(token)


def begin(
    app: App, request: str, tell: Callable[[str], None], ask: Callable[[str], str] | None
) -> list[str]:
    """The `kernforge_agent_context` hook."""
    _assignments[app] = Assignment(tell, ask, _confined.get())
    try:
        reviewed = [] if _confined.get() else _review_mentions(app, request, tell)
        findings = _findings(app, request, reviewed)
        return list(filter(None, [*_selection(app), findings, _plan(app, request)]))
    except KernforgeError as error:  # damaged review state must not stop a plain question
        tell(str(error))
        return []


def _review_mentions(app: App, request: str, tell: Callable[[str], None]) -> list[ReviewFinding]:
    """`@file:10-40 review this` is `review selection`."""
    paths = tuple((a or b) + lines for a, b, lines in _MENTIONED_RANGE.findall(request))
    if not (paths and _ASKS_FOR_REVIEW.search(request)):
        return []
    result = harness.review(app, ReviewRequest(request, "selection", paths=paths))
    tell(f"Review of the selection: {result.summary}. See {result.report}")
    return list(result.findings)


def _findings(app: App, request: str, reviewed: list[ReviewFinding]) -> str:
    assignment, ids = current(app), ledger.ids_in(request)
    if not (ids or reviewed or assignment.confined or _ABOUT_FINDINGS.search(request)):
        return ""
    known = recording.known_findings(app)
    if unknown := [id for id in ids if id not in known]:
        assignment.tell(f"There is no open finding {', '.join(unknown)}: `/review show` lists them")
    named = tuple(known[id] for id in ids if id in known)
    shown = list(named) if ids else reviewed or [e for e in known.values() if e.level != "note"]
    if assignment.confined and not ids:
        shown = [e for e in shown if selections.load(app).current.holds(e.file, e.line)]
    spared = [e for e in known.values() if e not in shown] if named or assignment.confined else []
    _assignments[app] = evolve(assignment, named=named, spared=tuple(spared), shown=tuple(shown))
    if not shown:
        return f"There is no open review finding {', '.join(unknown)}." if unknown else ""
    listing = "\n".join(map(_described, shown[:_FINDINGS_SHOWN]))
    assignment.tell(f"Review findings:\n{listing}")
    limit = (
        "\nThe request is about these alone. Do not change, or report as fixed, any other finding."
        " If one cannot be fixed without another, say so and stop."
    )
    return f"Review findings:\n{listing}" + (limit if named else "")


def _described(finding: ReviewFinding) -> str:
    return f"- {finding} ({finding.level}) {finding.fix and 'Fix: '}{finding.fix}".rstrip()


def _selection(app: App) -> list[str]:
    if not (stored := selections.load(app)).selections:
        return []
    chosen, confined = stored.current, current(app).confined
    heading = "Change only these lines" if confined else "The user has selected"
    risks = records.risks(app, [chosen.file], " ".join([chosen.note, *chosen.tags]))
    return [f"{heading}: {_excerpt(app, chosen)}", records.risk_focus(risks)]


def _excerpt(app: App, selection: Selection) -> str:
    end = min(selection.end, selection.start + _SELECTED_LINES_SHOWN - 1)
    lines = [
        str(selection),
        selection.note and f"Note: {selection.note}",
        f"Tags: {', '.join(selection.tags)}" if selection.tags else "",
        selections.numbered(
            present_lines(app.workspace.root, selection.file), selection.start, end
        ),
        "(read the file for the rest)" if end < selection.end else "",
    ]
    return "\n".join(filter(None, lines))


def _plan(app: App, request: str) -> str:
    last = state.load(app, recording.PLAN, Review) if _ABOUT_THE_PLAN.search(request) else None
    if last is None:
        return ""
    standing = "was approved" if last.passed else "was NOT approved: settle its blockers first"
    findings = [_described(each) for each in last.findings if each.source != "simulation"]
    risks = records.risk_focus(records.risks(app, (), last.request))
    heading = f"The last reviewed plan {standing}. Its task: {last.request}"
    return "\n".join(filter(None, [heading, last.plan, *findings, risks]))
