"""Texts that are ready to embed, and files that load them into pgvector, SQLite and Qdrant."""

from __future__ import annotations

import json
import uuid
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kernforge.output import plain
from kernforge_analysis.model import Analysis
from kernforge_analysis.reports import sections
from kernforge_analysis.wording import some
from kernforge_source.cache import digest
from kernforge_source.index import Index

_NAMES_IN_A_TEXT = 60
_NAMESPACE = uuid.uuid5(uuid.NAMESPACE_URL, "kernforge:analysis")
_COLUMNS = "id, project, kind, title, path, content, content_hash"
_POSTGRES = """\
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
CREATE EXTENSION IF NOT EXISTS vector;"""
_TABLE = """\
CREATE TABLE IF NOT EXISTS kernforge_documents (
  id TEXT PRIMARY KEY, project TEXT NOT NULL, kind TEXT NOT NULL, title TEXT NOT NULL,
  path TEXT NOT NULL, content TEXT NOT NULL, content_hash TEXT NOT NULL, embedding {vector}
);"""
# An embedding is kept for as long as its text is the same.
_UPSERT = """\
ON CONFLICT (id) DO UPDATE SET content = excluded.content, content_hash = excluded.content_hash,
  embedding = NULL WHERE kernforge_documents.content_hash <> excluded.content_hash;"""
_ROWS_IN_A_STATEMENT = 200


class Text(NamedTuple):
    """`kind` is project, subsystem or shard. `id` is the same in every run."""

    id: str
    project: str
    kind: str
    title: str
    path: str
    content: str
    content_hash: str


def corpus(analysis: Analysis, index: Index) -> list[Text]:
    project = plain("/".join(filter(None, (index.root.name, analysis.path))))
    texts = []
    for kind, title, path, lines in _contents(analysis, index):
        content = plain("\n".join(filter(None, lines)))
        name = str(uuid.uuid5(_NAMESPACE, ascii((project, kind, title))))
        texts.append(Text(name, project, kind, plain(title), plain(path), content, digest(content)))
    return texts


def _contents(a: Analysis, index: Index) -> Iterator[tuple[str, str, str, list[str]]]:
    facts: dict[str, list[str]] = {}
    for entry in a.entries:
        facts.setdefault(entry.at.file, []).append(
            f"{entry.at.function} is an entry point: {entry.role}."
        )
    for ioctl in a.ioctls:
        facts.setdefault(ioctl.file, []).append(f"{ioctl.name} is handled by {ioctl.handler}.")
    for rpc in a.unreal.rpcs:
        facts.setdefault(rpc.at.file, []).append(
            f"{rpc.name} is a {rpc.direction} RPC, validation: {rpc.validation}."
        )
    yield "project", "Overview", a.path, [": ".join(row.cells) for row in sections.overview(a).rows]
    for each in a.subsystems:
        parts = {
            "Files": each.files,
            "Hubs": [hub.function for hub in each.hubs],
            "Focus": each.focus,
            "Uses": list(each.uses),
        }
        lines = [
            f"{label}: {some(names, _NAMES_IN_A_TEXT)}." for label, names in parts.items() if names
        ]
        yield "subsystem", each.name, each.name, [f"Subsystem {each.name}.", *lines]
        for path in each.files:
            said = [
                *dict.fromkeys(facts.get(path, ())),
                *dict.fromkeys(d.name for d in index.files[path].definitions),
            ]
            for start in range(0, len(said), _NAMES_IN_A_TEXT):
                title = f"{path} ({start // _NAMES_IN_A_TEXT + 1})" if start else path
                yield (
                    "shard",
                    title,
                    path,
                    [f"{path}, in {each.name}:", *said[start : start + _NAMES_IN_A_TEXT]],
                )


def staging_files(texts: Sequence[Text]) -> dict[str, str]:
    """By file name. Nothing is embedded: the vectors are left for the user's model to fill."""
    statements = _statements(texts)

    lines = [json.dumps(text._asdict()) for text in texts]
    points = (
        f'{{"id": "{t.id}", "vector": {{}}, "payload": {line}}}'
        for t, line in zip(texts, lines, strict=True)
    )
    return {
        "vector_corpus.jsonl": "".join(f"{line}\n" for line in lines),
        "vector_pgvector.sql": f"{_POSTGRES}\n{_TABLE.format(vector='vector')}\n{statements}",
        "vector_sqlite.sql": f"{_TABLE.format(vector='BLOB')}\n{statements}",
        "vector_qdrant.jsonl": "".join(f"{point}\n" for point in points),
    }


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _statements(texts: Sequence[Text]) -> str:
    rows = [f"({', '.join(map(_quoted, text))})" for text in texts]
    batches = (
        ",\n".join(rows[n : n + _ROWS_IN_A_STATEMENT])
        for n in range(0, len(rows), _ROWS_IN_A_STATEMENT)
    )
    inserts = "".join(
        f"INSERT INTO kernforge_documents ({_COLUMNS}) VALUES\n{batch}\n{_UPSERT}\n"
        for batch in batches
    )
    kept = ", ".join(_quoted(text.id) for text in texts)
    own = f"project = {_quoted(texts[0].project)}"
    gone = f"DELETE FROM kernforge_documents WHERE {own} AND id NOT IN ({kept});"
    return f"BEGIN;\n{inserts}{gone}\nCOMMIT;\n"
