"""The dashboard: one offline page. Its script builds every element from data, as text."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

from kernforge.page import page
from kernforge_analysis.model import Analysis, Section
from kernforge_analysis.reports.documents import Document
from kernforge_analysis.reports.encoding import SharedEncoder


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")


def dashboard(
    root: Path,
    analysis: Analysis,
    documents: Mapping[str, Document],
    structure: Mapping[str, Any],
    stale: Collection[str],
    encoder: SharedEncoder,
) -> str:
    """`structure` is the content of structural_index.json."""
    paths = {path: number for number, path in enumerate(structure["files"])}

    def table(section: Section) -> dict[str, object]:
        rows = [
            (
                row.cells,
                [(paths.setdefault(c.file, len(paths)), c.line, c.function) for c in row.chain],
            )
            for row in section.rows
        ]
        return {
            "title": section.title,
            "text": section.text,
            "headings": section.headings,
            "rows": rows,
        }

    data = {
        "root": root.as_posix(),
        "about": f"{analysis.id} · {analysis.mode} · {analysis.goal}",
        "documents": [(each.title, list(map(table, each.sections))) for each in documents.values()],
        "symbols": structure["symbols"],
        "edges": structure["edges"],
        "subsystems": [
            {"name": s.name, "lines": s.lines, "uses": s.uses, "files": [paths[p] for p in s.files]}
            for s in analysis.subsystems
        ],
        "roles": [(paths[e.at.file], e.at.line, e.role) for e in analysis.entries],
        "stale": [paths.setdefault(path, len(paths)) for path in stale],
        "files": list(paths),
    }
    # With no `<` in it, nothing in the data can end its element.
    text = encoder.encode(data).replace("<", "\\u003c")
    body = f'{_asset("body.html")}<script type="application/json" id="data">{text}</script>'
    script = "\n".join(map(_asset, ("common.js", "tables.js", "graph.js", "main.js")))
    title = f"Analysis of {analysis.path or root.name}"
    return page(title, body, style=_asset("dashboard.css"), script=script)
