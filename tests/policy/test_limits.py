"""The rows of docs/limits.md on rules and overrides."""

import pytest

from kernforge.records import Evidence
from kernforge_policy.model import time_after


@pytest.fixture(autouse=True)
def denying(rules):
    match = {"has_recent_failed_evidence": True}
    rules({"id": "r", "events": ["PreGitPush"], "match": match, "action": {"type": "deny"}})


def fail(project, subject, hours_ago=0):
    failure = Evidence(
        "broke", subject=subject, outcome="failed", created_at=time_after(-hours_ago)
    )
    project.app().storage.put([failure.record()])


def test_an_old_failure_no_longer_counts(limits, project, matched):
    [days] = limits("Age of an open failure")
    fail(project, "older", days * 24 + 1)
    assert matched("PreGitPush") == []
    fail(project, "newer", days * 24 - 1)
    assert matched("PreGitPush") == ["r"]


def test_a_rule_cites_only_a_few_failures(limits, project):
    [most] = limits("Findings or failures that a rule cites")
    for number in range(most + 1):
        fail(project, str(number))
    assert project.run("hooks", "check", "PreGitPush").out.count(": broke") == most


def test_an_override_too_long_in_time_or_words(limits, project):
    [hours], [size] = limits("An override"), limits("The reason for an override")
    assert f"{hours} hours" in project.run("override", "add", "r", hours + 1, "why").err
    assert f"{size:,} characters" in project.run("override", "add", "r", 1, "x" * (size + 1)).err
    assert project.run("override", "add", "r", hours, "x" * size).status == 0
