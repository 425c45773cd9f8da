"""The Windows API calls behind the probes. Every one only reads."""

from __future__ import annotations

import ctypes
import sys
import uuid
from collections.abc import Callable
from ctypes import Structure, byref, c_size_t, c_ulong, c_void_p, c_wchar_p, sizeof
from typing import Any

from kernforge_investigate.model import Unavailable

_LOAD_LIBRARY_SEARCH_SYSTEM32 = 0x800
_SC_MANAGER_ENUMERATE_SERVICE = 4
_SERVICE_STATE_ALL = 3
_ERROR_MORE_DATA = 234
_TH32CS_SNAPPROCESS = 2
_SYSTEM_MODULE_INFORMATION = 11
_SYSTEM_CODE_INTEGRITY_INFORMATION = 103
_TRACE_GUID_QUERY_LIST = 0


class _Service(Structure):  # ENUM_SERVICE_STATUS_PROCESSW
    _fields_ = (
        ("name", c_wchar_p),
        ("display_name", c_wchar_p),
        ("type", c_ulong),
        ("state", c_ulong),
        ("rest", c_ulong * 7),
    )


class _Process(Structure):  # PROCESSENTRY32W
    _fields_ = (
        ("size", c_ulong),
        ("usage", c_ulong),
        ("id", c_ulong),
        ("heap", c_size_t),
        ("rest", c_ulong * 5),
        ("name", ctypes.c_wchar * 260),
    )


class _Module(Structure):  # RTL_PROCESS_MODULE_INFORMATION; its addresses are never read
    _fields_ = (
        ("addresses", c_void_p * 3),
        ("size", c_ulong),
        ("rest", c_ulong * 3),
        ("path", ctypes.c_char * 256),
    )


def _function(library: str, name: str, result: Any = ctypes.c_int) -> Callable[..., Any]:
    if sys.platform != "win32":
        raise Unavailable("this is not Windows")
    loaded = ctypes.WinDLL(library, use_last_error=True, winmode=_LOAD_LIBRARY_SEARCH_SYSTEM32)
    if not hasattr(loaded, name):
        raise Unavailable(f"{library}.dll has no {name}")
    function = loaded[name]
    function.restype = result
    return function


def _last_error() -> int:
    if sys.platform == "win32":
        return ctypes.get_last_error()
    return 0


def _failed(call: str, code: int) -> Unavailable:
    shown = f"0x{code & 0xFFFFFFFF:08X}" if code < 0 else str(code)
    return Unavailable(f"{call} failed with error {shown}")


def services(types: int) -> dict[str, int]:
    """The state of each service of these types."""
    manager = _function("advapi32", "OpenSCManagerW", c_void_p)
    handle = c_void_p(manager(None, None, _SC_MANAGER_ENUMERATE_SERVICE))
    if not handle:
        raise _failed("OpenSCManager", _last_error())
    enumerate_services = _function("advapi32", "EnumServicesStatusExW")
    buffer = ctypes.create_string_buffer(255 << 10)  # the call takes 256 KiB at most
    needed, count, resume = c_ulong(), c_ulong(), c_ulong()
    outputs = (buffer, len(buffer), byref(needed), byref(count), byref(resume))
    states: dict[str, int] = {}
    try:
        while True:
            done = enumerate_services(handle, 0, types, _SERVICE_STATE_ALL, *outputs, None)
            if not done and (_last_error() != _ERROR_MORE_DATA or not count.value):
                raise _failed("EnumServicesStatusEx", _last_error())
            states |= {one.name: one.state for one in (_Service * count.value).from_buffer(buffer)}
            if done:
                return states
    finally:
        _function("advapi32", "CloseServiceHandle")(handle)


def processes() -> list[tuple[str, int]]:
    """Names and ids. No process is opened, so protected ones are listed and none is disturbed."""
    take = _function("kernel32", "CreateToolhelp32Snapshot", c_void_p)
    handle = c_void_p(take(_TH32CS_SNAPPROCESS, 0))
    if handle.value == c_void_p(-1).value:
        raise _failed("CreateToolhelp32Snapshot", _last_error())
    step, following = (_function("kernel32", f"Process32{name}W") for name in ("First", "Next"))
    entry, found = _Process(size=sizeof(_Process)), []
    try:
        while step(handle, byref(entry)):
            found.append((entry.name, entry.id))
            step = following
    finally:
        _function("kernel32", "CloseHandle")(handle)
    return found


def _filled(call: str, fill: Callable[[Any, int, Any], int]) -> bytes:
    """Calls with a larger buffer for as long as the answer outgrows it."""
    size, needed = 1 << 16, c_ulong()
    while True:
        buffer = ctypes.create_string_buffer(size)
        if not (status := fill(buffer, size, byref(needed))):
            return buffer.raw[: needed.value]
        if needed.value <= size:
            raise _failed(call, status)
        size = needed.value + 4096


def kernel_modules() -> dict[str, int]:
    """The size of each loaded image, by its path."""
    query = _function("ntdll", "NtQuerySystemInformation")
    data = _filled("NtQuerySystemInformation", lambda *out: query(_SYSTEM_MODULE_INFORMATION, *out))
    count = int.from_bytes(data[:4], "little")
    entries = data[sizeof(c_void_p) :].ljust(count * sizeof(_Module), b"\0")
    modules = (_Module * count).from_buffer_copy(entries)
    return {one.path.decode("mbcs", "replace"): one.size for one in modules if one.path}


def code_integrity_options() -> int:
    information = (c_ulong * 2)(8, 0)
    query = _function("ntdll", "NtQuerySystemInformation")
    if status := query(_SYSTEM_CODE_INTEGRITY_INFORMATION, information, 8, None):
        raise _failed("NtQuerySystemInformation", status)
    return int(information[1])


def registered_trace_guids() -> list[str]:
    query = _function("advapi32", "EnumerateTraceGuidsEx")
    data = _filled(
        "EnumerateTraceGuidsEx", lambda *out: query(_TRACE_GUID_QUERY_LIST, None, 0, *out)
    )
    return [str(uuid.UUID(bytes_le=data[at : at + 16])) for at in range(0, len(data), 16)]
