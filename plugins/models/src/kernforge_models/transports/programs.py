"""Another agent's command line as a plain model.

It runs in an empty folder, with no shell and no way to write. Our tools are described in the prompt
and called in the reply's text, so that every call still passes Kernforge's permissions.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import re
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import psutil

from kernforge.chat import Delta, Message, ModelError, Prompt, Reply, ToolCall, Usage
from kernforge.programs import find_program
from kernforge_models import failures
from kernforge_models.providers import Emit, Route

_OPENING = "<tool_call>"
_CALL = re.compile(rf"^{_OPENING}(.*?)</tool_call>[ \t]*$", re.DOTALL | re.MULTILINE)
_PROTOCOL = f"""\
The input is a conversation, one JSON message a line. Write the assistant's next message as plain \
text. To call one of the tools below, end the message with a line like this for each call, then \
stop; the results come in the next input.
{_OPENING}{{"name": "NAME", "arguments": {{}}}}</tool_call>
Tools:
"""
_LONGEST_LINE_BYTES = 32 << 20
_COMPLAINT_BYTES = 400


def instructions(prompt: Prompt) -> str:
    tools = (
        json.dumps({"name": each.name, "about": each.description, "arguments": dict(each.schema)})
        for each in prompt.tools
    )
    protocol = _PROTOCOL + ("\n".join(tools) or "none")
    return f"{prompt.system}\n\n{protocol}".strip()


def conversation(prompt: Prompt) -> str:
    lines = []
    for message in prompt.messages:
        calls = [
            {"id": call.id, "name": call.name, "arguments": json.loads(call.arguments)}
            for call in message.calls
        ]
        fields = {"role": message.role, "id": message.call_id, "text": message.text, "calls": calls}
        lines.append(json.dumps({k: v for k, v in fields.items() if v}, ensure_ascii=False))
    # Claude Code would attach the file that an "@path" in somebody's source names.
    return re.sub(r"(?<!\w)@", r"\\u0040", "\n".join(lines))


def model_arguments(route: Route) -> list[str]:
    # On Windows these programs are batch files, so cmd.exe reads their arguments.
    if not re.fullmatch(r"\w[\w.:/@\[\]-]*", route.model):
        raise ModelError("request", f"{route.model!r} is not a model's name")
    return [] if route.model == "default" else ["--model", route.model]


class Speech:
    """Passes on a reply's text as it comes, up to its tool calls."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._held = ""

    def add(self, piece: str) -> None:
        text = self._held + piece
        start = text.find(_OPENING)
        if start < 0:
            tail = text.rfind("<")
            start = tail if tail >= 0 and _OPENING.startswith(text[tail:]) else len(text)
        if start:
            self._emit(Delta("text", text[:start]))
        self._held = text[start:]

    def reply(self, route: Route, text: str, usage: Usage) -> Reply:
        calls = tuple(_call(match) for match in _CALL.findall(text))
        if rest := _CALL.sub("", self._held).strip():
            self._emit(Delta("text", rest))
        for call in calls:
            self._emit(Delta("tool_call", call.name))
        message = Message("assistant", _CALL.sub("", text).strip(), calls)
        return Reply(message, route.name, "tool_calls" if calls else "end", usage)


def _call(text: str) -> ToolCall:
    id = f"call_{uuid.uuid4().hex[:12]}"
    try:
        data = json.loads(text)
        return ToolCall(id, str(data["name"]), json.dumps(data.get("arguments", {})))
    except (ValueError, LookupError, TypeError, RecursionError):
        name = re.search(r'"name"\s*:\s*"([\w-]+)"', text)
        return ToolCall(id, name[1] if name else "unknown", text)


async def run(
    route: Route,
    arguments: Sequence[str],
    folder: str,
    text: str,
    take: Callable[[dict[str, Any]], None],
) -> str:
    """Give `take` each JSON line of the output. Returns what else the program said."""
    pipe = asyncio.subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(
            located(route.command[0]),
            *arguments,
            cwd=folder,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            limit=_LONGEST_LINE_BYTES,
        )
    except OSError as error:
        raise ModelError("request", f"cannot start {route.command[0]}: {error}") from None
    assert process.stdin and process.stdout and process.stderr
    complaints = asyncio.ensure_future(_last_words(process.stderr))
    try:
        process.stdin.write(text.encode())
        process.stdin.close()
        size = 0
        while line := await _line(process.stdout):
            failures.check_size(size := size + len(line))
            if line.startswith(b"{"):
                take(json.loads(line))
        said = await complaints
        return f"exit status {await process.wait()}: {said}".rstrip(": ")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise failures.malformed(error) from None
    finally:
        await _end(process)


async def _line(stream: asyncio.StreamReader) -> bytes:
    try:
        return await stream.readline()
    except ValueError:
        most = _LONGEST_LINE_BYTES >> 20
        raise ModelError("stream", f"a line of the reply is longer than {most} MiB") from None


async def _last_words(stream: asyncio.StreamReader) -> str:
    end = b""
    while piece := await stream.read(1 << 16):
        end = (end + piece)[-_COMPLAINT_BYTES:]
    return end.decode(errors="replace").strip()


def located(program: str) -> str:
    path = Path(program).expanduser()
    if found := str(path) if path.is_absolute() and path.is_file() else find_program(program):
        return found
    raise ModelError("request", f"{program} is not installed, or not on PATH")


async def _end(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        with contextlib.suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            for each in (*parent.children(recursive=True), parent):
                with contextlib.suppress(psutil.Error):
                    each.kill()
    await process.wait()
