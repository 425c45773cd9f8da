"""A report written once, and shown in a terminal or as Markdown. A pack's text stays text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import click

from kernforge import markdown, output

_STATUS_WORDS = {"pass": "green", "degraded": "yellow", "fail": "red"}


def _one_line(text: object) -> str:
    return output.one_line(str(text))


def _escaped(text: object) -> str:
    return markdown.escape(str(text))


class Sheet:
    """Empty lists and tables are left out, with their headings."""

    def __init__(self, title: str, *lines: str) -> None:
        self._text = [
            click.style(_one_line(title), bold=True),
            *map(_one_line, filter(None, lines)),
        ]
        self._markdown = [f"# {_escaped(title)}", *map(_escaped, filter(None, lines))]

    def heading(self, heading: str) -> None:
        self._text.append("")
        if heading:
            self._text.append(click.style(_one_line(heading), bold=True))
            self._markdown.append(f"## {_escaped(heading)}")

    def items(self, heading: str, items: Iterable[object]) -> Sheet:
        if listed := list(items):
            self.heading(heading)
            self._text += [f"  {_one_line(item)}" for item in listed]
            self._markdown.append("\n".join(f"- {_escaped(item)}" for item in listed))
        return self

    def table(
        self, heading: str, columns: Sequence[str], rows: Iterable[Sequence[object]]
    ) -> Sheet:
        if listed := list(rows):
            self.heading(heading)
            self._text.append(output.table(columns, [_coloured(row) for row in listed]))
            cells = [columns, ["---"] * len(columns), *listed]
            self._markdown.append(
                "\n".join(f"| {' | '.join(map(_escaped, row))} |" for row in cells)
            )
        return self

    def close(self, warnings: Iterable[str] = (), command: str = "") -> Sheet:
        """The warnings, and in a terminal the next command worth running."""
        self.items("Warnings", warnings)
        if command:
            self._text += ["", f"Next: {output.plain(command)}"]
        return self

    def text(self) -> str:
        return "\n".join(self._text)

    def markdown(self) -> str:
        return "\n\n".join(self._markdown) + "\n"


def _coloured(row: Sequence[object]) -> list[str]:
    cells = map(_one_line, row)
    return [click.style(c, fg=_STATUS_WORDS[c]) if c in _STATUS_WORDS else c for c in cells]
