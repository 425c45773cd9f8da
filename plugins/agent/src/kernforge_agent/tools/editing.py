"""Tools that change files. Each plans its edits in memory, and `_commit` guards them all."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from attrs import evolve, frozen

from kernforge import KernforgeError
from kernforge.contracts import Event, argument
from kernforge.redaction import REDACTED
from kernforge.workspace import STATE_FOLDER
from kernforge_agent.runtime import edits, permission_rules
from kernforge_agent.runtime.edits import Edit
from kernforge_agent.runtime.reads import digest, read_bytes
from kernforge_agent.runtime.records import is_document
from kernforge_agent.runtime.textfile import TextFile, unified
from kernforge_agent.runtime.transcript import clip
from kernforge_agent.runtime.turn import Refused, Turn
from kernforge_agent.runtime.ui import Activity
from kernforge_agent.tools import patches
from kernforge_agent.tools.base import built_in

_DEVICE_OR_STREAM = re.compile(r"(?i):|(?:^|/)(?:con|prn|aux|nul|com\d|lpt\d) *(?:\.[^/]*)?$")


@frozen
class WriteRequest:
    path: str = argument(path=True)
    content: str = argument()


@frozen
class ReplaceRequest:
    path: str = argument(path=True)
    search: str = argument(help="Exact text, without line numbers.")
    replace: str = argument()
    all: bool = argument(False, "Replace every occurrence; otherwise there must be just one.")


@frozen
class PatchRequest:
    patch: str


@built_in(WriteRequest, "edit")
def write_file(turn: Turn, request: WriteRequest) -> str:
    """Create a file, or replace all of its text."""
    edit = _plan(turn, request.path, lambda _: request.content, may_be_new=True)
    return _commit(turn, "write_file", [edit])


@built_in(ReplaceRequest, "edit")
def replace_in_file(turn: Turn, request: ReplaceRequest) -> str:
    """Replace exact text in a file."""
    search = unified(request.search)

    def replaced(text: str) -> str:
        count = text.count(search) if search else 0
        if not count:
            hidden = f" ({REDACTED} hides a secret: search around it)" if REDACTED in search else ""
            hint = patches.nearest(text.split("\n"), search.strip("\n").split("\n"))
            raise KernforgeError(f"{request.path} does not hold that text{hidden}: {hint}")
        if count > 1 and not request.all:
            raise KernforgeError(f"that text is in {count} places: give more of it, or set `all`")
        return text.replace(search, unified(request.replace))

    return _commit(turn, "replace_in_file", [_plan(turn, request.path, replaced)])


@built_in(PatchRequest, "edit")
def apply_patch(turn: Turn, request: PatchRequest) -> str:
    """Apply a unified diff, or a `*** Begin Patch` block, to one or more files: all or none."""
    planned = [edit for file in patches.parse(request.patch) for edit in _patched(turn, file)]
    if len({edit.path for edit in planned}) < len(planned):
        raise KernforgeError("the patch names a file twice: put its hunks together")
    return _commit(turn, "apply_patch", planned)


def _patched(turn: Turn, file: patches.FilePatch) -> list[Edit]:
    name = file.source or file.target
    if not file.target:
        return [evolve(_plan(turn, name, str), after=None)]
    edit = _plan(turn, name, lambda text: patches.apply(text, file.hunks, name), not file.source)
    if file.source and turn.path(file.target) == edit.path:
        return [edit]
    created = _plan(turn, file.target, str, may_be_new=True)
    if created.before is not None:
        raise KernforgeError(f"{created.name} exists already")
    removed = [evolve(edit, after=None)] if file.source else []
    return [evolve(created, after=edit.after), *removed]


def _plan(turn: Turn, name: str, change: Callable[[str], str], may_be_new: bool = False) -> Edit:
    path = turn.path(name)
    name = turn.app.workspace.relative(path)
    _check_place(turn, name)
    before = read_bytes(path)
    if before is not None:
        turn.permit_reading(name)  # a diff, or the advice on a misquote, shows its text
    elif not may_be_new:
        raise KernforgeError(f"there is no file {name}")
    if _changed_unseen(turn, path, before):
        raise Refused(f"{name} changed outside your edits: read it again, and keep those changes")
    try:
        file = TextFile.of(before or b"")
        text = change(file.text)
        if "\0" in text.rstrip("\0"):
            raise ValueError("the new text holds a NUL character")
        if text.count(REDACTED) > file.text.count(REDACTED):
            raise ValueError(f"{REDACTED} stands for a secret that this would destroy")
        return Edit(name, path, before, file.encode(text))
    except ValueError as error:
        raise KernforgeError(f"cannot edit {name}: {error}") from None


def _check_place(turn: Turn, name: str) -> None:
    parts = {part.lower().rstrip(". ") for part in name.split("/")}
    if ".git" in parts or (STATE_FOLDER in parts and not is_document(name)):
        raise Refused(f"{name} holds git's or Kernforge's own state and rules")
    if sys.platform == "win32" and _DEVICE_OR_STREAM.search(name):
        raise Refused(f"{name} names a device or a stream")
    if turn.envelope.documents_only and not is_document(name):
        raise Refused(f"the request asks for a document, and {name} is not one")


def _changed_unseen(turn: Turn, path: Path, present: bytes | None) -> bool:
    if (seen := turn.reads.last_seen(path)) is not None:
        return seen != digest(present)
    return present is not None and path.stat().st_mtime_ns > turn.started_ns


def _commit(turn: Turn, tool: str, planned: Sequence[Edit]) -> str:
    changing = [edit for edit in planned if edit.before != edit.after]
    if not changing:
        raise KernforgeError("that would change nothing")
    names = tuple(edit.name for edit in changing)
    listed, diff = ", ".join(names), "".join(edit.diff() for edit in changing)
    event = Event("PreEdit", tool, False, {"path": names[0], "diff": diff}, names)
    turn.obey(permission_rules.for_editing(turn.settings.permission_rules, names), listed)
    turn.hook(event)
    turn.approve("edit", f"Apply this edit to {listed}?", diff)
    if any(turn.path(edit.name) != edit.path for edit in changing):
        raise Refused("a link has taken the place of that path")
    edits.write(turn.session, changing, tool)
    for edit in changing:
        turn.reads.saw(edit.path, edit.after)
    turn.session.log("edit", listed, tool=tool, files=names)
    turn.show(Activity("diff", listed, diff))
    turn.hook(evolve(event, name="PostEdit"))
    return f"Changed {listed}.\n{clip(diff, 1500)}"


TOOLS = (replace_in_file, apply_patch, write_file)
