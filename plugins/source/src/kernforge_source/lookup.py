"""The tool `find_symbol`: where a name is defined, and its place in the call graph."""

from __future__ import annotations

from typing import TYPE_CHECKING

from attrs import frozen

from kernforge.app import App
from kernforge.contracts import argument

if TYPE_CHECKING:
    from kernforge_source.index import Index

_MAX_SYMBOLS = 20
_MAX_CALLS = 50


@frozen
class SymbolRequest:
    name: str = argument(help="A function, type or macro; a method may be Class::name.")


@frozen
class Call:
    """`file` and `line` are where the call is made."""

    function: str
    file: str
    line: int


@frozen
class Symbol:
    """`named_by` are the functions that mention it without calling it, as for a callback."""

    name: str
    kind: str
    file: str
    line: int
    end_line: int
    signature: str
    callers: tuple[Call, ...] = ()
    callees: tuple[Call, ...] = ()
    named_by: tuple[str, ...] = ()


@frozen
class Symbols:
    """With no symbol of that name, `similar` lists near ones. `truncated` means a list was cut."""

    symbols: tuple[Symbol, ...]
    similar: tuple[str, ...] = ()
    truncated: bool = False


def find_symbol(app: App, request: SymbolRequest) -> Symbols:
    import difflib

    from kernforge_source.index import load_index

    index, name = load_index(app), request.name.strip()
    numbers = index.find(name)
    found = [_symbol(index, number) for number in numbers[:_MAX_SYMBOLS]]
    for file in index.files.values():
        if macro := file.macros.get(name):
            found.append(Symbol(name, "macro", file.path, macro[0], macro[0], macro[1][:500]))
    if not found:
        names = sorted({symbol.name for symbol in index.symbols})
        holding = [each for each in names if name.lower() in each.lower()][:_MAX_SYMBOLS]
        return Symbols((), tuple(holding or difflib.get_close_matches(name[:100], names)))
    longest = max(max(len(each.callers), len(each.callees), len(each.named_by)) for each in found)
    truncated = longest == _MAX_CALLS or max(len(found), len(numbers)) > _MAX_SYMBOLS
    return Symbols(tuple(found[:_MAX_SYMBOLS]), truncated=truncated)


def _symbol(index: Index, number: int) -> Symbol:
    symbols, own = index.symbols, index.symbols[number]
    callers = [
        Call(symbols[n].name, symbols[n].file, index.callees[n][number])
        for n in index.callers[number]
    ]
    callees = [Call(symbols[n].name, own.file, line) for n, line in index.callees[number].items()]
    named_by = [symbols[n].name for n, named in enumerate(index.references) if number in named]
    return Symbol(
        own.name,
        own.kind,
        own.file,
        own.line,
        own.end_line,
        own.signature,
        tuple(callers[:_MAX_CALLS]),
        tuple(callees[:_MAX_CALLS]),
        tuple(named_by[:_MAX_CALLS]),
    )
