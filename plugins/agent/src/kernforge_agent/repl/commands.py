"""The commands that make sense only at the prompt."""

from __future__ import annotations

import click

from kernforge.errors import KernforgeError
from kernforge.output import counted, echo, plain, table
from kernforge_agent.commands.passing import export_file, pass_bench, pass_session, session_ids
from kernforge_agent.repl.transcript import KEPT
from kernforge_agent.runtime.session import Session, list_sessions
from kernforge_agent.workbench import WORKTREE, Workbench

_CHARS_PER_TOKEN = 4


@click.command("help")
@click.argument("topic", nargs=-1, metavar="[all | COMMAND...]")
@pass_bench
def show_help(bench: Workbench, topic: tuple[str, ...]) -> None:
    """List the commands, or explain one."""
    from kernforge_agent.repl import catalog, dispatch

    known = catalog.Catalog(bench.app.plugins)
    if topic in ((), ("all",)):
        echo(known.help(everything=bool(topic)))
    else:
        dispatch.run_command(bench, [known.resolve(topic[0].lstrip("/")), *topic[1:], "--help"])


@click.command("exit")
@pass_bench
def leave(bench: Workbench) -> None:
    """Leave the workbench. The session is kept."""
    bench.prompting = False


@click.command()
@pass_bench
def clear(bench: Workbench) -> None:
    """Start a new session."""
    before, after = bench.session, Session.create(bench.base)
    if bench.in_worktree:
        after.set(WORKTREE, before.meta[WORKTREE])
    bench.switch(after)
    echo(
        f"New session. /resume {before.id} returns to the last."
        if before.exists
        else "New session."
    )


@click.command()
@click.argument("session", nargs=-1, shell_complete=session_ids)
@pass_bench
def resume(bench: Workbench, session: tuple[str, ...]) -> None:
    """Continue a session, by id or name; by default the one before."""
    others = [each.id for each in list_sessions(bench.base) if each.id != bench.session.id]
    if not session and not others:
        raise KernforgeError("this workspace has no other session")
    bench.resume(" ".join(session) or others[0])
    echo(recap(bench.session))


def recap(session: Session) -> str:
    name = f" ({session.name})" if session.name else ""
    lines = [f"Resumed {session.id}{name}, {counted(session.turns, 'turn')}."]
    for kind, speaker in (("user_message", "you"), ("assistant_reply", "agent")):
        last = [each.text for each in session.events if each.kind == kind][-1:]
        lines += [f"  {speaker}: {' '.join(text.split())[:160]}" for text in last]
    return plain("\n".join(lines))


@click.command()
@click.argument("name", nargs=-1, required=True)
@pass_session
def rename(bench: Workbench, name: tuple[str, ...]) -> None:
    """Name this session, for /resume."""
    bench.session.rename(" ".join(name))
    echo(f"This session is now {plain(bench.session.name)}.")


@click.command()
@click.argument("focus", nargs=-1)
@pass_session
def compact(bench: Workbench, focus: tuple[str, ...]) -> None:
    """Summarise the conversation to free the model's context, keeping FOCUS."""
    with bench.ui.working():
        before, after = bench.agent.compact(" ".join(focus))
    echo(f"The conversation went from {before:,} to {counted(after, 'character')}.")


@click.command()
@pass_session
def context(bench: Workbench) -> None:
    """Show how full the model's context is, and which instructions it holds."""
    from kernforge_agent.runtime.instructions import instruction_files

    session, model = bench.session, bench.app.model()
    tokens = session.context_chars // _CHARS_PER_TOKEN
    share = f", {tokens / model.context_tokens:.0%} of {model.context_tokens:,}" if model else ""
    files = [bench.app.workspace.relative(path) for path in instruction_files(bench.app)]
    usage = session.usage
    rows = [
        ("Messages", len(session.messages)),
        ("Size", f"{counted(session.context_chars, 'character')}, about {tokens:,} tokens{share}"),
        ("Spent", f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"),
        ("Instructions", plain(", ".join(files)) or "none"),
    ]
    echo(table((), rows))


@click.command()
@pass_session
def undo(bench: Workbench) -> None:
    """Put back the files that the agent's last editing turn changed."""
    from kernforge_agent.runtime.edits import rollback

    echo(plain(f"Put back {', '.join(rollback(bench.app, bench.session))}."))


@click.command()
@export_file(".kernforge/exports")
@pass_session
def export(bench: Workbench, file: str | None) -> None:
    """Write the conversation as Markdown."""
    from kernforge_agent.sessions.history import export_conversation

    echo(f"Wrote {plain(export_conversation(bench.app, bench.session, file))}")


@click.command()
@pass_bench
def reload(bench: Workbench) -> None:
    """Read the settings, skills and instructions again, and reconnect MCP servers."""
    if bench.started_agent:
        bench.started_agent.mcp.close()
    bench.reload()
    bench.app.settings.values()
    echo("Reloaded.")


@click.command("progress-display")
@click.argument("mode", type=click.Choice(list(KEPT), False), required=False)
@pass_bench
def progress_display(bench: Workbench, mode: str | None) -> None:
    """Show or set how much of the agent's activity stays on screen."""
    echo(f"Progress display: {_setting(bench, 'progress_display', mode)}")


@click.command("set-max-tool-iterations")
@click.argument("limit", type=click.IntRange(0), required=False)
@pass_bench
def max_tool_iterations(bench: Workbench, limit: int | None) -> None:
    """Show or set the most model calls for one request; 0 is no limit."""
    echo(f"Most tool iterations: {_setting(bench, 'max_tool_iterations', limit) or 'no limit'}")


def _setting(bench: Workbench, key: str, value: object) -> object:
    if value is not None:
        bench.app.settings.write(key, str(value), personal=True)
        bench.reload()
        if bench.app.settings.value(key).value != value:  # a flag or the workspace hides it
            bench.override(key, str(value))
    return bench.app.settings.value(key).value


COMMANDS = [
    *(show_help, leave, clear, resume, rename, compact, context, undo, export, reload),
    *(progress_display, max_tool_iterations),
]
