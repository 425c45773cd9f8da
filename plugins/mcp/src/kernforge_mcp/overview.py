"""The tools that say what the workspace holds."""

from __future__ import annotations

import contextlib
from pathlib import Path

from attrs import frozen

from kernforge import git
from kernforge.app import App
from kernforge.storage import Query
from kernforge_mcp.requests import IndexRequest, StatusRequest

_REPORTS = (".md", ".html", ".json", ".sarif")


@frozen
class Status:
    workspace: str
    trusted: bool
    branch: str
    plugins: tuple[str, ...]
    records: dict[str, int]


@frozen
class ArtifactIndex:
    artifacts: dict[str, tuple[str, ...]]


def status(app: App, _: StatusRequest) -> Status:
    root = app.workspace.root
    kinds = app.storage.collections() if app.workspace.state.is_dir() else []
    records = {kind: app.storage.count(Query(kind)) for kind in kinds}
    return Status(str(root), app.trusted, git.branch(root), tuple(app.plugins.names()), records)


def artifact_index(app: App, request: IndexRequest) -> ArtifactIndex:
    artifacts = {}
    for folder in sorted(app.workspace.state.glob("*/")):
        reports = (folder / name for name in git.walk(folder) if name.endswith(_REPORTS))
        newest = sorted(reports, key=_written, reverse=True)[: max(request.max_recent, 1)]
        if newest and not folder.is_symlink():
            artifacts[folder.name] = tuple(map(app.workspace.relative, newest))
    return ArtifactIndex(artifacts)


def _written(path: Path) -> float:
    with contextlib.suppress(OSError):
        return path.lstat().st_mtime
    return 0
