"""The explorer's layer with the effects of routine models that need no rule."""

from __future__ import annotations

import re
from typing import Literal

from kernforge_scan.checker import Operand
from kernforge_scan.engine.accessor import LEFT_UNSET, route
from kernforge_scan.engine.machine import PathEnds
from kernforge_scan.engine.memory import EMPTY, Span
from kernforge_scan.engine.routines import ModelEnds, Routines, literal, text_of, value_of
from kernforge_scan.engine.state import Event
from kernforge_scan.engine.terms import (
    ADDRESSES,
    INHERITED,
    STORED,
    UNINITIALIZED,
    UNKNOWN,
    UNTRUSTED,
    VAGUE,
    Region,
    Term,
    Value,
    flags_of,
)
from kernforge_source.types import ANY_WORD, INT, Range

FAILURE: Range = (INT.range[0], -1)
_ERRORS: Range = (-0x40000000, -1)  # the failures that are not mere warnings
# What a routine returns when it fails, and when it succeeds (None: something else says).
_OUTCOMES: dict[str, tuple[Range, int | None]] = {
    "status": (_ERRORS, 0),
    "null": ((0, 0), None),
    "zero": ((0, 0), 1),
}
_RESULTS: dict[str, Range] = {
    "error": FAILURE,
    "status": INT.range,
    "boolean": (0, 1),
}
_LONGEST_TEXT = 1 << 24
_NOWHERE = Operand(0, "NULL")
_CONVERSION = re.compile(r"%(?!!(?:FUNC|LINE|FILE)!)([-+ #0-9.*lhwzI]*)([a-zA-Z]|!\w+!)")


class Effects(Routines):
    def effect_pure(self) -> None:
        """It writes through none of its arguments."""

    def effect_prints(self) -> None:
        """Like `pure`; it reads the strings that its format names."""
        template = next(filter(None, (literal(each.value) for each in self.operands)), None)
        if template is None:
            return
        conversions = _CONVERSION.findall(template.source.replace("%%", ""))
        pairs = zip(conversions[::-1], self.operands[::-1], strict=False)
        for (form, conversion), operand in pairs:
            if conversion in "sS" and "." not in form:
                self.announce("on_read_text", operand)
            if conversion in "sSZ" and self.terms.split(operand.value)[0] in self.state.facts:
                self.access(operand.value, 1, False, operand.text, self.call.name)

    def effect_takes_any_value(self) -> None:
        """Its pointers need not be valid: it tests them, or uses them as tags."""

    def effect_may_fail(
        self, how: Literal["status", "null", "zero"], *outputs: Operand, clears: int = 0
    ) -> None:
        failed, succeeded = _OUTCOMES[how]
        call, state = self.call, self.state
        # Its author may rightly trust a call on a handle that was just opened.
        from_ours = any(each.value in state.facts for each in self.operands[:1])
        gives_pointer = any(each.extent == 8 for each in outputs) and not from_ours
        if how == "null" or not call.ignored or gives_pointer:
            self.state = state.copy()
            outcome = self.terms.symbol((self.tick, "fails"), f"{call.name}()", failed, 0)
            outcome.source = call.name
            self.state.variables[call.result] = outcome
            failure = self.note(
                f"{call.name} fails" + (" and returns NULL" if how == "null" else ""),
                outcome,
                "fail",
            )
            for output in outputs:
                if clears:
                    self.give(output, outcome if how == "null" else self._cleared(failure))
                elif flags_of(self.peek(output.value)) & UNINITIALIZED:
                    self._leave_unset(output, failure)
            self._forks.append(self.state)
            self.state = state
        self.result = succeeded
        if succeeded is None:
            self.result = self.fresh(f"{call.name}()", ADDRESSES)
            self.result.source = call.name

    def _cleared(self, failure: Event) -> Term:
        value = self.terms.symbol((self.tick, "cleared"), "a cleared output", (0, 0), 0)
        value.source = self.call.name
        self.state.marks["left by", value] = failure
        return value

    def _leave_unset(self, output: Operand, failure: Event) -> None:
        """Some routines clear their outputs on failure, so only using it untested is wrong."""
        self.forget(output, deep=False)
        value = self.peek(output.value)
        if output.extent == 8 and isinstance(value, Term):
            value = self.fresh(output.text.lstrip("&"))
            value.source = LEFT_UNSET
            self.state.marks["left by", value] = failure
            self.give(output, value)

    def effect_returns(self, value: Operand | int | Literal["error", "status", "boolean"]) -> None:
        if isinstance(value, str):
            self.result = self.unknown_result(self.call, (), _RESULTS[value])
        else:
            self.result = value_of(value)

    def effect_never_returns(self) -> None:
        raise PathEnds

    def effect_raises(self) -> None:
        self.may_raise(f"{self.call.name} raises an exception")

    def effect_keeps(self, *kept: Operand | str) -> None:
        for operand in kept or self.operands:
            self.escape(operand.value if isinstance(operand, Operand) else self.result or 0)

    def effect_attaches(self, buffer: Operand) -> None:
        """The result describes a buffer, which others can then fill, find and free."""
        self.forget(buffer, deep=False)
        self.escape(buffer.value)

    def effect_links(self, member: Operand) -> None:
        """It changes one member of an object, such as a list link, and no other."""
        self.forget(member._replace(extent=member.extent or 16), deep=False)

    def effect_counts(self, counter: Operand) -> None:
        """An object with a counter in it may be reference-counted, which we do not track."""
        base = self.terms.split(counter.value)[0]
        if base is None or base.region or base not in self.state.facts:  # the system counts those
            self.escape(counter.value)
        self.forget(counter._replace(extent=counter.extent or 4), deep=False)

    def effect_unlinks(self, entry: Operand) -> None:
        """Whatever led to a list entry no longer does."""
        base = self.terms.split(entry.value)[0]
        if base is not None and base.parent is not None:
            self.forget(Operand(self.terms.at(base.parent, base.offset), "", 8), deep=False)

    def effect_gives_nonzero(self, into: Operand) -> None:
        self.give(into, self.fresh(into.text.lstrip("&"), ADDRESSES))

    def effect_edits_string(self, string: Operand) -> None:
        """It changes a counted string's length and text, but not where that is."""
        self.forget(Operand(self.peek(self.terms.at(string.value, 8)), ""), deep=False)
        self.forget(Operand(string.value, "", 2), deep=False)

    def effect_outputs(self, *outputs: Operand) -> None:
        for output in outputs:
            self.forget(output, deep=False)

    def effect_uses(self, *pointers: Operand) -> None:
        for pointer in pointers:
            self.access(pointer.value, 1, False, pointer.text, self.call.name)

    def effect_reads(self, buffer: Operand, size: Operand | int) -> None:
        self._touch(buffer, size, write=False)

    def effect_writes(
        self, buffer: Operand, size: Operand | int, data: str = "", like: Operand = _NOWHERE
    ) -> None:
        """`data` says that what arrives is untrusted, and names where it comes from.

        Otherwise it is as trusted as the memory that it is `like`.
        """
        self._touch(buffer, size, write=True)
        span = Span(
            0, 0, "fresh", flags=UNTRUSTED if data else self.flags_at(like.value), origin=data
        )
        self.fill(buffer, value_of(size), span)

    def _touch(self, buffer: Operand, size: Operand | int, *, write: bool) -> None:
        self.use(value_of(size), "size", text_of(size))
        optional = buffer.value == 0
        if self.constant(value_of(size)) != 0 and not optional:
            self.access(
                buffer.value, value_of(size), write, buffer.text, self.call.name, text_of(size)
            )

    def effect_copies(self, target: Operand, source: Operand, size: Operand | int) -> None:
        self.use(value_of(size), "size", text_of(size))
        self.copy(target, source, value_of(size), self.call.name, text_of(size))

    def effect_fills(self, target: Operand, size: Operand | int, byte: Operand | int = 0) -> None:
        self.use(value_of(size), "size", text_of(size))
        if self.constant(value_of(size)) != 0:
            self.access(
                target.value, value_of(size), True, target.text, self.call.name, text_of(size)
            )
            self.fill(
                target, value_of(size), Span(0, 0, "zero" if value_of(byte) == 0 else "fresh")
            )

    def effect_writes_text(
        self,
        target: Operand,
        size: Operand | int | None = None,
        source: Operand | None = None,
        width: int = 1,
    ) -> None:
        """A string goes into a buffer of `size` bytes, and need not fill it."""
        length: Value | None = None if size is None else value_of(size)
        if source is not None:
            self.effect_reads_text(source)
            if size is None:
                characters = self.terms.arithmetic("+", self._length_of(source, width), 1)
                length = self.terms.arithmetic("*", characters, width)
        self._touch(target, Operand(length or 1, "" if size is None else text_of(size)), write=True)
        base = target.value
        if isinstance(base, Term) and base.flags & VAGUE and base.parent is not None:
            target, length = Operand(self.terms.at(base.parent, base.offset), ""), 1
        self.fill(target, length, Span(0, 0, "text"))

    def effect_wraps_text(self, string: Operand, text: Operand) -> None:
        """A counted string is made to point to the text."""
        self.announce("on_read_text", text)
        self.forget(string, deep=False)
        self.write(self.terms.at(string.value, 8), 8, text.value)
        if (region := literal(text.value)) and isinstance(region.size, int):
            width = 2 if "Unicode" in self.call.name else 1
            self.write(string.value, 2, region.size - width)
            self.write(self.terms.at(string.value, 2), 2, region.size)

    def effect_reads_text(self, *texts: Operand) -> None:
        for text in texts:
            self.effect_uses(text)
            self.announce("on_read_text", text)

    def effect_measures(self, text: Operand, width: int) -> None:
        self.effect_reads_text(text)
        self.result = self._length_of(text, width)

    def _length_of(self, text: Operand, width: int) -> Value:
        """The characters before the terminator. The sender chooses that of a string it sent."""
        region = literal(text.value)
        if region and isinstance(region.size, int):
            return region.size // width - 1
        name = f"{'strlen' if width == 1 else 'wcslen'}({text.text})"
        base, start = self.terms.split(text.value)
        if not (base and base.region and base.region.kind == "request" and isinstance(start, int)):
            key = ("length", text.value, self.tick if text.value in self.state.memory else 0)
            return self.terms.symbol(key, name, (0, _LONGEST_TEXT))
        contents = self.state.memory.get(base, EMPTY)
        inspected = ("inspected", base) in self.state.marks
        if inspected or self.flags_at(text.value) == UNKNOWN:
            return self.fresh(name, (0, _LONGEST_TEXT))
        ends = [at for at, (_, value) in contents.cells.items() if value == 0]
        room = [(at - start) // width for at in ends if isinstance(at, int) and at >= start]
        most = min([*room, _LONGEST_TEXT])
        flags = UNTRUSTED | STORED | INHERITED
        length = self.terms.symbol(("length", base, start, most), name, (0, most), flags)
        length.parent = base
        return length

    def effect_computes(self, exact: Operand, into: Operand, bits: int) -> None:
        """Arithmetic that fails where it would overflow."""
        limit = (1 << bits) - 1
        fits = [
            self.terms.compare(">=", exact.value, 0),
            self.terms.compare("<=", exact.value, limit),
        ]
        self.give(into, limit, bits // 8)
        if not all(self.decide(test) for test in fits):
            self.effect_may_fail("status")
        for test in fits:
            self.assume(test)
        self.give(into, self.terms.wrap(exact.value, (0, limit)), bits // 8)
        self.result = 0

    def effect_exchanges(self, place: Operand, value: Operand, size: int) -> None:
        self.access(place.value, size, True, place.text, self.call.name)
        self.result = self.peek(place.value, size, ANY_WORD if size == 8 else INT.range)
        self.write(place.value, size, value.value)
        if size < 8:  # a flag that other threads change too
            self.result = None
            self.forget(Operand(place.value, "", size), deep=False)

    def effect_same_for(self, *operands: Operand) -> None:
        """An accessor: the same arguments give the same result."""
        key = (self.call.name, *(operand.value for operand in operands))
        self.result = self.terms.symbol(key, f"{self.call.name}()", self.call.range)
        self.result.source = self.call.name

    def effect_probes(self, pointer: Operand, size: Operand | int) -> None:
        self.use(value_of(size), "size", text_of(size))
        base, _ = self.terms.split(pointer.value)
        if base is not None:
            self.use(base, "address", pointer.text)
        for symbol in (base, value_of(size)):
            if isinstance(symbol, Term) and not symbol.args and symbol.flags & ~VAGUE == UNKNOWN:
                self.probed.add(route(symbol))
        self.summary.must_follow |= base is not None and base.parameter >= 0 == base.loads
        self.effect_raises()

    def effect_gives(self, part: str, holder: Operand | None = None) -> None:
        """It returns a part of the request, if `holder` is the request being handled."""
        base = self.terms.split(holder.value)[0] if holder else None
        if holder and not self.request.owns(base):
            self.effect_same_for(holder)
        else:
            self.result = (
                self.request.inner("the stack location")
                if part == "request"
                else self.request.part(part)
            )
            self.summary.reads_request |= part != "request"

    def effect_gives_buffer(
        self,
        part: str,
        holder: Operand,
        least: Operand | int,
        into: Operand,
        length: Operand = _NOWHERE,
    ) -> None:
        if not self.request.owns(self.terms.split(holder.value)[0]):
            self.give(into, self.fresh(into.text, ADDRESSES))
            self.give(length, self.fresh(length.text))
            return
        self.summary.reads_request = True
        buffer = self.request.part(part)
        size = self.request.part("input_length" if "input" in part else "output_length")
        self.note(
            f"{self.call.name} gives {buffer.name}, of at least `{text_of(least)}` bytes", size
        )
        self.assume(self.terms.compare(">=", size, value_of(least)))
        self.assume(size)
        self.assume(buffer)
        self.give(into, buffer)
        self.give(length, size)

    def effect_repeats(self, output: Operand, into: Operand) -> None:
        self.give(into, self.peek(output.value))

    def effect_opens_buffer(self, handle: Operand, length: Operand) -> None:
        """It returns the buffer that a handle stands for, and its size."""
        region = handle.value.region if isinstance(handle.value, Term) else None
        if region and region.size is not None:
            self.result = handle.value
            self.give(length, region.size)
        else:
            self.effect_same_for(handle)
            self.give(length, self.fresh(length.text))

    def effect_holds(self, handle: Operand, size: Operand) -> None:
        """It succeeds only if the buffer that a handle stands for is this large."""
        region = handle.value.region if isinstance(handle.value, Term) else None
        if region and region.size is not None:
            self.assume(self.terms.compare(">=", region.size, size.value))

    def effect_maps(self, mdl: Operand) -> None:
        """It returns the address of the memory that an MDL describes."""
        self.result = self.fresh(f"{self.call.name}()")
        value = mdl.value
        foreign = isinstance(value, Term) and (value.source in ("mdl", "parameter") or value.parent)
        if foreign or ("pages locked", value) in self.state.marks:
            self.effect_may_fail("null")  # one that was built for non-paged pool is mapped already
        if mdl.value is self.request.parts.get("mdl"):
            self.result = self.request.part("mapped_buffer")

    def effect_measures_mdl(self, mdl: Operand) -> None:
        if mdl.value is self.request.parts.get("mdl"):
            self.result = self.request.part("output_length")
        else:
            self.effect_same_for(mdl)

    def effect_locks_pages(self, mdl: Operand, mode: Operand) -> None:
        text = f"{self.call.name} locks the pages of `{mdl.text}`"
        self.state.marks["pages locked", mdl.value] = self.note(text, mdl.value)

    def effect_unlocks_pages(self, mdl: Operand) -> None:
        self.state.marks.pop(("pages locked", mdl.value), None)

    def effect_requires(self, amount: Operand, most: Operand) -> None:
        """It does nothing more unless `amount` is at most that."""
        fits = self.terms.compare("<=", amount.value, most.value)
        if self.decide(fits) is False:
            raise ModelEnds
        self.assume(fits)

    def effect_gives_stored(self, into: Operand) -> None:
        """It returns a pointer to configuration data, whose lengths can be anything."""
        region = Region("data", f"the result of {self.call.name}", None, UNTRUSTED | STORED)
        self.give(into, self.terms.object(self.new_key(), region))

    def effect_only_for(self, handle: Operand, routine: str) -> None:
        """The remaining effects apply if the handle came from a routine whose name starts so."""
        if not (isinstance(handle.value, Term) and handle.value.source.startswith(routine)):
            raise ModelEnds
