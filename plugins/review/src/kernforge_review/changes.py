"""The two sides of a changed file, and how git gives them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from attrs import evolve, frozen

from kernforge import KernforgeError, git
from kernforge.confine import inside
from kernforge.files import decode, read_text
from kernforge.workspace import STATE_FOLDER
from kernforge_review.matching import Matcher, Opcode

MAX_FILE_BYTES = 4 << 20
MAX_FILES = 5000
MAX_LINES = 5_000_000
MAX_CHARS = 250_000_000
CONTEXT = 3
_MOST_PAIRS_COMPARED = 40_000

Lines = tuple[str, ...]


@frozen(slots=False)
class Change:
    """None stands for no file. A change that is not `readable` is binary, huge or a link.

    With `renamed_from`, `before` is the text of that file.
    """

    file: str
    before: Lines | None
    after: Lines | None
    readable: bool = True
    renamed_from: str = ""

    @property
    def old(self) -> Lines:
        return self.before or ()

    @property
    def new(self) -> Lines:
        return self.after or ()

    @cached_property
    def edits(self) -> list[Opcode]:
        return [each for each in Matcher(self.old, self.new).get_opcodes() if each[0] != "equal"]

    def hunks(self, context: int = CONTEXT) -> list[Sequence[Opcode]]:
        return list(Matcher(self.old, self.new).get_grouped_opcodes(context))

    def added(self) -> Iterator[tuple[int, str]]:
        for _, _, _, start, stop in self.edits:
            yield from enumerate(self.new[start:stop], start + 1)

    def removed(self) -> Iterator[tuple[int, str]]:
        """Each with the line of the new file at which it is missing."""
        for _, start, stop, at, _ in self.edits:
            yield from ((min(at + 1, len(self.new)), line) for line in self.old[start:stop])


def split(text: str) -> Lines:
    """Unlike `splitlines`, it counts lines as a compiler does: a form feed ends none."""
    return tuple(text.removesuffix("\n").split("\n")) if text else ()


def lines_of(path: Path) -> Lines | None:
    return split(read_text(path, MAX_FILE_BYTES)) if path.exists() else None


def present_lines(root: Path, name: str) -> Lines:
    """Nothing for a file that is gone, unreadable or outside the workspace."""
    try:
        return lines_of(inside(name, [root])) or ()
    except KernforgeError:
        return ()


def commit_of(root: Path, revision: str) -> str:
    """Empty for HEAD before the first commit."""
    if not git.is_repository(root):
        raise KernforgeError(f"{root} is not in a git repository, so it has no changes to show")
    return (git.commit_of if revision == "HEAD" else git.require_commit)(root, revision)


def changed_names(root: Path, commit: str) -> list[str]:
    names = set(git.uncommitted_files(root))
    if commit:
        options = ("--name-only", "-z", "--no-renames", "--relative", commit, "HEAD", "--")
        names.update(filter(None, git.git(root, "diff", *options).split("\0")))
    return sorted(name for name in names if STATE_FOLDER not in name.split("/"))


def within(name: str, paths: Sequence[str]) -> bool:
    return not paths or any(each in (".", name) or name.startswith(f"{each}/") for each in paths)


def since(root: Path, commit: str, names: Sequence[str]) -> list[Change]:
    """How the working files differ from `commit`. Line ends and encodings are no difference."""
    require_few(names)
    found = _read_all(root, commit, names)
    return _with_renames(bounded(e for e in found if e.before != e.after or not e.readable))


def require_few(files: Sequence[object]) -> None:
    if len(files) > MAX_FILES:
        raise KernforgeError(f"{len(files):,} files is more than {MAX_FILES:,}: name some paths")


def bounded(changes: Iterable[Change]) -> list[Change]:
    """It stops reading them as soon as they are too much."""
    kept, lines, chars = [], 0, 0
    for each in changes:
        lines += len(each.old) + len(each.new)
        chars += sum(map(len, each.old)) + sum(map(len, each.new))
        if lines > MAX_LINES or chars > MAX_CHARS:
            most = f"{MAX_LINES:,} lines or {MAX_CHARS:,} characters"
            raise KernforgeError(f"the changed files have more than {most}: name some paths")
        kept.append(each)
    return kept


def _read_all(root: Path, commit: str, names: Sequence[str]) -> Iterator[Change]:
    tree = _tree(root, commit) if commit and names else {}
    blobs = {n: tree[n][0] for n in names if n in tree and tree[n][1] <= MAX_FILE_BYTES}
    contents = git.contents(root, blobs)
    for name in names:
        old = next(contents)[1] if name in blobs else None
        too_large = name in tree and name not in blobs
        change = Change(name, (), (), readable=False)
        if not (too_large or (root / name).is_symlink()):
            with contextlib.suppress(KernforgeError, ValueError):
                before = None if old is None else split(decode(old))
                change = Change(name, before, lines_of(inside(name, [root])))
        yield change


def _with_renames(changes: list[Change]) -> list[Change]:
    """A new file that shares over half of its lines with a deleted one takes that one's place."""
    gone = {each.file: set(each.old) for each in changes if each.after is None}
    new = {each.file: set(each.new) for each in changes if each.before is None}
    if len(gone) * len(new) > _MOST_PAIRS_COMPARED:
        return changes
    shares = [
        (len(a & b) / max(len(a), len(b), 1), source, target)
        for source, a in gone.items()
        for target, b in new.items()
    ]
    by_name = {each.file: each for each in changes}
    for share, source, target in sorted(shares, reverse=True):
        if share > 0.5 and source in by_name and not by_name[target].renamed_from:
            before = by_name.pop(source).before
            by_name[target] = evolve(by_name[target], before=before, renamed_from=source)
    return list(by_name.values())


def _tree(root: Path, commit: str) -> dict[str, tuple[str, int]]:
    """Each file's blob and size."""
    files = {}
    for entry in filter(None, git.git(root, "ls-tree", "-r", "-l", "-z", commit).split("\0")):
        about, _, name = entry.partition("\t")
        _, kind, blob, size = about.split()
        if kind == "blob":
            files[name] = blob, int(size) if size.isdigit() else 0  # a partial clone has none
    return files
