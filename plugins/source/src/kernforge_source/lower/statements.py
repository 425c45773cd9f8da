"""Lowering, last layer: statements, loops, `goto` and structured exception handling."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from tree_sitter import Node

from kernforge_source import ir, types
from kernforge_source.lower import values
from kernforge_source.lower.expressions import bare, source_text
from kernforge_source.lower.variables import Cleanup, Variables
from kernforge_source.parse.scope import Scope
from kernforge_source.parse.syntax import declared_name, field, text_of
from kernforge_source.types import Type

_NORMAL, _UNWINDING = 0, 1


class _Target(NamedTuple):
    """Where `break`, `continue` or `__leave` goes, and how many cleanups stay in force there."""

    label: int
    depth: int


class Statements(Variables):
    def __init__(self, scope: Scope, in_memory: set[str]) -> None:
        super().__init__(scope, in_memory)
        self.result: Type = types.VOID
        self._labels: dict[str, int] = {}
        self._targets: dict[str, list[_Target]] = {"break": [], "continue": [], "leave": []}
        self._case_labels: dict[int, int] = {}

    def statement(self, node: Node) -> None:
        self.locate(node)
        if lower := getattr(self, "_" + node.type, None):
            self.descend()
            lower(node)
            self.ascend()

    def _expression_statement(self, node: Node) -> None:
        if node.named_child_count:
            expression = node.named_children[0]
            self.effect(expression)
            if expression.type == "call_expression":
                self.graph.ignore_result()

    def _compound_statement(self, node: Node) -> None:
        self.blocks.append({})
        depth = len(self.cleanups)
        for child in node.named_children:
            self.statement(child)
        self.graph.line = self.first_line + node.end_point[0]
        self._unwind(depth)
        del self.cleanups[depth:]
        self.blocks.pop()

    def _unwind(self, depth: int) -> None:
        """Run the cleanups above `depth`, innermost first."""
        cleanups = self.cleanups
        for level in range(len(cleanups) - 1, depth - 1, -1):
            self.cleanups = cleanups[:level]
            cleanups[level].run()
        self.cleanups = cleanups

    def _test(self, node: Node, yes: int, no: int) -> None:
        self.condition(self._tested(node), yes, no)

    def _tested(self, node: Node) -> Node:
        """The expression in C++'s `(init; value)` or `(T x = value)`, after its declarations."""
        if node.type != "condition_clause":
            return node
        for child in node.named_children[:-1]:
            self.statement(child.named_children[0] if child.named_child_count else child)
        value = field(node, "value")
        if value.type != "declaration":
            return value
        self.statement(value)
        declarator = field(value, "declarator")
        while declarator.type != "identifier" and declarator.named_child_count:
            declarator = declarator.named_children[-1]
        return declarator

    def _if_statement(self, node: Node) -> None:
        graph = self.graph
        done = graph.label()
        current: Node | None = node
        while current and current.type == "if_statement":  # a loop, as else-if chains run long
            then, otherwise = graph.label(), graph.label()
            self._test(field(current, "condition"), then, otherwise)
            graph.place(then)
            self.statement(field(current, "consequence"))
            alternative = current.child_by_field_name("alternative")
            current = alternative.named_children[-1] if alternative else None
            if current:
                graph.jump(done)
            graph.place(otherwise)
        if current:
            self.statement(current)
        graph.place(done)

    def _switch_statement(self, node: Node) -> None:
        graph = self.graph
        tested = self._tested(field(node, "condition"))
        value = self.value(tested)
        kind = values.promoted(value.type)
        done = default = graph.label()
        cases = []
        labels = [(case, graph.label()) for case in _cases_in(field(node, "body"))]
        for case, label in labels:
            if given := case.child_by_field_name("value"):
                constant = self.unevaluated(given)
                known = values.convert(self.loaded(constant, given), kind).expression
                name = self.case_names.get(known & 0xFFFFFFFF) if isinstance(known, int) else None
                line = self.first_line + case.start_point[0]
                cases.append(ir.Case(line, known, name or source_text(bare(given)), label))
            else:
                default = label
        text = source_text(bare(tested))
        graph.end(ir.Switch(graph.line, value.expression, text, tuple(cases), default))
        self._case_labels.update((case.id, label) for case, label in labels)
        self._within(field(node, "body"), {"break": done})
        graph.place(done)

    def _case_statement(self, node: Node) -> None:
        self.graph.place(self._case_labels.get(node.id) or self.graph.label())
        for child in node.named_children[bool(node.child_by_field_name("value")) :]:
            self.statement(child)

    def _within(self, body: Node, targets: dict[str, int]) -> None:
        for word, label in targets.items():
            self._targets[word].append(_Target(label, len(self.cleanups)))
        self.statement(body)
        for word in targets:
            self._targets[word].pop()

    def _go(self, word: str) -> None:
        if self._targets[word]:
            label, depth = self._targets[word][-1]
            self._unwind(depth)
            self.graph.jump(label)

    def _break_statement(self, node: Node) -> None:
        self._go("break")

    def _continue_statement(self, node: Node) -> None:
        self._go("continue")

    def _seh_leave_statement(self, node: Node) -> None:
        self._go("leave")

    def _label(self, node: Node) -> int:
        name = text_of(field(node, "label"))
        if name not in self._labels:
            self._labels[name] = self.graph.label()
        return self._labels[name]

    def _labeled_statement(self, node: Node) -> None:
        self.graph.place(self._label(node))
        for child in node.named_children[1:]:
            self.statement(child)

    def _goto_statement(self, node: Node) -> None:
        name = text_of(field(node, "label"))
        depth = len(self.cleanups)
        while depth and not self.cleanups[depth - 1].has_label(name):
            depth -= 1
        self._unwind(depth)
        self.graph.jump(self._label(node))

    def _return_statement(self, node: Node) -> None:
        result = None
        if node.named_child_count:
            given = node.named_children[0]
            if isinstance(self.result, types.Pointer) and self.result.reference:
                result = values.Value(self.address(self.place(given)), types.POINTER)
            else:
                result = values.convert(self.value(given), self.result)
            result = self.pinned(result) if self.cleanups else result
        self._unwind(0)
        self.locate(node)
        self.graph.end(ir.Return(self.graph.line, result and result.expression))

    def _throw_statement(self, node: Node) -> None:
        self.graph.end(ir.Stop(self.graph.line))

    def _try_statement(self, node: Node) -> None:
        self.statement(field(node, "body"))

    def _while_statement(self, node: Node) -> None:
        self._loop(node, field(node, "condition"), None)

    def _for_statement(self, node: Node) -> None:
        self.blocks.append({})
        if start := node.child_by_field_name("initializer"):
            (self.statement if start.type == "declaration" else self.effect)(start)
        self._loop(node, node.child_by_field_name("condition"), node.child_by_field_name("update"))
        self.blocks.pop()

    def _for_range_loop(self, node: Node) -> None:
        self.blocks.append({})
        self.effect(field(node, "right"))
        name = declared_name(field(node, "declarator"))
        kind = self.scope.declarator(types.UNKNOWN, field(node, "declarator"), None)
        self.write(self.declare(name, kind), values.unknown(kind), name)
        self._loop(node, field(node, "declarator"), None)
        self.blocks.pop()

    def _do_statement(self, node: Node) -> None:
        test = field(node, "condition")
        if text_of(bare(test)).strip("() ") in ("0", "FALSE", "false", "0,0", "0, 0"):
            done = self.graph.label()
            self._within(field(node, "body"), {"break": done, "continue": done})
            self.graph.place(done)
        else:
            self._loop(node, None, None, test)

    def _loop(
        self, node: Node, test: Node | None, update: Node | None, last_test: Node | None = None
    ) -> None:
        graph = self.graph
        line = graph.line
        head, passed, body, onward, repeat, failed, done = (graph.label() for _ in range(7))
        graph.end(ir.Loop(line, "enter", done, (), head))
        graph.place(head)
        self.steps.append({})
        if node.type == "for_range_loop":
            self.branch(values.unknown(), "", passed, failed)
        elif test:
            self._test(test, passed, failed)
        graph.place(passed)
        graph.end(ir.Loop(line, "body", done, (), body))
        graph.place(body)
        self._within(field(node, "body"), {"break": done, "continue": onward})
        graph.place(onward)
        if update:
            self.locate(update)
            self.effect(update)
        if last_test:
            self.condition(last_test, repeat, done)
        graph.place(repeat)
        variables = graph.variables
        counters = tuple((slot, by, variables[slot].range) for slot, by in self.steps.pop().items())
        graph.end(ir.Loop(line, "repeat", done, counters, head))
        graph.place(failed)
        graph.end(ir.Loop(line, "leave", done, (), done))
        graph.place(done)

    def _seh_try_statement(self, node: Node) -> None:
        body, clause = field(node, "body"), node.named_children[-1]
        if clause.type == "seh_finally_clause":
            self._try_finally(body, clause)
            return
        graph = self.graph
        outer = graph.handler, graph.guarded
        handler, done = graph.label(), graph.label()
        graph.set_handler(handler, True)
        self._within(body, {"leave": done})
        graph.jump(done)
        graph.handler, graph.guarded = outer
        graph.place(handler)
        self.statement(field(clause, "body"))
        graph.place(done)

    def _try_finally(self, body: Node, clause: Node) -> None:
        """The clause is lowered once. A variable says how it was reached, and so where to go on."""
        graph = self.graph
        outer = graph.handler, graph.guarded
        reason = graph.temporary()
        fall, unwinding, final, rethrow, done = (graph.label() for _ in range(5))
        onward = [ir.Case(graph.line, _UNWINDING, "", rethrow)]
        self.cleanups.append(Cleanup(partial(self._enter_finally, reason, final, onward), body))
        graph.set_handler(unwinding, graph.guarded)
        self._within(body, {"leave": fall})
        self.cleanups.pop()
        graph.set_handler(*outer)
        for label, why in ((fall, _NORMAL), (unwinding, _UNWINDING)):
            graph.place(label)
            graph.emit(ir.Assign(graph.line, reason, why))
            graph.jump(final)
        graph.place(final)
        self.abnormal.append(reason)
        self.statement(field(clause, "body"))
        self.abnormal.pop()
        graph.end(ir.Switch(graph.line, ir.Local(reason), "", tuple(onward), done))
        graph.place(rethrow)
        graph.emit(ir.Call(graph.line, graph.temporary(), "__resume", None, (), types.ANY_WORD))
        graph.end(ir.Stop(graph.line))
        graph.place(done)

    def _enter_finally(self, reason: int, final: int, onward: list[ir.Case]) -> None:
        graph = self.graph
        onward.append(ir.Case(graph.line, _UNWINDING + len(onward), "", graph.label()))
        graph.emit(ir.Assign(graph.line, reason, onward[-1].value))
        graph.jump(final)
        graph.place(onward[-1].target)


def _cases_in(body: Node) -> list[Node]:
    """A switch's case labels, also those inside nested blocks."""
    cases = []
    pending = [body]
    while pending:
        node = pending.pop()
        if node.type == "case_statement":
            cases.append(node)
        nested = ("case_statement", "compound_statement", "labeled_statement")
        pending += [child for child in reversed(node.named_children) if child.type in nested]
    return cases
