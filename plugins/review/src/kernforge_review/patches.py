"""Changes from a unified diff."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kernforge import KernforgeError
from kernforge.confine import inside
from kernforge_review.changes import CONTEXT, Change, Lines, bounded, present_lines, require_few

MAX_LINE_NUMBER = 1_000_000


def from_diff(root: Path, text: str) -> list[Change]:
    """Whole files if the diff fits the workspace, forwards or backwards; else just its hunks."""
    if not (patches := _parsed(text.lstrip("\ufeff").replace("\r\n", "\n"))):
        raise KernforgeError("that is not a unified diff: it has no --- and +++ lines")
    require_few(patches)
    return bounded(_patched(root, patch) for patch in patches)


def _parsed(text: str) -> Sequence[Any]:
    """A diff that was trimmed on its way here has lost the blank lines at its end."""
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    for lost in range(CONTEXT + 1):
        try:
            return PatchSet(text.removesuffix("\n") + "\n" + " \n" * lost)
        except UnidiffParseError as error:
            problem = str(error).strip()
    raise KernforgeError(f"that is not a unified diff: {problem}")


def _patched(root: Path, patch: Any) -> Change:
    name = inside(patch.path.rstrip().replace("\\", "/"), [root]).relative_to(root).as_posix()
    old = [(hunk.source_start, _text(hunk.source_lines())) for hunk in patch]
    new = [(hunk.target_start, _text(hunk.target_lines())) for hunk in patch]
    if patch.source_file.rstrip() == "/dev/null":
        return Change(name, None, _spread(new))
    if patch.target_file.rstrip() == "/dev/null":
        return Change(name, _spread(old), None)
    present = present_lines(root, name)
    if (after := _swapped(present, old, new)) is not None:
        return Change(name, present, after)
    if (before := _swapped(present, new, old)) is not None:
        return Change(name, before, present)
    return Change(name, _spread(old), _spread(new))


def _text(lines: Any) -> Lines:
    return tuple(line.value.removesuffix("\n") for line in lines)


def _swapped(
    lines: Lines, old: Sequence[tuple[int, Lines]], new: Sequence[tuple[int, Lines]]
) -> Lines | None:
    result: list[str] = []
    done = drift = 0
    for (start, block), (_, replacement) in zip(old, new, strict=True):
        wanted = start - bool(block)
        found = _nearest(lines, block, done, wanted + drift)
        if found is None:
            return None
        result += (*lines[done:found], *replacement)
        done, drift = found + len(block), found - wanted
    return (*result, *lines[done:])


def _nearest(lines: Lines, block: Lines, first: int, wanted: int) -> int | None:
    """Where `block` stands, from `first` on and as near to `wanted` as can be."""
    wanted = min(max(wanted, first), len(lines))
    for distance in range(len(lines) - first + 1):
        for at in (wanted - distance, wanted + distance):
            if first <= at <= len(lines) and lines[at : at + len(block)] == block:
                return at
    return None


def _spread(blocks: Sequence[tuple[int, Lines]]) -> Lines:
    """Blank lines stand in for what a diff leaves out, so that line numbers hold."""
    lines: list[str] = []
    for start, block in blocks:
        if start > MAX_LINE_NUMBER:
            raise KernforgeError(f"the diff has a line number above {MAX_LINE_NUMBER:,}")
        lines += [""] * (start - 1 - len(lines)) + list(block)
    return tuple(lines)
