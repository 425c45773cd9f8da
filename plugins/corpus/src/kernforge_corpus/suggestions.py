"""The commands that a report suggests running next."""

from __future__ import annotations

import re


def quoted(argument: object) -> str:
    """An argument of a suggested command. One that a shell could act on becomes a placeholder."""
    text = str(argument)
    if re.fullmatch(r"[\w./:\\-]+", text):
        return text
    return f'"{text}"' if re.fullmatch(r"[\w./:\\ ()+,@~=-]+", text) else "..."


def command(pack_root: object, *words: object) -> str:
    return " ".join(["kernforge corpus", *map(quoted, words), "--pack", quoted(pack_root)])
