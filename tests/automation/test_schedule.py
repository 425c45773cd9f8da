import subprocess
from types import SimpleNamespace

import pytest

from kernforge import KernforgeError
from kernforge.times import spell
from kernforge_automation import times, unattended


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("2H", 7200), ("1h30m", 5400), ("1.5h", 5400), (" 2 days ", 172_800)],
)
def test_durations(text, seconds):
    assert times.parse_interval(text) == seconds
    assert times.parse_interval(spell(seconds)) == seconds


@pytest.mark.parametrize(
    "text", ["", "5", "0s", "-1h", "5ms", "400d", "1e9s", "9" * 5000 + "s"], ids=len
)
@pytest.mark.limit
def test_bad_durations(desk, text):
    refused = desk("add", "a", f"--every={text}", "probe")
    assert refused.status == 2
    assert "duration" in refused.err


@pytest.mark.parametrize(
    ("platform", "line"), [("win32", r'scan "a b" sys\c.c'), ("linux", r"scan 'a b' 'sys\c.c'")]
)
def test_a_command_is_shown_as_the_shell_takes_it(monkeypatch, platform, line):
    monkeypatch.setattr(unattended, "sys", SimpleNamespace(platform=platform))
    assert unattended.spelled(["scan", "a b", r"sys\c.c"]) == line


def test_a_command_is_taken_however_it_is_typed(desk):
    spellings = [
        ("--daily", "/probe", "a b", "--fail"),
        ("probe", "a b", "--fail", "--every", "24h"),
        ("--daily", '/probe "a b" --fail'),
        ("--daily", "kernforge", "probe", "a b", "--fail"),
    ]
    for words in spellings:
        added = desk("add", "Night", *words, "--json").json
        assert (added["id"], added["command"]) == ("night", ["probe", "a b", "--fail"])
    assert desk("add", "night", "probe", "--json").json["id"] == "night-2"
    assert desk("--json").json["total"] == 2


def test_due_pause_resume_and_remove(desk):
    desk("add", "later", "--every", "2h", "probe")
    desk("add", "manual", "probe")
    desk.add_due("now")

    def due():
        return [each["id"] for each in desk("due", "--json").json["automations"]]

    assert due() == ["now"]
    desk("pause", "now")
    assert due() == []
    assert desk("run-due", "--json").json["digest"]["paused"] == 1
    assert desk.runs("now") == ""
    desk("resume", "now")
    assert due() == ["now"]
    desk("remove", "now")
    assert due() == []
    assert "there is no automation 'now'" in desk("run", "now").err


def test_missed_slots_give_one_run_and_keep_the_cadence(desk):
    desk.add_due("a")
    digest = desk("monitor", "--json").json["digest"]
    assert [run["status"] for run in digest["runs"]] == ["passed"]
    following = digest["automations"][0]["next_run_at"]
    assert following.endswith(":20:00.000000Z")
    assert -600 < times.between(digest["created_at"], following) <= 3600
    assert desk.runs("a") == "x"


def test_a_failure_reaches_the_digest_file_redacted(desk):
    desk.add_due("a", "--fail")
    result = desk("monitor", "--notify")
    assert result.status == 1
    assert "Next: kernforge automation run a" in result.out
    written = (desk.project.root / ".kernforge/automation/latest_digest.md").read_text("utf-8")
    assert "- failed: 1\n" in written
    assert "````text\nprobing with password=[redacted] ``` <b>\n````" in written
    assert b"hunter2" not in desk.stored()
    assert desk.project.app().call_tool("automation_status", {})["failed"] == 1


@pytest.mark.limit
def test_a_job_that_overruns_is_ended(desk, monkeypatch):
    monkeypatch.setenv("KERNFORGE_AUTOMATION_JOB_TIMEOUT_SECONDS", "1")
    desk("add", "a", "probe", "--hold")
    run = desk("run", "a", "--json").json
    assert (run["status"], run["exit_code"]) == ("failed", None)
    assert "job_timeout_seconds" in run["output"]


def test_two_watchers_run_each_due_job_once(desk):
    for name in "abc":
        desk.add_due(name, "--hold")
    command = desk.project.command("automation", "watch", "--cycles", "2", "--interval", "1s")
    watchers = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(2)]
    desk.until(lambda: desk.runs("a") and desk.runs("b"))  # so each watcher is inside a job
    assert "running already" in desk("run", "a").err
    desk.project.write("release", "")
    assert [each.wait(120) for each in watchers] == [0, 0]
    assert [desk.runs(name) for name in "abc"] == ["x", "x", "x"]


def test_a_killed_watchers_run_is_reported_and_not_repeated(desk):
    import psutil

    desk.add_due("a", "--hold")
    watcher = subprocess.Popen(desk.project.command("automation", "watch"))
    desk.until(lambda: desk.runs("a"))
    assert desk("--json").json["automations"][0]["last_run"]["status"] == "running"
    own = psutil.Process(watcher.pid)
    for process in [own, *own.children(recursive=True)]:
        process.kill()
    watcher.wait()
    desk.until(lambda: desk("--json").json["failed"] == 1)
    digest = desk("run-due", "--json").json["digest"]
    assert digest["automations"][0]["last_run"]["status"] == "interrupted"
    assert desk.runs("a") == "x"


@pytest.mark.parametrize("words", [["--publish"], ["-qp"], ["x", "-p"]])
def test_an_option_that_is_not_listed_is_refused(desk, words):
    assert "`probe --publish` may not run unattended" in desk("add", "a", "probe", *words).err


def test_a_command_is_checked_again_when_it_runs(desk, monkeypatch):
    desk.add_due("a")
    monkeypatch.setattr(unattended, "rules", lambda app: {})
    assert "may not run unattended" in desk("run", "a").out
    assert desk.runs("a") == ""


def test_what_the_real_plugins_may_do_unattended(project):
    app = project.app()
    for line, spelled in {
        "verify a.c --full": "verify run a.c --full",
        "review": "review change",
        "review pr --github --draft-comments": "review pr --github --draft-comments",
        "scan -DDBG=1 --fail-on high": "scan -DDBG=1 --fail-on high",
        "simulate tamper-surface a.sys": "simulate tamper-surface a.sys",
        "verify --full init": "verify run --full init",
    }.items():
        assert unattended.checked(app, line.split()) == spelled.split()
    for line in [
        "review pr --post-comments",
        "review pr --create-issue",
        "review pr --resolve-thread=T1",
        "review waive RF-001 why",
        "verify init",
        "verify tools set msbuild a.exe",
        "verify --junit a.c",
        "scan -oa.c",
        "fuzz-func Read --native",
        "checkpoint rollback latest",
        "automation notify",
        "suggest accept scan",
        "goal finish",
        "repl -y",
        "trust",
    ]:
        with pytest.raises(KernforgeError, match="may not run unattended"):
            unattended.checked(app, line.split())
    with pytest.raises(KernforgeError, match="not one of"):
        unattended.checked(app, ["scan", "--fail-on", "hihg"])


def test_every_listed_command_and_option_exists(project):
    app = project.app()
    for name, options in unattended.rules(app).items():
        path, command, _ = unattended._resolve(app, name.split())
        assert path == name.split()
        assert set(options) <= {each for param in command.params for each in param.opts}, name
