"""A value in user memory is checked, and then read again and trusted."""

from __future__ import annotations

from itertools import takewhile

from kernforge_scan.checker import Access, Checker
from kernforge_scan.checkers import doubt
from kernforge_scan.engine.accessor import is_user_pointer
from kernforge_scan.engine.terms import FETCHED, Term, Value, symbols_in
from kernforge_source import ir

_ROLES = {
    "test": "in another test",
    "size": "as a length",
    "index": "as an index",
    "address": "as an address",
    "divisor": "as a divisor",
}


class DoubleFetch(Checker):
    def on_store(self, base: Term, offset: Value, value: Value, step: ir.Store) -> None:
        if is_user_pointer(base) and not self.path.request.is_from_kernel():
            self.path.state.marks["put", base, offset] = self.path.note(f"`{step.text}` is set")

    def on_access(self, access: Access) -> None:
        marks = self.path.state.marks
        if not access.write and (put := marks.get(("put", access.base, access.offset))):
            marks["read back", access.base, access.offset] = put

    def _check_read_back(self, symbol: Term, how: str) -> None:
        """What the driver wrote to user memory need not be there any longer."""
        path = self.path
        since = path.state.marks.get(("read back", symbol.parent, symbol.offset))
        if since and how != "test" and symbol not in symbols_in(*path.state.known):
            path.state.marks["refetched"] = path.tick
            path.report(
                "double-fetch-user-buffer",
                f"`{symbol.name}` is written to user memory, then read back and used {_ROLES[how]}",
                symbol.name,
                about=[symbol],
                since=since,
                last="another thread can have changed it since it was written",
                once="read back",
            )

    def on_use(self, value: Term, how: str, text: str) -> None:
        if not value.flags & FETCHED or how not in _ROLES:
            return
        marks = self.path.state.marks
        for symbol in symbols_in(value):
            if symbol.flags & FETCHED:
                self._check_read_back(symbol, how)
                key = ("fetched", symbol.parent, symbol.offset)
                first, first_how, first_test = marks.setdefault(key, (symbol, how, value))
                # Comparing the two reads is how code notices a change.
                notices = how == "test" and _reads_twice(value, symbol)
                harmless = notices or self._is_harmless(first_how, first_test, how)
                if first is not symbol and not harmless:
                    self._report(first, symbol, how)
                elif first is not symbol:
                    marks[key] = (symbol, how, value)

    def _is_harmless(self, first_how: str, first: Term, how: str) -> bool:
        """Whether the second use does not lean on the first."""
        if first_how != "test":
            return how == "test"
        if how == "test":
            return not self._opened_a_gate(first)
        return _only_against_zero(first)

    def _opened_a_gate(self, first: Term) -> bool:
        """Whether the first answer led to another check, which the second can dodge."""
        turns = doubt.turns_since(self.path.state, None)
        later = list(takewhile(lambda turn: turn.about[0] is not first, turns))
        if not later or len(later) == len(turns) or not turns[len(later)].about[1]:
            return False
        gate = later[-1].about[0]
        return not gate.flags & FETCHED and all(
            each.name.endswith("()") for each in symbols_in(gate)
        )

    def _report(self, first: Term, second: Term, how: str) -> None:
        path = self.path
        path.state.marks["refetched"] = path.tick
        if ("fetched again", first) in path.state.marks:
            return
        path.state.marks["fetched again", first] = True
        path.report(
            "double-fetch-user-buffer",
            f"`{second.name}` is read from user memory again"
            f" after its check, and used {_ROLES[how]}",
            second.name,
            about=[first, second],
            when=[path.terms.compare("!=", first, second)],
            last="another thread can have changed it since the first read",
            confidence="medium" if how == "test" else "high",
        )


def _reads_twice(test: Term, read: Term) -> bool:
    place = (read.parent, read.offset)
    return any(
        each is not read and (each.parent, each.offset) == place for each in symbols_in(test)
    )


def _only_against_zero(test: Term) -> bool:
    test = test.args[0] if test.op == "not" else test
    return not test.args or (test.op == "==" and test.args[1] == 0)
