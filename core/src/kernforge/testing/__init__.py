"""A pytest kit for plugin authors. Turn it on with `-p kernforge.testing`.

def test_hello(project):
    project.register("hello", my_plugin)
    project.write("a.c", "int x;")
    assert project.run("hello", "--json").json == {"files": 1}
"""

from __future__ import annotations

import contextlib
import io
import json
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pytest
from attrs import frozen

from kernforge import cli
from kernforge.app import App
from kernforge.plugins import Plugins

pytest.register_assert_rewrite("kernforge.testing.storage")


@frozen
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self) -> Any:
        assert self.out, f"nothing on standard output; exit status {self.status}: {self.err}"
        return json.loads(self.out)


class Project:
    """An empty workspace with a personal folder of its own. Set `plugins` to load only those."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.plugins: Sequence[str] | None = None
        self._extra: dict[str, object] = {}

    def register(self, name: str, plugin: object) -> None:
        """Add a module or object with hook implementations, as if it were installed."""
        self._extra[name] = plugin

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def app(self) -> App:
        return App(self.root, Plugins(self.plugins, self._extra))

    def run(self, *arguments: str | Path, stdin: str = "") -> Outcome:
        """Run a command line in this process."""
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            pytest.MonkeyPatch.context() as patch,
        ):
            patch.setattr(sys, "stdin", io.StringIO(stdin))
            status = cli.run(self._arguments(arguments), self._extra)
        return Outcome(status, out.getvalue(), err.getvalue())

    def command(self, *arguments: str | Path) -> list[str]:
        """The same command line for a real process, which sees only installed plugins."""
        return [sys.executable, "-m", "kernforge", *self._arguments(arguments)]

    def _arguments(self, arguments: Sequence[str | Path]) -> list[str]:
        only = [] if self.plugins is None else ["--plugins", ",".join(self.plugins)]
        return ["-C", str(self.root), *only, *map(str, arguments)]


@pytest.fixture
def project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Project:
    for name in [name for name in os.environ if name.startswith("KERNFORGE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("KERNFORGE_HOME", str(tmp_path / "home"))
    (tmp_path / "workspace").mkdir()
    return Project((tmp_path / "workspace").resolve())


def require_program(*names: str) -> str:
    """The path of the first of these programs on PATH. With none, skip; in CI, fail."""
    for name in names:
        if found := shutil.which(name):
            return found
    if os.environ.get("CI"):
        pytest.fail(f"{names[0]} is not installed")
    pytest.skip(f"{names[0]} is not installed")
