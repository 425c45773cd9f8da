"""Authenticode: a signature in the binary, or a signed catalog beside it that lists the binary.

This shows that the file is what its signer signed. Whom Windows trusts is not known here;
`verify.signers` names the certificates that may sign.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from asn1crypto.x509 import Certificate
from lief import PE

from kernforge import KernforgeError
from kernforge.contracts import StepResult
from kernforge_verify.checks import pe
from kernforge_verify.checks.catalog import Catalog

_PRINTS = ("sha1", "sha256")
_Flags = PE.Signature.VERIFICATION_FLAGS
_FAULTS = {
    _Flags.BAD_DIGEST: "the file changed after it was signed",
    _Flags.CERT_EXPIRED: "its certificate has expired, and the signature has no time stamp",
    _Flags.CERT_FUTURE: "its certificate is not valid yet",
}


def is_embedded(path: Path) -> bool:
    try:
        table = pe.parse(path).cert_dir
    except KernforgeError:
        return False
    return bool(table and table.size)


def check(allowed: Sequence[str], path: Path) -> StepResult:
    binary = pe.parse(path)
    if not binary.has_signatures:
        return _by_catalog(allowed, path)
    certificates = []
    for signature in _with_nested(list(binary.signatures)):
        if (flags := binary.verify_signature(signature)) != _Flags.OK:
            known = (fault for flag, fault in _FAULTS.items() if flags & flag)
            return StepResult("failed", next(known, "its signature is not valid"))
        certificates += [bytes(each.cert.raw) for each in signature.signers if each.cert]
    return _signed_by(allowed, certificates, "signed")


def _with_nested(signatures: list[PE.Signature]) -> list[PE.Signature]:
    return signatures + [
        attribute.signature
        for signature in signatures
        for signer in signature.signers
        for attribute in signer.unauthenticated_attributes
        if isinstance(attribute, PE.MsSpcNestedSignature)
    ]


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
            result = _signed_by(
                allowed, [catalog.certificate()], f"listed in {beside.name}, signed"
            )
        if result.status == "passed":
            break
    return result


def _signed_by(allowed: Sequence[str], certificates: Sequence[bytes], how: str) -> StepResult:
    subjects = (Certificate.load(each).subject for each in certificates)
    names = dict.fromkeys(
        each.native.get("common_name") or each.human_friendly for each in subjects
    )
    signed = f"{how} by {', '.join(map(str, names))}"
    if not allowed:
        return StepResult("passed", f"{signed}; whether Windows trusts the signer is not checked")
    prints = [hashlib.new(name, each).hexdigest() for each in certificates for name in _PRINTS]
    if any(re.sub("[^0-9a-f]", "", each.lower()) in prints for each in allowed):
        return StepResult("passed", signed)
    return StepResult("failed", f"{signed} ({prints[0]}), who is not in verify.signers")
