"""The figures of docs/limits.md that tests/end-to-end/test_limits.py does not try."""

import os

import pytest


def test_locks_devices_and_fall_throughs_are_cut(bench):
    locks = "KeAcquireSpinLock(&L, &I); KeStallExecutionProcessor(1); KeReleaseSpinLock(&L, I);\n"
    devices = "IoCreateSymbolicLink(&Link, &Name);\n"
    labels = "".join(f"case IOCTL_N{n}: Count++;\n" for n in range(9))
    facts = bench.facts(
        {
            "locks.c": f"void Locks(void) {{\n{locks * 51}}}",
            "devices.c": f"void Devices(void) {{\n{devices * 101}}}",
            "falls.c": "int Last(PIRP Irp) { return 0; }\nint Control(PIRP Irp) {\n"
            f"switch (IoControlCode) {{\n{labels}case IOCTL_LAST: return Last(Irp);\n}}\n}}",
        }
    )
    assert sum(each["kind"] == "raised IRQL" for each in facts["hotspots"]) == 50
    assert len(facts["devices"]) == 100
    assert [row["handler"] for row in facts["ioctls"]] == ["Control", *["Last"] * 9]


def test_a_gitignore_pattern_with_too_many_wildcards_is_not_used(bench):
    files = {".gitignore": "*a*a*a*a*a*\n*b*b*b*b*b*b*\n", "aaaaaa.c": "", "bbbbbb.c": ""}
    assert list(bench.facts(files)["stamps"]) == ["bbbbbb.c"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("CMakeLists.txt", "set(A x)\n" + "set(A ${A}${A})\n" * 40, "more than 8 MiB"),
        ("a.js", "f();" * 5251, "lines are so long"),
    ],
    ids=["cmake", "long lines"],
)
def test_a_file_past_a_limit_is_skipped(driver, name, content, cause):
    driver.write(name, content)
    assert cause in driver.analyze()["skipped"][name]


@pytest.mark.skipif(os.name == "nt", reason="the file would not be sparse")
def test_a_saved_analysis_past_the_limit_is_refused(driver):
    driver.analyze()
    os.truncate(driver.latest / "snapshot.json", (1 << 30) + 1)
    assert "larger than 1024 MiB" in driver.run("docs-refresh").err
    (driver.latest / "snapshot.json").unlink()


def test_openings_that_never_close_are_read_once(driver):
    driver.write("raw.cpp", 'R"(\n' * 200_000)
    driver.write("a.man", "<instrumentationManifest>" + "<!--" * 200_000)
    assert len(driver.analyze()["ioctls"]) == 3


def test_find_symbol_cuts_its_lists(bench):
    bench.write(
        "a.c", "void One() {}\n" + "".join(f"void C{n}() {{ One(); }}\n" for n in range(51))
    )
    bench.write("b.cpp", "".join(f"void K{n}::Run() {{}}\n" for n in range(21)))
    call = bench.project.app().call_tool
    one, many = call("find_symbol", {"name": "One"}), call("find_symbol", {"name": "Run"})
    assert (len(one["symbols"][0]["callers"]), one["truncated"]) == (50, True)
    assert (len(many["symbols"]), many["truncated"]) == (20, True)
