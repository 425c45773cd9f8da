"""Questions put to the knowledge graph. Its links say where to look, and prove nothing."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, islice

from attrs import frozen

from kernforge.app import App
from kernforge.serial import to_data
from kernforge_corpus import lookup
from kernforge_corpus.derived import Identity, identity
from kernforge_corpus.graph.model import Graph, Holder, Holders, Link, Node
from kernforge_corpus.graph.requests import PathsRequest, RolesRequest, Scope, TopicRequest
from kernforge_corpus.pack import open_pack
from kernforge_corpus.records import ANY_SIZE, PAGE_CHARS, Result, bounded

SCHEMA = "kernel_corpus_knowledge_graph_v1"
MAX_PATH_LENGTH = 6
_PATH_LINKS = ("topic_selects_function", "function_calls_function", "atlas_page_mentions_function")


@frozen
class SharedFunction:
    ea: str
    name: str
    topics: tuple[str, ...]


@frozen
class TopicLine:
    topic_id: str
    label: str
    source: str
    status: str
    function_count: int


@frozen
class Summary:
    node_type_counts: dict[str, int]
    edge_type_counts: dict[str, int]
    topics: tuple[TopicLine, ...]
    shared_functions: tuple[SharedFunction, ...]


@frozen(kw_only=True)
class Export(Result):
    schema: str = SCHEMA
    schema_version: str = SCHEMA
    pack: Identity
    summary: Summary
    nodes: tuple[Node, ...]
    edges: tuple[Link, ...]


@frozen(kw_only=True)
class Subgraph(Result):
    schema_version: str = f"{SCHEMA}_subgraph"
    topic_id: str
    nodes: tuple[Node, ...]
    edges: tuple[Link, ...]
    node_count: int
    edge_count: int
    nodes_truncated: bool
    edges_truncated: bool


@frozen
class Stop:
    id: str
    type: str
    label: str


@frozen
class TopicPath:
    length: int
    nodes: tuple[Stop, ...]


@frozen(kw_only=True)
class Paths(Result):
    schema_version: str = "kernel_corpus_knowledge_graph_paths_v1"
    source_topic: str
    target_topic: str
    paths: tuple[TopicPath, ...]
    path_count: int


@frozen
class Role:
    topic_id: str
    label: str
    source: str
    priority: str
    phase: str
    role: str


@frozen(kw_only=True)
class Roles(Result):
    schema_version: str = "kernel_corpus_knowledge_graph_roles_v1"
    ea: str
    name: str
    roles: tuple[Role, ...]
    role_count: int
    roles_truncated: bool


@frozen(kw_only=True)
class Shared(Result):
    function_count: int
    functions: tuple[SharedFunction, ...]


def export(app: App, scope: Scope, priority: str, max_functions: int, max_edges: int) -> Export:
    pack = open_pack(app, scope.pack_root)
    holders, graph = Holders(pack, scope, priority, bounded(max_functions, 32, 200)), Graph(pack)
    for holder in holders.all:
        graph.add_holder(holder, holder.functions)
    if left := graph.add_calls(bounded(max_edges, 5000, 50_000)):
        holders.warnings.append(f"{left:,} calls are left out for size")
    graph.add_details()
    summary = Summary(
        dict(Counter(node.type for node in graph.nodes.values())),
        dict(Counter(link.type for link in graph.links.values())),
        tuple(
            TopicLine(h.id, h.label, h.source, h.status, len(h.functions)) for h in holders.topics
        ),
        tuple(_shared(holders.topics)[:50]),
    )
    return Export(
        pack_root=str(pack.root),
        pack=identity(pack),
        summary=summary,
        nodes=tuple(graph.nodes.values()),
        edges=tuple(graph.links.values()),
        warnings=tuple(holders.warnings),
    )


def topic_graph(app: App, request: TopicRequest) -> Subgraph:
    """The topic's functions with their calls and details, then the other topics that share them."""
    pack = open_pack(app, request.pack_root)
    holders, graph = Holders(pack, request), Graph(pack)
    topic = holders.topic(request.topic_id)
    graph.add_holder(topic, topic.functions)
    graph.add_calls(len(topic.functions) ** 2)
    graph.add_details()
    for other in holders.all:
        if common := [each for each in other.functions if each.ea in graph.eas]:
            graph.add_holder(other, common)
    room = bounded(request.max_chars, PAGE_CHARS, ANY_SIZE)
    nodes = _fitting(graph, bounded(request.max_nodes, 300, 3000), room)
    links = [link for link in graph.links.values() if link.source in nodes and link.target in nodes]
    links = links[: bounded(request.max_edges, 600, 5000)]
    caution = [] if topic.status in ("", "pass") else [f"the answer's state is {topic.status}"]
    return Subgraph(
        pack_root=str(pack.root),
        topic_id=topic.id,
        nodes=tuple(nodes.values()),
        edges=tuple(links),
        node_count=len(nodes),
        edge_count=len(links),
        nodes_truncated=len(nodes) < len(graph.nodes),
        edges_truncated=len(links) < len(graph.links),
        warnings=(*caution, *holders.warnings),
    )


def _fitting(graph: Graph, most: int, room: int) -> dict[str, Node]:
    """The first nodes that fit together with their links, so that none is left unconnected."""
    rank = {id: position for position, id in enumerate(graph.nodes)}
    parts: list[list[Node | Link]] = [[node] for node in graph.nodes.values()]
    for link in graph.links.values():
        parts[max(rank[link.source], rank[link.target])].append(link)
    sizes = (len(json.dumps(to_data(part), separators=(",", ":"))) for part in parts[:most])
    count = sum(size <= room for size in accumulate(sizes))
    return dict(islice(graph.nodes.items(), max(count, 1)))


def topic_paths(app: App, request: PathsRequest) -> Paths:
    """Shortest first, through shared functions, calls in either direction, and other topics."""
    pack = open_pack(app, request.pack_root)
    holders, graph = Holders(pack, request), Graph(pack)
    source, target = holders.topic(request.source_topic), holders.topic(request.target_topic)
    for holder in holders.all:
        graph.add_holder(holder, holder.functions)
    graph.add_calls(len(graph.eas) ** 2)
    adjacent = defaultdict(list)
    for link in (link for link in graph.links.values() if link.type in _PATH_LINKS):
        adjacent[link.source].append(link.target)
        adjacent[link.target].append(link.source)
    walks = islice(
        _walks(adjacent, source.node_id, target.node_id), bounded(request.max_paths, 5, 20)
    )
    stops = {id: Stop(id, node.type, node.label) for id, node in graph.nodes.items()}
    paths = tuple(TopicPath(len(walk) - 1, tuple(stops[id] for id in walk)) for walk in walks)
    none = [] if paths else [f"no path of up to {MAX_PATH_LENGTH} steps joins them"]
    return Paths(
        pack_root=str(pack.root),
        source_topic=source.id,
        target_topic=target.id,
        paths=paths,
        path_count=len(paths),
        warnings=(*none, *holders.warnings),
    )


def _walks(adjacent: Mapping[str, list[str]], start: str, goal: str) -> Iterator[list[str]]:
    distance, frontier = {goal: 0}, {goal}
    for steps in range(1, MAX_PATH_LENGTH + 1):
        frontier = {to for node in frontier for to in adjacent[node] if to not in distance}
        distance |= dict.fromkeys(frontier, steps)

    def extend(walk: list[str], left: int) -> Iterator[list[str]]:
        if walk[-1] == goal:
            if not left:
                yield walk
            return
        onward = {to for to in adjacent[walk[-1]] if distance.get(to, left) < left} - set(walk)
        # A function with few links says more about two topics than a hub does.
        for to in sorted(onward, key=lambda node: (len(adjacent[node]), node)):
            yield from extend([*walk, to], left - 1)

    if start in distance:
        for length in range(distance[start], min(distance[start] + 1, MAX_PATH_LENGTH) + 1):
            yield from extend([start], length)


def function_roles(app: App, request: RolesRequest) -> Roles:
    pack = open_pack(app, request.pack_root)
    ea, guesses = lookup.locate(pack, request.ea_or_name)
    holders = Holders(pack, request)
    roles = [
        Role(holder.id, holder.label, holder.source, holder.priority, each.phase, each.role)
        for holder in holders.all
        for each in holder.functions
        if each.ea == ea
    ]
    shown = tuple(roles[: bounded(request.max_topics, 20, 200)])
    return Roles(
        pack_root=str(pack.root),
        ea=ea,
        name=pack.names[ea],
        roles=shown,
        role_count=len(shown),
        roles_truncated=len(shown) < len(roles),
        warnings=(*guesses, *holders.warnings),
    )


def shared_functions(app: App, scope: Scope, topic_ids: Sequence[str], limit: int) -> Shared:
    """Functions that several topics select: all of `topic_ids`, if there are any."""
    pack = open_pack(app, scope.pack_root)
    holders = Holders(pack, scope)
    wanted = {holders.topic(topic_id).id for topic_id in topic_ids}
    found = [each for each in _shared(holders.topics) if wanted.issubset(each.topics)]
    return Shared(
        pack_root=str(pack.root),
        function_count=len(found),
        functions=tuple(found[: bounded(limit, 20, 1000)]),
        warnings=tuple(holders.warnings),
    )


def _shared(topics: Sequence[Holder]) -> list[SharedFunction]:
    selectors = defaultdict(list)
    for topic in topics:
        for each in topic.functions:
            selectors[each.ea, each.name].append(topic.id)
    found = [SharedFunction(*key, tuple(ids)) for key, ids in selectors.items() if len(ids) > 1]
    return sorted(found, key=lambda each: (-len(each.topics), each.name, each.ea))
