"""SAL annotations as contracts, with their arguments in terms of the function's parameters."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from kernforge_source import ir, types
from kernforge_source.lower import values
from kernforge_source.lower.expressions import Expressions
from kernforge_source.lower.values import Value
from kernforge_source.parse import syntax
from kernforge_source.parse.declarations import Declared
from kernforge_source.parse.scope import Scope
from kernforge_source.problems import Unsupported

_SIZED = re.compile(r"_(?:In_reads|Out_writes|Inout_updates)_\w*|__(?:in|out|inout)_[be]count\w*")
_VALUED = re.compile(r"_IRQL_\w+|_(?:Acquires|Releases|Requires)_\w+|__drv_\w+IRQL|_Dispatch_type_")
_FIRST_ARGUMENT = re.compile(r"(?:[^(),]|\((?:[^()]|\([^()]*\))*\))*")


def parameters_of(scope: Scope, declared: Declared) -> list[types.Parameter]:
    kind = scope.type_of(declared)
    return kind.parameters if isinstance(kind, types.Function) else []


def contract_of(scope: Scope, name: str, has_this: bool) -> tuple[ir.Annotation, ...]:
    """The annotations on a function's prototype and on its definition."""
    if name not in scope.contracts:
        found: dict[tuple[str, int, str], ir.Annotation] = {}
        for declared in (scope.values.get(name), scope.functions.get(name)):
            if declared and not declared.source.kernel:
                for each in _annotations(scope, declared, has_this):
                    found.setdefault((each.name, each.parameter, each.text), each)
        scope.contracts[name] = tuple(found.values())
    return scope.contracts[name]


def _annotations(scope: Scope, declared: Declared, has_this: bool) -> Iterator[ir.Annotation]:
    if declared.declarator is None:
        return
    parameters = parameters_of(scope, declared)
    if has_this:
        parameters = [types.Parameter("this", types.POINTER, "", ()), *parameters]
    for note in declared.source.notes(declared.start, declared.declarator.start_byte):
        if not note.name.startswith("__kf_"):
            value = _value(scope, parameters, note.arguments) if _VALUED.match(note.name) else None
            yield ir.Annotation(note.name, -1, note.arguments, value and value.expression)
    for number, parameter in enumerate(parameters):
        for name, text in parameter.annotations:
            size = _value(scope, parameters, text) if _SIZED.fullmatch(name) else None
            if size and "byte" not in name and "bcount" not in name:
                element = values.size_of(parameter.type.target or types.UNKNOWN)
                size = values.binary("*", size, Value(element, types.SIZE))
            yield ir.Annotation(name, number, text, size and size.expression)


def _value(scope: Scope, parameters: Sequence[types.Parameter], text: str) -> Value | None:
    first = _FIRST_ARGUMENT.match(text)
    node = syntax.parse_expression(first[0]) if first and first[0] else None
    if node is None:
        return None
    lowering = Expressions(scope)
    for parameter in parameters:
        lowering.declare(parameter.name, parameter.type)
    before = lowering.graph.mark()
    try:
        value = lowering.value(node)
    except (Unsupported, SyntaxError):
        return None
    return value if lowering.graph.mark() == before else None
