"""Small phrases that several reports share."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from kernforge.output import listed
from kernforge_analysis.model import Cite

FOREIGN = ("generated", "vendored")  # the reasons for leaving code out that --all overrides
_PLAIN_ARGUMENT = re.compile(r"[\w./:-]+")


def spoken(chain: Sequence[Cite]) -> str:
    """`Dispatch -> Handler -> memcpy`."""
    return " -> ".join(filter(None, [*(step.function for step in chain), chain[-1].shows]))


def some(names: Iterable[str], most: int = 6) -> str:
    return listed(list(names), most)


def argument(text: str, placeholder: str) -> str:
    """A name for a command that may be pasted into any shell; `placeholder` if that is unsafe."""
    if text.startswith("-") or not _PLAIN_ARGUMENT.fullmatch(text.replace(" ", "")):
        return placeholder
    return f'"{text}"' if " " in text else text
