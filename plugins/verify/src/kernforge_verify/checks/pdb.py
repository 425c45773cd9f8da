"""Whether a PDB belongs to a binary: the debugger loads it only if GUID and age agree."""

from __future__ import annotations

import struct
import uuid
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from kernforge.contracts import StepResult
from kernforge_verify.checks import pe

_MAGIC = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0"
_PORTABLE = b"BSJB"
_INFO_STREAM, _DEBUG_STREAM = 1, 3
_ABSENT = 0xFFFFFFFF


def check(symbol_files: Sequence[Path], path: Path) -> StepResult:
    record = pe.parse(path).codeview_pdb
    if record is None:
        return StepResult("failed", "it names no PDB; link with /DEBUG")
    stored = record.filename
    name = PureWindowsPath(stored if isinstance(stored, str) else "").name or f"{path.stem}.pdb"
    wanted = (uuid.UUID(bytes_le=bytes(record.signature)), record.age)
    beside = list(path.parent.iterdir())
    candidates = [each for each in (*beside, *symbol_files) if each.name.lower() == name.lower()]
    faults = []
    for candidate in filter(Path.is_file, dict.fromkeys(candidates)):
        with candidate.open("rb") as file:
            try:
                found = _identity(file, wanted)
            except (ValueError, IndexError, struct.error):
                faults.append(f"{name} is damaged, or not a PDB")
                continue
        if found == wanted:
            return StepResult("passed", f"{name} matches: {_shown(wanted)}")
        faults.append(f"{name} is from another build: {_shown(found)}, not {_shown(wanted)}")
    return StepResult("failed", faults[0] if faults else f"{name} is not in the workspace")


def _shown(identity: tuple[uuid.UUID, int]) -> str:
    return f"{identity[0]} age {identity[1]}"


def _identity(file: BinaryIO, wanted: tuple[uuid.UUID, int]) -> tuple[uuid.UUID, int]:
    header = file.read(1024)
    if header.startswith(_PORTABLE):  # .NET's format has no age
        offset, _ = struct.unpack_from("<II", header, header.index(b"#Pdb\0") - 8)
        file.seek(offset)
        return uuid.UUID(bytes_le=file.read(16)), wanted[1]
    if not header.startswith(_MAGIC):
        raise ValueError("not a PDB")
    starts = _stream_starts(file, header)
    file.seek(starts[_INFO_STREAM])
    _, _, age, guid = struct.unpack("<III16s", file.read(28))
    # Source indexing raises the first age; the debug stream keeps the one in the binary.
    if len(starts) > _DEBUG_STREAM and starts[_DEBUG_STREAM]:
        file.seek(starts[_DEBUG_STREAM])
        age = struct.unpack("<III", file.read(12))[2] or age
    return uuid.UUID(bytes_le=guid), age


def _stream_starts(file: BinaryIO, header: bytes) -> list[int]:
    """The offsets of the first streams; 0 for an empty one."""
    block, _, _, directory_size, _, map_block = struct.unpack_from("<6I", header, len(_MAGIC))
    if not 512 <= block <= 1 << 16:
        raise ValueError("a bad block size")

    def number(offset: int) -> int:
        file.seek(offset)
        return int(struct.unpack("<I", file.read(4))[0])

    def directory(index: int) -> int:
        if index * 4 >= directory_size:
            raise ValueError("past the directory's end")
        page, within = divmod(index * 4, block)
        return number(number(map_block * block + page * 4) * block + within)

    count = directory(0)
    starts, next_list = [], 1 + count
    for stream in range(min(count, _DEBUG_STREAM + 1)):
        size = directory(1 + stream)
        blocks = 0 if size == _ABSENT else -(-size // block)
        starts.append(directory(next_list) * block if blocks else 0)
        next_list += blocks
    return starts
