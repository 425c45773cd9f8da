"""Pairs of routines that only their names describe, such as OpenPort and ClosePort.

The function's other paths are the evidence: they undo the call, and this one does not.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from kernforge_scan.checker import Checker, Operand
from kernforge_scan.checkers import doubt
from kernforge_scan.checkers.lifetimes import PROGRAMS
from kernforge_scan.engine.state import State
from kernforge_scan.engine.summaries import Summary
from kernforge_scan.engine.terms import Term, Value, symbols_in
from kernforge_source import ir

if TYPE_CHECKING:
    from kernforge_scan.engine.explorer import Explorer

_OPPOSITES = {
    "acquire": ("release",),
    "lock": ("unlock",),
    "reference": ("dereference", "release"),
    "ref": ("deref", "unref"),
    "open": ("close",),
    "alloc": ("free",),
    "allocate": ("free",),
    "create": ("delete", "destroy", "free"),
    "get": ("put", "release", "free", "dereference"),
}
_UNDOING = {"cleanup", "complete", *(verb for verbs in _OPPOSITES.values() for verb in verbs)}
_KEEPING = {"add", "assign", "attach", "insert", "push", "queue", "register", "send", "set"}
_LOCK_WORDS = {"lock", "spinlock", "mutex"}
_WORD = re.compile("[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PENDING = 0x103


class Pair(NamedTuple):
    """The key of a fact. `thing` is the text by which both calls name what changes hands."""

    line: int
    opener: str
    closer: str
    thing: str
    is_lock: bool
    is_given: bool  # the opener is handed the thing, and does not produce it


class _Exit(NamedTuple):
    pair: Pair
    state: State
    line: int
    verdict: set[object]
    failed: bool


class Pairs(Checker):
    def __init__(self, path: Explorer) -> None:
        super().__init__(path)
        self._pairs = {} if path.function.name in PROGRAMS else dict(self._find())
        self._undone: dict[Pair, list[set[object]]] = {}
        self._undone_on_success: set[Pair] = set()
        self._exits: list[_Exit] = []
        self._stepping_into: Pair | None = None

    def _find(self) -> Iterator[tuple[int, Pair]]:
        steps = [step for block in self.path.function.blocks for step in block.instructions]
        calls = [(at, step) for at, step in enumerate(steps) if isinstance(step, ir.Call)]
        closers = [call for _, call in calls if undoes(call.name) and not self._is_known(call)]
        for at, call in calls if closers else ():
            for closer in closers:
                if _are_opposites(call.name, closer.name) and not self._is_known(call):
                    made, given = self._things(call, steps[at + 1 : at + 2])
                    named = {_bare(each.text) for each in closer.arguments}
                    is_lock = not _LOCK_WORDS.isdisjoint(_words(call.name))
                    counts = is_lock or not {"reference", "ref"}.isdisjoint(_words(call.name))
                    things = [each for each in made + given * counts if each in named]
                    if things or (is_lock and not named):
                        thing = things[0] if things else ""
                        pair = Pair(call.line, call.name, closer.name, thing, is_lock, not made)
                        yield id(call), pair
                        break

    def _is_known(self, call: ir.Call) -> bool:
        return self.path.models.is_named(call.name)

    def _things(
        self, call: ir.Call, following: Sequence[ir.Instruction]
    ) -> tuple[list[str], list[str]]:
        """The variables that a call sets, and its other arguments."""
        texts = [each.text for each in call.arguments]
        made = [text[1:] for text in texts if re.fullmatch(r"&\w+", text)]
        for step in following:
            if isinstance(step, ir.Assign) and step.value == ir.Local(call.result):
                variable = self.path.function.variables[step.slot]
                made += [variable.name] if variable.range[1] >> 32 else []
        return made, [_bare(text) for text in texts]

    def _held(self) -> list[Pair]:
        return [key for key in self.path.state.facts if isinstance(key, Pair)]

    def on_call(self, call: ir.Call, operands: Sequence[Operand], followed: bool) -> None:
        path = self.path
        if not self._pairs or path.frame.depth:
            return
        for pair in self._held():
            if self._ends(pair, call):
                self._undone.setdefault(pair, []).append(self._verdict(pair))
                del path.state.facts[pair]
                path.state.marks["undone", pair] = True
            elif any(_bare(each.text) == pair.thing for each in operands) and not pair.is_lock:
                self._pass(pair, call)
        self._stepping_into = opened = self._pairs.get(id(call))
        if opened:
            path.state.facts[opened] = True
            path.state.marks[opened] = path.note(f"{call.name} must be undone by {opened.closer}")

    @staticmethod
    def _ends(pair: Pair, call: ir.Call) -> bool:
        named = any(pair.thing in each.text for each in call.arguments)
        return call.name == pair.closer or (named and undoes(call.name))

    def _pass(self, pair: Pair, call: ir.Call) -> None:
        """A function that can keep, replace or release its argument now answers for it."""
        path = self.path
        path.state.marks["passed", pair] = True
        number = path.library.callee(path.frame.number, call.name)
        callee = None if number is None else path.library.summary(path.root.number, number)
        takes = callee.keeps | callee.notes.get("releases", set()) if callee else ()
        taken = any(n in takes for n, each in enumerate(call.arguments) if each.text == pair.thing)
        taken |= callee is None and not _KEEPING.isdisjoint(_words(call.name))
        taken |= any(each.text == f"&{pair.thing}" for each in call.arguments)
        if taken and not pair.is_given:
            del path.state.facts[pair]

    def on_leave(self, callee: Summary, value: Value | None) -> None:
        path, pair = self.path, self._stepping_into
        if pair and path.frame.depth == 1 and value is not None:
            low, high = path.limits(value)
            path.state.marks["outcome", pair] = (high < 0, low == high == 0)

    def on_store(self, base: Term, offset: Value, value: Value, step: ir.Store) -> None:
        path = self.path
        if self._pairs and not path.frame.depth and isinstance(step.value, ir.Local | ir.Load):
            source = step.value
            name = (
                source.text
                if isinstance(source, ir.Load)
                else path.function.variables[source.slot].name
            )
            for pair in self._held():
                if pair.thing == name:
                    del path.state.facts[pair]

    def _verdict(self, pair: Pair) -> set[object]:
        """What the path has learnt of whether the opener succeeded."""
        marks = self.path.state.marks
        verdict: set[object] = {marks.get(("outcome", pair))}
        of_thing = re.compile(rf"(?:\w+ [!=]= )?!?{re.escape(pair.thing)}(?: [!=]= \S+)?")
        for turn in doubt.turns_since(self.path.state, marks[pair]):
            test, truth = turn.about
            if not turn.frame.depth and (
                of_thing.fullmatch(turn.text)
                or any(each.source == pair.opener for each in symbols_in(test))
            ):
                verdict.add((turn.line, truth))
        return verdict

    def on_return(self, value: Value | None) -> None:
        path = self.path
        marks = path.state.marks
        for pair in (each for each in self._pairs.values() if each in marks):
            failed = self._met_a_failure(pair) if value is None else self._is_failure(value)
            lent = ("passed", pair) in marks or pair.is_given or pair.is_lock
            plain = value is None or (isinstance(value, int) and value != _PENDING)
            if pair not in path.state.facts:
                if plain and not failed and ("undone", pair) in marks:
                    self._undone_on_success.add(pair)
            elif failed or (plain and not lent):
                self._exits.append(_Exit(pair, path.state, path.line, self._verdict(pair), failed))

    def _met_a_failure(self, pair: Pair) -> bool:
        """A function with no result shows a failure by the last status that it tested."""
        turns = doubt.turns_since(self.path.state, self.path.state.marks[pair])
        tests = (each for each in turns if not each.frame.depth and "NT_SUCCESS" in each.text)
        return not next((each.about[1] for each in tests), True)

    def _is_failure(self, value: Value) -> bool:
        low, high = self.path.limits(value)
        result = self.path.function.result
        return high < 0 or (low == high == 0 and result in ("*", "BOOLEAN", "BOOL", "bool"))

    def on_finish(self) -> None:
        path = self.path
        for pair, path.state, path.line, verdict, failed in self._exits:
            is_due = failed or pair in self._undone_on_success
            if is_due and any(verdict <= other for other in self._undone.get(pair, ())):
                since = path.state.marks[pair]
                path.report(
                    "lock-imbalance" if pair.is_lock else "pool-lifetime-refcount",
                    f"{pair.opener} is not undone by {pair.closer} on every path",
                    pair.opener,
                    since=since,
                    at=since,
                    last=f"the function returns with no call of {pair.closer}",
                    confidence="low" if doubt.is_far_fetched(path.state) else "medium",
                )


@functools.cache
def _words(name: str) -> frozenset[str]:
    return frozenset(word.lower() for word in _WORD.findall(name))


def undoes(name: str) -> bool:
    """Whether a routine's name says that it gives something up."""
    return not _UNDOING.isdisjoint(_words(name))


def _are_opposites(opener: str, closer: str) -> bool:
    """The verbs are opposites, and the opener's name has all the closer's other words."""
    first, second = _words(opener), _words(closer)
    rests = (
        (first - {verb}, second - {opposite})
        for verb in first & _OPPOSITES.keys()
        for opposite in second.intersection(_OPPOSITES[verb])
    )
    return not undoes(opener) and any(other <= one for one, other in rests)


def _bare(text: str) -> str:
    return re.sub(r"^(?:\([\w *]+\)\s*(?=[\w&]))?&?", "", text)
