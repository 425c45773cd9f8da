"""Fills a pack from C source, through the source plugin.

The pack keeps each function's text, so it needs no other file. An address is a hash of the
function's file and name: it survives edits, rebuilds and a move of the whole tree.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from attrs import evolve

from kernforge.app import App
from kernforge.errors import KernforgeError
from kernforge.files import read_text
from kernforge.plugins import Plugins
from kernforge.redaction import redact
from kernforge_corpus import addresses
from kernforge_corpus.building.writer import Entry, Writer
from kernforge_corpus.derived import sha256
from kernforge_corpus.names import words
from kernforge_corpus.records import DataReference
from kernforge_corpus.requests import BuildRequest
from kernforge_source import ir
from kernforge_source.loading import load_program
from kernforge_source.plugin import SourceSettings
from kernforge_source.program import Program
from kernforge_source.symbols import Symbol

_TABLES = (
    "CREATE TABLE function_source (ea TEXT PRIMARY KEY, file TEXT NOT NULL,"
    " line INTEGER NOT NULL, end_line INTEGER NOT NULL, text TEXT NOT NULL)",
    "CREATE TABLE source_files (file TEXT PRIMARY KEY, sha256 TEXT NOT NULL)",
)
_NO_REAL_IMAGE = 0x5000_0000_0000
_SHOWN_PROBLEMS = 5
# Only a literal can hold a secret: `Password = Allocate()` is code.
_QUOTING_LINES = re.compile(r'(?:^[^"\n]*+".*\n?)+', re.MULTILINE)


def fill(
    app: App, folder: Path, writer: Writer, size: int, request: BuildRequest, warnings: list[str]
) -> dict[str, Any]:
    """Return the facts for the manifest."""
    program = _load(app, folder, request)
    if not program.symbols:
        raise KernforgeError(f"{folder} has neither a corpus index nor any C function")
    for table in _TABLES:
        writer.connection.execute(table)
    eas = _addresses(program.symbols, folder)
    for file, numbers in groupby(range(len(eas)), lambda number: program.symbols[number].file):
        whole = read_text(Path(file))
        shown = _QUOTING_LINES.sub(_redacted, whole)
        lines = shown.split("\n")
        for number in numbers:
            symbol = program.symbols[number]
            first = _first_line(lines, symbol.line)
            text = "\n".join(lines[first - 1 : symbol.end_line]) + "\n"
            place = _relative(file, folder), first, symbol.end_line
            writer.put("function_source", [(eas[number], *place, text)])
            entry = _entry(program, number, eas, text, size, lines)
            kept = [redact(each) for each in entry.strings if each in shown or each not in whole]
            writer.add(evolve(entry, strings=kept))
    digests = [(_relative(file, folder), sha256(Path(file))) for file in sorted(program.lines)]
    writer.put("source_files", digests)
    problems = [f"{_relative(p.file, folder)}:{p.line}: {p.reason}" for p in program.problems]
    warnings += problems[:_SHOWN_PROBLEMS]
    if len(problems) > _SHOWN_PROBLEMS:
        warnings.append(f"{len(problems) - _SHOWN_PROBLEMS} more places were not understood")
    inputs = digests, request.defines
    return {
        "source_index_schema": "kernforge_source_v1",
        "source_index_path": str(folder),
        "source_index_sha256": hashlib.sha256(repr(inputs).encode()).hexdigest(),
        "pseudoforge_version": "",
        "target_path": folder.name,
        "skipped_count": sum(not symbol.code for symbol in program.symbols),
    }


def _load(app: App, folder: Path, request: BuildRequest) -> Program:
    """Only the tree itself is read, however large the workspace around it."""
    loaded = "source" in app.plugins.names()
    tree = App(folder, app.plugins, app.overrides) if loaded else App(folder, Plugins(["source"]))
    tree.progress = app.progress
    settings = app.settings.get(SourceSettings) if loaded else SourceSettings()
    headers = [app.workspace.resolve(each) for each in request.include_dirs]
    headers += [(app.workspace.root / each).resolve() for each in settings.include_dirs]
    with tree.executor() as executor:
        macros = (*settings.defines, *request.defines)
        return load_program(tree, executor, defines=macros, include_dirs=headers)


def _redacted(match: re.Match[str]) -> str:
    """With as many lines as before, so that line numbers hold."""
    text = redact(match[0])
    return text + "\n" * (match[0].count("\n") - text.count("\n"))


def _relative(file: str, folder: Path) -> str:
    return file.removeprefix(folder.as_posix().rstrip("/") + "/")


def _addresses(symbols: Sequence[Symbol], folder: Path) -> list[str]:
    taken: dict[int, None] = {}
    for symbol in symbols:
        key = f"{_relative(symbol.file, folder).lower()}\0{symbol.name}".encode(errors="replace")
        number = _NO_REAL_IMAGE + (int.from_bytes(hashlib.sha256(key).digest()[:5]) << 4)
        while number in taken:  # an overload
            number += 1
        taken[number] = None
    return list(map(addresses.spelled, taken))


def _first_line(lines: Sequence[str], line: int) -> int:
    """The return type and annotations stand on the lines above the name."""
    while line > 1 and re.fullmatch(r"\s*[A-Za-z_][^;{}#/\\]*", lines[line - 2]):
        line -= 1
    return line


def _entry(
    program: Program, number: int, eas: Sequence[str], text: str, size: int, lines: Sequence[str]
) -> Entry:
    symbol, callees = program.symbols[number], program.callees[number]
    leaves = list(_leaves(symbol))
    data: dict[tuple[str, str], DataReference] = {}
    for line, leaf in leaves:
        if isinstance(leaf, ir.Global | ir.Code):
            kind = "global" if isinstance(leaf, ir.Global) else "function_address"
            target = program.resolve(leaf.name, symbol.file) if kind != "global" else None
            where = "" if target is None else eas[target]
            shown = "".join(lines[line - 1 : line]).strip()[:240]
            reference = DataReference(eas[number], where, leaf.name, "", kind, "", shown)
            data.setdefault((kind, leaf.name), reference)
    tags = [role.replace("-", "_") for role in program.roles[number]]
    if program.slots[number]:
        tags.append("callback")
    if symbol.static:
        tags.append("static")
    return Entry(
        ea=eas[number],
        name=symbol.name,
        paths=("", "", str(Path(symbol.file)), "", "", ""),
        mode="source",
        warning_count=int(not symbol.code),
        excerpt=text[:size],
        tags=tags or ["general"],
        # All of its words, so that search also reaches past the excerpt.
        terms=sorted({*re.findall(r"[^\W\d]\w{2,}", text.lower()), *words(symbol.name)}),
        imports=sorted(symbol.calls.keys() - callees.keys()),
        strings=sorted({leaf.text[:512] for _, leaf in leaves if isinstance(leaf, ir.String)}),
        data=list(data.values()),
        callees=[eas[callee] for callee in callees.values() if callee != number],
    )


def _leaves(symbol: Symbol) -> Iterator[tuple[int, ir.Expression]]:
    for block in symbol.load().blocks if symbol.code else ():
        steps: list[ir.Instruction | ir.Terminator] = [*block.instructions, block.terminator]
        for step in steps:
            waiting = list(ir.expressions(step))
            while waiting:
                expression = waiting.pop()
                waiting += ir.operands(expression)
                if isinstance(expression, ir.Global | ir.Code | ir.String):
                    yield step.line, expression
