import contextlib
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from kernforge_guard import approvals, terminal

COMMAND = "git reset --hard"


@pytest.fixture
def approve(project, person):
    person()
    return lambda typed="yes\n": project.run("guard", "approve", stdin=typed)


def test_an_approval_is_for_one_use_of_one_command_in_one_folder(project, agent, approve):
    refusal = agent.shell(COMMAND)
    assert "kernforge guard approve" in refusal
    assert approvals.waiting()[0]["key"][:8] not in refusal
    outcome = approve()
    assert (outcome.status, f"| {COMMAND}" in outcome.out) == (0, True)
    assert agent.shell(f"{COMMAND} HEAD~").startswith("stop")
    assert agent.call("Bash", command=COMMAND, cwd="src").startswith("stop")
    assert agent.shell(COMMAND) == "allow"
    assert agent.shell(COMMAND).startswith("stop")


def test_it_can_be_granted_again(agent, approve):
    for _ in range(2):
        assert agent.shell(COMMAND).startswith("stop")
        approve()
        assert agent.shell(COMMAND) == "allow"


@pytest.mark.parametrize("seconds", [601, -60])
def test_it_expires(agent, approve, monkeypatch, seconds):
    agent.shell(COMMAND)
    approve()
    later = time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: later)
    assert agent.shell(COMMAND).startswith("stop")


def test_of_racing_processes_one_gets_it(agent, approve):
    agent.shell(COMMAND)
    approve()
    raw = agent.payload("PreToolUse", tool_name="Bash", tool_input={"command": COMMAND})
    with ThreadPoolExecutor(8) as pool:
        answers = [done.stdout for done in pool.map(agent.process, [raw] * 8)]
    assert answers.count(b"") == 1
    assert sum(b"stopped this" in answer for answer in answers) == 7


def test_only_yes_approves_and_the_person_picks_which(agent, approve):
    assert "nothing has been stopped" in approve().err
    agent.shell(COMMAND)
    assert [approve(typed).status for typed in ("y\n", "\n")] == [1, 1]
    agent.shell("git clean -fd")
    number = 1 + [each["call"] for each in approvals.waiting()].index(COMMAND)
    approve(f"{number}\nyes\n")
    assert agent.shell("git clean -fd").startswith("stop")
    assert agent.shell(COMMAND) == "allow"


def test_a_command_cannot_hide_a_part_of_itself_from_the_person(agent, approve):
    agent.shell(f"{COMMAND} #\r\x1b[2Kls\u202e")
    assert f"| {COMMAND} #\\r\\x1b[2Kls\\u202e" in approve("no\n").out


def test_a_write_is_approved_with_its_content_and_no_secret_is_stored(project, agent, approve):
    secret = "sk_live_" + "a1B2" * 6
    assert agent.write("a.txt", secret).startswith("stop")
    assert secret not in repr(approvals.waiting())
    approve()
    assert agent.write("a.txt", secret + "\nmore").startswith("stop")
    assert agent.write("a.txt", secret) == "allow"


def test_an_agent_cannot_grant_it(project, agent):
    grants = project.root.parent / "home/guard/grants"
    for refusal in (
        agent.shell("kernforge guard approve"),
        agent.write(grants / "x"),
        agent.write(".kernforge/guard-rules.json"),
        agent.call("Read", file_path=str(grants / "x")),
    ):
        assert refusal.startswith("stop: Kernforge guard stopped this (guard.")
        assert "repeat the call" not in refusal
    assert approvals.waiting() == []
    agent.shell(COMMAND)
    outcome = project.run("guard", "approve", stdin="yes\n")
    assert (outcome.status, "only a person" in outcome.err) == (2, True)
    assert agent.shell(COMMAND).startswith("stop")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("marks", "status"), [({}, 0), ({"GEMINI_CLI": "1"}, 2)])
def test_a_real_terminal_approves_unless_it_is_an_agents(project, agent, marks, status):
    agent.shell(COMMAND)
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"yes\n")
    command = project.command("guard", "approve")
    done = subprocess.run(command, stdin=terminal, stdout=terminal, env=os.environ | marks)
    os.close(terminal)
    os.close(keyboard)
    assert done.returncode == status
    assert (agent.shell(COMMAND) == "allow") == (status == 0)


def test_a_dry_run_neither_asks_for_an_approval_nor_uses_one(project, approve):
    project.plugins = ["guard", "policy"]
    dry_run = ("hooks", "check", "PreToolUse", "--command", COMMAND)
    assert (project.run(*dry_run).status, approvals.waiting()) == (1, [])
    call = {"event": "PreToolUse", "arguments": {"command": COMMAND}, "enforce": True}
    assert project.app().call_tool("hooks_check", call)["verdict"] == "deny"
    approve()
    project.run(*dry_run)
    verdicts = [project.app().call_tool("hooks_check", call)["verdict"] for _ in range(2)]
    assert verdicts == ["allow", "deny"]


def test_the_null_device_is_not_a_person(monkeypatch):
    monkeypatch.setattr("kernforge.terminal.at_terminal", lambda: True)  # as Windows says of NUL
    with Path(os.devnull).open("w", encoding="utf-8") as null, contextlib.redirect_stdout(null):
        assert not terminal.at_terminal()
