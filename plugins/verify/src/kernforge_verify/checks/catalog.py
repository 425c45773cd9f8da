"""Security catalogs (`.cat`): signed lists of file hashes."""

from __future__ import annotations

import hashlib
from pathlib import Path

from kernforge import KernforgeError
from kernforge_verify.checks import pe
from kernforge_verify.checks.pkcs7 import DAMAGE, Message

_TRUST_LIST = "1.3.6.1.4.1.311.10.1"
_OCTET_STRING = 4


class Catalog(Message):
    def __init__(self, path: Path) -> None:
        try:
            super().__init__(pe.read_bytes(path), _TRUST_LIST)
        except DAMAGE:
            raise KernforgeError(f"{path.name} is not a catalog") from None

    def lists(self, path: Path) -> bool:
        """A binary is listed by its Authenticode hash, which signing it does not change."""
        content = pe.read_bytes(path)
        if content.startswith(b"MZ"):
            binary = pe.parse(path)
            digests = [binary.authentihash_sha1, binary.authentihash_sha256]
        else:
            digests = [hashlib.sha1(content).digest(), hashlib.sha256(content).digest()]
        return any(bytes([_OCTET_STRING, len(each)]) + each in self.content for each in digests)
