"""Tools that run commands, in the foreground or as jobs."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Sequence
from typing import Literal

from attrs import frozen

from kernforge import KernforgeError, process
from kernforge.app import App
from kernforge.contracts import argument
from kernforge.output import counted
from kernforge.programs import find_program
from kernforge_agent.runtime import permission_rules
from kernforge_agent.runtime.jobs import Job, Jobs
from kernforge_agent.runtime.records import CheckStatus
from kernforge_agent.runtime.turn import Refused, Turn
from kernforge_agent.runtime.ui import Activity
from kernforge_agent.settings import AgentSettings
from kernforge_agent.tools import commands
from kernforge_agent.tools.base import built_in, noting_changes

MAX_COMMAND_CHARS = 30_000
JOB_SECONDS = 6 * 3600
ERROR_LINE = re.compile(r"(?i)\b(error|fatal|fail(ed|ure)?|not found|denied|cannot|exception)\b")
_MAX_WAIT_SECONDS = 600
_NOT_FOUND = (126, 127, 9009)
_PROGRAMS = {"bash": ("bash", "sh"), "powershell": ("pwsh", "powershell"), "cmd": ("cmd",)}
_ALIASES = {"sh": "bash", "pwsh": "powershell"}
_GIT_TOOLS = {"add": "git_add", "commit": "git_commit", "push": "git_push", "pr": "git_create_pr"}


@frozen
class ShellRequest:
    command: str
    shell: Literal["", "bash", "powershell", "cmd"] = ""
    cwd: str = argument(".", path=True)
    background: bool = argument(False, "Start it as a job, for a long build or test.")
    bundle: str = argument("", "A name that groups jobs.")


@frozen
class JobRequest:
    id: str = argument("latest", "A job, or a bundle.")
    wait_seconds: int = 0


@frozen
class CancelRequest:
    id: str
    reason: str = ""


def shell_name(app: App, wanted: str = "") -> str:
    default = "powershell" if sys.platform == "win32" else "bash"
    name = (wanted or app.settings.get(AgentSettings).shell or default).lower().removesuffix(".exe")
    if (name := _ALIASES.get(name, name)) not in _PROGRAMS:
        raise KernforgeError(f"unknown shell {name!r}: use bash, powershell or cmd")
    return name


def command_line(app: App, command: str, shell: str = "") -> Sequence[str] | str:
    """What `kernforge.process.run` needs to run `command`."""
    name = shell_name(app, shell)
    program = next(filter(None, map(find_program, _PROGRAMS[name])), None)
    if program is None:
        raise KernforgeError(f"{name} is not installed: set `shell` to one that is")
    if name == "cmd":
        return f'"{program}" /d /s /c "{command}"'
    options = ("-c",) if name == "bash" else ("-NoProfile", "-NonInteractive", "-Command")
    return [program, *options, command]


def environment() -> dict[str, str]:
    """Ours without the providers' keys, and with git unable to wait for a password."""
    own = {
        key: value
        for key, value in os.environ.items()
        if not re.search("_API_KEY|_PROVIDER_KEYS", key)
    }
    return own | {"GIT_TERMINAL_PROMPT": "0"}


@built_in(ShellRequest, "run")
def run_shell(turn: Turn, request: ShellRequest) -> str:
    """Run a command. A build or test counts as proof only with no pipe, `;` or `||` after it."""
    command, folder = request.command, turn.path(request.cwd)
    if not command.strip() or len(command) > MAX_COMMAND_CHARS or "\0" in command:
        raise KernforgeError(f"give a command of 1 to {MAX_COMMAND_CHARS} characters")
    if not folder.is_dir():
        raise KernforgeError(f"there is no folder {request.cwd}")
    line = command_line(turn.app, command, request.shell)
    _permit(turn, command)
    if not request.background:
        return _run(turn, request, line)
    job = Jobs(turn.session).start(
        line, command, folder, JOB_SECONDS, request.bundle, environment()
    )
    for kind in commands.proves(command) or ["command"]:
        turn.check(kind, command, "pending", job.id)
    return f"Started {job.id}. It proves nothing until check_shell_job shows that it has ended."


def _permit(turn: Turn, command: str) -> None:
    git = commands.git_actions(command)
    for action in sorted(git):
        if action not in turn.envelope.git:
            raise Refused("this changes git's state, which the user has not asked for")
        if action in _GIT_TOOLS:
            raise Refused(f"use the tool {_GIT_TOOLS[action]}, which the policies can judge")
    if commands.writes_files(command) and not (turn.may_edit and turn.permissions.mode == "full"):
        raise Refused("this writes a file from the shell: only the edit tools may")
    if commands.proves(command) and not turn.envelope.verify:
        raise Refused("the user asked for no builds or tests")
    turn.obey(permission_rules.for_command(turn.settings.permission_rules, command), command)
    if commands.only_checks(command):
        try:
            turn.approve("verify", "Run this verification?", command)
        except Refused:
            turn.check(commands.proves(command)[0], command, "skipped", "it was declined")
            raise
    else:
        turn.approve("shell", "Run this command?", command)
    if git:
        turn.approve("git", "Allow git?", command)


def _run(turn: Turn, request: ShellRequest, line: Sequence[str] | str) -> str:
    limit, count = turn.settings.shell_timeout_seconds, 0

    def show(text: str) -> None:
        nonlocal count
        count += 1
        turn.show(Activity("output", text))

    folder = turn.path(request.cwd)
    with noting_changes(turn, "run_shell"):
        done = process.run(line, folder, limit, show, cancel=turn.cancel, environment=environment())
    turn.stop_if_cancelled()
    ending = f"ended after {limit} s" if done.status is None else f"exit status {done.status}"
    kept = f", the last {process.KEPT_LINES} shown" if count > process.KEPT_LINES else ""
    report = f"{ending}, {counted(count, 'line')} of output{kept}\n{done.output}".rstrip()
    cause = "" if done.status == 0 else f"{ending}: {_telling_line(done.output)}".rstrip(": ")
    failure: CheckStatus = "skipped" if done.status in _NOT_FOUND else "failed"
    for kind in commands.proves(request.command) or ["command"]:
        turn.check(kind, request.command, failure if cause else "passed", cause)
    if cause:
        where, output = turn.app.workspace.relative(folder), done.output[-2000:]
        turn.session.log(
            "command_error", cause, command=request.command, output=output, folder=where
        )
        raise KernforgeError(report)
    if commands.hides_a_check(request.command):
        turn.notes.append("That hid the build's or test's exit status: for proof, run it alone.")
    return report


def _telling_line(output: str) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    return next(filter(ERROR_LINE.search, lines), "".join(lines[-1:]))[:300]


@built_in(JobRequest)
def check_shell_job(turn: Turn, request: JobRequest) -> str:
    """The state and last output of a background job or bundle, after waiting for it if asked."""
    jobs = Jobs(turn.session)
    deadline = time.monotonic() + min(request.wait_seconds, _MAX_WAIT_SECONDS)
    while time.monotonic() < deadline and any(
        job.status == "running" for job in _named(jobs, request.id)
    ):
        turn.cancel.wait(0.2)
        turn.stop_if_cancelled()
    return "\n".join(
        f"{_state(job)}\n{jobs.output(job.id, 60)}" for job in _named(jobs, request.id)
    )


@built_in(CancelRequest, "run")
def cancel_shell_job(turn: Turn, request: CancelRequest) -> str:
    """End a background job or bundle."""
    jobs = Jobs(turn.session)
    return "\n".join(
        _state(jobs.cancel(job.id, request.reason)) for job in _named(jobs, request.id)
    )


def _named(jobs: Jobs, name: str) -> Sequence[Job]:
    return [job for job in jobs.list() if name and job.bundle == name] or [jobs.get(name)]


def _state(job: Job) -> str:
    code = "" if job.exit_code is None else f", exit status {job.exit_code}"
    return f"{job.id} ({job.command}): {job.status}{code} {job.reason}".rstrip()


JOB_TOOLS = (check_shell_job, cancel_shell_job)
