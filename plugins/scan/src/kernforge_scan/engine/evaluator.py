"""The explorer's layer that gives expressions their values."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from kernforge_scan.engine.accessor import Accessor, Route
from kernforge_scan.engine.machine import Library, Root
from kernforge_scan.engine.memory import EMPTY
from kernforge_scan.engine.state import Event
from kernforge_scan.engine.terms import (
    NAMED,
    UNINITIALIZED,
    UNKNOWN,
    UNTRUSTED,
    Bounds,
    Region,
    Term,
    Value,
)
from kernforge_source import ir


class Evaluator(Accessor):
    def __init__(self, library: Library, root: Root, presumed: frozenset[Route]) -> None:
        super().__init__(library, root, presumed)
        self._evaluators: dict[type, Callable[[Any], Value]] = {
            int: int,
            ir.Local: self._local,
            ir.Stack: self._stack,
            ir.Global: self._global,
            ir.Code: self._code,
            ir.String: self._string,
            ir.Named: self._named,
            ir.Load: self._load,
            ir.Offset: self._offset,
            ir.Index: self._index,
            ir.Bounded: self._bounded,
            ir.Binary: self._binary,
            ir.Compare: self._compare,
            ir.Cast: self._cast,
        }

    def evaluate(self, expression: ir.Expression) -> Value:
        return self._evaluators[type(expression)](expression)

    def _local(self, local: ir.Local) -> Value:
        value = self.state.variables.get(local.slot)
        if value is None:
            variable = self.frame.function.variables[local.slot]
            flags = UNINITIALIZED if variable.name else UNKNOWN
            value = self.terms.symbol((self.frame, local), variable.name, variable.range, flags)
        return value

    def _stack(self, stack: ir.Stack) -> Term:
        frame = self.frame
        if stack.slot not in frame.objects:
            variable = frame.function.variables[stack.slot]
            region = Region("stack", variable.name, self.evaluate(variable.size), UNINITIALIZED)
            frame.objects[stack.slot] = self.terms.object(
                (frame.serial, "stack", stack.slot), region
            )
        return frame.objects[stack.slot]

    def _global(self, variable: ir.Global) -> Term:
        key = ("global", variable.name)
        name = variable.name.partition("@")[0]
        return self.terms.find(key) or self.terms.object(
            key, Region("global", name, variable.size or None, source=variable.name)
        )

    def _code(self, code: ir.Code) -> Term:
        return self.terms.object(("code", code.name), Region("code", code.name))

    def _string(self, string: ir.String) -> Term:
        return self.terms.find(string) or self.terms.object(
            string, Region("literal", "a string literal", string.size or None, source=string.text)
        )

    def _named(self, named: ir.Named) -> Term:
        if not named.name:
            return self.fresh("an unknown value", named.range)
        return self.terms.symbol(("named", named.name), named.name, named.range, NAMED | UNKNOWN)

    def _offset(self, offset: ir.Offset) -> Value:
        return self.terms.at(self.evaluate(offset.base), offset.offset)

    def _index(self, index: ir.Index) -> Value:
        base, position = self.evaluate(index.base), self.evaluate(index.position)
        self.use(position, "index", "")
        return self.terms.at(base, self.terms.arithmetic("*", position, index.scale))

    def _bounded(self, array: ir.Bounded) -> Value:
        address = self.evaluate(array.address)
        start = address.args[1] if isinstance(address, Term) and address.op == "at" else 0
        return self.terms.at(address, 0, Bounds(start, array.size, array.text))

    def _binary(self, binary: ir.Binary) -> Value:
        op, left, right, limits = binary
        a, b = self.evaluate(left), self.evaluate(right)
        if op in "/%":
            self.use(b, "divisor", "")
        value = self.terms.wrap(self.terms.arithmetic(op, a, b), limits)
        if isinstance(value, Term) and value.flags & UNTRUSTED and value.site is None:
            value.site = Event(None, "note", self.frame, self.line, "")
        return value

    def _compare(self, compare: ir.Compare) -> Value:
        left = self.evaluate(compare.left)
        return self.terms.compare(compare.operator, left, self.evaluate(compare.right))

    def _cast(self, cast: ir.Cast) -> Value:
        return self.terms.wrap(self.evaluate(cast.operand), cast.range)

    def _load(self, load: ir.Load) -> Value:
        address, size, limits, field, text = load
        base, offset = self.access(self.evaluate(address), size or 1, False, text)
        if base is None:
            return self.fresh(text, limits)
        contents = self.state.memory.get(base, EMPTY)
        value: Value | None = None
        if (meaning := self.models.fields.get(field)) and offset not in contents.cells:
            value = self.request.read(meaning, base, field, text, limits)
        if value is None:
            value = self.read(base, contents, offset, size, limits, text)
            if isinstance(value, Term) and value.parent is base:
                value.field = field
        if isinstance(value, Term) and value.flags & UNTRUSTED and not value.args:
            self.note(text, value, "source")
        return value

    def store(self, step: ir.Store) -> None:
        value = self.evaluate(step.value)
        pointer = self.evaluate(step.address)
        base, offset = self.access(pointer, step.size or 1, True, step.text)
        if base is not None and not (base.region and base.region.kind == "stack"):
            self.announce("on_store", base, offset, value, step)
        self.write(pointer, step.size or 1, value)
        if step.value == 0 and step.size == 8:
            self.note(f"`{step.text}` is set to NULL", step.text, "null")
