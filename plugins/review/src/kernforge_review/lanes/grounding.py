"""Holds what a model claims against the source."""

from __future__ import annotations

import re

from attrs import evolve, frozen

from kernforge.app import App
from kernforge.contracts import argument
from kernforge.records import Severity
from kernforge.redaction import redact
from kernforge_review.changes import Lines
from kernforge_review.model import ReviewFinding, Role
from kernforge_review.subjects import Subject

_NEVER_BLOCK = ("style", "formatting", "maintainability", "test_gap", "evidence_gap")
_SHORTEST_QUOTE = 4
_LONGEST_TEXT = 1500
_GUTTER = re.compile(r"(?m)^\s*(?:\d+ [ +]|[-+]) ")


@frozen
class Claim:
    severity: Severity
    message: str
    category: str = argument(
        "correctness",
        "correctness, security, stability, performance, false_positive, design, test_gap or style",
    )
    file: str = ""
    line: int = 0
    quote: str = ""
    fix: str = ""


@frozen
class Unmet:
    number: int
    why: str


@frozen
class Answer:
    findings: tuple[Claim, ...]
    unmet_criteria: tuple[Unmet, ...] = ()


def findings(app: App, subject: Subject, answer: Answer, role: Role) -> list[ReviewFinding]:
    found = [_checked(app, subject, claim, role) for claim in answer.findings]
    for unmet in answer.unmet_criteria:
        if 1 <= unmet.number <= len(subject.criteria):
            criterion = subject.criteria[unmet.number - 1]
            message = f'The criterion "{criterion}" is not met: {unmet.why[:_LONGEST_TEXT]}'
            found.append(
                ReviewFinding("high", "objective_fit", message, role, blocking=True, key=criterion)
            )
    if role == "cross":
        return [evolve(e, resolution="needs_user_decision") if e.blocking else e for e in found]
    return found


def locate(lines: Lines, quote: str, near: int) -> int:
    """The line nearest to `near` at which `quote` starts, or 0. Spacing does not count."""
    wanted = _squeezed(quote)
    if len(wanted) < _SHORTEST_QUOTE:
        return 0
    for secrets_hidden in (False, True):
        texts = [_squeezed(redact(line) if secrets_hidden else line) for line in lines]
        owners = [number for number, text in enumerate(texts, 1) for _ in text]
        starts = [owners[each.start()] for each in re.finditer(re.escape(wanted), "".join(texts))]
        if starts:
            return min(starts, key=lambda line: abs(line - near))
    return 0


def _checked(app: App, subject: Subject, claim: Claim, role: Role) -> ReviewFinding:
    category = re.sub(r"\W+", "_", claim.category.lower())[:40] or "correctness"
    message, fix = claim.message[:_LONGEST_TEXT], claim.fix[:_LONGEST_TEXT]
    finding = ReviewFinding(claim.severity, category, message, role, fix=fix)
    if not (file := _file(subject, claim.file)):
        return _downgraded(finding, f"{claim.file[:200] or 'no file'} is not under review")
    for quote in (claim.quote.strip(), _GUTTER.sub("", claim.quote).strip()):
        present = locate(subject.lines(app, file), quote, claim.line)
        if line := present or _removed_at(subject, file, quote):
            finding = evolve(finding, quotes_removed_line=not present)
            inside = file == subject.target or subject.holds(file, line)
            blocking = inside and bool(fix) and category not in _NEVER_BLOCK
            quote = quote[:_LONGEST_TEXT]
            return evolve(finding, file=file, line=line, quote=quote, blocking=blocking)
    return _downgraded(evolve(finding, file=file), "its quotation is not in the file")


def _removed_at(subject: Subject, file: str, quote: str) -> int:
    removed = [pair for each in subject.changes if each.file == file for pair in each.removed()]
    at = locate(tuple(text for _, text in removed), quote, 0)
    return max(removed[at - 1][0], 1) if at else 0


def _file(subject: Subject, named: str) -> str:
    name = re.sub(r":\d+(-\d+)?$", "", named.replace("\\", "/")).removeprefix("./").lower()
    known = (*subject.files, subject.target) if subject.document else subject.files
    exact = [each for each in known if name in (each.lower(), f"b/{each.lower()}")]
    fitting = exact or [each for each in known if not name or each.lower().endswith(f"/{name}")]
    return fitting[0] if len(fitting) == 1 else ""


def _downgraded(finding: ReviewFinding, why: str) -> ReviewFinding:
    return evolve(
        finding,
        severity="low" if finding.severity == "low" else "medium",
        category="evidence_gap",
        message=f"Unsupported ({why}): {finding.message}",
        supported=False,
    )


def _squeezed(text: str) -> str:
    return "".join(text.split())
