"""Authenticode: a signature in the binary, or a signed catalog beside it that lists the binary.

This shows that the file is what its signer signed. Whom Windows trusts is not known here;
`verify.signers` names the certificates that may sign.
"""

from __future__ import annotations

import hashlib
import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

from asn1crypto import algos, parser

from kernforge import KernforgeError
from kernforge.contracts import StepResult
from kernforge_verify.checks import pe
from kernforge_verify.checks.catalog import Catalog
from kernforge_verify.checks.pkcs7 import DAMAGE, Message

_PRINTS = ("sha1", "sha256")
_INDIRECT_DATA = "1.3.6.1.4.1.311.2.1.4"
_ENTRY_HEADER = 8


def is_embedded(path: Path) -> bool:
    try:
        table = pe.parse(path).cert_dir
    except KernforgeError:
        return False
    return bool(table and table.size)


def check(allowed: Sequence[str], path: Path) -> StepResult:
    binary = pe.parse(path)
    table = binary.cert_dir
    if not (table and table.size):
        return _by_catalog(allowed, path)
    try:
        # This directory's address is an offset in the file.
        messages = list(_messages(pe.read_bytes(path)[table.rva : table.rva + table.size]))
        for message in messages:
            if fault := message.signature_fault():
                return StepResult("failed", f"it {fault}")
            algorithm, digest = _claimed_hash(message)
            if pe.authenticode_hash(binary, algorithm) != digest:
                return StepResult("failed", "the file changed after it was signed")
    except (*DAMAGE, struct.error):
        return StepResult("failed", "it has a signature that is not valid")
    return _signed_by(allowed, messages, "signed")


def _messages(table: bytes) -> Iterator[Message]:
    while True:
        (length,) = struct.unpack_from("<I", table)
        message = Message(table[_ENTRY_HEADER:length], _INDIRECT_DATA)
        yield from (message, *message.nested())
        table = table[-(-length // 8) * 8 :]
        if not table.strip(b"\0"):
            return


def _claimed_hash(message: Message) -> tuple[str, bytes]:
    """The content is a description of the file, and then its hash."""
    info = algos.DigestInfo.load(message.content[parser.peek(message.content) :])
    return info["digest_algorithm"]["algorithm"].native, info["digest"].native


def _by_catalog(allowed: Sequence[str], path: Path) -> StepResult:
    result = StepResult("failed", "it is not signed, and no catalog beside it lists it")
    for beside in sorted(each for each in path.parent.iterdir() if each.suffix.lower() == ".cat"):
        try:
            catalog = Catalog(beside)
        except KernforgeError:
            continue
        if not catalog.lists(path):
            continue
        if fault := catalog.signature_fault():
            result = StepResult("failed", f"it is not signed, and {beside.name} {fault}")
        else:
            result = _signed_by(allowed, [catalog], f"listed in {beside.name}, signed")
        if result.status == "passed":
            break
    return result


def _signed_by(allowed: Sequence[str], messages: Sequence[Message], how: str) -> StepResult:
    names, certificates = zip(*(each.signer() for each in messages), strict=True)
    signed = f"{how} by {', '.join(dict.fromkeys(names))}"
    if not allowed:
        return StepResult("passed", f"{signed}; whether Windows trusts the signer is not checked")
    prints = [hashlib.new(name, each).hexdigest() for each in certificates for name in _PRINTS]
    if any(re.sub("[^0-9a-f]", "", each.lower()) in prints for each in allowed):
        return StepResult("passed", signed)
    return StepResult("failed", f"{signed} ({prints[0]}), who is not in verify.signers")
