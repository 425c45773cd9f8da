"""Entry point."""

from __future__ import annotations

import click

from kernforge import hookimpl
from kernforge.app import App
from kernforge.contracts import Tool, deferred
from kernforge.files import read_standard_input, read_text
from kernforge.output import echo, emit, format_option
from kernforge.settings import Section
from kernforge_root_cause import reports
from kernforge_root_cause.requests import (
    ISSUES_FILE,
    MAX_SYMPTOM,
    PACK_FILE,
    FindRequest,
    MatchRequest,
    RootCauseSettings,
    SearchRequest,
)

Many = tuple[str, ...]

_packs = click.option(
    "--pattern-pack", "packs", multiple=True, metavar="PATH", help="Another pack, or a folder."
)
_types = click.option("--type", "types", multiple=True, metavar="TYPE", help="A project type.")


@click.command("find-root-cause")
@click.argument("symptom", nargs=-1)
@click.option(
    "--file", "files", multiple=True, metavar="FILE", help="A log or debugger output; - for stdin."
)
@click.option("--path", "paths", multiple=True, metavar="DIR", help="Search only this source.")
@click.option("--since", default="", metavar="REV", help="A git revision that still worked.")
@_packs
@click.option("--limit", default=5, show_default=True, help="How many causes to give.")
@click.option("--no-model", is_flag=True, help="Send nothing to a model, even if one is set.")
@format_option()
@click.pass_obj
def find(
    app: App,
    symptom: Many,
    files: Many,
    paths: Many,
    since: str,
    packs: Many,
    limit: int,
    no_model: bool,
    output_format: str,
) -> None:
    """Rank the likely causes of a SYMPTOM, in English or Korean.

    \b
    Say where, when, what you expected and what happened:
      kernforge find-root-cause "My Win32 service hangs in stop pending after sc stop"
      kernforge find-root-cause "After a kick, invites go past the party size limit"
      kernforge find-root-cause "BSOD on unload" --file analyze.txt
    """
    from kernforge_root_cause.find import find_root_cause

    if not symptom and not files and output_format == "text":
        echo(click.get_current_context().get_help())
        return
    text = "\n".join([" ".join(symptom), *(_read(app, name) for name in files)])
    emit(
        find_root_cause(app, FindRequest(text, packs, paths, limit, since, not no_model)),
        output_format,
        reports.causes,
    )


def _read(app: App, name: str) -> str:
    if name != "-":
        return read_text(app.workspace.resolve(name), MAX_SYMPTOM)
    return read_standard_input(MAX_SYMPTOM)


@click.group("root-cause-patterns")
def group() -> None:
    """List, match, collect and check the patterns that guide find-root-cause."""


@group.command("list")
@_types
@_packs
@format_option()
@click.pass_obj
def list_(app: App, types: Many, packs: Many, output_format: str) -> None:
    """List the built-in patterns and the workspace's."""
    from kernforge_root_cause.catalogue import list_patterns

    emit(list_patterns(app, types, packs), output_format, reports.listing)


@group.command()
@click.argument("symptom", nargs=-1, required=True)
@_types
@_packs
@format_option()
@click.pass_obj
def match(app: App, symptom: Many, types: Many, packs: Many, output_format: str) -> None:
    """Show the patterns that fit a SYMPTOM in this kind of project."""
    from kernforge_root_cause.catalogue import match_patterns

    request = MatchRequest(" ".join(symptom), types, packs)
    emit(match_patterns(app, request), output_format, reports.matches)


@group.command("github-search")
@click.argument("words", nargs=-1)
@_types
@click.option("--limit", default=20, show_default=True, help="How many issues to save.")
@click.option(
    "-o", "--output", "--out", "out", default="", metavar="FILE", help=f"By default {ISSUES_FILE}."
)
@click.option(
    "--max-wait",
    type=click.IntRange(0),
    default=120,
    show_default=True,
    metavar="N",
    help="Seconds to spend on rate limits.",
)
@format_option()
@click.pass_obj
def github_search(
    app: App, words: Many, types: Many, limit: int, out: str, max_wait: int, output_format: str
) -> None:
    """Save closed GitHub issues that match WORDS. Uses GITHUB_TOKEN if it is set."""
    from kernforge_root_cause.github import search

    request = SearchRequest(words, types, limit, out, max_wait)
    emit(search(app, request), output_format, reports.collected)


@group.command()
@click.option("--in", "source", default="", metavar="FILE", help=f"By default {ISSUES_FILE}.")
@click.option(
    "-o", "--output", "--out", "out", default="", metavar="FILE", help=f"By default {PACK_FILE}."
)
@_types
@format_option()
@click.pass_obj
def normalize(app: App, source: str, out: str, types: Many, output_format: str) -> None:
    """Add saved issues to a pack, as provisional patterns."""
    from kernforge_root_cause import issues

    emit(issues.normalize(app, source, out, types), output_format, reports.normalized)


@group.command()
@click.option("--in", "packs", multiple=True, metavar="PATH", help="By default every loaded pack.")
@format_option()
@click.pass_obj
def validate(app: App, packs: Many, output_format: str) -> None:
    """Report errors and weak spots in packs. Exits 1 on an error."""
    from kernforge_root_cause import catalogue

    result = catalogue.validate(app, packs)
    emit(result, output_format, reports.validation)
    click.get_current_context().exit(0 if result.valid else 1)


@hookimpl
def kernforge_commands() -> list[click.Command]:
    return [find, group]


@hookimpl
def kernforge_settings() -> list[Section]:
    return [Section("root_cause", RootCauseSettings)]


@hookimpl
def kernforge_tools() -> list[Tool]:
    return [
        Tool(
            "find_root_cause",
            "Rank the functions most likely to cause a symptom, log, bugcheck or stack trace,"
            " each with its chain in the source, a probe and what would disprove it.",
            FindRequest,
            deferred("kernforge_root_cause.find", "find_root_cause"),
            read_only=True,
        ),
        Tool(
            "root_cause_patterns_match",
            "List the recurring kinds of bug that fit a symptom, with their usual causes.",
            MatchRequest,
            deferred("kernforge_root_cause.catalogue", "match_patterns"),
            read_only=True,
        ),
    ]
