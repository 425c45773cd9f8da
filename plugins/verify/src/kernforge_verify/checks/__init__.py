"""Checks that read files and start no program, so they run on any system and in any workspace."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path, PurePosixPath

from kernforge import git, globs
from kernforge.app import App
from kernforge.categories import C_SUFFIXES, Categories, head
from kernforge.contracts import StepResult, Verifier
from kernforge_verify.checks import etw, patterns, unreal
from kernforge_verify.model import ARTIFACT, NEEDS_BUILD, SIGNAL
from kernforge_verify.settings import VerifySettings
from kernforge_verify.toolchains import CMAKE_BUILDS, FOREIGN_FOLDERS

_BINARIES = (".sys", ".dll", ".exe")
_INFS = (".inf", ".inx")
_SCRATCH_FOLDERS = frozenset({"cmakefiles", "intermediate", ".vs", "deps", "packages"})


def all_files(app: App) -> list[str]:
    """Build output too, which git ignores; but not other people's code."""
    root, skip = app.workspace.root, FOREIGN_FOLDERS | _SCRATCH_FOLDERS
    built = (f"{CMAKE_BUILDS}/{name}" for name in git.walk(root / CMAKE_BUILDS, skip))
    return sorted([*git.walk(root, skip), *built])


def _without_suffix(path: PurePosixPath) -> str:
    return str(path.with_suffix("")).lower()


class Checks:
    def __init__(self, app: App, changed: Sequence[str], full: bool) -> None:
        self._app = app
        self._root = app.workspace.root
        self._changed = {PurePosixPath(name) for name in changed}
        self._full = full
        self._categories = Categories(self._root)
        named = {path for path in self._changed if (self._root / path).is_file()}
        self._files = sorted({*map(PurePosixPath, all_files(app)), *named})

    def steps(self) -> list[Verifier]:
        return [*self._infs(), *self._binaries(), *self._etw(), *self._unreal(), *self._patterns()]

    def _ending(self, *suffixes: str) -> list[PurePosixPath]:
        return [path for path in self._files if path.suffix.lower() in suffixes]

    def _absolute(self, paths: Sequence[PurePosixPath]) -> list[Path]:
        return [self._root / path for path in paths]

    def _step(
        self,
        name: str,
        path: PurePosixPath,
        category: str,
        signal: str,
        check: Callable[[Path], StepResult],
        *tags: str,
    ) -> Verifier:
        run = partial(check, self._root / path)
        tags = (f"{SIGNAL}{signal}", f"{ARTIFACT}{path}", *tags)
        return Verifier(f"{name} {path}", run=run, category=category, tags=tags)

    @cached_property
    def _touched(self) -> tuple[set[PurePosixPath], set[str]]:
        """The folders and the names of the driver projects that own a changed file."""
        projects = self._ending(".vcxproj", *_INFS)
        owners = {path.parent for path in projects}
        folders = {
            next((folder for folder in path.parents if folder in owners), PurePosixPath())
            for path in self._changed
            if path.suffix.lower() not in _BINARIES and "driver" in self._categories.of([str(path)])
        }
        named = [path for path in projects if path.parent in folders]
        binaries = [path for path in self._changed if path.suffix.lower() in _BINARIES]
        return folders, {path.stem.lower() for path in (*named, *binaries)}

    def _is_affected(self, path: PurePosixPath) -> bool:
        folders, names = self._touched
        direct = self._full or path in self._changed
        return direct or path.stem.lower() in names or not folders.isdisjoint(path.parents)

    def _infs(self) -> Iterator[Verifier]:
        for path in filter(self._is_affected, self._ending(*_INFS)):
            if path.name.lower() != "autorun.inf":
                yield self._step("INF", path, "driver", "package", self._check_inf, NEEDS_BUILD)

    def _check_inf(self, path: Path) -> StepResult:
        from kernforge_verify.checks import package

        binaries = [self._root / name for name in all_files(self._app)]  # as built by now
        return package.check(path, [each for each in binaries if each.suffix.lower() in _BINARIES])

    def _binaries(self) -> Iterator[Verifier]:
        # A PDB beside a program shows that it was built here, and is not a tool someone copied in.
        symbols = self._ending(".pdb")
        built = set(map(_without_suffix, symbols))
        native_change = any(path.suffix.lower() in C_SUFFIXES for path in self._changed)
        settings = self._app.settings.get(VerifySettings)
        for path in self._ending(*_BINARIES):
            driver = path.suffix.lower() == ".sys"
            if driver or path in self._changed:
                wanted = self._is_affected(path)
            else:
                wanted = (self._full or native_change) and _without_suffix(path) in built
            if not wanted:
                continue
            from kernforge_verify.checks import mitigations, pdb, signature

            checks: dict[tuple[str, str], Callable[[Path], StepResult]] = {
                ("mitigations", "mitigations"): partial(mitigations.check, settings.mitigations),
                ("PDB", "symbols"): partial(pdb.check, self._absolute(symbols)),
            }
            required = globs.matches(settings.must_be_signed, [str(path)])
            if required or signature.is_embedded(self._root / path):
                checks["signature", "signing"] = partial(signature.check, settings.signers)
            for (name, signal), check in checks.items():
                yield self._step(name, path, "driver" * driver, signal, check, NEEDS_BUILD)

    def _etw(self) -> Iterator[Verifier]:
        manifests = [
            path
            for path in self._ending(".man", ".xml")
            if path.suffix.lower() == ".man" or "instrumentationManifest" in head(self._root / path)
        ]
        if not manifests:
            return
        code = self._ending(*C_SUFFIXES)
        edited = self._absolute([path for path in code if path in self._changed])
        check = partial(etw.check, self._absolute(manifests), self._absolute(code))
        for path in manifests:
            if self._full or path in self._changed or etw.is_used_in(self._root / path, edited):
                yield self._step("ETW manifest", path, "telemetry", "provider", check)

    def _unreal(self) -> Iterator[Verifier]:
        for path in self._ending(".uproject", ".uplugin"):
            rules = (each for each in self._changed if each.suffix.lower() == ".cs")
            if self._full or path in self._changed or any(path.parent in r.parents for r in rules):
                yield self._step("modules of", path, "unreal", "schema", unreal.check)

    def _patterns(self) -> Iterator[Verifier]:
        for path in self._ending(*C_SUFFIXES):
            if (
                (self._full or path in self._changed)
                and "memory-scan" in self._categories.of([str(path)])
                and patterns.has_any(self._root / path)
            ):
                yield self._step("byte patterns in", path, "memory-scan", "pattern", patterns.check)
