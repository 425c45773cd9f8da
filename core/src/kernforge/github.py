"""Calls `gh`, GitHub's command line, which holds the user's sign-in."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from kernforge.errors import KernforgeError
from kernforge.programs import find_program
from kernforge.redaction import redact

SECONDS = 60


def gh(root: Path, *arguments: str) -> str:
    """gh's output. It never prompts; a failure is an error with gh's own words."""
    if (program := find_program("gh")) is None:
        raise KernforgeError("gh, GitHub's command line, is not installed or not on PATH")
    name = f"gh {' '.join(arguments[:2])}"
    try:
        done = subprocess.run(
            [program, *arguments],
            cwd=root,
            env={**os.environ, "GH_PROMPT_DISABLED": "1", "NO_COLOR": "1", "CLICOLOR_FORCE": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise KernforgeError(f"{name} gave no answer within {SECONDS} s") from None
    if done.returncode != 0:
        raise KernforgeError(f"{name} failed: {redact(done.stderr.strip())[:500]}")
    return done.stdout
