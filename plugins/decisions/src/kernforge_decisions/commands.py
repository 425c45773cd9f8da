"""`kernforge decision`. Imported on every run, so each command imports what it needs."""

from __future__ import annotations

import functools
import sys
from typing import Any

import click

from kernforge.app import App
from kernforge.errors import KernforgeError
from kernforge.output import echo, emit, format_option, plain
from kernforge.terminal import open_in_browser
from kernforge_decisions.inputs import filter_options, read_input
from kernforge_decisions.transfer_commands import export, import_

TEXT_ROWS = 20

_id_argument = click.argument("name", metavar="ID")
_expect_option = click.option(
    "--revision", type=click.IntRange(1), metavar="N", help="Refuse if it is no longer at this one."
)
_limit_option = click.option(
    "--limit",
    type=click.IntRange(0),
    metavar="N",
    help=f"How many to list; 0 is all. By default {TEXT_ROWS} as text, and all as JSON.",
)


@click.group("decision", invoke_without_command=True, commands=[export, import_])
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default a free one.")
@click.option("--no-open", is_flag=True, help="Print the dashboard's address; start no browser.")
@format_option()
@click.pass_context
def group(ctx: click.Context, port: int, no_open: bool, output_format: str) -> None:
    """Keep why you chose one implementation over the others.

    With no command, opens the dashboard. An ID may be shortened, or be `latest`.
    """
    if ctx.invoked_subcommand:
        return
    from kernforge_decisions.web import server

    def announce(url: str) -> None:
        text = f"The decision journal is at {url}\nThat address is its key. Ctrl+C stops it."
        emit({"url": url}, output_format, lambda _: text)
        if not no_open and sys.stdout.isatty():
            open_in_browser(url)

    server.serve(ctx.obj, port, announce)


@group.command()
@click.argument("file", required=False)
@format_option()
@click.pass_obj
def record(app: App, file: str | None, output_format: str) -> None:
    """Answer the pending checkpoint, or record a decision.

    Asks at the terminal, or reads JSON from FILE (- for standard input):

    \b
    {"problem": "…", "decision_kind": "locking", "domains": ["minifilter"],
     "options": [{"id": "a", "label": "…", "recommended": true}, {"id": "b", "label": "…"}],
     "selected_option_id": "b", "selection_reason_raw": "…",
     "rejected_reasons": [{"option_id": "a", "reason": "…"}]}

    For Other, give "custom_selection" in place of "selected_option_id". Without "problem" and
    "options", it answers the pending checkpoint.
    """
    from kernforge_decisions import interview, model, records, reports

    result = (
        records.record(app, model.parse(read_input(app, file))) if file else interview.record(app)
    )
    reports.emit(result, output_format, functools.partial(reports.saved, "Recorded"))


@group.command()
@format_option()
@click.pass_obj
def dismiss(app: App, output_format: str) -> None:
    """Drop the pending checkpoint without answering it."""
    from kernforge_decisions import checkpoints

    text = "Dismissed the checkpoint. Nothing was recorded.\nNext: kernforge decision list"
    emit({"id": checkpoints.dismiss(app)}, output_format, lambda _: text)


@group.command("list")
@filter_options
@_limit_option
@format_option()
@click.pass_obj
def list_(app: App, /, limit: int | None, output_format: str, **filters: Any) -> None:
    """List decisions, newest first."""
    _list(app, filters, limit, output_format)


@group.command("search")
@click.argument("words", nargs=-1, required=True)
@filter_options
@_limit_option
@format_option()
@click.pass_obj
def search_(
    app: App, /, words: tuple[str, ...], limit: int | None, output_format: str, **filters: Any
) -> None:
    """Find the decisions that hold all of these words."""
    _list(app, {"query": " ".join(words), **filters}, limit, output_format)


def _list(app: App, given: dict[str, Any], limit: int | None, output_format: str) -> None:
    from msgspec import Raw

    from kernforge_decisions import checkpoints, reports, search
    from kernforge_decisions.requests import Filters

    filters = Filters(**given)
    if limit is None:
        limit = 0 if output_format == "json" else TEXT_ROWS
    found = search.find(app, filters, limit)
    searched = any((filters.query, filters.project, filters.domain, filters.kind, filters.tag))
    text = functools.partial(reports.listing, projects=filters.all_projects, searched=searched)
    document = {
        "decisions": [Raw(entry.record) for entry in found.entries],
        "total": found.total,
        "pending": checkpoints.pending_id(app),
        "damaged": found.damaged,
    }
    reports.emit(document, output_format, lambda _: text(found))
    reports.warn(found.damaged)
    if reason := checkpoints.blocker(app):
        echo(plain(f"note: {reason}"), err=True)


@group.command()
@_id_argument
@click.option("--revision", type=click.IntRange(1), metavar="N", help="Show this earlier one.")
@format_option()
@click.pass_obj
def show(app: App, name: str, revision: int | None, output_format: str) -> None:
    """Show a decision and its reasons."""
    from kernforge_decisions import records, reports

    shown = records.revision(app, name, revision) if revision else records.get(app, name)
    reports.emit(shown, output_format, reports.decision)


@group.command()
@_id_argument
@click.option("--choose", metavar="OPTION", help="Another option, by number, id or label.")
@click.option("--other", metavar="TEXT", help="A choice that is not among the options.")
@click.option("--reason", metavar="TEXT", help="Why it was chosen.")
@click.option("--reject", multiple=True, metavar="OPTION=TEXT", help="Why an option was not.")
@click.option("--problem", metavar="TEXT", help="Reword the problem.")
@click.option("--kind", help="The kind of question.")
@click.option("--risk", help="The level of risk.")
@click.option("--alias", help="The project's name in this record.")
@click.option("--domain", "domains", multiple=True, help="Replaces the domains; '' clears them.")
@click.option("--tag", "tags", multiple=True, help="Replaces the tags; '' clears them.")
@_expect_option
@format_option()
@click.pass_obj
def correct(
    app: App,
    /,
    name: str,
    reject: tuple[str, ...],
    revision: int | None,
    output_format: str,
    **fields: Any,
) -> None:
    """Save a new revision. With no option, asks at the terminal."""
    from kernforge_decisions import interview, records, reports
    from kernforge_decisions.requests import Answer

    if not all("=" in each for each in reject):
        raise KernforgeError("--reject takes OPTION=TEXT, such as 2='too slow'")
    for plural in ("domains", "tags"):
        fields[plural] = tuple(filter(None, fields[plural])) if fields[plural] else None
    answer = Answer(rejected=dict(each.split("=", 1) for each in reject), **fields)
    if answer == Answer():
        result = interview.correct(app, name, revision)
    else:
        result = records.correct(app, name, answer, revision)
    reports.emit(result, output_format, functools.partial(reports.saved, "Saved"))


@group.command()
@_id_argument
@format_option()
@click.pass_obj
def history(app: App, name: str, output_format: str) -> None:
    """Show what each revision changed."""
    from kernforge_decisions import records, reports

    found = records.history(app, name)
    reports.emit(found, output_format, reports.history)
    reports.warn(found.damaged)


@group.command()
@_id_argument
@_expect_option
@format_option()
@click.pass_obj
def delete(app: App, name: str, revision: int | None, output_format: str) -> None:
    """Hide a decision. It can be restored."""
    from kernforge_decisions import records, reports

    result = records.delete(app, name, revision)
    reports.emit(result, output_format, functools.partial(reports.saved, "Deleted"))


@group.command()
@_id_argument
@_expect_option
@format_option()
@click.pass_obj
def restore(app: App, name: str, revision: int | None, output_format: str) -> None:
    """Bring back a deleted decision."""
    from kernforge_decisions import records, reports

    result = records.restore(app, name, revision)
    reports.emit(result, output_format, functools.partial(reports.saved, "Restored"))


@group.command("profile")
@click.argument("rule", required=False)
@click.option("--all", "all_projects", is_flag=True, help="Include other projects' rules.")
@click.option("--rebuild", is_flag=True, help="Also save the rules to profiles/preferences.json.")
@click.option("--enable/--disable", "enabled", default=None, help="Whether RULE is offered.")
@click.option("--pin/--unpin", "pinned", default=None, help="Whether RULE comes first.")
@click.option("--note", metavar="TEXT", help="Your note on RULE.")
@format_option()
@click.pass_obj
def profile_(
    app: App,
    /,
    rule: str | None,
    all_projects: bool,
    rebuild: bool,
    output_format: str,
    **settings: Any,
) -> None:
    """Show what you usually choose, or override a RULE."""
    from kernforge_decisions import profile, reports

    if any(value is not None for value in settings.values()):
        if rule is None:
            raise KernforgeError(
                "name the rule to override: `kernforge decision profile` lists them"
            )
        profile.override(app, rule, **settings)
    built = profile.build(app, all_projects=all_projects or bool(rule), save=rebuild)
    reports.emit(profile.only(built, rule) if rule else built, output_format, reports.profile)
    reports.warn(built.damaged)
