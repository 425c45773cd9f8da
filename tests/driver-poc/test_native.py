"""Cross-compiles the generated projects with mingw-w64, and runs them under Wine."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from kernforge.testing import require_program
from kernforge_driver_poc.kinds import KINDS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="cross-compiles for Wine")

NATIVE = Path(__file__).with_name("native")
FLAGS = ["-std=c++20", "-Wall", "-Wextra", "-Werror", "-fno-exceptions", "-fno-rtti"]


def run(*command, **options):
    # Wine's background processes would keep a pipe open.
    with tempfile.TemporaryFile("w+") as output:
        options |= {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        status = subprocess.run(command, timeout=240, **options).returncode
        output.seek(0)
        return status, output.read().strip()


def compile_with_mingw(folder, *arguments):
    status, output = run(require_program("x86_64-w64-mingw32-g++"), *FLAGS, *arguments, cwd=folder)
    assert status == 0, output


def kernel_flags():
    _, library = run(require_program("x86_64-w64-mingw32-g++"), "-print-file-name=libntoskrnl.a")
    headers = Path(library).resolve().parents[1] / "include/ddk"
    return ["-isystem", headers, "-include", NATIVE / "mingw_gaps.h"]


def generate(project, kind):
    project.plugins = ["driver-poc"]
    assert project.run("create-driver-poc", "Acme", "--type", kind).status == 0
    return project.root / "Acme"


def build_driver(folder):
    dlltool = require_program("x86_64-w64-mingw32-dlltool")
    assert run(dlltool, "-d", NATIVE / "mingw_gaps.def", "-l", "libgaps.a", cwd=folder)[0] == 0
    link = ["-shared", "-nostdlib", "-Wl,--subsystem,native,--entry,DriverEntry", "-o", "Acme.sys"]
    sources = folder.glob("driver/*.cpp")
    compile_with_mingw(folder, *kernel_flags(), "-O1", *sources, *link, "libgaps.a", "-lntoskrnl")
    return (folder / "Acme.sys").read_bytes()


def build_client(folder):
    sources = folder.glob("client/*.cpp")
    compile_with_mingw(folder, "-municode", *sources, "-lfltlib", "-lws2_32", "-o", "client.exe")
    return (folder / "client.exe").read_bytes()


@pytest.mark.parametrize(
    ("kind", "imported"),
    [("objectfilter", b"ObRegisterCallbacks"), ("registryfilter", b"CmRegisterCallbackEx")],
)
def test_filter_links(project, kind, imported):
    assert imported in build_driver(generate(project, kind))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "wdm"])
def test_client_links(project, kind):
    imported = b"FilterReplyMessage" if kind == "minifilter" else b"DeviceIoControl"
    assert imported in build_client(generate(project, kind))


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    program, server = require_program("wine"), require_program("wineserver")
    environment = os.environ | {
        "WINEPREFIX": str(tmp_path_factory.mktemp("wine")),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree=;mshtml=",
    }

    def under_wine(*command):
        status, output = run(program, *command, env=environment)
        # Debian's launcher advertises its 32-bit package first.
        return status, output.rpartition('install wine32:i386"')[2].strip()

    try:
        assert under_wine("wineboot", "-i")[0] == 0
        # The session that makes a prefix cannot load drivers, so start another that persists.
        for option in ("-k", "-w", "-p"):
            run(server, option, env=environment)
        assert under_wine("wineboot")[0] == 0
        yield under_wine
    finally:
        run(server, "-k", env=environment)


def test_wdm_round_trip(project, wine):
    folder = generate(project, "wdm")
    build_driver(folder)
    build_client(folder)
    compile_with_mingw(folder, "-municode", "-I.", NATIVE / "ioctls.cpp", "-o", "ioctls.exe")
    client = folder / "client.exe"

    assert "not loaded" in wine(client, "ping", "1")[1]
    assert wine(client, "load", f"Z:{folder}/Acme.sys") == (0, "loaded")
    assert wine(client, "ping", "41") == (0, "pong 42")
    assert wine(client, "ping", "4294967295") == (0, "pong 0")
    assert wine(client, "ping", "4294967296")[0] == 2
    assert wine(folder / "ioctls.exe")[1].splitlines() == [
        "roomy 0 4",
        "short-input 122 0",
        "short-output 122 0",
        "version 1306 0",
        "unknown 1 0",
    ]
    assert wine(client, "unload") == (0, "unloaded")
    assert wine(client, "ping", "1")[0] == 1

    assert wine("sc", "create", "Acme", "binPath=", r"C:\another-product.exe")[0] == 0
    assert "left alone" in wine(client, "unload")[1]
    assert wine("sc", "delete", "Acme")[0] == 0


def test_registry_filter_guards_one_key(project, wine):
    software = r"\REGISTRY\MACHINE\SOFTWARE"
    key = software + r"\AcmeDemo"
    cases = {
        ("c", software, "AcmeDemo"): "deny",
        ("c", r"\REGISTRY", key + r"\Child"): "deny",
        ("w", r"\REGISTRY\MACHINE", r"software\\acmedemo"): "deny",
        **{(operation, key, ""): "deny" for operation in "wsvdn"},
        ("r", software, "AcmeDemo"): "allow",
        ("q", key, ""): "allow",
        ("c", software, "AcmeDemo2"): "allow",
        ("c", software, "Acme"): "allow",
        ("s", software, ""): "allow",
    }
    folder = generate(project, "registryfilter")
    harness = ["-municode", "-I.", "-w", NATIVE / "registry_callback.cpp", "-lntdll"]
    compile_with_mingw(folder, *kernel_flags(), "-D_NTOSKRNL_", *harness, "-o", "callback.exe")
    status, output = wine(folder / "callback.exe", *(word for case in cases for word in case))
    assert (status, dict(zip(cases, output.split(), strict=True))) == (0, cases)
