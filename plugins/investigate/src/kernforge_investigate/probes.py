"""What a snapshot reads. Names and values are ours or Windows' own constants, never localised."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import Any

from kernforge_investigate.machine import Machine
from kernforge_investigate.model import Items, Scene, Unavailable

_CONTROL = r"SYSTEM\CurrentControlSet\Control"
_SERVICES = r"SYSTEM\CurrentControlSet\Services"
_EVENTS = r"SOFTWARE\Microsoft\Windows\CurrentVersion\WINEVT"
_DRIVER_TYPES, _PROGRAM_TYPES = 0x0B, 0x30
_STATES = dict(
    enumerate(("stopped", "starting", "stopping", "running", "resuming", "pausing", "paused"), 1)
)
_STARTS = dict(enumerate(("boot", "system", "automatic", "demand", "disabled")))
_DUMPS = {0: "none", 1: "complete", 2: "kernel", 3: "small", 7: "automatic"}
_INTEGRITY_FLAGS = {"enabled": 0x1, "test_signing": 0x2, "debug_mode": 0x80, "hvci": 0x400}
_GUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_FILTER_ROW = re.compile(r"(\S.*?) +(?:(\d+) +)??(?:(\d+(?:\.\d+)?) +)?(\d+|<[^>]+>)")
_SEARCH_DEPTH = 6


def _word(value: object) -> str:
    return "enabled" if value else "disabled"


def _values(machine: Machine, key: str) -> dict[str, Any]:
    """For one entry of a list: a key that is locked or gone must not hide the others."""
    with contextlib.suppress(Unavailable, OSError):
        return machine.values(key)
    return {}


def _some(items: Items, what: str) -> Items:
    if not items:
        raise Unavailable(f"no {what} were listed")
    return items


def _services(machine: Machine, types: int) -> Items:
    items = {}
    for name, state in machine.services(types).items():
        values = _values(machine, rf"{_SERVICES}\{name}")
        image = str(values.get("imagepath", ""))
        program = re.match(r'"([^"]*)"|(.*?\.exe)\b', image, re.IGNORECASE)
        items[name] = {
            "state": _STATES.get(state, str(state)),
            "start": _STARTS.get(values.get("start", -1), ""),
            # A service's arguments may hold a secret.
            "image": (program[1] or program[2] or "") if program else image,
        }
    return _some(items, "services")


def drivers(scene: Scene) -> Items:
    return _services(scene.machine, _DRIVER_TYPES)


def services(scene: Scene) -> Items:
    return _services(scene.machine, _PROGRAM_TYPES)


def modules(scene: Scene) -> Items:
    loaded = scene.machine.kernel_modules().items()
    items = {PureWindowsPath(path).name: {"path": path, "size": str(size)} for path, size in loaded}
    return _some(items, "kernel modules")


def filters(scene: Scene) -> Items:
    """The table under the row of dashes, so its headings may be in any language."""
    table = re.split(r"(?m)^-{5,}[- ]*$", scene.machine.run("fltmc.exe", ["filters"]), maxsplit=1)
    rows = (_FILTER_ROW.fullmatch(line.strip()) for line in "".join(table[1:]).splitlines())
    items = {
        row[1]: {
            "instances": row[2] or "",
            "altitude": row[3] or "",
            "frame": row[4] if row[4].isdigit() else "legacy",
        }
        for row in rows
        if row
    }
    return _some(items, "filters")


def verifier(scene: Scene) -> Items:
    values = scene.machine.values(rf"{_CONTROL}\Session Manager\Memory Management")
    level = values.get("verifydriverlevel", 0)
    flags = f"0x{level:08x}" if isinstance(level, int) else str(level)
    return {"settings": {"drivers": str(values.get("verifydrivers", "")), "flags": flags}}


def crash_dumps(scene: Scene) -> Items:
    kind = scene.machine.values(rf"{_CONTROL}\CrashControl").get("crashdumpenabled")
    if kind not in _DUMPS:
        raise Unavailable("CrashDumpEnabled has no known value")
    return {"settings": {"kind": _DUMPS[kind]}}


def named(items: Items, target: str) -> str | None:
    """The entry that a target means: by its own name or its image's, with or without a suffix."""
    path = PureWindowsPath(target.lower())
    wanted = {path.name, re.sub(r"\.(sys|exe|inf|cat|dll)$", "", path.name)}

    def names(name: str) -> set[str]:
        image = PureWindowsPath(items[name].get("image", "").lower())
        return {name.lower(), re.sub(r"\.(sys|exe)$", "", name.lower()), image.name, image.stem}

    matching = [name for name in items if (wanted - {""}) & names(name)]
    return min(matching, key=lambda name: items[name].get("state") != "running", default=None)


def _described(path: Path) -> Items:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return {"file": {"path": str(path), "size": str(path.stat().st_size), "sha256": digest}}


def built_file(scene: Scene) -> Items:
    """The target if it is a path, else the newest file of that name in the workspace."""
    target = scene.snapshot.target
    if (scene.folder / target).is_file():
        return _described(scene.folder / target)
    wanted = (target.lower(), f"{target.lower()}.sys")
    found = []
    for folder, folders, files in os.walk(scene.folder):
        deep = len(Path(folder).relative_to(scene.folder).parts) >= _SEARCH_DEPTH
        folders[:] = [] if deep else [name for name in folders if not name.startswith(".")]
        found += [Path(folder, name) for name in files if name.lower() in wanted]
    if not (found := [path for path in found if path.is_file()]):
        raise Unavailable(f"the workspace has no file named {target}")
    return _described(max(found, key=lambda path: path.stat().st_mtime))


def installed_file(scene: Scene) -> Items:
    """No item means that the service names a file that is gone."""
    listed = scene.snapshot.items("drivers")
    if (name := named(listed, scene.snapshot.target)) is None:
        raise Unavailable("no driver service has that name")
    image = listed[name]["image"] or rf"System32\drivers\{name}.sys"
    image = re.sub(r"(?i)^(\\\?\?\\|\\SystemRoot\\|%SystemRoot%\\)", "", image)
    if image.startswith("\\") or image.upper().startswith("UNC\\"):
        raise Unavailable(f"{image} is not a path on a local drive")
    path = scene.machine.windows_folder() / image.replace("\\", "/")
    return _described(path) if path.exists() else {}


def signature(scene: Scene) -> Items:
    if not (installed := scene.snapshot.items("installed-file")):
        raise Unavailable("the installed file is missing")
    [found, *_] = scene.machine.powershell(
        "Get-AuthenticodeSignature -LiteralPath $env:PROBED_FILE | ForEach-Object {"
        " @{ status = [string]$_.Status; signer = [string]$_.SignerCertificate.Subject } }",
        PROBED_FILE=installed["file"]["path"],
    )
    return {"file": {key: str(found.get(key, "")) for key in ("status", "signer")}}


def processes(scene: Scene) -> Items:
    ids = defaultdict(list)
    for name, id in sorted(scene.machine.processes()):
        ids[name].append(str(id))
    items = {name: {"count": str(len(own)), "ids": " ".join(own)} for name, own in ids.items()}
    return _some(items, "processes")


def providers(scene: Scene) -> Items:
    """Rows are known by their GUID, so the headings may be in any language."""
    printed = scene.machine.run("logman.exe", ["query", "providers"])
    rows = re.findall(rf"(?m)^(\S.*?) *\{{({_GUID})\}} *$", printed)
    return _some({guid.lower(): {"name": name} for name, guid in rows}, "providers")


def publishers(scene: Scene) -> Items:
    items = {}
    for key in scene.machine.subkeys(rf"{_EVENTS}\Publishers"):
        values = _values(scene.machine, rf"{_EVENTS}\Publishers\{key}")
        items[key.strip("{}").lower()] = {
            "name": str(values.get("", "")),
            "resource": str(values.get("resourcefilename", "")),
        }
    return _some(items, "publishers")


def live_providers(scene: Scene) -> Items:
    return _some({guid: {} for guid in scene.machine.registered_trace_guids()}, "providers")


def channels(scene: Scene) -> Items:
    items = {}
    for name in scene.machine.subkeys(rf"{_EVENTS}\Channels"):
        values = _values(scene.machine, rf"{_EVENTS}\Channels\{name}")
        items[name] = {
            "state": _word(values["enabled"]) if "enabled" in values else "",
            "publisher": str(values.get("owningpublisher", "")).strip("{}").lower(),
        }
    return _some(items, "channels")


def trace_sessions(scene: Scene) -> Items:
    found = scene.machine.powershell(
        "Get-EtwTraceSession -Name * | Select-Object Name, LocalFilePath"
    )
    return {str(one.get("Name")): {"file": str(one.get("LocalFilePath") or "")} for one in found}


def secure_boot(scene: Scene) -> Items:
    state = scene.machine.values(rf"{_CONTROL}\SecureBoot\State").get("uefisecurebootenabled")
    if not isinstance(state, int):
        raise Unavailable("the firmware reports no Secure Boot state")
    return {"state": {"secure_boot": _word(state)}}


def code_integrity(scene: Scene) -> Items:
    options = scene.machine.code_integrity_options()
    return {"state": {name: _word(options & flag) for name, flag in _INTEGRITY_FLAGS.items()}}


def device_guard(scene: Scene) -> Items:
    [found, *_] = scene.machine.powershell(
        r"Get-CimInstance -Namespace root\Microsoft\Windows\DeviceGuard"
        " -ClassName Win32_DeviceGuard | ForEach-Object { @{"
        " vbs = $_.VirtualizationBasedSecurityStatus; running = @($_.SecurityServicesRunning) } }"
    )
    status, running = found.get("vbs"), found.get("running")
    if not isinstance(status, int) or not isinstance(running, list):
        raise Unavailable("Win32_DeviceGuard has no status")
    # Status 1 is configured but not running, and service 2 is memory integrity.
    return {"state": {"vbs": _word(status == 2), "hvci": _word(2 in running)}}


def tpm(scene: Scene) -> Items:
    [found, *_] = scene.machine.powershell("Get-Tpm | Select-Object TpmPresent, TpmReady")
    if not isinstance(found.get("TpmReady"), bool):  # it answers with a sentence, and no error
        raise Unavailable("Get-Tpm needs an administrator")
    return {"state": {"present": _word(found.get("TpmPresent")), "ready": _word(found["TpmReady"])}}
