"""`corpus release`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from kernforge.output import counted, format_option
from kernforge_corpus.options import pack_option
from kernforge_corpus.reports import deliver
from kernforge_corpus.sheets import Sheet
from kernforge_corpus.suggestions import command, quoted

if TYPE_CHECKING:
    from kernforge.app import App
    from kernforge_corpus.validate import Report


@click.group("release")
def group() -> None:
    """Package a pack to share it; verify, unpack or relocate one."""


@group.command()
@click.argument("artifact_id", metavar="ID")
@pack_option
@click.option("--output-dir", metavar="DIR", help="Where ID/ goes; by default .kernforge/releases.")
@click.option("--corpus", metavar="DIR", help="Include the corpus folder or source tree.")
@click.option("--run-logs", metavar="DIR", help="Include these logs.")
@click.option("--extra", "extras", multiple=True, metavar="PATH", help="Include this too.")
@click.option(
    "--volume-size", default="1900m", show_default=True, metavar="SIZE", help="Of each piece."
)
@click.option(
    "--install-root",
    default="C:\\kernel-corpora",
    show_default=True,
    metavar="DIR",
    help="The folder that replaces yours in the archived files. Empty replaces nothing.",
)
@click.option(
    "--github-repo",
    default="kernullist/kernel-corpus",
    show_default=True,
    metavar="OWNER/NAME",
    help="Named in the instructions. Nothing is uploaded.",
)
@click.option("--pseudoforge-commit", default="", metavar="SHA", help="To record in the manifest.")
@click.option("--dry-run", is_flag=True, help="Show what would be packaged.")
@format_option()
@click.pass_obj
def package(app: App, /, pack_root: str, output_format: str, **options: Any) -> None:
    """Write a pack as a split archive with checksums."""
    from kernforge_corpus.pack import open_pack
    from kernforge_corpus.release.package import PackageRequest, package

    pack, resolve = open_pack(app, pack_root), app.workspace.resolve
    for name in ("output_dir", "corpus", "run_logs"):
        options[name] = resolve(options[name]) if options[name] else None
    if not options["output_dir"]:
        options["output_dir"] = app.workspace.state / "releases"
        if not options["dry_run"]:
            app.workspace.output_folder("releases")  # which refuses a link
    options["extras"] = tuple(map(resolve, options["extras"]))
    result = package(app, pack, PackageRequest(**options))
    rows = [(c.name, f"{c.file_count:,}", f"{c.total_bytes:,}") for c in result.components]
    sheet = Sheet(f"{'Would write' if result.dry_run else 'Wrote'} {result.output_dir}")
    sheet.table("", ("Component", "Files", "Bytes"), rows).items("Assets", result.files)
    deliver(result, sheet.close(result.warnings, result.publish_command), output_format)


@group.command()
@click.argument("folder")
@format_option()
@click.pass_obj
def verify(app: App, folder: str, output_format: str) -> None:
    """Check a downloaded release against its checksums."""
    from kernforge_corpus.release.unpack import verify

    result = verify(app.workspace.resolve(folder))
    verdict = "every checksum matches" if result.ok else "not whole"
    sheet = Sheet(f"{result.artifact_id}, {counted(len(result.volumes), 'volume')}: {verdict}")
    unpacking = f"kernforge corpus release unpack {quoted(folder)} --to DIR" if result.ok else ""
    deliver(result, sheet.items("", result.problems).close((), unpacking), output_format)
    click.get_current_context().exit(not result.ok)


@group.command()
@click.argument("folder")
@click.option("--to", required=True, metavar="DIR", help="The folder to make ID/ in.")
@format_option()
@click.pass_obj
def unpack(app: App, folder: str, to: str, output_format: str) -> None:
    """Verify a release, extract it, relocate its pack and validate that."""
    from kernforge_corpus.release.unpack import unpack

    result = unpack(app, app.workspace.resolve(folder), app.workspace.resolve(to))
    sheet = Sheet(f"Unpacked {counted(result.file_count, 'file')}", f"Pack: {result.pack_root}")
    deliver(result, _validated(sheet, result.validation), output_format)
    click.get_current_context().exit(not result.ok)


@group.command()
@pack_option
@click.option("--corpus", metavar="DIR", help="Where its corpus or source tree is now.")
@click.option("--dry-run", is_flag=True, help="Show what would change.")
@format_option()
@click.pass_obj
def relocate(app: App, pack_root: str, corpus: str, dry_run: bool, output_format: str) -> None:
    """Make a moved pack's files name the folder that it is in now."""
    from kernforge_corpus.pack import open_pack
    from kernforge_corpus.release.relocate import relocate

    moved = app.workspace.resolve(corpus) if corpus else None
    result = relocate(open_pack(app, pack_root).root, moved, dry_run=dry_run)
    sheet = Sheet(
        f"{'Would rewrite' if dry_run else 'Rewrote'} {counted(len(result.changed_files), 'file')}",
        *(f"Was: {root}" for root in result.previous_roots),
        f"Pack: {result.pack_root}",
        f"Corpus: {result.corpus_root or 'not found; name it with --corpus'}",
    )
    deliver(result, _validated(sheet, result.validation), output_format)
    click.get_current_context().exit(not result.ok)


def _validated(sheet: Sheet, report: Report | None) -> Sheet:
    if report is None:
        return sheet
    issues = [f"{issue.severity}: {issue.path}: {issue.message}" for issue in report.issues]
    sheet.items(f"Validation: {report.status}", issues or ["no issues"])
    return sheet.close((), command(report.pack_root, "status"))
