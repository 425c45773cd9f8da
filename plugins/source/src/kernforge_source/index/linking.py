"""Joins the files of an index into a call graph.

With no types to go by, a name means the nearest definition that the caller can see, and nothing
where two are equally near.
"""

from __future__ import annotations

import posixpath
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from kernforge import KernforgeError
from kernforge.files import read_text
from kernforge_source.index.memo import Memo, Resolved, carried_over
from kernforge_source.index.model import (
    WORD,
    Definition,
    Skipped,
    SourceFile,
    called_name,
    split_name,
)
from kernforge_source.tree import Headers, closeness

_FAMILIES = {"cpp": "c", "typescript": "javascript", "tsx": "javascript"}


class Index:
    """Definitions are numbered: `callees`, `callers` and `references` run beside `symbols`.

    Paths are relative to `root` where they lie inside it. `others` are the project's files that
    are not source, and `skipped` what was left out, each with the reason.
    """

    def __init__(
        self,
        root: Path,
        files: Iterable[SourceFile],
        others: Sequence[str] = (),
        skipped: Sequence[Skipped] = (),
    ) -> None:
        self.root, self.others, self.skipped = root, others, skipped
        self.files = {file.path: file for file in files}
        self.symbols: list[Definition] = []
        self._numbers: dict[str, range] = {}
        for file in self.files.values():
            first = len(self.symbols)
            self.symbols += file.definitions
            self._numbers[file.path] = range(first, len(self.symbols))
        names = [split_name(symbol.name) for symbol in self.symbols]
        self._owners = [owner for owner, _ in names]
        self._functions: dict[str, list[int]] = {}
        for number, (_, short) in enumerate(names):
            if self.symbols[number].kind == "function":
                self._functions.setdefault(short, []).append(number)
        self.function_names = frozenset(self._functions)
        self._resolved: Resolved = {}
        self._included: dict[str, tuple[str, ...]] = {}
        self._visible: dict[str, dict[str, None]] = {}
        self._words: dict[str, frozenset[str]] = {}

    def recall(self, last: Memo | None) -> Memo:
        """Start from what still holds of an earlier index's memo. Ours fills as names resolve."""
        memo = carried_over(last, self.files)
        self._resolved, self._included = memo.resolved, memo.included
        return memo

    def find(self, name: str) -> list[int]:
        """The definitions with this name, with or without its class."""
        wanted = name.replace("::", ".")
        return [
            number
            for number, symbol in enumerate(self.symbols)
            if f".{symbol.name.replace('::', '.')}".endswith(f".{wanted}")
        ]

    def named(self, short_name: str) -> Sequence[int]:
        """The functions with this name, whatever their class. Quicker than `find`."""
        return self._functions.get(short_name, ())

    def owners_by_name(self) -> dict[str, str]:
        """For each function name, the classes of all that bear it, joined by commas."""
        owner = self._owners.__getitem__
        return {name: ",".join(map(owner, numbers)) for name, numbers in self._functions.items()}

    def in_file(self, path: str) -> range:
        return self._numbers.get(path, range(0))

    def function_at(self, path: str, line: int) -> int | None:
        """The innermost definition around a line, if that is a function."""
        symbols, numbers = self.symbols, self.in_file(path)
        started = numbers[: bisect_right(numbers, line, key=lambda number: symbols[number].line)]
        around = next((n for n in reversed(started) if line <= symbols[n].end_line), None)
        return around if around is not None and symbols[around].kind == "function" else None

    def text(self, path: str) -> str:
        """A file as it is now; empty if it can no longer be read."""
        try:
            return read_text(self.root / path)
        except KernforgeError:
            return ""

    @cached_property
    def callees(self) -> list[dict[int, int]]:
        """For each definition, those that it calls, with the line of the first call."""
        graph = []
        calls = set[str]().union(*(symbol.calls for symbol in self.symbols))
        ours = {call for call in calls if called_name(call) in self._functions}
        for symbol, owner in zip(self.symbols, self._owners, strict=True):
            targets: dict[int, int] = {}
            for call, line in symbol.calls.items():
                if call in ours and (target := self.resolve(call, symbol.file, owner)) is not None:
                    targets.setdefault(target, line)
            graph.append(targets)
        return graph

    @cached_property
    def callers(self) -> list[list[int]]:
        graph: list[list[int]] = [[] for _ in self.symbols]
        for caller, callees in enumerate(self.callees):
            for callee in callees:
                graph[callee].append(caller)
        return graph

    @cached_property
    def references(self) -> list[list[int]]:
        """The functions that each definition names without calling them: its callbacks."""
        return [
            self.functions_among(symbol.words, symbol.file, owner)
            for symbol, owner in zip(self.symbols, self._owners, strict=True)
        ]

    def functions_among(self, words: str, path: str, owner: str = "") -> list[int]:
        """The functions that these space-separated identifiers name, as seen from `path`."""
        named = self.function_names.intersection(words.split())
        targets = (self.resolve(word, path, owner) for word in named)
        return sorted(target for target in targets if target is not None)

    def resolve(self, call: str, path: str, owner: str = "") -> int | None:
        """The function that a key of `Definition.calls` means in `path`, in the class `owner`."""
        short = call if call.isidentifier() else called_name(call)
        if short not in self._functions:
            return None
        key = call, path, owner
        if key not in self._resolved:
            self._resolved[key] = self._nearest(call, short, path, owner)
        return self._resolved[key]

    def includes(self, path: str) -> tuple[str, ...]:
        """The project's headers that a C or C++ file names."""
        if path not in self._included:
            file = self.files[path]
            names = file.imports if self._family(path) == "c" else ()
            found = (self._headers.resolve((), name, "/" + path, True) for name in names)
            self._included[path] = tuple(
                each[1:] for each in found if each and each[1:] in self.files
            )
        return self._included[path]

    def visible(self, path: str) -> dict[str, None]:
        """A file, then the headers that it includes at any remove, nearest first."""
        if path not in self._visible:
            seen, order = {path: None}, [path]
            for file in order:
                fresh = [header for header in self.includes(file) if header not in seen]
                seen.update(dict.fromkeys(fresh))
                order += fresh
            self._visible[path] = seen
        return self._visible[path]

    @cached_property
    def _headers(self) -> Headers:
        # With a slash in front, a header at the top matches by its tail like any other.
        return Headers("/" + path for path in self.files)

    def _family(self, path: str) -> str:
        language = self.files[path].language
        return _FAMILIES.get(language, language)

    def _declared(self, name: str, path: str, target: int) -> bool:
        """Whether a header that both files include, or the caller itself, declares the name."""
        shared = self.visible(self.symbols[target].file)
        for file in self.visible(path):
            if file in shared or (file == path and not self._owners[target]):
                if file not in self._words:
                    self._words[file] = frozenset(self.files[file].words.split())
                if name in self._words[file]:
                    return True
        return False

    @cached_property
    def _bases(self) -> dict[str, list[str]]:
        bases: dict[str, list[str]] = {}
        for symbol in self.symbols:
            if symbol.kind == "type":
                after_name = symbol.signature.rpartition(f" {symbol.name}")[2]
                bases.setdefault(symbol.name, []).extend(WORD.findall(after_name))
        return bases

    def _inherited(self, candidates: list[int], classes: Sequence[str]) -> list[int]:
        """The methods of these classes, or else of the nearest base that has one."""
        lineage = list(classes)
        for name in lineage:
            if found := [number for number in candidates if self._owners[number] == name]:
                return found
            lineage += [base for base in self._bases.get(name, ()) if base not in lineage]
        return []

    def _nearest(self, call: str, short: str, path: str, owner: str) -> int | None:
        candidates = self._fitting(call, short, path, owner)
        here = [number for number in candidates if number in self._numbers[path]]
        if here:
            return self._one_of(here)
        family, folder = self._family(path), posixpath.dirname(path)
        visible = self.visible(path)
        ranked: dict[tuple[bool, int, bool], list[int]] = {}
        for number in candidates:
            symbol = self.symbols[number]
            included = symbol.file in visible
            if (included or not symbol.static) and self._family(symbol.file) == family:
                beside = symbol.file.rpartition("/")[0] == folder
                rank = included, closeness(symbol.file, path), beside
                ranked.setdefault(rank, []).append(number)
        if not ranked:
            return None
        included, _, beside = best = max(ranked)
        target = self._one_of(ranked[best])
        if target is None or family != "c" or included or beside:
            return target
        return target if self._declared(short, path, target) else None

    def _fitting(self, call: str, short: str, path: str, owner: str) -> list[int]:
        """The candidates that this form of call can reach, whatever file they are in."""
        candidates, owners = self._functions[short], self._owners
        qualifier = call.rpartition("::")[0]
        c_family = self._family(path) == "c"
        if qualifier in ("Super", "__super", "base", "super"):
            return self._inherited(candidates, self._bases.get(owner, ()))
        if call[0] == ".":  # its own class's method would be called with no object
            methods = [n for n in candidates if owners[n]]
            return [n for n in methods if owners[n] != owner] or methods
        if (qualifier or owner) and (exact := self._inherited(candidates, [qualifier or owner])):
            return exact
        free = [n for n in candidates if owners[n] in ("", short)]
        if not qualifier:
            return free or (candidates if owner and owner not in self._bases else [])
        if c_family:
            return [] if qualifier == "std" else free
        # Elsewhere the qualifier is a module or package, or else a variable that holds an object.
        in_module = [
            n for n in free if qualifier in self.symbols[n].file.replace(".", "/").split("/")
        ]
        return in_module or [n for n in candidates if owners[n]]

    def _one_of(self, numbers: list[int]) -> int | None:
        """Overloads and `#if` variants in one file count as one function."""
        distinct = {(self.symbols[number].file, self._owners[number]) for number in numbers}
        return numbers[0] if len(distinct) == 1 else None
