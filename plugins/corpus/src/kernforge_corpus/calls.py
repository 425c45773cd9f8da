"""Walks the call graph: a function's neighbours, and paths between two functions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice, starmap
from typing import TYPE_CHECKING

from attrs import frozen

from kernforge_corpus import lookup, search
from kernforge_corpus.callgraph import Graph
from kernforge_corpus.pack import Pack, open_pack
from kernforge_corpus.records import Edge, Function, Page, Result, bounded
from kernforge_corpus.requests import Direction, NeighborsRequest, PathsRequest

if TYPE_CHECKING:
    from kernforge.app import App


EDGES_PER_NODE = 5
_EDGE_CHARS = 70


@frozen(kw_only=True)
class Node(Function):
    depth: int


@frozen(kw_only=True)
class Neighbors(Page):
    """The root is the first node. An edge joins a node to one on this page or an earlier one."""

    root_ea: str
    direction: Direction
    depth: int
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
    edges_truncated: bool
    gaps: tuple[str, ...]


@frozen
class Step:
    ea: str
    name: str
    citation: str


@frozen
class CallPath:
    length: int
    functions: tuple[Step, ...]


@frozen(kw_only=True)
class Paths(Result):
    """Shortest first. `truncated` says that there are more within `max_depth`."""

    source: Step
    target: Step
    max_depth: int
    paths: tuple[CallPath, ...]
    truncated: bool


def get_neighbors(app: App, request: NeighborsRequest) -> Neighbors:
    pack = open_pack(app, request.pack_root)
    root, warnings = lookup.locate(pack, request.ea)
    depth, graph = bounded(request.depth, 1, 3), pack.graph
    sides = ("callees", "callers") if request.direction == "both" else (request.direction,)
    reached = _spread(root, [getattr(graph, side) for side in sides], depth)
    depths = dict(islice(reached, request.start + request.size))
    seen = list(depths)
    total = _count(pack, root, sides, depth)
    nodes, spare = _nodes(pack, {ea: depths[ea] for ea in seen[request.start :]}, request.room)
    edges = _edges(graph, seen[: request.start + len(nodes)], request.start)
    most = min(EDGES_PER_NODE * len(nodes), max(spare // _EDGE_CHARS, 0))
    return Neighbors(
        pack_root=str(pack.root),
        warnings=warnings,
        root_ea=root,
        direction=request.direction,
        depth=depth,
        nodes=nodes,
        edges=tuple(starmap(Edge, edges[:most])),
        edges_truncated=len(edges) > most,
        gaps=tuple(unindexed_gaps(pack, [node.ea for node in nodes])),
        total=total,
        limit=request.size,
        offset=request.start,
        next_offset=request.following(len(nodes), total),
    )


def _nodes(pack: Pack, depths: Mapping[str, int], room: int) -> tuple[tuple[Node, ...], int]:
    """The first that fit with two edges each, but at least one; and the room that they leave."""
    nodes: list[Node] = []
    for ea, facts in pack.facts(depths).items():
        depth = depths[ea]
        node = Node(*facts, "", ("neighbor",) if depth else ("root",), depth=depth)
        size = node.json_size()
        if nodes and room - size < 2 * _EDGE_CHARS * (len(nodes) + 1):
            break
        nodes.append(node)
        room -= size
    return tuple(nodes), room


def _spread(
    root: str, sides: Sequence[Mapping[str, Sequence[str]]], depth: int
) -> Iterator[tuple[str, int]]:
    """Each function within `depth` of the root and its distance, nearest first."""
    yield root, 0
    found, level = {root}, [root]
    for distance in range(1, depth + 1):
        previous, level = level, []
        for other in chain.from_iterable(side[ea] for ea in previous for side in sides):
            if other not in found:
                found.add(other)
                level.append(other)
                yield other, distance


def _count(pack: Pack, root: str, sides: Sequence[str], depth: int) -> int:
    """Two calls from anywhere is thousands of functions, which bitsets count without a walk."""
    index = search.index_of(pack)
    inner = dict(_spread(root, [getattr(pack.graph, side) for side in sides], depth - 1))
    return (index.of(inner) | index.beside(inner, sides)).bit_count()


def _edges(graph: Graph, seen: Sequence[str], start: int) -> list[tuple[str, str]]:
    """Those nearest the root come first, so that a cut list still joins up the nodes."""
    rank = {ea: position for position, ea in enumerate(seen)}
    ranked = [
        (position if position < other else other, position, other)
        for position, source in enumerate(seen)
        for other in map(rank.get, graph.callees[source])
        if other is not None and (position >= start or other >= start)
    ]
    return [(seen[source], seen[target]) for _, source, target in sorted(ranked)]


def unindexed_gaps(pack: Pack, eas: Sequence[str], most: int = 20) -> list[str]:
    unindexed = pack.graph.unindexed
    pairs = [(ea, other) for ea in eas for other in unindexed.get(ea, ())]
    gaps = [
        f"{pack.names[ea]} has a call to or from {other}, which the corpus has no record of"
        for ea, other in pairs[:most]
    ]
    if rest := len(pairs[most:]):
        gaps.append(f"{rest} more calls involve functions that the corpus has no record of")
    return gaps


def find_call_paths(app: App, request: PathsRequest) -> Paths:
    pack = open_pack(app, request.pack_root)
    source, warnings = lookup.locate(pack, request.source)
    target, more_warnings = lookup.locate(pack, request.target)
    depth, most = bounded(request.max_depth, 8, 32), bounded(request.max_paths, 5, 50)
    walk = _Walk(pack.graph, target, depth)
    found = list(islice(walk.paths(source), most + 1))
    functions = pack.functions(chain((source, target), *found))
    steps = {each.ea: Step(each.ea, each.name, each.citation) for each in functions}
    warnings += more_warnings
    if not found:
        warnings += ("only direct calls are recorded: a path may go through a function pointer",)
    return Paths(
        pack_root=str(pack.root),
        warnings=warnings,
        source=steps[source],
        target=steps[target],
        max_depth=depth,
        paths=tuple(CallPath(len(p) - 1, tuple(steps[ea] for ea in p)) for p in found[:most]),
        truncated=len(found) > most or walk.budget <= 0,
    )


class _Walk:
    """Loop-free paths by rising length. Knowing each distance to the target prunes dead ends."""

    def __init__(self, graph: Graph, target: str, depth: int) -> None:
        self._callees, self._target, self._depth = graph.callees, target, depth
        self._left = dict(_spread(target, [graph.callers], depth))
        self.budget = 200_000  # cycles can still hold a great many fruitless detours

    def paths(self, source: str) -> Iterator[tuple[str, ...]]:
        for length in range(self._left.get(source, self._depth + 1), self._depth + 1):
            yield from self._extend((source,), length)

    def _extend(self, path: tuple[str, ...], calls: int) -> Iterator[tuple[str, ...]]:
        if path[-1] == self._target:
            if calls == 0:
                yield path
            return
        for callee in self._callees[path[-1]]:
            self.budget -= 1
            if self.budget > 0 and self._left.get(callee, calls) < calls and callee not in path:
                yield from self._extend((*path, callee), calls - 1)
