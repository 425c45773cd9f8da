"""Use of a pointer that is NULL on the path."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from kernforge.records import Confidence
from kernforge_scan.checker import Access, Checker, Operand
from kernforge_scan.checkers import doubt
from kernforge_scan.engine.accessor import LEFT_UNSET, MAYBE_NULL, is_context
from kernforge_scan.engine.machine import PathEnds
from kernforge_scan.engine.state import Event, State
from kernforge_scan.engine.summaries import Summary
from kernforge_scan.engine.terms import ADDRESSES, UNTRUSTED, Term, Value, flags_of, symbols_in
from kernforge_source import ir
from kernforge_source.types import INEXACT, integer, wrap

if TYPE_CHECKING:
    from kernforge_scan.engine.explorer import Explorer

_SLUG = "null-dereference"
_POOL_RAISE = 16
_SIGNED = integer(64, signed=True).range
_RAISING = "a lookaside list that raises an exception in place of failing"
_LITERAL = re.compile(r"\)\s*\(*(?:NULL|nullptr|0)\b")  # after a cast
_SYSTEM_ROUTINE = re.compile(
    "(?:Cc|Cm|Ex|Flt|FsRtl|Fwp[sm]|Hal|Io|Ke|Mm|Ndis|Nt|Ob|Po|Ps|Rtl|Se|StorPort|Wdf|Wsk|Zw)[A-Z]"
)
_LENGTHS = ("length", "output_length")


class Nulls(Checker):
    def __init__(self, path: Explorer) -> None:
        super().__init__(path)
        self._unnoticed: list[tuple[State, int, Event]] = []

    def should_follow(self, callee: Summary, operands: Sequence[Operand]) -> bool:
        given = (each.value for number, each in enumerate(operands) if number in callee.uses)
        return any(
            isinstance(base, Term) and (base.high == 0 or base.source in MAYBE_NULL)
            for base, _ in map(self.path.terms.split, given)
        )

    def on_return(self, value: Value | None) -> None:
        """A wrapper around an allocator passes its failure on."""
        path = self.path
        if value is not None and path.function.result == "*" and path.limits(value) == (0, 0):
            path.summary.must_follow |= any(event.kind == "fail" for event in path.state.events())
        elif (
            path.function.result.endswith(("STATUS", "HRESULT"))
            and value is not None
            and path.constant(value) == 0
        ):
            self._unnoticed += [
                (path.state.copy(), path.line, each) for each in self._kept_failures()
            ]

    def _kept_failures(self) -> Iterator[Event]:
        """The failed allocations whose NULL is now stored where later code will find it."""
        path = self.path
        kept = {
            cell[1]
            for base, contents in path.state.memory.items()
            if not (base.region and base.region.kind == "stack")
            for cell in contents.cells.values()
            if isinstance(cell[1], Term) and cell[1].low == 0 == cell[1].high
        }
        for event in path.state.events() if kept else ():
            if event.kind == "fail" and event.about in kept and "lloc" in event.about.source:
                yield event

    def on_finish(self) -> None:
        path = self.path
        for path.state, path.line, failure in self._unnoticed:
            if failure.about not in path.tested_failures and not failure.frame.owner().depth:
                source = failure.about.source
                path.report(
                    _SLUG,
                    f"the result of {source} is kept with no test, and can be NULL",
                    source,
                    since=failure,
                    at=failure.in_root(),
                    last="the function reports success",
                    confidence="medium",
                    unless=_RAISING if self._from_lookaside(failure) else "",
                    once=failure.line,
                )

    def on_pass(self, call: ir.Call, operand: Operand) -> None:
        """The address of a member of NULL is never meant, nor is a failure that nobody tested."""
        path = self.path
        base, offset = path.terms.split(operand.value)
        if base is None or not isinstance(offset, int):
            return
        is_member = bool(operand.extent or offset)
        unnoticed = base.low == 0 == base.high and base not in path.tested_failures
        # A smart pointer or a macro of the project's may be what tests it.
        by_system = _SYSTEM_ROUTINE.match(call.name) or path.models.is_named(call.name)
        if (is_member and path.limits(base) == (0, 0)) or (
            unnoticed and by_system and base.name.endswith("()")
        ):
            text = (
                _pointer_name(operand.text.lstrip("&(").rstrip(")")) if is_member else operand.text
            )
            self._fail(Access(base, offset, 1, False, text, None, call.name), base)

    def effect_needs_object(self, pointer: Operand) -> None:
        """Unlike `free`, the kernel's routines do not put up with NULL."""
        base, offset = self.path.terms.split(pointer.value)
        if offset == 0 and (base is None or base.high == 0 or base.source == LEFT_UNSET):
            self.on_access(Access(base, 0, 1, False, pointer.text, None, self.path.call.name))

    def effect_edits_string(self, string: Operand) -> None:
        path = self.path
        buffer = path.peek(path.terms.at(string.value, 8))
        if isinstance(buffer, Term) and buffer.high == 0 and buffer not in path.tested_failures:
            text = string.text.lstrip("&") + ".Buffer"
            self._fail(Access(buffer, 0, 1, True, text, None, path.call.name), buffer)

    def on_late_test(self, result: Term, test: Term, use: Event) -> None:
        path = self.path
        turns = doubt.turns_since(path.state, use)
        if (
            _tests_for_null(test, result)
            and use.frame is path.frame
            and len(turns) < 2
            and "Context" not in result.name
            and not is_context(result)
            and not path.models.routine(result.source)
        ):
            message = f"the result of {result.source} is used before the test of whether it is NULL"
            last = "only here is it tested"
            path.report(
                _SLUG,
                message,
                result.name,
                since=use,
                at=use,
                last=last,
                confidence="medium",
                once=path.line,
            )

    def on_access(self, access: Access) -> None:
        path, base = self.path, access.base
        if base is None:
            if isinstance(access.offset, int) and not ADDRESSES[0] <= access.offset < INEXACT:
                self._fail(access, None)
        elif path.limits(base) == (0, 0):
            self._fail(access, base)
        elif base.source == LEFT_UNSET and base not in path.state.known:
            self._report_left_unset(access, base)
        elif base.source == "mdl" and path.decide(base) is None:
            self._check_mdl(access, base)
        elif base.source == "optional" and base.high >> 63 and path.decide(base) is None:
            message = f"`{base.name}` is used with no test, but the system can pass NULL"
            path.report(_SLUG, message, base.name, when=[path.terms.compare("==", base, 0)])
            path.assume(base)

    def _report_left_unset(self, access: Access, pointer: Term) -> None:
        path = self.path
        if failure := path.state.marks.get(("left by", pointer)):
            path.report(
                "uninitialized-use",
                f"`{pointer.name}` is used, but is not set when {failure.about.source} fails",
                pointer.name,
                since=failure,
                last=f"{access.routine or f'`{access.text}`'} uses it",
                confidence=doubt.by_guesses(path.state, failure),
                once=failure.line,
            )
            raise PathEnds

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
        name = access.text if access.routine else _pointer_name(access.text)
        if base is not None and since is not None and not since.frame.is_within(path.frame):
            name = path.name_of(Operand(base, name))
        if base is None and _LITERAL.search(access.text) and (access.write or access.size != 1):
            path.report(_SLUG, f"`{access.text}` goes through a literal NULL", access.text)
        elif base is None and (returned := self._marker_in(name)):
            marker, source = wrap(returned.about, _SIGNED), returned.frame.function.name
            path.report(
                _SLUG,
                f"`{name}` is {marker} here, which {source} returns in place of an object",
                name,
                since=returned,
                last=f"{access.routine or f'`{access.text}`'} uses it",
                confidence="low",  # markers are mostly for callers in some special state
            )
        elif since is not None:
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
                once=since.line if since.frame is path.frame and since.kind == "fail" else None,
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

    def _marker_in(self, name: str) -> Event | None:
        """The return that gave this variable a value such as `(T *)-1`, which is not NULL."""
        state, variables = self.path.state, self.path.frame.function.variables
        held = [state.variables.get(at) for at, each in enumerate(variables) if each.name == name]
        returns = (each for each in reversed(state.events()) if each.kind == "return")
        return next(
            (e for e in returns if isinstance(e.about, int) and e.about and e.about in held), None
        )

    def _cause(self, access: Access, base: Term | None) -> tuple[Event | None, str, Confidence]:
        """The event that made the pointer NULL, words for it, and how sure that is."""
        state, here = self.path.state, self.path.frame
        if failure := state.marks.get(("left by", base)):
            return failure, f", when {failure.about.source} fails", doubt.by_guesses(state, failure)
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
        # A search that the sender steers can always be made to find nothing.
        steered = any(flags_of(each) & UNTRUSTED for each in event.frame.arguments)
        return "medium" if steered and not doubt.guesses(state, event) else "low"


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
