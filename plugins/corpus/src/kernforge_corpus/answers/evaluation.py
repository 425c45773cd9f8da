"""`answer eval`: regression cases for routing, citations and caveats. It calls no model."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from attrs import field, frozen

from kernforge.app import App
from kernforge.errors import KernforgeError
from kernforge.files import read_text
from kernforge.output import counted, listed
from kernforge.serial import from_data, to_data
from kernforge_corpus.answers import harness, lint, outline, planner
from kernforge_corpus.answers.cases import Case
from kernforge_corpus.answers.requests import PlanRequest
from kernforge_corpus.canonical.store import Bundle, Store
from kernforge_corpus.derived import Identity, identity, read_as
from kernforge_corpus.pack import Pack
from kernforge_corpus.patterns import matching
from kernforge_corpus.records import Result
from kernforge_corpus.reports import write_report
from kernforge_corpus.sheets import Sheet
from kernforge_corpus.suggestions import command

SCHEMA = "kernel_corpus_answer_eval_report_v1"

_CITATION_CODES = {
    "missing_ea": "ea",
    "missing_function_name": "function_name",
    "missing_artifact_path": "artifact_path",
}
# They read what was already found, which every answer must do: they are no fallback.
_VERIFYING_TOOLS = {"get_function", "get_neighbors", "build_evidence_pack"}
_CAVEAT = re.compile(r"degraded|stale|outdated|failed|not (?:yet )?audited|저하|오래된|실패", re.I)
_FIXES = {
    "topic_not_routed": "Add the question's words to the topic's keywords, and rebuild it.",
    "topic_unusable": "Build the topic, or mend what its audit found.",
    "unexpected_topic": "Add the topic to the case, or make its keywords more exact.",
    "disallowed_fallback_tool": "Allow the tool in the case, or take it out of the plan.",
    "no_live_retrieval": "Give the plan a search, for want of a usable canonical answer.",
    "missing_function": "Search the pack for this build's name, and add it to the topic's seeds.",
    "answer_not_provided": "Put ID.md in a folder, and name that with --answers-dir.",
    "citation": "Run `kernforge corpus answer check` on the answer, and mend its citations.",
    "missing_gaps_section": "Add a section on gaps.",
    "forbidden_pattern": "Take out the claim that the evidence does not support.",
    "unsafe_canonical_use": "Say that the canonical answer is degraded or stale, or do not use it.",
}


@frozen
class _Candidate:
    topic_id: str


@frozen
class _Step:
    mcp_tool: str


@frozen
class _Routing:
    function_names: tuple[str, ...] = ()


@frozen
class _Plan:
    """The part of a plan, ours or another session's, that is judged."""

    schema: str
    canonical_candidates: tuple[_Candidate, ...] = ()
    excluded_canonical_candidates: tuple[_Candidate, ...] = ()
    live_retrieval_steps: tuple[_Step, ...] = ()
    routing: _Routing = field(factory=_Routing)


@frozen
class Remark:
    code: str
    message: str
    fails: bool = True


@frozen
class Outcome:
    case_id: str
    question: str
    status: str
    selected_canonical_topic_ids: tuple[str, ...]
    answer_path: str
    failures: tuple[Remark, ...]
    warnings: tuple[Remark, ...]
    recommended_fixes: tuple[str, ...]


@frozen(kw_only=True)
class Evaluation(Result):
    schema: str = SCHEMA
    schema_version: str = SCHEMA
    pack: Identity
    case_count: int
    pass_count: int
    degraded_count: int
    fail_count: int
    cases: tuple[Outcome, ...]


def evaluate(
    app: App, pack: Pack, cases: Sequence[Case], plans: Path | None, answers: Path | None
) -> Evaluation:
    """Also saves the report under `answer-eval/`."""
    for folder in (plans, answers):
        if folder and not folder.is_dir():
            raise KernforgeError(f"{folder} is not a folder")
    store = Store(pack)
    outcomes = [_outcome(store, c, _plan(app, pack, c, plans), _answer(c, answers)) for c in cases]
    counts = Counter(outcome.status for outcome in outcomes)
    result = Evaluation(
        ok=not counts["fail"],
        pack_root=str(pack.root),
        pack=identity(pack),
        case_count=len(outcomes),
        pass_count=counts["pass"],
        degraded_count=counts["degraded"],
        fail_count=counts["fail"],
        cases=tuple(outcomes),
        warnings=store.notes(),
    )
    write_report(pack.file("answer-eval") / "answer-eval-report", result, evaluation_sheet(result))
    return result


def _plan(app: App, pack: Pack, case: Case, folder: Path | None) -> _Plan:
    if folder and (path := folder / f"{case.id}.json").exists():
        return read_as(path, _Plan, planner.SCHEMA)
    made = planner.plan(app, PlanRequest(pack_root=str(pack.root), question=case.question))
    return from_data(to_data(made), _Plan, "the plan")


def _answer(case: Case, folder: Path | None) -> Path | None:
    paths = (folder / f"{case.id}.{suffix}" for suffix in ("md", "markdown")) if folder else ()
    return next((path for path in paths if path.exists()), None)


def _outcome(store: Store, case: Case, plan: _Plan, answer: Path | None) -> Outcome:
    selected = tuple(each.topic_id for each in plan.canonical_candidates)
    used = [store.bundles[id] for id in selected if id in store.bundles]
    text = read_text(answer, harness.MAX_ANSWER_BYTES) if answer else None
    remarks = [*_routing(case, plan), *_functions(store.pack, case, plan, used, text or "")]
    if text is None:
        remarks.append(Remark("answer_not_provided", "only the plan was checked", fails=False))
    else:
        remarks += _discipline(store, case, used, text)
    remarks += _caveats(store, case, selected, text or "")
    failures = tuple(remark for remark in remarks if remark.fails)
    return Outcome(
        case_id=case.id,
        question=case.question,
        status="fail" if failures else "degraded" if remarks else "pass",
        selected_canonical_topic_ids=selected,
        answer_path=str(answer or ""),
        failures=failures,
        warnings=tuple(remark for remark in remarks if not remark.fails),
        recommended_fixes=tuple(dict.fromkeys(_FIXES[remark.code] for remark in remarks)),
    )


def _routing(case: Case, plan: _Plan) -> Iterator[Remark]:
    selected = [each.topic_id for each in plan.canonical_candidates]
    excluded = [each.topic_id for each in plan.excluded_canonical_candidates]
    expected = case.expected_canonical_topic_ids
    for topic_id in expected:
        if topic_id in excluded:
            yield Remark("topic_unusable", f"{topic_id} has no passing answer", fails=False)
        elif topic_id not in selected:
            yield Remark("topic_not_routed", f"the plan does not reach {topic_id}")
    if selected and selected[0] not in expected and not set(expected) & set(excluded):
        yield Remark("unexpected_topic", f"the plan leads with {selected[0]}", fails=not expected)
    tools = {step.mcp_tool for step in plan.live_retrieval_steps}
    allowed = tools if case.allowed_fallback_tools is None else set(case.allowed_fallback_tools)
    if extra := sorted(tools - allowed - _VERIFYING_TOOLS):
        yield Remark("disallowed_fallback_tool", f"the plan calls {listed(extra)}")
    if not selected and tools <= {"corpus_status"}:
        yield Remark("no_live_retrieval", "the plan retrieves nothing")


def _functions(
    pack: Pack, case: Case, plan: _Plan, used: Sequence[Bundle], text: str
) -> Iterator[Remark]:
    names = [each.name for bundle in used for each in bundle.evidence.functions]
    names += [*plan.routing.function_names, *re.findall(r"[A-Za-z_]\w*", text, re.ASCII)]
    real = [name for name in dict.fromkeys(names) if pack.named(name)]
    for pattern in case.required_function_name_regexes:
        if not matching(pattern, real):
            yield Remark("missing_function", f"no function matches {pattern}")


def _discipline(store: Store, case: Case, used: Sequence[Bundle], text: str) -> Iterator[Remark]:
    found = lint.validate(text, harness.mentioned(store.pack, text))
    required = case.required_citation_fields
    for problem in found.warnings[:20]:
        kind = _CITATION_CODES.get(problem.code)
        fails = kind is None or required is None or kind in required
        where = f"line {problem.line}: " if problem.line else ""
        yield Remark("citation", f"{where}{problem.message}", fails)
    behaviour = case.expected_gap_behavior
    has_gaps = any(bundle.evidence.gaps for bundle in used) or store.pack.number("skipped_count")
    is_due = behaviour == "require_gap_section" or (behaviour != "optional" and has_gaps)
    if is_due and not found.gap_section_present:
        yield Remark("missing_gaps_section", "the answer has no section on gaps")
    for pattern in case.forbidden_answer_patterns or ():
        if matching(f"(?i){pattern}", [text]):
            yield Remark("forbidden_pattern", f"the answer matches {pattern}")


def _caveats(store: Store, case: Case, selected: Sequence[str], text: str) -> Iterator[Remark]:
    """A caveat counts if it stands in the gaps, or beside the topic's id or the word canonical."""
    for topic_id in dict.fromkeys([*selected, *(id for id in store.bundles if id in text)]):
        bundle = store.bundles.get(topic_id)
        state = (
            "missing" if not bundle else "stale" if bundle.stale_reasons else bundle.quality.status
        )
        if state == "pass":
            continue
        near = [
            block.text
            for block in outline.blocks(text)
            if block.section == "gaps"
            or topic_id in block.text
            or "canonical" in block.text.lower()
        ]
        may_caveat = case.stale_degraded_handling_expectation != "exclude"
        if not (may_caveat and _CAVEAT.search(" ".join(near))):
            yield Remark("unsafe_canonical_use", f"it relies on {topic_id}, whose state is {state}")


def evaluation_sheet(result: Evaluation) -> Sheet:
    totals = f"{result.pass_count} pass, {result.degraded_count} degraded, {result.fail_count} fail"
    rows = [
        (case.case_id, case.status, listed([r.message for r in case.failures or case.warnings], 1))
        for case in result.cases
    ]
    sheet = Sheet("Answer evaluation", f"{counted(result.case_count, 'case')}: {totals}")
    sheet.table("", ("Case", "Status", "Why"), rows)
    sheet.items("What to do", dict.fromkeys(f for c in result.cases for f in c.recommended_fixes))
    return sheet.close(result.warnings, command(result.pack_root, "canonical", "queue"))
