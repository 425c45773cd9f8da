"""`guard`, with its commands for hosts and approvals."""

from __future__ import annotations

import click

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.output import counted, echo, emit, format_option, one_line, plain, shorten
from kernforge_guard import continuity_commands
from kernforge_guard.terminal import at_terminal

_HOST = click.Choice(["claude", "codex", "gemini"], case_sensitive=False)
_project = click.option("--project", is_flag=True, help="For this workspace, not for all of yours.")


class _Guard(click.Group):
    """`check` and `rules` bring the whole shell reader with them, so they load when asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted([*self.commands, "check", "rules"])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in self.commands:
            return self.commands[cmd_name]
        from kernforge_guard.shell.cli import check, rules

        return {"check": check, "rules": rules}.get(cmd_name)


@click.group(cls=_Guard, commands=list(continuity_commands.COMMANDS))
def guard() -> None:
    """Keep coding agents inside boundaries, and carry work between sessions."""


@guard.command("install")
@click.argument("host", type=_HOST)
@_project
@click.option(
    "--skills",
    type=click.Choice(["core", "all", "none"]),
    default="core",
    help="all adds the four on web and app design; none installs only the hooks.",
)
@format_option()
@click.pass_obj
def install_command(app: App, host: str, project: bool, skills: str, output_format: str) -> None:
    """Add the hooks, skills and roles to a host, and prove that they work."""
    from kernforge_guard import install, reports

    result = install.install(install.Target.of(app, host, project=project), skills)
    emit(result, output_format, reports.installation)
    if result.status != "working":
        raise click.exceptions.Exit(1)


@guard.command()
@click.argument("host", type=_HOST)
@_project
@format_option()
@click.pass_obj
def uninstall(app: App, host: str, project: bool, output_format: str) -> None:
    """Take out what install added, and nothing else."""
    from kernforge_guard import install, reports

    result = install.uninstall(app, install.Target.of(app, host, project=project))
    emit(result, output_format, reports.installation)


@guard.command()
@click.argument("host", type=_HOST, required=False)
@format_option()
@click.pass_obj
def status(app: App, host: str | None, output_format: str) -> None:
    """Try the installed hooks, and show the gates.

    Exits 1 if a hook is broken, or if the host that you name has none.
    """
    from kernforge_guard import install, overview, reports

    result = overview.overview(app, [host] if host else install.HOSTS)
    emit(result, output_format, reports.overview)
    bad = ("broken", "absent") if host else ("broken",)
    if any(each.status in bad for each in result.installations):
        raise click.exceptions.Exit(1)


@guard.command()
@click.option(
    "--minutes", type=click.IntRange(1, 1440), default=10, help="How long it lasts; 10 by default."
)
def approve(minutes: int) -> None:
    """Let one stopped call through, once. For a person at a terminal."""
    from kernforge_guard import approvals, reports

    if not at_terminal():
        raise KernforgeError("only a person can approve: run this yourself, in your own terminal")
    if not (waiting := approvals.waiting()[:9]):
        raise KernforgeError("nothing has been stopped in the last day")
    number = 1
    if len(waiting) > 1:
        for at, each in enumerate(waiting, 1):
            echo(f"{at}  {shorten(one_line(each['call']), 60)}  ({plain(each['folder'])})")
        number = click.prompt("Which one, newest first", 1, type=click.IntRange(1, len(waiting)))
        echo()
    echo(reports.request(waiting[number - 1]))
    reply = click.prompt("Type yes to allow it once", "no", show_default=False)
    if reply.strip().lower() != "yes":
        echo("Not approved.")
        raise click.exceptions.Exit(1)
    approvals.grant(waiting[number - 1]["key"], minutes)
    echo(f"Approved for one use within {counted(minutes, 'minute')}. Tell the agent to repeat it.")


@guard.command("skills")
@click.argument("name", required=False)
@format_option()
def skills_command(name: str | None, output_format: str) -> None:
    """List the skills and roles, or print one."""
    from kernforge_guard import reports, skills

    if name:
        emit(skills.named(name), output_format, lambda skill: skill.text.strip())
    else:
        found = skills.everything()
        emit({"skills": found}, output_format, lambda _: reports.skills(found))
