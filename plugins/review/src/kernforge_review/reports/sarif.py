"""SARIF 2.1.0. Code scanning needs a place for each result, so the other findings are notices."""

from __future__ import annotations

import json
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from kernforge_review.model import Review, ReviewFinding

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {"blocker": "error", "warning": "warning", "note": "note"}


def render(review: Review) -> str:
    placed = [each for each in review.findings if each.file not in ("", review.target)]
    notices = [_said(each) for each in review.findings if each not in placed]
    rules = [{"id": name} for name in sorted({each.category for each in placed})]
    driver = {"name": "Kernforge review", "version": version("kernforge-review"), "rules": rules}
    invocation = {
        "executionSuccessful": review.verdict != "insufficient_evidence",
        "toolExecutionNotifications": notices + [{"message": {"text": x}} for x in review.notes],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": list(map(_result, placed)),
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _said(finding: ReviewFinding) -> dict[str, Any]:
    text = f"{finding.id}: {finding.message}" + (f"\n{finding.fix}" if finding.fix else "")
    return {"level": _LEVELS[finding.level], "message": {"text": text.replace("[", "\\[")}}


def _result(finding: ReviewFinding) -> dict[str, Any]:
    place = {
        "artifactLocation": {"uri": quote(finding.file, errors="replace")},
        "region": {"startLine": max(finding.line, 1)},
    }
    result = _said(finding) | {
        "ruleId": finding.category,
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"kernforgeReview/v1": finding.key},
    }
    if finding.reason and not finding.blocking:
        result["suppressions"] = [{"kind": "external", "justification": finding.reason}]
    return result
