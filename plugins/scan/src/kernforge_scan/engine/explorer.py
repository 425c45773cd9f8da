"""The explorer's last layer: runs a function's blocks and calls, from entry to exit."""

from __future__ import annotations

import heapq
from collections.abc import Sequence

from kernforge_scan.checker import Operand
from kernforge_scan.engine.accessor import Route
from kernforge_scan.engine.flow import Edges, Flow
from kernforge_scan.engine.machine import Frame, Library, PathEnds, Root
from kernforge_scan.engine.memory import Span
from kernforge_scan.engine.reporter import Reporter
from kernforge_scan.engine.state import Event, State, join
from kernforge_scan.engine.summaries import Summary
from kernforge_scan.engine.terms import (
    FREE,
    INHERITED,
    PRESUMED,
    UNKNOWN,
    UNTRUSTED,
    VAGUE,
    Region,
    Term,
    symbols_in,
)
from kernforge_scan.reports import Report
from kernforge_source import ir

MAX_STEPS = 150_000
STATES_IN_ROOT = 10
STATES_IN_CALLEE = 5

_RESULT = -(1 << 30)  # the key of the return value among a state's variables


class _OutOfSteps(Exception):
    pass


def explore(library: Library, root: Root) -> Summary:
    """A probe shows that a pointer comes from user mode, also before it and on other paths.

    So a root that probes what was not known to be untrusted is explored once more.
    """
    explorer = Explorer(library, root, frozenset())
    summary = explorer.run()
    if explorer.probed:
        first, summary = summary, Explorer(library, root, frozenset(explorer.probed)).run()
        summary.must_follow |= first.must_follow
    return summary


class Explorer(Flow):
    def __init__(self, library: Library, root: Root, presumed: frozenset[Route]) -> None:
        super().__init__(library, root, presumed)
        self._reached: set[int] = set()  # the root's blocks
        self._reporter = Reporter(self)
        self.report = self._reporter.report
        for checker in library.checkers:
            self.subscribe(checker(self))

    def adopt(self, report: Report) -> None:
        self._reporter.adopt(report)

    def run(self) -> Summary:
        summary = self.summary
        try:
            self._bind_parameters()
            self.announce("on_enter")
            for line, state in self._run_frame([self.state])[0]:
                self._leave_root(line, state)
            self._allow_for_lost_paths()
            self.announce("on_finish")
        except _OutOfSteps:
            summary.complete, summary.failure = False, f"it needs more than {MAX_STEPS:,} steps"
        except PathEnds:
            pass
        self._reporter.finish()
        return summary

    def _allow_for_lost_paths(self) -> None:
        """If only failures came back and some code was never reached, that code may succeed.

        Otherwise every caller would end at the call, and so would their callers in turn.
        """
        summary = self.summary
        if summary.result and len(self._reached) < len(self.function.blocks):
            low, high = summary.result
            if high < 0 or (low == high == 0 and not self.function.result.endswith("STATUS")):
                missed = (b for n, b in enumerate(self.function.blocks) if n not in self._reached)
                if any(block.instructions for block in missed):
                    summary.result = (low, 0) if high < 0 else None

    def _bind_parameters(self) -> None:
        function, request = self.function, self.request
        meanings = next((role.parameters for role in self.roles if role.parameters), ())
        for slot, variable in enumerate(function.variables[: function.parameters]):
            meaning = (
                meanings[slot]
                if slot < len(meanings)
                else meanings[-1]
                if "..." in meanings
                else ""
            )
            value = self.terms.symbol(("parameter", slot), variable.name, variable.range)
            value.parameter, value.source = slot, "parameter"
            if meaning == "...":
                value.flags = (
                    UNKNOWN if variable.pointer else UNTRUSTED | VAGUE * (value.high >> 63)
                )
            elif meaning == "optional":
                value.source = meaning
            elif meaning:
                value = request.parameter(meaning)
            elif slot in self.root.argument_blocks:
                value.region = Region("data", variable.name, None, UNTRUSTED)
            elif (slot,) in self.presumed and slot not in request.parameters:
                value.flags = UNTRUSTED | PRESUMED | INHERITED
            if value.flags & UNTRUSTED and variable.name:
                self.note(variable.name, value, "source")
            self.parameters.append(value)
            self.state.variables[slot] = value
        dispatched = any(role.owns for role in self.roles)  # the system passes those no NULL
        for slot, value in enumerate(self.parameters):
            if slot in request.parameters or (dispatched and function.variables[slot].pointer):
                value.low = 1
        self._bind_promised_sizes()

    def _bind_promised_sizes(self) -> None:
        """SAL gives a buffer parameter its size, which can then be anything."""
        for annotation in self.function.contract:
            if annotation.value is None or not 0 <= annotation.parameter < len(self.parameters):
                continue
            buffer = self.parameters[annotation.parameter]
            size = self.contract_value(annotation, self.parameters)
            if size is None or buffer.flags != UNKNOWN or buffer.region:
                continue
            for symbol in symbols_in(size):
                if symbol.source == "parameter" and symbol.flags == UNKNOWN:
                    symbol.flags = FREE
            self.terms.refresh(size)
            buffer.region = Region(
                "contract", buffer.name, size, source=f"{annotation.name}({annotation.text})"
            )

    def _leave_root(self, line: int, state: State) -> None:
        self.state, self.line = state, line
        summary = self.summary
        value = state.variables.get(_RESULT)
        if value is not None:
            if isinstance(value, Term) and value.high <= 0xFF:
                self.note_tested(value)
            low, high = self.limits(value)
            least, most = summary.result or (low, high)
            summary.result = min(low, least), max(high, most)
        summary.returns = True
        try:
            self.announce("on_return", value)
        except PathEnds:
            return
        if value is not None:
            self.escape(value)

    def follow(
        self, number: int, callee: Summary, call: ir.Call, operands: Sequence[Operand]
    ) -> list[State]:
        caller, state, tick, line = self.frame, self.state, self.tick, self.line
        function = self.library.function(number)
        called = self.note(f"calls {function.name}", None, "call")
        saved = state.variables
        state.variables = {}
        for slot, variable in enumerate(function.variables[: function.parameters]):
            given = operands[slot].value if slot < len(operands) else self.fresh(variable.name)
            state.variables[slot] = self.terms.wrap(given, variable.range)
        frame = self.frame = Frame(number, function, caller, self.summary.steps)
        frame.arguments = [operand.value for operand in operands]
        frame.argument_texts, frame.call = [operand.text for operand in operands], called
        try:
            self.line = function.line
            self.announce("on_follow")
            returned, raised = self._run_frame([state])
            for _, self.state in returned:
                self.announce("on_leave", callee, self.state.variables.get(_RESULT))
        finally:
            self.frame, self.tick, self.line = caller, tick, line
        for end, each in returned:
            value = each.variables.get(_RESULT)
            each.variables = {} if value is None or call.ignored else {_RESULT: value}
            each.history = Event(each.history, "return", frame, end, "", value)
        states = [each for _, each in returned]
        for each in (*states, *raised):
            for local in frame.objects.values():
                if local is not each.variables.get(_RESULT):  # a record is returned by address
                    each.memory.pop(local, None)
        states = join(states, -1, STATES_IN_CALLEE) if len(states) > 1 else states
        for each in (*states, *raised):
            value = each.variables.get(_RESULT)
            each.variables = saved.copy()
            if value is not None:
                each.variables[call.result] = value
        caller.raised += raised
        return states

    def _run_frame(self, states: list[State]) -> tuple[list[tuple[int, State]], list[State]]:
        """The states that return, each with its line, and those that leave by an exception."""
        frame = self.frame
        blocks = frame.function.blocks
        most = STATES_IN_CALLEE if frame.depth else STATES_IN_ROOT
        waiting = {0: states}
        order = [0]
        returned: list[tuple[int, State]] = []
        thrown: list[State] = []
        while order:
            number = heapq.heappop(order)
            block = blocks[number]
            states = waiting.pop(number)
            if len(states) > 1:
                states = join(states, block.live, most)
            if number + 1 in waiting and self._is_exit_of_endless_loop(number):
                continue  # a `break` has led out, so there is no need to invent a way
            if not frame.depth:
                self._reached.add(number)
            frame.guarded = frame.guarded_above or block.guarded
            for instruction in block.instructions:
                states = self._run_instruction(instruction, states, most)
            edges = list(self._run_terminator(number, block.terminator, states, returned))
            if frame.raised:
                if block.handler < 0:
                    thrown += frame.raised
                else:
                    edges += [(block.handler, state) for state in frame.raised]
                frame.raised = []
            for target, state in edges:
                if target not in waiting:
                    waiting[target] = []
                    heapq.heappush(order, target)
                waiting[target].append(state)
        return returned, thrown[:most]

    def _begin(self, line: int, count: int) -> int:
        summary = self.summary
        summary.steps += count
        if summary.steps > MAX_STEPS:
            raise _OutOfSteps
        self.line = line
        return summary.steps

    def _run_instruction(self, step: ir.Instruction, states: list[State], most: int) -> list[State]:
        tick = self._begin(step.line, len(states))
        after: list[State] = []
        for state in states:
            self.state, self.tick, self._made = state, tick, 0
            try:
                if isinstance(step, ir.Call):
                    after += self.do_call(step)
                    continue
                if isinstance(step, ir.Assign):
                    self._assign(step)
                elif isinstance(step, ir.Store):
                    self.store(step)
                elif isinstance(step, ir.Copy):
                    self._copy_record(step)
                else:
                    state.variables.pop(step.slot, None)
                    if local := self.frame.objects.get(step.slot):
                        state.memory.pop(local, None)
                after.append(state)
            except PathEnds:
                continue
        return join(after, -1, 2 * most) if len(after) > 2 * most else after

    def _assign(self, step: ir.Assign) -> None:
        value = self.state.variables[step.slot] = self.evaluate(step.value)
        if isinstance(value, Term):
            if value.flags & UNTRUSTED and value.name.startswith("*"):  # a variable names it better
                value.name = self.frame.function.variables[step.slot].name or value.name
        elif step.value == 0 and (variable := self.frame.function.variables[step.slot]).pointer:
            self.note(f"`{variable.name}` is set to NULL", variable.name, "null")

    def _copy_record(self, step: ir.Copy) -> None:
        target = Operand(self.evaluate(step.target.value), *step.target[1:])
        size = self.evaluate(step.size)
        if step.source is None:
            self.fill(target, size, Span(0, 0, "zero"))
        else:
            self.copy(
                target, Operand(self.evaluate(step.source.value), step.source.text), size, "", ""
            )

    def _run_terminator(
        self,
        number: int,
        last: ir.Terminator,
        states: list[State],
        returned: list[tuple[int, State]],
    ) -> Edges:
        if isinstance(last, ir.Jump):
            for state in states:
                if last.target > number or self._first_time_back(state, number):
                    yield last.target, state
            return
        tick = self._begin(last.line, len(states))
        if isinstance(last, ir.Loop) and last.edge == "leave":
            self._stuck_last(states, last)
        for state in states:
            self.state, self.tick, self._made = state, tick, 0
            try:
                if isinstance(last, ir.Branch):
                    yield from self._branch(last)
                elif isinstance(last, ir.Switch):
                    yield from self._switch(last)
                elif isinstance(last, ir.Loop):
                    yield from self._loop(last)
                elif isinstance(last, ir.Return):
                    if last.value is not None:
                        state.variables[_RESULT] = value = self.evaluate(last.value)
                        if not self.frame.depth:
                            self.use(value, "result", "")
                    returned.append((last.line, state))
            except PathEnds:
                continue
