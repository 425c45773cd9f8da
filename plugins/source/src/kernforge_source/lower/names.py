"""Lowering, first layer: variables, names, members, and reading and writing places."""

from __future__ import annotations

import re
import sys
from pathlib import PurePath

from tree_sitter import Node

from kernforge_source import ir, types
from kernforge_source.lower import values
from kernforge_source.lower.graph import Graph
from kernforge_source.lower.values import Place, Value
from kernforge_source.parse.declarations import Declared, has_specifier, is_static
from kernforge_source.parse.scope import Scope
from kernforge_source.symbols import Registration
from kernforge_source.types import INT, UNKNOWN, Type

_FAILURE = re.compile(r"(?:NDIS_)?STATUS_[A-Z0-9_]+")
_TYPE_NAME = re.compile(r"L?P[A-Z][A-Z0-9_]+|\w+_t")
_SMALL_TRAILING_ARRAY = 8


class Names:
    def __init__(self, scope: Scope, in_memory: set[str] | None = None) -> None:
        self.scope = scope
        self.graph = Graph()
        self.in_memory = set(in_memory or ())  # grows when an address turns out to be needed
        self.blocks: list[dict[str, Place]] = [{}]
        self.this: Value | None = None
        self.case_names: dict[int, str] = {}  # IOCTL codes, to put their names back in messages
        self.registrations: list[Registration] = []
        self.steps: list[dict[int, int]] = []  # for each open loop: slot -> its step

    def is_type(self, name: str, following: str) -> bool:
        if self.local(name) or name in self.scope.constants:
            return False
        if self.scope.is_type(name):
            return True
        if name in self.scope.values or name in self.scope.functions:
            return False
        return name.isupper() if following == "(" else _TYPE_NAME.fullmatch(name) is not None

    def declare(self, name: str, kind: Type, spelling: str = "") -> Place:
        if kind.kind in ("record", "array") or name in self.in_memory:
            size = values.size_of(kind, name)
            slot = self.graph.variable(ir.Variable(name, size or 1, kind.range, spelling))
            place = Place(ir.Stack(slot), kind)
        else:
            variable = ir.Variable(name, 0, kind.range, spelling, kind.kind == "pointer")
            place = Place(0, kind, self.graph.variable(variable))
        self.blocks[-1][name] = place
        return place

    def local(self, name: str) -> Place | None:
        for block in reversed(self.blocks):
            if name in block:
                return block[name]
        return None

    def lookup(self, name: str) -> Place | Value:
        place = self.local(name)
        if place is None and self.this and isinstance(self.this.type.target, types.Record):
            owner = self.this.type.target
            if name in owner.layout.fields:
                return self.member(Place(self.this.expression, owner), name)
            if found := self.scope.member_function(owner, name):
                return self._global(*found)
        if place is not None:
            return self.through_reference(place, name)
        scope = self.scope
        if name in scope.local_constants:
            return self._constant(name, scope.local_constants[name])
        if declared := scope.values.get(name) or scope.functions.get(name):
            return self._global(name, declared)
        if name in scope.constants:
            return Value(*scope.constants[name])
        if "::" in name:
            return self.lookup(name.rpartition("::")[2])
        return self._undeclared(name)

    def _undeclared(self, name: str) -> Place | Value:
        if name in ("__FUNCTION__", "__func__", "__FILE__"):
            return Value(ir.String("", 0), types.Pointer(types.PRIMITIVES["char"]))
        if _FAILURE.fullmatch(name):
            return Value(ir.Named(name, (INT.range[0], -1)), INT)
        if self.this and name.startswith(("m_", "_")):  # a member of a base that we cannot see
            return self.member(Place(self.this.expression, UNKNOWN), name)
        if not name or name[0].isupper() or name.startswith("__"):
            return Value(ir.Named(name, (0, 0xFFFFFFFF)), UNKNOWN)
        return Place(ir.Global(name, 0), UNKNOWN)

    @staticmethod
    def _constant(name: str, value: int | None) -> Value:
        if value is None:
            return Value(ir.Named(name, INT.range), INT)
        return Value(types.wrap(value, INT.range), INT)

    def _global(self, name: str, declared: Declared) -> Place | Value:
        if declared.declarator is None:
            return self._constant(name, self.scope.enumerator(name, declared))
        kind = self.scope.type_of(declared)
        if kind.kind == "function" or name in self.scope.functions:
            return Value(ir.Code(name), kind)
        given = declared.declarator.child_by_field_name("value")
        given = given or declared.node.child_by_field_name("default_value")
        if given and kind.kind == "integer" and _is_constant(declared.node):
            value = self.scope.evaluate(given)
            if value is not None:
                return values.convert(Value(value, types.SIZE), kind)
        if is_static(declared.node):
            name += "@" + PurePath(declared.source.file).name
        return self.static(name, kind)

    @staticmethod
    def static(name: str, kind: Type) -> Place:
        return Place(ir.Global(name, kind.size if kind.size < types.INEXACT else 0), kind)

    def through_reference(self, place: Place, text: str) -> Place:
        kind = place.type
        if isinstance(kind, types.Pointer) and kind.reference:
            return Place(self.read(place, text).expression, kind.target)
        return place

    def member(self, owner: Place, name: str) -> Place:
        kind = owner.type
        layout = kind.layout if isinstance(kind, types.Record) else None
        member = (layout and layout.fields.get(name)) or types.unknown_field(name)
        path = sys.intern(f"{owner.field or kind.name.lstrip('_')}.{name}")
        bounded = False
        if layout and isinstance(member.type, types.Array):
            # A small array at the end is the usual way to spell a variable-length tail.
            last = member.offset + member.type.size + kind.alignment > kind.size
            bounded = (member.type.count or 0) > (_SMALL_TRAILING_ARRAY if last else 1)
            bounded = bounded and member.type.size < types.INEXACT and not layout.body.union
        address = values.offset(self.address(owner), member.offset)
        place = Place(address, member.type, -1, path, member, bounded)
        return self.through_reference(place, name)

    def address(self, place: Place) -> ir.Expression:
        if place.slot >= 0:
            self.in_memory.add(self.graph.variables[place.slot].name)
            return ir.Named("", types.ANY_WORD)
        return place.address

    def read(self, place: Place, text: str) -> Value:
        kind = place.type
        if place.slot >= 0:
            return Value(ir.Local(place.slot), kind)
        if isinstance(kind, types.Array):
            bounded = place.bounded and not isinstance(place.address, int)
            address = ir.Bounded(place.address, kind.size, text) if bounded else place.address
            return Value(address, types.Pointer(kind.target))
        if kind.kind in ("record", "function", "void"):
            return Value(place.address, kind)
        load = ir.Load(place.address, values.scalar_size(kind), kind.range, place.field, text)
        if place.member and place.member.bits:
            shifted = ir.Binary(">>", load, place.member.shift, kind.range)
            return Value(ir.Binary("&", shifted, (1 << place.member.bits) - 1, kind.range), kind)
        return Value(load, kind)

    def write(self, place: Place, value: Value, text: str, source_text: str = "") -> None:
        kind, graph = place.type, self.graph
        if isinstance(value.expression, ir.Code):
            self.register(value.expression.name, place.field or text)
        if kind.kind in ("record", "array"):
            size = values.size_of(kind, text)
            whole = value.type.kind in ("record", "pointer")
            source = ir.Argument(value.expression if whole else values.unknown()[0], source_text)
            graph.emit(
                ir.Copy(graph.line, ir.Argument(place.address, text, kind.size), source, size)
            )
            return
        expression = values.convert(value, kind).expression
        if place.slot >= 0:
            graph.emit(ir.Assign(graph.line, place.slot, expression))
            return
        if place.member and place.member.bits:
            expression = values.unknown(kind).expression  # its neighbours share the storage
        size = values.scalar_size(kind)
        graph.emit(ir.Store(graph.line, place.address, expression, size, place.field, text))

    def register(self, function: str, slot: str) -> None:
        self.registrations.append(Registration(function, slot, self.graph.line))

    def pinned(self, value: Value) -> Value:
        """The value as of now, safe to use again after more instructions."""
        if isinstance(value.expression, int | ir.Code | ir.String | ir.Stack | ir.Global):
            return value
        slot = self.graph.temporary(value.type.range)
        self.graph.emit(ir.Assign(self.graph.line, slot, value.expression))
        return Value(ir.Local(slot), value.type)


def _is_constant(declaration: Node) -> bool:
    return has_specifier(declaration, b"const") or has_specifier(declaration, b"constexpr")
