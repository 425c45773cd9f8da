"""`kernforge corpus`: building, searching and tracing."""

from __future__ import annotations

from typing import Any, get_args

import click

from kernforge.app import App
from kernforge.output import emit, format_option
from kernforge_corpus import (
    atlas,
    calls,
    code,
    diff,
    evidence,
    lifecycle,
    ontology,
    profile,
    queries,
    render,
    requests,
    status,
    validate,
)
from kernforge_corpus.answers import commands as answer_commands
from kernforge_corpus.building import build
from kernforge_corpus.canonical import commands as canonical_commands
from kernforge_corpus.graph import commands as graph_commands
from kernforge_corpus.options import limit_option, offset_option, pack_option
from kernforge_corpus.pack import open_pack
from kernforge_corpus.records import ANY_SIZE, PackRequest
from kernforge_corpus.release import commands as release_commands
from kernforge_corpus.reports import output_path
from kernforge_corpus.skill import commands as skill_commands
from kernforge_corpus.vectors import commands as vector_commands

group = click.Group()
_save_option = click.option("--save", is_flag=True, help="Keep it in the pack's evidence-packs.")
_output_option = click.option("--output", "-o", metavar="FILE", help="Write its JSON to this file.")


def _kept(app: App, bundle: evidence.B, save: bool, output: str) -> evidence.B:
    chosen = output_path(app, output, bundle.pack_root)
    if save:
        path = evidence.saved_path(open_pack(app, bundle.pack_root), bundle.topic)
        bundle = evidence.save(bundle, path)
    return evidence.save(bundle, chosen) if chosen else bundle


@group.command("build")
@click.argument("folder")
@pack_option
@click.option("--overwrite", is_flag=True, help="Replace the pack if there is one.")
@click.option("--max-cleaned-chars", default=4000, help="How much of each function to index.")
@click.option("-D", "defines", multiple=True, metavar="NAME[=V]", help="For source: a macro.")
@click.option("-I", "include_dirs", multiple=True, metavar="DIR", help="For source: more headers.")
@format_option()
@click.pass_obj
def build_command(app: App, /, output_format: str, **fields: Any) -> None:
    """Build a pack from a PseudoForge corpus or from C source."""
    emit(build.build(app, requests.BuildRequest(**fields)), output_format, render.built)


@group.command("status")
@pack_option
@format_option()
@click.pass_obj
def status_command(app: App, pack_root: str, output_format: str) -> None:
    """Show what a pack holds."""
    emit(status.corpus_status(app, PackRequest(pack_root=pack_root)), output_format, render.status)


@group.command()
@click.argument("words", nargs=-1, metavar="[QUERY]")
@pack_option
@click.option("--tag", "tags", multiple=True, help="Only functions with this tag; may be repeated.")
@click.option("--name-regex", default="", help="Only names that this expression finds.")
@click.option(
    "--by", type=click.Choice(list(queries.VALUES)), help="Search these, not names and code."
)
@limit_option
@offset_option
@format_option()
@click.pass_obj
def search(
    app: App, /, words: tuple[str, ...], by: str | None, output_format: str, **fields: Any
) -> None:
    """Find functions by words, tags, imports, strings or data."""
    request = requests.SearchRequest(query=" ".join(words), max_chars=ANY_SIZE, **fields)
    found = queries.by_value(app, request, by) if by else queries.search_functions(app, request)
    emit(found, output_format, render.found)


@group.command()
@click.argument("ea", metavar="FUNCTION")
@pack_option
@click.option("--load-base", default="", help="The image's start, for a running kernel's address.")
@format_option()
@click.pass_obj
def show(app: App, /, output_format: str, **fields: Any) -> None:
    """Describe a function, given its name or address."""
    emit(
        queries.get_function(app, requests.FunctionRequest(**fields)), output_format, render.details
    )


@group.command("code")
@click.argument("ea", metavar="FUNCTION")
@pack_option
@click.option(
    "--kind", type=click.Choice(get_args(requests.Kind)), default="cleaned", help="Which text."
)
@click.option("--page", type=click.IntRange(1), default=1, help="Counted from 1.")
@click.option("--page-lines", default=300, help="Lines on a page; at most 2000.")
@format_option()
@click.pass_obj
def code_command(app: App, /, output_format: str, **fields: Any) -> None:
    """Print a function's whole code, a page at a time."""
    emit(code.get_pseudocode(app, requests.CodeRequest(**fields)), output_format, render.code)


@group.command()
@click.argument("ea", metavar="FUNCTION")
@pack_option
@click.option(
    "--direction",
    type=click.Choice(get_args(requests.Direction)),
    default="both",
    help="Which way to follow calls.",
)
@click.option("--depth", default=1, help="How many calls away; at most 3.")
@limit_option
@offset_option
@format_option()
@click.pass_obj
def neighbors(app: App, /, output_format: str, **fields: Any) -> None:
    """List a function's callers and callees."""
    request = requests.NeighborsRequest(max_chars=ANY_SIZE, **fields)
    emit(calls.get_neighbors(app, request), output_format, render.neighbors)


@group.command()
@click.argument("source")
@click.argument("target")
@pack_option
@click.option("--max-depth", default=8, help="The most calls in a path; at most 32.")
@click.option("--max-paths", default=5, help="At most 50.")
@format_option()
@click.pass_obj
def path(app: App, /, output_format: str, **fields: Any) -> None:
    """Find chains of calls from one function to another."""
    emit(calls.find_call_paths(app, requests.PathsRequest(**fields)), output_format, render.paths)


@group.command("diff")
@click.argument("pack_root_a", metavar="OLD_PACK")
@click.argument("pack_root_b", metavar="NEW_PACK")
@click.option("--name-regex", default="", help="Only names that this expression finds.")
@click.option("--function", default="", help="Only this function, with a diff of its code.")
@limit_option
@offset_option
@format_option()
@click.pass_obj
def diff_command(app: App, /, output_format: str, **fields: Any) -> None:
    """Compare two builds: functions changed, added and removed."""
    request = requests.DiffRequest(max_chars=ANY_SIZE, **fields)
    emit(diff.diff_packs(app, request), output_format, render.difference)


@group.command("lifecycle")
@click.argument("topic", default="")
@pack_option
@click.option("--ontology", default="", metavar="FILE", help="Your own ontology.")
@click.option("--max-seeds", default=32, help="The most functions to select; at most 200.")
@click.option("--depth", default=2, help="How many calls to follow from the seeds; at most 4.")
@_save_option
@_output_option
@format_option()
@click.pass_obj
def lifecycle_command(
    app: App, /, save: bool, output: str, output_format: str, **fields: Any
) -> None:
    """Trace an object from its creation to its deletion."""
    traced = lifecycle.trace_lifecycle(app, requests.LifecycleRequest(**fields)).evidence_pack
    emit(_kept(app, traced, save, output), output_format, render.lifecycle)


@group.command()
@pack_option
@format_option()
@click.pass_obj
def ontologies(app: App, pack_root: str, output_format: str) -> None:
    """List the lifecycle topics, your own included."""
    emit(ontology.list_topics(app, pack_root), output_format, render.topics)


@group.command("evidence")
@click.argument("eas", nargs=-1, required=True, metavar="FUNCTION...")
@click.option("--topic", default="evidence", help="A label for what they are evidence of.")
@pack_option
@_save_option
@_output_option
@format_option()
@click.pass_obj
def evidence_command(
    app: App, /, save: bool, output: str, output_format: str, **fields: Any
) -> None:
    """Bundle functions of your choice as an evidence pack."""
    gathered = evidence.build_evidence_pack(app, requests.EvidenceRequest(**fields)).evidence_pack
    emit(_kept(app, gathered, save, output), output_format, render.evidence)


@group.command("atlas")
@click.argument("page", default="")
@pack_option
@click.option("--list", "listing", is_flag=True, help="List the pages that there are.")
@click.option("--output-dir", default=requests.ATLAS, help="A folder inside the pack.")
@click.option("--limit", default=24, help="Functions on a page; at most 80.")
@format_option()
@click.pass_obj
def atlas_command(
    app: App, /, page: str, listing: bool, pack_root: str, output_format: str, **fields: Any
) -> None:
    """Write a page for each of nine subsystems, or print one PAGE."""
    if listing:
        pages = atlas.list_atlas_pages(app, PackRequest(pack_root=pack_root))
        emit(pages, output_format, render.atlas_files)
    elif page:
        wanted = requests.ReadRequest(pack_root=pack_root, page=page, max_chars=50_000)
        emit(atlas.get_atlas_page(app, wanted), output_format, render.atlas_page)
    else:
        request = requests.AtlasRequest(pack_root=pack_root, **fields)
        emit(atlas.generate_atlas(app, request), output_format, render.atlas)


@group.command("validate")
@pack_option
@click.option("--include-derived", is_flag=True, help="Also saved evidence packs and atlas pages.")
@click.option("--evidence-pack", "evidence_packs", multiple=True, metavar="FILE", help="Also this.")
@click.option("--atlas-page", "atlas_pages", multiple=True, metavar="FILE", help="Also this.")
@format_option()
@click.pass_context
def validate_command(context: click.Context, /, output_format: str, **fields: Any) -> None:
    """Check that a pack is whole and up to date; exit 1 if not."""
    report = validate.validate_pack(context.obj, requests.ValidateRequest(**fields))
    emit(report, output_format, render.validation)
    context.exit(int(not report.ok))


@group.command("profile")
@pack_option
@click.option(
    "--build-from", default="", metavar="FOLDER", help="Time a scratch build, and use it."
)
@click.option("--query", default="create process", help="What to search for.")
@click.option("--topic", default="process_object", help="What to trace.")
@click.option("--repeat", type=click.IntRange(1, 100), default=5, help="Calls after the first.")
@format_option()
@click.pass_obj
def profile_command(app: App, /, output_format: str, **fields: Any) -> None:
    """Time status, search, neighbours, a lifecycle and the atlas."""
    emit(profile.profile(app, profile.ProfileRequest(**fields)), output_format, render.timings)


for _command in (
    answer_commands.plan,
    answer_commands.group,
    canonical_commands.group,
    graph_commands.group,
    vector_commands.group,
    release_commands.group,
    skill_commands.group,
):
    group.add_command(_command)
