"""Tools that read and search the workspace."""

from __future__ import annotations

import contextlib
import difflib
import itertools
from collections.abc import Iterator
from typing import Any

from attrs import frozen

from kernforge import KernforgeError, git, globs
from kernforge.contracts import argument
from kernforge.files import read_text
from kernforge_agent.runtime import permission_rules
from kernforge_agent.runtime.turn import Turn
from kernforge_agent.tools.base import built_in

MAX_LINES = 400
MAX_CHARS = 24_000
MAX_MATCHES = 100
MAX_LISTED = 300
_LINE_CHARS = 1000
_SEARCHED_BYTES = 8 << 20


@frozen
class ReadRequest:
    path: str = argument(path=True)
    start_line: int = 1
    end_line: int = 0


@frozen
class ListRequest:
    path: str = argument(".", path=True)
    glob: str = argument("", "Such as *.c")


@frozen
class GrepRequest:
    pattern: str = argument(help="A regular expression (RE2).")
    path: str = argument(".", path=True)
    glob: str = ""
    ignore_case: bool = False


@built_in(ReadRequest)
def read_file(turn: Turn, request: ReadRequest) -> str:
    """Read a text file, or a range of its lines."""
    return excerpt(turn, request.path, request.start_line, request.end_line)


def excerpt(turn: Turn, name: str, first: int = 1, last: int = 0) -> str:
    path = turn.path(name)
    turn.permit_reading(turn.app.workspace.relative(path))
    copy = turn.reads.open(path)
    if copy is None:
        near = difflib.get_close_matches(name, git.workspace_files(turn.root)[:20_000], 3)
        hint = f"; did you mean {', '.join(near)}?" if near else ""
        raise KernforgeError(f"there is no file {name}{hint}")
    total, first = len(copy.lines), max(first, 1)
    if not total:
        return f"{name} is empty."
    if first > total or 0 < last < first:
        raise KernforgeError(f"{name} has lines 1 to {total}")
    rows, room = {}, MAX_CHARS
    for number in range(first, min(last if last > 0 else total, total, first + MAX_LINES - 1) + 1):
        rows[number] = f"{number}\t{_short(copy.lines[number - 1], _LINE_CHARS)}"
        if (room := room - len(rows[number])) < 0:
            break
    known = len(copy.shown & rows.keys())
    copy.shown |= rows.keys()
    heading = f"{name}, lines {first}-{max(rows)} of {total}"
    if known == len(rows):
        heading = f"NOTE: returning cached content, unchanged since you read it. {heading}"
    elif known:
        heading = f"NOTE: returning cached content for {known} lines already read. {heading}"
    return "\n".join([heading, *rows.values()])


@built_in(ListRequest)
def list_files(turn: Turn, request: ListRequest) -> str:
    """List the files under a folder, except those that git ignores."""
    names = _files(turn, request.path, request.glob)
    if len(names) > MAX_LISTED:
        names[MAX_LISTED:] = [f"... and {len(names) - MAX_LISTED} more"]
    return "\n".join(names) or "No files."


@built_in(GrepRequest)
def grep(turn: Turn, request: GrepRequest) -> str:
    """Search the text of files. [cached-nearby:...] marks lines in or near what you have read."""
    import re2

    options = re2.Options()
    options.case_sensitive, options.log_errors = not request.ignore_case, False
    try:
        pattern = re2.compile(f"(?m){request.pattern}", options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise KernforgeError(f"not a regular expression: {reason}") from None
    names = _files(turn, request.path, request.glob)
    found = (row for name in names for row in _matches(turn, name, pattern))
    rows = list(itertools.islice(found, MAX_MATCHES + 1))
    if len(rows) > MAX_MATCHES:
        rows[MAX_MATCHES] = "... and more: narrow the search"
    return "\n".join(rows) or "No matches."


def _matches(turn: Turn, name: str, pattern: Any) -> Iterator[str]:
    turn.stop_if_cancelled()
    with contextlib.suppress(KernforgeError):  # binary, huge, or a link that leads outside
        path = turn.path(name)
        rules, real_name = turn.settings.permission_rules, turn.app.workspace.relative(path)
        if permission_rules.for_reading(rules, real_name).said("ask", "deny"):
            return
        text = read_text(path, _SEARCHED_BYTES)
        for number, line in enumerate(text.split("\n") if pattern.search(text) else (), 1):
            if pattern.search(line):
                gap = turn.reads.distance(path, number)
                hint = "" if gap is None else f" [cached-nearby:{gap or 'inside'}]"
                yield f"{name}:{number}: {_short(line.strip(), 240)}{hint}"


def _files(turn: Turn, folder: str, pattern: str) -> list[str]:
    path = turn.path(folder)
    own = turn.app.workspace.relative(path)
    if path.is_file():
        return [own]
    if not path.is_dir():
        raise KernforgeError(f"there is no file or folder {folder}")
    prefix = "" if path == turn.root else f"{own}/"
    names = [name for name in git.workspace_files(turn.root) if name.startswith(prefix)]
    names = names or sorted(prefix + name for name in git.walk(path))  # an ignored folder, by name
    return [
        name
        for name in names
        if not pattern or globs.matches([pattern], [name, name.removeprefix(prefix)])
    ]


def _short(line: str, limit: int) -> str:
    return line if len(line) <= limit else f"{line[:limit]} [line cut]"


TOOLS = (read_file, list_files, grep)
