"""Installs Kernforge outside the checkout in each way that users do. It needs a package index."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parents[1]
PACKAGES = {
    file.parent.name: tomllib.loads(file.read_text("utf-8"))["project"]
    for pattern in ("core", "plugins/*", "contrib/*")
    for file in ROOT.glob(f"{pattern}/pyproject.toml")
}
# For each plugin: command lines, run in a copy of the example driver, and what the last one prints.
MAIN_COMMANDS = {
    "agent": (["-command /status"], "plan"),
    "analysis": (["analyze-project"], "IOCTL"),
    "automation": (["automation list", "suggest --json"], '"suggestions"'),
    "corpus": (["corpus build . --pack ../pack", "corpus search label --pack ../pack"], "SetLabel"),
    "dask": (["--set dask.scheduler=nonsense://x doctor"], "cannot be reached"),
    "decisions": (["decision list --json"], '"decisions": []'),
    "driver-poc": (["create-driver-poc Demo"], "Demo"),
    "duckdb": (["storage status"], "empty"),
    "evidence": (["evidence add 'pool leak'", "evidence search leak"], "pool leak"),
    "fuzz": (["fuzz-func ChannelSetLabel --file channel.c"], "Length"),
    "goals": (["new-feature 'Check every length'"], "Check every length"),
    "guard": (["guard check 'git push --force origin main'"], "stop"),
    "investigate": (["investigate start driver-visibility demo"], "demo"),
    "mcp": (["mcp serve", "mcp served"], "kernforge_status"),
    "models": (["model"], "model"),
    "policy": (["checkpoint create", "hooks check PreGitPush"], "allow"),
    "postgres": (["config set postgres.project a", "config set postgres.url x",
                  "--set storage=postgres doctor"], "is not like postgresql://"),
    "review": (["review change --json"], '"verdict"'),
    "root-cause": (["find-root-cause 'crash when a long label is set'"], "ChannelSetLabel"),
    "scan": (["scan"], "trigger:"),
    "simulate": (["simulate tamper-surface"], "tamper"),
    "source": (["doctor"], "source"),
    "verify": (["verify --json"], '"steps"'),
}  # fmt: skip


def run(*command, **options):
    done = subprocess.run(
        command, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def ok(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def with_needs(name, extras=()):
    project = PACKAGES[name]
    wanted = project["dependencies"] + [
        r for e in extras for r in project["optional-dependencies"][e]
    ]
    ours = [re.split(r"[=\[]", each)[0] for each in wanted if each.startswith("kernforge-")]
    return {name}.union(*(with_needs(each.removeprefix("kernforge-")) for each in ours))


@pytest.fixture(scope="session")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    ok("uv", "build", "--all-packages", "--wheel", "--out-dir", folder, ROOT)
    return {
        name: next(folder.glob(f"kernforge_{name.replace('-', '_')}-*.whl")) for name in PACKAGES
    }


@pytest.fixture(autouse=True)
def driver(tmp_path, monkeypatch):
    """An empty environment first on PATH, and the example driver as an uncommitted change."""
    shutil.copytree(ROOT / "examples/sensorhub", tmp_path / "driver")
    monkeypatch.chdir(tmp_path / "driver")
    ok("git", "init")
    ok("git", "config", "user.name", "Tester")
    ok("git", "config", "user.email", "tester@example.invalid")
    ok("git", "commit", "--allow-empty", "-m", "Start")
    ok("uv", "venv", "--no-project", "--python", sys.executable, tmp_path / "env")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "env"))
    monkeypatch.setenv("KERNFORGE_HOME", str(tmp_path / "home"))
    others = [each for each in os.get_exec_path() if not Path(each).is_relative_to(ROOT)]
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / "env/bin"), *others]))


def install(*requirements):
    ok("uv", "pip", "install", *requirements)


def check_main_command(name):
    lines, expected = MAIN_COMMANDS[name]
    for line in lines:
        done = run("kernforge", *shlex.split(line))
        assert done.returncode in (0, 1), done.stderr
        assert "ModuleNotFound" not in done.stderr
    assert done.stdout.strip() and expected in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("name", sorted(PACKAGES.keys() - {"core"}))
def test_a_plugin_works_with_only_what_it_declares(wheels, name):
    needed = with_needs(name, ["source"] if name == "corpus" else []) | with_needs("duckdb")
    install(*(wheels[each] for each in needed))
    check_main_command(name)


def test_uninstalling_a_plugin_leaves_the_others_working(wheels):
    install(*wheels.values())
    assert json.loads(ok("kernforge", "plugins", "list", "--json"))["problems"] == {}
    ok("uv", "pip", "uninstall", "kernforge-evidence", "kernforge-fuzz", "kernforge-policy")
    assert "kernforge-fuzz" in run("kernforge", "fuzz-func", "X").stderr
    for name in ("scan", "agent", "review", "simulate", "mcp", "guard", "goals"):
        check_main_command(name)


def test_a_new_plugin_and_the_example_plugin_pass_their_tests(wheels):
    install("pytest", *(wheels[each] for each in with_needs("scan") | {"duckdb", "verify", "mcp"}))
    ok("kernforge", "plugins", "new", "my-rules")
    install("--no-deps", "-e", "kernforge-my-rules", ROOT / "examples/plugin")
    assert ok("kernforge", "my-rules").strip() == "3 files"
    for folder in ("kernforge-my-rules", ROOT / "examples/plugin"):
        assert " passed" in ok("pytest", "-p", "no:cacheprovider", folder)
    Path("wait.c").write_text("void Wait(void) { KeStallExecutionProcessor(900); }")
    assert "wait.c:1" in run("kernforge", "verify").stdout
    assert "kernforge_stalls" in ok("kernforge", "mcp", "served")


@pytest.mark.parametrize("service", ["github", "azure-pipelines"])
def test_a_pipelines_scripts_fail_a_change_that_brings_bugs(tmp_path, service):
    document = yaml.safe_load((ROOT / f"examples/ci/{service}.yml").read_text("utf-8"))
    steps = document.get("steps") or document["jobs"]["scan"]["steps"]
    setup, scan = filter(None, (step.get("run") or step.get("bash") for step in steps))
    variables = os.environ | {"KERNFORGE_GIT_URL": ROOT.as_uri(), "PIP_NO_COMPILE": "0"}
    variables |= dict.fromkeys(("RUNNER_TEMP", "AGENT_TEMPDIRECTORY"), str(tmp_path))
    variables["BUILD_ARTIFACTSTAGINGDIRECTORY"] = str(Path.cwd())
    install("pip")
    ok("git", "add", ".")
    ok("git", "commit", "-m", "Add a driver")
    ok("bash", "-ec", setup, env=variables)
    assert run("bash", "-ec", scan, env=variables).returncode == 1
    assert len(json.loads(Path("scan.sarif").read_text("utf-8"))["runs"][0]["results"]) == 5


def test_the_pre_commit_hook_installs_with_pip_and_stops_a_bug(tmp_path):
    install("pre-commit")
    ok("git", "add", ".")
    variables = os.environ | {"PRE_COMMIT_HOME": str(tmp_path / "hooks"), "PIP_NO_COMPILE": "0"}
    done = run("pre-commit", "try-repo", "--ref", "HEAD", ROOT, env=variables)
    assert done.returncode == 1
    assert "trigger:" in done.stdout, done.stdout
