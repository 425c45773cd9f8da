"""Calls, code and memory that are used at too high an IRQL."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from kernforge_scan.checker import Access, Checker, Operand
from kernforge_scan.checkers import doubt
from kernforge_scan.engine.accessor import is_user_pointer
from kernforge_scan.engine.routines import value_of
from kernforge_scan.engine.state import Event, State
from kernforge_scan.engine.summaries import Summary
from kernforge_scan.engine.terms import Term, Value
from kernforge_source import ir

if TYPE_CHECKING:
    from kernforge_scan.engine.explorer import Explorer

APC, DISPATCH = 1, 2
_NAMES = ("PASSIVE_LEVEL", "APC_LEVEL", "DISPATCH_LEVEL")
_AT_MOST = ("_IRQL_requires_max_", "_IRQL_requires_", "__drv_maxIRQL", "__drv_requiresIRQL")
_AT_LEAST = ("_IRQL_requires_min_", "_IRQL_requires_", "__drv_minIRQL", "__drv_requiresIRQL")


class Level(NamedTuple):
    """The fact `irql`. If not `certain`, callers may be at this level or any lower one."""

    level: int
    certain: bool = True


class Irql(Checker):
    def __init__(self, path: Explorer) -> None:
        super().__init__(path)
        self._entry: Level | None = None
        self._saved: dict[Value, Level | None] = {}
        self._raised_exits: list[tuple[State, int]] = []
        self._restores = False
        self._current = path.terms.symbol("irql", "KeGetCurrentIrql()", (0, 15))

    def _set(self, level: Level | None, why: str = "") -> None:
        state = self.path.state
        if level is None:
            state.facts.pop("irql", None)
            return
        state.facts["irql"] = level
        if why:
            state.marks["irql", level] = self.path.note(why)

    def on_enter(self) -> None:
        path = self.path
        name = path.function.name
        levels = [Level(role.irql) for role in path.roles if role.irql is not None]
        levels += [Level(role.max_irql, False) for role in path.roles if role.max_irql is not None]
        for each in path.function.contract:
            if isinstance(each.value, int) and each.name in (*_AT_LEAST, *_AT_MOST):
                levels = [Level(each.value, each.name in _AT_LEAST)]
                if each.name in _AT_MOST:
                    self._need(each.value)
        if levels and (level := min(levels)).level:
            self._entry = level
            self._set(
                level,
                f"{name} {'runs' if level.certain else 'may be called'} at {_name(level.level)}",
            )
        self.on_follow()

    def on_follow(self) -> None:
        function = self.path.frame.function
        if function.section.startswith("PAGE"):
            self._require(APC, f"{function.name} is pageable", "irql-paged-memory")

    def on_call(self, call: ir.Call, operands: Sequence[Operand], followed: bool) -> None:
        for each in call.contract:
            if isinstance(each.value, int) and each.name in _AT_MOST:
                self._require(each.value, f"{call.name} is annotated {each.name}({each.text})")

    def effect_max_irql(self, most: Operand | int) -> None:
        name, level = self.path.call.name, self.path.limits(value_of(most))[1]
        name = (
            f"{self.path.frame.function.name} asserts that it" if name == "the assertion" else name
        )
        if name.startswith("PAGED_CODE"):
            self._require(
                level, f"{self.path.frame.function.name} is pageable", "irql-paged-memory"
            )
        else:
            self._require(level, f"{name} needs {_name(level)}{' or lower' if level else ''}")

    def effect_waits(self, timeout: Operand | int = 0) -> None:
        path = self.path
        pointer = value_of(timeout)
        if path.decide(pointer) is False or path.decide(path.peek(pointer)):
            self._require(APC, f"{path.call.name} waits")

    def effect_acquires(self, kind: str, into: Any, paged: Operand | int = 0, **_: Any) -> None:
        path = self.path
        if path.decide(value_of(paged)):
            self._require(APC, f"{path.call.name} allocates paged pool", "irql-paged-memory")
            if isinstance(path.result, Term):
                path.state.marks["paged", path.result] = True

    def on_access(self, access: Access) -> None:
        state = self.path.state
        if "irql" in state.facts and ("paged", access.base) in state.marks:
            self._require(APC, f"`{access.text}` is in paged pool", "irql-paged-memory")
        elif "irql" in state.facts and access.base and is_user_pointer(access.base):
            self._require(APC, f"`{access.text}` is user memory", "irql-paged-memory")

    def effect_releases(self, kind: str, operand: Operand) -> None:
        if ("paged", operand.value) in self.path.state.marks:
            self._require(APC, f"{self.path.call.name} frees paged pool", "irql-paged-memory")

    def effect_raises_irql(self, to: Operand | int, saved: Operand | str | None = None) -> None:
        """With no `saved`, the level is kept in the lock, which is the first argument."""
        path = self.path
        before: Level | None = path.state.facts.get("irql")
        level = path.constant(value_of(to))
        if saved is not None:
            token = path.terms.symbol(("irql", before), "the earlier IRQL", (0, 15))
            self._saved[token] = before
            path.give(saved, token, 1)
        else:
            path.state.marks["irql before"] = (*path.state.marks.get("irql before", ()), before)
        if level is not None and (before is None or not before.certain or before.level < level):
            self._set(Level(level), f"{path.call.name} raises the IRQL to {_name(level)}")
            local = not isinstance(saved, Operand) or saved.value in path.frame.objects.values()
            if local and not path.frame.depth and path.call.name.startswith("KeRaiseIrql"):
                path.state.marks["raised here"] = path.state.history
        if not path.frame.depth:
            self._check_pageable(path.call.name, None)

    def on_leave(self, callee: Summary, value: Value | None) -> None:
        """A lock's wrapper raises the IRQL for its caller."""
        path = self.path
        if path.frame.depth == 1 and "keeps locks" in callee.notes:
            calls = (each for each in reversed(path.state.events()) if each.kind == "call")
            self._check_pageable(
                path.frame.function.name, next(each for each in calls if not each.frame.depth)
            )

    def _check_pageable(self, raiser: str, at: Event | None) -> None:
        path, function = self.path, self.path.function
        level: Level | None = path.state.facts.get("irql")
        if (
            level
            and level != self._entry
            and level.level >= DISPATCH
            and function.section.startswith("PAGE")
        ):
            message = (
                f"{function.name} is pageable, but runs at {_name(level.level)} after {raiser}"
            )
            path.report(
                "irql-paged-memory",
                message,
                function.name,
                at=at,
                since=path.state.marks.get(("irql", level)),
                once="pageable",
            )

    def effect_lowers_irql(self, to: Operand | None = None) -> None:
        path = self.path
        stack = path.state.marks.get("irql before", ())
        path.state.marks["lowered"] = True
        if to is None and stack:
            path.state.marks["irql before"] = stack[:-1]
            self._set(stack[-1])
        elif to is not None and to.value in self._saved:
            self._set(self._saved[to.value])
        else:
            self._set(None)

    def effect_current_irql(self) -> None:
        level: Level | None = self.path.state.facts.get("irql")
        self.path.result = (
            level.level if level and level.certain and level.level >= DISPATCH else self._current
        )

    def should_follow(self, callee: Summary, operands: Sequence[Operand]) -> bool:
        level = self.path.state.facts.get("irql")
        return level is not None and bool(level.level > callee.notes.get("irql", 99))

    def on_skip(self, callee: Summary) -> None:
        if "changes irql" in callee.notes or "unlocks" in callee.notes or not callee.complete:
            self._set(None)
        elif "irql" in callee.notes:
            self._need(callee.notes["irql"])

    def on_return(self, value: Value | None) -> None:
        path = self.path
        if path.state.facts.get("irql") != self._entry:
            path.summary.notes["changes irql"] = True
            path.summary.must_follow |= not path.root.roles
            self._raised_exits.append((path.state.copy(), path.line))
        elif "lowered" in path.state.marks:
            self._restores = True

    def on_finish(self) -> None:
        """The IRQL is raised with no lock, and lowered on some ways out but not on all."""
        path = self.path
        for path.state, path.line in self._raised_exits if self._restores else ():
            since = path.state.marks.get(("irql", path.state.facts.get("irql")))
            if since and since is path.state.marks.get("raised here"):
                path.report(
                    "irql-too-high",
                    "the IRQL is not lowered again on every path",
                    "restore",
                    since=since,
                    at=since,
                    last="the function returns at the raised IRQL",
                    confidence=doubt.by_guesses(path.state, since),
                )

    def _need(self, most: int) -> None:
        notes = self.path.summary.notes
        notes["irql"] = min(most, notes.get("irql", most))

    def _require(self, most: int, what: str, slug: str = "irql-too-high") -> None:
        path = self.path
        state = path.state
        level: Level | None = state.facts.get("irql")
        if (level is None or not level.certain) and self._current in state.known:
            return  # the code looked for itself
        if level is None or level == self._entry:
            self._need(most)
        since = state.marks.get(("irql", level))
        if (
            level is None
            or level.level <= most
            or since is None
            or ("too high", since.line) in state.marks
        ):
            return
        state.marks["too high", since.line] = True
        # Blame the function that raised the IRQL, at its call toward this point.
        at, event = None, state.history
        frames = [path.frame]
        while frames[-1].caller:
            frames.append(frames[-1].caller)
        owner = since.frame
        while owner not in frames and owner.caller:
            owner = owner.caller
        while event and owner is not path.frame and at is None:
            at, event = (
                (event if event.kind == "call" and event.frame is owner else None),
                event.before,
            )
        guesses = doubt.guesses(state, at if at and level.certain else since)
        sure = level.certain and level.level >= DISPATCH and not doubt.contradicts_itself(state)
        path.report(
            slug,
            f"{what}, but the IRQL {'is' if level.certain else 'can be'} {_name(level.level)}",
            what.split()[0],
            since=since,
            at=at,
            confidence="high"
            if sure and (at is None or guesses < 2)
            else "medium"
            if sure or not guesses
            else "low",
            cause="" if level.certain else what,  # two annotations disagree, however many calls
        )


def _name(level: int) -> str:
    return _NAMES[level] if level < len(_NAMES) else "device level"
