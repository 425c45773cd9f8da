"""The guard's limits that tests/end-to-end/test_limits.py does not try."""

import os
import sys
import time

from kernforge_guard import approvals, continuity, sessions, state
from kernforge_guard.shell import judge

DAY = 24 * 3600


def sparse(path, size):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size)


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


def test_a_state_file_of_over_32_mib_denies(project, agent):
    sparse(project.root / ".kernforge/guard/active.json", (32 << 20) + 1)
    assert "larger than 32 MiB" in agent.shell("ls")


def test_a_hosts_settings_of_over_4_mib_are_refused(project, home):
    sparse(home / ".claude/settings.json", (4 << 20) + 1)
    assert "larger than 4 MiB" in project.run("guard", "install", "claude").err


def test_git_is_asked_about_eight_folders(project, repo):
    project.write(".gitignore", "made*\n")
    names = [f"made{number}" for number in range(9)]
    for name in names:
        project.write(f"{name}/a.txt", "text")
    commands = (f"rm -rf {' '.join(names[:count])}" for count in (8, 9))
    verdicts = [judge(each, "bash", project.root, project.root).verdict for each in commands]
    assert verdicts == ["allow", "warn"]


def test_nine_stops_are_offered_for_a_day(project, agent, person):
    for number in range(10):
        agent.shell(f"git reset --hard HEAD~{number}")
    person()
    assert project.run("guard", "approve", stdin="1\nno\n").out.count("  (") == 9
    age(state.personal_state("requests", approvals.waiting()[0]["key"]), DAY + 60)
    assert len(approvals.waiting()) == 9


def test_a_call_too_long_to_read_is_not_offered(agent):
    assert "limits.too-complex" in agent.shell("x" * ((1 << 20) + 1))
    assert approvals.waiting() == []


def test_the_test_command_is_ended(project, home):
    project.write("wait.py", "import time; time.sleep(600)")
    project.run("config", "set", "guard.test_command", f'"{sys.executable}" wait.py')
    project.run("config", "set", "guard.test_timeout_seconds", "1")
    result = project.run("guard", "test", "--json")
    assert (result.status, result.json["passed"]) == (1, False)
    assert "stopped after 1 s" in result.json["output"]


def test_a_diff_of_over_4_mib_is_refused(project, repo):
    project.write("big.txt", "x" * (4 << 20))
    assert "over 4 MiB" in project.run("guard", "packet", "--builder", "a", "--accept", "b").err


def test_the_opening_text_is_cut(agent, monkeypatch):
    lessons = {str(number): "한" * 200 for number in range(6)}
    monkeypatch.setattr(continuity, "_lessons", lambda *_: lessons)
    assert 2990 < len(agent.told("SessionStart").encode()) <= 3000


def test_a_sessions_notes_last_30_days(agent):
    for days in (29, 31):
        sessions.save(f"s{days}", {"goal": "text"})
        age(state.personal_state("sessions", f"s{days}.json"), days * DAY)
    agent.send("SessionStart")
    assert (bool(sessions.load("s29")), bool(sessions.load("s31"))) == (True, False)
