"""Symbolic values.

A value is a Python int or a `Term`. Terms are whole numbers with no width: C's wrapping is an
explicit `wrap` node, present only where the operands' ranges allow it. Equal terms are one
object, so `is` compares them.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

from kernforge_source.arithmetic import ARITHMETIC, COMPARISONS
from kernforge_source.types import ANY_WORD, Range, wrap

# A term has the flags of all its symbols.
UNTRUSTED = 1  # the sender of a request chooses it
UNKNOWN = 2  # we cannot see where it comes from, so it is assumed correct
UNINITIALIZED = 4
FETCHED = 8  # read from memory that user mode can change at any time
FREE = 16  # takes every value that the path allows: a loop counter, a size promised by SAL
WRAPPED = 32  # holds arithmetic that may overflow
INHERITED = 64  # the root's callers may have checked it
NAMED = 128  # a constant whose value we do not know
VAGUE = 256  # its type is unknown
PRESUMED = 512  # untrusted only on the evidence that it is probed somewhere
STORED = 1024  # a length that is true of its own data, such as a registry value's

ADDRESSES: Range = (1 << 16, 1 << 62)
MAX_DEPTH = 12


class Region(NamedTuple):
    """The memory that a symbol points to. `contents` are the flags of values read from it.

    `kind` is stack, heap, global, literal, code, request, contract, data or user. `readable` is
    how much of a request's buffer holds input, where that is less than its size.
    """

    kind: str
    name: str
    size: Value | None = None
    contents: int = UNKNOWN
    readable: Value | None = None
    source: str = ""


class Bounds(NamedTuple):
    """An array inside a larger object."""

    start: Value
    size: int
    name: str


class Term:
    """`op` is `symbol`, `at` (a pointer plus an offset), `wrap`, `not`, or a C operator.

    A symbol that was read from memory has its `parent` and `offset`. One that derives from the
    root's parameter number `parameter` through `loads` reads has those too.
    """

    bounds: Bounds | None = None
    region: Region | None = None
    parent: Term | None = None
    offset: Value = 0
    width = 0
    parameter = -1
    loads = 0
    name = ""
    field = ""  # the member that it was read from, as `RECORD.member`
    source = ""  # the routine, or part of the request, that gave it
    site: Any = None  # of a `wrap`: the event at which its arithmetic was first done
    vets: tuple[Term, ...] = ()  # what an unseen routine looked at to produce it

    def __init__(self, op: str, args: tuple[Any, ...], limits: Range, flags: int, depth: int):
        self.op, self.args, self.flags, self.depth = op, args, flags, depth
        self.low, self.high = limits

    def __repr__(self) -> str:
        return self.name or f"{self.op}{self.args}"


Value: TypeAlias = "int | Term"


def flags_of(value: Value | None) -> int:
    return value.flags if isinstance(value, Term) else 0


def limits_of(value: Value) -> Range:
    return (value.low, value.high) if isinstance(value, Term) else (value, value)


def symbols_in(*values: Value | None) -> Iterator[Term]:
    for value in values:
        if isinstance(value, Term):
            if value.args:
                yield from symbols_in(*value.args)
            else:
                yield value


def interval(op: str, left: Range, right: Range) -> Range:
    """The range of `left op right`, before any wrapping."""
    (a, b), (c, d) = left, right
    if op in ("+", "at"):
        return a + c, b + d
    if op == "-":
        return a - d, b - c
    if op == "*":
        corners = (a * c, a * d, b * c, b * d)
        return min(corners), max(corners)
    if op == "&" and (a >= 0 or c >= 0):
        return 0, min(b, d) if a >= 0 and c >= 0 else b if a >= 0 else d
    if a >= 0 and c >= 0:
        if op == "/":
            return a // max(d, 1), b // max(c, 1)
        if op == "%":
            return 0, min(b, max(d - 1, 0))
        if op == ">>":
            return a >> min(d, 64), b >> min(c, 64)
        if op == "<<":
            return a << min(c, 63), b << min(d, 63)
        return max(a, c) if op == "|" else 0, (1 << max(b, d).bit_length()) - 1
    span = 1 << max(-a, b, -c, d).bit_length() + (63 if op == "<<" else 0)
    return -span, span


class Terms:
    """Makes and simplifies the terms of one root."""

    def __init__(self) -> None:
        self._made: dict[object, Term] = {}

    def find(self, key: object) -> Term | None:
        return self._made.get(key)

    def symbol(
        self, key: object, name: str, limits: Range = ANY_WORD, flags: int = UNKNOWN
    ) -> Term:
        """The one symbol for `key`."""
        term = self._made.get(key)
        if term is None:
            term = self._made[key] = Term("symbol", (), limits, flags, 0)
            term.name = name
        return term

    def object(self, key: Any, region: Region) -> Term:
        """The address of a region."""
        term = self.symbol(key, region.name, ADDRESSES, 0)
        term.region = term.region or region
        return term

    def _node(self, op: str, args: tuple[Value, ...], limits: Range, more: Any = None) -> Term:
        key = (op, args, more)
        term = self._made.get(key)
        if term is None:
            flags = depth = 0
            for argument in args:
                if isinstance(argument, Term):
                    flags |= argument.flags
                    depth = max(depth, argument.depth)
            if depth >= MAX_DEPTH and op != "at":  # a hash or checksum: nothing to learn from it
                return self.symbol(key, "a computed value", limits)
            term = self._made[key] = Term(op, args, limits, flags, depth + 1)
        return term

    def refresh(self, value: Value) -> int:
        """Pass a change in symbols' flags up through a term."""
        if isinstance(value, Term) and value.args:
            value.flags &= WRAPPED
            for argument in value.args:
                value.flags |= self.refresh(argument)
        return flags_of(value)

    def wrap(self, value: Value, limits: Range) -> Value:
        if not isinstance(value, Term):
            return wrap(value, limits)
        low, high = limits
        if low <= value.low and value.high <= high:
            return value
        if value.op == "wrap" and value.high - value.low >= high - low:
            return self.wrap(value.args[0], limits)
        if value.op == "at" and high - low == ANY_WORD[1]:
            return value
        term = self._node("wrap", (value,), limits, limits)
        if value.op in ("+", "-", "*", "<<"):
            term.flags |= WRAPPED
        return term

    def arithmetic(self, op: str, left: Value, right: Value) -> Value:
        """The exact result: `wrap` gives it a type."""
        if not isinstance(left, Term):
            if not isinstance(right, Term):
                return ARITHMETIC[op](left, right)
            if op in "+*&|^":
                left, right = right, left
        if isinstance(left, Term):
            simpler = self._pointer_arithmetic(op, left, right) if op in "+-" else None
            if simpler is None and not isinstance(right, Term):
                simpler = self._with_constant(op, left, right)
            if simpler is not None:
                return simpler
        return self._node(op, (left, right), interval(op, limits_of(left), limits_of(right)))

    def _pointer_arithmetic(self, op: str, left: Term, right: Value) -> Value | None:
        if op == "-" and isinstance(right, Term):
            (base, offset), (other, other_offset) = _parts(left), _parts(right)
            if base is other:
                return self.arithmetic("-", offset, other_offset)
            if right.op == "at" or right.region:
                return None
        if left.op == "at" or left.region:
            return self.at(left, right if op == "+" else self.arithmetic("-", 0, right))
        return None

    def _with_constant(self, op: str, left: Term, right: int) -> Value | None:
        if op == "-":
            return self.arithmetic("+", left, -right)
        if op == "<<":
            return self.arithmetic("*", left, 1 << (right & 63))
        if right == (1 if op in "*/" else 0) and op not in "&%":
            return left
        if right == 0:
            return 0
        inner = left.args[-1] if left.args else None
        if isinstance(inner, int):
            if op == left.op and op in "+*&|":
                return self.arithmetic(op, left.args[0], ARITHMETIC[op](inner, right))
            if op == "&" and left.op == "|" and inner & right in (0, right):
                return right if inner & right else self.arithmetic("&", left.args[0], right)
        return None

    def at(self, pointer: Value, by: Value, bounds: Bounds | None = None) -> Value:
        if not isinstance(pointer, Term):
            if isinstance(by, Term) and not 0 <= pointer < ADDRESSES[0]:
                return self.arithmetic("+", by, pointer)
            return pointer + by if isinstance(by, int) else pointer
        if pointer.op == "at":
            bounds = bounds or (None if isinstance(by, int) and by < 0 else pointer.bounds)
            pointer, by = pointer.args[0], self.arithmetic("+", pointer.args[1], by)
        if by == 0 and bounds is None:
            return pointer
        term = self._node("at", (pointer, by), ANY_WORD, bounds)
        term.bounds = bounds
        return term

    def compare(self, op: str, left: Value, right: Value) -> Value:
        """0, 1, or a term built of `<`, `==` and `not`."""
        if isinstance(left, Term) and isinstance(right, Term):
            (base, offset), (other, other_offset) = _parts(left), _parts(right)
            if base is other:
                left, right = offset, other_offset
            elif op in ("==", "!=") and (
                _are_apart(base.region, other.region)
                or _is_newer(base, other)
                or _is_newer(other, base)
            ):
                return int(op == "!=")
        if not isinstance(left, Term) and not isinstance(right, Term):
            return int(COMPARISONS[op](left, right))
        if op in (">", "<="):
            left, right = right, left
        if op in ("==", "!="):
            test = self._equal(*((left, right) if isinstance(left, Term) else (right, left)))
        else:
            test = self._node("<", (left, right), (0, 1))
        return self.negate(test) if op in ("!=", "<=", ">=") else test

    def _equal(self, left: Any, right: Value) -> Value:
        if right == 0 and left.op == "at":
            return self._equal(left.args[0], 0) if left.args[1] == 0 else 0
        if left.op in ("<", "==", "not") and right in (0, 1):
            return left if right else self.negate(left)
        return self.find(("==", (right, left), None)) or self._node("==", (left, right), (0, 1))

    def negate(self, test: Value) -> Value:
        if not isinstance(test, Term):
            return int(not test)
        return test.args[0] if test.op == "not" else self._node("not", (test,), (0, 1))

    def split(self, pointer: Value) -> tuple[Term | None, Value]:
        """The object that a pointer is based on, and the offset into it."""
        if not isinstance(pointer, Term):
            return None, pointer
        base, offset = _parts(pointer)
        if not base.args:
            return base, offset
        # An address worked out in integers: the base is the summand most like a pointer.
        factors, constant = linear(base, lambda _: True)
        bases = [each for each, factor in factors.items() if factor == 1 and each.high >> 60]
        if not bases or any(each.args for each in bases):
            return self.symbol(("address", base), "a computed address"), offset
        chosen = min(bases, key=lambda each: (each.region is None, each.flags & UNTRUSTED))
        offset = self.arithmetic("+", offset, constant)
        for each, factor in factors.items():
            if each is not chosen:
                offset = self.arithmetic("+", offset, self.arithmetic("*", each, factor))
        return chosen, offset


def _is_newer(made: Term, other: Term) -> bool:
    """What the root has made itself cannot be what it was called with."""
    is_new = made.region is not None and made.region.kind in ("stack", "heap")
    return is_new and (other.source == "parameter" or other.source.startswith("user_"))


def _are_apart(first: Region | None, second: Region | None) -> bool:
    """Two regions are different memory, but for a request's input and output, which may be one."""
    return first is not None and second is not None and {first.kind, second.kind} != {"request"}


def _parts(pointer: Term) -> tuple[Term, Value]:
    return (pointer.args[0], pointer.args[1]) if pointer.op == "at" else (pointer, 0)


def linear(value: Value, fits: Any, factor: int = 1) -> tuple[dict[Term, int], int]:
    """`value` as a sum of multiples and a constant. `fits(node)` says that a `wrap` is idle."""
    factors: dict[Term, int] = {}
    constant = 0
    pending = [(value, factor)]
    while pending:
        value, factor = pending.pop()
        if not isinstance(value, Term):
            constant += value * factor
        elif value.op in ("+", "at", "-"):
            left, right = value.args
            pending += ((right, -factor if value.op == "-" else factor), (left, factor))
        elif value.op == "*" and isinstance(value.args[1], int):
            pending.append((value.args[0], factor * value.args[1]))
        elif value.op == "wrap" and fits(value):
            pending.append((value.args[0], factor))
        else:
            factors[value] = factors.get(value, 0) + factor
    return {term: factor for term, factor in factors.items() if factor}, constant
