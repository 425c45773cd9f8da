"""Locks that stay held on some way out, are taken twice, or are released twice."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from kernforge_scan.checker import Checker, Operand
from kernforge_scan.checkers import doubt
from kernforge_scan.engine.constraints import decide
from kernforge_scan.engine.machine import PathEnds
from kernforge_scan.engine.state import Event, State
from kernforge_scan.engine.summaries import Summary
from kernforge_scan.engine.terms import Value
from kernforge_source import ir

if TYPE_CHECKING:
    from kernforge_scan.engine.explorer import Explorer

_NOT_RECURSIVE = ("spin_lock", "fast_mutex", "cancel_spin_lock", "push_lock")
_NESTING = ("critical_region", "guarded_region", "attachment")
_PENDING = str(0x103)
_ACQUIRES = ("_Acquires_lock_", "_Acquires_exclusive_lock_", "_Acquires_shared_lock_")
_RELEASES = ("_Releases_lock_", "_Releases_exclusive_lock_", "_Releases_shared_lock_")


class Held(NamedTuple):
    """The key of a fact. `depth` counts recursive acquisitions."""

    kind: str
    lock: Value
    depth: int = 0


class _Exit(NamedTuple):
    state: State
    line: int
    outcome: str


class Locks(Checker):
    def __init__(self, path: Explorer) -> None:
        super().__init__(path)
        self._exits: list[_Exit] = []
        self._released: set[Held] = set()  # on any path
        self._ours_alone: set[Held] = set()

    def _held(self, state: State | None = None) -> list[Held]:
        return [key for key in (state or self.path.state).facts if isinstance(key, Held)]

    def on_enter(self) -> None:
        path = self.path
        for kind in {role.holds for role in path.roles} - {""}:
            self._ours_alone.add(key := Held(kind, 0))
            path.state.facts[key] = True
            event = path.note(f"the system calls {path.function.name} holding the {_noun(kind)}")
            path.state.marks[key] = (event, f"the {_noun(kind)}")

    def effect_locks(
        self, kind: str, lock: Operand | int = 0, shared: int = 0, state: Operand | None = None
    ) -> None:
        path = self.path
        value = lock.value if isinstance(lock, Operand) else 0
        name = f"`{lock.text.lstrip('&')}`" if isinstance(lock, Operand) else f"the {_noun(kind)}"
        key = Held(kind, value)
        path.summary.notes["locks"] = True
        if key in path.state.facts and kind in _NOT_RECURSIVE and not shared:
            since = path.state.marks[key][0]
            path.report(
                "lock-acquired-twice",
                f"{name} is acquired while this thread already holds it, which deadlocks",
                name,
                since=since,
                confidence="low"
                if doubt.guesses(path.state, since) > 1 or doubt.contradicts_itself(path.state)
                else "high",
            )
            raise PathEnds
        if path.state.marks.pop(("lent", kind, value), None):
            return  # it takes back the lock that its caller holds
        while key in path.state.facts:
            key = key._replace(depth=key.depth + 1)
        path.state.facts[key] = True
        kept_in = path.terms.split(state.value)[0] if state else None
        if kept_in in path.frame.objects.values() and not path.frame.depth:
            self._ours_alone.add(key)  # its state is in a local variable: no caller can release it
        verb = "enters" if kind in _NESTING else "acquires"
        path.state.marks[key] = (path.note(f"{path.call.name} {verb} {name}"), name)
        path.state.marks.pop(("unlocked", kind, value), None)
        path.state.marks.pop(("balanced", kind, value), None)

    def effect_unlocks(self, kind: str, lock: Operand | int = 0, **_: Any) -> None:
        path = self.path
        value = lock.value if isinstance(lock, Operand) else 0
        alike = [key for key in self._held() if key.kind == kind]
        alike.sort(key=lambda key: path.state.marks[key][0].frame is path.frame)
        # A lock that matches none is more likely one of these, reached another way.
        if matching := [key for key in alike if key.lock is value or key.lock == value] or alike:
            del path.state.facts[matching[-1]]
            path.state.marks["balanced", matching[-1].kind, matching[-1].lock] = True
            self._released.add(matching[-1])
            if len(matching) == 1 and matching[0].lock == value and kind in _NOT_RECURSIVE:
                path.state.marks["unlocked", kind, value] = path.note(
                    f"{path.call.name} releases it"
                )
        elif since := path.state.marks.get(("unlocked", kind, value)):
            name = (
                f"`{lock.text.lstrip('&')}`" if isinstance(lock, Operand) else f"the {_noun(kind)}"
            )
            confidence = doubt.by_guesses(path.state, since)
            path.report(
                "lock-imbalance",
                f"{name} is released twice",
                name,
                since=since,
                confidence=confidence,
            )
        else:
            path.state.marks["lent", kind, value] = True
            path.summary.must_follow = path.summary.notes["unlocks"] = True

    def on_call(self, call: ir.Call, operands: Sequence[Operand], followed: bool) -> None:
        """SAL on a function that we do not follow says what it does to a lock."""
        path = self.path
        if followed or path.library.callee(path.frame.number, call.name) is not None:
            return
        for annotation in call.contract:
            if annotation.name in (*_ACQUIRES, *_RELEASES):
                values = [each.value for each in operands]
                value = path.contract_value(annotation, values)
                value = (
                    path.terms.symbol(("lock", annotation.text), "a lock")
                    if value is None
                    else value
                )
                path.call = call
                effect = self.effect_locks if annotation.name in _ACQUIRES else self.effect_unlocks
                effect("lock", Operand(value, annotation.text))

    def should_follow(self, callee: Summary, operands: Sequence[Operand]) -> bool:
        return "locks" in callee.notes and any(key.kind in _NOT_RECURSIVE for key in self._held())

    def on_skip(self, callee: Summary) -> None:
        path = self.path
        if "locks" in callee.notes:
            path.summary.notes["locks"] = True
        if "unlocks" in callee.notes or "keeps locks" in callee.notes or not callee.complete:
            for key in self._held():
                del path.state.facts[key]
            for mark in [
                key for key in path.state.marks if isinstance(key, tuple) and key[0] == "unlocked"
            ]:
                del path.state.marks[mark]
            path.summary.notes.update({k: True for k in ("unlocks",) if k in callee.notes})

    def on_leave(self, callee: Summary, value: Value | None) -> None:
        """A lock that a callee forgets is reported there, and not again in each caller."""
        state = self.path.state
        for key in () if "keeps locks" in callee.notes else self._held():
            if (
                state.marks[key][0].frame.serial >= self.path.frame.serial
                and "unlocks" not in callee.notes
            ):
                del state.facts[key]
                state.facts.pop("irql", None)

    def on_return(self, value: Value | None) -> None:
        self._exits.append(_Exit(self.path.state, self.path.line, self._outcome(value)))

    def _outcome(self, value: Value | None) -> str:
        if value is None:
            return "done"
        low, high = self.path.limits(value)
        if self.path.function.result.endswith(("STATUS", "HRESULT")):
            return "failure" if high < 0 else str(low) if low == high != 0 else "done"
        if self.path.function.result not in (
            "*",
            "BOOLEAN",
            "BOOL",
            "bool",
        ) and not self.path.function.result.startswith("P"):
            return "done"
        return "failure" if low == high == 0 else "done"

    def on_finish(self) -> None:
        path = self.path
        contract = path.function.contract
        declared = any(
            "cquires" in each.name + each.text or "_IRQL_raises" in each.name for each in contract
        )
        for leaving in self._exits:
            held = self._held(leaving.state)
            wrong = [] if declared else [key for key in held if self._is_mistake(key, leaving)]
            if any(key.kind not in _NESTING and key not in wrong for key in held):
                wrong = [key for key in wrong if key.kind not in _NESTING]  # it goes with that lock
            if wrong:  # a region entered for a lock's sake is the same mistake
                self._report(min(wrong, key=lambda key: key.kind in _NESTING), leaving)
            elif held:
                path.summary.must_follow = path.summary.notes["keeps locks"] = True

    def _is_mistake(self, key: Held, leaving: _Exit) -> bool:
        """Not if the function is a wrapper, or its result tells the caller who holds the lock."""
        path = self.path
        if key in self._ours_alone or (path.root.roles and key.kind in _NOT_RECURSIVE):
            return True
        if (
            key.kind == "rundown_protection"
            and leaving.outcome != "failure"
            and not path.root.roles
        ):
            return False
        if leaving.outcome == _PENDING:  # whoever finishes the work releases it
            return False
        if key.kind in _NESTING and leaving.state.marks[key][0].frame.depth:
            return False
        free = [other for other in self._exits if key not in other.state.facts]
        balanced = [
            other for other in free if ("balanced", key.kind, key.lock) in other.state.marks
        ]
        if not balanced and key in self._released and leaving.outcome == "failure":
            balanced = free  # the paths that released it have since merged with others
        return any(
            (leaving.outcome in (other.outcome, "failure") or bool(path.root.roles))
            and not self._chosen_by_caller(leaving.state, other.state)
            for other in balanced
        )

    def _chosen_by_caller(self, holding: State, releasing: State) -> bool:
        """Whether a flag or an optional output among the parameters tells two paths apart."""
        function = self.path.function
        for variable, parameter in zip(function.variables, self.path.parameters, strict=False):
            held, released = decide(holding.known, parameter), decide(releasing.known, parameter)
            flag = parameter.high <= 0xFF or variable.type == "BOOL"
            if held is not None and held != released and (flag or (variable.pointer and held)):
                return released is not None or not variable.pointer
        return False

    def _report(self, key: Held, leaving: _Exit) -> None:
        path = self.path
        path.state, path.line = leaving.state, leaving.line
        since, name = path.state.marks[key]
        at: Event = since
        while at.frame.depth and at.before:
            at = at.before
        if at is not since and re.fullmatch(r"`\w+`", name):  # only a wrapper's parameter
            name = f"the lock from {at.text.removeprefix('calls ')}"
        # An error exit is believed however it came about; others may keep a lock by design.
        unsure = leaving.outcome != "failure" and doubt.guesses(path.state, since, path.frame) > 1
        unsure &= key not in self._ours_alone
        unsure |= since.frame.depth > 2
        path.report(
            "lock-imbalance",
            f"{name} is not {'left' if key.kind in _NESTING else 'released'} on every path",
            name,
            since=since,
            at=at,
            last=f"the function returns with {name} still held",
            confidence="low" if unsure or doubt.is_far_fetched(path.state) else "high",
        )


def _noun(kind: str) -> str:
    return kind.replace("_", " ")
