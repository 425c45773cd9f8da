"""Build and test steps, from the project files that own the changed files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from kernforge import KernforgeError, git, globs
from kernforge.app import App
from kernforge.categories import C_SUFFIXES, head
from kernforge.contracts import Verifier
from kernforge.serial import read_json
from kernforge.workspace import STATE_FOLDER
from kernforge_verify.model import BUILD, NEEDS_BUILD
from kernforge_verify.tools import locate

CMAKE_BUILDS = f"{STATE_FOLDER}/build"
FOREIGN_FOLDERS = frozenset(
    {"node_modules", ".venv", "venv", "vendor", "third_party", "thirdparty", "vcpkg_installed"}
)

_NATIVE = [f"*{suffix}" for suffix in (*C_SUFFIXES, ".asm", ".rc", ".def", ".idl", ".man", ".mc")]
_MSBUILD = [*_NATIVE, "*.sln*", "*proj", "*.props", "*.targets", "*.cs", "*.inf", "*.inx"]
_NODE = ["*.js", "*.?js", "*.jsx", "*.ts", "*.?ts", "*.tsx", "*.vue", "*.json", "*.css"]
_PYTEST_FILES = ("pytest.ini", "conftest.py", "pyproject.toml", "setup.cfg", "tox.ini")


def npm_scripts(app: App, folder: str = ".") -> list[str]:
    path = app.workspace.root / folder / "package.json"
    package = read_json(path) if path.exists() else {}
    scripts = package.get("scripts") if isinstance(package, dict) else None
    return list(scripts) if isinstance(scripts, dict) else []


class Toolchains:
    def __init__(self, app: App, changed: Sequence[str], full: bool) -> None:
        self._app = app
        self._root = app.workspace.root
        self._changed = changed
        self._full = full
        files = [
            PurePosixPath(name)
            for name in git.workspace_files(self._root)
            if FOREIGN_FOLDERS.isdisjoint(name.lower().split("/"))
        ]
        # CMake's output has project files of its own, which `cmake --build` already drives.
        generated = {path.parent for path in files if path.name == "CMakeCache.txt"}
        generated -= {path.parent for path in files if path.name == "CMakeLists.txt"}
        self._files = [
            path for path in files if not generated or generated.isdisjoint(path.parents)
        ]

    def steps(self) -> list[Verifier]:
        native = [*self._cmake(), *self._msbuild(), *self._ninja()]
        return [*native, *self._go(), *self._cargo(), *self._npm(), *self._pytest()]

    def _projects(self, markers: Sequence[str], sources: Sequence[str]) -> list[PurePosixPath]:
        """The outermost project files that have a changed source file at or below them."""
        found = [path for path in self._files if globs.matches(markers, [path.name])]
        folders = {path.parent for path in found}
        outermost = [path for path in found if folders.isdisjoint(path.parent.parents)]
        return [path for path in outermost if self._full or self._touched(path.parent, sources)]

    def _touched(self, folder: PurePosixPath, sources: Sequence[str]) -> list[str]:
        inside = (name for name in self._changed if PurePosixPath(name).is_relative_to(folder))
        return [name for name in inside if globs.matches(sources, [name])]

    def _step(self, label: str, folder: PurePosixPath, line: Sequence[str], *tags: str) -> Verifier:
        program = locate(self._app, line[0]).path or line[0]
        where = f" in {folder}" if folder.name else ""
        return Verifier(label + where, (program, *line[1:]), tags=tags)

    def _cmake(self) -> Iterator[Verifier]:
        for project in self._projects(["CMakeLists.txt"], [*_NATIVE, "CMakeLists.txt", "*.cmake"]):
            source = project.parent
            build = self._cmake_build_folder(source)
            configure = ("cmake", "-S", f"./{source}", "-B", build)
            compile = ("cmake", "--build", build, "--config", "Debug", "--parallel")
            yield self._step("cmake configure", source, configure, BUILD)
            yield self._step("cmake build", source, (*compile, str(self._app.jobs())), BUILD)
            lists = (each for each in self._files if each.name == project.name)
            if any(
                re.search(r"(?im)^\s*(enable_testing\s*\(|include\s*\(\s*CTest)", text)
                for each in lists
                if each.is_relative_to(source) and (text := head(self._root / each, 1 << 20))
            ):
                options = ("-C", "Debug", "--output-on-failure", "--no-tests=error")
                test = ("ctest", "--test-dir", build, *options)
                yield self._step("ctest", source, test, "test", NEEDS_BUILD)

    def _cmake_build_folder(self, source: PurePosixPath) -> str:
        """The user's own, which has their options, else one that stays out of their tree."""
        for pattern in ("build", "build/*", "out/build/*", "cmake-build-*", "build-*"):
            for cache in sorted((self._root / source).glob(f"{pattern}/CMakeCache.txt")):
                return f"./{self._app.workspace.relative(cache.parent)}"
        return f"{CMAKE_BUILDS}/{'-'.join(('cmake', *source.parts))}"

    def _msbuild(self) -> Iterator[Verifier]:
        solutions = self._projects(["*.sln", "*.slnx"], _MSBUILD)
        for project in solutions or self._projects(["*.vcxproj", "*.csproj"], _MSBUILD):
            line = ("msbuild", f"./{project}", "-m", "-nologo", "-v:m", "-nodeReuse:false")
            yield self._step(f"msbuild {project}", PurePosixPath(), line, BUILD)

    def _ninja(self) -> Iterator[Verifier]:
        for project in self._projects(["build.ninja"], [*_NATIVE, "*.ninja"]):
            yield self._step("ninja", project.parent, ("ninja", "-C", f"./{project.parent}"), BUILD)

    def _go(self) -> Iterator[Verifier]:
        for module in (path.parent for path in self._files if path.name == "go.mod"):
            touched = self._touched(module, ["*.go", "go.mod", "go.sum"])
            if not (touched or self._full):
                continue
            go = ("go", "-C", f"./{module}") if module.name else ("go",)
            folders = {PurePosixPath(name).parent for name in touched if name.endswith(".go")}
            alive = folders & {path.parent for path in self._files if path.suffix == ".go"}
            if alive and not self._full:
                packages = sorted(f"./{folder.relative_to(module)}" for folder in alive)
                yield self._step("go test targeted", module, (*go, "test", *packages), "targeted")
            yield self._step("go test workspace", module, (*go, "test", "./..."), "test")
            yield self._step("go vet workspace", module, (*go, "vet", "./..."), "lint")

    def _cargo(self) -> Iterator[Verifier]:
        for project in self._projects(["Cargo.toml"], ["*.rs", "Cargo.*"]):
            for verb, tags in (("check", (BUILD,)), ("test", ("test", NEEDS_BUILD))):
                line = ("cargo", verb, "--workspace", "--manifest-path", f"./{project}")
                yield self._step(f"cargo {verb}", project.parent, line, *tags)

    def _npm(self) -> Iterator[Verifier]:
        for folder in (project.parent for project in self._projects(["package.json"], _NODE)):
            try:
                scripts = npm_scripts(self._app, str(folder))
            except KernforgeError:
                scripts = ["test"]  # npm will say what is wrong with the file
            for script in (each for each in ("typecheck", "lint", "test") if each in scripts):
                label = "npm test" if script == "test" else f"npm run {script}"
                line = ("npm", "--prefix", f"./{folder}", "run", script)
                yield self._step(label, folder, line, script)

    def _pytest(self) -> Iterator[Verifier]:
        tests = [
            path for path in self._files if globs.matches(["test_*.py", "*_test.py"], [path.name])
        ]
        root = PurePosixPath()
        if tests and (self._full or self._touched(root, ["*.py", *_PYTEST_FILES])):
            pythons = (self._root / ".venv" / each for each in ("bin/python", "Scripts/python.exe"))
            own = next((str(python) for python in pythons if python.is_file()), None)
            line = (own, "-m", "pytest", "-q") if own else ("pytest", "-q")
            yield self._step("pytest", root, line, "test")
