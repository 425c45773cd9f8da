"""Taking a checkpoint, comparing the workspace with one, and going back to it."""

from __future__ import annotations

import difflib
import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from attrs import asdict, frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.files import decode, write_atomic
from kernforge_policy.model import CheckpointDiffRequest, NewCheckpoint, RollbackRequest
from kernforge_policy.shelf import Checkpoint, Files, Shelf, content_of

MAX_DIFF_BYTES = 1 << 20


@frozen
class Created(Checkpoint):
    next: str = "kernforge checkpoint diff"


@frozen
class Change:
    path: str
    status: Literal["added", "modified", "deleted"]
    patch: str


@frozen
class Difference:
    checkpoint: str
    changes: tuple[Change, ...]
    next: str


@frozen
class Rollback:
    """`undo` is the checkpoint of what was there just before."""

    checkpoint: str
    undo: str
    restored: tuple[str, ...]
    removed: tuple[str, ...]
    kept: tuple[str, ...]
    next: str


def create(app: App, request: NewCheckpoint) -> Created:
    return Created(**asdict(Shelf(app).save(request.name), recurse=False))


def diff(app: App, request: CheckpointDiffRequest) -> Difference:
    shelf = Shelf(app)
    checkpoint = shelf.find(request.checkpoint)
    old = shelf.files(checkpoint)
    new, left_out = shelf.scan(old, also=old, store=False)
    changes = []
    for name in _differing(app, old, new, request.paths, checkpoint.left_out):
        gone = name not in new and name not in left_out
        before = shelf.load(old[name]) if name in old else b""
        after = content_of(app.workspace.root / name) if name in new else b""
        patch = "(too large, or unreadable)" if name in left_out else _patch(name, before, after)
        changes.append(
            Change(name, "deleted" if gone else "modified" if name in old else "added", patch)
        )
    action = f"rollback {checkpoint.id}" if changes else "list"
    return Difference(checkpoint.id, tuple(changes), f"kernforge checkpoint {action}")


def rollback(app: App, request: RollbackRequest) -> Rollback:
    shelf, root = Shelf(app), app.workspace.root
    checkpoint = shelf.find(request.checkpoint)
    old = shelf.files(checkpoint)
    new, left_out = shelf.scan(old, also=old, store=False)
    names = _differing(app, old, new, request.paths, checkpoint.left_out)
    restored = [name for name in names if name in old]
    # On Windows, A.c and a.c are one file: removing the new name would remove the restored file.
    saved = set(map(os.path.normcase, old))
    added = [name for name in names if os.path.normcase(name) not in saved]
    for name in restored:  # every refusal comes before the first write
        _check_replaceable(root, name, left_out)
        shelf.load(old[name])
    undo = shelf.save(f"before rolling back to {checkpoint.id}", also=old)
    for name in restored:
        _restore(root / name, shelf.load(old[name]), old[name].mode)
    removed, kept = (added, []) if request.remove_new else ([], added)
    for name in removed:
        _make_writable(root / name)
        (root / name).unlink(missing_ok=True)
    return Rollback(
        checkpoint.id, undo.id, tuple(restored), tuple(removed), tuple(kept), "kernforge verify"
    )


def _differing(
    app: App, old: Files, new: Files, paths: Sequence[str], unsaved: Sequence[str]
) -> list[str]:
    names = sorted({*old, *new} - {*unsaved})
    if paths:
        chosen: set[str] = set()
        for path in paths:
            wanted = app.workspace.relative(os.path.normpath(app.workspace.start / path))
            under = {name for name in names if wanted == "." or f"{name}/".startswith(f"{wanted}/")}
            if not under:
                raise KernforgeError(f"{path} is neither in the checkpoint nor in the workspace")
            chosen |= under
        names = sorted(chosen)
    return [n for n in names if n not in old or n not in new or old[n][:2] != new[n][:2]]


def _patch(name: str, before: bytes, after: bytes) -> str:
    if max(len(before), len(after)) > MAX_DIFF_BYTES:
        return "(too large to show)"
    try:
        old, new = decode(before).splitlines(), decode(after).splitlines()
    except ValueError:
        return "(binary)"
    patch = "\n".join(difflib.unified_diff(old, new, f"a/{name}", f"b/{name}", lineterm=""))
    return patch or "(the same text: it is empty, or its encoding, line ends or mode changed)"


def _check_replaceable(root: Path, name: str, left_out: Sequence[str]) -> None:
    path = root / name
    folders = [root / folder for folder in Path(name).parents]
    if name in left_out:
        obstacle = "it is too large to keep a copy of, or unreadable"
    elif path.is_dir() and not path.is_symlink():
        obstacle = "it is a folder now"
    elif path.parent.resolve() != path.parent or any(folder.is_file() for folder in folders):
        obstacle = "one of its folders is a link or a file now"
    else:
        return
    raise KernforgeError(f"cannot restore {name}: {obstacle}, so nothing was changed")


def _make_writable(path: Path) -> None:
    # Windows neither replaces nor deletes a read-only file.
    if path.is_file() and not path.is_symlink():
        path.chmod(path.stat().st_mode | stat.S_IWUSR)


def _restore(path: Path, content: bytes, mode: int) -> None:
    _make_writable(path)
    if mode:
        write_atomic(path, content, private=True)
        path.chmod(mode)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(os.fsdecode(content))
