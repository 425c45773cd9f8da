"""What can be done from the last run alone: its documents, the dashboard, and questions."""

from __future__ import annotations

import contextlib
import json
import math
import re
from collections.abc import Iterator, Mapping

from attrs import frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.files import read_text, write_atomic
from kernforge.serial import from_data, refuse_newer
from kernforge_analysis import store
from kernforge_analysis.analyze import artifact_paths
from kernforge_analysis.builds import stamp
from kernforge_analysis.model import FORMAT, Analysis, Ioctl, Stats, Target
from kernforge_analysis.reports import artifacts
from kernforge_analysis.reports.documents import documents, next_commands, repeat_command
from kernforge_analysis.reports.markdown import markdown
from kernforge_analysis.requests import ContextRequest, DocumentRequest, LatestRequest
from kernforge_source.collector import paused_collection
from kernforge_source.index import source_paths

_MAX_SAVED_BYTES = 1 << 30
_AGAIN = "run `kernforge analyze-project`"


@frozen
class RefreshResult:
    """`stale` are the files that were changed, added or removed after the run."""

    id: str
    artifacts: Mapping[str, str]
    stale: tuple[str, ...]
    next: tuple[str, ...]


@frozen
class Latest:
    id: str
    created_at: str
    mode: str
    path: str
    stats: Stats
    documents: tuple[str, ...]
    ioctls: tuple[Ioctl, ...]
    fuzz_targets: tuple[Target, ...]
    stale: tuple[str, ...]


@frozen
class DocumentText:
    document: str
    text: str


@frozen
class Context:
    """Each result is a line of `vector_corpus.jsonl`."""

    results: tuple[Mapping[str, str], ...]


def refresh(app: App) -> RefreshResult:
    """Write the documents and the dashboard again, marking what rests on a changed file."""
    with paused_collection():
        analysis = _load(app)
        stale = _stale(app, analysis)
        with _sound():
            structure = json.loads(_read(app, artifacts.STRUCTURE))
            files = artifacts.rendered(
                app.workspace.root, analysis, documents(analysis), structure, stale
            )
    for name, content in files.items():
        write_atomic(store.latest(app) / name, content)
    onward = next_commands(analysis, app.plugins.commands)[1:]
    commands = [repeat_command(analysis)] if stale else onward
    return RefreshResult(
        analysis.id,
        artifact_paths(app, files),
        tuple(stale),
        tuple(commands or ["kernforge analyze-performance"]),
    )


def latest(app: App, request: LatestRequest) -> Latest:
    a = _load(app)
    return Latest(
        a.id,
        a.created_at,
        a.mode,
        a.path,
        a.stats,
        tuple(documents(a)),
        a.ioctls[: _most(request.limit)],
        a.targets[: _most(request.limit)],
        tuple(_stale(app, a)),
    )


def read_document(app: App, request: DocumentRequest) -> DocumentText:
    analysis = _load(app)
    known = documents(analysis)
    name = request.document.upper().removesuffix(".MD")
    if name not in known:
        raise KernforgeError(
            f"there is no document {request.document!r:.80}: use {', '.join(known)}"
        )
    return DocumentText(name, markdown(analysis, known[name], _stale(app, analysis)))


def context(app: App, request: ContextRequest) -> Context:
    """The texts of the vector corpus with the most of the query's rarer words."""
    with _sound():
        texts = [json.loads(line) for line in _read(app, "vector_corpus.jsonl").splitlines()]
        contents = [text["content"].lower() for text in texts]
    scores = [0.0] * len(texts)
    for word in sorted(set(re.findall(r"\w+", request.query.lower()))):
        having = [number for number, content in enumerate(contents) if word in content]
        for number in having:
            scores[number] += math.log(1 + len(texts) / len(having))
    best = sorted((n for n, score in enumerate(scores) if score), key=lambda n: -scores[n])
    return Context(tuple(texts[number] for number in best[: _most(request.limit)]))


def _most(limit: int) -> int | None:
    if limit < 0:
        raise KernforgeError("the limit cannot be negative: use 0 for all")
    return limit or None


def _read(app: App, name: str) -> str:
    folder = store.latest(app)
    if not folder.exists():
        raise KernforgeError(f"this workspace has no analysis yet: {_AGAIN}")
    return read_text(folder / name, _MAX_SAVED_BYTES)


def _load(app: App) -> Analysis:
    with _sound():
        data = json.loads(_read(app, artifacts.SNAPSHOT))
    refuse_newer(data, FORMAT, store.latest(app))
    return from_data(data, Analysis, f"the saved analysis is damaged, so {_AGAIN}")


@contextlib.contextmanager
def _sound() -> Iterator[None]:
    """For reading saved files that are too large to check field by field."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise KernforgeError(f"the saved analysis is damaged: {_AGAIN}") from None


def _stale(app: App, analysis: Analysis) -> dict[str, None]:
    root = app.workspace.root
    folder = root / analysis.path
    present = source_paths(app, [folder], everything=analysis.everything) if folder.is_dir() else []
    added = set(present) - analysis.stamps.keys() - analysis.skipped.keys()
    changed = {path for path, old in analysis.stamps.items() if stamp(root, path) != old}
    return dict.fromkeys(sorted(added | changed))
