"""The Claude Code and Codex routes, against a stand-in that prints events in their formats."""

import contextlib
import json
import sys
import threading

import psutil
import pytest

from kernforge.chat import Message, ModelError, Prompt, ToolCall, ToolSpec, Usage
from kernforge_models import failures

STAND_IN = """
import json, os, pathlib, sys, time
here = pathlib.Path(__file__).parent
seen = {"arguments": sys.argv[1:], "input": sys.stdin.buffer.read().decode(), "pid": os.getpid()}
seen["files"] = {path.name: path.read_text("utf-8") for path in pathlib.Path().iterdir()}
(here / "seen.json").write_text(json.dumps(seen))
for event in json.loads((here / "events.json").read_text()):
    if event == "hang":
        time.sleep(600)
    if event == "die":
        sys.exit("unknown option")
    print(json.dumps(event), flush=True)
"""
TEXT = 'If a < b.\n<tool_call>{"name": "read", "arguments": {"path": "a.c"}}</tool_call>'


def claude(text):
    deltas = [{"delta": {"text": text[at : at + 4]}} for at in range(0, len(text), 4)]
    usage = {"input_tokens": 6, "cache_read_input_tokens": 4, "output_tokens": 2}
    streamed = [{"type": "stream_event", "event": each} for each in deltas]
    return [*streamed, {"type": "result", "result": text, "usage": usage}]


def codex(text):
    usage = {"input_tokens": 10, "cached_input_tokens": 4, "output_tokens": 2}
    item = {"type": "agent_message", "text": text}
    return [{"type": "item.completed", "item": item}, {"type": "turn.completed", "usage": usage}]


@pytest.fixture
def play(tmp_path, configure):
    """Returns a function that gives what the stand-in was started with."""

    def prepare(name, events):
        script = tmp_path / "stand_in.py"
        script.write_text(STAND_IN, encoding="utf-8")
        (tmp_path / "events.json").write_text(json.dumps(events), encoding="utf-8")
        launcher = tmp_path / (f"{name}.cmd" if sys.platform == "win32" else name)
        # cmd reads its files in the console's code page, which may lack the folder's letters.
        target = f"%~dp0{script.name}" if sys.platform == "win32" else script
        command = f'"{sys.executable}" "{target}"'
        text = f"@{command} %*" if sys.platform == "win32" else f'#!/bin/sh\n{command} "$@"'
        launcher.write_text(text + "\n", encoding="utf-8")
        launcher.chmod(0o755)
        configure(provider=f"{name}-cli", model="m", **{f"{name}_cli_path": str(launcher)})
        return lambda: json.loads((tmp_path / "seen.json").read_bytes())

    return prepare


@pytest.mark.parametrize(
    ("events", "confining"), [(claude, "--tools  --strict-mcp-config"), (codex, "read-only")]
)
def test_tools_are_called_through_the_text(play, ask, events, confining):
    seen = play(events.__name__, events(TEXT))
    earlier = Message("assistant", calls=(ToolCall("1", "read", "{}"),))
    result = Message("tool", "한글 @/etc/passwd me@example.org", call_id="1")
    reply = ask("Go.", earlier, result, tools=(ToolSpec("read", "Reads a file.", {}),))
    assert (reply.message.text, reply.usage) == ("If a < b.", Usage(10, 2, 4))
    assert [(c.name, c.arguments) for c in reply.message.calls] == [("read", '{"path": "a.c"}')]
    assert "".join(ask.streamed("text")) == "If a < b.\n"
    assert confining in " ".join(seen()["arguments"])
    assert "Reads a file." in json.dumps(seen())
    assert ("@/etc" in seen()["input"], "me@example" in seen()["input"]) == (False, True)


def test_a_malformed_call_keeps_its_name(play, ask):
    play("codex", codex('<tool_call>{"name": "read", "arguments": {oops}}</tool_call>'))
    (call,) = ask().message.calls
    assert (call.name, "oops" in call.arguments) == ("read", True)


@pytest.mark.parametrize(
    ("name", "event", "kind", "words"),
    [
        ("claude", {"type": "result", "is_error": True, "result": "Run /login"}, "auth", "login"),
        (
            "codex",
            {"type": "turn.failed", "error": {"message": "usage limit"}},
            "rate_limit",
            "lim",
        ),
        ("codex", "die", "request", "exit status 1: unknown option"),
    ],
)
def test_failures(play, ask, name, event, kind, words):
    play(name, [event])
    with pytest.raises(ModelError, match=words) as raised:
        ask()
    assert raised.value.kind == kind


def test_cancel_ends_the_program_and_its_children(project, play):
    seen = play("claude", [claude("Once")[0], "hang"])
    cancel = threading.Event()
    prompt = Prompt((Message("user", "hello"),))
    with pytest.raises(ModelError, match="cancelled"):
        project.app().model().complete(prompt, lambda delta: cancel.set(), cancel)
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(seen()["pid"])
        psutil.wait_procs([process], 2)
        assert process.status() == psutil.STATUS_ZOMBIE


@pytest.mark.limit
def test_a_program_that_prints_too_much(play, ask, monkeypatch):
    monkeypatch.setattr(failures, "LARGEST_REPLY_BYTES", 100)
    play("claude", claude("x" * 100))
    with pytest.raises(ModelError, match="larger than"):
        ask()


def test_a_missing_program_is_named(project, configure):
    configure(provider="codex-cli", codex_cli_path="no-such-codex")
    assert "no-such-codex is not installed" in project.run("model", "test").err
