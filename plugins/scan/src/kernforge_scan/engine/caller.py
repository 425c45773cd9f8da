"""The explorer's layer that decides how to treat each call, and treats those not followed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from kernforge_scan.checker import Operand
from kernforge_scan.engine import memory
from kernforge_scan.engine.accessor import CONTEXT, Route
from kernforge_scan.engine.effects import Effects
from kernforge_scan.engine.machine import Library, PathEnds, Root
from kernforge_scan.engine.memory import EMPTY, END, Span
from kernforge_scan.engine.overloads import with_implied_size
from kernforge_scan.engine.reasoning import is_vetted
from kernforge_scan.engine.routines import literal
from kernforge_scan.engine.state import State
from kernforge_scan.engine.summaries import Summary
from kernforge_scan.engine.terms import UNINITIALIZED, UNTRUSTED, Term, Value, flags_of
from kernforge_scan.models import Effect, Model
from kernforge_scan.reports import Report
from kernforge_source import ir

MAX_CALL_DEPTH = 6
# Steps after which a root no longer follows calls by choice: a base, and so many for each of its
# own instructions, up to a cap. That keeps a scan's time in step with the code's size.
_BASE_BUDGET, _BUDGET_PER_INSTRUCTION, _MAX_BUDGET = 300, 12, 5_000
# Untrusted input and pending reports are followed until this many times that budget is spent.
_NEEDED = 8
_TINY = 14
_FOLLOWS_PER_SITE = 3

_ABOUT_THE_CALLER = frozenset(("mode", "process", "repeats"))
_NOT_PASSING = ("prints", "releases", "completes", "probes", "takes_any_value")
_TRACING = re.compile("Trace|TRACE|Log|LOG|[Pp]rint|PRINT|Dbg|DBG|Debug|DEBUG|Assert|ASSERT")
_PRINTING = Model((Effect("prints", (), {}),), frozenset())


class Caller(Effects):
    def __init__(self, library: Library, root: Root, presumed: frozenset[Route]) -> None:
        super().__init__(library, root, presumed)
        size = sum(len(block.instructions) + 1 for block in self.function.blocks)
        self._budget = min(_BASE_BUDGET + _BUDGET_PER_INSTRUCTION * size, _MAX_BUDGET)
        self._followed: Counter[tuple[int, int]] = Counter()

    def follow(
        self, number: int, callee: Summary, call: ir.Call, operands: Sequence[Operand]
    ) -> list[State]:
        raise NotImplementedError

    def adopt(self, report: Report) -> None:
        raise NotImplementedError

    def do_call(self, call: ir.Call) -> list[State]:
        """The states after the call."""
        if call.name == "__resume":
            self.frame.raised.append(self.state)
            return []
        operands = [
            Operand(self.evaluate(value), text, extent) for value, text, extent in call.arguments
        ]
        name = call.name
        if call.pointer is not None:
            target = self.evaluate(call.pointer)
            self.use(target, "target", name)
            if not isinstance(target, Term) or target.high == 0:
                self.access(target, 1, False, f"{name}()")
            region = target.region if isinstance(target, Term) else None
            name = region.name if region and region.kind == "code" else ""
        model = self.models.routine(name or call.name)
        number = self.library.callee(self.frame.number, name) if name else None
        if not name and not self.models.is_named(call.name):
            model = None
        if number is not None and not (model and (model.stated or self.models.is_named(name))):
            return self._call_project(number, call, operands)
        if (
            model is None
            and not any(each.extent for each in operands)
            and any(_is_format(each.value) for each in operands)
        ):
            model = _PRINTING  # WPP's trace macros are generated at build time
        if model is None and not call.contract:
            operands = self._set_by_macro(call, operands)
            if call.ignored and call.name.isupper():
                self._check_by_macro(call, operands)
        if model is not _PRINTING and not (model and model.effects[:1] == _PRINTING.effects):
            self._pass(call, operands)
        self._announce_passing(call, operands, model)
        self.announce("on_call", call, operands, False)
        if model is not None:
            return self.run_model(model, call, with_implied_size(call.name, operands))
        if call.contract or operands:
            self._apply_unknown(call, operands)
        self.state.variables[call.result] = self._result_of_unknown(call, operands)
        return [self.state]

    def _set_by_macro(self, call: ir.Call, operands: list[Operand]) -> list[Operand]:
        """An unknown name may be a macro, such as va_start, that sets its argument."""
        for number, (expression, text, _) in enumerate(call.arguments):
            while isinstance(expression, ir.Cast):
                expression = expression.operand
            if flags_of(operands[number].value) & UNINITIALIZED and isinstance(
                expression, ir.Local
            ):
                self.state.variables[expression.slot] = value = self.fresh(text)
                operands[number] = Operand(value, text)
        return operands

    def _check_by_macro(self, call: ir.Call, operands: list[Operand]) -> None:
        """An unknown macro that stands alone may test its arguments and leave, as many do."""
        if not any(
            isinstance(each.value, ir.Compare | ir.Local | ir.Load) for each in call.arguments
        ):
            return
        event = self.state.history
        while event and event.kind in ("source", "null", "return", "note"):
            event = event.before
        if event and event.kind == "fail":
            raise PathEnds
        verdict = self.unknown_result(call, operands, (0, 1))
        self.state.known[verdict] = (1, 1, ())
        self.note(f"{call.name} lets the path go on", (verdict, True), "default")

    def _pass(self, call: ir.Call, operands: Sequence[Operand]) -> None:
        for operand in operands:
            self.use(operand.value, "argument", operand.text)

    def _announce_passing(
        self, call: ir.Call, operands: Sequence[Operand], model: Model | None
    ) -> None:
        """Tracing is often handed a pointer only to show its value."""
        if model is None:
            if _TRACING.search(call.name) or any(literal(each.value) for each in operands):
                return
        elif any(effect.name in _NOT_PASSING for effect in model.effects):
            return
        for operand in operands:
            base = self.terms.split(operand.value)[0]
            if base is not None and base.parameter >= 0 == base.loads:
                self.summary.uses.add(base.parameter)
            self.announce("on_pass", call, operand)

    def _result_of_unknown(self, call: ir.Call, operands: Sequence[Operand]) -> Term:
        declared = any(each.name == "_Ret_context_" for each in call.contract)
        if len(operands) == 1 and call.range[1] >> 60 and (declared or "Context" in call.name):
            # A context accessor, which a macro generated.
            context = self.terms.symbol((call.name, operands[0].value), f"{call.name}()")
            context.source = CONTEXT
            return context
        return self.unknown_result(call, operands)

    def _apply_unknown(self, call: ir.Call, operands: Sequence[Operand]) -> None:
        self._check_sizes(call, operands)
        inputs = {
            each.parameter for each in call.contract if each.name.startswith(("_In_", "__in_"))
        }
        for number, operand in enumerate(operands):
            if isinstance(operand.value, Term):
                self.note_tested(operand.value)
                self.escape(operand.value)
                if number not in inputs:
                    self.forget(operand, deep=True)

    def contract_value(self, annotation: ir.Annotation, values: Sequence[Value]) -> Value | None:
        """An annotation's argument, for these parameter values."""
        if annotation.value is None or "&" in annotation.text:
            return None
        variables, handlers = self.state.variables, self.handlers
        self.state.variables, self.handlers = dict(enumerate(values)), {}
        try:
            return (
                self.evaluate(annotation.value) if _within(annotation.value, len(values)) else None
            )
        finally:
            self.state.variables, self.handlers = variables, handlers

    def _check_sizes(self, call: ir.Call, operands: Sequence[Operand]) -> None:
        """SAL says how much of a buffer the callee may touch."""
        for annotation in call.contract:
            if annotation.value is not None and 0 <= annotation.parameter < len(operands):
                buffer = operands[annotation.parameter]
                size = self.contract_value(annotation, [each.value for each in operands])
                base = self.terms.split(buffer.value)[0]
                sized = base is not None and base.region is not None
                if size is not None and sized and self.constant(size) != 0:
                    write = "ut" in annotation.name[:6]
                    self.access(buffer.value, size, write, buffer.text, call.name, annotation.text)

    def _call_project(self, number: int, call: ir.Call, operands: Sequence[Operand]) -> list[State]:
        callee = self.library.summary(self.root.number, number)
        if callee is not None and self._should_follow(callee, call, operands):
            self.announce("on_call", call, operands, True)
            return self.follow(number, callee, call, operands)
        self.announce("on_call", call, operands, False)
        if callee is None or not callee.complete:
            self._apply_unknown(call, operands)
            self.announce("on_skip", callee or Summary(complete=False, must_follow=True))
            self.state.variables[call.result] = self.unknown_result(call, operands)
            return [self.state]
        self._check_sizes(call, operands)
        self._apply_summary(callee, call, operands)
        return [self.state]

    def _should_follow(self, callee: Summary, call: ir.Call, operands: Sequence[Operand]) -> bool:
        untrusted = any(self._carries_untrusted(each.value) for each in operands)
        same_request = bool(callee.pending) and not untrusted and self._passes_request(operands)
        doubtful = False
        for report in callee.pending:
            if same_request or report.needs <= _ABOUT_THE_CALLER:
                doubtful |= not self._try_to_adopt(report, call)
            else:
                doubtful |= untrusted or "arguments" in report.needs
        spent = self.summary.steps + callee.steps
        if (
            not callee.complete
            or self.frame.depth >= MAX_CALL_DEPTH
            or spent > _NEEDED * self._budget
        ):
            return False
        if callee.must_follow and callee.steps < 10 * _TINY:
            return True
        if callee.steps <= _TINY and spent <= 2 * self._budget:
            return True
        site = (self.frame.serial, id(call))
        if self._followed[site] >= _FOLLOWS_PER_SITE and callee.steps > 8 * _TINY:
            return False
        wanted = doubtful or (untrusted and self._followed[site] == 0)
        if not wanted and spent <= self._budget:
            wanted = (
                untrusted
                or callee.must_follow
                or (
                    callee.reads_request
                    and callee.steps < 15 * _TINY
                    and self._passes_request(operands)
                )
                or any(ask(callee, operands) for ask in self.handlers.get("should_follow", ()))
            )
        self._followed[site] += wanted
        return wanted

    def _carries_untrusted(self, value: Value) -> bool:
        if not isinstance(value, Term):
            return False
        if value.flags & UNTRUSTED:
            return True
        base = value.args[0] if value.op == "at" else value
        if base.region is None:
            return False
        contents = self.state.memory.get(base, EMPTY)
        return bool(
            base.region.contents & UNTRUSTED
            or any(span.flags & UNTRUSTED for span in contents.spans)
            or any(flags_of(each) & UNTRUSTED for each in memory.values_in(contents))
        )

    def _passes_request(self, operands: Sequence[Operand]) -> bool:
        for operand in operands:
            base = self.terms.split(operand.value)[0]
            on_stack = base is not None and base.region is not None and base.region.kind == "stack"
            if on_stack or (self.request.owns(base) and base is not None and not base.loads):
                return True
        return not operands

    def _try_to_adopt(self, report: Report, call: ir.Call) -> bool:
        """Take over a callee's report, unless this path has looked at what it depends on."""
        needs = report.needs
        if ("try" in needs and self.frame.guarded) or self.request.is_from_kernel():
            return True
        parts = [name for name in needs if name in self.request.parts]
        vetted = is_vetted(self.state.known, [self.request.parts[name] for name in parts])
        if "arguments" in needs or vetted or any(map(self.request.constrained, parts)):
            return False
        self.note(f"calls {call.name}", None, "call")
        self.adopt(report)
        self.state.history = self.state.history and self.state.history.before
        return True

    def _apply_summary(self, callee: Summary, call: ir.Call, operands: Sequence[Operand]) -> None:
        for number, operand in enumerate(operands):
            if not isinstance(operand.value, Term):
                continue
            if number in callee.uses or number in callee.tests:
                self.use(operand.value, "argument", operand.text)
            if number in callee.tests:
                self.note_tested(operand.value)
            elif number in callee.uses and operand.value.source == "parameter":
                self.summary.uses.add(operand.value.parameter)
            if number in callee.keeps:
                self.escape(operand.value)
            if number in callee.writes_deep:
                self._forget_beyond(operand)
            for start, end in _merged(callee.writes.get(number, ())):
                extent = end - start if end < END // 2 else max(0, operand.extent - start)
                self.forget(Operand(self.terms.at(operand.value, start), "", extent), deep=False)
        for name in sorted(callee.globals):
            if variable := self.terms.find(("global", name)):
                self.fill(Operand(variable, ""), None, Span(0, 0, "fresh"))
        self.summary.globals |= callee.globals
        self.summary.reads_request |= callee.reads_request
        self.summary.tests_request |= callee.tests_request
        self.announce("on_skip", callee)
        if callee.raises:
            self.may_raise(f"{call.name} raises an exception")
        if not callee.returns and callee.steps <= 4 * _TINY:
            raise PathEnds
        seen = [each for n, each in enumerate(operands) if n in callee.tests]
        low, high = callee.result or call.range
        result = (
            low
            if low == high
            else self.unknown_result(call, seen, (low, high), callee.tests_request)
        )
        self.state.variables[call.result] = result

    def _forget_beyond(self, operand: Operand) -> None:
        base = self.terms.split(operand.value)[0]
        if base is None:
            return
        if base.parameter >= 0:
            self.summary.writes_deep.add(base.parameter)
        reached = [each for each in self.state.memory if each.parent is base]
        for value in (*memory.values_in(self.state.memory.get(base, EMPTY)), *reached):
            self.escape(value)
            self.forget(Operand(value, ""), deep=True, depth=1)


def _merged(ranges: Sequence[tuple[int, int]] | set[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(ranges):
        if merged and (start <= merged[-1][1] or len(merged) > 6):
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((start, end))
    return merged


def _within(expression: ir.Expression, parameters: int) -> bool:
    if isinstance(expression, ir.Local | ir.Stack):
        return isinstance(expression, ir.Local) and expression.slot < parameters
    return all(_within(each, parameters) for each in ir.operands(expression))


def _is_format(value: Value) -> bool:
    region = literal(value)
    return region is not None and ("%" in region.source or region.source.endswith("\n"))
