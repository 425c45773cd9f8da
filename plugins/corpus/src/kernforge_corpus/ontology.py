"""Ontologies: data files that say where to start looking for each phase of an object's life."""

from __future__ import annotations

import difflib
import functools
import re
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import attrs
from attrs import evolve, field, frozen

from kernforge.errors import KernforgeError
from kernforge.rulefile import RuleFile
from kernforge_corpus.pack import MANIFEST, Pack, open_pack, pack_folder

if TYPE_CHECKING:
    from kernforge.app import App

ONTOLOGY_SCHEMA = "kernel_corpus_lifecycle_ontology_v1"
FOLDER = "ontologies"
MAX_HINTS = 1000
PHASE_TITLES = {
    "entry": "Entry",
    "allocate": "Allocation",
    "initialize": "Initialization",
    "publish": "Becoming visible",
    "notify": "Notification",
    "steady_state": "In use",
    "exit": "Exit",
    "rundown": "Rundown",
    "delete": "Deletion",
}
PHASES = tuple(PHASE_TITLES)


@frozen
class Phase:
    title: str = ""
    seed_names: tuple[str, ...] = ()
    name_terms: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    required: bool = True
    role_by_name: dict[str, str] = field(factory=dict)


_UNUSED = Phase(required=False)


@frozen
class _Phases:
    closed: ClassVar[bool] = True

    entry: Phase = _UNUSED
    allocate: Phase = _UNUSED
    initialize: Phase = _UNUSED
    publish: Phase = _UNUSED
    notify: Phase = _UNUSED
    steady_state: Phase = _UNUSED
    exit: Phase = _UNUSED
    rundown: Phase = _UNUSED
    delete: Phase = _UNUSED


@frozen(kw_only=True)
class Ontology:
    """Once read, `seed_names` includes those of every phase."""

    schema: str = ONTOLOGY_SCHEMA
    topic: str
    title: str = ""
    labels: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    seed_names: tuple[str, ...] = ()
    seed_terms: tuple[str, ...] = ()
    declared: _Phases = field(metadata={"json": "phases"})
    path: str = ""

    @property
    def phases(self) -> dict[str, Phase]:
        return attrs.asdict(self.declared, recurse=False)


@frozen
class Topic:
    topic: str
    title: str
    seeds: int
    builtin: bool
    path: str


@frozen
class Topics:
    topics: tuple[Topic, ...]


def read(path: Path) -> Ontology:
    file = RuleFile(path, Ontology)
    ontology = file.value
    if ontology.schema != ONTOLOGY_SCHEMA:
        raise file.error(f"this version reads the schema {ONTOLOGY_SCHEMA}", "schema")
    if not re.fullmatch(r"[\w-]{1,60}", ontology.topic):
        raise file.error("a topic is up to 60 letters, digits, _ and -", "topic")
    phases = ontology.phases.values()
    seeds = [name for each in phases for name in (*each.seed_names, *each.role_by_name)]
    seeds = list({name.lower(): name for name in (*seeds, *ontology.seed_names)}.values())
    hints = [*seeds, *ontology.labels, *ontology.seed_terms]
    if not hints:
        raise file.error("it needs some seed_names, labels or seed_terms to start from")
    hints += [term for each in phases for term in (*each.name_terms, *each.terms)]
    if len(hints) > MAX_HINTS or not all(0 < len(hint.strip()) <= 200 for hint in hints):
        raise file.error(f"it may have {MAX_HINTS:,} names and terms, of 1 to 200 characters")
    title = ontology.title or ontology.topic
    return evolve(ontology, title=title, seed_names=tuple(seeds), path=str(path))


@functools.cache
def builtin() -> dict[str, Ontology]:
    return {
        path.stem: read(path) for path in sorted(Path(__file__).parent.glob(f"{FOLDER}/*.json"))
    }


def own_files(app: App, pack: Pack | None) -> dict[str, Path]:
    """By topic. The workspace's outrank the personal ones, and those the pack's."""
    in_pack = sorted(pack.file(FOLDER).glob("*.json")) if pack else []
    found = {p.stem.lower(): pack.file(p) for p in in_pack} if pack else {}
    for folder in (app.home / FOLDER, app.workspace.state / FOLDER):
        found |= {path.stem.lower(): path for path in sorted(folder.glob("*.json"))}
    return found


def available(app: App, pack: Pack | None) -> dict[str, Ontology]:
    return builtin() | {topic: read(path) for topic, path in own_files(app, pack).items()}


def list_topics(app: App, pack_root: str) -> Topics:
    has_pack = pack_root or (pack_folder(app) / MANIFEST).exists()
    found = available(app, open_pack(app, pack_root) if has_pack else None)
    return Topics(
        tuple(
            Topic(topic, each.title, len(each.seed_names), each is builtin().get(topic), each.path)
            for topic, each in found.items()
        )
    )


def choose(app: App, pack: Pack, topic: str) -> Ontology:
    """`topic` may also be a label of a built-in ontology, such as "process"."""
    wanted = re.sub(r"\s+", "_", topic.strip().lower())
    own = own_files(app, pack)
    for key in (wanted, wanted.replace("-", "_")):
        if key in own:
            return read(own[key])
        for ontology in builtin().values():
            if key == ontology.topic or key in ontology.labels:
                return read(own[ontology.topic]) if ontology.topic in own else ontology
    topics = sorted({*builtin(), *own})
    close = difflib.get_close_matches(wanted[:100], topics, 1)
    hint = f"did you mean {close[0]}?" if close else f"use {', '.join(topics)}"
    problem = f"there is no lifecycle topic {topic!r:.100}" if wanted else "name a topic"
    raise KernforgeError(f"{problem}: {hint}")
