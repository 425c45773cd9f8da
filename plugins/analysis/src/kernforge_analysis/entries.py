"""Entry points: the functions that the system, a framework or a remote party calls."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from kernforge_analysis.knowledge import roles_by, roles_that_are
from kernforge_analysis.model import Cite, Entry, Ioctl, Rpc
from kernforge_analysis.project import Project
from kernforge_analysis.reading.slots import Slot, slots
from kernforge_source.index.ctext import CText

_MAJOR = re.compile(r"MajorFunction\[(.*)\]")
_CALLBACK_SLOT = re.compile(r"[#@]|^Evt|^EVT_|(?i:handler|callback|routine|notify|^hw|^fastio|fn$)")


class Entries:
    """`by_function` has each entry point's roles, the best evidence for each."""

    def __init__(self, project: Project, ioctls: Sequence[Ioctl], rpcs: Sequence[Rpc]) -> None:
        self._project = project
        self.by_function: dict[int, list[Entry]] = {}
        found = [(path, slot) for path, facts in project.facts.items() for slot in facts.slots]
        for path, slot in found:
            if not slot.declared:
                self._registered(path, slot)
        for path, slot in found:
            if slot.declared:
                self._declared(path, slot)
        self._named()
        for ioctl in ioctls:
            self._at(Cite(ioctl.handler_file, ioctl.handler_line), "ioctl-handler")
        for rpc in rpcs:
            if rpc.implementation:
                self._at(
                    rpc.implementation, "server-rpc" if rpc.direction == "Server" else "client-rpc"
                )
        for number, calls in project.notable.items():
            if "input" in calls:
                name, line = calls["input"]
                at = project.cite_line(project.symbols[number].file, line, name)
                self._add(number, "reads-input", name, at)

    def all(self) -> tuple[Entry, ...]:
        return tuple(entry for _, entries in sorted(self.by_function.items()) for entry in entries)

    def roles(self, number: int) -> str:
        return ", ".join(dict.fromkeys(each.role for each in self.by_function.get(number, ())))

    def that_are(self, trait: str) -> dict[int, str]:
        """The entry points with a role that has this trait of roles.toml, each with that role."""
        wanted = roles_that_are(trait)
        return {
            number: entry.role
            for number, entries in sorted(self.by_function.items())
            for entry in reversed(entries)
            if entry.role in wanted
        }

    def _add(self, number: int, role: str, slot: str = "", registered: Cite | None = None) -> None:
        entries = self.by_function.setdefault(number, [])
        if role != "callback":
            entries[:] = [entry for entry in entries if entry.role != "callback"]
        elif any(entry.role != "callback" for entry in entries):
            return
        if not any(entry.role == role and slot in (entry.slot, "") for entry in entries):
            entries.append(Entry(role, self._project.cite(number), slot, registered))

    def _at(self, place: Cite, role: str) -> None:
        number = self._project.index.function_at(place.file, place.line)
        if number is not None and not self._has_role(number):
            self._add(number, role)

    def _has_role(self, number: int) -> bool:
        return any(entry.role != "callback" for entry in self.by_function.get(number, ()))

    def _registered(self, path: str, slot: Slot) -> None:
        project = self._project
        number = project.resolve(slot.function, path, project.index.function_at(path, slot.line))
        if number is None:
            return
        at = project.cite_line(path, slot.line, slot.function)
        c_family = project.index.files[path].language in ("c", "cpp")
        for name in self._through_macros(path, slot):
            roles = self._roles(path, name)
            row = f" {slot.context}" if "@" in name and slot.context.startswith("IRP_") else ""
            for role in roles or (
                ("callback",) if c_family and _CALLBACK_SLOT.search(name) else ()
            ):
                self._add(number, role, name + row, at)

    def _through_macros(self, path: str, slot: Slot) -> Iterator[str]:
        """A project's own macro may stand for the assignment or call that registers."""
        constants = self._project.constants
        inner: list[Slot] = []
        if "#" in slot.slot and slot.slot.partition("#")[0] in constants:
            expanded = CText(constants.expand(slot.context, path, own_only=True) + ";")
            inner = list(slots(expanded, [slot.function]))
        return (each.slot for each in inner or [slot])

    def _roles(self, path: str, slot: str) -> tuple[str, ...]:
        marks = roles_by("marks")
        if major := _MAJOR.fullmatch(slot):
            number = self._project.constants.number(major[1], path)
            return marks(f"MajorFunction[{number}]") or ("dispatch",)
        return marks(slot)

    def _declared(self, path: str, slot: Slot) -> None:
        index = self._project.index
        number = index.resolve(slot.function, path)
        number = index.resolve(f".{slot.function}", path) if number is None else number
        if number is not None and not self._has_role(number):
            at = self._project.cite_line(path, slot.line, slot.function)
            roles = roles_by("marks")(slot.slot) or roles_by("declared")(slot.slot)
            if roles or number not in self.by_function:
                self._add(number, roles[0] if roles else "callback", slot.slot, at)

    def _named(self) -> None:
        names = roles_by("names")
        for number, symbol in enumerate(self._project.symbols):
            if symbol.kind == "function":
                short = symbol.short_name
                for role in names(short if short == symbol.name else f".{short}"):
                    self._add(number, role)
