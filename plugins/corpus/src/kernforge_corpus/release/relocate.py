"""Rewrites the folders that a pack's files name, for the place where the pack is or will be."""

from __future__ import annotations

import contextlib
import json
import os
import re
import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from attrs import frozen

from kernforge.errors import KernforgeError
from kernforge.files import read_text, write_atomic
from kernforge.serial import read_json
from kernforge_corpus import atlas, validate
from kernforge_corpus.atlas_page import stated
from kernforge_corpus.derived import read_object
from kernforge_corpus.pack import DATABASE, MANIFEST, Pack
from kernforge_corpus.records import SAVED, Result

_ABSOLUTE = re.compile(r"(?:[A-Za-z]:)?[\\/]+[^\\/].{0,1000}")
_WINDOWS = re.compile(r"[A-Za-z]:|\\\\")
_SLASHES = re.compile(r"[\\/]+")
_NOT_CONTENT = (".git", ".kernforge")


@frozen(kw_only=True)
class Relocated(Result):
    previous_roots: tuple[str, ...]
    corpus_root: str
    changed_files: tuple[str, ...]
    dry_run: bool
    validation: validate.Report | None


def joined(root: str, *parts: str) -> str:
    """A path on whichever OS `root` is spelled for."""
    separator = "\\" if _WINDOWS.match(root) else "/"
    return separator.join([root.rstrip("\\/"), *filter(None, parts)])


class Move:
    """Turns each old folder into its new one, in text. Either slash matches."""

    def __init__(self, folders: Mapping[str, str]) -> None:
        # A new folder maps to itself, in case an old one is the start of it.
        pairs = {new: new for new in folders.values()} | dict(folders)
        old = sorted(filter(_ABSOLUTE.fullmatch, pairs), key=len, reverse=True)
        self._new = [pairs[folder] for folder in old]
        choices = "|".join(f"({self._spellings(folder)})" for folder in old) or "(?!)"
        below = r"(?P<below>(?:[\\/]+[\w.@+-]+)*)"
        self._pattern = re.compile(rf"(?<![\w/\\.-])(?:{choices})(?![\w-]|\.\w){below}")

    @staticmethod
    def _spellings(folder: str) -> str:
        pattern = r"[\\/]{1,4}".join(map(re.escape, _SLASHES.split(folder.rstrip("\\/"))))
        return f"(?i:{pattern})" if _WINDOWS.match(folder) else pattern

    def text(self, text: str) -> str:
        return self._pattern.sub(self._replacement, text) if "/" in text or "\\" in text else text

    def _replacement(self, match: re.Match[str]) -> str:
        new = next(new for new, old in zip(self._new, match.groups(), strict=False) if old)
        return joined(new, *_SLASHES.split(match["below"]))

    def data(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.data(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.data(each) for each in value]
        return self.text(value) if isinstance(value, str) else value

    def file(self, path: Path) -> bytes | None:
        """The new content of a JSON, Markdown or text file; None if it needs no change."""
        with contextlib.suppress(KernforgeError, RecursionError):  # what we cannot read stays
            if path.suffix.lower() == ".json":
                data = read_json(path)
                if (moved := self.data(data)) != data:
                    return (json.dumps(moved, indent=2) + "\n").encode()
            elif path.suffix.lower() in (".md", ".txt"):
                text = read_text(path)
                if (moved := self.text(text)) != text:
                    return moved.encode("utf-8", "replace")
        return None

    def rows(self, pack: Pack) -> list[tuple[str, str]]:
        """The value and key of each row of `corpus_manifest` that changes."""
        rows = pack.rows("SELECT CAST(value AS TEXT), key FROM corpus_manifest")
        return [
            (self.text(value), key) for value, key in rows if value and self.text(value) != value
        ]


def update_rows(database: Path, rows: list[tuple[str, str]]) -> None:
    try:
        with contextlib.closing(sqlite3.connect(database)) as connection, connection:
            connection.execute("PRAGMA trusted_schema = OFF")
            connection.executemany("UPDATE corpus_manifest SET value = ? WHERE key = ?", rows)
    except sqlite3.Error as error:
        raise KernforgeError(f"cannot update {database}: {error}") from None


def files_in(folder: Path, skip: Path | None = None) -> Iterator[Path]:
    """In a fixed order. Links are listed but not entered."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path = Path(entry.path)
        # A Windows junction passes for a folder.
        if not entry.is_dir(follow_symlinks=False) or path.resolve().parent != folder.resolve():
            yield path
        elif entry.name not in _NOT_CONTENT and path != skip:
            yield from files_in(path, skip)


def previous_roots(pack: Pack) -> list[str]:
    """Every folder that the manifest, the database or a derived file takes for the pack's."""
    query = "SELECT CAST(value AS TEXT) FROM corpus_manifest WHERE key = 'sqlite_path'"
    databases = [pack.text("sqlite_path"), *(str(value) for (value,) in pack.rows(query))]
    roots = [re.sub(r"[\\/]+[^\\/]*$", "", path) for path in databases]
    derived = [*pack.root.glob(f"{SAVED}/*.json"), pack.root / "canonical-answers/index.json"]
    for path in derived:
        with contextlib.suppress(KernforgeError):
            roots.append(str(read_object(pack.file(path)).get("pack_root")))
    for path in atlas.page_paths(pack):
        with contextlib.suppress(KernforgeError):
            roots.append(stated(read_text(path)).get("Pack root", ""))
    return sorted(set(filter(_ABSOLUTE.fullmatch, roots)))


def move_to(pack: Pack, root: str, corpus: str) -> Move:
    """With no `corpus`, paths into the corpus folder stay as they are."""
    built_from = pack.text("source_corpus_root")
    sources = (built_from, str(pack.corpus_root or "")) if corpus else ()
    return Move(dict.fromkeys(sources, corpus) | dict.fromkeys(previous_roots(pack), root))


def rewrite(pack: Pack, move: Move, *, dry_run: bool = False) -> list[str]:
    """The manifest goes last, so that running again completes an interrupted run."""
    changed, manifest = [], pack.root / MANIFEST
    paths = [path for path in files_in(pack.root) if not path.is_symlink() and path != manifest]
    rows = move.rows(pack)
    for path in (*paths, manifest):
        if path == manifest and rows:
            changed.append(DATABASE)
            if not dry_run:
                update_rows(pack.file(DATABASE), rows)
        if content := move.file(path):
            changed.append(path.relative_to(pack.root).as_posix())
            if not dry_run:
                write_atomic(path, content)
    return changed


def relocate(root: Path, corpus: Path | None = None, *, dry_run: bool = False) -> Relocated:
    pack = Pack(root, str(corpus or ""))
    if corpus and pack.corpus_root != corpus:
        raise KernforgeError(f"{corpus} is not the corpus or source tree of this pack")
    previous = tuple(each for each in previous_roots(pack) if each != str(root))
    found = str(pack.corpus_root or "")
    changed = rewrite(pack, move_to(pack, str(root), found), dry_run=dry_run)
    report = None if dry_run else validate.check(root, include_derived=True)
    return Relocated(
        ok=report is None or report.ok,
        pack_root=str(root),
        previous_roots=previous,
        corpus_root=found,
        changed_files=tuple(changed),
        dry_run=dry_run,
        validation=report,
    )
