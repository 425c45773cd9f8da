"""Unreal's reflection macros, and the asset paths that code names."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from kernforge_source.index.ctext import CText

ASSET_PATH = re.compile(r"""(?<![\w/.:])(/(?!Script/)[A-Z]\w*/[\w/-]*\w)(\.\w+)?(?=["'\s),]|$)""")

_MACRO = re.compile(r"\b(UCLASS|USTRUCT|UENUM|UINTERFACE|UFUNCTION|UPROPERTY)\s*\(")
_TYPE = re.compile(
    r"\s*(?:class|struct|enum(?:\s+class)?|namespace)\s+(?:\w+_API\s+|UE_DEPRECATED\s*\([^()]*\)\s*)*(\w+)"
    r"(?:\s+final)?(?:\s*:\s*(?:public\s+)?(\w+))?"
)
_FUNCTION = re.compile(r"[^;(){}]*?\b(\w+)\s*\(")
_PROPERTY = re.compile(r"[^;{}]*?\b(\w+)\s*(?:\[[^\]]*\]\s*|:\s*\d+\s*)?[;={]")
_LIFETIME = re.compile(r"\b(DOREPLIFETIME\w*)\s*\(")
_VALIDATOR = re.compile(r"\b(\w+::\w+)_Validate\s*\([^{};]*\{\s*return\s+true\s*;\s*\}")


class Reflected(NamedTuple):
    """`macro` is like UCLASS. `base` is a type's parent."""

    macro: str
    name: str
    specifiers: tuple[str, ...]
    line: int
    base: str = ""


class Reflection(NamedTuple):
    """`lifetimes` maps `Class::Property` to its condition; `accept_all` are RPCs' names."""

    declared: tuple[Reflected, ...]
    lifetimes: dict[str, str]
    accept_all: tuple[str, ...]
    assets: tuple[tuple[str, int], ...]


def reflection(text: CText) -> Reflection | None:
    lifetimes = {}
    for call in _LIFETIME.finditer(text.bare):
        arguments = text.arguments(call.end() - 1)[0]
        if len(arguments) > 1 and "ACTIVE_OVERRIDE" not in call[1]:
            conditions = [each for each in arguments[2:] if each.startswith("COND_")]
            lifetimes[f"{arguments[0]}::{arguments[1]}"] = "".join(conditions)
    found = Reflection(
        tuple(_declared(text)),
        lifetimes,
        tuple(_VALIDATOR.findall(text.bare)),
        tuple((path[1], text.line(path.start())) for path in ASSET_PATH.finditer(text.code)),
    )
    return found if any(found) else None


def _declared(text: CText) -> Iterator[Reflected]:
    for macro in _MACRO.finditer(text.bare):
        arguments, end = text.arguments(macro.end() - 1)
        pattern = {"UFUNCTION": _FUNCTION, "UPROPERTY": _PROPERTY}.get(macro[1], _TYPE)
        if declaration := pattern.match(text.bare, end, end + 2000):
            specifiers = tuple(re.sub(r"\s*=\s*", "=", each) for each in arguments)
            base = declaration[2] if pattern is _TYPE and macro[1] != "UENUM" else ""
            line = text.line(declaration.start(1))
            yield Reflected(macro[1], declaration[1], specifiers, line, base or "")
