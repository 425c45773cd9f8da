"""`fix` on the example driver, with the real scanner, reviewer and reproducer."""

import shutil
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from kernforge.testing import require_program

SENSORHUB = Path(__file__).parents[2] / "examples" / "sensorhub"
COPY = "    RtlCopyMemory(label, Request->Text, Request->Length);\n"
GUARD = (
    "    if (Request->Length > sizeof(label)) {\n        return STATUS_INVALID_PARAMETER;\n    }\n"
)
BUG = """\
    PVOID spare = ExAllocatePool2(POOL_FLAG_NON_PAGED, 8, SENSORHUB_TAG);
    if (spare) { ExFreePool(spare); ExFreePool(spare); }
"""
FIX = ("fix", "ChannelSetLabel")


@pytest.fixture
def hub(studio):
    studio.project.plugins = ["goals", "scan"]
    for path in SENSORHUB.glob("*.[ch]"):
        shutil.copy(path, studio.project.root)
    studio.commit()
    assert len(studio.run("scan").json["findings"]) == 5
    return studio


def problems(goal, iteration):
    results = goal["iterations"][iteration]["results"]
    return {each["name"]: each["details"][0] for each in results if each["status"] == "failed"}


def test_a_finding_is_named_by_its_place(hub, promised):
    hub.will(hub.edit(COPY, GUARD + COPY, "channel.c"))
    goal = promised("fix", hub.run("fix", ".\\Channel.c:42").json)
    assert (goal["finding"]["function"], goal["status"]) == ("ChannelSetLabel", "unverified")
    assert "fixed already" in hub.run("fix", goal["finding"]["id"][3:9].upper()).err
    assert "there is no finding" in hub.run("fix", "nel.c:56").err
    assert "tell the agent `fix RF-004`" in hub.run("fix", "RF-004").err


def test_hiding_rewording_or_trading_the_bug_is_no_fix(hub):
    hidden = "    // kernforge-ignore buffer-length: it is fine\n" + COPY
    reworded = COPY.replace("Request->Length", "(SIZE_T)Request->Length")
    traded = GUARD + BUG + COPY
    attempts = [COPY, hidden, reworded, traded, GUARD + COPY]
    for before, after in pairwise(attempts):
        hub.will(hub.edit(before, after, "channel.c"))
    goal = hub.run(*FIX).json
    assert "still reports buffer-length" in problems(goal, 0)["finding"]
    assert "still reports buffer-length" in problems(goal, 1)["finding"]
    assert "new double-free" in problems(goal, 2)["scan"]
    assert (goal["status"], len(goal["iterations"])) == ("unverified", 4)
    assert hub.results(goal)["reproducer"] == "missing"
    assert len(hub.run("scan").json["findings"]) == 4


@pytest.mark.parametrize("in_git", [True, False])
def test_review_has_the_goals_own_bug_repaired_and_not_the_old_ones(hub, in_git):
    hub.project.plugins += ["review", "verify"]
    if not in_git:
        (hub.project.root / ".git").rename(hub.project.root.parent / "git")
    hub.will(hub.edit(COPY, BUG + COPY, "channel.c"))

    def work(request):
        if BUG in hub.read("channel.c") and "RF-" in request.last:
            return hub.edit(BUG, "    // Text is not terminated.\n", "channel.c")
        return "That is all."

    hub.work += [work] * 8
    goal = hub.run("goal", "add a comment to the copy").json
    assert (goal["status"], len(goal["iterations"])) == ("complete", 1)
    assert (hub.results(goal)["review"], hub.results(goal)["scan"]) == ("passed", "passed")
    assert BUG not in hub.read("channel.c")


@pytest.mark.skipif(sys.platform == "win32", reason="needs clang with libFuzzer")
def test_a_fix_needs_its_reproducer_to_pass_while_other_bugs_still_crash(hub):
    require_program("clang")
    hub.project.plugins += ["fuzz", "review", "verify"]
    hub.project.run("trust")
    # The scanner takes a length that it cannot follow to be right.
    obscured = COPY.replace("Request->Length", "strtoul(digits, NULL, 10)")
    obscured = '    CHAR digits[16];\n    sprintf(digits, "%u", Request->Length);\n' + obscured
    hub.will(hub.edit(COPY, obscured, "channel.c"))
    hub.will(hub.edit(obscured, GUARD + COPY, "channel.c"))
    goal = hub.run("--set", "fuzz.seconds=3", *FIX).json
    assert list(problems(goal, 0)) == ["reproducer"]
    assert (goal["status"], hub.results(goal)["reproducer"]) == ("complete", "passed")
    assert (hub.asked["plan"], hub.asked["judge"]) == ([], [])


@pytest.mark.skipif(sys.platform == "win32", reason="needs clang with libFuzzer")
def test_a_leak_that_shows_far_from_its_cause_has_its_reproducer(hub):
    require_program("clang")
    hub.project.plugins += ["fuzz"]
    hub.project.run("trust")
    first = "    State->Calibrated ="
    hub.will(hub.edit(first, f"    RtlZeroMemory(State, sizeof(*State));\n{first}", "channel.c"))
    goal = hub.run("--set", "fuzz.seconds=3", "fix", "HubDeviceControl").json
    assert (hub.results(goal)["finding"], hub.results(goal)["reproducer"]) == ("passed", "passed")
