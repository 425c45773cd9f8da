"""What the person does to a decision: record, correct, delete, restore and compare."""

from __future__ import annotations

from msgspec.structs import replace

from kernforge.app import App
from kernforge.errors import KernforgeError
from kernforge.ids import is_latest
from kernforge.storage import now
from kernforge_decisions import checkpoints, editing, search
from kernforge_decisions.journal import Journal, Revisions
from kernforge_decisions.model import Decision, moment, short_id
from kernforge_decisions.project import Project
from kernforge_decisions.requests import Answer, Filters


def get(app: App, name: str) -> Decision:
    """By id, by the start of one, or `latest` in this project."""
    if not is_latest(name):
        return Journal.of(app).named(name)
    newest = search.find(app, Filters(), limit=1).decisions()
    if not newest:
        raise KernforgeError("this project has no decision yet")
    return newest[0]


def history(app: App, name: str) -> Revisions:
    return Journal.of(app).history(get(app, name))


def revision(app: App, name: str, number: int) -> Decision:
    kept = {each.revision: each for each in history(app, name).revisions}
    if number not in kept:
        raise KernforgeError(f"there is no revision {number}; the newest is {max(kept)}")
    return kept[number]


def fork_of(app: App, draft: Decision) -> Decision:
    """A fork that the person describes. Unless they say otherwise, it is surely a material one."""
    if draft.detector_confidence is None:
        draft = replace(draft, detector_confidence=1.0)
    return editing.checkpoint(draft, Project.of(app), draft.provenance.options or "user")


def add(app: App, decision: Decision) -> Decision:
    journal = Journal.of(app)
    with journal.locked():
        if journal.has(decision.id):
            raise KernforgeError(f"{decision.id} exists: `kernforge decision correct` changes it")
        journal.put(decision)
    return decision


def record(app: App, draft: Decision) -> Decision:
    """A whole decision or, with no fork of its own, the answer to the pending checkpoint."""
    if len(draft.rejections) < len(draft.rejected_reasons):
        raise KernforgeError("rejected_reasons names an option twice")
    answer = Answer(
        choose=draft.selected_option_id or None,
        other=draft.custom_selection or None,
        reason=draft.selection_reason_raw,
        rejected=draft.rejections,
        kind=draft.decision_kind or None,
        risk=draft.risk_level or None,
        domains=draft.domains or None,
        tags=draft.tags or None,
    )
    waiting = checkpoints.pending(app) if draft.id else None
    if not (draft.problem or draft.options) or (waiting and waiting.id == draft.id):
        return checkpoints.complete(app, draft.id, answer)
    decision = editing.completed(fork_of(app, draft), answer)
    # A script may say that the choice was not the person's, which keeps it out of the profile.
    stated = draft.provenance
    provenance = replace(
        decision.provenance,
        selection=stated.selection or "user",
        rationale=stated.rationale or "user",
    )
    return add(app, editing.redacted(replace(decision, provenance=provenance)))


def correct(app: App, name: str, answer: Answer, revision: int | None = None) -> Decision:
    def change(current: Decision) -> Decision:
        check_correctable(current)
        changed = editing.answered(current, answer)
        return current if changed == current else replace(changed, status="corrected")

    return Journal.of(app).revise(get(app, name).id, change, revision)


def check_correctable(decision: Decision) -> None:
    if decision.status == "deleted":
        name = short_id(decision.id)
        raise KernforgeError(f"{name} is deleted: `kernforge decision restore {name}` undoes that")


def delete(app: App, name: str, revision: int | None = None) -> Decision:
    def change(current: Decision) -> Decision:
        return replace(current, status="deleted", deleted_at=current.deleted_at or now())

    return Journal.of(app).revise(get(app, name).id, change, revision)


def restore(app: App, name: str, revision: int | None = None) -> Decision:
    def change(current: Decision) -> Decision:
        if current.status != "deleted":
            raise KernforgeError(f"{short_id(current.id)} is not deleted")
        return replace(current, status="corrected", deleted_at="")

    wanted = _last_deleted(app) if is_latest(name) else get(app, name)
    return Journal.of(app).revise(wanted.id, change, revision)


def _last_deleted(app: App) -> Decision:
    deleted = [each for each in search.find(app, Filters(deleted=True)).entries if each.deleted]
    if not deleted:
        raise KernforgeError("this project has no deleted decision")
    return max((each.open() for each in deleted), key=lambda each: moment(each.updated_at))


def differences(old: Decision, new: Decision) -> list[tuple[str, str, str]]:
    """The name, old text and new text of each field that differs."""
    before, after = _fields(old), _fields(new)
    rows = ((name, before.get(name, ""), after.get(name, "")) for name in before | after)
    return [row for row in rows if row[1] != row[2]]


def _fields(decision: Decision) -> dict[str, str]:
    reasons = decision.rejections
    return {
        "Status": decision.status,
        "Problem": decision.problem,
        "Choice": decision.choice,
        "Reason": decision.selection_reason_raw,
        **{f"Why not {each.label}": reasons.get(each.id, "") for each in decision.options},
        "Kind": decision.decision_kind,
        "Risk": decision.risk_level,
        "Domains": ", ".join(decision.domains),
        "Tags": ", ".join(decision.tags),
        "Project": decision.project,
    }
