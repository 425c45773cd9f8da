"""Commands and checks, on a scripted machine whose tools print what Windows' do."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from kernforge import hookimpl
from kernforge.confine import Outside, checked_request
from kernforge.files import decode
from kernforge_investigate import capture, session
from kernforge_investigate.checks import hashed_guid
from kernforge_investigate.model import Check, Preset, Probe, Unavailable

FILTERS = """
{}
------------------------------  -------------  ------------  -----
OldAv                                           389998.99   <{}>
UCPD                                    9       385250.5       0
Acme Guard                              0       328010         0
cbfs                                                        <{}>
"""
PROVIDERS = """
{}
-------------------------------------------------------------------------------
.NET Common Language Runtime             {{E13C0D23-CCBC-4E12-931B-D9CC2EEE27E4}}
Microsoft-Windows-Kernel-Process-With-A-Long-Name {{22FB2CD6-0E7B-422B-A0C7-2FAD1FD0E716}}

{}
"""
ENGLISH = {
    "fltmc.exe": FILTERS.format(
        "Filter Name    Num Instances    Altitude    Frame", *["Legacy"] * 2
    ),
    "logman.exe": PROVIDERS.format("Provider    GUID", "The command completed successfully."),
}
KOREAN = {
    "fltmc.exe": FILTERS.format("필터 이름    인스턴스 수    고도    프레임", *["레거시"] * 2),
    "logman.exe": PROVIDERS.format("공급자    GUID", "명령을 성공적으로 완료했습니다."),
}
HOSTILE = "<img src=x onerror=alert(1)>"


class Scripted:
    def __init__(self, windows):
        self.windows, self.host, self.printed = windows, "LAB", ENGLISH
        self.drivers, self.running = {"Acme Guard": 4, "Beep": 4}, [("game.exe", 40)]
        self.integrity, self.live, self.objects = 0x401, [], {}
        self.registry = {
            "Acme Guard": {"imagepath": r"\SystemRoot\System32\drivers\guard.sys", "start": 3},
            "Agent": {"imagepath": r'"C:\Acme Tools\agent.exe" --key hunter2', "start": 2},
            "Memory Management": {},
            "CrashControl": {"crashdumpenabled": 7},
        }

    def identity(self):
        return self.host, "Windows 10.0.26100"

    def windows_folder(self):
        return self.windows

    def services(self, types):
        return self.drivers if types & 1 else {"Agent": 1}

    def processes(self):
        return self.running

    def kernel_modules(self):
        return {r"\SystemRoot\system32\ntoskrnl.exe": 1}

    def code_integrity_options(self):
        return self.integrity

    def registered_trace_guids(self):
        return self.live

    def values(self, key):
        if (name := key.rpartition("\\")[2]) not in self.registry:
            raise Unavailable("no key")
        return self.registry[name]

    def subkeys(self, key):
        raise PermissionError("Access is denied")

    def run(self, name, arguments):
        return decode(self.printed[name].replace("\n", "\r\n").encode("cp949"))

    def powershell(self, pipeline, **variables):
        if (cmdlet := pipeline.split()[0]) not in self.objects:
            raise Unavailable("no cmdlet")
        return [self.objects[cmdlet]]


@pytest.fixture
def machine(project, monkeypatch):
    project.plugins = ["evidence", "investigate"]
    scripted = Scripted(project.write("../windows/System32/drivers/guard.sys", "1").parents[2])
    monkeypatch.setattr(capture, "Machine", lambda: scripted)
    return scripted


def investigate(project, *arguments):
    return project.run("investigate", *arguments, "--json").json


def snapshot(project, preset, *target):
    return investigate(project, "snapshot", "--preset", preset, *target)["snapshot"]


def outcomes(project, preset, *target):
    return {one["check"]: one["outcome"] for one in snapshot(project, preset, *target)["findings"]}


def items(project, probe):
    return investigate(project, "show", "latest", "--probe", probe)["items"]


@pytest.mark.parametrize("printed", [ENGLISH, KOREAN], ids=["English", "Korean"])
def test_tools_are_read_in_any_language(project, machine, printed):
    machine.printed = printed
    assert outcomes(project, "driver-visibility", "guard.sys")["filter-attached"] == "failed"
    assert {name: tuple(one.values()) for name, one in items(project, "filters").items()} == {
        "OldAv": ("", "389998.99", "legacy"),
        "UCPD": ("9", "385250.5", "0"),
        "Acme Guard": ("0", "328010", "0"),
        "cbfs": ("", "", "legacy"),
    }
    snapshot(project, "provider-visibility")
    assert [one["name"] for one in items(project, "providers").values()] == [
        ".NET Common Language Runtime",
        "Microsoft-Windows-Kernel-Process-With-A-Long-Name",
    ]


def test_a_refusal_is_not_an_empty_list(project, machine):
    machine.printed = dict.fromkeys(ENGLISH, "액세스가 거부되었습니다. 0x80070005")
    assert outcomes(project, "provider-visibility", "Acme") == {
        "provider-registered": "unavailable"
    }
    assert "filter-attached" not in outcomes(project, "driver-visibility", "guard.sys")


@pytest.mark.parametrize("target", ["guard.sys", "GUARD", "acme guard", r"C:\build\guard.sys"])
def test_a_driver_is_found_by_its_service_or_its_file(project, machine, target):
    machine.registry["Memory Management"] = {"verifydrivers": "other.sys Guard.sys"}
    found = outcomes(project, "driver-visibility", target)
    assert (found["driver-loaded"], found["verifier"]) == ("passed", "passed")


def test_part_of_a_name_is_not_the_driver(project, machine):
    assert outcomes(project, "driver-visibility", "guar.sys")["driver-loaded"] == "failed"


def test_the_installed_file_is_compared_with_the_build(project, machine):
    machine.objects["Get-AuthenticodeSignature"] = {"status": "HashMismatch"}
    for build, expected in (("1", "passed"), ("2", "failed")):
        project.write("out/guard.sys", build)
        found = outcomes(project, "driver-visibility", "guard.sys")
        assert (found["installed-file"], found["signature"]) == (expected, "failed")
    (machine.windows / "System32/drivers/guard.sys").unlink()
    assert (
        "missing"
        in project.run("investigate", "snapshot", "--preset", "driver-visibility", "guard").out
    )


def test_a_services_arguments_are_not_recorded(project, machine):
    assert outcomes(project, "process-visibility", "agent.exe") == {"process-running": "failed"}
    assert items(project, "services")["Agent"]["image"] == r"C:\Acme Tools\agent.exe"


def test_a_provider_with_no_manifest_is_known_by_its_hash(project, machine):
    assert hashed_guid("MyCompany.MyComponent") == "ce5fa4ea-ab00-5402-8b76-9f76ac858fb5"
    machine.live = [hashed_guid("Acme.Trace")]
    for target, expected in (("acme.trace", "passed"), ("Acme.Other", "failed")):
        assert outcomes(project, "provider-visibility", target) == {"provider-registered": expected}


@pytest.mark.parametrize("name", ["platform-security", "platform", "VBS-HVCI", "security-posture"])
def test_the_platform(project, machine, name):
    machine.integrity = 0x403
    machine.objects["Get-Tpm"] = {"TpmPresent": True, "TpmReady": False}
    taken = snapshot(project, name)
    assert taken["attributes"] == {
        "secure_boot": "unavailable",
        "vbs": "unavailable",
        "hvci": "enabled",
        "test_signing": "enabled",
        "driver_signature_enforcement": "enabled",
        "kernel_debugging": "disabled",
        "tpm_ready": "disabled",
    }
    failed = [one["check"] for one in taken["findings"] if one["outcome"] == "failed"]
    assert failed == ["test-signing", "tpm-ready"]


@pytest.mark.skipif(sys.platform == "win32", reason="about other systems")
@pytest.mark.parametrize("preset", ["driver", "process", "provider"])
def test_elsewhere_nothing_passes_or_fails(project, preset):
    project.write("guard.sys", "built")
    assert set(outcomes(project, f"{preset}-visibility", "guard.sys").values()) == {"unavailable"}
    assert project.run("evidence", "search", "outcome:captured", "--json").json["total"] == 0


def test_an_investigation_feeds_evidence_and_memory(project, machine):
    started = investigate(project, "start", "driver-visibility", "guard.sys")
    for state in (1, 4):
        machine.drivers["Acme Guard"] = state
        investigate(project, "snapshot")
    investigate(project, "note", "loaded", "by", "hand")
    stopped = investigate(project, "stop", "start", "type", "was", "wrong")
    assert (stopped["id"], len(stopped["snapshots"])) == (started["id"], 2)
    assert investigate(project)["active"] is None
    assert "loaded by hand" in project.run("investigate", "show", started["id"]).out

    query = ("search", 'subject:"driver-loaded guard.sys on LAB"', "--json")
    assert [one["outcome"] for one in project.run("evidence", *query).json["records"]] == [
        "passed",
        "failed",
    ]
    found = project.run("memory", "search", "category:driver", "hand", "--json").json["records"]
    assert [one["summary"] for one in found] == ["start type was wrong"]


def test_it_works_alone_and_a_second_start_stops_the_first(project, machine):
    project.plugins = ["investigate"]
    first = investigate(project, "start", "platform")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda text: session.note(project.app(), text), "abcd"))
    assert investigate(project, "start", "platform")["closed"] == first["id"]
    new, old = investigate(project, "list")["investigations"]
    assert (new["status"], old["status"]) == ("active", "completed")
    assert sorted(note["text"] for note in old["notes"]) == list("abcd")


def test_the_difference(project, machine):
    before = snapshot(project, "driver-visibility", "guard.sys")["id"]
    machine.drivers = {"ACME GUARD": 1, "New": 4}
    machine.registry["ACME GUARD"] = machine.registry["Acme Guard"]
    machine.printed = {"fltmc.exe": "Access is denied."}
    after = snapshot(project, "driver-visibility", "guard.sys")["id"]
    found = investigate(project, "diff")
    assert found == investigate(project, "diff", before, after)
    assert [(one["item"], one["change"], one["field"]) for one in found["changes"]] == [
        ("ACME GUARD", "changed", "state"),
        ("Beep", "removed", ""),
        ("New", "added", ""),
    ]
    assert "filters" in found["not_compared"]
    assert "driver-loaded passed failed" in " ".join(project.run("investigate", "diff").out.split())


def test_a_new_process_id_is_no_difference(project, machine):
    for id in (1, 2):
        machine.running = [("game.exe", id)]
        snapshot(project, "process-visibility")
    assert investigate(project, "diff")["changes"] == []


@pytest.fixture
def exported(project, machine):
    machine.drivers["Acme Guard"] = 1
    taken = snapshot(project, "driver-visibility", "guard.sys")
    path = Path(investigate(project, "export")["path"])
    (project.root / ".kernforge/store.duckdb").unlink()
    return taken, json.loads(path.read_text())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_import_is_judged_again_and_stored_once(project, exported, encoding):
    taken, document = exported
    document["snapshot"]["findings"] = []
    project.write("s.json", json.dumps(document, indent=1).replace("\n", "\r\n").encode(encoding))
    for _ in range(2):
        assert investigate(project, "import", "s.json")["snapshot"] == taken | {"imported": True}
    assert (
        project.run("evidence", "search", "kind:investigation_snapshot", "--json").json["total"]
        == 1
    )


def test_a_newer_export_is_refused(project, exported):
    project.write("s.json", json.dumps(exported[1] | {"format": "kernforge.snapshot/2"}))
    assert "newer Kernforge" in project.run("investigate", "import", "s.json").err


def test_the_start_of_an_id_will_do_and_a_list_is_limited(project, machine):
    started = investigate(project, "start", "platform")["id"]
    taken = [investigate(project, "snapshot")["id"] for _ in range(2)]
    assert investigate(project, "show", started[:10].upper())["id"] == started
    assert investigate(project, "diff", taken[0][5:13])["before"]["id"] == taken[0]
    assert [
        one["id"] for one in investigate(project, "list", "--limit", "1")["snapshots"]
    ] == taken[1:]


def test_a_tool_call_hashes_no_file_outside_the_workspace(project):
    tool = project.app().tools()["investigate_snapshot"]
    with pytest.raises(Outside):
        checked_request(tool, {"target": "../secret.sys"}, [project.root])


def test_a_fast_clock_cannot_date_evidence_in_the_future(project, exported):
    exported[1]["snapshot"]["taken_at"] = "2999-01-01T00:00:00+09:00"
    project.write("s.json", json.dumps(exported[1]))
    assert investigate(project, "import", "s.json")["snapshot"]["taken_at"] < "2999"
    project.run("evidence", "add", "later")
    assert project.run("evidence", "show", "latest", "--json").json["summary"] == "later"


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        ({"id": "../../x"}, "not a snapshot's id"),
        ({"taken_at": "soon"}, "not a time"),
        ({"preset": "other"}, "no preset 'other'"),
        ({"readings": 3}, "readings"),
        ({"readings": [{"probe": "verifier", "status": "ok"}]}, "lacks the field 'settings'"),
    ],
)
def test_a_damaged_snapshot_is_refused(project, exported, damage, named):
    exported[1]["snapshot"] |= damage
    refused = project.run("investigate", "import", project.write("s.json", json.dumps(exported[1])))
    assert (refused.status, named in refused.err) == (2, True)
    assert investigate(project, "list")["snapshots"] == []


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["start", "drivers"], "use driver-visibility"),
        (["start", "platform", "x" * 300], "260 characters"),
        (["snapshot"], "no investigation is active"),
        (["stop"], "no investigation is active"),
        (["show", "inv-1"], "no investigation 'inv-1'"),
        (["diff"], "no snapshot"),
        (["import", "none.json"], "cannot read"),
    ],
)
def test_mistakes_are_named(project, machine, arguments, named):
    refused = project.run("investigate", *arguments)
    assert (refused.status, named in refused.err) == (2, True)


def test_another_plugin_adds_a_preset(project, machine):
    class Plugin:
        @hookimpl
        def kernforge_investigate_presets(self):
            probe = Probe("fans", lambda scene: {"front": {"speed": "0"}})
            check = Check("fan", "heat", "low", lambda seen: (not seen.items("fans"), "it stands"))
            return [Preset("cooling", "Fans", "hardware", [probe], [check])]

    project.register("cooling", Plugin())
    assert outcomes(project, "cooling") == {"fan": "failed"}


def test_the_dashboard(project, machine, page):
    investigate(project, "start", "process-visibility", HOSTILE)
    investigate(project, "snapshot")
    for running in ([("other.exe", 1)], [("game.exe", 1)]):
        machine.running = running
        investigate(project, "snapshot", "game.exe")
    page.goto(Path(investigate(project, "dashboard-html")["path"]).as_uri())
    assert page.locator(".figures strong").all_inner_texts() == ["1", "1", "3", "1"]
    assert f"no process is named {HOSTILE}" in page.inner_text("main")
    assert page.locator("img").count() == 0
    assert "Failures by severity" in project.run("investigate", "dashboard").out


@pytest.mark.skipif(sys.platform == "win32", reason="every probe must be unavailable")
def test_a_blind_snapshot_does_not_look_clean_and_says_what_to_run(project):
    shown = project.run("investigate", "snapshot", "--preset", "driver-visibility", "Acme Guard")
    assert 'snapshot --preset driver-visibility "Acme Guard" -o FILE' in shown.out
    [listed] = project.run("investigate", "list", "--json").json["snapshots"]
    assert (listed["failed"], listed["unavailable"]) == (0, 5)
    assert "Unavailable" in project.run("investigate", "list").out
