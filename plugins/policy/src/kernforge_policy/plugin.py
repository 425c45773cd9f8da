"""Entry point."""

from __future__ import annotations

from pathlib import Path

import click

from kernforge import hookimpl
from kernforge.app import App
from kernforge.contracts import Check, Decision, Event, Tool, deferred
from kernforge.settings import Section
from kernforge_policy import hookspecs, settings
from kernforge_policy.checkpoint_commands import checkpoint
from kernforge_policy.hook_commands import hook_reload, hooks, init
from kernforge_policy.override_commands import override


@hookimpl
def kernforge_hookspecs() -> object:
    return hookspecs


@hookimpl
def kernforge_commands() -> list[click.Command]:
    return [hooks, hook_reload, init, override, checkpoint]


@hookimpl
def kernforge_settings() -> list[Section]:
    return [Section("", settings.PolicySettings)]


@hookimpl
def kernforge_policies(app: App, event: Event) -> list[Decision]:
    from kernforge_policy.engine import decide

    return decide(app, event)


@hookimpl
def kernforge_policy_starters() -> dict[str, str]:
    return {"hooks": Path(__file__).with_name("starter.json").read_text("utf-8")}


@hookimpl
def kernforge_doctor(app: App) -> list[Check]:
    from kernforge.output import counted
    from kernforge_policy.rules import load

    rule_set = load(app)
    warnings = [Check("hooks", "warn", warning) for warning in rule_set.warnings]
    return [Check("hooks", "ok", counted(len(rule_set.rules), "rule")), *warnings]


@hookimpl
def kernforge_tools() -> list[Tool]:
    from kernforge_policy import model

    return [
        Tool(
            "hooks_check",
            "Judge an event, such as PreGitPush, by every policy: the verdict and its reasons.",
            model.CheckRequest,
            deferred("kernforge_policy.engine", "check"),
            read_only_if=lambda request: not request.enforce,
        ),
        Tool(
            "checkpoint_create",
            "Save a copy of the workspace's files.",
            model.NewCheckpoint,
            deferred("kernforge_policy.checkpoints", "create"),
            read_only=True,
        ),
        Tool(
            "checkpoint_diff",
            "Show what changed since a checkpoint.",
            model.CheckpointDiffRequest,
            deferred("kernforge_policy.checkpoints", "diff"),
            read_only=True,
        ),
        Tool(
            "checkpoint_rollback",
            "Put files back as they were at a checkpoint, after saving them as they are.",
            model.RollbackRequest,
            deferred("kernforge_policy.checkpoints", "rollback"),
        ),
    ]
