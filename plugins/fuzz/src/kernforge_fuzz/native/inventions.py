"""Makes up a declaration for a name that no header has, from the way that the code uses it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice
from typing import TypeAlias

from kernforge_fuzz.model import StandIn
from kernforge_fuzz.native.prelude import open_declaration, prelude
from kernforge_fuzz.native.units import Unit

_MAX_USES = 2000
_STEP = r"(?:\s*\[[^\[\]]*\])?\s*(?:\.|->)\s*\w+"
_ACCESS = re.compile(rf"(?<![\w$])(?=(\w+)((?:{_STEP})+\s*\[?))")
_MEMBER = re.compile(r"(\w+)\s*(\[[^\[\]]*\]?)?\s*(\.|->)?")
_NOT_A_POINTER = re.compile(
    r"P(?:OWER|ORT|NP|CI|ROC|ROP|RO[TV]|AR[AT]|ACK|AGE|ATH|OOL|HYS|IPE|O_|EP_|S_)"
)
_GUID = re.compile(r"GUID_|\w*_GUID$|IID_|CLSID_|DEVPKEY_|FWPM_(?:LAYER|CONDITION|SUBLAYER)_|SDDL_")

# name -> (is an array, is a pointer, its own members)
Members: TypeAlias = "dict[str, tuple[bool, bool, Members]]"


class Inventor:
    """One name gets one declaration, so that all units agree on sizes and values."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self.stand_ins: dict[str, StandIn] = {}
        self.values: dict[str, int] = {}
        self._text = "\n".join(unit.code.masked for unit in units)
        self._accesses: dict[str, set[str]] | None = None
        self._types: dict[str, str] = {}

    def declare(self, unit: Unit, name: str, is_type: bool) -> None:
        text = _around(name, unit.code.masked)
        if is_type or _used_as_type(name, text):
            self._declare_type(unit, name)
        elif name in unit.code.called:  # listed if the linker finds no definition
            result = prelude(unit.cpp).return_types.get(name, "kf_any")
            unit.declarations[name] = open_declaration(name, result, unit.cpp)
        elif _GUID.match(name) or re.search(rf"[(,=]\s*&\s*{name}\b", text):
            unit.declarations[name] = f"static GUID {name} = {{{self._value(name)}}};"
            self.stand_ins[name] = StandIn(name, "variable", "wdk-macro")
        else:
            value = self._value(name)
            unit.declarations[name] = f"#define {name} ((int){value:#x})"
            self.stand_ins[name] = StandIn(name, "constant", "wdk-macro", f"{value:#x}")

    def _value(self, name: str) -> int:
        number = len(self.values)
        if "STATUS_" in name[:12]:
            return self.values.setdefault(name, 0xC0FF0000 + number)
        control = name.startswith(("IOCTL_", "FSCTL_", "OID_"))
        return self.values.setdefault(name, 0xFF0000 + 4 * number if control else 0x40 + number)

    def _declare_type(self, unit: Unit, name: str) -> None:
        pointer = name[0] == "P" and not _NOT_A_POINTER.match(name)
        base = name[1:] if pointer else name
        self.stand_ins[name] = StandIn(name, "type", "wdk-macro", "its layout is made up")
        if pointer and re.search(rf"[\s,]{base}[,;]", prelude(unit.cpp).text):
            unit.declarations[name] = f"typedef {base} *{name};"
            del self.stand_ins[name]
            return
        if base not in self._types:
            members = self._members(base)
            self._types[base] = _record(members) if members else "unsigned long"
        unit.declarations.setdefault(f"kf_{base}", f"typedef {self._types[base]} kf_{base};")
        unit.declarations[name] = f"typedef kf_{base} {'*' * pointer}{name};"

    def _members(self, base: str) -> Members:
        if self._accesses is None:
            self._accesses = {}
            for variable, path in _ACCESS.findall(self._text):
                self._accesses.setdefault(variable, set()).add(path)
        text = _around(base, self._text)
        declared = re.findall(rf"\bP?{base}\b[\s*]+(\w+(?:\s*,\s*\w+(?=\s*[,;]))*)", text)
        variables = {name for names in declared for name in re.findall(r"\w+", names)}
        paths = {path for name in variables for path in self._accesses.get(name, ())}
        paths |= set(re.findall(rf"\(\s*P?{base}[\s*]*\)[^;()]*\)((?:{_STEP})+\s*\[?)", text))
        paths |= {f".{each}" for each in re.findall(rf"offsetof\(\s*{base}\s*,([\w\s.]+)", text)}
        members: Members = {}
        for path in sorted(paths):
            level = members
            for member, index, access in _MEMBER.findall(re.sub(r"^\s*\[[^\]]*\]", "", path)):
                array, pointer, inner = level.get(member, (False, False, {}))
                level[member] = (array or bool(index), pointer or access == "->", inner)
                level = inner
        return members


def _record(members: Members) -> str:
    fields = (
        f"{_record(inner) if inner else 'unsigned long'} {'*' * pointer}{name}{'[32]' * array};"
        for name, (array, pointer, inner) in members.items()
    )
    return f"struct {{ {' '.join(fields)} }}"


def _used_as_type(name: str, text: str) -> bool:
    forms = (
        rf"\b{name}\s+[A-Za-z_]",
        rf"(?:[;{{}}]|\bconst|\bstatic)\s*{name}\s*\*",
        rf"\b{name}\s*\*[\s*]*[),]",
        rf"[=(,)]\s*\(\s*{name}\s*\)\s*[\w(]",
        rf"(?:sizeof|offsetof|__alignof)\s*\(\s*{name}\s*[),]",
    )
    return bool(re.search("|".join(forms), text))


def _around(name: str, text: str) -> str:
    """The surroundings of a name's uses, which are far quicker to search than the whole text."""
    uses = islice(re.finditer(name, text), _MAX_USES)
    return "\n@\n".join(text[max(0, use.start() - 40) : use.end() + 160] for use in uses)
