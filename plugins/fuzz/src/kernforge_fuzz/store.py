"""Runs in storage, and their folders."""

from __future__ import annotations

import re
from pathlib import Path

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.files import write_atomic
from kernforge.ids import chosen, is_latest
from kernforge.serial import from_data, to_data, write_json
from kernforge.storage import Query, Record
from kernforge_fuzz.model import Run
from kernforge_fuzz.report import markdown

RUNS = "fuzz_runs"


def folder_of(app: App, id: str) -> Path:
    # Records may have come with the workspace, so an id is checked before it becomes a path.
    folder = app.workspace.writable_state() / "fuzz" / id
    if not re.fullmatch(r"[\w-]+", id) or folder.resolve() != folder:
        raise KernforgeError(f"{id!r} does not name a folder of .kernforge/fuzz")
    return folder


def find_record(app: App, collection: str, id: str, noun: str, listing: str) -> Record:
    """`id` may be `latest`, or the start of an id. `listing` is the command that has the ids."""
    latest = not id or is_latest(id)
    if found := app.storage.find(Query(collection, None if latest else (id,), limit=1)):
        return found[0]
    if latest:
        raise KernforgeError(f"there is no {noun} yet")
    records = {each.id: each for each in app.storage.find(Query(collection))}
    return records[chosen(records, id, noun, listing)]


def load_run(app: App, id: str) -> Run:
    record = find_record(app, RUNS, id, "fuzz run", "fuzz-func list")
    return from_data(record.data, Run, f"the fuzz run {record.id}")


def load_runs(app: App, limit: int | None = None, ids: tuple[str, ...] | None = None) -> list[Run]:
    records = app.storage.find(Query(RUNS, ids, limit=limit))
    return [from_data(each.data, Run, f"the fuzz run {each.id}") for each in records]


def save_run(app: App, run: Run) -> None:
    folder = folder_of(app, run.id)
    write_json(folder / "plan.json", run)
    write_atomic(folder / "report.md", markdown(run, app))
    labels = (f"status:{run.native.status if run.native else 'planned'}",)
    text = f"{run.target_symbol_name} {run.summary}"
    app.storage.put(
        [Record(RUNS, run.id, to_data(run), labels, text, run.risk_score, run.created_at)]
    )
