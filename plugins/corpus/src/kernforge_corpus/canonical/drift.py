"""How two packs' canonical answers differ. Functions match by name: addresses belong to a build."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from attrs import asdict, frozen

from kernforge.app import App
from kernforge.errors import KernforgeError
from kernforge.output import counted, listed
from kernforge_corpus.answers.cited import Cited, Evidence
from kernforge_corpus.canonical import catalog
from kernforge_corpus.canonical.requests import CompareRequest, DriftReportRequest
from kernforge_corpus.canonical.store import Bundle, Store
from kernforge_corpus.derived import Identity, identity
from kernforge_corpus.pack import open_pack
from kernforge_corpus.records import Result, bounded
from kernforge_corpus.sheets import Sheet
from kernforge_corpus.suggestions import quoted

SCHEMA = "kernel_corpus_canonical_drift_v1"
_CHANGES_OF_ONE_TOPIC, _CHANGES_OF_EACH = 100, 10
_NOT_DRIFT = ("same_name_different_ea", "artifact_path_pairs")


@frozen
class TopicDrift:
    """A moved address alone does not make a topic `changed`."""

    topic_id: str
    presence: str
    changed: bool
    a: dict[str, Any]
    b: dict[str, Any]
    catalog_changes: dict[str, dict[str, Any]]
    evidence_changes: dict[str, Any]


@frozen(kw_only=True)
class Drift(Result):
    schema: str = SCHEMA
    schema_version: str = SCHEMA
    labels: dict[str, str]
    pack_a: Identity
    pack_b: Identity
    source_identity: dict[str, Any]
    catalog_summary: dict[str, Any]
    topic_count: int
    changed_count: int
    returned_count: int
    topics_truncated: bool
    topics: tuple[TopicDrift, ...]


@frozen(kw_only=True)
class DriftReport(Result):
    schema_version: str = f"{SCHEMA}_report"
    pack_root_a: str
    pack_root_b: str
    topic_id: str
    markdown: str
    max_chars: int
    truncated: bool


def compare(app: App, request: CompareRequest) -> Drift:
    """Changed topics come first, so that a limit cuts the unchanged."""
    if not (request.pack_root_a and request.pack_root_b):
        raise KernforgeError("name both packs")
    a, b = Store(open_pack(app, request.pack_root_a)), Store(open_pack(app, request.pack_root_b))
    ids = _chosen(a, b, request)
    most = _CHANGES_OF_ONE_TOPIC if len(ids) == 1 else _CHANGES_OF_EACH
    topics = [_topic_drift(id, a.bundles.get(id), b.bundles.get(id), most) for id in ids]
    topics.sort(key=lambda topic: not topic.changed)
    shown = topics[: bounded(request.max_topics, 20, 200)]
    first, second = identity(a.pack), identity(b.pack)
    fields = _differences(asdict(first), asdict(second))
    labels = {"a": request.label_a, "b": request.label_b}
    return Drift(
        pack_root=first.pack_root,
        labels=labels,
        pack_a=first,
        pack_b=second,
        source_identity={
            "a": asdict(first),
            "b": asdict(second),
            "field_diffs": [{"field": name, **change} for name, change in fields.items()],
        },
        catalog_summary={
            "a_topic_count": len(a.bundles),
            "b_topic_count": len(b.bundles),
            "common_count": len(a.bundles.keys() & b.bundles.keys()),
            "missing_in_a": [id for id in ids if id not in a.bundles],
            "missing_in_b": [id for id in ids if id not in b.bundles],
        },
        topic_count=len(topics),
        changed_count=sum(topic.changed for topic in topics),
        returned_count=len(shown),
        topics_truncated=len(shown) < len(topics),
        topics=tuple(shown),
        warnings=(*_warnings(labels["a"], a, ids), *_warnings(labels["b"], b, ids)),
    )


def report(app: App, request: DriftReportRequest) -> DriftReport:
    a, b, topic = request.pack_root_a, request.pack_root_b, request.topic_id
    drift = compare(
        app, CompareRequest(pack_root_a=a, pack_root_b=b, topic_id=topic, max_topics=200)
    )
    markdown, limit = drift_sheet(drift).markdown(), bounded(request.max_chars, 30_000, 200_000)
    return DriftReport(
        pack_root=drift.pack_root,
        pack_root_a=drift.pack_a.pack_root,
        pack_root_b=drift.pack_b.pack_root,
        topic_id=request.topic_id,
        markdown=markdown[:limit],
        max_chars=limit,
        truncated=len(markdown) > limit,
        warnings=drift.warnings,
    )


def _chosen(a: Store, b: Store, request: CompareRequest) -> list[str]:
    only = request.topic_id
    only = only and catalog.chosen(a.bundles | b.bundles, only, "canonical list")
    bundles = [each for store in (a, b) for each in store.select(request.priority, request.status)]
    ordered = sorted((bundle.priority, bundle.id) for bundle in bundles)
    return list(dict.fromkeys(id for _, id in ordered if only in ("", id)))


def _warnings(label: str, store: Store, ids: list[str]) -> Iterator[str]:
    present = [store.bundles[id] for id in ids if id in store.bundles]
    if ungraded := [bundle.id for bundle in present if bundle.quality.status == "missing"]:
        yield f"{label}: no current audit of {listed(ungraded)}"
    yield from (f"{label}: {note}" for note in store.notes())


def _topic_drift(topic_id: str, a: Bundle | None, b: Bundle | None, most: int) -> TopicDrift:
    if not (a and b):
        presence = "missing_in_b" if a else "missing_in_a"
        return TopicDrift(topic_id, presence, True, _side(a), _side(b), {}, {})
    facts = _differences(_facts(a), _facts(b))
    changes = _evidence_changes(a.evidence, b.evidence)
    changed = any(fact["changed"] for fact in facts.values()) or any(
        found for kind, found in changes.items() if kind not in _NOT_DRIFT
    )
    cut: dict[str, Any] = {}
    for kind, found in changes.items():
        kept = found[: most // 3 if kind == "artifact_path_pairs" else most]  # they are long
        cut |= {kind: kept, f"{kind}_truncated": len(kept) < len(found)}
    return TopicDrift(topic_id, "both", changed, _side(a), _side(b), facts, cut)


def _side(bundle: Bundle | None) -> dict[str, Any]:
    if bundle is None:
        return {"present": False}
    heading = bundle.manifest.topic
    facts = {"priority": bundle.priority, "mode": heading.mode, "title": heading.title}
    return {
        "present": True,
        "directory": str(bundle.folder),
        **facts,
        "quality": asdict(bundle.quality),
    }


def _facts(bundle: Bundle) -> dict[str, Any]:
    heading, quality, evidence = bundle.manifest.topic, bundle.quality, bundle.evidence
    return {
        "priority": bundle.priority,
        "mode": heading.mode,
        "title": heading.title,
        "quality_status": quality.status,
        "score": quality.score,
        "validation_warning_count": quality.validation_warning_count,
        "selected_function_count": len(evidence.functions),
        "edge_count": len(evidence.edges),
        "gap_count": len(evidence.gaps),
    }


def _differences(a: Mapping[str, Any], b: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    return {name: {"a": a[name], "b": b[name], "changed": a[name] != b[name]} for name in a}


def _key(function: Cited) -> str:
    return re.sub(r"^\w+!", "", function.name.strip()).lower()


def _evidence_changes(a: Evidence, b: Evidence) -> dict[str, list[dict[str, Any]]]:
    old, new = ({_key(each): each for each in side.functions} for side in (a, b))
    pairs = [(old[key], new[key]) for key in sorted(old.keys() & new.keys())]
    old_calls, new_calls = (
        {(_key(s), _key(d)): {"src_name": s.name, "dst_name": d.name} for s, d in side.calls}
        for side in (a, b)
    )
    return {
        "functions_added": [_function(new[key]) for key in sorted(new.keys() - old.keys())],
        "functions_removed": [_function(old[key]) for key in sorted(old.keys() - new.keys())],
        "phase_assignment_changes": [
            {"name": y.name, "a_phase": x.phase, "b_phase": y.phase}
            for x, y in pairs
            if x.phase != y.phase
        ],
        "call_edges_added": [new_calls[k] for k in sorted(new_calls.keys() - old_calls.keys())],
        "call_edges_removed": [old_calls[k] for k in sorted(old_calls.keys() - new_calls.keys())],
        "same_name_different_ea": [
            {"name": y.name, "a_ea": x.ea, "b_ea": y.ea} for x, y in pairs if x.ea != y.ea
        ],
        "artifact_path_pairs": [
            {"name": y.name, "a_artifacts": [x.source], "b_artifacts": [y.source]} for x, y in pairs
        ],
    }


def _function(function: Cited) -> dict[str, Any]:
    return {
        key: getattr(function, key) for key in ("name", "ea", "phase", "role", "tags", "source")
    }


def drift_sheet(drift: Drift) -> Sheet:
    a, b = drift.labels["a"], drift.labels["b"]
    totals = f"{drift.changed_count} of {counted(drift.topic_count, 'topic')} changed."
    sheet = Sheet(f"Canonical drift from {a} to {b}", totals)
    shown = "pack_root", "target_path", "source_index_sha256", "generated_at", "function_count"
    rows = [
        (name, *(str(value)[: 16 if "sha" in name else None] for value in (d["a"], d["b"])))
        for d in drift.source_identity["field_diffs"]
        if (name := d["field"]) in shown
    ]
    sheet.table("", ("", a, b), rows)
    for topic in drift.topics:
        if topic.changed or drift.topic_count == 1:
            sheet.items(topic.topic_id, _change_lines(topic, a, b))
    hidden = drift.changed_count - drift.returned_count
    more = [f"{hidden} more changed: raise --max-topics"] if hidden > 0 else []
    diff = " ".join(
        ["kernforge corpus diff", *map(quoted, (drift.pack_a.pack_root, drift.pack_b.pack_root))]
    )
    return sheet.close([*drift.warnings, *more], diff)


def _change_lines(topic: TopicDrift, a: str, b: str) -> Iterator[str]:
    if topic.presence != "both":
        yield f"only in {a if topic.a['present'] else b}"
        return
    for name, fact in topic.catalog_changes.items():
        if fact["changed"]:
            yield f"{name.replace('_', ' ')}: {fact['a']} to {fact['b']}"
    wording = {
        "functions_added": "added {name}",
        "functions_removed": "removed {name}",
        "phase_assignment_changes": "{name} went from {a_phase} to {b_phase}",
        "call_edges_added": "new call from {src_name} to {dst_name}",
        "call_edges_removed": "lost call from {src_name} to {dst_name}",
    }
    changes = topic.evidence_changes
    for kind, words in wording.items():
        yield from (words.format_map(change) for change in changes[kind])
        if changes[f"{kind}_truncated"]:
            yield f"and more {kind.replace('_', ' ')}: --topic shows up to 100"
    if moved := [change["name"] for change in changes["same_name_different_ea"]]:
        yield f"at another address, which is no change in itself: {listed(moved, 3)}"
