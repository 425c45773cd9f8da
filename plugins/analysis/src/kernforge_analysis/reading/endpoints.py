"""Calls that create something for other processes to open or listen to."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from kernforge_source.index.ctext import CText

MOST_ENDPOINTS = 100  # in one file

# Routine -> its kind, and which arguments hold the name and the ACL.
ROUTINES: dict[str, tuple[str, int | None, int | None]] = {
    "IoCreateDevice": ("device", 2, None),
    "IoCreateDeviceSecure": ("device", 2, 6),
    "WdmlibIoCreateDeviceSecure": ("device", 2, 6),
    "WdfDeviceInitAssignName": ("device", 1, None),
    "WdfControlDeviceInitAllocate": ("acl", None, 1),
    "WdfDeviceInitAssignSDDLString": ("acl", None, 1),
    "FltBuildDefaultSecurityDescriptor": ("acl", None, None),
    "ConvertStringSecurityDescriptorToSecurityDescriptor": ("acl", None, 0),
    "ConvertStringSecurityDescriptorToSecurityDescriptorW": ("acl", None, 0),
    "NdisRegisterDeviceEx": ("device", None, None),
    "IoCreateSymbolicLink": ("link", 0, None),
    "WdfDeviceCreateSymbolicLink": ("link", 1, None),
    "IoRegisterDeviceInterface": ("interface", 1, None),
    "WdfDeviceCreateDeviceInterface": ("interface", 1, None),
    "FltCreateCommunicationPort": ("filter port", 2, None),
    "CreateNamedPipe": ("pipe", 0, None),
    "CreateNamedPipeA": ("pipe", 0, None),
    "CreateNamedPipeW": ("pipe", 0, None),
}
_CREATION = re.compile(rf"\b({'|'.join(ROUTINES)})\s*\(")
_SETTER = re.compile(
    r"\b(?:(?:Rtl|Ndis)Init\w*String(?:Ex)?|DECLARE_\w*CONST_UNICODE_STRING|InitializeObjectAttributes"
    r"|Rtl\w*Printf\w*|RtlAppendUnicode\w+|RtlCopyUnicodeString|swprintf\w*)\s*\("
)
_PROVIDER = re.compile(
    r"\b(TRACELOGGING_DEFINE_PROVIDER|WPP_DEFINE_CONTROL_GUID|EtwRegister|EventRegister\w*)\s*\("
)
_EVENT_SOURCE = re.compile(
    r'\[EventSource\s*\(\s*Name\s*=\s*"([^"]*)"(?:\s*,\s*Guid\s*=\s*"([^"]*)")?'
)
_COMPUTED = re.compile(r'(?!RTL_|NDIS_STRING_CONST|TEXT|_T\b)[^"]*\w\s*\([^"]*$')
_VARIABLE = re.compile(r"(?:\([\w\s*]+\)|[\s&*(])*+(?:\w+(?:->|\.))*(\w+)[\s)]*")


class Endpoint(NamedTuple):
    """`name` and `acl` are C expressions, followed back through the file's variables."""

    kind: str
    routine: str
    name: str
    acl: tuple[str, ...]
    line: int


class Trace(NamedTuple):
    kind: str
    name: str
    guid: str
    line: int
    routine: str


def endpoints(text: CText) -> Iterator[Endpoint]:
    for call in islice(_CREATION.finditer(text.bare), MOST_ENDPOINTS):
        kind, *positions = ROUTINES[call[1]]
        arguments = text.arguments(call.end() - 1)[0]
        name, acl = ("".join(arguments[n : n + 1]) if n is not None else "" for n in positions)
        if call[1] == "NdisRegisterDeviceEx":
            name, acl = (
                _assigned(text, m, call.start()) for m in ("DeviceName", "DefaultSDDLString")
            )
        choices = re.split(r"[?:]", acl)[-2:] if "?" in acl and '"' not in acl else [acl]
        acls = tuple(v for each in choices if each for v in _alternatives(text, each, call.start()))
        yield Endpoint(
            kind, call[1], _value(text, name, call.start()), acls, text.line(call.start())
        )


def _alternatives(text: CText, expression: str, before: int) -> list[str]:
    """An ACL may be set in several branches, and the loosest of them matters."""
    word = _VARIABLE.fullmatch(expression)
    given = _assignments(text, word[1], before) if word else []
    values = (_value(text, each, before) for each in (given if len(given) > 1 else [expression]))
    return list(dict.fromkeys(values))


def _assigned(text: CText, name: str, before: int) -> str:
    return "".join(_assignments(text, name, before)[-1:])


def _assignments(text: CText, name: str, before: int) -> list[str]:
    pattern = re.compile(rf"\b{name}\s*(?:\[\w*\]\s*)?=(?!=)([^;]*);")
    found = [match.span(1) for match in pattern.finditer(text.bare, 0, before)]
    return [" ".join(text.code[start:end].split()) for start, end in found]


def _value(text: CText, expression: str, before: int, depth: int = 0) -> str:
    """What the variable in `expression` was last set to, or the expression itself."""
    word = _VARIABLE.fullmatch(expression)
    if not word or depth > 3:
        return expression
    parts: list[str] = []
    for setter in _SETTER.finditer(text.bare, 0, before):
        target, *rest = text.arguments(setter.end() - 1)[0] or [""]
        if rest and re.search(rf"\b{word[1]}$", target):
            given = (
                next((each for each in rest if '"' in each), rest[0])
                if "rintf" in setter[0]
                else rest[0]
            )
            parts = [*(parts if "Append" in setter[0] else ()), given]
    if parts in ([], ["NULL"]):
        parts = [_assigned(text, word[1], before)]
    if parts[0][:1] in ("", "{") or parts == ["NULL"] or _COMPUTED.match(parts[0]):
        return word[1]
    return " ".join(_value(text, part, before, depth + 1) for part in parts[:6])


def traces(text: CText) -> Iterator[Trace]:
    for call in _PROVIDER.finditer(text.bare):
        yield _trace(call[1], text.arguments(call.end() - 1)[0], text.line(call.start()))
    for name, (line, definition) in text.macros.items():
        for call in _PROVIDER.finditer(definition) if name == "WPP_CONTROL_GUIDS" else ():
            arguments = CText(definition).arguments(call.end() - 1)[0]
            yield _trace(call[1], arguments, line)._replace(routine=name)
    for source in _EVENT_SOURCE.finditer(text.code):
        line = text.line(source.start())
        yield Trace("EventSource", source[1], source[2] or "", line, "EventSource")


def _trace(routine: str, arguments: list[str], line: int) -> Trace:
    first, second, third = [*arguments, "", "", ""][:3]
    if routine.startswith("TRACELOGGING"):
        return Trace("TraceLogging", second.strip('"'), _guid(third), line, routine)
    if routine.startswith("WPP"):
        return Trace("WPP", first, _guid(second), line, routine)
    name = routine.removeprefix("EventRegister") if not first else first.lstrip("&")
    return Trace("ETW", name, "", line, routine)


def _guid(numbers: str) -> str:
    parts = [part.removeprefix("0x") for part in re.findall(r"\w+", numbers.lower())]
    widths = {5: (8, 4, 4, 4, 12), 11: (8, 4, 4, *[2] * 8)}.get(len(parts))
    if not widths:
        return ""
    digits = "".join(part.zfill(width) for part, width in zip(parts, widths, strict=True))
    return "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))
