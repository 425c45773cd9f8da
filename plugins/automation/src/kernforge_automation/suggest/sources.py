"""The suggestions that follow from the situation. One whose command is not installed is dropped.

A record's text may come from a cloned store, so only an id is ever put into a command.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from kernforge.output import counted, listed
from kernforge.records import FINDINGS, Finding
from kernforge.storage import Query
from kernforge_automation import daemon, digests, schedule
from kernforge_automation.suggest.model import Suggestion
from kernforge_automation.suggest.situation import EVIDENCE_DAYS, Situation

Source = Callable[[Situation], Iterator[Suggestion]]

_MAX_FINDINGS = 200
_ID = re.compile(r"[A-Za-z0-9][\w.-]{0,60}")
_VERIFY_VIEWS = ("verify --plan", "verify dashboard --html")
_PRESETS = {"driver": "driver-visibility", "telemetry": "provider-visibility"}


def verification(found: Situation) -> Iterator[Suggestion]:
    run = found.verification
    if found.unverified:
        yield Suggestion(
            "verify-changes",
            f"Verify {counted(len(found.unverified), 'changed file')}",
            ("verify",),
            f"No verification has seen the present text of {listed(found.unverified, 3)}.",
            "high",
            (*([run["id"]] if run else []), *found.unverified),
            _VERIFY_VIEWS,
        )
    elif run and run["status"] in ("failed", "incomplete"):
        failed = run["status"] == "failed"
        wanted = "failed" if failed else "unavailable"
        steps = [step["label"] for step in run["steps"] if step["status"] == wanted]
        yield Suggestion(
            "verification-failed" if failed else "verification-incomplete",
            "Mend the failed verification" if failed else "See why verification is incomplete",
            ("verify", "show", "latest"),
            f"{'Failed' if failed else 'Could not run'}: {listed(steps, 3)}.",
            "high" if failed else "medium",
            (run["id"],),
            ("verify", *_VERIFY_VIEWS),
        )


def review(found: Situation) -> Iterator[Suggestion]:
    gate = found.ask("review_gate") or {"status": "none", "summary": "No review has seen them."}
    if gate["status"] == "blocked":
        yield Suggestion(
            "review-blocked",
            "Mend or waive the review's blockers",
            ("review", "show"),
            gate["summary"],
            "high",
            tuple(each["id"] for each in gate["blockers"]),
        )
    elif found.changed and gate["status"] in ("none", "stale"):
        yield Suggestion(
            "review-changes",
            f"Review {counted(len(found.changed), 'changed file')}",
            ("review", "change"),
            gate["summary"],
            refs=tuple(found.changed),
            related=("diff", "review pr"),
        )


def findings(found: Situation) -> Iterator[Suggestion]:
    def having(*statuses: str) -> list[Finding]:
        labels = (tuple(f"status:{each}" for each in statuses),)
        query = Query(FINDINGS, any_labels=labels, order="score", limit=_MAX_FINDINGS)
        return [each for each in map(Finding.of, found.records(query)) if _ID.fullmatch(each.id)]

    show = ("source-scan", "show")
    for each in having("native-confirmed")[:3]:
        yield Suggestion(
            f"fix-{each.id}",
            f"Fix the confirmed {each.bug_class} bug in {each.function}",
            (*(("fix",) if found.has("fix") else show), each.id),
            f"{each.file}:{each.line}: {each.message}",
            "critical",
            (each.id,),
            (f"source-scan show {each.id}", "evidence dashboard --html"),
        )
    waiting = having("pending", "needs-native", "source-plausible")
    if waiting := [each for each in waiting if (found.app.workspace.root / each.file).exists()]:
        worst = waiting[0]
        at_least = "at least " if len(waiting) == _MAX_FINDINGS else ""
        yield Suggestion(
            "triage-findings",
            f"Triage {at_least}{counted(len(waiting), 'open finding')}",
            (*show, worst.id),
            f"The worst is at {worst.file}:{worst.line}: {worst.message}",
            "high" if worst.severity in ("high", "critical") else "medium",
            tuple(each.id for each in waiting),
            (f"fuzz-func --from-candidate {worst.id} --native", "source-scan list"),
        )
    if stale := having("stale"):
        why = f"The code of {counted(len(stale), 'finding')} has changed."
        yield Suggestion("rescan", "Scan again", ("scan",), why, refs=tuple(e.id for e in stale))
    elif not found.records(Query("scan_runs", limit=1)) and found.has_source:
        yield Suggestion("scan", "Scan the source for bugs", ("scan",), "It was never scanned.")


def evidence(found: Situation) -> Iterator[Suggestion]:
    # Verification and crashes have suggestions of their own.
    own = ("verification_failure", "fuzz_native_result")
    failures = sorted((e for e in found.failures if e.kind not in own), key=lambda e: -e.risk)
    if failures:
        yield Suggestion(
            "failed-evidence",
            f"Look into {counted(len(failures), 'standing failure')}",
            ("evidence", "search", "outcome:failed"),
            f"The riskiest: {failures[0].summary}",
            "high" if failures[0].risk >= 60 else "medium",
            tuple(each.id for each in failures),
            ("evidence dashboard --html", "simulate dashboard --html"),
        )
    for category in filter(_PRESETS.__contains__, found.evidence_gaps):
        yield Suggestion(
            f"evidence-{category}",
            f"Record the live {category} state",
            ("investigate", "snapshot", "--preset", _PRESETS[category]),
            f"You are changing {category} files, with no such evidence in {EVIDENCE_DAYS} days.",
            "low",
            related=("evidence dashboard --html",),
        )


def analysis(found: Situation) -> Iterator[Suggestion]:
    if found.stale:
        yield Suggestion(
            "refresh-analysis",
            "Bring the analysis up to date",
            ("analyze-project",),
            f"It was made before the change to {listed(found.stale, 3)}.",
            refs=(found.analysis["id"], *found.stale),
            related=("docs-refresh", "analyze-dashboard"),
        )
    elif found.analysis is None and found.has_source:
        why = "No analysis lists its entry points, IOCTLs and fuzz targets yet."
        yield Suggestion("analyze", "Map the project", ("analyze-project",), why, "low")


def fuzzing(found: Situation) -> Iterator[Suggestion]:
    answer = found.ask("fuzz_campaign_status", limit=1)
    for campaign in answer["campaigns"] if answer else ():
        gaps = [gap["function"] for gap in campaign["coverage_gaps"]]
        if gaps or campaign["status"] != "complete":
            yield Suggestion(
                "fuzz-campaign",
                f"Go on with the fuzz campaign {campaign['name']}",
                ("fuzz-campaign", "run"),
                f"Coverage gaps: {listed(gaps, 3)}." if gaps else f"It is {campaign['status']}.",
                refs=(campaign["id"], *gaps),
                related=("fuzz-campaign status",),
            )


def goals(found: Situation) -> Iterator[Suggestion]:
    goal = found.newest("goal_status")
    if goal and goal["status"] not in ("complete", "unverified", "running"):
        blocked = goal["status"] in ("blocked", "stopped")  # a bare resume would stop again
        yield Suggestion(
            "resume-goal",
            f"{'Unblock' if blocked else 'Resume'} the goal: {goal['objective']}",
            ("goal", "status") if blocked else ("goal",),
            goal["reason"],
            refs=(goal["id"],),
        )
    feature = found.newest("feature_status")
    if feature and feature["status"] != "closed":
        yield Suggestion(
            "continue-feature",
            f"Go on with the feature: {feature['task']}",
            ("new-feature", "next"),
            "; ".join(feature["blockers"]) or f"It is {feature['status']}.",
            refs=(feature["id"],),
            related=("new-feature",),
        )


def decisions(found: Situation) -> Iterator[Suggestion]:
    answer = found.ask("decision_outcome")
    if answer and answer["status"] == "pending":
        why = "An agent is waiting for your choice."
        yield Suggestion("decide", "Answer the open decision", ("decision", "record"), why, "high")


def automations(found: Situation) -> Iterator[Suggestion]:
    digest = digests.digest(found.app)
    for each in digest.automations:
        if each.failed and each.last_run:
            yield Suggestion(
                f"automation-{each.id}",
                f"Look into the automation {each.id}",
                ("automation", "run", each.id),
                f"Its last run {'failed' if each.outcome == 'failed' else 'was interrupted'}.",
                "high",
                (f"run of {each.last_run.started_at[:19]}Z",),
                ("automation digest",),
            )
    if digest.due and not daemon.status(found.app).running:
        yield Suggestion(
            "run-due",
            f"Run {counted(digest.due, 'due automation')}",
            ("automation", "run-due"),
            "No daemon is watching this workspace.",
            related=("automation daemon-start",),
        )


def schedules(found: Situation) -> Iterator[Suggestion]:
    present = {each.command[0] for each in schedule.shelf(found.app).all()}
    if found.unverified and "verify" not in present:
        yield Suggestion(
            "schedule-verification",
            "Verify every two hours",
            ("automation", "add", "recurring-verification", "--every", "2h", "verify"),
            "Changes go unverified, and no automation verifies them.",
            "low",
        )
    if found.changed and found.has("review") and "review" not in present:
        yield Suggestion(
            "schedule-pr-review",
            "Write a pull request review every day",
            ("automation", "add", "pr-review", "--daily", "review", "pr"),
            "There are uncommitted changes, and no automation reviews them.",
            "low",
        )


SOURCES: tuple[Source, ...] = (
    verification,
    review,
    findings,
    evidence,
    analysis,
    fuzzing,
    goals,
    decisions,
    automations,
    schedules,
)
