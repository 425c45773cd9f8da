"""Checker tests. Each file in `cases/` states its findings in `// expect: slug` comments.

A line with no such comment must have no finding, and with FIXED defined no line may have one.
`// doubt: slug` expects a report of low confidence, which users see only on request.
"""

import re
from pathlib import Path

import pytest

from kernforge_scan.analysis import analyze
from kernforge_scan.rules import builtin_rules

CASES = sorted((Path(__file__).parent / "cases").glob("*.c*"))


def marked(text, word):
    return {
        (number, slug)
        for number, line in enumerate(text.splitlines(), 1)
        for slugs in re.findall(rf"// {word}: (.*)", line)
        for slug in slugs.split()
    }


def scan(project, case, *defines):
    project.plugins = ["scan"]
    project.write(case.name, case.read_bytes())
    result = analyze(project.app(), defines=defines, jobs=1, use_cache=False)
    assert result.skipped == ()
    return result.findings


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_bugs_are_found(project, case):
    findings = scan(project, case)
    text = case.read_text("utf-8")
    shown = [each for each in findings if each.confidence != "low"]
    assert {(each.line, each.slug) for each in shown} == marked(text, "expect")
    doubted = {(each.line, each.slug) for each in findings if each.confidence == "low"}
    assert marked(text, "doubt") <= doubted
    assert all(each.trace for each in shown)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_fixed_twins_are_clean(project, case):
    findings = scan(project, case, "FIXED")
    assert [(each.line, each.message) for each in findings if each.confidence != "low"] == []


def test_every_rule_has_a_case():
    text = "\n".join(case.read_text("utf-8") for case in CASES)
    covered = {slug for word in ("expect", "doubt") for _, slug in marked(text, word)}
    assert covered == builtin_rules().keys()
