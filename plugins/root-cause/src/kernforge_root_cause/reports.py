"""The results as text for a terminal."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING

import click

from kernforge.output import counted, one_line, plain, shorten, table

if TYPE_CHECKING:
    from kernforge_root_cause.catalogue import Listing, Matches, Validation
    from kernforge_root_cause.explain import Candidate
    from kernforge_root_cause.find import Causes
    from kernforge_root_cause.github import Collected
    from kernforge_root_cause.issues import Normalized
    from kernforge_root_cause.workers.run import ModelRun

_WIDTH = 100
_LABEL = 16


def causes(result: Causes) -> str:
    missing = "\n".join(f"  - {piece}" for piece in result.missing)
    if result.vague:
        return _ending(result.next, f"That is too little to search with. Please add:\n{missing}")
    head = [f"Symptom: {result.symptom}"]
    if result.bugcheck and result.bugcheck != result.symptom:
        head.append(f"Bugcheck: {result.bugcheck}")
    searched = counted(result.functions, "function")
    head.append(
        f"The likeliest of {searched}. Each is a hypothesis until its probe confirms it."
        if result.candidates
        else f"None of {searched} fits. Add an exact message, a name from the code or a stack."
    )
    head += [f"Left out {name}" for name in result.unread[:5]]
    return _ending(
        result.next,
        plain("\n".join(head)),
        *(_candidate(rank, each) for rank, each in enumerate(result.candidates, 1)),
        _model(result.model) if result.model else "",
        f"A sharper answer needs:\n{missing}" if missing else "",
    )


def _candidate(rank: int, found: Candidate) -> str:
    title = click.style(plain(f"{rank}. {found.function}"), bold=True)
    lines = [f"{title}  {plain(found.file)}:{found.line}  ({found.confidence} confidence)"]
    lines += _field("Why", *(f"{reason.kind}: {reason.note}" for reason in found.reasons))
    lines += _field("Likely cause", found.cause)
    steps = [
        f"{step.function} ({step.file.rpartition('/')[2]}:{step.line}) {step.note}"
        for step in found.chain
    ]
    lines += _field("Chain", *(textwrap.shorten(step, 160, placeholder=" ...") for step in steps))
    lines += _field("Out of range", found.out_of_range_case)
    lines += _field("Probe", found.probe)
    lines += _field("Not it if", found.disproof)
    return "\n".join(lines)


def _model(run: ModelRun) -> str:
    tokens = run.usage.input_tokens + run.usage.output_tokens
    work = f"{counted(run.shards, 'shard')} for {run.worker}, reviewed by {run.reviewer}"
    outcome = f"{run.accepted} accepted, {len(run.rejected)} rejected; {counted(tokens, 'token')}"
    rejected = [f"{r.file}:{r.line} {r.cause} ({r.reason})" for r in run.rejected[:5]]
    lines = [click.style("Model", bold=True), *_field("Work", work), *_field("Causes", outcome)]
    return "\n".join([*lines, *_field("Rejected", *rejected), *_field("Failed", *run.problems[:3])])


def _field(label: str, *texts: str) -> list[str]:
    indent = "  " * (len(texts) > 1)
    lines = [
        line
        for text in texts
        for line in textwrap.wrap(
            plain(text), _WIDTH - _LABEL, subsequent_indent=indent, break_on_hyphens=False
        )
    ]
    return [f"   {'' if at else label:<{_LABEL - 3}}{line}" for at, line in enumerate(lines)]


def listing(result: Listing) -> str:
    rows = [
        (plain(each.id), shorten(one_line(each.title), 70), _first(each.project_types))
        for each in result.patterns
    ]
    return _ending(result.next, table(("Id", "Title", "For"), rows), counted(len(rows), "pattern"))


def _first(names: tuple[str, ...]) -> str:
    return names[0] if len(names) == 1 else f"{names[0]} +{len(names) - 1}"


def matches(result: Matches) -> str:
    blocks = []
    for match in result.matches:
        pattern = match.pattern
        lines = [click.style(plain(f"{pattern.id}: {pattern.title}"), bold=True)]
        lines += _field("Matched", f"{'; '.join(match.matched_symptoms)} ({match.score:.2f})")
        lines += _field("Usual cause", *pattern.root_causes)
        lines += _field("Look for", ", ".join(pattern.code_signals))
        lines += _field("Probe", *pattern.verification_probes)
        blocks.append("\n".join(lines))
    head = f"Project types: {', '.join(result.project_types) or 'unknown, so all'}"
    return _ending(result.next, head, *(blocks or ["No pattern fits this symptom."]))


def validation(result: Validation) -> str:
    lines = [
        plain(f"{each.file}:{each.line}: {each.level}: {each.pattern or '?'}: {each.message}")
        for each in result.problems
    ]
    errors = sum(problem.level == "error" for problem in result.problems)
    summary = (
        f"{counted(result.patterns, 'pattern')} in {counted(result.packs, 'pack')}: "
        f"{counted(errors, 'error')}, {counted(len(lines) - errors, 'warning')}."
    )
    return _ending(result.next, "\n".join(lines), summary)


def collected(result: Collected) -> str:
    saved = f"Saved {counted(result.issues, 'issue')} to {result.file}."
    stopped = f"\nStopped early: {result.stopped}" if result.stopped else ""
    return _ending(result.next, plain(saved + stopped))


def normalized(result: Normalized) -> str:
    text = (
        f"Added {counted(result.added, 'provisional pattern')} to {result.file}, beside "
        f"{result.kept} already there. Skipped {result.skipped} that did not look like fixed bugs."
    )
    return _ending(result.next, plain(text))


def _ending(command: str, *blocks: str) -> str:
    return "\n\n".join([*filter(None, blocks), f"Next: {plain(command)}"])
