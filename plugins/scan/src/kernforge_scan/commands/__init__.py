"""`source-scan` and its short form `scan`. Each command imports its work when it runs."""

from __future__ import annotations

import click

from kernforge_scan.commands.run import run

source_scan = click.Group("source-scan", [run], help="Find bugs in driver source, and triage them.")
scan = click.Command("scan", params=run.params, callback=run.callback, help=run.help)
