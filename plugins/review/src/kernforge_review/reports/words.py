"""Wording that every report shares."""

from __future__ import annotations

from collections.abc import Sequence

from kernforge_review.matching import Opcode
from kernforge_review.model import Review, ReviewFinding

_TARGETS = {"pr": "pull request", "final": "final answer"}
_SOURCES = {
    "scan": "scanner",
    "text": "changed line",
    "main": "main model",
    "second_pass": "second pass",
    "cross": "cross review",
}
_ROLES = {
    "main": "Reviewed by {}.",
    "second_pass": "Second pass by the same model, {}: not an independent review.",
    "cross": "Independent cross review by {}.",
}
_SKIPS = {
    "skipped_by_request": "No model was asked.",
    "skipped_no_model": "No model is set.",
    "skipped_by_setting": "The settings allow no model review here.",
    "skipped_single_model_route": "No model was asked, as there is no independent one.",
    "skipped_no_interactive_consent": "No model was asked, as nobody was there to consent.",
    "skipped_by_user": "The model review was declined.",
}


def target(review: Review) -> str:
    return _TARGETS.get(review.target, review.target)


def verdict(review: Review) -> str:
    return review.verdict.replace("_", " ")


def source(finding: ReviewFinding) -> str:
    return _SOURCES.get(finding.source, finding.source)


def route(review: Review) -> str:
    said = [
        f"The {_SOURCES[each.role]} failed: {each.detail}."
        if each.status == "failed"
        else _ROLES[each.role].format(each.model)
        for each in review.reviewers
    ]
    return " ".join(said) or _SKIPS.get(review.route, "")


def resolution(finding: ReviewFinding) -> str:
    if not finding.resolution:
        return ""
    reason = finding.reason or f"fix it, or run `kernforge review triage {finding.id}`"
    return f"{finding.resolution.replace('_', ' ').capitalize()}: {reason}"


def hunk_heading(hunk: Sequence[Opcode]) -> str:
    def span(start: int, stop: int) -> str:
        return f"{start + (stop > start)},{stop - start}"

    return f"@@ -{span(hunk[0][1], hunk[-1][2])} +{span(hunk[0][3], hunk[-1][4])} @@"
