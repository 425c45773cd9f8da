"""Entry point."""

from __future__ import annotations

from collections.abc import Sequence

import click

from kernforge import hookimpl
from kernforge.app import App
from kernforge.contracts import Check, Tool, Verifier
from kernforge.settings import Section
from kernforge_fuzz import tools
from kernforge_fuzz.campaign.commands import fuzz_campaign
from kernforge_fuzz.commands import fuzz_func
from kernforge_fuzz.requests import FuzzSettings


@hookimpl
def kernforge_commands() -> list[click.Command]:
    return [fuzz_func, fuzz_campaign]


@hookimpl
def kernforge_settings() -> list[Section]:
    return [Section("fuzz", FuzzSettings)]


@hookimpl
def kernforge_tools() -> Sequence[Tool]:
    return tools.TOOLS


@hookimpl
def kernforge_verifiers(app: App, changed: Sequence[str], full: bool) -> list[Verifier]:
    return list(tools.reproducers(app, changed, full))


@hookimpl
def kernforge_doctor(app: App) -> list[Check]:
    from kernforge_fuzz.overview import toolchain_state

    available, detail = toolchain_state(app)
    return [Check("native fuzzing", "ok" if available else "warn", detail)]
