"""The scan engine's findings about a target, each with the way to it and what flips it."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from kernforge.records import SEVERITIES, Finding
from kernforge_fuzz.calls import call_graph
from kernforge_fuzz.model import Predicate, Scenario
from kernforge_fuzz.targets import Target
from kernforge_scan.analysis import Analysis
from kernforge_scan.reports import Guard, Report
from kernforge_source import ir

_CONFIDENCE_POINTS = {"low": 0, "medium": 12, "high": 20}
_MAX_BLOCKS_AHEAD = 4


def predict(
    target: Target, analysis: Analysis, relative: Callable[[str], str]
) -> Iterator[tuple[Scenario, Report]]:
    """Findings in the target, in what it calls, or whose path goes through it."""
    symbols = (target.program.symbols[number] for number in target.below)
    inside = {(relative(symbol.file), symbol.name) for symbol in symbols}
    itself = (relative(target.symbol.file), target.symbol.name)
    for finding in analysis.findings:
        passes = any((step.file, step.function) == itself for step in finding.trace)
        if finding.bug_class != "surface" and (
            passes or (finding.file, finding.function) in inside
        ):
            report = analysis.reports[finding.id]
            yield _scenario(target, finding, report, relative), report


def _scenario(
    target: Target, finding: Finding, report: Report, relative: Callable[[str], str]
) -> Scenario:
    predicates = tuple(
        Predicate(
            guard.condition if guard.holds else f"!({guard.condition})",
            relative(guard.file),
            guard.line,
            guard.function,
            _other_side(target, guard),
        )
        for guard in report.guards
    )
    delta = f"No test stands before line {finding.line}."
    if last := next((each for each in reversed(predicates) if each.otherwise), None):
        delta = (
            f"With {last.text} (line {last.line}) the path goes on to line {finding.line}; "
            f"otherwise it {last.otherwise}."
        )
    elif predicates:
        delta = f"With {predicates[-1].text} the path goes on to line {finding.line}."
    chain = [target.program.symbols[number].name for number in target.chain]
    return Scenario(
        finding.id,
        finding.slug,
        finding.bug_class,
        finding.severity,
        20 + 20 * SEVERITIES.index(finding.severity) + _CONFIDENCE_POINTS[finding.confidence],
        finding.file,
        finding.line,
        finding.function,
        finding.message,
        predicates,
        finding.counterexample,
        delta,
        (*chain, *_way_down(target, finding.function)),
        finding.trace,
        finding.fix,
    )


def _way_down(target: Target, name: str) -> list[str]:
    paths: dict[int, list[str]] = {target.number: []}
    order = [target.number]
    for current in order:
        if target.program.symbols[current].name == name:
            return paths[current]
        for callee in call_graph(target.program).callees[current]:
            if callee not in paths:
                paths[callee] = [*paths[current], target.program.symbols[callee].name]
                order.append(callee)
    return []


def _other_side(target: Target, guard: Guard) -> str:
    """The first thing that happens on the side of a guard that the path did not take."""
    for function in target.functions.values():
        for block in function.blocks if function.name == guard.function else ():
            end = block.terminator
            if isinstance(end, ir.Branch) and (end.line, end.text) == (guard.line, guard.condition):
                return _first_effect(function, end.no if guard.holds else end.yes)
    return ""


def _first_effect(function: ir.Function, number: int) -> str:
    for _ in range(_MAX_BLOCKS_AHEAD):
        block = function.blocks[number]
        for step in block.instructions:
            if isinstance(step, ir.Call) and "Print" not in step.name:
                return f"calls {step.name} (line {step.line})"
            if isinstance(step, ir.Assign) and function.variables[step.slot].name:
                value = f" to {step.value & 0xFFFFFFFF:#x}" if isinstance(step.value, int) else ""
                return f"sets {function.variables[step.slot].name}{value} (line {step.line})"
        if not isinstance(end := block.terminator, ir.Jump):
            return f"{'returns' if isinstance(end, ir.Return) else 'goes on'} at line {end.line}"
        number = end.target
    return ""
