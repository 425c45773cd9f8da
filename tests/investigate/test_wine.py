"""The real command line on Windows Python, against Wine's registry and service manager."""

import hashlib
import json

import pytest

CONTROL = r"HKLM\SYSTEM\CurrentControlSet\Control"
EVENTS = r"HKLM\SOFTWARE\Microsoft\Windows\CurrentVersion\WINEVT"
GUID = "{11111111-2222-3333-4444-555555555555}"


@pytest.fixture
def registry(wine, project):
    """Sets values for one test."""
    undo = []

    def set_value(key, name, value):
        kind = "REG_DWORD" if isinstance(value, int) else "REG_SZ"
        which = ("/v", name) if name else ("/ve",)
        assert wine.run("reg", "add", key, *which, "/t", kind, "/d", value, "/f").status == 0
        undo.append((key, *which))

    yield set_value
    for arguments in undo:
        wine.run("reg", "delete", *arguments, "/f")


def take(wine, project, preset, *more):
    taken = wine.kernforge(project, "investigate", "snapshot", "--preset", preset, "--json", *more)
    snapshot = taken.json["snapshot"]
    readings = {one["probe"]: one for one in snapshot["readings"]}
    return snapshot, readings, {one["check"]: one["outcome"] for one in snapshot["findings"]}


def test_a_driver_snapshot_is_taken_there_and_judged_here(wine, project, registry):
    installed = project.write("../test machine/guard.sys", b"old build").resolve()
    project.write("build/x64/Guard.sys", b"new build")
    registry(rf"{CONTROL}\Session Manager\Memory Management", "VerifyDrivers", "guard.sys")
    wine.run("sc", "delete", "AcmeGuard")
    _, before, _ = take(wine, project, "driver-visibility", "guard.sys", "-o", "before.json")
    image = "\\??\\Z:" + str(installed).replace("/", "\\")
    assert wine.run("sc", "create", "AcmeGuard", "type=", "kernel", "binPath=", image).status == 0
    try:
        _, after, checks = take(wine, project, "driver-visibility", "guard.sys", "-o", "after.json")
    finally:
        wine.run("sc", "delete", "AcmeGuard")

    assert before["drivers"]["items"]["MountMgr"]["state"] == "running"
    assert "ntoskrnl.exe" in before["modules"]["items"]
    assert after["drivers"]["items"]["AcmeGuard"] == {
        "state": "stopped",
        "start": "demand",
        "image": image,
    }
    digest = hashlib.sha256(b"old build").hexdigest()
    assert after["installed-file"]["items"]["file"]["sha256"] == digest
    assert after["filters"]["status"] == "unavailable"
    assert after["signature"]["reason"] == "powershell.exe printed nothing"
    assert [
        checks[name] for name in ("driver-loaded", "installed-file", "signature", "verifier")
    ] == [
        "failed",
        "failed",
        "unavailable",
        "passed",
    ]

    (project.root / ".kernforge/store.duckdb").unlink()
    for name in ("before.json", "after.json"):
        assert project.run("investigate", "import", name, "--json").json["snapshot"]["imported"]
    changes = project.run("investigate", "diff", "--json").json["changes"]
    assert [(one["item"], one["change"]) for one in changes] == [("AcmeGuard", "added")]


def test_processes_and_services(wine, project):
    _, readings, checks = take(wine, project, "process-visibility", "PYTHON")
    assert {"python.exe", "services.exe"} <= readings["processes"]["items"].keys()
    assert readings["services"]["items"]["PlugPlay"]["state"] == "running"
    assert checks == {"process-running": "passed"}


def test_a_provider_with_a_korean_name(wine, project, registry):
    registry(rf"{EVENTS}\Publishers\{GUID}", "", "Acme-보안")
    registry(rf"{EVENTS}\Channels\Acme/Operational", "OwningPublisher", GUID)
    registry(rf"{EVENTS}\Channels\Acme/Operational", "Enabled", 0)
    _, readings, checks = take(wine, project, "provider-visibility", "acme-보안")
    assert readings["publishers"]["items"][GUID[1:-1]]["name"] == "Acme-보안"
    assert checks == {"provider-registered": "passed", "channels-enabled": "failed"}


def test_the_platform(wine, project, registry):
    registry(rf"{CONTROL}\SecureBoot\State", "UEFISecureBootEnabled", 0)
    snapshot, _, checks = take(wine, project, "vbs-hvci")
    assert snapshot["attributes"]["driver_signature_enforcement"] == "enabled"
    assert (snapshot["attributes"]["secure_boot"], checks["secure-boot"]) == ("disabled", "failed")
    assert (snapshot["attributes"]["tpm_ready"], checks["tpm-ready"]) == ("unavailable",) * 2


def test_windows_processes_share_one_store(wine, project):
    script = """
import subprocess, sys
add = [sys.executable, "-m", "kernforge", "-C", sys.argv[1], "evidence", "add"]
writers = [subprocess.Popen([*add, f"서명 {n}"], stdout=subprocess.PIPE) for n in range(3)]
sys.exit(sum(writer.wait() for writer in writers))
"""
    done = wine.python(f"Z:{project.write('writers.py', script)}", f"Z:{project.root}")
    assert done.status == 0, done.err
    assert wine.kernforge(project, "evidence", "export", "-o", "all.jsonl").status == 0
    lines = map(json.loads, (project.root / "all.jsonl").read_text().splitlines()[1:-1])
    assert sorted(line["text"] for line in lines) == ["서명 0", "서명 1", "서명 2"]
