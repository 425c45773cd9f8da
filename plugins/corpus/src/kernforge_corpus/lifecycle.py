"""Traces an object's life through a pack, as an evidence pack in nine phases."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import attrs
from attrs import frozen

from kernforge.errors import KernforgeError
from kernforge.output import listed
from kernforge_corpus import ontology as ontologies
from kernforge_corpus.candidates import SEED, Candidate, Scorer
from kernforge_corpus.evidence import MAX_FUNCTIONS, Bundle, CorpusState, corpus_gaps, save_in_pack
from kernforge_corpus.ontology import PHASE_TITLES, Ontology, Phase
from kernforge_corpus.pack import Pack, open_pack
from kernforge_corpus.records import Artifacts, Edge, Function, Result, bounded, now
from kernforge_corpus.requests import LifecycleRequest

if TYPE_CHECKING:
    from kernforge.app import App

_EXCERPT = 700


@frozen
class Excerpt:
    kind: str
    path: str
    text: str


@frozen(kw_only=True)
class Member(Candidate):
    role: str
    tags: tuple[str, ...]
    citation: str
    artifacts: Artifacts
    evidence: tuple[Excerpt, ...]
    inference_notes: tuple[str, ...]


@frozen
class TracedPhase:
    id: str
    title: str
    functions: tuple[Member, ...]


@frozen
class Parameters:
    max_seeds: int
    depth: int


@frozen
class Summary:
    selected_function_count: int
    edge_count: int
    phase_counts: dict[str, int]
    top_functions: tuple[Candidate, ...]


@frozen(kw_only=True)
class Lifecycle(Bundle):
    title: str
    ontology_schema: str
    ontology_path: str
    parameters: Parameters
    summary: Summary
    phases: tuple[TracedPhase, ...]
    candidates: tuple[Candidate, ...]
    uncertainty_notes: tuple[str, ...]


@frozen(kw_only=True)
class Traced(Result):
    topic: str
    selected_function_count: int
    edge_count: int
    max_seeds: int
    depth: int
    evidence_pack: Lifecycle


def trace_lifecycle(app: App, request: LifecycleRequest) -> Traced:
    pack = open_pack(app, request.pack_root)
    if request.ontology:
        ontology = ontologies.read(app.workspace.resolve(request.ontology))
        if request.topic and request.topic.lower() != ontology.topic.lower():
            raise KernforgeError(f"{request.ontology} is for {ontology.topic}, not {request.topic}")
    else:
        ontology = ontologies.choose(app, pack, request.topic)
    traced = trace(pack, ontology, request.max_seeds, request.depth)
    traced = save_in_pack(pack, traced, request.output_path)
    return Traced(
        pack_root=str(pack.root),
        warnings=(
            *(f"gap: {gap}" for gap in traced.gaps),
            *(f"uncertainty: {note}" for note in traced.uncertainty_notes),
        ),
        topic=traced.topic,
        selected_function_count=len(traced.candidates),
        edge_count=len(traced.edges),
        max_seeds=traced.parameters.max_seeds,
        depth=traced.parameters.depth,
        evidence_pack=traced,
    )


def trace(pack: Pack, ontology: Ontology, max_seeds: int = 32, depth: int = 2) -> Lifecycle:
    parameters = Parameters(bounded(max_seeds, 32, MAX_FUNCTIONS), bounded(depth, 2, 4))
    scorer = Scorer(pack, ontology, parameters.depth)
    ranked = scorer.ranked()
    chosen = scorer.select(ranked, parameters.max_seeds)
    functions = {each.ea: each for each in pack.functions((c.ea for c in chosen), excerpts=True)}
    edges = pack.edges_among(functions)
    phases = [
        TracedPhase(
            id,
            phase.title or PHASE_TITLES[id],
            tuple(_member(c, functions[c.ea], phase) for c in chosen if c.phase == id),
        )
        for id, phase in ontology.phases.items()
    ]
    gaps = _gaps(pack, ontology, phases, edges) + corpus_gaps(pack, list(functions.values()))
    if len(ranked) > len(chosen):
        gaps.append(f"only {len(chosen)} of {len(ranked):,} candidates are kept (max_seeds)")
    counts = {phase.id: len(phase.functions) for phase in phases}
    return Lifecycle(
        topic=ontology.topic,
        title=ontology.title,
        pack_root=str(pack.root),
        created_at=now(),
        status=CorpusState.of(pack),
        ontology_schema=ontology.schema,
        ontology_path=ontology.path,
        parameters=parameters,
        summary=Summary(len(chosen), len(edges), counts, tuple(chosen[:10])),
        phases=tuple(phases),
        candidates=tuple(chosen),
        edges=tuple(edges),
        gaps=tuple(gaps),
        uncertainty_notes=tuple(_uncertainties(phases, edges)),
    )


def _member(candidate: Candidate, function: Function, phase: Phase) -> Member:
    roles = {name.lower(): role for name, role in phase.role_by_name.items()}
    title = phase.title or PHASE_TITLES[candidate.phase]
    sure = candidate.phase_confidence >= SEED
    files, text = function.artifacts, _telling_part(function.cleaned_excerpt)
    evidence = (
        Excerpt("cleaned_excerpt", files.cleaned_pseudocode or files.raw_pseudocode, text)
        if text
        else Excerpt("summary", files.summary, "")
    )
    return Member(
        **attrs.asdict(candidate, recurse=False),
        role=roles.get(function.name.lower(), title if sure else f"Possibly {title.lower()}"),
        tags=function.tags,
        citation=function.citation,
        artifacts=files,
        evidence=(evidence,),
        inference_notes=() if sure else (f"The phase is inferred: {candidate.why_selected[-1]}.",),
    )


def _telling_part(excerpt: str) -> str:
    """Exported pseudocode opens with a banner, which would use up the space."""
    start = excerpt.find("*/") + 2 if excerpt.startswith("/*") and "*/" in excerpt else 0
    return (excerpt[start:].lstrip() or excerpt)[:_EXCERPT]


def _gaps(
    pack: Pack, ontology: Ontology, phases: Sequence[TracedPhase], edges: Sequence[Edge]
) -> list[str]:
    absent = [name for name in ontology.seed_names if not pack.named(name)]
    gaps = [f"the seed {name} is not in the pack" for name in absent]
    for traced, phase in zip(phases, ontology.phases.values(), strict=True):
        if phase.required and not traced.functions:
            gaps.append(f"no function was selected for the phase {traced.id}")
        elif phase.required and all(each.inference_notes for each in traced.functions):
            gaps.append(f"the phase {traced.id} has only inferred functions, and no seed")
    return gaps if edges else [*gaps, "no call joins any two of the selected functions"]


def _uncertainties(phases: Sequence[TracedPhase], edges: Sequence[Edge]) -> list[str]:
    members = [each for phase in phases for each in phase.functions]
    joined = {ea for edge in edges for ea in (edge.src_ea, edge.dst_ea)}
    notes = []
    if inferred := sum(bool(each.inference_notes) for each in members):
        notes.append(f"the phase of {inferred} of {len(members)} functions is inferred")
    if alone := [each.name for each in members if each.ea not in joined]:
        names = listed(alone, 8)
        notes.append(
            f"no direct call joins {names} to the rest; calls through pointers are not recorded"
        )
    return notes
