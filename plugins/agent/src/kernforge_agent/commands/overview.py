"""`kernforge status`, `permissions` and `skills`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from kernforge.app import App
from kernforge.dashboard import Table, table_text
from kernforge.ids import unknown
from kernforge.output import emit, format_option, plain
from kernforge_agent.commands.passing import pass_bench, pass_session

if TYPE_CHECKING:
    from kernforge_agent.workbench import Workbench

_MODES = {
    "plan": "the agent only reads",
    "edit": "it edits after a preview, and asks before commands and git",
    "full": "it asks only when a rule says so",
}


@click.command()
@click.argument("level", type=click.Choice(["detail"]), required=False)
@format_option()
@pass_session
def status(bench: Workbench, level: str | None, output_format: str) -> None:
    """Show the model, permissions, gate, verification and session."""
    from kernforge_agent.sessions import overview

    emit(overview.status(bench, detail=bool(level)), output_format, overview.status_text)


@click.command()
@click.argument(
    "mode",
    required=False,
    metavar="[plan|edit|full]",
    shell_complete=lambda ctx, _, typed: [mode for mode in _MODES if mode.startswith(typed)],
)
@click.option("--save", is_flag=True, help="Keep it for later sessions, as outside the prompt.")
@format_option()
@pass_bench
def permissions(bench: Workbench, mode: str | None, save: bool, output_format: str) -> None:
    """Show or set what the agent may do. Setting it withdraws the approvals given so far."""
    from kernforge_agent.runtime.permissions import parse_mode

    granted = bench.started_agent.permissions.granted if bench.started_agent else set()
    if mode:
        bench.override("permission_mode", parse_mode(mode))
        granted.clear()
    if save or (mode and not bench.prompting):
        bench.app.settings.write("permission_mode", bench.mode, personal=True)
    text = f"Permissions: {bench.mode} ({_MODES[bench.mode]})"
    if granted:
        text += f"\nApproved for this session: {', '.join(sorted(granted))}"
    emit({"mode": bench.mode, "approvals": sorted(granted)}, output_format, lambda _: text)


@click.command()
@click.argument("name", required=False)
@format_option()
@click.pass_obj
def skills(app: App, name: str | None, output_format: str) -> None:
    """List the skills that a request can name as $NAME, or print one."""
    from kernforge_agent.runtime.skills import discover

    found = discover(app)
    if name is None:
        rows = [(f"${each.name}", each.source, each.description) for each in found]
        listing = Table("", ("Skill", "From", "Does"), rows, empty="No skills.")
        emit({"skills": found}, output_format, lambda _: table_text(listing))
        return
    skill = next((each for each in found if each.name.lower() == name.lstrip("$").lower()), None)
    if skill is None:
        raise unknown("skill", name, "skills")
    text = skill.text()
    emit({"skill": skill, "text": text}, output_format, lambda _: plain(text))
