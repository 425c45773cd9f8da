"""Writes a new driver project, and says what to do with it next."""

from __future__ import annotations

import re
import shutil
import uuid
from collections import defaultdict
from datetime import date
from pathlib import Path

from attrs import frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.contracts import argument
from kernforge.files import write_atomic
from kernforge.serial import write_json
from kernforge_driver_poc.kinds import KINDS, KindName

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,39}")
_DOS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d|pipe|unc|global|mailslot|[a-z]", re.I)
# Installing the INF under one of these names would replace a part of Windows.
_INBOX_DRIVER = re.compile(
    r"acpi|afd|beep|cdrom|cng|disk|fastfat|fltmgr|http|ksecdd|mountmgr|msfs|mup|ndis|netio|npfs"
    r"|ntfs|null|partmgr|pci|refs|serial|storport|tcpip|tpm|volmgr|volume|wdf01000|wdfilter",
    re.I,
)


@frozen
class CreateRequest:
    """The project goes into a new folder `name` inside `directory`."""

    name: str = argument(help="The driver's name: letters, digits, _ and -.")
    type: KindName = argument("wdm", "The kind of driver.")
    directory: str = argument(".", "The folder to make it in.", path=True)


@frozen
class Created:
    name: str
    type: KindName
    summary: str
    folder: str
    files: tuple[str, ...]
    fuzz_focus: tuple[str, ...]
    next_steps: tuple[str, ...]


def create(app: App, request: CreateRequest) -> Created:
    _check_name(request.name)
    folder = app.workspace.resolve(request.directory) / request.name
    files = _render(request.name, request.type)
    seed = app.workspace.writable_state() / "security" / "workflow_seed.json"
    kind = KINDS[request.type]
    created = Created(
        request.name,
        request.type,
        kind.summary,
        app.workspace.relative(folder),
        tuple(files),
        kind.fuzz_focus,
        _next_steps(app, folder, kind.target),
    )
    _claim(folder)
    try:
        for name, text in files.items():
            write_atomic(folder / name, text)
        write_json(seed, created)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)  # half a project would block the next try
        raise
    return created


def _check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise KernforgeError(
            f"{name!r:.60} cannot name a driver: start with a letter, and use at most 40 ASCII"
            " letters, digits, _ and -"
        )
    if _DOS_DEVICE.fullmatch(name) or _INBOX_DRIVER.fullmatch(name):
        raise KernforgeError(f"Windows has a device or driver called {name}: choose another name")


def _claim(folder: Path) -> None:
    """Make the folder. A name in other letter case counts as taken, as it would on Windows."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        for other in folder.parent.iterdir():
            if other.name.lower() == folder.name.lower():
                raise KernforgeError(f"{other} already exists: choose another name, or use --dir")
        folder.mkdir()
    except OSError as error:
        raise KernforgeError(f"cannot create {folder}: {error.strerror}") from None


def _layout(name: str, kind: KindName) -> dict[str, str]:
    """Each file of the project, and its template."""
    files = {
        "README.md": "README.md",
        ".gitignore": "gitignore",
        f"{name}.sln": "solution.sln",
        "shared/protocol.h": "shared/protocol.h",
        f"driver/{name}.vcxproj": "driver/project.vcxproj",
        f"driver/{name}.inf": "driver/install.inf",
        "driver/driver.cpp": "driver/device.cpp",
        f"client/{name}Client.vcxproj": "client/project.vcxproj",
        "client/client.h": "client/client.h",
        "client/main.cpp": "client/main.cpp",
        "client/service.cpp": "client/service.cpp",
        "client/session.cpp": "client/device.cpp",
        "scripts/sign.ps1": "scripts/sign.ps1",
    }
    if kind == "minifilter":
        files["driver/driver.cpp"] = "driver/minifilter.cpp"
        files["client/session.cpp"] = "client/port.cpp"
    elif kind != "wdm":
        files["driver/filter.h"] = "driver/filter.h"
        files["driver/filter.cpp"] = f"driver/{kind}.cpp"
    return dict(sorted(files.items()))


def _render(name: str, kind: KindName) -> dict[str, str]:
    import jinja2

    # Nothing is escaped: the one value that a user gives has passed `_check_name`.
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        newline_sequence="\r\n",
    )
    templates.filters |= {"braced": lambda guid: f"{{{guid}}}".upper(), "c_guid": _c_guid}
    layout = _layout(name, kind)
    values = {
        "name": name,
        "type": kind,
        "kind": KINDS[kind],
        "files": list(layout),
        "filtered": "driver/filter.cpp" in layout,
        "guid": defaultdict(uuid.uuid4),
        # Two filters at one altitude cannot load together, so each project gets its own.
        "altitude": f"379900.{uuid.uuid4().int % 100_000:05}1",
        "today": date.today(),
    }
    return {
        path: templates.get_template(f"{source}.j2").render(values)
        for path, source in layout.items()
    }


def _c_guid(guid: uuid.UUID) -> str:
    tail = ", ".join(f"0x{byte:02x}" for byte in guid.bytes[8:])
    return f"{{0x{guid.hex[:8]}, 0x{guid.hex[8:12]}, 0x{guid.hex[12:16]}, {{{tail}}}}}"


def _next_steps(app: App, folder: Path, target: str) -> tuple[str, ...]:
    start = app.workspace.start
    typed = (folder.relative_to(start) if folder.is_relative_to(start) else folder).as_posix()
    quote = "" if re.fullmatch(r"[\w./:-]+", typed) else '"'
    commands = (
        f"source-scan run {quote}{typed}/driver{quote}",
        f"fuzz-func {target} --file {quote}{typed}/driver/driver.cpp{quote}",
        "fuzz-campaign run",
        "verify",
        "investigate start platform-security",
    )
    return tuple(
        f"kernforge {line}" for line in commands if line.split()[0] in app.plugins.commands
    )
