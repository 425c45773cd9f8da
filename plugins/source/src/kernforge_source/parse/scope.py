"""The names that one translation unit can see, resolved to types only when asked for."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from tree_sitter import Node

from kernforge_source import types
from kernforge_source.ir import Annotation
from kernforge_source.parse import syntax
from kernforge_source.parse.declarations import (
    RECORDS,
    Declarations,
    Declared,
    declares_function,
    has_specifier,
    is_static,
)
from kernforge_source.parse.syntax import declared_name, short_name, text_of
from kernforge_source.types import UNKNOWN, Type

_ALIGNMENT = re.compile(r"(?:align\s*\(\s*)?(\d+)\s*\)?")
_KEYWORDS = frozenset((*types.PRIMITIVES, "long", "short", "signed", "unsigned"))
_BY_NAME = ("type_identifier", "primitive_type", "qualified_identifier", "identifier")


class Scope:
    """`evaluate(scope, node)` gives a constant expression's value, or None."""

    def __init__(
        self, evaluate: Callable[[Scope, Node], int | None], kernel: Scope | None = None
    ) -> None:
        self.kernel = kernel
        self.cpp = False
        self.types: dict[str, Declared] = dict(kernel.types) if kernel else {}
        self.tags: dict[str, Declared] = dict(kernel.tags) if kernel else {}
        self.values: dict[str, Declared] = dict(kernel.values) if kernel else {}
        self.functions: dict[str, Declared] = {}
        self.constants: dict[str, tuple[int, Type]] = kernel.constants if kernel else {}
        self.local_types: dict[str, Type] = {}
        self.local_constants: dict[str, int | None] = {}
        self.contracts: dict[str, tuple[Annotation, ...]] = {}
        self.evaluate = partial(evaluate, self)
        self.nesting = 0  # constant expressions being evaluated
        self._method_counts: Counter[str] | None = None
        self._resolved: dict[object, Type] = {}
        self._enumerators: dict[str, int | None] = {}

    def add(self, declarations: Declarations) -> None:
        self.cpp = declarations.cpp
        self.types.update(declarations.types)
        self.tags.update(declarations.tags)
        self.values.update(declarations.values)
        self.functions.update(declarations.functions)

    def is_type(self, name: str) -> bool:
        if name in self.types or name in self.local_types or name in _KEYWORDS:
            return True
        return name in self.tags and self.tags[name].source.cpp and name not in self.values

    def named_type(self, name: str) -> Type:
        if found := self.local_types.get(name) or types.PRIMITIVES.get(name):
            return found
        if name in self.types:
            declared = self.types[name]
            # `typedef struct X X` in C++ and `using X = X` would only lead back here.
            resolved = self.type_of(declared)
            if resolved is not UNKNOWN:
                return resolved
        return types.sized((name,)) if name in _KEYWORDS else self.tagged_type(name)

    def tagged_type(self, name: str) -> Type:
        if name in self.tags:
            return self.type_of(self.tags[name])
        return self.local_types.get(name) or types.Unknown(name)

    def type_of(self, declared: Declared) -> Type:
        source, node, declarator, _ = declared
        if source.kernel and self.kernel:
            return self.kernel.type_of(declared)
        key = (source, node.id, declarator and declarator.id)
        if key not in self._resolved:
            self._resolved[key] = UNKNOWN  # what a typedef of itself sees
            if declarator is None:
                self._resolved[key] = self.specifier(node, source, declared.start)
            else:
                base = self.specifier(node.child_by_field_name("type"), source, declared.start)
                if base.kind == "record" and not base.name and node.type == "type_definition":
                    base.name = declared_name(node.child_by_field_name("declarator"))
                self._resolved[key] = self.declarator(base, declarator, source)
        return self._resolved[key]

    def specifier(self, node: Node | None, source: Declarations | None, start: int = -1) -> Type:
        """`source` is None inside a function body, whose offsets are not the section's."""
        if node is None:
            return types.VOID
        kind = node.type
        if kind in _BY_NAME:
            return self.named_type(short_name(node).rpartition("::")[2])
        if kind == "type_descriptor":
            base = self.specifier(node.child_by_field_name("type"), source)
            return self.declarator(base, node.child_by_field_name("declarator"), source)
        if kind == "sized_type_specifier":
            return types.sized(tuple(text_of(node).split()))
        if kind == "enum_specifier":
            if source is None and node.child_by_field_name("body"):
                self._number(node, self.local_constants)
            underlying = node.child_by_field_name("base")
            return self.specifier(underlying, source) if underlying else types.INT
        if kind in RECORDS:
            return self._record(node, source, node.start_byte if start < 0 else start)
        return types.Unknown(short_name(node)) if kind == "template_type" else UNKNOWN

    def declarator(self, base: Type, node: Node | None, source: Declarations | None) -> Type:
        while node is not None:
            kind = node.type.removeprefix("abstract_")
            if kind == "pointer_declarator":
                base = types.Pointer(base)
            elif kind == "reference_declarator":
                base = types.Pointer(base, reference=True)
            elif kind == "array_declarator":
                size = node.child_by_field_name("size")
                count = self.evaluate(size) if size else None
                base = types.Array(base, None if count is None or count < 0 else count)
            elif kind == "function_declarator":
                base = types.Function(base, partial(self._parameters, node, source))
            elif kind == "operator_cast":
                base = self.specifier(node.child_by_field_name("type"), source)
            elif kind == "qualified_identifier" and b"operator " in (node.text or b""):
                node = node.child_by_field_name("name")
                continue
            elif not kind.endswith("_declarator"):
                break
            node = syntax.inner_declarator(node)
        return base

    def enumerator(self, name: str, declared: Declared) -> int | None:
        if declared.source.kernel and self.kernel:
            return self.kernel.enumerator(name, declared)
        if name not in self._enumerators:
            self._number(declared.node, self._enumerators)
        return self._enumerators.get(name)

    def member_function(self, owner: Type, name: str) -> tuple[str, Declared] | None:
        """A method or static member of a class or its bases, with its qualified name."""
        if not isinstance(owner, types.Record):
            return None
        qualified = f"{owner.name}::{name}"
        if declared := self.values.get(qualified) or self.functions.get(qualified):
            return qualified, declared
        inherited = (self.member_function(base, name) for base in owner.layout.body.bases)
        return next(filter(None, inherited), None)

    def is_overridden(self, method: str) -> bool:
        """Whether another class in sight has a method of this name."""
        if self._method_counts is None:
            names = {name for name in (*self.values, *self.functions) if "::" in name}
            self._method_counts = Counter(name.partition("::")[2] for name in names)
        return self._method_counts[method.partition("::")[2]] > 1

    def _number(self, enum: Node, values: dict[str, int | None]) -> None:
        enumerators = [
            (text_of(label), each.child_by_field_name("value"))
            for each in syntax.field(enum, "body").named_children
            if (label := each.child_by_field_name("name"))
        ]
        values.update(dict.fromkeys(name for name, _ in enumerators))
        following: int | None = 0
        for name, given in enumerators:
            value = values[name] = self.evaluate(given) if given else following
            following = None if value is None else value + 1

    def _record(self, node: Node, source: Declarations | None, start: int) -> Type:
        name_node = node.child_by_field_name("name")
        name = short_name(name_node).rpartition("::")[2] if name_node else ""
        if node.child_by_field_name("body") is None:
            return self.tagged_type(name)
        if source is None:
            record = types.Record(name, partial(self._body, node, None, start))
            self.local_types[name] = record
            return record
        key = (source, node.id)
        if key not in self._resolved:
            self._resolved[key] = types.Record(name, partial(self._body, node, source, start))
        return self._resolved[key]

    def _body(self, node: Node, source: Declarations | None, start: int) -> types.Body:
        body = syntax.field(node, "body")
        members = list(self._members(body, source))
        if body.has_error:
            members.insert(0, types.Member("", UNKNOWN))  # no offset can be trusted
        bases = [
            self.specifier(base, source)
            for clause in node.named_children
            if clause.type == "base_class_clause"
            for base in clause.named_children
            if base.type != "access_specifier"
        ]
        virtual = bool(source and source.cpp) and any(
            has_specifier(child, b"virtual") for child in body.named_children
        )
        return types.Body(
            members,
            [base for base in bases if base.name != node_name(node)],
            union=node.type == "union_specifier",
            virtual=virtual,
            pack=int((source and source.pragma("__kf_pack", body.start_byte)) or 0),
            alignment=_alignment(source, start, body.start_byte),
            initialized=self.cpp and b"=" in (body.text or b""),
        )

    def _members(self, body: Node, source: Declarations | None) -> Iterator[types.Member]:
        start = body.start_byte
        for node in body.named_children:
            if node.type == "field_declaration" and not is_static(node):
                yield from self._declared_members(node, source, start)
            start = node.end_byte

    def _declared_members(
        self, node: Node, source: Declarations | None, start: int
    ) -> list[types.Member]:
        specifier = node.child_by_field_name("type")
        declarators = node.children_by_field_name("declarator")
        if declarators and declares_function(declarators[0]):
            return []
        base = self.specifier(specifier, source)
        alignment = _alignment(source, start, node.end_byte) if base.kind != "record" else 0
        members: list[types.Member] = []
        named = False
        for child in node.children:
            if child in declarators:
                kind = self.declarator(base, child, source)
                if isinstance(kind, types.Array) and (child.text or b"").endswith(b"[]"):
                    kind = types.Array(kind.target, 0)
                members.append(types.Member(declared_name(child), kind, None, alignment))
                named = True
            elif child.type == "bitfield_clause":
                member = members.pop() if named else types.Member("", base)
                members.append(member._replace(bits=self.evaluate(child.named_children[0])))
            elif child.type == ",":
                named = False
        if members or base.kind not in ("record", "unknown"):
            return members
        nested_class = specifier and source and source.cpp and node_name(specifier)
        return [] if nested_class else [types.Member("", base)]

    def _parameters(self, node: Node, source: Declarations | None) -> list[types.Parameter]:
        listed = syntax.field(node, "parameters")
        parameters = []
        start = listed.start_byte
        for each in listed.named_children:
            specifier = each.child_by_field_name("type")
            declarator = each.child_by_field_name("declarator")
            kind = self.declarator(self.specifier(specifier, source), declarator, source)
            if isinstance(kind, types.Array | types.Function):
                kind = types.Pointer(kind.target or kind)
            if specifier is not None and kind is not types.VOID:
                notes = source.notes(start, each.end_byte) if source else []
                spelling = text_of(specifier).split()[-1] + "*" * text_of(each).count("*")
                annotations = [(note.name, note.arguments) for note in notes]
                name = declared_name(declarator)
                parameters.append(types.Parameter(name, kind, spelling, annotations))
            start = each.end_byte
        return parameters


def node_name(specifier: Node) -> str:
    name = specifier.child_by_field_name("name")
    return short_name(name) if name else ""


def _alignment(source: Declarations | None, start: int, end: int) -> int:
    for note in source.notes(start, end) if source else ():
        if note.name in ("__declspec", "alignas") and (
            size := _ALIGNMENT.fullmatch(note.arguments)
        ):
            return int(size[1])
    return 0
