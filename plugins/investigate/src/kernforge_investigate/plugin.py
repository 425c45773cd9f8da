"""Entry point."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from kernforge import hookimpl
from kernforge.contracts import Tool
from kernforge_investigate import commands, hookspecs

if TYPE_CHECKING:
    from collections.abc import Sequence

    from kernforge_investigate.model import Preset


@hookimpl
def kernforge_hookspecs() -> object:
    return hookspecs


@hookimpl
def kernforge_commands() -> list[click.Command]:
    return [commands.group]


@hookimpl
def kernforge_investigate_presets() -> Sequence[Preset]:
    from kernforge_investigate.presets import BUILT_IN

    return BUILT_IN


@hookimpl
def kernforge_tools() -> list[Tool]:
    from kernforge_investigate import compare, session

    return [
        Tool(
            "investigate_snapshot",
            "Read this Windows machine's state with a preset: driver-visibility,"
            " process-visibility, provider-visibility or platform-security.",
            session.SnapshotRequest,
            session.take_snapshot,
            read_only=True,
        ),
        Tool(
            "investigate_diff",
            "Show what changed between two snapshots; by default, the newest two.",
            compare.DiffRequest,
            compare.diff,
            read_only=True,
        ),
    ]
