"""The explorer's layer that runs routine models, handing each effect to its handlers."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import Any

from kernforge_scan.checker import Operand
from kernforge_scan.engine.evaluator import Evaluator
from kernforge_scan.engine.machine import PathEnds
from kernforge_scan.engine.state import State
from kernforge_scan.engine.terms import (
    UNTRUSTED,
    VAGUE,
    Region,
    Term,
    Value,
    symbols_in,
)
from kernforge_scan.models import Argument, Effect, Formula, Model
from kernforge_source import ir
from kernforge_source.types import Range

_CHECKED_WITH_A_REQUEST = ("input_length", "output_length", "length", "system_buffer")
_FETCHES = re.compile("Get|Query|Read|String|Retrieve")


def literal(value: Value) -> Region | None:
    """The region of a string literal; its `source` is the text."""
    region = value.region if isinstance(value, Term) else None
    return region if region and region.kind == "literal" else None


class ModelEnds(Exception):
    """The rest of a model does not apply."""


def value_of(operand: Operand | int) -> Value:
    return operand.value if isinstance(operand, Operand) else operand


def text_of(operand: Operand | int) -> str:
    return operand.text if isinstance(operand, Operand) else str(operand)


class Routines(Evaluator):
    """While a model runs, `call` and `operands` are the call's, and `result` is its value."""

    call: ir.Call
    operands: Sequence[Operand]
    result: Value | None
    _forks: list[State]

    def run_model(self, model: Model, call: ir.Call, operands: Sequence[Operand]) -> list[State]:
        self.call, self.operands, self.result = call, operands, None
        self._forks = []
        if not any(effect.name in ("pure", "prints") for effect in model.effects):
            for number, operand in enumerate(operands):
                if number not in model.mentioned and self._may_be_output(operand):
                    self._write_through(operand)
        try:
            for effect in model.effects:
                self._apply(effect)
        except ModelEnds:
            pass
        except PathEnds:
            return self._forks
        if not call.ignored:
            result = self.result
            if result is None:
                result = self.unknown_result(call, () if model.effects else operands)
            self.state.variables[call.result] = result
        return [self.state, *self._forks]

    def unknown_result(
        self,
        call: ir.Call,
        seen: Sequence[Operand],
        limits: Range | None = None,
        parts: Iterable[str] | None = None,
    ) -> Term:
        """A result that may be a verdict on what was `seen`, and on `parts` of the request."""
        result = self.fresh(f"{call.name}()", limits or call.range)
        result.source = call.name
        symbols = list(symbols_in(*(operand.value for operand in seen)))
        if parts is None:
            parts = _CHECKED_WITH_A_REQUEST if any(map(self.request.owns, symbols)) else ()
        vetted = [each for each in symbols if each.flags & UNTRUSTED or each.region]
        vetted += [self.request.part(name) for name in sorted(parts) if name != "arguments"]
        result.vets = tuple(dict.fromkeys((*result.vets, *vetted)))
        return result

    def _may_be_output(self, operand: Operand) -> bool:
        value = operand.value
        if not isinstance(value, Term) or value.high < 1 << 31:
            return False
        base = value.args[0] if value.op == "at" else value
        private = base.region is not None and base.region.kind != "data"
        return bool(
            operand.extent or private or base.flags & VAGUE or base.parameter >= 0 == base.loads
        )

    def _write_through(self, operand: Operand) -> None:
        """A counted string that points somewhere is an input, unless the routine fetches text."""
        base, offset = self.terms.split(operand.value)
        cells = self.state.memory[base].cells if base in self.state.memory else {}
        text = cells.get(offset + 8, (0, 0))[1] if isinstance(offset, int) else 0
        is_string = operand.extent == 16 and isinstance(text, Term)
        if not is_string or _FETCHES.search(self.call.name):
            self.forget(operand, deep=False, descriptor=operand.extent != 8)

    def _apply(self, effect: Effect) -> None:
        try:
            operands = [self._operand(each) for each in effect.operands]
            options = {name: self._operand(each) for name, each in effect.options.items()}
        except IndexError:  # the call has fewer arguments than the model expects
            return
        if "when" in options and not self.decide(value_of(options.pop("when"))):
            return
        if "unless" in options:
            # Where we cannot tell, a wait is taken to be one that can fail, and an allocation not.
            answer = self.decide(value_of(options.pop("unless")))
            if answer or (answer is None and operands[:1] != ["zero"]):
                return
        name = "effect_" + effect.name
        if own := getattr(self, name, None):
            own(*operands, **options)
        for handler in self.handlers.get(name, ()):
            handler(*operands, **options)

    def _operand(self, operand: Any) -> Any:
        if isinstance(operand, Argument):
            return self.operands[operand.number]
        if isinstance(operand, Formula):
            left, right = self._operand(operand.left), self._operand(operand.right)
            value = self.terms.arithmetic(operand.operator, value_of(left), value_of(right))
            return Operand(value, f"{text_of(left)} {operand.operator} {text_of(right)}")
        return operand

    def give(self, into: Operand | str, value: Value, size: int = 8) -> None:
        """Return a value from the routine: as its `result`, or through a pointer argument."""
        if isinstance(into, str):
            self.result = value
        elif self.decide(into.value) is not False:
            self.write(into.value, into.extent if 0 < into.extent <= 8 else size, value)
