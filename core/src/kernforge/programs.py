"""Finding programs without running one that came with the workspace."""

from __future__ import annotations

import os
import sys
from pathlib import Path


def find_program(name: str) -> str | None:
    """Like `shutil.which`, but never from the current folder, where Windows looks first."""
    suffixes = [""]
    if sys.platform == "win32" and not Path(name).suffix:
        suffixes = [".exe", ".com", ".cmd", ".bat"]
    for folder in map(Path, os.get_exec_path()):
        for path in (folder / f"{name}{suffix}" for suffix in suffixes):
            if folder.is_absolute() and os.access(path, os.X_OK) and path.is_file():
                return str(path)
    return None
