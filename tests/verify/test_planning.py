import json
import sys

import pytest

from kernforge import hookimpl
from kernforge.contracts import StepResult, Verifier
from kernforge.records import EVIDENCE, Evidence
from kernforge.storage import Query

BAD_INF, GOOD_INF = "[Version]\n", '[Version]\nSignature="$Windows NT$"\n'


class Offers:
    def __init__(self, *verifiers):
        self.verifiers = list(verifiers)

    @hookimpl
    def kernforge_verifiers(self):
        if not self.verifiers:
            raise RuntimeError("no index")
        return self.verifiers


def gives(label, status, **more):
    return Verifier(label, run=lambda: StepResult(status, "so it goes"), **more)


def evidence(project, *labels):
    records = project.app().storage.find(Query(EVIDENCE, labels=labels, order="oldest"))
    return [Evidence.of(record) for record in records]


def test_changed_means_uncommitted_or_unpushed(project, repo):
    project.write("pushed.inf", GOOD_INF)
    first = repo.commit()
    project.write("also-pushed.txt", "")
    repo.commit()
    repo("push", "-q", "origin", "main")
    clean = project.run("verify", "--plan", "--json").json
    assert (clean["mode"], clean["changed"]) == ("full", [])

    project.write("telemetry/a.cpp", "")
    repo.commit()
    project.write("Game.Build.cs", "")
    plan = project.run("verify", "--plan", "--json").json
    assert plan["changed"] == ["Game.Build.cs", "telemetry/a.cpp"]
    assert (plan["categories"], plan["steps"]) == (["telemetry", "unreal"], [])
    assert len(plan["review"]) == 2
    assert "also-pushed.txt" in project.run("verify", "--base", first, "--json").json["changed"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nope.c"], "there is no file nope.c"),
        (["../home"], "outside the workspace"),
        (["--base", "--output=x"], "git knows no commit"),
        (["show", "vr-0"], "no run 'vr-0'"),
    ],
)
def test_bad_arguments(project, repo, arguments, message):
    outcome = project.run("verify", *arguments)
    assert outcome.status == 2
    assert message in outcome.err


def test_files_may_be_folders_lists_or_windows_paths(project):
    for name in ("a/x.c", "a/y.c", "b/z.c", "odd,name.c"):
        project.write(name, "")
    plan = project.run("verify", "--plan", "--json", "a,b\\z.c", "odd,name.c").json
    assert plan["changed"] == ["a/x.c", "a/y.c", "b/z.c", "odd,name.c"]


def test_each_toolchain_answers_to_its_own_files(project, steps):
    project.write("go.mod", "")
    project.write("pkg/a.go", "")
    project.write("rust/Cargo.toml", "")
    project.write("rust/member/Cargo.toml", "")
    project.write("rust/member/a.rs", "")
    project.write("web/package.json", '{"scripts": {"test": "x", "lint": "y"}}')
    project.write("web/node_modules/x/go.mod", "")
    project.write("web/a.ts", "")
    project.write("win/App.sln", "")
    project.write("win/app/App.vcxproj", "")
    project.write("win/app/a.cpp", "")
    go = steps("--plan", "pkg/a.go")
    assert [step["command"] for step in go.values()] == [
        "go test ./pkg",
        "go test ./...",
        "go vet ./...",
    ]
    assert list(steps("--plan", "rust/member/a.rs")) == [
        "cargo check in rust",
        "cargo test in rust",
    ]
    assert list(steps("--plan", "web/a.ts")) == ["npm run lint in web", "npm test in web"]
    assert list(steps("--plan", "win/app/a.cpp")) == ["msbuild win/App.sln"]
    assert len(steps("--plan", "--full")) == 7
    assert len(steps("--plan", "--full", "--skip", "msbuild*", "--skip", "GO *")) == 4


def test_verify_json_adjusts_and_adds(project, steps, configure):
    project.write("go.mod", "")
    project.write("a.go", "")
    project.write("package.json", '{"scripts": {"e2e": "x"}}')
    configure(
        {"label": "when", "command": "echo 1", "when": ["**/*.go"], "priority": 100},
        {"label": "other files", "command": "echo 2", "when": ["*.inf"]},
        {"label": "full only", "command": "echo 3", "mode": "full"},
        {"label": "all hold", "command": "echo 4", "only_if": ["file:go.mod", "script:e2e"]},
        {"label": "one fails", "command": "echo 5", "only_if": ["file:go.mod", "mode:full"]},
        {"label": "excluded", "command": "echo 6", "exclude_when": ["file:x", "changed:a.*"]},
        {"label": "a repeat", "command": "GO TEST ./..."},
        defaults=[{"match": "Go Vet Workspace", "priority": 250, "tags": ["static"]}],
    )
    plan = steps("--plan", "a.go")
    usual = ["go test targeted", "go test workspace"]
    assert list(plan) == ["go vet workspace", "when", *usual, "all hold"]
    assert "static" in plan["go vet workspace"]["tags"]
    assert {"full only", "one fails", "other files"} <= set(steps("--plan", "--full"))
    configure({"command": "echo 1"}, disable_defaults=True)
    assert list(steps("--plan", "a.go")) == ["echo 1"]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ('{"label": "x"}', '"command" is missing'),
        ('{"command": " "}', "the command is empty"),
        ('{"command": "x", "only_if": ["os:linux"]}', "there is no condition 'os:linux'"),
        ('{"command": "x", "mode": "fast"}', "mode is any, adaptive or full"),
        ('{"command": "x", "when": "*.c"}', "when: expected a list"),
        ('{"command": "x", "onlyif": []}', 'unknown key "onlyif": did you mean "only_if"'),
    ],
)
def test_a_broken_verify_json_names_the_line(project, step, message):
    project.write(".kernforge/verify.json", f'{{\n"steps": [\n{step}]}}')
    outcome = project.run("verify")
    assert outcome.status == 2
    assert f"verify.json:3: {message}" in outcome.err


def test_a_strangers_repository_runs_nothing(project, steps, monkeypatch):
    if sys.platform == "win32":
        monkeypatch.setenv("KERNFORGE_VERIFY_SHELL", "cmd,/c")  # Wine has no PowerShell
    project.plugins = ["verify", "policy"]
    project.write("a.inf", BAD_INF)
    project.write("test_x.py", "open('ran-test', 'w')")
    file = {"disable_defaults": True, "steps": [{"command": "echo > ran-file"}]}
    project.write(".kernforge/verify.json", json.dumps(file))
    action = {"type": "add_verification_step", "command": "echo > ran-hook"}
    rules = {"rules": [{"events": ["PreVerification"], "action": action}]}
    project.write(".kernforge/hooks.json", json.dumps(rules))
    project.write(".kernforge/config.json", '{"verify": {"skip": ["*"]}}')
    assert {label: step["status"] for label, step in steps().items()} == {
        "pytest": "unavailable",
        "INF a.inf": "failed",
        "echo > ran-file": "unavailable",
    }
    assert not list(project.root.glob("ran-*"))
    project.write(".kernforge/config.json", "{}")
    project.run("trust")
    assert project.run("verify").status == 0
    assert sorted(path.name for path in project.root.glob("ran-*")) == ["ran-file", "ran-hook"]


def test_a_failing_step_comes_back_until_it_passes(project, steps, repo):
    project.write("one/a.inf", BAD_INF)
    assert steps()["INF one/a.inf"]["status"] == "failed"
    repo.commit()
    repo("push", "-q", "origin", "main")
    project.write("notes.txt", "")
    assert steps()["INF one/a.inf"]["why"] == ["it failed last time"]
    assert not steps("notes.txt")
    first, second = evidence(project, "kind:verification_failure")
    assert (first.category, first.subject, first.signal) == ("driver", "one/a.inf", "package")
    assert (first.severity, second.severity) == ("high", "critical")

    project.write("one/a.inf", GOOD_INF)
    assert steps()["INF one/a.inf"]["status"] == "passed"
    [passed] = evidence(project, "kind:verification_artifact", "outcome:passed")
    assert (passed.subject, passed.signal) == (first.subject, first.signal)
    project.write("one/0.inf", GOOD_INF)
    plan = steps("--plan")
    assert list(plan) == ["INF one/a.inf", "INF one/0.inf"]
    assert plan["INF one/a.inf"]["why"] == ["it failed 2 of 3 runs"]


def test_a_pass_on_other_files_does_not_clear_a_failure(project, steps):
    class Lint:
        @hookimpl
        def kernforge_verifiers(self, changed):
            bad = any((project.root / name).read_text() for name in changed)
            return [gives("lint", "failed" if bad else "passed")]

    project.register("lint", Lint())
    project.write("a.c", "bad")
    project.write("b.c", "")
    assert steps("b.c")["lint"]["status"] == "passed"
    assert steps("a.c")["lint"]["status"] == "failed"
    assert steps("b.c")["lint"]["status"] == "failed"
    project.write("a.c", "")
    assert steps("b.c")["lint"]["status"] == "passed"


def test_a_failure_is_resolved_only_if_its_plugin_dropped_the_step(project, steps):
    plugin = Offers(gives("replay", "failed"))
    project.register("other", plugin)
    steps()
    plugin.verifiers = []
    project.run("trust")
    assert steps()["the other plugin's steps"]["status"] == "unavailable"
    project.run("trust", "--revoke")
    project.register("other", object())
    steps()
    assert not evidence(project, "outcome:resolved")
    project.run("trust")
    steps()
    assert [each.subject for each in evidence(project, "outcome:resolved")] == ["replay"]


def test_leaving_a_plugin_out_does_not_resolve_its_failure(project, steps):
    project.register("other", Offers(gives("replay", "failed")))
    steps()
    fresh = type(project)(project.root)
    fresh.plugins = ["verify"]
    fresh.run("trust")
    fresh.run("verify", "--full")
    assert not evidence(project, "outcome:resolved")


def test_recent_risk_adds_a_check_and_a_reminder(project):
    project.write("one/guard.inf", GOOD_INF)
    project.write("notes.txt", "")
    found = {"kind": "simulation_finding", "subject": "s", "artifacts": ("C:\\x\\Guard.inf",)}
    risk = Evidence("replaceable", outcome="failed", risk=70, **found)
    storage = project.app().storage
    storage.put([risk.record()])
    plan = project.run("verify", "--plan", "--json").json
    assert plan["steps"][0]["why"] == [f"recent risk {risk.id}"]
    assert plan["review"] == [f"Simulation finding {risk.id} (risk 70): replaceable"]
    storage.put([Evidence("gone", outcome="passed", **found).record()])
    assert project.run("verify", "--plan", "--json").json["review"] == []


def test_recent_risk_reaches_a_file_that_has_not_changed(project, steps, repo):
    project.write("one/guard.inf", GOOD_INF)
    repo.commit()
    repo("push", "-q", "origin", "main")
    project.write("notes.txt", "")
    assert not steps("--plan")
    risk = Evidence(
        "x", "investigation_finding", outcome="failed", risk=70, artifacts=("guard.inf",)
    )
    project.app().storage.put([risk.record()])
    assert list(steps("--plan")) == ["INF one/guard.inf"]


def test_plugins_steps_that_cannot_run_never_pass(project):
    crash = Verifier("crash", run=lambda: 1 / 0)
    project.register("other", Offers(gives("a", "passed"), gives("a", "unavailable"), crash))
    outcome = project.run("verify", "--json")
    assert (outcome.status, outcome.json["status"]) == (1, "incomplete")
    assert [(step["label"], step["status"]) for step in outcome.json["steps"]] == [
        ("a", "passed"),
        ("a (2)", "unavailable"),
        ("crash", "unavailable"),
    ]


@pytest.mark.parametrize(
    ("event", "action", "status"),
    [
        ("PreVerification", "deny", "incomplete"),
        ("PreVerification", "ask", "incomplete"),
        ("PreVerification", "append_review_context", "passed"),
        ("PostVerification", "warn", "passed"),
        ("PostVerification", "deny", "failed"),
    ],
)
def test_policies_are_heard(project, event, action, status):
    project.plugins = ["verify", "policy"]
    project.write("a.inf", GOOD_INF)
    rule = {"events": [event], "action": {"type": action, "message": "mind the gap"}}
    project.write(".kernforge/hooks.json", json.dumps({"rules": [rule]}))
    project.run("trust")
    run = project.run("verify", "--json").json
    assert run["status"] == status
    assert "mind the gap" in str(run["notes"] + run["review"])


def test_auto_verify_is_the_switch_for_automatic_runs(project):
    project.write("a.inf", BAD_INF)
    assert project.app().call_tool("verify", {"trigger": "auto"})["status"] == "failed"
    assert project.run("set-auto-verify", "OFF", "--json").json["auto_verify"] is False
    assert project.app().call_tool("verify", {"trigger": "auto"})["steps"] == []
    assert project.app().call_tool("verify", {})["status"] == "failed"
    assert len(project.app().call_tool("verification_history", {"tags": ["driver"]})["runs"]) == 2
