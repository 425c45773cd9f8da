"""A real git repository for tests, cut off from the settings of whoever runs them."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

import pytest

from kernforge.testing import require_program


class Repository:
    """`root` becomes a repository on `main`, whose `origin` is an empty bare one beside it."""

    def __init__(self, root: Path, monkeypatch: pytest.MonkeyPatch) -> None:
        self.root = root
        self.origin = root.with_name("origin.git")
        self._program = require_program("git")
        for name in [name for name in os.environ if name.startswith("GIT_")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        for role in ("AUTHOR", "COMMITTER"):
            monkeypatch.setenv(f"GIT_{role}_NAME", "test")
            monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
        self("init", "-qb", "main")
        self("init", "-qb", "main", "--bare", str(self.origin))
        self("remote", "add", "origin", str(self.origin))

    def __call__(self, *arguments: str) -> str:
        done = self.attempt(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def attempt(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [self._program, *arguments],
            cwd=self.root,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )

    def commit(self) -> str:
        """Commit everything, and return the commit's id."""
        self("add", "-A")
        self("commit", "-qm", "change", "--allow-empty")
        return self("rev-parse", "HEAD")
