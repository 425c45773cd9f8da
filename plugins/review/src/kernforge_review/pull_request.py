"""`review pr`: a review of the branch, its report and drafts, and what is sent to GitHub."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from attrs import evolve, frozen

from kernforge import KernforgeError, git
from kernforge.app import App
from kernforge.files import write_atomic
from kernforge.markdown import fenced, prose
from kernforge.redaction import redact
from kernforge_review import changes, github, harness, state
from kernforge_review.model import Review
from kernforge_review.reports import markdown, words
from kernforge_review.requests import ReviewRequest

_FOLDER = "pr_review"
_LONGEST_BODY = 60_000  # GitHub takes 65,536 characters
_CHECKLIST = (
    "Every blocker is fixed, or waived with a reason",
    "Verification has passed on the last commit",
    "New input paths check lengths, access and IRQL",
    "Documents and tests follow the change",
)


@frozen
class Options:
    github: bool = False
    draft_comments: bool = False
    post_comments: bool = False
    resolve_threads: tuple[str, ...] = ()
    draft_issue: bool = False
    create_issue: bool = False
    labels: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    milestone: str = ""

    def issue_fields(self) -> list[tuple[str, str]]:
        lists = {"label": self.labels, "assignee": self.assignees}
        pairs = [
            (name, value.strip())
            for name, given in lists.items()
            for value in ",".join(given).split(",")
        ]
        pairs.append(("milestone", self.milestone))
        return [(name, value) for name, value in dict.fromkeys(pairs) if value]


@frozen
class Result:
    """`artifacts` are the files written, `sent` what GitHub took, and `errors` what it did not."""

    review: Review
    pull_request: github.PullRequest | None
    artifacts: tuple[str, ...]
    sent: tuple[str, ...]
    errors: tuple[str, ...]


def review_pr(app: App, request: ReviewRequest, options: Options) -> Result:
    root = app.workspace.root
    changes.commit_of(root, "HEAD")
    for id in options.resolve_threads:
        github.check_thread(id)
    if options.issue_fields() and not (options.draft_issue or options.create_issue):
        raise KernforgeError(
            "--label, --assignee and --milestone need --draft-issue or --create-issue"
        )
    pull, notes = None, []
    try:
        pull = github.view(root) if options.github else None
    except KernforgeError as error:
        notes.append(f"GitHub's side is unknown: {error}")
    review = harness.review(app, evolve(request, base=request.base or _base_of(app, pull)))
    review = evolve(review, notes=(*review.notes, *notes))
    written = {"latest": _write(app, "latest.md", _report(app, review, pull))}
    if options.draft_comments or options.post_comments:
        written["comments"] = _write(app, "comments.md", _for_github(_comments(review)))
    title = redact(f"Review follow-up for {git.branch(root) or 'HEAD'}: {review.summary}")
    if options.draft_issue or options.create_issue:
        written["issue"] = _write(
            app, "issue.md", _for_github(_issue(title, review, pull, options))
        )
    sent: list[str] = []
    try:
        for done in _send(app, options, written, title):
            sent.append(done)
    except KernforgeError as error:
        return Result(review, pull, tuple(written.values()), tuple(sent), (str(error),))
    return Result(review, pull, tuple(written.values()), tuple(sent), ())


def _base_of(app: App, pull: github.PullRequest | None) -> str:
    for name in (f"origin/{pull.base}", pull.base) if pull and pull.base else ():
        with contextlib.suppress(KernforgeError):
            return changes.commit_of(app.workspace.root, name)
    return ""


def _send(app: App, options: Options, written: dict[str, str], title: str) -> Iterator[str]:
    root = app.workspace.root
    if options.post_comments:
        github.comment(root, written["comments"])
        yield "Posted the comments"
    for id in dict.fromkeys(options.resolve_threads):
        github.resolve_thread(root, id)
        yield f"Resolved the thread {id}"
    if options.create_issue:
        address = github.create_issue(root, title, written["issue"], options.issue_fields())
        yield f"Created {address}"


def _report(app: App, review: Review, pull: github.PullRequest | None) -> str:
    root = app.workspace.root
    status = git.git(root, "status", "--short", "--branch", "--", ".", ":!.kernforge")
    options = ("--stat", "--relative", "--no-ext-diff", "--no-textconv", "--no-color")
    stat = git.git(root, "diff", *options, review.base, "--") if review.base else ""
    parts = [
        markdown.report(review).rstrip(),
        *(_about(pull) if pull else ()),
        f"## Git status\n\n{fenced(status)}",
        stat and f"## Diff stat\n\n{fenced(stat)}",
        markdown.section("Changed files", review.files),
        markdown.section("Checklist", _CHECKLIST, "- [ ]"),
    ]
    return markdown.joined(parts)


def _about(pull: github.PullRequest) -> Sequence[str]:
    facts = [
        f"{pull.title} ({pull.url})",
        f"{pull.state}, by {pull.author}, from {pull.head} into {pull.base}",
        f"Review decision: {pull.review_decision or 'none'}",
    ]
    return [
        markdown.section(f"Pull request {pull.number}", facts),
        markdown.section("Checks", pull.checks),
        markdown.section("Comments", pull.comments),
    ]


def _comments(review: Review) -> str:
    parts = [f"Kernforge review: **{words.verdict(review)}** ({review.summary})."]
    for name in dict.fromkeys([*(each.file for each in review.findings), *review.files]):
        own = [markdown.finding(each, "####") for each in review.findings if each.file == name]
        parts += [f"### {prose(name) or 'General'}", *(own or ["No findings."])]
    return markdown.joined(parts)


def _issue(title: str, review: Review, pull: github.PullRequest | None, options: Options) -> str:
    parts = [
        f"# {prose(title)}",
        f"From {pull.url}" if pull else "",
        markdown.section("Details", (f"{name}: {value}" for name, value in options.issue_fields())),
        *(markdown.finding(each, "##") for each in review.findings if each.level != "note"),
        markdown.section("Changed files", review.files),
    ]
    return markdown.joined(parts)


def _for_github(text: str) -> str:
    if len(text) <= _LONGEST_BODY:
        return text
    return text[:_LONGEST_BODY].rsplit("\n#", 1)[0] + "\nThe rest is too long for GitHub.\n"


def _write(app: App, name: str, text: str) -> str:
    path = state.writable(app, name, _FOLDER)
    write_atomic(path, redact(text))
    return app.workspace.relative(path)
