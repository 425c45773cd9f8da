"""Standard input and output for the SDK's transport.

Its own streams read a line of any length, and cross to another thread three times in each call,
which takes longer than most corpus tools do.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import sys
import threading
from collections.abc import Iterator
from typing import BinaryIO

from mcp import types
from mcp.os.win32.utilities import rebind_std_handle_to_fd

from kernforge import KernforgeError
from kernforge.files import MAX_TEXT_BYTES
from kernforge.serial import parse_json

LAST_REPLY_SECONDS = 10

_REPLY = '{"jsonrpc":"2.0","id":'
_TOO_LARGE = {
    "jsonrpc": "2.0",
    "id": None,
    "error": {
        "code": types.INVALID_REQUEST,
        "message": f"a request may have at most {MAX_TEXT_BYTES >> 20} MiB",
    },
}


class Pipes:
    """Iterate for requests, and `write` the replies."""

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._loop = asyncio.get_running_loop()
        self._lines: asyncio.Queue[str | None] = asyncio.Queue()
        self._outgoing = outgoing
        self._unanswered = 0
        threading.Thread(target=self._read, args=(incoming,), daemon=True).start()

    def __aiter__(self) -> Pipes:
        return self

    async def __anext__(self) -> str:
        line = await self._lines.get()
        if line is None:
            await self._last_replies()
            raise StopAsyncIteration
        self._unanswered += _replies_due(line)
        return line

    async def write(self, text: str) -> None:
        self._send(text)
        if text.startswith(_REPLY):
            self._unanswered = max(self._unanswered - 1, 0)

    async def flush(self) -> None:
        """`write` has done it."""

    async def _last_replies(self) -> None:
        """A script closes its input before it reads. The SDK would drop its calls at once."""
        end = self._loop.time() + LAST_REPLY_SECONDS
        while self._unanswered > 0 and self._loop.time() < end:
            await asyncio.sleep(0.02)

    def _send(self, text: str) -> None:
        self._outgoing.write(text.encode())
        self._outgoing.flush()

    def _read(self, incoming: BinaryIO) -> None:
        in_loop = self._loop.call_soon_threadsafe
        with contextlib.suppress(RuntimeError):  # the loop ended first
            for line in _bounded_lines(incoming):
                if line is None:
                    in_loop(self._send, json.dumps(_TOO_LARGE) + "\n")
                else:
                    in_loop(self._lines.put_nowait, line.decode("utf-8-sig", "replace"))
            in_loop(self._lines.put_nowait, None)


def _replies_due(line: str) -> int:
    try:
        message = parse_json(line, "a message")
        return -1 if message["method"] == "notifications/cancelled" else int("id" in message)
    except (KernforgeError, KeyError, TypeError):
        return 0


def _bounded_lines(file: BinaryIO) -> Iterator[bytes | None]:
    """None stands for a line that is too long."""
    with contextlib.suppress(OSError):  # the client has gone
        while line := file.readline(MAX_TEXT_BYTES + 1):
            yield line if len(line) <= MAX_TEXT_BYTES else None
            while line and not line.endswith(b"\n"):
                line = file.readline(1 << 20)


@contextlib.contextmanager
def standard_pipes() -> Iterator[Pipes]:
    """Meanwhile a tool or its child reads nothing, and what it prints goes to standard error."""
    nothing = os.open(os.devnull, os.O_RDWR)  # which is also descriptor 2, if that was closed
    with _taken(0, nothing) as incoming, _taken(1, 2) as outgoing:
        yield Pipes(
            os.fdopen(incoming, "rb", closefd=False), os.fdopen(outgoing, "wb", closefd=False)
        )


@contextlib.contextmanager
def _taken(descriptor: int, stand_in: int) -> Iterator[int]:
    """A private copy of a standard descriptor. It stays open, since a thread may be reading it."""
    private = os.dup(descriptor)
    _redirect(descriptor, stand_in)
    try:
        yield private
    finally:
        sys.stdout.flush()
        _redirect(descriptor, private)


def _redirect(descriptor: int, to: int) -> None:
    os.dup2(to, descriptor)
    rebind_std_handle_to_fd(descriptor)
