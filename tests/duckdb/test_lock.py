import time

import duckdb
import pytest

from kernforge import KernforgeError
from kernforge.storage import Query, Record
from kernforge_duckdb import database
from kernforge_duckdb.lock import turn
from kernforge_duckdb.store import DuckStore


@pytest.mark.limit
def test_the_file_is_not_opened_during_another_writers_turn(tmp_path, monkeypatch):
    store = DuckStore(tmp_path / "store.duckdb")
    store.put([Record("notes", "a", {})])
    with monkeypatch.context() as patch, turn(store.path, time.monotonic(), write=True):
        patch.setattr(database, "LOCK_WAIT_SECONDS", 0.05)
        patch.setattr(duckdb, "connect", lambda *_, **__: pytest.fail("it read the header"))
        for use in (lambda: store.count(Query("notes")), lambda: store.delete("notes", ["a"])):
            with pytest.raises(KernforgeError, match="another process is holding it"):
                use()
    assert store.count(Query("notes")) == 1
