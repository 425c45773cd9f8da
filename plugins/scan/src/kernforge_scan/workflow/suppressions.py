"""Comments that dismiss a finding: `// kernforge-ignore SLUG[, SLUG]: reason`.

One covers the line that it stands on or, if no code does, the next line of code.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator

from kernforge import KernforgeError
from kernforge.records import Finding
from kernforge_scan.workflow.model import Notice
from kernforge_scan.workflow.selection import known_slug
from kernforge_scan.workflow.sources import Sources

_MARK = re.compile(r"kernforge-ignore\b", re.IGNORECASE)
# Literals are matched only so that a `//` inside one starts no comment.
_COMMENT_OR_LITERAL = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n]){1,8}'""",
    re.DOTALL,
)
_FORM = "write `kernforge-ignore SLUG: reason`"


class Suppressions:
    """`warnings` names the comments that have no effect because they are incomplete."""

    def __init__(self, sources: Sources, files: Iterable[str], slugs: Collection[str]) -> None:
        self.warnings: list[Notice] = []
        self._reasons: dict[tuple[str, int, str], str] = {}
        for file in sorted(set(files)):
            for line, covered, words in _directives("\n".join(sources.lines(file))):
                try:
                    named, reason = _parse(words, slugs)
                except KernforgeError as error:
                    problem = f"this suppression has no effect: {error}"
                    self.warnings.append(Notice(file, line, "", problem))
                else:
                    self._reasons |= {(file, covered, slug): reason for slug in named}

    def reason(self, finding: Finding) -> str:
        return self._reasons.get((finding.file, finding.line, finding.slug), "")


def _directives(text: str) -> Iterator[tuple[int, int, str]]:
    """For each: its own line, the line that it covers, and its words after the mark."""
    if not _MARK.search(text):
        return
    code = _COMMENT_OR_LITERAL.sub(_without_comment, text).split("\n")
    line, position = 1, 0
    for match in _COMMENT_OR_LITERAL.finditer(text):
        if not match["comment"] or not _MARK.search(match[0]):
            continue
        line += text.count("\n", position, match.start())
        position = match.start()
        covered = next((n for n in range(line, len(code) + 1) if code[n - 1].strip()), line)
        for words in _MARK.split(match[0].removesuffix("*/"))[1:]:
            yield line, covered, " ".join(each.lstrip(" \t*") for each in words.split("\n"))


def _without_comment(match: re.Match[str]) -> str:
    return "\n" * match[0].count("\n") if match["comment"] else match[0]


def _parse(words: str, slugs: Collection[str]) -> tuple[list[str], str]:
    names, *rest = re.split(r"[:\uff1a]|\s[-\u2013\u2014]+\s", words.lstrip(": \t"), maxsplit=1)
    reason = " ".join("".join(rest).split())
    named = re.findall(r"[^\s,;()\[\]]+", names)
    if not named:
        raise KernforgeError(f"it names no rule; {_FORM}")
    if not re.search(r"\w", reason):
        raise KernforgeError(f"it gives no reason after a colon; {_FORM}")
    return [known_slug(name, slugs) for name in named], reason
