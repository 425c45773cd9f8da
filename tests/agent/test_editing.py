import codecs
import difflib
import random
import stat
import sys
import threading

import pytest

from kernforge import KernforgeError
from kernforge_agent.runtime.edits import rollback, session_diff
from kernforge_agent.runtime.textfile import TextFile
from kernforge_agent.tools import patches
from kernforge_models.testing import call

posix = pytest.mark.skipif(sys.platform == "win32", reason="links and modes differ")


def replace(path="a.c", search="one", replace="two", **more):
    return call("replace_in_file", path=path, search=search, replace=replace, **more)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding", "word"),
    [
        (b"", "utf-8", "센서"),
        (codecs.BOM_UTF8, "utf-8", "센서"),
        (codecs.BOM_UTF16_LE, "utf-16-le", "센서"),
        (codecs.BOM_UTF16_BE, "utf-16-be", "센서"),
        (b"", "utf-16-le", "sensor"),
        (b"", "cp949", "센서"),
        (b"", "cp932", "センサーの表"),
        (b"", "cp1252", "©"),
    ],
)
def test_encoding_and_line_ends_are_kept(mark, encoding, word, end):
    def saved(text):
        return mark + text.replace("\n", end).encode(encoding)

    file = TextFile.of(saved(f"// {word}\nint one;\n"))
    changed = file.encode(file.text.replace("int one;", f"int two;\n// {word}"))
    assert changed == saved(f"// {word}\nint two;\n// {word}\n")


def test_mixed_ends_and_undecodable_bytes_survive_an_edit(desk):
    path = desk.project.write("a.c", b"/* \x81\x40\xff */\r\nint a;\nint one;\r\n\x0cint b;\r\nend")
    before = path.read_bytes()
    desk.ask("Fix it", replace(), replace(search="end", replace="센서"), "Done.")
    assert path.read_bytes() == before.replace(b"one", b"two")
    assert "its encoding, cp1252, has no" in desk.results[1]


def test_a_replacement_must_be_exact_and_unambiguous(desk):
    desk.project.write("a.c", "one one\n")
    desk.ask("Fix it", replace(search="three"), replace(), replace(all=True), "Done.")
    assert "does not hold" in desk.results[0] and "2 places" in desk.results[1]
    assert desk.read("a.c") == "two two\n"


@pytest.mark.parametrize("read_first", [True, False])
def test_a_file_that_the_user_changed_must_be_read_again(desk, read_first):
    path = desk.project.write("a.c", "one\n")
    read = call("read_file", path="a.c")

    def meanwhile(request):
        threading.Event().wait(0.05)  # file times are coarser than the clock
        path.write_bytes(b"one\nmine\n")
        return call("write_file", path="a.c", content="two\n")

    desk.ask("Fix it", *[read] * read_first, meanwhile, read, replace(), "Done.")
    assert desk.results[-3].startswith("NOT_EXECUTED: a.c changed outside")
    assert desk.read("a.c") == "two\nmine\n"


def test_a_change_made_while_the_diff_is_shown_is_kept(desk):
    path = desk.project.write("a.c", "one\n")
    desk.mode, desk.ui.answers = "edit", [lambda: path.write_bytes(b"mine\n") and "yes"]
    desk.ask("Fix it", replace(), "I could not.")
    assert "-one\n+two" in desk.ui.asked[0].detail
    assert desk.read("a.c") == "mine\n"


def test_a_patch_adds_moves_and_deletes_and_a_rollback_undoes_it(desk):
    files = {
        "a.c": "int f()\r\n{\r\n  return 1;\r\n}\r\nint g()\r\n{\r\n  return 1;\r\n}\r\n",
        "old.c": "x\n",
    }
    for name, text in files.items():
        desk.project.write(name, text)
    patch = (
        "*** Begin Patch\n*** Update File: a.c\n*** Move to: src/a.c\n@@ int g()\n-  return 1;\n"
        "+  return 2;\n*** Add File: new.c\n+int n;\n*** Delete File: old.c\n*** End Patch"
    )
    outcome = desk.ask("Refactor it", call("apply_patch", patch=patch), "Done.")
    assert outcome.changed_files == ("a.c", "new.c", "old.c", "src/a.c")
    assert desk.read("src/a.c").endswith("return 1;\r\n}\r\nint g()\r\n{\r\n  return 2;\r\n}\r\n")
    assert "+int n;" in session_diff(desk.agent.app, desk.session)

    rollback(desk.agent.app, desk.session)

    assert {path.name: desk.read(path) for path in desk.project.root.rglob("*.c")} == files
    assert desk.session.changed_files == []


def test_rollback_goes_back_a_turn_at_a_time_and_spares_the_users_work(desk):
    path = desk.project.write("a.c", "one\n")
    desk.ask("Fix it", replace(), "Done.")
    desk.ask("Fix it again", replace(search="two", replace="three"), "Done.")
    assert rollback(desk.agent.app, desk.session) == ["a.c"]
    assert desk.read("a.c") == "two\n"
    path.write_bytes(b"two\nmine\n")
    with pytest.raises(KernforgeError, match="has changed since"):
        rollback(desk.agent.app, desk.session)
    assert desk.read("a.c") == "two\nmine\n"


def test_a_patch_is_all_or_none(desk):
    desk.project.write("a.c", "one\n")
    desk.project.write("b.c", "one\n").chmod(stat.S_IREAD)
    patch = "--- a/a.c\n+++ b/a.c\n@@ -1 +1 @@\n-one\n+two\n"
    locked, misfit = patch.replace("a.c", "b.c"), patch.replace("a.c", "b.c").replace("one", "six")
    calls = [call("apply_patch", patch=patch + more) for more in (misfit, locked)]
    outcome = desk.ask("Fix both", *calls, "I could not.")
    assert "does not fit" in desk.results[0] and "read-only" in desk.results[1]
    assert (desk.read("a.c"), outcome.changed_files) == ("one\n", ())


def test_any_diff_of_two_texts_turns_one_into_the_other():
    rng = random.Random(7)
    for _ in range(500):
        old, new = (
            [rng.choice(["a\n", "b\n", "\n", "-- c\n", "}\n"]) for _ in range(rng.randrange(14))]
            for _ in "12"
        )
        if diff := "".join(difflib.unified_diff(old, new, "f", "f", n=rng.choice([0, 1, 3]))):
            assert patches.apply("".join(old), patches.parse(diff)[0].hunks, "f") == "".join(new)


def test_a_secret_that_the_model_never_saw_cannot_be_overwritten(desk):
    desk.project.write("a.ini", text := "password = hunter2hunter2\nsize = 1\n")
    rewrite = call("write_file", path="a.ini", content="password = [redacted]\nsize = 2\n")
    desk.ask("Set the size to 2", call("read_file", path="a.ini"), rewrite, "I could not.")
    assert desk.read("a.ini") == text


@pytest.mark.parametrize("name", ["../out.c", "..\\out.c", ".git/config", ".KERNFORGE/hooks.json"])
def test_no_edit_leaves_the_workspace_or_touches_its_rules(desk, name):
    patch = f"*** Add File: {name}\n+x"
    calls = call("write_file", path=name, content="x") + call("apply_patch", patch=patch)
    assert desk.ask("Add it", calls, "I could not.").changed_files == ()
    assert all("outside" in result or "own state" in result for result in desk.results)
    assert not (desk.project.root.parent / "out.c").exists()


@posix
def test_no_tool_follows_a_link_out_of_the_workspace(desk, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "a.c").write_bytes(b"one private\n")
    (desk.project.root / "folder").symlink_to(outside)
    for name in ("a.c", "AGENTS.md"):
        (desk.project.root / name).symlink_to(outside / "a.c")
    desk.ask(
        "Fix @a.c",
        call("read_file", path="a.c") + call("grep", pattern="one") + replace(),
        call("write_file", path="folder/b.c", content="x") + call("list_files", path="folder"),
        "I could not.",
    )
    assert "private" not in desk.server.requests[-1].text
    assert [(path.name, path.read_bytes()) for path in outside.iterdir()] == [
        ("a.c", b"one private\n")
    ]


@posix
def test_a_script_stays_executable(desk):
    (path := desk.project.write("a.sh", "one\n")).chmod(0o750)
    desk.ask("Fix it", replace("a.sh"), "Done.")
    assert stat.S_IMODE(path.stat().st_mode) == 0o750


def test_a_misquoted_edit_is_shown_the_nearest_text(desk):
    source = "int f(void)\n{\n    copy(a, n - 1);\n    return 0;\n}\n"
    desk.project.write("a.c", source)
    patch = "--- a/a.c\n+++ b/a.c\n@@\n-\tcopy(a, n-1);\n+x\n \treturn 0;\n"
    wrong = replace(search="\tcopy(a, n-1);\n\treturn 0;") + call("apply_patch", patch=patch)
    desk.ask("Fix a.c", wrong, "I could not.")
    hint = "line 3:\n    copy(a, n - 1);\n    return 0;"
    assert [result.endswith(hint) for result in desk.results] == [True, True]
    assert desk.read("a.c").replace("\r", "") == source
