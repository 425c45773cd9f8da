"""The gate as a policy: before an edit, before an answer, and before a git write."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence

from attrs import evolve

from kernforge import KernforgeError, git
from kernforge.app import App
from kernforge.contracts import Decision, Event
from kernforge.files import write_atomic
from kernforge.output import listed
from kernforge.redaction import redact
from kernforge_review import (
    assignment,
    harness,
    ledger,
    patches,
    scope,
    selections,
    state,
    subjects,
)
from kernforge_review.lanes import scanning
from kernforge_review.model import Gate, ReviewFinding
from kernforge_review.requests import ReviewRequest, ReviewSettings, Target

_RULE = "review-gate"
_MOST_NAMED = 10
_consenting_sessions: set[str] = set()


def before_edit(app: App, event: Event) -> list[Decision]:
    diff = str(event.arguments.get("diff", ""))
    if not (diff and _from_the_agent(event)):
        return []
    settings, root = app.settings.get(ReviewSettings), app.workspace.root
    changes = patches.from_diff(root, diff)
    if refusals := list(scope.refusals(app, changes)):
        return refusals
    if not settings.auto_before_write or settings.gate == "off":
        return []
    request = ReviewRequest(automatic=True)
    subject = subjects.Subject("change", changes=tuple(changes), proposed=True)
    if scanning.applies(subject):
        _note_older_bugs(app)
    result = harness.examine(app, request, subject, _confirm(app, event))
    assignment.current(app).introduced.update(map(_kind, result.findings))
    rulings = ledger.load(app).rulings
    decisions = [
        Decision("deny" if each.independent else "warn", _RULE, f"{each.model}: {each.detail}")
        for each in result.reviewers
        if each.status == "failed"
    ]
    for each in result.findings:
        if each.level != "note" and each.source != "simulation" and each.key not in rulings:
            # The next edit may release what this one takes, and a model's view of itself is advice.
            lasting = each.source == "text" and not each.quotes_removed_line
            final = each.blocking and (lasting or each.source == "cross")
            decisions.append(Decision("deny" if final else "warn", _RULE, f"in this edit, {each}"))
    return _softened(settings, decisions[:_MOST_NAMED])


def before_answer(app: App, event: Event) -> list[Decision]:
    settings, files = app.settings.get(ReviewSettings), event.changed_files
    work = assignment.current(app)
    if _from_the_agent(event):
        write_atomic(state.writable(app, subjects.ANSWER_FILE), redact(event.text))
    if settings.gate == "off":
        return []
    files = (*files, *(each.file for each in work.named if each.file))
    warnings = []
    if settings.auto_after_change and _from_the_agent(event):
        try:
            _review_again(app, event, files)
        except KernforgeError as error:
            warnings.append(f"the change was not reviewed: {error}")
    gate, armed = ledger.gate_of(app, files), ledger.load(app).armed
    spared = {each.key for each in work.spared}
    # An answer may own up to a failed verification; the agent's own harness sees that it does.
    found = [e for e in gate.blockers if e.key not in spared and e.source != "verification"]
    unjudged = [each for each in found if _awaits_a_model(app, each)]
    found = [each for each in found if each not in unjudged]
    blockers = [each for each in found if _is_owed(app, each, armed)]
    warnings += [str(each) for each in found if each not in blockers][:_MOST_NAMED]
    if unjudged:
        again = f"kernforge review {'selection' if work.confined else 'change'}"
        warnings.append(f"no model has read this change, so `{again}` must settle {_ids(unjudged)}")
    if event.changed_files and not blockers:
        warnings += _left_alone(app)
    decisions = [*_denials(gate, blockers), *scope.overreach(app, event)]
    return _softened(settings, decisions + [Decision("warn", _RULE, each) for each in warnings])


def before_git_write(app: App, event: Event) -> list[Decision]:
    settings = app.settings.get(ReviewSettings)
    if settings.gate == "off":
        return []
    if settings.auto_before_git_write and event.changed_files and _from_the_agent(event):
        target: Target = "change" if event.name == "PreToolUse" else "pr"
        harness.review(app, ReviewRequest(target=target, automatic=True), _confirm(app, event))
    gate = ledger.gate_of(app, event.changed_files)
    return _softened(settings, list(_denials(gate, gate.blockers)))


def _from_the_agent(event: Event) -> bool:
    """`hooks check` asks the same questions, and must start no review."""
    return "session_id" in event.arguments


def _note_older_bugs(app: App) -> None:
    """With no commit, this is the last moment to tell the user's bugs from the agent's."""
    root = app.workspace.root
    with contextlib.suppress(KernforgeError):  # the review before the answer reports a failed scan
        if git.is_repository(root) and not git.commit_of(root, "HEAD"):
            scanning.inherited(app)


def _is_owed(app: App, finding: ReviewFinding, armed: bool) -> bool:
    """The user's own bug holds an answer back only if they review, and the agent may repair it."""
    work = assignment.current(app)
    if _kind(finding) in work.introduced or any(each.key == finding.key for each in work.named):
        return True
    if work.confined and not selections.load(app).current.holds(finding.file, finding.line):
        return False
    return armed or finding.source not in ("scan", "text")


def _awaits_a_model(app: App, finding: ReviewFinding) -> bool:
    """The agent has worked on a model's finding, and no further edit of its own would clear it."""
    shown = any(each.key == finding.key for each in assignment.current(app).shown)
    edited = ledger.load(app).edited_since(app.workspace.root, finding)
    return finding.from_a_model and shown and edited


def _left_alone(app: App) -> list[str]:
    """Why checks go on failing after a request for one finding has been met."""
    work = assignment.current(app)
    still_open = [each for each in ledger.load(app).findings if each.blocking]
    spared = {each.key for each in work.spared}
    others = [each for each in still_open if each.key in spared]
    if not (work.named and others) or any(e.id == n.id for e in still_open for n in work.named):
        return []
    return [
        f"done with {_ids(work.named)}. Not asked for, and still open: {_ids(others)}, on which "
        f"verification and the gate may go on failing. Next: fix {others[0].id}"
    ]


def _ids(findings: Sequence[ReviewFinding]) -> str:
    return listed([each.id for each in findings])


def _kind(finding: ReviewFinding) -> tuple[str, str, str]:
    return finding.file, finding.function, finding.category


def _review_again(app: App, event: Event, files: Sequence[str]) -> None:
    root, work = app.workspace.root, assignment.current(app)
    if git.is_repository(root):
        changed = set(git.uncommitted_files(root))
        files = [name for name in files if name in changed or (root / name).exists()]
    else:  # nothing tells old findings from new, so only what the user had reviewed is
        files = [
            name for name in files if name in ledger.load(app).files and (root / name).exists()
        ]
    if files:
        paths = tuple(str(root / name) for name in dict.fromkeys(files))
        request = ReviewRequest(target="change", paths=paths, automatic=True)
        harness.review(app, request, _confirm(app, event), [each.id for each in work.named])


def _confirm(app: App, event: Event) -> Callable[[], bool] | None:
    ask, session = assignment.current(app).ask, str(event.arguments["session_id"])

    def confirm() -> bool:
        assert ask is not None
        answer = "always" if session in _consenting_sessions else ask("Run model review now?")
        if answer == "always":
            _consenting_sessions.add(session)
        return answer != "no"

    return confirm if ask else None


def _denials(gate: Gate, blockers: Sequence[ReviewFinding]) -> Iterator[Decision]:
    for each in blockers[:_MOST_NAMED]:
        waive = f"`kernforge review waive {each.id} --reason TEXT`"
        reason = f"{str(each).rstrip('.')}. {each.fix} Only the user can waive it, with {waive}"
        yield Decision("deny", _RULE, reason)
    if gate.stale_files:
        reason = f"{listed(gate.stale_files)} changed after the review"
        yield Decision("deny", _RULE, f"{reason}: run `kernforge review change` (the tool review)")


def _softened(settings: ReviewSettings, decisions: list[Decision]) -> list[Decision]:
    if settings.gate == "enforce":
        return decisions
    return [evolve(each, verdict="warn") for each in decisions]
