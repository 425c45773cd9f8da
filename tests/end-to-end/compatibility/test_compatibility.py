"""What a release offered stays on offer, and what it stored still opens.

After adding to the public surface, run this file, or the test that calls the fixture `promised`,
with RECORD=surface and without `-n`. To keep a new release's state, run this file with RECORD=state
and `--basetemp /tmp/release`. Never remove what a release recorded.
"""

import importlib
import inspect
import json
import os
import re
import shlex
import shutil
import sys
import tomllib
import zipfile
from pathlib import Path
from string import Template
from typing import Protocol

import attrs
import click
import pytest

from kernforge import builtin
from kernforge.schema import json_schema
from kernforge.testing.git import Repository

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
TOUR = tomllib.loads((HERE / "tour.toml").read_text("utf-8"))
PLUGINS = [each.parent.name for each in ROOT.glob("[pc]*/*/pyproject.toml")]
SURFACE = HERE / "surface.txt"
# As in docs/plugins.md. None means every public name that the module defines.
PUBLIC = {
    **dict.fromkeys(
        f"kernforge.{name}"
        for name in ("app", "chat", "contracts", "errors", "records", "storage", "testing")
    ),
    "kernforge": "hookimpl hookspec KernforgeError",
    "kernforge.files": "read_text write_atomic",
    "kernforge.git": "branch is_repository uncommitted_files workspace_files",
    "kernforge.output": "counted echo emit format_option plain table",
    "kernforge.serial": "from_data read_json to_data",
    "kernforge.settings": "Section setting",
    "kernforge.testing.storage": "StorageContract",
    "kernforge.workspace": "Workspace",
    "kernforge_scan.checker": "Access Checker Operand",
    "kernforge_scan.rules": "Rule",
}
# Advice and wording may improve, and these depend on the machine or the day.
MAY_CHANGE = {"next", "next_steps", "help", "stale_reason"}


def python_names(name, value):
    yield name
    if inspect.isfunction(value):
        parameters = inspect.signature(value).parameters
        yield from (f"{name}({each})" for each in parameters if each not in ("self", "cls"))
    elif inspect.isclass(value):
        yield from (f"{name}.{each.name}" for each in getattr(value, "__attrs_attrs__", ()))
        for member, inner in vars(value).items():
            if member == "__init__" and not attrs.has(value) and Protocol not in value.__bases__:
                yield from python_names(name, inner)
            elif not member.startswith(("_", "test_")):
                yield from python_names(f"{name}.{member}", inner)


def python_surface():
    for name, chosen in PUBLIC.items():
        module = importlib.import_module(name)
        own = (k for k, v in vars(module).items() if getattr(v, "__module__", None) == name)
        for member in chosen.split() if chosen else own:
            if not member.startswith("_"):
                yield from python_names(f"python {name}.{member}", getattr(module, member))


def command_surface(commands, path="command"):
    for name, command in commands.items():
        yield f"{path} {name}"
        flags = (flag for each in command.params for flag in each.opts + each.secondary_opts)
        yield from (f"{path} {name} {flag}" for flag in flags if flag.startswith("-"))
        yield from command_surface(getattr(command, "commands", {}), f"{path} {name}")


def declared_surface(app):
    yield from python_surface()
    yield from command_surface(all_commands(app))
    yield from (f"setting {each.key}" for each in app.settings.values())
    for name, caller in vars(app.hook).items():
        yield from (f"hook {name}({each})" for each in ("", *caller.spec.argnames))
    for name, tool in app.tools().items():
        yield from (
            f"tool {name}({each})" for each in ("", *json_schema(tool.request)["properties"])
        )


def leaves(value, path=""):
    if isinstance(value, dict):
        for key in (key for key in value if key not in MAY_CHANGE):
            yield from leaves(value[key], f"{path}.{key}")
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from leaves(item, f"{path}[{position}]")
    else:
        yield path, value


def run(project, line):
    outcome = project.run(*shlex.split(line), "--json")
    assert outcome.status in (0, 1), f"{line}: {outcome.err}"
    return outcome.json


def command_of(commands, words):
    """The names of the command that `words` run, less its arguments."""
    command = commands.get(words[0]) if words else None
    if command is None:
        return []
    inner = command_of(getattr(command, "commands", {}), words[1:])
    return [words[0], *(inner or filter(None, [getattr(command, "default", None)]))]


def reporting_commands(commands, path=()):
    for name, command in commands.items():
        if isinstance(command, click.Group):
            yield from reporting_commands(command.commands, (*path, name))
        elif not command.hidden and any("--json" in each.opts for each in command.params):
            yield " ".join((*path, name))


def all_commands(app):
    return app.plugins.commands | {each.name: each for each in builtin.COMMANDS}


def test_every_command_that_reports_has_its_fields_recorded(project):
    project.plugins = PLUGINS
    commands = all_commands(project.app())
    lines = [line for part in ("writes", "asks", "reads", "others") for line in TOUR[part]]
    toured = {" ".join(command_of(commands, shlex.split(line))) for line in lines}
    tests = "".join(each.read_text("utf-8") for each in ROOT.glob("tests/*/*.py"))
    checked_elsewhere = set(re.findall(r'promised\(\s*"([^"]+)"', tests))
    assert sorted(set(reporting_commands(commands)) - toured - checked_elsewhere) == []


def keep_state(project, answers):
    base, version = project.root.parent, project.app().plugins.version("duckdb")
    recorded = {"base": base.as_posix(), "key": project.app().workspace.key, "answers": answers}
    with zipfile.ZipFile(HERE / f"state-{version}.zip", "x", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("recorded.json", json.dumps(recorded))
        for path in [*project.root.rglob("*"), *(base / "home").rglob("*")]:
            name = path.relative_to(base)
            if path.is_file() and not {".git", "cache"} & set(name.parts):
                archive.write(path, name)


def test_nothing_public_has_disappeared(project, model_server, monkeypatch, json_fields):
    Repository(project.root, monkeypatch).commit()
    project.plugins = PLUGINS
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(project.root.with_name("user")))
    shutil.copytree(ROOT / "examples" / "sensorhub", project.root, dirs_exist_ok=True)
    project.write("decision.json", json.dumps(TOUR["decision"]))
    project.run("trust")
    project.run("config", "set", "--workspace", "source.defines", "TOUR")
    model_server.default = "It copies the sender's label."
    offered, commands = set(declared_surface(project.app())), all_commands(project.app())
    words = {"URL": model_server.url, "PYTHON": shlex.quote(sys.executable)}

    def tour(part):
        answers = {}
        with monkeypatch.context() as patch:
            patch.chdir(project.root)
            for name in [name for name in os.environ if name.startswith("KERNFORGE_")]:
                if part != "asks" and name != "KERNFORGE_HOME":
                    patch.delenv(name)
            for line in TOUR[part]:
                answer = answers[line] = run(project, Template(line).substitute(words))
                ids = (value for path, value in leaves(answer) if path.endswith(".id"))
                words["ID"] = answer.get("id") or next(ids, words.get("ID"))
                command = " ".join(command_of(commands, shlex.split(line)))
                offered.update(json_fields(command, answer))
        return answers

    tour("writes")
    tour("asks")
    stored = tour("reads")
    if os.environ.get("RECORD") == "state":
        keep_state(project, stored)
    tour("others")
    promised = set(SURFACE.read_text("utf-8").splitlines())
    assert sorted(promised - offered) == []
    if os.environ.get("RECORD") == "surface":
        SURFACE.write_bytes("".join(f"{line}\n" for line in sorted(offered)).encode())
    elif os.environ.get("CI"):  # another machine's answers may hold more
        assert sorted(offered - promised) == [], "new to the public surface: record it"


@pytest.mark.parametrize("state", sorted(HERE.glob("state-*.zip")), ids=lambda path: path.stem)
def test_a_releases_state_opens_whole(project, monkeypatch, state):
    Repository(project.root, monkeypatch).commit()
    base = project.root.parent
    with zipfile.ZipFile(state) as archive:
        archive.extractall(base)
    recorded = json.loads((base / "recorded.json").read_text("utf-8"))
    # Personal state knows a workspace by its path, and this one has moved.
    for folder in list((base / "home").glob(f"*/{recorded['key']}")):
        folder.rename(folder.with_name(project.app().workspace.key))
    project.run("trust")
    for line, answer in recorded["answers"].items():
        then, now = (
            dict(leaves(json.loads(json.dumps(each).replace(base.as_posix(), recorded["base"]))))
            for each in (answer, run(project, line))
        )
        assert then, line
        assert {path: now.get(path) for path in then} == then, line
