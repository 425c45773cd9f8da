"""`corpus plan` and `corpus answer`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from kernforge.files import write_atomic
from kernforge.output import emit, format_option, plain
from kernforge_corpus.answers.requests import PlanRequest
from kernforge_corpus.options import pack_option
from kernforge_corpus.reports import deliver, output_option, output_path

if TYPE_CHECKING:
    from kernforge.app import App


@click.command()
@click.argument("question", nargs=-1, required=True)
@pack_option
@click.option("--max-topics", default=5, help="The most canonical answers to suggest.")
@click.option("--allow-degraded", is_flag=True, help="Also select degraded answers.")
@output_option
@format_option("markdown")
@click.pass_obj
def plan(
    app: App, /, question: tuple[str, ...], output: str, output_format: str, **options: Any
) -> None:
    """Plan the look-ups that answer a question, in English or Korean."""
    from kernforge_corpus.answers import planner

    result = planner.plan(app, PlanRequest(question=" ".join(question), **options))
    path = output_path(app, output, result.pack_root)
    deliver(result, planner.plan_sheet(result), output_format, path)


@click.group("answer")
def group() -> None:
    """Write a prompt from evidence, and check answers against it."""


@group.command()
@click.argument("question", nargs=-1, required=True)
@click.option(
    "--evidence",
    required=True,
    metavar="SOURCE",
    help="An evidence pack: a file, a saved topic or a canonical topic.",
)
@pack_option
@click.option("--atlas-page", "pages", multiple=True, metavar="PAGE", help="Add it as context.")
@click.option("--max-chars", default=40_000, show_default=True, help="The prompt's greatest size.")
@click.option("--output", "-o", metavar="FILE", help="Save the prompt instead of printing it.")
@format_option()
@click.pass_obj
def prompt(
    app: App,
    question: tuple[str, ...],
    evidence: str,
    pack_root: str,
    pages: tuple[str, ...],
    max_chars: int,
    output: str,
    output_format: str,
) -> None:
    """Write a bounded prompt that asks a model to answer from the evidence alone."""
    from kernforge_corpus.answers import harness
    from kernforge_corpus.pack import open_pack

    pack = open_pack(app, pack_root)
    result = harness.prompt(app, pack, evidence, " ".join(question), pages, max_chars)
    if path := output_path(app, output, result.pack_root):
        write_atomic(path, result.prompt)
    for warning in result.warnings:
        click.echo(f"warning: {plain(warning)}", err=True)
    emit(
        result, output_format, lambda made: plain(f"Wrote {path}" if path else made.prompt.rstrip())
    )


@group.command()
@click.argument("answer")
@click.option(
    "--evidence",
    default="",
    metavar="SOURCE",
    help="An evidence pack, as for prompt. By default, the whole pack.",
)
@pack_option
@click.option("--strict", is_flag=True, help="Exit with 1 if there is a warning.")
@output_option
@format_option("markdown")
@click.pass_obj
def check(
    app: App,
    answer: str,
    evidence: str,
    pack_root: str,
    strict: bool,
    output: str,
    output_format: str,
) -> None:
    """Check a Markdown answer's addresses, names, files, calls and gaps."""
    from kernforge_corpus.answers import harness
    from kernforge_corpus.pack import open_pack

    result = harness.check(app, open_pack(app, pack_root), app.workspace.resolve(answer), evidence)
    path = output_path(app, output, result.pack_root)
    deliver(result, harness.checked_sheet(result), output_format, path)
    click.get_current_context().exit(strict and not result.validation.passed)


@group.command("eval")
@pack_option
@click.option("--cases", metavar="FILE", help="Your own cases, in place of the built-in ones.")
@click.option("--case", "only", multiple=True, metavar="ID", help="Run only this case.")
@click.option("--plans-dir", metavar="DIR", help="Plans made elsewhere, as ID.json.")
@click.option("--answers-dir", metavar="DIR", help="Answers to check, as ID.md.")
@output_option
@format_option("markdown")
@click.pass_obj
def evaluate(
    app: App,
    pack_root: str,
    cases: str,
    only: tuple[str, ...],
    plans_dir: str,
    answers_dir: str,
    output: str,
    output_format: str,
) -> None:
    """Run the regression cases for routing, citations and caveats."""
    from kernforge_corpus.answers import evaluation
    from kernforge_corpus.answers.cases import CASES, read_cases
    from kernforge_corpus.pack import open_pack

    file, plans, answers = (
        app.workspace.resolve(p) if p else None for p in (cases, plans_dir, answers_dir)
    )
    chosen = read_cases(file or CASES, only)
    result = evaluation.evaluate(app, open_pack(app, pack_root), chosen, plans, answers)
    path = output_path(app, output, result.pack_root)
    deliver(result, evaluation.evaluation_sheet(result), output_format, path)
    click.get_current_context().exit(not result.ok)
