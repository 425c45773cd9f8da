"""Entry point."""

from __future__ import annotations

from pathlib import Path

from kernforge import hookimpl
from kernforge.storage import Storage


@hookimpl(trylast=True)
def kernforge_storage(folder: Path) -> Storage:
    from kernforge_duckdb.store import DuckStore

    return DuckStore(folder / "store.duckdb")
