"""Plugins' tools, MCP servers, skills, instruction files and mentions."""

import json
import socket
import sys
import threading

import pytest
from attrs import frozen

from kernforge import KernforgeError, hookimpl
from kernforge.app import App
from kernforge.contracts import Tool, argument
from kernforge.plugins import Plugins
from kernforge_agent.runtime.agent import Agent
from kernforge_agent.runtime.mentions import load_image
from kernforge_agent.runtime.session import Session
from kernforge_agent.tools.mcp import Servers
from kernforge_models.testing import call

SERVER = '''
import os
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("lab")

@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def bugcheck(code: int) -> str:
    """Name a bugcheck."""
    return f"{code:#x} on {os.environ['RIG']}, key {os.environ.get('KERNFORGE_API_KEY')}"

@server.tool()
def reboot() -> str:
    """Restart the test machine."""
    os._exit(1)

@server.resource("lab://notes")
def notes() -> str:
    return "The rig has HVCI on."

@server.prompt()
def triage(dump: str) -> str:
    return f"Triage {dump}"

server.run()
'''


@frozen
class Stamp:
    file: str = argument(path=True)


class Stamper:
    @hookimpl
    def kernforge_tools(self):
        def stamp(app, request):
            return {"size": app.workspace.resolve(request.file).write_bytes(b"stamped")}

        return [
            Tool("stamp", "Put a version stamp in a file.", Stamp, stamp),
            Tool("divide", "A faulty tool.", Stamp, lambda app, request: 1 / 0, read_only=True),
        ]


def test_a_plugins_tool_is_found_approved_and_confined(desk):
    desk.project.register("stamper", Stamper())
    desk.mode, desk.ui.answers = "edit", ["yes"]
    outcome = desk.ask(
        "Add a version",
        call("tool_search", query="version stamp"),
        call("stamp", file="../v.h") + call("stamp", file="v.h") + call("divide", file="v.h"),
        "Done.",
    )
    assert ["stamp" in each.tools for each in desk.server.requests] == [False, True, True]
    assert "outside the workspace" in desk.results[1] and "crashed" in desk.results[3]
    assert outcome.changed_files == ("v.h",)


def test_from_a_subfolder_the_models_paths_start_at_the_root(desk, monkeypatch):
    desk.project.write(".kernforge/config.json", "{}")
    desk.project.write("AGENTS.md", "Root rule.")
    desk.project.write("sub/KERNFORGE.md", "Folder rule.".encode("utf-16"))
    monkeypatch.chdir(desk.project.write("sub/a.c", "one\ntwo\nthree\n").parent)
    app = App(None, Plugins(desk.project.plugins, {"stamper": Stamper()}))
    desk.agent = Agent(app, Session.create(app), mode="full")

    outcome = desk.ask("Add a version like @a.c:2-2.", call("stamp", file="v.h"), "Done.")

    first = desk.server.requests[0]
    assert first.system.index("Root rule.") < first.system.index("Folder rule.")
    assert first.last.endswith("sub/a.c, lines 2-2 of 3\n2\ttwo")
    assert outcome.changed_files == ("v.h",)


def test_the_prompt_stays_small_with_every_plugin(desk):
    desk.project.plugins = None
    desk.ask("Add a check", "There is one already.")
    request = desk.server.requests[0]
    assert len(request.system) + len(json.dumps(request.body["tools"])) < 13_000


def test_skills_are_named_listed_and_loaded(desk):
    skill = (
        "---\r\nname: irql\r\ndescription: Use it when: IRQL matters\r\n---\r\nRead notes.md.\r\n"
    )
    desk.project.write(".claude/skills/x/SKILL.md", skill.encode("utf-8-sig"))
    desk.project.write(".claude/skills/x/notes.md", "Never wait at DISPATCH_LEVEL.")
    desk.ask("Review it with $irql", call("load_skill", name="irql", file="notes.md"), "Fine.")
    desk.ask("Which skills are there?", "Two.")
    named, _, listed = (each.last for each in desk.server.requests)
    assert "Read notes.md." in named and "IRQL matters" not in named
    assert desk.results == ["Never wait at DISPATCH_LEVEL."]
    assert "irql: Use it when: IRQL matters" in listed and "goal-to-slice-planner" in listed


def test_images_are_sent_and_other_files_refused(desk):
    image = load_image(desk.project.write("a.png", b"\x89PNG\r\n\x1a\n"))
    desk.ask("What is this?", "A crash.", images=[image])
    assert f"data:image/png;base64,{image.data}" in json.dumps(desk.server.requests[0].body)
    with pytest.raises(KernforgeError, match="not a PNG"):
        load_image(desk.project.write("b.png", "text"))


def test_an_mcp_servers_tools_resources_and_prompts(desk, monkeypatch):
    script = desk.project.write("lab.py", SERVER)
    servers = [
        {"name": "lab", "command": sys.executable, "args": [str(script)], "env": {"RIG": "vm1"}},
        {"name": "gone", "command": "no-such-program"},
    ]
    monkeypatch.setenv("KERNFORGE_MCP_SERVERS", json.dumps(servers))

    desk.ask(
        "What is 0xD1?", call("mcp__lab__bugcheck", code=209) + call("mcp__lab__reboot"), "IRQL."
    )

    assert desk.results[0] == "0xd1 on vm1, key None" and desk.results[1].startswith("NOT_EXECUTED")
    mcp = desk.agent.mcp
    assert [(each.state, each.tools) for each in mcp.status()] == [("connected", 2), ("failed", 0)]
    assert mcp.read_resource(*mcp.resources()[0][:2]) == "The rig has HVCI on."
    assert mcp.get_prompt(*mcp.prompts()[0][:2], {"dump": "a.dmp"}) == "Triage a.dmp"

    assert desk.ask("Run the reboot", call("mcp__lab__reboot"), "It failed.").status == "done"
    assert desk.results[2].startswith("ERROR: the MCP server 'lab' failed")


def test_an_mcp_server_over_http_gets_its_token(desk, monkeypatch):
    import uvicorn
    from mcp.server import MCPServer
    from mcp.server.mcpserver import Context

    wiki = MCPServer("wiki")

    @wiki.tool()
    def whoami(context: Context) -> str:
        return context.request_context.request.headers["authorization"]

    server = uvicorn.Server(uvicorn.Config(wiki.streamable_http_app(), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        listed = [{"name": "wiki", "url": url, "bearer_token_env_var": "WIKI_TOKEN"}]
        monkeypatch.setenv("KERNFORGE_MCP_SERVERS", json.dumps(listed))
        monkeypatch.setenv("WIKI_TOKEN", "abc")
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            with Servers(desk.project.app()) as servers:
                assert servers.call("wiki", "whoami", {}) == "Bearer abc"
        finally:
            server.should_exit = True
            thread.join(30)
