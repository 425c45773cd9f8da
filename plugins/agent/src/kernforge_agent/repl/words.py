"""Splits a typed line into arguments. It is half command and half prose, so no shell's rules fit.

A backslash is always itself, for Windows paths. Quotes group only when they open at the start of a
word or value and close at the end of one, so an apostrophe stays where it was typed.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

_WORD = re.compile(r"""(?P<lead>@|[\w-]{1,40}[=:]|-[A-Za-z])?(?P<quote>["'])\S*|\S+""")
_CLOSING = {quote: re.compile(rf"{quote}(?!\S)") for quote in "\"'"}
_OPTION = re.compile(r"--?[A-Za-z]|--$")


def split(line: str) -> list[str]:
    words, at = [], 0
    closing = dict(_CLOSING)
    while word := _WORD.search(line, at):
        quote, start = word["quote"], word.end("quote")
        if quote in closing and (end := closing[quote].search(line, start)):
            words.append((word["lead"] or "") + line[start : end.start()])
            at = end.end()
        else:
            closing.pop(quote, None)  # none closes later either, and looking again is quadratic
            words.append(word[0])
            at = word.end()
    return words


def quoted(word: str) -> str:
    """What to type so that `split` gives `word`."""
    if not re.search(r"\s", word):
        return word
    return f'@"{word[1:]}"' if word.startswith("@") else f'"{word}"'


def as_arguments(words: Sequence[str]) -> list[str]:
    """Keeps prose such as `returns -1` or `a -> b` from being read as options."""
    last_option = max((at for at, word in enumerate(words) if _OPTION.match(word)), default=-1)
    for index in range(last_option + 2, len(words)):
        if words[index].startswith("-") and words[index] != "-":
            return [*words[:index], "--", *words[index:]]
    return list(words)
