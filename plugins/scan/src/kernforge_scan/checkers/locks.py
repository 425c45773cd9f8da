"""Locks that stay held on some way out, are taken twice, or are released twice."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from kernforge_scan.checker import Checker, Operand
from kernforge_scan.checkers import doubt
from kernforge_scan.engine.constraints import decide
from kernforge_scan.engine.machine import Frame, PathEnds
from kernforge_scan.engine.routines import value_of
from kernforge_scan.engine.state import Event, State
from kernforge_scan.engine.summaries import Summary
from kernforge_scan.engine.terms import Term, Value, flags_of
from kernforge_source import ir

if TYPE_CHECKING:
    from kernforge_scan.engine.explorer import Explorer

_NOT_RECURSIVE = ("spin_lock", "fast_mutex", "cancel_spin_lock", "push_lock", "queued_spin_lock")
_NESTING = ("critical_region", "guarded_region", "attachment")
_RELEASED_ONCE = (*_NOT_RECURSIVE, "resource", "mutex", "critical_section")
_WRAPPER = re.compile("[Ll]ock|[Aa]cquire|[Ee]nter|[Bb]egin|Guard|Hold")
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
    result: Value | None


class Locks(Checker):
    def __init__(self, path: Explorer) -> None:
        super().__init__(path)
        self._exits: list[_Exit] = []
        self._released: set[Held] = set()  # on any path
        self._ours_alone: set[Held] = set()
        self._ever_released: set[tuple[Frame, int]] = set()  # the places of those acquisitions
        self._release_lines: set[int] = set()  # where the root releases what it acquired
        self._not_held: list[tuple[State, int, str]] = []

    def _held(self, state: State | None = None) -> list[Held]:
        return [key for key in (state or self.path.state).facts if isinstance(key, Held)]

    def on_enter(self) -> None:
        path = self.path
        for kind in {role.holds for role in path.roles} - {""}:
            self._ours_alone.add(key := Held(kind, 0))
            path.state.facts[key] = True
            event = path.note(f"the system calls {path.function.name} holding the {_noun(kind)}")
            path.state.marks[key] = (event, f"the {_noun(kind)}")

    def _name(self, kind: str, lock: Operand | int) -> str:
        return f"`{self.path.name_of(lock)}`" if isinstance(lock, Operand) else f"the {_noun(kind)}"

    def effect_may_lock(self, kind: str, lock: Operand) -> None:
        """Waiting for an object acquires it if it is a lock, which a release nearby shows."""
        path = self.path
        steps = (step for block in path.frame.function.blocks for step in block.instructions)
        for step in steps:
            if isinstance(step, ir.Call) and step.arguments and step.arguments[0].text == lock.text:
                model = path.models.routine(step.name)
                if model and any(
                    e.name == "unlocks" and e.operands[0] == kind for e in model.effects
                ):
                    path.result = 0
                    self.effect_locks(kind, lock)
                    return

    def effect_locks(
        self, kind: str, lock: Operand | int = 0, shared: int = 0, state: Operand | None = None
    ) -> None:
        path = self.path
        value = lock.value if isinstance(lock, Operand) else 0
        name = self._name(kind, lock)
        key = Held(kind, value)
        path.summary.notes["locks"] = True
        upgrades = kind == "resource" and path.state.facts.get(key) == "shared"
        if key in path.state.facts and (kind in _NOT_RECURSIVE or upgrades) and not shared:
            since = path.state.marks[key][0]
            # Guesses matter only if some other way from there does release it.
            guesses = (
                doubt.guesses(path.state, since)
                if self._is_ever_released(since) or path.frame.owner() is not since.frame.owner()
                else 0
            )
            path.report(
                "lock-acquired-twice",
                f"{name} is acquired while this thread already holds it, which deadlocks",
                name,
                since=since,
                confidence="low" if guesses > 1 or doubt.contradicts_itself(path.state) else "high",
            )
            raise PathEnds
        if path.state.marks.pop(("lent", kind, value), None):
            return  # it takes back the lock that its caller holds
        while key in path.state.facts:
            key = key._replace(depth=key.depth + 1)
        path.state.facts[key] = "shared" if shared else True
        kept_in = path.terms.split(state.value)[0] if state else None
        if kept_in in path.frame.objects.values() and not path.frame.depth:
            self._ours_alone.add(key)  # its state is in a local variable: no caller can release it
        verb = "enters" if kind in _NESTING else "acquires"
        path.state.marks[key] = (path.note(f"{path.call.name} {verb} {name}"), name)
        path.state.marks.pop(("unlocked", kind, value), None)
        path.state.marks.pop(("balanced", kind, value), None)

    def effect_unlocks(self, kind: str, lock: Operand | int = 0, **_: Any) -> None:
        path = self.path
        marks = path.state.marks
        value, name = value_of(lock), self._name(kind, lock)
        alike = [
            key for key in self._held() if key.kind == kind and not self._differ(key.lock, value)
        ]
        alike.sort(key=lambda key: marks[key][0].frame is path.frame)
        # A lock that matches none is more likely one of these, reached another way.
        if matching := [key for key in alike if key.lock == value] or alike:
            self._release(matching[-1])
            if matching[-1].lock == value and not path.frame.depth:
                self._release_lines.add(path.line)
            if len(matching) == 1 and matching[0].lock == value and kind in _RELEASED_ONCE:
                marks["unlocked", kind, value] = path.note(f"{path.call.name} releases it")
        elif since := marks.get(("unlocked", kind, value)):
            confidence = doubt.by_guesses(path.state, since)
            name = marks[Held(kind, value)][1]
            message = f"{name} is released twice"
            path.report("lock-imbalance", message, name, since=since, confidence=confidence)
        else:
            marks["lent", kind, value] = name
            path.summary.must_follow = path.summary.notes["unlocks"] = True
            if not path.frame.depth and kind in _RELEASED_ONCE and "lost locks" not in marks:
                self._not_held.append((path.state.copy(), path.line, name))

    def _release(self, key: Held) -> None:
        path = self.path
        since, name = path.state.marks[key]
        del path.state.facts[key]
        path.state.marks["balanced", key.kind, key.lock] = True
        self._released.add(key)
        self._ever_released.add((since.frame, since.line))
        if since.frame.owner() is not path.frame.owner():
            path.summary.provides.add(_handed_over(key.kind, name))

    def _is_ever_released(self, acquisition: Event) -> bool:
        return (acquisition.frame, acquisition.line) in self._ever_released

    def _differ(self, first: Value, second: Value) -> bool:
        """Whether two locks are surely not one: different globals, or members of one object."""
        (one, here), (other, there) = map(self.path.terms.split, (first, second))
        if one is None or other is None or isinstance(here, Term) or isinstance(there, Term):
            return False
        if one is other:
            return here != there
        return all(each.region and each.region.kind == "global" for each in (one, other))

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
            path.state.marks["lost locks"] = True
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
        if not (self.path.frame.is_wrapper() and self.path.root.has_callers):
            for key, name in self.path.state.marks.items():
                if isinstance(key, tuple) and key[0] == "lent":
                    self.path.summary.provides.add(_handed_over(key[1], name))
        self._exits.append(_Exit(self.path.state, self.path.line, self._outcome(value), value))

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
                if not declared:
                    self._check_never_released(held, leaving)
        self._check_not_held()

    def _check_never_released(self, held: list[Held], leaving: _Exit) -> None:
        """It looks like a lock's wrapper, but nothing in the driver releases the lock for it."""
        path = self.path
        if leaving.outcome == _PENDING or _WRAPPER.search(path.function.name):
            return
        if path.frame.is_wrapper() and path.root.has_callers:
            return  # they answer for it
        for key in held:
            since, name = leaving.state.marks[key]
            by_caller = any(name == f"`{each.name}`" for each in path.parameters)
            if key.kind in _RELEASED_ONCE and not since.frame.owner().depth and not by_caller:
                path.state, path.line = leaving.state, leaving.line
                path.report(
                    "lock-imbalance",
                    f"{name} is not released, here or by any caller",
                    name,
                    since=since,
                    at=since.in_root(),
                    last=f"the function returns with {name} still held",
                    confidence="low" if doubt.is_far_fetched(path.state) else "medium",
                    unless=_handed_over(key.kind, name),
                )

    def _check_not_held(self) -> None:
        """One release is reached both after the acquisition and without it."""
        path = self.path
        for path.state, path.line, name in self._not_held:
            if path.line in self._release_lines and not self._may_be_by_design():
                path.report(
                    "lock-imbalance",
                    f"{name} is released on a path that has not acquired it",
                    name,
                    since=next(iter(path.state.events()), None),
                    confidence="low" if doubt.by_guesses(path.state, None) == "low" else "medium",
                )

    def _may_be_by_design(self) -> bool:
        """A flag may say that the caller holds the lock, or that acquiring it cannot fail."""
        path = self.path
        failures = (each.text for each in path.state.events() if each.kind == "fail")
        return any("Acquire" in text for text in failures) or any(
            each.high <= 0xFF and each in path.state.known for each in path.parameters
        )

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
        own_failure = leaving.outcome == "failure" and not flags_of(leaving.result)
        if key.kind == "remove_lock" and not own_failure:  # a completion routine may release it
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
        at = since.in_root()
        if since.frame.owner().depth and re.fullmatch(r"`\w+`", name):  # a callee's own name for it
            name = f"the lock from {at.text.removeprefix('calls ')}"
        # An error exit is believed however it came about; others may keep a lock by design.
        unsure = leaving.outcome != "failure" and doubt.guesses(path.state, since, path.frame) > 1
        plainly_lost = key.kind in _NOT_RECURSIVE and not self._is_ever_released(since)
        unsure &= key not in self._ours_alone and not plainly_lost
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


def _handed_over(kind: str, name: str) -> str:
    """The word by which a driver shows that one function releases a lock for another."""
    member = re.findall(r"\w+", name)[-1:]
    return " ".join(["takes over", kind, *member])


def _noun(kind: str) -> str:
    return kind.replace("_", " ")
