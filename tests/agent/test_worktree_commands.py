from pathlib import Path

import pytest

from kernforge.testing.git import Repository
from kernforge_agent.sessions import worktrees
from kernforge_models.testing import call


@pytest.fixture(autouse=True)
def repository(project, monkeypatch):
    project.plugins = ["agent"]
    project.write("src/a.c", "int a;\n")
    made = Repository(project.root, monkeypatch)
    made.commit()
    return made


def active(project, *arguments):
    return Path(project.run("worktree", *arguments, "--json").json["active"])


def test_the_agent_edits_only_the_worktree_and_resumes_there(project, model_server):
    model_server.script(call("write_file", path="b.txt", content="b\n"))
    model_server.default = "I wrote b.txt. Verification was not run."
    project.run("-y", stdin="/worktree create Try It\ncreate b.txt\n")
    tree = active(project, "list")
    assert (tree.name, (tree / "b.txt").exists()) == ("try-it", True)
    assert not (project.root / "b.txt").exists()
    status = project.run("-resume", "latest", "-command", "status", "--json").json
    assert str(tree) in status["session"]["worktree"]
    assert (active(project, "leave"), active(project, "enter")) == (project.root, tree)


def test_remove_keeps_work(project, repository):
    tree = active(project, "create", "x")
    (tree / "new.c").write_text("int n;\n", "utf-8")
    assert "new.c" in project.run("worktree", "remove").err
    repository("-C", str(tree), "add", ".")
    repository("-C", str(tree), "commit", "-qm", "work")
    project.run("session", "audit")
    assert (active(project, "remove"), tree.exists()) == (project.root, False)
    assert "kernforge/x" in repository("branch")


def test_attach(project, repository, tmp_path, promised):
    theirs = (tmp_path / "their tree").resolve()
    repository("worktree", "add", "-q", "-b", "topic", str(theirs))
    assert "not other" in project.run("worktree", "attach", theirs, "other").err
    assert "no worktree" in project.run("worktree", "attach", tmp_path).err
    attached = project.run("worktree", "attach", theirs, "topic", "--json").json
    assert Path(promised("worktree attach", attached)["active"]) == theirs
    assert "did not make" in project.run("worktree", "remove").err


@pytest.mark.parametrize("trusted", [False, True])
def test_trust_and_the_repositorys_hooks_go_together(project, trusted):
    project.write(".git/hooks/post-checkout", "#!/bin/sh\n: > ran\n").chmod(0o755)
    project.app().settings.set_trusted(trusted)
    app = project.app()
    tree = worktrees.create(app, "t")
    assert worktrees.app_in(app, tree).trusted == (tree.path / "ran").exists() == trusted
    worktrees.remove(app, tree, force=True)
    tree.path.mkdir()
    assert not worktrees.app_in(app, tree).trusted


def test_a_workspace_below_the_repositorys_top_keeps_its_place(project):
    project.root /= "src"
    assert (active(project, "create") / "a.c").is_file()
