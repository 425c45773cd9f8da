"""Reads a workspace into units: in parallel, and only those whose files changed."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from kernforge.app import App
from kernforge_source import tree
from kernforge_source.build import Build, read_builds
from kernforge_source.cache import Cache, digest, package_version, remove_unused
from kernforge_source.collector import paused_collection
from kernforge_source.plugin import SourceSettings
from kernforge_source.problems import Problem
from kernforge_source.program import Program
from kernforge_source.symbols import Job, Unit

_BATCH_FILES = 24
# Below this many, starting workers costs more than they save.
_WORTH_WORKERS = 12


def open_cache(app: App, enabled: bool = True) -> Cache:
    folder = app.home / "cache" / digest(str(app.workspace.root))
    if enabled and not folder.exists():
        remove_unused(folder.parent.glob("*"))
    return Cache(folder if enabled else None)


def load_program(
    app: App,
    executor: Executor,
    *,
    paths: Sequence[Path] = (),
    defines: Sequence[str] = (),
    include_dirs: Sequence[Path] = (),
    cache: Cache | None = None,
) -> Program:
    """All source in the workspace, and in those of `paths` that lie outside it."""
    settings = app.settings.get(SourceSettings)
    root = app.workspace.root
    problems: list[Problem] = []
    outside = [path for path in paths if not path.is_relative_to(root)]
    inside = [root] if len(outside) < len(paths) or not paths else []
    sources, build_files = tree.walk([*inside, *paths], problems)
    excluded = tree.excluder(settings.exclude)
    named = {path.as_posix() for path in paths}
    own = [p for p in sources if p in named or not excluded(app.workspace.relative(p))]
    directories = [*include_dirs, *((root / each).resolve() for each in settings.include_dirs)]
    # A file named alone still needs the headers beside it.
    siblings = [each for path in outside if path.is_file() for each in path.parent.glob("*.[hH]*")]
    headers = sorted({*sources, *tree.walk([*directories, *siblings], problems)[0]})
    extra = Build((*settings.defines, *defines), tuple(each.as_posix() for each in directories))
    loader = _Loader(app, executor, cache or open_cache(app), headers)
    with paused_collection():
        units = loader.load(own, read_builds(build_files, problems), extra)
        return Program(units, own, problems)


class _Loader:
    def __init__(self, app: App, executor: Executor, cache: Cache, headers: list[str]) -> None:
        self._app, self._executor, self._cache, self._headers = app, executor, cache, headers
        self._version = digest(package_version(Path(__file__).parent), headers)
        self._stamps: dict[str, bytes] = {}

    def load(self, sources: list[str], builds: dict[str, Build], extra: Build) -> list[Unit]:
        by_folder = {posixpath.dirname(path): build for path, build in sorted(builds.items())}

        def job(main: str, *files: str) -> Job:
            key = main.lower()
            build = builds.get(key) or by_folder.get(posixpath.dirname(key), Build())
            defines = (*build.defines, *extra.defines)
            return Job(
                main, Build(defines, extra.directories + build.directories, build.project), files
            )

        mains = [path for path in sources if not path.lower().endswith(tree.HEADER_SUFFIXES)]
        units = {unit.file: unit for unit in self._compile([job(main, main) for main in mains])}
        # A header's functions are lowered once, as the nearest unit that includes it sees them.
        includers: dict[str, list[str]] = {}
        for unit in units.values():
            for file in unit.files_with_code:
                if file != unit.file:
                    includers.setdefault(file, []).append(unit.file)
        owned: dict[str, list[str]] = {}
        for file in sources:
            if file in includers:
                owner = max(includers[file], key=lambda main: tree.closeness(main, file))
                owned.setdefault(owner, []).append(file)
        read = {file for unit in units.values() for file in unit.read}
        alone = [
            file for file in sources if file not in read and file.lower().endswith((".h", ".hpp"))
        ]
        jobs = [job(main, *files) for main, files in sorted(owned.items())]
        units |= {unit.file: unit for unit in self._compile(jobs + [job(f, f) for f in alone])}
        return [units[file] for file in sorted(units)]

    def _compile(self, jobs: list[Job]) -> Iterator[Unit]:
        stale = []
        for job in jobs:
            stamps, units = self._cache.get(repr(job), self._version) or (None, ())
            if stamps and all(self._stamp(file) == stamp for file, stamp in stamps.items()):
                yield from units
            else:
                stale.append(job)
        batches = [
            _Batch(group[start : start + _BATCH_FILES], self._headers)
            for _, members in groupby(stale, lambda job: posixpath.dirname(job.main))
            for group in [list(members)]
            for start in range(0, len(group), _BATCH_FILES)
        ]
        run = self._executor.map if len(stale) >= _WORTH_WORKERS else map
        with self._app.progress("Reading  ", len(stale)) as advance:
            for batch, results in zip(batches, run(_compile_batch, batches), strict=True):
                for job, (stamps, units) in zip(batch.jobs, results, strict=True):
                    self._cache.put(repr(job), self._version, (stamps, units))
                    yield from units
                advance(len(results))

    def _stamp(self, file: str) -> bytes:
        if file not in self._stamps:
            self._stamps[file] = tree.read_source(file).stamp
        return self._stamps[file]


class _Batch(NamedTuple):
    jobs: list[Job]
    headers: list[str]


def _compile_batch(batch: _Batch) -> list[tuple[dict[str, bytes], list[Unit]]]:
    """For each job, its units and the stamps of the files that they came from."""
    from kernforge_source.units import Compiler

    with paused_collection():
        compiler = Compiler(tree.Headers(batch.headers))
        compiled = [compiler.compile(job) for job in batch.jobs]
    stamps = compiler.files.stamps
    return [({file: stamps[file] for file in units[0].read}, units) for units in compiled]
