import os

import pytest

from kernforge import git
from kernforge.programs import find_program
from kernforge.testing.git import Repository


@pytest.fixture
def repo(project, monkeypatch):
    return Repository(project.root, monkeypatch)


def test_uncommitted_and_unpushed_files(project, repo):
    assert git.unpushed_files(project.root) == []
    project.write("old.c", "1")
    repo.commit()
    assert git.unpushed_files(project.root) == ["old.c"]
    repo("push", "-q", "origin", "main")
    project.write("sub/드라이버 a.c", "1")
    repo.commit()
    repo("mv", "old.c", "sub/moved.c")
    project.write("sub/new/b.c", "1")
    project.write(".kernforge/hooks.json", "{}")
    assert git.unpushed_files(project.root) == ["sub/드라이버 a.c"]
    assert git.unpushed_files(project.root / "sub") == ["드라이버 a.c"]
    assert git.uncommitted_files(project.root) == ["old.c", "sub/moved.c", "sub/new/b.c"]
    assert git.uncommitted_files(project.root / "sub") == ["moved.c", "new/b.c"]


def test_a_file_that_only_a_merge_adds_is_seen(project, repo):
    base = repo.commit()
    repo("switch", "-qc", "side")
    project.write("side.c", "1")
    repo.commit()
    repo("switch", "-q", "main")
    repo("merge", "--no-ff", "--no-commit", "side")
    project.write("slipped.inf", "1")
    repo.commit()
    assert git.committed_files(project.root, ["HEAD"], [base]) == ["side.c", "slipped.inf"]


def test_the_repositorys_own_programs_do_not_run(project, repo):
    project.write(".gitattributes", "*.c filter=x\n")
    source = project.write("a.c", "1")
    repo.commit()
    repo("config", "filter.x.clean", "touch ran; cat")
    repo("config", "filter.x.required", "true")
    repo("config", "core.fsmonitor", "touch ran")
    source.write_text("2")
    index = (project.root / ".git/index").read_bytes()
    assert git.uncommitted_files(project.root) == ["a.c"]
    assert git.workspace_files(project.root) == [".gitattributes", "a.c"]
    assert not (project.root / "ran").exists()
    assert (project.root / ".git/index").read_bytes() == index


def test_workspace_files_enter_nested_repositories(project, repo):
    project.write(".gitignore", "*.obj\n")
    project.write("a.obj", "1")
    project.write("inner/b.c", "1")
    repo("init", "-q", "inner")
    assert git.workspace_files(project.root) == [".gitignore", "inner/b.c"]


def test_a_program_in_the_current_folder_is_not_found(project, monkeypatch):
    for name in ("tool", "tool.exe"):
        project.write(name, "").chmod(0o755)
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("PATH", f".{os.pathsep}")
    assert find_program("tool") is None
    monkeypatch.setenv("PATH", str(project.root))
    assert find_program("tool")


def test_a_diff_may_quote_a_legacy_code_page(project, repo, monkeypatch):
    def as_on_windows(name):
        return name.decode("utf-8", "surrogatepass") if isinstance(name, bytes) else os.fspath(name)

    monkeypatch.setattr(os, "fsdecode", as_on_windows)
    project.write("a.c", "int a;\n")
    repo.commit()
    project.write("a.c", "int b; // 드라이버\n".encode("cp949"))
    assert "+int b;" in git.git(project.root, "diff")


def test_generated_state_leaves_git_status_clean(project, repo):
    (project.app().workspace.writable_state() / "store.duckdb").touch()
    assert repo("status", "--short") == ""
    project.write(".kernforge/hooks.json", "{}")
    assert repo("status", "--short", "-uall") == "?? .kernforge/hooks.json"
