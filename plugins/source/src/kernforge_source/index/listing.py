"""Lists a project's own files: not what git ignores, nor generated or vendored folders."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from kernforge import KernforgeError, git
from kernforge.files import read_text
from kernforge_source.index.model import Skipped
from kernforge_source.tree import is_junction

_VENDORED = re.compile(
    r"(?i)(?:third|3rd)[-_]?party|vendor(?:ed)?|externals?|node_modules|site-packages"
    r"|bower_components|vcpkg_installed|_deps"
)
_GENERATED = re.compile(
    r"(?i)__pycache__|generated(?: files)?|intermediate|deriveddatacache|cmakefiles|cmake-build-.*"
)
# Names that mean build output only beside the file that gives them that meaning.
_OUTPUT_BESIDE = {
    ".uproject": ("binaries", "saved"),
    ".uplugin": ("binaries",),
    ".csproj": ("bin", "obj"),
    "cargo.toml": ("target",),
    "pom.xml": ("target",),
    "package.json": ("dist",),
}
_OUTPUT_MARKS = ("cmakecache.txt", "pyvenv.cfg")
_GENERATED_FILE = re.compile(r"(?i)(?:\.(?:generated|gen|g|designer|pb|min)|_pb2)\.\w+$")
_MAX_WILDCARDS = 6  # matching a pattern takes time that grows with this power of a name's length

# Whether an absolute path is ignored; None for no opinion. A folder's path ends in a slash.
_Rule = Callable[[str], bool | None]


def list_files(root: Path, everything: bool, skipped: list[Skipped]) -> Iterator[os.DirEntry[str]]:
    """`everything` takes in generated and vendored code. What is left out joins `skipped`."""
    pending: list[tuple[str, tuple[_Rule, ...], bool]] = [(root.as_posix(), *_inherited(root))]
    while pending:
        folder, rules, asked_git = pending.pop()
        try:
            with os.scandir(folder) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except OSError as error:
            skipped.append(Skipped(folder, f"not read: {error.strerror}"))
            continue
        names = [entry.name.lower() for entry in entries]
        nested = folder != root.as_posix()
        if nested and not everything and any(mark in names for mark in _OUTPUT_MARKS):
            skipped.append(Skipped(folder, "generated"))
            continue
        if nested and ".git" in names and (rule := _git_rule(Path(folder))):
            rules, asked_git = (rule,), True
        elif ".gitignore" in names and not asked_git:
            rules = (_file_rule(Path(folder)), *rules)
        for entry in entries:
            path = f"{folder.rstrip('/')}/{entry.name}"
            is_folder = entry.is_dir(follow_symlinks=False)
            if entry.name.startswith(".") or _ignored(rules, path + "/" * is_folder):
                continue
            reason = _link_problem(entry) or ("" if everything else _foreign(entry, names))
            if reason:
                skipped.append(Skipped(path, reason))
            elif is_folder:
                pending.append((path, rules, asked_git))
            else:
                yield entry


def _ignored(rules: tuple[_Rule, ...], path: str) -> bool:
    for rule in rules:
        if (verdict := rule(path)) is not None:
            return verdict
    return False


def _inherited(root: Path) -> tuple[tuple[_Rule, ...], bool]:
    rule = _git_rule(root) if git.is_repository(root) else None
    return ((rule,), True) if rule else ((), False)


def _git_rule(folder: Path) -> _Rule | None:
    """Git knows best: a file that it tracks is not ignored, whatever the patterns say."""
    try:
        listed = git.git(folder, "ls-files", "-zoi", "--exclude-standard", "--directory")
    except KernforgeError:
        return None
    ignored = {f"{folder.as_posix()}/{name}" for name in listed.split("\0")}
    return ignored.__contains__


def _file_rule(folder: Path) -> _Rule:
    try:
        from pathspec import GitIgnoreSpec
    except ImportError:
        raise KernforgeError("reading a .gitignore needs kernforge-source[index]") from None

    try:
        lines = read_text(folder / ".gitignore").split("\n")
    except KernforgeError:
        lines = []
    patterns: list[Any] = []
    for line in lines:
        try:
            if line.count("*") <= _MAX_WILDCARDS:
                patterns += GitIgnoreSpec.from_lines([line], backend="simple").patterns
        except (ValueError, re.error):
            continue  # git passes over a malformed line too
    spec = GitIgnoreSpec(patterns)
    prefix = len(folder.as_posix().rstrip("/")) + 1
    return lambda path: spec.check_file(path[prefix:]).include


def _link_problem(entry: os.DirEntry[str]) -> str:
    """Links are never followed: they may loop, or lead to files that are not the project's."""
    junction = entry.is_dir(follow_symlinks=False) and is_junction(entry.path)
    return "a link, not followed" if junction or entry.is_symlink() else ""


def _foreign(entry: os.DirEntry[str], siblings: list[str]) -> str:
    name = entry.name.lower()
    if not entry.is_dir(follow_symlinks=False):
        return "generated" if _GENERATED_FILE.search(name) else ""
    if _VENDORED.fullmatch(name):
        return "vendored"
    marks = tuple(mark for mark, folders in _OUTPUT_BESIDE.items() if name in folders)
    output = marks and any(sibling.endswith(marks) for sibling in siblings)
    return "generated" if output or _GENERATED.fullmatch(name) else ""
