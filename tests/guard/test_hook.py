"""The three hosts' protocols, and the failures that users of other guards have reported."""

import json
import os
import sys
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kernforge.contracts import Event
from kernforge_guard import hook

HOSTS = ["claude", "codex", "gemini"]


def reason_of(host, answer):
    """Codex runs the command if the answer has one key more than these."""
    if host == "gemini":
        assert answer.keys() == {"decision", "reason"}
        assert answer["decision"] == "deny"
        return answer["reason"]
    assert answer.keys() == {"hookSpecificOutput"}
    said = dict(answer["hookSpecificOutput"])
    reason = said.pop("permissionDecisionReason")
    assert said == {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
    return reason


def shell_call(agent, command):
    event, tool = ("PreToolUse", "Bash")
    if agent.host == "gemini":
        event, tool = ("BeforeTool", "run_shell_command")
    return agent.payload(event, tool_name=tool, tool_input={"command": command})


@pytest.mark.parametrize("host", HOSTS)
def test_a_denial_is_json_with_status_0_which_powershell_passes_on(agents, host):
    agent = agents(host)
    done = agent.process(shell_call(agent, "git reset --hard"))
    assert (done.returncode, done.stderr) == (0, b"")
    assert "stopped this" in reason_of(host, json.loads(done.stdout))
    done = agent.process(shell_call(agent, "git status"))
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_the_powershell_tool_is_judged_and_a_bare_payload_is_enough(agent):
    raw = b'{"tool_name":"PowerShell","tool_input":{"command":"git clean -fd"}}'
    assert "stopped this" in reason_of("claude", json.loads(agent.process(raw).stdout))
    assert agent.call("Monitor", command="git clean -fd").startswith("stop")
    assert agent.call("Bash", command=["bash", "-lc", "git clean -fd"]).startswith("stop")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_input_is_not_read_in_the_console_code_page(agent, encoding):
    raw = shell_call(agent, 'echo "完了" && git clean -fd').decode().encode(encoding)
    done = agent.process(raw, PYTHONIOENCODING="cp932")
    assert "stopped this" in reason_of("claude", json.loads(done.stdout.decode("ascii")))


def test_a_slow_machine_changes_no_verdict(agent, monkeypatch):
    hours = iter(range(10**9, 10**10, 3600))
    for clock in ("time", "monotonic", "perf_counter", "process_time"):
        monkeypatch.setattr(time, clock, lambda: next(hours))
    assert agent.shell('echo "built $(git rev-parse HEAD)"') == "allow"
    assert "stopped this" in agent.shell("git push -f origin main")


@pytest.mark.parametrize("command", ["git status", "git push -f origin main", "make > log 2>&1"])
def test_a_shell_call_loads_nothing_slow_so_that_it_is_in_time(project, agent, command):
    project.run("guard", "checkpoint", "Goal", "--next", "Step")
    assert project.run("guard", "resume").status == 0
    done = agent.process(shell_call(agent, command), "-X", "importtime")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "kernforge_guard.boundary" in loaded
    assert not loaded & {"kernforge", "click", "attrs", "duckdb", "detect_secrets"}


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize(
    "raw",
    [
        b"",
        b"{",
        b"\xff\xfe\xfd",
        b"[]",
        b"{}",
        pytest.param(b"[" * 100_000, id="deep"),
        b'{"tool_name": "Bash"}',
        b'{"tool_name": "Bash", "tool_input": {}}',
        b'{"tool_name": "Bash", "tool_input": {"command": 5}}',
        b'{"tool_name": "Write", "tool_input": {"content": "x"}}',
    ],
)
def test_unreadable_input_is_denied(home, host, raw):
    assert "could not read its input" in reason_of(host, hook.answer(host, raw))


@pytest.mark.limit
def test_input_past_the_limit_is_denied(home):
    assert "larger than 32 MiB" in reason_of("codex", hook.answer("codex", b" " * (33 << 20)))


@pytest.mark.parametrize("host", HOSTS)
def test_its_own_failure_is_a_denial(agents, host, monkeypatch):
    monkeypatch.setitem(sys.modules, "kernforge_guard.shell", None)
    assert agents(host).shell("ls").startswith("stop: Kernforge guard failed: ModuleNotFoundError")


def test_a_failure_at_another_moment_blocks_nothing(project, agent):
    project.write(".kernforge/config.json", '{"guard": ')
    answer = agent.send("Stop")
    assert answer.keys() == {"systemMessage"}
    assert "config.json:1" in answer["systemMessage"]


def test_other_events_and_tools_get_no_opinion(agent):
    assert agent.send("Notification") is None
    assert agent.call("WebSearch", query="rm -rf /") == "allow"


def test_an_unknown_host_is_bad_usage(agents):
    done = agents("cursor").process(b"{}")
    assert done.returncode == 2
    assert b"claude|codex|gemini" in done.stderr


def test_a_warning_never_skips_the_hosts_own_question(agents):
    arguments = {"file_path": "CLAUDE.md", "content": ""}
    answer = agents().send("PreToolUse", tool_name="Write", tool_input=arguments)
    assert answer["hookSpecificOutput"].keys() == {"hookEventName", "additionalContext"}
    after = agents("gemini").told("AfterTool", tool_name="write_file", tool_input=arguments)
    assert "instructs every later session" in after


_VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=20),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["command", "path", "content", "edits", "patch"]), inner)
    ),
    max_leaves=5,
)


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(["Bash", "Write", "MultiEdit", "apply_patch", "Read", "Grep"]), _VALUES)
def test_any_tool_input_gets_an_answer_that_codex_accepts(agents, tool, arguments):
    answer = agents("codex").send("PreToolUse", tool_name=tool, tool_input=arguments)
    if answer and "additionalContext" not in answer["hookSpecificOutput"]:
        assert reason_of("codex", answer)


@pytest.mark.parametrize(
    ("tool", "arguments", "verdicts"),
    [
        ("run_shell", {"command": "git status"}, []),
        ("run_shell", {"command": "git reset --hard"}, ["deny"]),
        ("run_shell", {"command": "rd /s /q C:\\", "shell": "cmd"}, ["deny"]),
        ("write_file", {"path": "a.c", "content": "int x;"}, []),
        ("write_file", {"path": "AGENTS.md", "content": ""}, ["warn"]),
        ("replace_in_file", {"path": "a", "search": "x", "replace": "ghp_" + "a1" * 18}, ["deny"]),
        ("apply_patch", {"patch": "--- a/.mcp.json\n+++ b/.mcp.json\n@@\n+x\n"}, ["deny"]),
        ("read_file", {"path": "../home/guard/grants/x"}, ["deny"]),
        ("verify", {"paths": []}, []),
    ],
)
def test_our_own_agent_gets_the_same_verdicts(project, home, tool, arguments, verdicts):
    decisions = project.app().judge(Event("PreToolUse", tool, arguments=arguments))
    assert [each.verdict for each in decisions] == verdicts


def test_hooks_check_shows_the_guards_verdict(project, home):
    project.plugins = ["guard", "policy"]
    outcome = project.run("hooks", "check", "PreToolUse", "--command", "git clean -fd", "--json")
    assert (outcome.status, outcome.json["verdict"]) == (1, "deny")


def test_a_file_that_windows_holds_for_a_moment_is_waited_for(agent, monkeypatch):
    replace, refusals = os.replace, [PermissionError(13, "in use")]

    def busy_once(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", busy_once)
    assert agent.send("UserPromptSubmit", prompt=" ") is None
    assert not refusals


def test_edits_of_the_wrong_shape_are_unreadable(agent):
    assert "could not read its input" in agent.call("MultiEdit", file_path="a.c", edits=["x"])
