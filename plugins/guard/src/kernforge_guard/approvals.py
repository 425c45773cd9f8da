"""One-time approvals. A stop leaves a request; a person turns it into a grant; a retry uses it.

Both are files named by a hash of the exact call and its folder, so there is no code that an agent
could be shown or talked into repeating.
"""
# ruff: noqa: PTH112, PTH118, PTH208

from __future__ import annotations

import os
import time

from kernforge_guard import state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from kernforge_guard.actions import Action
    from kernforge_guard.shell.verdict import Judgement

KEPT_SECONDS = 24 * 3600
MAX_SHOWN_CHARACTERS = 1 << 20


def request(action: Action, judgement: Judgement) -> None:
    from kernforge_guard.sessions import redacted

    key, now = _key(action), time.time()
    written = (f"write to {action.locate(each.path)}:\n{each.new}" for each in action.writes)
    call = action.command or "\n".join(written) or f"read {', '.join(action.reads)}"
    if len(call) > MAX_SHOWN_CHARACTERS:
        return  # nobody could read what they were approving
    if judgement.rule == "write.credential":
        from kernforge_guard import credentials

        call = credentials.masked(call)
    waiting = {"key": key, "folder": action.cwd, "at": now, "rule": judgement.rule}
    waiting |= {"call": redacted(call), "reason": redacted(judgement.reason)}
    try:
        state.save(state.personal_state("requests", key), waiting)
        state.remove_older(state.personal_state("requests"), now - KEPT_SECONDS)
    except OSError:
        return  # the stop and its reason matter more than the offer to lift it


def waiting() -> list[dict[str, Any]]:
    """Newest first."""
    folder = state.personal_state("requests")
    state.remove_older(folder, time.time() - KEPT_SECONDS)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    found = (state.load(os.path.join(folder, name)) for name in names if "." not in name)
    return sorted(filter(None, found), key=lambda each: -each["at"])


def grant(key: str, minutes: int) -> None:
    now = time.time()
    terms = {"nonce": os.urandom(16).hex(), "from": now, "until": now + 60 * minutes}
    state.remove_older(state.personal_state("grants"), now - 2 * KEPT_SECONDS)
    state.save(state.personal_state("grants", key), terms)
    state.remove(state.personal_state("requests", key))


def use(action: Action) -> bool:
    """Whether this call was approved. Of any number of callers, one is told so."""
    path = state.personal_state("grants", _key(action))
    terms = state.load(path)
    if not terms or not terms["from"] <= time.time() < terms["until"]:
        return False
    try:
        # Two processes can both delete or rename one file on Windows, but not both create it.
        os.close(os.open(f"{path}.{terms['nonce']}.used", os.O_CREAT | os.O_EXCL | os.O_WRONLY))
    except FileExistsError:
        return False
    return True


def _key(action: Action) -> str:
    writes = [part for each in action.writes for part in (each.path, each.new, repr(each.old))]
    folder = os.path.normcase(action.locate("."))
    return state.digest(folder, action.shell or "", action.command, *writes, *action.reads)
