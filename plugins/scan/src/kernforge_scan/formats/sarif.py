"""SARIF 2.1.0, with each finding's path as a code flow and its id as the fingerprint."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from kernforge.records import Finding
from kernforge_scan.formats import words
from kernforge_scan.rules import Rule
from kernforge_scan.workflow.ledger import SUPPRESSED
from kernforge_scan.workflow.model import FALSE_POSITIVE, Notice, ScanResult
from kernforge_scan.workflow.sources import Sources

Json = dict[str, Any]

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_ROOT = "SRCROOT"
_LEVELS = {"critical": "error", "high": "error", "medium": "warning", "low": "note"}
# GitHub sorts alerts into its four severities by this score.
_SCORES = {"critical": "9.5", "high": "8.0", "medium": "5.5", "low": "2.0"}


def render(result: ScanResult, rules: Mapping[str, Rule], sources: Sources, version: str) -> str:
    order = list(rules)
    driver = {"name": "Kernforge", "version": version, "rules": list(map(_rule, rules.values()))}
    notices = [_notice(each, sources) for each in (*result.warnings, *result.skipped)]
    run = {
        "tool": {"driver": driver},
        "originalUriBaseIds": {_ROOT: {"uri": sources.root.as_uri().rstrip("/") + "/"}},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notices}],
        "results": [_result(each, order.index(each.slug), sources) for each in result.findings],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _rule(rule: Rule) -> Json:
    properties: Json = {"tags": [rule.bug_class]}
    described = {
        "id": rule.slug,
        "name": rule.slug.title().replace("-", ""),
        "shortDescription": {"text": rule.title},
        "fullDescription": {"text": rule.why},
        "help": {"text": f"{rule.why}\n\n{rule.fix}"},
        "defaultConfiguration": {"level": _LEVELS[rule.severity]},
        "properties": properties,
    }
    if rule.cwe:
        properties["tags"] += ["security", f"external/cwe/cwe-{rule.cwe}"]
        properties["security-severity"] = _SCORES[rule.severity]
        described["helpUri"] = words.cwe_address(rule.cwe)
    return described


def _result(finding: Finding, rule_index: int, sources: Sources) -> Json:
    flow = [
        {
            "location": _location(step.file, step.line, step.function, sources)
            | {"message": _message(step.note)},
            "executionOrder": number,
        }
        for number, step in enumerate(words.steps(finding), 1)
    ]
    result = {
        "ruleId": finding.slug,
        "ruleIndex": rule_index,
        "level": _LEVELS[finding.severity],
        "message": _message(words.headline(finding)),
        "locations": [_location(finding.file, finding.line, finding.function, sources)],
        "codeFlows": [{"threadFlows": [{"locations": flow}]}],
        "partialFingerprints": {"kernforgeId/v1": finding.id},
        "properties": {
            "class": finding.bug_class,
            "severity": finding.severity,
            "confidence": finding.confidence,
            "status": finding.status,
            # As text, because many readers round a 64-bit number.
            "counterexample": {name: str(each) for name, each in finding.counterexample.items()},
        },
    }
    if finding.status == FALSE_POSITIVE:
        kind = "inSource" if finding.status_reason.startswith(SUPPRESSED) else "external"
        reason = finding.status_reason.removeprefix(SUPPRESSED)
        result["suppressions"] = [{"kind": kind, "justification": reason}]
    return result


def _notice(notice: Notice, sources: Sources) -> Json:
    place = _location(notice.file, notice.line, notice.function, sources)
    return {"level": "warning", "message": _message(notice.reason), "locations": [place]}


def _message(text: str) -> Json:
    """In SARIF `[text](target)` is a link and `{0}` a placeholder; C has both shapes."""
    text = re.sub(r"\[([^\[\]]*)\](?=\()", r"\\[\1\\]", text)
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _location(file: str, line: int, function: str, sources: Sources) -> Json:
    if Path(file).is_absolute():
        artifact = {"uri": Path(file).as_uri()}
    else:
        artifact = {"uri": quote(os.fsencode(file)), "uriBaseId": _ROOT}
    physical: Json = {"artifactLocation": artifact}
    if line > 0:
        physical["region"] = {"startLine": line}
        if 0 < len(code := sources.line(file, line)) <= 1000:
            physical["region"]["snippet"] = {"text": code}
    named = {"logicalLocations": [{"name": function, "kind": "function"}]} if function else {}
    return {"physicalLocation": physical, **named}
