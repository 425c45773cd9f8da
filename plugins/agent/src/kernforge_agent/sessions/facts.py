"""Where the work stands, gathered once for the status, the reports and the handoff."""

from __future__ import annotations

from typing import Any

from attrs import frozen

from kernforge import git
from kernforge.app import App
from kernforge.storage import now
from kernforge_agent.runtime.jobs import Job, Jobs
from kernforge_agent.runtime.records import SessionEvent, Task
from kernforge_agent.runtime.session import Session

FORMAT = 1
_RECENT = 10


@frozen
class Gate:
    status: str
    summary: str
    next: str = ""


@frozen
class Verification:
    """The workspace's newest run. Each failure is a step's label and its first line."""

    id: str
    status: str
    created_at: str
    failures: tuple[str, ...]


@frozen
class Situation:
    """`request` is the last one made, and `errors` are those that nothing has put right since."""

    session: str
    created_at: str
    workspace: str
    base_workspace: str
    branch: str
    model: str
    request: str
    changed_files: tuple[str, ...]
    open_tasks: tuple[Task, ...]
    verification: Verification | None
    gate: Gate | None
    jobs: tuple[Job, ...]
    errors: tuple[SessionEvent, ...]
    artifacts: tuple[str, ...]


def situation(app: App, session: Session) -> Situation:
    root = app.workspace.root
    uncommitted = git.uncommitted_files(root) if git.is_repository(root) else []
    requests = [each.text for each in session.events if each.kind == "user_message"]
    named = [path for each in session.events for path in each.data.get("artifacts", ())]
    return Situation(
        session=session.id,
        created_at=now(),
        workspace=str(root),
        base_workspace=str(session.workspace),
        branch=git.branch(root),
        model=session.model,
        request=requests[-1] if requests else "",
        changed_files=tuple(sorted({*uncommitted, *session.changed_files})),
        open_tasks=tuple(task for task in session.tasks if task.status != "completed"),
        verification=verification(app),
        gate=gate(app),
        jobs=tuple(Jobs(session).list()),
        errors=tuple(standing_errors(session)[-_RECENT:]),
        artifacts=tuple(dict.fromkeys(reversed(named)))[: 2 * _RECENT],
    )


def ask(app: App, tool: str, **arguments: object) -> Any:
    """Another plugin's answer, or None if that plugin is absent."""
    return app.call_tool(tool, arguments) if tool in app.tools() else None


def gate(app: App) -> Gate | None:
    found = ask(app, "review_gate")
    return found and Gate(found["status"], found["summary"], found.get("next", ""))


def decision_pending(app: App) -> bool:
    found = ask(app, "decision_outcome")
    return bool(found) and found["status"] == "pending"


def verification(app: App) -> Verification | None:
    history = ask(app, "verification_history", limit=1) if app.workspace.state.is_dir() else None
    if not history or not history["runs"]:
        return None
    run = history["runs"][0]
    failures = [
        ": ".join([step["label"], *step["detail"].splitlines()[:1]])
        for step in run["steps"]
        if step["status"] == "failed"
    ]
    return Verification(run["id"], run["status"], run["created_at"], tuple(failures))


def standing_errors(session: Session) -> list[SessionEvent]:
    """Oldest first: commands that have not passed since, and a provider that has not answered."""
    errors: dict[str, SessionEvent] = {}
    for event in session.events:
        key = str(event.data.get("command", ""))
        if event.kind in ("command_error", "provider_error"):
            errors.pop(key, None)
            errors[key] = event
        elif event.kind == "assistant_reply":
            errors.pop("", None)
        elif event.kind == "command" and event.data.get("status") == 0:
            errors.pop(key, None)
    last_checks = {check.subject: check for check in session.checks}
    return [
        event
        for key, event in errors.items()
        if (check := last_checks.get(key)) is None
        or check.status != "passed"
        or check.turn <= event.data.get("turn", -1)
    ]


def describe(error: SessionEvent) -> str:
    command = error.data.get("command")
    return f"{command}: {error.text}" if command else error.text
