"""Object callbacks that filter handles wrongly, and notify routines that outlive what they use."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kernforge_scan.checker import Checker, Operand
from kernforge_scan.engine.machine import Frame
from kernforge_scan.engine.state import State
from kernforge_scan.engine.summaries import Summary
from kernforge_scan.engine.terms import Term, Value, symbols_in
from kernforge_source import ir

if TYPE_CHECKING:
    from kernforge_scan.engine.explorer import Explorer

_OBJECTS = "object-callback-handle-access"
_NOTIFY = "process-notify-lifetime-race"
_CREATE = 1
_OPERATION, _FLAGS = 0, 4  # offsets in OB_PRE_OPERATION_INFORMATION
_ULONG = (0, 0xFFFFFFFF)


class ObjectCallbacks(Checker):
    def __init__(self, path: Explorer) -> None:
        super().__init__(path)
        self._only_on_create: tuple[State, int, Frame] | None = None
        self._on_duplicate = False

    def on_store(self, base: Term, offset: Value, value: Value, step: ir.Store) -> None:
        path = self.path
        if "object-callback" not in path.root.roles or len(path.parameters) != 2:
            return
        information = path.parameters[1]
        if base.parent is not information:
            return
        if step.field.endswith(".OriginalDesiredAccess"):
            message = "the system ignores OriginalDesiredAccess: only DesiredAccess removes rights"
            path.report(_OBJECTS, message, step.text)
            return
        if (isinstance(value, Term) and value.op == "|") or (
            isinstance(value, int) and value and "Access" in step.text
        ):
            message = f"`{step.text}` gains rights that the caller did not ask for"
            path.report(
                _OBJECTS, message, "adds", confidence="high" if isinstance(value, Term) else "low"
            )
        operation = path.peek(path.terms.at(information, _OPERATION), 4, _ULONG)
        if path.constant(operation) == _CREATE:
            self._only_on_create = (path.state.copy(), path.line, path.frame)
        else:
            self._on_duplicate = True
        tested = symbols_in(*path.state.known)
        if not any(each.parent is information and each.offset == _FLAGS for each in tested):
            message = (
                "rights are removed without a test of KernelHandle,"
                " so also from the kernel's own handles"
            )
            path.report(_OBJECTS, message, "KernelHandle", confidence="low")

    def on_finish(self) -> None:
        path = self.path
        if (
            self._only_on_create
            and not self._on_duplicate
            and not _has_a_case_for_duplicates(path.function)
        ):
            path.state, path.line, path.frame = self._only_on_create
            message = "rights are removed when a handle is created, but not when one is duplicated"
            path.report(
                _OBJECTS,
                message,
                "duplicate",
                since=next(iter(path.state.events()), None),
                confidence="medium",
            )


def _has_a_case_for_duplicates(function: ir.Function) -> bool:
    """Its path ends up the same as the one for creation, and so may not have been explored."""
    switches = (
        each.terminator for each in function.blocks if isinstance(each.terminator, ir.Switch)
    )
    return any("HANDLE_DUPLICATE" in case.text for switch in switches for case in switch.cases)


class NotifyRoutines(Checker):
    def on_enter(self) -> None:
        if "unload" in self.path.root.roles:
            self.path.summary.provides.add("unload")

    def effect_registers(self, kind: str, removes: Operand | int = 0) -> None:
        path = self.path
        removing = path.decide(removes.value if isinstance(removes, Operand) else removes)
        word = f"removes {kind}"
        if removing is not False:
            path.summary.provides.add(word)
            path.state.facts.pop(("registered", kind), None)
            return
        path.state.facts["registered", kind] = True
        path.state.marks["registered", kind] = path.note(f"{path.call.name} registers the callback")
        message = (
            f"the {kind} is never removed, so the system calls into the driver after it unloads"
        )
        path.report(_NOTIFY, message, kind, only_if="unload", unless=word)

    def on_skip(self, callee: Summary) -> None:
        """Unfollowed code may remove it."""
        facts = self.path.state.facts
        for key in [key for key in facts if isinstance(key, tuple) and key[0] == "registered"]:
            del facts[key]

    def on_return(self, value: Value | None) -> None:
        path = self.path
        if "driver-entry" not in path.root.roles or value is None or path.limits(value)[1] >= 0:
            return
        for key in path.state.facts:
            if isinstance(key, tuple) and key[0] == "registered":
                since = path.state.marks[key]
                message = (
                    f"DriverEntry can fail with the {key[1]} still"
                    " registered; the driver is then unloaded"
                )
                path.report(
                    _NOTIFY,
                    message,
                    f"failure {key[1]}",
                    since=since,
                    at=since,
                    last="DriverEntry fails",
                )

    def on_store(self, base: Term, offset: Value, value: Value, step: ir.Store) -> None:
        if isinstance(value, Term) and step.size == 8 and not value.args:
            holder = value.parent if value.offset == 8 else None  # the Buffer of a UNICODE_STRING
            if "borrowed" in (value.source, holder and holder.source):
                self._report_kept(value.name, step.text)

    def on_copy(self, target: Operand, source: Operand, size: Value) -> None:
        base = self.path.terms.split(target.value)[0]
        local = base is not None and base.region is not None and base.region.kind == "stack"
        if isinstance(source.value, Term) and source.value.source == "borrowed" and not local:
            self._report_kept(source.value.name, target.text)

    def _report_kept(self, name: str, place: str) -> None:
        message = f"`{name}` is valid only during the callback, but is kept in `{place}`"
        self.path.report(_NOTIFY, message, place)
