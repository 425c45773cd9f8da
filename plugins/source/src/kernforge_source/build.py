"""Defines and include folders from `.vcxproj` and `compile_commands.json`. Nothing is built."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from kernforge import KernforgeError
from kernforge.files import read_text
from kernforge.serial import read_json
from kernforge_source.problems import Problem

_OTHER_BUILDS = re.compile(r"==\s*'[^']*(?:debug|checked|win32|x86|arm)", re.IGNORECASE)
_CONFIGURATION = re.compile(r"'\$\(Configuration\)[^']*'\s*==\s*'([^'|]+)")
_OWN_FOLDER = re.compile(r"\$\((?:MSBuildProjectDirectory|MSBuildThisFileDirectory|ProjectDir)\)")
_ARGUMENT = re.compile(r'(?:\\"|[^\s"]|"(?:\\"|[^"])*")+')


class Build(NamedTuple):
    """How one file is compiled. `project` is the build file that says so, if any."""

    defines: tuple[str, ...] = ("_KERNEL_MODE",)
    directories: tuple[str, ...] = ()
    project: str = ""


def read_builds(build_files: Sequence[str], problems: list[Problem]) -> dict[str, Build]:
    """Builds by lower-case source path. A compilation database overrides a project."""
    builds: dict[str, Build] = {}
    for path in sorted(build_files, key=lambda path: not path.lower().endswith(".json")):
        reader = _compile_commands if path.lower().endswith(".json") else _project
        try:
            for source, build in reader(path):
                builds.setdefault(source.lower(), build)
        except KernforgeError as error:
            problems.append(Problem(path, 0, "", f"its settings were not used: {error}"))
        except (KeyError, TypeError, AttributeError):
            problems.append(Problem(path, 0, "", "it is not a compilation database"))
    return builds


def read_project(path: Path) -> ElementTree.Element:
    """An MSBuild file. Entities are refused: none has any, and they can expand without end."""
    text = read_text(path).lstrip()
    if "<!ENTITY" in text:
        raise KernforgeError("it declares XML entities")
    try:
        return ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise KernforgeError(str(error)) from None


def _joined(folder: str, path: str) -> str:
    path = path.strip().replace("\\", "/")
    return posixpath.normpath(path if path[1:2] == ":" else posixpath.join(folder, path))


def _release_x64(root: ElementTree.Element) -> Iterator[tuple[str, ElementTree.Element, str]]:
    """Each element that an x64 release build uses: its tag, itself, and its one configuration."""
    pending = [(root, "")]
    while pending:
        element, configuration = pending.pop()
        condition = element.get("Condition", "")
        if not _OTHER_BUILDS.search(condition):
            named = _CONFIGURATION.search(condition)
            configuration = named[1] if named else configuration
            yield element.tag.rpartition("}")[2], element, configuration
            if not element.tag.endswith(("ResourceCompile", "Midl")):
                pending += [(child, configuration) for child in reversed(element)]


def _project(path: str) -> Iterator[tuple[str, Build]]:
    folder = posixpath.dirname(path)
    defines: dict[str, list[str]] = {"": []}
    directories: dict[str, None] = {}
    sources = []
    kernel = True
    for tag, element, configuration in _release_x64(read_project(Path(path))):
        own = defines.setdefault(configuration, [])
        items = [item.strip() for item in _OWN_FOLDER.sub("./", element.text or "").split(";")]
        items = [item for item in items if item and "$(" not in item and "%(" not in item]
        if tag == "PreprocessorDefinitions":
            own += items
        elif tag in ("AdditionalIncludeDirectories", "IncludePath"):
            directories.update(dict.fromkeys(_joined(folder, item) for item in items))
        elif tag == "PlatformToolset" and items:
            kernel = "KernelMode" in items[0]
        elif tag == "ClCompile":
            sources += [
                _joined(folder, each) for each in element.get("Include", "").split(";") if each
            ]
    # With no plain Release, we cannot know which configuration ships: take what most define.
    always = defines.pop("")
    chosen = [defines["Release"]] if "Release" in defines else list(defines.values())
    votes = Counter(name for own in chosen for name in dict.fromkeys(own))
    always += [name for name, count in votes.items() if 2 * count > len(chosen)]
    shared = tuple(dict.fromkeys(["_KERNEL_MODE", *always] if kernel else always))
    return ((source, Build(shared, tuple(directories), path)) for source in sources)


def _compile_commands(path: str) -> Iterator[tuple[str, Build]]:
    for entry in read_json(Path(path)):
        folder = _joined(posixpath.dirname(path), entry.get("directory", "."))
        words = entry.get("arguments") or [
            re.sub(r'\\(")|"', r"\1", word) for word in _ARGUMENT.findall(entry["command"])
        ]
        options: dict[str, list[str]] = {"D": ["_KERNEL_MODE"], "I": []}
        for word, following in zip(words, [*words[1:], ""], strict=True):
            if word[:2] in ("-D", "/D", "-I", "/I"):
                options[word[1]].append(word[2:] or following)
        directories = tuple(_joined(folder, each) for each in options["I"])
        yield _joined(folder, entry["file"]), Build(tuple(options["D"]), directories)
