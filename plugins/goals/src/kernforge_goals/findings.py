"""The scanner's and the fuzzer's word on a goal: no new finding, and for a fix, that it is gone."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from attrs import frozen

from kernforge import KernforgeError, ids
from kernforge.app import App
from kernforge.records import EVIDENCE, FINDINGS, Evidence, Finding
from kernforge.serial import from_data
from kernforge.storage import Query
from kernforge_goals.model import Baseline, Result

SCAN = "source_scan_run"
_REPLAY = "fuzz_func_repro"
FROM_A_CRASH = "native-crash"


@frozen
class Scan:
    """`unread` names what could not be analysed, and `known` counts what a baseline hides."""

    findings: tuple[Finding, ...] = ()
    unread: tuple[str, ...] = ()
    files: int = 0
    known: int = 0

    @property
    def counts(self) -> dict[str, int]:
        return dict(Counter(map(_kind, self.findings)))


def describe(finding: Finding) -> str:
    place = f"{finding.function} at {finding.file}:{finding.line}"
    return f"{finding.bug_class} in {place}: {finding.message}"


def scan(app: App, target: Finding | None) -> Scan | str:
    """The whole workspace, or why not. Dismissed findings count: a comment fixes nothing."""
    if SCAN not in app.tools():
        return "the plugin scan is not loaded"
    doubtful = {"min_confidence": "low"} if target and target.confidence == "low" else {}
    try:
        result = app.call_tool(SCAN, {"show_dismissed": True, **doubtful})
    except KernforgeError as error:
        return str(error)
    return Scan(
        tuple(from_data(result["findings"], list[Finding], SCAN)),
        tuple("{file}:{line}: {reason}".format(**each) for each in result["skipped"]),
        result["stats"]["files"],
        result["hidden"].get("known", 0),
    )


def nothing_new(now: Scan, baseline: Baseline, target: Finding | None) -> Result:
    if not now.files:
        return Result("scan", "skipped", ("there is no C or C++ source",))
    counts = now.counts
    new = [f for f in now.findings if counts[_kind(f)] > baseline.findings.get(_kind(f), 0)]
    details = [f"new {describe(each)}" for each in new]
    if target and len(now.unread) > baseline.unread:
        details += [f"cannot be analysed: {each}" for each in now.unread[:10]]
    return Result("scan", "failed" if details else "passed", tuple(details), bool(new))


def is_gone(app: App, now: Scan, baseline: Baseline, target: Finding) -> Result:
    """Rewording the faulty line changes a finding's id, so one of its kind must go as well."""
    kind = _kind(target)
    alike = [each for each in now.findings if _kind(each) == kind]
    left = [each for each in alike if each.id == target.id]
    if len(alike) >= baseline.findings.get(kind, 0):
        left = left or alike
    if left:
        return Result("finding", "failed", (f"the scan still reports {describe(left[0])}",))
    record = app.storage.get(FINDINGS, target.id)
    if record and (status := Finding.of(record).status) != "fixed":
        return Result("finding", "failed", (f"no scan could close it: it is {status}",))
    return Result("finding", "passed")


def is_reported(now: Scan, target: Finding) -> bool:
    return any(each.id == target.id for each in now.findings)


def named(app: App, id: str) -> Finding:
    """A stored finding, by its id, the start of that, its function or its FILE:LINE."""
    stored = {each.id: Finding.of(each) for each in app.storage.find(Query(FINDINGS))}
    there = [each for each in stored.values() if _is_at(each, id) and each.status != "fixed"]
    if len(there) > 1:
        listed = ", ".join(f"{each.id} ({each.file}:{each.line})" for each in there[:5])
        raise KernforgeError(f"{id!r} fits more than one finding: {listed}")
    if there:
        return there[0]
    if re.fullmatch(r"(?i)RF-?\d+", id):
        raise KernforgeError(f"{id} is a review's: tell the agent `fix {id}`, with no slash")
    return stored[ids.chosen(stored, id, "finding", "scan")]


def _is_at(finding: Finding, place: str) -> bool:
    tail = "/" + place.replace("\\", "/").removeprefix("./").lower()
    return finding.function == place or f"/{finding.file}:{finding.line}".lower().endswith(tail)


def confirmed(app: App) -> Sequence[Finding]:
    """Bugs that a crash has proved, and that are still open."""
    query = Query(FINDINGS, labels=("status:native-confirmed",))
    return [Finding.of(each) for each in app.storage.find(query)]


def find_reproducer(app: App, target: Finding) -> tuple[str, str]:
    """The fuzz run that proves the finding, or why there is none. Fuzzes if none has yet."""
    if run := _proof(app, target):
        return run, ""
    if _REPLAY not in app.tools():
        return "", "the plugin fuzz is not loaded"
    try:
        fuzzed = app.call_tool("fuzz_workflow", {"candidate_id": target.id, "execute": True})
    except KernforgeError as error:
        return "", f"none could be made: {error}"
    if run := _proof(app, target):
        return run, ""
    return "", f"fuzzing did not trigger the bug (`kernforge fuzz-func show {fuzzed['id']}`)"


def replay(app: App, baseline: Baseline, target: Finding) -> Result:
    """Only this finding's inputs count: the run may have proved other bugs too."""
    if not baseline.reproducer:
        return Result("reproducer", "missing", (baseline.no_reproducer,))
    problem = "its input is no longer among the run's crashes"
    try:
        replays = app.call_tool(_REPLAY, {"id": baseline.reproducer})["replays"]
    except KernforgeError as error:
        replays, problem = [], str(error)
    own = [each for each in replays if each["crash"]["finding_id"] == target.id]
    if not own:
        return Result("reproducer", "unavailable", (problem,))
    # An input that cannot be sent, as when the change does not compile, is the change's fault.
    details = tuple(each["detail"] for each in own if each["status"] != "passed")
    return Result("reproducer", "failed" if details else "passed", details)


def _proof(app: App, target: Finding) -> str:
    crashes = Query(EVIDENCE, labels=("kind:fuzz_native_result", "outcome:failed"))
    about = (Evidence.of(each).attributes for each in app.storage.find(crashes))
    return next((str(each["run_id"]) for each in about if each.get("finding_id") == target.id), "")


def _kind(finding: Finding) -> str:
    return f"{finding.bug_class} {finding.file} {finding.function}"
