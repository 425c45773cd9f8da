"""The six modes, and what other plugins feed into them."""

import pytest

from kernforge import hookimpl
from kernforge.contracts import Analyzer
from kernforge.records import EVIDENCE, Evidence, Finding
from kernforge.storage import Query
from kernforge.testing.git import Repository


def test_every_mode_answers_differently_and_names_its_map(driver):
    first = driver.analyze()
    titles = {tuple(each["title"] for each in first["sections"])}
    for mode in ("trace", "impact", "surface", "security", "performance"):
        result = driver.analyze("--mode", mode, *(["Store"] if mode == "impact" else []))
        assert result["baseline_map"] == first["id"]
        titles.add(tuple(each["title"] for each in result["sections"]))
    assert len(titles) == 6


def test_trace(driver):
    assert driver.tables("--mode", "trace", "--to", "Store")["Chains to Store"] == [
        ["ioctl-handler", "PokeWidget -> Store"],
        ["device-control", "Control -> PokeWidget -> Store"],
        ["driver-entry", "DriverEntry -> Control -> PokeWidget -> Store"],
    ]
    between = driver.tables("--mode", "trace", "--from", "DriverEntry", "--to", "handlers.c:Settle")
    assert between["Chains from DriverEntry to Settle"] == [
        ["1", "DriverEntry -> Settle"],
        ["3", "DriverEntry -> Control -> ReadWidget -> Settle"],
    ]
    assert {"Chains to ReadWidget", "Chains from ReadWidget"} <= set(
        driver.tables("--mode", "trace", "--symbol", "ReadWidget")
    )
    from_goal = driver.tables("--mode", "trace", "what does ReadWidget do?")
    assert from_goal["Chains from ReadWidget"] == [["1", "ReadWidget -> Settle"]]


def retests(bench, *arguments):
    return {tuple(row[:2]) for row in bench.tables("--mode", "impact", *arguments)["Retest"]}


@pytest.mark.parametrize("symbol", ["Store", "WIDGET_LIMIT", "POKE"])
def test_impact_of_a_function_a_macro_or_a_type(driver, symbol):
    driver.write(
        "tests/t.c", '#include "widget.h"\nvoid Pokes() { PokeWidget(0, 0); }\nvoid No() {}'
    )
    assert retests(driver, "--symbol", symbol) == {
        ("IOCTL", "IOCTL_WIDGET_POKE"),
        ("device-control", "Control"),
        ("test", "Pokes"),
    }


def test_impact_of_git_changes(driver, monkeypatch):
    repository = Repository(driver.project.root, monkeypatch)
    driver.write("CMakeLists.txt", "add_library(widget sys/handlers.c)\nadd_library(b b.c)")
    driver.write("sys/장치 2.c", "void Odd(void) {\n}\n")
    base = repository.commit()
    driver.edit("sys/handlers.c", "    Store(Poke);\n", "")
    expected = {("IOCTL", "IOCTL_WIDGET_POKE"), ("device-control", "Control"), ("build", "widget")}
    assert retests(driver) == expected
    driver.edit("sys/장치 2.c", "{", "{ Odd();")
    repository.commit()
    assert driver.tables("--mode", "impact", "--range", f"{base}..HEAD")["Directly affected"] == [
        ["PokeWidget", "changed"],
        ["Odd", "changed"],
    ]
    assert ("IOCTL", "IOCTL_WIDGET_READ") in retests(driver, "--file", "sys\\handlers.c")


def test_impact_runs_no_filter_that_the_repository_names(driver, monkeypatch):
    repository = Repository(driver.project.root, monkeypatch)
    driver.write(".gitattributes", "*.c filter=mark")
    repository.commit()
    repository("config", "filter.mark.clean", "echo > ran; cat")
    driver.edit("sys/handlers.c", "Table", "Other")
    assert ("IOCTL", "IOCTL_WIDGET_POKE") in retests(driver)
    assert not (driver.project.root / "ran").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--mode", "trace", "--to", "Settel"], "did you mean Settle"),
        (["--symbol", "Store"], "--symbol needs --mode trace or impact"),
        (["--to", "Store"], "--to needs --mode trace"),
        (["--mode", "impact"], "not a git repository"),
        (["--mode", "impact", "--file", "no.c"], "not one of the analysed files"),
        (["--path", "nowhere"], "is not a folder"),
        (["--path", "empty"], "no source to analyse"),
    ],
)
def test_bad_requests(driver, arguments, message):
    driver.write("empty/notes.txt", "")
    outcome = driver.run("analyze-project", *arguments)
    assert outcome.status == 2
    assert message in outcome.err


def test_a_path_or_the_goal_narrows_the_run(driver):
    driver.write("app/main.c", "int main(void) {}")
    assert driver.analyze("--path", "app")["stats"]["files"] == 1
    assert driver.analyze("locking", "in", "sys")["path"] == "sys"
    assert driver.analyze("the app and sys")["stats"]["files"] == 4


def test_security_overlays_analyzers_and_survives_a_broken_one(driver):
    finding = Finding(
        "f1", "s", "missing-probe", "high", "high", "sys/handlers.c", 2, "Store", "raw"
    )

    class Scanner:
        @hookimpl
        def kernforge_analyzers(self):
            return [
                Analyzer("broken", lambda paths: 1 / 0),
                Analyzer("good", lambda paths: [finding]),
            ]

    driver.project.register("scanner", Scanner())
    assert "Findings" not in driver.tables("--mode", "surface")
    tables = driver.tables("--mode", "security")
    assert tables["Findings"] == [["high", "missing-probe", "Store", "raw"]]
    assert tables["Sensitive calls within reach"] == [
        ["memory", "PokeWidget -> Store -> RtlCopyMemory", "ioctl-handler", "none seen"]
    ]
    assert [row[0] for row in tables["Boundaries to review"]] == [
        "\\Device\\Widget",
        "IOCTL_WIDGET_POKE",
    ]
    assert "division by zero" in driver.saved()["skipped"]["analyzer broken"]


def test_coverage_gaps_raise_a_target_until_they_are_closed(driver):
    def ranking():
        return [row[1] for row in driver.tables()["What to fuzz first"]]

    assert ranking()[0] == "PokeWidget"
    storage = driver.project.app().storage
    storage.put([Evidence("gap", "fuzz_coverage_gap", subject="ReadWidget").record()])
    assert ranking()[0] == "ReadWidget"
    assert "coverage gap" in driver.document("FUZZ_TARGETS")
    storage.put(
        [Evidence("ok", "fuzz_coverage_gap", subject="ReadWidget", outcome="passed").record()]
    )
    assert ranking()[0] == "PokeWidget"


def test_a_run_leaves_evidence(driver):
    result = driver.analyze()
    [record] = driver.project.app().storage.find(Query(EVIDENCE, labels=("kind:analysis_docs",)))
    assert record.data["attributes"]["run"] == result["id"]
    assert {"name": "IOCTL_WIDGET_POKE", "code": 0x80012007} in record.data["attributes"]["ioctls"]


def test_the_performance_lens(driver):
    tables = driver.tables("--mode", "performance")
    assert tables["Work at raised IRQL"] == [
        [
            "high",
            "waits (KeDelayExecutionThread) after KeAcquireSpinLock on line 6",
            "ReadWidget -> Settle -> KeDelayExecutionThread",
        ],
        ["low", "dpc allocates (ExAllocatePool2, in a loop)", "WidgetDpc -> ExAllocatePool2"],
    ]
    assert tables["Hot paths"][0][1:] == [
        "device-control reaches 5 functions, 32 lines",
        "Control -> PokeWidget -> Store",
    ]
    assert tables["Start-up chains"][0][2] == "DriverEntry -> Settle -> KeDelayExecutionThread"
    focused = driver.run("analyze-performance", "startup", "--json").json["sections"]
    assert [each["title"] for each in focused] == ["Overview", "Start-up chains"]


@pytest.mark.parametrize(
    ("name", "body", "held"),
    [
        ("a.c", "EnterCriticalSection(&l); Sleep(1); LeaveCriticalSection(&l);", True),
        (
            "a.c",
            "Sleep(1); EnterCriticalSection(&l); f(); LeaveCriticalSection(&l); Sleep(1);",
            False,
        ),
        ("a.c", "AcquireLock(); if (e) { ReleaseLock(); Sleep(1); return; } ReleaseLock();", False),
        ("a.c", "AcquireLock(); if (e) { ReleaseLock(); return; } Sleep(1); ReleaseLock();", True),
        ("a.c", "IoAcquireRemoveLock(&l, 0); Sleep(1); IoReleaseRemoveLock(&l, 0);", False),
        ("a.c", "AcquireLock(); DropsIt();", False),
        ("a.cpp", "{ std::lock_guard<std::mutex> g(m); Sleep(1); }", True),
        ("a.cpp", "{ FScopeLock g(&m); f(); } Sleep(1);", False),
        ("a.cs", "lock (gate) { Thread.Sleep(1); }", True),
        ("a.cs", "lock (gate) { f(); } Thread.Sleep(1);", False),
        ("a.go", "mu.Lock()\ndefer mu.Unlock()\ntime.Sleep(1)\n", True),
    ],
)
def test_what_counts_as_under_a_lock(bench, name, body, held):
    frames = {"a.cs": "class A { void F() { %s } }", "a.go": "package a\nfunc F() { %s }"}
    frame = frames.get(name, "void DropsIt() { ReleaseLock(); Sleep(1); }\nvoid F() { %s }")
    kinds = [each["kind"] for each in bench.facts({name: frame % body})["hotspots"]]
    assert kinds == (["under lock"] if held else [])


def test_a_workspace_teaches_its_own_wrappers(driver):
    driver.write(".kernforge/analysis.toml", 'blocking = ["Dbg*"]')
    assert "Control -> DbgPrint" in driver.run("analyze-performance").out
    driver.write(".kernforge/analysis.toml", 'slow = ["Dbg*"]')
    assert "'slow' is not one of" in driver.run("analyze-performance").err


def test_subsystems_follow_calls_not_folders(bench):
    files = {}
    for group in ("net", "disk"):
        for n in range(3):
            calls = " ".join(f"{group}{other}();" for other in range(3) if other != n)
            files[f"src/{group}{n}.c"] = f"void {group}{n}(void) {{ {calls} }}"
    files["src/net0.c"] += "\nvoid bridge(void) { disk0(); }"
    net, disk = bench.facts(files)["subsystems"]
    assert [net["files"], disk["files"]] == [list(files)[:3], list(files)[3:]]
    assert net["uses"] == {disk["name"]: 1}


def test_impact_of_a_clean_checkout_says_how_to_name_a_change(driver, monkeypatch):
    Repository(driver.project.root, monkeypatch).commit()
    assert "--range" in driver.analyze("--mode", "impact")["sections"][1]["text"]


def test_before_the_first_commit_everything_is_a_change(driver, monkeypatch):
    Repository(driver.project.root, monkeypatch)
    assert ("IOCTL", "IOCTL_WIDGET_READ") in retests(driver)


def test_impact_of_a_macro_that_two_drivers_define(bench):
    for name in ("One", "Two"):
        bench.write(f"{name}/size.h", "#define SIZE 4\n")
        bench.write(f"{name}/a.c", f'#include "size.h"\nint {name}(void) {{ return SIZE; }}')
    affected = bench.tables("--mode", "impact", "--symbol", "SIZE")["Directly affected"]
    assert affected == [["One", "uses SIZE"], ["Two", "uses SIZE"]]


def test_a_goal_cannot_name_a_folder_outside(driver, tmp_path):
    (tmp_path / "other").mkdir()
    assert driver.analyze("look in ../other")["path"] == ""


def test_the_handoff_names_only_loaded_commands_and_keeps_the_scope(driver):
    again = "kernforge analyze-project --path sys --all"
    assert driver.analyze("--path", "sys", "--all")["next"][1:] == [
        f"{again} --mode security",
        f"{again} --mode trace --from PokeWidget",
    ]
    driver.edit("sys/handlers.c", "Table", "Other")
    assert driver.run("docs-refresh", "--json").json["next"] == [again]


def test_a_deferred_unlock_at_the_top_of_a_file_holds_the_lock(bench):
    bench.write(
        "a.go",
        "package a\nfunc F() {\nm.Lock()\ndefer m.Unlock()\ntime.Sleep(1)\n}\n" + "//\n" * 60,
    )
    assert "Work under locks" in bench.tables("--mode", "performance")
