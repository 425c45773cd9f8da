"""Shows a request as plain lines: answers on standard output, all else on standard error."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import click

from kernforge.output import counted, echo, one_line, plain
from kernforge.redaction import redact

if TYPE_CHECKING:
    from kernforge.chat import Delta
    from kernforge_agent.runtime.records import Outcome
    from kernforge_agent.runtime.ui import Activity, Answer, Approval
    from kernforge_agent.workbench import Workbench

# The kinds of activity that each progress mode leaves on screen.
_QUIET = {"warning"}
_COMPACT = _QUIET | {"note", "diff"}
_AUTO = _COMPACT | {"model", "tool", "result"}
KEPT = {"quiet": _QUIET, "compact": _COMPACT, "auto": _AUTO, "stream": _AUTO | {"output"}}

_MARKS = {"model": "model ", "tool": "> ", "output": "  | ", "diff": "* ", "note": "* "}
_WARNING = click.style("warning:", fg="yellow")
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


class Transcript:
    """Text is printed a block at a time, so that a reply that is retried never appears."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self._text = ""
        self._status = ""
        self._show_answer = True
        self._progress = "quiet"
        self._warned: set[str] = set()
        self._previewed = ""

    @property
    def interactive(self) -> bool:
        return False

    @contextlib.contextmanager
    def working(self, *, show_answer: bool = True) -> Iterator[threading.Event]:
        """Wrap a piece of work in this. The event is set when the user cancels it."""
        self._show_answer = show_answer
        self._progress = self._bench.settings.progress_display
        self._warned = set()
        app = self._bench.app
        bar, app.progress = app.progress, self.progress
        try:
            yield threading.Event()
        finally:
            app.progress = bar
            self._end_block()

    @contextlib.contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        """Stands in for a tool's progress bar, which would be drawn over the answer."""
        done = 0

        def advance(amount: int) -> None:
            nonlocal done
            done += amount
            self._status = f"{label.strip()} {done / max(total, 1):.0%}"

        yield advance

    def delta(self, delta: Delta) -> None:
        if delta.kind == "text":
            self._text += delta.text
        elif delta.kind == "retry":
            self._text = ""
            if self._progress != "quiet":
                self._print(click.style(f"* {_line(delta.text)}", dim=True))

    def activity(self, activity: Activity) -> None:
        self._end_block(is_aside=activity.kind == "tool")
        if activity.kind not in KEPT[self._progress]:
            return
        self._print(_headline(activity))
        if activity.kind == "warning":
            self._warned.add(activity.text)
        if activity.kind == "diff":
            if self._progress != "compact" and activity.detail != self._previewed:
                self._print(coloured_diff(activity.detail))
        elif activity.detail and (self._progress == "stream" or activity.kind == "warning"):
            lines = plain(redact(activity.detail)).splitlines()
            self._print("\n".join(click.style(f"    {line}", dim=True) for line in lines))

    def approve(self, approval: Approval) -> Answer:
        hint = "" if approval.kind == "policy" else " (-y approves)"
        asked = _line(f"{approval.question} {approval.detail}")
        self._print(f"declined, with no terminal to ask{hint}: {asked}")
        return "no"

    def conclude(self, outcome: Outcome, seconds: float) -> None:
        for warning in outcome.warnings:
            if warning not in self._warned:
                self._print(f"{_WARNING} {plain(warning)}")
        if outcome.status != "done":
            word = {"budget": "stopped", "failed": "error"}.get(outcome.status, outcome.status)
            label = click.style(f"{word}:", fg="red", bold=True)
            self._print(f"{label} {plain(outcome.error or 'the request did not finish')}")
        for blocker in outcome.blockers:
            if blocker not in outcome.error:
                self._print(f"  - {plain(blocker)}")
        tokens = outcome.usage.input_tokens + outcome.usage.output_tokens
        facts = [f"{seconds:.1f} s"]
        if tokens:
            facts.append(counted(tokens, "token"))
        if outcome.changed_files:
            facts.append(f"changed {_line(', '.join(outcome.changed_files))}")
        self._print(click.style(f"[{', '.join(facts)}]", dim=True))

    def _end_block(self, *, is_aside: bool = False) -> None:
        """What the model says before a tool call is progress, which a script does not want."""
        text, self._text = self._text.strip("\r\n"), ""
        if not (text.strip() and self._show_answer):
            return
        if is_aside and not self.interactive:
            self._print(plain(text.replace("\r\n", "\n")))
        else:
            self._print_answer(text)

    def _print_answer(self, text: str) -> None:
        echo(plain(text.replace("\r\n", "\n")))

    def _print(self, text: str) -> None:
        echo(text, err=True)


def coloured_diff(diff: str) -> str:
    lines = plain(diff.replace("\r\n", "\n")).splitlines()
    return "\n".join(click.style(line, fg=_DIFF_COLOURS.get(line[:1])) for line in lines)


def _headline(activity: Activity) -> str:
    text = plain(redact(activity.text))
    if activity.kind == "warning":
        return f"{_WARNING} {text}"
    if activity.kind == "result":
        word = click.style("ok", fg="green") if activity.ok else click.style("failed", fg="red")
        return f"  {word} {click.style(text, dim=True)}"
    return click.style(_MARKS[activity.kind] + text, dim=True)


def _line(text: str) -> str:
    return one_line(redact(text))[:300]
