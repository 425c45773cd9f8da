"""Compares two builds. Functions are matched by name, since addresses move in every build."""

from __future__ import annotations

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from attrs import frozen

from kernforge.errors import KernforgeError
from kernforge_corpus import code, lookup, patterns
from kernforge_corpus.pack import AMONG, Pack, open_pack
from kernforge_corpus.records import Page
from kernforge_corpus.requests import DiffRequest

if TYPE_CHECKING:
    from kernforge.app import App

_UNNAMED = re.compile(r"(?:j_)?(?:sub|nullsub|loc|unknown_libname)_[0-9A-Fa-f]+")
_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+")|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)')
_ADDRESS = re.compile(r"\b([a-z]{2,8})_[0-9A-F]{6,16}\b")
_LISTED = 30
_DIFF_CHARS = 40_000
_DIFF_LINES = 20_000


@frozen
class Change:
    """`details` has items such as "+call IoFreeIrp" and "-string done"."""

    name: str
    change: Literal["changed", "added", "removed"]
    ea_a: str
    ea_b: str
    code_changed: bool = False
    details: tuple[str, ...] = ()


@frozen(kw_only=True)
class Difference(Page):
    """`pack_root` is the newer pack. `counts` also has the functions that only moved."""

    pack_root_a: str
    counts: dict[str, int]
    changes: tuple[Change, ...]
    code_diff: str


class _Side:
    def __init__(self, pack: Pack) -> None:
        self.pack = pack
        self.is_partial = False

    def keyed(self, repeated: set[str]) -> dict[str, str]:
        """Addresses by name. Namesakes are told apart by their file, or else their order."""
        seen: Counter[str] = Counter()
        found = {}
        for ea, name in self.pack.names.items():
            if not _UNNAMED.fullmatch(name):
                if name in repeated and self.pack.from_source:
                    name = f"{name} ({self.pack.places.get(ea, ('', 0))[0]})"
                seen[name] += 1
                found[name if seen[name] == 1 else f"{name} #{seen[name]}"] = ea
        return found

    def texts(self, eas: list[str]) -> dict[str, str]:
        query = f"SELECT ea, ifnull(cleaned_excerpt, '') FROM functions WHERE ea {AMONG}"
        found = {ea: str(text) for ea, text in self.pack.rows(query, eas)}
        return {ea: found.get(ea, "") for ea in eas}

    def whole(self, ea: str, excerpt: str) -> str | None:
        if excerpt and code.is_whole(self.pack, excerpt):
            return excerpt
        text = code.stored_text(self.pack, ea, "cleaned")
        self.is_partial |= text is None
        return text

    def uses(self, ea: str) -> set[str]:
        called = (self.pack.names[callee] for callee in self.pack.graph.callees[ea])
        return {f"call {n}" for n in called if not _UNNAMED.fullmatch(n)} | self._values[ea]

    @cached_property
    def _values(self) -> dict[str, set[str]]:
        values = defaultdict(set)
        for kind, column in (("import", "import_name"), ("string", "string_value")):
            for ea, value in self.pack.scan(f"SELECT ea, {column} FROM function_{kind}s"):
                values[ea].add(f"{kind} {value}")
        return values


def diff_packs(app: App, request: DiffRequest) -> Difference:
    old, new = (_Side(open_pack(app, each)) for each in (request.pack_root_a, request.pack_root_b))
    counters = (Counter(side.pack.names.values()) for side in (old, new))
    repeated = {name for counter in counters for name, count in counter.items() if count > 1}
    before, after = old.keyed(repeated), new.keyed(repeated)
    unnamed = len(old.pack.names) - len(before), len(new.pack.names) - len(after)
    names = _wanted(request, new.pack, sorted({*before, *after}), after)
    pairs = [
        (name, before[name], after[name]) for name in names if name in before and name in after
    ]
    changes = _changed(old, new, pairs)
    changes += [Change(name, "added", "", after[name]) for name in names if name not in before]
    changes += [Change(name, "removed", before[name], "") for name in names if name not in after]
    counts = {
        kind: sum(c.change == kind for c in changes) for kind in ("changed", "added", "removed")
    }
    counts["unchanged"] = len(pairs) - counts["changed"]
    counts["moved"] = sum(a != b for _, a, b in pairs)
    warnings = []
    if any(unnamed):
        warnings.append(f"{unnamed[0]} and {unnamed[1]} functions have no name to match them by")
    if old.is_partial or new.is_partial:
        warnings.append("some pseudocode files are missing, so only their excerpts were compared")
    page = changes[request.start : request.start + request.size]
    shown = request.fitting(page, lambda change: len(repr(change)) + 20)
    return Difference(
        pack_root=str(new.pack.root),
        pack_root_a=str(old.pack.root),
        warnings=tuple(warnings),
        counts=counts,
        changes=shown,
        code_diff=_code_diff(old, new, changes[0]) if request.function and changes else "",
        total=len(changes),
        limit=request.size,
        offset=request.start,
        next_offset=request.following(len(shown), len(changes)),
    )


def _wanted(request: DiffRequest, pack: Pack, names: list[str], eas: dict[str, str]) -> list[str]:
    if not request.function:
        return patterns.matching(request.name_regex, names) if request.name_regex else names
    if request.function in names:
        return [request.function]
    wanted = lookup.resolve(pack, request.function)
    if found := [name for name, ea in eas.items() if ea == wanted]:
        return found
    raise KernforgeError(f"{request.function} has no name to match it by")


def _changed(old: _Side, new: _Side, pairs: list[tuple[str, str, str]]) -> list[Change]:
    changes = []
    for start in range(0, len(pairs), 1000):
        batch = pairs[start : start + 1000]
        before, after = old.texts([a for _, a, _ in batch]), new.texts([b for *_, b in batch])
        for name, a, b in batch:
            differs = _differs(old.whole(a, before[a]), new.whole(b, after[b]), before[a], after[b])
            details = _details(old.uses(a), new.uses(b))
            if differs or details:
                changes.append(Change(name, "changed", a, b, differs, details))
    return changes


def _differs(first: str | None, second: str | None, *excerpts: str) -> bool:
    if first is not None and second is not None:
        return first != second and _essence(first) != _essence(second)
    # Excerpts are cut at different places, so only their common part can be compared.
    shorter, longer = sorted((_essence(each.rpartition("\n")[0]) for each in excerpts), key=len)
    return not longer.startswith(shorter)


def _essence(text: str) -> str:
    return "".join(_without_addresses(_COMMENT.sub(r"\1", text)).split())


def _without_addresses(text: str) -> str:
    return _ADDRESS.sub(r"\1_", text)


def _details(before: set[str], after: set[str]) -> tuple[str, ...]:
    def marked(sign: str, items: Iterable[str]) -> list[str]:
        return [sign + item[:200] for item in sorted(items)[:_LISTED]]

    return (*marked("+", after - before), *marked("-", before - after))


def _code_diff(old: _Side, new: _Side, change: Change) -> str:
    texts = []
    for side, ea in ((old, change.ea_a), (new, change.ea_b)):
        excerpt = side.texts([ea])[ea]
        text = (side.whole(ea, excerpt) or excerpt) if ea else ""
        texts.append(_without_addresses(text).splitlines())
    before, after = (lines[:_DIFF_LINES] for lines in texts)
    labels = [f"{side.pack.root.name}/{change.name}" for side in (old, new)]
    text = "\n".join(difflib.unified_diff(before, after, labels[0], labels[1], lineterm=""))
    is_cut = len(text) > _DIFF_CHARS or max(map(len, texts)) > _DIFF_LINES
    return f"{text[:_DIFF_CHARS]}\n(cut short)" if is_cut else text
