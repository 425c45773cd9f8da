"""Definitions and calls in the languages that need no preprocessor, by one walk of the tree."""

from __future__ import annotations

import re

from attrs import Factory, define
from tree_sitter import Node

from kernforge_source.index import grammars
from kernforge_source.index.model import Definition, SourceFile, called_name, text_digest
from kernforge_source.parse.syntax import text_of

# The grammars agree on what these node types mean, so one table serves them all.
_FUNCTIONS = re.compile(
    r"(?:generator_)?function_(?:definition|declaration|item)|method_(?:declaration|definition)"
    r"|(?:con|de)structor_declaration|local_function_statement|property_declaration"
)
_TYPES = re.compile(
    r"(?:abstract_)?class_(?:definition|declaration)|type_spec|(?:struct|enum|trait)_item"
    r"|(?:struct|interface|enum|record)_declaration"
)
_LAMBDAS = ("arrow_function", "function", "function_expression", "generator_function")
_CALLS = ("call", "call_expression", "invocation_expression", "method_invocation")
_CREATIONS = ("new_expression", "object_creation_expression")
_IMPORTS = (
    *("import_statement", "import_from_statement", "import_spec", "import_declaration"),
    *("using_directive", "use_declaration"),
)
_GENERICS = re.compile(r"(?:::)?<[^()]*>$")
_CALLEE = re.compile(r"(?:([\w$]*)\s*(\??\.|::)\s*)?([\w$#]+)$")
_IMPORTED = re.compile(r"""["']([^"'\n]+)["']|^\w+\s+(?:static\s+)?([\w.:]+)""")
_SELF = ("self", "this", "cls", "Self")


@define
class _Scope:
    """The function being read, or the file's top level."""

    calls: dict[str, int] = Factory(dict)
    words: dict[str, None] = Factory(dict)


def read(path: str, language: str, source: str, stamp: str) -> SourceFile:
    root = grammars.parser(language).parse(source.encode("utf-8", "replace")).root_node
    top = _Scope()
    found: list[tuple[Node, str, _Scope | None]] = []
    imports: dict[str, None] = {}
    pending = [(root, "", top)]
    while pending:
        node, owner, scope = pending.pop()
        kind = node.type
        if not node.child_count:
            if kind.endswith("identifier"):
                scope.words[text_of(node)] = None
            continue
        if kind in _CALLS or kind in _CREATIONS:
            if callee := _callee(node):
                scope.calls.setdefault(callee, node.start_point[0] + 1)
        elif kind in _IMPORTS:
            matches = _IMPORTED.findall(text_of(node))
            quoted = [path for path, _ in matches if path]
            imports |= dict.fromkeys(quoted or [name for _, name in matches])
            continue
        elif kind == "impl_item":
            owner = _type_name(node.child_by_field_name("type"))
        elif name := _function_name(node):
            owner = _type_name(node.child_by_field_name("receiver")) or owner
            scope = _Scope()
            found.append((node, f"{owner}.{name}" if owner else name, scope))
            owner = ""
        elif _TYPES.fullmatch(kind) and (label := node.child_by_field_name("name")):
            owner = text_of(label)
            found.append((node, owner, None))
        pending += [(child, owner, scope) for child in reversed(node.named_children)]
    definitions = tuple(_definition(path, *each) for each in found)
    lines = source.count("\n") + (bool(source) and not source.endswith("\n"))
    words = " ".join(top.words)
    return SourceFile(path, language, lines, stamp, definitions, tuple(imports), words=words)


def _function_name(node: Node) -> str:
    label = None
    if node.type in _LAMBDAS:
        if holder := node.parent:
            fields = ("name", "key", "property", "left")
            label = next(filter(None, map(holder.child_by_field_name, fields)), None)
        label = node.child_by_field_name("name") or label
    elif _FUNCTIONS.fullmatch(node.type):
        has_code = node.child_by_field_name("body") or b"(" in (node.text or b"").partition(b"{")[2]
        label = node.child_by_field_name("name") if has_code else None
    match = _CALLEE.search(text_of(label)[-200:]) if label else None
    return match[3] if match else ""


def _type_name(node: Node | None) -> str:
    """The type in a Go receiver or a Rust `impl`."""
    names = re.findall(r"\w+", re.split(r"[<\[]", text_of(node))[0]) if node else []
    return str(names[-1]) if names else ""


def _callee(node: Node) -> str:
    fields = ("function", "name", "constructor", "type")
    target = next(filter(None, map(node.child_by_field_name, fields)), None)
    if target is None:
        return ""
    text = text_of(target)[-120:]
    if receiver := node.child_by_field_name("object"):
        text = f"{text_of(receiver)[-60:]}.{text}"
    match = _CALLEE.search(_GENERICS.sub("", text))
    if not match:
        return ""
    qualifier, separator, name = match.groups()
    if not separator or qualifier in _SELF or node.type in _CREATIONS:
        return name
    return f"{qualifier}::{name}" if qualifier else f".{name}"


def _definition(path: str, node: Node, name: str, scope: _Scope | None) -> Definition:
    text = text_of(node)
    body = node.child_by_field_name("body")
    head = (node.text or b"")[: body.start_byte - node.start_byte if body else 200]
    label = node.child_by_field_name("name") or node
    definition = Definition(
        name,
        "function" if scope else "type",
        path,
        label.start_point[0] + 1,
        node.end_point[0] + 1,
        signature=" ".join(head.decode("utf-8", "replace").split())[:400],
        digest=text_digest(text),
    )
    if scope is None:
        return definition
    called = set(map(called_name, scope.calls))
    words = [word for word in scope.words if word not in called and word != definition.short_name]
    return definition._replace(calls=scope.calls, words=" ".join(words))
