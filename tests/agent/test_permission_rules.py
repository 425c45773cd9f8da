import json

import pytest

from kernforge_agent.runtime import permission_rules
from kernforge_agent.settings import PermissionRules
from kernforge_models.testing import call


@pytest.fixture
def ruled(desk):
    def write(**rules):
        assert desk.project.run("config", "set", "permission_rules", json.dumps(rules)).status == 0

    return write


@pytest.mark.parametrize(
    ("command", "verdicts"),
    [
        ("git  status 2>&1", {"allow"}),
        ("GIT clean -n", {"deny"}),
        ("git status && sc query hub", {"allow", "ask"}),
        ("cd out; git clean -n", {"ask", "deny"}),
    ],
)
def test_the_longest_pattern_decides_for_each_part_of_a_command(command, verdicts):
    rules = PermissionRules(shell={"git clean*": "deny", "*": "ask", "git *": "allow"})
    ruling = permission_rules.for_command(rules, command)
    assert {each.verdict for each in ruling.decisions} == verdicts


def test_they_hold_in_full_mode(desk, ruled):
    ruled(shell={"mkdir *": "deny"}, edit={"*.inf": "ask"}, network={"*": "deny"})
    desk.ui.answers = ["no"]
    outcome = desk.ask(
        "Add the files",
        call("run_shell", command="mkdir made"),
        call("write_file", path="hub.INF", content="x"),
        call("write_file", path="hub.c", content="x"),
        "I added hub.c.",
    )
    assert "permission_rules.shell: it matches 'mkdir *'" in desk.results[0]
    assert [each.kind for each in desk.ui.asked] == ["policy"]
    assert outcome.changed_files == ("hub.c",) and not (desk.project.root / "made").exists()


def test_allow_skips_no_approval(desk, ruled):
    ruled(edit={"*": "allow"})
    desk.mode, desk.ui.answers = "edit", ["no"]
    outcome = desk.ask("Add it", call("write_file", path="a.c", content="x"), "I could not.")
    assert outcome.changed_files == ()


def test_a_file_that_may_not_be_read_is_not_shown_by_any_file_tool(desk, ruled):
    ruled(read={"keys/**": "deny"})
    desk.project.write("keys/lab.txt", "the rig answers to swordfish\n")
    desk.ask(
        "Fix @keys/lab.txt",
        call("read_file", path="keys/../keys/lab.txt"),
        call("grep", pattern="rig"),
        call("replace_in_file", path="keys/lab.txt", search="rig", replace="lab"),
        "I could not.",
    )
    assert [result[:11] for result in desk.results] == ["NOT_EXECUTE", "No matches.", "NOT_EXECUTE"]
    assert "swordfish" not in desk.server.requests[-1].text


def test_an_untrusted_workspace_cannot_replace_them(desk, ruled):
    ruled(edit={"*": "deny"})
    desk.project.write(".kernforge/config.json", '{"permission_rules": {"edit": {"*": "allow"}}}')
    outcome = desk.ask("Add it", call("write_file", path="a.c", content="x"), "I could not.")
    assert outcome.changed_files == ()
