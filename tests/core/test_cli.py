import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import attrs
import click
import pytest

from kernforge import KernforgeError, hookimpl, hookspec, log
from kernforge.contracts import Check, Decision, Event, Tool, strictest
from kernforge.testing import require_program
from kernforge.workspace import Workspace


class Plugin:
    """A plugin made of the given hook implementations."""

    def __init__(self, **hooks):
        vars(self).update({name: hookimpl(function) for name, function in hooks.items()})


def with_command(name, callback):
    return Plugin(kernforge_commands=lambda: [click.Command(name, callback=callback)])


def fails(error):
    def callback():
        raise error

    return callback


def test_help_imports_nothing_heavy(project):
    script = (
        "import sys; from kernforge import cli; cli.run(['--help']);"
        "print({'duckdb', 'z3', 'tree_sitter', 'structlog'} & set(sys.modules))"
    )
    out = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert "source-scan" in out
    assert out.endswith("set()\n")


def test_version(project):
    assert project.run("--version").out == "kernforge 0.1.0\n"


def test_chosen_plugins_bring_what_they_need_and_a_storage(project, monkeypatch):
    listed = project.run("--plugins", "scan", "plugins", "list", "--json").json["plugins"]
    assert [each["name"] for each in listed] == ["duckdb", "scan", "source"]
    assert listed[0] == {"name": "duckdb", "version": "0.1.0", "hooks": ["kernforge_storage"]}
    monkeypatch.setenv("KERNFORGE_PLUGINS", "source")
    outcome = project.run("scan")
    assert (outcome.status, "No such command 'scan'" in outcome.err) == (2, True)


def test_an_unknown_plugin_is_named(project):
    outcome = project.run("--plugins", "scna", "doctor")
    assert (outcome.status, "'scna' is not installed" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("plugin", "cause"),
    [
        (Plugin(kernforge_commands=fails(RuntimeError("no luck"))), "no luck"),
        (Plugin(kernforge_comands=lambda: None), "no such hook"),
        (Plugin(kernforge_commands=lambda nonsense: []), "nonsense"),
    ],
)
def test_a_broken_plugin_is_named_and_skipped_unless_plugins_are_chosen(project, plugin, cause):
    project.register("shaky", plugin)
    outcome = project.run("plugins", "list")
    assert (outcome.status, "shaky" in outcome.err, cause in outcome.err) == (0, True, True)
    project.plugins = ["duckdb"]
    assert project.run("plugins", "list").status == 2


def test_an_installed_plugin_that_cannot_be_imported_is_skipped(project, tmp_path):
    info = tmp_path / "site/shaky-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: shaky\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[kernforge]\nshaky = no_such_module\n")
    environment = {**os.environ, "PYTHONPATH": str(info.parent)}
    done = subprocess.run(
        project.command("config"), env=environment, capture_output=True, text=True, check=False
    )
    assert (done.returncode, "shaky is broken: ModuleNotFoundError" in done.stderr) == (0, True)


@pytest.mark.parametrize(
    ("error", "status", "words"),
    [
        (KernforgeError("bad \x1b[2J input"), 2, "error: bad ?[2J input"),
        (KeyboardInterrupt(), 130, "interrupted"),
        (click.exceptions.Exit(1), 1, ""),
    ],
)
def test_errors_become_exit_statuses(project, error, status, words):
    project.plugins = []
    project.register("mine", with_command("try", fails(error)))
    outcome = project.run("try")
    assert (outcome.status, outcome.out, outcome.err.strip()) == (status, "", words)


def test_logs_go_to_standard_error_without_secrets(project):
    project.plugins = []
    project.register("mine", with_command("try", lambda: log.debug("asked", api_key="hunter2!")))
    assert project.run("try").err == ""
    outcome = project.run("-v", "try")
    assert (outcome.out, "asked" in outcome.err, "hunter2" in outcome.err) == ("", True, False)


def test_a_plugin_defines_a_hook_for_others(project):
    class Specs:
        @hookspec
        def kernforge_zoo_animals(self):
            """Return names."""

    project.plugins = []
    project.register("zoo", Plugin(kernforge_hookspecs=lambda: Specs))
    project.register("ants", Plugin(kernforge_zoo_animals=lambda: ["ant"]))
    project.register("bees", Plugin(kernforge_zoo_animals=lambda: ["bee"]))
    assert project.app().collect("kernforge_zoo_animals") == ["ant", "bee"]


@attrs.frozen
class Sum:
    terms: tuple[int, ...]


def test_tools_take_and_give_checked_json(project):
    tool = Tool("add", "Adds.", Sum, lambda app, request: Sum((sum(request.terms),)))
    project.register("mine", Plugin(kernforge_tools=lambda: [tool]))
    assert project.app().call_tool("add", {"terms": [1, 2]}) == {"terms": [3]}
    with pytest.raises(KernforgeError, match=r"add: expected a whole number, not '2' at terms\[1]"):
        project.app().call_tool("add", {"terms": [1, "2"]})


def test_the_strictest_policy_holds_and_a_broken_one_denies(project):
    project.plugins = []
    assert strictest(project.app().judge(Event("PreGitPush"))) == "allow"
    project.register("mild", Plugin(kernforge_policies=lambda: [Decision("warn", "r", "why")]))
    assert strictest(project.app().judge(Event("PreGitPush"))) == "warn"
    project.register("shaky", Plugin(kernforge_policies=fails(ValueError("oops"))))
    assert strictest(project.app().judge(Event("PreGitPush"))) == "deny"


def test_work_runs_in_other_processes_unless_a_plugin_says_where(project):
    project.plugins = []
    with project.app().executor(2) as executor:
        assert executor.submit(os.getpid).result() != os.getpid()
    project.register("threads", Plugin(kernforge_executor=lambda jobs: ThreadPoolExecutor(jobs)))
    with project.app().executor(2) as executor:
        assert executor.submit(os.getpid).result() == os.getpid()


def test_doctor_reports_broken_settings_and_failed_checks(project):
    project.plugins = ["scan"]
    assert project.run("doctor", "--json").json["ok"] is True
    project.register("mine", Plugin(kernforge_doctor=lambda: [Check("tool", "fail", "missing")]))
    project.write(".kernforge/config.json", "{,}")
    outcome = project.run("doctor", "--json")
    failed = {each["name"] for each in outcome.json["checks"] if each["status"] == "fail"}
    assert (outcome.status, {"settings", "tool"} <= failed) == (1, True)


def test_the_workspace_is_the_nearest_marked_folder_but_never_the_personal_one(
    tmp_path, monkeypatch
):
    inner = tmp_path.resolve() / "user/repo/src"
    inner.mkdir(parents=True)
    (tmp_path / "user/.kernforge").mkdir()
    monkeypatch.setenv("KERNFORGE_HOME", str(tmp_path / "user/.kernforge"))
    monkeypatch.chdir(inner)
    assert Workspace.find().root != inner.parent.parent
    (inner.parent / ".git").mkdir()
    workspace = Workspace.find()
    assert (workspace.root, workspace.relative(workspace.resolve("a.c"))) == (
        inner.parent,
        "src/a.c",
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_needs_a_terminal_and_no_no_color(project, no_color, coloured):
    import pty

    project.plugins = []
    assert (
        b"\x1b["
        not in subprocess.run(project.command("doctor"), capture_output=True, check=True).stdout
    )
    reader, terminal = pty.openpty()
    environment = {**os.environ, "NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run(project.command("doctor"), stdout=terminal, env=environment, check=True)
    assert (b"\x1b[" in os.read(reader, 4096)) == coloured


def test_bash_completes_a_plugins_commands(project):
    script = """eval "$(kernforge completion bash)"
    COMP_WORDS=(kernforge source-scan rev) COMP_CWORD=2
    _kernforge_completion kernforge; echo "${COMPREPLY[@]}" """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [require_program("bash"), "-c", script],
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout == "revalidate\n"


@pytest.mark.parametrize("shell", ["zsh", "fish", "powershell"])
def test_other_shells_get_a_completion_script(project, shell):
    assert f"{shell}_complete" in project.run("completion", shell).out
