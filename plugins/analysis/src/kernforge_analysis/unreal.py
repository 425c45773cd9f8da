"""The Unreal graph: modules, reflected types, RPCs, replication, assets and config."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence

from kernforge_analysis.model import (
    Asset,
    Build,
    Cite,
    ConfigSection,
    ReflectedType,
    Replicated,
    Rpc,
    Unreal,
)
from kernforge_analysis.project import Project
from kernforge_analysis.reading.reflection import ASSET_PATH, Reflected

_DIRECTIONS = {"server": "Server", "client": "Client", "netmulticast": "NetMulticast"}
_MEMBERS = ("UFUNCTION", "UPROPERTY")
_SECTION = re.compile(r"\[([^\]]+)\]")
_KEY = re.compile(r"[-+.!]?([^\s=;][^=]*)=")


def unreal_graph(project: Project, builds: Sequence[Build]) -> Unreal:
    reflections = {path: f.reflection for path, f in project.facts.items() if f.reflection}
    modules = tuple(build for build in builds if build.kind.startswith(("unreal", "up")))
    module_of = {source: build.name for build in modules for source in build.sources}
    lifetimes = {k: v for each in reflections.values() for k, v in each.lifetimes.items()}
    accept_all = {name for each in reflections.values() for name in each.accept_all}
    types: list[ReflectedType] = []
    rpcs: list[Rpc] = []
    replicated: list[Replicated] = []
    for path, reflection in reflections.items():
        last_type = ""
        for each in reflection.declared:
            at = Cite(path, each.line, shows=each.name)
            if each.macro not in _MEMBERS:
                last_type = each.name if each.macro != "UENUM" else last_type
                module = module_of.get(path, "")
                types.append(
                    ReflectedType(each.name, each.macro, each.base, module, each.specifiers, at)
                )
            elif each.macro == "UFUNCTION":
                rpcs += _rpc(project, f"{last_type}::{each.name}", each, at, accept_all)
            else:
                replicated += _replicated(f"{last_type}::{each.name}", each, at, lifetimes)
    configs = [
        path
        for path in (project.index.others if modules else ())
        if path.lower().endswith(".ini") and "config" in path.lower().split("/")[:-1]
    ]
    named = [(path, *asset) for path, each in reflections.items() for asset in each.assets]
    return Unreal(
        modules,
        tuple(types),
        tuple(rpcs),
        tuple(replicated),
        tuple(_assets(project, modules, named, configs)) if modules else (),
        tuple(section for path in configs for section in _config(project, path, types)),
    )


def _specifiers(declared: Reflected) -> dict[str, str]:
    """The header tool ignores their letter case."""
    pairs = (each.partition("=") for each in declared.specifiers)
    return {key.lower(): value.strip('"') for key, _, value in pairs}


def _rpc(
    project: Project, name: str, declared: Reflected, at: Cite, accept_all: set[str]
) -> Iterator[Rpc]:
    def defined(suffix: str) -> Cite | None:
        numbers = project.index.named(declared.name + suffix)
        return next(
            (project.cite(n) for n in numbers if project.symbols[n].name == name + suffix), None
        )

    specifiers = _specifiers(declared)
    for word in specifiers.keys() & _DIRECTIONS.keys():
        if "withvalidation" not in specifiers:
            validation = "none"
        elif name in accept_all:
            validation = "accepts everything"
        else:
            validation = "checked" if defined("_Validate") else "missing"
        reliable = "reliable" in specifiers
        yield Rpc(name, _DIRECTIONS[word], reliable, validation, at, defined("_Implementation"))


def _replicated(
    name: str, declared: Reflected, at: Cite, lifetimes: dict[str, str]
) -> Iterator[Replicated]:
    specifiers = _specifiers(declared)
    if "replicated" in specifiers or "replicatedusing" in specifiers:
        notify = specifiers.get("replicatedusing", "")
        yield Replicated(name, notify, lifetimes.get(name, ""), name in lifetimes, at)


def _assets(
    project: Project,
    modules: Sequence[Build],
    named: list[tuple[str, str, int]],
    configs: list[str],
) -> Iterator[Asset]:
    for path in configs:
        for line, text in enumerate(project.index.text(path).split("\n"), 1):
            if not text.lstrip().startswith((";", "[")):
                named += [(path, asset[1], line) for asset in ASSET_PATH.finditer(text)]
    mounts: dict[str, list[str]] = {}
    for build in modules:
        if build.kind in ("uproject", "uplugin"):
            content = posixpath.join(posixpath.dirname(build.file), "Content")
            mounts.setdefault("Game" if build.kind == "uproject" else build.name, []).append(
                content
            )
    stored = {path.lower().rpartition(".")[0] for path in project.index.others}
    while not stored.issuperset(folders := set(map(posixpath.dirname, stored))):
        stored |= folders
    for path, asset, line in named:
        _, mount, rest = asset.split("/", 2)
        contents = [each for each in mounts.get(mount, ()) if each.lower() in stored]
        present = any(f"{each}/{rest}".lower() in stored for each in contents) if contents else None
        yield Asset(asset, present, project.cite_line(path, line))


def _config(project: Project, path: str, types: list[ReflectedType]) -> Iterator[ConfigSection]:
    # A section names its class without the prefix: /Script/Module.MyActor is AMyActor.
    bound = {f"/Script/{each.module}.{each.name[1:]}": each.name for each in types}
    sections: list[tuple[str, int, dict[str, None]]] = []
    for line, text in enumerate(project.index.text(path).split("\n"), 1):
        if heading := _SECTION.match(text.strip()):
            sections.append((heading[1], line, {}))
        elif sections and (key := _KEY.match(text.strip())):
            sections[-1][2][key[1].strip()] = None
    for name, line, keys in sections:
        yield ConfigSection(name, tuple(keys), bound.get(name, ""), Cite(path, line))
