"""Turns a checker's suspicion into a report: checks the path, finds values, tells the story."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence

from kernforge.records import Confidence, Step
from kernforge_scan.engine import narration, reasoning, solver
from kernforge_scan.engine.constraints import Constraints
from kernforge_scan.engine.evaluator import Evaluator
from kernforge_scan.engine.machine import Frame
from kernforge_scan.engine.requests import LENGTHS
from kernforge_scan.engine.state import Event
from kernforge_scan.engine.terms import (
    INHERITED,
    NAMED,
    UNINITIALIZED,
    UNTRUSTED,
    Term,
    Value,
    symbols_in,
)
from kernforge_scan.reports import Input, Report

_MAX_VALUES = 8
_MAX_GATES = 6
_MAX_PENDING = 40
_ATTEMPTS = 6
_RANK = {"low": 0, "medium": 1, "high": 2}


class Reporter:
    def __init__(self, path: Evaluator) -> None:
        self._path = path
        self._reports: dict[tuple[object, ...], Report] = {}
        self._attempts: dict[tuple[object, ...], int] = {}

    def report(
        self,
        slug: str,
        message: str,
        subject: str,
        *,
        about: Iterable[Value | None] = (),
        when: Sequence[Value] = (),
        since: Event | None = None,
        at: Event | None = None,
        last: str = "",
        confidence: Confidence = "high",
        needs: Iterable[str] = (),
        bug_class: str = "",
        only_if: str = "",
        unless: str = "",
        once: Hashable = None,
        cause: str = "",
    ) -> bool:
        """Report a bug at the current point, or `at` an earlier one. False if it cannot happen.

        `subject` names the thing, with no line number. `about` are the values whose history to
        show, `when` are conditions that must hold, `since` is where the trouble begins, and
        `last` words the final step. Reports of a rule in a function that share a `once` are one
        mistake, and only the first is kept. So are those in a file that share a `cause`.
        """
        path = self._path
        at = at or _outside_wrappers(path.frame, since)
        place = (at.frame if at else path.frame).function
        line = at.line if at else path.line
        key = (slug, place.name, line, subject) if once is None else (slug, place.name, once)
        earlier = self._reports.get(key)
        self._attempts[key] = self._attempts.get(key, 0) + 1
        if earlier and _RANK[earlier.confidence] >= _RANK[confidence]:
            return True
        known = path.state.known
        focus = list(dict.fromkeys(symbols_in(*about, *when)))
        if self._attempts[key] > _ATTEMPTS or not self._feasible(known, when):
            return earlier is not None
        needed = self._resolve({*needs, *self._inherited(focus)})
        if needed is None:
            return True
        code = path.request.parts.get("code")
        related = symbols_in(*reasoning.connected(known, focus))
        shown = dict.fromkeys([*focus, *related, *([code] if code else []), *self._gates()])
        events = narration.relevant(path.state, shown, since, path.frame)
        function = path.frame.function
        ending = Step(function.file, path.line, function.name, last or message)
        self._reports[key] = Report(
            slug,
            self._confidence(confidence, {*needs, *self._inherited(focus)}),
            place.file,
            line,
            place.name,
            subject,
            message,
            (*map(narration.step, events), ending),
            self._inputs(known, when, list(shown), events),
            narration.guards(events),
            needed,
            bug_class,
            only_if,
            unless,
            cause,
        )
        return True

    def adopt(self, report: Report) -> None:
        """Make a callee's pending report this root's, reached by the current path."""
        path = self._path
        key = (report.slug, report.function, report.line, report.subject)
        needed = self._resolve(set(report.needs))
        if key in self._reports or needed is None:
            return
        code = path.request.parts.get("code")
        value = path.request.value("code")
        if value is not None and any(
            i.source == "code" and i.value != value for i in report.inputs
        ):
            return
        events = narration.relevant(path.state, [code] if code else [], None, path.frame)
        inputs = report.inputs
        if code and value is not None and not any(each.source == "code" for each in inputs):
            inputs = (Input(code.name, value, "code"), *inputs)
        self._reports[key] = report._replace(
            confidence=self._confidence(report.confidence, set(report.needs)),
            trace=(*map(narration.step, events), *report.trace),
            inputs=inputs,
            guards=(*narration.guards(events), *report.guards),
            needs=needed,
        )

    def finish(self) -> None:
        summary = self._path.summary
        for report in self._reports.values():
            (summary.pending if report.needs else summary.reports).append(report)
        summary.pending.sort(key=lambda report: -_RANK[report.confidence])
        del summary.pending[_MAX_PENDING:]

    @staticmethod
    def _feasible(known: Constraints, when: Sequence[Value]) -> bool:
        """Intervals are exact for constraints on single symbols; the rest need the solver."""
        compound = [term for term in known if term.args]
        if len(compound) < 2 and not when:
            return True
        return solver.satisfiable(reasoning.connected(known, [*compound, *when]), when) is not False

    def _gates(self) -> list[Term]:
        """The sender's last few values that decide the path, such as a magic number."""
        state = self._path.state
        tested = symbols_in(*(each.about[0] for each in state.events() if each.kind == "branch"))
        bound = set(symbols_in(*state.known))
        gates = dict.fromkeys(each for each in tested if each.flags & UNTRUSTED and each in bound)
        return list(gates)[-_MAX_GATES:]

    def _inherited(self, symbols: Iterable[Term]) -> set[str]:
        """What of a report rests on values that the root's callers could have checked."""
        return {self._path.request.part_of(each) for each in symbols if each.flags & INHERITED}

    def _resolve(self, needs: set[str]) -> frozenset[str] | None:
        """What is still open for callers to settle, or None if the report does not stand."""
        path = self._path
        request, root = path.request, path.root
        if not needs:
            return frozenset()
        if needs - {"try", "arguments"} and request.is_from_kernel():
            return None
        if "ioctl" in needs:
            sized = request.is_sized()
            if sized is False:
                return None
            needs = needs - {"ioctl"} if sized else needs
        if root.has_callers and not root.roles:
            return frozenset({*needs, "mode"})
        repeats = any(role.repeats for role in path.roles) or request.constrained("code")
        if "repeats" in needs and not repeats:
            return None
        return None if "try" in needs and not root.roles else frozenset()

    def _confidence(self, confidence: Confidence, needs: set[str]) -> Confidence:
        """A function that is called through a table may have had its lengths checked there."""
        root = self._path.root
        if needs <= {"mode"} or root.roles or root.has_callers:
            return confidence
        request = self._path.request
        looks = any(map(request.constrained, LENGTHS)) and not root.registered
        unseen = not (request.constrained("code") or looks) and (
            root.registered or "ioctl" in needs
        )
        return "low" if unseen or confidence == "low" else "medium"

    def _inputs(
        self, known: Constraints, when: Sequence[Value], symbols: list[Term], events: list[Event]
    ) -> tuple[Input, ...]:
        for event in reversed(events):
            if event.kind in ("branch", "fail"):
                symbols += symbols_in(event.about[0] if event.kind == "branch" else event.about)
        tested = (
            event.about[0]
            for event in self._path.state.events()
            if event.kind in ("branch", "default")
        )
        constrained = set(symbols_in(*tested, *when))
        named = {
            symbol.name: symbol
            for symbol in reversed(symbols)
            if (symbol in constrained or symbol.flags & UNTRUSTED or symbol.high <= 0)
            and not symbol.flags & (NAMED | UNINITIALIZED)
            and not symbol.region
            and (symbol.source != "code" or self._path.constant(symbol) is not None)
            and symbol.name
            and not symbol.name.startswith(("a ", "an "))
        }
        wanted = [symbol for symbol in dict.fromkeys(symbols) if named.get(symbol.name) is symbol]
        wanted = sorted(wanted, key=lambda symbol: symbol.source != "code")[:_MAX_VALUES]
        relevant = reasoning.connected(known, [*wanted, *when])
        if when or any(term.args for term in relevant):
            values = solver.witness(relevant, when, wanted)
        else:
            values = {symbol: _nearest_zero(known, symbol) for symbol in wanted}
        return tuple(_input(symbol, value) for symbol, value in values.items())


def _outside_wrappers(frame: Frame, since: Event | None) -> Event | None:
    """The call to blame, if a wrapper only finishes what its caller began."""
    call = None
    while since and frame.caller and frame.is_wrapper() and not since.frame.is_within(frame):
        call, frame = frame.call, frame.caller
    return call


def _nearest_zero(known: Constraints, symbol: Term) -> int:
    low, high, excluded = known.get(symbol) or (symbol.low, symbol.high, ())
    value = min(max(low, 0), high)
    while value in excluded:
        value += 1
    return value


def _input(symbol: Term, value: int) -> Input:
    if value < 0 and (
        symbol.high < 0 or symbol.name.endswith("()")
    ):  # any failure: give a real one
        value = 0xC0000001 if symbol.high < 0 else value & 0xFFFFFFFF
    if symbol.parent is not None and symbol.flags & UNTRUSTED and isinstance(symbol.offset, int):
        return Input(symbol.name, value, symbol.parent.source, symbol.offset, symbol.width)
    return Input(symbol.name, value, symbol.source)
