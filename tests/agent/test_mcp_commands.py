import sys

import pytest

SERVER = """
from mcp.server import MCPServer

server = MCPServer("notes")

@server.resource("notes://irql", description="About IRQL")
def irql() -> str:
    return "DISPATCH_LEVEL is 2"

@server.prompt(description="Review a file")
def review(file: str) -> str:
    return f"Review {file}"

server.run()
"""


@pytest.fixture(autouse=True)
def plugins(project):
    project.plugins = ["agent"]


def test_a_real_servers_resources_and_prompts(project, promised):
    script = project.write("server.py", SERVER)
    lines = [
        f'/mcp add notes -- "{sys.executable}" -P "{script}"',
        *("/mcp", "/resources", "/resource notes:notes://irql"),
        *("/prompts", r"/prompt notes:review file=src\a.c", "/mcp disable NOTES", "/mcp list"),
    ]
    result = project.run("-y", stdin="\n".join(lines))
    assert result.status == 0, result.err
    shown = ("connected", "About IRQL", "LEVEL is 2", "notes:review", r"Review src\a.c", "disabled")
    assert [text for text in shown if text not in result.out] == []
    project.run("mcp", "enable", "notes")
    resource = project.run("mcp", "resource", "notes:notes://irql", "--json")
    assert "LEVEL is 2" in str(promised("mcp resource", resource.json))
    prompt = project.run("mcp", "prompt", "notes:review", "file=a.c", "--json")
    assert "Review a.c" in str(promised("mcp prompt", prompt.json))


def test_servers_are_stored_and_removed(project):
    def stored():
        return project.run("config", "get", "mcp_servers", "--json").json["value"]

    project.run("mcp", "add", "a", "--env", "K=v=1", "--", "no-such-program", "-x")
    project.run("mcp", "disable", "a")
    assert project.run("mcp", "enable", "a", "--json").json == {"name": "a", "change": "enabled"}
    (server,) = stored()
    assert (server["args"], server["env"], server["disabled"]) == (["-x"], {"K": "v=1"}, False)
    assert project.run("mcp", "list", "--json").json["servers"][0]["state"] == "failed"
    assert "already" in project.run("mcp", "add", "A", "x").err
    project.run("mcp", "remove", "a")
    assert stored() == []


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["add", "a"], "either --url"),
        (["add", "a b", "x"], "letters"),
        (["add", "a", "--url", "notes"], "http://"),
        (["add", "a", "--env", "K", "x"], "NAME=VALUE"),
        (["remove", "a"], "no MCP server"),
        (["resource", "irql"], "server's name"),
    ],
)
def test_bad_usage(project, arguments, problem):
    result = project.run("mcp", *arguments)
    assert (result.status, problem in result.err) == (2, True)
