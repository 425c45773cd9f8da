"""Builds the index: in parallel, and only from the files that changed."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.files import decode
from kernforge_source import tree
from kernforge_source.cache import Cache, package_version
from kernforge_source.collector import paused_collection
from kernforge_source.index import cfamily, languages
from kernforge_source.index.grammars import language_of
from kernforge_source.index.linking import Index
from kernforge_source.index.listing import list_files
from kernforge_source.index.model import Skipped, SourceFile
from kernforge_source.index.table import Table
from kernforge_source.loading import open_cache
from kernforge_source.plugin import SourceSettings

MAX_FILE_BYTES = 2 << 20
MAX_MEAN_LINE = 1000

_WORTH_WORKERS = 200
# A file saved this recently could change again without its time changing.
_SETTLED_NS = 2_000_000_000

_Stat = tuple[int, ...]


class _Task(NamedTuple):
    absolute: str
    path: str


def load_index(
    app: App,
    paths: Sequence[Path] = (),
    *,
    everything: bool = False,
    jobs: int = 0,
    cached: bool = True,
) -> Index:
    """Index these absolute files and folders, or the workspace.

    `everything` takes in generated and vendored code.
    """
    roots = list(paths) or [app.workspace.root]
    skipped: list[Skipped] = []
    with paused_collection():
        listed = dict(_listed(app, roots, everything, skipped))
        stats = {path: _stat(file) for path, file in listed.items() if language_of(path)}
        cache = open_cache(app, cached)
        table = Table[tuple[_Stat, SourceFile | Skipped]](cache, f"index {roots}", index_version())
        read = {
            path: kept
            for path, (stat, kept) in table.rows.items()
            if stat and stat == stats.get(path)
        }
        stale = [_Task(listed[path], path) for path in stats if path not in read]
        if stale:
            read |= {each.path: each for each in _read_all(app, stale, jobs)}
            table.update({task.path: (stats[task.path], read[task.path]) for task in stale}, read)
        skipped = [Skipped(app.workspace.relative(path), reason) for path, reason in skipped]
        skipped += [each for each in read.values() if isinstance(each, Skipped)]
        files = [each for _, each in sorted(read.items()) if isinstance(each, SourceFile)]
        others = sorted(listed.keys() - stats.keys())
        return Index(app.workspace.root, files, others, sorted(skipped))


@contextlib.contextmanager
def remembered_links(index: Index, cache: Cache, name: str) -> Iterator[None]:
    """Names that are resolved inside the block need not be resolved again by the next run."""
    version = index_version()
    memo = index.recall(cache.get(name, version))
    yield
    cache.put(name, version, memo)


def index_version() -> str:
    """Of the code that decides what is kept for a file."""
    folders = ("index", "parse", "preprocess")
    return "".join(package_version(Path(__file__).parents[1] / name) for name in folders)


def source_paths(app: App, paths: Sequence[Path], *, everything: bool = False) -> list[str]:
    """The files that `load_index` would try to read."""
    return [path for path, _ in _listed(app, list(paths), everything, []) if language_of(path)]


def _listed(
    app: App, roots: list[Path], everything: bool, skipped: list[Skipped]
) -> Iterator[tuple[str, str]]:
    """Each file's path as shown, and its absolute one."""
    excluded = tree.excluder(app.settings.get(SourceSettings).exclude)
    prefix = app.workspace.root.as_posix().rstrip("/") + "/"
    for root in roots:
        if not root.exists():
            raise KernforgeError(f"there is no file or folder {root}")
        if not root.is_dir():
            yield app.workspace.relative(root), str(root)
            continue
        for entry in list_files(root, everything, skipped):
            path = entry.path.replace(os.sep, "/").removeprefix(prefix)
            if not excluded(path):
                yield path, entry.path


def _stat(file: str) -> _Stat:
    """What shows that a file is unchanged; nothing if that cannot be told."""
    try:
        stat = os.stat(file)  # noqa: PTH116 - a Path for each file would double the cost
    except OSError:
        return ()
    settled = time.time_ns() - stat.st_mtime_ns > _SETTLED_NS
    return (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) if settled else ()


def _read_all(app: App, tasks: list[_Task], jobs: int) -> Iterator[SourceFile | Skipped]:
    with (
        app.executor(jobs if len(tasks) >= _WORTH_WORKERS else 1) as executor,
        app.progress("Indexing ", len(tasks)) as advance,
    ):
        for result in executor.map(_read, tasks, chunksize=32):
            advance(1)
            yield result


def _read(task: _Task) -> SourceFile | Skipped:
    data, stamp, error = tree.read_source(task.absolute)
    if len(data) > MAX_FILE_BYTES:
        error = f"it is larger than {MAX_FILE_BYTES >> 20} MiB, so probably generated"
    language = language_of(task.path)
    reader = cfamily.read if language in ("c", "cpp") else languages.read
    try:
        if error:
            raise ValueError(error)
        text = decode(data)
        if len(text) > MAX_MEAN_LINE * (text.count("\n") + 20):
            raise ValueError("its lines are so long that it is probably generated")
        return reader(task.path, language, text, stamp.hex()[:16])
    except ValueError as cause:
        return Skipped(task.path, f"not read: {cause}")
    except ImportError:
        return Skipped(task.path, "not read: its grammar comes with kernforge-source[index]")
