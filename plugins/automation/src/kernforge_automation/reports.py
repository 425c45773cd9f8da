"""Automations in words: for a terminal, the digest file and the daemon's log."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

import click

from kernforge.dashboard import Table, table_text, when
from kernforge.markdown import fenced
from kernforge.output import badge, counted, plain, table
from kernforge.times import spell
from kernforge_automation import times
from kernforge_automation.model import Automation, Cycle, Daemon, Delivery, Digest, Outbox, Run
from kernforge_automation.unattended import spelled

_HEADINGS = ("Id", "Command", "Every", "Next run", "Last run", "When")
_SHOWN_LINES = 8


def next_run(automation: Automation, at: str) -> str:
    if automation.paused:
        return "paused"
    if not automation.next_run_at:
        return "on request"
    wait = times.between(at, automation.next_run_at)
    return f"in {spell(wait, 2)}" if wait > 0 else "due"


def listing(automations: Sequence[Automation], at: str, empty: str = "") -> str:
    return table_text(
        Table("", _HEADINGS, [_row(each, at) for each in automations], ["Last run"], empty)
    )


def run_text(run: Run) -> str:
    code = f", exit status {run.exit_code}" if run.exit_code else ""
    took = f" in {spell(run.seconds, 2)}" if run.seconds >= 1 else ""
    return f"{run.automation} {badge(run.status)}{took}{code}"


def digest_text(digest: Digest, notes: Sequence[str] = ()) -> str:
    blocks = [
        "\n".join(f"Ran {run_text(run)}" for run in digest.runs),
        click.style(digest.text, bold=True),
        listing(digest.automations, digest.created_at),
        *(f"{run_text(run)}\n{_tail(run)}".rstrip() for run in _failures(digest)),
        "\n".join(filter(None, [*notes, _undelivered(digest)])),
        f"Next: {digest.next}",
    ]
    return "\n\n".join(filter(None, blocks))


def cycle_text(cycle: Cycle) -> str:
    posted = delivery_text(cycle.delivery) if cycle.delivery else ""
    return digest_text(cycle.digest, [cycle.path and f"Wrote {plain(cycle.path)}", posted])


def delivery_text(delivery: Delivery) -> str:
    sent = f"Sent {counted(delivery.sent, 'digest')} to {plain(delivery.receiver)}"
    return f"{sent}; {delivery.waiting} kept: {delivery.problem}" if delivery.waiting else sent


def outbox_text(outbox: Outbox) -> str:
    if not outbox.total:
        return "No digest is waiting."
    rows = [
        (when(each.digest.created_at), each.receiver, each.digest.text) for each in outbox.letters
    ]
    title = f"{counted(outbox.total, 'digest')} waiting, oldest first"
    text = table_text(Table(title, ("Made (UTC)", "For", "Digest"), rows))
    return f"{text}\n\nNext: kernforge automation outbox send --webhook-url URL"


def brief(cycle: Cycle) -> str:
    """One line."""
    posted = [delivery_text(cycle.delivery)] if cycle.delivery else []
    return "; ".join([*map(run_text, cycle.digest.runs), cycle.digest.text, *posted])


def daemon_text(daemon: Daemon) -> str:
    if not daemon.running:
        return "The daemon is not running.\n\nNext: kernforge automation daemon-start --notify"
    rows = [
        ("Since", f"{when(daemon.started_at)} UTC"),
        ("Every", spell(daemon.interval_seconds)),
        ("Cycles", daemon.cycles),
        *([("Last cycle", f"{when(daemon.last_cycle_at)} UTC")] if daemon.cycles else []),
        *([("Webhook", plain(daemon.webhook))] if daemon.webhook else []),
        ("Log", plain(daemon.log)),
    ]
    head = f"The daemon is running, as process {daemon.pid}."
    return f"{head}\n{table((), rows)}\n\nNext: kernforge automation digest"


def markdown(digest: Digest) -> str:
    """Users' text and commands' output stand only in code, where nothing is markup."""
    counts = ("total", "due", "failed", "paused", "undelivered")
    facts = [f"- {name}: {getattr(digest, name)}" for name in ("id", "created_at", *counts)]
    lines = ["# Automation digest", "", *facts, ""]
    if digest.automations:
        rows = [_row(each, digest.created_at) for each in digest.automations]
        lines += [fenced(click.unstyle(table(_HEADINGS, rows)), "text"), ""]
    for run in _failures(digest):
        lines += [f"## `{run.automation}` {run.status}", "", fenced(run.output, "text"), ""]
    return "\n".join([*lines, f"Next: `{digest.next}`", ""])


def _row(automation: Automation, at: str) -> tuple[str, ...]:
    run = automation.last_run
    return (
        automation.id,
        spelled(automation.command),
        spell(automation.every_seconds) if automation.every_seconds else "-",
        next_run(automation, at),
        run.status if run else "never",
        f"{spell(max(0, times.between(run.started_at, at)), 1)} ago" if run else "",
    )


def _failures(digest: Digest) -> list[Run]:
    return [each.last_run for each in digest.automations if each.failed and each.last_run]


def _tail(run: Run) -> str:
    lines = [line for line in plain(run.output).splitlines() if line]
    return textwrap.indent("\n".join(lines[-_SHOWN_LINES:]), "  | ")


def _undelivered(digest: Digest) -> str:
    waiting = counted(digest.undelivered, "digest")
    return f"{waiting} undelivered: see `kernforge automation outbox`" if digest.undelivered else ""
