"""The ids of stored things, and how a user names one."""

from __future__ import annotations

import secrets
from collections.abc import Iterable
from datetime import datetime

from kernforge.errors import KernforgeError


def new_id(prefix: str, size: int = 6) -> str:
    """`size` random bytes, in hexadecimal."""
    return f"{prefix}-{secrets.token_hex(size)}"


def dated_id(prefix: str, time: datetime) -> str:
    """For what has a folder of its own, so that the folders sort by age."""
    return new_id(f"{prefix}-{time:%Y%m%d-%H%M%S}", 2)


def is_latest(typed: str) -> bool:
    return typed.lower() == "latest"


def unknown(noun: str, typed: str, listing: str) -> KernforgeError:
    """The error for an id that names nothing. `listing` is the command that has the ids."""
    return KernforgeError(f"there is no {noun} {typed!r:.80}: `kernforge {listing}` lists them")


def chosen(known: Iterable[str], typed: str, noun: str, listing: str) -> str:
    """The id that is `typed` or starts with it, in any letter case and with or without its kind."""
    wanted = typed.strip().lower()
    forms = {id: (id.lower(), id.lower().partition("-")[2]) for id in known} if wanted else {}
    fitting = [id for id, (whole, _) in forms.items() if whole == wanted] or sorted(
        id for id, spellings in forms.items() if any(s.startswith(wanted) for s in spellings)
    )
    if not fitting:
        raise unknown(noun, typed, listing)
    if len(fitting) > 1:
        listed = ", ".join(fitting[:5]) + ", ..." * (len(fitting) > 5)
        raise KernforgeError(f"{typed!r} fits more than one {noun}: {listed}")
    return fitting[0]
