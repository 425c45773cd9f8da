"""Lowers one function definition."""

from __future__ import annotations

import re
from typing import NamedTuple

from tree_sitter import Node

from kernforge_source import ir, types
from kernforge_source.lower import values
from kernforge_source.lower.contracts import contract_of
from kernforge_source.lower.statements import Statements
from kernforge_source.lower.values import Place, Value
from kernforge_source.parse import dialect, syntax
from kernforge_source.parse.declarations import Declarations, Declared, Definition, is_static
from kernforge_source.parse.scope import Scope
from kernforge_source.parse.syntax import text_of
from kernforge_source.problems import Unsupported
from kernforge_source.symbols import Registration

MAX_BODY_BYTES = 2 << 20

# A first guess at the variables whose address is taken; lowering finds any others.
_ADDRESS_TAKEN = re.compile(r"(?:[(,=)]\s*&|\breturn\s*&)[\s(]*+(\w++)(?![\s)]*(?:->|\[))")
_CODE_SEGMENT = re.compile(r'code_seg\s*\(\s*"(\w+)')


class Lowered(NamedTuple):
    function: ir.Function
    callees: dict[str, int]
    registrations: list[Registration]


def lower(
    scope: Scope, source: Declarations, definition: Definition, section: str, cases: dict[int, str]
) -> Lowered:
    """Raises Unsupported if the function cannot be understood."""
    declared = definition.declared
    if declared is None:
        raise Unsupported("its declaration has a syntax error", definition.line)
    if definition.body.end - definition.body.start > MAX_BODY_BYTES:
        raise Unsupported(f"it expands to more than {MAX_BODY_BYTES >> 20} MiB", definition.line)
    first_line = source.line_at(definition.body.start)
    raw = bytes(source.text[slice(*definition.body)])
    in_memory = set(_ADDRESS_TAKEN.findall(raw.decode("utf-8", "replace")))
    body = None
    while True:
        scope.local_types, scope.local_constants = {}, {}
        guessed = len(in_memory)
        lowering = Statements(scope, in_memory)
        lowering.name, lowering.case_names = definition.name, cases
        lowering.graph.line = lowering.first_line = first_line
        parameters = _begin(lowering, declared)
        body = body or _parse(dialect.normalize_body(raw, lowering.is_type), scope.cpp, first_line)
        try:
            _initialize_members(lowering, declared, definition.line)
            lowering.first_line = first_line
            lowering.statement(body)
        except SyntaxError as error:
            raise Unsupported(f"syntax error: {error}", lowering.graph.line) from None
        if len(lowering.in_memory) == guessed:
            break
        in_memory = lowering.in_memory
    contract = contract_of(scope, definition.name, lowering.this is not None)
    segments = (_CODE_SEGMENT.match(each.text) for each in contract if each.name == "__declspec")
    specifier = declared.node.child_by_field_name("type")
    result = (
        "*" if lowering.result.kind == "pointer" else text_of(specifier) if specifier else "void"
    )
    function = ir.Function(
        definition.name,
        source.file,
        definition.line,
        parameters,
        tuple(lowering.graph.variables),
        lowering.graph.finish(),
        result,
        contract,
        section
        or next((each[1] for each in segments if each), "")
        or source.pragma("__kf_section", definition.body.start),
    )
    return Lowered(function, lowering.callees, lowering.registrations)


def _parse(text: bytes, cpp: bool, first_line: int) -> Node:
    body = syntax.parse_body(text, cpp)
    if body.has_error and not cpp:  # some C files are built as C++
        other = syntax.parse_body(text, True)
        body = body if other.has_error else other
    if body.type != "compound_statement" or body.has_error:
        for error in syntax.errors(body):
            # A macro that we do not know often stands for a statement, semicolon included.
            if not (error.is_missing and error.type == ";" and body.type == "compound_statement"):
                near = " ".join(text_of(error)[:200].split())[:40]
                what = f"missing {error.type}" if error.is_missing else f"near `{near}`"
                raise Unsupported(f"syntax error: {what}", first_line + error.start_point[0])
    return body


def _begin(lowering: Statements, declared: Declared) -> int:
    """Declare the parameters, and return how many there are."""
    scope, graph = lowering.scope, lowering.graph
    signature = scope.type_of(declared)
    if not isinstance(signature, types.Function):
        raise Unsupported("its declaration has a syntax error", graph.line)
    lowering.result = signature.result
    owner = lowering.name.rpartition("::")[0]
    prototype = scope.values.get(lowering.name, declared)
    if owner and not is_static(prototype.node):
        this = types.Pointer(scope.named_type(owner))
        slot = graph.variable(ir.Variable("this", 0, this.range, owner + "*", True))
        lowering.this = Value(ir.Local(slot), this)
    received = [
        graph.variable(ir.Variable(name, 0, kind.range, spelling, kind.kind == "pointer"))
        for name, kind, spelling, _ in signature.parameters
    ]
    count = len(graph.variables)
    for slot, (name, kind, spelling, _) in zip(received, signature.parameters, strict=True):
        if kind.kind == "record" or name in lowering.in_memory:
            lowering.write(
                lowering.declare(name, kind, spelling), Value(ir.Local(slot), kind), name
            )
        else:
            lowering.blocks[-1][name] = Place(0, kind, slot)
    return count


def _initialize_members(lowering: Statements, declared: Declared, line: int) -> None:
    """A constructor's `: member(value)` list."""
    this = lowering.this
    lists = [each for each in declared.node.children if each.type == "field_initializer_list"]
    if not (this and lists and declared.declarator):
        return
    lowering.first_line = line - declared.declarator.start_point[0]
    owner = Place(this.expression, this.type.target or types.UNKNOWN)
    for initializer in lists[0].named_children:
        lowering.locate(initializer)
        name = syntax.short_name(initializer.named_children[0])
        arguments = initializer.named_children[-1].named_children
        kind = owner.type
        member = kind.layout.fields.get(name) if isinstance(kind, types.Record) else None
        if member is None:
            lowering.construct(
                initializer, this.expression, lowering.scope.named_type(name), arguments
            )
            continue
        place = Place(values.offset(this.expression, member.offset), member.type)
        if member.type.kind not in ("integer", "pointer"):
            lowering.construct(initializer, place.address, member.type, arguments)
        elif isinstance(member.type, types.Pointer) and member.type.reference and arguments:
            address = lowering.address(lowering.place(arguments[0]))
            lowering.write(place, Value(address, types.POINTER), name)
        else:
            value = lowering.value(arguments[0]) if arguments else Value(0, types.INT)
            lowering.write(place, value, name)
