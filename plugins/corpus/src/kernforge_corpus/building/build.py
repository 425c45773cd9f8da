"""The `corpus build` operation."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import frozen

from kernforge.errors import KernforgeError
from kernforge.output import counted
from kernforge.serial import read_json
from kernforge_corpus.building import decompiled
from kernforge_corpus.building.writer import writing
from kernforge_corpus.pack import DATABASE, MANIFEST, check_manifest, pack_folder
from kernforge_corpus.paths import INDEX_FILE
from kernforge_corpus.records import Result, bounded
from kernforge_corpus.requests import BuildRequest
from kernforge_corpus.settings import CorpusSettings

if TYPE_CHECKING:
    from kernforge.app import App


@frozen(kw_only=True)
class Built(Result):
    kind: str
    functions: int
    call_edges: int
    skipped: int


def build(app: App, request: BuildRequest) -> Built:
    folder = app.workspace.resolve(request.folder)
    folder = folder.parent if folder.name == INDEX_FILE else folder
    root = pack_folder(app, request.pack_root)
    is_corpus = _is_corpus(folder)
    _check_target(root, request.overwrite)
    if not request.pack_root and not app.settings.get(CorpusSettings).pack:
        app.workspace.output_folder("corpus")  # which refuses a link
    elif root.is_relative_to(app.workspace.state):
        app.workspace.writable_state()
    size = bounded(request.max_cleaned_chars, 4000, 1_000_000)
    warnings: list[str] = []
    with writing(root) as (writer, manifest):
        manifest |= {"source_corpus_root": str(folder), "max_cleaned_chars": size}
        if is_corpus:
            manifest |= decompiled.fill(app, folder, writer, size)
        else:
            from kernforge_corpus.building import source

            manifest |= source.fill(app, folder, writer, size, request, warnings)
    if writer.repeated:
        warnings.append(f"{counted(writer.repeated, 'function')} listed twice: the last entry won")
    if is_corpus and not (folder / "functions").is_dir():
        warnings.append(f"{folder} has no functions folder, so only excerpts can be read")
    return Built(
        pack_root=str(root),
        kind="corpus" if is_corpus else "source",
        functions=manifest["function_count"],
        call_edges=manifest["edge_count"],
        skipped=manifest["skipped_count"],
        warnings=tuple(warnings),
    )


def _is_corpus(folder: Path) -> bool:
    if not folder.is_dir():
        raise KernforgeError(f"{folder} is not a folder")
    if (folder / INDEX_FILE).is_file():
        return True
    if near := _corpus_near(folder):
        raise KernforgeError(f"{folder} has no {INDEX_FILE}: did you mean {near}?")
    if any(folder.glob("pseudoforge-*")) or any(folder.glob("functions/*/*.cleaned.cpp")):
        raise KernforgeError(f"{folder} looks like a PseudoForge corpus, but has no {INDEX_FILE}")
    if find_spec("kernforge_source") is None:
        raise KernforgeError(
            f"{folder} has no {INDEX_FILE}. To build from C source, install kernforge-source"
        )
    return False


def _corpus_near(folder: Path) -> Path | None:
    """One level off, a corpus's pseudocode would pass for source, and give a pack with no calls."""
    places = [folder.parent] if folder.name == "functions" else []
    if not any(folder.glob("*.[cC]")):
        places += sorted(index.parent for index in folder.glob(f"*/{INDEX_FILE}"))
    return next((place for place in places if (place / INDEX_FILE).is_file()), None)


def _check_target(root: Path, overwrite: bool) -> None:
    if root.exists() and not root.is_dir():
        raise KernforgeError(f"{root} is not a folder")
    if not overwrite and ((root / MANIFEST).exists() or (root / DATABASE).exists()):
        raise KernforgeError(f"{root} already holds a pack: add --overwrite to replace it")
    try:
        old = read_json(root / MANIFEST)
    except KernforgeError:
        return  # absent or damaged, which a build mends
    check_manifest(old, root / MANIFEST)  # a newer pack, or another program's file, stays
