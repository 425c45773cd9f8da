"""One request in progress: what its tools and harnesses may know and do."""

from __future__ import annotations

import contextlib
import copy
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from attrs import define, evolve, field

from kernforge import KernforgeError, process
from kernforge.app import App
from kernforge.chat import Model
from kernforge.confine import inside
from kernforge.contracts import Event
from kernforge.redaction import redact
from kernforge.workspace import Workspace
from kernforge_agent.runtime import hooks, permission_rules
from kernforge_agent.runtime.envelope import Envelope
from kernforge_agent.runtime.permissions import Permissions
from kernforge_agent.runtime.reads import Reads
from kernforge_agent.runtime.records import Check, CheckKind, CheckStatus
from kernforge_agent.runtime.session import Session, changed_files
from kernforge_agent.runtime.ui import Activity, Approval, ApprovalKind, Ui
from kernforge_agent.settings import AgentSettings

_AFTER_THE_FACT = ("PostToolUse", "PostEdit", "PostCompact")


class Refused(KernforgeError):
    """The user, a policy or the runtime did not let something happen."""


class Cancelled(Exception):
    """The user stopped the request, or its time ran out."""


@define
class Turn:
    """`notes` wait to be told to the model with the next message.

    `targets` holds the function and file of each finding that the request is about.
    """

    app: App
    session: Session
    ui: Ui
    permissions: Permissions
    model: Model
    reads: Reads
    request: str
    envelope: Envelope
    cancel: threading.Event
    started_ns: int
    notes: list[str] = field(factory=list)
    targets: dict[str, str] = field(factory=dict)
    declined: set[ApprovalKind] = field(factory=set)

    @property
    def root(self) -> Path:
        return self.app.workspace.root

    @cached_property
    def settings(self) -> AgentSettings:
        return self.app.settings.get(AgentSettings)

    @property
    def number(self) -> int:
        return self.session.turns

    @property
    def changed_files(self) -> list[str]:
        return changed_files(each for each in self.session.changes if each.turn == self.number)

    @property
    def may_edit(self) -> bool:
        return self.envelope.edit and self.permissions.mode != "plan"

    def path(self, name: str) -> Path:
        """The real path of a file in the workspace."""
        path = inside(name.replace("\\", "/"), [self.root])
        if path.is_relative_to(self.app.home) and not self.root.is_relative_to(self.app.home):
            raise Refused(f"{name} is in Kernforge's personal folder")
        return path

    @contextlib.contextmanager
    def lending_app(self) -> Iterator[App]:
        """The app for another plugin's tool: paths start at the root, and a cancel interrupts."""

        @contextlib.contextmanager
        def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
            def advance(steps: int) -> None:
                if self.cancel.is_set():
                    raise KeyboardInterrupt
                show(steps)

            with self.app.progress(label, total) as show:
                yield advance

        app = copy.copy(self.app)
        app.workspace, app.progress = Workspace(self.root, self.root), progress
        with process.interrupted_by(self.cancel):
            yield app

    def stop_if_cancelled(self) -> None:
        if self.cancel.is_set():
            raise Cancelled

    def show(self, activity: Activity) -> None:
        self.ui.activity(
            evolve(activity, text=redact(activity.text), detail=redact(activity.detail))
        )

    def take_notes(self) -> list[str]:
        notes, self.notes = self.notes, []
        return list(dict.fromkeys(notes))

    def check(
        self,
        kind: CheckKind,
        subject: str,
        status: CheckStatus,
        detail: str = "",
        files: Sequence[str] = (),
    ) -> None:
        """Record something that ran, for the harnesses to hold an answer against."""
        revision = len(self.session.changes)
        self.session.record(
            Check(self.number, kind, subject, status, detail, revision, tuple(files))
        )

    def approve(self, kind: ApprovalKind, question: str, detail: str = "") -> None:
        """Raises `Refused` unless the mode, an earlier "always" or the user allows it."""
        if not self.permissions.needs_asking(kind, self.ui):
            return
        if kind == "verify" and kind in self.declined:
            raise Refused("verification was declined for this request: say that it was not run")
        if kind != "policy":
            self.hook(Event("PermissionRequest", arguments={"trigger": kind}, text=detail))
        answer = self.permissions.ask(Approval(kind, redact(question), redact(detail)), self.ui)
        if answer == "cancel":
            raise Cancelled
        self.stop_if_cancelled()
        if answer == "no":
            self.declined.add(kind)
            who = "the user declined" if self.ui.interactive else "nobody is there to approve"
            raise Refused(f"{who}: {question} Do not try it another way.")

    def obey(self, ruling: hooks.Ruling, detail: str) -> None:
        """Raises `Refused` on a deny, or on an ask that gets no yes."""
        if denials := ruling.said("deny"):
            raise Refused(f"a policy denies it: {'; '.join(denials)}")
        for question in ruling.said("ask"):
            self.approve("policy", question, detail)

    def permit_reading(self, name: str) -> None:
        self.obey(permission_rules.for_reading(self.settings.permission_rules, name), name)

    def hook(self, event: Event) -> Mapping[str, Any]:
        """Put an event to the policies, `obey` them, and give the arguments that they rewrote."""
        provider, _, model = self.model.name.partition("/")
        about = {"provider": provider, "model": model, "interactive": self.ui.interactive}
        arguments = {**event.arguments, **about, "session_id": self.session.id}
        ruling = hooks.judge(self.app, evolve(event, arguments=arguments))
        if objections := ruling.said("warn", "ask", "deny"):
            self.session.log("policy", "; ".join(objections), event=event.name, tool=event.tool)
        too_late = event.name in _AFTER_THE_FACT
        for warning in objections if too_late else ruling.said("warn"):
            self.show(Activity("warning", warning))
            self.notes.append(f"Policy: {warning}")
        if not too_late:
            command = {**arguments, **ruling.rewritten}.get("command", "")
            self.obey(ruling, str(command) or "\n".join(event.changed_files))
        self.notes += ruling.context
        return ruling.rewritten
