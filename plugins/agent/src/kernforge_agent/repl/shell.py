"""`!command`: the user's own shell command, summed up in a line before its output."""

from __future__ import annotations

import locale
import os
import re
import time
from collections import deque
from typing import TYPE_CHECKING

import click

from kernforge import cli, process
from kernforge.contracts import Event
from kernforge.errors import KernforgeError
from kernforge.output import counted, echo, plain
from kernforge.redaction import redact
from kernforge_agent.repl import words
from kernforge_agent.runtime.hooks import Ruling
from kernforge_agent.runtime.ui import Activity, Approval
from kernforge_agent.tools.shell import ERROR_LINE, MAX_COMMAND_CHARS, command_line

if TYPE_CHECKING:
    from kernforge_agent.workbench import Workbench

HEAD_LINES, TAIL_LINES = 80, 20
MAX_SHOWN_CHARS = 12_000
_CD = re.compile(r"(?i)(?:cd|chdir|set-location)(?:\s+/d)?(?:(?:\s+|(?=\.\.))([^;&|]*))?")


class Output:
    """The start and the end of what a command printed, in bounded memory."""

    def __init__(self) -> None:
        self.lines = 0
        self.first_error = ""
        self._head: list[str] = []
        self._tail: deque[str] = deque(maxlen=TAIL_LINES)

    def add(self, line: str) -> None:
        self.lines += 1
        (self._head if self.lines <= HEAD_LINES else self._tail).append(line)
        if not self.first_error and ERROR_LINE.search(line):
            self.first_error = line.strip()

    def last_line(self) -> str:
        return next(filter(None, map(str.strip, reversed([*self._head, *self._tail]))), "")

    def preview(self) -> tuple[str, bool]:
        """The text to show, and whether some is left out."""
        omitted = self.lines - len(self._head) - len(self._tail)
        marker = [_omitted(omitted, "line")] if omitted else []
        text = "\n".join([*self._head, *marker, *self._tail])
        if (excess := len(text) - MAX_SHOWN_CHARS) <= 0:
            return text, bool(omitted)
        head = MAX_SHOWN_CHARS * 4 // 5
        marker += [_omitted(excess, "character")]
        return "\n".join([text[:head], *marker, text[head + excess :]]), True


def run(bench: Workbench, command: str) -> int:
    if not command:
        raise KernforgeError("write a command after the !, as in !git status")
    if len(command) > MAX_COMMAND_CHARS:
        raise KernforgeError(f"a shell command has at most {MAX_COMMAND_CHARS:,} characters")
    if change := _CD.fullmatch(command):
        return _change_folder(bench, " ".join(words.split(change[1] or "")))
    if not _rules_allow(bench, command):
        return 1
    output, started = Output(), time.monotonic()

    def show(line: str) -> None:
        output.add(line)
        bench.ui.activity(Activity("output", line))

    limit = bench.settings.shell_timeout_seconds
    with bench.ui.working() as cancel:
        argv = command_line(bench.app, command)
        status = process.run(argv, bench.folder, limit, show, cancel=cancel).status
    ending = "cancelled" if cancel.is_set() else f"no end within {limit} s"
    ending = ending if status is None else f"exit {status}"
    _report(bench, command, output, ending, time.monotonic() - started)
    if cancel.is_set():
        return cli.INTERRUPTED
    if status == 0:
        bench.session.log("command", command, command=command, status=0)
        return 0
    _record_failure(bench, command, output, status, ending)
    return 1


def _rules_allow(bench: Workbench, command: str) -> bool:
    """Only the hook rules are asked: the guard and a pending decision are for agents."""
    arguments = {"command": command, "trigger": "user", "interactive": bench.ui.interactive}
    event = Event("PreToolUse", "run_shell", arguments=arguments)
    ask = bench.app.plugins.hook_of("policy", "kernforge_policies")
    ruling = Ruling(tuple(each for found in ask(app=bench.app, event=event) for each in found))
    for warning in ruling.said("warn"):
        bench.ui.activity(Activity("warning", warning))
    if denials := ruling.said("deny"):
        echo(plain(f"not run: {'; '.join(denials)}"), err=True)
        return False
    questions = (Approval("policy", each, redact(command)) for each in ruling.said("ask"))
    return all(bench.ui.approve(question) == "yes" for question in questions)


def _report(bench: Workbench, command: str, output: Output, ending: str, seconds: float) -> None:
    text, collapsed = output.preview()
    word = click.style("ok", "green") if ending == "exit 0" else click.style("failed", "red")
    facts = [ending, f"{seconds:.1f} s", counted(output.lines, "line")]
    if collapsed:
        facts.append("collapsed")
    echo(f"{word} ({', '.join(facts)}) {plain(redact(command).splitlines()[0][:80])}")
    if text and bench.settings.progress_display != "stream":  # that mode has shown it all
        echo(plain(text))


def _record_failure(
    bench: Workbench, command: str, output: Output, status: int | None, ending: str
) -> None:
    cause = (output.first_error or output.last_line())[:300] if status is not None else ""
    bench.session.log(
        "command_error",
        cause or ending,
        command=command,
        status=status,
        output=output.preview()[0][-4000:],
        turn=bench.session.turns,
        folder=bench.app.workspace.relative(bench.folder),
    )
    if cause and output.lines > 1:
        echo(f"First error: {plain(cause)}")
    echo("Next: ask why it failed, or /session recover")


def _change_folder(bench: Workbench, name: str) -> int:
    root = bench.app.workspace.root
    target = (bench.folder / name.replace("\\", "/")).resolve() if name else root
    if not target.is_relative_to(root):
        raise KernforgeError(f"{name} is outside the workspace, {root}")
    if not target.is_dir():
        raise KernforgeError(f"{name} is not a folder")
    bench.folder = target
    echo(plain(str(target)))
    return 0


def _omitted(count: int, unit: str) -> str:
    named = os.environ.get("LC_ALL") or os.environ.get("LANG") or locale.getlocale()[0] or ""
    if named.lower().startswith(("ko_", "korean")):
        return f"... {count:,}{'줄' if unit == 'line' else '자'} 생략 ..."
    return f"... {counted(count, unit)} omitted ..."
