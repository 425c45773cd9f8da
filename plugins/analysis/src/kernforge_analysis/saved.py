"""What can be done from the last run alone: its documents, the dashboard, and questions."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping

from attrs import frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.files import read_text, write_atomic
from kernforge.serial import from_data
from kernforge_analysis import store
from kernforge_analysis.analyze import artifact_paths
from kernforge_analysis.builds import stamp
from kernforge_analysis.model import FORMAT, Analysis, Ioctl, Stats, Target
from kernforge_analysis.reports import artifacts
from kernforge_analysis.reports.documents import documents, next_commands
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


def refresh(app: App) -> RefreshResult:
    """Write the documents and the dashboard again, marking what rests on a changed file."""
    with paused_collection():
        analysis = _load(app)
        stale = _stale(app, analysis)
        try:
            structure = json.loads(_read(app, artifacts.STRUCTURE))
            files = artifacts.rendered(
                app.workspace.root, analysis, documents(analysis), structure, stale
            )
        except (ValueError, LookupError, TypeError):
            raise KernforgeError(f"the saved analysis is damaged: {_AGAIN}") from None
    for name, content in files.items():
        write_atomic(store.latest(app) / name, content)
    commands = ["kernforge analyze-project"] if stale else next_commands(analysis)[1:]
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
        a.ioctls[: request.limit],
        a.targets[: request.limit],
        tuple(_stale(app, a)),
    )


def read_document(app: App, request: DocumentRequest) -> dict[str, str]:
    analysis = _load(app)
    known = documents(analysis)
    name = request.document.upper().removesuffix(".MD")
    if name not in known:
        raise KernforgeError(
            f"the last run has no document {request.document!r}, only {', '.join(known)}"
        )
    return {"document": name, "text": markdown(analysis, known[name], _stale(app, analysis))}


def context(app: App, request: ContextRequest) -> dict[str, object]:
    """The texts of the vector corpus with the most of the query's rarer words."""
    try:
        texts = [json.loads(line) for line in _read(app, "vector_corpus.jsonl").splitlines()]
        contents = [text["content"].lower() for text in texts]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise KernforgeError(f"the saved analysis is damaged: {_AGAIN}") from None
    scores = [0.0] * len(texts)
    for word in sorted(set(re.findall(r"\w+", request.query.lower()))):
        having = [number for number, content in enumerate(contents) if word in content]
        for number in having:
            scores[number] += math.log(1 + len(texts) / len(having))
    best = sorted((n for n, score in enumerate(scores) if score), key=lambda n: -scores[n])
    return {"results": [texts[number] for number in best[: request.limit]]}


def _read(app: App, name: str) -> str:
    folder = store.latest(app)
    if not folder.exists():
        raise KernforgeError(f"this workspace has no analysis yet: {_AGAIN}")
    return read_text(folder / name, _MAX_SAVED_BYTES)


def _load(app: App) -> Analysis:
    try:
        data = json.loads(_read(app, artifacts.SNAPSHOT))
        version = data["format"]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise KernforgeError(f"the saved analysis is damaged: {_AGAIN}") from None
    if version != FORMAT:
        raise KernforgeError(
            f"the saved analysis has format {version}, and this Kernforge reads {FORMAT}"
        )
    return from_data(data, Analysis, f"the saved analysis is damaged, so {_AGAIN}")


def _stale(app: App, analysis: Analysis) -> dict[str, None]:
    root = app.workspace.root
    folder = root / analysis.path
    present = source_paths(app, [folder], everything=analysis.everything) if folder.is_dir() else []
    added = set(present) - analysis.stamps.keys() - analysis.skipped.keys()
    changed = {path for path, old in analysis.stamps.items() if stamp(root, path) != old}
    return dict.fromkeys(sorted(added | changed))
