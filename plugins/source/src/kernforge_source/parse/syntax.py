"""Parsing with tree-sitter.

Declarations and function bodies are parsed apart. A body can then be read knowing which names are
types, and an error in one cannot swallow its neighbours.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

import tree_sitter_c
import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

from kernforge_source.parse.dialect import blank
from kernforge_source.preprocess.lexer import STRING

_BRACE = re.compile(rf"{STRING}|[{{}}]".encode())
_BEFORE_BODY = re.compile(
    rb"(?:\)(?:\s|\b(?:const|noexcept|override|final)\b)*(?:->[\w\s:*&<>]+)?|\})$"
)
_BEFORE_DATA = re.compile(rb"(?:=|DEFINE_KS[A-Z_]+)\s*\([\w\s]+\)$")
_BEFORE_TRANSPARENT = re.compile(rb'(?:\bnamespace\b[\w\s:]*|\bextern\s*"C[+]*")$')
_NAMES = frozenset(
    (
        "identifier",
        "field_identifier",
        "type_identifier",
        "primitive_type",
        "qualified_identifier",
        "destructor_name",
        "operator_name",
        "operator_cast",
        "template_function",
    )
)
_TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>")


class Span(NamedTuple):
    start: int
    end: int


@functools.cache
def _parser(cpp: bool) -> Parser:
    return Parser(Language((tree_sitter_cpp if cpp else tree_sitter_c).language()))


def parse(text: bytes, cpp: bool) -> Node:
    return _parser(cpp).parse(text).root_node


def parse_body(body: bytes, cpp: bool) -> Node:
    """The compound statement, or if there is none the whole tree, which then has an error."""
    root = parse(b"void f()" + body, cpp)
    whole = root.child_count == 1 and root.children[0].child_by_field_name("body")
    return whole or root


@functools.lru_cache(maxsize=4096)
def parse_expression(text: str) -> Node | None:
    body = parse_body(b"{return " + text.encode() + b";}", cpp=False)
    values = [] if body.has_error else body.named_children[0].named_children
    return values[0] if values else None


def hollow_out(text: bytearray) -> tuple[bytes, list[Span]]:
    """The text with empty function bodies, and where those bodies are.

    Namespaces and `extern "C"` blocks are dissolved too: names are looked up without them.
    """
    skeleton = bytearray(text)
    bodies: list[Span] = []
    transparent: list[bool] = []
    position = 0
    while brace := _BRACE.search(text, position):
        start, position = brace.span()
        if brace[0] == b"}":
            if not transparent or transparent.pop():
                skeleton[start] = ord(" ")
        elif brace[0] == b"{":
            origin = max(0, start - 2000)
            before = bytes(text[origin:start]).rstrip()
            tail = max(0, len(before) - 100)
            if _BEFORE_BODY.search(before, tail) and not _initializes(before):
                position = _body_end(text, position)
                bodies.append(Span(start, position))
                skeleton[start + 1 : position] = blank(text[start + 1 : position - 1]) + b"}"
            elif opener := _BEFORE_TRANSPARENT.search(before, tail):
                first = origin + opener.start()
                skeleton[first:position] = blank(text[first:position])
                transparent.append(True)
            else:
                transparent.append(False)
    return bytes(skeleton), bodies


def _initializes(before: bytes) -> bool:
    """Whether the brace opens data, as in `= (T) {` or the SDK's `DEFINE_X_TABLE(name) {`."""
    return _BEFORE_DATA.search(before, max(0, len(before) - 120)) is not None


def _body_end(text: bytearray, position: int) -> int:
    depth = 1
    first_at_margin = 0
    for brace in _BRACE.finditer(text, position):
        if brace[0] == b"{":
            depth += 1
        elif brace[0] == b"}":
            depth -= 1
            if not depth:
                return brace.end()
            if not first_at_margin and text[brace.start() - 1] == ord("\n"):
                first_at_margin = brace.end()
    # A brace is missing. Layout is then the best guess, and saves the functions that follow.
    return first_at_margin or max(len(text), position + 1)


def text_of(node: Node) -> str:
    return (node.text or b"").decode("utf-8", "replace")


def field(node: Node, name: str) -> Node:
    """A child that the grammar always gives."""
    child = node.child_by_field_name(name)
    if child is None:
        raise SyntaxError(f"{node.type} lacks its {name}")
    return child


def inner_declarator(declarator: Node) -> Node | None:
    inner = declarator.child_by_field_name("declarator")
    if inner is None and declarator.type.endswith(
        ("parenthesized_declarator", "reference_declarator")
    ):
        return declarator.named_children[-1] if declarator.named_child_count else None
    return inner


def declared_name(declarator: Node | None) -> str:
    """The name inside a declarator, with at most its class before it."""
    while declarator is not None and declarator.type not in _NAMES:
        declarator = inner_declarator(declarator)
    return "" if declarator is None else short_name(declarator)


def short_name(node: Node) -> str:
    name = text_of(node)
    if name.isidentifier():
        return name
    while "operator" not in name and (bare := _TEMPLATE_ARGUMENTS.sub("", name)) != name:
        name = bare
    if re.search(r"operator\s+\w", name):  # a conversion, whose parameters are part of its node
        name = name.partition("(")[0]
    return "::".join(filter(None, "".join(name.split()).split("::")[-2:]))


def errors(node: Node) -> Iterator[Node]:
    """The ERROR and MISSING nodes below `node`, in source order."""
    pending = [node]
    while pending:
        node = pending.pop()
        if node.is_error or node.is_missing:
            yield node
        else:
            pending += [child for child in reversed(node.children) if child.has_error]
