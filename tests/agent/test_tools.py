"""Reading, the shell, jobs and tasks."""

import sys
import threading

import pytest

from kernforge_agent.runtime import harness
from kernforge_agent.runtime.jobs import Jobs
from kernforge_agent.runtime.session import Session
from kernforge_agent.tools import commands
from kernforge_models.testing import call

posix = pytest.mark.skipif(sys.platform == "win32", reason="it runs bash")
LINES = "".join(f"line {number}\n" for number in range(1, 1001))


def read(first, last):
    return call("read_file", path="a.c", start_line=first, end_line=last)


def shell(command, **more):
    return call("run_shell", command=command, **more)


def test_reads_are_cached_until_the_file_changes(desk):
    desk.project.write("a.c", LINES)
    search = call("grep", pattern="^line (12|25|900)$")
    desk.ask("What is there?", read(10, 20), read(12, 14), read(18, 22), search, "Lines.")
    fresh, covered, overlapping, found = desk.results
    assert fresh.startswith("a.c, lines 10-20 of 1000\n10\tline 10\n")
    assert (
        covered.startswith("NOTE: returning cached content, unchanged") and "14\tline 14" in covered
    )
    assert overlapping.startswith("NOTE: returning cached content for 3 lines")
    assert found.splitlines() == [
        "a.c:12: line 12 [cached-nearby:inside]",
        "a.c:25: line 25 [cached-nearby:3]",
        "a.c:900: line 900",
    ]

    desk.project.write("a.c", LINES + "more\n")
    desk.ask("And now?", search, read(12, 14), "More.")
    assert "cached" not in "".join(desk.results[-2:])


def test_reading_is_bounded_and_errors_say_why(desk):
    desk.project.write("src/a.c", LINES.encode("utf-16"))
    desk.project.write("a.sys", b"MZ\0\0\0\0\1\0")
    desk.ask(
        "What is there?",
        call("read_file", path="src\\a.c") + call("grep", pattern="LINE", ignore_case=True),
        call("read_file", path="a.sys")
        + call("read_file", path="src/b.c")
        + call("grep", pattern="("),
        call("list_files", glob="*.c"),
        "Lines.",
    )
    whole, matches, binary, missing, pattern, listed = desk.results
    assert whole.endswith("400\tline 400") and len(matches.splitlines()) == 101
    assert "binary" in binary and "did you mean src/a.c" in missing and "missing )" in pattern
    assert listed == "src/a.c"


@posix
def test_a_command_reports_its_status_and_the_files_it_changed(desk):
    desk.project.write("sub/a.c", "x")
    outcome = desk.ask(
        "Make a copy",
        shell("cp a.c b.c; echo key=$KERNFORGE_API_KEY", cwd="sub"),
        shell("echo one; echo error: two; exit 3"),
        "Done.",
    )
    assert desk.results[0] == "exit status 0, 1 line of output\nkey="
    assert desk.results[1].startswith("ERROR: exit status 3, 2 lines of output")
    assert outcome.changed_files == ("sub/b.c",)


@posix
def test_a_failed_command_is_to_be_run_again_in_its_own_folder(desk):
    desk.project.write("sub/a.c", "x")
    desk.ask("Run it", shell("false", cwd="sub"), "It failed.")
    assert desk.project.run("session", "recover", "--json").json["actions"][0]["subject"] == "sub"


@posix
@pytest.mark.limit
def test_a_command_ends_at_its_time_limit_or_on_cancel(desk, monkeypatch):
    monkeypatch.setenv("KERNFORGE_SHELL_TIMEOUT_SECONDS", "1")
    cancel = threading.Event()
    desk.ui.activity = lambda activity: activity.kind == "output" and cancel.set()
    outcome = desk.ask("Run it", shell("sleep 60"), shell("echo go; sleep 60"), cancel=cancel)
    assert "ended after 1 s" in desk.results[0] and outcome.status == "cancelled"


def test_the_users_failed_command_is_told_once(desk):
    desk.ask("Hello", "Hello.")
    desk.session.log("command_error", "C2065", command="msbuild", output="a.c(3): error C2065")
    desk.ask("Why did that fail?", "A name is undeclared.")
    desk.ask("Thanks", "You are welcome.")
    assert ["a.c(3): error" in each.last for each in desk.server.requests] == [False, True, False]


@posix
def test_a_job_is_proof_only_once_it_has_ended(desk):
    desk.project.write("run_tests.sh", "while [ ! -e ../go ]; do sleep 0.05; done; echo 3 passed\n")

    def let_it_end(request):
        (desk.project.root.parent / "go").touch()
        return call("check_shell_job", id="checks", wait_seconds=60)

    start = shell("sh run_tests.sh", background=True, bundle="checks")
    outcome = desk.ask("Run the tests", start, "The tests pass.", let_it_end, "The tests pass.")

    feedback = desk.server.requests[2].last
    assert "no test run has passed" in feedback and "job-1 (sh run_tests.sh) is running" in feedback
    assert desk.results[1] == "job-1 (sh run_tests.sh): completed, exit status 0\n3 passed"
    assert outcome.status == "done"


@posix
def test_a_job_can_be_cancelled_from_elsewhere(desk):
    desk.ask("Run it", shell("sleep 60", background=True), "The job is running.")
    app = desk.project.app()
    session = Session.load(app, "latest")
    assert [issue.harness for issue in harness.audit(app, session)] == ["jobs"]
    job = Jobs(session).cancel("latest", "superseded")
    assert (job.status, job.reason) == ("cancelled", "superseded")
    assert harness.audit(app, session) == []


@pytest.mark.parametrize(
    ("command", "kinds"),
    [
        ("python -m pytest -q 2>&1", ["test"]),
        ("cmake --build out && ctest --test-dir out", ["build", "test"]),
        (".\\run_tests.ps1", ["test"]),
        ("msbuild hub.sln /m", ["build"]),
        ("kernforge fuzz-func repro", ["fuzz"]),
        ('& "C:\\Program Files\\VS\\MSBuild.exe" hub.sln', ["build"]),
        ("/usr/bin/make -j4 && tests/run.sh", ["build", "test"]),
        ("cd out; ctest", ["test"]),
        ("ctest; echo done", []),
        ("cat out/make", []),
        ("pytest || true", []),
        ("pytest | tail", []),
        ("echo pytest", []),
        ("pytest --version", []),
        ("test -f a.c", []),
        ("make clean", []),
    ],
)
def test_what_a_command_proves(command, kinds):
    assert commands.proves(command) == kinds


def test_a_lost_exit_status_is_noticed():
    assert commands.hides_a_check("ctest 2>&1 | tail -20")
    assert not commands.hides_a_check("ctest") and not commands.hides_a_check("ls | head")


def test_open_tasks_must_be_finished_or_admitted(desk):
    def tasks(*listed):
        return call("update_tasks", tasks=[{"title": "A part", **each} for each in listed])

    outcome = desk.ask(
        "Add a.c",
        tasks({"id": "a", "depends_on": ["b"]}, {"id": "b", "depends_on": ["a"]}),
        tasks({"id": "a"}, {"id": "verify", "status": "completed"}),
        call("write_file", path="a.c", content="x"),
        "Done.",
        tasks({"id": "a", "status": "completed"}),
        "Done.",
    )
    assert "cycle" in desk.results[0] and "[pending] verify" in desk.results[1]
    assert "tasks are open (a)" in desk.server.requests[4].last and outcome.status == "done"


@pytest.mark.skipif(sys.platform != "win32", reason="it runs cmd")
def test_cmd_in_the_foreground_and_as_a_job(desk):
    desk.ask(
        "Run it",
        shell('echo "a b"&& exit 3', shell="cmd"),
        shell("echo later", shell="cmd", background=True),
        call("check_shell_job", wait_seconds=120),
        "The job has ended.",
    )
    assert desk.results[0] == 'ERROR: exit status 3, 1 line of output\n"a b"'
    assert desk.results[2] == "job-1 (echo later): completed, exit status 0\nlater"
