import os
import shutil
import sys

import pytest

from kernforge.contracts import Event
from kernforge_policy import checkpoints, shelf

links = pytest.mark.skipif(sys.platform == "win32", reason="making links needs a privilege")


def tree(root, *, git=False):
    return {
        path.relative_to(root).as_posix(): (path.read_bytes(), path.stat().st_mode)
        for path in root.rglob("*")
        if path.is_file() and (".git" in path.parts) == git and ".kernforge" not in path.parts
    }


def test_rollback_restores_bytes_and_leaves_git_alone(project, repo):
    repo("config", "core.autocrlf", "true")
    project.write("a.c", "committed\r\n")
    project.write("run.sh", "").chmod(0o755)
    repo.commit()
    project.write("a.c", "staged\r\n")
    repo("add", "a.c")
    project.write("a.c", "working\nmixed\r\n")
    project.write("새 폴더/untracked.inf", "[Version]\r\n".encode("utf-16"))
    before, git_before = tree(project.root), tree(project.root, git=True)
    assert project.run("checkpoint", "create", "good", "state", "--json").json["files"] == 3

    project.write("a.c", "broken\nmixed\r\n")
    (project.root / "run.sh").unlink()
    shutil.rmtree(project.root / "새 폴더")
    project.write("new.c", "mine")
    edited = tree(project.root)
    changes = project.run("checkpoint", "diff", "--json").json["changes"]
    assert [(change["path"], change["status"]) for change in changes] == [
        ("a.c", "modified"),
        ("new.c", "added"),
        ("run.sh", "deleted"),
        ("새 폴더/untracked.inf", "deleted"),
    ]
    assert changes[0]["patch"].endswith("-working\n+broken\n mixed")

    result = project.run("checkpoint", "rollback", "good state", "--json").json
    assert result["kept"] == ["new.c"]
    assert tree(project.root) == before | {"new.c": edited["new.c"]}
    project.run("checkpoint", "rollback", "good state", "--remove-new")
    assert tree(project.root) == before
    project.run("checkpoint", "rollback", result["undo"], "--remove-new")
    assert tree(project.root) == edited
    assert tree(project.root, git=True) == git_before


def test_chosen_paths_without_git(project):
    for name in ("src/a.c", "src2/b.c"):
        project.write(name, "old")
    project.run("checkpoint")
    for name in ("src/a.c", "src2/b.c"):
        project.write(name, "new")
    assert project.run("checkpoint", "rollback", "latest", "src", "--json").json["restored"] == [
        "src/a.c"
    ]
    assert (project.root / "src2/b.c").read_text() == "new"
    assert "neither in the checkpoint" in project.run("checkpoint", "diff", "latest", "nope").err
    assert "no checkpoint 'x'" in project.run("checkpoint", "rollback", "x").err


def test_an_edit_that_keeps_size_and_time_is_seen(project):
    path = project.write("a.c", "old")
    stamp = path.stat().st_mtime_ns
    project.run("checkpoint")
    path.write_text("new")
    os.utime(path, ns=(stamp, stamp))
    assert len(project.run("checkpoint", "diff", "--json").json["changes"]) == 1


def test_ignored_files_are_never_lost(project, repo):
    project.write(".gitignore", "*.key\n")
    project.write("local.cfg", "old")
    project.write("a.key", "precious")
    first = project.run("checkpoint", "--json").json["id"]
    project.write(".gitignore", "*.cfg\n")
    project.write("local.cfg", "new")
    edited = tree(project.root)
    undo = project.run("checkpoint", "rollback", first, "--json").json["undo"]
    assert (project.root / "local.cfg").read_text() == "old"
    assert (project.root / "a.key").read_text() == "precious"
    project.run("checkpoint", "rollback", undo)
    assert tree(project.root) == edited


@pytest.mark.parametrize(
    "obstacle", ["folder", pytest.param("link", marks=links), "large", "damage"]
)
def test_a_rollback_that_cannot_finish_changes_nothing(project, tmp_path, monkeypatch, obstacle):
    project.write("a.c", "old")
    project.write("z/b.c", "old too")
    project.run("checkpoint")
    project.write("a.c", "new")
    shutil.rmtree(project.root / "z")
    if obstacle == "folder":
        project.write("z/b.c/inner", "mine")
    elif obstacle == "link":
        (tmp_path / "elsewhere").mkdir()
        (project.root / "z").symlink_to(tmp_path / "elsewhere")
    elif obstacle == "large":
        monkeypatch.setattr(shelf, "MAX_FILE_BYTES", 10)
        project.write("z/b.c", "x" * 11)
    else:
        next(project.app().home.glob("policy/*/checkpoints/objects/*/*")).write_bytes(b"x")
    before = tree(project.root)
    assert project.run("checkpoint", "rollback").status == 2
    assert tree(project.root) == before
    assert not list(tmp_path.glob("elsewhere/*"))


@links
def test_links_are_kept_as_links(project, tmp_path):
    outside = tmp_path / "outside"
    outside.write_text("theirs")
    (project.root / "link").symlink_to(outside)
    plain = project.write("plain", "ours")
    project.run("checkpoint")
    (project.root / "link").unlink()
    plain.unlink()
    plain.symlink_to(outside)
    project.run("checkpoint", "rollback")
    assert (project.root / "link").readlink() == outside
    assert (plain.read_text(), outside.read_text()) == ("ours", "theirs")


def test_drop_keeps_what_other_checkpoints_need(project):
    project.write("same.c", "shared")
    project.write("a.c", "1")
    project.run("checkpoint", "create", "one")
    project.write("a.c", "2")
    project.run("checkpoint", "create", "two")
    project.run("checkpoint", "drop", "one")
    assert len(list(project.app().home.glob("policy/*/checkpoints/objects/*/*"))) == 2
    (project.root / "same.c").unlink()
    project.run("checkpoint", "rollback", "two")
    assert (project.root / "same.c").read_text() == "shared"


def test_automatic_checkpoints(project):
    project.app().judge(Event("PreEdit"))
    project.run("checkpoint", "auto", "on")
    project.app().judge(Event("PreEdit"))
    listed = project.run("checkpoint", "list", "--json").json["checkpoints"]
    assert [each["name"] for each in listed] == ["before an edit"]


@pytest.mark.limit
def test_a_checkpoint_is_named_by_the_start_of_its_id_and_listed_to_a_limit(project):
    first = project.run("checkpoint", "create", "First", "--json").json["id"]
    project.run("checkpoint", "create", "x" * (shelf.MAX_NAME + 1))
    for typed in (first[:-1].upper(), first[3:], "first"):
        assert project.run("checkpoint", "diff", typed, "--json").json["checkpoint"] == first
    listed = project.run("checkpoint", "list", "--limit", "1", "--json").json
    assert [len(each["name"]) for each in listed["checkpoints"]] == [shelf.MAX_NAME]
    assert listed["total"] == 2


@pytest.mark.limit
def test_a_file_that_is_too_large_or_held_open_is_left_out(project, monkeypatch):
    def read(path):
        if path.name == "held.opendb":
            raise PermissionError
        return path.read_bytes()

    monkeypatch.setattr(shelf, "content_of", read)
    project.write("held.opendb", "x")
    project.write("a.c", "x")
    os.truncate(project.write("huge.dmp", ""), shelf.MAX_FILE_BYTES + 1)
    taken = project.run("checkpoint", "--json").json
    assert (taken["files"], taken["left_out"]) == (1, ["held.opendb", "huge.dmp"])
    assert project.run("checkpoint", "rollback", "--remove-new", "--json").json["removed"] == []


@pytest.mark.limit
def test_a_large_file_is_compared_but_not_shown(project):
    project.run("checkpoint")
    project.write("a.c", "x" * (checkpoints.MAX_DIFF_BYTES + 1))
    assert "added a.c\n(too large to show)" in project.run("checkpoint", "diff").out


def test_a_name_that_changed_only_its_case_is_not_lost(project):
    path = project.write("Driver.c", "mine")
    project.run("checkpoint")
    path.rename(path.with_name("driver.c"))
    project.run("checkpoint", "rollback", "--remove-new")
    assert path.read_bytes() == b"mine"


def test_a_damaged_checkpoint_stops_neither_the_next_nor_its_own_drop(project):
    project.write("a.c", "x")
    project.run("checkpoint", "create", "damaged")
    next(project.app().home.glob("policy/*/checkpoints/*.files")).write_bytes(b"x")
    assert "is damaged" in project.run("checkpoint", "diff").err
    assert project.run("checkpoint").status == 0
    assert project.run("checkpoint", "drop", "damaged").status == 0
    assert project.run("checkpoint", "diff", "--json").json["changes"] == []
