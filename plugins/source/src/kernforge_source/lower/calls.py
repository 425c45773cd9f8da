"""Lowering, third layer: calls, methods, `new` and `delete`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tree_sitter import Node

from kernforge_source import ir, types
from kernforge_source.lower import values
from kernforge_source.lower.contracts import contract_of
from kernforge_source.lower.expressions import Expressions, bare, source_text, uncast
from kernforge_source.lower.values import Place, Value
from kernforge_source.parse.declarations import Declared, has_specifier, is_static
from kernforge_source.parse.scope import Scope
from kernforge_source.parse.syntax import field, short_name, text_of
from kernforge_source.types import INT, UNKNOWN, Type

_CASTS = ("static_cast", "reinterpret_cast", "const_cast")
_ASSERTION = re.compile(
    r"(?:NT_|FLT_|NDIS_|WDF)?(?:FRE_)?ASSERT(?:MSGW?)?|assert|WDFVERIFY|_ASSERTE?"
)
_ASSUMPTIONS = ("_Analysis_assume_", "__analysis_assume", "check", "checkf")
_IRQL_LIMIT = re.compile(r"KeGetCurrentIrql\s*\(\s*\)\s*(<=|==|<)\s*(\w+)")
_CALL_IN_ASSERTION = re.compile(rb"(?<!\w)(?!sizeof|NT_SUCCESS)\w+\s*\(|[^=!<>]=[^=]")


class Calls(Expressions):
    def __init__(self, scope: Scope, in_memory: set[str] | None = None) -> None:
        super().__init__(scope, in_memory)
        self.callees: dict[str, int] = {}  # name -> the line of its first call
        self.abnormal: list[int] = []  # for each open __finally, the slot that says how it came

    def truth_of(self, node: Node) -> Value:
        """An object in a condition is asked through its conversion to bool."""
        operand = self.operand(node)
        if found := self.scope.member_function(operand.type, "operatorbool"):
            operand = self._method(
                node, found, Value(self.address(self.as_place(operand)), UNKNOWN), []
            )
        return self.loaded(operand, node)

    def _call_expression(self, node: Node) -> Place | Value:
        function = bare(field(node, "function"))
        arguments = field(node, "arguments").named_children
        kind = function.type
        if kind == "field_expression":
            return self._member_call(node, function, arguments)
        if kind == "primitive_type" and arguments:
            return self.cast(arguments[0], self.scope.specifier(function, None))
        if kind not in ("identifier", "qualified_identifier", "template_function"):
            return self._indirect(node, "", self.value(function), arguments)
        name = short_name(function)
        if (special := self._intrinsic(name, function, arguments)) is not None:
            return special
        owner, _, method = name.rpartition("::")
        this_class = self.this.type.target if self.this else None
        home = self.scope.named_type(owner) if owner else this_class
        if not self.local(name) and home and (found := self.scope.member_function(home, method)):
            return self._method(node, found, self.this, arguments)
        target = self.lookup(name)
        if isinstance(target.type, types.Function) and isinstance(target[0], ir.Code):
            return self.call(node, target[0].name, target.type, None, arguments)
        if isinstance(target, Place) and (target.type is not UNKNOWN or self.local(name)):
            return self._indirect(node, name, self.loaded(target, function), arguments)
        return self.call(node, method, None, None, arguments, by_reference=kind != "identifier")

    def _intrinsic(self, name: str, function: Node, arguments: list[Node]) -> Place | Value | None:
        if name in _CASTS and arguments:
            to = field(function, "arguments").named_children[0]
            return self.cast(arguments[0], self.type_named(to))
        if name == "NT_SUCCESS" and arguments:
            status = values.convert(self.value(arguments[0]), INT)
            return values.compare(">=", status, Value(0, INT))
        if name in ("AbnormalTermination", "_abnormal_termination") and self.abnormal:
            return values.compare("!=", Value(ir.Local(self.abnormal[-1]), INT), Value(0, INT))
        if (
            name in _ASSUMPTIONS or _ASSERTION.fullmatch(name)
        ) and name not in self.scope.functions:
            if arguments:
                self._assert(arguments[-1 if "MSG" in name else 0])
            return Value(0, INT)
        if len(arguments) == 1 and self.scope.is_type(name) and not self.local(name):
            kind = self.scope.named_type(name)
            return None if kind.kind == "record" else self.cast(arguments[0], kind)
        return None

    def _assert(self, test: Node) -> None:
        if limit := _IRQL_LIMIT.fullmatch(text_of(bare(test))):
            level = self.lookup(limit[2])[0]
            if isinstance(level, int):
                most = ir.Argument(level - (limit[1] == "<"), limit[2])
                graph = self.graph
                graph.emit(
                    ir.Call(
                        graph.line, graph.temporary(), "the assertion", None, (most,), INT.range
                    )
                )
            return
        if _CALL_IN_ASSERTION.search(test.text or b"") or b'"' in (test.text or b""):
            return
        if isinstance(self.unevaluated(test)[0], int) and bare(test).type != "identifier":
            return
        if text_of(bare(test)) in ("FALSE", "false"):  # it marks an error path, which is still run
            return
        holds, fails = self.graph.label(), self.graph.label()
        self.condition(test, holds, fails, asserted=True)
        self.graph.place(fails)
        self.graph.end(ir.Stop(self.graph.line))
        self.graph.place(holds)

    def _member_call(self, node: Node, function: Node, arguments: list[Node]) -> Place | Value:
        name = short_name(field(function, "field"))
        owner = self.owner(function)
        kind = owner.type
        if found := self.scope.member_function(kind, name):
            return self._method(node, found, Value(self.address(owner), UNKNOWN), arguments)
        if not self.scope.cpp or (isinstance(kind, types.Record) and name in kind.layout.fields):
            pointer = self.loaded(self.member(owner, name), function)
            return self._indirect(node, name, pointer, arguments)
        this = ir.Argument(self.address(owner), source_text(field(function, "argument")))
        return self.call(node, f"{kind.name}::{name}", None, this, arguments, by_reference=True)

    def _method(
        self, node: Node, found: tuple[str, Declared], this: Value | None, arguments: list[Node]
    ) -> Place | Value:
        name, declared = found
        kind = self.scope.type_of(declared)
        if not isinstance(kind, types.Function):
            return self._indirect(node, name, values.unknown(kind), arguments)
        receiver = None
        if not is_static(declared.node):
            receiver = ir.Argument((this or values.unknown()).expression, "this")
        if has_specifier(declared.node, b"virtual") and self.scope.is_overridden(name):
            name = "virtual " + name
        return self.call(node, name, kind, receiver, arguments)

    def _indirect(self, node: Node, name: str, pointer: Value, nodes: list[Node]) -> Place | Value:
        kind = pointer.type.target or pointer.type
        signature = kind if isinstance(kind, types.Function) else None
        return self.call(node, name, signature, None, nodes, pointer=pointer.expression)

    def call(
        self,
        node: Node,
        name: str,
        signature: types.Function | None,
        this: ir.Argument | None,
        nodes: Sequence[Node],
        *,
        pointer: ir.Expression | None = None,
        by_reference: bool = False,
    ) -> Place | Value:
        """With `by_reference`, the callee is unknown C++ and may change any variable it gets."""
        graph = self.graph
        parameters = signature.parameters if signature else []
        if self.scope.cpp and parameters and len(nodes) > len(parameters):
            parameters = []  # another overload, or variadic
        arguments = [this] if this else []
        changed = []
        for number, each in enumerate(nodes):
            expected = parameters[number].type if number < len(parameters) else UNKNOWN
            operand = self.operand(each)
            if by_reference and isinstance(operand, Place) and operand.slot >= 0:
                changed.append(operand)
            arguments.append(self._argument(each, operand, expected))
            if isinstance(arguments[-1].value, ir.Code):
                self.register(arguments[-1].value.name, f"{name}#{number + 1}")
        result = signature.result if signature else UNKNOWN
        slot = graph.temporary(result.range)
        contract: tuple[ir.Annotation, ...] = ()
        self.locate(node)
        if pointer is None:
            self.callees.setdefault(name, graph.line)
            contract = contract_of(self.scope, name, this is not None) if signature else ()
        graph.emit(
            ir.Call(graph.line, slot, name, pointer, tuple(arguments), result.range, contract)
        )
        for place in changed:
            self.write(place, values.unknown(place.type), "")
        if isinstance(result, types.Pointer) and result.reference:
            return Place(ir.Local(slot), result.target)
        return Value(ir.Local(slot), result)

    def _argument(self, node: Node, operand: Place | Value, expected: Type) -> ir.Argument:
        text = source_text(bare(node))
        if isinstance(expected, types.Pointer) and expected.reference:
            if isinstance(operand, Value) and operand.type.kind != "record":
                held = self.declare_temporary(expected.target)
                self.write(held, operand, text)
                operand = held
            return ir.Argument(self.address(self.as_place(operand)), text, operand.type.size)
        value = self.loaded(operand, node)
        extent = 0
        if operand.type.kind in ("array", "record"):
            extent = operand.type.size
        elif "&" in text and (taken := _address_taken(node)):
            direct = bare(node).type == "pointer_expression"
            pointer = value.type if direct else self.unevaluated(taken).type
            extent = (pointer.target or UNKNOWN).size
        return ir.Argument(values.convert(value, expected).expression, text, extent)

    def declare_temporary(self, kind: Type) -> Place:
        variable = ir.Variable("", values.size_of(kind, "temporary") or 1, kind.range)
        return Place(ir.Stack(self.graph.variable(variable)), kind)

    def construct(self, node: Node, address: ir.Expression, kind: Type, nodes: list[Node]) -> None:
        """Run a constructor. One that we cannot see may do anything with what it gets."""
        name = f"{kind.name}::{kind.name}"
        declared = self.scope.values.get(name) or self.scope.functions.get(name)
        signature = self.scope.type_of(declared) if declared else None
        known = signature if isinstance(signature, types.Function) else None
        self.call(node, name, known, ir.Argument(address, "this", kind.size), nodes)

    def destroy(self, node: Node, address: ir.Expression, kind: Type) -> None:
        if found := self.scope.member_function(kind, "~" + kind.name):
            self._method(node, found, Value(address, UNKNOWN), [])

    def _new_expression(self, node: Node) -> Value:
        graph = self.graph
        kind = self.scope.specifier(field(node, "type"), None)
        size = Value(values.size_of(kind), types.SIZE)
        declarator = node.child_by_field_name("declarator")
        if declarator and declarator.type == "new_declarator":
            size = values.binary("*", self.value(field(declarator, "length")), size)
        placement = node.child_by_field_name("placement")
        extra = [self.value(each) for each in placement.named_children] if placement else []
        if len(extra) == 1 and extra[0].type.kind == "pointer":
            result = self.pinned(Value(extra[0].expression, types.Pointer(kind)))
        else:
            result = Value(ir.Local(slot := graph.temporary()), types.Pointer(kind))
            name = "operator new (placed)" if placement else "operator new"
            argument = ir.Argument(size.expression, source_text(node))
            graph.emit(ir.Call(graph.line, slot, name, None, (argument,), types.ANY_WORD))
        given = node.child_by_field_name("arguments")
        if given or kind.kind in ("record", "unknown"):
            made, done = graph.label(), graph.label()
            self.branch(result, "", made, done)
            graph.place(made)
            if declarator:
                self.call(node, "constructors", None, ir.Argument(result.expression, "this"), [])
            else:
                self.construct(node, result.expression, kind, given.named_children if given else [])
            graph.place(done)
        return result

    def _delete_expression(self, node: Node) -> Value:
        operand = node.named_children[-1]
        pointer = self.pinned(self.value(operand))
        graph = self.graph
        present, done = graph.label(), graph.label()
        self.branch(pointer, "", present, done)
        graph.place(present)
        self.destroy(node, pointer.expression, pointer.type.target or UNKNOWN)
        argument = ir.Argument(pointer.expression, source_text(operand))
        call = ir.Call(
            graph.line, graph.temporary(), "operator delete", None, (argument,), INT.range
        )
        graph.emit(call)
        graph.place(done)
        return Value(0, INT)

    def _lambda_expression(self, node: Node) -> Value:
        """Its body is not followed, so whatever it names is handed to unknown code."""
        names = dict.fromkeys(re.findall(r"\w+", text_of(node)))
        places = [(name, place) for name in names if (place := self.local(name))]
        arguments = tuple(ir.Argument(self.address(place), name) for name, place in places)
        graph = self.graph
        graph.emit(ir.Call(graph.line, graph.temporary(), "lambda", None, arguments, INT.range))
        return values.unknown()


def _address_taken(node: Node) -> Node | None:
    """The `&x` in an argument, under any casts. `&a[i]` is left out: it stands for the rest."""
    node = uncast(node)
    if node.type != "pointer_expression" or node.children[0].type != "&":
        return None
    return None if bare(field(node, "argument")).type == "subscript_expression" else node
