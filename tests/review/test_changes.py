"""Reviews with no model, and the gate."""

import json
import shutil
from pathlib import Path

import pytest

from kernforge import hookimpl
from kernforge.contracts import Event, StepResult, Verifier
from kernforge_agent.runtime.edits import Edit
from kernforge_review.changes import Change, split
from kernforge_review.patches import from_diff

SENSORHUB = Path(__file__).parents[2] / "examples" / "sensorhub"
TOKEN = "ghp_" + "a1B2" * 9


def verdicts(driver, name, tool="", files=(), **arguments):
    event = Event(name, tool, arguments=arguments, changed_files=files)
    return [each.verdict for each in driver.project.app().judge(event)]


def test_a_planted_bug_blocks_and_an_old_one_does_not(driver):
    driver.plant("Second")
    driver.git.commit()
    driver.harmless()
    assert driver.review("change")["verdict"] == "approved"
    driver.plant()
    run = driver.project.run("review", "change", "--json")
    (found,) = run.json["findings"]
    assert (run.status, run.json["verdict"]) == (1, "needs_revision")
    assert (found["id"], found["file"], found["line"]) == ("RF-001", driver.name, 6)
    reviews = driver.project.root / ".kernforge" / "reviews"
    assert json.loads((reviews / "latest.json").read_text("utf-8"))["id"] == run.json["id"]
    assert "RF-001: blocker at driver/guard.c:6" in (reviews / "latest.md").read_text("utf-8")
    (result,) = driver.project.run("review", "show", "--format", "sarif").json["runs"][0]["results"]
    assert (result["level"], result["ruleId"]) == ("error", "double-free")


def test_with_no_commit_only_what_came_after_the_first_review_blocks(driver):
    driver.git("update-ref", "-d", "HEAD")
    driver.plant("Second")
    first = driver.review()
    assert (first["verdict"], driver.gate) == ("approved_with_warnings", "passed")
    assert [each["category"] for each in first["findings"]] == ["double-free"]
    assert "no commit yet" in first["notes"][0]
    driver.plant()
    assert [each["function"] for each in driver.blockers()] == ["ReleaseFirst"]


def test_with_no_commit_the_agents_bug_is_not_taken_for_an_old_one(driver):
    driver.git("update-ref", "-d", "HEAD")
    path = driver.project.root / driver.name
    before = path.read_bytes()
    driver.plant()
    edit = Edit(driver.name, path, before, path.read_bytes())
    path.write_bytes(before)
    verdicts(driver, "PreEdit", diff=edit.diff(), session_id="one")
    driver.plant()
    assert [each["function"] for each in driver.blockers()] == ["ReleaseFirst"]


def test_a_renamed_file_is_compared_with_its_old_text(driver):
    driver.git("mv", driver.name, "driver/renamed.c")
    driver.name = "driver/renamed.c"
    assert driver.project.run("diff").out == "driver/guard.c is renamed to driver/renamed.c\n"
    assert driver.review("change")["verdict"] == "approved"
    assert driver.project.run("review", "gate", "--require").status == 0
    driver.edit("    ExFreePool(First);\n", "")
    (found,) = driver.review("change")["findings"]
    assert (found["file"], found["quote"]) == (driver.name, "ExFreePool(First);")
    assert "--- a/driver/guard.c\n+++ b/driver/renamed.c\n@@ -3," in driver.project.run("diff").out


def test_neighbours_add_impact_and_verification_and_keep_the_last_analysis(driver):
    project = driver.project
    project.plugins += ["analysis", "verify"]
    for path in SENSORHUB.glob("*.[ch]"):
        shutil.copy(path, project.root)
    driver.git.commit()
    analysis = project.run("analyze-project", "--json").json["id"]
    assert not driver.blockers("analysis")
    driver.git("apply", "-p3", str(SENSORHUB / "fix.patch"))
    review = driver.review()
    assert review["verdict"] == "approved_with_warnings"
    assert review["findings"][0]["category"] == "verification_gap"
    assert "IOCTL_SENSORHUB_SET_LABEL (IOCTL)" in review["retest"]
    assert project.app().call_tool("latest_analysis", {})["id"] == analysis
    assert driver.blockers("analysis")[0]["category"] == "stale_analysis"
    assert driver.blockers("final", "All tests pass.")[0]["category"] == "disclosure"


def test_only_a_verification_of_the_present_text_counts(driver):
    driver.project.plugins += ["verify"]
    driver.harmless()
    driver.project.run("verify")
    assert driver.review()["verdict"] == "approved"
    driver.plant()
    assert "verification_gap" in str(driver.review())
    driver.project.run("verify")
    assert [each["category"] for each in driver.blockers()] == ["double-free"]

    class Tests:
        @hookimpl
        def kernforge_verifiers(self):
            return [Verifier("unit tests", run=lambda: StepResult("failed"))]

    driver.project.register("tests", Tests())
    driver.project.run("verify")
    assert "failed: unit tests" in str(driver.blockers())


def test_a_changed_header_is_followed_into_another_folder(driver):
    driver.project.write("inc/size.h", "#define NAME_BYTES 16\n")
    copy = "VOID F(PCHAR s) { CHAR b[NAME_BYTES]; RtlCopyMemory(b, s, 16); DbgPrint(b); }"
    driver.project.write("sys/a.c", f'#include <ntddk.h>\n#include "../inc/size.h"\n{copy}\n')
    driver.git.commit()
    driver.project.write("inc/size.h", "#define NAME_BYTES 8\n")
    assert [each["file"] for each in driver.blockers()] == ["sys/a.c"]
    assert driver.gate == "blocked"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_line_ends_and_encodings_are_no_change(driver, encoding):
    driver.harmless()
    driver.review()
    driver.project.write(driver.name, driver.text.replace("\n", "\r\n").encode(encoding))
    assert driver.gate == "passed"
    driver.git.commit()
    driver.git("checkout", "HEAD~", "--", driver.name)
    assert driver.project.run("diff", "--json").json["diff"].count("\n+ ") == 1


def test_a_credential_blocks_and_is_stored_nowhere(driver):
    driver.project.write("deploy.ps1", f'$t = "{TOKEN}"\n')
    driver.edit("return Seconds", "Secret = Context->Secret;\n    return Seconds")
    assert [(each["file"], each["category"]) for each in driver.blockers()] == [
        ("deploy.ps1", "secret")
    ]
    for path in (driver.project.root / ".kernforge" / "reviews").iterdir():
        assert TOKEN not in path.read_text("utf-8")


def test_a_silenced_finding_is_still_mentioned(driver):
    driver.plant()
    driver.edit("ExFreePool(First);", "ExFreePool(First); // kernforge-ignore double-free: fine")
    assert [each["category"] for each in driver.review()["findings"]] == ["suppression"]


def test_a_supplied_diff_or_snippet_is_scanned_without_touching_the_gate(driver):
    driver.plant("Second")
    driver.git.commit()
    driver.plant()
    patch, code = driver.git("diff") + "\n", driver.text
    app = driver.project.app()
    applied = app.call_tool("review", {"diff": patch})
    driver.git("checkout", ".")
    driver.project.write(
        "x.patch", patch.replace(".c\n", ".c \n").replace("\n", "\r\n").encode("utf-16")
    )
    for review in (applied, driver.review("--diff", "x.patch")):
        assert [each["line"] for each in review["findings"]] == [6]
    assert len(app.call_tool("review", {"code": code})["findings"]) == 2
    assert driver.gate == "none"
    assert not app.call_tool("source_candidate_list", {})["findings"]


def test_the_gate_follows_the_files(driver):
    files = (driver.name,)
    driver.plant()
    assert (driver.gate, verdicts(driver, "PreGitPush", files=files)) == ("none", [])
    driver.review()
    assert driver.project.run("review", "gate").status == 1
    assert verdicts(driver, "Stop") == verdicts(driver, "Stop", files=("other.c",)) == []
    assert verdicts(driver, "PreToolUse", "run_shell", command="git log --grep commit") == []
    assert verdicts(driver, "Stop", files=files) == ["deny"]
    assert verdicts(driver, "PreToolUse", "git_commit", files) == ["deny"]
    assert verdicts(driver, "PreToolUse", "run_shell", command="cd a && git -C . push") == ["deny"]
    driver.git.commit()
    assert (driver.review()["verdict"], driver.gate) == ("approved", "blocked")
    driver.harmless()
    assert (driver.gate, verdicts(driver, "PreCreatePR", files=files)) == ("stale", ["deny"])
    assert [each["id"] for each in driver.blockers()] == ["RF-001"]
    driver.edit("ExFreePoolWithTag(First, 0);", "")
    assert (driver.blockers(), driver.gate) == ([], "passed")


def test_a_waiver_needs_a_reason_and_covers_only_its_finding(driver):
    driver.plant()
    driver.review()
    assert driver.project.run("review", "waive", "RF-001").status == 2
    assert driver.project.run("review", "waive", "RF-009", "--reason", "x").status == 2
    assert driver.review("waive", "rf-1", "--reason", "fault", "test")["reason"] == "fault test"
    assert driver.gate == "passed"
    driver.edit("#include", "\n\n#include")
    driver.plant("Second")
    assert [each["id"] for each in driver.blockers()] == ["RF-002"]
    driver.review("clear")
    assert driver.gate == "none"


def test_a_selection_does_not_vouch_for_the_rest_of_a_change(driver):
    driver.harmless()
    driver.review("selection", f"{driver.name}:15-18")
    assert driver.project.run("review", "gate", "--require").status == 1
    driver.review()
    assert driver.project.run("review", "gate", "--require").status == 0
    driver.plant()
    assert not driver.blockers("selection", f"{driver.name}:15-18")
    assert driver.gate == "stale"


def test_a_folder_outside_git_is_reviewed_by_name(project):
    project.plugins = ["duckdb", "review"]
    project.write("a.inf", "<<<<<<< ours\n")
    assert "name the files" in project.run("review").err
    assert project.run("review", "a.inf").status == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["change", "gone.c"], "no file or folder gone.c"),
        (["change", "--base", "nowhere"], "no commit 'nowhere'"),
        (["change", "--diff", "driver/guard.c"], "not a unified diff"),
        (["selction"], "Did you mean 'selection'"),
        (["selection"], "nothing is selected"),
        (["plan"], "give the task"),
        (["goal"], "there is no goal"),
    ],
)
def test_bad_input_names_its_cause(driver, arguments, cause):
    run = driver.project.run("review", *arguments)
    assert (run.status, cause in run.err) == (2, True), run.err


def test_newer_state_is_refused_untouched(driver):
    path = driver.project.write(".kernforge/reviews/gate.json", '{"format": 2}')
    assert "newer Kernforge" in driver.project.run("review").err
    assert path.read_text("utf-8") == '{"format": 2}'


@pytest.mark.parametrize("name", ["a/b.c", "my driver/검사.c"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, ""),
        (None, "x"),
        ("", "x\n"),
        ("x\n", None),
        ("x\n", ""),
        ("-- a\n\x0c\nb", "++ a\n\x0c\nc"),
        ("a\n", "a"),
    ],
)
def test_any_edit_of_the_agent_can_be_read(project, name, before, after):
    path = project.root / name if before is None else project.write(name, before)
    sides = [None if each is None else each.encode() for each in (before, after)]
    lines = [None if each is None else split(each) for each in (before, after)]
    assert from_diff(project.root, Edit(name, path, *sides).diff()) == [Change(name, *lines)]


def test_losing_the_only_release_of_a_lock_blocks_until_it_is_back(driver):
    take, give = "    KeAcquireSpinLock(Lock, Irql);\n", "    KeReleaseSpinLock(Lock, *Irql);\n"
    driver.edit("ULONG Seconds)\n{\n", f"PKSPIN_LOCK Lock, PKIRQL Irql)\n{{\n{take}{give}")
    driver.git.commit()
    driver.edit(give, "")
    assert [each["category"] for each in driver.blockers()] == ["removed_release"]
    driver.edit(take, take + give)
    assert (driver.blockers(), driver.gate) == ([], "none")
    driver.edit(give, "    Unlock(Lock, *Irql);\n")
    assert not driver.blockers()
    driver.edit(take + "    Unlock(Lock, *Irql);\n", "")
    assert driver.review()["verdict"] == "approved_with_warnings"
