"""A decision as it is stored. The keys are the original Kernforge's, which admits no others.

These are msgspec structs because a journal of thousands must open several times faster than
cattrs can structure it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from kernforge.errors import KernforgeError
from kernforge.serial import refuse_newer

SCHEMA_VERSION = 1
ID_PREFIX = "decision-"

_UNLIKE_JSON = re.compile("[\x80-\xff\U00010000-\U0010ffff]")


class Stored(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """Empty fields are left out of the JSON."""


class Option(Stored, frozen=True):
    id: str = ""
    label: str = ""
    description: str = ""
    pros: tuple[str, ...] = ()
    cons: tuple[str, ...] = ()
    recommended: bool = False
    order: int = 0
    source: str = ""


class Rejection(Stored, frozen=True):
    option_id: str
    reason: str = ""
    source: str = ""


class Provenance(Stored, frozen=True):
    options: str = ""
    selection: str = ""
    rationale: str = ""
    summary: str = ""


class Redaction(Stored, frozen=True):
    redacted: bool = False
    patterns: tuple[str, ...] = ()


class Decision(Stored, frozen=True):
    """A checkpoint is a decision that has no answer yet, and so no status."""

    schema_version: int = 0
    id: str = ""
    revision: int = 0
    status: Literal["", "completed", "corrected", "deleted"] = ""
    created_at: str = ""
    updated_at: str = ""
    deleted_at: str = ""
    problem: str = ""
    options: tuple[Option, ...] = ()
    recommended_option_id: str = ""
    selected_option_id: str = ""
    custom_selection: str = ""
    selection_reason_raw: str = ""
    rejected_reasons: tuple[Rejection, ...] = ()
    summary_sentence: str = ""
    decision_kind: str = ""
    risk_level: str = ""
    domains: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    evidence_refs: tuple[str, ...] = ()
    detector_confidence: float | None = None
    project_id: str = ""
    project_alias: str = ""
    workspace: str = ""
    workspace_hash: str = ""
    task_fingerprint: str = ""
    evidence_fingerprint: str = ""
    session_id: str = ""
    feature_id: str = ""
    goal_id: str = ""
    edit_loop_id: str = ""
    provenance: Provenance = Provenance()
    redaction: Redaction = Redaction()

    @property
    def choice(self) -> str:
        for option in self.options:
            if option.id == self.selected_option_id:
                return option.label
        return self.custom_selection

    @property
    def rejections(self) -> dict[str, str]:
        """Why not, by option id."""
        return {each.option_id: each.reason for each in self.rejected_reasons}

    @property
    def project(self) -> str:
        return self.project_alias or self.project_id

    @property
    def created(self) -> datetime:
        return moment(self.created_at)

    @property
    def day(self) -> str:
        return local_time(self.created_at)[:10]


class Damaged(Stored, frozen=True):
    """A record that cannot be used, and why."""

    file: str
    problem: str


def moment(stamp: str) -> datetime:
    time = datetime.fromisoformat(stamp)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def local_time(stamp: str) -> str:
    try:
        return f"{moment(stamp).astimezone():%Y-%m-%d %H:%M}"
    except (OSError, OverflowError, ValueError):  # Windows has no local time before 1970
        return stamp[:16].replace("T", " ")


def short_id(identifier: str) -> str:
    """What to show and type: the first digits of a random id, or the whole of another."""
    name = identifier.removeprefix(ID_PREFIX)
    return name[:8] if re.fullmatch("[0-9a-f]{32}", name) else identifier


def ascii_json(value: object) -> bytes:
    """Escapes survive every console code page. Python's own are JSON's, but for two ranges."""
    content = msgspec.json.encode(value)
    if content.isascii():
        return content
    escaped = (text := content.decode()).encode("ascii", "backslashreplace")
    if b"\\x" not in escaped and b"\\U" not in escaped:
        return escaped
    text = _UNLIKE_JSON.sub(lambda found: json.dumps(found[0])[1:-1], text)
    return text.encode("ascii", "backslashreplace")


def parse(data: object) -> Decision:
    """Check the keys and types of JSON data. A null is a missing field."""
    if not isinstance(data, dict):
        raise KernforgeError(
            "a decision is one JSON object: see `kernforge decision record --help`"
        )
    refuse_newer(data, SCHEMA_VERSION, "it", key="schema_version")
    try:
        return msgspec.convert(_map_text(data, _well_formed), Decision)
    except msgspec.ValidationError as error:
        raise KernforgeError(str(error).replace("`$.", "`")[:300]) from None
    except RecursionError:
        raise KernforgeError("it is nested too deeply") from None


def with_text(decision: Decision, change: Callable[[str], str]) -> Decision:
    """The decision with `change` applied to every piece of text in it."""
    return parse(_map_text(msgspec.to_builtins(decision), change))


def _map_text(data: Any, change: Callable[[str], str]) -> Any:
    if isinstance(data, dict):
        present = ((key, value) for key, value in data.items() if value is not None)
        return {_well_formed(key): _map_text(value, change) for key, value in present}
    if isinstance(data, list | tuple):
        return [_map_text(item, change) for item in data]
    return change(data) if isinstance(data, str) else data


def _well_formed(text: str) -> str:
    # A console or a JSON escape can give half a surrogate pair, which UTF-8 cannot hold.
    return text.encode("utf-8", "replace").decode("utf-8")
