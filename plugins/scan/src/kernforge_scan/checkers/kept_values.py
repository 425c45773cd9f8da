"""A value that one request stores with no test, and that other code then uses as an index."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kernforge_scan.checker import Access, Checker
from kernforge_scan.engine import reasoning
from kernforge_scan.engine.accessor import is_context
from kernforge_scan.engine.terms import (
    FETCHED,
    INHERITED,
    UNKNOWN,
    UNTRUSTED,
    Term,
    Value,
    flags_of,
    symbols_in,
)
from kernforge_source import ir
from kernforge_source.types import INEXACT

if TYPE_CHECKING:
    from kernforge_scan.engine.explorer import Explorer


class KeptValues(Checker):
    def __init__(self, path: Explorer) -> None:
        super().__init__(path)
        self._kept: dict[Term, str] = {}

    def on_store(self, base: Term, offset: Value, value: Value, step: ir.Store) -> None:
        path = self.path
        if flags_of(value) & ~(INHERITED | FETCHED) != UNTRUSTED or base.flags & UNTRUSTED:
            return
        place = _place(base, step.field)
        lasting = is_context(base) or (base.region and base.region.kind == "global")
        sent = path.root.roles and not path.request.is_from_kernel()
        if place and lasting and sent and isinstance(value, Term) and self._is_untested(value):
            self._kept[value] = path.state.marks["kept", value] = place

    def on_use(self, value: Term, how: str, text: str) -> None:
        """Some code stores first, and tests afterwards."""
        for symbol in symbols_in(value) if self._kept and how == "test" else ():
            if ("kept", symbol) in self.path.state.marks:
                self._kept.pop(symbol, None)

    def on_finish(self) -> None:
        self.path.summary.provides.update(f"sender sets {place}" for place in self._kept.values())

    def _is_untested(self, value: Term) -> bool:
        known = self.path.state.known
        return (
            not value.args
            and self.path.limits(value)[1] == value.high
            and value not in symbols_in(*(test for test in known if test.args))
            and not reasoning.is_vetted(known, [value])
        )

    def on_access(self, access: Access) -> None:
        path, base = self.path, access.base
        if base is None or flags_of(access.offset) | flags_of(access.size) != UNKNOWN:
            return
        whole = (0, base.region.size, base.region.name) if base.region else (0, None, "")
        start, room, name = access.bounds or whole
        if not isinstance(room, int) or not 8 < room < INEXACT:
            return
        terms = path.terms
        end = terms.arithmetic("+", terms.arithmetic("-", access.offset, start), access.size)
        value, *others = [*symbols_in(end)] or [base]
        place = _place(value.parent, value.field) if value.parent and not others else ""
        low, high = path.limits(end)
        if place and low <= room < high and self._is_untested(value):
            verb = "write" if access.write else "read"
            actor = access.routine or f"`{access.text}`"
            path.report(
                "size-contract-drift",
                f"{actor} can {verb} past the end of `{name}` ({room:,} bytes):"
                f" another request sets `{value.name}` with no test",
                f"{verb} {access.text}",
                last=f"nothing here limits `{value.name}` either",
                confidence="medium",
                only_if=f"sender sets {place}",
                once=place,
            )


def _place(holder: Term, field: str) -> str:
    """A name that all functions share: a record's member, or a global variable."""
    if holder.region and holder.region.kind == "global":
        return f"{holder.region.source} {field}"
    is_string = field.partition(".")[0].endswith("STRING")  # one type for many unrelated strings
    return "" if is_string else field
