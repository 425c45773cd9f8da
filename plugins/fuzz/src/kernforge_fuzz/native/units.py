"""Turns the user's files into text for clang on Linux, with only the code that is needed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from attrs import define, field

from kernforge_fuzz.model import StandIn
from kernforge_fuzz.native import seh
from kernforge_fuzz.native.ctext import NAME, Code, Edit, Item
from kernforge_fuzz.native.prelude import compilable, prelude
from kernforge_source.build import Build
from kernforge_source.preprocess.macros import Macro
from kernforge_source.preprocess.preprocessor import Files, Preprocessor
from kernforge_source.tree import C_SUFFIXES, Headers

_DECLARED = re.compile(r"([A-Za-z_][\w$]*)\s*(?:\[\s*\]\s*)*(?=[=,;])")
_NO_STORAGE = re.compile(r"\s*(?:typedef|using|template)\b|[^=]*[({]|\s*extern\b[^=]*$")
_GLIBC = re.compile(r"str|mem|sn?printf")
_OWN_NAME = re.compile(r"\b__FUNCTION__\b")
# The shim has these, so nothing is missing when the tree does not.
_SUPPLIED = re.compile(
    r"(?i)(?:nt(?:ddk|ifs|def|status|strsafe|intsafe)|wdm(?:sec)?|wdf|fltkernel|initguid|dontuse"
    r"|suppress|std(?:arg|def|int|bool|io|lib)|string|limits|sal|specstrings|driverspecs|devioctl)\.h"
)


class Recipe(NamedTuple):
    """All that a build needs to know, with no tie to the process that planned it.

    `target` and `entry` are a name and a file. `functions` are all that the project defines, and
    `unused` those that no input of this run can reach.
    """

    target: tuple[str, str]
    entry: tuple[str, str]
    entry_unit: str
    sources: Mapping[str, Build]
    headers: tuple[str, ...]
    functions: frozenset[str]
    unused: frozenset[str]
    harness: str


@define
class Unit:
    """`declarations` are the stand-ins that are compiled before it."""

    file: str
    cpp: bool
    code: Code
    declarations: dict[str, str] = field(factory=dict)
    removed: set[str] = field(factory=set)

    def definition(self, name: str) -> Item | None:
        return next((item for item in self.code.items if item.name == name), None)

    def bodies(self, name: str, file: str) -> Iterator[tuple[Item, Item]]:
        """Each overload of a function or method, and the item at file scope that holds it."""
        code = self.code
        for item in code.items:
            for each in code.functions(item) if item.name or self.cpp else ():
                # Either name may lack the namespaces.
                short, long = sorted((f"::{name}", f"::{each.name}"), key=len)
                if long.endswith(short) and code.place(each.body)[0] == file:
                    yield each, item


def unbuilt(where: str) -> str:
    return 'kf_unbuilt("' + re.sub(r'[^ -~]|[\\?"]', "_", where) + '");'


def read_units(recipe: Recipe) -> tuple[list[Unit], list[StandIn]]:
    """The units that hold something reachable, and the headers that were not found."""
    files, headers = Files(), Headers(recipe.headers)
    missing: dict[str, set[str]] = {}
    units = [
        _read(file, recipe, files, headers, missing.setdefault(file, set()))
        for file in recipe.sources
    ]
    needed = _needed(units, {recipe.entry[0], "DriverEntry"}, recipe.unused)
    units = [unit for unit in units if needed[unit.file] or unit.file == recipe.entry_unit]
    for unit in units:
        unit.code = unit.code.edited(_trim(unit, needed[unit.file], recipe.unused))
        unit.code = seh.rewrite(unit.code)
        starts = [each.body for each, _ in unit.bodies(*recipe.target)]
        unit.code = unit.code.edited((start, start + 1, "{ kf_reached();") for start in starts)
    absent = {
        name for unit in units for name in missing[unit.file] if not _SUPPLIED.fullmatch(name)
    }
    return units, [
        StandIn(name, "header", "missing-include", "read as empty") for name in sorted(absent)
    ]


def _read(file: str, recipe: Recipe, files: Files, headers: Headers, missing: set[str]) -> Unit:
    build = recipe.sources[file]

    def resolve(name: str, includer: str, quoted: bool) -> str | None:
        found = headers.resolve(build.directories, name, includer, quoted)
        missing.update(() if found else (name.lower(),))
        return found

    cpp = Path(file).suffix.lower() not in C_SUFFIXES
    # The driver's own version of a routine is the one to run, unless libFuzzer would run it too.
    own = {name for name in recipe.functions if not _GLIBC.match(name)}
    macros = {name: macro for name, macro in prelude(cpp).macros.items() if name not in own}
    for name, equals, body in (each.partition("=") for each in build.defines):
        if re.match(r"[\w$]", name):
            macro = Macro(f"{name} {body if equals else 1}")
            macros[macro.name] = macro
    preprocessor = Preprocessor(files, macros, resolve)
    preprocessor.run(file)
    code = Code(compilable(preprocessor.sections) + "\n")
    return Unit(file, cpp, code if cpp else code.edited(_early_enums(code)))


def _early_enums(code: Code) -> Iterator[Edit]:
    """MSVC takes an enum that is used before its definition for an int."""
    defined = set()
    for use in re.finditer(r"\b(typedef\s+)?enum\s+(\w+)\s*([{;])?", code.masked):
        if use[3] == "{" or use[1]:
            defined.add(use[2])
        elif not use[3] and use[2] not in defined:
            yield use.start(), use.end(2), "int"


def declared_names(code: Code, start: int, end: int) -> list[str]:
    return _DECLARED.findall(re.sub(r"=[^,;]*", "=", code.outline(start, end)))


def _defined(code: Code, item: Item) -> list[str]:
    """The functions or variables that an item gives storage to."""
    if item.name:
        return [item.name.rpartition(":")[2].lstrip("~")]
    if _NO_STORAGE.match(code.masked, item.start, item.end):
        return []
    return declared_names(code, item.start, item.end)


def _needed(units: list[Unit], roots: set[str], unused: frozenset[str]) -> dict[str, set[Item]]:
    """For each unit, the definitions that the roots lead to by name."""
    by_name: dict[str, list[tuple[Unit, Item]]] = {}
    pending = {root.rpartition(":")[2] for root in roots}
    for unit in units:
        for item in unit.code.items:
            names = _defined(unit.code, item)
            for name in names:
                by_name.setdefault(name, []).append((unit, item))
            pending.update(name for name in names if name.startswith("operator"))
            text = unit.code.masked[item.start : item.end]
            # What is kept in any case: a class with its methods, or a table of an unnamed type.
            if not names and re.search(r"\)\s*(?:const\s*)?\{|\}[^;{}]*=|\(\s*\*[^;]*=", text):
                pending.update(NAME.findall(text))
    needed: dict[str, set[Item]] = {unit.file: set() for unit in units}
    while pending:
        for unit, item in by_name.pop(pending.pop(), ()):
            needed[unit.file].add(item)
            if item.name not in unused:
                pending.update(NAME.findall(unit.code.masked, item.start, item.end))
    return needed


def _trim(unit: Unit, needed: set[Item], unused: frozenset[str]) -> Iterator[Edit]:
    for item in unit.code.items:
        if item not in needed:
            if _defined(unit.code, item) and (
                item.name or "=" in unit.code.masked[slice(*item[:2])]
            ):
                yield item.start, item.end, ""
        elif item.name in unused:
            yield item.body, item.end, f"{{ {unbuilt(item.name)} }}"
        elif item.name:  # MSVC makes it a literal, which can be joined to others
            for use in _OWN_NAME.finditer(unit.code.masked, item.body, item.end):
                yield *use.span(), f'"{item.name}"'
