"""`corpus skill`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from kernforge.output import format_option
from kernforge_corpus.reports import deliver
from kernforge_corpus.sheets import Sheet

if TYPE_CHECKING:
    from kernforge.app import App
    from kernforge_corpus.skill.install import SkillPlan

_FOLDERS = {"claude": ".claude/skills", "codex": ".agents/skills", "gemini": ".gemini/skills"}

_host = click.argument("host", type=click.Choice(list(_FOLDERS), case_sensitive=False))
_project = click.option("--project", is_flag=True, help="For this workspace, not for the user.")
_target = click.option("--target-root", metavar="DIR", help="Use this skills folder instead.")
_apply = click.option("--apply", is_flag=True, help="Do it. Without this, nothing is changed.")


@click.group("skill")
def group() -> None:
    """Teach a coding agent to answer from a pack."""


@group.command()
@_host
@_project
@_target
@click.option("--replace", is_flag=True, help="Overwrite a version that differs.")
@_apply
@format_option()
@click.pass_obj
def install(
    app: App,
    host: str,
    project: bool,
    target_root: str,
    replace: bool,
    apply: bool,
    output_format: str,
) -> None:
    """Show what installing or updating the skill takes, and with --apply do it."""
    from kernforge_corpus.skill.install import install

    plan = install(_root(app, host, project, target_root), replace=replace, apply=apply)
    wiring = f"kernforge mcp config {host} --pack PACK"
    deliver(plan, _sheet(plan).close((), wiring), output_format)


@group.command()
@_host
@_project
@_target
@_apply
@format_option()
@click.pass_obj
def uninstall(
    app: App, host: str, project: bool, target_root: str, apply: bool, output_format: str
) -> None:
    """Show what removing the skill takes, and with --apply do it."""
    from kernforge_corpus.skill.install import uninstall

    plan = uninstall(_root(app, host, project, target_root), apply=apply)
    deliver(plan, _sheet(plan), output_format)


def _root(app: App, host: str, project: bool, target_root: str) -> Path:
    from kernforge.confine import inside

    if target_root:
        return app.workspace.resolve(target_root)
    return inside(_FOLDERS[host], [app.workspace.root]) if project else Path.home() / _FOLDERS[host]


def _sheet(plan: SkillPlan) -> Sheet:
    if plan.action == "none":
        return Sheet(f"Nothing to do: {plan.target} is {plan.state}")
    if plan.applied:
        return Sheet(f"{plan.action.capitalize().removesuffix('e')}ed {plan.target}")
    flags = "--replace --apply" if plan.action == "replace" else "--apply"
    return Sheet(f"Would {plan.action} {plan.target}", f"Add {flags} to do it.")
