"""Checks a turn's changes before its answer is accepted, whether or not the model thought to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from kernforge import KernforgeError
from kernforge.categories import C_SUFFIXES
from kernforge_agent.runtime import checks
from kernforge_agent.runtime.records import is_document
from kernforge_agent.runtime.transcript import clip
from kernforge_agent.runtime.turn import Turn
from kernforge_agent.runtime.ui import Activity

_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".inl")


def verify_changes(turn: Turn) -> str:
    """What the model must be told, if verification has just failed."""
    code = [name for name in turn.changed_files if not is_document(name)]
    if not code:
        return ""
    _rescan(turn, code)
    for check in checks.current(turn.session):
        if check.kind == "verify" and set(code) <= set(check.files):
            return ""
    try:
        run = _verify(turn, code)
    except KernforgeError as reason:
        turn.check("verify", "verification", "skipped", str(reason), code)
        return ""
    checks.observe(turn, "verify", {}, run)
    steps = "\n".join(f"{step['label']}: {step['status']}" for step in run["steps"])
    turn.show(Activity("note", f"Verification: {run['status']}", steps, run["status"] != "failed"))
    return _repair_brief(turn, run) if run["status"] == "failed" else ""


def _rescan(turn: Turn, code: Sequence[str]) -> None:
    """Scan what changed and where the findings in question lie. Reading needs no approval."""
    names = dict.fromkeys([*code, *turn.targets.values()])
    sources = [n for n in names if n.lower().endswith(C_SUFFIXES) and (turn.root / n).is_file()]
    if not sources or "source_scan_run" not in turn.app.tools():
        return
    # A header can bring a bug into any file that includes it.
    files = [] if any(name.lower().endswith(_HEADERS) for name in sources) else sources
    for check in checks.current(turn.session):
        if check.kind == "scan" and (not check.files or (files and set(files) <= set(check.files))):
            return
    turn.show(Activity("note", f"Scanning {', '.join(files) or 'the workspace'}"))
    try:
        request = {"files": files}
        checks.observe(turn, "source_scan_run", request, _call(turn, "source_scan_run", request))
    except KernforgeError as error:
        turn.check("scan", "scan", "skipped", str(error), files)


def _call(turn: Turn, tool: str, request: Mapping[str, object]) -> Any:
    with turn.lending_app() as app:
        return app.call_tool(tool, request)


def _verify(turn: Turn, code: Sequence[str]) -> Any:
    if "verify" not in turn.app.tools():
        raise KernforgeError("the verify plugin is not loaded")
    if not turn.app.settings.value("auto_verify").value:
        raise KernforgeError("automatic verification is off")
    if not turn.envelope.verify:
        raise KernforgeError("the request asked for none")
    request = {"paths": code, "trigger": "auto"}
    plan = _call(turn, "verify", {**request, "execute": False})
    if steps := [step["command"] or step["label"] for step in plan["steps"]]:
        try:
            turn.approve("verify", "Run verification?", "\n".join(steps))
        except KernforgeError:
            raise KernforgeError("it was not approved") from None
    turn.show(Activity("note", "Verifying the change", "\n".join(steps)))
    return _call(turn, "verify", request)


def _repair_brief(turn: Turn, run: Mapping[str, Any]) -> str:
    lines = []
    for step in run["steps"]:
        if step["status"] == "failed":
            rerun = step["command"] and f"\nRun it alone with: {step['command']}"
            lines.append(
                f"{step['label']}: {step['detail']}\n{step['output'][-1500:]}".strip() + rerun
            )
    failed = [c for c in turn.session.checks if (c.kind, c.status) == ("verify", "failed")]
    times = sum(each.detail == failed[-1].detail for each in failed)
    again = f" in the same way {times} times, so try another approach" if times > 1 else ""
    report = clip("\n".join([*lines, *run["notes"]]), 5000)
    return f"Verification failed{again}. Repair the change, or say plainly what fails.\n{report}"
