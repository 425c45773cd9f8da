"""The values of macros and constants, as one file of the project sees them."""

from __future__ import annotations

import functools
import re
from importlib.resources import files

from kernforge_analysis.knowledge import sdk_codes
from kernforge_source.index import Index
from kernforge_source.index.ctext import CText
from kernforge_source.index.model import WORD
from kernforge_source.preprocess.conditions import evaluate
from kernforge_source.preprocess.macros import Expander, Macro
from kernforge_source.problems import Unsupported
from kernforge_source.tree import closeness

_MAKERS = """
#define SCARD_CTL_CODE(n) CTL_CODE(FILE_DEVICE_SMARTCARD, n, METHOD_BUFFERED, FILE_ANY_ACCESS)
#define HID_CTL_CODE(n) CTL_CODE(FILE_DEVICE_KEYBOARD, n, METHOD_NEITHER, FILE_ANY_ACCESS)
"""
_CAST = re.compile(
    r"\(\s*(?:U?(?:LONG|INT|SHORT|CHAR)\d*|D?WORD|DEVICE_TYPE|u?int\w*|unsigned[ a-z]*)\s*\)"
    r"|static_cast\s*<[\w ]+>"
)
_NAME = re.compile(r"(?<![\w'])[A-Za-z_]")
_LITERAL = re.compile(r'"((?:\\.|[^"\\])*)"')
_STRING_PART = re.compile(r'L?"(?:\\.|[^"\\])*"|\w+')
_STRING_WRAPPERS = ("L", "TEXT", "_T", "__TEXT", "NDIS_STRING_CONST")
_FIRST_WORD = re.compile(r"\w+(?:\([^)]*\))? (?:[( ]|(?:ULONG|DWORD)\s*\))*(\w+)")


@functools.cache
def _kernel_macros() -> dict[str, tuple[int, str]]:
    headers = (files("kernforge_source") / "kernel" / name for name in ("20-types.h", "40-wdm.h"))
    macros = {k: v for each in headers for k, v in CText(each.read_text("utf-8")).macros.items()}
    macros |= CText(_MAKERS).macros
    return {name: (0, f"{name} {code}") for name, code in sdk_codes().items()} | macros


@functools.lru_cache(1 << 12)
def _macro(definition: str) -> Macro:
    return Macro(definition)


class Constants:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._homes: dict[str, list[str]] = {}
        for file in index.files.values():
            for name in file.macros:
                self._homes.setdefault(name, []).append(file.path)
        self._definitions: dict[tuple[str, str], str] = {}
        self.control_codes = self._control_codes()

    def __contains__(self, name: str) -> bool:
        return name in self._homes

    def _control_codes(self) -> set[str]:
        """The project's names that are built, at any remove, from CTL_CODE."""
        users: dict[str, list[str]] = {}
        for file in self._index.files.values():
            for name, (_, definition) in file.macros.items():
                if "CTL_CODE" in definition:
                    users.setdefault("CTL_CODE", []).append(name)
                elif first := _FIRST_WORD.match(definition):
                    users.setdefault(first[1], []).append(name)
        made = ["CTL_CODE"]
        for name in made:
            made += users.pop(name, ())
        return set(made[1:])

    def expand(self, text: str, path: str, *, own_only: bool = False) -> str:
        """`own_only` leaves the SDK's names as they are."""
        macros: dict[str, Macro] = {}
        pending = WORD.findall(text)
        while pending:
            name = pending.pop()
            wanted = name not in macros and (name in self._homes or not own_only)
            if wanted and (definition := self._definition(name, path)):
                macros[name] = _macro(definition)
                pending += WORD.findall(definition)
        return Expander(macros).expand(text)

    def number(self, text: str, path: str) -> int | None:
        expanded = _CAST.sub("", self.expand(text, path))
        try:
            return None if _NAME.search(expanded) else evaluate(expanded) & 0xFFFFFFFF
        except Unsupported:
            return None

    def string(self, text: str, path: str) -> str:
        """Its literals joined. A part that is only known at run time is shown as `<name>`."""
        parts = []
        for part in _STRING_PART.findall(self.expand(text, path, own_only=True)):
            if literal := _LITERAL.search(part):
                parts.append(literal[1].replace("\\\\", "\\"))
            elif part not in _STRING_WRAPPERS and not part.endswith(("STR", "STRING")):
                parts.append(f"<{part}>")
        known = any(not part.startswith("<") for part in parts)
        return "".join(parts) if known else ""

    def _definition(self, name: str, path: str) -> str:
        if (name, path) not in self._definitions:
            self._definitions[name, path] = self._nearest_definition(name, path)
        return self._definitions[name, path]

    def _nearest_definition(self, name: str, path: str) -> str:
        """In a header that the file includes; else the SDK's; else in the nearest file."""
        homes = self._homes.get(name, ())
        visible = self._index.visible(path) if homes else {}
        seen = [home for home in homes if home in visible]
        if not seen and name in _kernel_macros():
            return _kernel_macros()[name][1]
        if len(seen) == 1:
            return self._index.files[seen[0]].macros[name][1]
        home = max(seen or homes, key=lambda h: (h == path, closeness(h, path)), default=None)
        return self._index.files[home].macros[name][1] if home else ""
