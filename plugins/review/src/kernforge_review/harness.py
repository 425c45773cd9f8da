"""One review, whatever its target: gather findings, weigh them, and record the result."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from attrs import evolve

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.ids import new_id
from kernforge.output import listed
from kernforge.records import SEVERITIES
from kernforge.redaction import redact_data
from kernforge.serial import from_data, to_data
from kernforge.storage import now
from kernforge_review import ledger, outcome, recording
from kernforge_review.lanes import models, records, scanning, text
from kernforge_review.model import Review, ReviewFinding, Tokens
from kernforge_review.reports import markdown
from kernforge_review.requests import ReviewRequest, ReviewSettings
from kernforge_review.subjects import Subject, subject_of

Confirm = Callable[[], bool] | None

_NO_PLAN = "No model drafted a plan, so only the task was read. Give your own plan as @FILE."


def review(
    app: App, request: ReviewRequest, confirm: Confirm = None, repaired: Collection[str] = ()
) -> Review:
    """`repaired` holds the ids of the findings that the change was made to fix."""
    ledger.load(app)  # a newer or damaged one is refused before any work is done
    subject = subject_of(app, request)
    result = recording.record(
        app, request, subject, examine(app, request, subject, confirm), repaired
    )
    wanted = request.response_format.lower() != "json"
    return evolve(result, markdown=markdown.report(result)) if wanted else result


def examine(app: App, request: ReviewRequest, subject: Subject, confirm: Confirm) -> Review:
    """The review before it is recorded: its findings have no ids yet."""
    id = new_id("rv")
    result = Review(id, now(), subject.target, "approved", "", (), subject.files)
    result = evolve(result, request=subject.focus, criteria=subject.criteria, base=subject.base)
    if not (subject.files or subject.document or subject.target == "plan"):
        return evolve(result, route="skipped_nothing_to_review")
    skip = models.reason_to_skip(app, request, confirm)
    panel = None if skip else models.Panel(app)
    risks = records.risks(app, subject.files, f"{subject.focus} {' '.join(subject.criteria)}")
    if panel and subject.target == "plan" and not subject.document:
        subject = panel.drafted(subject, records.risk_focus(risks))
    result = _without_a_model(app, subject, evolve(result, route=skip))
    if panel or not request.automatic:  # it maps the whole project, so only for a reader
        result = _with_impact(app, subject, result)
    if panel and (subject.files or subject.document):
        known = "\n".join(f"- {each}" for each in result.findings[:50])
        context = [
            records.risk_focus(risks),
            known and f"Known findings:\n{known}",
            f"The change reaches: {', '.join(result.retest)}" if result.retest else "",
        ]
        panel.review(subject, request.mode, context)
    result = _with(panel, result) if panel else result
    if subject.target == "plan" and not subject.document:
        result = evolve(result, notes=(*result.notes, _NO_PLAN))
    if subject.criteria and not any(each.status != "failed" for each in result.reviewers):
        result = evolve(result, notes=(*result.notes, "No model judged the criteria."))
    result = evolve(
        result,
        findings=_weighed(app, [*result.findings, *map(records.as_finding, risks)]),
        plan=subject.document if subject.target == "plan" else "",
    )
    return outcome.concluded(from_data(redact_data(to_data(result)), Review, "the review"))


def _without_a_model(app: App, subject: Subject, result: Review) -> Review:
    findings = [*text.changed_lines(subject), *text.document(app, subject)]
    findings += records.verification(app, subject)
    if subject.target == "analysis":
        findings += records.stale_analysis(app)
    unread = [each.file for each in subject.changes if not each.readable]
    notes = [f"Not read, being binary, large or a link: {listed(unread)}."] if unread else []
    if scanning.applies(subject) and scanning.TOOL not in app.tools():
        notes.append("The plugin scan is not loaded, so the code was not scanned.")
    elif scanning.applies(subject):
        try:
            scanned, unfinished = scanning.scan(app, subject)
            findings, notes = scanned + findings, notes + unfinished
        except KernforgeError as error:
            result = evolve(result, verdict="insufficient_evidence")
            notes.append(f"The scan failed: {error}")
    return evolve(result, findings=tuple(findings), notes=tuple(notes))


def _with_impact(app: App, subject: Subject, result: Review) -> Review:
    try:
        return evolve(result, retest=records.retests(app, subject))
    except KernforgeError as error:
        return evolve(result, notes=(*result.notes, f"The impact is unknown: {error}"))


def _with(panel: models.Panel, result: Review) -> Review:
    return evolve(
        result,
        findings=(*result.findings, *panel.findings),
        route=panel.route,
        reviewers=tuple(panel.reviewers),
        lenses=panel.lenses,
        usage=Tokens(panel.usage.input_tokens, panel.usage.output_tokens),
        notes=(*result.notes, *panel.notes),
    )


def _weighed(app: App, findings: Sequence[ReviewFinding]) -> tuple[ReviewFinding, ...]:
    """Each with its key, once, and blocking only if it is severe enough."""
    least = SEVERITIES.index(app.settings.get(ReviewSettings).block_on)
    kept: dict[str, ReviewFinding] = {}
    for each in findings:
        if each.blocking and SEVERITIES.index(each.severity) < least:
            each = evolve(each, blocking=False, resolution="")
        identity = each.key or "".join(each.quote.split()) or each.message
        key = (
            each.key if each.source == "scan" else ledger.key_of(each.file, each.category, identity)
        )
        while key in kept and kept[key].line != each.line:  # the same text, further down
            key = ledger.key_of(key)
        if key not in kept or (each.blocking and not kept[key].blocking):
            kept[key] = evolve(each, key=key)
    return tuple(kept.values())
