"""Which commands may run with nobody watching, and running one."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
import threading
import tomllib
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from importlib.resources import files

import click

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.redaction import redact
from kernforge_automation.settings import WEBHOOK_VARIABLE, AutomationSettings

Rules = Mapping[str, Sequence[str]]
Show = Callable[[str], None]

MAX_COMMAND_CHARS = 4000
_ALWAYS = ("--format", "--json")


def spelled(words: Sequence[str]) -> str:
    """A command line to show. Pasting it into a shell gives the same words."""
    if sys.platform == "win32":  # cmd has no single quotes
        return subprocess.list2cmdline(words)
    return " ".join(
        word if re.fullmatch(r"[\w@%+=:,./-]+", word) else shlex.quote(word) for word in words
    )


def rules(app: App) -> dict[str, Sequence[str]]:
    known = tomllib.loads((files(__package__) / "unattended.toml").read_text("utf-8"))
    for added in app.hook.kernforge_automation_unattended_commands():
        known = {**added, **known}
    return known


def checked(app: App, words: Sequence[str], more: Rules | None = None) -> list[str]:
    """`words` with the subcommand spelled out, or an error that says why they are not safe.

    The command's own parser reads the options, so no spelling of one can slip by.
    """
    line = " ".join(words)
    if len(line) > MAX_COMMAND_CHARS or not line.isprintable():
        raise KernforgeError(f"a command is one line of at most {MAX_COMMAND_CHARS:,} characters")
    path, command, rest = _resolve(app, words)
    name = " ".join(path)
    allowed = [
        options
        for pattern, options in {**rules(app), **(more or {})}.items()
        if len(pattern.split()) == len(path) and fnmatchcase(name, pattern)
    ]
    if not allowed or isinstance(command, click.Group):
        raise KernforgeError(
            f"`{name}` may not run unattended: `kernforge automation commands` lists what may"
        )
    safe = {*_ALWAYS, *(option for options in allowed for option in options)}
    try:
        parser = command.make_parser(click.Context(command, help_option_names=[]))
        for given in parser.parse_args(list(rest))[2]:
            if isinstance(given, click.Option) and safe.isdisjoint(given.opts):
                option = max(given.opts, key=len)
                raise KernforgeError(f"`{name} {option}` may not run unattended: type it yourself")
        command.make_context(name, list(rest), help_option_names=[], obj=app).close()
    except click.UsageError as error:
        raise KernforgeError(f"`{name}`: {error.format_message()}") from None
    return [*path, *rest]


def _resolve(app: App, words: Sequence[str]) -> tuple[list[str], click.Command, list[str]]:
    from kernforge.cli import cli

    first, *rest = words or [""]
    command = cli.commands.get(first) or app.plugins.commands.get(first)
    if command is None:
        raise KernforgeError(f"no loaded plugin has the command {first!r}")
    path = [first]
    while isinstance(command, click.Group):
        context = click.Context(command, obj=app)
        if rest and (inner := command.get_command(context, rest[0])):
            path.append(rest.pop(0))
        elif inner := command.commands.get(usual := getattr(command, "default", "run")):
            path.append(usual)
        else:
            break
        command = inner
    return path, command, rest


def chosen_plugins(app: App) -> tuple[str, ...] | None:
    """What `--plugins` must be for another process to load the same; None for all."""
    plugins = app.plugins
    loaded = tuple(name for name in plugins.names() if name in plugins.installed)
    return loaded if plugins.installed.keys() - {*loaded, *plugins.problems} else None


def python(module: str) -> list[str]:
    # Without -P, a folder in the workspace named like one of our packages would be run instead.
    return [sys.executable, "-P", "-m", module]


def environment(app: App) -> dict[str, str]:
    """A build that a job starts has no business with the webhook's address."""
    inherited = {name: value for name, value in os.environ.items() if name != WEBHOOK_VARIABLE}
    return {**inherited, "KERNFORGE_HOME": str(app.home), "PYTHONIOENCODING": "utf-8"}


def execute(
    app: App, words: Sequence[str], show: Show, cancel: threading.Event | None = None
) -> tuple[int | None, str]:
    """Run checked words in a process of their own. Gives the exit code and the last lines."""
    from kernforge import process

    limit = max(1, app.settings.get(AutomationSettings).job_timeout_seconds)
    options = ["-C", str(app.workspace.root), *(f"--set={each}" for each in app.overrides)]
    if plugins := chosen_plugins(app):
        options += ["--plugins", ",".join(plugins)]
    finished = process.run(
        [*python("kernforge"), *options, *words],
        app.workspace.root,
        limit,
        lambda line: show(redact(line)),
        cancel=cancel,
        environment=environment(app),
    )
    output = redact(finished.output)
    if finished.status is None and not (cancel and cancel.is_set()):
        output += f"\nStopped after {limit}s: automation.job_timeout_seconds allows more."
    return finished.status, output.strip()
