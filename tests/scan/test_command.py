"""`scan`: its flags, its JSON and its answers to bad input."""

import json
import subprocess
import sys

import click
import pytest
from attrs import evolve

from kernforge import hookimpl
from kernforge_scan import analysis


def test_the_example_has_five_kinds_of_bug_until_it_is_patched(example, git):
    found = example.run("scan", "examples/sensorhub", "--json").json
    assert {(each["class"], each["function"]) for each in found["findings"]} == {
        ("missing-probe", "HubSubmit"),
        ("buffer-length", "ChannelSetLabel"),
        ("integer-overflow", "ChannelLoadCurve"),
        ("double-free", "ChannelSetAlarm"),
        ("infoleak", "HubDeviceControl"),
    }
    assert found["stats"]["functions"] == found["stats"]["functions_analyzed"] == 14
    git("apply", "examples/sensorhub/fix.patch")
    after = example.run("scan", "examples/sensorhub", "--json").json
    assert after["findings"] == after["skipped"] == []
    assert after["fixed"] == sorted(each["id"] for each in found["findings"])


def test_json_has_the_fields_that_scripts_rely_on(driver):
    report = driver.run("source-scan", "run", "--format", "json").json
    assert report["stats"] == {"files": 1, "lines": 16, "functions": 2, "functions_analyzed": 2}
    twice, leak = report["findings"]
    expected = {"slug": "double-free", "class": "double-free", "severity": "high", "cwe": 415}
    assert twice.items() >= (expected | {"file": "driver.c", "line": 5}).items()
    assert leak["counterexample"] == {"early": 4096}
    assert leak["trace"][-1].keys() == {"file", "line", "function", "note"}
    for alias in (["scan"], ["source-scan", "scan"], ["source-scan", "start"]):
        assert driver.run(*alias, "--json").json == report


def test_jobs_and_the_cache_change_no_output(driver):
    first = driver.run("scan", "--jobs", "1")
    assert driver.run("scan", "--jobs", "2", "--no-cache") == first == driver.run("scan")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--limit", "1"], ["Twice"]),
        (["--only", "Double-Free"], ["Twice"]),
        (["--only-slugs", "double-free, pool-lifetime-refcount"], ["Twice", "Leak"]),
        (["--skip", "double-free"], ["Leak"]),
        (["--filter", "LEAK"], ["Leak"]),
    ],
)
def test_selection(driver, arguments, expected):
    assert list(driver.scan(*arguments)) == expected
    assert list(driver.listed(*arguments)) == expected
    assert list(driver.listed()) == ["Twice", "Leak"]


def test_paths_narrow_the_report(driver):
    driver.project.write("sub/a.c", driver.double_free("A"))
    driver.project.write("sub/b.c", driver.double_free("B"))
    assert list(driver.scan("sub")) == ["A", "B"]
    assert list(driver.scan("sub\\b.c")) == ["B"]
    assert list(driver.scan("--files", "sub/a.c,driver.c")) == ["Twice", "A", "Leak"]


def test_defines_and_include_folders(driver):
    driver.project.write(
        "a.c", f"#include <on.h>\n#if ON && N == 2\n{driver.double_free('A')}#endif"
    )
    driver.project.write(".sdk/on.h", "#define ON 1\n")
    assert not driver.scan("a.c", "-DN=2")
    assert list(driver.scan("a.c", "-DN=2", "-I", ".sdk")) == ["A"]


def test_surface_is_shown_and_stored_only_on_request(example):
    def classes(*arguments):
        return {each["class"] for each in example.run(*arguments, "--json").json["findings"]}

    assert "surface" not in classes("scan") | classes("source-scan", "list", "--surface")
    assert classes("scan", "--only-slugs", "ioctl-dispatch-selector") == {"surface"}
    assert classes("scan", "--surface") - classes("scan") == {"surface"}
    assert "surface" in classes("source-scan", "list", "--surface") - classes("source-scan", "list")


def test_doubts_are_shown_only_on_request(driver, monkeypatch):
    real = analysis.analyze

    def doubting(*arguments, **options):
        found = real(*arguments, **options)
        sure, other = found.findings
        return evolve(found, findings=(sure, evolve(other, confidence="low")))

    monkeypatch.setattr(analysis, "analyze", doubting)
    assert list(driver.scan()) == ["Twice"]
    assert "1 less sure (--min-confidence low)" in driver.run("scan").out
    assert list(driver.scan("--min-confidence", "low")) == ["Twice", "Leak"]


def test_fail_on(driver):
    levels = ("never", "critical", "high", "low")
    assert [driver.run("scan", "--fail-on", each).status for each in levels] == [0, 0, 1, 1]
    assert driver.run("scan", "--fail-on", "low", "--limit", "1", "--json").json["failing"] == 2


def test_settings_that_hide_findings_need_trust(driver):
    settings = {"scan": {"skip_slugs": ["double-free"], "fail_on": "medium"}}
    driver.project.write(".kernforge/config.json", json.dumps(settings))
    assert list(driver.scan()) == ["Twice", "Leak"]
    driver.run("trust")
    assert list(driver.scan()) == ["Leak"]
    assert list(driver.scan("--only", "double-free")) == ["Twice"]
    assert (driver.run("scan").status, driver.run("scan", "--fail-on", "never").status) == (1, 0)


def test_the_fuzzer_is_suggested_only_if_it_is_loaded(driver):
    class Fuzzer:
        @hookimpl
        def kernforge_commands(self):
            return [click.Command("fuzz-func")]

    id = driver.scan()["Twice"]["id"]
    assert "fuzz-func" not in driver.run("scan").out
    driver.project.register("fuzzer", Fuzzer())
    assert driver.run("scan").out.endswith(f"Next: kernforge fuzz-func --from-candidate {id}\n")


BOMB = "".join(f"#define M{n + 1} M{n} + M{n}\n" for n in range(40)) + "int F() { return M40; }"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(None, "no such path", id="missing"),
        pytest.param(bytes(range(256)) * 4, "binary", id="binary"),
        pytest.param("int F(int a) { if (a > ) { return +; } }", "syntax", id="syntax"),
        pytest.param('#include "bad.c"\n', "includes itself", id="cycle"),
        pytest.param(BOMB, "macro", id="bomb"),
        pytest.param("void F(void)" + "{" * 5000 + "}" * 5000, "nests", id="deep"),
    ],
)
def test_a_bad_file_is_named_and_the_rest_is_scanned(driver, content, cause):
    if content is not None:
        driver.project.write("bad.c", content)
    done = driver.run("scan", "bad.c", "driver.c", "--json")
    assert (done.status, len(done.json["findings"])) == (0, 2)
    assert any(each["file"] == "bad.c" and cause in each["reason"] for each in done.json["skipped"])
    assert "skipped: bad.c" in done.err and cause in done.err


def test_a_long_list_of_skipped_functions_is_cut_short_but_files_are_not_lost_in_it(driver):
    driver.project.write("a.c", "".join(f"int F{n}(int a) {{ a > ; }}\n" for n in range(30)))
    driver.project.write("z.c", b"\0\1\2\3" * 9)
    brief = driver.run("scan").err
    assert brief.startswith("skipped: z.c") and "25 more: --show-skipped" in brief
    assert driver.run("scan", "--show-skipped").err.count("skipped: ") == 31


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gone.c"], "gone.c: there is no such path"),
        (["docs"], "no C or C++ source"),
        (["docs/a.txt"], "docs/a.txt: it is not a C or C++ file"),
        (["binary.c"], "binary.c: not read"),
        (["--only", "double-fre"], "did you mean double-free?"),
        (["-I", "nowhere"], "nowhere does not exist"),
        (["--html", "driver.c"], "named like source"),
        (["--changed-since", "main"], "needs a git repository"),
        (["--baseline", "none.json"], "--write-baseline"),
        (["--write-baseline", "b.json", "--limit", "1"], "holds every finding"),
    ],
)
def test_refusals(driver, arguments, message):
    driver.project.write("docs/a.txt", "text")
    driver.project.write("binary.c", b"\0\1\2\3" * 9)
    done = driver.run("scan", *arguments)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
    assert driver.path.read_text() == driver.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp949"])
def test_a_file_saved_on_windows_gives_the_same_report(driver, encoding):
    text = driver.text.replace("return 2;", "return 2; // 일찍 끝냄")
    driver.project.write("driver.c", text)
    clean = driver.run("scan")
    assert "일찍 끝냄" in clean.out
    driver.project.write("driver.c", text.replace("\n", "\r\n").encode(encoding))
    assert driver.run("scan") == clean


def test_help_and_a_rescan_import_nothing_heavy(driver):
    def imported(*arguments):
        command = driver.project.command(*arguments)
        done = subprocess.run(
            [sys.executable, "-X", "importtime", *command[1:]], capture_output=True
        )
        assert done.returncode == 0
        return {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}

    driver.scan()
    assert not imported("scan", "--help") & {"z3", "jinja2", "duckdb", "tree_sitter"}
    assert imported("scan") & {"z3", "jinja2", "duckdb", "tree_sitter"} == {"duckdb"}
