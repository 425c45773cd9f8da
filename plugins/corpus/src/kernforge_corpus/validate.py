"""Checks that a pack is whole, and that it and the files made from it are up to date."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from attrs import frozen

from kernforge.errors import KernforgeError
from kernforge.files import read_text
from kernforge.output import listed
from kernforge.serial import read_json
from kernforge_corpus import paths
from kernforge_corpus.atlas import page_paths
from kernforge_corpus.atlas_page import stated
from kernforge_corpus.derived import moment, sha256
from kernforge_corpus.pack import Pack, artifacts_folder, as_row, pack_folder
from kernforge_corpus.records import COUNTED, EVIDENCE_SCHEMA, PACK_SCHEMA, SAVED
from kernforge_corpus.requests import ValidateRequest
from kernforge_corpus.status import row_counts

if TYPE_CHECKING:
    from kernforge.app import App


@frozen
class Issue:
    severity: Literal["error", "warning"]
    code: str
    message: str
    path: str = ""
    expected: str = ""
    actual: str = ""


@frozen
class Totals:
    error_count: int
    warning_count: int
    issue_count: int


@frozen(kw_only=True)
class Report:
    schema: str = "kernel_corpus_pack_validation_report_v1"
    ok: bool
    status: Literal["pass", "warn", "fail"]
    pack_root: str
    counts: dict[str, int]
    issues: tuple[Issue, ...]
    summary: Totals


def validate_pack(app: App, request: ValidateRequest) -> Report:
    return check(
        pack_folder(app, request.pack_root),
        request.include_derived,
        artifacts=artifacts_folder(app),
        evidence=[app.workspace.resolve(each) for each in request.evidence_packs],
        pages=[app.workspace.resolve(each) for each in request.atlas_pages],
    )


def check(
    root: Path,
    include_derived: bool = False,
    *,
    artifacts: str = "",
    evidence: Sequence[Path] = (),
    pages: Sequence[Path] = (),
) -> Report:
    issues: list[Issue] = []
    counts: dict[str, int] = {}
    try:
        pack = Pack(root.resolve(), artifacts)
        counts = row_counts(pack)
        issues += _database(pack, counts)
        issues += _sources(pack) if pack.from_source else _index(pack)
        if include_derived:
            evidence = [*evidence, *map(pack.file, sorted(pack.file(SAVED).glob("*.json")))]
            pages = [*pages, *page_paths(pack)]
        issues += [issue for path in evidence for issue in _evidence(pack, path)]
        issues += [issue for path in pages for issue in _page(pack, path)]
    except KernforgeError as error:
        issues.append(Issue("error", "pack_unreadable", str(error), str(root)))
    errors = sum(issue.severity == "error" for issue in issues)
    return Report(
        ok=not errors,
        status="fail" if errors else "warn" if issues else "pass",
        pack_root=str(root),
        counts=counts,
        issues=tuple(issues),
        summary=Totals(errors, len(issues) - errors, len(issues)),
    )


def _differs(code: str, message: str, path: Path, expected: object, actual: object) -> list[Issue]:
    wanted, found = str(expected), str(actual)
    return [Issue("error", code, message, str(path), wanted, found)] if wanted != found else []


def _database(pack: Pack, counts: dict[str, int]) -> Iterator[Issue]:
    ((verdict,),) = pack.rows("PRAGMA quick_check(1)")
    yield from _differs("database_damaged", "the database is damaged", pack.root, "ok", verdict)
    rows = dict(pack.rows("SELECT key, value FROM corpus_manifest"))
    for key in sorted({*pack.manifest, *map(str, rows)}):
        value = as_row(pack.manifest[key]) if key in pack.manifest else None
        message = f"{key} differs between manifest.json and the database"
        yield from _differs("manifest_mismatch", message, pack.root, value, rows.get(key))
    for key, table in (COUNTED | {"unique_ea_count": "functions"}).items():
        if key in pack.manifest:
            message, rows_found = f"{key} is not the size of {table}", counts.get(table, 0)
            yield from _differs(
                "count_mismatch", message, pack.root, pack.manifest[key], rows_found
            )


def _unverifiable(pack: Pack) -> list[Issue]:
    message = "what it was built from is not on this machine, so it may be out of date"
    return [Issue("warning", "source_index_unverifiable", message, pack.text("source_corpus_root"))]


def _index(pack: Pack) -> list[Issue]:
    if pack.corpus_root is None:
        return _unverifiable(pack)
    index, built = pack.corpus_root / paths.INDEX_FILE, pack.text("source_index_sha256").lower()
    message = "the corpus has changed since the pack was built"
    return _differs("source_index_changed", message, index, built, sha256(index))


def _sources(pack: Pack) -> list[Issue]:
    if pack.corpus_root is None or "source_files" not in pack.tables:
        return _unverifiable(pack)
    changed = [
        str(file)
        for file, digest in pack.rows("SELECT file, sha256 FROM source_files")
        for path in [paths.contained(pack.corpus_root, paths.source_file(file))]
        if path is None or sha256(path) != digest
    ]
    if not changed:
        return []
    message = f"source has changed since the pack was built: {listed(changed, 10)}"
    return [Issue("error", "source_index_changed", message, str(pack.corpus_root))]


def _evidence(pack: Pack, path: Path) -> Iterator[Issue]:
    try:
        data = read_json(path)
        yield from _differs(
            "schema_mismatch", "wrong schema", path, EVIDENCE_SCHEMA, data["schema"]
        )
        state = data.get("status", {})
        facts = state.get("function_count"), state.get("source_index_sha256")
        yield from _derived(pack, path, data.get("pack_root"), data.get("created_at"), *facts)
        if unknown := _not_in_pack(pack, data):
            message = f"it cites what the pack does not have: {listed(unknown, 10)}"
            yield Issue("error", "citation_unknown", message, str(path))
    except KernforgeError as error:
        yield Issue("error", "derived_unreadable", str(error), str(path))
    except (AttributeError, KeyError, TypeError):
        yield Issue("error", "derived_unreadable", "it is not an evidence pack", str(path))


def _not_in_pack(pack: Pack, data: dict[str, Any]) -> list[str]:
    holders = [data, *data.get("phases", ())]
    functions = [(f["ea"], f["name"]) for each in holders for f in each.get("functions", ())]
    edges = [(edge["src_ea"], edge["dst_ea"]) for edge in data.get("edges", ())]
    return [
        *(f"{name} at {ea}" for ea, name in functions if pack.names.get(ea) != name),
        *(f"a call from {a} to {b}" for a, b in edges if b not in pack.graph.callees.get(a, ())),
    ]


def _page(pack: Pack, path: Path) -> Iterator[Issue]:
    try:
        facts = stated(read_text(path))
    except KernforgeError as error:
        yield Issue("error", "derived_unreadable", str(error), str(path))
        return
    schema = facts.get("Schema", PACK_SCHEMA)
    yield from _differs("schema_mismatch", "wrong schema", path, PACK_SCHEMA, schema)
    values = map(facts.get, ("Pack root", "Generated", "Functions", "Source index"))
    yield from _derived(pack, path, *values)


def _derived(pack: Pack, path: Path, *facts: object) -> Iterator[Issue]:
    root, created, count, digest = facts
    built, made = moment(pack.text("generated_at")), moment(created)
    if not (built and made and root):
        yield Issue("warning", "derived_unverifiable", "it names no pack or no time", str(path))
    elif made < built:
        yield Issue("error", "derived_stale", "it is older than the pack", str(path))
    if count is not None:
        message = "it was made from a pack with another number of functions"
        yield from _differs("derived_stale", message, path, len(pack.names), count)
    if digest:
        message = "it was made from another corpus"
        yield from _differs(
            "derived_stale", message, path, pack.text("source_index_sha256"), digest
        )
    # A pack that was moved takes its files along.
    homes = _spelling(pack.root), posixpath.dirname(_spelling(pack.text("sqlite_path")))
    if root and _spelling(root) not in homes:
        severity: Literal["error", "warning"] = "warning" if digest else "error"
        places = str(path), str(pack.root), str(root)
        yield Issue(severity, "derived_other_pack", "it names another pack", *places)


def _spelling(path: object) -> str:
    return str(path).replace("\\", "/").replace("`", "'").rstrip("/").lower()
