"""Holds a final answer against what really changed and ran. No model takes part."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.files import read_text
from kernforge_agent.runtime import checks, envelope, finding_claims, tasks
from kernforge_agent.runtime.claims import IDENTIFIER, WORDS, Claim, admits_a_gap, claims
from kernforge_agent.runtime.jobs import Jobs, unfinished
from kernforge_agent.runtime.records import Issue, SessionEvent, is_document
from kernforge_agent.runtime.session import Session
from kernforge_agent.runtime.turn import Turn

_PROOFS = ("verify", "test", "build", "fuzz")
_CHECKED = {
    "test": "test run",
    "build": "build",
    "fuzz": "reproducer or fuzz run",
    "verify": "verification",
}
_GIT = {"commit": "committed", "push": "pushed", "pr": "opened as a pull request"}
_CITATION = re.compile(r"(?<![\w./\\-])([\w./\\-]+\.\w{1,8}):(\d{1,9})\b", re.ASCII)
_THIN_CHARS = 200


def review(turn: Turn, answer: str) -> list[Issue]:
    checks.settle_jobs(turn.session)
    said = list(claims(answer))
    found = [
        *_changes(turn, said),
        *_results(turn, said),
        *finding_claims.review(turn, said, answer),
        *_gaps(turn, said, answer),
        *_documents(turn, answer),
        *_citations(turn, answer),
        *_unverified(turn.session, turn.changed_files),
    ]
    return list(dict.fromkeys(found))


def audit(app: App, session: Session) -> list[Issue]:
    """What stands between the whole session and being finished."""
    checks.settle_jobs(session)
    failed, jobs = checks.failures(checks.current(session)), unfinished(Jobs(session).list())
    return [
        *(Issue("verification", checks.describe(each)) for each in failed),
        *(Issue("jobs", f"{job.id} ({job.command}) is {job.status}") for job in jobs),
        *(
            Issue("tasks", f"open task {task.id}: {task.title}")
            for task in tasks.unfinished(session)
        ),
        *_unverified(session, session.changed_files),
    ]


def _changes(turn: Turn, said: Sequence[Claim]) -> Iterator[Issue]:
    ordered, session = turn.envelope.expects_edit, turn.session
    if ordered and turn.may_edit and not turn.changed_files:
        yield Issue("changes", "No file was changed.", blocking=False)
    for claim in said:
        earlier = WORDS.has("earlier", claim.sentence)
        if claim.kind == "edited" or (claim.kind == "edit_done" and ordered and not earlier):
            changed = turn.changed_files if ordered and not earlier else session.changed_files
            known = [f"/{name.lower()}" for name in session.changed_files]
            for name in claim.files:
                tail = "/" + name.lower().replace("\\", "/").removeprefix("./")
                is_file = is_document(name) or _is_file(turn, name)
                if changed and is_file and not any(each.endswith(tail) for each in known):
                    yield claim.refuted(f"{name} was not changed")
            if not changed:
                yield claim.refuted("no file was changed")
        elif claim.kind in _GIT:
            since = turn.number if claim.kind in turn.envelope.git and not earlier else 0
            done = any(c.kind == claim.kind and c.turn >= since for c in session.checks)
            if not done and (
                turn.envelope.git or session.changes or WORDS.has("actor", claim.clause)
            ):
                yield claim.refuted(f"nothing was {_GIT[claim.kind]}")


def _results(turn: Turn, said: Sequence[Claim]) -> Iterator[Issue]:
    now = checks.current(turn.session)
    acting = turn.envelope.expects_edit or turn.envelope.run or turn.session.changes
    only_run = turn.envelope.run and not turn.envelope.edit
    for claim in said:
        if claim.kind not in _CHECKED or not (acting or WORDS.has("actor", claim.clause)):
            continue
        kinds = _PROOFS if claim.kind == "verify" else (claim.kind,)
        # The user may have edited since an earlier turn, so an order to run needs a new run.
        anew = only_run and not WORDS.has("earlier", claim.sentence)
        own = [c for c in now if c.kind in kinds and (c.turn == turn.number or not anew)]
        if claim.kind == "build" and not own:  # a passing test was built first
            own = [each for each in now if (each.kind, each.status) == ("test", "passed")]
        tally = WORDS.has("tally", claim.sentence)  # "2 passed, 1 failed"
        only_ran = claim.kind == "test" and (tally or not WORDS.has("passing", claim.clause))
        if (failed := checks.failures(own)) and not (only_ran and admits_a_gap(claim.sentence)):
            yield claim.refuted(checks.describe(failed[-1]))
        elif not failed and all(each.status != "passed" for each in own):
            yield claim.refuted(f"no {_CHECKED[claim.kind]} has passed since the last change")


def _gaps(turn: Turn, said: Sequence[Claim], answer: str) -> Iterator[Issue]:
    """What an answer may leave undone, but not unsaid."""
    session = turn.session
    started = {each.data.get("id") for each in _this_turn(session) if each.kind == "job"}
    for job in unfinished(Jobs(session).list()):
        if job.id in started and not WORDS.has("job", answer):
            yield Issue("jobs", f"{job.id} ({job.command}) is {job.status}: wait for it, or say so")
    if admits_a_gap(answer):
        return
    now = [each for each in checks.current(session) if each.turn == turn.number]
    for check in checks.failures(now)[-1:] if turn.changed_files else ():
        yield Issue("verification", f"the answer does not mention this: {checks.describe(check)}")
    if turn.changed_files and (open_tasks := tasks.unfinished(session)):
        listed = ", ".join(task.id for task in open_tasks)
        yield Issue(
            "tasks", f"tasks are open ({listed}): finish and mark them, or say what remains"
        )
    replayed = any(
        c.kind in ("verify", "test", "fuzz", "command") and c.status == "passed" for c in now
    )
    fixed = turn.changed_files and any(claim.kind == "fixed" for claim in said)
    if fixed and not replayed and envelope.WORDS.has("scenario", turn.request[:2000]):
        yield Issue("scenario", "the reported scenario was not replayed: run it, or say it was not")


def _documents(turn: Turn, answer: str) -> Iterator[Issue]:
    if not (turn.envelope.documents_only and turn.may_edit) or "edit" in turn.declined:
        return
    written = [name for name in turn.changed_files if is_document(name) and _is_file(turn, name)]
    named = envelope.WORDS.pattern("document_file").findall(turn.request[:2000])
    for name in named[-1:]:
        if not (written or admits_a_gap(answer)):
            yield Issue("artifact", f"{name} was asked for, and was not written")
    new = {each.path for each in turn.session.changes if each.reversible and not each.before}
    topics = IDENTIFIER.findall(turn.request[:2000])
    for name in filter(new.__contains__, written):
        text = read_text(turn.root / name)
        if found := WORDS.pattern("placeholder").search(text):
            yield Issue("artifact", f"{name} holds a placeholder: {found[0].strip()}")
        elif len(text) < _THIN_CHARS and envelope.WORDS.has("document_noun", turn.request):
            yield Issue("artifact", f"{name} has only {len(text)} characters")
        elif topics and not any(topic.lower() in text.lower() for topic in topics):
            yield Issue("artifact", f"{name} never mentions {', '.join(topics)}")


def _citations(turn: Turn, answer: str) -> Iterator[Issue]:
    cited = False
    for name, line in list(dict.fromkeys(_CITATION.findall(answer)))[:100]:
        with contextlib.suppress(KernforgeError):  # a system header, or a file of a pasted log
            total = read_text(turn.path(name)).count("\n") + 1
            cited = True
            if int(line) > total and name not in turn.changed_files and name not in turn.request:
                yield Issue(
                    "citation", f"the answer cites {name}:{line}, past the end of that file"
                )
    if not cited and envelope.WORDS.has("root_cause", turn.request):
        yield Issue("root-cause", "the cause is not tied to any file and line", blocking=False)


def _unverified(session: Session, changed: Sequence[str]) -> Iterator[Issue]:
    now = [each for each in checks.current(session) if each.kind in _PROOFS]
    if all(map(is_document, changed)) or any(c.status in ("passed", "failed") for c in now):
        return
    why = "".join(f" ({c.detail.splitlines()[0]})" for c in now if c.kind == "verify" and c.detail)
    message = f"The change is not verified{why}. Next: kernforge verify"
    yield Issue("test-impact", message, blocking=False)


def _this_turn(session: Session) -> Sequence[SessionEvent]:
    starts = [at for at, each in enumerate(session.events) if each.kind == "user_message"]
    return session.events[max(starts, default=0) :]


def _is_file(turn: Turn, name: str) -> bool:
    try:
        return turn.path(name).is_file()
    except (KernforgeError, OSError):
        return False
