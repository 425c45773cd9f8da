"""The exploit mitigations that a binary's headers declare."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from lief import PE

from kernforge.contracts import StepResult
from kernforge_verify.checks import pe
from kernforge_verify.checks.common import verdict
from kernforge_verify.settings import Mitigation

_PAGE = 0x1000
_Flags = PE.OptionalHeader.DLL_CHARACTERISTICS
_Section = PE.Section.CHARACTERISTICS
_Guard = PE.LoadConfiguration.IMAGE_GUARD


def check(required: Sequence[Mitigation], path: Path) -> StepResult:
    facts = [fact for fact in _facts(pe.parse(path), path) if fact[0] in required]
    if not facts:
        return StepResult("unavailable", "none of verify.mitigations applies to it")
    problems = (f"{name}: {fault}" for name, holds, fault in facts if not holds)
    return verdict(problems, ", ".join(dict.fromkeys(name for name, _, _ in facts)))


def _facts(binary: PE.Binary, path: Path) -> Iterator[tuple[Mitigation, bool, str]]:
    """Each mitigation that applies to this binary, whether it holds, and what to say if not."""
    has, config = binary.optional_header.has, binary.load_configuration
    kernel, x86 = pe.is_kernel_mode(binary), pe.architecture(binary) == "x86"
    code = [each for each in binary.sections if each.has_characteristic(_Section.MEM_EXECUTE)]
    fixed = binary.header.has_characteristic(PE.Header.CHARACTERISTICS.RELOCS_STRIPPED)
    yield "nx", has(_Flags.NX_COMPAT), "data is executable; link with /NXCOMPAT"
    yield "aslr", has(_Flags.DYNAMIC_BASE) and not fixed, "it cannot move; link with /DYNAMICBASE"
    if binary.optional_header.magic == PE.PE_TYPE.PE32_PLUS and path.suffix.lower() == ".exe":
        yield "high-entropy-va", has(_Flags.HIGH_ENTROPY_VA), "link with /HIGHENTROPYVA"
    managed = binary.data_directory(PE.DataDirectory.TYPES.CLR_RUNTIME_HEADER)
    if code and not (managed and managed.size):
        guarded = has(_Flags.GUARD_CF) and config and config.has(_Guard.CF_INSTRUMENTED)
        yield "cfg", bool(guarded), "no Control Flow Guard; compile and link with /guard:cf"
        cookie = config and config.security_cookie and not config.has(_Guard.SECURITY_COOKIE_UNUSED)
        yield "gs", bool(cookie), "no stack cookie; compile with /GS"
        if x86:
            safe = has(_Flags.NO_SEH) or (config and config.se_handler_table)
            yield "safeseh", bool(safe), "exception handlers are unchecked; link with /SAFESEH"
    for section in code:
        name = section.name if isinstance(section.name, str) else repr(section.name)
        # Older kits mark a driver's INIT writable, and Windows takes that permission away.
        excused = kernel and name == "INIT"
        writable = section.has_characteristic(_Section.MEM_WRITE) and not excused
        yield "w^x", not writable, f"the section {name} is both writable and executable"
    if kernel:
        alignment = binary.optional_header.section_alignment
        yield "hvci", alignment % _PAGE == 0, f"sections are aligned to {alignment:#x}, not a page"
        imports = binary.data_directory(PE.DataDirectory.TYPES.IAT)
        exposed = imports and imports.size and any(_contains(each, imports.rva) for each in code)
        yield "hvci", not exposed, "the import address table is in an executable section"


def _contains(section: PE.Section, address: int) -> bool:
    return 0 <= address - section.virtual_address < section.virtual_size
