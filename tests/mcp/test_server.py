import asyncio
import codecs
import io
import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest
from mcp import MCPError

from kernforge_mcp import pipes

EXAMPLE = Path(__file__).parents[2] / "examples" / "sensorhub"
ORIGINAL_NAMES = """status artifact_index guide analyze_project latest_analysis read_analysis_doc
analysis_context find_root_cause evidence_search memory_search verify verification_history review
source_scan source_candidate_list source_candidate_show fuzz fuzz_targets fuzz_workflow fuzz_func
look fuzz_func_preview fuzz_func_status fuzz_artifacts fuzz_campaign_status fuzz_campaign_run"""


def error_of(result):
    assert result.is_error
    return json.loads(result.content[0].text)["error"]


def test_every_plugins_tools_have_valid_schemas_and_the_known_names(talk_inside):
    async def conversation(client):
        return (await client.list_tools()).tools

    tools = {tool.name: tool for tool in talk_inside(conversation)}
    assert {f"kernforge_{name}" for name in ORIGINAL_NAMES.split()} <= tools.keys()
    assert {"kernforge", "tool_search"} <= tools.keys()
    assert not {"kernforge_fuzz_func_build", "kernforge_checkpoint_rollback"} & tools.keys()
    for tool in tools.values():
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
        assert tool.annotations.read_only_hint
    schema = tools["kernforge_find_root_cause"].input_schema
    assert schema["required"] == ["problem"]
    assert {"type": "integer", "default": 5}.items() <= schema["properties"]["limit"].items()


def test_a_client_scans_a_driver_and_reads_the_results(project, talk):
    shutil.copytree(EXAMPLE, project.root, dirs_exist_ok=True)
    project.plugins = ["mcp", "scan", "fuzz"]

    async def conversation(client):
        scan = await client.call_tool("kernforge_source_scan", {"jobs": 2, "baseline": None})
        assert json.loads(scan.content[0].text) == scan.structured_content
        findings = scan.structured_content["findings"]
        assert len(findings) == 5
        dismissal = {"action": "revalidate", "id": findings[0]["id"], "verdict": "fixed"}
        assert error_of(await client.call_tool("kernforge_source_scan", dismissal))["type"] == (
            "Refused"
        )
        run = await client.call_tool("kernforge_fuzz_func", {"query": "X", "execute": True})
        assert "--allow fuzz_func" in error_of(run)["message"]
        away = await client.call_tool("kernforge_fuzz_func", {"query": "X @../other.c"})
        assert "outside the workspace" in error_of(away)["message"]
        status = await client.read_resource("kernforge://status")
        assert json.loads(status.contents[0].text)["records"]["findings"] == 5
        index = await client.call_tool("kernforge_artifact_index")
        assert any("report.md" in name for name in str(index.structured_content).split())
        guide = await client.call_tool("kernforge_guide", {"request": "rank targets for fuzzing"})
        assert guide.structured_content["tools"][0]["name"] == "kernforge_fuzz_targets"
        addresses = [each.uri for each in (await client.list_resources()).resources]
        assert "kernforge://fuzz/targets" in addresses
        assert "kernforge://evidence/recent" not in addresses
        with pytest.raises(MCPError, match="no fuzz run"):
            await client.read_resource("kernforge://fuzz/function-runs/nope")

    talk(conversation)


def test_no_failure_ends_the_server(installed_sample, talk):
    async def conversation(client):
        async def message(name, **arguments):
            return error_of(await client.call_tool(name, arguments))["message"]

        assert "ZeroDivisionError: oops" in await message("kernforge_act", how="crash")
        assert "SystemExit(3)" in await message("kernforge_act", how="exit")
        assert await message("kernforge_act", how="refuse") == "no such thing"
        assert "expected text" in await message("kernforge_act", how=7)
        assert "it has files" in await message("kernforge_act", file=["a"])
        assert "no tool 'nope'" in await message("nope")
        odd = await client.call_tool("kernforge_act", {"how": "surrogate"})
        assert odd.structured_content == {"name": "a?b"}
        fine = await client.call_tool("kernforge_act", {"how": "print", "files": ["한글.c"]})
        assert fine.structured_content == {"result": ["한글.c"]}

    talk(conversation, mode="legacy")


def test_paths_stay_inside_the_workspace(sample, talk_inside, tmp_path):
    names = ["../x", "..\\x", "a/../../x", str(tmp_path)]
    if sys.platform != "win32":
        (sample.root / "link").symlink_to(tmp_path)
        names.append("link/x")

    async def conversation(client):
        for name in names:
            refused = await client.call_tool("kernforge_act", {"files": ["a.c", name]})
            assert "outside the workspace" in error_of(refused)["message"]
        within = await client.call_tool("kernforge_act", {"files": [str(sample.root / "a.c")]})
        assert not within.is_error

    talk_inside(conversation)


def test_a_tool_writes_only_when_allowed_and_no_policy_objects(sample, talk_inside):
    async def conversation(client):
        return [await client.call_tool("kernforge_touch", {"how": n}) for n in ("made", "secret")]

    assert [error_of(each)["type"] for each in talk_inside(conversation)] == ["Refused"] * 2
    assert not (sample.root / "made").exists()
    _, denied = talk_inside(conversation, "tou*")
    assert (sample.root / "made").exists()
    assert error_of(denied)["message"] == "no-secret: not that"
    assert not (sample.root / "secret").exists()


def test_a_large_result_is_cut_and_says_so(sample, talk_inside):
    async def conversation(client):
        return await client.call_tool("kernforge_act", {"how": "large", "max_chars": 2000})

    result = talk_inside(conversation)
    rows = result.structured_content["rows"]
    assert len(result.content[0].text) <= 2000
    assert result.structured_content["total"] == 50000
    assert result.structured_content["omitted"]["cuts"] == [f"rows: {len(rows)} of 50000 items"]


def test_progress_rises_and_a_cancelled_call_frees_the_server(installed_sample, talk):
    async def conversation(client):
        seen, started = [], asyncio.Event()

        async def note(progress, total, message):
            seen.append(progress)
            started.set()

        endless = asyncio.create_task(
            client.call_tool("kernforge_act", {"how": "endless"}, progress_callback=note)
        )
        await started.wait()
        assert (await client.list_tools()).tools
        endless.cancel()
        await asyncio.wait([endless])
        seen.clear()
        await client.call_tool("kernforge_act", {"how": "slow"}, progress_callback=note)
        return seen

    seen = talk(conversation)
    assert seen
    assert seen == sorted(set(seen))


@pytest.mark.limit
def test_a_script_gets_every_reply_whatever_else_it_pipes_in(project):
    project.plugins = ["mcp"]
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "kernforge_status"}},
    ]
    lines = [json.dumps({"jsonrpc": "2.0"} | each).encode() for each in messages]
    lines[0] = codecs.BOM_UTF8 + lines[0]  # as Windows PowerShell pipes it
    piped = b"\r\n".join([b"x" * (32 << 20), b"\xff{rubbish", *lines])
    done = subprocess.run(project.command("mcp", "serve"), input=piped, capture_output=True)
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    results = {each["id"]: each["result"] for each in replies if "result" in each}
    assert done.returncode == 0
    assert "at most 32 MiB" in replies[0]["error"]["message"]
    assert results[1]["protocolVersion"] == "2024-11-05"
    assert not results[2]["isError"]


@pytest.mark.limit
def test_a_call_that_outlasts_the_input_does_not_keep_the_server(monkeypatch):
    monkeypatch.setattr(pipes, "LAST_REPLY_SECONDS", 0.05)

    async def lines():
        request = io.BytesIO(b'{"id": 1, "method": "tools/call"}\n')
        return [line async for line in pipes.Pipes(request, io.BytesIO())]

    assert len(asyncio.run(lines())) == 1


def test_each_hosts_snippet_starts_the_same_working_server(project, talk):
    project.root = project.write("드라이버 😀/a.c", "").parent
    project.plugins = ["mcp"]
    codex = tomllib.loads(project.run("mcp", "config", "codex").out)["mcp_servers"]["kernforge"]
    assert codex["required"]
    for host, key in (("claude", "mcpServers"), ("gemini", "mcpServers"), ("vscode", "servers")):
        server = project.run("mcp", "config", host).json[key]["kernforge"]
        assert (server["command"], server["args"]) == (codex["command"], codex["args"])

    async def conversation(client):
        return (await client.call_tool("kernforge_status")).structured_content

    status = talk(conversation, command=[codex["command"], *codex["args"]])
    assert status["workspace"] == str(project.root)


@pytest.mark.parametrize(
    ("options", "cause"), [(["--allow", "nope"], "such a tool"), (["--pack", "x"], "not a folder")]
)
def test_a_mistyped_option_is_named(project, options, cause):
    project.plugins = ["mcp"]
    outcome = project.run("mcp", "served", *options)
    assert outcome.status == 2
    assert cause in outcome.err


def test_a_client_cannot_record_a_push_that_never_happened(project, talk_inside):
    project.plugins = ["mcp", "policy"]

    async def conversation(client):
        calls = ({"event": "PreGitPush", "enforce": each} for each in (False, True))
        return [await client.call_tool("kernforge_hooks_check", each) for each in calls]

    asked, enforced = talk_inside(conversation)
    assert asked.structured_content["verdict"] == "allow"
    assert error_of(enforced)["type"] == "Refused"
