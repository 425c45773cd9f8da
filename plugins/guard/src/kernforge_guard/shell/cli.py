"""`kernforge guard check` and `kernforge guard rules`."""

from __future__ import annotations

import json
import sys
import textwrap
from collections.abc import Iterator

import click
from attrs import frozen

from kernforge import KernforgeError, ids
from kernforge.app import App
from kernforge.files import read_standard_input
from kernforge.output import badge, counted, echo, emit, format_option, plain, table
from kernforge_guard.actions import shell_named
from kernforge_guard.shell import Judgement, judge
from kernforge_guard.shell.readers import SHELLS
from kernforge_guard.shell.rulebook import Rulebook
from kernforge_guard.shell.verdict import RuleFileError
from kernforge_guard.state import personal_folder


@frozen
class RuleRow:
    id: str
    verdict: str
    source: str
    reason: str
    safer: str
    commands: tuple[str, ...]


@frozen
class RuleList:
    rules: tuple[RuleRow, ...]
    ignored: tuple[str, ...]


@click.command()
@click.argument("command", required=False)
@click.option(
    "--shell",
    type=click.Choice(SHELLS, case_sensitive=False),
    help="The shell that would run it. By default, the strictest likely reading.",
)
@format_option()
@click.pass_obj
def check(app: App, command: str | None, shell: str | None, output_format: str) -> None:
    """Say whether COMMAND would be allowed, warned about or stopped. It is never run.

    Exits 1 if COMMAND would be stopped. With no COMMAND, answers each line of standard input,
    which is JSON such as {"shell": "bash", "command": "git status"}.
    """
    _rulebook(app)
    if command is None and sys.stdin.isatty():
        raise KernforgeError('give a command in quotes, as in: kernforge guard check "git status"')
    questions = list(_questions(shell)) if command is None else [(command, shell)]
    for text, its_shell in questions:
        judgement = judge(text, its_shell, app.workspace.start, app.workspace.root)
        if output_format == "json" or command is None:
            fields = ("verdict", "reason", "rule", "safer")
            click.echo(json.dumps({name: getattr(judgement, name) for name in fields}))
        else:
            echo(_render_judgement(judgement))
        if command is not None and judgement.verdict == "stop":
            raise click.exceptions.Exit(1)


def _questions(default_shell: str | None) -> Iterator[tuple[str, str | None]]:
    for number, line in enumerate(read_standard_input().split("\n"), 1):
        if not line.strip():
            continue
        try:
            question = json.loads(line.lstrip("\ufeff"))
        except (ValueError, RecursionError):
            raise KernforgeError(f"line {number} of standard input is not valid JSON") from None
        fields = {k.lower(): v for k, v in question.items()} if isinstance(question, dict) else {}
        if not isinstance(fields.get("command"), str):
            raise KernforgeError(f'line {number} of standard input needs a "command" that is text')
        shell = str(fields.get("shell") or default_shell or "").strip()
        if shell and not shell_named(shell):
            raise KernforgeError(f'line {number}: "shell" must be one of {", ".join(SHELLS)}')
        yield fields["command"], shell_named(shell)


def _render_judgement(judgement: Judgement) -> str:
    if judgement.verdict == "allow":
        return f"{badge('allow')}  No rule objects to this command."
    lines = [f"{_badge(judgement.verdict)}  {plain(judgement.reason)}"]
    if judgement.safer:
        lines.append(f"Safer: {plain(judgement.safer)}")
    return "\n".join([*lines, "", f"Next: kernforge guard rules {plain(judgement.rule)}"])


def _badge(verdict: str) -> str:
    return click.style(verdict, fg="red", bold=True) if verdict == "stop" else badge(verdict)


@click.command()
@click.argument("prefix", default="")
@format_option()
@click.pass_obj
def rules(app: App, prefix: str, output_format: str) -> None:
    """List the rules for commands, or in full those whose id starts with PREFIX."""
    book = _rulebook(app)
    rows = tuple(
        RuleRow(each.id, each.verdict, each.source, each.reason, each.safer, tuple(each.commands))
        for each in sorted(book.rules.values(), key=lambda rule: rule.id)
        if each.id.lower().startswith(prefix.lower())
    )
    if not rows:
        raise ids.unknown("rule", prefix, "guard rules")
    emit(RuleList(rows, tuple(book.ignored)), output_format, lambda it: _render_rules(it, prefix))


def _rulebook(app: App) -> Rulebook:
    try:
        return Rulebook(personal_folder(), str(app.workspace.root))
    except RuleFileError as error:
        raise KernforgeError(str(error)) from None


def _render_rules(found: RuleList, prefix: str) -> str:
    if prefix:
        parts = [_render_rule(rule) for rule in found.rules]
    else:
        cells = [
            (plain(rule.id), _badge(rule.verdict), rule.source, _brief(rule))
            for rule in found.rules
        ]
        parts = [table(("Rule", "Verdict", "From", "Why"), cells), counted(len(cells), "rule")]
    parts += [f"Ignored: {plain(note)}" for note in found.ignored]
    return "\n\n".join([*parts, 'Next: kernforge guard check "COMMAND"'])


def _render_rule(rule: RuleRow) -> str:
    lines = [f"{plain(rule.id)}  {_badge(rule.verdict)}  ({rule.source})", f"  {_why(rule)}"]
    lines += [f"  Safer: {plain(rule.safer)}"] if rule.safer else []
    return "\n".join(lines + [f"    {plain(pattern)}" for pattern in rule.commands])


def _why(rule: RuleRow) -> str:
    return plain(rule.reason.replace(": {}", "").replace("{}", "PATH"))


def _brief(rule: RuleRow) -> str:
    return textwrap.shorten(_why(rule), 56, placeholder="...")
