"""Arithmetic on untrusted values that wraps and is then relied on, and division by zero."""

from __future__ import annotations

from typing import Any

from kernforge_scan.checker import Access, Checker, Operand
from kernforge_scan.engine import reasoning
from kernforge_scan.engine.constraints import never_wraps
from kernforge_scan.engine.terms import (
    FREE,
    STORED,
    UNTRUSTED,
    VAGUE,
    WRAPPED,
    Term,
    Value,
    flags_of,
    symbols_in,
)
from kernforge_source import ir

_SUSPECT = UNTRUSTED | WRAPPED
_REPORTED_LENGTHS = (".BytesRead", ".BytesWritten")


class Overflow(Checker):
    def effect_acquires(self, kind: str, into: Any, size: Operand | int = 0, **_: Any) -> None:
        if isinstance(size, Operand):
            what = f"the size passed to {self.path.call.name}, `{size.text}`,"
            self._check(size.value, "integer-overflow-allocation", what, size.text)

    def on_access(self, access: Access) -> None:
        path = self.path
        used = flags_of(access.size) | flags_of(access.offset)
        if not used & UNTRUSTED or ("overrun", access.base, access.write) in path.state.marks:
            return
        if access.routine and self._check(
            access.size,
            "integer-overflow-check",
            f"the length `{access.size_text}`",
            access.size_text,
        ):
            return
        # A test that the value passed only by wrapping, even if the buffer's size is unknown.
        symbols = set(symbols_in(access.size, access.offset))
        for event in path.state.events():
            test: Any = event.about[0] if event.kind == "branch" else None
            if flags_of(test) & _SUSPECT == _SUSPECT and not symbols.isdisjoint(symbols_in(test)):
                inner = test.args[0] if test.op == "not" else test
                if inner.op == "<":
                    small = inner.args[0 if (test is inner) == event.about[1] else 1]
                    what = f"the test `{event.text}`"
                    self._check(
                        small, "integer-overflow-check", what, event.text, event, upward=True
                    )

    def on_store(self, base: Term, offset: Value, value: Value, step: ir.Store) -> None:
        if step.field.endswith(_REPORTED_LENGTHS):
            self._check(
                value, "integer-overflow-check", f"the length put in `{step.text}`", step.text
            )

    def on_use(self, value: Term, how: str, text: str) -> None:
        path = self.path
        if how == "divisor" and value.flags & UNTRUSTED and not value.flags & VAGUE:
            found = reasoning.can_exceed(path.terms, path.state.known, 1, value)
            zero = path.terms.compare("==", value, 0)
            if found and path.decide(zero) is not False:
                names = ", ".join(f"`{each.name}`" for each in symbols_in(value))
                path.report(
                    "divide-by-zero", f"the divisor, from {names}, can be zero", names, when=[zero]
                )
                path.assume(zero, False)

    def _check(
        self,
        value: Value,
        slug: str,
        what: str,
        subject: str,
        at: Any = None,
        *,
        upward: bool = False,
    ) -> bool:
        path = self.path
        if flags_of(value) & _SUSPECT != _SUSPECT:
            return False
        known = path.state.known
        # Innermost first: that is where the value first goes wrong.
        for wrapped in reversed(list(reasoning.overflows_in(value))):
            if ("wrapped", wrapped) in path.state.marks:
                return True
            exact = wrapped.args[0]
            if never_wraps(known, wrapped) or not self._is_clear(exact):
                continue
            bits = (wrapped.high - wrapped.low).bit_length()
            ways = [
                (
                    exact,
                    wrapped.high,
                    "overflow" if exact.flags & VAGUE else f"overflow {bits} bits",
                ),
                (wrapped.low, exact, "go below zero"),
            ]
            # The I/O manager holds the length of a file system request to a minimum.
            floored = (
                path.request.parts.get("length") in set(symbols_in(exact))
                and not path.request.is_sized()
            )
            for amount, limit, verb in ways[: 1 if upward or floored else 2]:
                found = reasoning.can_exceed(path.terms, known, amount, limit)
                if found and path.report(
                    slug,
                    f"{what} can {verb}",
                    subject,
                    when=found,
                    at=at or wrapped.site,
                    last="the wrapped value is relied on here",
                    confidence="medium" if exact.flags & STORED else "high",
                ):
                    path.state.marks["wrapped", wrapped] = True
                    return True
        return False

    def _is_clear(self, exact: Term) -> bool:
        """A value of unknown type may be too narrow to overflow, unless two are multiplied."""
        symbols = list(symbols_in(exact))
        holders = [each.parent for each in set(symbols) if each.source == "sent"]
        if len(set(holders)) < len(holders):
            return False  # the parts of one file name add up to no more than the whole
        vague = [each for each in symbols if each.flags & VAGUE]
        product = len(vague) == 2 and any(each.args == tuple(vague) for each in _products(exact))
        return (not vague or product) and not any(each.flags & FREE for each in symbols)


def _products(value: Value) -> list[Term]:
    if not isinstance(value, Term):
        return []
    return [value] * (value.op == "*") + [each for arg in value.args for each in _products(arg)]
