"""`corpus canonical`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from kernforge.errors import KernforgeError
from kernforge.output import counted, emit, format_option, plain
from kernforge_corpus.canonical import requests
from kernforge_corpus.options import pack_option
from kernforge_corpus.reports import deliver, output_option, output_path
from kernforge_corpus.sheets import Sheet
from kernforge_corpus.suggestions import command

if TYPE_CHECKING:
    from kernforge.app import App
    from kernforge_corpus.canonical.browse import Answer
    from kernforge_corpus.canonical.catalog import Topic

_TIERS = click.Choice(["P0", "P1", "P2"], case_sensitive=False)
_STATUSES = click.Choice(["pass", "degraded", "fail", "missing"])


def _or_empty(context: click.Context, parameter: click.Parameter, value: str | None) -> str:
    return value or ""


priority_option = click.option(
    "--priority", type=_TIERS, callback=_or_empty, help="Only this tier."
)
_priorities = click.option(
    "--priority", "priorities", type=_TIERS, multiple=True, help="Only this tier; may repeat."
)
_status = click.option(
    "--status", type=_STATUSES, callback=_or_empty, help="Only this audit result."
)
_max_topics = click.option("--max-topics", default=200, help="The most topics to show.")
_catalog = click.option("--topics", "catalog", metavar="FILE", help="Your own topics, as JSON.")
_ledger = click.option(
    "--decision-file", metavar="FILE", help="Another ledger in canonical-answers/."
)


@click.group("canonical")
def group() -> None:
    """Build, audit, review and compare cited answers on standard topics."""


def _own_topics(app: App, catalog: str | None) -> dict[str, Topic]:
    from kernforge_corpus.canonical.catalog import read

    own = read(app.workspace.resolve(catalog)) if catalog else {}
    if catalog and not own:
        raise KernforgeError(f"{catalog} has no topics")
    return own


@group.command()
@_priorities
@_catalog
@format_option("markdown")
@click.pass_obj
def topics(app: App, priorities: tuple[str, ...], catalog: str, output_format: str) -> None:
    """List the topics that can be built."""
    from kernforge_corpus.canonical.catalog import SCHEMA, builtin

    known = _own_topics(app, catalog) or builtin()
    chosen = [topic for topic in known.values() if not priorities or topic.priority in priorities]
    rows = [(topic.priority, topic.id, topic.mode, topic.title) for topic in chosen]
    sheet = Sheet(counted(len(chosen), "topic")).table("", ("", "Topic", "Mode", "Title"), rows)
    sheet.close((), "kernforge corpus canonical build --pack PACK")
    deliver({"schema": SCHEMA, "topics": chosen}, sheet, output_format)


@group.command()
@pack_option
@_priorities
@click.option("--topic", "ids", multiple=True, metavar="ID", help="Only this topic; may repeat.")
@_catalog
@click.option("--force", is_flag=True, help="Replace answers that exist, edits included.")
@format_option()
@click.pass_obj
def build(
    app: App,
    pack_root: str,
    priorities: tuple[str, ...],
    ids: tuple[str, ...],
    catalog: str,
    force: bool,
    output_format: str,
) -> None:
    """Write and audit the answers, under canonical-answers/ in the pack."""
    from kernforge_corpus.canonical import audit, build
    from kernforge_corpus.pack import open_pack

    pack = open_pack(app, pack_root)
    chosen = build.choose(pack, _own_topics(app, catalog), priorities, ids)
    result = build.build(app, pack, chosen, force=force)
    kept = f", and kept {len(result.kept)} (--force replaces them)" if result.kept else ""
    title = f"Built {counted(len(result.built), 'answer')}{kept}"
    deliver(result, audit.grades_sheet(title, result.topics, result), output_format)


@group.command()
@pack_option
@_priorities
@_catalog
@output_option
@format_option("markdown")
@click.pass_obj
def audit(
    app: App,
    pack_root: str,
    priorities: tuple[str, ...],
    catalog: str,
    output: str,
    output_format: str,
) -> None:
    """Grade the answers against their topics' expectations. Exits with 1 if one fails."""
    from kernforge_corpus.canonical import audit
    from kernforge_corpus.pack import open_pack

    result = audit.audit(open_pack(app, pack_root), priorities, _own_topics(app, catalog))
    path = output_path(app, output, result.pack_root)
    deliver(result, audit.audit_sheet(result), output_format, path)
    click.get_current_context().exit(not result.ok)


@group.command("list")
@pack_option
@priority_option
@_status
@click.option(
    "--mode",
    type=click.Choice(["focused", "lifecycle"]),
    callback=_or_empty,
    help="Only this kind.",
)
@_max_topics
@format_option("markdown")
@click.pass_obj
def list_answers(app: App, /, output_format: str, **options: Any) -> None:
    """List the pack's answers and their quality."""
    from kernforge_corpus.canonical import browse

    result = browse.list_answers(app, requests.ListRequest(**options))
    sheet = browse.topics_sheet("Canonical answers", result.topics, result.topic_count, result)
    deliver(result, sheet, output_format)


@group.command()
@click.argument("query", nargs=-1, required=True)
@pack_option
@priority_option
@_status
@click.option("--max-topics", default=10, help="The most topics to show.")
@format_option("markdown")
@click.pass_obj
def find(app: App, /, query: tuple[str, ...], output_format: str, **options: Any) -> None:
    """Find answers by words or by a function's name, best first."""
    from kernforge_corpus.canonical import browse

    result = browse.find_answers(app, requests.FindRequest(query=" ".join(query), **options))
    sheet = browse.topics_sheet(result.query, result.results, result.result_count, result)
    deliver(result, sheet, output_format)


@group.command()
@click.argument("topic_id", metavar="TOPIC")
@pack_option
@click.option("--max-chars", default=50_000, help="The most text to show.")
@format_option()
@click.pass_obj
def show(app: App, /, output_format: str, **options: Any) -> None:
    """Print an answer and its audit."""
    from kernforge_corpus.canonical import browse

    emit(browse.get_answer(app, requests.AnswerRequest(**options)), output_format, _shown)


def _shown(result: Answer) -> str:
    parts = [result.content[kind].text.strip() for kind in ("answer", "quality")]
    if result.truncated:
        parts.append("(cut at --max-chars)")
    parts += [f"warning: {warning}" for warning in result.warnings]
    decide = command(result.pack_root, "canonical", "decide", result.metadata.topic_id, "DECISION")
    return plain("\n\n".join([*filter(None, parts), f"Next: {decide}"]))


@group.command()
@pack_option
@priority_option
@_status
@_max_topics
@_ledger
@output_option
@format_option("markdown")
@click.pass_obj
def queue(app: App, /, decision_file: str, output: str, output_format: str, **options: Any) -> None:
    """List the answers that wait for a person, most urgent first."""
    from kernforge_corpus.canonical import review
    from kernforge_corpus.canonical.store import Store
    from kernforge_corpus.pack import open_pack

    store = Store(open_pack(app, options["pack_root"]))
    ledger = app.workspace.resolve(decision_file) if decision_file else None
    result = review.queue(store, requests.TopicFilter(**options), ledger)
    path = output_path(app, output, result.pack_root)
    if path and review.within(store, path) == ledger:
        raise KernforgeError("the report would replace the ledger")
    deliver(result, review.queue_sheet(result), output_format, path)


@group.command()
@click.argument("topic_id", metavar="TOPIC")
@click.argument(
    "decision", type=click.Choice(["approved", "needs_review", "rejected", "superseded"])
)
@pack_option
@click.option("--reviewer", default="", help="Who decided.")
@click.option("--notes", default="", help="Why.")
@_ledger
@format_option()
@click.pass_obj
def decide(
    app: App,
    topic_id: str,
    decision: str,
    pack_root: str,
    reviewer: str,
    notes: str,
    decision_file: str,
    output_format: str,
) -> None:
    """Record a person's decision on an answer as it is now."""
    from kernforge_corpus.canonical import review
    from kernforge_corpus.pack import open_pack

    pack = open_pack(app, pack_root)
    ledger = app.workspace.resolve(decision_file) if decision_file else None
    result = review.decide(pack, topic_id, decision, reviewer, notes, ledger)
    sheet = Sheet(f"{result.topic_id}: {decision}").close(
        (), command(pack.root, "canonical", "queue")
    )
    deliver(result, sheet, output_format)


@group.command()
@click.argument("pack_root_a", metavar="OLD_PACK")
@click.argument("pack_root_b", metavar="NEW_PACK")
@click.option("--topic", "topic_id", default="", metavar="ID", help="Only this topic.")
@priority_option
@_status
@_max_topics
@click.option("--label-a", default="A", help="What to call the older pack.")
@click.option("--label-b", default="B", help="What to call the newer pack.")
@output_option
@format_option("markdown")
@click.pass_obj
def drift(app: App, /, output: str, output_format: str, **options: Any) -> None:
    """Compare two builds' answers, by function name. Neither pack is changed."""
    from kernforge_corpus.canonical import drift

    result = drift.compare(app, requests.CompareRequest(**options))
    path = app.workspace.resolve(output) if output else None
    if path and any(path.is_relative_to(each.pack_root) for each in (result.pack_a, result.pack_b)):
        raise KernforgeError(f"{path} is inside one of the packs: save the report elsewhere")
    deliver(result, drift.drift_sheet(result), output_format, path)
