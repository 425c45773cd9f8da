"""What git knows of the leading suspects: lines changed lately, and why they were changed."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Sequence

from attrs import frozen

from kernforge import KernforgeError, git, log
from kernforge_root_cause.clues import Clue
from kernforge_root_cause.code import Code
from kernforge_root_cause.fulltext import TextRanking

MAX_COMMITS = 500
MAX_FILES = 12

_HALF_LIFE = 30  # commits
_BLAMED = re.compile(r"^([0-9a-f]{40,64}) \d+ \d+.*\n(?:[^\t].*\n)*\t(.*)", re.M)
# A commit that touches more of a file than this is an import or a reformatting.
_SWEEPING = 0.6


@frozen
class _Commit:
    label: str
    subject: str
    age: int


_UNCOMMITTED = _Commit("an uncommitted edit", "", 0)


def from_history(code: Code, suspects: Sequence[int], text: TextRanking) -> Iterator[Clue]:
    root = code.index.root
    if not git.is_repository(root):
        return
    paths = list(dict.fromkeys(code.symbols[number].file for number in suspects))[:MAX_FILES]
    try:
        listed = git.git(root, "log", f"-{MAX_COMMITS + 1}", "--format=%H %s", may_fail=True)
        rows = [row.partition(" ") for row in listed.split("\n") if row]
        edited = set(git.uncommitted_files(root)) if rows else set()
    except KernforgeError as error:
        log.warning(f"ranking without git history: {error}")
        return
    # Blame gives the oldest commit all that came before it, so that one says nothing.
    commits = {id: _Commit(id[:8], subject, age) for age, (id, _, subject) in enumerate(rows[:-1])}
    revisions = f"{rows[-1][0]}..HEAD" if commits else "HEAD"
    best = sum(sorted(text.worth.values())[-3:]) or 1
    for path in paths if rows else ():
        changes = _changes(code, path, revisions, commits, path in edited)
        for number in code.index.in_file(path):
            symbol = code.symbols[number]
            lines = range(symbol.end_line, symbol.line - 1, -1)
            touched = {changes[line]: line for line in lines if line in changes}
            for commit, line in touched.items() if symbol.kind == "function" else ():
                recent = 0.5 ** (commit.age / _HALF_LIFE)
                relevant = min(text.score_of(commit.subject) / best, 1)
                note = f"changed by {commit.label} {commit.subject}".strip()
                yield Clue("history", number, 0.15 * recent + 0.2 * relevant, note, line)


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
