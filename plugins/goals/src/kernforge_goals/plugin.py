"""Entry point."""

from __future__ import annotations

import click

from kernforge import KernforgeError, hookimpl
from kernforge.app import App
from kernforge.contracts import Tool, deferred
from kernforge_goals import commands
from kernforge_goals.requests import StatusRequest


@hookimpl
def kernforge_commands() -> list[click.Command]:
    return [commands.goal, commands.fix, commands.new_feature]


@hookimpl
def kernforge_tools() -> list[Tool]:
    """None starts a goal: that would let a model skip the user's confirmations."""
    return [
        Tool(
            "goal_status",
            "A goal's plan, checks and budget, and why it stopped.",
            StatusRequest,
            deferred("kernforge_goals.goal_files", "load"),
            read_only=True,
        ),
        Tool(
            "feature_status",
            "A tracked feature's tasks and files, and what keeps it open.",
            StatusRequest,
            deferred("kernforge_goals.feature_files", "status"),
            read_only=True,
        ),
    ]


@hookimpl(optionalhook=True)
def kernforge_agent_status(app: App) -> list[tuple[str, str]]:
    from kernforge_goals import feature_files, goal_files

    try:
        newest = [("goal", each.id, str(each.status)) for each in goal_files.listed(app)[:1]]
        newest += [("feature", each.id, each.status) for each in feature_files.listed(app)[:1]]
    except KernforgeError as error:
        return [("goals", str(error))]
    finished = ("complete", "unverified", "closed")
    return [(label, f"{id} ({status})") for label, id, status in newest if status not in finished]
