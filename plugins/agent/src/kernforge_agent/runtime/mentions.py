"""The files and pictures that a request names as `@file`, `@file:10-40` or `@"a b.c"`."""

from __future__ import annotations

import base64
import itertools
import re
from pathlib import Path

from kernforge import KernforgeError
from kernforge.chat import Image
from kernforge_agent.runtime.reads import read_bytes
from kernforge_agent.runtime.turn import Turn
from kernforge_agent.runtime.ui import Activity
from kernforge_agent.tools.reading import excerpt

MAX_MENTIONS = 20
MAX_IMAGE_BYTES = 20 << 20

_MENTION = re.compile(
    r"""(?x) (?<![\w@]) @
    (?: "(?P<quoted>[^"\n]{1,1000})" | (?P<bare> (?:[A-Za-z]:(?=[\\/]))? [^\s:,;()"`]{1,1000} ) )
    (?: :(?P<first>\d{1,9}) (?:-(?P<last>\d{1,9}))? )?"""
)
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_SIGNATURES = {
    "png": rb"\x89PNG",
    "jpeg": rb"\xff\xd8\xff",
    "gif": b"GIF8",
    "webp": b"RIFF....WEBP",
}


def attachments(turn: Turn) -> list[str | Image]:
    """A word that names no file, such as `@param`, is only a word."""
    attached: list[str | Image] = []
    for mention in itertools.islice(_MENTION.finditer(turn.request), MAX_MENTIONS):
        try:
            if (path := _named_file(turn, mention)) is None:
                continue
            name = turn.app.workspace.relative(path)
            if path.suffix.lower() in _PICTURES:
                turn.permit_reading(name)
                attached.append(load_image(path))
            else:
                lines = int(mention["first"] or 1), int(mention["last"] or 0)
                attached.append(excerpt(turn, name, *lines))
        except (KernforgeError, OSError) as error:
            turn.show(Activity("warning", f"{mention[0]} was not attached: {error}"))
    return attached


def load_image(path: Path) -> Image:
    if (data := read_bytes(path)) is None:
        raise KernforgeError(f"there is no image {path}")
    kinds = (kind for kind, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL))
    if (kind := next(kinds, None)) is None or len(data) > MAX_IMAGE_BYTES:
        limit = f"{MAX_IMAGE_BYTES >> 20} MiB"
        raise KernforgeError(f"{path} is not a PNG, JPEG, GIF or WebP image of at most {limit}")
    return Image(f"image/{kind}", base64.b64encode(data).decode("ascii"))


def _named_file(turn: Turn, mention: re.Match[str]) -> Path | None:
    typed = mention["quoted"] or mention["bare"]
    # A full stop or a Korean particle may cling to the name.
    for name in (typed, mention["quoted"] or re.sub(r"[^A-Za-z0-9_]+$", "", typed)):
        if (path := turn.path(str(turn.app.workspace.start / name))).is_file():
            return path
    if path.suffix.lower() in _PICTURES or re.search(r"[\\/].*\.\w+$", name):
        raise KernforgeError("there is no such file")
    return None
