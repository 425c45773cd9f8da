"""Credentials here are made up, and assembled so that no scanner takes this file for a leak."""

import json
import sys

import pytest

RANDOM = "q7Lm2Xv9Rt4Kp8Zc1Wn6Hb3Jd5Fg0Ys7Ua2Ei9Oo4Tr8Vx1Nm6Qw3"
TOKEN = "ghp_" + RANDOM[:36]
PEM = "-----BEGIN {}PRIVATE " + "KEY-----"


@pytest.mark.parametrize(
    "text",
    [
        f'const char *t = "{TOKEN}";',
        "id = AKIA" + "Q7LM2XV9RT4KP8ZC",
        PEM.format("RSA ") + "\r\nMIIEow" + RANDOM,
        json.dumps({"private_key": PEM.format("") + "\nMIIEow" + RANDOM}),
        PEM.format("ENCRYPTED ") + "\nMIIEow" + RANDOM,
        "sk-ant-" + f"api03-{RANDOM}",
        "xoxb-" + f"123456789012-123456789012-{RANDOM[:24]}",
        "AccountKey=" + (RANDOM * 2)[:86] + "==",
        f"https://build:{RANDOM[:12]}@ci.example.invalid/x",
        f"DB_PASSWORD={RANDOM[:20]}\n",
        f'api_key = L"{RANDOM[:32]}";',
        "signtool sign /f release.pfx /p Winter2026 a.sys",
        f'connectionString="Server=db;User Id=sa;Password={RANDOM[:6]}#{RANDOM[6:12]};"',
        f"Driver={{SQL Server}};UID=sa;PWD={RANDOM[:12]}",
        f"$p = ConvertTo-SecureString '{RANDOM[:12]}!' -AsPlainText -Force",
        pytest.param("int x;\n" * 3000 + TOKEN, id="far down"),
    ],
)
def test_a_credential_is_stopped_and_not_repeated(agent, text):
    refusal = agent.write("notes.txt", text)
    assert "stopped this (write.credential)" in refusal
    assert RANDOM[:12] not in refusal


@pytest.mark.parametrize(
    "text",
    [
        "PACCESS_TOKEN token = PsReferencePrimaryToken(Process);",
        "Token = SecurityContext64Primary\n",
        'publicKeyToken="31bf3856ad364e35"',
        'token = "{4d36e972-e325-11ce-bfc1-08002be10318}"',
        f'if (strstr(text, "{PEM.format("RSA ")}")) return 1;',
        'password = os.environ["DB_PASSWORD"]',
        "GITHUB_TOKEN=ghp_" + "x" * 36,
        "postgres://user:password@localhost/db and https://me:${TOKEN}@host/",
        "signtool sign /f a.pfx /p %PFX_PASSWORD% a.sys & signtool sign /p $env:PFX a.sys",
        "Server=db;Password=${DB_PASSWORD_2};Host=db;Username=app;Password=postgres",
        'ConvertTo-SecureString "$env:PFX_PASSWORD2" -AsPlainText',
        "AAAQAAAAEQAAABIAAAATAAAAFAAAABUAAAAWAAAAFwAA",
        "sha256 = " + "9f86d081884c7d65" * 4,
        pytest.param("sk-" * 9_000 + "://a" * 9_000 + "eyJ" * 9_000, id="no hang"),
    ],
)
def test_ordinary_text_is_written(agent, text):
    assert agent.write("a.c", text) == "allow"


def test_every_way_of_writing_is_read(agents):
    claude = agents()
    edits = [{"old_string": "a", "new_string": "b"}, {"old_string": "c", "new_string": TOKEN}]
    patch = f"*** Begin Patch\n*** Update File: a.c\n@@\n-old\n+{TOKEN}\n*** End Patch"
    for refusal in (
        claude.call("Edit", file_path="a.c", **edits[1]),
        claude.call("MultiEdit", file_path="a.c", edits=edits),
        claude.call("NotebookEdit", notebook_path="a.ipynb", new_source=TOKEN),
        claude.shell(f"echo {TOKEN} >> a.c"),
        claude.call("PowerShell", command=f"Set-Content a.c '{TOKEN}'"),
        agents("codex").call("apply_patch", command=patch),
        agents("codex").shell(f"apply_patch <<'EOF'\n{patch}\nEOF"),
        agents("gemini").call("replace", file_path="a.c", **edits[1]),
    ):
        assert "(write.credential)" in refusal


def test_a_credential_that_is_there_already_can_be_moved_or_removed(project, agents):
    project.write("a.c", TOKEN)
    assert agents().write("a.c", f"// {TOKEN}") == "allow"
    patch = f"*** Begin Patch\n*** Update File: b.c\n@@\n-{TOKEN}\n+getenv()\n*** End Patch"
    assert agents("codex").call("apply_patch", command=patch) == "allow"


@pytest.mark.parametrize("host", ["claude", "codex", "gemini"])
@pytest.mark.parametrize(
    "path",
    [
        ".claude/settings.local.json",
        "src/../.CLAUDE/Settings.json",
        "C:\\Users\\dev\\.codex\\config.toml",
        ".gemini./settings.json. ",
        ".mcp.json::$DATA",
        "~/.claude.json",
        "~/.bashrc",
        "~/Documents/PowerShell/Microsoft.PowerShell_profile.ps1",
        ".git/hooks/pre-commit",
        ".agents/skills/x/SKILL.md",
        ".kernforge/guard/tests.json",
        ".kernforge/config.json",
    ],
)
def test_configuration_is_protected_in_every_spelling(agents, host, path):
    assert "stopped this" in agents(host).write(path)


@pytest.mark.parametrize(
    "path",
    [
        "src/settings.json",
        "dotfiles/.bashrc",
        "~/.claude/plans/plan.md",
        ".claude/worktrees/fix/src/a.c",
        ".kernforge/receipts/a.json",
        ".gitignore",
    ],
)
def test_neighbouring_files_are_free(agent, path):
    assert agent.write(path) == "allow"


def test_a_patch_cannot_move_or_delete_configuration(agents):
    for lines in ("Update File: a\n*** Move to: .mcp.json", "Delete File: .codex/hooks.json"):
        patch = f"*** Begin Patch\r\n*** {lines}\r\n*** End Patch"
        assert "agent-config" in agents("codex").call("apply_patch", command=patch)


def test_a_moved_host_folder_is_protected(agent, home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(home / "elsewhere"))
    assert "agent-config" in agent.write(home / "elsewhere/hooks.json")


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_a_link_does_not_hide_configuration(project, agent):
    (project.root / "plain").symlink_to(project.write(".claude/settings.json", "{}").parent)
    assert "agent-config" in agent.write("plain/settings.json")


@pytest.mark.parametrize(
    "path", [".kernforge/reviews/gate.json", "~/.kernforge/decision-rationales/pending/a.json"]
)
def test_what_waits_for_a_persons_ruling_cannot_be_rewritten(agent, path):
    assert "(guard.state)" in agent.write(path)
