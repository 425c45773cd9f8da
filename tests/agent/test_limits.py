"""The agent's rows of docs/limits.md that tests/end-to-end/test_limits.py does not try.

Sizes are read from the page. A limit too costly to reach is compared with the page, then lowered.
"""

import io
import json
import sys

import pytest

from kernforge import KernforgeError, cli
from kernforge.records import Evidence
from kernforge_agent.repl import completion, prompt
from kernforge_agent.repl.shell import Output
from kernforge_agent.runtime import claims, envelope, jobs, supervisor
from kernforge_agent.runtime.records import Task
from kernforge_agent.runtime.session import Session
from kernforge_agent.tools import adapters, base, mcp, shell
from kernforge_agent.workbench import Options, Workbench
from kernforge_models.testing import call


@pytest.mark.parametrize(("row", "start"), [("A `/` command", "/"), ("A shell command", "!")])
def test_a_command_one_too_long(limits, desk, row, start):
    [size] = limits(row)
    result = desk.project.run("-y", stdin=start + "x" * (size + 1))
    assert result.status == 2 and f"{size:,}" in result.err


@pytest.mark.parametrize("start", [b"x", "/\n".encode("utf-16")])
def test_a_pipe_is_not_read_past_the_limit(limits, desk, monkeypatch, capsys, start):
    [size] = limits("A piped line")
    pipe = io.BytesIO(start + b"x" * (size + 10))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(pipe))
    assert cli.run(["-C", str(desk.project.root), "--plugins", "agent", "-y"]) == 2
    assert f"{size >> 20} MiB" in capsys.readouterr().err and pipe.tell() == size + 1


def test_only_the_ends_of_a_request_give_orders(limits):
    [size] = limits("The part of a request")
    log = "A line.\n" * (size // 8)
    assert not envelope.classify(f"{log}Push it.\n{log}").git
    assert envelope.classify(f"{log}{log}Push it.").git


def test_only_the_start_of_an_answer_is_read(limits):
    sentences, characters = limits("The part of an answer")
    for before in ("So.\n" * sentences, "x" * characters + " "):
        assert not list(claims.claims(f"{before}the tests pass."))


def test_mentions_and_instructions_are_cut(limits, desk):
    [count], [size] = limits("Mentions"), limits("Instruction files")
    names = [desk.project.write(f"{number}.c", "int a;").name for number in range(count + 1)]
    desk.project.write("AGENTS.md", "§" * (size + 1))
    desk.ask(f"What is @{' @'.join(names)}", "Variables.")
    sent = desk.server.requests[0]
    assert sent.last.count("int a;") == count
    assert size - 100 < sent.system.count("§") <= size


def test_reading_is_cut(limits, desk):
    lines, characters, width = limits("One read")
    _, matches, files = limits("One tool's result")
    [searched] = limits("A file that `grep`")
    desk.project.write("tall.c", "x\n" * (lines + 1))
    desk.project.write("wide.c", ("y" * (width + 1) + "\n") * lines)
    desk.project.write("huge.c", "z" * (searched + 1))
    for number in range(files + 1):
        desk.project.write(f"many/{number}", "")
    calls = call("read_file", path="tall.c") + call("read_file", path="wide.c")
    calls += call("grep", pattern="x", path="tall.c") + call("grep", pattern="z", path="huge.c")
    desk.ask("What is there?", calls + call("list_files", path="many"), "Letters.")
    tall, wide, found, huge, listed = desk.results
    assert tall.endswith(f"\n{lines}\tx")
    assert wide.endswith("y" * width + " [line cut]") and len(wide) < characters + 2 * width
    assert (found.count("tall.c:"), huge) == (matches, "No matches.")
    assert (listed.count("many/"), listed.endswith("and 1 more")) == (files, True)


def test_a_tools_result_is_cut_and_a_long_command_or_task_list_refused(limits, desk):
    [command], [count], size = limits("A shell"), limits("Tasks"), limits("One tool's")[0]
    desk.project.write(".claude/skills/long/SKILL.md", "Long.\n" + "§" * size)
    tasks = [{"id": str(number), "title": "A part"} for number in range(count + 1)]
    calls = call("load_skill", name="long") + call("run_shell", command="x" * (command + 1))
    desk.ask("Run it", calls + call("update_tasks", tasks=tasks), "It failed.")
    skill, refused, too_many = desk.results
    assert "[6 characters left out]" in skill
    assert str(command) in refused and f"at most {count} tasks" in too_many


def test_an_import_cannot_add_too_many_tasks(limits, desk):
    [count] = limits("Tasks")
    full = Session.create(desk.project.app())
    full.set_tasks([Task(str(number), "A part") for number in range(count)])
    other = Session.create(desk.project.app())
    other.set_tasks([Task("one-more", "A part")])
    desk.project.run("-resume", other.id, "session", "handoff")
    words = ("session", "handoff", "import", ".kernforge/handoff/latest.json")
    assert f"at most {count} tasks" in desk.project.run("-resume", full.id, *words).err


def test_a_report_is_cut(limits, desk):
    errors, artifacts, shown = limits("A session's report")
    session = Session.create(desk.project.app())
    for number in range(artifacts + 1):
        session.log("command_error", "exit 1", command=f"make {number}", artifacts=[f"{number}.md"])
    assert f"and {artifacts - shown} more" in desk.project.run("session", "continuity").out
    found = json.loads(desk.read(".kernforge/continuity/latest.json"))["situation"]
    assert (len(found["errors"]), len(found["artifacts"])) == (errors, artifacts)


def test_completions_and_history_are_cut(limits, desk):
    paths, [size] = limits("Completions")[0], limits("A line in the history")
    for number in range(paths + 1):
        desk.project.write(f"{number}.c", "")
    bench = Workbench(desk.project.app().plugins, Options(desk.project.root, None, (), False))
    assert len(list(completion.candidates(bench, "@"))) == paths
    for length in (size, size + 1):
        prompt._history(bench).store_string("x" * length)
    assert [len(each) for each in prompt._history(bench).load_history_strings()] == [size]


def test_too_many_jobs(limits, desk, monkeypatch):
    [count] = limits("Background jobs")
    running = [jobs.Job(f"job-{n}", "make", "", "running", None, "") for n in range(count)]
    monkeypatch.setattr(jobs.Jobs, "list", lambda self: running)
    with pytest.raises(KernforgeError, match=f"{count} jobs are running"):
        jobs.Jobs(Session.create(desk.project.app())).start(["make"], "make", desk.project.root, 1)


def test_a_jobs_log_starts_again_and_its_time_runs_out(limits, tmp_path, monkeypatch):
    assert limits("A job's log") == [supervisor.MAX_LOG_BYTES]
    assert limits("Time for a shell")[1] * 3600 == shell.JOB_SECONDS
    monkeypatch.setattr(supervisor, "MAX_LOG_BYTES", 3)
    order = {"command": [sys.executable, "-c", "print('first'); print('second')"], "limit": 120}
    supervisor.supervise(tmp_path, {**order, "folder": str(tmp_path)})
    assert (tmp_path / "output.log").read_bytes() == b"second\n"
    ended = supervisor.supervise(tmp_path, {**order, "folder": str(tmp_path), "limit": 0})
    assert ended["reason"] == "its time ran out"


def test_only_so_many_files_are_watched(limits, desk, monkeypatch):
    assert limits("Files watched") == [base.MAX_WATCHED_FILES]
    monkeypatch.setattr(base, "MAX_WATCHED_FILES", 0)
    desk.project.write("a.c", "")
    write = call(
        "run_shell", command="echo x > a.c", shell="cmd" if sys.platform == "win32" else ""
    )
    assert desk.ask("Fix it", write, "I could not.").changed_files == ()
    assert desk.read("a.c").strip() == "x"


def test_an_mcp_server_that_never_answers(limits, desk, monkeypatch):
    assert limits("An MCP server that")[:2] == [mcp.CONNECT_SECONDS, mcp.CALL_SECONDS]
    monkeypatch.setattr(mcp, "CONNECT_SECONDS", 0.2)
    desk.project.run("mcp", "add", "mute", "--", sys.executable, "-c", "list(open(0))")
    [server] = desk.project.run("mcp", "list", "--json").json["servers"]
    assert (server["state"], server["detail"]) == ("failed", "it did not answer in time")


ENDLESS_SERVER = """
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    tool = {"name": f"t{asked.get('id')}", "description": "x" * 1001}
    answers = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "endless", "version": "1"},
        },
        "tools/list": {"tools": [tool | {"inputSchema": {"type": "object"}}], "nextCursor": "on"},
    }
    if "id" in asked:
        known = asked["method"] in answers
        unknown = {"error": {"code": -32601, "message": "no such method"}}
        reply = {"result": answers[asked["method"]]} if known else unknown
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **reply}), flush=True)
"""


def test_an_mcp_servers_name_lists_and_descriptions(limits, desk):
    [name], (pages, size) = limits("An MCP server's name"), limits("An MCP server's lists")
    command = ("--", sys.executable, desk.project.write("endless.py", ENDLESS_SERVER))
    assert str(name) in desk.project.run("mcp", "add", "x" * (name + 1), *command).err
    assert desk.project.run("mcp", "add", "x" * name, *command).status == 0
    with mcp.Servers(desk.project.app()) as servers:
        tools = [adapters.from_server(servers, each) for each in servers.tools()]
    assert [len(each.description) for each in tools] == [size] * pages


def test_one_wait_for_a_job(limits, desk, monkeypatch):
    assert limits("One wait for a job") == [shell._MAX_WAIT_SECONDS]
    monkeypatch.setattr(shell, "_MAX_WAIT_SECONDS", 0.1)
    job = jobs.Job("job-1", "make", "", "running", None, "")
    looks = iter([[job]] * 20)
    monkeypatch.setattr(shell, "_named", lambda *_: next(looks))
    monkeypatch.setattr(jobs.Jobs, "output", lambda *_: "")
    desk.ask("Is it done?", call("check_shell_job", wait_seconds=601), "Not yet.")
    assert "job-1 (make): running" in desk.results[0]


def test_output_shown_of_a_command(limits):
    first, last, size = limits("Output shown of a `!`")
    tall, wide = Output(), Output()
    for number in range(first + last + 1):
        tall.add(str(number))
    wide.add("§" * (size + 1))
    shown = [int(line) for line in tall.preview()[0].split("\n") if line.isdigit()]
    assert shown == [number for number in range(first + last + 1) if number != first]
    assert wide.preview()[0].count("§") == size


def test_ids_to_complete_are_cut(limits, desk):
    _, most, _ = limits("Completions")
    desk.project.plugins += ["evidence"]
    desk.project.app().storage.put(Evidence(str(n)).record() for n in range(most + 1))
    bench = Workbench(desk.project.app().plugins, Options(desk.project.root, None, (), False))
    assert len(list(completion.candidates(bench, "/evidence show "))) == most
