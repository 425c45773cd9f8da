"""Subsystems: the communities of the graph of files, weighted by the calls between them."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from kernforge_analysis.entries import Entries
from kernforge_analysis.knowledge import roles_that_are
from kernforge_analysis.model import Subsystem, Unreal
from kernforge_analysis.project import Project
from kernforge_source.cache import Cache, digest

_HUBS = 3
_CALL_FOCUS = {
    "memory": "security_memory",
    "privileged": "security_driver",
    "handle": "security_handles",
    "rpc": "security_rpc",
    "telemetry": "telemetry",
}
_ROLE_FOCUS = {
    **dict.fromkeys(roles_that_are("startup"), "startup"),
    **dict.fromkeys(("ioctl-handler", "device-control", "wdf-device-control"), "security_ioctl"),
    **dict.fromkeys(("server-rpc", "client-rpc", "replication-notify"), "unreal_network"),
    "tick": "unreal_gameplay",
}
_BASE_FOCUS = {"Widget": "unreal_ui", "Abilit": "unreal_ability", "Attribute": "unreal_ability"}

_Weights = dict[tuple[str, str], int]


def subsystems(
    project: Project, entries: Entries, unreal: Unreal, cache: Cache, name: str
) -> tuple[Subsystem, ...]:
    calls = Counter(
        (project.symbols[caller].file, project.symbols[callee].file)
        for caller, callees in enumerate(project.edges)
        for callee in callees
    )
    groups = _with_loose_files(_communities(calls, cache, name), project.index.files)
    lines = {path: file.lines for path, file in project.index.files.items()}
    groups.sort(key=lambda files: (-sum(map(lines.__getitem__, files)), files))
    names = _names(groups, lines)
    home = {path: name for name, files in zip(names, groups, strict=True) for path in files}
    uses: dict[str, Counter[str]] = {name: Counter() for name in names}
    for (source, target), count in calls.items():
        if home[source] != home[target]:
            uses[home[source]][home[target]] += count
    focus = _focus(project, entries, unreal)
    return tuple(
        Subsystem(
            name,
            tuple(files),
            sum(lines[path] for path in files),
            tuple(map(project.cite, _hubs(project, files))),
            tuple(sorted({word for path in files for word in focus.get(path, ())})),
            dict(uses[name].most_common()),
            digest([[each.digest for each in project.index.files[p].definitions] for p in files]),
        )
        for name, files in zip(names, groups, strict=True)
    )


def _communities(calls: Mapping[tuple[str, str], int], cache: Cache, name: str) -> list[list[str]]:
    """Each connected part is divided alone, so that an edit in one leaves the others be."""
    known: dict[str, list[list[str]]] = cache.get(name, "louvain") or {}
    parts = {digest(weights): weights for weights in _connected_parts(calls)}
    found = {key: known.get(key) or _louvain(weights) for key, weights in parts.items()}
    if found.keys() != known.keys():
        cache.put(name, "louvain", found)
    return [list(files) for groups in found.values() for files in groups]


def _connected_parts(calls: Mapping[tuple[str, str], int]) -> Iterable[_Weights]:
    leader: dict[str, str] = {}

    def find(path: str) -> str:
        while leader.setdefault(path, path) != path:
            leader[path] = leader[leader[path]]
            path = leader[path]
        return path

    between = sorted(pair for pair in calls if pair[0] != pair[1])
    for source, target in between:
        leader[find(source)] = find(target)
    parts: dict[str, _Weights] = {}
    for pair in between:
        weights = parts.setdefault(find(pair[0]), {})
        key = min(pair), max(pair)
        weights[key] = weights.get(key, 0) + calls[pair]
    return parts.values()


def _louvain(weights: _Weights) -> list[list[str]]:
    import networkx

    # Numbers, not names: the order of a set of strings changes from run to run.
    paths = sorted({path for pair in weights for path in pair})
    number = {path: position for position, path in enumerate(paths)}
    graph = networkx.Graph()
    graph.add_weighted_edges_from((number[a], number[b], w) for (a, b), w in weights.items())
    communities = networkx.community.louvain_communities(graph, seed=0)
    return [[paths[each] for each in sorted(members)] for members in communities]


def _with_loose_files(groups: list[list[str]], paths: Iterable[str]) -> list[list[str]]:
    """A file with no calls joins its namesake's subsystem, or else its folder's."""
    placed = {path for files in groups for path in files}
    by_stem: dict[tuple[str, str], list[str]] = {}
    by_folder: dict[str, list[str]] = {}
    for files in sorted(groups, key=len):
        for path in files:
            by_stem[_namesake(path)] = by_folder[posixpath.dirname(path)] = files
    for path in paths:
        if path not in placed:
            folder = posixpath.dirname(path)
            group = by_stem.get(_namesake(path)) or by_folder.get(folder)
            if group is None:
                groups.append(group := by_folder.setdefault(folder, []))
            by_stem.setdefault(_namesake(path), group)
            group.append(path)
    return [sorted(files) for files in groups]


def _namesake(path: str) -> tuple[str, str]:
    """What a header shares with its source file, in a mirrored folder too."""
    *folders, name = path.lower().split("/")
    mirrors = ("public", "private", "classes", "inc", "include", "src")
    return "/".join(each for each in folders if each not in mirrors), name.rpartition(".")[0]


def _names(groups: Sequence[list[str]], lines: Mapping[str, int]) -> list[str]:
    """The folder with most of its code, and its largest file where that is not enough."""
    largest = []
    for files in groups:
        folders: Counter[str] = Counter()
        for path in files:
            folders[posixpath.dirname(path)] += lines[path]
        main = folders.most_common(1)[0][0]
        largest.append(
            max((p for p in files if posixpath.dirname(p) == main), key=lines.__getitem__)
        )
    counts = Counter(map(posixpath.dirname, largest))
    return [
        folder if folder and counts[folder] == 1 else f"{folder} ({name})" if folder else name
        for folder, name in map(posixpath.split, largest)
    ]


def _hubs(project: Project, files: list[str]) -> list[int]:
    numbers = (n for path in files for n in project.index.in_file(path))
    degree = {n: len(project.edges[n]) + len(project.incoming[n]) for n in numbers}
    return [n for n in sorted(degree, key=lambda n: -degree[n])[:_HUBS] if degree[n]]


def _focus(project: Project, entries: Entries, unreal: Unreal) -> dict[str, set[str]]:
    pairs: list[tuple[str, str | None]] = [(each.at.file, "asset_config") for each in unreal.assets]
    pairs += [(each.file, "build_context") for each in unreal.modules]
    for entry in entries.all():
        pairs.append((entry.at.file, _ROLE_FOCUS.get(entry.role)))
        if entry.registered and entry.registered.function and entry.role != "reads-input":
            pairs.append((entry.registered.file, "callback_registration"))
    for number, calls in project.notable.items():
        pairs += [(project.symbols[number].file, _CALL_FOCUS.get(label)) for label in calls]
    for each in unreal.types:
        pairs += [(each.at.file, word) for part, word in _BASE_FOCUS.items() if part in each.base]
    focus: dict[str, set[str]] = {}
    for path, word in pairs:
        if word:
            focus.setdefault(path, set()).add(word)
    return focus
