"""Writes a review into the ledger and the reports, and the user's rulings on its findings."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path

from attrs import evolve

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.files import write_atomic
from kernforge.ids import unknown
from kernforge.redaction import redact
from kernforge.storage import now
from kernforge_review import changes, ledger, outcome, state
from kernforge_review.lanes import grounding, scanning
from kernforge_review.ledger import Ledger, Ruling
from kernforge_review.model import Resolution, Review, ReviewFinding
from kernforge_review.reports import markdown
from kernforge_review.requests import ReviewRequest
from kernforge_review.subjects import Subject, workspace_paths

LATEST = "latest.json"
PLAN = "plan.json"


def record(
    app: App, request: ReviewRequest, subject: Subject, review: Review, repaired: Collection[str]
) -> Review:
    """Only a complete review of files on disk counts for the gate."""
    counts = not subject.proposed and review.verdict != "insufficient_evidence"
    root, earlier = app.workspace.root, ledger.load(app)
    covered = dict(subject.digests) if counts else {}
    if counts and subject.target not in ("selection", "plan", "analysis"):
        # What has since been committed or reverted is no change, and would stay stale for ever.
        paths = workspace_paths(app, request.paths)
        asked = (name for name in earlier.files if changes.within(name, paths))
        covered = {name: ledger.digest(root / name) for name in asked} | covered
    reported = {each.key for each in review.findings}
    unreported = [e for e in earlier.findings if e.file in covered and e.key not in reported]
    # Only the scanner can tell whether a fix worked. A model's finding goes with its repair.
    gone = [e for e in unreported if e.id in repaired and e.from_a_model]
    gone = [each for each in gone if earlier.edited_since(root, each)]
    standing = _standing(app, subject, review, [each for each in unreported if each not in gone])
    with state.locked(app):
        book = ledger.load(app)
        for key in reported:
            if key in book.rulings and book.rulings[key].resolution == "accepted_fixed":
                del book.rulings[key]  # it was found again, so it is not fixed
        found = [book.numbered(each) for each in outcome.concluded(review).findings]
        standing = [book.numbered(each) for each in standing]
        if covered:
            _cover(root, book, subject, covered, [*found, *standing])
            seen = book.found_in | {e.key: covered[e.file] for e in found if e.file in covered}
            book.found_in = {e.key: seen[e.key] for e in book.findings if e.key in seen}
            book.armed |= not request.automatic
        state.save(app, ledger.FILE, book)
        found += [each for each in standing if subject.holds(each.file, each.line)]
        return _publish(app, evolve(review, findings=tuple(found)))


def latest(app: App) -> Review:
    if (review := state.load(app, LATEST, Review)) is None:
        raise KernforgeError("nothing has been reviewed: `kernforge review change` starts")
    return review


def known_findings(app: App) -> dict[str, ReviewFinding]:
    last = state.load(app, LATEST, Review)
    return {
        each.id: each for each in (*(last.findings if last else ()), *ledger.load(app).findings)
    }


def finding_named(app: App, id: str) -> ReviewFinding:
    names = ledger.ids_in(f"RF-{id}" if id.isdigit() else id)
    if finding := known_findings(app).get("".join(names)):
        return finding
    raise unknown("open finding", id, "review show")


def rule(app: App, id: str, resolution: Resolution, reason: str) -> ReviewFinding:
    """Waive or triage a finding. The ruling holds for as long as reviews find the same thing."""
    if not reason.strip():
        raise KernforgeError("give the reason with --reason")
    with state.locked(app):
        book, finding = ledger.load(app), finding_named(app, id)
        if resolution == "accepted_fixed" and not book.edited_since(app.workspace.root, finding):
            raise KernforgeError(f"{finding.file} has not changed since {finding.id} was found")
        ruling = book.rulings[finding.key] = Ruling(resolution, redact(reason.strip()), now())
        book.findings = [book.numbered(each) for each in book.findings]
        state.save(app, ledger.FILE, book)
        review = latest(app)
        _publish(app, evolve(review, findings=tuple(map(book.numbered, review.findings))))
    return ledger.ruled(finding, ruling)


def clear(app: App) -> None:
    """Forget the coverage and the open findings. Ids and rulings stay."""
    with state.locked(app):
        book = ledger.load(app)
        state.save(app, ledger.FILE, Ledger(ids=book.ids, rulings=book.rulings))


def _cover(
    root: Path,
    book: Ledger,
    subject: Subject,
    covered: dict[str, str],
    findings: Sequence[ReviewFinding],
) -> None:
    placed = [each for each in findings if each.file and each.file != subject.target]
    keys = {each.key for each in placed}
    kept = [each for each in book.findings if each.file not in covered and each.key not in keys]
    book.findings = kept + placed
    for each in placed:  # a changed callee can bring a bug into a file that did not change
        covered.setdefault(each.file, ledger.digest(root / each.file))
    if subject.selections:  # it must not vouch for the rest of a change that has gone stale
        whole = book.files.keys() - book.partial
        covered = {name: seen for name, seen in covered.items() if name not in whole}
        book.partial = sorted({*book.partial, *covered})
    else:
        book.partial = [name for name in book.partial if name not in subject.files]
    wanted = {*subject.files, *(each.file for each in book.findings)}
    book.files = {
        name: digest
        for name, digest in (book.files | covered).items()
        if name in wanted or name not in covered
    }


def _standing(
    app: App, subject: Subject, review: Review, earlier: Sequence[ReviewFinding]
) -> list[ReviewFinding]:
    """The earlier findings that this review was in no position to find, and that still hold."""
    try:
        lines = scanning.lines_now(app, {each.file for each in earlier if each.source == "scan"})
    except KernforgeError:  # what cannot be checked again still stands
        lines = {each.key: each.line for each in earlier}
    root, book = app.workspace.root, ledger.load(app)
    edited = book.stale(root)
    answered = {each.role for each in review.reviewers if each.status != "failed"}

    def line_of(each: ReviewFinding) -> int:
        if each.source == "scan":
            return lines.get(each.key, 0)
        if each.source == "verification" or (each.source == "text" and not each.blocking):
            return 0
        # A model that overlooks a blocker in a file that has not changed does not clear it.
        asked_again = each.source in answered and subject.holds(each.file, each.line)
        if asked_again and (book.edited_since(root, each) or not each.blocking):
            return 0
        if each.file not in edited:
            return each.line
        line = grounding.locate(changes.present_lines(root, each.file), each.quote, each.line)
        if each.quotes_removed_line:
            return 0 if line or each.source == "text" else each.line
        return line

    moved = (evolve(each, line=line_of(each)) for each in earlier)
    return [each for each in moved if each.line and each.resolution != "accepted_fixed"]


def _publish(app: App, review: Review) -> Review:
    path = state.writable(app, "latest.md")
    review = evolve(outcome.concluded(review), report=app.workspace.relative(path))
    state.save(app, LATEST, review)
    if review.target == "plan":
        state.save(app, PLAN, review)
    write_atomic(path, markdown.report(review))
    return review
