from pathlib import Path

import pytest
from attrs import evolve

from kernforge import hookimpl
from kernforge.records import EVIDENCE, Evidence, Finding
from kernforge.storage import Query
from kernforge_simulate import facts
from kernforge_simulate.model import Profile, Rule
from kernforge_simulate.profiles import BUILT_IN

TAMPER, STEALTH, FORENSICS = "tamper-surface", "stealth-surface", "forensic-blind-spot"
BUG = Finding("f-1", "s", "double-fetch", "high", "high", "src/io.c", 7, "Dispatch", "read twice")


@pytest.fixture(autouse=True)
def alone(project):
    project.plugins = ["simulate"]


def failure(signal, category="driver", **fields):
    usual = {"kind": "verification_failure", "subject": f"{signal} check", "outcome": "failed"}
    usual["artifacts"] = ("build.log",)
    return Evidence("it broke", signal=signal, category=category, **usual | fields)


def live(signal, outcome="failed", **fields):
    return failure(signal, kind="investigation_finding", outcome=outcome, **fields)


def seen():
    return Evidence("8 of 8 probes answered", kind="investigation_snapshot", outcome="captured")


def analysis(code):
    ioctls = [{"name": "IOCTL_READ", "code": code}]
    return Evidence("analysed", kind="analysis_docs", attributes={"ioctls": ioctls})


def override(reason):
    return Evidence("added", kind="hook_override", category="policy", attributes={"reason": reason})


def run(project, profile, *records, target=""):
    """Stores the records, in this order, and runs the profile."""
    project.app().storage.put(one.record() for one in records)
    return project.run("simulate", profile, target, "--json").json


def rules(result):
    return [risk["rule"] for risk in result["findings"]]


# For each rule: the record that it must cite, and a near miss that it must leave alone.
CASES = {
    "unverified-binary": (failure("signing"), failure("signing", outcome="passed")),
    "confirmed-bug": (evolve(BUG, status="native-confirmed"), BUG),
    "serious-finding": (BUG, evolve(BUG, status="fixed")),
    "weak-mitigations": (failure("mitigations"), failure("build")),
    "registration-drift": (failure("package"), failure("package", outcome="unavailable")),
    "weak-platform": (live("platform_security"), live("platform_security", "unavailable")),
    "open-ioctl": (analysis(0x222003), analysis(0x226003)),
    "target-not-visible": (live("driver_state"), live("driver_state", "unavailable")),
    "telemetry-gap": (failure("xml", "telemetry"), failure("build")),
    "scanner-gap": (failure("test", "memory-scan"), failure("test", "unreal")),
    "verifier-off": (live("verifier", "observed"), live("verifier", "passed")),
    "never-seen-live": (BUG, seen()),
    "no-symbols": (failure("symbols"), failure("signing")),
    "no-kernel-dump": (live("crash_dumps", "observed"), live("crash_dumps", "passed")),
    "no-event-trail": (live("provider"), live("provider", "passed")),
    "failure-without-snapshot": (failure("build"), live("driver_state")),
    "failure-without-artifact": (failure("build", artifacts=()), failure("build")),
    "thin-override": (override("urgent"), override("signature checked by hand")),
    "unexplained-dismissal": (
        evolve(BUG, status="source-false-positive"),
        evolve(BUG, status="source-false-positive", status_reason="the caller checks"),
    ),
}
PROFILE_OF = {rule.name: profile.name for profile in BUILT_IN for rule in profile.rules}


@pytest.mark.parametrize("rule", CASES)
def test_a_rule_cites_its_record(project, rule):
    [risk] = [
        r for r in run(project, PROFILE_OF[rule], CASES[rule][0])["findings"] if r["rule"] == rule
    ]
    assert [one["id"] for one in risk["records"]] == [CASES[rule][0].id]
    assert risk["action"] in project.run("simulate", "show").out


@pytest.mark.parametrize("rule", CASES)
def test_a_rule_leaves_a_near_miss(project, rule):
    assert rule not in rules(run(project, PROFILE_OF[rule], CASES[rule][1]))


def test_repeats_count_since_the_last_pass(project):
    history = [failure("build", outcome=each) for each in ("failed", "passed", "failed")]
    assert rules(run(project, TAMPER, *history)) == []
    assert rules(run(project, TAMPER, failure("build"))) == ["repeated-failure"]


def test_a_check_that_could_not_run_cancels_nothing_and_is_a_gap(project):
    records = (live("driver_state"), live("driver_state", "unavailable"), seen())
    assert rules(run(project, STEALTH, *records)) == ["target-not-visible", "blind-check"]


@pytest.mark.parametrize("profile", [TAMPER, STEALTH, FORENSICS])
def test_with_no_records_there_is_nothing_to_judge(project, profile):
    old = failure("signing", created_at="2020-01-01T00:00:00.000000Z")
    for records in ((), (old, live("driver_state", "unavailable"))):
        result = run(project, profile, *records)
        assert (result["status"], result["findings"]) == ("nothing-to-judge", [])
    assert "nothing to judge" in project.run("simulate", profile, "guard.sys").out


def test_a_target_takes_its_own_records_and_its_categorys(project):
    own = failure("signing", artifacts=("out\\Guard.sys",))
    shared = failure("package")
    others = (failure("mitigations", artifacts=("vanguard.sys",)), failure("xml", "telemetry"))
    result = run(project, TAMPER, own, shared, *others, BUG, target="build/guard.sys")
    cited = {one["id"] for risk in result["findings"] for one in risk["records"]}
    assert cited == {own.id, shared.id, BUG.id}
    scan = failure("test", "memory-scan")
    assert rules(run(project, STEALTH, scan, target="scanner-core"))[0] == "scanner-gap"
    assert run(project, STEALTH, target="unheard-of")["status"] == "nothing-to-judge"


def test_risks_become_evidence_and_a_fix_cancels_them(project):
    def stored():
        query = Query(EVIDENCE, labels=("kind:simulation_finding",), order="oldest")
        return [Evidence.of(record) for record in project.app().storage.find(query)]

    cause = failure("signing", risk=95)
    run(project, TAMPER, cause, target="guard.sys")
    [risk] = stored()
    assert (risk.outcome, risk.signal, risk.severity, risk.risk) == (
        "failed",
        "tamper",
        "critical",
        95,
    )
    assert (risk.tags, risk.attributes["records"]) == (("simulation", TAMPER, "driver"), [cause.id])

    run(project, TAMPER, failure("signing", outcome="passed"), target="guard.sys")
    assert rules(run(project, TAMPER, target="guard.sys")) == []
    assert [(one.subject, one.outcome) for one in stored()[1:]] == [(risk.subject, "passed")]


@pytest.mark.limit
def test_records_beyond_the_limit_are_counted(project, monkeypatch):
    monkeypatch.setattr(facts, "MAX_EVIDENCE", 25)
    result = run(project, TAMPER, *(failure("signing") for _ in range(30)))
    assert (result["unread"], result["findings"][0]["cited"]) == (5, 25)
    assert "Not read: 5 older" in project.run("simulate", "show", result["id"]).out


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["tamper"], "use tamper-surface"),
        ([TAMPER, "--days", "0"], "from 1 to"),
        ([TAMPER, "--days", "36501"], "to 36500"),
        ([TAMPER, "a\nb"], "one line"),
        (["show", "sim-1"], "no simulation 'sim-1'"),
    ],
)
def test_mistakes_are_named(project, arguments, named):
    refused = project.run("simulate", *arguments)
    assert (refused.status, named in refused.err) == (2, True)


def test_another_plugin_adds_a_profile_and_a_tool_runs_it(project):
    class Plugin:
        @hookimpl
        def kernforge_simulate_profiles(self):
            rule = Rule("any", "low", "It failed.", "Mend it.", lambda known: known.failures)
            return [Profile("uptime", "uptime", "Does it stay up?", [rule])]

    project.register("uptime", Plugin())
    assert rules(run(project, "uptime", failure("build"))) == ["any"]
    assert rules(project.app().call_tool("simulate", {"profile": "uptime"})) == ["any"]
    listed = project.run("simulate", "list", "--limit", "1", "--json").json
    [newest] = listed["simulations"]
    assert listed["total"] == 2
    assert project.run("simulate", "show", newest["id"][:10].upper(), "--json").json == newest


def test_the_dashboard_shows_the_risks_that_stand(project, page):
    hostile = "<img src=x onerror=alert(1)>"
    run(project, TAMPER, failure("signing", subject=hostile), target=hostile)
    run(project, FORENSICS, failure("symbols"))
    run(project, FORENSICS, failure("symbols", outcome="passed"), seen())
    page.goto(Path(project.run("simulate", "dashboard", "--html", "--json").json["path"]).as_uri())
    assert page.locator(".figures strong").all_inner_texts() == ["3", "1", "1"]
    assert hostile in page.inner_text("main") and page.locator("img").count() == 0
    assert "Sign the binary" in project.run("simulate", "dashboard").out


def test_one_files_checks_are_told_apart(project):
    blind = failure("signing", subject="guard.sys", outcome="unavailable")
    passed = failure("symbols", subject="guard.sys", outcome="passed")
    assert rules(run(project, STEALTH, blind, passed, seen())) == ["blind-check"]


def test_machines_cover_for_each_other_and_a_second_snapshot_is_no_repeat(project):
    def on(host, outcome):
        return live("driver_state", outcome, subject=f"on {host}", attributes={"check": "loaded"})

    records = (on("laptop", "unavailable"), on("lab", "failed"), on("lab", "failed"), seen())
    [risk] = run(project, STEALTH, *records)["findings"]
    assert (risk["rule"], risk["cited"]) == ("target-not-visible", 1)


def crash(finding):
    about = {"subject": finding.function, "attributes": {"finding_id": finding.id}}
    return failure(finding.bug_class, kind="fuzz_native_result", **about)


def test_a_crash_goes_with_its_finding(project):
    other = evolve(BUG, id="f-2", function="Unload", status="native-confirmed")
    own = crash(BUG)
    result = run(project, TAMPER, BUG, own, other, crash(other), target="Dispatch")
    assert [one["id"] for one in result["findings"][0]["records"]] == [own.id]
    dismissed = evolve(BUG, status="source-false-positive")
    assert rules(run(project, TAMPER, dismissed, target="Dispatch")) == []


def test_a_stored_risk_names_the_run_that_can_close_it(project):
    run(project, TAMPER, failure("signing"), target="guard.sys")
    [risk] = project.app().storage.find(Query(EVIDENCE, labels=("kind:simulation_finding",)))
    assert risk.data["summary"].endswith("run `simulate tamper-surface guard.sys` again.")


def test_a_citation_names_its_subject_once_and_shows_where_it_is_cut(project):
    run(project, TAMPER, evolve(failure("signing"), summary="signing check failed: " + "x" * 200))
    shown = project.run("simulate", "show").out
    assert (shown.count("signing check"), "x...\n" in shown) == (1, True)
