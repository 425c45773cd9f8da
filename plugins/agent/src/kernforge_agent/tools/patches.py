"""Reads the two kinds of patch that models write, and applies their hunks to a text.

Models miscount, so a hunk is found by its lines. Its line number only settles a tie.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from attrs import define, field

from kernforge import KernforgeError
from kernforge_agent.runtime.textfile import unified

_FILE = re.compile(r"\*\*\* (Add|Update|Delete) File: (.+)")
_NUMBERED = re.compile(r"@@ -(\d+)(?:,\d+)? \+\d+(?:,\d+)? @@")
_NO_FILE = "/dev/null"
_QUOTED_LINES = 40
_GIT_HEADERS = ("diff ", "index ", "new file", "deleted file", "similarity ", "rename ")
_FRAMING = ("*** Begin Patch", "*** End Patch", "*** End of File", "```", *_GIT_HEADERS)


@define
class Hunk:
    """`anchor` is a line somewhere above it. Each of `lines` starts with a space, `-` or `+`."""

    line: int | None = None
    anchor: str = ""
    lines: list[str] = field(factory=list)
    final_newline: bool | None = None


@define
class FilePatch:
    """No `source` means a new file, and no `target` a deleted one."""

    source: str
    target: str
    hunks: list[Hunk] = field(factory=list)


def parse(patch: str) -> list[FilePatch]:
    lines = unified(patch).strip("\n").split("\n")
    files: list[FilePatch] = []
    at = 0
    while at < len(lines):
        line, following = lines[at], "".join(lines[at + 1 : at + 2])
        if named := _FILE.match(line):
            action, name = named[1], named[2].strip()
            files.append(
                FilePatch("" if action == "Add" else name, "" if action == "Delete" else name)
            )
        elif line.startswith("--- ") and following.startswith("+++ "):
            files.append(_unified_header(line, following))
            at += 1
        elif files and not line.startswith(_FRAMING):
            _add_line(files[-1], line)
        at += 1
    if not files:
        raise KernforgeError("the patch names no file: give a unified diff, with --- and +++ lines")
    return files


def apply(text: str, hunks: Sequence[Hunk], name: str) -> str:
    lines = text.removesuffix("\n").split("\n") if text else []
    newline = text.endswith("\n") or not text
    start = shift = 0
    for number, hunk in enumerate(hunks, 1):
        while hunk.lines and not hunk.lines[-1]:  # blank lines between hunks
            hunk.lines.pop()
        old = [line[1:] for line in hunk.lines if not line.startswith("+")]
        at = _place(lines, old, hunk, start, shift, f"hunk {number} of {name}")
        present, new = iter(lines[at : at + len(old)]), []
        for line in hunk.lines:
            kept = line[1:] if line.startswith("+") else next(present)
            new += [] if line.startswith("-") else [kept]
        lines[at : at + len(old)] = new
        start, shift = at + len(new), shift + len(new) - len(old)
        newline = newline if hunk.final_newline is None else hunk.final_newline
    return "\n".join(lines) + ("\n" if newline and lines else "")


def nearest(lines: Sequence[str], wanted: Sequence[str]) -> str:
    """Advice for a model that misquoted: the place where most of its lines stand, spaces aside."""
    offsets = defaultdict(list)
    for offset, line in enumerate(wanted[:_QUOTED_LINES]):
        if any(map(str.isalnum, line)):
            offsets["".join(line.split())].append(offset)
    starts = Counter(
        max(at - offset, 0)
        for at, line in enumerate(lines)
        for offset in offsets.get("".join(line.split()), ())
    )
    if not starts:
        return "read it again, and copy its lines"
    start = starts.most_common(1)[0][0]
    found = "\n".join(lines[start : start + min(len(wanted), _QUOTED_LINES)])
    return f"copy it exactly, spaces too. The nearest text is at line {start + 1}:\n{found}"


def _unified_header(old: str, new: str) -> FilePatch:
    source, target = (line[4:].partition("\t")[0].strip().strip('"') for line in (old, new))
    if source.startswith(("a/", _NO_FILE)) and target.startswith(("b/", _NO_FILE)):
        source, target = source.removeprefix("a/"), target.removeprefix("b/")
    return FilePatch("" if source == _NO_FILE else source, "" if target == _NO_FILE else target)


def _add_line(file: FilePatch, line: str) -> None:
    if line.startswith("*** Move to: "):
        file.target = line.partition(": ")[2].strip()
    elif numbered := _NUMBERED.match(line):
        file.hunks.append(Hunk(line=int(numbered[1][:9])))
    elif line.startswith("@@"):
        file.hunks.append(Hunk(anchor=line.strip("@ ")))
    elif line.startswith("\\") and file.hunks and file.hunks[-1].lines:
        file.hunks[-1].final_newline = file.hunks[-1].lines[-1].startswith("-")
    elif line[:1] in ("", " ", "+", "-"):
        file.hunks = file.hunks or [Hunk()]
        file.hunks[-1].lines.append(line)
    else:
        raise KernforgeError(f"a patch line must start with a space, + or -: {line[:80]!r}")


def _place(lines: list[str], old: list[str], hunk: Hunk, start: int, shift: int, label: str) -> int:
    if hunk.anchor:
        anchors = (at for at in range(start, len(lines)) if hunk.anchor in lines[at])
        if (start := next(anchors, -1)) < 0:
            raise KernforgeError(f"{label}: no line holds {hunk.anchor!r}")
    if not old:
        if hunk.line is not None:
            return min(hunk.line + shift, len(lines))
        return start + 1 if hunk.anchor else len(lines)
    places = _places(lines, old, start, str) or _places(lines, old, start, str.rstrip)
    if not places:
        raise KernforgeError(f"{label} does not fit the file: {nearest(lines, old)}")
    if len(places) == 1 or hunk.anchor:
        return places[0]
    if hunk.line is not None and hunk.line - 1 + shift in places:
        return hunk.line - 1 + shift
    raise KernforgeError(f"{label} fits in {len(places)} places: give more context lines")


def _places(lines: list[str], old: list[str], start: int, form: Callable[[str], str]) -> list[int]:
    have, want = list(map(form, lines)), list(map(form, old))
    starts = range(start, len(have) - len(want) + 1)
    return [at for at in starts if have[at] == want[0] and have[at : at + len(want)] == want]
