"""Lowering, second layer: expressions and conditions. One method for each kind of node."""

from __future__ import annotations

import re

from tree_sitter import Node

from kernforge_source import ir, literals, types
from kernforge_source.arithmetic import ARITHMETIC, COMPARISONS
from kernforge_source.lower import values
from kernforge_source.lower.graph import Graph
from kernforge_source.lower.names import Names
from kernforge_source.lower.values import Place, Value
from kernforge_source.parse.scope import Scope
from kernforge_source.parse.syntax import field, short_name, text_of
from kernforge_source.problems import Unsupported
from kernforge_source.types import BOOL, INT, UNKNOWN, Type

MAX_NESTING = 250

_ZERO, _ONE = Value(0, INT), Value(1, INT)
_WRAPPERS = ("parenthesized_expression", "extension_expression")
_WORD_OPERATORS = {"and": "&&", "or": "||", "not": "!", "not_eq": "!=", "bitand": "&", "bitor": "|"}
_REDUNDANT = re.compile(
    r"(?<![\w)\]])(?<!\w )\(([\w.>-]+)\)|(?<=\()const |(?<=[(!]) |(?<=->) | (?=[),]|->|\.\w)"
)
_OFFSET = re.compile(r"\((?:\((?:const )?\w+\))+&\(\(\( ?(\w+) ?\*\)0\)-> ?([\w.\[\]]+) ?\)\)")


def source_text(node: Node) -> str:
    """Tidied of the spaces and parentheses that macros add, and short enough for a message."""
    text = (node.text or b"")[:400].decode("utf-8", "replace")
    if " " in text or "(" in text or "\n" in text:
        text = " ".join(text.split()).replace("((void *)0)", "NULL")
        text = _OFFSET.sub(r"FIELD_OFFSET(\1, \2)", text) if "0)" in text else text
        text = _REDUNDANT.sub(_kept, _REDUNDANT.sub(_kept, text))
    return text if len(text) <= 100 else text[:97] + "..."


def _kept(match: re.Match[str]) -> str:
    inner = match[1] or ""
    return match[0] if inner.isupper() or inner.endswith("_t") else inner


def bare(node: Node) -> Node:
    while node.type in _WRAPPERS and node.named_child_count:
        node = node.named_children[0]
    return node


def uncast(node: Node) -> Node:
    """MSVC lets a cast be assigned to, and have its address taken."""
    node = bare(node)
    while node.type == "cast_expression":
        node = bare(field(node, "value"))
    return node


def operator_of(node: Node) -> str:
    sign = field(node, "operator").type
    return _WORD_OPERATORS.get(sign, sign)


def constant(scope: Scope, node: Node) -> int | None:
    """The value of a constant expression."""
    if scope.nesting > 50:
        return None
    scope.nesting += 1
    try:
        expression = Expressions(scope).value(node).expression
    except (Unsupported, SyntaxError, RecursionError):
        return None
    finally:
        scope.nesting -= 1
    return expression if isinstance(expression, int) else None


class Expressions(Names):
    first_line = 1
    _depth = 0

    def locate(self, node: Node) -> None:
        self.graph.line = self.first_line + node.start_point[0]

    def descend(self) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise Unsupported(f"it nests deeper than {MAX_NESTING} levels", self.graph.line)

    def ascend(self) -> None:
        self._depth -= 1

    def operand(self, node: Node) -> Place | Value:
        node = bare(node)
        kind = node.type
        if kind == "identifier":
            return self.lookup(text_of(node))
        self.descend()
        lower = getattr(self, "_" + kind, None)
        result: Place | Value = lower(node) if lower else values.unknown()
        self._depth -= 1
        return result

    def value(self, node: Node) -> Value:
        return self.loaded(self.operand(node), node)

    def loaded(self, operand: Place | Value, node: Node) -> Value:
        if isinstance(operand, Value):
            return operand
        return self.read(operand, "" if operand.slot >= 0 else source_text(bare(node)))

    def place(self, node: Node) -> Place:
        return self.as_place(self.operand(node))

    @staticmethod
    def as_place(operand: Place | Value) -> Place:
        """A record's value is its address; so, for want of better, is any other."""
        return operand if isinstance(operand, Place) else Place(*operand)

    def effect(self, node: Node) -> None:
        """Lower an expression whose value is not used."""
        node = bare(node)
        kind = node.type
        if kind == "assignment_expression":
            self._assignment_expression(node, used=False)
        elif kind == "update_expression":
            self._update_expression(node, used=False)
        else:
            self.operand(node)

    def truth_of(self, node: Node) -> Value:
        return self.value(node)

    def condition(self, node: Node, yes: int, no: int, *, asserted: bool = False) -> None:
        node = bare(node)
        graph = self.graph
        sign = operator_of(node) if node.type in ("binary_expression", "unary_expression") else ""
        self.descend()
        if sign == "!":
            self.condition(field(node, "argument"), no, yes, asserted=asserted)
        elif sign in ("&&", "||"):
            rest = graph.label()
            targets = (rest, no) if sign == "&&" else (yes, rest)
            self.condition(field(node, "left"), *targets, asserted=asserted)
            graph.place(rest)
            self.condition(field(node, "right"), yes, no, asserted=asserted)
        else:
            self.locate(node)
            test = self.truth_of(node)
            self.branch(test, self._test_text(node, test.expression), yes, no, asserted=asserted)
        self._depth -= 1

    def _test_text(self, node: Node, test: ir.Expression) -> str:
        if isinstance(test, ir.Compare) and node.type == "binary_expression":
            for side, other in (("left", test.right), ("right", test.left)):
                if isinstance(other, int) and other > 0xFFFF and other in self.case_names:
                    return (
                        f"{source_text(field(node, side))} {test.operator} {self.case_names[other]}"
                    )
        return source_text(node)

    def branch(self, test: Value, text: str, yes: int, no: int, *, asserted: bool = False) -> None:
        graph = self.graph
        if isinstance(test.expression, int):
            graph.jump(yes if test.expression else no)
        else:
            opaque = test.type.kind in ("record", "float")
            expression = values.unknown().expression if opaque else test.expression
            graph.end(ir.Branch(graph.line, expression, text, asserted, yes, no))

    def unevaluated(self, node: Node) -> Place | Value:
        """The operand, with whatever it would have emitted thrown away."""
        graph, in_memory = self.graph, self.in_memory
        self.graph, self.in_memory = Graph(), set()
        self.graph.variables = list(graph.variables)
        try:
            return self.operand(node)
        finally:
            self.graph, self.in_memory = graph, in_memory

    def type_named(self, node: Node) -> Type:
        """The type of a type's name or of an expression: the grammar cannot tell them apart."""
        node = bare(node)
        if node.type in ("type_descriptor", "identifier"):
            name = text_of(node).removeprefix("const ").strip()
            if place := self.local(name):
                return self.through_reference(place, name).type
            if node.type == "type_descriptor" and name not in self.scope.values:
                return self.scope.specifier(node, None)
            found = self.lookup(name)
            named = self.scope.is_type(name) or isinstance(found[0], ir.Named)
            return self.scope.named_type(name) if named else found.type
        operand = self.unevaluated(node)
        if isinstance(operand[0], ir.String) and isinstance(operand.type, types.Pointer):
            element = operand.type.target
            return types.Array(element, operand[0].size // element.size or None)
        return operand.type

    def _qualified_identifier(self, node: Node) -> Place | Value:
        return self.lookup(short_name(node))

    def _this(self, node: Node) -> Value:
        return self.this or values.unknown()

    def _true(self, node: Node) -> Value:
        return Value(1, BOOL)

    def _false(self, node: Node) -> Value:
        return Value(0, BOOL)

    def _null(self, node: Node) -> Value:
        return Value(0, types.POINTER)

    def _number_literal(self, node: Node) -> Value:
        number = literals.integer(text_of(node))
        if number is None:
            return values.unknown(types.PRIMITIVES["double"])
        return Value(number.value, types.integer(number.bits, number.signed))

    def _char_literal(self, node: Node) -> Value:
        return Value(literals.character(text_of(node)), INT)

    def _string_literal(self, node: Node) -> Value:
        parts = node.named_children if node.type == "concatenated_string" else [node]
        texts = [text_of(part) for part in parts]
        width = 2 if any(text.startswith(("L", 'u"')) for text in texts) else 1
        content = "".join(literals.unescape(text.partition('"')[2][:-1]) for text in texts)
        exact = all(text.endswith('"') for text in texts)
        element = types.PRIMITIVES["wchar_t" if width == 2 else "char"]
        size = width * (len(content) + 1) if exact else 0
        return Value(ir.String(content[:200], size), types.Pointer(element))

    _concatenated_string = _string_literal

    def _sizeof_expression(self, node: Node) -> Value:
        subject = node.named_children[-1]
        return Value(values.size_of(self.type_named(subject), source_text(subject)), types.SIZE)

    def _alignof_expression(self, node: Node) -> Value:
        return Value(self.type_named(node.named_children[-1]).alignment, types.SIZE)

    def _cast_expression(self, node: Node) -> Place | Value:
        return self.cast(field(node, "value"), self.scope.specifier(field(node, "type"), None))

    def cast(self, node: Node, to: Type) -> Place | Value:
        if to is types.VOID:
            self.effect(node)
            return _ZERO
        if isinstance(to, types.Pointer) and to.reference:
            return Place(self.address(self.place(node)), to.target)
        return Value(values.convert(self.value(node), to).expression, to)

    def _field_expression(self, node: Node) -> Place:
        name = text_of(field(node, "field"))
        return self.member(self.owner(node), name)

    def owner(self, node: Node) -> Place:
        """The object on the left of `.` or `->`."""
        if field(node, "operator").type == ".":
            return self.place(field(node, "argument"))
        return self.pointee(self.value(field(node, "argument")))

    def pointee(self, pointer: Value) -> Place:
        if pointer.type.kind == "record":  # a smart pointer
            return Place(values.unknown().expression, UNKNOWN)
        return Place(pointer.expression, pointer.type.target or types.Unknown(pointer.type.name))

    def _subscript_expression(self, node: Node) -> Place:
        argument = field(node, "argument")
        subscript = node.child_by_field_name("index") or field(node, "indices")
        if subscript.type == "subscript_argument_list" and subscript.named_child_count:
            subscript = subscript.named_children[0]
        operand = self.operand(argument)
        array, position = self.loaded(operand, argument), self.value(subscript)
        if array.type.kind == "record":  # operator[]
            return Place(values.unknown().expression, UNKNOWN)
        if array.type.kind == "integer" and position.type.kind == "pointer":
            array, position = position, array
        path = operand.field if isinstance(operand, Place) else ""
        if path:
            path += f"[{position[0]}]" if isinstance(position[0], int) else "[]"
        element = array.type.target or UNKNOWN
        address = values.index(array, position).expression
        return Place(address, element, -1, "" if element.kind == "record" else path)

    def _pointer_expression(self, node: Node) -> Place | Value:
        argument = field(node, "argument")
        if field(node, "operator").type == "*":
            pointer = self.value(argument)
            return pointer if pointer.type.kind == "function" else self.pointee(pointer)
        operand = self.operand(uncast(argument))
        if isinstance(operand, Value):
            return Value(operand.expression, types.Pointer(operand.type))
        return Value(self.address(operand), types.Pointer(operand.type))

    def _unary_expression(self, node: Node) -> Value:
        sign, operand = operator_of(node), self.value(field(node, "argument"))
        if sign == "!":
            return values.compare("==", operand, _ZERO)
        kind = values.promoted(operand.type)
        if sign == "~":
            ones = types.wrap(-1, kind.range)
            return values.binary("^", operand, Value(ones, kind))
        return values.binary(sign, Value(0, kind), operand)

    def _binary_expression(self, node: Node) -> Value:
        sign = operator_of(node)
        if sign in ("&&", "||"):
            return self._logical(node, sign)
        left = self.value(field(node, "left"))
        right = self.value(field(node, "right"))
        known = sign in COMPARISONS or sign in ARITHMETIC
        if not known or "record" in (left.type.kind, right.type.kind):
            return values.unknown()
        return values.binary(sign, left, right)

    def _logical(self, node: Node, sign: str) -> Value:
        graph = self.graph
        left = self.value(field(node, "left"))
        if isinstance(left.expression, int):
            if bool(left.expression) == (sign == "||"):
                return Value(int(sign == "||"), BOOL)
            return values.convert(self.value(field(node, "right")), BOOL)
        result = Place(0, BOOL, graph.temporary(BOOL.range))
        rest, done = graph.label(), graph.label()
        self.write(result, Value(int(sign == "||"), BOOL), "")
        targets = (rest, done) if sign == "&&" else (done, rest)
        self.branch(left, source_text(bare(field(node, "left"))), *targets)
        graph.place(rest)
        self.write(result, self.value(field(node, "right")), "")
        graph.place(done)
        return self.read(result, "")

    def _conditional_expression(self, node: Node) -> Value:
        graph = self.graph
        test = field(node, "condition")
        arms = [node.child_by_field_name("consequence") or test, field(node, "alternative")]
        labels, done = [graph.label(), graph.label()], graph.label()
        if self.scope.nesting:  # in a constant expression, which has no blocks
            known = self.value(test).expression
            return self.value(arms[not known]) if isinstance(known, int) else values.unknown()
        self.condition(test, *labels)
        slot = graph.temporary()
        kinds = []
        for label, arm in zip(labels, arms, strict=True):
            graph.place(label)
            value = self.value(arm)
            kinds.append(value.type)
            graph.emit(ir.Assign(graph.line, slot, value.expression))
            graph.jump(done)
        graph.place(done)
        kind = values.common_type(*kinds)
        if kind.kind == "pointer" and kind.target is types.VOID and kinds[0].kind == "pointer":
            kind = kinds[0]
        mixed = kind.kind == "integer" and kinds[0] is not kinds[1]
        return Value(ir.Cast(ir.Local(slot), kind.range) if mixed else ir.Local(slot), kind)

    def _comma_expression(self, node: Node) -> Place | Value:
        self.effect(field(node, "left"))
        return self.operand(field(node, "right"))

    def _assignment_expression(self, node: Node, used: bool = True) -> Value:
        left, right = field(node, "left"), field(node, "right")
        sign = operator_of(node)[:-1]
        value = self.value(right)
        if sign:
            return self._modify(left, sign, value, used)[1]
        place = self.place(uncast(left))
        if used and place.type.kind != "record":
            value = self.pinned(Value(values.convert(value, place.type).expression, place.type))
        if self.steps and place.slot >= 0:
            self._note_step(place, value)
        texts = ("", "") if place.slot >= 0 else (source_text(bare(left)), source_text(right))
        self.write(place, value, *texts)
        return value

    def _update_expression(self, node: Node, used: bool = True) -> Value:
        argument = field(node, "argument")
        before, after = self._modify(argument, field(node, "operator").type[0], _ONE, used)
        return before if argument.start_byte == node.start_byte else after

    def _modify(self, node: Node, sign: str, by: Value, used: bool) -> tuple[Value, Value]:
        """`node = node <sign> by`. Returns its values before and after."""
        place = self.place(node)
        if place.type.kind == "record" or sign not in ARITHMETIC:
            return values.unknown(), values.unknown()
        if place.slot < 0:
            place = place._replace(address=self.pinned(Value(place.address, UNKNOWN)).expression)
        text = source_text(bare(node))
        before = self.read(place, text)
        before = self.pinned(before) if used else before
        after = values.convert(values.binary(sign, before, by), place.type)
        after = self.pinned(after) if used else after
        if self.steps and place.slot >= 0:
            self._note_step(place, values.binary(sign, self.read(place, ""), by))
        self.write(place, after, text)
        return before, after

    def _note_step(self, place: Place, value: Value) -> None:
        """Remember by how much the enclosing loops change this variable."""
        new, old = value.expression, ir.Local(place.slot)
        while isinstance(new, ir.Cast):
            new = new.operand
        step = None
        if isinstance(new, ir.Offset | ir.Index) and _same(new.base, old):
            step = new.offset if isinstance(new, ir.Offset) else 0
        elif isinstance(new, ir.Binary) and new.operator in "+-" and _same(new.left, old):
            step = new.right if isinstance(new.right, int) else 0
            step = step if new.operator == "+" else -step
        for steps in self.steps:
            if step is not None or place.slot in steps:
                repeated = place.slot in steps or steps is not self.steps[-1]
                steps[place.slot] = 0 if repeated or step is None else step


def _same(expression: ir.Expression, variable: ir.Local) -> bool:
    return isinstance(expression, ir.Local) and expression.slot == variable.slot
