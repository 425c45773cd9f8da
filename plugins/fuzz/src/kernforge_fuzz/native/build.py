"""From a recipe to fuzzer programs."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

from kernforge.files import write_atomic
from kernforge_fuzz.model import Blocker, StandIn
from kernforge_fuzz.native.ctext import NAME, Code, Item
from kernforge_fuzz.native.prelude import harmless_routines, prelude
from kernforge_fuzz.native.repair import Repair, classify
from kernforge_fuzz.native.toolchain import Sanitizer, Toolchain
from kernforge_fuzz.native.units import Recipe, Unit, read_units

HARNESS = "harness.cpp"

_DRIVER_ENTRY = 'void *kf_driver_entry __asm__("kf_driver_entry") = (void *)DriverEntry;'
_UNDEFINED = re.compile(r"undefined (?:symbol: |reference to [`'])([\w$.]+)")


class Blocked(Exception):
    def __init__(self, *blockers: Blocker) -> None:
        self.blockers = blockers


class Builder:
    """Repairs once, and then links a program for each sanitizer that is asked for.

    `doubtful` maps each function that relies on a made-up type or constant to one such name.
    """

    def __init__(self, recipe: Recipe, toolchain: Toolchain, folder: Path, cache: Path) -> None:
        self.recipe, self.toolchain = recipe, toolchain
        self.stand_ins: list[StandIn] = []
        self.doubtful: dict[str, str] = {}
        self.rounds: set[int] = set()
        self.made_up_codes: list[int] = []
        self._folder, self._cache = folder / "build", cache
        self._log = folder / "build.log"
        self._units: list[Unit] = []
        self._undefined: list[str] = []

    def prepare(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        write_atomic(self._log, "")
        for cpp in (False, True):
            write_atomic(self._folder / f"prelude{cpp:d}.h", prelude(cpp).text + "\n")
        self._units, self.stand_ins = read_units(self.recipe)
        repair = Repair(self._units, self.recipe.functions, self._check)
        for unit in self._units:
            repair.mend(unit)
        self.rounds = repair.rounds
        invented = repair.inventor.stand_ins
        self.stand_ins += [
            *invented.values(),
            *{each.name: each for each in repair.omitted}.values(),
        ]
        if repair.blockers:
            raise Blocked(*repair.blockers)
        for name, file in (self.recipe.target, self.recipe.entry):
            if not any(any(unit.bodies(name, file)) for unit in self._units):
                causes = [each for each in repair.omitted if each.name.startswith(f"{name} ")]
                why = causes[0].detail if causes else "its definition was not found"
                raise Blocked(Blocker(classify(why), f"{name} cannot be built: {why}"))
        self._note_inventions(invented, repair.inventor.values)
        self._add_harness()

    def link(self, sanitizer: Sanitizer) -> Path:
        objects = []
        for unit in self._units:
            source, headers = self._write(unit, unit.code.text)
            done = self.toolchain.compile_driver(source, headers, unit.cpp, sanitizer)
            self._require(done.returncode, done.stderr)
            objects.append(source.with_suffix(f".{sanitizer}.o"))
        shim = self.toolchain.shim(self._cache, sanitizer)
        program = self._folder / f"fuzz_target_{sanitizer}"
        done = self.toolchain.link([*objects, self._stubs()], shim, sanitizer, program)
        if undefined := sorted(set(_UNDEFINED.findall(done.stderr)) - {*self._undefined}):
            self._record(done.stderr)
            self.rounds.add(3)
            self._undefined += undefined
            self.stand_ins += [
                StandIn(name.removeprefix("kf_"), "function", "unresolved-symbol", "returns 0")
                if self._is_function(name)
                else StandIn(name, "variable", "unresolved-symbol", "all zeros")
                for name in undefined
            ]
            done = self.toolchain.link([*objects, self._stubs()], shim, sanitizer, program)
        self._require(done.returncode, done.stderr)
        return program

    def _note_inventions(self, invented: dict[str, StandIn], values: dict[str, int]) -> None:
        risky = {
            name
            for name, each in invented.items()
            if each.kind in ("type", "constant") and "STATUS_" not in name[:12]
        }
        for unit in self._units:
            for item in unit.code.items:
                used = risky.intersection(NAME.findall(unit.code.masked, item.start, item.end))
                if item.name and used:
                    self.doubtful[item.name] = min(used)
        self.made_up_codes = [value for value in values.values() if value >> 16 == 0xFF]

    def _add_harness(self) -> None:
        codes = "".join(f"{code:#x}, " for code in self.made_up_codes)
        for unit in self._units:
            if unit.file == self.recipe.entry_unit:
                harness = self.recipe.harness.replace("KF_MORE_CODES ", codes)
                _insert_after(unit, next(unit.bodies(*self.recipe.entry))[1], harness)
        for unit in self._units:
            if start := unit.definition("DriverEntry"):
                _insert_after(unit, start, _DRIVER_ENTRY)
                break

    def _write(self, unit: Unit, text: str) -> tuple[Path, list[Path]]:
        source = self._folder / f"{self._units.index(unit)}-{Path(unit.file).stem}.i"
        source.write_bytes(text.encode("latin-1", "replace"))
        declarations = source.with_suffix(".h")
        declarations.write_text("\n".join(unit.declarations.values()) + "\n", "utf-8")
        return source, [self._folder / f"prelude{unit.cpp:d}.h", declarations]

    def _check(self, unit: Unit, text: str) -> str:
        messages = self.toolchain.check_syntax(*self._write(unit, text), unit.cpp)
        self._record(messages)
        return messages

    def _is_function(self, symbol: str) -> bool:
        return (
            symbol in self.recipe.functions
            or (symbol.startswith("_Z") and not symbol.startswith("_ZT"))
            or any(symbol in unit.code.called for unit in self._units)
        )

    def _stubs(self) -> Path:
        lines = ["long kf_stand_in(const char *);"]
        lines += [
            f"__attribute__((weak)) long {name}() {{ return 0; }}" for name in harmless_routines()
        ]
        for number, name in enumerate(self._undefined):
            stub, label = f"kf_stub{number}", f'__asm__("{name}")'
            if self._is_function(name):
                call = f'kf_stand_in("the stand-in for {name.removeprefix("kf_")}")'
                lines.append(f"long {stub}(void) {label}; long {stub}(void) {{ return {call}; }}")
            else:
                lines.append(f"long {stub}[128] {label};")
        source = self._folder / "stand_ins.c"
        source.write_text("\n".join(lines) + "\n", "utf-8")
        done = self.toolchain.run("-c", "-fPIE", "-w", source, "-o", source.with_suffix(".o"))
        self._require(done.returncode, done.stderr)
        return source.with_suffix(".o")

    def _record(self, messages: str) -> None:
        with self._log.open("a", encoding="utf-8") as log:
            log.write(messages)

    def _require(self, status: int, messages: str) -> None:
        self._record(messages)
        if status:
            first = next(
                (line for line in messages.splitlines() if "error" in line), messages[:300]
            )
            raise Blocked(Blocker("abi-or-link", first))


def _insert_after(unit: Unit, function: Item, text: str) -> None:
    """Right after a function, so as to be in its namespace."""
    code, end = unit.code.text, function.end
    directive = code[code.rfind("#line ", 0, end) :].partition("\n")[0]
    resumed = re.sub(r"\d+", str(unit.code.place(end)[1]), directive, count=1)
    unit.code = Code(f'{code[:end]}\n#line 1 "{HARNESS}"\n{text}\n{resumed}\n{code[end:]}')
