"""Judges a file write: where it goes, and what it holds."""

from __future__ import annotations

import json
import os
import posixpath
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from kernforge import KernforgeError, globs
from kernforge.files import read_text
from kernforge_guard import credentials, shell, state
from kernforge_guard.actions import Action, Write
from kernforge_guard.shell.verdict import Judgement

_PROTECTED = Path(__file__).with_name("data") / "protected.json"
# Folders that the environment can move, and the names by which the patterns know them.
_MOVABLE = {"KERNFORGE_HOME": ".kernforge", "CLAUDE_CONFIG_DIR": ".claude", "CODEX_HOME": ".codex"}


def judge(action: Action) -> Iterator[Judgement]:
    places = json.loads(_PROTECTED.read_bytes())
    for write in action.writes:
        real = action.locate(write.path)
        spellings = list(_spellings(action, write.path, real))
        for place in places:
            if globs.matches(place["paths"], spellings):
                reason = f"{write.path} {place['reason']}"
                yield Judgement(place["verdict"], place["rule"], reason, place["safer"])
        yield shell.judge_write(real, action.root)
        yield credentials.judge(write.new, write.path, partial(_present, real))
        if real.lower().endswith(".json"):
            yield from _verdict_gate(write, real)


def _spellings(action: Action, typed: str, real: str) -> Iterator[str]:
    """A link may lead into a protected place, and a protected name may be a link."""
    yield _as_windows_reads(f"{action.cwd}/{typed}")
    yield _as_windows_reads(real)
    folders = {name: os.environ.get(variable) for variable, name in _MOVABLE.items()}
    for name, folder in (folders | {"~": "~"}).items():
        if folder and state.within(real, base := action.locate(folder)):
            yield _as_windows_reads(f"{name}/{real[len(base) :]}")


def _as_windows_reads(path: str) -> str:
    """Windows drops a name's trailing dots and spaces, and `name::$DATA` is the file itself."""
    parts = posixpath.normpath(path.replace("\\", "/")).split("/")
    return "/".join(part.partition(":")[0].rstrip(". ") for part in parts)


def _present(real: str) -> str:
    try:
        return "" if real.startswith("\\\\") else read_text(Path(real))
    except KernforgeError:
        return ""


def _verdict_gate(write: Write, real: str) -> Iterator[Judgement]:
    text = write.new if write.old is None else _present(real).replace(write.old, write.new, 1)
    if "kernel.verdict" not in text:
        return
    from kernforge_guard import receipts

    if faults := receipts.faults_of_text(text):
        reason = f"Nobody could rely on the verdict in {write.path}: {'; '.join(faults)}."
        yield Judgement("stop", "gate.verdict", reason, "Correct it, and write it again.")
