import json

import pytest

from kernforge.records import EVIDENCE
from kernforge.storage import Query

HANDOFF = ("guard", "handoff", "Fix the pool leak", "--next", "Read Create", "--accept", "No leak")


def fail(agent, command="make", error="Exit code 2\na.c:1: error: no such type"):
    call = {"tool_name": "Bash", "tool_input": {"command": command}}
    return agent.told("PostToolUseFailure", **call, error=error)


def stored(project, kind):
    found = project.app().storage.find(Query(EVIDENCE, labels=(f"kind:{kind}",)))
    return [each.data for each in found]


def test_lessons_and_errors_reach_the_next_session(project, agents):
    project.plugins = ["guard", "evidence"]
    project.run("memory", "learn", "gotcha", "The minifilter altitude must be registered")
    for number in range(7):
        lesson = project.run("memory", "learn", "pattern", f"Habit {number}", "--json").json
        project.run("memory", "promote", lesson["id"])
    fail(agents(), error="inf2cat: bad date, token ghp_" + "a1" * 18)
    later = agents("codex", "s2")
    opening = later.told("SessionStart", source="startup")
    assert "pattern: Habit" in opening
    assert "`make` gave: inf2cat: bad date, token [redacted]" in opening
    assert "altitude" not in opening
    assert "altitude" in later.told("UserPromptSubmit", prompt="Add a minifilter")
    assert later.told("UserPromptSubmit", prompt="More on the minifilter") == ""


def test_opening_and_ending_a_session_leaves_nothing_in_a_project(project, agent):
    (project.root / ".kernforge").rmdir()
    assert "guard is on" in agent.told("SessionStart")
    agent.send("UserPromptSubmit", prompt="Explain this")
    assert agent.send("SessionEnd") is None
    assert list(project.root.iterdir()) == []


def test_a_session_is_recorded_once(project, repo, agent):
    agent.send("SessionStart")
    agent.send("UserPromptSubmit", prompt="Fix the leak")
    repo.commit()
    assert [agent.send("SessionEnd"), agent.send("SessionEnd")] == [None, None]
    [record] = stored(project, "agent_session")
    assert (record["summary"], len(record["attributes"]["commits"])) == ("Fix the leak", 1)


@pytest.mark.parametrize(
    ("host", "response", "errors"),
    [
        ("codex", "a.c(3): error C2065: 'x': undeclared identifier", 1),
        ("codex", "0 errors, 0 warnings", 0),
        ("codex", {"exit_code": 1, "stderr": "no rule"}, 1),
        ("gemini", {"llmContent": "Output: no rule\nExit Code: 2\nProcess Group PGID: 7"}, 1),
        ("gemini", {"llmContent": "Output: error: is only a word here"}, 0),
        ("gemini", {"llmContent": "Exit Code: 1"}, 0),
    ],
)
def test_errors_are_seen_in_a_tools_response(project, agents, host, response, errors):
    event, tool = (
        ("AfterTool", "run_shell_command") if host == "gemini" else ("PostToolUse", "Bash")
    )
    agents(host).told(event, tool_name=tool, tool_input={"command": "make"}, tool_response=response)
    assert len(stored(project, "agent_error")) == errors


def test_the_breaker_stops_a_loop_until_something_changes(project, agents):
    agent = agents()
    advice = [fail(agent, error=f"failed at 0x{number}f in {number}.5s") for number in range(3)]
    assert [bool(each) for each in advice] == [False, False, True]
    assert len(stored(project, "agent_error")) == 1
    assert "(session.loop)" in agent.shell("make ")
    assert [agent.shell("make clean"), agents("claude", "s2").shell("make")] == ["allow"] * 2
    agent.send("PostToolUse", tool_name="Write", tool_input={"file_path": "a.c", "content": ""})
    assert agent.shell("make") == "allow"


def test_new_errors_and_a_persons_word_keep_the_breaker_closed(agent):
    for error in ("one", "two", "three", "three"):
        fail(agent, error=error)
    assert agent.shell("make") == "allow"
    fail(agent, error="three")
    assert agent.shell("make").startswith("stop")
    agent.send("UserPromptSubmit", prompt="Try again")
    assert agent.shell("make") == "allow"


def test_work_survives_compaction(project, repo, agent):
    agent.send("SessionStart", source="startup")
    agent.send("UserPromptSubmit", prompt="Fix the pool leak")
    repo("commit", "-q", "--allow-empty", "-m", "Free the context")
    agent.send("UserPromptSubmit", prompt="Add a test too")
    project.write("src/test.c", "1")
    head = repo("rev-parse", "HEAD")
    assert agent.send("PreCompact", trigger="auto") is None
    assert repo("rev-parse", "HEAD") == head
    project.write("src/test.c", "2")
    opening = agent.told("SessionStart", source="compact")
    for text in ("Fix the pool leak", "Add a test too", "Free the context", "test.c has changed"):
        assert text in opening


def test_resume_reports_drift_and_what_it_invalidates(project, repo, agent):
    done = ("--done", "Found the cause :: scan shows it", "--read", "src/driver.c")
    path = project.run(*HANDOFF, *done, "--json").json["path"]
    assert f"kernforge guard resume {path}" in agent.told("SessionStart")
    outcome = project.run("guard", "resume", "--json")
    assert (outcome.status, outcome.json["drift"], outcome.json["path"]) == (0, [], path)
    project.write("src/driver.c", "int y;")
    repo.commit()
    outcome = project.run("guard", "resume", path, "--json")
    events = [each["event"] for each in outcome.json["drift"]]
    assert (outcome.status, events) == (1, ["commit_advanced", "artifact_hash_mismatch"])
    assert outcome.json["redo"] == ["Found the cause"]
    assert "src/driver.c has changed" in agent.told("SessionStart")


def edited_handoff(project, *options, **changes):
    path = project.root / project.run(*HANDOFF, *options, "--json").json["path"]
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes), "utf-16")
    return path


def test_preflight_blocks_and_runs_nothing(project, repo):
    checks = [
        {"check": "current_branch", "expected": "release"},
        {"check": "argv", "argv": ["git", "tag", "ran"]},
    ]
    edited_handoff(project, runtime={"preflight": checks})
    outcome = project.run("guard", "resume", "--json")
    assert (outcome.status, outcome.json["blockers"]) == (1, ["the branch must be release"])
    assert repo("tag") == ""
    assert project.run("guard", "close").out == "No manifest is active.\n"


def test_bad_manifests_and_requests_name_their_fault(project, home):
    path = edited_handoff(project, resume={})
    for arguments, message in [
        (("guard", "validate", path), "resume.prompt"),
        (("guard", "resume", "absent.json"), "cannot read"),
        (HANDOFF[:-2], "--accept"),
        ((*HANDOFF, "--read", "absent.c"), "not a file"),
        ((*HANDOFF, "--forbid", "x"), "--mode sealed"),
    ]:
        outcome = project.run(*arguments)
        assert (outcome.status, message in outcome.err) == (2, True)


def test_the_tools_save_and_resume(project, home):
    app = project.app()
    request = {"goal": "../누수 fix", "next_step": "Test", "done": ["Built :: make passed"]}
    path = app.call_tool("guard_checkpoint", request)["path"]
    assert path.startswith(".kernforge/manifests/누수-fix-")
    assert app.call_tool("guard_resume", {"path": path})["done"] == ["Built (make passed)"]


@pytest.fixture
def sealed(project, agent):
    project.write("answers/key.c", "42")
    project.write("src/driver.c", "int x;")
    project.run(*HANDOFF, "--mode", "sealed", "--forbid", "answers/**", "--forbid", "*.sol")
    assert project.run("guard", "resume").status == 0
    return agent


def test_a_sealed_manifest_keeps_every_tool_out(project, sealed):
    for refusal in (
        sealed.call("Read", file_path=str(project.root / "src/../answers/key.c")),
        sealed.call("Read", file_path="src/A.SOL"),
        sealed.call("Grep", pattern="4"),
        sealed.call("Grep", pattern="4", path="..", glob="*.c"),
        sealed.call("Glob", pattern="*", path="answers"),
        sealed.write("answers/new.c"),
        sealed.shell("cd answers && cat key.c"),
        sealed.shell("cat ans*/k*"),
        sealed.shell("grep -rn 42 ."),
        sealed.shell("rg 42"),
        sealed.shell("git show HEAD:answers/key.c"),
        sealed.shell("python -c \"print(open('answers/key.c').read())\""),
        sealed.call("PowerShell", command="Get-Content answers\\key.c"),
    ):
        assert "stopped this (context.sealed)" in refusal
    for answer in (
        sealed.call("Read", file_path="src/driver.c"),
        sealed.call("Grep", pattern="x", path="src"),
        sealed.call("Grep", pattern="x", glob="*.h"),
        sealed.shell("rg x src"),
        sealed.shell("git commit -m 'Solve it without answers/key.c'"),
        sealed.shell("git status | grep src"),
    ):
        assert answer == "allow"


def test_only_a_person_lifts_a_seal(project, sealed, person):
    assert project.run("guard", "resume").status == 0
    project.run(*HANDOFF, "--name", "open")
    for command in ("close", "resume"):
        assert "only a person" in project.run("guard", command).err
    person()
    assert project.run("guard", "close").status == 0
    assert sealed.call("Read", file_path="answers/key.c") == "allow"


def test_a_damaged_policy_is_not_taken_for_none(project, sealed):
    project.write(".kernforge/guard/active.json", '{"version": 2}')
    assert "newer Kernforge" in sealed.call("Read", file_path="answers/key.c")


def test_a_bounded_manifest_warns_and_keeps_account(project, agent):
    for name, size in (("src/driver.c", 900), ("small.c", 40), ("large.c", 4000), ("old.bak", 1)):
        project.write(name, "x" * size)
    context = {"policy": {"mode": "bounded"}, "required": [{"path": "src/driver.c"}]}
    context |= {"forbidden": ["*.bak"], "budget": {"max_tokens": 100}}
    edited_handoff(project, context=context)
    project.run("guard", "resume")
    names = ["src/driver.c", "small.c", "old.bak", "large.c"]
    answers = [agent.call("Read", file_path=name)[:44] for name in names]
    warning = "warn: Kernforge guard warns (context."
    assert answers == ["allow", "allow", f"{warning}bounded", f"{warning}budget)"]
    assert project.run("guard", "close", "--json").json["outside"] == names[1:]


def test_latest_names_the_newest_manifest(project, home):
    saved = project.run("guard", "checkpoint", "Goal", "--next", "Step", "--json").json
    assert project.run("guard", "validate", "latest", "--json").json["path"] == saved["path"]
