"""What the index keeps of one file. Tuples, because a large tree's must unpickle quickly."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from typing import NamedTuple

WORD = re.compile(r"[^\W\d]\w*")


class Definition(NamedTuple):
    """A function or a type. A method's `name` is `Class::method` in C++, else `Class.method`.

    `calls` maps each call to its first line: `f` is a plain call, `.f` one on an object, and
    `A::f` a qualified one. `words` are the other identifiers of the body, joined by spaces.
    `digest` changes with the code, but not when it only moves.
    """

    name: str
    kind: str
    file: str
    line: int
    end_line: int
    static: bool = False
    signature: str = ""
    calls: Mapping[str, int] = {}
    words: str = ""
    digest: str = ""

    @property
    def short_name(self) -> str:
        return split_name(self.name)[1]

    @property
    def owner(self) -> str:
        """A method's class."""
        return split_name(self.name)[0]


class SourceFile(NamedTuple):
    """`macros` maps a name to its line and its whole definition, for C and C++ constants too.

    `words` are the identifiers outside function bodies, and `tables` those in initialisers there.
    """

    path: str
    language: str
    lines: int
    stamp: str
    definitions: tuple[Definition, ...] = ()
    imports: tuple[str, ...] = ()
    macros: Mapping[str, tuple[int, str]] = {}
    words: str = ""
    tables: str = ""


class Skipped(NamedTuple):
    path: str
    reason: str


def split_name(name: str) -> tuple[str, str]:
    owner, _, short = name.rpartition("::" if "::" in name else ".")
    return owner, short


def called_name(call: str) -> str:
    """A key of `Definition.calls` without its qualifier."""
    return call.rpartition(":")[2].lstrip(".")


def text_digest(text: str) -> str:
    """Blind to layout."""
    data = "".join(text.split()).encode("utf-8", "replace")
    return hashlib.blake2b(data, digest_size=6).hexdigest()
