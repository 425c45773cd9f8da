import asyncio
import io
import json
import os
import sys

import pytest
from mcp import Client, StdioServerParameters

from kernforge.contracts import Event, strictest
from kernforge.errors import KernforgeError
from kernforge.schema import json_schema


def verdict(project, tool="write_file", read_only=False, event="PreToolUse"):
    return strictest(project.app().judge(Event(event, tool, read_only)))


def outcome(project, **arguments):
    return project.app().call_tool("decision_outcome", arguments)


@pytest.fixture
def typing(project, monkeypatch):
    """Runs a command as if these lines were typed at a terminal."""

    def run(*arguments, lines):
        with monkeypatch.context() as patch:
            patch.setattr(io, "StringIO", type("Tty", (io.StringIO,), {"isatty": _is_stdin}))
            return project.run("decision", *arguments, stdin="".join(f"{x}\n" for x in lines))

    return run


def _is_stdin(stream):
    return stream is sys.stdin


def test_only_read_only_tools_run_until_the_person_answers(project, present, answer, elsewhere):
    assert outcome(project)["status"] == "none"
    asked = present()
    assert asked["status"] == outcome(project)["status"] == "pending"
    assert verdict(project) == verdict(project, "some_mcp_tool") == "deny"
    assert verdict(project, "read_file", read_only=True) == "allow"
    assert verdict(project, "present_implementation_decision") == "allow"
    assert verdict(project, event="PreGitPush") == verdict(elsewhere("far")) == "allow"

    assert "stays pending" in project.run("decision", "record").err
    assert project.run("decision", "record", "-", stdin="{}").status == 2
    assert project.run("decision", "list", "--json").json["pending"] == asked["id"]
    assert verdict(project) == "deny"

    made = project.run("decision", "record", "-", "--json", stdin=json.dumps(answer)).json
    assert (made["id"], made["provenance"]["options"]) == (asked["id"], "model")
    assert verdict(project) == "allow"
    told = outcome(project, id=asked["id"])
    assert told == outcome(project) == present()
    assert (told["status"], told["decision"]["choice"]) == ("completed", "Push lock")
    assert told["decision"]["rejected"] == [{"option": "Spin lock", "reason": "the table is paged"}]


def test_an_mcp_client_asks_and_a_restarted_server_tells_the_answer(project, proposal, answer):
    async def call(name, arguments):
        program, *rest = project.command("mcp", "serve")
        server = StdioServerParameters(command=program, args=rest, env=dict(os.environ))
        async with Client(server) as client:
            return (await client.call_tool(name, arguments)).structured_content

    project.plugins = ["decisions", "mcp"]
    asked = asyncio.run(call("present_implementation_decision", proposal))
    assert (asked["status"], verdict(project)) == ("pending", "deny")
    project.run("decision", "record", "-", stdin=json.dumps(answer))
    told = asyncio.run(call("kernforge_decision_outcome", {"id": asked["id"]}))
    assert told["decision"]["choice"] == "Push lock"


def test_no_tool_can_answer(project, present, answer, listed):
    assert present(**answer)["status"] == "pending"
    assert listed() == []
    for tool in project.app().tools().values():
        assert tool.read_only
        assert not answer.keys() & json_schema(tool.request)["properties"].keys()


@pytest.mark.parametrize(
    "change",
    [
        {"detector_confidence": 0.64},
        {"detector_confidence": None},
        {"detector_confidence": True},
        {"options": [{"label": "one", "recommended": True}]},
        {"options": [{"label": "one"}, {"label": "two"}]},
    ],
)
def test_a_bad_proposal_blocks_nothing(project, present, change):
    with pytest.raises(KernforgeError):
        present(**change)
    assert verdict(project) == "allow"


def test_one_question_at_a_time(project, present, record):
    first = present(detector_confidence=0.65)
    assert present()["id"] == first["id"]
    with pytest.raises(KernforgeError, match="still pending"):
        present(problem="Something else")
    record(problem="An unrelated note")
    assert verdict(project) == "deny"


def test_enter_accepts_nothing(project, present, typing):
    present()
    assert typing("record", lines=["", "", "9"]).status == 130
    assert typing("record", lines=["1", "", " "]).status == 130
    assert verdict(project) == "deny"
    done = typing("record", lines=["", "3", "", "RCU", "", "no lock", "paged", "", "slow"])
    assert done.status == 0
    told = outcome(project)["decision"]
    assert (told["choice"], told["reason"]) == ("RCU", "no lock")
    assert [each["reason"] for each in told["rejected"]] == ["paged", "slow"]


def test_recording_and_correcting_at_the_terminal(project, typing):
    fork = ["Which pool?", "Paged", "", "paged", "Non-paged", "", "", "1", "pool", "a, b"]
    typing("record", lines=[*fork, "2", "DPC", "faults"])
    typing("correct", "latest", lines=["paged", "large", "scarce"])
    first, second = project.run("decision", "history", "latest", "--json").json["revisions"]
    assert (first["recommended_option_id"], first["domains"]) == ("paged", ["a", "b"])
    assert (first["selected_option_id"], second["selected_option_id"]) == ("non-paged", "paged")
    assert second["rejected_reasons"][0]["reason"] == "scarce"


def test_a_checkpoint_shows_similar_decisions_and_still_asks(
    project, present, record, elsewhere, typing
):
    alike = record(elsewhere("far"), problem="Locking the instance table", decision_kind="")
    ways = [{"id": "spin", "label": "WPP", "recommended": True}, {"id": "push", "label": "ETW"}]
    record(problem="How should the driver trace?", options=ways, decision_kind="tracing")
    assert [each["id"] for each in present()["similar"]] == [alike["id"]]
    record(problem="one"), record(problem="two")
    asked = present()
    assert (asked["status"], asked["preferences"][0]["preference"]) == ("pending", "Push lock")
    shown = typing("record", lines=[""]).err
    assert "Chose Push lock: readers dominate" in shown and "2 of 2 decisions" in shown


def test_the_person_may_dismiss(project, present, listed, promised):
    name = present()["id"]
    dismissed = project.run("decision", "dismiss", "--json")
    assert dismissed.status == 0
    promised("decision dismiss", dismissed.json)
    assert outcome(project, id=name)["status"] == outcome(project)["status"] == "dismissed"
    assert (verdict(project), listed()) == ("allow", [])
    assert project.run("decision", "dismiss").status == 2


def test_a_damaged_checkpoint_fails_closed(project, present, folder):
    present()
    next((folder / "pending").iterdir()).write_bytes(b"{")
    assert (verdict(project), verdict(project, read_only=True)) == ("deny", "allow")
    project.run("decision", "dismiss")
    assert verdict(project) == "allow"


def test_a_crash_just_after_the_answer_leaves_nothing_pending(project, present, answer, folder):
    present()
    path = next((folder / "pending").iterdir())
    content = path.read_bytes()
    project.run("decision", "record", "-", stdin=json.dumps(answer))
    path.write_bytes(content)
    assert verdict(project) == "allow"
    assert present(problem="The next")["status"] == "pending"


def test_search_is_bounded_and_finds(project, record):
    record(), record()
    found = project.app().call_tool("decision_search", {"query": "readers", "limit": 0})
    assert (found["total"], [each["choice"] for each in found["decisions"]]) == (2, ["Push lock"])


def test_a_newer_checkpoint_blocks_and_is_not_dropped_as_damaged(project, present, folder):
    present()
    path = next((folder / "pending").iterdir())
    path.write_bytes(content := json.dumps({"schema_version": 2}).encode())
    assert "newer Kernforge" in project.run("decision", "dismiss").err
    assert (verdict(project), path.read_bytes()) == ("deny", content)


def test_an_outcome_is_found_by_the_start_of_its_id(project, present, answer):
    start = present()["id"].removeprefix("decision-")[:6].upper()
    assert outcome(project, id=start)["status"] == "pending"
    project.run("decision", "record", "-", stdin=json.dumps(answer))
    assert outcome(project, id=start)["status"] == "completed"
