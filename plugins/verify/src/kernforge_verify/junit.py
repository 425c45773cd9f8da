"""A run as JUnit XML. A step that could not run is an error, so that no CI shows it green."""

from __future__ import annotations

import re
from xml.etree import ElementTree

from attrs import evolve

from kernforge_verify.model import Run, Step

_ELEMENTS = {
    "failed": "failure",
    "unavailable": "error",
    "skipped": "skipped",
    "pending": "skipped",
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit(run: Run) -> str:
    steps = list(run.steps)
    explained = any(step.status in ("failed", "unavailable") for step in steps)
    if run.status in ("failed", "incomplete") and not explained:
        policy = Step("policy", "policy", status="failed")
        steps.append(evolve(policy, detail="\n".join(run.notes)))
    elements = [_ELEMENTS.get(step.status) for step in steps]
    totals = {
        "name": "kernforge verify",
        "tests": str(len(steps)),
        "failures": str(elements.count("failure")),
        "errors": str(elements.count("error")),
        "time": f"{sum(step.seconds for step in steps):.2f}",
    }
    suites = ElementTree.Element("testsuites", totals)
    skipped = str(elements.count("skipped"))
    suite = ElementTree.SubElement(
        suites, "testsuite", totals, skipped=skipped, timestamp=run.created_at[:19]
    )
    for step, element in zip(steps, elements, strict=True):
        group = f"verify.{step.category or 'general'}"
        case = ElementTree.SubElement(
            suite, "testcase", name=step.label, classname=group, time=f"{step.seconds:.2f}"
        )
        if element:
            message = step.detail.partition("\n")[0]
            ElementTree.SubElement(case, element, message=message).text = step.detail
        if step.output:
            ElementTree.SubElement(case, "system-out").text = step.output
    ElementTree.indent(suites)
    text = _NOT_XML.sub("?", ElementTree.tostring(suites, "unicode"))
    # Character references survive a console's code page.
    return '<?xml version="1.0"?>\n' + text.encode("ascii", "xmlcharrefreplace").decode()
