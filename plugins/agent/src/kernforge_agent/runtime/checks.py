"""Turns what the scanner, the fuzzer, the verifier and jobs report into the session's checks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import evolve

from kernforge import KernforgeError
from kernforge_agent.runtime.jobs import Jobs
from kernforge_agent.runtime.records import Check, CheckKind, CheckStatus, is_document
from kernforge_agent.runtime.session import Session
from kernforge_agent.runtime.turn import Turn

_NARROWING = (
    *("only_slugs", "skip_slugs", "filter", "limit", "min_confidence"),
    *("baseline", "changed_since", "defines"),
)
_STEP_KINDS: dict[str, CheckKind] = {
    "scan": "new_findings",  # verification holds only new findings against a change
    "fuzz": "fuzz",
    "test": "test",
    "build": "build",
}
_STATUSES: dict[str, CheckStatus] = {
    **dict.fromkeys(("passed", "clean", "completed"), "passed"),
    **dict.fromkeys(("failed", "confirmed", "stale"), "failed"),
}


def observe(turn: Turn, tool: str, arguments: Mapping[str, Any], result: Any) -> None:
    """Record what a plugin's tool has shown."""
    if not isinstance(result, Mapping):
        return
    if tool == "verify" and result["status"] != "planned":
        _verification(turn, result)
    elif tool in ("source_scan", "source_scan_run") and "stats" in result:
        _scan(turn, arguments, result)
    elif tool in ("fuzz_func", "fuzz_workflow", "fuzz_func_build") and result.get("native"):
        native = result["native"]
        status = _STATUSES.get(native["status"], "skipped")
        turn.check("fuzz", result["target_symbol_name"], status, f"native run: {native['status']}")


def current(session: Session) -> list[Check]:
    """The last result of each check that has run since the code last changed.

    A command also replaces its narrower forms, as `ctest` does `ctest -R label`.
    """
    edits = [at for at, each in enumerate(session.changes, 1) if not is_document(each.path)]
    since = max(edits, default=0)
    latest: list[Check] = []
    for check in session.checks:
        if check.revision >= since:
            latest = [*(each for each in latest if not _replaces(check, each)), check]
    return latest


def _replaces(later: Check, earlier: Check) -> bool:
    narrower = later.status == "passed" and earlier.subject.startswith(f"{later.subject} ")
    return later.kind == earlier.kind and (later.subject == earlier.subject or narrower)


def settle_jobs(session: Session) -> None:
    """Give the checks that ran as jobs their results. Each stays tied to the code it started on."""
    last = {(each.kind, each.subject): each for each in session.checks}
    for check in last.values():
        if check.status == "pending":
            try:
                job = Jobs(session).get(check.detail)
            except KernforgeError:
                continue
            if job.status != "running":
                status = _STATUSES.get(job.status, "skipped")
                detail = f"{job.id} {job.status}"
                session.record(evolve(check, turn=session.turns, status=status, detail=detail))


def failures(checks: Sequence[Check]) -> list[Check]:
    """Failed builds, tests and verifications. A scan's old findings are not the change's fault."""
    kinds = ("verify", "test", "build", "fuzz")
    return [each for each in checks if each.status == "failed" and each.kind in kinds]


def describe(check: Check) -> str:
    cause = check.detail.strip().partition("\n")[0].replace("\t", " ")
    return f"{check.subject}: {check.status}" + (cause and f" ({cause})")


def _verification(turn: Turn, run: Mapping[str, Any]) -> None:
    problems = []
    for step in run["steps"]:
        status = _STATUSES.get(step["status"], "skipped")
        if kind := next((kind for tag, kind in _STEP_KINDS.items() if tag in step["tags"]), None):
            turn.check(kind, step["label"], status, step["detail"][:2000])
        if status != "passed":
            problems.append(
                (status != "failed", f"{step['label']} {step['status']}: {step['detail']}")
            )
    lines = [*(text for _, text in sorted(problems)), *run["notes"]]
    if not run["steps"]:
        lines.append("no build, test or check applies to these files")
    status = _STATUSES.get(run["status"], "skipped")
    detail = "" if status == "passed" else "\n".join(lines)[:4000]
    turn.check("verify", "verification", status, detail, run["changed"])
    turn.session.log("verification", run["status"], id=run["id"], detail=detail)


def _scan(turn: Turn, arguments: Mapping[str, Any], result: Mapping[str, Any]) -> None:
    if any(arguments.get(name) for name in _NARROWING):
        return  # it could not have shown every finding
    files = [turn.app.workspace.relative(turn.path(name)) for name in arguments.get("files", ())]
    rows = [f"{f['id']}\t{f['function']}\t{f['file']}:{f['line']}" for f in result["findings"]]
    stats = result["stats"]
    status: CheckStatus = "failed" if rows else "passed"
    if not rows and (not stats["files"] or stats["functions_analyzed"] < stats["functions"]):
        status, rows = "skipped", ["it could not analyse every function"]
    turn.check("scan", " ".join(["scan", *files]), status, "\n".join(rows), files)
