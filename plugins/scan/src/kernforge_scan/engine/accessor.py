"""The explorer's layer that reads, writes, copies and forgets memory."""

from __future__ import annotations

from kernforge_scan.checker import Access, Operand
from kernforge_scan.engine import memory
from kernforge_scan.engine.machine import Library, Machine, Root
from kernforge_scan.engine.memory import EMPTY, END, Contents, Span
from kernforge_scan.engine.requests import Request
from kernforge_scan.engine.terms import (
    FETCHED,
    INHERITED,
    NAMED,
    PRESUMED,
    STORED,
    UNINITIALIZED,
    UNKNOWN,
    UNTRUSTED,
    VAGUE,
    Term,
    Value,
    flags_of,
    symbols_in,
)
from kernforge_source.types import ANY_WORD, INEXACT, Range

WATCHED = UNTRUSTED | UNINITIALIZED
LEFT_UNSET = "an output of a routine that failed"
CONTEXT = "a context accessor"
MAYBE_NULL = ("mdl", "optional", LEFT_UNSET)
Route = tuple[object, ...]


def is_user_pointer(base: Term) -> bool:
    return base.flags & (UNTRUSTED | VAGUE | STORED) == UNTRUSTED


def is_context(base: Term) -> bool:
    """Whether it is the driver's own record for a device, a file or a framework object."""
    return base.source == CONTEXT or base.name.endswith(
        ("DeviceExtension", "FsContext", "Context()")
    )


def route(symbol: Term) -> Route:
    """How a value is reached from the root's parameters: the same in every exploration."""
    if symbol.parent is None:
        return (symbol.parameter if symbol.parameter >= 0 else symbol.name,)
    return (*route(symbol.parent), symbol.offset if isinstance(symbol.offset, int) else None)


class Accessor(Machine):
    def __init__(self, library: Library, root: Root, presumed: frozenset[Route]) -> None:
        super().__init__(library, root)
        self.request = Request(self)
        self.presumed = presumed
        self.probed: set[Route] = set()  # values that turned out to come from user mode
        self.tested_failures: set[Term] = set()  # on any path so far

    def use(self, value: Value, how: str, text: str) -> None:
        if isinstance(value, Term) and value.flags & WATCHED:
            self.announce("on_use", value, how, text)

    def note_tested(self, value: Value) -> None:
        """The root's outcome may depend on a value, so callers can have it checked that way."""
        for symbol in symbols_in(value):
            if symbol.high <= 0:
                self.tested_failures.add(symbol)
            if symbol.flags & INHERITED:
                self.summary.tests_request.add(self.request.part_of(symbol))
            if symbol.parameter >= 0:
                self.summary.tests.add(symbol.parameter)

    def access(
        self,
        pointer: Value,
        size: Value,
        write: bool,
        text: str,
        routine: str = "",
        size_text: str = "",
    ) -> tuple[Term | None, Value]:
        """Announce an access, and return its object and offset."""
        base, offset = self.terms.split(pointer)
        bounds = pointer.bounds if isinstance(pointer, Term) else None
        if base is not None:
            if base.parameter >= 0 and not base.loads:
                self.summary.uses.add(base.parameter)
            if (
                not base.low
                and base.flags | VAGUE == UNKNOWN | VAGUE
                and base not in self.state.known
            ):
                self._trust(base, text)
            if (
                bounds is None
                and not routine
                and type(offset) is int
                and type(size) is int
                and self._is_dull(base, offset + size)
            ):
                return base, offset
            self.use(base, "address", text)
        self.announce(
            "on_access", Access(base, offset, size, write, text, bounds, routine, size_text)
        )
        if base is not None and is_user_pointer(base):
            self.may_raise(f"`{text}` faults: the address is not valid")
        return base, offset

    def _trust(self, pointer: Term, text: str) -> None:
        """The path goes on, so a pointer that it used without a test was not NULL."""
        if pointer.source in MAYBE_NULL:
            return
        self.state.known[pointer] = (1, pointer.high, ())
        if pointer.name.endswith("()"):
            self.state.marks["trusted", pointer] = self.note(f"`{text}` is used")

    def _is_dull(self, base: Term, end: int) -> bool:
        state, region = self.state, base.region
        if base.flags & WATCHED or base in state.facts or base.parent in state.facts:
            return False
        if region is None:
            entry = state.known.get(base)
            return (
                base.high != 0
                and (entry is None or entry[1] != 0)
                and base.source not in MAYBE_NULL
            )
        if region.kind in ("stack", "global", "data"):
            return (
                region.size is None
                or end >= INEXACT
                or (type(region.size) is int and 0 < end <= region.size)
            )
        return False

    def read(
        self,
        base: Term,
        contents: Contents,
        offset: Value,
        size: int,
        limits: Range,
        text: str,
        epoch: object = None,
    ) -> Value:
        """`epoch` is set when reading through a copy: that froze what user memory held."""
        if is_user_pointer(base) or (base.region and base.region.contents & FETCHED):
            flags = UNTRUSTED | FETCHED | (base.flags & PRESUMED)
            return self._unread(base, offset, size, limits, text, flags, epoch or self.new_key())
        cell = contents.cells.get(offset)
        if cell and (cell[0] == size or not size):
            return self.terms.wrap(cell[1], limits) if size else cell[1]
        exact = not isinstance(offset, Term)
        start = max(0, min(self.limits(offset)[0], INEXACT)) if isinstance(offset, Term) else offset
        if exact and (cells := list(memory.overlapping(contents, start, size or 1))):
            first, length, value = cells[0]
            if first <= start and start + size <= first + length:
                return self.terms.wrap(
                    self.terms.arithmetic(">>", value, 8 * (start - first)), limits
                )
            return self.terms.symbol((base, offset, *cells), text, limits)
        span = memory.span_at(contents, start)
        if span is None:
            flags = base.region.contents if base.region else UNKNOWN
        elif span.source is not None and span.contents is not None:
            shifted = self.terms.arithmetic("+", offset, span.shift)
            return self.read(span.source, span.contents, shifted, size, limits, text, span.epoch)
        elif span.kind == "zero" and (exact or not contents.cells):
            return 0 if size else self.terms.symbol((base, offset, "zero"), text, limits)
        else:
            # Only the start of what was copied in is surely the sender's.
            flags = span.flags if exact else span.flags | VAGUE
        if flags & UNINITIALIZED and not (exact and size and start < INEXACT):
            flags = UNKNOWN
        symbol = self._unread(base, offset, size, limits, text, flags, span and span.epoch)
        if span and span.origin:
            symbol.source = span.origin
        return self.terms.wrap(symbol, limits) if size else symbol

    def _unread(
        self,
        base: Term,
        offset: Value,
        size: int,
        limits: Range,
        text: str,
        flags: int,
        epoch: object,
    ) -> Term:
        key = (base, offset, size, epoch)
        symbol = self.terms.find(key)
        if symbol is None:
            symbol = self.terms.symbol(key, text, limits, flags if size else flags | VAGUE)
            symbol.parent, symbol.offset, symbol.width = base, offset, size
            symbol.parameter, symbol.loads = base.parameter, base.loads + 1
            if self.presumed and flags == UNKNOWN and route(symbol) in self.presumed:
                symbol.flags = UNTRUSTED | PRESUMED | INHERITED
        elif flags & UNTRUSTED and text:  # each IOCTL has its own names for the same bytes
            symbol.name = text
        return symbol

    def peek(self, pointer: Value, size: int = 8, limits: Range = ANY_WORD) -> Value:
        """Read memory without it counting as an access."""
        base, offset = self.terms.split(pointer)
        if base is None:
            return self.fresh("an unknown value", limits)
        return self.read(base, self.state.memory.get(base, EMPTY), offset, size, limits, "")

    def write(self, pointer: Value, size: int, value: Value) -> None:
        """Change memory without it counting as an access."""
        base, offset = self.terms.split(pointer)
        if base is None or isinstance(offset, Term) or not self._holds_privately(base):
            self.escape(value)
        if base is None:
            return
        if isinstance(offset, Term):
            self.fill(Operand(pointer, ""), None, Span(0, 0, "fresh", flags=self.flags_at(pointer)))
            cells, spans = self.state.memory[base]
            self.state.memory[base] = Contents({**cells, offset: (size, value)}, spans)
        else:
            self._written(base, offset, offset + size)
            self.state.memory[base] = memory.stored(
                self.state.memory.get(base, EMPTY), offset, size, value
            )

    def _holds_privately(self, base: Term) -> bool:
        """Whether only this path can reach the object: a local, or memory that it owns."""
        if base.region is None or ("shared", base) in self.state.marks:
            return False
        return base.region.kind in ("stack", "heap")

    def _written(self, base: Term, start: int, end: int) -> None:
        summary = self.summary
        if base.parameter >= 0:
            if base.loads:
                summary.writes_deep.add(base.parameter)
            else:
                summary.writes.setdefault(base.parameter, set()).add((start, end))
        elif base.region and base.region.kind == "global":
            summary.globals.add(base.region.source)

    def flags_at(self, pointer: Value) -> int:
        """The flags of data that comes from, or stays in, the memory at `pointer`."""
        base, offset = self.terms.split(pointer)
        if base is None:
            return UNKNOWN
        if is_user_pointer(base):
            return UNTRUSTED
        span = memory.span_at(self.state.memory.get(base, EMPTY), max(0, self.limits(offset)[0]))
        if span and span.source is not None:
            base, span = span.source, None
        flags = span.flags if span else base.region.contents if base.region else base.flags
        return flags & (UNTRUSTED | INHERITED | STORED) if flags & UNTRUSTED else UNKNOWN

    def fill(self, target: Operand, size: Value | None, span: Span) -> None:
        """Lay `span` over `size` bytes, or if that is not known over the rest of the object."""
        base, offset = self.terms.split(target.value)
        if base is None:
            return
        bounds = target.value.bounds if isinstance(target.value, Term) else None
        start, end = self.limits(offset)
        if isinstance(offset, Term):
            start, end = max(start, 0), END
            span = span if span.kind == "fresh" else Span(0, 0, "fresh")
        elif isinstance(size, int):
            end += size
        else:
            end = end + target.extent if target.extent else END
        if bounds and isinstance(bounds.start, int) and not isinstance(size, int):
            start, end = max(start, bounds.start), bounds.start + bounds.size
        self._written(base, start, end)
        span = Span(start, end, span.kind, self.tick, *span[4:])
        self.state.memory[base] = memory.covered(self.state.memory.get(base, EMPTY), span)

    def copy(
        self, target: Operand, source: Operand, size: Value, routine: str, size_text: str
    ) -> None:
        if self.constant(size) == 0:
            return
        ends = [(target, True), (source, False)]
        if flags_of(self.terms.split(target.value)[0]) & UNTRUSTED:
            ends.reverse()  # the kernel's side first: its overrun is the finding that matters
        places = {
            write: self.access(end.value, size, write, end.text, routine, size_text)
            for end, write in ends
        }
        (base, offset), (origin, start) = places[True], places[False]
        self.announce("on_copy", target, source, size)
        span = Span(0, 0, "fresh", flags=self.flags_at(source.value))
        if origin is not None:
            contents = self.state.memory.get(origin, EMPTY)
            whole = isinstance(size, int) or size.flags & NAMED
            if whole and isinstance(offset, int) and isinstance(start, int):
                span = Span(0, 0, "copy", 0, span.flags, origin, start - offset, contents)
            if span.kind != "copy" or base is None or not self._holds_privately(base):
                for value in memory.values_in(contents):
                    self.escape(value)
        self.fill(target, size, span)

    def escape(self, value: Value) -> None:
        """A value goes where we cannot follow it, and so does all that it points to."""
        if not isinstance(value, Term) or value.high < 1 << 31 or value.op in ("<", "==", "not"):
            return
        state = self.state
        for symbol in symbols_in(value.args[0] if value.op == "at" else value):
            if symbol.parameter >= 0 and not symbol.loads:
                self.summary.keeps.add(symbol.parameter)
            if symbol in state.facts:
                self.announce("on_escape", symbol)
            if self._holds_privately(symbol):
                state.marks["shared", symbol] = True
                for inner in memory.values_in(state.memory.get(symbol, EMPTY)):
                    self.escape(inner)

    def forget(
        self, target: Operand, *, deep: bool, descriptor: bool = False, depth: int = 0
    ) -> None:
        """Unseen code may have written what `target` points to; if `deep`, also beyond that.

        A `descriptor`, such as a UNICODE_STRING, still points to its buffer afterwards.
        """
        base, offset = self.terms.split(target.value)
        if (
            base is None
            or base.high < 1 << 31
            or (base.region and base.region.kind in ("literal", "code"))
        ):
            return
        if base.flags & VAGUE and base.parent is not None and not depth:
            # A member of unknown type may be an array, and then this is its address.
            self.forget(
                Operand(self.terms.at(base.parent, base.offset), "", 1), deep=False, depth=1
            )
        if deep and depth < 3:
            start = offset if isinstance(offset, int) and target.extent else -END
            end = start + target.extent if start > -END else END
            for value in list(memory.values_in(self.state.memory.get(base, EMPTY), start, end)):
                if isinstance(value, Term):
                    self.forget(Operand(value, ""), deep=True, depth=depth + 1)
            if base.parameter >= 0 and not target.extent:
                self.summary.writes_deep.add(base.parameter)
        if is_user_pointer(base):
            return
        before = self.state.memory.get(base, EMPTY).cells
        self.fill(target, None, Span(0, 0, "fresh"))
        after = self.state.memory[base].cells
        for place, (size, value) in before.items() if len(before) != len(after) else ():
            if size in (1, 8) and place not in after and isinstance(value, Term):
                if (
                    descriptor
                    and not isinstance(place, Term)
                    and (value.region or value.op == "at")
                ):
                    self.forget(Operand(value, ""), deep=False, depth=1)
                    self.state.memory[base] = memory.stored(
                        self.state.memory[base], place, 8, value
                    )
                else:
                    self.escape(value)
