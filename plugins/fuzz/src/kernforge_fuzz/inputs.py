"""The input that the shim reads: a row of calls, laid out as `kf_call` in `shim/host.h`."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from typing import Any, NamedTuple

MAX_CALLS = 8
MAX_DATA = 4096
# A mapped user address that is neither of a request's own buffers.
SPARE_USER_ADDRESS = 0x30000000
KERNEL_ADDRESS = 0xFFFF800000001000
DEVICE_CONTROL = 14
CLEANUP = 18
# `kf_door`: a call to another entry point than the target's. The first two add a major function.
REQUEST, OPERATION = 0x80, 0xC0
MESSAGE, DISCONNECT, PROCESS, THREAD, IMAGE, OPEN_HANDLE, REGISTRY = range(0xE0, 0xE7)
OTHER_PROCESS = 0x2000

_HEADER = struct.Struct("<IIIBBBBIHH")
_POINTERS = ("valid", "null", "at the end of a page", "misaligned", "kernel", "unmapped")
_MAJORS = {0: "create", 2: "close", 3: "read", 4: "write", 6: "set information", 18: "cleanup"}
_REQUESTS = {
    **_MAJORS,
    **{REQUEST + major: name for major, name in _MAJORS.items()},
    **{OPERATION + major: f"filtered {name}" for major, name in _MAJORS.items()},
    MESSAGE: "port message",
    DISCONNECT: "port disconnect",
    PROCESS: "process callback",
    THREAD: "thread callback",
    IMAGE: "image callback",
    OPEN_HANDLE: "handle callback",
    REGISTRY: "registry callback",
}


class Call(NamedTuple):
    code: int = 0
    input_length: int = 0
    output_length: int = 0
    major: int = DEVICE_CONTROL
    pointers: int = 0
    race: int = 0
    failure: int = 0
    choices: int = 0
    repeat: int = 0
    data: bytes = b""

    def described(self) -> dict[str, Any]:
        """For people and JSON: only what differs from a plain call."""
        kinds = [self.pointers & 15, self.pointers >> 4]
        named = [_POINTERS[kind] if 0 < kind < len(_POINTERS) else "" for kind in kinds]
        extras = {
            "request": _REQUESTS.get(self.major, ""),
            "code": self.code and f"{self.code:#x}",
            "data": self.data.hex(" "),
            "input_pointer": named[0],
            "output_pointer": named[1],
            "user_memory_changes": 0 < self.race <= 16,
            "failing_routine": self.failure,
            "times": 0 < self.repeat < 64 and self.repeat + 1,
        }
        lengths = {"input_length": self.input_length, "output_length": self.output_length}
        return {key: value for key, value in extras.items() if value} | lengths


def encode(calls: Iterable[Call]) -> bytes:
    return b"".join(_HEADER.pack(*call[:-1], len(call.data)) + call.data for call in calls)


def decode(data: bytes) -> list[Call]:
    """Any bytes are an input: what does not fill a header is ignored."""
    calls: list[Call] = []
    position = 0
    while len(calls) < MAX_CALLS and position + _HEADER.size <= len(data):
        *fields, size = _HEADER.unpack_from(data, position)
        position += _HEADER.size
        calls.append(Call._make([*fields, data[position : position + size]]))
        position += size
    return calls
