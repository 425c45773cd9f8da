import asyncio
import os
import types

import pytest
from mcp import Client, StdioServerParameters

from kernforge_mcp.requests import Access
from kernforge_mcp.server import make_server

SAMPLE_PLUGIN = """
import subprocess, sys, time
from pathlib import Path
from attrs import frozen
from kernforge import KernforgeError, hookimpl
from kernforge.contracts import Decision, Tool, argument

@frozen
class Request:
    how: str = ""
    files: tuple[str, ...] = argument((), "Some files.", path=True)

def act(app, request):
    if request.how == "crash":
        raise ZeroDivisionError("oops")
    if request.how == "exit":
        sys.exit(3)
    if request.how == "refuse":
        raise KernforgeError("no such thing")
    if request.how == "print":
        print("stray output", flush=True)
        subprocess.run([sys.executable, "-S", "-c", "import sys; print(sys.stdin.read(), 1)"])
    if request.how == "large":
        return {"total": 50000, "rows": [{"n": n} for n in range(50000)]}
    if request.how == "huge":
        return "x" * 2_000_000
    if request.how == "surrogate":
        return {"name": "a\\udc80b"}
    if request.how in ("slow", "endless"):
        for label in ("first", "second"):
            with app.progress(label, 3) as advance:
                for _ in range(3 if request.how == "slow" else 10**6):
                    time.sleep(0.1)
                    advance(1)
    return list(request.files)

def touch(app, request):
    (app.workspace.root / request.how).touch()
    return {"touched": request.how}

@hookimpl
def kernforge_tools():
    return [Tool("act", "Acts.", Request, act, True), Tool("touch", "Writes.", Request, touch)]

@hookimpl
def kernforge_policies(event):
    return [Decision("deny", "no-secret", "not that")] * (event.arguments.get("how") == "secret")
"""


@pytest.fixture
def installed_sample(project, tmp_path, monkeypatch):
    """A third party's plugin, installed for child processes."""
    project.plugins = ["mcp", "sample"]
    info = tmp_path / "site" / "sample-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: sample\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[kernforge]\nsample = sample_plugin\n")
    (info.parent / "sample_plugin.py").write_text(SAMPLE_PLUGIN)
    monkeypatch.setenv("PYTHONPATH", str(info.parent))


@pytest.fixture
def talk(project):
    """Run `await conversation(client)` against a real server process."""

    def run(conversation, *options, command=None, **client_options):
        program, *arguments = command or project.command("mcp", "serve", *options)
        server = StdioServerParameters(command=program, args=arguments, env=dict(os.environ))

        async def connected():
            async with Client(server, read_timeout_seconds=300, **client_options) as client:
                return await conversation(client)

        return asyncio.run(connected())

    return run


@pytest.fixture
def sample(project):
    """The same plugin, in this process."""
    module = types.ModuleType("sample_plugin")
    exec(SAMPLE_PLUGIN, vars(module))
    project.register("sample", module)
    project.plugins = ["mcp"]
    return project


@pytest.fixture
def talk_inside(project):
    """As `talk`, with the server in this process, for what does not depend on pipes."""

    def run(conversation, *allow, **client_options):
        async def connected():
            server = make_server(project.app(), Access(allow=allow))
            async with Client(server, **client_options) as client:
                return await conversation(client)

        return asyncio.run(connected())

    return run
