"""Writes a pack's database beside the old one, and swaps it in only when it is whole."""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from attrs import astuple, frozen

from kernforge.errors import KernforgeError
from kernforge.files import replace_patiently, write_atomic
from kernforge_corpus.pack import DATABASE, MANIFEST, STAGED, Pack, as_row
from kernforge_corpus.records import COUNTED, MANIFEST_SCHEMA, PACK_SCHEMA, DataReference, now

_BATCH = 500
_ABANDONED_SECONDS = 3600


@frozen(kw_only=True)
class Entry:
    """One function. `paths` are its folder, summary, cleaned, raw, diff and disassembly files."""

    ea: str
    name: str
    paths: Sequence[str]
    mode: str
    llm_status: str = ""
    warning_count: int = 0
    buffer_contract_count: int = 0
    excerpt: str
    tags: Sequence[str]
    terms: Sequence[str]
    lines: Sequence[str] = ()
    imports: Sequence[str]
    strings: Sequence[str]
    data: Sequence[DataReference]
    callees: Sequence[str]
    callers: Sequence[str] = ()


class Writer:
    def __init__(self, path: Path) -> None:
        self.connection = sqlite3.connect(path, isolation_level=None)
        self._seen: set[str] = set()
        self._pending: dict[str, list[Sequence[object]]] = {}
        self._repeated: set[str] = set()
        self._added = 0

    def start(self) -> None:
        self._script("tables.sql")
        self.connection.execute("BEGIN")

    def add(self, entry: Entry) -> None:
        """A later entry for the same address replaces the earlier one; their calls are joined."""
        ea = entry.ea
        if ea in self._seen:
            self._repeated.add(ea)
        self._seen.add(ea)
        self._added += 1
        row = self._added
        counts = entry.warning_count, entry.buffer_contract_count
        *paths, disassembly = entry.paths
        facts = entry.mode, entry.llm_status, *counts, entry.excerpt, disassembly, len(entry.data)
        self.put("functions", [(ea, entry.name, *paths, *facts)])
        text = (" ".join(each) for each in (entry.tags, entry.terms, entry.imports, entry.strings))
        self.put("function_fts", [(ea, entry.name, *text, "\n".join(entry.lines), entry.excerpt)])
        self.put("new_tags", [(row, ea, tag) for tag in entry.tags])
        self.put("new_imports", [(row, ea, name) for name in entry.imports])
        self.put("new_strings", [(row, ea, value) for value in entry.strings])
        self.put("new_data", [(row, ea, *astuple(each)) for each in entry.data])
        self.put("new_edges", [(ea, callee) for callee in entry.callees])
        self.put("new_edges", [(caller, ea) for caller in entry.callers])
        if row % _BATCH == 0:
            self._flush()

    def put(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            self._pending.setdefault(table, []).extend(rows)

    @property
    def repeated(self) -> int:
        return len(self._repeated)

    def finish(self, facts: Mapping[str, Any]) -> dict[str, Any]:
        """Index the tables, and return the manifest: `facts` with the counts."""
        self._flush()
        if self._repeated:
            current = "SELECT rowid FROM functions"
            self.connection.execute(f"DELETE FROM function_fts WHERE rowid NOT IN ({current})")
        self._script("indexes.sql")
        counts = {
            key: self.connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
            for key, table in (COUNTED | {"fts_row_count": "function_fts_docsize"}).items()
        }
        manifest = {
            "schema": MANIFEST_SCHEMA,
            "pack_schema": PACK_SCHEMA,
            "builder": "kernforge",
            "generated_at": now(),
            "fts5_enabled": True,
            "unique_ea_count": counts["function_count"],
            **counts,
            **facts,
        }
        self.put("corpus_manifest", [(key, as_row(value)) for key, value in manifest.items()])
        self._flush()
        return manifest

    def _flush(self) -> None:
        for table, rows in self._pending.items():
            verb = "REPLACE" if table == "functions" else "INSERT"
            marks = ",".join("?" * len(rows[0]))
            self.connection.executemany(f"{verb} INTO {table} VALUES ({marks})", rows)
        self._pending.clear()

    def _script(self, name: str) -> None:
        self.connection.executescript(files(__package__).joinpath(name).read_text("utf-8"))


@contextlib.contextmanager
def writing(root: Path) -> Iterator[tuple[Writer, dict[str, Any]]]:
    """Add entries, and put the manifest's facts in the dictionary, which gains the rest."""
    is_new = not root.exists()
    root.mkdir(parents=True, exist_ok=True)
    with contextlib.suppress(KernforgeError):
        Pack(root)  # finishes a killed build, before its scraps go
    _remove_abandoned(root)
    staged = root / f"{STAGED}{os.urandom(6).hex()}.sqlite"
    manifest: dict[str, Any] = {"sqlite_path": str(root / DATABASE)}
    try:
        writer = Writer(staged)
        with contextlib.closing(writer.connection):
            writer.start()
            yield writer, manifest
            manifest |= writer.finish(manifest)
        _publish(root, staged, manifest)
    except sqlite3.Error as error:
        raise KernforgeError(f"cannot write the pack {root}: {error}") from None
    finally:
        staged.unlink(missing_ok=True)
        if is_new and not any(root.iterdir()):
            root.rmdir()


def _remove_abandoned(root: Path) -> None:
    for left in root.glob(f"{STAGED}*"):
        with contextlib.suppress(OSError):
            if time.time() - left.stat().st_mtime > _ABANDONED_SECONDS:
                left.unlink()


def _publish(root: Path, database: Path, manifest: Mapping[str, Any]) -> None:
    """Renaming the database decides it. If we die after that, `Pack` renames the manifest."""
    with database.open("r+b") as file:
        os.fsync(file.fileno())
    staged = database.with_suffix(".json")
    try:
        write_atomic(staged, json.dumps(manifest, indent=2, sort_keys=True) + "\n")
        replace_patiently(database, root / DATABASE)
    finally:
        if database.exists():
            staged.unlink(missing_ok=True)
    with contextlib.suppress(FileNotFoundError):  # a reader was quicker
        replace_patiently(staged, root / MANIFEST)
