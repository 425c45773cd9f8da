"""Security catalogs (`.cat`): a PKCS #7 message around a list of file hashes."""

from __future__ import annotations

import hashlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from asn1crypto import cms, parser

from kernforge import KernforgeError
from kernforge_verify.checks import pe

_HASHES = ("sha1", "sha256", "sha384", "sha512")
_TRUST_LIST = "1.3.6.1.4.1.311.10.1"
_TIME_STAMPS = ("1.2.840.113549.1.9.6", "1.3.6.1.4.1.311.3.3.1")
_OCTET_STRING = 4
_SET = b"\x31"


class Catalog:
    def __init__(self, path: Path) -> None:
        try:
            self._signed = cms.ContentInfo.load(pe.read_bytes(path))["content"]
            inner = self._signed["encap_content_info"]
            if inner["content_type"].dotted != _TRUST_LIST:
                raise ValueError("not a trust list")
            wrapped = parser.parse(inner.contents[len(inner["content_type"].dump()) :])[4]
            self._members: bytes = parser.parse(wrapped)[4]
        except (ValueError, TypeError, KeyError):
            raise KernforgeError(f"{path.name} is not a catalog") from None

    def lists(self, path: Path) -> bool:
        """A binary is listed by its Authenticode hash, which signing it does not change."""
        content = pe.read_bytes(path)
        if content.startswith(b"MZ"):
            binary = pe.parse(path)
            digests = [binary.authentihash_sha1, binary.authentihash_sha256]
        else:
            digests = [hashlib.sha1(content).digest(), hashlib.sha256(content).digest()]
        return any(bytes([_OCTET_STRING, len(each)]) + each in self._members for each in digests)

    def certificate(self) -> bytes:
        return bytes(self._certificate().dump())

    def signature_fault(self) -> str:
        """Empty if the signature is sound."""
        if not self._signed["signer_infos"]:
            return "is not signed"
        try:
            return self._verify(self._signed["signer_infos"][0])
        except (ValueError, TypeError, KeyError):
            return "has a signature that is not valid"

    def _certificate(self) -> Any:
        wanted = self._signed["signer_infos"][0]["sid"].chosen
        for each in (choice.chosen for choice in self._signed["certificates"]):
            if (each.issuer, each.serial_number) == (
                wanted["issuer"],
                wanted["serial_number"].native,
            ):
                return each
        raise ValueError("the signer's certificate is missing")

    def _verify(self, signer: Any) -> str:
        algorithm = signer["digest_algorithm"]["algorithm"].native
        if algorithm not in _HASHES:
            raise ValueError("an unknown hash")
        attributes = signer["signed_attrs"]
        claimed = [
            a["values"][0].native for a in attributes if a["type"].native == "message_digest"
        ]
        if claimed != [hashlib.new(algorithm, self._members).digest()]:
            return "changed after it was signed"
        certificate = self._certificate()
        signed = _SET + attributes.dump()[1:]  # they are signed as a SET, and stored with a tag
        _check(certificate.public_key.dump(), signer["signature"].native, signed, algorithm)
        stamped = any(each["type"].dotted in _TIME_STAMPS for each in signer["unsigned_attrs"])
        valid = certificate.not_valid_before <= datetime.now(UTC) <= certificate.not_valid_after
        return "" if stamped or valid else "has a certificate that is not valid now"


def _check(public_key: bytes, signature: bytes, signed: bytes, algorithm: str) -> None:
    """Raises ValueError unless the signature is that key's."""
    from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

    digest = getattr(hashes, algorithm.upper())()
    try:
        key = serialization.load_der_public_key(public_key)
        if isinstance(key, rsa.RSAPublicKey):
            key.verify(signature, signed, padding.PKCS1v15(), digest)
        elif isinstance(key, ec.EllipticCurvePublicKey):
            key.verify(signature, signed, ec.ECDSA(digest))
        else:
            raise ValueError("an unknown kind of key")
    except (InvalidSignature, UnsupportedAlgorithm):
        raise ValueError("not that key's signature") from None
