"""Runs one typed line: a /command, a !command, or a request to the agent."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from kernforge import cli, log
from kernforge.errors import KernforgeError
from kernforge.output import echo, plain
from kernforge.redaction import redact
from kernforge_agent.repl import words
from kernforge_agent.repl.catalog import Catalog

if TYPE_CHECKING:
    from kernforge_agent.runtime.records import Outcome
    from kernforge_agent.workbench import Workbench

MAX_COMMAND_CHARS = 100_000
_COMMAND = re.compile(r"/[\w?-]*(\s|$)")  # unlike a request that starts with /usr/include/x.h
_SETS_SECRET = re.compile(
    r"(?im)^[ \t]*(/|kernforge )(\w+ )?(config|mcp|model|profile|provider)\b"
    r".*(key|secret|password|token|header|--env)"
)
_BARE_COMMANDS = {"exit": "exit", "quit": "exit", "help": "help", "?": "help"}


def run_line(bench: Workbench, line: str) -> int:
    """Returns the line's exit status. Whatever goes wrong is reported, and not raised."""
    try:
        return _run(bench, line.strip())
    except KeyboardInterrupt:
        echo("interrupted", err=True)
        return cli.INTERRUPTED
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except (KernforgeError, OSError) as error:
        report(str(error))
    except Exception as error:  # a fault in one plugin must not cost the user their prompt
        report(f"{type(error).__name__}: {error} (start with -v for the traceback)")
        log.debug("the line failed", exc_info=True)
    return 2


def run_command(bench: Workbench, arguments: Sequence[str]) -> int:
    """`kernforge ARGUMENTS`, in this process, with the commands that only the prompt has."""
    directory = bench.app.workspace.root if bench.in_worktree else None
    options = bench.options.but(directory).arguments()
    status = cli.run([*options, *arguments], Catalog(bench.app.plugins).extra_plugins())
    bench.reload()
    return status


def report(problem: str) -> None:
    echo(f"{click.style('error:', fg='red', bold=True)} {plain(problem)}", err=True)


def exit_status(outcome: Outcome) -> int:
    return {"done": 0, "cancelled": cli.INTERRUPTED}.get(outcome.status, 1)


def holds_secret(line: str) -> bool:
    return bool(_SETS_SECRET.search(line)) or redact(line) != line


def _run(bench: Workbench, line: str) -> int:
    if not line:
        return 0
    if line.startswith("!"):
        from kernforge_agent.repl import shell

        return shell.run(bench, line[1:].strip())
    catalog = Catalog(bench.app.plugins)
    if line.lower() in _BARE_COMMANDS:
        return _slash(bench, catalog, _BARE_COMMANDS[line.lower()])
    if _COMMAND.match(line):
        return _slash(bench, catalog, line[1:])
    # Results end with "Next: kernforge ...", which can be pasted as it is.
    program, *rest = line.split(maxsplit=2)
    if program == "kernforge" and rest and rest[0] in catalog.commands:
        return _slash(bench, catalog, line.removeprefix(program))
    return _request(bench, line)


def _request(bench: Workbench, text: str) -> int:
    """A checkpoint that the agent raises is put to the user, and the request then goes on."""
    earlier = len(bench.session.events)
    outcome = bench.request(text)
    calls = [each.text for each in bench.session.events[earlier:] if each.kind == "tool_call"]
    raised = any(call.startswith("present_implementation_decision") for call in calls)
    if raised and bench.ui.interactive and outcome.status != "cancelled" and _decided(bench):
        return _request(bench, text)
    return exit_status(outcome)


def _decided(bench: Workbench) -> bool:
    from kernforge.chat import Message
    from kernforge_agent.sessions.facts import decision_pending

    if not decision_pending(bench.app) or run_command(bench, ["decision", "record"]) != 0:
        return False
    made = bench.app.call_tool("decision_outcome", {})["decision"]
    told = f"I decided: {made['problem']}\nMy choice: {made['choice']}\nBecause: {made['reason']}"
    bench.session.add(Message("user", told))
    return True


def _slash(bench: Workbench, catalog: Catalog, line: str) -> int:
    if len(line) > MAX_COMMAND_CHARS:
        raise KernforgeError(f"a command has at most {MAX_COMMAND_CHARS:,} characters")
    name, *rest = words.split(line) or ["help"]
    name = catalog.resolve(name)
    session = bench.session
    status = run_command(bench, words.as_arguments([name, *rest]))
    if bench.prompting and catalog.is_work(name) and status != 2:
        shown = f"/{name}" if holds_secret(f"/{line}") else f"/{line.strip()}"
        session.log("command", shown, command=shown, status=status)
    if name == "hooks" and not rest:
        from kernforge_agent.sessions.facts import gate

        if found := gate(bench.app):
            echo(plain(f"\nGate: {found.status}. {found.summary}"))
    return status
