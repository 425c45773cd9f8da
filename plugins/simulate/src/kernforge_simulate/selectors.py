"""Which records each rule rests on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping

from attrs import evolve

from kernforge.records import Evidence, Finding
from kernforge_simulate.facts import finding_of, problem
from kernforge_simulate.model import Facts

Selector = Callable[[Facts], list[Evidence]]

_CHECK = "investigation_finding"
_SNAPSHOT = "investigation_snapshot"
_CONFIRMED = ("confirmed", "native-confirmed")
_DISMISSED = ("false-positive", "source-false-positive", "suppressed", "dismissed", "ignored")
_CLOSED = ("fixed", *_DISMISSED)
_METHOD_NEITHER, _FILE_ANY_ACCESS = 3, 0
_REPEATS = 2
_WORDS_IN_A_REASON = 3


def failing(*signals: str) -> Selector:
    return lambda facts: [one for one in facts.failures if one.signal.lower() in signals]


def failing_in(category: str) -> Selector:
    """What a snapshot found is left to `unseen_target`."""
    return lambda facts: [
        one for one in facts.failures if one.category == category and one.kind != _CHECK
    ]


def observed(signal: str) -> Selector:
    """What a snapshot saw, which is no failure but leaves a gap."""
    return lambda facts: [
        one for one in facts.newest(_CHECK) if (one.signal, one.outcome) == (signal, "observed")
    ]


def unseen_target(facts: Facts) -> list[Evidence]:
    live = failing("driver_state", "process_state", "provider")(facts)
    return [one for one in live if one.kind == _CHECK]


def confirmed_bugs(facts: Facts) -> list[Evidence | Finding]:
    dismissed = {one.id for one in facts.findings if one.status in _DISMISSED}
    crashes = (
        one
        for one in facts.failures
        if one.kind == "fuzz_native_result" and finding_of(one) not in dismissed
    )
    return [*(one for one in facts.findings if one.status in _CONFIRMED), *crashes]


def serious_findings(facts: Facts) -> list[Finding]:
    return [
        one
        for one in facts.findings
        if one.severity in ("high", "critical") and one.status not in (*_CLOSED, *_CONFIRMED)
    ]


def open_ioctls(facts: Facts) -> list[Evidence]:
    """The newest analysis, if it lists a code that takes raw pointers from any handle."""
    for analysis in facts.newest("analysis_docs")[:1]:
        listed = analysis.attributes.get("ioctls")
        names = [
            str(ioctl.get("name") or hex(code))
            for ioctl in (listed if isinstance(listed, list) else ())
            if isinstance(ioctl, Mapping)
            and isinstance(code := ioctl.get("code"), int)
            and (code & 3, code >> 14 & 3) == (_METHOD_NEITHER, _FILE_ANY_ACCESS)
        ]
        if names:
            return [evolve(analysis, subject="", summary=", ".join(names))]
    return []


def repeated_failures(facts: Facts) -> list[Evidence]:
    checked = [one for one in facts.failures if one.subject]
    counts = Counter(map(problem, checked))
    return [one for one in checked if counts[problem(one)] >= _REPEATS]


def blind_checks(facts: Facts) -> list[Evidence]:
    """A live check that one machine could not run is no gap once another has run it."""
    last: dict[tuple[str, str], Evidence] = {}
    for one in facts.evidence:
        live = str(one.attributes.get("check", one.subject)), str(one.attributes.get("target"))
        last.setdefault(live if one.kind == _CHECK else problem(one), one)
    return [one for one in last.values() if one.outcome == "unavailable" and one.kind != _SNAPSHOT]


def never_seen_live(facts: Facts) -> list[Evidence | Finding]:
    if any(one.outcome == "captured" for one in facts.newest(_SNAPSHOT)):
        return []
    verified = [one for one in facts.evidence if one.kind.startswith(("verification", "analysis"))]
    return [*verified, *(one for one in facts.findings if one.status not in _CLOSED)]


def failures_without_snapshot(facts: Facts) -> list[Evidence]:
    """Those that came after the last snapshot that saw anything."""
    captured = (one for one in facts.evidence if (one.kind, one.outcome) == (_SNAPSHOT, "captured"))
    last = max((one.created_at for one in captured), default="")
    return [one for one in facts.failures if one.kind != _CHECK and one.created_at > last]


def failures_without_artifacts(facts: Facts) -> list[Evidence]:
    return [one for one in facts.failures if not one.artifacts and one.kind != _CHECK]


def thin_overrides(facts: Facts) -> list[Evidence]:
    return [
        one
        for one in facts.newest("hook_override")
        if len(str(one.attributes.get("reason", one.summary)).split()) < _WORDS_IN_A_REASON
    ]


def unexplained_dismissals(facts: Facts) -> list[Finding]:
    return [one for one in facts.findings if one.status in _DISMISSED and not one.status_reason]
