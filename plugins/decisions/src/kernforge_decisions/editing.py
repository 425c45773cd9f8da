"""Makes a checkpoint from a draft, and a decision from a checkpoint and an answer."""

from __future__ import annotations

import re
from typing import Any

from msgspec.structs import replace

from kernforge.errors import KernforgeError
from kernforge.ids import new_id
from kernforge.redaction import redact
from kernforge.storage import now
from kernforge_decisions import rules
from kernforge_decisions.model import (
    SCHEMA_VERSION,
    Decision,
    Option,
    Provenance,
    Rejection,
    with_text,
)
from kernforge_decisions.project import Project
from kernforge_decisions.requests import Answer


def checkpoint(draft: Decision, project: Project, source: str) -> Decision:
    """The draft's fork, checked, with an identity and no answer. `source` described it."""
    options = _numbered(draft, source)
    recommended = next((option.id for option in options if option.recommended), "")
    fork = replace(
        draft,
        schema_version=SCHEMA_VERSION,
        id=draft.id or new_id("decision", 16),
        revision=0,
        status="",
        created_at=now(),
        deleted_at="",
        options=options,
        recommended_option_id=draft.recommended_option_id or recommended,
        selected_option_id="",
        custom_selection="",
        selection_reason_raw="",
        rejected_reasons=(),
        project_id=project.id,
        project_alias=project.base.name,
        workspace=str(project.base),
        workspace_hash=project.digest,
        provenance=Provenance(options=source),
    )
    rules.check_proposal(fork)
    return redacted(fork)


def _numbered(draft: Decision, source: str) -> tuple[Option, ...]:
    options: list[Option] = []
    taken = {option.id for option in draft.options}
    for order, option in enumerate(draft.options, 1):
        name = slug(redact(option.label[: rules.NAME]))
        identifier = option.id or (name if name not in {*taken, ""} else f"option-{order}")
        taken.add(identifier)
        recommended = option.recommended or identifier == draft.recommended_option_id
        options.append(
            replace(option, id=identifier, recommended=recommended, order=order, source=source)
        )
    return tuple(options)


def slug(text: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", rules.fold(text)))[:60].rstrip("-")


def completed(fork: Decision, answer: Answer) -> Decision:
    time = now()
    decision = replace(
        answered(fork, answer), revision=1, status="completed", created_at=time, updated_at=time
    )
    rules.check_record(decision)
    return decision


def answered(before: Decision, answer: Answer) -> Decision:
    """`before` as the person's answer or correction leaves it."""
    details: dict[str, Any] = {
        "problem": answer.problem,
        "decision_kind": answer.kind,
        "risk_level": answer.risk,
        "project_alias": answer.alias,
        "domains": answer.domains,
        "tags": answer.tags,
    }
    after = _judged(before, answer)
    after = replace(after, **{key: value for key, value in details.items() if value is not None})
    rules.check_answer(after)
    rules.check_sizes(after)
    if after == before:
        return before
    after = redacted(after)
    if _judgement(after) == _judgement(before):
        return after
    provenance = replace(after.provenance, selection="user", rationale="user", summary="runtime")
    return replace(after, summary_sentence=_summary(after), provenance=provenance)


def _judged(before: Decision, answer: Answer) -> Decision:
    chosen, other = _choice(before, answer)
    reason = before.selection_reason_raw if answer.reason is None else answer.reason
    if reason and answer.reason is None and chosen != before.selected_option_id:
        raise KernforgeError("a changed choice needs a new reason")
    given = {option_named(before, name).id: why for name, why in answer.rejected.items()}
    if chosen in given:
        raise KernforgeError(f"{option_named(before, chosen).label!r} is both chosen and rejected")
    known = {each.option_id: each for each in before.rejected_reasons if each.option_id != chosen}
    for identifier, why in given.items():
        if before.rejections.get(identifier) != why:
            known[identifier] = Rejection(identifier, why, "user")
    return replace(
        before,
        selected_option_id=chosen,
        custom_selection=other,
        selection_reason_raw=reason,
        rejected_reasons=tuple(known.values()),
    )


def _choice(before: Decision, answer: Answer) -> tuple[str, str]:
    """The chosen option's id, and the text of Other."""
    if answer.choose and answer.other:
        raise KernforgeError("make one explicit choice: an option or Other, not both")
    if answer.choose is not None:
        return option_named(before, answer.choose).id, ""
    if answer.other is None:
        return before.selected_option_id, before.custom_selection
    listed = option_labelled(before, answer.other)
    return (listed.id, "") if listed else ("", answer.other)


def option_labelled(decision: Decision, text: str) -> Option | None:
    wanted = rules.fold(text)
    return next((each for each in decision.options if rules.fold(each.label) == wanted), None)


def option_named(decision: Decision, name: str) -> Option:
    """By its id, else its label, else its number."""
    options = decision.options
    by_name = {
        **{str(number): option for number, option in enumerate(options, 1)},
        **{rules.fold(option.id): option for option in options},
    }
    exact = next((option for option in options if option.id == name), None)
    option = exact or option_labelled(decision, redact(name)) or by_name.get(rules.fold(name))
    if option is None:
        known = ", ".join(each.id for each in options)
        raise KernforgeError(f"there is no option {redact(name)!r:.80}: use {known}")
    return option


def redacted(decision: Decision) -> Decision:
    clean = with_text(decision, redact)
    if clean == with_text(decision, str):
        return clean
    return replace(clean, redaction=replace(clean.redaction, redacted=True))


def _judgement(decision: Decision) -> tuple[object, ...]:
    choice = decision.selected_option_id, decision.custom_selection
    return choice, decision.selection_reason_raw, decision.rejections


def _summary(decision: Decision) -> str:
    sentences = [f'Chose "{decision.choice}" because {decision.selection_reason_raw}']
    sentences += [
        f'Rejected "{option.label}" because {decision.rejections[option.id]}'
        for option in decision.options
        if option.id in decision.rejections
    ]
    return " ".join(f"{sentence.rstrip().removesuffix('.')}." for sentence in sentences)
