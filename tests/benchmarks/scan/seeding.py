"""Plant bugs in maintained code, at most one in a function, by taking out a check or a release.

Sites are chosen by their text, with no help from the scanner. Some changes are harmless, or lie in
code that an `#if` leaves out, so no scanner can find them all.
"""

import random
import re
from collections.abc import Iterator
from typing import NamedTuple

from trees import suffix

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.DOTALL)
_BODY = re.compile(r"^\{.*?^\}", re.DOTALL | re.MULTILINE)
_ALLOCATED = (
    r"(?P<name>[\w>.-]+)\s*=\s*(?:\([\w\s*]+\)\s*)?"
    r"\w*(?:Alloc|ForMdlSafe|MapIoSpace|IoBuild)\w*\s*\([^;]*\);\s*if\s*\(\s*"
)
_STATEMENT = r"(?<=[;{{}}])\s*(?P<site>(?:{})\s*\([^;]*\));"
_LENGTH = r"[\w>.-]*(?:In|Out|in|out)\w*Buf\w*Len\w*"
_IS_NULL = r"(?P<site>(?P=name)\s*==\s*NULL|NULL\s*==\s*(?P=name)|!\s*(?P=name))\s*\)"
_TOO_SHORT = rf"if\s*\(\s*(?P<site>{_LENGTH}\s*<\s*sizeof\s*\(\s*\w+\s*\))"
_UNLOCK = r"\w*Release\w*(?:Lock|Mutex|Resource)\w*|\w+LockRelease"
_FREE = (
    r"(?:ExFreePool\w*|IoFree\w+|ObDereferenceObject|ZwClose|WdfRegistryClose"
    r"|FltRelease(?:Context|FileNameInformation))(?=\s*\(\s*\w+\s*[,)])"
)
# A class of bug, a pattern whose `site` is replaced, and what takes its place.
SEEDS = {
    "NULL test": ("null-deref", _ALLOCATED + _IS_NULL, "0"),
    "length test": ("buffer-length", _TOO_SHORT, "0"),
    "lock release": ("lock", _STATEMENT.format(_UNLOCK), ""),
    "free": ("leak", _STATEMENT.format(_FREE), ""),
}


class Seeded(NamedTuple):
    """`first` and `last` are the lines of the function's body."""

    kind: str
    bug_class: str
    file: str
    line: int
    first: int
    last: int


def seed(files: dict[str, bytes]) -> tuple[dict[str, bytes], list[Seeded]]:
    """The changed files, with every line where it was, and the bugs."""
    choose = random.Random(1).choice
    changed, bugs = dict(files), []
    for file in sorted(name for name in files if suffix(name) in (".c", ".cpp")):
        text = files[file].decode("latin-1")
        code = _COMMENT_OR_STRING.sub(lambda match: _blank(match[0]), text)
        for body in _BODY.finditer(code):
            if sites := list(_sites(code, *body.span())):
                kind, start, end = choose(sites)
                bug_class, _, instead = SEEDS[kind]
                text = (
                    text[:start] + instead + _blank(text[start + len(instead) : end]) + text[end:]
                )
                lines = (code.count("\n", 0, at) + 1 for at in (start, *body.span()))
                bugs.append(Seeded(kind, bug_class, file, *lines))
        changed[file] = text.encode("latin-1")
    return changed, bugs


def _sites(code: str, start: int, end: int) -> Iterator[tuple[str, int, int]]:
    for kind, (_, pattern, _) in SEEDS.items():
        for match in re.compile(pattern).finditer(code, start, end):
            yield kind, *match.span("site")


def _blank(text: str) -> str:
    return re.sub(r"[^\r\n]", " ", text)
