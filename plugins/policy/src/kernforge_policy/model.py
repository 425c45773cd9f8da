"""The plugin's events, requests and results."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import field, frozen

from kernforge.app import App
from kernforge.contracts import Verdict, argument
from kernforge.times import ago

_MAX_HOURS = 24 * 365 * 100

EVENTS = (
    "UserPromptSubmit",
    "SessionStart",
    "PermissionRequest",
    "Stop",
    "PreToolUse",
    "PostToolUse",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
    "PostCompact",
    "PreEdit",
    "PostEdit",
    "PreVerification",
    "PostVerification",
    "PreGitPush",
    "PreCreatePR",
)


@frozen
class CheckRequest:
    """With `enforce` the event is really happening: checkpoints are taken, overrides recorded."""

    event: str
    tool: str = argument("", "The tool's name, for the events of a tool.")
    arguments: dict[str, Any] = field(factory=dict)
    changed_files: tuple[str, ...] = argument((), "By default, what a push or a PR would ship.")
    text: str = argument("", "The prompt, or other text of the event.")
    read_only: bool = argument(False, "Whether that tool only reads.")
    enforce: bool = False


@frozen
class Hit:
    """A rule that matched. With `override` set, it had no effect."""

    id: str
    verdict: Verdict
    action: str
    message: str
    source: str = ""
    because: tuple[str, ...] = ()
    override: str = ""


@frozen
class AddedStep:
    """A verification step, as `verify.json` would spell it."""

    label: str
    command: str
    stage: str
    tags: tuple[str, ...]
    continue_on_failure: bool | None
    stop_on_failure: bool | None


@frozen
class Judgement:
    event: str
    verdict: Verdict
    rules: tuple[Hit, ...] = ()
    changed_files: tuple[str, ...] = ()
    context: tuple[str, ...] = ()
    steps: tuple[AddedStep, ...] = ()
    updated_input: Mapping[str, Any] = field(factory=dict)
    checkpoints: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    next: str = ""


@frozen
class NewCheckpoint:
    name: str = argument("", "What to call it, such as: before the refactoring.")


@frozen
class CheckpointDiffRequest:
    checkpoint: str = argument("latest", "An id, a name or latest.")
    paths: tuple[str, ...] = argument((), "Only these files and folders.", path=True)


@frozen
class RollbackRequest:
    """Files made since the checkpoint stay, unless `remove_new` is set."""

    checkpoint: str = argument("latest", "An id, a name or latest.")
    paths: tuple[str, ...] = argument((), "Only these files and folders.", path=True)
    remove_new: bool = False


def event_named(text: str) -> str:
    """The event's own spelling, or `text` if there is no such event."""
    return next((event for event in EVENTS if event.lower() == text.strip().lower()), text)


def time_after(hours: float) -> str:
    """In the spelling of `kernforge.storage.now`."""
    return ago(hours=-max(-_MAX_HOURS, min(hours, _MAX_HOURS)))


def private_folder(app: App) -> Path:
    """This workspace's state in the personal folder, where a cloned repository cannot plant any."""
    app.home.mkdir(0o700, parents=True, exist_ok=True)
    folder = app.home / "policy" / app.workspace.key
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder
