"""What git knows of the leading suspects: lines changed lately, and why they were changed."""

from __future__ import annotations

import difflib
import math
import re
from collections.abc import Callable, Iterator, Sequence

from attrs import frozen

from kernforge import git
from kernforge_root_cause.clues import Clue
from kernforge_root_cause.code import Code
from kernforge_root_cause.fulltext import TextRanking
from kernforge_root_cause.releases import Window

MAX_COMMITS = 500
MAX_FILES = 12

_HALF_LIFE = 30  # commits
_BLAMED = re.compile(r"^([0-9a-f]{40,64}) \d+ \d+.*\n(?:[^\t].*\n)*\t(.*)", re.M)
# A commit that touches more of a file than this is an import or a reformatting.
_SWEEPING = 0.6


@frozen
class _Commit:
    id: str
    subject: str
    age: int

    def __str__(self) -> str:
        return f"{self.id[:8]} {self.subject}".strip()


_UNCOMMITTED = _Commit("", "an uncommitted edit", 0)

# The commits behind a function's lines, each with the first of its lines.
_Touches = dict[_Commit, int]


def from_history(
    code: Code, suspects: Sequence[int], text: TextRanking, window: Window | None
) -> Iterator[Clue]:
    """`suspects` come best first, and choose the files that are worth blaming."""
    paths = list(dict.fromkeys(code.symbols[number].file for number in suspects))
    regressed = [path for path in paths if window and path in window.files]
    touched = _touched(code, list(dict.fromkeys(paths[:MAX_FILES] + regressed[:MAX_FILES])))
    best = sum(sorted(text.worth.values())[-3:]) or 1

    def merit(commit: _Commit) -> float:
        relevance = min(text.score_of(commit.subject) / best, 1) if commit.id else 0
        return float(0.15 * 0.5 ** (commit.age / _HALF_LIFE) + 0.3 * relevance)

    for number, touches in touched.items():
        commit = max(touches, key=merit)
        # Code that keeps being changed keeps being wrong.
        churn = 0.09 * math.log2(len(touches))
        others = f", and by {len(touches) - 1} more" if len(touches) > 1 else ""
        note = f"changed by {commit}{others}"
        yield Clue("history", number, merit(commit) + churn, note, touches[commit])
    if window:
        yield from _in_window(touched, window, merit)


def _in_window(
    touched: dict[int, _Touches], window: Window, merit: Callable[[_Commit], float]
) -> Iterator[Clue]:
    changed = {
        number: commit
        for number, touches in touched.items()
        for commit in sorted(touches, key=merit)  # the last one stays
        if commit.id in window.commits
    }
    for number, commit in changed.items():
        weight = (1 if window.certain else 0.4) * min(math.sqrt(20 / len(changed)), 1)
        note = f"changed {window.label} by {commit}"
        yield Clue("regression", number, weight, note, touched[number][commit])


def _touched(code: Code, paths: Sequence[str]) -> dict[int, _Touches]:
    root = code.index.root
    if not git.is_repository(root):
        return {}
    listed = git.git(root, "log", f"-{MAX_COMMITS + 1}", "--format=%H %s", may_fail=True)
    rows = [row.partition(" ") for row in listed.split("\n") if row]
    if not rows:
        return {}
    edited = set(git.uncommitted_files(root))
    # Blame gives the oldest commit all that came before it, so that one says nothing.
    commits = {id: _Commit(id, subject, age) for age, (id, _, subject) in enumerate(rows[:-1])}
    revisions = f"{rows[-1][0]}..HEAD" if commits else "HEAD"
    touched: dict[int, _Touches] = {}
    for path in paths:
        changes = _changes(code, path, revisions, commits, path in edited)
        for number in code.index.in_file(path):
            symbol = code.symbols[number]
            lines = range(symbol.end_line, symbol.line - 1, -1)
            if touches := {changes[line]: line for line in lines if line in changes}:
                touched[number] = touches
    return touched


def _changes(
    code: Code, path: str, revisions: str, commits: dict[str, _Commit], edited: bool
) -> dict[int, _Commit]:
    """The commit behind each line of the file as it is now."""
    # Blaming the working copy would run whatever clean filter the repository names.
    options = ("--porcelain", "-w", "--no-textconv", revisions, "--", path)
    blamed = _BLAMED.findall(git.git(code.index.root, "blame", *options, may_fail=True))
    origins = [commits.get(id) for id, _ in blamed]
    sweeping = {each for each in set(origins) if origins.count(each) > _SWEEPING * len(origins)}
    origins = [None if each in sweeping else each for each in origins]
    if edited:
        now = [_comparable(line) for line in code.file_lines(path)]
        matcher = difflib.SequenceMatcher(None, [_comparable(line) for _, line in blamed], now)
        moved: list[_Commit | None] = [_UNCOMMITTED if line else None for line in now]
        for old, new, size in matcher.get_matching_blocks():
            moved[new : new + size] = origins[old : old + size]
        origins = moved
    return {line: commit for line, commit in enumerate(origins, 1) if commit}


def _comparable(line: str) -> str:
    """The same whatever the encoding and the indentation."""
    return re.sub("[^!-~]", "", line)
