"""What other plugins know: the change's reach, its verification, and simulated risks."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from kernforge.app import App
from kernforge.categories import Categories
from kernforge.output import listed
from kernforge.records import EVIDENCE, Evidence
from kernforge.storage import Query
from kernforge_review.model import ReviewFinding
from kernforge_review.subjects import Subject

RISK_HEADING = "Additional simulation risk focus"

_MOST_RETESTS = 30
_MOST_RISKS = 5
_PROSE = (".md", ".txt", ".rst")
_SUCCESS = re.compile(
    r"(?i)\b(?:tests?|builds?|verification|checks?)\s+(?:all\s+|now\s+|ha(?:s|ve)\s+)*"
    r"(?:pass(?:ed|es)?|succeed(?:ed|s)?|(?:is|are) green)\b"
)


def retests(app: App, subject: Subject) -> tuple[str, ...]:
    """The IOCTLs, entry points, tests and builds that reach the changed code."""
    if "analyze_project" not in app.tools() or not (subject.base and _code(subject)):
        return ()
    request = {"mode": "impact", "range": subject.base, "publish": False}
    sections = app.call_tool("analyze_project", request)["sections"]
    rows = [row for each in sections if each["title"] == "Retest" for row in each["rows"]]
    own = [row for row in rows if not {step["file"] for step in row["chain"][-1:]} & subject.others]
    return tuple(dict.fromkeys("{1} ({0})".format(*row["cells"]) for row in own))[:_MOST_RETESTS]


def verification(app: App, subject: Subject) -> Iterator[ReviewFinding]:
    """A run speaks for a file only if it covered the file as it is now."""
    files = _code(subject)
    if not files or subject.proposed or "verification_history" not in app.tools():
        return
    runs = app.call_tool("verification_history", {"limit": 20})["runs"]
    latest = {name: next((run for run in runs if _covers(app, run, name)), None) for name in files}
    statuses = {name: run["status"] if run else "" for name, run in latest.items()}
    for name, run in latest.items():
        # The scanner's findings are listed one by one, and may be waived so.
        failed = [each for each in run["steps"] if each["status"] == "failed"] if run else []
        if steps := [each["label"] for each in failed if each["origin"] != "scan"]:
            message = f"Verification of this change failed: {listed(steps)}"
            fix = "Repair it, then run `kernforge verify`."
            yield ReviewFinding(
                "high", "verification_failed", message, "verification", name, fix=fix, blocking=True
            )
            break
    if gaps := [name for name in files if statuses[name] not in ("passed", "failed")]:
        message = f"No complete verification covers {listed(gaps)}"
        fix = "Run `kernforge verify`."
        yield ReviewFinding(
            "medium", "verification_gap", message, "verification", fix=fix, key="unverified"
        )
    claim = _SUCCESS.search(subject.document) if subject.target == "final" else None
    if claim and set(statuses.values()) != {"passed"}:
        message = f'The answer says "{claim[0]}", and no passing verification covers the change'
        yield ReviewFinding("high", "disclosure", message, "document", blocking=True)


def stale_analysis(app: App) -> Iterator[ReviewFinding]:
    if stale := app.call_tool("latest_analysis", {})["stale"]:
        message = f"Changed since the analysis: {listed(list(stale))}"
        fix = "Run `kernforge analyze-project` again."
        yield ReviewFinding("high", "stale_analysis", message, "document", fix=fix, blocking=True)


def risks(app: App, files: Sequence[str], words: str) -> list[Evidence]:
    """The open simulation findings whose target or category fits these files or words."""
    if not app.workspace.state.is_dir():
        return []
    found = app.storage.find(Query(EVIDENCE, labels=("kind:simulation_finding",), limit=200))
    newest = {each.subject: each for each in map(Evidence.of, reversed(found))}
    topics = {*_words(" ".join([*files, words])), *Categories(app.workspace.root).of(files)}
    fitting = [
        each
        for each in newest.values()
        if each.outcome == "failed"
        and topics
        & {*each.tags, *_words(str(each.attributes.get("target", "")).split(".")[0])}
        - {"simulation"}
    ]
    return sorted(fitting, key=lambda each: -each.risk)[:_MOST_RISKS]


def as_finding(risk: Evidence) -> ReviewFinding:
    """A risk is about the product and not this change, so it never blocks."""
    return ReviewFinding(
        "medium" if risk.risk >= 50 else "low",
        "simulation_risk",
        risk.summary,
        "simulation",
        fix=str(risk.attributes.get("action", "")),
        key=risk.subject,
    )


def risk_focus(found: Sequence[Evidence]) -> str:
    lines = [f"- {each.summary} {each.attributes.get('action', '')}".strip() for each in found]
    return "\n".join([f"{RISK_HEADING}:", *lines]) if lines else ""


def _code(subject: Subject) -> list[str]:
    return [each.file for each in subject.changes if not each.file.lower().endswith(_PROSE)]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]{3,}", text.lower()))


def _covers(app: App, run: dict[str, Any], name: str) -> bool:
    path = app.workspace.root / name
    edited = path.stat().st_mtime if path.exists() else 0
    in_time = datetime.fromisoformat(run["created_at"]).timestamp() >= edited
    return in_time and (run["mode"] == "full" or name in run["changed"])
