"""Our scripts in a real PowerShell, with functions standing in for Windows' cmdlets."""

import sys
from pathlib import Path

import pytest

from kernforge_investigate import machine, probes
from kernforge_investigate.model import Reading, Scene, Snapshot, Unavailable

AWKWARD = 'C:\\드라이버\\it\'s $(a) `b; "c".sys'


class Mocked(machine.Machine):
    def __init__(self, command, functions=""):
        self.command, self.functions = command, functions

    def program(self, name):
        return Path(self.command[0])

    def run(self, name, arguments, **variables):
        script = f"{self.functions}; {arguments[-1]}" if self.functions else arguments[-1]
        return super().run(name, [*self.command[1:], *arguments[:-1], script], **variables)


def read(probe, pwsh, functions):
    installed = Reading("installed-file", "ok", {"file": {"path": AWKWARD}})
    return probe(Scene(Mocked(pwsh, functions), Path(), Snapshot("", "", "", "", (installed,))))


def test_one_running_service_is_still_a_list(pwsh):
    cim = "@{ VirtualizationBasedSecurityStatus = [uint32]2; SecurityServicesRunning = 2 }"
    found = read(probes.device_guard, pwsh, f"function Get-CimInstance {{ [pscustomobject]{cim} }}")
    assert found == {"state": {"vbs": "enabled", "hvci": "enabled"}}


def test_a_path_stays_text_and_a_status_is_its_name(pwsh):
    function = """function Get-AuthenticodeSignature($LiteralPath) { [pscustomobject]@{
        Status = [Management.Automation.SignatureStatus]::NotSigned
        SignerCertificate = @{ Subject = $LiteralPath } } }"""
    assert read(probes.signature, pwsh, function) == {
        "file": {"status": "NotSigned", "signer": AWKWARD}
    }


def test_sessions_after_a_warning(pwsh):
    function = """function Get-EtwTraceSession { Write-Warning 'slow'
        [pscustomobject]@{ Name = 'Acme'; LocalFilePath = $null } }"""
    assert read(probes.trace_sessions, pwsh, function) == {"Acme": {"file": ""}}


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("'이 명령을 실행하려면 관리자 권한이 필요합니다.'", "needs an administrator"),
        ("throw '액세스가 거부되었습니다.'", "failed: 액세스가 거부되었습니다"),
        ("", "found nothing"),
    ],
)
def test_a_cmdlet_that_gives_no_answer_is_unavailable(pwsh, body, reason):
    with pytest.raises(Unavailable, match=reason):
        read(probes.tpm, pwsh, f"function Get-Tpm {{ {body} }}")


@pytest.mark.limit
def test_a_program_that_hangs_is_unavailable(monkeypatch):
    monkeypatch.setattr(machine, "PROGRAM_SECONDS", 0.2)
    with pytest.raises(Unavailable, match="did not end"):
        Mocked([sys.executable]).run("", ["-c", "import time; time.sleep(60)"])
