"""Binaries come from clang and lld, and signatures from osslsigncode."""

import hashlib
import re
import ssl
import subprocess

import pytest
from asn1crypto import core, parser

from kernforge.testing import require_program
from kernforge_verify.checks import signature

INF = """\
[Version]
Signature = "$Windows NT$"
CatalogFile = guard.cat
[SourceDisksNames]
1 = Disk
[SourceDisksFiles]
guard.sys = 1
[DestinationDirs]
DefaultDestDir = 13
[DefaultInstall.NTamd64]
CopyFiles = @guard.sys
[DefaultInstall.NTamd64.Services]
AddService = Guard,,Service
[Service]
ServiceType = 1
StartType = 3
ErrorControl = 1
ServiceBinary = %13%\\guard.sys
"""


def result(step):
    return f"{step['status']}: {step['detail']}"


@pytest.fixture(scope="module", params=["rsa:2048", "ec"])
def signer(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("signer")
    command = [require_program("openssl"), "req", "-x509", "-newkey", request.param, "-nodes"]
    command += ["-pkeyopt", "ec_paramgen_curve:P-256"] * (request.param == "ec")
    command += ["-subj", "/CN=Test Signer", "-keyout", "key.pem", "-out", "cert.pem"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


def sign(signer, path):
    signed = path.with_suffix(".signed")
    keys = ["-certs", signer / "cert.pem", "-key", signer / "key.pem", "-h", "sha256"]
    command = [require_program("osslsigncode"), "sign", *keys, "-in", path, "-out", signed]
    subprocess.run(command, check=True, capture_output=True)
    signed.replace(path)


def thumbprint(signer):
    certificate = ssl.PEM_cert_to_DER_cert((signer / "cert.pem").read_text())
    return hashlib.sha1(certificate).digest().hex(" ")


def authenticode_hash(signer, path):
    copy = path.with_suffix(".copy")
    copy.write_bytes(path.read_bytes())
    sign(signer, copy)
    shown = subprocess.run(["osslsigncode", "verify", "-in", copy], capture_output=True, text=True)
    copy.unlink()
    return bytes.fromhex(re.search(r"Calculated message digest *: (\w+)", shown.stdout)[1])


def unsigned_catalog(*digests):
    def oid(dotted):
        return core.ObjectIdentifier(dotted).dump()

    def sequence(*parts):
        return parser.emit(0, 1, 16, b"".join(parts))

    def set_of(*parts):
        return parser.emit(0, 1, 17, b"".join(parts))

    def typed(dotted, content):
        return sequence(oid(dotted), parser.emit(2, 1, 0, content))

    # osslsigncode 2.5 does not recognise a catalog of under 256 bytes.
    digests += tuple(bytes([filler]) * 32 for filler in range(1, 5))
    members = sequence(*(sequence(core.OctetString(each).dump(), set_of()) for each in digests))
    trust_list = sequence(
        sequence(oid("1.3.6.1.4.1.311.12.1.1")),
        core.OctetString(bytes(16)).dump(),
        parser.emit(0, 0, 23, b"250101000000Z"),
        sequence(oid("1.3.6.1.4.1.311.12.1.3"), core.Null().dump()),
        members,
    )
    content = typed("1.3.6.1.4.1.311.10.1", trust_list)
    signed = sequence(core.Integer(1).dump(), set_of(), content, set_of())
    return typed("1.2.840.113549.1.7.2", signed)


def test_a_hardened_driver_has_every_mitigation(build, steps):
    build("guard.sys")
    assert result(steps()["mitigations guard.sys"]) == "passed: nx, aslr, cfg, gs, w^x, hvci"


@pytest.mark.parametrize(
    ("link", "defines", "missing"),
    [
        (["-nxcompat:no"], [], ["nx"]),
        (["-fixed"], [], ["aslr"]),
        (["-guard:no"], [], ["cfg"]),
        (["-guard:no"], ["BARE"], ["cfg", "gs"]),
        (["-section:.text,RWE"], [], ["w^x"]),
        (["-align:512"], [], ["hvci"]),
        (["-section:INIT,RWE"], ['SECTION="INIT"'], []),
    ],
)
def test_each_missing_mitigation_is_named(build, steps, link, defines, missing):
    build("guard.sys", *link, defines=defines)
    step = steps()["mitigations guard.sys"]
    assert step["status"] == ("failed" if missing else "passed")
    assert re.findall(r"(?m)^(\S+):", step["detail"]) == missing


def test_user_mode_programs(project, build, steps):
    build("app.exe", "-subsystem:console", "-highentropyva:no")
    old = ("-subsystem:console", "-guard:no", "-safeseh:no")
    build("old.exe", *old, machine="i686", defines=["BARE"])
    project.write("tools/copied.exe", (project.root / "app.exe").read_bytes())
    found = steps()
    assert found["mitigations app.exe"]["detail"].startswith("high-entropy-va:")
    assert "safeseh:" in found["mitigations old.exe"]["detail"]
    assert not [label for label in found if "copied" in label or "signature" in label]


def test_only_a_trusted_workspace_can_waive_a_mitigation(project, build, steps):
    build("guard.sys", "-guard:no")
    project.write(".kernforge/config.json", '{"verify": {"mitigations": ["nx"]}}')
    assert steps()["mitigations guard.sys"]["status"] == "failed"
    project.run("trust")
    assert result(steps()["mitigations guard.sys"]) == "passed: nx"


def test_a_damaged_binary_never_passes(project, build, steps):
    project.write("cut.sys", build("guard.sys").read_bytes()[:1100])
    project.write("text.sys", "version https://git-lfs.github.com/spec/v1")
    found = steps("cut.sys,text.sys")
    assert {step["status"] for step in found.values()} == {"unavailable"}
    assert found["PDB cut.sys"]["detail"] == "cut.sys is cut short"
    assert found["signature text.sys"]["detail"] == "text.sys is not a PE file"


def test_pdb_match(project, build, steps):
    pdb = build("bin/guard.sys").with_suffix(".pdb")
    first = pdb.read_bytes()
    assert steps()["PDB bin/guard.sys"]["status"] == "passed"
    build("bin/guard.sys", result=1)
    project.write("symbols/GUARD.PDB", pdb.read_bytes())
    pdb.write_bytes(first)
    assert steps()["PDB bin/guard.sys"]["status"] == "passed"
    (project.root / "symbols/GUARD.PDB").unlink()
    assert "failed: guard.pdb is from another build" in result(steps()["PDB bin/guard.sys"])
    pdb.write_bytes(first[:5000])
    assert "failed: guard.pdb is damaged" in result(steps()["PDB bin/guard.sys"])
    pdb.unlink()
    assert "failed: guard.pdb is not in the workspace" in result(steps()["PDB bin/guard.sys"])


def test_embedded_signature(project, build, steps, signer):
    driver = build("guard.sys")
    assert "failed: it is not signed" in result(steps()["signature guard.sys"])
    sign(signer, driver)
    assert "passed: signed by Test Signer" in result(steps()["signature guard.sys"])

    project.run("config", "set", "verify.signers", "ab" * 20)
    assert "not in verify.signers" in steps()["signature guard.sys"]["detail"]
    project.run("config", "set", "verify.signers", thumbprint(signer))
    assert result(steps()["signature guard.sys"]) == "passed: signed by Test Signer"

    content = bytearray(driver.read_bytes())
    content[0x400] ^= 1
    driver.write_bytes(content)
    assert result(steps()["signature guard.sys"]) == "failed: the file changed after it was signed"


def test_a_damaged_signature_fails_cleanly(build, signer):
    driver = build("guard.sys")
    start = driver.stat().st_size
    sign(signer, driver)
    sound = driver.read_bytes()
    statuses = []
    for offset in range(start, len(sound), 11):
        driver.write_bytes(sound[:offset] + bytes([sound[offset] ^ 0xFF]) + sound[offset + 1 :])
        statuses.append(signature.check([thumbprint(signer)], driver).status)
    assert statuses.count("failed") > 0.9 * len(statuses)  # padding and hints are not signed


def test_a_package_with_a_catalog(project, build, steps, signer):
    driver, inf = build("guard.sys"), project.write("guard.inf", INF)
    inf_digest = hashlib.sha256(inf.read_bytes()).digest()
    catalog = project.write(
        "guard.cat", unsigned_catalog(authenticode_hash(signer, driver), inf_digest)
    )
    assert "failed: it is not signed, and guard.cat is not" in result(
        steps()["signature guard.sys"]
    )
    sign(signer, catalog)
    found = steps()
    assert "passed: listed in guard.cat, signed by Test" in result(found["signature guard.sys"])
    assert result(found["INF guard.inf"]) == "passed: agrees with guard.sys"

    sound = catalog.read_bytes()
    catalog.write_bytes(sound[:-1] + bytes([sound[-1] ^ 1]))
    assert "a signature that is not valid" in steps()["signature guard.sys"]["detail"]
    catalog.write_bytes(sound.replace(inf_digest, bytes(32)))
    found = steps()
    assert "guard.cat changed after it was signed" in found["signature guard.sys"]["detail"]
    assert "does not list this guard.inf" in found["INF guard.inf"]["detail"]

    catalog.write_bytes(sound)
    build("guard.sys", result=1)
    found = steps()
    assert found["signature guard.sys"]["status"] == "failed"
    assert "does not list this guard.sys" in found["INF guard.inf"]["detail"]
    driver.unlink()
    assert "guard.sys is missing from the package" in steps()["INF guard.inf"]["detail"]


@pytest.mark.parametrize(
    ("name", "link", "machine", "fault"),
    [
        ("guard.sys", [], "aarch64", "guard.sys is for arm64, but the INF installs on amd64"),
        ("guard.sys", ["-subsystem:console"], "x86_64", "not a kernel-mode binary"),
        ("renamed.sys", [], "x86_64", "guard.sys is missing; beside the INF is renamed.sys"),
    ],
)
def test_an_inf_against_its_binary(project, build, steps, name, link, machine, fault):
    project.write("guard.inf", INF)
    build(name, *link, machine=machine)
    step = steps()["INF guard.inf"]
    assert step["status"] == "failed"
    assert fault in step["detail"]


def test_a_source_change_checks_only_its_own_driver(project, build, steps):
    for name in ("guard", "other"):
        project.write(f"{name}/{name}.inf", INF.replace("guard", name))
        project.write(f"{name}/main.c", "")
        build(f"x64/Debug/{name}.sys")
    checks = [f"{check} x64/Debug/guard.sys" for check in ("mitigations", "PDB", "signature")]
    assert list(steps("guard/main.c", "--plan")) == ["INF guard/guard.inf", *checks]


def test_what_a_build_produces_is_checked_in_the_same_run(project, build, steps):
    require_program("ninja")
    build("guard.sys").rename(project.root / "image")
    project.write(
        "build.ninja", "rule copy\n  command = cp $in $out\nbuild guard.sys: copy image\n"
    )
    project.run("trust")
    assert list(steps("--plan")) == ["ninja"]
    found = steps()
    assert list(found) == ["ninja", "mitigations guard.sys", "PDB guard.sys", "signature guard.sys"]
    assert found["mitigations guard.sys"]["status"] == "passed"
