"""Turns a question into the calls that would answer it. It drafts nothing and writes nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from attrs import frozen

from kernforge.app import App
from kernforge.output import listed
from kernforge_corpus import atlas, ontology
from kernforge_corpus.answers import lint, prompt, routing
from kernforge_corpus.answers.requests import PlanRequest
from kernforge_corpus.canonical import catalog
from kernforge_corpus.canonical.catalog import Topic
from kernforge_corpus.canonical.store import Bundle, Quality, Store
from kernforge_corpus.names import words
from kernforge_corpus.pack import Pack, open_pack
from kernforge_corpus.records import Result, bounded
from kernforge_corpus.sheets import Sheet
from kernforge_corpus.suggestions import command

SCHEMA = "kernel_corpus_answer_plan_v1"
_SHARE_OF_BEST = 0.5
_MAX_FUNCTIONS = 12
_READ_FUNCTIONS = 5
_API_NAME = re.compile(r"[A-Z][a-z]{1,4}(?:[A-Z][a-z0-9]+){2,}\w*")
_READING = {
    "canonical_first": "Start from this prepared answer.",
    "only_with_caveats": "Read it, and say that it is degraded.",
}
_POLICIES = {
    "pass": "canonical_first",
    "degraded": "only_with_caveats",
    "fail": "retrieval_hint_only",
    "missing": "retrieval_hint_only",
}
_STOP_CONDITIONS = (
    "Validation fails: rebuild the pack, or say that it is stale.",
    "Live evidence contradicts a canonical answer: follow the live evidence.",
    "No function supports a claim: report a gap, and do not fill it from memory.",
)


@frozen
class Candidate:
    topic_id: str
    priority: str
    mode: str
    title: str
    route_score: float
    match_reasons: tuple[str, ...]
    quality: Quality
    stale: bool
    use_policy: str
    major_functions: tuple[str, ...]


@frozen
class Routing:
    terms: tuple[str, ...]
    lifecycle_topics: tuple[str, ...]
    atlas_pages: tuple[str, ...]
    subsystem_tags: tuple[str, ...]
    function_names: tuple[str, ...]


@frozen
class Step:
    order: int
    mcp_tool: str
    purpose: str
    arguments: dict[str, Any]
    fallback_cli: str


@frozen
class Call:
    tool: str
    arguments: dict[str, Any]
    use: str


@frozen(kw_only=True)
class Plan(Result):
    schema: str = SCHEMA
    schema_version: str = SCHEMA
    question: str
    pack_freshness: dict[str, Any]
    routing: Routing
    canonical_candidates: tuple[Candidate, ...]
    excluded_canonical_candidates: tuple[Candidate, ...]
    canonical_candidates_truncated: bool
    live_retrieval_steps: tuple[Step, ...]
    recommended_mcp_calls: tuple[Call, ...]
    citation_contract: dict[str, tuple[str, ...]]
    final_answer_outline: tuple[str, ...] = prompt.OUTLINE
    stop_conditions: tuple[str, ...] = _STOP_CONDITIONS


def plan(app: App, request: PlanRequest) -> Plan:
    question = routing.Question(request.question)
    pack = open_pack(app, request.pack_root)
    store, limit = Store(pack), bounded(request.max_topics, 5, 20)
    topics = catalog.builtin() | {id: bundle.topic for id, bundle in store.bundles.items()}
    routes = [route for route in routing.rank(question, topics, {}) if route.is_firm]
    routes = [route for route in routes if route.score >= _SHARE_OF_BEST * routes[0].score]
    found = [_candidate(pack, r, topics[r.topic_id], store.bundles.get(r.topic_id)) for r in routes]
    usable = ("pass", "degraded") if request.allow_degraded else ("pass",)
    selected = [each for each in found if each.quality.status in usable and not each.stale]
    excluded = [each for each in found if each not in selected]
    named = _named(pack, question)
    leading = [topics[route.topic_id] for route in routes[:2]]
    hints = _hints(pack, question, leading, named, ontology.available(app, pack))
    steps = [Step(n, *step) for n, step in enumerate(_steps(pack, hints, named, leading), 1)]
    calls = [Call(step.mcp_tool, step.arguments, step.purpose) for step in steps]
    calls[1:1] = [
        Call("get_canonical_answer", {"topic_id": each.topic_id}, _READING[each.use_policy])
        for each in selected[:limit]
    ]
    return Plan(
        pack_root=str(pack.root),
        question=request.question,
        pack_freshness=_freshness(pack),
        routing=hints,
        canonical_candidates=tuple(selected[:limit]),
        excluded_canonical_candidates=tuple(excluded[:limit]),
        canonical_candidates_truncated=max(len(selected), len(excluded)) > limit,
        live_retrieval_steps=tuple(steps),
        recommended_mcp_calls=tuple(calls),
        citation_contract={"required": prompt.REQUIRED, "forbidden": prompt.FORBIDDEN},
        warnings=(*store.notes(), *_warnings(pack, question, found, request.allow_degraded)),
    )


def _candidate(pack: Pack, route: routing.Route, topic: Topic, bundle: Bundle | None) -> Candidate:
    quality, stale = (bundle.quality, bool(bundle.stale_reasons)) if bundle else (Quality(), False)
    names = [each.name for each in bundle.major_functions] if bundle else topic.seeds
    return Candidate(
        topic_id=topic.id,
        priority=topic.priority,
        mode=topic.mode,
        title=topic.title,
        route_score=route.score,
        match_reasons=route.fields,
        quality=quality,
        stale=stale,
        use_policy="rebuild_before_use" if stale else _POLICIES[quality.status],
        major_functions=tuple(name for name in names if pack.named(name)),
    )


def _named(pack: Pack, question: routing.Question) -> list[str]:
    """The addresses of the functions that the question gives by name or address."""
    eas = [ea for term in question.terms for ea in pack.named(term)[:1]]
    eas += [ea for ea in lint.addresses_in(question.english) if ea in pack.names]
    return list(dict.fromkeys(eas))[:_MAX_FUNCTIONS]


def _hints(
    pack: Pack,
    question: routing.Question,
    topics: Sequence[Topic],
    named: Sequence[str],
    ontologies: Mapping[str, ontology.Ontology],
) -> Routing:
    lifecycles = [topic.lifecycle for topic in topics if topic.lifecycle in ontologies]
    for name, each in ontologies.items():
        # Our own ontologies have topics, which route better, unless none of them matched.
        may_match = name not in ontology.builtin() or (question.is_about_lifecycle and not topics)
        if may_match and any(question.closeness(label) == 1 for label in (name, *each.labels)):
            lifecycles.append(name)
    seeds = [ea for topic in topics for seed in topic.seeds for ea in pack.named(seed)[:1]]
    names = _unique(pack.names[ea] for ea in (*named, *seeds))[:_MAX_FUNCTIONS]
    pages = [
        subsystem
        for subsystem in atlas.subsystems()
        if set(subsystem.lifecycles) & set(lifecycles) or question.closeness(subsystem.page)
    ]
    if not pages and names and (prefix := words(names[0])[:1]):
        pages = [s for s in atlas.subsystems() if prefix[0] in map(str.lower, s.prefixes)][:1]
    tags = _unique(
        [*(t for each in topics for t in each.tags), *(t for p in pages for t in p.tags)]
    )
    terms = tuple(question.terms[:12])
    return Routing(terms, _unique(lifecycles), tuple(page.page for page in pages), tags, names)


def _unique(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))


def _steps(
    pack: Pack, hints: Routing, named: Sequence[str], topics: Sequence[Topic]
) -> Iterator[tuple[str, str, dict[str, Any], str]]:
    root = pack.root
    yield "corpus_status", "Confirm which build this is.", {}, command(root, "status")
    for topic in hints.lifecycle_topics:
        cli = command(root, "lifecycle", topic)
        yield "trace_lifecycle", "Trace each phase in this build.", {"topic": topic}, cli
    if query := " ".join(hints.terms)[:300]:
        cli = command(root, "search", query)
        yield "search_functions", "Find what the topics do not name.", {"query": query}, cli
    eas = list(dict.fromkeys([*named, *(pack.named(name)[0] for name in hints.function_names)]))
    for ea in eas[: max(len(named), _READ_FUNCTIONS)]:
        yield "get_function", f"Read {pack.names[ea]}.", {"ea": ea}, command(root, "show", ea)
    for ea in named[:3] or eas[:1]:
        purpose, cli = f"Check the calls around {pack.names[ea]}.", command(root, "neighbors", ea)
        yield "get_neighbors", purpose, {"ea": ea}, cli
    written = {path.stem for path in atlas.page_paths(pack)}
    for page in (page for page in hints.atlas_pages[:2] if page in written):
        yield "get_atlas_page", "Look for further leads.", {"page": page}, ""
    if eas and not hints.lifecycle_topics:
        label = topics[0].id if topics else "question"
        cli = command(root, "evidence", *eas, "--topic", label)
        yield "build_evidence_pack", "Fix what may be cited.", {"eas": eas, "topic": label}, cli


def _freshness(pack: Pack) -> dict[str, Any]:
    return {
        **{key: pack.text(key) for key in ("target_path", "generated_at", "source_index_sha256")},
        **{key: pack.number(key) for key in ("function_count", "skipped_count")},
        "recommendation": "run_validate_pack_before_answering",
        "validation_command": command(pack.root, "validate", "--include-derived"),
    }


def _warnings(
    pack: Pack, question: routing.Question, found: Sequence[Candidate], allow_degraded: bool
) -> Iterator[str]:
    if not found:
        yield "no canonical topic matches, so the plan is live retrieval only"
    if not question.terms:
        yield "none of the question's words is known: add an English term or a function's name"
    if degraded := [each.topic_id for each in found if each.quality.status == "degraded"]:
        handling = "state that caveat" if allow_degraded else "left out unless allowed"
        yield f"degraded, {handling}: {listed(degraded)}"
    if absent := [s for s in question.symbols if _API_NAME.fullmatch(s) and not pack.named(s)]:
        yield f"not functions of this pack: {listed(absent)}"


def plan_sheet(result: Plan) -> Sheet:
    hints = result.routing
    sheet = Sheet(f"Plan for: {result.question}")
    groups = {
        "Canonical answers to read first": result.canonical_candidates,
        "Related, but not to be cited": result.excluded_canonical_candidates,
    }
    for heading, group in groups.items():
        rows = [(c.topic_id, "stale" if c.stale else c.quality.status, c.title) for c in group]
        sheet.table(heading, ("Topic", "Audit", "Title"), rows)
    leads = {
        "Lifecycles": hints.lifecycle_topics,
        "Atlas pages": hints.atlas_pages,
        "Functions": hints.function_names,
    }
    sheet.items("Leads", (f"{kind}: {listed(found)}" for kind, found in leads.items() if found))
    calls = [
        (number, call.tool, _brief(call.arguments), call.use)
        for number, call in enumerate(result.recommended_mcp_calls, 1)
    ]
    sheet.table("Calls, in order", ("", "Tool", "On", "Why"), calls)
    sheet.items("Rules for the answer", (*prompt.REQUIRED, *prompt.FORBIDDEN))
    sheet.items("Stop if", result.stop_conditions)
    return sheet.close(result.warnings, result.pack_freshness["validation_command"])


def _brief(arguments: Mapping[str, Any]) -> str:
    first = next(iter(arguments.values()), "")
    return listed(first, 2) if isinstance(first, list) else str(first)[:50]
