"""`session recover`: a diagnosis of the last failure, and the steps to get past it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Sequence
from typing import Literal

from attrs import evolve, frozen

from kernforge.app import App
from kernforge.errors import KernforgeError
from kernforge_agent.runtime.jobs import Jobs, unfinished
from kernforge_agent.runtime.session import Session
from kernforge_agent.sessions import audit, facts, replay, reports

_TITLE = "Recovery runbook"


@frozen
class Diagnosis:
    """`signature` stays the same while only numbers, such as lines and times, change."""

    kind: Literal["command", "provider", "verification", "job", "none"]
    summary: str
    signature: str = ""


@frozen
class Action:
    """`subject` is the folder of a `shell` action, or the id of a `job`."""

    kind: Literal["shell", "job", "verify", "audit", "manual"]
    title: str
    command: str
    safe: bool
    stop_on_failure: bool = False
    subject: str = ""
    status: Literal["pending", "manual", "passed", "failed", "skipped"] = "pending"
    detail: str = ""


@frozen
class Runbook:
    note: str
    diagnosis: Diagnosis
    actions: tuple[Action, ...]
    situation: facts.Situation
    files: tuple[str, ...]
    next: str

    @property
    def failed(self) -> bool:
        return any(action.status == "failed" for action in self.actions)


def write(app: App, session: Session, note: str = "", *, execute: bool = False) -> Runbook:
    found = facts.situation(app, session)
    diagnosis, actions = _diagnose(found), plan(app, found)
    if execute:
        actions = tuple(_execute(app, session, actions))
        found = facts.situation(app, session)
    left = [action.command for action in actions if action.status != "passed"]
    next = left[0] if left else "kernforge session handoff"
    if not execute and actions[0].safe:
        next = "kernforge session recover execute-safe"
    runbook = Runbook(note, diagnosis, actions, found, reports.report_files("recovery"), next)
    reports.save(app, session, "recovery/latest", runbook, _TITLE, _sections(runbook))
    return runbook


def text(runbook: Runbook) -> str:
    return reports.as_text(_TITLE, _sections(runbook), runbook.files, runbook.next)


def plan(app: App, found: facts.Situation) -> tuple[Action, ...]:
    """Never empty: it ends with the audit."""
    actions = _actions(app, found)
    return tuple(each if each.safe else evolve(each, status="manual") for each in actions)


def _actions(app: App, found: facts.Situation) -> Iterator[Action]:
    for error in reversed(found.errors):
        if command := str(error.data.get("command", "")):
            safe, folder = replay.is_safe(app, command), str(error.data.get("folder", "."))
            yield Action("shell", "Run the failed command again", command, safe, True, folder)
        else:
            yield Action("manual", "Check the provider", "kernforge provider status", False)
    for job in unfinished(found.jobs):
        command = f"kernforge session jobs check {job.id}"
        yield Action("job", f"Check the {job.status} job", command, True, subject=job.id)
    failed = found.verification is not None and found.verification.status == "failed"
    if (failed or found.changed_files) and "verify" in app.tools():
        yield Action("verify", "Verify the changes", "kernforge verify", True, True)
    if found.open_tasks:
        yield Action("manual", "Finish the open tasks", f"kernforge -resume {found.session}", False)
    yield Action("audit", "Audit the session", "kernforge session audit", True)


def _diagnose(found: facts.Situation) -> Diagnosis:
    broken = [job for job in unfinished(found.jobs) if job.status != "running"]
    dated = [
        (each.at, Diagnosis("command" if each.data.get("command") else "provider", text))
        for each, text in zip(found.errors, map(facts.describe, found.errors), strict=True)
    ]
    dated += [(job.started_at, Diagnosis("job", f"{job.command}: {job.status}")) for job in broken]
    if (run := found.verification) and run.status == "failed":
        dated.append((run.created_at, Diagnosis("verification", "; ".join(run.failures))))
    if not dated:
        return Diagnosis("none", "nothing is failing")
    newest = max(dated, key=lambda pair: pair[0])[1]
    stable = re.sub(r"\b0x[0-9a-f]+|\b\d+", "#", f"{newest.kind} {newest.summary}".lower())
    return evolve(
        newest, signature=hashlib.sha256(stable.encode(errors="replace")).hexdigest()[:12]
    )


def _execute(app: App, session: Session, actions: Sequence[Action]) -> Iterator[Action]:
    stopped_by = ""
    for action in actions:
        if not action.safe:
            yield action
        elif stopped_by:
            yield evolve(action, status="skipped", detail=f"`{stopped_by}` failed")
        else:
            try:
                passed, detail = _perform(app, session, action)
            except KernforgeError as refusal:
                yield evolve(action, status="skipped", detail=str(refusal))
                continue
            stopped_by = action.command if action.stop_on_failure and not passed else ""
            yield evolve(action, status="passed" if passed else "failed", detail=detail)


def _perform(app: App, session: Session, action: Action) -> tuple[bool, str]:
    """A step's result is read from what it recorded, never assumed from its having run."""
    if action.kind == "shell":
        passed, detail = replay.run(app, action.command, action.subject)
        if passed:
            session.log("command", action.command, command=action.command, status=0)
        return passed, detail
    if action.kind == "job":
        job = Jobs(session).get(action.subject)
        if job.status == "running":
            raise KernforgeError("it is still running")
        return job.status == "completed", job.status
    if action.kind == "verify":
        run = app.call_tool("verify", {})
        if run["status"] not in ("passed", "failed"):
            raise KernforgeError(f"the run was {run['status']}, so it proves nothing")
        return run["status"] == "passed", run["id"]
    result = audit.write(app, session)
    return result.ready, "; ".join(result.blockers)


def _sections(runbook: Runbook) -> reports.Sections:
    diagnosis, known = runbook.diagnosis, reports.situation_sections(runbook.situation)
    signed = diagnosis.signature and f" ({diagnosis.kind}, signature {diagnosis.signature})"
    return {
        "Objective": [runbook.note] if runbook.note else [],
        "Diagnosis": [diagnosis.summary + signed],
        "Actions": [
            f"[{each.status}] {each.title}: {each.command}" + (each.detail and f" ({each.detail})")
            for each in runbook.actions
        ],
        **{name: known[name] for name in ("Verification", "Background Jobs", "Open Tasks")},
    }
