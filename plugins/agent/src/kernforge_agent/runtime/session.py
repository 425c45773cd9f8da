"""A conversation and all that happened in it, as the replay of its journal.

Sessions live in the personal folder, where a cloned repository cannot plant one.
"""

from __future__ import annotations

import contextlib
import json
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from attrs import frozen

from kernforge import KernforgeError, ids, locks
from kernforge.app import App
from kernforge.chat import Message, Usage
from kernforge.files import write_atomic
from kernforge.redaction import redact, redact_data
from kernforge.serial import from_data, read_json, refuse_newer, to_data
from kernforge.storage import now
from kernforge_agent.runtime import transcript
from kernforge_agent.runtime.journal import Journal
from kernforge_agent.runtime.records import Change, Check, SessionEvent, Task

FORMAT = 1
_JOURNAL = "journal.jsonl"
_SUMMARY = "summary.json"


@frozen
class Summary:
    """`preview` is the start of the first request."""

    id: str
    name: str
    workspace: str
    created_at: str
    updated_at: str
    turns: int
    model: str
    preview: str


def list_sessions(app: App, everywhere: bool = False) -> list[Summary]:
    """Newest first."""
    found = []
    for path in app.home.glob(f"sessions/*/{_SUMMARY}"):
        try:
            found.append(from_data(read_json(path), Summary, str(path)))
        except KernforgeError:
            continue  # `Session.load` still opens it by its id
    own = [each for each in found if everywhere or Path(each.workspace) == app.workspace.root]
    return sorted(own, key=lambda each: each.updated_at, reverse=True)


class Session:
    """Every method that changes it is durable when it returns. Secrets are redacted first."""

    def __init__(self, folder: Path, workspace: Path, name: str = "") -> None:
        self.id = folder.name
        self.folder = folder
        self.workspace = workspace
        self.name = name
        self.created_at = now()
        self.turns = 0
        self.model = ""
        self.usage = Usage()
        self.messages: list[Message] = []
        self.events: list[SessionEvent] = []
        self.tasks: list[Task] = []
        self.changes: list[Change] = []
        self.checks: list[Check] = []
        self.meta: dict[str, Any] = {}
        self._journal = Journal(folder / _JOURNAL)
        self._lock = threading.RLock()

    @classmethod
    def create(cls, app: App, name: str = "") -> Session:
        """Nothing is written until the first entry."""
        id = ids.dated_id("session", datetime.now(UTC))
        return cls(app.home / "sessions" / id, app.workspace.root, name)

    @classmethod
    def load(cls, app: App, wanted: str) -> Session:
        """By id, the start of one, a name, or `latest`."""
        session = cls(app.home / "sessions" / _find(app, wanted.strip()), app.workspace.root)
        session.refresh()
        return session

    @property
    def exists(self) -> bool:
        return self._journal.path.exists()

    @property
    def changed_files(self) -> list[str]:
        return changed_files(self.changes)

    @property
    def context_chars(self) -> int:
        return transcript.size(self.messages)

    def refresh(self) -> None:
        """Take in what other objects and processes have added."""
        with self._lock:
            for entry in self._journal.unread():
                self._apply(entry.get("type"), entry.get("value"))

    @contextlib.contextmanager
    def exclusive(self) -> Iterator[None]:
        """Held while a request runs, so that two processes cannot interleave their turns."""
        if not self.exists:
            self._start()
        busy = f"session {self.id} is busy with another request"
        with locks.locked(self.folder / "turn.lock", 0, busy):
            self.refresh()
            yield

    def begin_turn(self, request: str, model: str) -> None:
        self._append("turn", model)
        self.log("user_message", request)
        self._summarise()

    def add(self, message: Message) -> None:
        self._append("message", to_data(transcript.redacted(message)))

    def replace_messages(self, messages: Sequence[Message]) -> None:
        self._append("messages", [to_data(transcript.redacted(each)) for each in messages])

    def log(self, kind: str, text: str, **data: object) -> None:
        event = SessionEvent(now(), kind, redact(text), redact_data(to_data(data)))
        self._append("event", to_data(event), sync=False)

    def set_tasks(self, tasks: Sequence[Task]) -> None:
        self._append("tasks", redact_data(to_data(list(tasks))))

    def record(self, fact: Change | Check | Usage) -> None:
        data = to_data(fact)
        self._append(
            type(fact).__name__.lower(), redact_data(data) if type(fact) is Check else data
        )

    def set(self, key: str, value: object) -> None:
        self._append("meta", {key: redact_data(to_data(value))})

    def rename(self, name: str) -> None:
        self._append("name", redact(name))
        self._summarise()

    def _append(self, kind: str, value: object, *, sync: bool = True) -> None:
        with self._lock:
            if not self.exists:
                self._start()
            self._journal.append({"type": kind, "value": value}, sync=sync)
            self.refresh()

    def _start(self) -> None:
        try:
            self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            self.folder.mkdir(0o700, exist_ok=True)
        except OSError as error:
            raise KernforgeError(f"cannot create {self.folder}: {error.strerror}") from None
        header = {
            "format": FORMAT,
            "workspace": str(self.workspace),
            "created_at": self.created_at,
            "name": self.name,
        }
        self._journal.append({"type": "session", "value": header})
        self._summarise()

    def _summarise(self) -> None:
        first = next((each.text for each in self.events if each.kind == "user_message"), "")
        preview = " ".join(first.split())[:120]
        where = str(self.workspace)
        summary = Summary(
            self.id, self.name, where, self.created_at, now(), self.turns, self.model, preview
        )
        write_atomic(self.folder / _SUMMARY, json.dumps(to_data(summary)), private=True)

    def _apply(self, kind: object, value: Any) -> None:
        source = str(self._journal.path)
        match kind:
            case "session":
                refuse_newer(value, FORMAT, source)
                self.workspace, self.name = Path(value["workspace"]), value["name"]
                self.created_at = value["created_at"]
            case "turn":
                self.turns, self.model = self.turns + 1, value
            case "message":
                self.messages.append(from_data(value, Message, source))
            case "messages":
                self.messages = from_data(value, list[Message], source)
            case "event":
                self.events.append(from_data(value, SessionEvent, source))
            case "tasks":
                self.tasks = from_data(value, list[Task], source)
            case "change":
                self.changes.append(from_data(value, Change, source))
            case "check":
                self.checks.append(from_data(value, Check, source))
            case "usage":
                self.usage += from_data(value, Usage, source)
            case "meta":
                self.meta |= value
            case "name":
                self.name = value


def changed_files(changes: Iterable[Change]) -> list[str]:
    """The files that differ after these changes: one that was put back does not."""
    first: dict[str, Change] = {}
    last: dict[str, Change] = {}
    for change in changes:
        first.setdefault(change.path, change)
        last[change.path] = change
    return sorted(
        path
        for path, start in first.items()
        if not (start.reversible and last[path].reversible and start.before == last[path].after)
    )


def _find(app: App, wanted: str) -> str:
    folder = app.home / "sessions"
    if re.fullmatch(r"[a-z0-9-]{1,80}", wanted) and (folder / wanted / _JOURNAL).exists():
        return wanted
    for each in list_sessions(app):
        if ids.is_latest(wanted) or (wanted and wanted.casefold() == each.name.casefold()):
            return each.id
    known = (path.parent.name for path in folder.glob(f"*/{_JOURNAL}"))
    return ids.chosen(known, wanted, "session", "session list")
