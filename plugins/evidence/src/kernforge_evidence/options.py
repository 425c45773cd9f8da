"""What the `evidence` and `memory` commands have in common."""

from __future__ import annotations

from pathlib import Path

import click

from kernforge.app import App
from kernforge.output import emit, format_option

# `-tag:x` is a query term, and must not be read as short options such as `-h`.
TAKES_QUERY = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


def _joined(context: click.Context, _: click.Parameter, terms: tuple[str, ...]) -> str:
    for term in terms:
        if term == "-h":
            click.echo(context.get_help())
            context.exit()
        if term.startswith("--"):
            raise click.NoSuchOption(term, ctx=context)
    return " ".join(terms)


query_argument = click.argument("query", nargs=-1, callback=_joined)
limit_option = click.option(
    "--limit", type=click.IntRange(0), default=20, help="How many records to show; 0 shows all."
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Only say what would be deleted.")


@click.command("import")
@click.argument("file")
@click.option("--project", default="", metavar="PATH", help="Whose records to take.")
@click.option("--all", "everything", is_flag=True, help="Take the records of every project.")
@format_option()
@click.pass_obj
def import_command(app: App, file: str, project: str, everything: bool, output_format: str) -> None:
    """Import an export, an evidence.json, a persistent-memory.json or an agentdb."""
    from kernforge_evidence import report, transfer

    path = app.workspace.resolve(Path(file).expanduser())
    request = transfer.ImportRequest(path, project, everything)
    emit(transfer.import_file(app, request), output_format, report.imported)


def recent_command(search: click.Command) -> click.Command:
    @click.command()
    @limit_option
    @format_option()
    @click.pass_context
    def recent(context: click.Context, limit: int, output_format: str) -> None:
        """List the newest records."""
        context.invoke(search, query="", limit=limit, output_format=output_format)

    return recent


def export_command(help: str, *collections: str) -> click.Command:
    @click.command("export", help=help)
    @click.option("-o", "--output", "file", metavar="FILE", help="Or - for standard output.")
    @format_option()
    @click.pass_obj
    def export(app: App, file: str | None, output_format: str) -> None:
        from kernforge_evidence import report, transfer

        if file == "-":
            for line in transfer.export_lines(app, collections):
                click.echo(line)
            return
        if file:
            path = app.workspace.resolve(file)
        else:
            path = app.workspace.output_folder("exports") / f"{collections[0]}.jsonl"
        emit(transfer.export(app, collections, path), output_format, report.exported)

    return export
