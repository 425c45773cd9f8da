"""Stored findings: statuses across rescans, staleness, runs, and an interrupted scan."""

import json
import signal
import subprocess
import sys
import time

import pytest
from attrs import evolve

from kernforge.records import FINDINGS, Finding
from kernforge.storage import Query


def statuses(findings):
    return {function: finding["status"] for function, finding in findings.items()}


def test_a_verdict_survives_a_rescan_of_moved_code(driver):
    id = driver.scan()["Twice"]["id"]
    driver.judge(id, "needs-native", "depends on the pool")
    driver.edit("void Twice", "\n\nvoid Twice")
    moved = driver.scan()["Twice"]
    assert (moved["id"], moved["line"], moved["status"]) == (id, 7, "needs-native")
    assert moved["status_reason"] == "depends on the pool"


def test_a_false_positive_needs_a_reason_and_is_then_hidden(driver):
    id = driver.scan()["Twice"]["id"]
    bare = driver.run("source-scan", "revalidate", id, "--verdict", "source-false-positive")
    assert bare.status == 2 and "--reason" in bare.err
    driver.judge(id, "source-false-positive")
    assert list(driver.scan()) == list(driver.listed()) == ["Leak"]
    assert list(driver.listed("--status", "source-false-positive")) == ["Twice"]
    shown = driver.run("scan", "--show-dismissed", "--fail-on", "high")
    assert shown.status == 0 and "source-false-positive: the caller rules it out" in shown.out


def test_a_finding_that_goes_is_fixed_and_pending_if_it_returns(driver):
    id = driver.scan()["Twice"]["id"]
    driver.fix_twice()
    assert "Fixed since the last scan: 1 finding" in driver.run("scan").out
    assert list(driver.listed()) == ["Leak"]
    assert list(driver.listed("--status", "fixed")) == ["Twice"]
    driver.project.write("driver.c", driver.text)
    assert driver.scan()["Twice"]["status"] == "pending"
    assert [each["status"] for each in driver.show(id)["history"]] == ["fixed", "pending"]


def test_only_the_scanned_scope_is_closed(driver):
    other = driver.project.write("sub/a.c", driver.double_free("A"))
    id = driver.scan()["A"]["id"]
    other.unlink()
    assert driver.run("scan", "driver.c", "--only", "irql-too-high", "--json").json["fixed"] == []
    assert statuses(driver.listed()) == {"Twice": "pending", "A": "stale", "Leak": "pending"}
    assert driver.run("scan", "--json").json["fixed"] == [id]


@pytest.mark.parametrize("whole_file", [False, True])
def test_code_that_can_no_longer_be_read_is_not_fixed(driver, whole_file):
    driver.project.write("a.c", "int a;\n")
    driver.scan()
    if whole_file:
        driver.project.write("driver.c", b"\0\1\2\3" * 9)
    else:
        driver.edit("ExFreePool(block);", "ExFreePool(block) > ;")
    assert driver.run("scan", "--json").json["fixed"] == []
    assert driver.listed()["Twice"]["status"] == "stale"
    driver.project.write("driver.c", driver.text)
    assert driver.scan()["Twice"]["status"] == "pending"


def test_an_edit_makes_only_its_function_stale_and_moves_the_others(driver):
    found = driver.scan()
    driver.edit("    ExFreePool(block);\n", "    ExFreePool(block);\n    block = NULL;\n")
    listed = driver.listed()
    assert statuses(listed) == {"Twice": "stale", "Leak": "pending"}
    assert listed["Leak"]["line"] == found["Leak"]["line"] + 1
    assert "14 |     return 2;" in driver.run("source-scan", "show", found["Leak"]["id"]).out
    stale = driver.run("source-scan", "show", found["Twice"]["id"]).out
    assert "Twice has changed since the scan" in stale and "block = NULL" not in stale
    driver.project.write("driver.c", driver.text.replace("    ", "\t"))
    assert driver.listed() == found


def test_revalidate_scans_again_with_the_same_defines(driver):
    driver.project.write("driver.c", f"#ifdef ON\n{driver.text}#endif\n")
    id = driver.scan("-D", "ON")["Twice"]["id"]
    assert "is source-plausible" in driver.run("source-scan", "revalidate", "latest").out
    driver.fix_twice()
    assert "is fixed" in driver.run("source-scan", "revalidate", id).out
    driver.path.unlink()
    leak = driver.listed()["Leak"]["id"]
    assert "is fixed: its file is gone" in driver.run("source-scan", "revalidate", leak).out


def test_another_plugins_confirmation_is_kept_and_outweighs_a_comment(driver):
    id = driver.scan()["Twice"]["id"]
    storage = driver.project.app().storage
    stored = Finding.of(storage.get(FINDINGS, id))
    foreign = evolve(stored, id="other-1", function="Other")
    storage.put([evolve(stored, status="native-confirmed").record(), foreign.record()])
    driver.edit("block);\n}", "block); // kernforge-ignore double-free: harmless\n}")
    assert driver.scan()["Twice"]["status"] == "native-confirmed"
    assert Finding.of(storage.get(FINDINGS, "other-1")) == foreign


def test_a_rescan_rewrites_no_unchanged_record(driver):
    driver.scan()
    driver.edit("early == 4096", "early == 8")
    driver.scan()
    storage = driver.project.app().storage
    revisions = {each.data["function"]: each.revision for each in storage.find(Query(FINDINGS))}
    assert revisions == {"Twice": 1, "Leak": 2}
    assert sorted(each.revision for each in storage.find(Query("scan_notes"))) == [1, 2]


def test_show_takes_latest_or_the_start_of_an_id(driver):
    assert "nothing has been scanned" in driver.run("source-scan", "show").err
    found = driver.scan()
    assert driver.show("latest")["finding"] == found["Twice"]
    assert driver.show(found["Leak"]["id"][3:11].upper())["finding"] == found["Leak"]
    assert "fits more than one finding" in driver.run("source-scan", "show", "sc-").err
    assert "no finding 'sc-z'" in driver.run("source-scan", "show", "sc-z").err
    assert "no status 'open'" in driver.run("source-scan", "list", "--status", "open").err


def test_runs_leave_files_and_old_ones_are_removed(driver, monkeypatch):
    assert "Nothing has been scanned" in driver.run("source-scan").out
    monkeypatch.setenv("KERNFORGE_SCAN_KEEP_RUNS", "2")
    driver.scan()
    driver.scan()
    found = driver.scan("driver.c", "--limit", "1")
    status = driver.run("source-scan", "status", "--json").json
    assert status["open"] == {"critical": 0, "high": 1, "medium": 1, "low": 0}
    assert [run["paths"] for run in status["runs"]] == [["driver.c"], []]
    folder = driver.project.root / status["runs"][0]["folder"]
    assert len(list(folder.parent.iterdir())) == 2
    assert json.loads((folder / "candidates.json").read_text()) == [found["Twice"]]
    assert json.loads((folder / "manifest.json").read_text())["id"] == folder.name
    assert "`driver.c:5` in `Twice`" in (folder / "report.md").read_text()
    assert folder.name in driver.run("source-scan", "status").out


@pytest.mark.skipif(sys.platform == "win32", reason="a test cannot press Ctrl-C for one process")
@pytest.mark.parametrize("moment", ["reading", "storing"])
def test_ctrl_c_leaves_the_store_whole(driver, moment):
    driver.judge(driver.scan()["Twice"]["id"], "needs-native")
    for file in range(14):  # enough to start workers
        functions = (driver.double_free(f"F{file}_{number}") for number in range(10))
        driver.project.write(f"more/{file}.c", "".join(functions))
    app = driver.project.app()
    # The cache grows as files are read, and a run's manifest is written just before the store.
    folder, pattern = {
        "reading": (app.home, "cache/*/*"),
        "storing": (app.workspace.state, "source_scan/*/manifest.json"),
    }[moment]
    before = len(list(folder.glob(pattern)))
    with subprocess.Popen(
        # Its output overfills the unread pipe, so it cannot finish before the signal.
        driver.project.command("scan", "--jobs", "2", "--json"),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and len(list(folder.glob(pattern))) == before:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors.strip()) == (130, "interrupted")
    stored = driver.listed()
    runs = driver.run("source-scan", "status", "--json").json["runs"]
    assert (len(stored), len(runs)) in [(2, 1), (142, 2)]
    assert stored["Twice"]["status"] == "needs-native"
    assert len(driver.scan("more/0.c", "--jobs", "1")) == 10
