"""The atlas: a Markdown page of starting points for each of nine kernel subsystems."""

from __future__ import annotations

import functools
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import frozen

from kernforge.errors import KernforgeError
from kernforge.files import read_text, write_atomic
from kernforge.serial import from_data, read_json
from kernforge_corpus.atlas_page import Subsystem, markdown, stated, survey
from kernforge_corpus.pack import Pack, open_pack
from kernforge_corpus.records import PackRequest, Result, bounded, now
from kernforge_corpus.requests import ATLAS, AtlasRequest, ReadRequest

if TYPE_CHECKING:
    from kernforge.app import App


@frozen
class Written:
    title: str
    filename: str
    path: str
    function_count: int
    hub_count: int
    gap_count: int


@frozen(kw_only=True)
class Atlas(Result):
    output_dir: str
    generated_at: str
    page_count: int
    limit: int
    pages: tuple[Written, ...]


@frozen
class PageFile:
    filename: str
    path: str
    size: int
    last_write_time: str
    is_kernel_corpus_atlas_page: bool


@frozen(kw_only=True)
class PageList(Result):
    atlas_dir: str
    page_count: int
    pages: tuple[PageFile, ...]


@frozen(kw_only=True)
class PageText(Result):
    page: PageFile
    markdown: str
    max_chars: int
    truncated: bool


@functools.cache
def subsystems() -> tuple[Subsystem, ...]:
    path = Path(__file__).with_name("subsystems.json")
    return from_data(read_json(path), tuple[Subsystem, ...], path.name)


def generate_atlas(app: App, request: AtlasRequest) -> Atlas:
    pack = open_pack(app, request.pack_root)
    return generate(pack, pack.file(request.output_dir or ATLAS), request.limit)


def generate(pack: Pack, folder: Path, limit: int = 24) -> Atlas:
    limit, stamp = bounded(limit, 24, 80), now()
    targets = {folder / f"{each.page}.md": each for each in subsystems()}
    for path in targets:
        if path.is_file() and not _is_page(read_text(path)):
            raise KernforgeError(f"{path} is not an atlas page: move it, or use another folder")
    pages = []
    for path, subsystem in targets.items():
        found = survey(pack, subsystem, limit)
        write_atomic(path, markdown(pack, subsystem, found, stamp))
        counts = len(found.functions), len(found.hubs), len(found.gaps)
        pages.append(Written(subsystem.title, path.name, str(path), *counts))
    return Atlas(
        pack_root=str(pack.root),
        output_dir=str(folder),
        generated_at=stamp,
        page_count=len(pages),
        limit=limit,
        pages=tuple(pages),
    )


def page_paths(pack: Pack) -> list[Path]:
    found = sorted(pack.file(ATLAS).glob("*.md"))
    return [path for path in found if path.is_file() and not path.is_symlink()]


def list_atlas_pages(app: App, request: PackRequest) -> PageList:
    pack = open_pack(app, request.pack_root)
    pages = tuple(map(_described, page_paths(pack)[:200]))
    return PageList(
        pack_root=str(pack.root),
        warnings=() if pages else ("there are no pages yet: generate the atlas",),
        atlas_dir=str(pack.file(ATLAS)),
        page_count=len(pages),
        pages=pages,
    )


def get_atlas_page(app: App, request: ReadRequest) -> PageText:
    pack = open_pack(app, request.pack_root)
    path = _page_path(pack, request.page)
    text, size = read_text(path), bounded(request.max_chars, 12_000, 50_000)
    return PageText(
        pack_root=str(pack.root),
        page=_described(path),
        markdown=text[:size],
        max_chars=size,
        truncated=len(text) > size,
    )


def read_page(pack: Pack, page: str) -> str:
    return read_text(_page_path(pack, page))


def _page_path(pack: Pack, page: str) -> Path:
    pages = {path.stem.lower(): path for path in page_paths(pack)}
    path = pages.get(page.strip().lower().removesuffix(".md"))
    if path is None:
        hint = f"use {', '.join(pages)}" if pages else "run `kernforge corpus atlas` first"
        raise KernforgeError(f"there is no atlas page {page!r:.100}: {hint}")
    return path


def _described(path: Path) -> PageFile:
    stat = path.stat()
    written = datetime.fromtimestamp(stat.st_mtime, UTC).isoformat(timespec="seconds")
    try:
        is_page = _is_page(read_text(path))
    except KernforgeError:
        is_page = False
    return PageFile(path.name, str(path), stat.st_size, written, is_page)


def _is_page(text: str) -> bool:
    return {"Pack root", "Schema"} <= stated(text).keys()
