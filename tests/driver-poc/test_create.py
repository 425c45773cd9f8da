import configparser
import json
import re
from xml.etree import ElementTree

import click
import pytest

from kernforge import KernforgeError, hookimpl
from kernforge_driver_poc import create
from kernforge_driver_poc.kinds import KINDS

MSBUILD = "{http://schemas.microsoft.com/developer/msbuild/2003}"


@pytest.fixture(autouse=True)
def alone(project):
    project.plugins = ["driver-poc"]


@pytest.fixture(params=KINDS)
def folder(request, project):
    assert project.run("create-driver-poc", "Acme", "--type", request.param).status == 0
    return project.root / "Acme"


def test_result_lists_what_was_written(project):
    result = project.run("create-driver-poc", "Acme", "--dir", "my drivers", "--json").json
    folder = project.root / "my drivers" / "Acme"
    written = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
    assert (result["type"], result["folder"]) == ("wdm", "my drivers/Acme")
    assert result["files"] == sorted(written)
    seed = project.root / ".kernforge/security/workflow_seed.json"
    assert json.loads(seed.read_text()) == result


def test_files_are_ascii_with_windows_line_ends(folder):
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        data = path.read_bytes()
        assert data.isascii(), path
        assert data.count(b"\n") == data.count(b"\r\n") > 0, path


def test_solution_and_projects_name_every_source(folder):
    projects = re.findall(r'"([^"]+\.vcxproj)", "(\{.+\})"', (folder / "Acme.sln").read_text())
    assert len({guid for _, guid in projects}) == 2
    named = set()
    for name, guid in projects:
        path = folder / name.replace("\\", "/")
        tree = ElementTree.parse(path)
        assert tree.findtext(f".//{MSBUILD}ProjectGuid") == guid
        assert tree.findtext(f".//{MSBUILD}LanguageStandard") == "stdcpp20"
        assert {each.text for each in tree.iter(f"{MSBUILD}Platform")} == {"x64"}
        for tag in ("ClCompile", "ClInclude", "Inf"):
            for item in tree.iterfind(f".//{MSBUILD}{tag}[@Include]"):
                named.add((path.parent / item.get("Include").replace("\\", "/")).resolve())
    assert named == {path for path in folder.rglob("*") if path.suffix in (".cpp", ".h", ".inf")}


def test_inf_defines_all_it_refers_to(folder):
    text = (folder / "driver/Acme.inf").read_text()
    inf = configparser.ConfigParser(allow_no_value=True, interpolation=None, delimiters="=")
    inf.read_string(text)
    for token in re.findall(r"%([A-Za-z]\w*)%", text):
        assert inf.has_option("Strings", token)
    for section in re.findall(r"(?:CopyFiles|AddReg|AddService) *= .*?([\w.]+)$", text, re.M):
        assert inf.has_section(section)
    for section in re.findall(r"CopyFiles = (.+)", text):
        assert inf.has_option("DestinationDirs", section)
    for altitude in re.findall(r'"Altitude",\w+,("[\d.]+")', text):
        assert altitude in (folder / "shared/protocol.h").read_text()


def test_two_projects_share_no_guid(project):
    guids = []
    for name in ("One", "Two"):
        project.run("create-driver-poc", name, "--type", "WfpCallout")
        text = "".join(path.read_text() for path in project.root.glob(f"{name}/driver/*.cpp"))
        guids += re.findall(r"\{0x\w{8}, .*\}\}", text)
    assert len(set(guids)) == len(guids) == 6


@pytest.mark.parametrize("existing", ["Acme/notes.txt", "ACME/notes.txt", "Acme"])
def test_never_overwrites(project, existing):
    path = project.write(existing, "mine")
    outcome = project.run("create-driver-poc", "Acme")
    assert outcome.status == 2
    assert "already exists" in outcome.err
    assert path.read_text() == "mine"
    assert not list(project.root.rglob("*.sln"))


@pytest.mark.parametrize(
    "name",
    ["", "../up", "a b", "9lives", 'a"b', "Acme\n", "드라이버", "A" * 41, "NUL", "Tcpip", "C"],
)
def test_refuses_names_that_cannot_work(project, name):
    outcome = project.run("create-driver-poc", name)
    assert outcome.status == 2
    assert "driver" in outcome.err
    assert not list(project.root.iterdir())


def test_failed_write_leaves_no_half_project(project, monkeypatch):
    write = create.write_atomic

    def fail_late(path, text):
        if path.suffix == ".ps1":
            raise KernforgeError("the disk is full")
        write(path, text)

    monkeypatch.setattr(create, "write_atomic", fail_late)
    assert "disk is full" in project.run("create-driver-poc", "Acme").err
    assert not (project.root / "Acme").exists()


def test_suggests_only_commands_that_are_loaded(project):
    class Neighbour:
        @hookimpl
        def kernforge_commands(self):
            return [click.Command("fuzz-func")]

    project.register("neighbour", Neighbour())
    request = {"name": "Acme", "type": "minifilter", "directory": "a b"}
    assert project.app().call_tool("create_driver_poc", request)["next_steps"] == [
        'kernforge fuzz-func PortMessage --file "a b/Acme/driver/driver.cpp"'
    ]
    assert "PortMessage(" in (project.root / "a b/Acme/driver/driver.cpp").read_text()
