"""Use of a pointer that is NULL on the path."""

from __future__ import annotations

import re
from collections.abc import Sequence

from kernforge.records import Confidence
from kernforge_scan.checker import Access, Checker, Operand
from kernforge_scan.checkers import doubt
from kernforge_scan.engine.accessor import MAYBE_NULL
from kernforge_scan.engine.machine import PathEnds
from kernforge_scan.engine.state import Event
from kernforge_scan.engine.summaries import Summary
from kernforge_scan.engine.terms import ADDRESSES, Term, Value, symbols_in
from kernforge_source.types import INEXACT

_SLUG = "null-dereference"
_POOL_RAISE = 16
_RAISING = "a lookaside list that raises an exception in place of failing"
_LENGTHS = ("length", "output_length")


class Nulls(Checker):
    def should_follow(self, callee: Summary, operands: Sequence[Operand]) -> bool:
        given = (each.value for number, each in enumerate(operands) if number in callee.uses)
        return any(
            isinstance(value, Term) and (value.high == 0 or value.source in MAYBE_NULL)
            for value in given
        )

    def on_return(self, value: Value | None) -> None:
        """A wrapper around an allocator passes its failure on."""
        path = self.path
        if value is not None and path.function.result == "*" and path.limits(value) == (0, 0):
            path.summary.must_follow |= any(event.kind == "fail" for event in path.state.events())

    def on_late_test(self, result: Term, test: Term, use: Event) -> None:
        path = self.path
        turns = doubt.turns_since(path.state, use)
        if (
            _tests_for_null(test, result)
            and use.frame is path.frame
            and len(turns) < 2
            and "Context" not in result.name
            and not path.models.routine(result.source)
        ):
            message = f"the result of {result.source} is used before the test of whether it is NULL"
            last = "only here is it tested"
            path.report(
                _SLUG, message, result.name, since=use, at=use, last=last, confidence="medium"
            )

    def on_access(self, access: Access) -> None:
        path, base = self.path, access.base
        if base is None:
            if isinstance(access.offset, int) and not ADDRESSES[0] <= access.offset < INEXACT:
                self._fail(access, None)
        elif path.limits(base) == (0, 0):
            self._fail(access, base)
        elif base.source == "mdl" and path.decide(base) is None:
            self._check_mdl(access, base)
        elif base.source == "optional" and base.high >> 63 and path.decide(base) is None:
            message = f"`{base.name}` is used with no test, but the system can pass NULL"
            path.report(_SLUG, message, base.name, when=[path.terms.compare("==", base, 0)])
            path.assume(base)

    def _check_mdl(self, access: Access, mdl: Term) -> None:
        path, request = self.path, self.path.request
        tested = any(
            name in request.parts and path.limits(request.parts[name])[0] for name in _LENGTHS
        )
        related = any(
            test.args and request.parts.get(name) in set(symbols_in(test))
            for test in path.state.known
            for name in _LENGTHS
        )
        if not (tested or related):
            path.report(
                _SLUG,
                f"`{access.text}` is used with no test, and is NULL for a transfer of zero bytes",
                access.text,
                about=[mdl],
                when=[path.terms.compare("==", mdl, 0)],
                needs=["ioctl", "mdl", *_LENGTHS],
            )
        path.assume(mdl)

    def _fail(self, access: Access, base: Term | None) -> None:
        path = self.path
        if access.routine and path.limits(access.size)[0] == 0 and not (base and base.high == 0):
            return  # NULL with a length of zero is fine, and the two often go together
        since, why, confidence = self._cause(access, base)
        name = _pointer_name(access.text) if not access.routine else access.text
        if since is not None:
            message = f"`{name}` is NULL here{why}"
            last = (
                f"{access.routine} uses `{name}`"
                if access.routine
                else f"`{access.text}` goes through NULL"
            )
            path.report(
                _SLUG,
                message,
                name,
                about=[base],
                since=since,
                last=last,
                confidence=confidence,
                unless=_RAISING if self._from_lookaside(since) else "",
            )
        raise PathEnds

    def effect_sets_up_lookaside(self, flags: Operand) -> None:
        if self.path.decide(self.path.terms.arithmetic("&", flags.value, _POOL_RAISE)):
            self.path.summary.provides.add(_RAISING)

    @staticmethod
    def _from_lookaside(event: Event | None) -> bool:
        while event and event.kind == "return":
            event = event.before
        return event is not None and event.kind == "fail" and "Lookaside" in event.text

    def _cause(self, access: Access, base: Term | None) -> tuple[Event | None, str, Confidence]:
        """The event that made the pointer NULL, words for it, and how sure that is."""
        state, here = self.path.state, self.path.frame
        for event in reversed(state.events()):
            if base is None:
                assigned = (
                    event.kind == "null"
                    and event.frame is here
                    and _leads_through(access.text, event.about)
                )
                if assigned or (
                    event.kind == "return"
                    and event.about == 0
                    and event.frame.function.result == "*"
                ):
                    return event, "", self._sureness(event, assigned)
            elif event.kind == "fail" and event.about is base:
                return (
                    event,
                    f", when {base.source} fails",
                    "high" if doubt.guesses(state, event) < 3 else "medium",
                )
            elif event.kind == "branch" and _tests_for_null(event.about[0], base):
                # A callee's own defensive test says nothing about what its caller passes.
                sure = event.frame is here and doubt.guesses(state, event) == 0
                passed = base in symbols_in(*here.arguments) or (
                    base.source == "parameter" and self.path.root.has_callers
                )
                passed = passed or base.name.endswith(("Flink", "Blink"))  # never NULL in a list
                sure = sure and not passed and not doubt.has_looped(state, event)
                return event, f", as the test `{event.text}` allows", "medium" if sure else "low"
        return None, "", "low"

    def _sureness(self, event: Event, assigned: bool) -> Confidence:
        state = self.path.state
        if assigned:
            return doubt.by_guesses(state, event)
        earlier: Event | None = event
        while earlier and earlier.frame.depth >= event.frame.depth:
            if earlier.kind == "fail":  # NULL because something failed, not because nothing matched
                return "high" if doubt.guesses(state, event) < 3 else "medium"
            earlier = earlier.before
        return "low"


def _tests_for_null(test: Term, pointer: Term) -> bool:
    test = test.args[0] if test.op == "not" else test
    return test is pointer or (test.op == "==" and test.args == (pointer, 0))


def _leads_through(text: str, pointer: str) -> bool:
    """A member may be reached through another name for its object."""
    member = pointer.rpartition("->")[2]
    start = r"(?<![\w>.])" if member == pointer else "->"
    return re.search(rf"{start}{re.escape(member)}(?!\w)", text) is not None


def _pointer_name(text: str) -> str:
    return re.sub(r"^\*|(?:->[\w.]+|\[[^\]]*\][\w.]*|\(\))$", "", text)
