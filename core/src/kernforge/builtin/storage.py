"""`kernforge storage`: what the workspace's store holds, and moving it to another storage."""

from __future__ import annotations

from collections.abc import Iterator

import click
from attrs import frozen

from kernforge.app import App
from kernforge.errors import KernforgeError
from kernforge.output import counted, emit, format_option, plain, table
from kernforge.paging import pages
from kernforge.storage import Query, Record, Storage


@frozen
class Migration:
    """`different` counts records that both stores had, with different content."""

    storage: str
    copied: int
    different: int
    settings_file: str


@click.group()
def storage() -> None:
    """Show the workspace's store, or move it to another storage."""


@storage.command()
@format_option()
@click.pass_obj
def status(app: App, output_format: str) -> None:
    """Count the stored records of each kind."""
    counts = {name: app.storage.count(Query(name)) for name in app.storage.collections()}
    rows = [(plain(name), f"{number:,}") for name, number in counts.items()]
    text = table(("collection", "records"), rows) if rows else "The store is empty."
    emit({"collections": counts}, output_format, lambda _: text)


@storage.command()
@click.argument("target")
@click.option(
    "--prefer",
    type=click.Choice(["current", "target"]),
    help="Whose version of a record stands where the two stores differ.",
)
@format_option()
@click.pass_obj
def migrate(app: App, target: str, prefer: str | None, output_format: str) -> None:
    """Copy every record to the storage plugin TARGET, and use that from now on.

    The current store is left as it is. An interrupted migration can be run again.
    """
    if not app.trusted:
        raise KernforgeError("only a trusted workspace chooses its storage: run `kernforge trust`")
    current = app.storage
    other = App(app.workspace.root, app.plugins, [*app.overrides, f"storage={target}"]).storage
    if type(other) is type(current):
        raise KernforgeError(f"this workspace already uses {target}")
    different = [each.id for _, changed in _compared(current, other) for each in changed]
    if different and prefer is None:
        raise KernforgeError(
            f"{target} has another version of {counted(len(different), 'record')}, such as "
            f"{different[0]}: choose with --prefer current or --prefer target. Nothing was copied."
        )
    copied = 0
    for missing, changed in _compared(current, other):
        wanted = [*missing, *changed] if prefer == "current" else missing
        other.put(wanted)
        copied += len(wanted)
    if any(missing for missing, _ in _compared(current, other)):
        raise KernforgeError(
            "records were added meanwhile: run it again. The storage is unchanged."
        )
    file = app.settings.write("storage", target, personal=False)
    emit(Migration(target, copied, len(different), str(file)), output_format, _render)


def _compared(current: Storage, other: Storage) -> Iterator[tuple[list[Record], list[Record]]]:
    """Page by page: the records that `other` lacks, and those that it has with other content."""
    for name in current.collections():
        for page in pages(current, Query(name)):
            ids = tuple(record.id for record in page)
            known = {record.id: record.data for record in other.find(Query(name, ids=ids))}
            yield (
                [record for record in page if record.id not in known],
                [record for record in page if known.get(record.id, record.data) != record.data],
            )


def _render(done: Migration) -> str:
    return (
        f"Copied {counted(done.copied, 'record')} to {done.storage}, which this workspace now uses"
        f" ({done.settings_file})."
    )
