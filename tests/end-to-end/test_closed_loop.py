"""What was seen yesterday changes what is checked and allowed today.

Every plugin is loaded, and each flow is typed as a user would type it. Where a model would edit a
file, the test does.
"""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from kernforge.testing import require_program
from kernforge.testing.git import Repository

EXAMPLE = Path(__file__).parents[2] / "examples/sensorhub"
MANIFEST = """\
<instrumentationManifest><instrumentation><events>
<provider name="MyProvider" symbol="MY_GUID" guid="{0a1b2c3d-0001-0002-0304-05060708090a}">
<templates><template tid="Open"><data name="pid"/><data name="path"/></template></templates>
<events><event symbol="Opened" value="1" template="Open"/></events>
</provider></events></instrumentation></instrumentationManifest>
"""
REGISTRATION = """\
void Start() { EventRegisterMyProvider(); }
void Opened(int pid, const wchar_t *path) { EventWriteOpened(pid, path); }
void Stop() { EventUnregisterMyProvider(); }
"""


@pytest.fixture
def repo(project, monkeypatch):
    repo = Repository(project.root, monkeypatch)
    for line in ("trust", "init hooks", "hooks install"):
        assert project.run(*line.split()).status == 0
    repo.commit()
    repo("push", "-q", "--no-verify", "origin", "main")
    return repo


@pytest.fixture
def typed(project):
    """Runs a command line, checks its exit status and gives its JSON."""

    def run(line, status=0):
        outcome = project.run(*shlex.split(line), "--json")
        assert outcome.status == status, outcome.out + outcome.err
        return outcome.json

    return run


def failed(run):
    return [step["label"] for step in run["steps"] if step["status"] == "failed"]


def summaries(result):
    return " ".join(record["summary"] for record in result["records"])


def push(repo):
    """Whether the remote now has our commit, and what git said."""
    said = repo.attempt("push", "origin", "main").stderr
    return repo("ls-remote", "origin", "main").split()[0] == repo("rev-parse", "HEAD"), said


def test_driver_hardening(project, repo, typed):
    def tool(name, arguments):
        command = [require_program(name), *arguments.split()]
        subprocess.run(command, cwd=project.root / "out", check=True, capture_output=True)

    project.write(".gitignore", "out/\n")
    project.write("out/.keep", "")
    project.write("driver/guard.cpp", 'extern "C" long DriverEntry(void *, void *) { return 0; }')
    tool("clang", "--target=x86_64-pc-windows-msvc -g -c ../driver/guard.cpp -o guard.obj")
    link = "-driver -subsystem:native -entry:DriverEntry -nodefaultlib -debug"
    tool("lld-link", f"{link} guard.obj -out:guard.sys")
    project.run("config", "set", "verify.mitigations", "nx,aslr,w^x,hvci")  # cfg and gs need a WDK

    typed("investigate start driver-visibility guard.sys")
    typed("investigate snapshot")
    typed("investigate note current driver visibility snapshot captured before edit")
    typed("simulate tamper-surface guard.sys")
    run = typed("verify", status=1)
    assert failed(run) == ["signature out/guard.sys"]
    assert any("investigation of driver-visibility guard.sys" in line for line in run["review"])
    assert "signature out/guard.sys failed" in str(typed("evidence dashboard category:driver"))
    assert "is not signed" in summaries(typed("memory search category:driver signal:signing"))
    typed("investigate stop hardened signing path reviewed")

    repo.commit()
    [rule] = typed("hooks check PreCreatePR", status=1)["rules"]
    assert rule["id"] == "deny-driver-pr-with-critical-signing-or-symbol-evidence"
    [risk] = typed("simulate tamper-surface guard.sys")["findings"]
    assert any(risk["message"] in line for line in typed("verify --plan")["review"])

    tool("openssl", "req -x509 -newkey rsa:2048 -nodes -subj /CN=Test -keyout key -out cert")
    tool("osslsigncode", "sign -certs cert -key key -in guard.sys -out signed")
    (project.root / "out/signed").replace(project.root / "out/guard.sys")
    typed("verify")
    assert typed("simulate tamper-surface guard.sys")["findings"] == []
    assert [rule["id"] for rule in typed("hooks check PreCreatePR")["rules"]] == [
        "warn-before-driver-pr"
    ]


def test_telemetry_provider_drift(project, repo, typed):
    project.write("telemetry/provider.man", MANIFEST)
    unregistered = REGISTRATION.replace("EventRegisterMyProvider();", "")
    project.write("telemetry/register_provider.cpp", unregistered)

    typed("investigate start provider-visibility MyProvider")
    typed("investigate snapshot MyProvider")
    typed("simulate stealth-surface MyProvider")
    assert failed(typed("verify", status=1)) == ["ETW manifest telemetry/provider.man"]
    drift = "EventRegisterMyProvider is never called"
    assert drift in summaries(typed("evidence search category:telemetry outcome:failed"))
    typed("simulate forensic-blind-spot MyProvider")
    assert drift in summaries(typed("memory search category:telemetry signal:provider"))
    typed("investigate stop provider contract and visibility reviewed")
    assert drift in str(typed("simulate stealth-surface MyProvider")["findings"])

    repo.commit()
    arrived, said = push(repo)
    assert not arrived
    assert "ask-before-telemetry-push-with-failed-evidence" in said
    project.write("telemetry/register_provider.cpp", REGISTRATION)
    repo.commit()
    assert any("A provider check failed lately" in line for line in typed("verify")["review"])
    assert push(repo)[0]


def test_memory_scan_regression(project, repo, typed):
    source = (
        r'const char *Find(const char *, const char *); auto hit = Find("\x48\x8B\x05", "MASK");'
    )
    assert typed("simulate stealth-surface scanner-core")["findings"] == []
    project.write("scanner/patternscan.cpp", source.replace("MASK", "xx?x"))
    repo.commit()

    assert failed(typed("verify", status=1)) == ["byte patterns in scanner/patternscan.cpp"]
    assert "3 bytes have a mask of 4" in str(typed("evidence dashboard category:memory-scan"))
    assert "mask of 4" in summaries(typed("memory search category:memory-scan risk:>=70"))
    assert typed("hooks check PreGitPush")["verdict"] == "ask"

    typed("verify", status=1)
    arrived, said = push(repo)
    assert not arrived
    assert "deny-memory-scan-push-with-repeated-failures" in said
    assert len(typed("checkpoint list")["checkpoints"]) == 1

    project.write("scanner/patternscan.cpp", source.replace("MASK", "xx?"))
    repo.commit()
    typed("verify")
    assert push(repo)[0]


def test_a_confirmed_bug_stops_a_push_until_it_is_overridden_or_fixed(project, repo, typed):
    require_program("clang")
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True)
    repo.commit()
    [bug] = [each for each in typed("scan")["findings"] if each["function"] == "ChannelSetLabel"]
    native = typed(f"fuzz-func --from-candidate {bug['id']} --native --seconds 5")["native"]
    assert native["status"] == "confirmed"
    [reproducer] = [label for label in failed(typed("verify", status=1)) if "repro" in label]

    arrived, said = push(repo)
    assert not arrived
    assert f"finding {bug['id']}: native-confirmed" in said

    [advice] = [line for line in said.splitlines() if "kernforge override add" in line]
    typed(advice.replace("kernforge", "", 1).replace("the reason", "a demonstration today"))
    assert push(repo)[0]
    used = typed("evidence search kind:hook_override outcome:used")["records"]
    assert "deny-push-with-confirmed-bug" in [each["subject"] for each in used]
    for record in used:
        assert record["attributes"]["reason"] == "a demonstration today"
        assert record["attributes"]["commits"] == [repo("rev-parse", "HEAD")]
    typed("override clear all")

    project.write("notes.txt", "The bug is pushed, and an unrelated change does not forget it.")
    assert reproducer in failed(typed("verify", status=1))

    repo("apply", "-p3", "fix.patch")
    repo.commit()
    assert typed("scan")["findings"] == []
    assert not push(repo)[0]  # a fix counts once it is verified
    assert reproducer in [step["label"] for step in typed("verify")["steps"]]
    assert push(repo)[0]
    assert typed("hooks check PreGitPush channel.c")["rules"] == []
