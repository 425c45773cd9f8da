"""A goal from its objective to its end."""

import json
import shutil
from pathlib import Path

import pytest

from kernforge import hookimpl
from kernforge.contracts import StepResult, Verifier
from kernforge_models.testing import Failure, call

GOAL = ("goal", "change the numbers")


def test_slices_are_done_in_order_with_no_question_asked(studio):
    studio.slices = ["First", "Second"]
    studio.will(studio.edit("one", "1"), studio.python("open('made.cfg', 'w').write('by hand')"))
    studio.will(studio.edit("two", "2"))
    done = studio.run(*GOAL)
    goal = done.json
    assert (done.status, goal["status"]) == (0, "complete")
    assert goal["changed_files"] == ["app.cfg", "made.cfg"]
    assert [each["slice"] for each in goal["iterations"]] == ["First", "Second"]
    assert goal["tokens"] == 120 * len(studio.server.requests)
    assert "Iteration 2, slice 2 of 2: Second" in done.err
    first, last = (each.last for each in studio.asked["judge"])
    assert "It works" not in first
    assert all(word in last for word in ("It works", "+1", "+2", "+by hand"))
    assert "2. [x] Second" in studio.read(".kernforge/goals/latest.md")
    assert studio.project.app().call_tool("goal_status", {}) == goal
    assert studio.run("goal").json == goal


def test_without_a_checks_plugin_a_goal_ends_unverified(studio):
    studio.project.plugins = ["goals"]
    studio.project.write("a.c", "int one;\n")
    studio.will(studio.edit("one", "first", "a.c"))
    done = studio.run(*GOAL)
    assert (done.status, done.json["status"]) == (0, "unverified")
    assert done.json["reason"].endswith("without these checks: review, scan, verify")
    assert studio.results(done.json) == {
        **dict.fromkeys(("review", "scan", "verify"), "missing"),
        **dict.fromkeys(("audit", "criteria"), "passed"),
    }
    requests = len(studio.server.requests)
    assert "the plugin verify is not loaded" in studio.project.run("goal", "--id", "latest").out
    assert len(studio.server.requests) == requests


def test_failed_checks_and_unmet_criteria_go_back_to_the_model(studio):
    studio.will(studio.edit("one", "BROKEN one"))
    studio.will(studio.edit("BROKEN one", "1"))
    studio.will(studio.edit("two", "2"))
    studio.verdicts.append({"met": False, "missing": ["two is still a word"]})
    goal = studio.run(*GOAL).json
    assert (goal["status"], len(goal["iterations"])) == ("complete", 3)
    assert "unit tests: BROKEN one" in studio.asked["work"][2].last
    assert "two is still a word" in studio.asked["work"][4].last


def test_a_repeated_failure_blocks_even_with_no_limit(studio):
    studio.will(studio.edit("one", "BROKEN"))
    studio.will(studio.edit("two", "2"))
    studio.will(studio.edit("three", "3"))
    done = studio.run(*GOAL, "--until-complete")
    assert (done.status, done.json["status"]) == (1, "blocked")
    assert done.json["reason"] == "it failed 3 times in the same way: verify: unit tests: BROKEN"
    studio.will(studio.edit("BROKEN", "1"))
    assert studio.run("goal").json["status"] == "complete"


def test_a_model_that_changes_nothing_does_not_complete_the_goal(studio):
    goal = studio.run(*GOAL).json
    assert goal["reason"] == "2 iterations changed nothing: audit: no file has changed"


def test_a_verdict_that_cannot_be_read_is_no_approval(studio):
    studio.will(studio.edit("one", "1"))
    studio.verdicts += ["Looks good!", "Really."]
    assert studio.run(*GOAL).json["status"] == "blocked"


def test_a_step_that_cannot_run_blocks_and_a_resume_needs_no_new_work(studio):
    class Missing:
        status = "unavailable"

        @hookimpl
        def kernforge_verifiers(self):
            return [Verifier("msbuild", run=lambda: StepResult(self.status, "not found"))]

    studio.project.register("missing", missing := Missing())
    studio.will(studio.edit("one", "1"))
    assert studio.run(*GOAL).json["reason"] == "verify could not run: msbuild: not found"
    missing.status = "passed"
    assert studio.run("goal").json["status"] == "complete"
    assert len(studio.asked["work"]) == 2


def test_a_provider_failure_leaves_the_iteration_to_resume(studio):
    studio.work += [studio.edit("one", "1"), Failure(401, "bad key")]
    assert "bad key" in studio.run(*GOAL).json["reason"]
    studio.work += ["I changed app.cfg."]
    goal = studio.run("goal").json
    assert goal["status"] == "complete"
    assert [each["reply"] for each in goal["iterations"]] == ["I changed app.cfg."]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_users_edits_to_the_plan_are_followed(studio, encoding):
    studio.slices = ["First", "Second"]
    assert studio.run(*GOAL, "--no-run").json["status"] == "draft"
    page = studio.read(".kernforge/goals/latest.md").replace("[ ] First", "[X] First")
    page = page.replace("2. [ ] Second", "* Caf\xe9\n  - in detail").replace("\n", "\r\n")
    studio.project.write(".kernforge/goals/latest.md", page.encode(encoding))
    studio.will(studio.edit("one", "1"))
    assert [each["slice"] for each in studio.run("goal").json["iterations"]] == ["Caf\xe9"]
    assert "- in detail" in studio.asked["work"][0].last


def test_an_earlier_goal_is_resumed_by_the_command_that_it_shows(studio):
    first = studio.run(*GOAL, "--no-run").json["id"]
    studio.run("goal", "do something else", "--no-run")
    studio.will(studio.edit("one", "1"))
    command = studio.run("goal", "status", "--id", first).json["next"].split()[1:]
    goal = studio.run(*command).json
    assert (goal["id"], goal["status"]) == (first, "complete")


def test_an_emptied_plan_is_refused_and_left_as_it_is(studio):
    studio.run(*GOAL, "--no-run")
    studio.change(".kernforge/goals/latest.md", "## Execution Plan", "## Notes")
    done = studio.run("goal")
    assert (done.status, "has no list under" in done.err) == (2, True)
    assert "## Notes" in studio.read(".kernforge/goals/latest.md")


def test_a_goal_file_brings_its_own_plan_and_keeps_its_secret(studio):
    secret = "sk-" + "a1" * 15
    text = f"# Tidy\nUse {secret}.\n## Acceptance criteria\n- Digits\n## Execution plan\n1. Edit\n"
    studio.project.write("GOAL.md", text.encode("utf-16"))
    studio.will(studio.edit("one", "1"))
    done = studio.project.run("-goal-file", "GOAL.md", "-goal-time-budget", "1h30m", "--json")
    assert done.json["plan"]["criteria"] == ["Digits"]
    assert (done.status, done.json["budget"]["seconds"], studio.asked["plan"]) == (0, 5400, [])
    assert secret not in done.out + studio.read(".kernforge/goals/latest.md")


def test_a_deny_holds_also_in_a_worktree_and_the_checkout_is_untouched(studio):
    studio.commit()
    action = {"type": "deny", "message": "Frozen."}
    match = {"changed_files": ["frozen.cfg"]}
    studio.rules({"id": "frozen", "events": ["PreEdit"], "match": match, "action": action})
    studio.project.run("trust")
    studio.will(call("write_file", path="frozen.cfg", content="x"), studio.edit("one", "1"))
    goal = studio.run(*GOAL, "--worktree").json
    assert (goal["status"], goal["changed_files"]) == ("complete", ["app.cfg"])
    assert "Frozen." in studio.asked["work"][1].results[0]
    assert (Path(goal["worktree"]) / "app.cfg").read_text("utf-8").startswith("1\n")
    assert studio.read("app.cfg").startswith("one\n")


@pytest.mark.parametrize(("order", "commits"), [("", 1), (" and commit them", 2)])
def test_git_is_used_only_if_the_objective_orders_it(studio, order, commits):
    studio.commit()
    git = call("git_add", paths=["app.cfg"]) + call("git_commit", message="Use digits")
    studio.will(studio.edit("one", "1"), git)
    assert studio.run("goal", f"change the numbers{order}").json["status"] == "complete"
    assert len(studio.git("log", "--oneline").splitlines()) == commits


def test_research_writes_a_report_and_cannot_edit(studio):
    studio.work += [call("write_file", path="x.cfg", content="x"), "Quotes are signed by a key."]
    goal = studio.run("goal", "--research", "survey latest TPM attestation trends").json
    assert (goal["status"], goal["changed_files"]) == ("complete", [])
    assert "Quotes are signed" in studio.read(goal["artifacts"][1])
    assert "Quotes are signed" in studio.asked["judge"][0].last


def test_a_goal_that_came_with_a_repository_is_not_resumed(studio):
    studio.run(*GOAL, "--no-run")
    shutil.rmtree(studio.project.app().home)
    assert studio.run("goal").json == {"goals": []}
    assert studio.asked["work"] == []


def test_a_newer_format_is_refused_untouched(studio):
    studio.run(*GOAL, "--no-run")
    (path,) = studio.project.app().home.glob("goals/*/goal-*.json")
    path.write_text(newer := json.dumps({"format": 2}), "utf-8")
    assert "newer Kernforge" in studio.run("goal").err
    assert path.read_text("utf-8") == newer


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("goal", "stauts"), "none of status"),
        (("goal", " "), "needs 1 to"),
        (("goal", "@GONE.md"), "cannot read"),
        (("goal", "--id", "nope"), "there is no goal 'nope'"),
        ((*GOAL, "--time-budget", "soon"), "not a duration"),
        ((*GOAL, "--max-iterations", "-1"), "not in the range"),
        ((*GOAL, "--worktree"), "not in a git repository"),
        (("--set", "permission_mode=plan", *GOAL), "plan mode"),
        (("fix", "sc-nope"), "no finding"),
    ],
)
def test_bad_input_is_refused_before_any_request(studio, arguments, cause):
    done = studio.run(*arguments)
    assert (done.status, studio.server.requests) == (2, [])
    assert cause in done.err


@pytest.mark.parametrize(
    "line",
    [
        '/goal "add the missing recovery tests and update docs"',
        "/goal @GOAL.md",
        "/goal --file GOAL.md --max-iterations 12",
        "/goal --time-budget 10m @GOAL.md",
        '/goal --token-budget 120000 "finish the refactor without exceeding context budget"',
        '/goal --rollback-on-regression "finish the refactor and keep verification green"',
        "/goal don't return -1 from the parser",
    ],
)
def test_lines_typed_at_the_prompt(studio, line):
    studio.project.write("GOAL.md", "Change the numbers.")
    studio.will(studio.edit("one", "1"))
    assert studio.typed(line, "/goal").out.count(": complete") == 2
