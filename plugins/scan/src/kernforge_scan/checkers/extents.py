"""Lengths and indexes that nothing limits at all, which no buffer is large enough for."""

from __future__ import annotations

from kernforge_scan.checker import Access, Checker, Operand
from kernforge_scan.engine import reasoning
from kernforge_scan.engine.accessor import is_context
from kernforge_scan.engine.terms import (
    FETCHED,
    FREE,
    INHERITED,
    UNKNOWN,
    UNTRUSTED,
    WRAPPED,
    Term,
    Value,
    flags_of,
    linear,
    symbols_in,
)
from kernforge_source.types import INEXACT

_SLUG = "size-contract-drift"
_BEYOND_ANY_BUFFER = 1 << 30
_LENGTH_TO_BUFFER = 8  # in a UNICODE_STRING
_TO_BUFFER = {"Length": _LENGTH_TO_BUFFER, "MaximumLength": _LENGTH_TO_BUFFER - 2}


class Extents(Checker):
    def on_access(self, access: Access) -> None:
        if isinstance(access.offset, Term) or isinstance(access.size, Term):
            self._check_units(access)
            self._check_unlimited(access)

    def _check_units(self, access: Access) -> None:
        """A counted string's length is in bytes, and is taken for a number of characters."""
        path = self.path
        end = path.terms.arithmetic("+", access.offset, access.size)
        for term, factor in linear(end, lambda _: True)[0].items():
            length = self._limit_of(term) if term.flags & FREE else term
            distance = _TO_BUFFER.get(length.field.rpartition(".")[2])
            if factor != 2 or length.width != 2 or not distance or length.parent is None:
                continue
            buffer = path.peek(path.terms.at(path.terms.at(length.parent, length.offset), distance))
            if path.terms.split(buffer)[0] is access.base and path.limits(length)[1] > 0xFF:
                verb = "write" if access.write else "read"
                path.report(
                    _SLUG,
                    f"{access.routine or f'`{access.text}`'} can {verb} past the end of the string:"
                    f" `{length.name}` counts bytes, and is used as a number of characters",
                    f"{verb} {access.text}",
                    last=f"the {verb} goes twice as far as the text",
                    confidence="medium",
                    once=length.name,
                )

    def _limit_of(self, counter: Term) -> Term:
        """What a loop's test holds its counter below, if that is all that does."""
        limits = [
            test.args[1]
            for test, (truth, _, _) in self.path.state.known.items()
            if test.op == "<"
            and truth
            and linear(test.args[0], lambda _: True)[0].get(counter) == 1
        ]
        return limits[0] if len(limits) == 1 and isinstance(limits[0], Term) else counter

    def _check_unlimited(self, access: Access) -> None:
        """The sender's value is applied to one of the driver's buffers, whose size we lack."""
        path, base = self.path, access.base
        flags = flags_of(access.offset) | flags_of(access.size)
        if base is None or flags & ~(INHERITED | FETCHED | WRAPPED) != UNTRUSTED:
            return
        if access.bounds or not _is_kept_by_driver(base) or path.request.is_from_kernel():
            return
        end = path.terms.arithmetic("+", access.offset, access.size)
        if path.limits(end)[0] >= INEXACT or ("overrun", base, access.write) in path.state.marks:
            return
        if any(key[0] == "wrapped" for key in path.state.marks if isinstance(key, tuple)):
            return  # the overflow that got it past its test has been reported
        if found := reasoning.can_exceed(path.terms, path.state.known, end, _BEYOND_ANY_BUFFER):
            names = ", ".join(f"`{each.name}`" for each in dict.fromkeys(symbols_in(end)))
            verb = "write" if access.write else "read"
            actor = access.routine or f"`{access.text}`"
            path.state.marks["overrun", base, access.write] = True
            path.report(
                _SLUG,
                f"{actor} can {verb} past the end of `{base.name}`: nothing limits {names}",
                f"{verb} {access.text}",
                when=found,
                last=f"the {verb} can end a gigabyte from the start",
                confidence="medium",
            )

    def on_copy(self, target: Operand, source: Operand, size: Value) -> None:
        """A counted string, which can hold 64 KiB, is copied whole into a fixed array."""
        path = self.path
        if not _is_length_of(size, source.value) or not isinstance(target.value, Term):
            return
        assert isinstance(size, Term) and size.parent is not None
        base, bounds = path.terms.split(target.value)[0], target.value.bounds
        room = bounds.size if bounds else base and base.region and base.region.size
        tested = any(
            each.parent is size.parent and each.width == 2 for each in symbols_in(*path.state.known)
        )
        if tested or reasoning.is_vetted(path.state.known, [size]):
            return
        if isinstance(room, int) and 0 < room < size.high:
            path.report(
                _SLUG,
                f"{path.call.name} can write past the end of `{target.text}` ({room:,} bytes):"
                f" nothing holds `{size.name}` to its size",
                f"write {target.text}",
                when=[path.terms.compare("<", room, size)],
                last=f"{path.call.name} writes `{size.name}` bytes at `{target.text}`",
                confidence="medium" if size.parameter >= 0 else "low",
                needs=["arguments"],
            )


def _is_kept_by_driver(pointer: Term) -> bool:
    """Whether it was read from a global, a device extension or a context."""
    if pointer.region or pointer.flags != UNKNOWN:
        return False
    holder = pointer.parent
    while holder is not None:
        if is_context(holder):
            return True
        if holder.region:
            return holder.region.kind == "global"
        holder = holder.parent
    return False


def _is_length_of(size: Value, buffer: Value) -> bool:
    return (
        isinstance(size, Term)
        and isinstance(buffer, Term)
        and size.flags == UNKNOWN
        and size.width == 2
        and size.parent is buffer.parent
        and isinstance(size.offset, int)
        and buffer.offset == size.offset + _LENGTH_TO_BUFFER
    )
