"""Lowering, fourth layer: declarations inside a function, and initialisers."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from tree_sitter import Node

from kernforge_source import ir, types
from kernforge_source.lower import values
from kernforge_source.lower.calls import Calls
from kernforge_source.lower.expressions import source_text
from kernforge_source.lower.values import Place
from kernforge_source.parse import syntax
from kernforge_source.parse.declarations import has_specifier, is_static
from kernforge_source.parse.scope import Scope
from kernforge_source.parse.syntax import declared_name, text_of
from kernforge_source.types import UNKNOWN, Type

# Longer tables keep only the function addresses in them; their contents count as unknown.
_MAX_STORES = 64


class Cleanup(NamedTuple):
    """What must happen on every way out of the block `within`."""

    run: Callable[[], None]
    within: Node

    def has_label(self, name: str) -> bool:
        return re.search(rf"\b{re.escape(name)}\s*:(?!:)", text_of(self.within)) is not None


class Variables(Calls):
    def __init__(self, scope: Scope, in_memory: set[str] | None = None) -> None:
        super().__init__(scope, in_memory)
        self.cleanups: list[Cleanup] = []
        self.name = ""

    def _declaration(self, node: Node) -> None:
        specifier = node.child_by_field_name("type")
        if specifier and (place := self.local(text_of(specifier))) and place.type.kind != "record":
            return  # `a * b;`
        base = self.scope.specifier(specifier, None)
        automatic = specifier is not None and specifier.type == "placeholder_type_specifier"
        for declarator in node.children_by_field_name("declarator"):
            self.locate(declarator)
            given = declarator.child_by_field_name("value") or node.child_by_field_name("value")
            name = declared_name(declarator)
            kind = self.scope.declarator(base, declarator, None)
            if automatic and given:
                kind = self._deduced(kind, given)
            if isinstance(kind, types.Function):
                self._constructed_or_prototype(name, base, declarator)
            elif is_static(node) or has_specifier(node, b"extern"):
                self._static(node, name, self._completed(kind, given), given)
            else:
                self._variable(node, name, self._completed(kind, given), given)

    def _deduced(self, declared: Type, given: Node) -> Type:
        kind = self.unevaluated(given).type
        if isinstance(declared, types.Pointer) and declared.reference:
            return types.Pointer(kind, reference=True)
        return types.Pointer(kind.target) if isinstance(kind, types.Array) else kind

    def _completed(self, kind: Type, given: Node | None) -> Type:
        if not isinstance(kind, types.Array) or kind.count is not None or given is None:
            return kind
        if given.type == "initializer_list":
            designated = any(each.type == "initializer_pair" for each in given.named_children)
            return types.Array(kind.target, None if designated else given.named_child_count)
        literal = self.type_named(given)
        return literal if isinstance(literal, types.Array) else kind

    def _static(self, node: Node, name: str, kind: Type, given: Node | None) -> None:
        known = given and has_specifier(node, b"const") and kind.kind == "integer"
        if known:
            self._variable(node, name, kind, given)
            return
        place = self.static(f"{name}@{self.name}" if is_static(node) else name, kind)
        self.blocks[-1][name] = place
        if given:
            self.register_table(place._replace(field=""), given, name)

    def _constructed_or_prototype(self, name: str, base: Type, declarator: Node) -> None:
        """In C++, `T x(y);` parses as a prototype."""
        listed = declarator.child_by_field_name("parameters")
        names = [text_of(each) for each in listed.named_children] if listed else []
        if self.scope.cpp and names and not any(" " in n or self.scope.is_type(n) for n in names):
            nodes = [node for each in names if (node := syntax.parse_expression(each))]
            self._object(declarator, name, base, nodes)

    def _object(self, node: Node, name: str, kind: Type, arguments: list[Node]) -> None:
        if kind.kind in ("integer", "pointer") and arguments:
            self.write(self.declare(name, kind), self.value(arguments[0]), name)
            return
        self.in_memory.add(name)
        place = self.declare(name, kind)
        line = self.graph.line
        self.construct(node, place.address, kind, arguments)
        self.graph.line = line
        if self.scope.member_function(kind, "~" + kind.name):
            block = node
            while block.parent and block.type != "compound_statement":
                block = block.parent
            self.cleanups.append(Cleanup(partial(self._end_of_life, node, place), block))

    def _end_of_life(self, node: Node, place: Place) -> None:
        line = self.graph.line
        self.destroy(node, place.address, place.type)
        self.graph.line = line

    def _variable(self, node: Node, name: str, kind: Type, given: Node | None) -> None:
        graph = self.graph
        listed = given is not None and given.type in ("argument_list", "initializer_list")
        if self.scope.cpp and (
            self._has_behaviour(kind) or (given and given.type == "argument_list")
        ):
            arguments = [] if given is None else given.named_children if listed else [given]
            self._object(node, name, kind, arguments)
            return
        if isinstance(kind, types.Pointer) and kind.reference and given:
            address = self.address(self.place(given))
            self.write(self.declare(name, kind), values.Value(address, types.POINTER), name)
            return
        if listed and kind.kind == "unknown":
            self.in_memory.add(name)
        specifier = node.child_by_field_name("type")
        plain = (
            kind.kind == "pointer" and specifier and self.scope.specifier(specifier, None) is kind
        )
        place = self.declare(name, kind, text_of(specifier) if plain and specifier else "")
        if given is None or place.slot < 0:
            slot = place.address.slot if isinstance(place.address, ir.Stack) else place.slot
            graph.emit(ir.Declare(graph.line, slot))
        if given is None:
            if self.scope.cpp and kind.kind == "unknown":  # it may have a constructor
                self._forget(place, name)
        elif listed or kind.kind == "array":
            self._initialize(place, given, name)
        else:
            self.write(place, self.value(given), name, source_text(given) if place.slot < 0 else "")

    def _has_behaviour(self, kind: Type, depth: int = 0) -> bool:
        """Whether a constructor or destructor of the class, or of a part of it, may run."""
        if not isinstance(kind, types.Record) or depth > 8:  # broken code can nest it in itself
            return False
        if any(self.scope.member_function(kind, mark + kind.name) for mark in ("", "~")):
            return True
        body = kind.layout.body
        parts = (self._has_behaviour(member.type, depth + 1) for member in body.members)
        return bool(body.bases) or body.initialized or any(parts)

    def _forget(self, place: Place, name: str) -> None:
        if place.slot >= 0:
            self.write(place, values.unknown(), name)
        else:
            self._fill(place, name, ir.Argument(values.unknown().expression, ""))

    def _fill(self, place: Place, name: str, source: ir.Argument | None) -> None:
        target = ir.Argument(place.address, name, place.type.size)
        self.graph.emit(ir.Copy(self.graph.line, target, source, values.size_of(place.type, name)))

    def _initialize(self, place: Place, given: Node, name: str) -> None:
        if place.slot >= 0:
            first = given.named_children[:1]
            self.write(place, self.value(first[0]) if first else values.Value(0, types.INT), name)
            return
        parts = list(self._parts(place, given))
        zeros = all(text_of(node) == "0" for _, node in parts)
        placed = len(parts) <= _MAX_STORES and all(part.type is not UNKNOWN for part, _ in parts)
        if not zeros and not (placed and all(part.type.kind != "array" for part, _ in parts)):
            self._forget(place, name)
            self.register_table(place, given, name)
            for _, node in parts[:_MAX_STORES]:  # they may be kept, or written through
                if not isinstance((value := self.value(node)).expression, int | ir.String):
                    self._hand_over(value, node)
            return
        self._fill(place, name, None)
        for part, node in () if zeros else parts:
            self.write(part, self.value(node), name, source_text(node))

    def _hand_over(self, value: values.Value, node: Node) -> None:
        graph = self.graph
        argument = ir.Argument(value.expression, source_text(node))
        graph.emit(
            ir.Call(graph.line, graph.temporary(), "table", None, (argument,), UNKNOWN.range)
        )

    def register_table(self, place: Place, given: Node, name: str) -> None:
        """Note the function addresses in an initialiser, and emit nothing."""
        for part, node in self._parts(place, given):
            if node.type not in ("number_literal", "string_literal"):
                found = self.unevaluated(node)[0]
                if isinstance(found, ir.Code):
                    self.register(found.name, part.field or name)

    def _parts(self, place: Place, given: Node) -> Iterator[tuple[Place, Node]]:
        """Each innermost initialiser with its place, whose type is UNKNOWN if we lost track."""
        if given.type != "initializer_list":
            yield place, given
            return
        self.descend()
        kind = place.type
        members = kind.layout.ordered if isinstance(kind, types.Record) else []
        lost = False
        for position, node in enumerate(given.named_children):
            part = Place(place.address, UNKNOWN, field=place.field)
            if node.type == "initializer_pair":
                lost = True
                part = self._designated(place, node)
                node = syntax.field(node, "value")
            elif isinstance(kind, types.Array) and not lost:
                part = Place(values.offset(place.address, position * kind.target.size), kind.target)
            elif position < len(members) and not lost:
                member = members[position]
                address = values.offset(place.address, member.offset)
                part = Place(
                    address, member.type, -1, f"{kind.name.lstrip('_')}.{member.name}", member
                )
            elif kind.kind in ("integer", "pointer"):
                part = place
            if part.type.kind in ("record", "array") and node.type == "number_literal":
                lost, part = True, part._replace(type=UNKNOWN)  # braces were left out
            yield from self._parts(part, node)
        self.ascend()

    def _designated(self, place: Place, pair: Node) -> Place:
        for designator in pair.children_by_field_name("designator"):
            if designator.type != "field_designator":
                return place._replace(type=UNKNOWN)
            place = self.member(place, text_of(designator.named_children[0]))
        return place

    def _compound_literal_expression(self, node: Node) -> Place:
        place = self.declare_temporary(self.scope.specifier(syntax.field(node, "type"), None))
        self._initialize(place, syntax.field(node, "value"), "a temporary")
        return place

    def _type_definition(self, node: Node) -> None:
        base = self.scope.specifier(node.child_by_field_name("type"), None)
        for declarator in node.children_by_field_name("declarator"):
            kind = self.scope.declarator(base, declarator, None)
            self.scope.local_types[declared_name(declarator)] = kind

    def _struct_specifier(self, node: Node) -> None:
        self.scope.specifier(node, None)

    _union_specifier = _enum_specifier = _class_specifier = _struct_specifier
