import json
import sys

import pytest

from kernforge.contracts import Event

PUSH = "git push origin main"
PACKET = ("guard", "packet", "--builder", "Builder-1", "--accept", "x is long")


@pytest.fixture
def tests_declared(project, home):
    project.write("check.py", "import sys; sys.exit('bad' in open('src/driver.c').read())")
    command = f'"{sys.executable}" check.py'
    project.run("config", "set", "--workspace", "guard.test_command", command)
    project.run("trust")


def test_changed_work_is_held_until_its_tests_pass(project, repo, tests_declared, agent, promised):
    agent.send("SessionStart")
    assert agent.send("Stop") is None
    project.write("src/driver.c", "bad")
    assert "have not run" in agent.send("Stop")["reason"]
    assert project.run("guard", "test").status == 1
    assert "tests fail" in agent.send("Stop")["reason"]
    assert "(gate.push)" in agent.shell(f"git add -A && {PUSH}")
    assert [each.rule for each in project.app().judge(Event("PreToolUse", "git_push"))] == [
        "gate.push"
    ]
    assert agent.shell('git commit -m "next; git push"') == "allow"
    project.write("src/driver.c", "good")
    assert promised("guard test", project.run("guard", "test", "--json").json)["passed"]
    repo.commit()
    assert agent.send("Stop") is None
    assert "gate.push" not in agent.shell(PUSH)
    project.write("src/new.c", "")
    assert agent.send("Stop")["decision"] == "block"


def test_a_hold_ends_after_three_tries_and_tells_the_person(tests_declared, agents):
    agent = agents("gemini")
    answers = [agent.send("AfterAgent", stop_hook_active=bool(turn)) for turn in range(4)]
    assert [each.get("decision") for each in answers] == ["deny", "deny", "deny", None]
    assert "gate unmet" in answers[3]["systemMessage"]
    assert agent.send("AfterAgent", stop_hook_active=False)["decision"] == "deny"


def test_the_command_is_run_by_a_shell_and_needs_no_repository(project, tests_declared):
    for source, status in (("good", 0), ("bad", 1)):
        project.write("src/driver.c", source)
        assert project.run("guard", "test").status == status


def test_an_untrusted_workspace_runs_no_command(project, tests_declared):
    project.run("trust", "--revoke")
    outcome = project.run("guard", "test")
    assert (outcome.status, "no test command" in outcome.err) == (2, True)


@pytest.fixture
def receipt(project, repo):
    """A sound PASS on a change."""
    project.write("src/driver.c", "long x;\n")
    packet = json.loads((project.root / project.run(*PACKET, "--json").json["path"]).read_bytes())
    checks = [each | {"met": True, "evidence": "read it"} for each in packet["receipt"]["checks"]]
    filled = {"verifier": "other", "verdict": "PASS", "cannot_falsify": ["a real kernel"]}
    return packet["receipt"] | filled | {"checks": checks}


def check(project, receipt):
    project.write("receipt.json", json.dumps(receipt))
    return project.run("guard", "receipt", "receipt.json", "--json")


def test_a_packet_holds_the_change_and_none_of_the_reasoning(project, repo):
    reasoning = ("--decision", "REASONING :: REASONING", "--warning", "REASONING")
    project.run("guard", "handoff", "Widen", "--next", "REASONING", "--accept", "Wide", *reasoning)
    project.run("guard", "resume")
    project.write("src/driver.c", "long x;\n")
    repo("commit", "-qam", "REASONING")
    project.write("_meta/notes.md", "REASONING")
    project.write("src/새.c", "int added;\n")
    packed = project.run("guard", "packet", "--builder", "b", "--json").json
    text = (project.root / packed["path"]).read_text("utf-8")
    packet = json.loads(text)
    assert "REASONING" not in text
    assert (packet["acceptance"], packed["files"]) == (["Wide"], ["src/driver.c", "src/새.c"])
    assert "-int x;\n+long x;" in packet["diff"]
    assert "+int added;" in packet["diff"]


def test_a_sound_pass_opens_the_verdict_gate(project, receipt, agent, promised):
    project.run("config", "set", "guard.require_verdict", "true")
    assert "No verifier" in agent.send("Stop")["reason"]
    assert check(project, receipt).status == 0
    assert agent.send("Stop") is None
    outcome = check(project, receipt | {"verdict": "FAIL", "blocking": ["it overflows"]})
    assert (outcome.status, promised("guard receipt", outcome.json)["faults"]) == (1, [])
    assert "No verifier" in agent.send("Stop")["reason"]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"verifier": " builder_1 "}, "the verifier is the builder"),
        ({"verifier": ""}, "names no verifier"),
        ({"checks": []}, "no evidence on: x is long"),
        ({"cannot_falsify": [" "]}, "cannot_falsify is empty"),
        ({"blocking": [{"claim": "leaks"}]}, "PASS over a blocking finding"),
        ({"verdict": "FAIL"}, "FAIL with no blocking finding"),
    ],
)
def test_an_unsound_receipt_is_refused(project, receipt, change, fault):
    outcome = check(project, receipt | change)
    assert outcome.status == 1
    assert [fault in each for each in outcome.json["faults"]] == [True]


def test_a_receipt_is_bound_to_its_files_and_packet(project, receipt):
    project.write("src/driver.c", "short x;\n")
    assert "files have changed" in check(project, receipt).json["faults"][0]
    path = project.root / f".kernforge/guard/{receipt['packet']}.json"
    path.write_bytes(path.read_bytes().replace(b"Builder-1", b"someone"))
    assert "has been changed" in check(project, receipt).err
    assert "no packet" in check(project, receipt | {"packet": "../../x"}).err


def test_a_packet_needs_a_change_and_conditions(project, repo):
    assert "nothing has changed" in project.run(*PACKET).err
    assert "--accept" in project.run(*PACKET[:-2]).err
    assert "knows no commit" in project.run(*PACKET, "--base=--output=x").err


def test_an_unsound_verdict_cannot_be_written(project, receipt, agent):
    assert agent.write("v.json", json.dumps(receipt)) == "allow"
    assert "(gate.verdict)" in agent.write("v.json", json.dumps(receipt | {"cannot_falsify": []}))
    project.write("v.json", json.dumps(receipt | {"verdict": "FAIL", "blocking": ["leak"]}))
    edit = {"file_path": "v.json", "old_string": "FAIL", "new_string": "PASS"}
    assert "(gate.verdict)" in agent.call("Edit", **edit)
    assert agent.write("schema.json", '{"$id": "kernel.verdict/v1"}') == "allow"


@pytest.mark.parametrize(
    ("tool", "command", "held"),
    [
        ("Bash", "GIT_TRACE=1 git push", True),
        ("Bash", "if true; then timeout 60 git push; fi", True),
        ("Bash", "bash -c 'git -C . push'", True),
        ("PowerShell", r'& "C:\Program Files\Git\cmd\git.exe" push', True),
        ("Bash", "git push --dry-run", False),
        ("Bash", "git stash push", False),
        ("Bash", "echo git push", False),
    ],
)
def test_a_push_is_held_however_it_is_started(project, repo, agent, tool, command, held):
    project.run("config", "set", "guard.require_verdict", "true")
    assert ("(gate.push)" in agent.call(tool, command=command)) == held


def test_a_packet_does_not_show_sealed_files(project, repo):
    project.write("key/old.c", "ANSWER\n")
    repo.commit()
    sealing = ("--mode", "sealed", "--forbid", "key")
    project.run("guard", "handoff", "Widen", "--next", "Go", "--accept", "Wide", *sealing)
    project.run("guard", "resume")
    for name in ("key/old.c", "key/new.c"):
        project.write(name, "ANSWER 2\n")
    project.write("src/driver.c", "long x;\n")
    packed = project.run("guard", "packet", "--builder", "b", "--json").json
    diff = json.loads((project.root / packed["path"]).read_bytes())["diff"]
    assert ("ANSWER" in diff, "+long x;" in diff, diff.count("Sealed file")) == (False, True, 2)
