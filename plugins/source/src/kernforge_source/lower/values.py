"""Typed operands, and C's rules for converting and combining them. Constants fold here."""

from __future__ import annotations

from typing import NamedTuple

from kernforge_source import ir, types
from kernforge_source.arithmetic import ARITHMETIC, COMPARISONS
from kernforge_source.types import ANY_WORD, INEXACT, INT, UNKNOWN, Type

_PLAUSIBLE_SIZE = (1, 0xFFFF)


class Value(NamedTuple):
    """For a record, `expression` is its address."""

    expression: ir.Expression
    type: Type


class Place(NamedTuple):
    """Something that can be assigned: a `slot` held outside memory, or else an `address`."""

    address: ir.Expression
    type: Type
    slot: int = -1
    field: str = ""
    member: types.Field | None = None
    bounded: bool = False


def unknown(kind: Type = UNKNOWN) -> Value:
    return Value(ir.Named("", kind.range), kind)


def derived(kind: Type, *sources: Value) -> Value:
    """An unknown value that is seen to depend on others. Floating point is no more than this."""
    expression = unknown(kind).expression
    for source in sources:
        if not isinstance(source.expression, int):
            expression = ir.Binary("^", expression, source.expression, kind.range)
    return Value(expression, kind)


def size_of(kind: Type, text: str = "") -> int | ir.Named:
    size = kind.size
    return size if size < INEXACT else ir.Named(f"sizeof({kind.name or text})", _PLAUSIBLE_SIZE)


def scalar_size(kind: Type) -> int:
    return 0 if kind.kind == "unknown" else kind.size


def offset(base: ir.Expression, by: int) -> ir.Expression:
    if isinstance(base, int):
        return base + by
    if isinstance(base, ir.Offset):
        return ir.Offset(base.base, base.offset + by)
    return ir.Offset(base, by) if by else base


def convert(value: Value, to: Type) -> Value:
    expression, kind = value
    if to is types.BOOL and kind is not to:
        return Value(compare("!=", value, Value(0, INT)).expression, to)
    if "float" in (to.kind, kind.kind) and to.kind in ("float", "integer"):
        return Value(expression, to) if kind.kind == to.kind else derived(to, value)
    if to.kind not in ("integer", "pointer"):
        return Value(expression, to) if to.kind != "unknown" or kind.kind != "integer" else value
    low, high = limits = to.range
    if isinstance(expression, int):
        if expression >= INEXACT and kind.kind == "pointer" and expression < 1 << 62:
            return Value(ir.Named(f"offset {expression}", _PLAUSIBLE_SIZE), to)
        return Value(types.wrap(expression, limits), to)
    if low <= kind.range[0] and kind.range[1] <= high:
        return Value(expression, to)
    if kind.kind == "unknown" and isinstance(expression, ir.Load | ir.Named):
        return Value(expression._replace(range=limits), to)
    return Value(ir.Cast(expression, limits), to)


def promoted(kind: Type) -> Type:
    return INT if kind.kind == "integer" and kind.size < 4 else kind


def common_type(left: Type, right: Type) -> Type:
    """The usual arithmetic conversions. An unknown type takes on the other's, if that is wide."""
    left, right = promoted(left), promoted(right)
    if left is right or "float" in (left.kind, right.kind):
        return left if left.kind == "float" else right
    if left.kind == right.kind == "integer":
        return max(left, right, key=lambda kind: kind.range[1])
    return right if right.kind == "pointer" or left.kind == "integer" else left


def compare(operator: str, left: Value, right: Value) -> Value:
    kind = common_type(left.type, right.type)
    if kind.kind == "float":
        return Value(ir.Compare("==", derived(kind, left, right).expression, 0), types.BOOL)
    if kind.kind == "unknown":
        known = left if left.type.kind == "integer" else right
        ordered_by_sign = known.expression == 0 and operator in ("<", ">=")
        negative = isinstance(known.expression, int) and known.expression < 0
        if negative or ordered_by_sign:
            kind = INT
    a, b = convert(left, kind).expression, convert(right, kind).expression
    if isinstance(a, int) and isinstance(b, int):
        return Value(int(COMPARISONS[operator](a, b)), types.BOOL)
    return Value(ir.Compare(operator, a, b), types.BOOL)


def index(pointer: Value, position: Value, sign: int = 1) -> Value:
    scale = sign * (pointer.type.target or UNKNOWN).size
    if isinstance(position.expression, int):
        steps = types.wrap(position.expression, types.integer(64, True).range)
        return Value(offset(pointer.expression, steps * scale), pointer.type)
    return Value(ir.Index(pointer.expression, position.expression, scale), pointer.type)


def binary(operator: str, left: Value, right: Value) -> Value:
    if operator in COMPARISONS:
        return compare(operator, left, right)
    if operator in "+-" and left.type.kind == "pointer":
        if right.type.kind != "pointer":
            return index(left, right, 1 if operator == "+" else -1)
        distance = types.integer(64, True)
        apart = ir.Binary("-", left.expression, right.expression, distance.range)
        step = Value(size_of(left.type.target or UNKNOWN), distance)
        return Value(apart, distance) if step[0] == 1 else binary("/", Value(apart, distance), step)
    if operator == "+" and right.type.kind == "pointer":
        return index(right, left)
    shift = operator in ("<<", ">>")
    kind = promoted(left.type) if shift else common_type(left.type, right.type)
    if kind.kind not in ("integer", "unknown", "pointer"):
        return derived(kind, left, right)
    a = convert(left, kind).expression
    b = right.expression if shift else convert(right, kind).expression
    if isinstance(a, int) and isinstance(b, int):
        return Value(types.wrap(ARITHMETIC[operator](a, b), kind.range), kind)
    return Value(
        ir.Binary(operator, a, b, kind.range if kind.kind == "integer" else ANY_WORD), kind
    )
