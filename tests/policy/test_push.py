"""Real pushes to a bare repository."""

import os
import subprocess
import sys

import pytest

NO_INF = {
    "id": "no-inf",
    "events": ["PreGitPush"],
    "match": {"changed_files": ["**/*.inf"]},
    "action": {"type": "deny", "message": "No INFs."},
}
LOGGER = '#!/bin/sh\necho "$(basename "$0") $1" > log\ncat >> log\n[ ! -e refuse ]\n'
PYTHON_LOGGER = f"""#!{sys.executable}
import os, sys
open("log", "w").write(f"pre-push {{sys.argv[1]}}\\n{{sys.stdin.read()}}")
sys.exit(os.path.exists("refuse"))
"""


@pytest.fixture(autouse=True)
def gate(project, repo, rules, monkeypatch):
    monkeypatch.setenv("KERNFORGE_PLUGINS", "policy")
    rules(NO_INF)
    repo.commit()


def pushes(repo, *refs):
    return repo.attempt("push", "origin", *(refs or ["main"])).returncode == 0


def test_a_push_is_judged_by_its_commits(project, repo):
    project.run("hooks", "install")
    project.write("a.inf", "uncommitted")
    project.write("kernforge/__init__.py", "open('shadowed', 'w')")
    assert pushes(repo)
    assert not (project.root / "shadowed").exists()

    repo("switch", "-qc", "side")
    repo.commit()
    repo("rm", "-q", "a.inf")
    repo.commit()
    repo("tag", "v1")
    repo("switch", "-q", "main")
    refused = repo.attempt("push", "origin", "side")
    assert refused.returncode != 0
    assert "changed file: a.inf" in refused.stderr
    assert "kernforge override add no-inf" in refused.stderr
    assert not pushes(repo, "v1")
    assert repo("ls-remote", "--refs", "origin").split()[1::2] == ["refs/heads/main"]

    assert pushes(repo, "--no-verify", "side")
    assert pushes(repo, "side:copy")  # the remote has those commits already
    assert pushes(repo, ":copy")


def test_the_branch_is_the_one_pushed_to(project, repo, rules):
    rules(NO_INF | {"match": {"branches": ["release/*"]}})
    project.run("hooks", "install")
    assert not pushes(repo, "main", "main:release/1")
    assert pushes(repo)


def test_a_broken_rule_file_stops_the_push(project, repo):
    project.run("hooks", "install")
    project.write(".kernforge/hooks.json", '{\n"rules": [}')
    refused = repo.attempt("push", "origin", "main")
    assert refused.returncode != 0
    assert "hooks.json:2: not valid JSON" in refused.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_ask_needs_a_yes_on_the_terminal(project, repo, rules):
    rules(NO_INF | {"match": {}, "action": {"type": "ask"}})
    project.run("hooks", "install")
    assert not pushes(repo)
    on_terminal = "import pty, sys; sys.exit(bool(pty.spawn(['git', 'push', 'origin', 'main'])))"
    for answer, status in ((b"\n", 1), (b"y\n", 0)):
        command = [sys.executable, "-c", on_terminal]
        done = subprocess.run(
            command, cwd=project.root, input=answer, capture_output=True, timeout=90
        )
        assert (done.returncode, b"Push anyway?" in done.stdout) == (status, True)


@pytest.mark.parametrize("script", [LOGGER, PYTHON_LOGGER], ids=["shell", "python"])
def test_an_existing_hook_still_runs(project, repo, script):
    hook = project.write(".git/hooks/pre-push", script)
    hook.chmod(0o755)
    project.run("hooks", "install")
    once = hook.read_bytes()
    assert project.run("hooks", "install", "--json").json["kept_existing"]
    assert hook.read_bytes() == once
    refuse = project.write("refuse", "")
    assert not pushes(repo)
    refuse.unlink()
    assert pushes(repo)
    update = f"refs/heads/main {repo('rev-parse', 'HEAD')} refs/heads/main {'0' * 40}"
    assert (project.root / "log").read_text() == f"pre-push origin\n{update}\n"
    project.run("hooks", "uninstall")
    assert hook.read_text() == script
    assert os.access(hook, os.X_OK)


def test_hook_folders(project, repo, tmp_path):
    repo("config", "core.hooksPath", str(tmp_path / "shared"))
    assert "other repositories may share" in project.run("hooks", "install").err
    repo("config", "core.hooksPath", ".githooks")
    project.run("hooks", "install")
    project.write("a.inf", "")
    repo.commit()
    assert not pushes(repo)
    project.run("hooks", "uninstall")
    assert not (project.root / ".githooks/pre-push").exists()


def test_a_workspace_inside_the_repository(project, repo):
    (project.root / "it's 드라이버").mkdir()
    inner = type(project)(project.root / "it's 드라이버")
    (project.root / ".kernforge").rename(inner.root / ".kernforge")
    inner.run("hooks", "install")
    project.write("outside.inf", "")
    repo.commit()
    assert pushes(repo)
    inner.write("inside.inf", "")
    repo.commit()
    assert "changed file: inside.inf" in repo.attempt("push", "origin", "main").stderr


def test_check_looks_at_unpushed_commits_and_at_the_branch(project, repo):
    def files(event):
        return project.run("hooks", "check", event, "--json").json["changed_files"]

    repo("push", "-q", "origin", "main")
    repo("switch", "-qc", "side")
    project.write("pushed.c", "")
    repo.commit()
    repo("push", "-q", "origin", "side")
    project.write("local.c", "")
    repo.commit()
    project.write("uncommitted.c", "")
    assert files("PreGitPush") == ["local.c"]
    assert files("PreCreatePR") == ["local.c", "pushed.c"]
    assert files("PreVerification") == ["uncommitted.c"]
