"""C types with their Windows x64 sizes, and MSVC's record layout.

A type that no header declares has no known layout, yet its members still need places that do not
overlap. So they get made-up offsets, and the type a made-up size, all at or above `INEXACT`:
far past any real object, and never compared with a real bound.
"""

from __future__ import annotations

import functools
import zlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

INEXACT = 1 << 33
_UNKNOWN_SIZE = 1 << 48

Range = tuple[int, int]
ANY_WORD: Range = (0, (1 << 64) - 1)


class Type:
    """`kind` is integer, pointer, array, record, function, float, void or unknown."""

    kind = "unknown"
    name = ""
    range = ANY_WORD
    target: Type | None = None

    @property
    def size(self) -> int:
        return _UNKNOWN_SIZE

    @property
    def alignment(self) -> int:
        return 8


class Unknown(Type):
    def __init__(self, name: str = "") -> None:
        self.name = name


class Scalar(Type):
    size = alignment = 1

    def __init__(self, kind: str, size: int, signed: bool = False, name: str = "") -> None:
        self.kind, self.name, self.signed = kind, name, signed
        self.size = self.alignment = size
        span = 1 << 8 * size
        if kind == "integer":
            self.range = (-span // 2, span // 2 - 1) if signed else (0, span - 1)


class Pointer(Type):
    kind = "pointer"
    size = alignment = 8
    target: Type

    def __init__(self, target: Type, *, reference: bool = False) -> None:
        self.target, self.reference = target, reference


class Array(Type):
    """`count` is None where it is not given, or not a constant that we know."""

    kind = "array"
    target: Type

    def __init__(self, target: Type, count: int | None) -> None:
        self.target, self.count = target, count

    @property
    def size(self) -> int:
        return _UNKNOWN_SIZE if self.count is None else self.count * self.target.size

    @property
    def alignment(self) -> int:
        return self.target.alignment


class Parameter(NamedTuple):
    name: str
    type: Type
    spelling: str
    annotations: Sequence[tuple[str, str]]


class Function(Type):
    kind = "function"

    def __init__(self, result: Type, parameters: Callable[[], list[Parameter]]) -> None:
        self.result, self._parameters = result, parameters

    @functools.cached_property
    def parameters(self) -> list[Parameter]:
        return self._parameters()


class Member(NamedTuple):
    """As declared. An empty name is an anonymous record or a base class."""

    name: str
    type: Type
    bits: int | None = None
    alignment: int = 0


class Field(NamedTuple):
    """As laid out. A bit-field has `bits` and `shift` within its storage unit."""

    name: str
    type: Type
    offset: int
    bits: int | None = None
    shift: int = 0


class Body(NamedTuple):
    members: Sequence[Member]
    bases: Sequence[Type] = ()
    union: bool = False
    virtual: bool = False
    pack: int = 0
    alignment: int = 0
    initialized: bool = False  # some member has a default value


class Layout(NamedTuple):
    ordered: list[Field]
    fields: dict[str, Field]
    size: int
    alignment: int
    required_alignment: int = 0
    body: Body = Body(())


class Record(Type):
    """A struct, union or class. Its body is read, and laid out, on first use."""

    kind = "record"

    def __init__(self, name: str, body: Callable[[], Body]) -> None:
        self.name, self._body = name, body
        self._layout: Layout | None = None

    @property
    def layout(self) -> Layout:
        if self._layout is None:
            self._layout = Layout([], {}, _UNKNOWN_SIZE, 8)  # what a record inside itself sees
            self._layout = _lay_out(self._body())
        return self._layout

    @property
    def size(self) -> int:
        return self.layout.size

    @property
    def alignment(self) -> int:
        return self.layout.alignment

    @property
    def virtual(self) -> bool:
        body = self.layout.body
        return body.virtual or any(isinstance(base, Record) and base.virtual for base in body.bases)


def _round_up(offset: int, alignment: int) -> int:
    return -(-offset // alignment) * alignment


def _required_alignment(member: Member) -> int:
    """`__declspec(align)` holds even under `#pragma pack`."""
    kind = member.type
    while isinstance(kind, Array):
        kind = kind.target
    return max(member.alignment, kind.layout.required_alignment if isinstance(kind, Record) else 0)


def _lay_out(body: Body) -> Layout:
    members = [*(Member("", base) for base in body.bases), *body.members]
    if body.virtual and not any(isinstance(base, Record) and base.virtual for base in body.bases):
        members.insert(0, Member("__vfptr", POINTER))
    ordered: list[Field] = []
    end, required = 0, body.alignment
    alignment = max(1, required)
    unit: Field | None = None  # the last bit-field, while its storage unit is open
    for member in members:
        name, kind, bits, _ = member
        size = kind.size
        if unit and bits and not body.union and unit.type.size == size:
            used = unit.shift + (unit.bits or 0)
            if used + bits <= 8 * size:
                unit = Field(name, kind, unit.offset, bits, used)
                ordered.append(unit)
                continue
        if bits == 0 and not unit:
            continue
        required = max(required, _required_alignment(member))
        own = max(min(kind.alignment, body.pack or 16), _required_alignment(member))
        if bits is None or not body.union:
            alignment = max(alignment, own)
        offset = 0 if body.union else _round_up(end, own)
        empty_base = kind in body.bases and isinstance(kind, Record) and not kind.layout.ordered
        end = max(end, offset + (0 if empty_base or (bits == 0 and not body.union) else size))
        ordered.append(Field(name, kind, offset, bits))
        unit = ordered[-1] if bits else None
    fields: dict[str, Field] = {}
    for field in ordered:
        if field.name:
            fields[field.name] = field
        elif isinstance(field.type, Record):
            for inner in field.type.layout.fields.values():
                fields[inner.name] = inner._replace(offset=field.offset + inner.offset)
    return Layout(ordered, fields, _round_up(end or 1, alignment), alignment, required, body)


def unknown_field(name: str) -> Field:
    return Field(name, UNKNOWN, INEXACT * (1 + zlib.crc32(name.encode()) % (1 << 13)))


@functools.cache
def integer(bits: int, signed: bool) -> Scalar:
    return Scalar("integer", bits // 8, signed)


def wrap(value: int, limits: Range) -> int:
    """`value` converted to the integer type with this range."""
    low, high = limits
    return value if low <= value <= high else (value - low) % (high - low + 1) + low


UNKNOWN = Unknown()
VOID = Scalar("void", 1)
BOOL = Scalar("integer", 1, name="bool")
BOOL.range = (0, 1)
INT = integer(32, True)
SIZE = integer(64, False)
POINTER = Pointer(VOID)

PRIMITIVES: dict[str, Type] = {
    "void": VOID,
    "bool": BOOL,
    "_Bool": BOOL,
    "char": integer(8, True),
    "int": INT,
    "float": Scalar("float", 4),
    "double": Scalar("float", 8),
    "wchar_t": integer(16, False),
    "char16_t": integer(16, False),
    "size_t": SIZE,
    "uintptr_t": SIZE,
    **dict.fromkeys(("ssize_t", "ptrdiff_t", "intptr_t"), integer(64, True)),
    **{f"int{bits}_t": integer(bits, True) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": integer(bits, False) for bits in (8, 16, 32, 64)},
}


@functools.cache
def sized(words: tuple[str, ...]) -> Type:
    """The type that words such as `unsigned long` spell. `long` has 32 bits."""
    if "double" in words:
        return PRIMITIVES["double"]
    bits = 8 if "char" in words else 16 if "short" in words else 32
    return integer(64 if words.count("long") > 1 else bits, "unsigned" not in words)
