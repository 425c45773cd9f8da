"""The signed messages of Authenticode: catalogs, and the signatures inside binaries.

LIEF reads no catalogs, and its own verifier crashes the process on some damaged signatures.
"""

from __future__ import annotations

import hashlib
from datetime import UTC, datetime
from typing import Any

from asn1crypto import cms, parser

_HASHES = ("sha1", "sha256", "sha384", "sha512")
# asn1crypto parses lazily, so damage can show up as any of these at any access.
DAMAGE = (ValueError, TypeError, LookupError, AttributeError, OverflowError)

_TIME_STAMPS = ("1.2.840.113549.1.9.6", "1.3.6.1.4.1.311.3.3.1")
_NESTED = "1.3.6.1.4.1.311.2.4.1"
_SET = b"\x31"


class Message:
    """`content` is what the signature covers: the inside of the content's outer sequence."""

    def __init__(self, encoded: bytes, content_type: str) -> None:
        self._signed = cms.ContentInfo.load(encoded)["content"]
        self._content_type = content_type
        inner = self._signed["encap_content_info"]
        if inner["content_type"].dotted != content_type:
            raise ValueError("another kind of content")
        wrapped = parser.parse(inner.contents[len(inner["content_type"].dump()) :])[4]
        self.content: bytes = parser.parse(wrapped)[4]

    def nested(self) -> list[Message]:
        """The further signatures of a file that was signed more than once."""
        return [
            Message(value.dump(), self._content_type)
            for signer in self._signed["signer_infos"]
            for attribute in signer["unsigned_attrs"]
            if attribute["type"].dotted == _NESTED
            for value in attribute["values"]
        ]

    def signer(self) -> tuple[str, bytes]:
        """The name and the certificate."""
        certificate = self._certificate()
        subject = certificate.subject
        return str(subject.native.get("common_name") or subject.human_friendly), certificate.dump()

    def signature_fault(self) -> str:
        """Empty if the signature is sound."""
        try:
            signers = self._signed["signer_infos"]
            return self._verify(signers[0]) if signers else "is not signed"
        except DAMAGE:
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
        if claimed != [hashlib.new(algorithm, self.content).digest()]:
            return "changed after it was signed"
        certificate = self._certificate()
        self.signer()  # so that a damaged name shows here
        signed = _SET + attributes.dump()[1:]  # they are signed as a SET, and stored with a tag
        _check(certificate.public_key.dump(), signer["signature"].native, signed, algorithm)
        stamped = any(each["type"].dotted in _TIME_STAMPS for each in signer["unsigned_attrs"])
        valid = certificate.not_valid_before <= datetime.now(UTC) <= certificate.not_valid_after
        return "" if stamped or valid else "has a certificate out of date, and no time stamp"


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
