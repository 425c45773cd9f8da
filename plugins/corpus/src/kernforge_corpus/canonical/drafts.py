"""The Markdown pages of a bundle. They state only what the evidence holds."""

from __future__ import annotations

from collections.abc import Iterable

from kernforge.markdown import code, prose
from kernforge_corpus.answers.cited import Evidence
from kernforge_corpus.answers.prompt import OUTLINE, call_lines, citation_line, gap_lines
from kernforge_corpus.canonical.catalog import Topic
from kernforge_corpus.sheets import Sheet

_MAX_CALLS = 60


def answer(topic: Topic, evidence: Evidence) -> str:
    calls = call_lines(evidence)
    if len(calls) > _MAX_CALLS:
        calls[_MAX_CALLS:] = [f"- evidence-pack.json has {len(calls) - _MAX_CALLS} more calls."]
    inference = (
        "- Names, tags and calls chose these functions and their roles. No one has read their "
        "code for this draft, and a call edge shows neither order nor conditions."
    )
    bodies = (
        _flow(evidence),
        [citation_line(function) for function in evidence.functions],
        calls,
        [inference],
        gap_lines(evidence),
    )
    parts = [f"# {prose(topic.title or topic.id)}", f"Question: {prose(topic.question)}"]
    for heading, lines in zip(OUTLINE, bodies, strict=True):
        parts += [f"## {heading}", "\n".join(lines) or "None."]
    return "\n\n".join(parts) + "\n"


def _flow(evidence: Evidence) -> list[str]:
    if evidence.phases:
        steps = [
            f"{prose(phase.title or phase.id)}: {_names(each.name for each in phase.functions)}"
            for phase in evidence.phases
            if phase.functions
        ]
    else:
        steps = [" -> ".join(map(code, chain)) for chain in _chains(evidence)]
    return [f"{number}. {step}" for number, step in enumerate(steps, 1)]


def _chains(evidence: Evidence) -> list[list[str]]:
    """Runs of calls, from the functions that nothing else in the evidence calls."""
    calls = [(caller.name, callee.name) for caller, callee in evidence.calls]
    called = {callee for _, callee in calls}
    chains, seen = [], set()
    for start in sorted((each.name for each in evidence.functions), key=called.__contains__):
        chain = [start]
        while chain[-1] not in seen:
            seen.add(chain[-1])
            onward = [b for a, b in calls if a == chain[-1] and b not in chain]
            chain += sorted(onward, key=seen.__contains__)[:1]
        if len(chain) > 1:
            chains.append(chain)
    return chains[:8]


def _names(names: Iterable[str]) -> str:
    return ", ".join(map(code, list(names)[:6]))


def candidate_review(topic: Topic, evidence: Evidence) -> str:
    rows = [
        (each.ea, each.name, each.phase, "; ".join(each.why_selected))
        for each in evidence.functions
    ]
    sheet = Sheet(f"Candidates: {topic.title}", f"{len(rows)} selected. Does each belong?")
    return sheet.table("", ("Address", "Function", "Phase", "Why"), rows).markdown()


def source_map(topic: Topic, evidence: Evidence) -> str:
    rows = [(each.ea, each.name, each.source) for each in evidence.functions]
    sheet = Sheet(f"Sources: {topic.title}", "Paths start at the corpus folder or source tree.")
    sheet.table("In this corpus", ("Address", "Function", "Artifact"), rows)
    return sheet.items("Public background, not evidence", topic.references).markdown()


def gaps(topic: Topic, evidence: Evidence) -> str:
    sheet = Sheet(f"Gaps: {topic.title}", f"{len(evidence.gaps)} recorded.")
    return (
        sheet.items("", evidence.gaps).items("Uncertainty", evidence.uncertainty_notes).markdown()
    )
