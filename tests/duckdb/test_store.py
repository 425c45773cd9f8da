from functools import partial

import duckdb
import pytest

from kernforge.errors import KernforgeError, NewerFormatError
from kernforge.storage import Query, Record
from kernforge.testing.storage import StorageContract
from kernforge_duckdb.store import DuckStore


class TestContract(StorageContract):
    @pytest.fixture
    def open_storage(self, tmp_path):
        return partial(DuckStore, tmp_path / "한글 folder" / "store.duckdb")


def test_a_newer_format_is_refused_untouched(tmp_path):
    store = DuckStore(tmp_path / "store.duckdb")
    store.put([Record("notes", "a", {})])
    with duckdb.connect(store.path) as connection:
        connection.execute("UPDATE format SET version = 99")
    before = store.path.read_bytes()
    with pytest.raises(NewerFormatError):
        store.put([Record("notes", "b", {})])
    assert store.path.read_bytes() == before


@pytest.mark.parametrize("content", [b"", b"not a database" * 1000])
def test_a_damaged_store_is_named_and_kept(tmp_path, content):
    path = tmp_path / "store.duckdb"
    path.write_bytes(content)
    with pytest.raises(KernforgeError, match=r"store\.duckdb"):
        DuckStore(path).find(Query("notes"))
    assert path.read_bytes() == content
