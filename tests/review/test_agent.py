"""Lines typed at the prompt, with the agent talking to the scripted server."""

import pytest

from kernforge.records import Evidence
from kernforge_agent.runtime.agent import Agent
from kernforge_agent.runtime.session import Session
from kernforge_agent.runtime.ui import Headless
from kernforge_models.testing import call

NOTHING = {"findings": []}
ANSWER = "I changed driver/guard.c. I did not build it."


@pytest.fixture
def typed(driver, model_server):
    driver.project.plugins += ["models", "agent"]
    return lambda *lines: driver.project.run("-y", stdin="\n".join(lines) + "\n")


def replace(search, replacement):
    return call("replace_in_file", path="driver/guard.c", search=search, replace=replacement)


def risk(driver, target, summary):
    found = Evidence(
        summary,
        "simulation_finding",
        subject=f"rule {target}",
        outcome="failed",
        risk=40,
        attributes={"target": target},
    )
    driver.project.app().storage.put([found.record()])


def test_open_review_and_edit_a_selection(driver, typed, model_server):
    risk(driver, "guard.sys", "Its service can be replaced.")
    risk(driver, "other.sys", "Something else.")
    model_server.script(
        NOTHING, NOTHING, replace('"first"', '"1st"'), replace("1000", "500"), ANSWER
    )
    run = typed(
        "/open driver/guard.c:15-18",
        "/note-selection don't round",
        "/review selection integrity risk paths and verifier interactions",
        "/edit-selection harden registration and signing assumptions",
        "/diff-selection",
    )
    for request in model_server.requests[0], model_server.requests[2]:
        for wanted in ("Additional simulation risk focus", "don't round", "Seconds * 1000"):
            assert wanted in request.text
        assert "Something else" not in request.text
    assert "only driver/guard.c:15-18 may change" in model_server.requests[3].results[0]
    assert ('"first"' in driver.text, driver.gate) == (True, "passed")
    assert "+    return Seconds * 500;" in run.out


def test_a_selection_is_edited_from_the_command_line(driver, typed, model_server, promised):
    def edited(*command, old, new):
        model_server.script(replace(old, new), ANSWER)
        return driver.project.run(*command, "change the factor", "--json").json

    driver.project.run("open", "driver/guard.c:15-18")
    driver.project.run("permissions", "edit")
    promised("selection edit", edited("selection", "edit", old="1000", new="500"))
    promised("edit-selection", edited("edit-selection", old="500", new="250"))
    assert "Seconds * 250" in driver.text


def test_fix_repairs_only_the_finding_named(driver, typed, model_server):
    driver.plant()
    driver.plant("Second")
    model_server.script(
        replace("    ExFreePool(First);\n", ""),
        replace("    ExFreePool(Second);\n", ""),
        "I fixed RF-002 and RF-001 in driver/guard.c.",
        "I removed the second free for RF-002 in driver/guard.c.",
    )
    run = typed("/review change --no-model", "fix RF-002")
    opening, refused, _, corrected = model_server.requests
    assert ("RF-002" in opening.last, "RF-001" in opening.last) == (True, False)
    assert "only RF-002 is to be fixed" in refused.results[0]
    assert "RF-001 is not fixed" in corrected.last
    assert "I removed the second free" in run.out
    assert [each["id"] for each in driver.review("gate")["blockers"]] == ["RF-001"]


def test_naming_a_models_finding_clears_it_only_with_an_edit(driver, typed, model_server):
    driver.harmless()
    model_server.script(driver.claim(), NOTHING)
    model_server.default = "It waits half as long as before."
    typed("/review", "fix RF-001")
    assert driver.gate == "blocked"
    assert model_server.default in typed("What does RF-001 mean?").out
    assert driver.gate == "blocked"
    model_server.script(replace("    return Sec", "    Seconds *= 2;\n    return Sec"), ANSWER)
    assert ANSWER in typed("fix RF-001").out
    assert driver.gate == "passed"


def test_a_bug_that_the_agent_writes_holds_back_its_answer(driver, typed, model_server):
    bug = "ExFreePoolWithTag(First, 0);"
    model_server.script(replace('DbgPrint("first");', bug), ANSWER, replace(bug, ""), ANSWER)
    typed("Edit ReleaseFirst to use a tag")
    assert "in this edit, driver/guard.c:6" in model_server.requests[1].last
    assert "RF-001 driver/guard.c:6" in model_server.requests[2].last
    driver.harmless()
    assert (model_server.remaining, driver.gate) == (0, "none")


def test_a_blocker_stops_a_commit_and_not_a_question(driver, typed, model_server):
    driver.plant()
    driver.git("add", ".")
    model_server.script("It frees a block.", call("git_commit", message="x"), "It was refused.")
    run = typed("/review --no-model", "What does ReleaseFirst do?", "Commit this")
    assert "It frees a block." in run.out
    assert "review-gate: RF-001" in model_server.requests[2].results[-1]
    assert driver.git("rev-list", "--count", "HEAD") == "1"


def test_a_reviewed_plan_reaches_the_agent(driver, typed, model_server):
    risk(driver, "guard.sys", "Its service can be replaced.")
    claim = driver.claim(file="plan", quote="2. Ship it", severity="low")
    model_server.script("1. Edit guard.c\n2. Ship it", claim, NOTHING, "Understood.")
    run = typed("/review plan harden guard registration", "Execute the approved plan")
    assert "plan:2" in run.out
    assert "no point to roll back to" in run.out
    assert "can be replaced" in model_server.requests[0].text
    for wanted in ("2. Ship it", "can be replaced"):
        assert wanted in model_server.requests[3].last


def test_a_mentioned_range_is_reviewed(driver, typed, model_server):
    driver.plant()
    model_server.script(NOTHING, NOTHING, "See RF-001.")
    typed("@driver/guard.c:3-7 review this")
    assert "RF-001 driver/guard.c:6" in model_server.requests[2].last
    assert driver.gate == "blocked"


def test_with_consent_a_cross_reviewer_can_stop_an_edit(driver, typed, model_server):
    class Person(Headless):
        interactive = True

        def approve(self, approval):
            asked.append(approval.question)
            return "always"

    asked, app = [], driver.project.app()
    model_server.assign("cross_review", "other")
    model_server.script(replace("1000", "500"), NOTHING, driver.claim())
    model_server.script(replace("1000", "2000"), NOTHING, NOTHING, ANSWER, NOTHING, NOTHING)
    with Agent(app, Session.create(app), Person(), "full") as agent:
        assert agent.run("Change the timeout").status == "done"
    assert "Half the time" in model_server.requests[3].results[0]
    assert (asked, "* 2000" in driver.text) == (["Run model review now?"], True)


def test_a_fix_that_restores_the_committed_text_opens_the_gate(driver, typed, model_server):
    driver.plant()
    model_server.script(replace("ExFreePoolWithTag(First, 0);", 'DbgPrint("first");'), ANSWER)
    assert ANSWER in typed("/review --no-model", "fix RF-001").out
    assert driver.gate == "none"


def test_the_bug_of_a_user_who_never_reviews_is_only_a_warning(driver, typed, model_server):
    driver.plant()
    model_server.script(replace("1000", "500"), ANSWER)
    run = typed("Change the timeout")
    assert (ANSWER in run.out, "RF-001 driver/guard.c:6" in run.err) == (True, True)
