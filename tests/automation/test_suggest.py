import os
import time
from pathlib import Path

import pytest

from kernforge import hookimpl
from kernforge.records import Evidence, Finding
from kernforge.testing.git import Repository


class Suggesting:
    def __init__(self, *suggestions):
        self.suggestions = suggestions

    @hookimpl(optionalhook=True)
    def kernforge_automation_suggestions(self, app):
        return [] if (app.workspace.root / "done.runs").exists() else self.suggestions


def cards(project, *options):
    board = project.run("suggest", *options, "--json").json
    assert board["problems"] == []
    return {each["id"]: each for each in board["suggestions"]}


def finding(id, status):
    return Finding(id, "s", "leak", "high", "high", "a.c", 3, "Read", "It leaks.", status=status)


@pytest.fixture
def changed(project, monkeypatch):
    project.plugins = ["automation", "verify", "evidence"]
    repository = Repository(project.root, monkeypatch)
    project.write("a.xml", "<a/>")
    repository.commit()
    return project.write("a.xml", "<b/>")


def test_an_empty_workspace_has_none_and_stays_empty(project):
    assert "Nothing to suggest" in project.run("suggest").out
    assert list(project.root.iterdir()) == []


def test_a_verification_gap_opens_closes_and_opens_again(project, changed):
    assert cards(project)["verify-changes"]["refs"] == ["a.xml"]
    project.run("verify")
    assert cards(project, "--all")["verify-changes"]["state"] == "completed"
    os.utime(changed, (time.time() + 5,) * 2)
    assert cards(project)["verify-changes"]["state"] == "ready"


def test_a_dismissal_lasts_until_something_new_and_is_remembered(project, changed):
    project.run("suggest", "dismiss", "verify-changes")
    assert "verify-changes" not in cards(project)
    assert "dismissed the suggestion verify-changes" in project.run("memory", "recall").out
    project.write("b.xml", "<b/>")
    assert "verify-changes" in cards(project)
    assert "there is no suggestion" in project.run("suggest", "accept", "nothing").err


def test_only_confirm_mode_runs_the_command(project, changed, promised):
    for mode, total in (("observe", 0), ("suggest", 0), ("confirm", 1)):
        project.run("suggest", "mode", mode)
        answer = project.run("suggest", "accept", "schedule-verification", "--json").json
        assert answer["state"] == ("completed" if total else "in_progress")
        assert project.run("automation", "--json").json["total"] == total
    promised("suggest accept", answer)


def test_a_third_partys_suggestions_run_only_if_safe(desk):
    project = desk.project
    own = [
        {"id": "safe", "title": "Probe", "command": ["probe", "done"]},
        {"id": "loud", "title": "Post", "command": ["probe", "--publish"], "priority": "high"},
        {"id": "nested", "title": "Add", "command": ["automation", "add", "a", "trust"]},
        {"id": "absent", "title": "Not installed", "command": ["elsewhere"]},
    ]
    project.register("third", Suggesting(*own))
    project.run("suggest", "mode", "confirm")
    assert list(cards(project)) == ["loud", "safe", "nested"]
    assert project.run("suggest", "accept", "loud", "--json").json["ran"] is False
    assert project.run("suggest", "accept", "nested").status == 1
    assert (desk.runs("probe"), desk("--json").json["total"]) == ("", 0)
    assert project.run("suggest", "accept", "safe", "--json").json["state"] == "completed"
    assert desk.runs("done") == "x"


def test_a_broken_source_is_named_and_hides_no_other(project, changed):
    project.register("third", Suggesting({"id": "a b", "command": []}))
    board = project.run("suggest", "--json").json
    assert board["problems"][0].startswith("third: ")
    assert board["next"] == "kernforge verify"


def test_records_lead_to_suggestions(project):
    project.plugins = ["automation", "scan", "evidence"]
    statuses = {"f1": "native-confirmed", "f2": "pending", "f3": "fixed", "--sarif": "pending"}
    records = [finding(*each) for each in statuses.items()]
    records += [
        Evidence("unsigned", subject="a.sys", outcome="failed", id="ev-open"),
        Evidence("unsigned", subject="b.sys", outcome="failed"),
        Evidence("signed", subject="b.sys", outcome="passed", created_at="2999-01-01T00:00:00Z"),
    ]
    project.app().storage.put(each.record() for each in records)
    assert "triage-findings" not in cards(project)  # its file has gone
    project.write("a.c", "")
    found = cards(project)
    assert next(iter(found)) == "fix-f1"
    assert found["triage-findings"]["refs"] == ["f2"]
    assert found["failed-evidence"]["refs"] == ["ev-open"]


def test_an_open_feature(project):
    project.plugins = ["automation", "goals"]
    project.write(".kernforge/config.json", "{}")
    assert cards(project) == {}
    project.run("new-feature", "harden", "registration")
    assert cards(project)["continue-feature"]["command"] == "kernforge new-feature next"


def test_an_analysis_that_went_stale(project):
    project.plugins = ["automation", "analysis"]
    project.write("a.c", "int f(void) { return 1; }\n")
    assert "analyze" in cards(project)
    project.run("analyze-project", "--jobs", "1")
    assert cards(project) == {}
    project.write("a.c", "int f(void) { return 22; }\n")
    assert "a.c" in cards(project)["refresh-analysis"]["refs"]


def test_the_page_keeps_text_as_text_and_links_to_dashboards(project, changed, page):
    title = "<img src=x onerror=alert(1)>"
    project.register("third", Suggesting({"id": "x", "title": title, "command": ["verify", title]}))
    project.run("verify", "dashboard", "--html")
    page.goto(Path(project.run("suggest", "dashboard", "--html", "--json").json["path"]).as_uri())
    assert page.locator("img").count() == 0
    assert title in page.inner_text("main")
    page.click("text=kernforge suggest dismiss verify-changes")
    page.wait_for_selector(".copied")
    page.click("aside a")
    assert page.url.endswith("verify-dashboard.html")
