"""A request must be completed, passed on or kept, and is out of bounds afterwards."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from kernforge_scan.checker import Checker, Operand
from kernforge_scan.checkers import doubt
from kernforge_scan.checkers.lifetimes import FORWARDED, Life
from kernforge_scan.checkers.locks import Held
from kernforge_scan.engine.state import State
from kernforge_scan.engine.terms import Term, Value
from kernforge_source import ir

if TYPE_CHECKING:
    from kernforge_scan.engine.explorer import Explorer

_PENDING = 0x103
_HELD = Life("held", "request")


class Completion(Checker):
    """`Lifetimes` reports the use of what is marked as released here."""

    def __init__(self, path: Explorer) -> None:
        super().__init__(path)
        self._request: Term | None = None
        self._owned = False
        self._unfinished: list[tuple[State, int]] = []
        self._finished = False

    def on_enter(self) -> None:
        path = self.path
        if not path.request.parameters:
            return
        self._request = path.parameters[path.request.parameters[0]]
        self._owned = {role.owns for role in path.roles} == {"request"}
        if self._owned:
            path.state.facts[self._request] = _HELD

    def effect_completes(self, request: Operand, **_: Any) -> None:
        state = self.path.state
        state.marks["settled"] = True
        if ("released", request.value) in state.marks:
            self._release_parts(request, "request")

    def _release_parts(self, request: Operand, kind: str) -> None:
        """Its buffers and its stack location go with it."""
        path = self.path
        if request.value is not self._request or len(path.request.parameters) > 1:
            return
        for part in (*path.request.parts.values(), *path.request.inner_parts.values()):
            if part.region is not None:
                path.state.facts[part] = Life("released", kind)
                path.state.marks["released", part] = path.state.marks["released", request.value]

    def effect_skips(self, request: Operand) -> None:
        self.path.state.marks["skipped", request.value] = True

    def effect_awaits(self, request: Operand) -> None:
        """A completion routine may give the request back."""
        self.path.state.marks.pop(("skipped", request.value), None)

    def effect_forwards(self, request: Operand) -> None:
        path = self.path
        if isinstance(request.value, Term) and ("skipped", request.value) in path.state.marks:
            path.state.facts[request.value] = Life("released", FORWARDED)
            text = f"{path.call.name} passes `{request.text}` on, with no completion routine"
            path.state.marks["released", request.value] = path.note(text, request.value)
            self._release_parts(request, FORWARDED)

    def effect_wakes_sender(self, request: Operand) -> None:
        """Completion routines run at once, and may send the driver another request."""
        path = self.path
        for key in path.state.facts:
            if isinstance(key, Held) and key.kind.endswith("spin_lock"):
                since, name = path.state.marks[key]
                doubtful = doubt.guesses(path.state, since) > 2 or doubt.contradicts_itself(
                    path.state
                )
                path.report(
                    "irp-completed-under-lock",
                    f"`{request.text}` is completed while {name} is held",
                    name,
                    since=since,
                    confidence="low" if doubtful else "medium",
                    once=since.line,
                )

    def effect_keeps(self, *_: Any) -> None:
        """The request may now be marked as pending, unless it only went on the driver's list."""
        if not self.path.call.name.endswith("List"):
            self.path.state.marks["settled"] = True

    def on_call(self, call: ir.Call, operands: Sequence[Operand], followed: bool) -> None:
        unseen = not followed and self.path.models.routine(call.name) is None
        if unseen and not call.name.startswith(("Ke", "Ex", "Rtl")):
            self.path.state.marks["settled"] = True

    def on_store(self, base: Term, offset: Value, value: Value, step: ir.Store) -> None:
        if step.field.endswith(".Control"):  # IoMarkIrpPending, written out
            self.path.state.marks["settled"] = True

    def on_return(self, value: Value | None) -> None:
        path = self.path
        if not self._owned:
            return
        if path.state.facts.get(self._request) == _HELD:
            # A helper that said STATUS_PENDING has taken it over, whether or not we saw how.
            if not any(entry[:2] == (_PENDING, _PENDING) for entry in path.state.known.values()):
                self._unfinished.append((path.state.copy(), path.line))
            return
        self._finished = True
        if value == _PENDING and "settled" not in path.state.marks:
            path.report(
                "irp-pending-not-marked",
                "STATUS_PENDING is returned for a request that IoMarkIrpPending has not marked",
                "pending",
                since=next(iter(path.state.events()), None),
                confidence="low" if doubt.contradicts_itself(path.state) else "medium",
                once="pending",
            )

    def on_finish(self) -> None:
        path = self.path
        if self._finished and self._unfinished:
            path.state, path.line = min(
                self._unfinished, key=lambda each: doubt.guesses(each[0], None)
            )
            path.report(
                "irp-never-completed",
                "the request is neither completed, passed on nor"
                " kept on this path, so its sender hangs",
                "request",
                since=next(iter(path.state.events()), None),
                confidence="low" if doubt.guesses(path.state, None) > 1 else "high",
            )
