"""Where state lives: the workspace's `.kernforge/` and the personal folder."""

from __future__ import annotations

import os
from pathlib import Path

from attrs import frozen

from kernforge.errors import KernforgeError
from kernforge.files import write_atomic

STATE_FOLDER = ".kernforge"

_IGNORE_FILE = """\
# Generated state stays out of git. Settings and rules that a team shares stay in.
/*
!/*.json
!/*.toml
!/*.md
!/ontologies/
!/root_cause/
"""


def personal_folder() -> Path:
    return Path(os.environ.get("KERNFORGE_HOME") or Path.home() / STATE_FOLDER).resolve()


@frozen
class Workspace:
    """`start` is the folder that paths on the command line are relative to."""

    root: Path
    start: Path

    @classmethod
    def find(cls, directory: Path | None = None) -> Workspace:
        """`directory` if given, else the nearest folder upward with `.kernforge/` or `.git`."""
        if directory is not None:
            if not directory.is_dir():
                raise KernforgeError(f"the workspace {directory} is not a folder")
            return cls(directory.resolve(), directory.resolve())
        start = Path.cwd().resolve()
        personal = {personal_folder(), (Path.home() / STATE_FOLDER).resolve()}
        for folder in (start, *start.parents):
            state = folder / STATE_FOLDER
            if (state.is_dir() and state not in personal) or (folder / ".git").exists():
                return cls(folder, start)
        return cls(start, start)

    @property
    def state(self) -> Path:
        """The state folder, which may not exist yet."""
        return self.root / STATE_FOLDER

    @property
    def key(self) -> str:
        """Names this workspace among personal state."""
        import hashlib

        return hashlib.sha256(os.fsencode(os.path.normcase(self.root))).hexdigest()[:16]

    def writable_state(self) -> Path:
        """The state folder, created with its ignore file."""
        if self.state.is_symlink():
            raise KernforgeError(f"{self.state} is a link: remove it, so that state stays here")
        if not (self.state / ".gitignore").exists():
            write_atomic(self.state / ".gitignore", _IGNORE_FILE)
        return self.state

    def output_folder(self, name: str) -> Path:
        """A plugin's folder in the state folder, which may not exist yet. A link is refused."""
        folder = self.writable_state() / name
        if folder.is_symlink():
            raise KernforgeError(f"{folder} is a link: remove it, so that state stays here")
        return folder

    def resolve(self, path: str | Path) -> Path:
        """The absolute form of a path that the user typed."""
        return (self.start / path).resolve()

    def relative(self, path: str | Path) -> str:
        """How a path is shown and stored: from the root if inside it, with forward slashes."""
        absolute = self.root / path
        inside = absolute.is_relative_to(self.root)
        return (absolute.relative_to(self.root) if inside else absolute).as_posix()
