"""The driver's own rights, lent to a caller: handles, files, hardware, code and the device."""

from __future__ import annotations

import re

from kernforge_scan.checker import Checker, Operand
from kernforge_scan.engine import reasoning
from kernforge_scan.engine.routines import literal
from kernforge_scan.engine.terms import (
    PRESUMED,
    UNTRUSTED,
    VAGUE,
    Term,
    Value,
    flags_of,
    symbols_in,
)
from kernforge_source.types import INT

_OBJECT_NAME, _ATTRIBUTES, _STRING_BUFFER = 16, 24, 8
_KERNEL_HANDLE, _FORCE_ACCESS_CHECK = 0x200, 0x400
_FILE_OPEN = 1
# An ACE that lets Everyone, Users, Authenticated or Interactive Users, or Anonymous write.
_OPEN_ACE = re.compile(
    r"\(A;[A-Z]*;(?:[A-Z]{2})*?(?:GA|GW|FA|FW)(?:[A-Z]{2})*;;;(WD|BU|AU|IU|AN|S-1-1-0)\)"
)


class Privileges(Checker):
    def _is_senders(self, value: Value) -> bool:
        path = self.path
        if flags_of(value) & (UNTRUSTED | PRESUMED) != UNTRUSTED:
            return False
        return not path.request.is_from_kernel() and not reasoning.is_vetted(
            path.state.known, [value]
        )

    def effect_authorizes(self) -> None:
        """It returns whether the sender holds a privilege."""
        path = self.path
        path.result = path.state.marks["privilege"] = path.unknown_result(path.call, (), (0, 1))

    def _is_privileged(self) -> bool:
        return bool(self.path.decide(self.path.state.marks.get("privilege", 0)))

    def effect_resolves_handle(self, handle: Operand, mode: Operand, type: Operand) -> None:
        path = self.path
        if not self._is_senders(handle.value):
            return
        call = path.call.name
        if path.constant(mode.value) == 0:
            message = (
                f"{call} takes the sender's handle `{handle.text}` as"
                " KernelMode, which skips the access check"
            )
            path.report(
                "user-handle-kernel-mode",
                message,
                handle.text,
                about=[handle.value],
                needs=["mode"],
            )
        if path.constant(type.value) == 0:
            message = (
                f"{call} accepts an object of any type for the sender's handle `{handle.text}`"
            )
            path.report(
                "untyped-object-reference",
                message,
                handle.text,
                about=[handle.value],
                needs=["mode"],
            )

    def effect_trusts_handle(self, handle: Operand) -> None:
        if self._is_senders(handle.value):
            message = (
                f"{self.path.call.name} uses the sender's handle"
                f" `{handle.text}` with the kernel's rights"
            )
            self.path.report(
                "user-handle-kernel-mode",
                message,
                handle.text,
                about=[handle.value],
                needs=["mode"],
            )

    def effect_opens(self, attributes: Operand, disposition: Operand | int = _FILE_OPEN) -> None:
        path, at = self.path, self.path.terms.at
        flags = path.constant(path.peek(at(attributes.value, _ATTRIBUTES), 4, (0, 0xFFFFFFFF)))
        if flags is not None and not flags & _KERNEL_HANDLE:
            message = (
                f"{path.call.name} opens a handle without OBJ_KERNEL_HANDLE,"
                " so the current process can use or replace it"
            )
            path.report(
                "missing-kernel-handle",
                message,
                path.call.name,
                confidence="medium",
                needs=["process"],
            )
        if flags is None or flags & _FORCE_ACCESS_CHECK or path.request.is_from_kernel():
            return
        name = path.peek(at(attributes.value, _OBJECT_NAME))
        text = path.peek(at(name, _STRING_BUFFER))
        chosen = (
            isinstance(text, Term) and path.flags_at(text) & UNTRUSTED and not text.flags & PRESUMED
        )
        creates = isinstance(disposition, Operand) and path.constant(disposition.value) not in (
            None,
            _FILE_OPEN,
        )
        what = "a name that the sender chooses" if chosen else "a file for the sender, creating it,"
        if chosen or creates:
            path.report(
                "missing-force-access-check",
                f"{path.call.name} opens {what} without OBJ_FORCE_ACCESS_CHECK",
                path.call.name,
                about=[text],
                confidence="high" if chosen else "medium",
                needs=["mode"] if chosen else ["mode", "repeats"],
            )

    def effect_opens_process(self, attributes: Operand, client: Operand) -> None:
        path = self.path
        flags = path.constant(
            path.peek(path.terms.at(attributes.value, _ATTRIBUTES), 4, (0, 0xFFFFFFFF))
        )
        process = path.peek(client.value)
        unchecked = flags is not None and not flags & _FORCE_ACCESS_CHECK
        if unchecked and self._is_senders(process) and not self._is_privileged():
            message = (
                f"{path.call.name} opens a process that the sender"
                " chooses without OBJ_FORCE_ACCESS_CHECK"
            )
            path.report(
                "missing-force-access-check",
                message,
                path.call.name,
                about=[process],
                needs=["mode"],
            )

    def effect_looks_up(self, id: Operand, output: Operand) -> None:
        if self._is_senders(id.value):
            self.path.state.marks["chosen by", self.path.peek(output.value)] = id

    def effect_opens_object(self, operand: Operand, attributes: Operand, mode: Operand) -> None:
        path = self.path
        id = path.state.marks.get(("chosen by", operand.value))
        flags = path.constant(attributes.value)
        unchecked = flags is not None and not flags & _FORCE_ACCESS_CHECK
        if (
            id
            and unchecked
            and path.constant(mode.value) == 0
            and self._is_unlimited(id.value, operand.value)
        ):
            path.report(
                "missing-force-access-check",
                f"{path.call.name} opens a process that the sender chooses"
                " as KernelMode, which skips the access check",
                path.call.name,
                about=[id.value, operand.value],
                confidence="medium",
                needs=["mode"],
            )

    def _is_unlimited(self, *values: Value) -> bool:
        """Whether the path has compared none of them with a variable, nor had one looked at."""
        if self._is_privileged():
            return False
        known = self.path.state.known
        compared = set(symbols_in(*(test for test in known if test.args)))
        return compared.isdisjoint(symbols_in(*values)) and not reasoning.is_vetted(known, values)

    def effect_is_of_type(self, output: Operand, type: Operand) -> None:
        if name := _object_type(type.value):
            self.path.state.marks["type", self.path.peek(output.value)] = name

    def effect_expects(self, operand: Operand, type: str) -> None:
        path, value = self.path, operand.value
        actual = path.state.marks.get(("type", value)) or self._tested_type(value)
        if actual and actual != type:
            message = (
                f"{path.call.name} needs an object of {type}, but `{operand.text}` is of {actual}"
            )
            path.report("wrong-object-type", message, operand.text, about=[value])

    def _tested_type(self, value: Value) -> str:
        """The type that an object callback has found its `Object` to have."""
        holder = value.parent if isinstance(value, Term) else None
        for test, (truth, _, _) in self.path.state.known.items() if holder else ():
            if (
                test.op == "=="
                and truth
                and any(each.parent is holder for each in symbols_in(test))
            ):
                return next(filter(None, map(_object_type, test.args)), "")
        return ""

    def effect_privileged(self, what: str, operand: Operand, indirect: int = 0) -> None:
        path = self.path
        value = path.peek(operand.value) if indirect else operand.value
        if indirect and not flags_of(value) & UNTRUSTED:
            value = path.peek(operand.value, 4, (0, 0xFFFFFFFF))
        if not isinstance(value, Term) or not self._is_senders(value) or value.op == "at":
            return
        low, high = path.limits(value)
        if (
            high - low >= 0xFFFF
            and self._is_unlimited(value)
            and high >= min(value.high, INT.range[1])
        ):
            message = (
                f"the sender chooses {what} for {path.call.name}, with no limit: `{operand.text}`"
            )
            path.report(
                "user-controlled-hardware", message, operand.text, about=[value], needs=["mode"]
            )

    def on_use(self, value: Term, how: str, text: str) -> None:
        if (
            how == "target"
            and not value.args
            and not value.flags & VAGUE
            and self._is_senders(value)
        ):
            message = (
                f"`{text or value.name}` is called, but holds a"
                f" value from the sender, `{value.name}`"
            )
            self.path.report("user-controlled-call", message, text, about=[value], needs=["mode"])

    def effect_secures_device(self, sddl: Operand) -> None:
        path = self.path
        text = literal(path.peek(path.terms.at(sddl.value, _STRING_BUFFER)))
        if text and (ace := _OPEN_ACE.search(text.source)):
            message = f"the device's security descriptor lets any user write to it: `{ace[0]}`"
            path.report("device-open-to-everyone", message, "SDDL", confidence="medium")
        elif re.search(r"SDDL_DEVOBJ_\w*WORLD_RW", sddl.text):
            message = f"`{sddl.text.lstrip('&')}` lets any user write to the device"
            path.report("device-open-to-everyone", message, "SDDL", confidence="low")

    def effect_creates_device(self, name: Operand) -> None:
        if self.path.decide(name.value) is not False:
            message = (
                f"{self.path.call.name} gives a named device the"
                " default security, which admits any user"
            )
            self.path.report("device-open-to-everyone", message, name.text, confidence="low")


def _object_type(value: Value) -> str:
    """The name of the kernel's variable, for a value such as `*PsProcessType`."""
    pointer = value.parent if isinstance(value, Term) else None
    variable = pointer.parent if pointer else None
    return variable.name if variable and variable.name.endswith("Type") else ""
