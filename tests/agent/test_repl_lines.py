"""The entry command's flags, and lines of the prompt read from a pipe."""

import io
import json
import re
import sys
import types

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from kernforge import cli, hookimpl
from kernforge.contracts import Decision
from kernforge_agent.repl import words
from kernforge_agent.repl.markdown import markdown
from kernforge_models.testing import Answer, Failure, call, cut


@pytest.fixture(autouse=True)
def plugins(project, monkeypatch):
    project.plugins = ["agent", "evidence", "verify"]
    if sys.platform == "win32":
        monkeypatch.setenv("KERNFORGE_SHELL", "cmd")  # Wine's PowerShell runs nothing


def typed(project, *lines, mode="plan"):
    return project.run("-permission-mode", mode, stdin="\n".join(lines) + "\n")


def add_command(project, command, plugin="extra"):
    module = types.ModuleType(plugin)
    module.kernforge_commands = hookimpl(lambda: [command])
    project.register(plugin, module)


def echoing(name):
    @click.command(name, context_settings={"ignore_unknown_options": True})
    @click.argument("given", nargs=-1)
    @click.pass_obj
    def command(app, given):
        """Say it back."""
        click.echo(json.dumps([str(app.workspace.root), *given]))

    return command


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (r"scan C:\src\new\a.c \\host\share", ["scan", r"C:\src\new\a.c", r"\\host\share"]),
        (r'open "C:\Program Files\x\" b', ["open", "C:\\Program Files\\x\\", "b"]),
        (
            "note it's the users' fault, isn't it",
            ["note", "it's", "the", "users'", "fault,", "isn't", "it"],
        ),
        ("note a 3.5\" disk 'til noon", ["note", "a", '3.5"', "disk", "'til", "noon"]),
        ("a --file='x y' @\"p q.c\" tag:'b c' ''", ["a", "--file=x y", "@p q.c", "tag:b c", ""]),
        ("search risk:>=70 #1 $x *", ["search", "risk:>=70", "#1", "$x", "*"]),
    ],
)
def test_splitting(line, expected):
    assert words.split(line) == expected


def test_many_open_quotes_and_dashes_are_read_in_one_pass():
    many = ['"a', "-1"] * 200_000
    assert words.as_arguments(words.split(" ".join([*many, "-x"]))) == [*many, "-x"]


@given(st.lists(st.text("ab\\ @가:", min_size=1)))
def test_what_completion_quotes_is_split_back(names):
    assert words.split(" ".join(map(words.quoted, names))) == names


def test_prose_with_dashes_is_kept_and_a_misspelt_option_is_not(project):
    typed(project, "/evidence add len -> size returns -1", "/evidence add --risk 5 a -> b")
    found = project.run("evidence", "recent", "--json").json["records"]
    assert {each["summary"] for each in found} == {"len -> size returns -1", "a -> b"}
    assert "No such option" in typed(project, "/evidence search a --limt 3").err


def test_bare_with_no_terminal_prints_the_help(project):
    result = project.run()
    assert (result.status, "Usage: kernforge [OPTIONS] COMMAND" in result.out) == (0, True)


def test_version(project):
    assert project.run("version").out == project.run("-version").out
    assert project.run("-y", "--version").out == project.run("version").out


@pytest.mark.parametrize("flag", ["-prompt", "--prompt"])
def test_one_request_prints_only_the_answer(project, model_server, flag):
    model_server.script(cut("A wrong sta"), "It is **fine**.")
    result = project.run(flag, "-1 is returned: why?")
    assert (result.status, result.out) == (0, "It is **fine**.\n")
    assert "-1 is returned" in model_server.requests[0].last


def test_json_resume_and_the_model_flag(project, model_server):
    model_server.script("first answer", "second answer")
    first = project.run("-prompt", "what is alpha?", "--json").json
    assert (first["status"], first["text"]) == ("done", "first answer")
    project.run("-resume", first["session"], "-model=other", "-prompt", "and beta?")
    assert "first answer" in model_server.requests[1].text
    assert model_server.requests[1].model == "other"


def test_a_failed_provider_exits_1_and_shows_in_the_status(project, model_server):
    model_server.script(Failure(401))
    assert project.run("-prompt", "why?").status == 1
    assert project.run("status", "--json").json["summary"]["route"] == "failed"


def test_an_image_is_sent(project, model_server):
    project.write("shot.png", b"\x89PNG\r\n\x1a\n" + bytes(20))
    model_server.default = "A picture."
    project.run("-i", "shot.png", "-prompt", "what is it?")
    assert "warning" not in typed(project, "what is @shot.png?").err
    project.run("-prompt", "@shot.png가 뭐야?")
    assert ["image/png" in json.dumps(each.body) for each in model_server.requests] == [True] * 3


def test_a_mention_of_no_file_is_reported_unless_it_is_only_a_word(project, model_server):
    model_server.default = "It is a label."
    whole = project.write("src/a.c", "int label;")
    result = project.run("-prompt", f'what is @param in @src/b.c, @gone.png and @"{whole}"?')
    assert re.findall(r"(\S+) was not attached", result.err) == ["@src/b.c", "@gone.png"]
    assert "int label;" in model_server.requests[0].last


@pytest.mark.parametrize(("flags", "made"), [(["-y"], True), (["-permission-mode", "edit"], False)])
def test_only_y_approves_a_command_with_no_terminal(project, model_server, flags, made):
    model_server.script(call("run_shell", command="mkdir made"))
    model_server.default = "No files changed."
    result = project.run(*flags, "-prompt", "run mkdir made", stdin="y\n")
    assert (project.root / "made").exists() == made
    assert ("declined" in result.err) != made


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["-promt", "x"], "-prompt"),
        (["-prompt", "two", "words"], "quote its text"),
        (["-prompt", " "], "empty"),
        (["-prompt", "x"], "no model is set"),
        (["-prompt", "x", "-command", "/status"], "cannot be used together"),
        (["-permission-mode", "all"], "not a permission mode"),
        (["-resume", "nothing"], "no session 'nothing'"),
        (["-cwd", "nowhere", "-command", "status"], "is not a folder"),
        (["-goal", "x"], "needs the plugin goals"),
        (["-mcp-server"], "needs the plugin mcp"),
        (["-goal-until-complete"], "need -goal"),
        (["-image", "a.png"], "needs -prompt"),
        (["-command", "/stauts"], "Did you mean '/status'?"),
        (["-dangerously-bypass-hook-trust"], "kernforge trust"),
    ],
)
def test_bad_usage(project, arguments, problem):
    result = project.run(*arguments)
    assert (result.status, problem in result.err) == (2, True), result.err


def test_a_command_of_a_plugin_that_is_not_loaded_names_its_package(project):
    assert "kernforge-scan, is not loaded" in typed(project, "/scan").err


def test_hook_rules_judge_the_users_own_commands_and_the_agents_policies_do_not(project):
    project.plugins += ["policy"]
    rules = [
        {"events": ["PreToolUse"], "match": {"commands_regex": [kind]}, "action": {"type": kind}}
        for kind in ("warn", "ask", "deny")
    ]
    project.write(".kernforge/hooks.json", json.dumps({"rules": rules}))
    strict = types.ModuleType("strict")
    strict.kernforge_policies = hookimpl(lambda: [Decision("deny", "agents", "not for agents")])
    project.register("strict", strict)
    result = typed(project, "!mkdir warn", "!mkdir ask", "!mkdir deny")
    assert [path.name for path in project.root.glob("[a-z]*")] == ["warn"]
    assert (result.status, result.err.count("rule-")) == (1, 3), result.err


def test_strict_config(project):
    project.write(".kernforge/config.json", '{"verify": {"timeout": 1}}')
    assert "verify.timeout" in project.run("-command", "status").out
    assert project.run("-strict-config", "-command", "status").status == 2


def test_what_an_untrusted_workspace_cannot_set_is_a_warning_in_the_status(project):
    project.write(".kernforge/config.json", '{"permission_mode": "full", "skill_paths": ["x"]}')
    status = project.run("status", "--json").json
    assert (status["summary"]["permissions"], status["summary"]["warnings"]) == ("plan", "2")
    assert "kernforge trust" in status["notes"]["warnings"]


def test_goal_flags_reach_the_goal_command_in_the_named_workspace(project):
    add_command(project, echoing("goal"))
    inner = project.write("inner/a.c", "").parent
    flags = ["-goal", "fix it", "-goal-time-budget", "5m", "--goal-until-complete"]
    assert project.run("-cwd", inner, *flags).json == [
        *(str(inner), "fix it", "--run", "--time-budget", "5m", "--until-complete")
    ]
    assert project.run("-goal-file", "g.md").json[1:] == ["--run", "--file", "g.md"]


def test_any_plugins_command_appears_and_a_fault_in_one_is_survived(project):
    add_command(project, echoing("shout"))
    add_command(project, click.Command("crash", callback=lambda: 1 / 0), "faulty")
    result = typed(
        project, "/crash", r"/SHOUT a\b", "kernforge shout c", "/help all", "/quit", "/x"
    )
    assert "ZeroDivisionError" in result.err
    assert "/x" not in result.err
    assert [json.loads(line)[1] for line in result.out.splitlines()[:2]] == ["a\\b", "c"]
    assert "Say it back." in result.out


def test_a_plugins_command_asks_within_the_live_session(project, model_server):
    add_command(project, click.Command("ask", callback=lambda: cli.run(["-prompt", "and two?"])))
    model_server.script("one", "two")
    assert typed(project, "what is one?", "/ask").out == "one\ntwo\n"
    assert [
        each["turns"] for each in project.run("session", "list", "--json").json["sessions"]
    ] == [2]


def test_hubs_hold_only_what_is_loaded(project):
    result = typed(project, "/help", "/settings auto-verify off", "/settings", "/help evidence add")
    assert "/analyze" not in result.out
    assert "progress-display" in result.out
    assert "--outcome" in result.out
    assert project.run("config", "get", "auto_verify").out == "false\n"


def test_permissions_last_for_the_sitting_unless_saved(project):
    assert "permissions   full" in typed(project, "/permissions bypassPermissions", "/status").out
    assert project.run("permissions", "--json").json["mode"] == "plan"
    typed(project, "/permissions edit --save")
    assert project.run("permissions", "--json").json["mode"] == "edit"


def test_choosing_a_model_ends_the_flag(project):
    result = project.run(
        *("-provider", "ollama", "-model", "first"),
        stdin="/status\n/config set provider ollama\n/config set model second\n/status\n",
    )
    assert result.out.index("ollama/first") < result.out.index("ollama/second")


@pytest.mark.parametrize(
    ("mode", "kept"), [("quiet", 0), ("compact", 1), ("auto", 2), ("stream", 3)]
)
def test_progress_modes(project, model_server, mode, kept):
    model_server.script(
        call("write_file", path="notes.txt", content="text\n"),
        call("run_shell", command="echo first && echo second"),
    )
    model_server.default = "I wrote notes.txt. Verification was not run."
    lines = (f"/progress-display {mode}", "create notes.txt and run echo")
    shown = typed(project, *lines, mode="full").err
    signs = ("* ", "> run_shell", "| second")
    assert [sign in shown for sign in signs] == [index < kept for index in range(3)], shown


def test_rename_clear_resume_and_export(project, model_server):
    model_server.script("alpha it is", "beta it is", "still alpha")
    lines = ("what is a?", "/rename irql work", "/clear", "what is b?", "/resume irql work")
    result = typed(project, *lines, "what again?", "/context", "/export -o talk.md")
    assert result.status == 0, result.err
    assert "alpha" not in model_server.requests[1].text
    talk = (project.root / "talk.md").read_text("utf-8")
    assert ("alpha it is" in talk, "still alpha" in talk, "beta" in talk) == (True, True, False)
    found = project.run("session", "search", "BETA", "--json").json["sessions"]
    assert [each["preview"] for each in found] == ["what is b?"]


def test_looking_around_leaves_nothing_behind(project):
    assert typed(project, "", "/help", "/status", "/session", "/skills", "/exit").status == 0
    assert not list(project.root.iterdir())
    assert project.run("session", "list", "--json").json["sessions"] == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp949"])
def test_a_piped_script_in_any_encoding(project, model_server, monkeypatch, encoding):
    model_server.default = "Because."
    script = "왜\n/rename 드라이버\r\n".encode(encoding)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(script)))
    assert cli.run(["-C", str(project.root), "--plugins", "agent", "-y"]) == 0
    (session,) = project.run("session", "list", "--json").json["sessions"]
    assert (session["preview"], session["name"]) == ("왜", "드라이버")


@pytest.mark.skipif(sys.platform == "win32", reason="the commands are for a POSIX shell")
class TestShell:
    def test_long_output_is_collapsed_after_its_summary(self, project, monkeypatch):
        summary, *lines = typed(project, "!seq 1000").out.splitlines()
        assert summary.startswith("ok (exit 0,")
        assert summary.endswith("1,000 lines, collapsed) seq 1000")
        assert lines[79:82] == ["80", "... 900 lines omitted ...", "981"]
        monkeypatch.setenv("LC_ALL", "ko_KR.UTF-8")
        wide = typed(project, "!printf '%050000d' 1").out
        assert (len(wide) < 13_000, "자 생략" in wide) == (True, True)

    def test_a_failure_reaches_the_next_request(self, project, model_server):
        project.write("build.sh", "echo compiling; echo 'a.c(3): error C2065: foo'; exit 3")
        model_server.script("foo is undeclared.")
        result = typed(project, "!sh build.sh", "why did that fail?")
        assert "failed (exit 3," in result.out
        assert "First error: a.c(3): error C2065: foo" in result.out
        assert "error C2065" in model_server.requests[0].text

    def test_cd_stays_inside(self, project):
        project.write("my src/inner.c", "")
        (project.root / "out").symlink_to(project.root.parent)
        result = typed(project, "!cd out", "!cd my src", "!ls", "!cd..", "!cd ..", "!pwd")
        assert result.err.count("outside the workspace") == 2
        assert "inner.c" in result.out
        assert result.out.endswith(f"pwd\n{project.root}\n")


def test_only_the_answer_goes_to_standard_output(project, model_server):
    model_server.script(Answer("Let me look.") + call("list_files"), "There are none.")
    result = project.run("-prompt", "which files are there?")
    assert result.out.strip() == "There are none." and "Let me look." in result.err


def test_a_bare_exit_leaves_and_asks_no_model(project, model_server):
    assert typed(project, "exit", "why?").status == 0
    assert model_server.requests == []


def test_a_key_of_any_shape_stays_out_of_the_session(project, model_server, monkeypatch):
    key = "plain7words7of7a7gateway"
    monkeypatch.setenv("KERNFORGE_API_KEY", key)
    project.write("notes.txt", f"use {key}")
    model_server.script(call("read_file", path="notes.txt"), "It is in the notes.")
    project.run("-prompt", f"where is {key} used?")
    stored = b"".join(each.read_bytes() for each in project.app().home.rglob("*.json*"))
    assert b"where is [redacted] used" in stored and key.encode() not in stored


def test_a_product_is_not_emphasis():
    console = Console(width=80)
    with console.capture() as shown:
        console.print(markdown("**Count*Size*2** wraps\n\n*really*"))
    assert shown.get().split() == ["Count*Size*2", "wraps", "really"]
