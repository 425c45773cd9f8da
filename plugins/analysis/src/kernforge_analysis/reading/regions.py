"""The calls that a function makes while it holds a lock, or inside a loop.

A region is read from the layout of blocks, not from paths: a release in a nested block ends the
region for the rest of that block only, as in `if (error) { Release(); return; }`.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from kernforge_analysis.reading import blocks
from kernforge_source.index import Definition
from kernforge_source.index.ctext import CText
from kernforge_source.index.model import called_name

MOST_LOCKS = 50  # in one function

_RAISING = re.compile(r"(?i)spin_?lock|RaiseIrql|LowerIrql|Interrupt(?:Acquire|Release)Lock|RWLock")
_LOCK = r"(?:Lock|Mutex|Resource|LOCK|MUTEX)"
_NOT_LOCKS = re.compile(r"(?i)remove_?lock|oplock|(?-i:Try)|(?-i:Block)|acquired")
_ACQUIRE = re.compile(
    rf"\w*(?:Acquire|ACQUIRE)\w*{_LOCK}\w*|\w*{_LOCK}_?(?:Acquire|ACQUIRE)\w*|KeRaiseIrql\w*"
    r"|EnterCriticalSection|pthread_mutex_lock|R?Lock|lock|synchronized"
)
_RELEASE = re.compile(
    rf"\w*(?:Release|RELEASE)\w*{_LOCK}\w*|\w*{_LOCK}_?(?:Release|RELEASE)\w*|KeLowerIrql"
    r"|LeaveCriticalSection|pthread_mutex_unlock|R?Unlock|unlock"
)
_GUARD = re.compile(
    r"\b(lock_guard|unique_lock|scoped_lock|F\w*ScopeLock|CAutoLock)\b(?:<[^<>;]*>)?\s+\w+\s*[({][^;]*;"
)
_GUARD_SIGNS = ("lock_guard", "_lock", "ScopeLock", "AutoLock")
_LOOP = re.compile(r"(?=[fwd])\b(?:(?:for|while|foreach)\s*\(|do\s*(?=\{)|for\b[^{(;]*(?=\{))")
_DEFERRED = re.compile(r"\bdefer\b[^\n]*\Z")
_NEW = re.compile(r"\bnew\b")


class Held(NamedTuple):
    """`calls` are those made after `lock` is called on `line`, each with its first line."""

    lock: str
    line: int
    raised: bool
    calls: dict[str, int]


class Body(NamedTuple):
    """`looped` has the lines of calls in loops, and `new_line` the first use of `new`, or 0.

    With `releases_first`, it lets go of a lock that its caller took.
    """

    held: tuple[Held, ...]
    looped: frozenset[int]
    new_line: int
    releases_first: bool


def body(text: CText, function: Definition, language: str) -> Body | None:
    start, end = text.offset(function.line), text.offset(function.end_line + 1)
    start = max(start, text.bare.find("{", start, end))
    words = function.words.split()
    new = _NEW.search(text.bare, start, end) if language == "cpp" and "new" in words else None
    loops = "for" in words or "while" in words or language not in ("c", "cpp")
    found = Body(
        tuple(_held(text, function, start, end, statements=language in ("c_sharp", "java"))),
        frozenset(map(text.line, _looped(text.bare, start, end)) if loops else ()),
        text.line(new.start()) if new else 0,
        next(filter(None, map(_locking, function.calls)), "") == "release",
    )
    return found if any(found) else None


def _looped(bare: str, start: int, end: int) -> Iterator[int]:
    while loop := _LOOP.search(bare, start, end):
        head = blocks.group_end(bare, loop.end(), end) if loop[0].endswith("(") else loop.end()
        start = max(blocks.statement_end(bare, head, end), loop.end())
        once = loop[0].startswith("do") and re.match(
            r"\}\s*while\s*\(\s*(?:0|FALSE|false)", bare[start : start + 40]
        )
        if once:
            start = loop.end()
        else:
            yield from (call.start() for _, call in blocks.calls_in(bare, head, start))


@functools.cache
def _locking(call: str) -> str:
    """Whether a call is an acquire, a release or neither, by its name."""
    name = called_name(call)
    if _NOT_LOCKS.search(name):
        return ""
    return "acquire" if _ACQUIRE.fullmatch(name) else "release" if _RELEASE.fullmatch(name) else ""


def _held(
    text: CText, function: Definition, start: int, end: int, statements: bool
) -> Iterator[Held]:
    """With `statements`, the language has a `lock (x) { }` that the index lists as no call."""
    bare = text.bare
    guarded = any(word in function.words for word in _GUARD_SIGNS)
    spans = [
        (guard[1], guard.start(), [(guard.end(), blocks.block_end(bare, guard.end(), end))])
        for guard in islice(_GUARD.finditer(bare, start, end), MOST_LOCKS if guarded else 0)
    ]
    if statements or "acquire" in map(_locking, function.calls):
        calls = [(called_name(name), call) for name, call in blocks.calls_in(bare, start, end)]
        releases = [(name, call.start()) for name, call in calls if _locking(name) == "release"]
        for name, call in [each for each in calls if _locking(each[0]) == "acquire"][:MOST_LOCKS]:
            raised = bool(_RAISING.search(name))
            own = [at for each, at in releases if bool(_RAISING.search(each)) == raised]
            spans.append((name, call.start(), _until_released(bare, call, own, end)))
    for name, at, parts in spans:
        inside: dict[str, int] = {}
        for part in parts:
            for called, call in blocks.calls_in(bare, *part):
                if _locking(called) != "release":
                    inside.setdefault(called, text.line(call.start()))
        if inside:
            yield Held(name, text.line(at), bool(_RAISING.search(name)), inside)


def _until_released(
    bare: str, acquire: re.Match[str], releases: list[int], end: int
) -> list[tuple[int, int]]:
    start = blocks.group_end(bare, acquire.end(), end)
    if bare[start + 1 : start + 200].lstrip().startswith("{"):  # C#'s lock statement
        return [(start, blocks.statement_end(bare, start, end))]
    # Past its own block a lock may be held on some paths only, so the region stops there.
    end = blocks.block_end(bare, start, end)
    parts = []
    for release in releases:
        if start <= release < end and not _DEFERRED.search(bare, max(0, release - 80), release):
            parts.append((start, release))
            start = blocks.block_end(bare, release, end)
    # When every release is nested, as in both arms of an `if`, what follows the last is free.
    return parts or [(start, end)]
