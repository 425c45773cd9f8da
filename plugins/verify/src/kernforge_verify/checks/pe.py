"""Opens Windows binaries."""

from __future__ import annotations

from pathlib import Path

import lief

from kernforge import KernforgeError

MAX_BYTES = 1 << 30

lief.logging.disable()


def read_bytes(path: Path) -> bytes:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise KernforgeError(f"{path.name} is not a file of at most {MAX_BYTES >> 30} GiB")
    return path.read_bytes()


def parse(path: Path) -> lief.PE.Binary:
    # From bytes, because LIEF cannot open every Unicode path on Windows.
    content = read_bytes(path)
    binary = lief.PE.parse(content, _headers_only()) if content.startswith(b"MZ") else None
    if binary is None:
        raise KernforgeError(f"{path.name} is not a PE file")
    if any(each.offset + each.sizeof_raw_data > len(content) for each in binary.sections):
        raise KernforgeError(f"{path.name} is cut short")
    return binary


def _headers_only() -> lief.PE.ParserConfig:
    config = lief.PE.ParserConfig()
    config.parse_signature = config.parse_rsrc = config.parse_reloc = False
    config.parse_imports = config.parse_exports = config.parse_exceptions = False
    return config


def authenticode_hash(binary: lief.PE.Binary, algorithm: str) -> bytes:
    kinds = lief.PE.ALGORITHMS
    known = {
        "sha1": kinds.SHA_1,
        "sha256": kinds.SHA_256,
        "sha384": kinds.SHA_384,
        "sha512": kinds.SHA_512,
    }
    return binary.authentihash(known[algorithm])


def is_kernel_mode(binary: lief.PE.Binary) -> bool:
    return binary.optional_header.subsystem == lief.PE.OptionalHeader.SUBSYSTEM.NATIVE


def architecture(binary: lief.PE.Binary) -> str:
    """As an INF spells it."""
    machines = lief.PE.Header.MACHINE_TYPES
    names = {machines.I386: "x86", machines.AMD64: "amd64", machines.ARM64: "arm64"}
    return names.get(
        binary.header.machine, "arm" if binary.header.machine == machines.ARMNT else ""
    )
