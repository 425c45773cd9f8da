"""Entry point."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from kernforge import hookimpl
from kernforge.contracts import Tool
from kernforge_simulate import commands, hookspecs

if TYPE_CHECKING:
    from collections.abc import Sequence

    from kernforge_simulate.model import Profile


@hookimpl
def kernforge_hookspecs() -> object:
    return hookspecs


@hookimpl
def kernforge_commands() -> list[click.Command]:
    return [commands.group]


@hookimpl
def kernforge_simulate_profiles() -> Sequence[Profile]:
    from kernforge_simulate.profiles import BUILT_IN

    return BUILT_IN


@hookimpl
def kernforge_tools() -> list[Tool]:
    from kernforge_simulate.simulation import SimulateRequest, simulate

    description = (
        "Review stored records through a defensive lens: tamper-surface, stealth-surface or"
        " forensic-blind-spot. Each risk cites its records and recommends an action."
    )
    return [Tool("simulate", description, SimulateRequest, simulate, read_only=True)]
