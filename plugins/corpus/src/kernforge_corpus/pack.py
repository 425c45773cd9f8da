"""Reads a pack, and keeps its names, tags and call graph in memory between calls."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import sqlite3
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kernforge.errors import KernforgeError
from kernforge.serial import read_json
from kernforge_corpus import paths
from kernforge_corpus.callgraph import Graph, link
from kernforge_corpus.records import MANIFEST_SCHEMA, PACK_SCHEMA, Artifacts, Edge, Function
from kernforge_corpus.settings import CorpusSettings

if TYPE_CHECKING:
    from kernforge.app import App

MANIFEST = "manifest.json"
DATABASE = "corpus.sqlite"
STAGED = ".building-"
_TABLES = (
    "corpus_manifest",
    "functions",
    "function_tags",
    "call_edges",
    "function_imports",
    "function_strings",
)
_TEXT_COLUMNS = "ea mode llm_status directory summary_path cleaned_path raw_path diff_path".split()  # noqa: SIM905
_RECORD = ", ".join(
    [
        *(f"CAST(ifnull({column}, '') AS TEXT)" for column in _TEXT_COLUMNS),
        *(f"CAST(ifnull({n}_count, 0) AS INTEGER)" for n in ("warning", "buffer_contract")),
    ]
)
AMONG = "IN (SELECT value FROM json_each(?))"
_REMEMBERED = 20_000

Facts = tuple[str, str, tuple[str, ...], str, str, int, int, str, Artifacts]


def pack_folder(app: App, named: str = "") -> Path:
    return _spelled_folder(app, named).resolve()


def _spelled_folder(app: App, named: str) -> Path:
    if named:
        return app.workspace.start / named
    configured = app.settings.get(CorpusSettings).pack
    return app.workspace.root / configured if configured else app.workspace.state / "corpus"


def open_pack(app: App, named: str = "") -> Pack:
    """The named pack, else the configured one."""
    return load(_spelled_folder(app, named), artifacts_folder(app))


def artifacts_folder(app: App) -> str:
    folder = app.settings.get(CorpusSettings).artifacts
    return folder and str(app.workspace.root / folder)


def load(root: Path, artifacts: str = "") -> Pack:
    """The same object until the pack's files change."""
    return _cached(root, artifacts, _stamp(root / MANIFEST), _stamp(root / DATABASE))


@functools.lru_cache(maxsize=4)
def _cached(root: Path, artifacts: str, *stamps: tuple[int, ...]) -> Pack:
    return Pack(root.resolve(), artifacts)


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        stat = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        problem = f"it has no {path.name}. Name one with --pack, or make one"
        if (path.parent / paths.INDEX_FILE).is_file():
            problem = "that is a corpus. Make a pack from it"
        raise KernforgeError(
            f"no pack at {path.parent.resolve()}: {problem} with `kernforge corpus build`"
        ) from None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns


class Pack:
    def __init__(self, root: Path, artifacts: str = "") -> None:
        self.root = root
        self._artifacts = artifacts
        self._facts: dict[str, Facts] = {}
        self._database = self.file(DATABASE)
        self._stamp = _stamp(self._database)
        self.manifest = check_manifest(read_json(self._manifest_file()), root / MANIFEST)
        self.tables = {
            name for (name,) in self.rows("SELECT name FROM sqlite_master WHERE type = 'table'")
        }
        for table in _TABLES:
            if table not in self.tables:
                raise KernforgeError(f"{self._database} is not a pack: it has no table {table}")
        self.from_source = "function_source" in self.tables

    def _manifest_file(self) -> Path:
        """A build that was killed between its two renames left the database's manifest staged."""
        current = self.file(MANIFEST)
        for staged in map(self.file, self.root.glob(f"{STAGED}*.json")):
            if self._belongs(staged):
                with contextlib.suppress(OSError):  # the folder may be read-only
                    staged.replace(current)
                return staged if staged.exists() else current
        return current

    def _belongs(self, manifest: Path) -> bool:
        try:
            stated = {key: as_row(value) for key, value in read_json(manifest).items()}
        except (AttributeError, KernforgeError):
            return False
        return stated == dict(self.rows("SELECT key, value FROM corpus_manifest"))

    def file(self, relative: str | Path) -> Path:
        """A path in the pack to read or write. Neither `..` nor a link may lead out."""
        refusal = KernforgeError(f"{relative} is outside the pack {self.root}")
        if Path(relative).drive.lower() not in ("", self.root.drive.lower()):
            raise refusal
        try:
            path = (self.root / str(relative).replace("\\", "/")).resolve()
        except (OSError, RuntimeError, ValueError):
            raise KernforgeError(f"{str(relative)!r:.200} is not a usable path") from None
        if not path.is_relative_to(self.root):
            raise refusal
        return path

    def rows(self, query: str, *parameters: object) -> list[Any]:
        """A list as parameter goes with `AMONG`."""
        return list(self.scan(query, *parameters))

    def scan(self, query: str, *parameters: object) -> Iterator[Any]:
        values = [json.dumps(each) if isinstance(each, list) else each for each in parameters]
        if _stamp(self._database) != self._stamp:
            raise KernforgeError(f"{self.root} was rebuilt during this call: try again")
        try:
            # Windows could not replace the file with a new build while it stayed open.
            if os.name == "nt":
                with contextlib.closing(self._connect()) as connection:
                    yield from connection.execute(query, values)
            else:
                yield from self._connection.execute(query, values)
        except sqlite3.Error as error:
            raise KernforgeError(f"{self._database} is damaged ({error}): rebuild it") from None

    @cached_property
    def _connection(self) -> sqlite3.Connection:
        connection = self._connect()
        weakref.finalize(self, connection.close)
        return connection

    def _connect(self) -> sqlite3.Connection:
        # SQLite wants the host of a network share as part of the path.
        path = self._database.as_uri().removeprefix("file:")
        address = f"file:{'' if path.startswith('///') else '//'}{path}?mode=ro&immutable=1"
        connection = sqlite3.connect(address, uri=True, check_same_thread=False)
        connection.execute("PRAGMA trusted_schema = OFF")
        return connection

    @cached_property
    def columns(self) -> set[str]:
        """Of the table `functions`, which later builders extend."""
        return {row[1] for row in self.rows("PRAGMA table_info(functions)")}

    def text(self, key: str) -> str:
        return str(self.manifest.get(key) or "")

    def number(self, key: str) -> int:
        value = self.manifest.get(key)
        return value if type(value) is int else 0

    @cached_property
    def names(self) -> dict[str, str]:
        """Every function's name by its address, lowest first."""
        rows = self.rows("SELECT CAST(ea AS TEXT), CAST(ifnull(name, '') AS TEXT) FROM functions")
        try:
            return dict(sorted(rows, key=lambda row: int(row[0], 16)))
        except (TypeError, ValueError):
            raise KernforgeError(f"{self._database} has a bad address: rebuild it") from None

    def named(self, name: str) -> list[str]:
        """The addresses of the functions with this name; letter case only settles a tie."""
        name = name.strip()
        found = self._by_name.get(name.lower(), [])
        return [ea for ea in found if self.names[ea] == name] or list(found)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for ea, name in self.names.items():
            index[name.lower()].append(ea)
        return index

    @cached_property
    def tags(self) -> dict[str, tuple[str, ...]]:
        """By address. A function with no tag is absent."""
        tags: dict[str, tuple[str, ...]] = {}
        for ea, tag in self.scan("SELECT ea, tag FROM function_tags ORDER BY ea, tag"):
            tags[ea] = (*tags.get(ea, ()), str(tag))
        return tags

    @cached_property
    def graph(self) -> Graph:
        return link(self.names, self.scan("SELECT src_ea, dst_ea FROM call_edges"))

    def edges_among(self, eas: Iterable[str]) -> list[Edge]:
        chosen = dict.fromkeys(eas)
        callees = self.graph.callees
        return [Edge(ea, to) for ea in chosen for to in callees.get(ea, ()) if to in chosen]

    def functions(
        self,
        eas: Iterable[str],
        *,
        excerpts: bool = False,
        why: Mapping[str, Sequence[str]] | None = None,
    ) -> list[Function]:
        """Records in the order asked for. Addresses that the pack lacks are left out."""
        facts = self.facts(eas)
        texts = {}
        if excerpts:
            query = f"SELECT ea, CAST(cleaned_excerpt AS TEXT) FROM functions WHERE ea {AMONG}"
            texts = dict(self.rows(query, list(facts)))
        reasons = why or {}
        return [
            Function(*each, texts.get(ea) or "", tuple(reasons.get(ea, ())))
            for ea, each in facts.items()
        ]

    def facts(self, eas: Iterable[str]) -> dict[str, Facts]:
        """The leading fields of `Function`, which are remembered for the next call."""
        if len(self._facts) > _REMEMBERED:
            self._facts = {}
        known = self._facts
        wanted = [ea for ea in eas if ea in self.names]
        if missing := [ea for ea in wanted if ea not in known]:
            for row in self.rows(f"SELECT {_RECORD} FROM functions WHERE ea {AMONG}", missing):
                known[row[0]] = self._read_facts(row)
        return {ea: known[ea] for ea in wanted if ea in known}

    def _read_facts(self, row: Sequence[Any]) -> Facts:
        ea, mode, llm_status, *stored, warnings, contracts = row
        if self.from_source:
            file, line = self.places.get(ea, ("", 0))
            relative, citation = ["", "", file, "", ""], f"{file}:{line}"
        else:
            relative = paths.all_in_corpus(stored)
            citation = relative[2] or relative[3] or relative[1]
        prefix, name, tags = self._prefix, self.names[ea], self.tags.get(ea, ())
        if os.sep != "/":
            relative = [path.replace("/", os.sep) for path in relative]
        artifacts = Artifacts(*[path and prefix + path for path in relative])
        return ea, name, tags, mode, llm_status, warnings, contracts, citation, artifacts

    @cached_property
    def places(self) -> dict[str, tuple[str, int]]:
        """In a pack built from source: each function's file and first line."""
        query = "SELECT ea, file, CAST(ifnull(line, 0) AS INTEGER) FROM function_source"
        return {ea: (paths.source_file(file), line) for ea, file, line in self.scan(query)}

    @cached_property
    def corpus_root(self) -> Path | None:
        """The corpus folder or source tree, if it is on this machine."""
        marker = paths.INDEX_FILE
        if self.from_source:
            marker = next((file for file, _ in self.places.values()), "")
        built = self.text("source_corpus_root"), self.text("sqlite_path")
        return paths.find_root(self.root, *built, self._artifacts, marker)

    @cached_property
    def _prefix(self) -> str:
        return f"{self.corpus_root}{os.sep}" if self.corpus_root else ""


def as_row(value: object) -> str:
    """How the table `corpus_manifest` spells a value."""
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)


def check_manifest(manifest: object, path: Path) -> dict[str, Any]:
    if not isinstance(manifest, dict):
        raise KernforgeError(f"{path}: the top level must be an object")
    for key, expected in (("schema", MANIFEST_SCHEMA), ("pack_schema", PACK_SCHEMA)):
        if manifest.get(key) != expected:
            found = f"{manifest.get(key)!r:.80}"
            raise KernforgeError(f"{path}: {key} is {found}, and this version reads {expected}")
    return manifest
