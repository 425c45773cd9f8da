"""Baselines, `--changed-since` and suppression comments."""

import pytest

LAST_FREE = "    ExFreePool(block);\n}"


def test_a_baseline_hides_old_findings_wherever_they_move(driver):
    assert driver.run("scan", "--write-baseline", "known.json", "--fail-on", "low").status == 0
    written = (driver.project.root / "known.json").read_text()
    driver.edit("void Twice", "\n\nvoid Twice")
    driver.run("scan", "--write-baseline", "known.json")
    assert (driver.project.root / "known.json").read_text() == written
    driver.edit("void Twice", driver.double_free("New") + "void Twice")
    done = driver.run("scan", "--baseline", "known.json", "--fail-on", "low", "--json")
    assert (done.status, done.json["hidden"]) == (1, {"known": 2})
    driver.path.rename(driver.path.with_name("renamed.c"))
    assert list(driver.scan("--baseline", "known.json")) == ["New"]


def test_a_renamed_function_keeps_its_old_findings(driver):
    driver.run("scan", "--write-baseline", "known.json")
    driver.edit("void Twice", "void FreesTwice")
    assert driver.scan("--baseline", "known.json") == {}


def test_a_copy_of_an_old_bug_is_new(driver):
    driver.run("scan", "--write-baseline", "known.json")
    driver.project.write("copy/driver.c", driver.text)
    new = driver.scan("--baseline", "known.json")
    assert [each["file"] for each in new.values()] == ["copy/driver.c"] * 2


def test_of_two_like_findings_the_added_one_is_reported(driver):
    old = "    if (a == 2) { ExFreePool(p); ExFreePool(p); }\n"
    added = "    if (a == 1) { ExFreePool(p); ExFreePool(p); return; }\n"
    driver.project.write("driver.c", f"void F(PVOID p, int a)\n{{\n{old}}}\n")
    driver.run("scan", "--write-baseline", "known.json")
    driver.edit(old, added + old)
    new = driver.run("scan", "--baseline", "known.json", "--json").json["findings"]
    assert [each["line"] for each in new] == [3]


def test_a_baseline_holds_what_only_this_store_dismisses(driver):
    driver.judge(driver.scan()["Twice"]["id"], "source-false-positive")
    driver.edit("8, 1);", "8, 1); // kernforge-ignore pool-lifetime-refcount: kept for good")
    driver.run("scan", "--write-baseline", "known.json")
    written = (driver.project.root / "known.json").read_text()
    assert "Twice" in written and "Leak" not in written


def test_json_redirected_by_powershell_serves_as_a_baseline(driver):
    output = driver.run("scan", "--json").out
    driver.project.write("old.json", output.replace("\n", "\r\n").encode("utf-16"))
    assert driver.scan("--baseline", "old.json") == {}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not valid JSON"),
        ("[]", "not a baseline"),
        ('{"version": 2, "findings": []}', "newer Kernforge"),
        ('{"findings": [{"id": 1}]}', "findings[0]"),
    ],
)
def test_a_bad_baseline_is_refused(driver, content, message):
    driver.project.write("known.json", content)
    done = driver.run("scan", "--baseline", "known.json")
    assert done.status == 2 and "known.json" in done.err and message in done.err


def test_changed_since_shows_only_what_the_commit_lacks(driver, git):
    git.commit()
    assert driver.scan("--changed-since", "HEAD") == {}
    git("mv", "driver.c", "moved.c")
    driver.project.write("moved.c", driver.double_free("New") + driver.text)
    git.commit()
    driver.project.write("untracked.c", driver.double_free("Untracked"))
    assert list(driver.scan("--changed-since", "HEAD~1")) == ["New", "Untracked"]
    assert git("status", "--porcelain", "-uno") == ""
    for ref in ("nowhere", "--all"):
        assert "knows no commit" in driver.run("scan", f"--changed-since={ref}").err


def test_before_the_first_commit_every_finding_is_new(driver, git):
    driver.project.write("a.c", "void Twice(PVOID p) { ExFreePool(p); ExFreePool(p); }")
    git("checkout", "-q", "--orphan", "unborn")
    assert "Twice" in driver.scan("--changed-since", "HEAD")


def test_changed_since_sees_a_bug_that_another_file_brought_in(driver, git):
    driver.project.write(
        "use.c", "void Drop(PVOID);\nvoid Use(PVOID p) { Drop(p); ExFreePool(p); }"
    )
    driver.project.write("drop.c", "void Drop(PVOID p) { }")
    git.commit()
    driver.project.write("drop.c", "void Drop(PVOID p) { ExFreePool(p); }")
    assert list(driver.scan("--changed-since", "main")) == ["Use"]


def test_changed_since_in_a_subfolder_with_a_submodule_and_export_rules(driver, git):
    driver.project.write("sub/.gitattributes", "*.c export-ignore\n")
    driver.project.write("sub/a.c", driver.double_free("A"))
    driver.project.write("sub/library/b.c", driver.double_free("B"))
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "library"]):
        git("-C", "sub/library", *command)
    git.commit()
    driver.project.write("sub/library/c.c", driver.double_free("C"))
    driver.project.root /= "sub"
    assert list(driver.scan("--changed-since", "HEAD")) == ["C"]


@pytest.mark.parametrize(
    "lines",
    [
        "ExFreePool(block); // kernforge-ignore double-free: a test hook",
        "ExFreePool(block); /* Kernforge-Ignore[use-after-free, DOUBLE-FREE]: a test hook */",
        "//kernforge-ignore: double-free -- a test hook\n\n// more words\nExFreePool(block);",
        "/* kernforge-ignore double-free:\n * a test\n * hook\n */\nExFreePool(block);",
        "// kernforge-ignore\u00a0double-free \u2013 a test hook\nExFreePool(block);",
    ],
)
def test_a_comment_with_a_reason_suppresses_until_it_is_removed(driver, lines):
    driver.edit(LAST_FREE, lines + "\n}")
    assert list(driver.scan()) == ["Leak"]
    hidden = driver.listed("--show-dismissed")["Twice"]
    assert hidden["status_reason"] == "suppressed in the source: a test hook"
    refused = driver.run("source-scan", "revalidate", hidden["id"], "--verdict", "pending")
    assert "a comment at driver.c" in refused.err
    driver.project.write("driver.c", driver.text)
    assert driver.scan()["Twice"]["status"] == "pending"


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("ExFreePool(block); // kernforge-ignore double-free", "no reason"),
        ("ExFreePool(block); /* kernforge-ignore double-free: ... */", "no reason"),
        ("ExFreePool(block); // kernforge-ignore", "names no rule"),
        ("ExFreePool(block); // kernforge-ignore doublefree: fine", "did you mean double-free?"),
        ("ExFreePool(block); // kernforge-ignore use-after-free: another rule", ""),
        ('ExFreePool(block); Log("// kernforge-ignore double-free: a string");', ""),
        ("Log(); // kernforge-ignore double-free: another line\nExFreePool(block);", ""),
    ],
)
def test_other_comments_suppress_nothing(driver, line, warning):
    driver.edit(LAST_FREE, line + "\n}")
    done = driver.run("scan", "--fail-on", "high")
    assert done.status == 1
    assert warning in done.err and done.err.startswith("warning: driver.c:5") == bool(warning)
