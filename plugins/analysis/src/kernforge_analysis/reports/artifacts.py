"""The files of a run, by their names under `latest/`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from kernforge.serial import to_data
from kernforge_analysis.knowledge import roles_that_are
from kernforge_analysis.model import Analysis
from kernforge_analysis.project import Project
from kernforge_analysis.reports import sections, vectors
from kernforge_analysis.reports.dashboard import dashboard
from kernforge_analysis.reports.documents import Document
from kernforge_analysis.reports.encoding import SharedEncoder
from kernforge_analysis.reports.markdown import markdown

SNAPSHOT = "snapshot.json"
STRUCTURE = "structural_index.json"
DASHBOARD = "dashboard.html"


def rendered(
    root: Path,
    analysis: Analysis,
    documents: Mapping[str, Document],
    structure: Mapping[str, Any],
    stale: Collection[str] = (),
    encoder: SharedEncoder | None = None,
) -> dict[str, str]:
    """What `docs-refresh` can write again without reading the source."""
    return {
        **{f"docs/{name}.md": markdown(analysis, each, stale) for name, each in documents.items()},
        DASHBOARD: dashboard(
            root, analysis, documents, structure, stale, encoder or SharedEncoder()
        ),
    }


def all_files(project: Project, a: Analysis, documents: Mapping[str, Document]) -> dict[str, str]:
    structure = _structure(project, a)
    data, encoder = to_data(a), SharedEncoder()

    def parts(*names: str) -> dict[str, Any]:
        return {name: data[name] for name in ("id", *names)}

    stale = {change.name: change.how for change in a.changes if change.what == "subsystem"}
    reuse = {
        each.name: {
            "fingerprint": each.fingerprint,
            "state": stale.get(each.name, "unchanged" if a.previous else "added"),
        }
        for each in a.subsystems
    }
    machine_readable = {
        "snapshot": data,
        "structural_index": structure,
        "architecture_facts": parts("stats", "builds", "entries", "devices", "providers")
        | _facts(project, a),
        "unreal_graph": data["unreal"],
        "security_overlay": parts("ioctls", "devices", "exposures", "findings")
        | {"rpcs": data["unreal"]["rpcs"]},
        "performance_lens": parts("hotspots"),
        "fuzz_ranking": parts("targets"),
        "graph_shards": parts("subsystems"),
        "graph_reuse": parts("previous", "changes") | {"subsystems": reuse},
        "evidence_graph": _evidence_graph(a),
        "claim_verification": {"checked": a.claims_checked, "unsupported": len(a.rejected)},
        "unsupported_claims": data["rejected"],
    }
    return {
        **rendered(project.index.root, a, documents, structure, encoder=encoder),
        "knowledge_pack.md": markdown(a, _knowledge_pack(a)),
        **{
            f"{name}.json": encoder.encode(content) + "\n"
            for name, content in machine_readable.items()
        },
        **vectors.staging_files(vectors.corpus(a, project.index)),
    }


def _structure(project: Project, a: Analysis) -> dict[str, Any]:
    """Rows, not objects: it is a fifth of the size. Numbers are positions in these lists."""
    index = project.index
    files = {path: number for number, path in enumerate(index.files)}
    return {
        "columns": {
            "symbols": ["name", "kind", "file", "line", "end_line"],
            "edges": ["from", "to", "line", "kind"],
        },
        "files": list(files),
        "symbols": [(s.name, s.kind, files[s.file], s.line, s.end_line) for s in index.symbols],
        "edges": [
            (source, target, line, "calls" if target in index.callees[source] else "registers")
            for source, targets in enumerate(project.edges)
            for target, line in targets.items()
        ],
        "builds": [
            {"name": b.name, "file": b.file, "sources": [files[path] for path in b.sources]}
            for b in a.builds
            if b.sources
        ],
    }


def _facts(project: Project, a: Analysis) -> dict[str, object]:
    roles = {entry.role for entry in a.entries}
    signs = {
        "driver": "driver-entry" in roles or a.ioctls,
        "service": "service-main" in roles,
        "unreal": a.unreal.modules or a.unreal.types,
        "web": "web-request" in roles,
        "telemetry": a.providers,
    }
    folders: Counter[str] = Counter()
    for path, file in project.index.files.items():
        top, slash, _ = path.removeprefix(f"{a.path}/").partition("/")
        folders[top if slash else "."] += file.lines
    return {
        "domains": [domain for domain, sign in signs.items() if sign],
        "lines_by_folder": dict(folders.most_common()),
        "untrusted_roles": sorted(roles & roles_that_are("untrusted")),
    }


def _evidence_graph(a: Analysis) -> dict[str, object]:
    """The calls that the security overlay and the performance lens rest on."""
    chains = [*(each.chain for each in a.exposures), *(each.chain for each in a.hotspots)]
    edges = dict.fromkeys(
        (s.function, s.shows, s.file, s.line) for chain in chains for s in chain if s.shows
    )
    return {"columns": ["function", "calls", "file", "line"], "edges": list(edges)}


def _knowledge_pack(a: Analysis) -> Document:
    tables = [
        sections.overview(a),
        sections.subsystems(a),
        sections.boundaries(a),
        sections.devices(a),
    ]
    return Document("Knowledge pack", [each for each in tables if each.rows])
