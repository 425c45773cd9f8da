from pathlib import Path

import pytest

from kernforge.records import EVIDENCE, Finding, Step
from kernforge.storage import Query
from kernforge.testing.git import Repository

ANALYZE = Path(__file__).with_name("analyze.txt").read_text()
PARTY = "After inviting and kicking members repeatedly, the party size limit does not block invites"


def names(result):
    return [candidate["function"] for candidate in result["candidates"]]


def named(result, function):
    return result["candidates"][names(result).index(function)]


def reasons(candidate):
    return {reason["kind"]: reason["note"] for reason in candidate["reasons"]}


def chain(candidate):
    return [(step["function"], step["line"]) for step in candidate["chain"]]


@pytest.mark.parametrize(
    "symptom", [PARTY, "파티원을 초대하고 추방하기를 반복하면 인원 제한을 넘어서 초대됩니다"]
)
def test_follows_state_from_its_writer_to_the_check(find, symptom):
    result = find(symptom)
    assert set(names(result)[:2]) == {"UParty::Invite", "UParty::Kick"}
    kick = named(result, "UParty::Kick")
    assert chain(kick) == [
        ("ALobby::ServerKick_Implementation", 25),
        ("UParty::Kick", 15),
        ("UParty::Invite", 5),
    ]
    assert all("MemberCount" in kick[key] for key in ("out_of_range_case", "probe", "disproof"))
    assert "counter-drift" in result["patterns"]
    assert "exactly MaxMembers" in named(result, "UParty::Invite")["out_of_range_case"]


@pytest.mark.parametrize(
    "symptom",
    ["My Win32 service process does not stop through sc stop.", "서비스가 중지되지 않습니다"],
)
def test_service_that_does_not_stop(find, symptom):
    best = find(symptom)["candidates"][0]
    assert (best["file"], best["function"], best["line"]) == ("service/agent.cpp", "OnControl", 8)
    assert "sc queryex" in best["probe"]


def test_korean_outside_the_glossary_matches_comments(find):
    assert names(find("노트북에서 배터리를 빼면 잔량이 엉뚱하게 보고됩니다"))[0] == "Sample"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_debugger_output(project, find, encoding):
    project.write("crash.txt", ANALYZE.replace("\n", "\r\n").encode(encoding))
    result = find("--file", "crash.txt")
    assert result["bugcheck"] == "DRIVER_IRQL_NOT_LESS_OR_EQUAL"
    assert names(result)[:3] == ["PushEvent", "OnProcess", "Teardown"]
    best = result["candidates"][0]
    assert (best["confidence"], chain(best)) == ("high", [("OnProcess", 18), ("PushEvent", 12)])
    assert "Channel->Ring" in best["out_of_range_case"]
    assert chain(named(result, "Teardown")) == [("Teardown", 24), ("PushEvent", 12)]
    assert "ReadPolicy" not in names(result)  # only the debugger's own text mentions it


def test_stack_from_an_older_build_goes_by_name(find):
    best = find(ANALYZE.replace("@ 12", "@ 30"))["candidates"][0]
    assert best["function"] == "PushEvent"
    assert 7 <= best["line"] <= 14


def test_python_traceback_from_standard_input(find):
    trace = (
        "Traceback (most recent call last):\n"
        '  File "/srv/app/shop/cart.py", line 8, in checkout\n'
        '  File "/srv/app/shop/cart.py", line 2, in price_of\n'
        "KeyError: 'A-1'"
    )
    best = find("--file", "-", stdin=trace)["candidates"][0]
    assert chain(best) == [("checkout", 8), ("price_of", 2)]
    assert best["out_of_range_case"] == "sku is not a valid index or key of catalog"


def test_log_points_at_the_line_that_wrote_the_error(find):
    routine = "2026-01-02 10:00:00 INFO the sensor is starting its engines\n" * 500
    error = "2026-01-02 10:00:01 ERROR policy blob of 9000 bytes was rejected as oversized\n"
    best = find(routine + error + routine)["candidates"][0]
    assert chain(best) == [("DriverEntry", 41), ("ReadPolicy", 30)]
    assert "Size is exactly 4096" in best["out_of_range_case"]


@pytest.mark.parametrize(
    ("symptom", "missing"),
    [
        ("", {"component", "trigger", "observed", "expected"}),
        ("the driver crashes sometimes", {"component", "trigger"}),
        ("party is broken", {"trigger", "observed", "expected"}),
        ("프로그램이 이상해요", {"component", "trigger", "observed", "expected"}),
    ],
)
def test_vague_symptom_gets_questions(find, symptom, missing):
    result = find(symptom)
    assert result["vague"]
    assert result["candidates"] == []
    assert {piece.partition(":")[0] for piece in result["missing"]} == missing


def test_no_guess_when_nothing_matches(project, find):
    assert find("When the zebra yodels, the xylophone melts")["candidates"] == []


def test_bugcheck_prefers_kernel_code(project, find):
    body = "void %s(void) { RotateJournal(); }\n"
    project.write("a/client.c", "#include <windows.h>\n" + body % "Above")
    project.write("b/kernel.c", '#include "common.h"\n' + body % "Below")
    project.write("b/common.h", "#include <wdm.h>\n")
    assert names(find("Wrong result when the journal rotates"))[0] == "Above"
    assert names(find("BSOD when the journal rotates"))[0] == "Below"


@pytest.mark.parametrize(
    ("status", "used"),
    [("native-confirmed", True), ("fixed", False), ("source-false-positive", False)],
)
def test_stored_finding_gives_the_trace_and_values(project, find, status, used):
    trace = (Step("driver/queue.c", 29, "ReadPolicy", "Size comes from the caller"),)
    finding = Finding(
        *("sc-1", "overrun", "buffer-length", "high", "high", "driver/queue.c", 29, "ReadPolicy"),
        *("Size can pass the buffer", trace, {"Size": 4096}),
        status=status,
    )
    project.app().storage.put([finding.record()])
    candidate = named(find("Pool corruption after loading a policy"), "ReadPolicy")
    assert ("finding" in reasons(candidate)) == used
    assert (candidate["out_of_range_case"] == "Size = 4096") == used
    assert (candidate["chain"][-1]["note"] == trace[0].note) == used


def test_uses_what_the_scanner_stored(project):
    project.plugins = ["root-cause", "scan"]
    project.write(
        "ioctl.c",
        "#include <ntddk.h>\nNTSTATUS SetBanner(PDEVICE_OBJECT Device, PIRP Irp)\n{\n"
        "    char banner[16];\n    PIO_STACK_LOCATION stack = IoGetCurrentIrpStackLocation(Irp);\n"
        "    ULONG size = stack->Parameters.DeviceIoControl.InputBufferLength;\n"
        "    RtlCopyMemory(banner, Irp->AssociatedIrp.SystemBuffer, size);\n    return 0;\n}\n",
    )
    [finding] = project.run("source-scan", "run", "--json").json["findings"]
    best = ask(project, "bugcheck 0xF7 after setting a long banner")["candidates"][0]
    assert (best["line"], best["confidence"], best["cause"]) == (7, "high", finding["message"])


def twins(first, second):
    return "".join(
        f"int {name}(int tariff)\n{{\n    return tariff * {factor};\n}}\n\n"
        for name, factor in (("Alpha", first), ("Bravo", second))
    )


@pytest.fixture
def repository(project, monkeypatch):
    repository = Repository(project.root, monkeypatch)
    project.write("rates.c", twins(1, 1))
    repository.commit()
    repository("tag", "v1.0")
    return repository


def ask(project, *arguments):
    return project.run("find-root-cause", "--json", *arguments).json


def test_uncommitted_edit_breaks_a_tie(project, repository):
    assert names(ask(project, "tariff is wrong after login")) == ["Alpha", "Bravo"]
    project.write("rates.c", "// moved\n" * 5 + twins(1, 2))
    best = ask(project, "tariff is wrong after login")["candidates"][0]
    assert (best["function"], reasons(best)["history"]) == (
        "Bravo",
        "changed by an uncommitted edit",
    )


def test_versions_in_the_symptom_bound_the_regression(project, repository):
    project.write("rates.c", twins(1, 2))
    breaking = repository.commit()
    repository("tag", "v1.1")
    project.write("rates.c", twins(3, 2))
    repository.commit()
    best = ask(project, "tariff is wrong since 1.1, and 1.0 was right")["candidates"][0]
    assert best["function"] == "Bravo"
    assert f"between v1.0 and v1.1 by {breaking[:8]}" in reasons(best)["regression"]
    later = ask(project, "tariff is wrong after login", "--since", "v1.1")["candidates"]
    assert [each["function"] for each in later if "regression" in reasons(each)] == ["Alpha"]
    unknown = project.run("find-root-cause", "tariff is wrong after login", "--since", "--all")
    assert (unknown.status, "knows no commit" in unknown.err) == (2, True)


def test_history_runs_no_program_that_the_repository_names(project, repository):
    project.write(".gitattributes", "*.c filter=mark diff=mark\n")
    for key in ("filter.mark.clean", "diff.mark.textconv"):
        repository("config", key, "touch ran; cat")
    project.write("rates.c", twins(1, 2))
    assert names(ask(project, "tariff is wrong after login"))[0] == "Bravo"
    assert not (project.root / "ran").exists()


def test_path_narrows_and_unreadable_source_is_named(project, find):
    project.write("game/Broken.cpp", bytes(range(256)))
    result = find(PARTY, "--path", "game")
    assert result["functions"] == 4
    assert result["unread"] == ["game/Broken.cpp: not read: it is a binary file"]


def test_run_is_evidence_without_secrets(project, find):
    request = {"problem": f"{PARTY} with password=hunter2hunter2", "limit": 1}
    result = project.app().call_tool("find_root_cause", request)
    [record] = project.app().storage.find(Query(EVIDENCE, labels=("kind:root_cause",)))
    assert [record.data["subject"]] == names(result)
    assert "hunter2" not in str(record) + str(result)


def test_text_report_cannot_drive_the_terminal_or_the_shell(project, find):
    project.write("$(oops).c", 'void Zebra(void) { puts("\x1b[2J"); }')
    out = project.run("find-root-cause", "Zebra() crashes on \x1b[31m start").out
    assert "1. Zebra  $(oops).c:1" in out
    assert "\x1b" not in out
    assert "oops" not in out.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((PARTY,), "no functions"),
        ((PARTY, "--limit", "0"), "from 1 to 100"),
        ((PARTY, "--path", "absent"), "no file or folder"),
        (("--file", "absent.log"), "cannot read"),
        (("--file", "MEMORY.DMP"), "binary"),
        (("x" * (5 << 20),), "4 MiB"),
    ],
    ids=range(6),
)
def test_bad_input(project, arguments, cause):
    project.write("MEMORY.DMP", b"PAGEDU64" + bytes(range(256)))
    outcome = project.run("find-root-cause", *arguments)
    assert outcome.status == 2
    assert cause in outcome.err


def test_no_symptom_shows_examples(project):
    assert "sc stop" in project.run("find-root-cause").out


def test_finding_in_the_words_of_the_symptom_is_the_suspect_line(project):
    project.write("a.c", "void SetAlarm(void) {\n  range = alarm_range();\n  drop(range);\n}\n")
    finding = Finding(
        *("sc-1", "twice", "double-free", "high", "high", "a.c", 3, "SetAlarm"),
        "`range` is freed twice",
    )
    project.app().storage.put([finding.record()])
    result = project.run("find-root-cause", "--json", "Setting an alarm range gives a wrong value")
    best = result.json["candidates"][0]
    assert (best["line"], best["cause"]) == (3, finding.message)


def test_korean_for_setting_a_value_finds_the_setter(project):
    project.write("a.c", "void GetLabel(void) { a(); }\nvoid SetLabel(void) { a(); }\n")
    result = project.run("find-root-cause", "--json", "긴 라벨을 설정하면 블루스크린이 발생합니다")
    assert names(result.json)[0] == "SetLabel"


def test_words_that_an_identifier_joins_are_quoted_apart(project):
    project.write("a.c", "void Stamp(void) { timestamp = Clock(); }\nvoid Other(void) {}\n")
    result = project.run("find-root-cause", "--json", "the time stamp is wrong after a wake").json
    assert result["candidates"][0]["reasons"][0]["note"] == "it mentions time stamp"


def test_since_needs_git(project, find, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert find(PARTY)["candidates"]
    assert project.run("find-root-cause", PARTY, "--since", "v1").status == 2
