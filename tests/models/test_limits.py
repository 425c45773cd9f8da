"""A limit that is too costly to reach is compared with docs/limits.md, then lowered."""

import json
import socket
import sys

import pytest

from kernforge.chat import ModelError
from kernforge_models import account, failures
from kernforge_models.testing import Failure, Raw
from kernforge_models.transports import programs


@pytest.fixture
def small(limits, monkeypatch):
    assert limits("A model's reply")[0] == failures.LARGEST_REPLY_BYTES
    monkeypatch.setattr(failures, "LARGEST_REPLY_BYTES", 1000)


@pytest.mark.parametrize(
    "reply", ["x" * 1001, Raw(" " * 1001, "application/json")], ids=["stream", "whole"]
)
def test_a_reply_too_large(small, model_server, ask, reply):
    model_server.script(reply)
    with pytest.raises(ModelError, match="larger than"):
        ask()


def test_a_list_of_models_too_large(small, project, model_server):
    model_server.pages["/v1/models"] = {"data": [{"id": "x" * 1000}]}
    assert "larger than" in project.run("model", "list").err


def test_a_key_or_a_name_too_long(limits, project, model_server):
    assert limits("A key given to") == [4096, 80]
    assert project.run("provider", "login", "openai", stdin="k" * 4096).status == 0
    assert project.run("provider", "login", "openai", stdin="k" * 4097).status == 2
    assert project.run("profile", "save", "n" * 80).status == 0
    assert "1 to 80" in project.run("profile", "save", "n" * 81).err


def test_a_wait_too_long_is_reported(limits, model_server, ask):
    [most] = limits("`Retry-After`")
    model_server.script(Failure(429, headers={"Retry-After": str(most + 1)}))
    with pytest.raises(ModelError, match=f"wait of {most + 1} s"):
        ask()
    assert len(model_server.requests) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
def test_a_programs_line_too_long(limits, project, configure, ask, monkeypatch):
    assert limits("A model's reply")[1] == programs._LONGEST_LINE_BYTES
    monkeypatch.setattr(programs, "_LONGEST_LINE_BYTES", 1000)
    event = json.dumps({"type": "result", "result": "x" * 1000})
    program = project.write("claude", f"#!/bin/sh\ncat >/dev/null\necho '{event}'\n")
    program.chmod(0o755)
    configure(provider="claude-cli", model="m", claude_cli_path=str(program), max_request_retries=0)
    with pytest.raises(ModelError, match="a line of the reply is longer than"):
        ask()


def test_a_list_of_models_that_never_comes(limits, project, configure, monkeypatch):
    assert limits("Waiting for a list of models") == [account._SECONDS]
    monkeypatch.setattr(account, "_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"http://127.0.0.1:{mute.getsockname()[1]}/v1"
        configure(provider="openai-compatible", model="m", base_url=url)
        assert "no answer from" in project.run("model", "list").err
