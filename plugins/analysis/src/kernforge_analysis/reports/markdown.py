"""Documents as Markdown, in which every name from the source is plain text."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Iterator

from kernforge.output import plain
from kernforge_analysis.model import Analysis, Section
from kernforge_analysis.reports.documents import Document

# An underscore inside a word marks nothing, and escaping it would spoil most names.
# Each branch starts with its character, which makes the search several times quicker.
_MARKUP = re.compile(r"[\\`*\[\]<|&~$@]|_(?<![^\W_]_)|_(?![^\W_])|:(?=//)|\.(?<=www\.)")


@functools.lru_cache(1 << 16)
def escape(text: str) -> str:
    if text.isalnum():
        return text
    return _MARKUP.sub(lambda mark: "\\" + mark[0], " ".join(plain(text).split()))


def markdown(analysis: Analysis, document: Document, stale: Collection[str] = ()) -> str:
    """`stale` are the files that have changed since the run."""
    where = f" of {analysis.path}" if analysis.path else ""
    about = f"Run {analysis.id}{where}, in {analysis.mode} mode. Goal: {analysis.goal}"
    blocks = [f"# {document.title}", escape(about)]
    if stale:
        blocks.append(
            f"**Stale.** Files changed since this run: {len(stale):,}. Rows that rest on them are "
            "marked. Run `kernforge analyze-project` again."
        )
    for section in document.sections:
        blocks += [
            f"## {escape(section.title)}",
            escape(section.text),
            "\n".join(_table(section, stale)),
        ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _table(section: Section, stale: Collection[str]) -> Iterator[str]:
    if not section.rows:
        return
    cited = any(row.chain for row in section.rows)
    headings = [*map(escape, section.headings), *(["Source"] if cited else [])]
    yield f"| {' | '.join(headings)} |"
    yield "|" + "---|" * len(headings)
    for row in section.rows:
        cells = list(map(escape, row.cells))
        if cited:
            changed = stale and any(step.file in stale for step in row.chain)
            places = " -> ".join(escape(str(step)) for step in row.chain)
            cells.append(places + (" **stale**" if changed else ""))
        yield f"| {' | '.join(cells)} |"
