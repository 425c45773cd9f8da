"""One scan: from a workspace to findings. Nothing here prints or stores them."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import get_args

from attrs import evolve, frozen

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.records import Confidence, Finding, Step
from kernforge_scan import planning
from kernforge_scan.checker import Checker
from kernforge_scan.engine.summaries import Summary
from kernforge_scan.models import Models, effects_of
from kernforge_scan.quoting import as_written
from kernforge_scan.reports import Report
from kernforge_scan.rules import Rule, builtin_rules
from kernforge_scan.scheduler import Scheduler
from kernforge_scan.workflow.model import Stats
from kernforge_scan.workflow.selection import worst_first
from kernforge_scan.workflow.sources import Sources
from kernforge_source.collector import paused_collection
from kernforge_source.loading import load_program, open_cache
from kernforge_source.problems import Problem
from kernforge_source.program import Program

MODELS_FILE = "scan-models.toml"

_LOCK = "lock-imbalance"
_CONFIDENCES = get_args(Confidence)


@frozen
class Analysis:
    """`findings` has every confidence, and mere surface too; the worst come first.

    `reports` has, by finding id, the engine's detail: the guards passed and where each
    triggering value lies in the request. `skipped` says what was not understood, and why.
    """

    findings: tuple[Finding, ...]
    reports: dict[str, Report]
    stats: Stats
    skipped: tuple[Problem, ...]
    files: tuple[str, ...]
    program: Program


def checkers(app: App) -> list[type[Checker]]:
    found: list[type[Checker]] = app.collect("kernforge_scan_checkers")
    return sorted(found, key=lambda checker: not checker.__module__.startswith("kernforge_scan."))


def rules(app: App) -> dict[str, Rule]:
    return builtin_rules() | {rule.slug: rule for each in checkers(app) for rule in each.rules}


def analyze(
    app: App,
    paths: Sequence[Path] = (),
    *,
    defines: Sequence[str] = (),
    include_dirs: Sequence[Path] = (),
    jobs: int = 0,
    use_cache: bool = True,
) -> Analysis:
    """`paths` are absolute and exist. They narrow what is reported, not what is understood."""
    chosen = checkers(app)
    model_files = [
        file
        for file in (app.workspace.state / MODELS_FILE, app.home / MODELS_FILE)
        if file.exists()
    ]
    if model_files:
        Models(model_files, effects_of(chosen))
    cache = open_cache(app, use_cache)
    prefixes = tuple(path.as_posix().rstrip("/") + "/" for path in paths)

    def in_scope(file: str) -> bool:
        return not prefixes or (file + "/").startswith(prefixes)

    with app.executor(jobs) as executor, paused_collection():
        program = load_program(
            app, executor, paths=paths, defines=defines, include_dirs=include_dirs, cache=cache
        )
        files = [file for file in program.lines if in_scope(file)]
        if not files:
            where = ", ".join(map(str, paths)) or app.workspace.root
            raise KernforgeError(f"no C or C++ source was found in {where}")
        own = [number for number, symbol in enumerate(program.symbols) if in_scope(symbol.file)]
        summaries = Scheduler(app, program, cache, chosen, model_files).run(executor, own)
    problems = [each for each in program.problems if in_scope(each.file)]
    problems += _unfinished(program, summaries, own)
    reports = [each for each in _standing(program, summaries) if _touches(each, in_scope)]
    findings = dict(_findings(app, reports))
    analyzed = sum(number in summaries and summaries[number].complete for number in own)
    relative = app.workspace.relative
    return Analysis(
        tuple(worst_first(finding for finding, _ in findings.values())),
        {id: report for id, (_, report) in findings.items()},
        Stats(len(files), sum(program.lines[file] for file in files), len(own), analyzed),
        tuple(each._replace(file=relative(each.file)) for each in sorted(problems)),
        tuple(map(relative, files)),
        program,
    )


def _unfinished(
    program: Program, summaries: dict[int, Summary], own: list[int]
) -> Iterator[Problem]:
    for number in own:
        if number in summaries and not summaries[number].complete:
            symbol = program.symbols[number]
            yield Problem(symbol.file, symbol.line, symbol.name, summaries[number].failure)


def _standing(program: Program, summaries: dict[int, Summary]) -> list[Report]:
    """One report for each bug: the surest, and of those the one with the most values."""
    provided = {
        (planning.driver_of(program, program.symbols[number].file), word)
        for number, summary in summaries.items()
        for word in summary.provides
    }
    best: dict[tuple[object, ...], Report] = {}
    for summary in summaries.values():
        for report in summary.reports:
            driver = planning.driver_of(program, report.file)
            unmet = report.only_if and (driver, report.only_if) not in provided
            if not unmet and (driver, report.unless) not in provided:
                key = _mistake(report)
                best[key] = max(best.get(key, report), report, key=_merit)
    held = {(r.file, r.line) for r in best.values() if r.slug == _LOCK and r.confidence != "low"}
    standing = (report for report in best.values() if not _repeats_a_callee(report, held))
    return sorted(standing, key=lambda each: (each.file, each.line, each.slug, each.subject))


def _mistake(report: Report) -> tuple[object, ...]:
    if report.cause:
        return report.file, report.slug, report.cause
    # A subject of several words tells apart, say, a read and a write on one line.
    return report.file, report.line, report.slug, report.subject if " " in report.subject else ""


def _repeats_a_callee(report: Report, held: set[tuple[str, int]]) -> bool:
    """A lock that a function forgets is still held in each of its callers."""
    inner = (step for step in report.trace if step.function != report.function)
    return report.slug == _LOCK and any((step.file, step.line) in held for step in inner)


def _merit(report: Report) -> tuple[int, bool, int]:
    from_request = any(each.source == "code" for each in report.inputs)
    return _CONFIDENCES.index(report.confidence), from_request, -len(report.trace)


def _touches(report: Report, in_scope: Callable[[str], bool]) -> bool:
    """Whether the bug is in scope, or the untrusted value or resource that it is about is."""
    return in_scope(report.file) or any(
        in_scope(step.file) for step in report.trace if not step.note.startswith("calls ")
    )


def _findings(app: App, reports: list[Report]) -> Iterator[tuple[str, tuple[Finding, Report]]]:
    known, relative = rules(app), app.workspace.relative
    seen: Counter[tuple[str, ...]] = Counter()
    sources = Sources(app.workspace.root)

    def shown(step: Step) -> Step:
        file = relative(step.file)
        return evolve(step, file=file, note=as_written(step.note, sources.around(file, step.line)))

    for report in reports:
        if report.slug not in known:
            raise KernforgeError(
                f"a checker reported {report.slug!r}, which is not among its rules"
            )
        rule, file = known[report.slug], relative(report.file)
        # No line number goes into the id, so that it survives edits elsewhere in the file.
        identity = (report.slug, file, report.function, "".join(report.subject.split()))
        seen[identity] += 1
        id = "sc-" + hashlib.sha256(ascii((identity, seen[identity])).encode()).hexdigest()[:16]
        finding = Finding(
            id,
            report.slug,
            report.bug_class or rule.bug_class,
            "low" if report.bug_class == "surface" else rule.severity,
            report.confidence,
            file,
            report.line,
            report.function,
            as_written(report.message, sources.around(file, report.line)),
            tuple(map(shown, report.trace)),
            {each.name: each.value for each in report.inputs},
            rule.cwe,
            rule.fix,
        )
        yield id, (finding, report)
