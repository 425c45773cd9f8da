"""Which failed commands are safe to run again unattended, and running them with no shell."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path

from kernforge import git, process
from kernforge.app import App
from kernforge.confine import inside
from kernforge.contracts import Event, strictest
from kernforge.errors import KernforgeError
from kernforge.programs import find_program
from kernforge_agent.runtime import permission_rules
from kernforge_agent.settings import AgentSettings
from kernforge_agent.tools.shell import environment

_PLAIN = re.compile(r"[\w./\\:=, -]+")


def is_safe(app: App, command: str) -> bool:
    words = command.split()
    known = tomllib.loads(Path(__file__).with_name("safe_commands.toml").read_text("utf-8"))
    for start, options in known.items() if _PLAIN.fullmatch(command) else ():
        if words[: len(first := start.split())] == first:
            return all(_is_allowed(app, word, options) for word in words[len(first) :])
    return False


def run(app: App, command: str, folder: str) -> tuple[bool, str]:
    """Whether it passed, and its last line. Raises KernforgeError if it may not run."""
    program, *arguments = command.split()
    decisions = app.judge(Event("PreToolUse", "run_shell", arguments={"command": command}))
    settings = app.settings.get(AgentSettings)
    decisions += permission_rules.for_command(settings.permission_rules, command).decisions
    if strictest(decisions) in ("ask", "deny"):
        raise KernforgeError("; ".join(f"{each.rule}: {each.reason}" for each in decisions))
    where = inside(folder, [app.workspace.root])
    if program == "git":
        try:
            return True, git.git(where, *arguments).rpartition("\n")[2]
        except KernforgeError as error:
            return False, str(error)
    if not app.trusted:
        raise KernforgeError("it runs the workspace's code, which needs `kernforge trust`")
    if (path := find_program(program)) is None:
        return False, f"{program} is not on PATH"
    limit = settings.shell_timeout_seconds
    finished = process.run(
        [path, *arguments], where, limit, lambda line: None, environment=environment()
    )
    return finished.status == 0, finished.output.strip().rpartition("\n")[2]


def _is_allowed(app: App, word: str, options: Sequence[str]) -> bool:
    if word.startswith("-"):
        name, equals, _ = word.partition("=")
        return name + equals in options
    try:
        inside(word, [app.workspace.root])
    except KernforgeError:
        return False
    return True
