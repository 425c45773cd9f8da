"""What a crash does to the scanner's findings, and the evidence that it leaves."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from attrs import evolve

from kernforge.app import App
from kernforge.records import EVIDENCE, FINDINGS, Evidence, Finding, Severity, Step
from kernforge.storage import Query
from kernforge_fuzz.model import Crash

# What the scanner may call a bug that shows itself at run time as the key.
_SAME_BUG = {
    "buffer-length": ("integer-overflow", "infoleak", "double-fetch", "type-confusion"),
    "missing-probe": ("type-confusion",),
    "wild-pointer": ("type-confusion",),
    "infoleak": ("buffer-length", "uninitialized"),
    "use-after-free": ("double-free",),
    "double-free": ("use-after-free",),
    "completion": ("double-free", "use-after-free", "leak"),
    "uninitialized": ("infoleak",),
    "null-deref": ("unchecked-result",),
    "unhandled-exception": ("missing-probe",),
}
# A sanitizer sees only the effect of these. The crash takes the class of the finding it proves.
_EFFECTS = {
    "integer-overflow": ("buffer-length",),
    "type-confusion": ("buffer-length", "missing-probe", "wild-pointer"),
}
# A bug may show a few lines after its cause. One further off is another bug.
_NEAR_LINES = 20
_MILDER = ("leak", "hang", "lock", "irql", "divide-by-zero")


def severity_of(crash: Crash) -> Severity:
    return "medium" if crash.bug_class in _MILDER else "high"


def same_class(known: Crash, found: Crash) -> bool:
    """Whether a fresh crash has a stored one's class, or is the effect of it."""
    return found.bug_class in (known.bug_class, *_EFFECTS.get(known.bug_class, ()))


def confirm(app: App, run_id: str, crash: Crash, findings: Iterable[Finding]) -> Crash:
    """Mark the finding that the crash proves, or make one, and add the evidence."""
    finding = _matching(crash, findings) or Finding(
        f"fz-{crash.fingerprint}",
        "native-crash",
        crash.bug_class,
        severity_of(crash),
        "high",
        crash.file,
        crash.line,
        crash.function,
        crash.message,
        tuple(Step(f.file, f.line, f.function, "on the stack") for f in reversed(crash.stack)),
    )
    if app.storage.get(FINDINGS, finding.id) is None:
        app.storage.put([finding.record()])
    crash = evolve(crash, finding_id=finding.id)
    if crash.bug_class in _EFFECTS.get(finding.bug_class, ()):
        crash = evolve(crash, bug_class=finding.bug_class)
    return evolve(crash, evidence_id=record_outcome(app, run_id, crash, crashes=True))


def _matching(crash: Crash, findings: Iterable[Finding]) -> Finding | None:
    places = {(frame.file, frame.function) for frame in crash.stack} | {
        (crash.file, crash.function)
    }
    classes = (crash.bug_class, *_SAME_BUG.get(crash.bug_class, ()))
    candidates = [
        finding
        for finding in findings
        if finding.bug_class in classes
        and (_same_code(crash, finding) is not False or finding.line == crash.line)
        and places
        & {(finding.file, finding.function), *((s.file, s.function) for s in finding.trace[-1:])}
    ]

    def distance(finding: Finding) -> tuple[int, int]:
        lines = [step.line for step in finding.trace] if crash.bug_class in ("leak", "lock") else []
        here = [crash.line, *(frame.line for frame in crash.stack if frame.file == finding.file)]
        gap = min(abs(a - b) for a in (finding.line, *lines) for b in here)
        return gap, classes.index(finding.bug_class)

    near = (f for f in candidates if distance(f)[0] <= _NEAR_LINES or _same_reply(crash, f))
    return min(near, key=distance, default=None)


def _same_code(crash: Crash, finding: Finding) -> bool | None:
    """Whether the crash's input sends the finding's control code; None if either has none."""
    code = finding.counterexample.get("IoControlCode")
    sent = {call["code"] for call in crash.calls if "code" in call}
    return hex(code) in sent if isinstance(code, int) and sent else None


def _same_reply(crash: Crash, finding: Finding) -> bool:
    """Unset bytes show only when the request completes, however far that is from their copy."""
    return crash.bug_class == finding.bug_class == "infoleak" and bool(_same_code(crash, finding))


def finding_status(app: App, id: str) -> str:
    record = app.storage.get(FINDINGS, id)
    return str(record.data.get("status", "")) if record else ""


def still_failing(app: App, crash: Crash) -> bool:
    """Whether the newest evidence about this crash is a failure."""
    about = ("kind:fuzz_native_result", f"subject:{crash.function}", f"signal:{crash.bug_class}")
    newest = app.storage.find(Query(EVIDENCE, labels=tuple(map(str.lower, about)), limit=1))
    return any(record.data["outcome"] == "failed" for record in newest)


def record_outcome(app: App, run_id: str, crash: Crash, *, crashes: bool) -> str:
    """Set the finding's status, and return the id of the evidence for it."""
    status = "native-confirmed" if crashes else "fixed"
    reason = f"{crash.input} {'crashes' if crashes else 'no longer crashes'} it"
    if record := app.storage.get(FINDINGS, crash.finding_id):
        labels = (
            *(each for each in record.labels if not each.startswith("status:")),
            f"status:{status}",
        )
        data: Mapping[str, object] = {**record.data, "status": status, "status_reason": reason}
        app.storage.put([evolve(record, data=data, labels=labels)])
    where = f"{crash.bug_class} in {crash.function} at {crash.file}:{crash.line}"
    evidence = Evidence(
        f"{where}: {crash.message}" if crashes else f"fixed: {where}",
        kind="fuzz_native_result",
        category="driver",
        subject=crash.function,
        outcome="failed" if crashes else "passed",
        severity=severity_of(crash) if crashes else "",
        signal=crash.bug_class,
        risk=(80 if severity_of(crash) == "high" else 50) * crashes,
        tags=("fuzz", crash.bug_class),
        artifacts=(crash.file, crash.input),
        attributes={
            "run_id": run_id,
            "finding_id": crash.finding_id,
            "fingerprint": crash.fingerprint,
        },
    )
    app.storage.put([evidence.record()])
    return evidence.id
