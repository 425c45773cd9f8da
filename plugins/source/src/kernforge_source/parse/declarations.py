"""Lists what one section declares, by name. Nothing is resolved yet, so units can share it."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from tree_sitter import Node

from kernforge_source.parse import dialect, syntax
from kernforge_source.parse.dialect import Note
from kernforge_source.parse.syntax import Span, declared_name, short_name, text_of
from kernforge_source.preprocess.preprocessor import Section

RECORDS = frozenset(("struct_specifier", "union_specifier", "class_specifier"))
_CONTAINERS = frozenset(
    ("template_declaration", "linkage_specification", "friend_declaration", "ERROR")
)
_SIGNATURE = re.compile(
    rb"(?:(\w+)([\s*&]+))?((?:\w+\s*::\s*)?~?\w+)\s*(\((?:[^()]|\([^()]*\))*\))[\w\s]*$"
)


class Declared(NamedTuple):
    """`node` is the whole declaration, and `start` is where its annotations may begin."""

    source: Declarations
    node: Node
    declarator: Node | None
    start: int = 0


class Definition(NamedTuple):
    """A function with a body. `declared` is None if its head could not be read."""

    name: str
    declared: Declared | None
    body: Span
    line: int


class Declarations:
    def __init__(self, section: Section, cpp: bool, *, kernel: bool = False) -> None:
        self.file, self.cpp, self.kernel = section.file, cpp, kernel
        self.types: dict[str, Declared] = {}
        self.tags: dict[str, Declared] = {}
        self.values: dict[str, Declared] = {}  # variables, enumerators and function prototypes
        self.functions: dict[str, Declared] = {}  # those with a body
        self.definitions: list[Definition] = []
        self.tables: list[Declared] = []  # variables with an initialiser list
        self._first_line = section.line
        self.text, self._notes = dialect.strip_annotations(section.text.encode("utf-8", "replace"))
        self._note_offsets = [note.offset for note in self._notes]
        self._pragmas = [note for note in self._notes if note.name.startswith("__kf_")]
        self._counted = (0, 0)
        skeleton, bodies = syntax.hollow_out(self.text)
        self._headless = {body.start: body for body in bodies}
        root = syntax.parse(skeleton, cpp)
        self._visit_all(root, "", 0)
        for body in list(self._headless.values()):
            self._recover(skeleton, body)
        self.definitions.sort(key=lambda definition: definition.body)
        self.error_lines = [self.line_at(error.start_byte) for error in syntax.errors(root)][:1]

    def line_at(self, offset: int) -> int:
        known, lines = self._counted if self._counted[0] <= offset else (0, 0)
        self._counted = offset, lines + self.text.count(b"\n", known, offset)
        return self._first_line + self._counted[1]

    def notes(self, start: int, end: int) -> list[Note]:
        offsets = self._note_offsets
        return self._notes[bisect_left(offsets, start) : bisect_left(offsets, end)]

    def pragma(self, name: str, offset: int) -> str:
        """The value of `__kf_pack` or `__kf_section` in force at an offset."""
        before = self._pragmas[: bisect_right(self._pragmas, offset, key=lambda note: note.offset)]
        return next((note.arguments for note in reversed(before) if note.name == name), "")

    def _visit_all(self, parent: Node, owner: str, start: int) -> None:
        for node in parent.named_children:
            self._visit(node, owner, start)
            start = node.end_byte

    def _visit(self, node: Node, owner: str, start: int) -> None:
        kind = node.type
        if kind in _CONTAINERS:
            self._visit_all(node, owner, start)
        elif kind in RECORDS or kind == "enum_specifier":
            self._add_tag(node, start)
        elif kind == "alias_declaration":
            name = text_of(syntax.field(node, "name"))
            self.types[name] = Declared(self, syntax.field(node, "type"), None)
        elif specifier := node.child_by_field_name("type"):
            self._add_tag(specifier, start)
        if kind == "function_definition":
            self._add_function(node, owner, start)
        elif kind in ("type_definition", "declaration", "field_declaration"):
            for declarator in node.children_by_field_name("declarator"):
                self._add_name(Declared(self, node, declarator, start), owner)

    def _add_name(self, declared: Declared, owner: str) -> None:
        name = declared_name(declared.declarator)
        if declared.node.type == "type_definition":
            self.types[name] = declared
        elif not owner:
            value = declared.declarator and declared.declarator.child_by_field_name("value")
            if value and value.type == "initializer_list":
                self.tables.append(declared)
            if value or name not in self.values:
                self.values[name] = declared
        elif self.cpp and (is_static(declared.node) or declares_function(declared.declarator)):
            self.values[f"{owner}::{name}"] = declared

    def _add_tag(self, specifier: Node, start: int) -> None:
        body = specifier.child_by_field_name("body")
        if body is None:
            return
        name_node = specifier.child_by_field_name("name")
        name = short_name(name_node).rpartition("::")[2] if name_node else ""
        declared = Declared(self, specifier, None, start)
        if name:
            self.tags[name] = declared
        if specifier.type == "enum_specifier":
            for enumerator in body.named_children:
                if label := enumerator.child_by_field_name("name"):
                    self.values[text_of(label)] = declared
        elif self.cpp or b"{" in (body.text or b"")[1:]:
            self._visit_all(body, name or "?", body.start_byte)

    def _add_function(self, node: Node, owner: str, start: int) -> None:
        declarator = node.child_by_field_name("declarator")
        body = node.child_by_field_name("body")
        if declarator is None or not declares_function(declarator):
            return
        name = declared_name(declarator)
        name = f"{owner}::{name}" if owner and "::" not in name else name
        declared = Declared(self, node, declarator, start)
        if body is None:
            self.values[name] = declared
        elif not declarator.has_error and (span := self._headless.pop(body.start_byte, None)):
            self.functions[name] = declared
            line = self.line_at(declarator.start_byte)
            self.definitions.append(Definition(name, declared, span, line))

    def _recover(self, skeleton: bytes, body: Span) -> None:
        """Read a head that an unknown macro spoiled, keeping only its type, name and parameters."""
        start = max(skeleton.rfind(mark, 0, body.start) for mark in (b";", b"}", b"{")) + 1
        head = _SIGNATURE.search(skeleton, max(start, body.start - 4000), body.start)
        line = self.line_at(head.start(3) if head else body.start)
        if head is None:
            self.definitions.append(Definition("(unnamed)", None, body, line))
            return
        name = "".join(head[3].decode().split())
        declared = None
        for parameters in (
            head[4],
            re.sub(rb"\b\w+\s+(?=\w+[\s*]+\w+\s*[,)])", b"", head[4]),
            b"()",
        ):
            result = head[1] + head[2] if head[1] else b"int "
            text = (result + head[3] + parameters + b"{}").decode("utf-8", "replace")
            if len(self.text) > body.end - body.start + len(text):  # never recover a recovery
                alone = Declarations(Section(self.file, line, text), self.cpp)
                if declared := alone.functions.get(name):
                    self.functions[name] = declared
                    break
        self.definitions.append(Definition(name, declared, body, line))


def has_specifier(declaration: Node, word: bytes) -> bool:
    kinds = ("storage_class_specifier", "type_qualifier", "virtual")
    return any(child.type in kinds and child.text == word for child in declaration.children)


def is_static(declaration: Node) -> bool:
    return has_specifier(declaration, b"static")


def declares_function(declarator: Node | None) -> bool:
    """True for `*f(int)`, false for `(*f)(int)`."""
    nearest = ""
    while declarator is not None:
        while declarator.type == "qualified_identifier" and declarator.named_child_count:
            declarator = declarator.named_children[-1]
        if declarator.type == "operator_cast":
            return True
        if declarator.type.endswith("_declarator") and "parenthesized" not in declarator.type:
            nearest = declarator.type
        declarator = syntax.inner_declarator(declarator)
    return nearest == "function_declarator"
