"""Listing, finding and reading canonical answers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from attrs import asdict, frozen

from kernforge.app import App
from kernforge.files import read_text
from kernforge.output import counted
from kernforge_corpus.answers import routing
from kernforge_corpus.canonical.requests import (
    AnswerRequest,
    FindRequest,
    ListRequest,
    ReportRequest,
)
from kernforge_corpus.canonical.store import STATUSES, Store, Summary
from kernforge_corpus.pack import open_pack
from kernforge_corpus.records import Result, bounded
from kernforge_corpus.sheets import Sheet
from kernforge_corpus.suggestions import command

SCHEMA = "kernel_corpus_canonical_store_v1"


@frozen(kw_only=True)
class Listing(Result):
    schema_version: str = SCHEMA
    canonical_root: str
    topic_count: int
    returned_count: int
    max_topics: int
    topics: tuple[Summary, ...]


@frozen
class Match(Summary):
    match_score: float
    match_fields: tuple[str, ...]


@frozen(kw_only=True)
class Matches(Result):
    schema_version: str = SCHEMA
    query: str
    result_count: int
    returned_count: int
    results: tuple[Match, ...]


@frozen
class Page:
    path: str
    exists: bool
    text: str
    truncated: bool
    omitted_due_to_limit: bool


@frozen(kw_only=True)
class Answer(Result):
    schema_version: str = SCHEMA
    metadata: Summary
    content: dict[str, Page]
    max_chars: int
    returned_chars: int
    truncated: bool


@frozen
class Totals:
    path: str
    markdown_path: str
    topic_count: int
    pass_count: int
    degraded_count: int
    fail_count: int
    missing_count: int


@frozen(kw_only=True)
class QualityReport(Result):
    schema_version: str = SCHEMA
    report: Totals
    topics: tuple[Summary, ...]
    markdown: str
    truncated: bool


def list_answers(app: App, request: ListRequest) -> Listing:
    store = Store(open_pack(app, request.pack_root))
    bundles = store.select(request.priority, request.status, request.mode)
    limit = bounded(request.max_topics, 20, 200)
    topics = tuple(bundle.summary() for bundle in bundles[:limit])
    return Listing(
        pack_root=str(store.pack.root),
        canonical_root=str(store.root),
        topic_count=len(bundles),
        returned_count=len(topics),
        max_topics=limit,
        topics=topics,
        warnings=store.notes(),
    )


def find_answers(app: App, request: FindRequest) -> Matches:
    store = Store(open_pack(app, request.pack_root))
    bundles = {bundle.id: bundle for bundle in store.select(request.priority, request.status)}
    selected = {id: [each.name for each in b.evidence.functions] for id, b in bundles.items()}
    topics = {id: bundle.topic for id, bundle in bundles.items()}
    routes = routing.rank(routing.Question(request.query), topics, selected)
    results = tuple(
        Match(
            **asdict(bundles[route.topic_id].summary(), recurse=False),
            match_score=route.score,
            match_fields=route.fields,
        )
        for route in routes[: bounded(request.max_topics, 20, 200)]
    )
    return Matches(
        pack_root=str(store.pack.root),
        query=request.query,
        result_count=len(routes),
        returned_count=len(results),
        results=results,
        warnings=store.notes(),
    )


def get_answer(app: App, request: AnswerRequest) -> Answer:
    store = Store(open_pack(app, request.pack_root))
    bundle = store.get(request.topic_id)
    wanted = {
        "answer": request.include_answer,
        "quality": request.include_quality,
        "gaps": request.include_gaps,
    }
    paths = {kind: bundle.path(kind) for kind in wanted if wanted[kind]}
    texts = {kind: read_text(path) if path.exists() else "" for kind, path in paths.items()}
    room = limit = bounded(request.max_chars, 12_000, 50_000)
    content = {}
    # Shortest first, each with an even share, so that a long draft cannot crowd out its caveats.
    for done, kind in enumerate(sorted(texts, key=lambda kind: len(texts[kind]))):
        text = texts[kind][: room // (len(texts) - done)]
        room -= len(text)
        is_cut = len(text) < len(texts[kind])
        path = paths[kind]
        content[kind] = Page(str(path), path.exists(), text, is_cut, is_cut and not text)
    summary = bundle.summary()
    status = summary.quality.status
    caution = [] if status == "pass" else [f"the audit result of {bundle.id} is {status}"]
    return Answer(
        pack_root=str(store.pack.root),
        metadata=summary,
        content={kind: content[kind] for kind in texts},
        max_chars=limit,
        returned_chars=limit - room,
        truncated=any(page.truncated for page in content.values()),
        warnings=(*caution, *store.notes()),
    )


def quality_report(app: App, request: ReportRequest) -> QualityReport:
    """The Markdown is written afresh, so that it follows the filters and any later edit."""
    store = Store(open_pack(app, request.pack_root))
    summaries = [bundle.summary() for bundle in store.select(request.priority, request.status)]
    counts = Counter(summary.quality.status for summary in summaries)
    files = (str(store.root / f"quality-report.{suffix}") for suffix in ("json", "md"))
    totals = ", ".join(f"{counts[status]} {status}" for status in STATUSES)
    markdown = _table(Sheet("Canonical answer quality", totals), summaries).markdown()
    limit = bounded(request.max_chars, 12_000, 50_000)
    return QualityReport(
        pack_root=str(store.pack.root),
        report=Totals(next(files), next(files), len(summaries), *(counts[s] for s in STATUSES)),
        topics=tuple(summaries[: bounded(request.max_topics, 20, 200)]),
        markdown=markdown[:limit],
        truncated=len(markdown) > limit,
        warnings=store.notes(),
    )


def topics_sheet(title: str, topics: Sequence[Summary], total: int, result: Result) -> Sheet:
    shown = f"{len(topics)} of " if len(topics) < total else ""
    sheet = _table(Sheet(title, shown + counted(total, "answer")), topics)
    show = command(result.pack_root, "canonical", "show", topics[0].topic_id) if topics else ""
    return sheet.close(result.warnings, show)


def _table(sheet: Sheet, topics: Sequence[Summary]) -> Sheet:
    rows = [
        (t.priority, t.topic_id, "stale" if t.stale else t.quality.status, t.quality.score, t.title)
        for t in topics
    ]
    return sheet.table("", ("", "Topic", "Status", "Score", "Title"), rows)
