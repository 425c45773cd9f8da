"""`kernforge worktree`: which checkout a session works in."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from kernforge.errors import KernforgeError
from kernforge.output import echo, echo_json, format_option, plain, table
from kernforge_agent.commands.passing import pass_session

if TYPE_CHECKING:
    from kernforge_agent.sessions.worktrees import Worktree
    from kernforge_agent.workbench import Workbench


@click.group(invoke_without_command=True)
@format_option()
@click.pass_context
def worktree(ctx: click.Context, output_format: str) -> None:
    """Work in a git worktree, apart from your own checkout."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_all, output_format=output_format)


@worktree.command("list")
@format_option()
@pass_session
def list_all(bench: Workbench, output_format: str) -> None:
    """List the repository's worktrees, marking the one that the session works in."""
    _show(bench, output_format)


@worktree.command()
@click.argument("name", nargs=-1)
@format_option()
@pass_session
def create(bench: Workbench, name: tuple[str, ...], output_format: str) -> None:
    """Check HEAD out on a new branch, and enter it. Uncommitted changes stay behind."""
    from kernforge_agent.sessions import worktrees

    _move(bench, worktrees.create(bench.base, " ".join(name)), True, output_format)


@worktree.command()
@click.argument("path", type=click.Path(file_okay=False))
@click.argument("branch", required=False)
@format_option()
@pass_session
def attach(bench: Workbench, path: str, branch: str | None, output_format: str) -> None:
    """Enter an existing worktree, checking that it is on BRANCH."""
    from kernforge_agent.sessions import worktrees

    found = worktrees.find(bench.base, path)
    if branch and branch != found.branch:
        raise KernforgeError(f"{path} is on {found.branch or 'no branch'}, not {branch}")
    _move(bench, found, True, output_format)


@worktree.command()
@click.argument("name", required=False)
@format_option()
@pass_session
def enter(bench: Workbench, name: str | None, output_format: str) -> None:
    """Go back into the session's worktree, or into a named one."""
    _move(bench, _chosen(bench, name), True, output_format)


@worktree.command()
@format_option()
@pass_session
def leave(bench: Workbench, output_format: str) -> None:
    """Return to your own checkout. The worktree is kept."""
    if not bench.in_worktree:
        raise KernforgeError("this session is not in a worktree")
    _move(bench, _chosen(bench, None), False, output_format)


@worktree.command()
@click.argument("name", required=False)
@click.option("--force", is_flag=True, help="Lose its uncommitted changes.")
@format_option()
@pass_session
def remove(bench: Workbench, name: str | None, force: bool, output_format: str) -> None:
    """Delete a worktree that Kernforge made. A branch that is not merged is kept."""
    from kernforge_agent.sessions import worktrees

    worktrees.remove(bench.base, _chosen(bench, name), force=force)
    bench.reload()
    _show(bench, output_format)


def _chosen(bench: Workbench, name: str | None) -> Worktree:
    from kernforge_agent.sessions import worktrees
    from kernforge_agent.workbench import WORKTREE

    if not (wanted := name or bench.session.meta.get(WORKTREE, {}).get("path")):
        raise KernforgeError("this session has no worktree: `kernforge worktree create` makes one")
    return worktrees.find(bench.base, wanted)


def _move(bench: Workbench, target: Worktree, entered: bool, output_format: str) -> None:
    from kernforge_agent.workbench import WORKTREE

    entered = entered and target.path != bench.base.workspace.root
    bench.session.set(WORKTREE, {"path": str(target.path), "entered": entered})
    bench.reload()
    bench.session.log("worktree", f"working in {bench.app.workspace.root}")
    _show(bench, output_format)


def _show(bench: Workbench, output_format: str) -> None:
    from kernforge_agent.sessions import worktrees

    found, active = worktrees.listed(bench.base), bench.app.workspace.root
    next = "kernforge worktree create NAME"
    if bench.in_worktree:
        resume = f"kernforge -resume {bench.session.id}"
        next = "kernforge worktree leave" if bench.prompting else resume
    if output_format == "json":
        echo_json({"worktrees": found, "active": active, "next": next})
        return
    rows = [
        (
            "*" if each.path == active else "",
            plain(each.branch) or "detached",
            plain(str(each.path)),
        )
        for each in found
    ]
    echo(f"{table(('', 'Branch', 'Path'), rows)}\nNext: {next}")
