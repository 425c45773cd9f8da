"""Where the build tools are."""

from __future__ import annotations

import os
from pathlib import Path

from attrs import frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.programs import find_program
from kernforge_verify.settings import ToolSettings

_CMAKE = "Microsoft Visual Studio/*/*/Common7/IDE/CommonExtensions/Microsoft/CMake"
_USUAL_PLACES = {
    "msbuild": (
        "Microsoft Visual Studio/*/*/MSBuild/Current/Bin/amd64/MSBuild.exe",
        "Microsoft Visual Studio/*/*/MSBuild/*/Bin/MSBuild.exe",
    ),
    "cmake": ("CMake/bin/cmake.exe", f"{_CMAKE}/CMake/bin/cmake.exe"),
    "ctest": ("CMake/bin/ctest.exe", f"{_CMAKE}/CMake/bin/ctest.exe"),
    "ninja": (f"{_CMAKE}/Ninja/ninja.exe",),
}


@frozen
class Location:
    """`path` is empty if the tool was not found."""

    name: str
    path: str
    source: str


def locate(app: App, name: str) -> Location:
    """The setting, else PATH, else where Visual Studio and CMake install themselves."""
    if configured := getattr(app.settings.get(ToolSettings), f"{name}_path", ""):
        return Location(name, configured, "setting")
    if found := find_program(name):
        return Location(name, found, "PATH")
    folders = filter(None, map(os.environ.get, ("ProgramFiles", "ProgramFiles(x86)")))
    for folder in folders:
        for pattern in _USUAL_PLACES.get(name, ()):
            if paths := list(Path(folder).glob(pattern)):
                newest = max(paths, key=lambda path: path.stat().st_mtime)
                return Location(name, str(newest), "installation folder")
    return Location(name, "", "not found")


def set_path(app: App, name: str, path: Path | None, *, personal: bool) -> None:
    if path is not None and not (path.is_file() and os.access(path, os.X_OK)):
        raise KernforgeError(f"{path} is not a program")
    if not personal:
        app.workspace.writable_state()
    app.settings.write(f"{name}_path", None if path is None else str(path), personal=personal)
