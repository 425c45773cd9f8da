"""The rows of docs/limits.md that the other tests do not try."""

import pytest
from attrs import evolve

from kernforge import hookimpl
from kernforge.records import Evidence
from kernforge.storage import Query
from kernforge_automation import digests, outbox, schedule, standing, state
from kernforge_automation.model import Automation, Cycle, Daemon, Letter
from kernforge_automation.suggest import board, situation
from kernforge_automation.suggest.model import Entry, Suggestion


@pytest.fixture
def app(project):
    project.plugins = ["automation"]
    return project.app()


def test_a_hundred_automations(app, project):
    schedule.shelf(app).put({f"a{n}": Automation(f"a{n}", ("doctor",)) for n in range(100)})
    assert "at most 100" in project.run("automation", "add", "more", "doctor").err


def test_a_newer_record_is_refused_untouched(app, project):
    project.run("automation", "add", "health", "doctor")
    query = Query(f"automations_{app.workspace.key}")
    (record,) = app.personal_storage.find(query)
    app.personal_storage.update(evolve(record, data={"format": 2}))
    assert "newer Kernforge" in project.run("automation", "pause", "health").err
    assert [each.data for each in app.personal_storage.find(query)] == [{"format": 2}]


def test_a_backlog_is_listed_and_sent_in_parts(limits, app, project, monkeypatch):
    assert limits("Sending a backlog") == [outbox._BATCH, outbox._SENDING_SECONDS]
    digest = digests.digest(app)
    letters = {str(n): Letter("", "", evolve(digest, id=str(n))) for n in range(101)}
    outbox.shelf(app).put(letters, ["fresh"])
    listed = project.run("automation", "outbox", "--json").json
    assert (listed["total"], len(listed["letters"])) == (101, 100)
    monkeypatch.setattr("kernforge_automation.webhook.Receiver.post", lambda *_: None)
    monkeypatch.setattr(outbox, "_BATCH", 2)
    assert outbox.send(app, "http://localhost/").waiting == 99
    monkeypatch.setattr(outbox, "_SENDING_SECONDS", -1)
    assert outbox.send(app, "http://localhost/").waiting == 98


def test_watch_prints_its_last_hundred_cycles(app, project, monkeypatch):
    digest = digests.digest(app)
    cycles = [Cycle(evolve(digest, id=str(number))) for number in range(101)]
    monkeypatch.setattr(standing, "cycles", lambda *_: cycles)
    printed = project.run("automation", "watch", "--json").json["cycles"]
    assert (len(printed), printed[0]["digest"]["id"]) == (100, "1")


def test_the_daemons_log_is_turned_over(app, project):
    state.writable_private_folder(app)
    log = project.write(".kernforge/automation/daemon.log", "x" * ((1 << 20) + 1))
    standing._note(app, Daemon(running=True), "new")
    assert log.read_text("utf-8").endswith("Z new\n")
    assert log.with_suffix(".log.1").stat().st_size == (1 << 20) + 1


def test_suggestions_are_cut(app, project):
    class Eager:
        @hookimpl(optionalhook=True)
        def kernforge_automation_suggestions(self):
            return [{"id": f"new{n}", "title": "Do", "command": ["suggest"]} for n in range(21)]

    project.register("eager", Eager())
    old = {f"old{n}": Entry(Suggestion(f"old{n}", "Done", ("suggest",))) for n in range(31)}
    board.shelf(app).put(old)
    states = [
        each["state"] for each in project.run("suggest", "--all", "--json").json["suggestions"]
    ]
    assert (states.count("ready"), states.count("completed")) == (20, 30)


def test_only_the_newest_evidence_is_read(limits, app, monkeypatch):
    assert limits("Suggestions")[1] == situation.MAX_EVIDENCE
    monkeypatch.setattr(situation, "MAX_EVIDENCE", 2)
    for name in "abc":
        app.storage.put(
            [Evidence(kind="note", summary=name, subject=name, outcome="failed").record()]
        )
    assert [each.summary for each in situation.Situation(app).failures] == ["c", "b"]
