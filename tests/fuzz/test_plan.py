"""`fuzz-func` with no compiler."""

import json

import pytest
from attrs import evolve

from kernforge import KernforgeError
from kernforge.records import Finding
from kernforge_fuzz import inputs
from kernforge_fuzz.findings import confirm
from kernforge_fuzz.model import Crash


@pytest.fixture
def hub(bench):
    bench.add_example()
    return bench


def test_a_plan_has_the_way_to_the_bug_and_its_seed(hub):
    run = hub.json("fuzz-func", "ChannelSetLabel")
    scenario = run["scenarios"][0]
    assert (scenario["class"], run["native"]) == ("buffer-length", None)
    assert scenario["call_chain"] == ["HubDeviceControl", "ChannelSetLabel"]
    assert scenario["predicates"]
    folder = (hub.root / run["artifacts"]["plan.json"]).parent
    assert json.loads((folder / "plan.json").read_text()) == run
    [call] = inputs.decode((folder / scenario["seed"]).read_bytes())
    contract = json.loads((folder / "ioctl_contract.json").read_text())["ioctls"]
    [leading] = [each for each in contract if each["reaches_target"]]
    assert call.code == leading["code"]
    assert "LABEL" in leading["name"]
    assert any(call.data)
    sequence = json.loads(next((folder / "corpus/sequences").iterdir()).read_text())["calls"]
    assert len(sequence) > 1
    assert sequence[-1]["name"] == leading["name"]
    assert "HubDeviceControl" in (folder / "harness.cpp").read_text()
    report = (folder / "report.md").read_text()
    for heading in ("Conclusion", "Risk score table", "Top predicted problems", "Source-derived"):
        assert f"## {heading}" in report


@pytest.mark.parametrize(
    ("arguments", "target"),
    [
        (["@ioctl.c"], "HubDeviceControl"),
        (["--file", "ioctl.c"], "HubDeviceControl"),
        (["channelsetlabel", "@.\\channel.c"], "ChannelSetLabel"),
        (["--file", "channel.c", "ChannelGetState"], "ChannelGetState"),
    ],
)
def test_ways_to_name_a_target(hub, arguments, target):
    assert hub.json("fuzz-func", *arguments, "--no-source-scan")["target_symbol_name"] == target


@pytest.mark.parametrize(
    ("target", "steps"),
    [("OnProcess", ["begins", "ends"]), ("OnControl", ["begins", "ends", "control"])],
)
def test_a_seed_lets_a_process_begin_and_end(bench, target, steps):
    bench.add("callbacks.cpp")
    run = bench.json("fuzz-func", target, "--no-source-scan")
    names = {
        (inputs.PROCESS, 0): "begins",
        (inputs.PROCESS, 1): "ends",
        (inputs.DEVICE_CONTROL, 0): "control",
    }
    seeds = (bench.root / run["artifacts"]["plan.json"]).parent.glob("corpus/*.bin")
    rows = [inputs.decode(seed.read_bytes()) for seed in seeds]
    assert steps in [[names.get((call.major, call.choices)) for call in row] for row in rows]


def test_input_comes_through_a_table_of_handlers(bench):
    bench.add("routines.c")
    run = bench.json("fuzz-func", "Join", "--no-source-scan")
    assert (run["call_chain"], run["entry_kind"]) == (["Control", "Join"], "irp")
    assert "IOCTL_JOIN" in [each["name"] for each in run["ioctl_spec"]]


def test_a_crash_confirms_no_finding_of_another_control_code(bench):
    app = bench.project.app()
    place = ("buffer-length", "high", "high", "a.c", 10, "Control", "")
    finding = Finding("sc-1", "copy", *place, counterexample={"IoControlCode": 0x222000})
    crash = Crash("buffer-length", "Control", "a.c", 12, "", fingerprint="f")
    for code, confirmed in (("0x222004", "fz-f"), ("0x222000", "sc-1")):
        sent = evolve(crash, calls=({"code": code},))
        assert confirm(app, "run", sent, [finding]).finding_id == confirmed


def test_scan_modes_and_candidates(hub):
    assert hub.json("fuzz-func", "HubDeviceControl", "--source-scan", "off")["scenarios"] == []
    last = hub.json("fuzz-func", "HubDeviceControl", "--source-scan", "full")["scenarios"][-1]
    stored = Finding(
        last["finding_id"],
        last["slug"],
        last["class"],
        "high",
        "high",
        last["file"],
        1,
        last["function"],
        "",
    )
    hub.project.app().storage.put([stored.record()])
    run = hub.json("fuzz-func", "--from-candidate", stored.id)
    assert (run["target_symbol_name"], run["source_candidate_id"]) == (stored.function, stored.id)
    assert run["scenarios"][0]["finding_id"] == stored.id


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ChannelSetLable"], "Did you mean ChannelSetLabel?"),
        (["@absent.c"], "absent.c does not exist"),
        (["@public.h"], "no function is defined in"),
        (["--native"], "name a function"),
        (["Twin"], "choose one with --file"),
        (["--from-candidate", "sc-0"], "there is no finding 'sc-0'"),
        (["show"], "there is no fuzz run yet"),
        (["Twin", "--seconds", "0"], "--seconds"),
        (["Twin", "--seconds", "86401"], "86400"),
    ],
)
def test_bad_requests_name_the_cause(hub, arguments, message):
    for folder in "ab":
        hub.project.write(f"{folder}/twin.c", "void Twin(void) {}")
    outcome = hub.run("fuzz-func", *arguments)
    assert outcome.status == 2
    assert message in outcome.err


def test_without_clang_the_report_still_comes_with_advice(hub, monkeypatch):
    monkeypatch.setenv("PATH", "")
    run = hub.json("fuzz-func", "ChannelSetLabel", "--native")
    assert run["scenarios"]
    assert run["native"]["status"] == "blocked"
    assert "install" in run["native"]["blockers"][0]["message"]
    assert not hub.json("fuzz-func", "status")["native_available"]


def test_list_show_and_language(hub, monkeypatch):
    first = hub.json("fuzz-func", "ChannelGetState", "--no-source-scan")
    second = hub.json("fuzz-func", "ChannelSetLabel", "--no-source-scan")
    assert [run["id"] for run in hub.json("fuzz-func", "list")["runs"]] == [
        second["id"],
        first["id"],
    ]
    assert hub.json("fuzz-func", "show", first["id"].upper().removeprefix("FUZZ-")) == first
    assert "has no confirmed crash" in hub.run("fuzz-func", "repro").err
    monkeypatch.setenv("LC_ALL", "ko_KR.UTF-8")
    assert hub.run("fuzz-func", "show").out.startswith("Conclusion")
    assert hub.json("fuzz-func", "language", "system") == {"language": "system"}
    assert hub.run("fuzz-func", "show").out.startswith("결론")


def test_source_text_stays_text_in_the_report(bench):
    bench.project.write("a.c", 'void F(char *p) { memcpy(p, "<img src=x>|\x1b[2J", 4); }')
    outcome = bench.run("fuzz-func", "F")
    assert "img src" in outcome.out
    assert "\x1b" not in outcome.out
    report = next(bench.root.glob(".kernforge/fuzz/*/report.md")).read_text()
    assert r"\<img src=x>\|" in report


def test_tools_plan_anywhere_and_execute_only_with_trust(hub):
    app = hub.project.app()
    assert app.call_tool("fuzz_targets", {})["targets"][0]["function"] == "HubDeviceControl"
    run = app.call_tool("fuzz_func_preview", {"query": "ChannelSetLabel"})
    assert app.call_tool("fuzz_func_status", {"id": "latest"})["run"] == run
    assert "Conclusion" in app.call_tool("fuzz_artifacts", {"artifact": "report.md"})["text"]
    with pytest.raises(KernforgeError, match="has no"):
        app.call_tool("fuzz_artifacts", {"artifact": "../../../channel.c"})
    for name, arguments in (
        ("fuzz_func_build", {"query": "ChannelSetLabel"}),
        ("fuzz_func_repro", {}),
        ("fuzz_func", {"query": "ChannelSetLabel", "execute": True}),
        ("fuzz_campaign_run", {"execute": True}),
    ):
        with pytest.raises(KernforgeError, match="kernforge trust"):
            app.call_tool(name, arguments)


def test_a_plan_of_a_huge_dispatcher_is_cut(bench):
    codes = range(0x222000, 0x222000 + 4 * 450, 4)
    tests = "".join(f"if (Irp->Flags == {code}) return Handle(Irp);\n" for code in codes)
    cases = "".join(f"case {code}: return 1;\n" for code in codes)
    bench.project.write(
        "a.c",
        f"""#include <ntddk.h>
        NTSTATUS Control(PDEVICE_OBJECT Device, PIRP Irp) {{ {tests}
        switch (IoGetCurrentIrpStackLocation(Irp)->Parameters.DeviceIoControl.IoControlCode) {{
        {cases} }} return 0; }}""",
    )
    run = bench.json("fuzz-func", "Control", "--no-source-scan")
    folder = (bench.root / run["artifacts"]["plan.json"]).parent
    assert len(run["code_observations"]) == 200
    assert len((folder / "dict.txt").read_text().splitlines()) == 400
    assert len(list(folder.glob("corpus/sequences/*"))) == 24
    assert len(list(folder.glob("corpus/seed-plain-*"))) == 64 * 6
