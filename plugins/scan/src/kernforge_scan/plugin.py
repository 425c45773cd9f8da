"""Entry point."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kernforge import hookimpl
from kernforge.app import App
from kernforge.contracts import Analyzer
from kernforge.records import Finding
from kernforge.settings import Section
from kernforge_scan import commands, hookspecs
from kernforge_scan.workflow import model

if TYPE_CHECKING:
    from kernforge_scan.checker import Checker


@hookimpl
def kernforge_hookspecs() -> object:
    return hookspecs


@hookimpl
def kernforge_scan_checkers() -> Sequence[type[Checker]]:
    from kernforge_scan.checkers import CHECKERS

    return CHECKERS


@hookimpl
def kernforge_commands() -> list[click.Command]:
    return [commands.source_scan, commands.scan]


@hookimpl
def kernforge_settings() -> list[Section]:
    return [Section("scan", model.ScanSettings)]


@hookimpl
def kernforge_analyzers(app: App) -> list[Analyzer]:
    def run(paths: Sequence[Path]) -> Sequence[Finding]:
        from kernforge_scan.workflow.scanning import findings_in

        return findings_in(app, paths)

    return [Analyzer("source-scan", run)]
