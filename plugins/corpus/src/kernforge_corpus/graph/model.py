"""Builds the graph from what a pack already holds: answers, saved traces and atlas pages."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from attrs import frozen

from kernforge.errors import KernforgeError
from kernforge.files import read_text
from kernforge.output import listed
from kernforge_corpus import atlas
from kernforge_corpus.answers import cited, lint
from kernforge_corpus.canonical import catalog
from kernforge_corpus.canonical.store import Store
from kernforge_corpus.graph.requests import Scope
from kernforge_corpus.pack import AMONG, Pack
from kernforge_corpus.records import SAVED

_VALUES_A_FUNCTION = 8


@frozen
class Node:
    id: str
    type: str
    label: str
    properties: dict[str, Any]


@frozen
class Link:
    id: str
    type: str
    source: str
    target: str
    properties: dict[str, Any]


@frozen
class Holder:
    """A topic or an atlas page, with those of its functions that the pack has."""

    id: str
    label: str
    source: str
    priority: str
    status: str
    functions: tuple[cited.Cited, ...]

    @property
    def node_id(self) -> str:
        return f"{'atlas_page' if self.source == 'atlas' else 'topic'}:{self.id}"


class Holders:
    def __init__(self, pack: Pack, scope: Scope, priority: str = "", most: int = 200) -> None:
        self._pack, self._most = pack, most
        self._by_node: dict[str, Holder] = {}
        self._outdated: list[str] = []
        self.warnings: list[str] = []
        store = Store(pack)
        for each in store.select(priority):
            status = "stale" if each.stale_reasons else each.quality.status
            facts = each.manifest.topic.title, "canonical", each.priority, status
            self._add(each.id, *facts, each.evidence.functions)
        self.warnings += store.notes()
        if scope.include_lifecycle:
            self._add_saved()
        if scope.include_atlas:
            self._add_pages()
        if self._outdated:
            self.warnings.append(f"left out functions of another build in {listed(self._outdated)}")
        self.all = list(self._by_node.values())
        self.topics = [holder for holder in self.all if holder.source != "atlas"]

    def topic(self, topic_id: str) -> Holder:
        """Of a built answer, or with `include_lifecycle` of a saved evidence pack."""
        known = {holder.id: holder for holder in self.topics}
        return known[catalog.chosen(known, topic_id.removeprefix("topic:"), "graph export")]

    def _add(
        self,
        id: str,
        label: str,
        source: str,
        priority: str,
        status: str,
        found: Sequence[cited.Cited],
    ) -> None:
        real = [each for each in found if self._pack.names.get(each.ea) == each.name]
        if len(real) < len(found):
            self._outdated.append(id)
        holder = Holder(id, label or id, source, priority, status, tuple(real[: self._most]))
        self._by_node.setdefault(holder.node_id, holder)

    def _add_saved(self) -> None:
        paths = sorted(self._pack.file(SAVED).glob("*.json"))
        if not paths:
            self.warnings.append("there are no saved evidence packs: trace a lifecycle")
        for path in paths:
            try:
                evidence = cited.read(self._pack.file(path))
            except KernforgeError as error:
                self.warnings.append(str(error))
            else:
                self._add(path.stem, evidence.topic, "lifecycle", "", "", evidence.functions)

    def _add_pages(self) -> None:
        paths, names = atlas.page_paths(self._pack), self._pack.names
        if not paths:
            self.warnings.append("there are no atlas pages: generate the atlas")
        for path in paths:
            text = read_text(path)
            eas = [ea for ea in dict.fromkeys(lint.addresses_in(text)) if ea in names]
            found = [cited.Cited(ea, names[ea]) for ea in eas if names[ea] in text]
            self._add(path.stem, path.name, "atlas", "", "", found)


class Graph:
    """Nodes and links stay in the order added, so the first are those to keep in a cut."""

    def __init__(self, pack: Pack) -> None:
        self._pack = pack
        self.nodes: dict[str, Node] = {}
        self.links: dict[str, Link] = {}
        self.eas: dict[str, None] = {}

    def add_holder(self, holder: Holder, functions: Iterable[cited.Cited]) -> None:
        kind = holder.node_id.partition(":")[0]
        facts = {"source": holder.source, "priority": holder.priority, "status": holder.status}
        self._node(kind, holder.id, holder.label, **facts)
        for each in functions:
            self.eas[each.ea] = None
            function = self._node("function", each.ea, each.name, ea=each.ea)
            if kind == "atlas_page":
                self._link("atlas_page_mentions_function", holder.node_id, function)
                continue
            self._link("topic_selects_function", holder.node_id, function, role=each.role)
            if each.phase:
                phase = self._node("phase", f"{holder.id}:{each.phase}", each.phase)
                self._link("topic_has_phase", holder.node_id, phase)
                self._link("function_in_phase", function, phase)

    def add_calls(self, most: int) -> int:
        """Calls among the graph's functions. Returns how many were left out."""
        edges = self._pack.edges_among(self.eas)
        for edge in edges[:most]:
            self._link(
                "function_calls_function", f"function:{edge.src_ea}", f"function:{edge.dst_ea}"
            )
        return max(0, len(edges) - most)

    def add_details(self) -> None:
        functions = self._pack.functions(self.eas)
        for each in functions:
            for tag in each.tags:
                self._link("function_has_tag", f"function:{each.ea}", self._node("tag", tag, tag))
        for kind, column in (("import", "import_name"), ("string", "string_value")):
            query = (
                f"SELECT DISTINCT ea, {column} FROM function_{kind}s WHERE ea {AMONG} ORDER BY 1, 2"
            )
            values = defaultdict(list)
            for ea, value in self._pack.rows(query, list(self.eas)):
                values[ea].append(str(value))
            for ea, texts in values.items():
                for text in texts[:_VALUES_A_FUNCTION]:
                    node = self._node(kind, text if kind == "import" else _digest(text), text[:200])
                    self._link(f"function_references_{kind}", f"function:{ea}", node)
        for each in (each for each in functions if each.citation):
            path = each.artifacts.cleaned_pseudocode or each.artifacts.summary
            node = self._node("artifact", _digest(each.citation), each.citation, path=path)
            self._link("function_has_artifact", f"function:{each.ea}", node)

    def _node(self, kind: str, key: str, label: str, **properties: object) -> str:
        id = f"{kind}:{key}"
        self.nodes.setdefault(id, Node(id, kind, label, properties))
        return id

    def _link(self, kind: str, source: str, target: str, **properties: object) -> None:
        id = f"edge:{kind}:{_digest(f'{source} {target}')}"
        self.links.setdefault(id, Link(id, kind, source, target, properties))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:16]
