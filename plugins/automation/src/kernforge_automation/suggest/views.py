"""Suggestions for a terminal, and as a page."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from pathlib import Path

import click

from kernforge.app import App
from kernforge.dashboard import Table, page_path, table_text
from kernforge.files import write_atomic
from kernforge.output import badge, plain
from kernforge.page import page, prose
from kernforge_automation.suggest.model import OPEN, Answer, Board, Card, Signal

_NOTHING = "Nothing to suggest."
_STATES = {"in_progress": "accepted", "completed": "done", "canceled": "dismissed"}
_STYLE = """
.panel p { margin: .4rem 0 } .panel ul { margin: 0; padding-left: 1.2rem }
.columns { --aside: 26rem } .closed { opacity: .65 }
.chip { margin: .15rem .35rem .15rem 0; font: 13px/1.5 var(--mono); text-align: left }
.main { border-color: var(--accent); color: var(--accent) }
.copied::after { content: " copied"; color: var(--green) }
"""
_SCRIPT = """
for (const chip of document.querySelectorAll(".chip")) chip.onclick = async () => {
  getSelection().selectAllChildren(chip);
  try { await navigator.clipboard.writeText(chip.textContent); }
  catch { if (!document.execCommand("copy")) return; }
  chip.classList.add("copied");
  setTimeout(() => chip.classList.remove("copied"), 1200);
};
"""


def board_text(board: Board) -> str:
    blocks = [_card_text(each) for each in board.suggestions] or [_NOTHING]
    blocks += [f"Could not ask {plain(each)}" for each in board.problems]
    answer = f"`suggest accept ID` or `suggest dismiss ID` answers one (mode: {board.mode}).\n"
    following = f"Next: {plain(board.next)}"
    return "\n\n".join([*blocks, answer + following if board.suggestions else following])


def dashboard_text(board: Board) -> str:
    rows = [(each.name, each.count, ", ".join(each.items)) for each in board.signals]
    return f"{table_text(Table('', ('Signal', 'Count', 'Which'), rows))}\n\n{board_text(board)}"


def answer_text(answer: Answer) -> str:
    head = f"{answer.id}: {_STATES[answer.state]}. {plain(answer.note)}"
    gap = "\n" if answer.ran else ""
    return f"{gap}{head}\n\nNext: {plain(answer.next)}"


def write_page(app: App, board: Board) -> Path:
    path = page_path(app, "suggest")
    figures = "".join(
        f'<p class="panel"><strong>{each.count:,}</strong>{each.name}</p>' for each in board.signals
    )
    cards = "".join(map(_card_html, board.suggestions)) or f'<p class="panel">{_NOTHING}</p>'
    side = [
        *(_signal_html(each) for each in board.signals if each.count),
        _list_html("Could not ask", map(_text, board.problems)),
        _list_html("Other dashboards", _links(app, path)),
    ]
    body = (
        f'<p class="muted">Mode: {board.mode}. Click a command to copy it.</p>'
        f'<div class="figures">{figures}</div>'
        f'<div class="columns"><div>{cards}</div><aside>{"".join(side)}</aside></div>'
    )
    write_atomic(path, page("Suggested next steps", body, style=_STYLE, script=_SCRIPT, dated=True))
    return path


def _card_text(card: Card) -> str:
    state = f" ({_STATES[card.state]})" if card.state in _STATES else ""
    head = f"{badge(card.priority)} {click.style(card.id, bold=True)}: {plain(card.title)}{state}"
    return "\n  ".join(filter(None, [head, plain(card.reason), plain(card.command)]))


def _text(text: str) -> str:
    return escape(plain(text))


def _chips(commands: Iterable[str], kind: str = "") -> str:
    return "".join(f'<button class="chip {kind}">{_text(each)}</button>' for each in commands)


def _card_html(card: Card) -> str:
    state = f' <span class="badge">{_STATES[card.state]}</span>' if card.state in _STATES else ""
    title = f'<span class="badge {card.priority}">{card.priority}</span> {_text(card.title)}{state}'
    if card.state not in OPEN:
        return f'<article class="panel closed">{title}</article>'
    refs = ", ".join(f"<code>{_text(each)}</code>" for each in card.refs)
    answers = (f"kernforge suggest {verb} {card.id}" for verb in ("accept", "dismiss"))
    return (
        f'<article class="panel"><h2>{title}</h2><p>{prose(card.reason)}</p>'
        + (refs and f'<p class="muted">Rests on {refs}</p>')
        + f"<p>{_chips([card.command], 'main')}{_chips(card.related)}</p>"
        f"<p>{_chips(answers, 'muted')}</p></article>"
    )


def _signal_html(signal: Signal) -> str:
    items = list(map(prose, signal.items))
    if left := signal.count - len(items):
        items.append(f"and {left:,} more")
    return _list_html(signal.name, items)


def _list_html(title: str, items: Iterable[str]) -> str:
    listed = "".join(f"<li>{each}</li>" for each in items)
    return listed and f'<section class="panel"><h2>{title}</h2><ul>{listed}</ul></section>'


def _links(app: App, own: Path) -> Iterable[str]:
    """A link to each of these pages that has been written, and the command that writes it."""
    pages = {
        "verify dashboard --html": "verify-dashboard.html",
        "evidence dashboard --html": "evidence-dashboard.html",
        "analyze-dashboard": "../analysis/latest/dashboard.html",
    }
    for command, name in pages.items():
        if command.partition(" ")[0] in app.plugins.commands:
            link = f'<a href="{name}">open</a>' if (own.parent / name).is_file() else ""
            yield _chips([f"kernforge {command}"]) + link
