"""The Markdown report. It may be posted, so nothing in it can become markup or a mention."""

from __future__ import annotations

from collections.abc import Iterable

from kernforge.markdown import fenced, prose
from kernforge_review.model import Review, ReviewFinding
from kernforge_review.reports import words


def report(review: Review) -> str:
    parts = [
        f"# Review of the {words.target(review)}: {words.verdict(review)}",
        f"{prose(review.summary.capitalize())}. {prose(words.route(review))}",
        review.request and f"Request: {prose(review.request)}",
        section("Acceptance criteria", review.criteria),
        review.plan and f"## Plan\n\n{fenced(review.plan)}",
        *(finding(each, "##") for each in review.findings),
        section("Retest", review.retest),
        section("Not covered", review.notes),
        f"Review {review.id} of {review.created_at[:19]}Z. Next: `{review.next}`",
    ]
    return joined(parts)


def finding(each: ReviewFinding, heading: str) -> str:
    place = f" at {prose(each.place)}" if each.file else ""
    parts = [
        f"{heading} {each.id}: {each.level}{place}",
        prose(f"{each.message} ({each.severity}, {each.category}, {words.source(each)})"),
        each.quote and fenced(each.quote),
        each.fix and f"Fix: {prose(each.fix)}",
        prose(words.resolution(each)),
    ]
    return joined(parts).rstrip()


def section(title: str, items: Iterable[str], bullet: str = "-") -> str:
    lines = "\n".join(f"{bullet} {prose(each)}" for each in items)
    return lines and f"## {title}\n\n{lines}"


def joined(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"
