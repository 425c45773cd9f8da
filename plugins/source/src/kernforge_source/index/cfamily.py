"""Definitions and calls in C and C++, with macros left as they are written.

The grammar reads the declarations, with function bodies emptied. Where an unknown macro defeats
it, a function is named from the text before its body, so that none is lost.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from kernforge_source.index.ctext import CText
from kernforge_source.index.model import WORD, Definition, SourceFile, called_name, text_digest
from kernforge_source.parse import dialect, syntax

CALL = re.compile(r"(?<![\w~])([A-Za-z_~]\w*+(?:::~?\w++)*+)(?:<[\w\s:,*&]{1,120}+>)?\s*+\(")
KEYWORDS = frozenset(
    re.findall(
        r"\w+",
        """if for while switch return sizeof catch else do case except __except _except alignof
        decltype defined new delete throw static_cast reinterpret_cast const_cast dynamic_cast
        void int char long unsigned bool noexcept requires typeid static_assert constexpr""",
    )
)
_PARENTHESES = rb"\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)"
_DECORATION = re.compile(
    rb"\b(?=[A-Z_])(?:(?:U(?:CLASS|STRUCT|ENUM|INTERFACE|PROPERTY|META|PARAM)|GENERATED_\w+"
    rb"|DECLSPEC_\w+|UE_DEPRECATED)\s*" + _PARENTHESES + rb"|[A-Z0-9_]+_API\b(?=\s+\w)"
    rb"|(?:WINAPI|NTAPI|CALLBACK|APIENTRY|FLTAPI|FORCEINLINE|STDMETHODCALLTYPE|CONST|IN|OUT"
    rb"|OPTIONAL|EXTERN_C_START|EXTERN_C_END|__stdcall|__cdecl|_cdecl)\b)"
)
_RESULT_MACRO = re.compile(rb"(?:STD|IFACE)(?:METHODIMP|API)_\s*\([^()]*\)")
_METHOD_MACRO = re.compile(rb"(?:STD|IFACE)METHOD_?\s*\((?:[^(),]*,)?\s*(\w+)\s*\)")
# Such as `IMPLEMENT_MODULE(a, b)`, alone on its line with no semicolon.
_STATEMENT_MACRO = re.compile(rb"\n[ \t]*+[A-Z][A-Z0-9_]{3,}+" + _PARENTHESES + rb"(?=\s*\n\s*+\w)")
_INITIALISERS = re.compile(r"\)\s*(?:noexcept\s*)?:(?!:)")
_LAST_NAME = re.compile(r"(?:(\w+)(?:<[^<>]*>)?\s*::\s*)?(~?\w+|operator\s*[^\w\s]+)\s*$")
_TABLE = re.compile(r"=\s*\{[^;]*")
_VALUE = re.compile(rf"=(?:[^;,{{}}()=]|{_PARENTHESES.decode()}){{1,300}}+(?=[;,}}])")
_ASSIGNED = re.compile(r"\b(\w++)\s*(?:\[\w*\]\s*)?$")
_TYPES = ("class_specifier", "struct_specifier", "union_specifier", "enum_specifier")
_LEAVES = ("compound_statement", "initializer_list", "parameter_list", "enumerator_list")


class _Found(NamedTuple):
    """Offsets of a definition: its start, its name, its body, and its end."""

    start: int
    named_at: int
    body: int
    end: int
    name: str
    kind: str


def read(path: str, language: str, source: str, stamp: str) -> SourceFile:
    """Raises ValueError for a file that passes a limit."""
    text = CText(source)
    text.check_nesting()
    skeleton, bodies = _skeleton(text.bare)
    outline = skeleton.decode()
    found = list(_parsed(syntax.parse(skeleton, cpp=language != "c")))
    found += _recovered(outline, bodies, found)
    definitions = [_definition(path, text, outline, each) for each in sorted(found)]
    return SourceFile(
        path,
        language,
        text.line(len(source) - 1) if source else 0,
        stamp,
        tuple(definitions),
        tuple(text.includes),
        _constants(text, outline) | text.macros,
        _words(outline),
        _words(" ".join(_TABLE.findall(outline))),
    )


def _constants(text: CText, outline: str) -> dict[str, tuple[int, str]]:
    """Enumerators and variables with a value, as the macros that they could have been."""
    constants = {}
    for sign in _VALUE.finditer(outline):
        if name := _ASSIGNED.search(outline, max(0, sign.start() - 100), sign.start()):
            value = " ".join(text.code[sign.start() + 1 : sign.end()].split())
            constants[name[1]] = text.line(name.start()), f"{name[1]} {value}"
    return constants


def _words(text: str) -> str:
    return " ".join(dict.fromkeys(WORD.findall(text)))


def _skeleton(bare: str) -> tuple[bytes, list[syntax.Span]]:
    def respelled(new: bytes, old: re.Match[bytes]) -> bytes:
        return new + dialect.blank(old[0])[len(new) :]

    stripped, _ = dialect.strip_annotations(bare.encode("ascii", "replace"))
    skeleton, bodies = syntax.hollow_out(stripped)
    skeleton = _DECORATION.sub(lambda match: dialect.blank(match[0]), skeleton)
    skeleton = _RESULT_MACRO.sub(lambda match: respelled(b"int", match), skeleton)
    skeleton = _METHOD_MACRO.sub(lambda match: respelled(b"int " + match[1], match), skeleton)
    return _STATEMENT_MACRO.sub(lambda match: dialect.blank(match[0]), skeleton), bodies


def _parsed(root: Node) -> Iterator[_Found]:
    pending = [(root, "")]
    while pending:
        node, owner = pending.pop()
        kind = node.type
        body = node.child_by_field_name("body")
        if body and kind == "function_definition":
            declarator = node.child_by_field_name("declarator")
            name = syntax.declared_name(declarator)
            if declarator and not node.has_error and name and name not in KEYWORDS:
                name = f"{owner}::{name}" if owner and "::" not in name else name
                offsets = (node.start_byte, declarator.start_byte, body.start_byte, node.end_byte)
                yield _Found(*offsets, name, "function")
                continue
        elif body and kind in _TYPES and (label := _type_name(node)):
            owner = syntax.short_name(label).rpartition("::")[2]
            offsets = (node.start_byte, node.start_byte, body.start_byte, node.end_byte)
            yield _Found(*offsets, owner, "type")
        elif kind == "friend_declaration":
            owner = ""
        if kind not in _LEAVES:
            pending += [(child, owner) for child in node.named_children if child.child_count]


def _type_name(node: Node) -> Node | None:
    parent = node.parent
    alias = parent and parent.type == "type_definition" and parent.child_by_field_name("declarator")
    return alias if alias and alias.type == "type_identifier" else node.child_by_field_name("name")


def _recovered(outline: str, bodies: list[syntax.Span], parsed: list[_Found]) -> list[_Found]:
    functions = sorted((each.start, each.end) for each in parsed if each.kind == "function")
    types = sorted(each for each in parsed if each.kind == "type")
    recovered = []
    for body, end in bodies:
        before = bisect_right(functions, (body, end))
        if before and functions[before - 1][1] > body:
            continue
        floor = max(0, body - 4000)
        start = max(floor, *(outline.rfind(mark, floor, body) + 1 for mark in ";{}"))
        header = outline[start:body]
        if initialisers := _INITIALISERS.search(header):
            header = header[: initialisers.start() + 1]
        opening = _last_group(header)
        name = _LAST_NAME.search(header, max(0, opening - 200), opening)
        if name and name[2] not in KEYWORDS:
            around = (each.name for each in reversed(types) if each.body < body < each.end)
            owner = name[1] or next(around, "")
            full = f"{owner}::{name[2]}" if owner else name[2]
            first = start + len(header) - len(header.lstrip())
            recovered.append(_Found(first, start + name.start(), body, end, full, "function"))
    return recovered


def _last_group(header: str) -> int:
    """Where the last balanced pair of parentheses opens."""
    depth = 0
    for position in range(header.rfind(")"), 0, -1):
        depth += (header[position] == ")") - (header[position] == "(")
        if not depth:
            return position
    return 0


def _definition(path: str, text: CText, outline: str, found: _Found) -> Definition:
    lines = text.line(found.named_at), text.line(found.end - 1)
    signature = " ".join(outline[found.start : found.body].split())[:400]
    digest = text_digest(text.code[found.start : found.end])
    if found.kind == "type":
        return Definition(found.name, "type", path, *lines, signature=signature, digest=digest)
    calls: dict[str, int] = {}
    bare = text.bare
    for call in CALL.finditer(bare, found.body, found.end):
        name, start = call[1], call.start()
        if name not in KEYWORDS:
            name = call_name(name, bare, start)
            if name not in calls:
                calls[name] = text.line(start)
    words = dict.fromkeys(WORD.findall(bare, found.body, found.end))
    for name in calls:
        words.pop(called_name(name), None)
    static = "::" not in found.name and "static" in signature.partition("(")[0].split()
    return Definition(
        found.name, "function", path, *lines, static, signature, calls, " ".join(words), digest
    )


def call_name(name: str, bare: str, start: int) -> str:
    """How `Definition.calls` spells the call of `name` that `CALL` found at `start`."""
    if "::" in name:
        return "::".join(name.split("::")[-2:])
    member = bare[start - 1] == "." or bare[start - 2 : start] == "->"
    return "." + name if member and bare[start - 6 : start] != "this->" else name
