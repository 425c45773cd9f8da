"""Build contexts: what each project file builds, from which sources, and on what it depends."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from attrs import evolve

from kernforge import KernforgeError
from kernforge.files import read_text
from kernforge.serial import read_json
from kernforge_analysis.model import Build
from kernforge_analysis.project import Project
from kernforge_source.build import read_builds, read_project
from kernforge_source.cache import Cache, package_version
from kernforge_source.index.ctext import CText
from kernforge_source.index.grammars import language_of
from kernforge_source.problems import Problem
from kernforge_source.tree import read_source

_SOLUTION_PROJECT = re.compile(r'(?m)^Project\([^)\n]*\)\s*=\s*"[^"\n]*",\s*"([^"\n]*\.\w+proj)"')
_CMAKE_COMMAND = re.compile(r"(?m)^[ \t]*(\w+)[ \t]*\(([^()]*)\)")
_CMAKE_KEYWORD = re.compile(r"PRIVATE|PUBLIC|INTERFACE|STATIC|SHARED|MODULE|OBJECT|WIN32")
_MAX_CMAKE_EXPANSION = 8 << 20
_CSHARP_LIST = r"{}\s*\.\s*Add(?:Range)?\s*\(([^;]*);"


def _beside(path: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), name.replace("\\", "/")))


def _stem(path: str) -> str:
    return posixpath.basename(path.replace("\\", "/")).rpartition(".")[0]


def _solution(file: Path, path: str) -> Iterator[Build]:
    text = read_text(file)
    if "Visual Studio Solution File" not in text[:300]:
        raise ValueError("it lacks the header of a solution")
    projects = tuple(map(_stem, _SOLUTION_PROJECT.findall(text)))
    yield Build(_stem(path), "solution", path, depends=projects)


def _msbuild(file: Path, path: str) -> Iterator[Build]:
    items: dict[str, dict[str, None]] = {}
    for element in read_project(file).iter():
        values = (element.get("Include") or element.text or "").split(";")
        plain = (each.strip() for each in values if each.strip() and "(" not in each)
        items.setdefault(element.tag.rpartition("}")[2], {}).update(dict.fromkeys(plain))

    def listed(*tags: str) -> tuple[str, ...]:
        return tuple(value for tag in tags for value in items.get(tag, ()))

    tags = ("ConfigurationType", "OutputType", "DriverType", "PlatformToolset")
    yield Build(
        _stem(path),
        path.rpartition(".")[2].lower(),
        path,
        tuple(_beside(path, each) for each in listed("ClCompile", "Compile")),
        (*map(_stem, listed("ProjectReference")), *listed("PackageReference")),
        listed("PreprocessorDefinitions"),
        {tag: listed(tag)[0] for tag in tags if listed(tag)},
    )


def _inf(file: Path, path: str) -> Iterator[Build]:
    lines = [line.partition(";")[0].strip() for line in read_text(file).split("\n")]
    if file.name.lower() == "autorun.inf":
        return
    if "[version]" not in (line.lower() for line in lines):
        raise ValueError("it has no [Version] section")
    pairs = [line.partition("=") for line in lines if "=" in line]
    values = {key.strip().lower(): value.strip().strip('"') for key, _, value in reversed(pairs)}

    def spelled(value: str) -> str:
        return re.sub(r"%(\w+)%", lambda key: values.get(key[1].lower(), key[0]), value)

    keys = ("Class", "AddService", "ServiceBinary", "StartType")
    details = {key: spelled(values.get(key.lower(), "")).partition(",")[0].strip() for key in keys}
    yield Build(_stem(path), "inf", path, details={k: v for k, v in details.items() if v})


def _cmake(file: Path, path: str) -> Iterator[Build]:
    variables: dict[str, list[str]] = {"CMAKE_CURRENT_SOURCE_DIR": ["."]}
    targets: dict[str, dict[str, list[str]]] = {}
    room = _MAX_CMAKE_EXPANSION

    def value(use: re.Match[str]) -> str:
        nonlocal room
        text = " ".join(variables.get(use[1], [use[0]]))
        room -= len(text)
        if room < 0:
            raise ValueError(f"its variables expand to more than {_MAX_CMAKE_EXPANSION >> 20} MiB")
        return text

    for command, text in _CMAKE_COMMAND.findall(re.sub(r"#.*", "", read_text(file))):
        text = re.sub(r"\$\{(\w+)\}", value, text)
        words = [w.strip('"') for w in text.split() if not _CMAKE_KEYWORD.fullmatch(w)]
        command, name, rest = command.lower(), "".join(words[:1]), words[1:]
        if command == "project":
            variables["PROJECT_NAME"] = [name]
        elif command == "set":
            variables[name] = rest
        elif command.endswith(("add_executable", "add_library", "add_driver")):
            targets[name] = {"target_sources": rest}
        elif name in targets:
            targets[name].setdefault(command, []).extend(rest)
    for name, given in targets.items():
        yield Build(
            name,
            "cmake",
            path,
            tuple(_beside(path, each) for each in given["target_sources"] if language_of(each)),
            tuple(given.get("target_link_libraries", ())),
            tuple(given.get("target_compile_definitions", ())),
        )


def _compile_commands(file: Path, path: str) -> Iterator[Build]:
    problems: list[Problem] = []
    builds = read_builds([file.as_posix()], problems)
    if problems:
        raise ValueError(problems[0].reason)
    folder = file.parent.as_posix().lower()
    sources = tuple(_beside(path, posixpath.relpath(source, folder)) for source in builds)
    # The front end puts its own _KERNEL_MODE first.
    defines = dict.fromkeys(define for build in builds.values() for define in build.defines[1:])
    yield Build("compile_commands", "compilation database", path, sources, (), tuple(defines))


def _descriptor(file: Path, path: str) -> Iterator[Build]:
    data: Any = read_json(file)
    try:
        modules = {str(each["Name"]): _module_kind(each) for each in data.get("Modules", ())}
        plugins = [str(each["Name"]) for each in data.get("Plugins", ()) if each.get("Enabled")]
        engine = str(data.get("EngineAssociation") or data.get("EngineVersion") or "")
    except (AttributeError, KeyError, TypeError):
        raise ValueError("its modules and plugins are not lists of named objects") from None
    details = ({"Engine": engine} if engine else {}) | modules
    kind = path.rpartition(".")[2].lower()
    yield Build(_stem(path), kind, path, depends=(*modules, *plugins), details=details)


def _module_kind(module: dict[str, Any]) -> str:
    return f"{module.get('Type', 'Runtime')}, {module.get('LoadingPhase', 'Default')}"


def _unreal_rules(file: Path, path: str) -> Iterator[Build]:
    code = CText(read_text(file)).code
    rules = re.search(r"\bclass\s+\w+\s*:\s*\w+", code)
    if not rules:
        raise ValueError("it declares no rules class")

    def listed(name: str) -> tuple[str, ...]:
        calls = re.findall(_CSHARP_LIST.format(name), code)
        return tuple(dict.fromkeys(re.findall(r'"([^"\n]+)"', " ".join(calls))))

    target = re.search(r"\bType\s*=\s*TargetType\.(\w+)", code)
    yield Build(
        _stem(_stem(path)),
        "unreal module" if path.lower().endswith(".build.cs") else "unreal target",
        path,
        depends=listed("(?:Dependency|Extra|DynamicallyLoaded)ModuleNames"),
        defines=listed("Definitions"),
        details={"Type": target[1]} if target else {},
    )


_READERS: dict[str, Callable[[Path, str], Iterator[Build]]] = {
    ".sln": _solution,
    **dict.fromkeys((".vcxproj", ".csproj"), _msbuild),
    **dict.fromkeys((".inf", ".inx"), _inf),
    "cmakelists.txt": _cmake,
    "compile_commands.json": _compile_commands,
    **dict.fromkeys((".uproject", ".uplugin"), _descriptor),
    **dict.fromkeys((".build.cs", ".target.cs"), _unreal_rules),
}


def build_files(project: Project) -> dict[str, str]:
    """Each project file, with a stamp of its content."""
    index, suffixes = project.index, tuple(_READERS)
    paths = sorted(
        path for path in (*index.others, *index.files) if path.lower().endswith(suffixes)
    )
    return {path: stamp(index.root, path) for path in paths}


def stamp(root: Path, path: str) -> str:
    """As `SourceFile.stamp`; empty for a file that cannot be read."""
    return read_source(str(root / path)).stamp.hex()[:16]


def read_build_contexts(
    project: Project, stamps: dict[str, str], cache: Cache, name: str
) -> tuple[Build, ...]:
    """A broken file is named in `project.skipped`."""
    version = package_version(Path(__file__).parent)
    known: dict[tuple[str, str], list[Build] | str] = cache.get(name, version) or {}
    read = {key: known.get(key) or _read(project.index.root, key[0]) for key in stamps.items()}
    if read.keys() != known.keys():
        cache.put(name, version, read)
    spelling = {path.lower(): path for path in project.index.files}
    builds = []
    for (path, _), result in read.items():
        if isinstance(result, str):
            project.skipped[path] = result
        else:
            builds += [_with_own_sources(build, spelling) for build in result]
    return tuple(builds)


def _read(root: Path, path: str) -> list[Build] | str:
    reader = next(each for suffix, each in _READERS.items() if path.lower().endswith(suffix))
    try:
        return list(reader(root / path, path))
    except (KernforgeError, ValueError) as error:
        return f"a broken project file: {str(error).replace(str(root / path), path)}"


def _with_own_sources(build: Build, spelling: dict[str, str]) -> Build:
    """Sources as the disk spells them. Some kinds of project build their whole folder."""
    if build.kind == "unreal module" or (build.kind == "csproj" and not build.sources):
        folder = build.file[: build.file.rfind("/") + 1]
        sources = [path for path in spelling.values() if path.startswith(folder)]
    else:
        sources = [spelling[path.lower()] for path in build.sources if path.lower() in spelling]
    return evolve(build, sources=tuple(path for path in sources if path != build.file))
