import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest

from kernforge.testing import require_program


class Server:
    """A real PostgreSQL on loopback, with its files in `folder`."""

    def __init__(self, folder):
        # Wine can see Debian's programs too, and cannot wait for them.
        debian = Path("/usr/lib/postgresql").glob("*/bin/pg_ctl") if os.name == "posix" else ()
        self._pg_ctl = require_program("pg_ctl", *map(str, debian))
        self._folder = folder
        # The server refuses to run as root.
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._control("initdb", "-o", "-U tester -A trust -E UTF8 --no-locale --no-sync")

    def start(self):
        # `crash` stops the server, not the machine, so nothing needs to reach the disk.
        options = f"-p {self.port} -h 127.0.0.1 -c unix_socket_directories= -c fsync=off"
        self._control("start", "-o", options, "-l", "log")

    def crash(self):
        self._control("stop", "-m", "immediate")

    def new_database(self):
        """A schema stands for it: a database is hundreds of files."""
        name, url = f"t{uuid.uuid4().hex}", f"postgresql://tester@127.0.0.1:{self.port}/postgres"
        with psycopg.connect(url) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{url}?options=-csearch_path%3D{name}"

    def _control(self, *arguments):
        command = [self._pg_ctl, "-D", "data", "-s", *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True)


@pytest.fixture(scope="session")
def server():
    with tempfile.TemporaryDirectory() as folder:
        running = Server(folder)
        running.start()
        yield running
        running.crash()


@pytest.fixture
def url(server):
    return server.new_database()
