"""`canonical build`: writes each topic's bundle from the pack, with no model, and audits it."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from kernforge.app import App
from kernforge.errors import KernforgeError
from kernforge.files import write_atomic
from kernforge.output import listed
from kernforge.serial import to_data, write_json
from kernforge_corpus import lifecycle, ontology
from kernforge_corpus.answers import cited, lint
from kernforge_corpus.answers.prompt import write_prompt
from kernforge_corpus.canonical import audit, catalog, drafts, selection
from kernforge_corpus.canonical.catalog import Topic
from kernforge_corpus.canonical.store import BUNDLE_SCHEMA, FILES, Store
from kernforge_corpus.derived import UnknownFormat, read_object
from kernforge_corpus.evidence import gather
from kernforge_corpus.pack import Pack
from kernforge_corpus.records import Result, now

RUN_SCHEMA = "kernel_corpus_canonical_answer_run_v1"
_TRACE_SCHEMA = "kernel_corpus_canonical_trace_v1"


@frozen(kw_only=True)
class Built(Result):
    canonical_root: str
    built: tuple[str, ...]
    kept: tuple[str, ...]
    topics: tuple[audit.Grade, ...]


def choose(
    pack: Pack, own: Mapping[str, Topic], priorities: Sequence[str], ids: Sequence[str]
) -> list[Topic]:
    """From the user's catalog if there is one, else from ours and the topics built before."""
    stored = (bundle.manifest.definition for bundle in Store(pack).bundles.values())
    known = own or {topic.id: topic for topic in stored if topic} | catalog.builtin()
    ids = [catalog.chosen(known, typed, "canonical topics") for typed in ids]
    return [
        topic
        for topic in known.values()
        if (not ids or topic.id in ids) and (not priorities or topic.priority in priorities)
    ]


def build(app: App, pack: Pack, topics: Sequence[Topic], *, force: bool = False) -> Built:
    """Without `force`, a bundle that exists is kept: someone may have edited it."""
    store = Store(pack)
    index = pack.file(store.root / "index.json")
    wanted = [topic for topic in topics if force or topic.id not in store.bundles]
    ontologies = ontology.available(app, pack)
    _refuse_newer(index, RUN_SCHEMA)
    for topic in wanted:
        _refuse_newer(_folder(store, topic) / FILES["manifest"], BUNDLE_SCHEMA)
        if topic.lifecycle and topic.lifecycle not in ontologies:
            raise KernforgeError(f"{topic.id}: there is no ontology {topic.lifecycle!r}")
    with app.progress("Answering", len(wanted)) as advance:
        for topic in wanted:
            _write_bundle(pack, _folder(store, topic), topic, ontologies.get(topic.lifecycle))
            old = store.bundles.get(topic.id)
            if old and old.priority != topic.priority:
                shutil.rmtree(old.folder)
            advance(1)
    report = audit.audit(pack)
    write_json(index, _index(pack, report))
    ids, built = {topic.id for topic in topics}, tuple(topic.id for topic in wanted)
    return Built(
        pack_root=str(pack.root),
        schema_version=RUN_SCHEMA,
        canonical_root=str(store.root),
        built=built,
        kept=tuple(topic.id for topic in topics if topic.id not in built),
        topics=tuple(grade for grade in report.topics if grade.topic_id in ids),
        warnings=report.warnings,
    )


def _folder(store: Store, topic: Topic) -> Path:
    if topic.priority not in catalog.PRIORITIES or not catalog.TOPIC_ID.fullmatch(topic.id):
        raise KernforgeError(f"a stored topic has a bad id or priority: {topic.id!r:.80}")
    return store.pack.file(store.root / topic.priority / topic.id)


def _refuse_newer(path: Path, schema: str) -> None:
    try:
        read_object(path, schema)
    except UnknownFormat:
        raise
    except KernforgeError:
        pass  # absent or damaged, which a build mends


def _write_bundle(pack: Pack, folder: Path, topic: Topic, traced: ontology.Ontology | None) -> None:
    data, trace = _traced(pack, topic, traced) if traced else _focused(pack, topic)
    evidence = cited.of(data)
    answer = drafts.answer(topic, evidence)
    validation = lint.validate(answer, evidence)
    # The manifest goes first and comes back last, so that half a bundle is never read.
    for kind in ("manifest", "quality", "quality_json"):
        with contextlib.suppress(FileNotFoundError):
            (folder / FILES[kind]).unlink()
    pages = {
        "answer": answer,
        "prompt": write_prompt(pack, evidence, topic.question, {}),
        "candidate_review": drafts.candidate_review(topic, evidence),
        "source_map": drafts.source_map(topic, evidence),
        "gaps": drafts.gaps(topic, evidence),
    }
    for kind, text in pages.items():
        write_atomic(folder / FILES[kind], text)
    heading = {key: getattr(topic, key) for key in ("id", "priority", "mode", "title", "question")}
    documents = {
        "evidence_pack": data,
        "trace": {"schema": _TRACE_SCHEMA, "canonical_topic": topic.id, **trace},
        "validation": validation,
    }
    documents["manifest"] = {
        "schema": BUNDLE_SCHEMA,
        **_stamp(pack),
        "topic": heading,
        "definition": to_data(topic),
        "files": {kind: FILES[kind] for kind in (*pages, *documents)},
        "validation": {"passed": validation.passed, "warning_count": validation.warning_count},
    }
    for kind, document in documents.items():
        write_json(folder / FILES[kind], document)


def _traced(pack: Pack, topic: Topic, base: ontology.Ontology) -> tuple[Any, dict[str, Any]]:
    seeds = tuple(dict.fromkeys((*base.seed_names, *topic.seeds)))
    data = to_data(lifecycle.trace(pack, evolve(base, seed_names=seeds), topic.max_functions))
    return data, {"canonical_mode": "lifecycle", "selected_candidates": data["candidates"]}


def _focused(pack: Pack, topic: Topic) -> tuple[Any, dict[str, Any]]:
    ranked = selection.candidates(pack, topic)
    chosen = {candidate.ea: candidate for candidate in ranked[: topic.max_functions]}
    data = to_data(gather(pack, list(chosen), topic.id))
    for function in data["functions"]:
        reasons = chosen[function["ea"]].reasons
        role = "; ".join(reasons[:3])
        function |= {"phase": "focused", "role": role, "why_selected": reasons}
    absent = [name for name in topic.seeds if not pack.named(name)]
    data["gaps"] = [*(f"Not in this pack: {name}" for name in absent), *data["gaps"]]
    if not ranked:
        data["gaps"].insert(0, "No function of this pack matches the topic")
    if rest := [candidate.name for candidate in ranked[topic.max_functions :]]:
        data["gaps"].append(f"Candidates left out for size: {listed(rest)}")
    return data, {
        "canonical_mode": "focused",
        "candidate_count": len(ranked),
        "selected_candidates": to_data(list(chosen.values())),
    }


def _stamp(pack: Pack) -> dict[str, str]:
    return {
        "created_at": now(),
        "pack_root": str(pack.root),
        "pack_generated_at": pack.text("generated_at"),
        "source_index_sha256": pack.text("source_index_sha256"),
        "target_path": pack.text("target_path"),
    }


def _index(pack: Pack, report: audit.Audit) -> dict[str, Any]:
    topics = [
        {"id": g.topic_id, "priority": g.priority, "mode": g.mode, "directory": g.directory}
        for g in report.topics
    ]
    return {"schema": RUN_SCHEMA, **_stamp(pack), "topic_count": len(topics), "topics": topics}
