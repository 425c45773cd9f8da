import json

import pytest

from kernforge import hookimpl
from kernforge.contracts import Decision, Event, strictest
from kernforge_policy.model import EVENTS


def rule(id, action="warn", event="PreToolUse", match=None, **more):
    action = {"type": action} if isinstance(action, str) else action
    return {"id": id, "events": [event], "match": match or {}, "action": action, **more}


@pytest.mark.parametrize(
    ("match", "yes", "no"),
    [
        ({"tool_names": ["x", "RUN_SHELL"]}, ["--command", "dir"], ["--tool", "read_file"]),
        ({"providers": ["Ollama"]}, ["--provider", "ollama"], []),
        ({"models": ["m1"]}, ["--model", "M1"], ["--model", "m12"]),
        ({"triggers": ["auto"]}, ["--trigger", "auto"], ["--trigger", "manual"]),
        ({"interactive": True}, ["--interactive"], []),
        ({"interactive": False}, [], ["--interactive"]),
        ({"paths": ["**/driver/**/*.c"]}, ["--path", "x/../driver/a.c"], ["--path", "a.c"]),
        ({"changed_files": ["**/*.inf"]}, ["A.INF"], ["--path", "a.inf"]),
        ({"branches": ["release/*"]}, ["--branch", "release/1"], ["--branch", "main"]),
        ({"file_tags": ["cpp"]}, ["a.hpp"], ["a.go"]),
        ({"file_tags": ["kernel"]}, ["driver/a.c"], ["a.inf"]),
        ({"risk_tags": ["signing"]}, ["--command", "SignTool x"], ["--command", "fltmc"]),
        ({"contains_text": ["검토", "Review"]}, ["--text", "코드 검토"], ["--text", "view"]),
        ({"commands_regex": [r"^\p{Lu}[[:digit:]]\z"]}, ["--command", "É1"], ["--command", "e1"]),
        ({"commands_regex": ["(a+)+$"]}, ["--command", "aa"], ["--command", "a" * 99 + "!"]),
        ({"models": ["m"], "triggers": ["t"]}, ["--model=m", "--trigger=t"], ["--model=m"]),
    ],
)
def test_match_fields(rules, matched, match, yes, no):
    rules(rule("r", match=match))
    assert matched("PreToolUse", *yes) == ["r"]
    assert matched("PreToolUse", *no) == []


def test_every_event(project, rules, matched):
    rules(*(rule(event, "ask", event.upper()) for event in EVENTS))
    assert len(EVENTS) == 16
    assert all(matched(event.lower()) == [event] for event in EVENTS)
    assert project.run("hooks", "check", "SubagentStart", "--json").json["verdict"] == "warn"
    assert "there is no event 'PrePush'" in project.run("hooks", "check", "PrePush").err


def test_order_and_where_it_ends(project, rules, matched):
    rules(rule("b"), rule("a"), rule("", priority=5), rule("off", "deny", enabled=False))
    assert matched("PreToolUse") == ["rule-3", "a", "b"]
    rules(rule("a", "allow", stop=True), rule("b", "deny"))
    assert matched("PreToolUse") == ["a"]
    rules(rule("a"), rule("b"), stop_on_match=True)
    assert matched("PreToolUse") == ["a"]
    rules(rule("a", "deny"), enabled=False)
    assert matched("PreToolUse") == []
    rules(rule("a", "ask"), rule("b", "deny"), rule("c", "ask"))
    outcome = project.run("hooks", "check", "PreToolUse", "--json")
    assert (outcome.status, outcome.json["verdict"]) == (1, "deny")
    assert [hit["id"] for hit in outcome.json["rules"]] == ["a", "b"]
    assert outcome.json["next"].startswith("kernforge override add a,b,c ")


def test_every_action(project, rules):
    rules(
        rule("1", {"type": "append_context", "message": "one"}),
        rule("2", {"type": "Append_Review_Context", "message": "two"}),
        rule("3", {"type": "add_verification_step", "command": "make", "scope": "targeted"}),
        rule("4", {"type": "create_checkpoint", "message": "safe"}),
        rule("5", {"type": "rewrite_input", "updated_input": {"command": "a", "depth": 1}}),
        rule("6", {"type": "update_input", "updatedInput": {"command": "b"}}),
        rule("7", {"type": ""}),
    )
    assert project.run("hooks", "check", "PreToolUse", "--json").json["checkpoints"] == []
    result = project.app().call_tool("hooks_check", {"event": "PreToolUse", "enforce": True})
    assert (result["verdict"], result["context"]) == ("allow", ["one", "two"])
    assert [(step["label"], step["stage"]) for step in result["steps"]] == [("make", "targeted")]
    assert result["updated_input"] == {"command": "b", "depth": 1}
    [taken] = project.run("checkpoint", "list", "--json").json["checkpoints"]
    assert ([taken["id"]], taken["name"]) == (result["checkpoints"], "safe")


def test_other_policies_judge_the_rewritten_input(project, rules):
    class Other:
        @hookimpl
        def kernforge_policies(self, event):
            return [Decision("deny", "other", event.arguments["command"])]

    project.register("other", Other())
    rules(rule("r", {"type": "rewrite_input", "updated_input": {"command": "new"}}))
    result = project.run("hooks", "check", "PreToolUse", "--command", "old", "--json").json
    assert [(hit["id"], hit["message"]) for hit in result["rules"]] == [("r", ""), ("other", "new")]
    assert result["verdict"] == "deny"


def test_check_gives_the_reasons(project, rules):
    action = {"type": "ask", "message": "Sure?\x1b[2J"}
    rules(rule("inf", action, "PreGitPush", {"changed_files": ["*.inf"]}))
    assert project.run("hooks", "check", "PreGitPush", "a.c", "x/b.inf").out.splitlines()[:5] == [
        "PreGitPush (2 files): ask",
        "",
        "ask inf  (.kernforge/hooks.json:3)",
        "  Sure??[2J",
        "  - changed file: x/b.inf",
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
def test_a_file_as_the_original_writes_it(project, encoding):
    text = """{"enabled": true, "stop_on_match": false, "rules": [
      {"id": "same", "enabled": true, "priority": 2, "events": ["PreCreatePR"], "match": {},
       "action": {"type": "create_checkpoint", "message": "\\u003csave\\u003e"}},
      {"id": "same", "priority": 1, "events": ["PreCreatePR"], "match": {"paths": null},
       "description": "ours", "action": {"type": "deny", "message": "안 됩니다"}}]}"""
    project.write(".kernforge/hooks.json", text.replace("\n", "\r\n").encode(encoding))
    project.run("trust")
    hits = project.run("hooks", "check", "PreCreatePR", "--json").json["rules"]
    assert [hit["message"] for hit in hits] == ["<save>", "안 됩니다"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('"events": ["Stop"],,', "not valid JSON"),
        ('"events": ["PrePush"]', "there is no event 'PrePush'"),
        ('"events": []', "the rule has no events"),
        ('"events": ["Stop"], "match": {"commands_regex": ["a("]}', "bad regular expression"),
        ('"events": ["Stop"], "match": {"changed_file": ["a"]}', 'unknown key "changed_file"'),
        ('"events": ["Stop"], "match": {"paths": "*.c"}', "paths: expected a list"),
        ('"events": ["Stop"], "acton": {"type": "deny"}', 'unknown key "acton"'),
        ('"events": ["Stop"], "action": {"type": "block"}', "there is no action 'block'"),
        ('"events": ["Stop"], "action": {"type": "add_verification_step"}', "add_verification"),
        ('"events": ["Stop"], "action": {"updated_input": {"a": 1}}', "input can be rewritten"),
    ],
)
def test_a_broken_file_names_the_line_and_never_allows(project, text, message):
    project.write(".kernforge/hooks.json", f'{{"rules": [\n{{"id": "r",\n{text}}}]}}')
    for command in (["hook-reload"], ["hooks", "check", "PreGitPush"]):
        outcome = project.run(*command)
        assert outcome.status == 2
        assert f"hooks.json:3: {message}" in outcome.err
    assert strictest(project.app().judge(Event("PreGitPush"))) == "deny"


def test_an_untrusted_workspace_can_only_tighten(project, rules, matched):
    home = project.app().home
    home.mkdir()
    (home / "hooks.json").write_text(json.dumps({"rules": [rule("mine", "deny")]}))
    project.write(".kernforge/config.json", '{"hooks_enabled": false}')
    rules(
        rule("let", "allow", priority=9, stop=True),
        rule("swap", {"type": "rewrite_input", "updated_input": {"command": "x"}}, priority=8),
        rule("inject", {"type": "append_context", "message": "x"}, priority=7),
        rule("note", "warn", priority=6, stop=True),
        trust=False,
        enabled=False,
        stop_on_match=True,
    )
    assert matched("PreToolUse") == ["note", "mine"]
    assert "until `kernforge trust`" in project.run("hooks").out
    project.run("trust")
    assert matched("PreToolUse") == []


def test_a_worktree_obeys_the_main_checkout(project, rules, repo, tmp_path):
    repo.commit()
    rules(rule("main", {"type": "append_context", "message": "x"}))
    repo("worktree", "add", "-q", str(tmp_path / "side"))
    side = type(project)(tmp_path / "side")
    side.plugins = project.plugins
    side.write(".kernforge/hooks.json", '{"enabled": false}')
    assert side.run("hooks", "check", "PreToolUse", "--json").json["context"] == ["x"]


def test_init_and_presets(project, matched):
    assert project.run("hooks", "--json").json["next"] == "kernforge init hooks"
    project.run("config", "set", "hook_presets", "windows-security")
    assert len(project.run("hooks", "--json").json["rules"]) == 21
    assert project.run("init", "hooks").status == 0
    assert "already exists" in project.run("init", "hooks").err
    assert "use hooks" in project.run("init", "../x").err
    assert project.run("hook-reload").out.startswith("22 rules from preset windows-security, ")
    assert matched("PreToolUse", "--command", "SC.exe stop x") == ["ask-before-boot-config-change"]
    project.run("config", "set", "hook_presets", "windows")
    assert "no hook preset 'windows'" in project.run("hooks").err
