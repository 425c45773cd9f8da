import json
import re
import shlex
import sys
import tomllib

import click
import pytest

from kernforge import cli
from kernforge.plugins import Plugins
from kernforge_guard import continuity, skills, wiring

FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}
THEIRS = '{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}'


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode())
    return path


@pytest.fixture
def untried(monkeypatch):
    """Saves the round trip's two processes where a test is about the files."""
    monkeypatch.setattr(wiring, "round_trip", lambda host: "")


@pytest.mark.parametrize("host", FILES)
def test_install_proves_itself_repeats_and_leaves_no_trace(project, home, host):
    if sys.platform == "win32" and host != "claude":
        pytest.skip("the round trip needs PowerShell, of which Wine has only a stub")
    assert project.run("guard", "status", host).status == 1
    result = project.run("guard", "install", host, "--json").json
    assert (result["status"], result["skills"], result["roles"]) == ("working", 24, 10)
    installed = snapshot(home)
    assert project.run("guard", "install", host).status == 0
    assert snapshot(home) == installed
    status = project.run("guard", "status", host, "--json")
    assert (status.status, status.json["waiting"]) == (0, 0)
    assert project.run("guard", "uninstall", host).status == 0
    assert snapshot(home) == {}


@pytest.mark.parametrize(
    "before",
    [
        "{}",
        '{"model":"한글"}',
        '{\r\n\t"env": {"URL": "http://x/*y*/", "hooks": 1}\r\n}\r\n',
        '// why\n{ // {\n  "a": 1 /* "hooks": */\n}\n',
        '{"hooks": {}, "a": [1]}',
        '{"hooks": null}',
        f'{{"a": 1, "hooks": {{"Stop": [], // mine\n "SessionStart": [{THEIRS}]}}}}',
    ],
)
def test_existing_settings_come_back_byte_for_byte(project, home, untried, before):
    path = put(home / FILES["gemini"], before)
    assert project.run("guard", "install", "gemini", "--skills", "none").status == 0
    assert ("lint" in path.read_text("utf-8")) == ("lint" in before)
    project.run("guard", "uninstall", "gemini")
    assert path.read_bytes() == before.encode()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_the_host_would_ignore_is_not_called_working(project, home, untried, encoding):
    project.run("guard", "install", "codex")
    path = home / FILES["codex"]
    clean = path.read_bytes()
    path.write_bytes(clean.decode().encode(encoding))
    assert "plain UTF-8" in project.run("guard", "status").out
    assert project.run("guard", "install", "codex").status == 0
    assert path.read_bytes() == clean
    path.write_bytes(b"// mine\n" + clean)
    outcome = project.run("guard", "install", "codex")
    assert (outcome.status, "holds comments" in outcome.out) == (1, True)


def test_what_the_user_added_since_is_kept(project, home, untried):
    project.run("guard", "install", "claude")
    path = home / FILES["claude"]
    data = {"model": "m"} | json.loads(path.read_bytes())
    data["hooks"]["PreToolUse"][0]["hooks"].append({"type": "command", "command": "lint"})
    put(path, json.dumps(data))
    skill = home / ".claude/skills/kf-debug/SKILL.md"
    put(skill, "Mine.\n" + skill.read_text("utf-8"))
    assert "kf-debug" in project.run("guard", "install", "claude").out
    project.run("guard", "uninstall", "claude")
    data = json.loads(path.read_bytes())
    assert (data["model"], list(data["hooks"])) == ("m", ["PreToolUse"])
    assert [each["command"] for each in data["hooks"]["PreToolUse"][0]["hooks"]] == ["lint"]
    assert [*home.rglob("*.md")] == [skill]


@pytest.mark.parametrize("text", ['{\n"a": }', "[]", '{"hooks": {"Stop": 1}}', '{"hooks": [1]}'])
def test_a_broken_file_is_refused_untouched(project, home, text):
    put(home / FILES["codex"], text)
    before = snapshot(home)
    outcome = project.run("guard", "install", "codex")
    assert (outcome.status, "hooks.json" in outcome.err) == (2, True)
    assert snapshot(home) == before
    assert project.run("guard", "status").status == 1


def test_each_hosts_own_units_and_tools(home):
    [claude], [gemini] = (
        wiring.entries("claude")["PreToolUse"],
        wiring.entries("gemini")["BeforeTool"],
    )
    assert re.search(claude["matcher"], "PowerShell")
    assert claude["hooks"][0]["onFailure"] == "block"
    assert gemini["hooks"][0]["timeout"] == 1000 * claude["hooks"][0]["timeout"] >= 60_000


@pytest.mark.parametrize(
    ("host", "handler"),
    [
        ("claude", {"command": "C:/Jo O'Neil/kernforge-guard.exe", "args": ["claude"]}),
        ("codex", {"command": "& 'C:/Jo O''Neil/kernforge-guard.exe' codex"}),
    ],
)
def test_a_windows_path_with_spaces(monkeypatch, host, handler):
    monkeypatch.setattr(wiring, "_program", lambda: ["C:/Jo O'Neil/kernforge-guard.exe"])
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        hooks = wiring.entries(host)
    assert handler.items() <= hooks["Stop"][0]["hooks"][0].items()
    assert wiring.without_ours(hooks) == {}


def test_status_notices_a_hook_that_would_not_protect(project, home, monkeypatch):
    def problem():
        outcome = project.run("guard", "status", "claude", "--json")
        assert outcome.status == 1
        return outcome.json["installations"][0]["problem"]

    with monkeypatch.context() as patch:
        patch.setattr(wiring, "_program", lambda: ["/gone/kernforge-guard"])
        assert project.run("guard", "install", "claude").status == 1
        assert "the hook" in problem()
    assert "another installation" in problem()
    assert project.run("guard", "install", "claude").status == 0
    path = home / FILES["claude"]
    assert "/gone" not in path.read_text("utf-8")
    put(path, json.dumps(json.loads(path.read_bytes()) | {"disableAllHooks": True}))
    assert "disableAllHooks" in problem()


def test_an_installation_without_the_script_works(project, home, monkeypatch):
    monkeypatch.setattr(wiring, "_PROGRAM", "absent")
    assert project.run("guard", "install", "claude").status == 0
    assert "kernforge_guard" in (home / FILES["claude"]).read_text("utf-8")
    project.run("guard", "uninstall", "claude")
    assert snapshot(home) == {}


def test_skills_that_two_hosts_share_stay_for_the_other(project, home, untried):
    for host in ("codex", "gemini"):
        project.run("guard", "install", host, "--project", "--skills", "all")
    role = tomllib.loads((project.root / ".codex/agents/kf-scout.toml").read_text("utf-8"))
    assert (role["name"], role["sandbox_mode"]) == ("kf-scout", "read-only")
    project.run("guard", "uninstall", "codex", "--project")
    assert len([*project.root.rglob("SKILL.md")]) == 28
    project.run("guard", "uninstall", "gemini", "--project")
    assert snapshot(project.root) == snapshot(home) == {}


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_your_links_are_followed_and_a_repositorys_are_not(project, home, untried):
    (home / "dotfiles").mkdir()
    for base in (home, project.root):
        (base / ".claude").symlink_to(home / "dotfiles")
    assert "outside the workspace" in project.run("guard", "install", "claude", "--project").err
    assert project.run("guard", "install", "claude").status == 0
    assert (home / "dotfiles/settings.json").is_file()


def test_always_loaded_text_is_under_2000_tokens():
    listed = "".join(f"- {each.name}: {each.description}\n" for each in skills.everything())
    assert len(listed) + continuity.MAX_OPENING_BYTES < 2000 * 3


def test_skills_name_only_commands_and_options_that_exist():
    commands = {**Plugins().commands, **cli.cli.commands}
    for skill in skills.everything():
        for line in re.findall(r"(?m)(?:`|^)kernforge ([^`\n]+)", skill.text):
            words = shlex.split(line)
            command = commands[words.pop(0)]
            while isinstance(command, click.Group) and words and words[0][0].islower():
                command = command.get_command(click.Context(command), words.pop(0))
            if isinstance(command, click.Group) and words and "run" in command.commands:
                command = command.commands["run"]
            known = {"--help", *(name for each in command.params for name in each.opts)}
            assert {word for word in words if word.startswith("--")} <= known, line
        assert set(re.findall(r"kf-[a-z-]+", skill.text)) <= {s.name for s in skills.everything()}


def test_uninstalling_says_that_the_other_installation_is_left(project, home, untried):
    project.run("guard", "install", "claude", "--project", "--skills", "none")
    result = project.run("guard", "uninstall", "claude", "--json").json
    assert "still installed" in result["notes"][0]
    assert result["next"] == "kernforge guard uninstall claude --project"
    assert project.run("guard", "uninstall", "claude", "--project", "--json").json["notes"] == []
