"""Dashboards as data, so that every plugin's look the same in a terminal, in JSON and in HTML.

Pass users' text as it is: each renderer makes it safe.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import click
from attrs import frozen

from kernforge import output
from kernforge.files import write_atomic
from kernforge.page import page, prose
from kernforge.serial import to_data
from kernforge.terminal import at_terminal, open_in_browser

if TYPE_CHECKING:
    from kernforge.app import App

Cell = str | int

_LONGEST_CELL = 90
_BAR_WIDTH = 20
_STYLE = """
section > p { margin: 0 }
aside td { border: 0; padding: .15rem 0 .15rem .6rem; vertical-align: middle }
aside td:first-child { width: 100%; padding-left: 0 }
.bar { min-width: 4.5rem }
.bar div { height: .5rem; background: var(--accent); border-radius: .25rem }
.wide { overflow-x: auto }
.short, th { white-space: nowrap }
.number { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums }
"""


@frozen
class Figure:
    label: str
    value: Cell


@frozen
class Tally:
    """How many of each, drawn as bars in the order given. A tally of nothing is left out."""

    title: str
    counts: Mapping[str, int]

    @classmethod
    def of(cls, title: str, names: Iterable[str]) -> Tally:
        """Counts the names, commonest first."""
        return cls(title, dict(Counter(names).most_common()))


@frozen
class Table:
    """`badges` names the headings whose cells are a severity, status or verdict.

    A table with no rows shows `empty`, or is left out if that is blank.
    """

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    badges: Sequence[str] = ()
    empty: str = ""


@frozen
class Dashboard:
    """`note` is a sentence under the title; `next` is the next command worth running."""

    title: str
    figures: Sequence[Figure] = ()
    tallies: Sequence[Tally] = ()
    tables: Sequence[Table] = ()
    note: str = ""
    next: str = ""


html_option = click.option("--html", is_flag=True, help="Write a page and, at a terminal, open it.")


def when(time: str) -> str:
    """A record's time, to the minute, for a cell."""
    return time[:16].replace("T", " ")


def show(app: App, name: str, dashboard: Dashboard, output_format: str, *, html: bool) -> None:
    """What a `dashboard` command does: print it, or write its page."""
    if not html:
        output.emit(dashboard, output_format, as_text)
        return
    path = page_path(app, name)
    write_atomic(path, as_html(dashboard))
    announce(path, dashboard, output_format)


def page_path(app: App, name: str) -> Path:
    return app.workspace.output_folder("reports") / f"{name}-dashboard.html"


def announce(path: Path, shown: object, output_format: str) -> None:
    """Name a page that was written. In JSON its `path` joins the fields of `shown`."""
    wrote = f"Wrote {output.plain(str(path))}"
    output.emit({**to_data(shown), "path": path}, output_format, lambda _: wrote)
    open_for_reader(path, output_format)


def open_for_reader(path: Path, output_format: str) -> None:
    """Open a page in the browser, unless a script asked for it."""
    if output_format == "text" and at_terminal():
        open_in_browser(path)


def commands(group: click.Group, name: str) -> Callable[[Callable[[App], Dashboard]], None]:
    """Gives a group `dashboard [--html]` and `dashboard-html`, from the function that builds it."""

    def register(build: Callable[[App], Dashboard]) -> None:
        @output.format_option()
        @click.pass_obj
        def run(app: App, output_format: str, html: bool = True) -> None:
            show(app, name, build(app), output_format, html=html)

        short = click.command("dashboard-html", help="Short for dashboard --html.")(run)
        group.add_command(short)
        both = click.Command("dashboard", callback=run, params=[*short.params], help=build.__doc__)
        group.add_command(html_option(both))

    return register


def as_text(dashboard: Dashboard) -> str:
    head = [_bold(dashboard.title), output.plain(dashboard.note)]
    figures = [(_line(_capital(each.label)), _bold(each.value)) for each in dashboard.figures]
    blocks = [
        "\n".join(filter(None, head)),
        output.table((), figures),
        *map(_tally_text, _tallies(dashboard)),
        *(table_text(table) for table in dashboard.tables),
        dashboard.next and f"Next: {output.plain(dashboard.next)}",
    ]
    return "\n\n".join(filter(None, blocks))


def table_text(table: Table) -> str:
    """One table for a terminal. Each cell is one line, and a long one is cut."""
    rows = [
        [
            output.badge(_line(cell)) if heading in table.badges else _line(cell)
            for heading, cell in zip(table.headings, row, strict=True)
        ]
        for row in table.rows
    ]
    headings = [_line(_capital(heading)) for heading in table.headings]
    body = output.table(headings, rows) if rows else output.plain(table.empty)
    return f"{_bold(table.title)}\n{body}" if table.title and body else body


def as_html(dashboard: Dashboard) -> str:
    figures = "".join(
        f'<p class="panel"><strong>{_escaped(each.value)}</strong>'
        f"{_escaped(_capital(each.label))}</p>"
        for each in dashboard.figures
    )
    tallies = "".join(map(_tally_html, _tallies(dashboard)))
    content = "".join(_table_html(each) for each in dashboard.tables if each.rows or each.empty)
    if dashboard.next:
        content += f"<p>Next: <code>{escape(output.plain(dashboard.next))}</code></p>"
    if tallies:
        content = f'<div class="columns"><div>{content}</div><aside>{tallies}</aside></div>'
    parts = [
        dashboard.note and f'<p class="muted">{_escaped(dashboard.note)}</p>',
        figures and f'<div class="figures">{figures}</div>',
        content,
    ]
    return page(dashboard.title, "\n".join(parts), style=_STYLE, dated=True)


def _tallies(dashboard: Dashboard) -> list[Tally]:
    return [tally for tally in dashboard.tallies if any(tally.counts.values())]


def _capital(label: str) -> str:
    return label[:1].upper() + label[1:]


def _words(cell: Cell) -> str:
    return f"{cell:,}" if isinstance(cell, int) else output.plain(cell)


def _line(cell: Cell) -> str:
    return output.shorten(output.one_line(_words(cell)), _LONGEST_CELL)


def _bold(cell: Cell) -> str:
    return click.style(_line(cell), bold=True)


def _escaped(cell: Cell) -> str:
    return prose(_words(cell))


def _shares(tally: Tally) -> list[tuple[str, int, float]]:
    most = max(tally.counts.values())
    return [(name, count, count / most) for name, count in tally.counts.items()]


def _tally_text(tally: Tally) -> str:
    rows = [
        (f"  {_line(name)}", _line(count), "#" * max(count > 0, round(share * _BAR_WIDTH)))
        for name, count, share in _shares(tally)
    ]
    return f"{_bold(tally.title)}\n{output.table((), rows)}"


def _panel(title: str, content: str) -> str:
    heading = title and f"<h2>{_escaped(title)}</h2>"
    return f'<section class="panel wide">{heading}{content}</section>'


def _tally_html(tally: Tally) -> str:
    rows = "".join(
        f"<tr><td>{_escaped(name)}</td>{_cell_html(count, False)}"
        f'<td class="bar"><div style="width:{share:.0%}"></div></td></tr>'
        for name, count, share in _shares(tally)
    )
    return _panel(tally.title, f"<table>{rows}</table>")


def _table_html(table: Table) -> str:
    if not table.rows:
        return _panel(table.title, f'<p class="muted">{_escaped(table.empty)}</p>')
    head = "".join(
        f'<th class="{"number" if isinstance(cell, int) else ""}">'
        f"{_escaped(_capital(heading))}</th>"
        for heading, cell in zip(table.headings, table.rows[0], strict=True)
    )
    badges = [heading in table.badges for heading in table.headings]
    rows = "".join(f"<tr>{''.join(map(_cell_html, row, badges))}</tr>" for row in table.rows)
    return _panel(table.title, f"<table><thead><tr>{head}</tr></thead>{rows}</table>")


def _cell_html(cell: Cell, badge: bool) -> str:
    text = _escaped(cell)
    if isinstance(cell, int):
        return f'<td class="number">{text}</td>'
    if badge and cell:
        return f'<td><span class="badge {text if cell.isalpha() else ""}">{text}</span></td>'
    return f'<td class="short">{text}</td>' if len(cell) <= 30 else f"<td>{text}</td>"
