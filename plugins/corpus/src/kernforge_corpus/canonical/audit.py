"""`canonical audit`: grades each bundle's choice of functions against its topic's expectations."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from attrs import frozen

from kernforge.errors import KernforgeError
from kernforge.files import read_text, write_atomic
from kernforge.output import counted, listed
from kernforge.serial import write_json
from kernforge_corpus.answers import lint
from kernforge_corpus.answers.harness import MAX_ANSWER_BYTES, foreign
from kernforge_corpus.canonical.catalog import Topic
from kernforge_corpus.canonical.store import FILES, REPORT_SCHEMA, Bundle, Store
from kernforge_corpus.pack import Pack
from kernforge_corpus.patterns import matching
from kernforge_corpus.records import Result, now
from kernforge_corpus.reports import write_report
from kernforge_corpus.sheets import Sheet
from kernforge_corpus.suggestions import command

PASS_SCORE = 80


@frozen
class Finding:
    """`caps` is the best status that an answer with this finding can have."""

    code: str
    caps: str
    penalty: int
    detail: str
    action: str


@frozen
class Grade:
    topic_id: str
    priority: str
    mode: str
    directory: str
    status: str
    score: int
    selected_function_count: int
    edge_count: int
    gap_count: int
    validation_warning_count: int
    missing_required_functions: tuple[str, ...]
    matched_bonus_functions: tuple[str, ...]
    findings: tuple[Finding, ...]
    recommended_actions: tuple[str, ...]
    answer_sha256: str


@frozen(kw_only=True)
class Audit(Result):
    schema: str = REPORT_SCHEMA
    canonical_root: str
    created_at: str
    topic_count: int
    pass_count: int
    degraded_count: int
    fail_count: int
    topics: tuple[Grade, ...]


def audit(
    pack: Pack, priorities: Sequence[str] = (), own: Mapping[str, Topic] | None = None
) -> Audit:
    """Grades every bundle and saves the reports. The result holds the priorities asked for."""
    store = Store(pack)
    grades = [grade(pack, b, (own or {}).get(b.id) or b.topic) for b in store.bundles.values()]
    for each in grades:
        folder = store.bundles[each.topic_id].folder
        write_json(folder / FILES["quality_json"], each)
        write_atomic(folder / FILES["quality"], _grade_sheet(each).markdown())
    report = _report(store, grades)
    if grades:
        write_report(store.root / "quality-report", report, audit_sheet(report))
    return _report(store, [g for g in grades if not priorities or g.priority in priorities])


def _report(store: Store, grades: Sequence[Grade]) -> Audit:
    counts = Counter(each.status for each in grades)
    return Audit(
        ok=bool(grades) and not counts["fail"],
        pack_root=str(store.pack.root),
        schema_version=REPORT_SCHEMA,
        warnings=store.notes(),
        canonical_root=str(store.root),
        created_at=now(),
        topic_count=len(grades),
        pass_count=counts["pass"],
        degraded_count=counts["degraded"],
        fail_count=counts["fail"],
        topics=tuple(grades),
    )


def grade(pack: Pack, bundle: Bundle, topic: Topic) -> Grade:
    evidence, expect = bundle.evidence, topic.expect
    names = [function.name for function in evidence.functions]
    missing = [pattern for pattern in expect.required if not matching(pattern, names)]
    bonus = sorted({name for pattern in expect.bonus for name in matching(pattern, names)})
    try:
        answer = read_text(bundle.path("answer"), MAX_ANSWER_BYTES)
    except KernforgeError:
        answer = ""
    validation = lint.validate(answer, evidence)
    findings = [
        *_integrity(pack, bundle, topic, validation),
        *_coverage(bundle, topic, missing),
        *_noise(bundle, topic),
    ]
    score = max(0, min(100, 100 + 2 * len(bonus) - sum(each.penalty for each in findings)))
    caps = {each.caps for each in findings} | {"pass" if score >= PASS_SCORE else "degraded"}
    return Grade(
        topic_id=bundle.id,
        priority=bundle.priority,
        mode=bundle.manifest.topic.mode,
        directory=f"{bundle.priority}/{bundle.id}",
        status=next(status for status in ("fail", "degraded", "pass") if status in caps),
        score=score,
        selected_function_count=len(names),
        edge_count=len(evidence.edges),
        gap_count=len(evidence.gaps),
        validation_warning_count=validation.warning_count,
        missing_required_functions=tuple(missing),
        matched_bonus_functions=tuple(bonus),
        findings=tuple(sorted(findings, key=lambda each: -each.penalty)),
        recommended_actions=tuple(dict.fromkeys(each.action for each in findings)),
        answer_sha256=bundle.answer_sha256,
    )


def _integrity(
    pack: Pack, bundle: Bundle, topic: Topic, validation: lint.Validation
) -> Iterator[Finding]:
    rebuild = "Build the topic again, with --force."
    built = [name for kind, name in FILES.items() if not kind.startswith("quality")]
    if absent := [name for name in built if not (bundle.folder / name).is_file()]:
        yield Finding("missing_files", "degraded", 10, f"no {listed(absent)}", rebuild)
    for reason in bundle.stale_reasons:
        yield Finding("stale", "degraded", 15, reason, rebuild)
    for warning in foreign(pack, bundle.evidence):
        yield Finding("foreign_evidence", "fail", 30, warning, rebuild)
    if validation.warning_count > max(0, topic.expect.max_validation_warnings):
        first = validation.warnings[0].message
        detail = f"{counted(validation.warning_count, 'citation warning')}: {first}"
        action = "Mend answer.md: `kernforge corpus answer check` lists the warnings."
        yield Finding("validation_warnings", "fail", 25, detail, action)
    if len(topic.references) < topic.expect.min_references:
        detail = f"only {counted(len(topic.references), 'public reference')}"
        yield Finding("few_references", "degraded", 5, detail, "Add references to the topic.")


def _coverage(bundle: Bundle, topic: Topic, missing: Sequence[str]) -> Iterator[Finding]:
    evidence, expect = bundle.evidence, topic.expect
    widen = "Search the pack for this build's names, and add them to the topic's seeds."
    if not evidence.functions:
        yield Finding("no_evidence", "fail", 100, "the pack has nothing on this topic", widen)
        return
    if missing:
        share = len(missing) / len(expect.required)
        caps, detail = "fail" if share > 1 / 3 else "degraded", f"no match for {listed(missing)}"
        yield Finding("missing_required", caps, round(60 * share), detail, widen)
    if len(evidence.functions) < expect.min_functions:
        detail = f"only {counted(len(evidence.functions), 'function')}"
        yield Finding("few_functions", "degraded", 10, detail, widen)
    if len(evidence.edges) < expect.min_edges:
        detail = f"{counted(len(evidence.edges), 'call')} among its functions"
        action = "Look for calls through pointers in the code, which are not edges."
        yield Finding("weak_edges", "degraded", 10, detail, action)
    seen = {function.phase for function in evidence.functions}
    if empty := [phase for phase in expect.phases if phase not in seen]:
        detail, action = f"no function for {listed(empty)}", "Add phase hints to the ontology."
        yield Finding("missing_phases", "degraded", 5 * len(empty), detail, action)
    if evidence.gaps:
        detail, penalty = counted(len(evidence.gaps), "gap"), min(8, len(evidence.gaps))
        yield Finding("gaps", "pass", penalty, detail, "Read gaps.md before using the answer.")


def _noise(bundle: Bundle, topic: Topic) -> Iterator[Finding]:
    expect, functions = topic.expect, bundle.evidence.functions
    others = [each for each in functions if each.name not in topic.seeds]
    names = [each.name for each in others]
    narrow = "Read candidate-review.md, and narrow the topic's queries."
    if found := [name for pattern in expect.forbidden for name in matching(pattern, names)]:
        yield Finding("forbidden", "fail", 25, f"selects {listed(found)}", narrow)
    odd = {name for pattern in expect.suspicious for name in matching(pattern, names)}
    odd |= {each.name for each in others if set(each.tags) & set(expect.suspicious_tags)}
    if odd:
        yield Finding("suspicious", "pass", 4 * len(odd), f"selects {listed(sorted(odd))}", narrow)
    if topic.tags and functions and not any(set(each.tags) & set(topic.tags) for each in functions):
        detail = f"no function is tagged {' or '.join(topic.tags)}"
        yield Finding("no_preferred_tag", "pass", 3, detail, narrow)


def _grade_sheet(each: Grade) -> Sheet:
    rows = [(f.code, f.caps, -f.penalty, f.detail) for f in each.findings]
    sheet = Sheet(f"Quality: {each.topic_id}", f"Status {each.status}, score {each.score} of 100.")
    sheet.table("Findings", ("Code", "At best", "Points", "Detail"), rows)
    return sheet.items("What to do", each.recommended_actions)


def grades_sheet(title: str, grades: Sequence[Grade], result: Result) -> Sheet:
    counts = Counter(each.status for each in grades)
    totals = ", ".join(f"{counts[status]} {status}" for status in ("pass", "degraded", "fail"))
    rows = [
        (g.priority, g.topic_id, g.status, g.score, g.selected_function_count, _chief(g))
        for g in grades
    ]
    sheet = Sheet(title, f"{counted(len(grades), 'topic')}: {totals}")
    sheet.table("", ("", "Topic", "Status", "Score", "Functions", "Chief finding"), rows)
    return sheet.close(result.warnings, command(result.pack_root, "canonical", "queue"))


def _chief(each: Grade) -> str:
    return next((f.code.replace("_", " ") for f in each.findings if f.caps == each.status), "")


def audit_sheet(report: Audit) -> Sheet:
    return grades_sheet("Canonical answer quality", report.topics, report)
