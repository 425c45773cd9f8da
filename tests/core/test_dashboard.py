import json

import click
import pytest

from kernforge import dashboard
from kernforge.dashboard import Dashboard, Figure, Table, Tally, as_html, as_text, show

HOSTILE = '<img src=x onerror="alert(1)">\x1b[2J\n한글'
BOARD = Dashboard(
    "Checks",
    [Figure("records", 12345), Figure(HOSTILE, HOSTILE)],
    [Tally("By kind", {"crash": 4, HOSTILE: 1}), Tally("Unused", {"due": 0})],
    [
        Table(
            "Recent",
            ("Status", "Risk", "What"),
            [("failed", 9, HOSTILE), (HOSTILE, 1, "x" * 200)],
            badges=("Status",),
        ),
        Table("Open", ("What",), [], empty="Nothing is `<open>`."),
        Table("Hidden", ("What",), []),
    ],
    note=HOSTILE,
    next="kernforge verify",
)


def test_the_terminal_gets_one_safe_line_a_row():
    text = click.unstyle(as_text(BOARD))
    assert (
        "Records" in text and "12,345" in text and "Nothing is" in text and "x" * 87 + "..." in text
    )
    assert "\x1b" not in text and "Hidden" not in text and "Unused" not in text
    assert text.endswith("Next: kernforge verify")


def test_the_page_shows_users_text_as_text(page):
    page.set_content(as_html(BOARD))
    assert page.locator("img").count() == 0
    assert page.locator("h2").all_inner_texts() == ["Recent", "Open", "By kind"]
    assert page.locator("section code").all_inner_texts() == ["<open>"]
    assert page.inner_text("footer").endswith(" UTC")
    assert page.locator(".badge.failed").inner_text() == "failed"
    assert page.inner_text("main").count("<img src=x") == 6


def test_show_writes_the_page_and_names_it(project, capsys):
    show(project.app(), "checks", BOARD, "json", html=True)
    path = project.root / ".kernforge/reports/checks-dashboard.html"
    printed = json.loads(capsys.readouterr().out)
    assert (printed["path"], printed["figures"][0]["value"]) == (path.as_posix(), 12345)
    assert "12,345" in path.read_text("utf-8")


@pytest.mark.parametrize(
    ("terminal", "output_format", "opens"),
    [(True, "text", True), (True, "json", False), (False, "text", False)],
)
def test_a_page_opens_only_for_a_person(project, monkeypatch, terminal, output_format, opens):
    opened = []
    monkeypatch.setattr(dashboard, "at_terminal", lambda: terminal)
    monkeypatch.setattr(dashboard, "open_in_browser", opened.append)
    show(project.app(), "checks", BOARD, output_format, html=True)
    assert opened == [project.root / ".kernforge/reports/checks-dashboard.html"] * opens
