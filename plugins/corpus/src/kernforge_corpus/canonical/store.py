"""The answers under `canonical-answers/`, whether we or the original wrote them.

The absolute paths that their manifests and index hold are never followed: a bundle is whatever
lies at `<priority>/<id>/`, so a pack can move, and cannot point a reader elsewhere.
"""

from __future__ import annotations

import hashlib
import re
from functools import cached_property
from pathlib import Path

from attrs import field, frozen

from kernforge.errors import KernforgeError
from kernforge.files import read_text
from kernforge_corpus.answers import cited
from kernforge_corpus.canonical import catalog
from kernforge_corpus.derived import read_as
from kernforge_corpus.pack import Pack
from kernforge_corpus.suggestions import command

ROOT = "canonical-answers"
BUNDLE_SCHEMA = "kernel_corpus_canonical_answer_artifact_v1"
REPORT_SCHEMA = "kernel_corpus_canonical_quality_report_v1"
STATUSES = ("pass", "degraded", "fail", "missing")
FILES = {
    "answer": "answer.md",
    "candidate_review": "candidate-review.md",
    "evidence_pack": "evidence-pack.json",
    "gaps": "gaps.md",
    "manifest": "manifest.json",
    "prompt": "prompt.md",
    "source_map": "source-map.md",
    "trace": "trace.json",
    "validation": "validation.json",
    "quality": "quality.md",
    "quality_json": "quality.json",
}


@frozen
class Quality:
    """`missing` means that no audit has graded the answer."""

    status: str = "missing"
    score: int = 0
    validation_warning_count: int = 0
    selected_function_count: int = 0
    edge_count: int = 0
    gap_count: int = 0


@frozen
class _Graded(Quality):
    topic_id: str = ""
    answer_sha256: str = ""


@frozen
class _Report:
    topics: tuple[_Graded, ...] = ()


@frozen
class Heading:
    mode: str = ""
    title: str = ""
    question: str = ""


@frozen
class Manifest:
    """`definition` is the topic as it was when built. The original does not record it."""

    topic: Heading = field(factory=Heading)
    source_index_sha256: str = ""
    pack_generated_at: str = ""
    definition: catalog.Topic | None = None


@frozen
class Summary:
    topic_id: str
    priority: str
    mode: str
    title: str
    question: str
    directory: str
    paths: dict[str, str]
    major_functions: tuple[str, ...]
    source_index_sha256: str
    pack_generated_at: str
    stale: bool
    quality: Quality


class Bundle:
    def __init__(self, store: Store, folder: Path) -> None:
        self._store = store
        self.folder, self.id, self.priority = folder, folder.name, folder.parent.name
        self.manifest = read_as(self.path("manifest"), Manifest, BUNDLE_SCHEMA)

    def path(self, kind: str) -> Path:
        path = self.folder / FILES[kind]
        return self._store.pack.file(path) if path.is_symlink() else path

    @property
    def topic(self) -> catalog.Topic:
        heading = self.manifest.topic
        bare = catalog.Topic(self.id, heading.title, heading.question, self.priority)
        return self.manifest.definition or catalog.builtin().get(self.id, bare)

    @cached_property
    def stale_reasons(self) -> list[str]:
        pack, manifest = self._store.pack, self.manifest
        if manifest.source_index_sha256 != pack.text("source_index_sha256"):
            return ["it was built from another corpus"]
        if manifest.pack_generated_at != pack.text("generated_at"):
            return ["the pack was rebuilt after it"]
        return []

    @cached_property
    def evidence(self) -> cited.Evidence:
        """Empty, with a warning in the store, if its file cannot be read."""
        try:
            return cited.read(self.path("evidence_pack"))
        except KernforgeError as error:
            self._store.warnings.append(str(error))
            return cited.Evidence()

    @cached_property
    def answer_sha256(self) -> str:
        """Of the text less its folders, which relocation changes in the original's answers."""
        try:
            text = read_text(self.path("answer")).replace("\\", "/")
        except KernforgeError:
            return ""
        portable = re.sub(r"`[^`\n]*/functions/", "`functions/", text.strip())
        return hashlib.sha256(portable.encode("utf-8", "replace")).hexdigest()

    @cached_property
    def quality(self) -> Quality:
        try:
            own = self.path("quality_json")
            graded = read_as(own, _Graded) if own.exists() else self._store.reported.get(self.id)
        except KernforgeError as error:
            self._store.warnings.append(str(error))
            return Quality()
        if graded is None or graded.status not in STATUSES:
            return Quality()
        if graded.answer_sha256 not in ("", self.answer_sha256):
            self._store.warnings.append(f"{self.id}: answer.md changed after its audit")
            return Quality()
        counts = graded.selected_function_count, graded.edge_count, graded.gap_count
        return Quality(graded.status, graded.score, graded.validation_warning_count, *counts)

    def summary(self) -> Summary:
        heading = self.manifest.topic
        return Summary(
            topic_id=self.id,
            priority=self.priority,
            mode=heading.mode,
            title=heading.title,
            question=heading.question,
            directory=str(self.folder),
            paths={kind: str(self.folder / name) for kind, name in FILES.items()},
            major_functions=tuple(each.name for each in self.major_functions),
            source_index_sha256=self.manifest.source_index_sha256,
            pack_generated_at=self.manifest.pack_generated_at,
            stale=bool(self.stale_reasons),
            quality=self.quality,
        )

    @property
    def major_functions(self) -> list[cited.Cited]:
        seeds = self.topic.seeds
        return sorted(self.evidence.functions, key=lambda each: each.name not in seeds)[:12]


class Store:
    """`bundles` is in order of priority, then id. What could not be read is in `warnings`."""

    def __init__(self, pack: Pack) -> None:
        self.pack = pack
        self.root = pack.file(ROOT)
        self.warnings: list[str] = []
        self.bundles: dict[str, Bundle] = {}
        for folder in sorted(self.root.glob("P[012]/*")):
            if folder.is_dir() and catalog.TOPIC_ID.fullmatch(folder.name):
                self._add(folder)
        if not self.bundles:
            self.warnings.append(f"{self.root} holds no answers: run `{self.build_command()}`")

    def _add(self, folder: Path) -> None:
        try:
            if folder.resolve() != folder:
                raise KernforgeError(f"{folder} is a link")
            if folder.name in self.bundles:
                raise KernforgeError(f"{folder} repeats a topic of a higher priority")
            self.bundles[folder.name] = Bundle(self, folder)
        except KernforgeError as error:
            self.warnings.append(f"skipped {folder.name}: {error}")

    @cached_property
    def reported(self) -> dict[str, _Graded]:
        path = self.pack.file(self.root / "quality-report.json")
        graded = read_as(path, _Report, REPORT_SCHEMA).topics if path.exists() else ()
        return {each.topic_id: each for each in graded}

    def get(self, topic_id: str) -> Bundle:
        if topic_id in catalog.builtin() and topic_id not in self.bundles:
            build = self.build_command("--topic", topic_id)
            raise KernforgeError(f"this pack has no readable answer for {topic_id}: run `{build}`")
        return self.bundles[catalog.chosen(self.bundles, topic_id, "canonical list")]

    def select(self, priority: str = "", status: str = "", mode: str = "") -> list[Bundle]:
        """An empty filter takes all."""
        return [
            bundle
            for bundle in self.bundles.values()
            if priority in ("", bundle.priority)
            and mode in ("", bundle.manifest.topic.mode)
            and (not status or status == bundle.quality.status)
        ]

    def notes(self) -> tuple[str, ...]:
        """The warnings so far, and one for stale answers."""
        stale = sum(bool(bundle.stale_reasons) for bundle in self.bundles.values())
        rebuild = self.build_command("--force")
        extra = [f"{stale} of the answers predate this pack: run `{rebuild}`"] if stale else []
        return tuple(dict.fromkeys([*self.warnings, *extra]))

    def build_command(self, *options: str) -> str:
        return command(self.pack.root, "canonical", "build", *options)
