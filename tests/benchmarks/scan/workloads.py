"""Repeatable variations on a source tree: one-file edits, and subsets of a given size."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator

from trees import count_lines, suffix

STATEMENT = b"KeStallExecutionProcessor(1);"
FINAL_RETURN = re.compile(rb"^( {4}|\t)return\b[^;\n]*;[ \t]*(\r?\n)\s*^\}", re.MULTILINE)


def edits(files: dict[str, bytes], count: int) -> Iterator[tuple[str, bytes]]:
    """Yield up to `count` kernel-mode C files, small to large, each with a statement added."""
    candidates = sorted(
        (len(content), path, place.start(), place[1] + STATEMENT + place[2])
        for path, content in files.items()
        if suffix(path) == ".c" and b"NTSTATUS" in content and "umdf" not in path.lower()
        if (place := FINAL_RETURN.search(content))
    )
    count = min(count, len(candidates))
    for number in range(count):
        _, path, offset, line = candidates[(2 * number + 1) * len(candidates) // (2 * count)]
        yield path, files[path][:offset] + line + files[path][offset:]


def subset(files: dict[str, bytes], share: float) -> dict[str, bytes]:
    """About `share` of the lines, in whole second-level folders so that drivers stay intact.

    Folders are taken in the order of their names' hashes, which mixes the kinds of driver.
    """
    folders: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
    for path, content in files.items():
        folders["/".join(path.split("/")[:-1][:2])][path] = content
    room = share * count_lines(files)
    chosen: dict[str, bytes] = {}
    for name in sorted(folders, key=lambda name: hashlib.sha256(name.encode()).digest()):
        if (lines := count_lines(folders[name])) <= room:
            chosen |= folders[name]
            room -= lines
    return chosen
