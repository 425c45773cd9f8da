"""Rules over evidence and findings, the preset, and overrides."""

from pathlib import Path

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernforge import paging
from kernforge.records import EVIDENCE, Evidence, Finding
from kernforge.storage import Query
from kernforge_duckdb.store import DuckStore
from kernforge_policy import failures, overrides
from kernforge_policy.model import time_after
from kernforge_policy.rules import Match

SIGNING = {"category": "driver", "subject": "out/Guard.sys", "signal": "signing"}


def record(project, outcome="failed", hours_ago=0, **facts):
    evidence = Evidence("seen", outcome=outcome, created_at=time_after(-hours_ago), **facts)
    project.app().storage.put([evidence.record()])
    return evidence


def deny(**match):
    return {"id": "r", "events": ["PreGitPush"], "match": match, "action": {"type": "deny"}}


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        ({"has_recent_failed_evidence": True}, {"has_recent_failed_evidence": False}),
        ({"evidence_categories": ["Driver"]}, {"evidence_categories": ["unreal"]}),
        ({"evidence_subjects": ["**/*.sys"]}, {"evidence_subjects": ["*.inf"]}),
        ({"evidence_tags": ["x", "Release"]}, {"evidence_tags": ["rel"]}),
        ({"evidence_outcomes": ["failed"]}, {"evidence_outcomes": ["passed"]}),
        ({"evidence_severities": ["high"]}, {"evidence_severities": ["critical"]}),
        ({"signal_classes": ["signing"]}, {"signal_classes": ["symbols"]}),
        ({"min_evidence_risk_score": 70}, {"min_evidence_risk_score": 71}),
        ({"min_evidence_matches": 2}, {"min_evidence_matches": 3}),
        ({"max_evidence_age_hours": 4}, {"max_evidence_age_hours": 2}),
        (
            {"evidence_categories": ["telemetry"], "evidence_severities": ["low"]},
            {"evidence_categories": ["telemetry"], "evidence_severities": ["high"]},
        ),
    ],
)
def test_evidence_fields(project, rules, matched, yes, no):
    record(project, hours_ago=3, severity="high", risk=70, tags=("RELEASE",), **SIGNING)
    record(project, hours_ago=5, category="telemetry", severity="low")
    record(project, hours_ago=24 * 31, category="unreal")
    rules(deny(**yes) | {"id": "yes", "action": {"type": "warn"}}, deny(**no) | {"id": "z"})
    assert matched("PreGitPush") == ["yes"]


def test_a_later_pass_cancels_an_earlier_failure(project, rules, matched):
    rules(deny(has_recent_failed_evidence=True))
    record(project, **SIGNING)
    record(project, "passed", hours_ago=1, **SIGNING)
    record(project, "passed", **SIGNING | {"signal": "symbols"})
    record(project, "passed", **SIGNING | {"subject": "other.sys"})
    record(project, "unavailable", **SIGNING)
    assert matched("PreGitPush") == ["r"]
    record(project, "passed", **SIGNING)
    assert matched("PreGitPush") == []
    record(project, category="driver")
    record(project, "passed", category="unreal")
    assert matched("PreGitPush") == ["r"]
    record(project, "passed", category="driver")
    assert matched("PreGitPush") == []


def test_a_rule_may_look_further_back(project, rules, matched):
    record(project, hours_ago=24 * 40, **SIGNING)
    for hours, expected in ((None, []), (24 * 41, ["r"])):
        rules(deny(signal_classes=["signing"], max_evidence_age_hours=hours))
        assert matched("PreGitPush") == expected


def test_newer_failures_do_not_hide_an_older_one(project, rules, matched):
    rules(deny(signal_classes=["signing"]))
    record(project, hours_ago=1, **SIGNING)
    noise = (Evidence("x", subject=str(n), outcome="failed").record() for n in range(500))
    project.app().storage.put(noise)
    assert matched("PreGitPush") == ["r"]
    [index] = project.app().home.rglob("*.sqlite")
    index.write_bytes(b"damaged" * 1000)
    assert matched("PreGitPush") == ["r"]


ADDITION = st.tuples(
    st.sampled_from(["failed", "passed", ""]), st.sampled_from("ab"), st.integers(0, 4)
)


@settings(max_examples=8)
@given(st.lists(st.lists(ADDITION, min_size=1, max_size=4) | st.none(), min_size=2, max_size=5))
def test_the_index_agrees_with_the_history(tmp_path_factory, monkeypatch, batches):
    """Records arrive in any order of time, some dated in the future; None prunes the oldest."""
    monkeypatch.setattr(paging, "PAGE", 3)
    folder = tmp_path_factory.mktemp("index")
    storage, kept = DuckStore(folder / "store"), []
    for batch in batches:
        if batch is None:
            storage.delete(EVIDENCE, [each.id for each in kept[:1]])
            kept = kept[1:]
        new = [
            Evidence("", subject=subject, outcome=outcome, created_at=f"{2001 + age**4}-01-01")
            for outcome, subject, age in batch or ()
        ]
        storage.put(each.record() for each in new)
        kept += new
        passes = [(each.subject, each.created_at) for each in kept if each.outcome == "passed"]
        expected = {
            each.id
            for each in kept
            if each.outcome == "failed"
            and not any(subject == each.subject and at > each.created_at for subject, at in passes)
        }
        found = failures.OpenFailures(storage, folder / "index", "").find(Match(), 99)
        assert {each.id for each in found} == expected


def test_a_check_reads_only_new_evidence(project, tmp_path, monkeypatch):
    storage = project.app().storage
    storage.put(Evidence("x", subject=str(n), outcome="failed").record() for n in range(200))
    failures.OpenFailures(storage, tmp_path / "index", "").find(Match(), 1)
    newest = record(project)
    read, find = [], storage.find
    monkeypatch.setattr(storage, "find", lambda query: read.extend(find(query)) or find(query))
    [found] = failures.OpenFailures(storage, tmp_path / "index", "").find(Match(), 1)
    assert found.id == newest.id
    assert len(read) < 100


def simulated(signal):
    return {"signal": signal, "tags": ("simulation",), "severity": "high", "risk": 60}


PROVIDER = {"category": "telemetry", "signal": "provider", "severity": "high", "risk": 60}
SCANNER = {"category": "memory-scan", "severity": "high", "risk": 70}


@pytest.mark.parametrize(
    ("evidence", "arguments", "expected"),
    [
        ([], "PostEdit --path driver/a.c", ["warn-driver-edit"]),
        ([], "PreCreatePR a.inf", ["warn-before-driver-pr"]),
        ([SIGNING], "PreGitPush README.md", []),
        ([SIGNING], "PreGitPush a.inf", ["ask-before-driver-push"]),
        ([SIGNING] * 2, "PreCreatePR a.inf", ["deny-driver-pr-with-repeated"] * 2),
        (
            [SIGNING | {"severity": "critical", "risk": 80}],
            "PreCreatePR a.inf",
            ["deny-driver-pr-with-critical"],
        ),
        ([PROVIDER], "PreCreatePR a.man", ["ask-before-telemetry-pr", "ask-before-telemetry-push"]),
        ([PROVIDER], "PreVerification a.man", ["append-review-context-before-telemetry"]),
        ([SCANNER], "PreGitPush patternscan.cpp", ["ask-before-memory-scan-push"]),
        ([SCANNER] * 2, "PreGitPush patternscan.cpp", ["deny-memory-scan-push"] * 2),
        ([{"category": "unreal"}], "PreGitPush Game.Build.cs", ["warn-before-unreal-pr"]),
        (
            [simulated("tamper")],
            "PreGitPush",
            ["warn-before-push-with-high-risk-simulation-tamper"],
        ),
        ([simulated("tamper")], "PreVerification", ["append-review-context-before-verification"]),
        (
            [simulated("stealth")],
            "PreGitPush",
            ["warn-before-push-with-high-risk-simulation-stealth"],
        ),
        (
            [simulated("stealth")],
            "UserPromptSubmit --text review",
            ["append-context-before-review-with-sim"],
        ),
        ([simulated("forensics")], "PreGitPush", []),
        ([simulated("forensics")], "PreCreatePR", ["warn-before-pr-with-forensic"]),
        (
            [simulated("forensics")],
            "UserPromptSubmit --text review",
            ["append-context-before-review-with-for"],
        ),
    ],
)
def test_the_preset(project, rules, matched, evidence, arguments, expected):
    rules(presets=["windows-security"], trust=False)
    for facts in evidence:
        record(project, **facts)
    found = matched(*arguments.split())
    assert len(found) == len(expected)
    assert all(map(str.startswith, found, expected))


def test_a_confirmed_bug_stops_commits_that_touch_it(project, rules, matched):
    rules(presets=["windows-security"])
    bug = Finding("sc-1", "slug", "leak", "high", "high", "src/a.c", 7, "F", "leaks")
    storage = project.app().storage
    for status, expected in (("pending", 0), ("native-confirmed", 1), ("fixed", 0)):
        storage.put([attrs.evolve(bug, status=status).record()])
        assert matched("PreGitPush", "src/a.c") == ["deny-push-with-confirmed-bug"] * expected
        assert matched("PreGitPush", "src/b.c") == []


def trail(project):
    query = Query(EVIDENCE, labels=("kind:hook_override",), order="oldest")
    return [Evidence.of(each) for each in project.app().storage.find(query)]


def test_an_override_is_on_the_record_and_expires(project, rules, matched, monkeypatch):
    rules(deny())
    [added] = project.run("override", "add", "R", "4", "urgent", "fix", "--json").json["overrides"]
    assert matched("PreGitPush") == []
    project.app().call_tool("hooks_check", {"event": "PreGitPush", "enforce": True})
    assert [(each.outcome, each.subject) for each in trail(project)] == [
        ("added", "r"),
        ("used", "r"),
    ]
    assert trail(project)[1].attributes["reason"] == "urgent fix"
    assert added["id"] in project.run("override").out
    monkeypatch.setattr(overrides, "now", lambda: time_after(4.1))
    assert matched("PreGitPush") == ["r"]


@pytest.mark.parametrize("which", ["all", "r", "latest", "OVR-", "its id"])
def test_clearing_an_override(project, rules, matched, which):
    rules(deny())
    [added] = project.run("override", "add", "r", "1", "why", "--json").json["overrides"]
    assert project.run("override", "clear", which.replace("its id", added["id"])).status == 0
    assert matched("PreGitPush") == ["r"]
    assert [each.outcome for each in trail(project)] == ["added", "cleared"]


def test_an_override_does_not_travel_with_the_workspace(project, rules, tmp_path):
    rules(deny())
    project.run("override", "add", "r", "1", "why")
    copy = type(project)(project.root.rename(tmp_path / "copy"))
    copy.plugins = project.plugins
    assert copy.run("hooks", "check", "PreGitPush").status == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["add", "r,nope", "1", "why"], "there is no rule 'nope'"),
        (["add", "r", "0", "why"], "more than 0 and at most 720 hours"),
        (["add", "r", "nan", "why"], "more than 0 and at most 720 hours"),
        (["add", "r", "1", " "], "needs a reason"),
        (["add", "r", "1", "x" * 10_001], "at most 10,000 characters"),
        (["clear", "r"], "there is no active override 'r'"),
    ],
)
def test_bad_overrides(project, rules, arguments, message):
    rules(deny())
    outcome = project.run("override", *arguments)
    assert (outcome.status, trail(project)) == (2, [])
    assert message in outcome.err


def test_dashboard(project, rules, page):
    rules(deny(), presets=["windows-security"])
    failure = record(project, severity="high", **SIGNING)
    project.run("override", "add", "r", "1", "<script>alert(1)</script>")
    board = project.run("hooks", "dashboard", "--html", "--json").json
    assert [figure["value"] for figure in board["figures"]] == [22, 1, 0, "not installed"]
    page.goto(Path(board["path"]).as_uri())
    assert failure.id in page.locator("section", has_text="open failures").inner_text()
    assert "<script>" in page.locator("section", has_text="Active overrides").inner_text()
