"""Windows Python under Wine, so that the probes call real Windows APIs.

The interpreter, its wheels and the Wine prefix are kept in ~/.cache/kernforge-tests.
"""

import contextlib
import importlib
import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

from kernforge.testing import Outcome, require_program

CACHE = Path.home() / ".cache" / "kernforge-tests"
WHEELS = ("attrs", "cattrs", "click", "duckdb", "pluggy", "structlog")
OURS = ("core", "duckdb", "evidence", "investigate", "simulate")


def _call(*command, **options):
    # Windows Python cannot start with its standard streams on a file, so they are pipes.
    return subprocess.run(
        list(map(str, command)), input=b"", capture_output=True, timeout=170, **options
    )


def _must(*command, **options):
    done = _call(*command, **options)
    assert done.returncode == 0, done.stderr.decode(errors="replace")


@contextlib.contextmanager
def _built(folder, stamp):
    """Yields True if `folder` is stale. It counts as built only once the block has finished."""
    marker = folder.with_name(f"{folder.name}.built")
    stale = not (folder.exists() and marker.exists() and marker.read_text() == stamp)
    if stale:
        marker.unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)
    yield stale
    marker.write_text(stamp)


def _install(environment):
    with _built(CACHE / "windows-python", "3.11") as stale:
        if stale:
            target = ("-p", CACHE / "windows-python", "--platform", "win-64")
            _must("micromamba", "create", "-y", *target, "-c", "conda-forge", "python=3.11")
    pins = [f"{name}=={metadata.version(name)}" for name in WHEELS]
    with _built(CACHE / "windows-wheels", " ".join(pins)) as stale:
        if stale:
            platform = ("--python-platform", "x86_64-pc-windows-msvc", "--python-version", "3.11")
            target = ("--target", CACHE / "windows-wheels", "--only-binary", ":all:")
            _must("uv", "pip", "install", "--no-config", *target, *platform, *pins)
    with _built(CACHE / "wine-prefix", _call("wine", "--version").stdout.decode()) as stale:
        if stale:
            _must("wine", "wineboot", "-i", env=environment)
            _must("wine", "winecfg", "-v", "win10", env=environment)
            _must("wineserver", "-w", env=environment)


def _search_path(folder):
    """This checkout's sources, with the metadata that registers their entry points."""
    paths = [CACHE / "windows-wheels", folder]
    for name in OURS:
        module = importlib.import_module("kernforge" if name == "core" else f"kernforge_{name}")
        paths.append(Path(module.__file__).parents[1])
        information = folder / f"kernforge_{name}-0.dist-info"
        information.mkdir()
        for file in ("METADATA", "entry_points.txt"):
            text = metadata.distribution(f"kernforge-{name}").read_text(file)
            (information / file).write_text(text, "utf-8")
    return ";".join(f"Z:{path}" for path in paths)


@contextlib.contextmanager
def _cache(name):
    """One user at a time, across test processes."""
    if sys.platform != "linux":
        pytest.skip("these stand-ins for Windows are for Linux")
    import fcntl

    require_program("micromamba")
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@pytest.fixture(scope="session")
def pwsh():
    """PowerShell 7, which runs our scripts but has none of Windows' cmdlets."""
    if installed := shutil.which("pwsh"):
        return [installed]
    folder = CACHE / "powershell"
    with _cache("powershell"), _built(folder, "7") as stale:
        if stale:
            _must("micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", "powershell")
    return [shutil.which("micromamba"), "run", "-p", str(folder), "pwsh"]


class Wine:
    def __init__(self, environment):
        self.environment = environment

    def run(self, *command):
        home = {"KERNFORGE_HOME": f"Z:{os.environ['KERNFORGE_HOME']}"}
        done = _call("wine", *command, env=self.environment | home)
        return Outcome(done.returncode, *(s.decode("cp1252") for s in (done.stdout, done.stderr)))

    def python(self, *arguments):
        return self.run(CACHE / "windows-python" / "python.exe", *arguments)

    def kernforge(self, project, *arguments):
        return self.python("-m", "kernforge", "-C", f"Z:{project.root}", *arguments)


@pytest.fixture(scope="session")
def wine(tmp_path_factory):
    environment = os.environ | {
        "WINEPREFIX": str(CACHE / "wine-prefix"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree=;mshtml=",
        "PYTHONPYCACHEPREFIX": f"Z:{CACHE / 'windows-bytecode'}",
    }
    with _cache("wine"):
        for program in ("wine", "wineserver", "uv"):
            require_program(program)
        _install(environment)
        # Started apart, or Wine's services would inherit a test's pipes and hold them open.
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        for command in (["wineserver", "-p60"], ["wine", "wineboot"]):
            subprocess.run(command, env=environment, timeout=120, **quiet)
        yield Wine(environment | {"PYTHONPATH": _search_path(tmp_path_factory.mktemp("metadata"))})
        _call("wineserver", "-k", env=environment)  # the server of this prefix alone
