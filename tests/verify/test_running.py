import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest

from kernforge.testing import require_program

posix = pytest.mark.skipif(sys.platform == "win32", reason="its commands are for sh")

# The child leaves its parent's process group, as build servers do.
SPAWNER = """\
import os, subprocess, sys, time
child = subprocess.Popen(["sleep", "60"], start_new_session=sys.argv[1] == "detach")
open("pids", "w").write(f"{os.getpid()} {child.pid}")
print("started")
time.sleep(float(sys.argv[2]))
"""


def statuses(steps):
    return {label: step["status"] for label, step in steps.items()}


def survivors(project):
    alive = []
    for pid in map(int, (project.root / "pids").read_text().split()):
        for _ in range(100):
            try:
                if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                    break
            except psutil.NoSuchProcess:
                break
            time.sleep(0.05)
        else:
            alive.append(pid)
    return alive


def spawner(project, *arguments):
    project.write("spawn.py", SPAWNER)
    return {"label": "spawn", "command": f"'{sys.executable}' spawn.py {' '.join(arguments)}"}


@posix
def test_statuses_and_when_a_run_stops(project, steps, configure):
    configure(
        {"command": "true"},
        {"label": "bad", "command": "echo fine; echo 'a.c(3): error C2065'; echo bye; exit 3"},
        {"command": "no-such-program"},
        {"command": "false", "stop_on_failure": True},
        {"command": "echo never"},
    )
    assert list(statuses(steps("--fail-fast")).values()) == ["passed", "failed", *["skipped"] * 3]
    found = steps()
    assert statuses(found) == {
        "true": "passed",
        "bad": "failed",
        "no-such-program": "unavailable",
        "false": "failed",
        "echo never": "skipped",
    }
    assert found["bad"]["detail"] == "exit status 3: a.c(3): error C2065"


@posix
@pytest.mark.parametrize(
    ("how", "seconds", "status"),
    [("detach", "60", "failed"), ("detach", "1", "passed"), ("stay", "0", "passed")],
)
@pytest.mark.limit
def test_nothing_outlives_a_step(project, steps, configure, how, seconds, status):
    configure(spawner(project, how, seconds))
    step = steps("--timeout", "3" if status == "failed" else "50")["spawn"]
    assert (step["status"], step["output"]) == (status, "started")
    assert ("more than 3 s" in step["detail"]) == (status == "failed")
    assert not survivors(project)


@posix
def test_output_streams_and_termination_cleans_up(project, configure):
    configure(spawner(project, "detach", "60"))
    with subprocess.Popen(project.command("verify"), stderr=subprocess.PIPE, text=True) as run:
        assert [run.stderr.readline(), run.stderr.readline()] == ["> spawn\n", "  started\n"]
        run.terminate()
        assert run.wait(30) == 130
    assert not survivors(project)


@posix
def test_output_is_bounded_decoded_and_redacted(project, configure):
    project.write("out.bin", "오류 \x1b[31m<b>\x07\r\n".encode("cp949") + b"password=hunter2222\n")
    configure({"label": "<b>\x01", "command": "seq 5000; cat out.bin; exit 1"}, {"command": "nope"})
    outcome = project.run("verify", "--junit", "out/report.xml", "--json")
    lines = outcome.json["steps"][0]["output"].splitlines()
    assert (len(lines), lines[-2:]) == (200, ["오류 <b>\x07", "password=[redacted]"])
    shown = outcome.err + project.run("verify", "show").out
    assert shown.count("오류 <b>?") == 2
    assert "hunter2" not in shown

    suite = ElementTree.parse(project.root / "out/report.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["2", "1", "1"]
    assert "오류 <b>?" in suite.find("testcase[@name='<b>?']/system-out").text
    again = project.run("verify", "show", "--format", "junit").out
    assert again == (project.root / "out/report.xml").read_text()


def test_cmake_and_ctest(project, steps):
    for name in ("cmake", "ctest", "make"):
        require_program(name)
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nenable_testing()\n"
        "add_executable(p p.c)\nadd_test(NAME p COMMAND p)\n",
    )
    project.run("trust")
    project.write("p.c", "int main(void) { return oops; }")
    expected = {"cmake configure": "passed", "cmake build": "failed", "ctest": "skipped"}
    assert statuses(steps("p.c")) == expected
    project.write("p.c", "int main(void) { return 1; }")
    assert statuses(steps("p.c")) == expected | {"cmake build": "passed", "ctest": "failed"}
    project.write("p.c", "int main(void) { return 0; }")
    assert project.run("verify", "p.c").status == 0


@pytest.mark.parametrize(
    ("program", "label", "files"),
    [
        ("pytest", "pytest", {"test_a.py": "def test_a():\n    assert 0 == CODE\n"}),
        ("npm", "npm test", {"package.json": '{"scripts": {"test": "exit CODE"}}'}),
        (
            "cargo",
            "cargo test",
            {
                "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
                "src/lib.rs": "#[test] fn a() { assert_eq!(0, CODE); }",
            },
        ),
    ],
)
def test_real_test_runners(project, steps, monkeypatch, tmp_path, program, label, files):
    if program == "npm" and not shutil.which("npm"):
        # Debian's npm cannot be installed beside NodeSource's Node.js, so CI does not list it.
        create = [require_program("micromamba"), "create", "-qy", "-p", tmp_path / "node"]
        subprocess.run([*create, "-c", "conda-forge", "nodejs"], check=True)
        monkeypatch.setenv("PATH", str(tmp_path / "node/bin"), prepend=os.pathsep)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("npm_config_update_notifier", "false")
    require_program(program)
    project.run("trust")
    for code, status in (("11", "failed"), ("0", "passed")):
        for name, text in files.items():
            project.write(name, text.replace("CODE", code))
        assert steps()[label]["status"] == status


@posix
def test_tools_are_detected_set_and_cleared(project, steps, monkeypatch, tmp_path, promised):
    """The MSBuild here is a stand-in that prints its arguments."""
    monkeypatch.setenv("PATH", "")
    project.write("My App.sln", "")
    project.run("trust")
    step = steps()["msbuild My App.sln"]
    assert step["status"] == "unavailable"
    assert "verify tools set msbuild" in step["detail"]

    msbuild = tmp_path / "Microsoft Visual Studio/2022/Community/MSBuild/Current/Bin/MSBuild.exe"
    msbuild.parent.mkdir(parents=True)
    msbuild.write_text('#!/bin/sh\necho "$1"')
    msbuild.chmod(0o755)
    monkeypatch.setenv("ProgramFiles", str(tmp_path))
    promised("verify tools detect", project.run("verify", "tools", "detect", "--json").json)
    monkeypatch.delenv("ProgramFiles")
    assert steps()["msbuild My App.sln"]["output"] == "./My App.sln"
    assert (
        project.run("verify", "tools", "clear", "msbuild", "--json").json["tools"][0]["path"] == ""
    )
    assert "is not a program" in project.run("verify", "tools", "set", "msbuild", "nope").err
    project.run("verify", "tools", "set", "MSBuild", msbuild)
    assert project.run("verify").status == 0


def test_the_starter_file_works(project, repo):
    assert project.run("verify", "init").status == 0
    assert "already exists" in project.run("verify", "init").err
    project.run("trust")
    assert project.run("verify", "--json").json["status"] == "passed"


def test_dashboard(project, configure, page):
    assert "Nothing has been verified yet" in project.run("verify", "dashboard").out
    label = "<script>alert(1)</script>"
    for command in ("exit 0", "exit 1", "exit 1"):
        configure({"label": label, "command": command})
        project.run("verify")
    _, older = project.run("verify", "history", "--limit", "2", "--json").json["runs"]
    assert project.run("verify", "show", older["id"][:9].upper(), "--json").json == older
    board = project.run("verify", "dashboard", "--html", "--json").json
    assert [figure["value"] for figure in board["figures"]] == [3, "33%", 1, "failed"]
    page.goto(Path(board["path"]).as_uri())
    failing = page.locator("section", has_text="Failing now").locator("td")
    assert failing.all_inner_texts() == [label, "2", "3", "exit status 1"]
