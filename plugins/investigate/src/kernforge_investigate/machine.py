"""The one door to the machine: its registry, its APIs and its own programs."""

from __future__ import annotations

import contextlib
import json
import os
import platform
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from kernforge.files import decode
from kernforge_investigate import winapi
from kernforge_investigate.model import Unavailable

PROGRAM_SECONDS = 60

_POWERSHELL = r"WindowsPowerShell\v1.0\powershell.exe"
# A failure is printed as plain text, which PowerShell's own error stream is not.
_SCRIPT = (
    "$ErrorActionPreference = 'Stop'; $ProgressPreference = 'SilentlyContinue';"
    " [Console]::OutputEncoding = [Text.Encoding]::UTF8;"
    " try { ConvertTo-Json -Compress -Depth 3 -InputObject @(%s) }"
    " catch { [Console]::Out.WriteLine($_.Exception.Message); exit 1 }"
)


class Machine:
    services = staticmethod(winapi.services)
    processes = staticmethod(winapi.processes)
    kernel_modules = staticmethod(winapi.kernel_modules)
    code_integrity_options = staticmethod(winapi.code_integrity_options)
    registered_trace_guids = staticmethod(winapi.registered_trace_guids)

    def identity(self) -> tuple[str, str]:
        """The host's name and its operating system."""
        build = platform.version() if sys.platform == "win32" else platform.release()
        return platform.node(), f"{platform.system()} {build}"

    def windows_folder(self) -> Path:
        if sys.platform != "win32":
            raise Unavailable("this is not Windows")
        return Path(os.environ.get("SYSTEMROOT", r"C:\Windows"))

    def values(self, key: str) -> dict[str, Any]:
        """The values of a key under HKEY_LOCAL_MACHINE, by lower-case name."""
        with _opened(key) as (winreg, handle):
            found = (winreg.EnumValue(handle, n) for n in range(winreg.QueryInfoKey(handle)[1]))
            return {name.lower(): value for name, value, _ in found}

    def subkeys(self, key: str) -> list[str]:
        with _opened(key) as (winreg, handle):
            return [winreg.EnumKey(handle, n) for n in range(winreg.QueryInfoKey(handle)[0])]

    def program(self, name: str) -> Path:
        """Only from System32: Windows would look first in the workspace, perhaps a stranger's."""
        return self.windows_folder() / "System32" / name

    def run(self, name: str, arguments: Sequence[str], **variables: str) -> str:
        path = self.program(name)
        # PowerShell 7's module path stops Windows PowerShell from loading its own modules.
        inherited = {k: v for k, v in os.environ.items() if k.upper() != "PSMODULEPATH"}
        try:
            done = subprocess.run(
                [path, *arguments],
                input=b"",
                capture_output=True,
                timeout=PROGRAM_SECONDS,
                cwd=path.parent,
                env=inherited | variables,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            printed = decode(done.stdout).strip() or decode(done.stderr).strip()
        except FileNotFoundError:
            raise Unavailable(f"{path.name} is not installed") from None
        except subprocess.TimeoutExpired:
            raise Unavailable(f"{path.name} did not end within {PROGRAM_SECONDS} s") from None
        except ValueError:
            raise Unavailable(f"{path.name} did not print text") from None
        if done.returncode:
            cause = " ".join(printed.split())[:200] or f"exit status {done.returncode}"
            raise Unavailable(f"{path.name} failed: {cause}")
        if not done.stdout.strip():
            raise Unavailable(f"{path.name} printed nothing")
        return printed

    def powershell(self, pipeline: str, **variables: str) -> list[dict[str, Any]]:
        """The objects that a pipeline gives. Users' text goes in `variables`, never in it."""
        arguments = ("-NoProfile", "-NonInteractive", "-Command", _SCRIPT % pipeline)
        printed = self.run(_POWERSHELL, arguments, **variables)
        try:
            objects = json.loads(printed.rpartition("\n")[2])  # warnings come first
        except ValueError:
            objects = None
        if not isinstance(objects, list) or not all(isinstance(one, dict) for one in objects):
            raise Unavailable(f"PowerShell answered {printed[:200]}")
        if not objects:
            raise Unavailable("PowerShell found nothing")
        return objects


@contextlib.contextmanager
def _opened(key: str) -> Iterator[tuple[Any, Any]]:
    if sys.platform != "win32":
        raise Unavailable("this is not Windows")
    else:
        import winreg

        access = winreg.KEY_READ | winreg.KEY_WOW64_64KEY
        try:
            with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, key, 0, access) as handle:
                yield winreg, handle
        except FileNotFoundError:
            raise Unavailable(f"there is no registry key HKLM\\{key}") from None
