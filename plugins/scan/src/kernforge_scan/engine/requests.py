"""Where trust starts: the request that the root is handling, and what its sender chooses.

WDM, KMDF, filter manager and NDIS requests all map onto the same few symbols.
"""

from __future__ import annotations

from kernforge_scan.engine.machine import Machine
from kernforge_scan.engine.terms import (
    FETCHED,
    INHERITED,
    STORED,
    UNKNOWN,
    UNTRUSTED,
    Region,
    Term,
    symbols_in,
)
from kernforge_source.types import ANY_WORD, Range

SENT = UNTRUSTED | INHERITED
LENGTHS = ("input_length", "output_length", "length")

_ULONG: Range = (0, 0xFFFFFFFF)
_VALUES: dict[str, tuple[str, Range, int]] = {
    "code": ("IoControlCode", _ULONG, SENT),
    "input_length": ("InputBufferLength", _ULONG, SENT),
    "output_length": ("OutputBufferLength", _ULONG, SENT),
    "length": ("Length", _ULONG, SENT),
    "user_input": ("InputBuffer", ANY_WORD, SENT),
    "user_output": ("OutputBuffer", ANY_WORD, SENT),
    "mode": ("RequestorMode", (0, 1), 0),
    "major": ("MajorFunction", (0, 0xFF), 0),
    "mdl": ("Irp->MdlAddress", ANY_WORD, 0),
}
# name, size, how much of it is input
_BUFFERS = {
    "system_buffer": ("the system buffer", "output_length", "input_length"),
    "method_buffer": ("the information buffer", "output_length", "input_length"),
    "information_buffer": ("the information buffer", "length", None),
    "event_data": ("the event's data", "length", None),
    "input_buffer": ("the input buffer", "input_length", None),
    "output_buffer": ("the output buffer", "output_length", None),
    "mapped_buffer": ("the mapped buffer", "output_length", None),
}
_ALWAYS_SIZED = {
    "information_buffer",
    "method_buffer",
    "event_data",
    "input_buffer",
    "output_buffer",
}
_USER_MAJORS = (3, 4, 13, 14)
_KERNEL_MAJORS = (15, 22, 23, 27)


class Request:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self.parts: dict[str, Term] = {}
        self.inner_parts: dict[str, Term] = {}
        roles = machine.root.roles
        # A read or a write has one length, whichever way it is asked for.
        self._one_length = bool(roles) and all(role.endswith(("read", "write")) for role in roles)
        self.from_kernel = bool(roles) and all(role.trusted for role in machine.roles)
        function = machine.function
        kinds = [each.type for each in function.variables[: function.parameters]]
        self.parameters = [
            n for n, kind in enumerate(kinds) if kind in machine.models.request_types
        ]

    def part(self, name: str) -> Term:
        if self._one_length and name in LENGTHS:
            name = "length"
        if name not in self.parts:
            terms = self._machine.terms
            if name in _VALUES:
                term = terms.symbol(name, *_VALUES[name])
            else:
                label, size, readable = _BUFFERS[name]
                contents = SENT | FETCHED if name == "mapped_buffer" else SENT
                held = self.part(readable) if readable else None
                term = terms.object(
                    name, Region("request", label, self.part(size), contents, held, name)
                )
            term.source = name
            self.parts[name] = term
        return self.parts[name]

    def parameter(self, meaning: str) -> Term:
        """A part that arrives as a parameter, with what the system has already made sure of."""
        state = self._machine.state
        if meaning == "nonzero_length":  # KMDF completes empty transfers itself, by default
            state.known[self.part("length")] = (1, _ULONG[1], ())
            return self.part("length")
        if meaning.startswith("probed_"):
            direction = meaning.removeprefix("probed_")
            pointer = self.part(f"user_{direction}")
            state.facts["probed", pointer] = (self.part(f"{direction}_length"),)
            return pointer
        return self.part(meaning)

    def owns(self, holder: Term | None) -> bool:
        """Whether a pointer to a request, or into one, means the one being handled."""
        if holder is None or self.from_kernel:
            return False
        if holder.source == "request":
            return True
        if self.parameters or self._machine.root.roles:
            return holder.parameter in self.parameters and not holder.loads
        return holder.parameter >= 0 and holder.loads <= 1

    def read(self, meaning: str, holder: Term, field: str, text: str, limits: Range) -> Term | None:
        """The value of a member that `data/requests.toml` lists, if it is special here."""
        machine = self._machine
        if meaning == "borrowed":
            term = machine.terms.symbol((field, holder), text)
            term.source, term.region = meaning, Region("data", text, None, UNTRUSTED | STORED)
            return term
        if meaning in ("sent", "stored"):
            if meaning == "sent" and self.from_kernel:
                return None
            size = holder.region.size if holder.region else None
            if meaning == "stored" and isinstance(size, int):
                limits = (0, max(0, size - 12))
            flags = UNTRUSTED | STORED | (INHERITED if holder.parameter >= 0 else 0)
            term = machine.terms.symbol((field, holder), text, limits, flags)
            term.parent, term.source = holder, meaning
            return term
        if not (self.owns(holder) or (field.startswith("WDF_") and not self.from_kernel)):
            return None
        if meaning == "request":
            return self.inner(field)
        machine.summary.reads_request |= meaning != "major"
        part = self.part(meaning)
        if meaning.startswith("user_"):
            part.name = text
        return part

    def inner(self, name: str) -> Term:
        """A pointer from the request to another part of itself, such as its stack location."""
        term = self._machine.terms.object(name, Region("data", name, None, UNKNOWN))
        term.source = "request"
        self.inner_parts[name] = term
        return term

    def part_of(self, symbol: Term) -> str:
        """The part of the request that a value is, or was read from; else `arguments`."""
        while symbol.source not in self.parts and symbol.parent is not None:
            symbol = symbol.parent
        return symbol.source if symbol.source in self.parts else "arguments"

    def constrained(self, name: str) -> bool:
        """Whether the path has tested this part of the request."""
        part = self.parts.get(name)
        known = self._machine.state.known
        return part is not None and any(
            part is symbol or part is symbol.parent for symbol in symbols_in(*known)
        )

    def value(self, name: str) -> int | None:
        return self._machine.constant(self.parts[name]) if name in self.parts else None

    def is_from_kernel(self) -> bool:
        """Whether, on this path, only kernel code can have sent the request."""
        return self.from_kernel or self.value("mode") == 0 or self.value("major") in _KERNEL_MAJORS

    def is_sized(self) -> bool | None:
        """Whether the driver, not the I/O manager, must check the buffer lengths."""
        machine = self._machine
        major = self.value("major")
        if self.parts.keys() & _ALWAYS_SIZED:
            return True
        if major is not None:
            return major in _USER_MAJORS[2:] or (major in _USER_MAJORS and self._one_length)
        if self.constrained("code"):
            return True
        if "length" in self.parts and not self._one_length:
            return False  # it reads the length of some other kind of request
        if not machine.roles:
            return None
        return all(role.sized for role in machine.roles)
