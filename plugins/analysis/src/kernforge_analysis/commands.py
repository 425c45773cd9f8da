"""The commands: thin adapters that import the work only when they run."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kernforge import output
from kernforge.app import App
from kernforge.dashboard import open_for_reader
from kernforge_analysis.requests import MODES, AnalyzeRequest

if TYPE_CHECKING:
    from kernforge_analysis.analyze import AnalyzeResult
    from kernforge_analysis.model import ModelRun
    from kernforge_analysis.saved import RefreshResult


def _run_options(command: output.Command) -> output.Command:
    for option in (
        output.format_option(),
        click.option(
            "--no-model",
            "with_model",
            flag_value=False,
            default=True,
            help="Send nothing to a model, even if one is set.",
        ),
        click.option(
            "--no-cache", "cached", flag_value=False, default=True, help="Read every file again."
        ),
        click.option(
            "-j", "--jobs", type=click.IntRange(0), default=0, metavar="N", help="Worker processes."
        ),
        click.option(
            "--limit",
            type=click.IntRange(0),
            default=10,
            metavar="N",
            help="Rows to print of each table; 0 for all.",
        ),
        click.option(
            "--all", "everything", is_flag=True, help="Take in generated and vendored code."
        ),
        click.option("--path", default="", metavar="DIR", help="Analyse only this folder."),
    ):
        command = option(command)
    return command


@click.command("analyze-project")
@click.argument("goal", nargs=-1)
@click.option(
    "--mode",
    type=click.Choice(MODES, case_sensitive=False),
    default="map",
    help="The question to answer; map by default.",
)
@click.option(
    "--symbol",
    "symbols",
    multiple=True,
    metavar="NAME",
    help="trace: chains to and from it. impact: it changed.",
)
@click.option("--to", "targets", multiple=True, metavar="NAME", help="trace: chains to it.")
@click.option("--from", "sources", multiple=True, metavar="NAME", help="trace: chains from it.")
@click.option("--file", "files", multiple=True, metavar="FILE", help="impact: this file changed.")
@click.option(
    "--range",
    default="",
    metavar="A..B",
    help="impact: these commits; by default, what is uncommitted.",
)
@click.option("--docs", is_flag=True, hidden=True, expose_value=False)
@_run_options
@click.pass_obj
def analyze_project(app: App, /, goal: tuple[str, ...], **options: Any) -> None:
    """Map a project: its parts, where untrusted input enters and what to test first."""
    _analyze(app, goal=" ".join(goal), **options)


@click.command("analyze-performance")
@click.argument("focus", nargs=-1)
@_run_options
@click.pass_obj
def analyze_performance(app: App, /, focus: tuple[str, ...], **options: Any) -> None:
    """Find costly calls on hot paths, under locks, at raised IRQL and at start-up."""
    _analyze(app, mode="performance", goal=" ".join(focus), **options)


@click.command("analyze-dashboard")
@output.format_option()
@click.pass_obj
def analyze_dashboard(app: App, output_format: str) -> None:
    """Write the last analysis as one offline page and, at a terminal, open it."""
    from kernforge_analysis.saved import refresh

    result = refresh(app)
    path = result.artifacts["dashboard"]
    output.emit(result, output_format, lambda _: _refresh_text(result, path))
    open_for_reader(Path(path), output_format)


@click.command("docs-refresh")
@output.format_option()
@click.pass_obj
def docs_refresh(app: App, output_format: str) -> None:
    """Write the last analysis's documents again, marking what has gone stale."""
    from kernforge_analysis.saved import refresh

    result = refresh(app)
    paths = "\n      ".join(app.workspace.relative(path) for path in result.artifacts.values())
    output.emit(result, output_format, lambda _: _refresh_text(result, paths))


def _analyze(app: App, output_format: str, limit: int, **request: Any) -> None:
    from kernforge_analysis.analyze import analyze_project

    result = analyze_project(app, AnalyzeRequest(**request))
    output.emit(result, output_format, lambda _: _analysis_text(app, result, limit))


def _block(title: str, lines: list[str]) -> str:
    return "\n".join(
        [click.style(title, bold=True), *(f"  {output.plain(line)}" for line in lines)]
    )


def _analysis_text(app: App, result: AnalyzeResult, limit: int) -> str:
    from kernforge_analysis.reports.terminal import section_text

    about = [
        result.goal,
        f"Run {result.id}" + (f", on the map {result.baseline_map}" if result.baseline_map else ""),
    ]
    if result.previous:
        kinds = Counter((change.what, change.how) for change in result.changes)
        listed = ", ".join(f"{output.counted(n, what)} {how}" for (what, how), n in kinds.items())
        about.append(f"Since the last run: {listed or 'no change'}")
    about.append(
        f"{output.counted(result.claims_checked, 'claim')} checked against the source, "
        f"{result.unsupported_claims:,} unsupported"
    )
    about += _model_lines(result.model) if result.model else []
    main = ("final_report", "fuzz_targets", "dashboard")
    paths = [app.workspace.relative(result.artifacts[name]) for name in main]
    blocks = [
        _block(
            output.plain(f"{result.mode.title()} of {result.path or app.workspace.root.name}"),
            about,
        ),
        *(section_text(each, 0 if each.title == "Overview" else limit) for each in result.sections),
        _left_out(result),
        _block(
            "Analysis artifacts:",
            [*paths, f"and {len(result.artifacts) - len(main)} more beside them"],
        ),
        _block("Analysis handoff:", list(result.next)),
    ]
    return "\n\n".join(filter(None, blocks))


def _model_lines(run: ModelRun) -> list[str]:
    from kernforge_analysis.reports.sections import model_summary

    return [model_summary(run), *(f"Failed: {problem}" for problem in run.problems[:3])]


def _left_out(result: AnalyzeResult) -> str:
    from kernforge_analysis.wording import FOREIGN, some

    usual = [path for path, why in result.skipped.items() if why in FOREIGN]
    lines = [f"{path}: {why}" for path, why in result.skipped.items() if why not in FOREIGN]
    if len(lines) > 20:
        lines[20:] = [f"and {len(lines) - 20:,} more, listed in OPERATIONS.md"]
    if usual:
        lines.append(f"generated or vendored (--all takes them in): {some(usual, 4)}")
    return _block("Left out", lines) if lines else ""


def _refresh_text(result: RefreshResult, written: str) -> str:
    from kernforge_analysis.wording import some

    stale = [f"Stale: {some(result.stale)} changed after {result.id}"] if result.stale else []
    return output.plain("\n".join([f"Wrote {written}", *stale, f"Next: {result.next[0]}"]))
