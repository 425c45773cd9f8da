"""Reading text as people save it, and writing files whole or not at all."""

from __future__ import annotations

import codecs
import contextlib
import os
import re
import sys
import time
from pathlib import Path

from kernforge.errors import KernforgeError

MAX_TEXT_BYTES = 32 << 20

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Read as cp1252, the second byte of a letter can be a backslash that hides a comment's next line.
_DOUBLE_BYTE_SIGNS = {
    "cp932": re.compile(rb"(?:\x82[\x9f-\xf1]|\x83[\x40-\x96]){2}"),
    "cp949": re.compile(rb"[\xb0-\xc8][\xa1-\xfe]"),
}


def decode(data: bytes) -> str:
    """Text with `\\n` line ends from UTF-8, UTF-16, UTF-32, cp932, cp949 or cp1252.

    Raises ValueError for binary data.
    """
    text = _decode(data).rstrip("\x1a\0")
    if "\0" in text:
        raise ValueError("it is a binary file")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    head = data[:512]
    if b"\0" in head:
        even, odd = head[0::2].count(0), head[1::2].count(0)
        if max(even, odd) > len(head) // 4 and min(even, odd) <= len(head) // 32:
            return data.decode("utf-16-le" if odd > even else "utf-16-be", "replace")
    if data.isascii():
        return data.decode("ascii")
    data = data.removeprefix(codecs.BOM_UTF8)
    with contextlib.suppress(UnicodeDecodeError):
        return data.decode("utf-8")
    for encoding, sign in _DOUBLE_BYTE_SIGNS.items():
        if sign.search(data):
            with contextlib.suppress(UnicodeDecodeError):
                return data.decode(encoding)
    return data.decode("cp1252", "replace")


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """Read and `decode` a file. An error names the file and the cause."""
    try:
        if path.exists() and not path.is_file():
            raise ValueError("it is not a regular file")
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size > limit:
                raise ValueError(f"it is larger than {limit >> 20} MiB")
            return decode(file.read())
    except OSError as error:
        raise KernforgeError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise KernforgeError(f"cannot read {path}: {error}") from None


def read_standard_input(limit: int = MAX_TEXT_BYTES) -> str:
    """Read and `decode` what is piped in, and stop reading at the limit."""
    data = getattr(sys.stdin, "buffer", sys.stdin).read(limit + 1)
    try:
        if len(data) > limit:
            raise ValueError(f"it is larger than {limit >> 20} MiB")
        return data if isinstance(data, str) else decode(data)
    except ValueError as error:
        raise KernforgeError(f"cannot read standard input: {error}") from None


def write_atomic(path: Path, content: str | bytes, *, private: bool = False) -> None:
    """Replace `path` in one step, creating its folder. `private` keeps other users out."""
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    scratch = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            scratch.touch(0o600 if private else 0o666, exist_ok=False)
            scratch.write_bytes(data)
            replace_patiently(scratch, path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise KernforgeError(f"cannot write {path}: {error.strerror}") from None


def replace_patiently(source: Path, target: Path) -> None:
    """Rename over `target`. Windows refuses while a reader or a virus scanner has it open."""
    for pause in (0.01, 0.05, 0.2, 0.5, 1.0):
        try:
            source.replace(target)
        except PermissionError:
            time.sleep(pause)
        else:
            return
    source.replace(target)
