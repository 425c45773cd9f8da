"""`review pr`, with a stand-in for gh."""

import json
import os
import sys

import pytest

PULL = {
    "number": 7,
    "title": "Tag the pool",
    "url": "https://example.invalid/pull/7",
    "state": "OPEN",
    "author": {"login": "someone"},
    "baseRefName": "main",
    "headRefName": "topic",
    "reviewDecision": "CHANGES_REQUESTED",
    "comments": [{"author": None, "body": "<b>why?</b>"}],
    "statusCheckRollup": [{"name": "build", "conclusion": "FAILURE"}],
}
STAND_IN = f"""\
import json, os, sys
with open(__file__ + ".log", "a", encoding="utf-8") as log:
    print(json.dumps(sys.argv[1:]), file=log)
if sys.argv[1] == os.environ.get("GH_REFUSES"):
    sys.exit("HTTP 403")
print(json.dumps({PULL!r}) if sys.argv[2] == "view" else "https://example.invalid/issues/8")
"""


@pytest.fixture
def gh(driver, tmp_path, monkeypatch):
    """Gives the calls so far. The branch has a committed bug."""
    script = tmp_path / "bin" / "gh.py"
    script.parent.mkdir()
    script.write_text(STAND_IN, "utf-8")
    start = f'"{sys.executable}" "{script}"'
    name, text = ("gh", f'#!/bin/sh\nexec {start} "$@"\n')
    if sys.platform == "win32":
        name, text = ("gh.cmd", f"@{start} %*\n")
    script.with_name(name).write_text(text, "utf-8")
    script.with_name(name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{script.parent}{os.pathsep}{os.environ['PATH']}")
    driver.git("switch", "-c", "topic")
    driver.plant()
    driver.git.commit()
    log = script.with_name("gh.py.log")
    log.touch()
    return lambda: [json.loads(line) for line in log.read_text("utf-8").splitlines()]


def written(driver, name):
    return (driver.project.root / ".kernforge" / "pr_review" / name).read_text("utf-8")


def test_drafts_and_the_tool_never_call_gh(driver, gh):
    run = driver.project.run("review", "pr", "--draft-comments", "--draft-issue", "--label", "bug")
    assert driver.project.app().call_tool("review", {"target": "pr"})["findings"][0]["blocking"]
    assert (run.status, gh()) == (1, [])
    for name in ("latest.md", "comments.md", "issue.md"):
        assert "RF-001: blocker at driver/guard.c:6" in written(driver, name)
    assert "1 file changed" in written(driver, "latest.md")


def test_github_is_only_read_and_may_be_absent(driver, gh, monkeypatch):
    assert driver.review("pr", "--github")["pull_request"]["checks"] == ["build: FAILURE"]
    assert [call[:3] for call in gh()] == [["pr", "view", "--json"]]
    assert "CHANGES_REQUESTED" in written(driver, "latest.md")
    assert "\\<b>why?" in written(driver, "latest.md")
    monkeypatch.setenv("GH_REFUSES", "pr")
    assert "HTTP 403" in driver.review("pr", "--github")["notes"][0]


def test_each_write_is_the_documented_call(driver, gh):
    issue = [
        "--label",
        "bug,security",
        "--label",
        "bug",
        "--assignee",
        "a",
        "--milestone",
        "May 2026",
    ]
    driver.review("pr", "--post-comments", "--resolve-thread", "PRRT_1", "--create-issue", *issue)
    comment, thread, created = gh()
    assert comment == [
        "pr",
        "review",
        "--comment",
        "--body-file",
        ".kernforge/pr_review/comments.md",
    ]
    assert (thread[:2], thread[-1]) == (["api", "graphql"], "threadId=PRRT_1")
    assert "resolveReviewThread" in thread[3]
    assert created[:3] == ["issue", "create", "--title"]
    assert created[6:] == ["--label", "bug", "--label", "security", *issue[4:]]


def test_a_refused_write_says_what_went_before(driver, gh, monkeypatch):
    monkeypatch.setenv("GH_REFUSES", "issue")
    run = driver.project.run("review", "pr", "--post-comments", "--create-issue")
    assert (run.status, "Posted the comments" in run.out, "HTTP 403" in run.err) == (2, True, True)


@pytest.mark.limit
def test_gh_has_a_time_limit(driver, gh, monkeypatch):
    monkeypatch.setattr("kernforge.github.SECONDS", 0)
    assert "gave no answer within 0 s" in driver.review("pr", "--github")["notes"][0]


def test_a_draft_mentions_nobody(driver, gh):
    driver.project.write("@team.txt", "hello\n")
    driver.review("pr", "--draft-comments")
    assert "### @<!-- -->team.txt" in written(driver, "comments.md")
