"""A function's whole code, from the best place that has it."""

from __future__ import annotations

import base64
import binascii
import functools
import re
from pathlib import Path
from typing import TYPE_CHECKING

import attrs
from attrs import frozen

from kernforge.errors import KernforgeError
from kernforge.files import MAX_TEXT_BYTES, read_text
from kernforge_corpus import addresses, lookup, paths
from kernforge_corpus.pack import Pack, open_pack
from kernforge_corpus.records import Function, Result, bounded
from kernforge_corpus.requests import CodeRequest, Kind

if TYPE_CHECKING:
    from kernforge.app import App


_COLUMNS = {"cleaned": "cleaned_path", "raw": "raw_path", "diff": "diff_path"}
_SUFFIXES = (".cpp", ".c", ".diff", ".asm", ".disasm", ".txt")
_PAGE_CHARS = 40_000
_FUNCTION_MARK = re.compile(rb"(?:\xef\xbb\xbf)?// PSEUDOFORGE FUNCTION (BEGIN|END) ea=(\w+)")
_RAW_MARK = "// PSEUDOFORGE RAW"
NOT_FOUND = (
    "the pack's corpus folder is not on this machine: name it in the setting corpus.artifacts"
)


@frozen(kw_only=True)
class Code(Result):
    """`complete` is false if only the pack's excerpt was left to read."""

    ea: str
    name: str
    citation: str
    kind: Kind
    text: str
    first_line: int
    total_lines: int
    page: int
    page_count: int
    complete: bool


def get_pseudocode(app: App, request: CodeRequest) -> Code:
    pack = open_pack(app, request.pack_root)
    ea, warnings = lookup.locate(pack, request.ea)
    (function,) = pack.functions([ea], excerpts=True)
    text, complete = stored_text(pack, ea, request.kind), True
    if text is None and request.kind == "cleaned" and function.cleaned_excerpt:
        text, complete = function.cleaned_excerpt, is_whole(pack, function.cleaned_excerpt)
        why = "its file is missing" if pack.corpus_root else NOT_FOUND
        warnings += (f"this is the pack's excerpt{'' if complete else ', cut short'}; {why}",)
    if text is None:
        why = "" if pack.corpus_root or pack.from_source else f"; {NOT_FOUND}"
        raise KernforgeError(f"there is no {request.kind} text of {function.name}{why}")
    pages = _pages(text, bounded(request.page_lines, 300, 2000))
    number = max(1, request.page)
    if number > len(pages):
        raise KernforgeError(f"there is no page {number}: the last is {len(pages)}")
    start = pack.places.get(ea, ("", 1))[1] if pack.from_source else 1
    return Code(
        pack_root=str(pack.root),
        warnings=warnings,
        ea=ea,
        name=function.name,
        citation=function.citation,
        kind=request.kind,
        text=pages[number - 1],
        first_line=start + sum(page.count("\n") for page in pages[: number - 1]),
        total_lines=text.count("\n") + (not text.endswith("\n")),
        page=number,
        page_count=len(pages),
        complete=complete,
    )


def _pages(text: str, lines: int) -> list[str]:
    """They join to the text. Very long lines end a page early."""
    pages, start = [], 0
    while start < len(text):
        window = text[start : start + _PAGE_CHARS]
        parts = window.split("\n", lines)
        is_last = len(parts) <= lines and start + len(window) == len(text)
        pages.append(window if is_last or len(parts) == 1 else "\n".join(parts[:-1]) + "\n")
        start += len(pages[-1])
    return pages or [""]


def is_whole(pack: Pack, excerpt: str) -> bool:
    limit = pack.number("max_cleaned_chars") or 4000
    return len(excerpt) < (limit if pack.from_source else min(limit, 4000))


def stored_text(pack: Pack, ea: str, kind: Kind) -> str | None:
    if pack.from_source:
        rows = pack.rows("SELECT CAST(text AS TEXT) FROM function_source WHERE ea = ?", ea)
        return rows[0][0] if rows and kind in ("cleaned", "raw") else None
    root, column = pack.corpus_root, _COLUMNS.get(kind, "disasm_path")
    if root is None or column not in pack.columns:
        return None
    ((stored,),) = pack.rows(f"SELECT {column} FROM functions WHERE ea = ? LIMIT 1", ea)
    path = paths.contained(root, paths.in_corpus(str(stored)))
    if path and path.suffix.lower() in _SUFFIXES:
        return read_text(path)
    return _from_forge(root, ea, kind) if kind in ("cleaned", "raw") else None


def _from_forge(root: Path, ea: str, kind: Kind) -> str | None:
    """A `.forge` file has every function, with its raw text in base64 comments."""
    for found in sorted(root.glob("*.forge")):
        path = paths.contained(root, found.name)
        lines = _section(path, ea) if path else []
        marks = [at for at, line in enumerate(lines) if line.startswith(_RAW_MARK)]
        begin, end = marks if len(marks) == 2 else (0, -1)
        if lines and kind == "cleaned":
            return "".join(lines[:begin] + lines[end + 1 :])
        if end > begin:
            try:
                data = base64.b64decode("".join(line[2:] for line in lines[begin + 1 : end]))
            except (binascii.Error, ValueError):
                raise KernforgeError(f"{path}: the raw text of {ea} is damaged") from None
            return data.decode("utf-8", "replace")
    return None


def _section(path: Path, ea: str) -> list[str]:
    start, end = _sections(path, path.stat().st_mtime_ns).get(ea, (0, 0))
    with path.open("rb") as file:
        file.seek(start)
        text = file.read(min(end - start, MAX_TEXT_BYTES)).decode("utf-8", "replace")
    return text.replace("\r\n", "\n").splitlines(keepends=True)


@functools.lru_cache(maxsize=8)
def _sections(path: Path, version: int) -> dict[str | None, tuple[int, int]]:
    """Where each function's text starts and ends in the file."""
    found, start, at = {}, 0, 0
    with path.open("rb") as file:
        while line := file.readline(_PAGE_CHARS):
            if mark := _FUNCTION_MARK.match(line):
                if mark[1] == b"END":
                    found[addresses.normal(mark[2].decode())] = start, at
                start = at + len(line)
            at += len(line)
    return found


def missing_files(pack: Pack, function: Function) -> list[str]:
    if pack.corpus_root is None:
        return [] if pack.from_source else [NOT_FOUND]
    return [
        f"the {kind} file of {function.name} is missing: {path}"
        for kind, path in attrs.asdict(function.artifacts).items()
        if path and kind != "directory" and not paths.contained(pack.corpus_root, path)
    ]
