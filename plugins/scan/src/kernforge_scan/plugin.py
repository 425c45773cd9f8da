"""Entry point."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kernforge import hookimpl
from kernforge.app import App
from kernforge.contracts import Analyzer, Check, Tool, Verifier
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


@hookimpl
def kernforge_verifiers(app: App, changed: Sequence[str], full: bool) -> list[Verifier]:
    from kernforge_scan.workflow.tools import verifiers

    return verifiers(app, changed, full)


@hookimpl
def kernforge_tools() -> Sequence[Tool]:
    from kernforge_scan.workflow.tools import TOOLS

    return TOOLS


@hookimpl
def kernforge_doctor() -> list[Check]:
    try:
        import z3

        length = z3.BitVec("length", 32)
        solver = z3.Solver()
        solver.add(z3.ULT(length + 8, length))
        works = solver.check() == z3.sat
    except Exception as error:  # a library that fails to load raises z3's own exception
        return [Check("z3", "fail", f"{error}: reinstall the z3-solver package")]
    return [Check("z3", "ok" if works else "fail", f"version {z3.get_version_string()}")]
