"""The row of docs/limits.md on connecting to PostgreSQL."""

import socket

import pytest

from kernforge import KernforgeError
from kernforge_postgres import database


def test_a_server_that_never_greets(limits, monkeypatch):
    assert limits("Connecting to PostgreSQL") == [int(database._DEFAULTS["connect_timeout"])]
    monkeypatch.setitem(database._DEFAULTS, "connect_timeout", "2")  # the least that libpq takes
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"postgresql://user@127.0.0.1:{mute.getsockname()[1]}/store"
        with pytest.raises(KernforgeError, match="timeout"), database.transaction(url):
            pass
