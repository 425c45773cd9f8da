"""Reads each file's facts, or takes them from the cache."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.files import read_text
from kernforge_analysis.reading import dispatch, endpoints, reflection, regions, slots
from kernforge_source.cache import Cache, digest, package_version
from kernforge_source.index import Index, SourceFile
from kernforge_source.index.ctext import CText
from kernforge_source.index.loading import index_version
from kernforge_source.index.table import Table

_WORTH_WORKERS = 200
_FEW_NAMES = 16
_UNREAL_SIGNS = (
    "UCLASS",
    "USTRUCT",
    "UENUM",
    "UINTERFACE",
    "DOREPLIFETIME",
    "_Validate",
    'TEXT("/',
)


class Facts(NamedTuple):
    """`bodies` is keyed by a function's first line."""

    selections: tuple[dispatch.Selection, ...] = ()
    lengths: tuple[dispatch.Length, ...] = ()
    slots: tuple[slots.Slot, ...] = ()
    endpoints: tuple[endpoints.Endpoint, ...] = ()
    traces: tuple[endpoints.Trace, ...] = ()
    bodies: Mapping[int, regions.Body] = {}
    reflection: reflection.Reflection | None = None


class _Task(NamedTuple):
    """What a file's facts depend on: its text, and which of its words are functions or codes."""

    root: Path
    file: SourceFile
    functions: list[str]
    codes: list[str]


def read_facts(
    app: App, index: Index, codes: set[str], cache: Cache, name: str, jobs: int
) -> dict[str, Facts]:
    version = package_version(Path(__file__).parent) + index_version()
    table = Table[tuple[str, Facts]](cache, name, version)
    keys = _keys(index, codes, cache, f"keys of {name}", version)
    facts = {path: row[1] for path, row in table.rows.items() if row[0] == keys.get(path)}
    stale = [_task(index, file, codes) for path, file in index.files.items() if path not in facts]
    if stale:
        with (
            app.executor(jobs if len(stale) >= _WORTH_WORKERS else 1) as executor,
            app.progress("Reading  ", len(stale)) as advance,
        ):
            for task, read in zip(stale, executor.map(_read, stale, chunksize=32), strict=True):
                facts[task.file.path] = read
                advance(1)
        paths = (task.file.path for task in stale)
        table.update({path: (keys[path], facts[path]) for path in paths}, keys)
    return {path: facts[path] for path in keys}


def _keys(index: Index, codes: set[str], cache: Cache, name: str, version: str) -> dict[str, str]:
    """A digest of each file's task. It stands while the file and the meaning of its words do."""
    owners = index.owners_by_name()
    old_owners, old_codes, old_keys = cache.get(name, version) or ({}, set(), {})
    changed = {word for word, _ in owners.items() ^ old_owners.items()} | (codes ^ old_codes)
    reusable: dict[str, tuple[str, str]] = old_keys if len(changed) <= _FEW_NAMES else {}
    keys = {}
    for path, file in index.files.items():
        stamp, key = reusable.get(path, ("", ""))
        if stamp != file.stamp or (changed and any(map(_words(file).__contains__, changed))):
            task = _task(index, file, codes)
            key = digest(file.stamp, task.functions, task.codes)
        keys[path] = file.stamp, key
    if changed or keys != old_keys:
        cache.put(name, version, (owners, codes, keys))
    return {path: key for path, (_, key) in keys.items()}


def _words(file: SourceFile) -> str:
    top = file.tables if file.language in ("c", "cpp") else file.words
    return " ".join([top, *(each.words for each in file.definitions)])


def _task(index: Index, file: SourceFile, codes: set[str]) -> _Task:
    words = set(_words(file).split())
    return _Task(index.root, file, _functions_named(index, file, words), sorted(words & codes))


def _functions_named(index: Index, file: SourceFile, words: set[str]) -> list[str]:
    named = words & index.function_names
    if file.language not in ("c", "cpp"):
        return sorted(named)
    # Methods often share their names with variables. C++ needs the class to be named too.
    classes = {"", *words, *(each.owner for each in file.definitions)} if named else set()
    named = {w for w in named if index.symbols[index.named(w)[0]].owner != w}  # no constructors
    return sorted(
        w for w in named if any(index.symbols[n].owner in classes for n in index.named(w))
    )


def _read(task: _Task) -> Facts:
    file = task.file
    try:
        source = read_text(task.root / file.path)
    except KernforgeError:
        return Facts()  # removed since it was indexed: the claim verifier will say so
    text = CText(source)
    functions = [each for each in file.definitions if each.kind == "function"]
    calls = {call for function in functions for call in function.calls}
    codes = set(task.codes)
    if "CTL_" in source:
        words = (word for each in functions for word in each.words.split())
        codes.update(filter(dispatch.CODE_NAME.search, [*words, *file.tables.split()]))
    selects = codes or any(dispatch.SELECTOR.search(each.words) for each in functions)
    c_family = file.language in ("c", "cpp")
    bodies = ((each.line, regions.body(text, each, file.language)) for each in functions)
    unreal = file.language == "cpp" and any(sign in source for sign in _UNREAL_SIGNS)
    traced = any(sign in source for sign in ("_DEFINE_", "Register", "EventSource"))
    return Facts(
        tuple(dispatch.selections(text, codes)) if selects else (),
        tuple(dispatch.lengths(text)) if c_family and functions else (),
        (*slots.slots(text, task.functions), *slots.declarations(text, file.language)),
        () if calls.isdisjoint(endpoints.ROUTINES) else tuple(endpoints.endpoints(text)),
        tuple(endpoints.traces(text)) if traced else (),
        {line: body for line, body in bodies if body},
        reflection.reflection(text) if unreal else None,
    )
