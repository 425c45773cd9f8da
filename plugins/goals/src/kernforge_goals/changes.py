"""What a goal changed, told apart from the user's own work, and how to take only that back.

An edit tool's change is undone from its saved copies, and merged with whatever the user has done
to the file since. A command's change has no copies, so it is undone from a checkpoint, and only
while the file is still as the goal left it.
"""

from __future__ import annotations

import contextlib
import difflib
from collections.abc import Iterator, Sequence

from attrs import evolve

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.confine import inside
from kernforge_agent.runtime import edits
from kernforge_agent.runtime.reads import digest, read_bytes
from kernforge_agent.runtime.records import Change
from kernforge_agent.runtime.session import Session, changed_files
from kernforge_goals.model import Goal, Iteration, Touch

_UNREADABLE = "?"


def checkpoint(app: App, name: str) -> str:
    """Its id, or nothing without the plugin `policy`."""
    if "checkpoint_create" not in app.tools():
        return ""
    return str(app.call_tool("checkpoint_create", {"name": name})["id"])


def note(app: App, session: Session, iteration: Iteration) -> bool:
    """Record how the goal's newest changes left their files. False if there were none."""
    fresh = session.changes[iteration.noted :]
    for name in {each.path for each in fresh}:
        earlier = iteration.touched.get(name)
        source = earlier.checkpoint if earlier else iteration.checkpoint
        iteration.touched[name] = Touch(_digest(app, name), source)
    iteration.noted = len(session.changes)
    return bool(fresh)


def resume(app: App, session: Session, iteration: Iteration) -> None:
    """Whatever changed while the goal was not running is the user's."""
    for change in session.changes[iteration.noted :]:
        iteration.touched[change.path] = Touch(_UNREADABLE, "")
    iteration.noted = len(session.changes)
    for name, touch in iteration.touched.items():
        if _digest(app, name) != touch.digest:
            iteration.touched[name] = evolve(touch, checkpoint="")


def summary(app: App, session: Session, goal: Goal) -> tuple[tuple[str, ...], str]:
    """The files that the goal has changed so far, and its diff."""
    by_command = {each.path for each in session.changes if not each.reversible}
    first = goal.first_checkpoint
    names, diff = set(session.changed_files), edits.session_diff(app, session)
    if by_command and first:
        with contextlib.suppress(KernforgeError):  # the user has dropped the checkpoint
            listed = app.call_tool("checkpoint_diff", {"checkpoint": first})["changes"]
            patches = {each["path"]: each["patch"] for each in listed if each["path"] in by_command}
            names = (names - by_command) | patches.keys()
            diff = "\n".join([diff, *patches.values()])
    # After a rollback that kept the user's edit, the session still counts the file as changed.
    standing = {n for each in goal.iterations for n in each.touched if n not in each.rolled_back}
    return tuple(sorted(names & standing)), diff


def roll_back(app: App, session: Session, iteration: Iteration) -> None:
    own = session.changes[iteration.first_change :]
    iteration.undo = checkpoint(app, f"before iteration {iteration.number} was rolled back")
    restorable: dict[str, list[str]] = {}
    undone = []
    for name in (names := changed_files(own)):
        history = [each for each in own if each.path == name]
        touch = iteration.touched.get(name)
        if all(each.reversible for each in history):
            if _undo_edits(app, session, name, history):
                undone.append(name)
        elif touch and touch.checkpoint and touch.digest == _digest(app, name):
            restorable.setdefault(touch.checkpoint, []).append(name)
    for source, group in restorable.items():
        undone += _restore(app, source, group)
    iteration.rolled_back = tuple(sorted(undone))
    iteration.kept = tuple(name for name in names if name not in undone)


def _restore(app: App, source: str, names: Sequence[str]) -> list[str]:
    try:
        listed = app.call_tool("checkpoint_diff", {"checkpoint": source})["changes"]
        if differing := [each["path"] for each in listed if each["path"] in names]:
            request = {"checkpoint": source, "paths": differing, "remove_new": True}
            app.call_tool("checkpoint_rollback", request)
    except KernforgeError:
        return []
    return differing


def _undo_edits(app: App, session: Session, name: str, history: Sequence[Change]) -> bool:
    try:
        path = inside(name, [app.workspace.root])
        present = content = read_bytes(path)
        for change in reversed(history):
            before, after = (edits.saved_copy(session, c) for c in (change.before, change.after))
            content = without_edit(content, before, after)
        if content != present:
            edits.write(session, [edits.Edit(name, path, present, content)], "rollback")
    except KernforgeError:
        return False
    return True


def without_edit(present: bytes | None, before: bytes | None, after: bytes | None) -> bytes | None:
    """`present`, less the edit from `before` to `after`. Raises if later changes are in its way."""
    if present in (before, after):
        return before
    conflict = KernforgeError("someone else has changed the same lines")
    if present is None or before is None or after is None:
        raise conflict
    base = after.splitlines(keepends=True)
    merged: list[bytes] = []
    reached = -1
    for start, end, lines in sorted({*_hunks(base, before), *_hunks(base, present)}):
        if start <= reached:
            raise conflict
        merged += [*base[max(reached, 0) : start], *lines]
        reached = end
    return b"".join([*merged, *base[max(reached, 0) :]])


def _hunks(base: list[bytes], other: bytes) -> Iterator[tuple[int, int, tuple[bytes, ...]]]:
    lines = other.splitlines(keepends=True)
    for kind, start, end, first, last in difflib.SequenceMatcher(None, base, lines).get_opcodes():
        if kind != "equal":
            yield start, end, tuple(lines[first:last])


def _digest(app: App, name: str) -> str:
    try:
        return digest(read_bytes(app.workspace.root / name))
    except KernforgeError:
        return _UNREADABLE
