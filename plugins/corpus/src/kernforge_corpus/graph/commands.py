"""`corpus graph`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from kernforge.output import Command, counted, format_option, listed
from kernforge_corpus.canonical.commands import priority_option
from kernforge_corpus.graph import requests
from kernforge_corpus.options import limit_option, pack_option
from kernforge_corpus.records import ANY_SIZE
from kernforge_corpus.reports import deliver, output_option, output_path
from kernforge_corpus.sheets import Sheet
from kernforge_corpus.suggestions import command

if TYPE_CHECKING:
    from kernforge.app import App
    from kernforge_corpus.graph.views import SharedFunction


def _scope(function: Command) -> Command:
    atlas = click.option("--include-atlas", is_flag=True, help="Add saved atlas pages.")
    saved = click.option("--include-lifecycle", is_flag=True, help="Add saved evidence packs.")
    return pack_option(atlas(saved(format_option("markdown")(click.pass_obj(function)))))


@click.group("graph")
def group() -> None:
    """Explore how topics connect through the functions that they cite."""


@group.command()
@priority_option
@click.option("--max-functions-per-topic", "functions", default=32, help="At most 200.")
@click.option("--max-edges", "calls", default=5000, show_default=True, help="The most calls.")
@output_option
@_scope
def export(
    app: App,
    /,
    priority: str,
    functions: int,
    calls: int,
    output: str,
    output_format: str,
    **scope: Any,
) -> None:
    """List the graph's topics and bridge functions. As JSON, give every node and edge."""
    from kernforge_corpus.graph import views

    result = views.export(app, requests.Scope(**scope), priority, functions, calls)
    summary = result.summary
    size = f"{counted(len(result.nodes), 'node')} and {counted(len(result.edges), 'edge')}"
    rows = [(t.topic_id, t.source, t.status, t.function_count) for t in summary.topics]
    sheet = Sheet("Knowledge graph", size).table("", ("Topic", "From", "Audit", "Functions"), rows)
    _shared_table(sheet, "Shared most, as hints", summary.shared_functions[:15])
    topic = command(result.pack_root, "graph", "topic", rows[0][0]) if rows else ""
    path = output_path(app, output, result.pack_root)
    deliver(result, sheet.close(result.warnings, topic), output_format, path)


@group.command()
@click.argument("topic_id", metavar="TOPIC")
@click.option("--max-nodes", default=3000, help="The most nodes.")
@click.option("--max-edges", default=5000, help="The most edges.")
@_scope
def topic(app: App, /, output_format: str, **options: Any) -> None:
    """Show a topic's functions, and which other topics have them."""
    from kernforge_corpus.graph import views

    result = views.topic_graph(app, requests.TopicRequest(max_chars=ANY_SIZE, **options))
    own = f"topic:{result.topic_id}"
    selections = [e for e in result.edges if e.type == "topic_selects_function" and e.source != own]
    rows = [
        (
            node.properties["ea"],
            node.label,
            listed([e.source.removeprefix("topic:") for e in selections if e.target == node.id], 2),
        )
        for node in result.nodes
        if node.type == "function"
    ]
    sheet = Sheet(
        result.topic_id,
        f"{counted(result.node_count, 'node')} and {counted(result.edge_count, 'edge')}",
    )
    sheet.table("", ("Address", "Function", "Also in"), rows)
    roles = command(result.pack_root, "graph", "roles", rows[0][0]) if rows else ""
    deliver(result, sheet.close(result.warnings, roles), output_format)


@group.command()
@click.argument("ea_or_name", metavar="FUNCTION")
@click.option("--max-topics", default=200, help="The most topics.")
@_scope
def roles(app: App, /, output_format: str, **options: Any) -> None:
    """Show the topics that cite a function, and as what."""
    from kernforge_corpus.graph import views

    result = views.function_roles(app, requests.RolesRequest(**options))
    rows = [(role.topic_id, role.source, role.phase, role.role) for role in result.roles]
    sheet = Sheet(f"{result.name} at {result.ea}: {counted(result.role_count, 'role')}")
    sheet.table("", ("Topic", "From", "Phase", "Role"), rows)
    sheet.close(result.warnings, command(result.pack_root, "show", result.ea))
    deliver(result, sheet, output_format)


@group.command()
@click.argument("source_topic", metavar="FROM")
@click.argument("target_topic", metavar="TO")
@click.option("--max-paths", default=5, help="The most paths.")
@_scope
def path(app: App, /, output_format: str, **options: Any) -> None:
    """Show what joins two topics, shortest first."""
    from kernforge_corpus.graph import views

    result = views.topic_paths(app, requests.PathsRequest(**options))
    lines = [" - ".join(stop.label for stop in each.nodes) for each in result.paths]
    sheet = Sheet(f"{result.source_topic} to {result.target_topic}: {counted(len(lines), 'path')}")
    first = [stop.label for each in result.paths for stop in each.nodes if stop.type == "function"]
    roles = command(result.pack_root, "graph", "roles", first[0]) if first else ""
    deliver(result, sheet.items("", lines).close(result.warnings, roles), output_format)


@group.command()
@click.argument("topics", nargs=-1)
@limit_option
@_scope
def shared(
    app: App, /, topics: tuple[str, ...], limit: int, output_format: str, **scope: Any
) -> None:
    """List the functions that several topics cite, or that these topics all do."""
    from kernforge_corpus.graph import views

    result = views.shared_functions(app, requests.Scope(**scope), topics, limit)
    sheet = _shared_table(
        Sheet(counted(result.function_count, "shared function")), "", result.functions
    )
    roles = [command(result.pack_root, "graph", "roles", each.ea) for each in result.functions[:1]]
    deliver(result, sheet.close(result.warnings, *roles), output_format)


def _shared_table(sheet: Sheet, heading: str, functions: Sequence[SharedFunction]) -> Sheet:
    rows = [(each.ea, each.name, listed(each.topics, 2)) for each in functions]
    return sheet.table(heading, ("Address", "Function", "Topics"), rows)
