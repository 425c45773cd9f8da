"""How runs read in a terminal, and the dashboard."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import click

from kernforge.app import App
from kernforge.dashboard import Dashboard, Figure, Table, Tally, table_text, when
from kernforge.output import badge, counted, echo, plain
from kernforge.storage import Query
from kernforge_verify import history
from kernforge_verify.model import HistoryRequest, Run, Step
from kernforge_verify.runner import Watcher

_SHOWN = 15
_STATUS_WIDTH = len("unavailable  ")
_OUTCOMES = ("passed", "failed", "incomplete", "empty")


class Terminal(Watcher):
    """Streams commands' output to standard error."""

    def __init__(self, *, quiet: bool, interactive: bool) -> None:
        self._quiet = quiet
        self._interactive = interactive

    def started(self, step: Step) -> None:
        if not self._quiet and (step.command or self._interactive):
            echo(click.style(f"> {plain(step.label)}", bold=True), err=True)

    def printed(self, line: str) -> None:
        if not self._quiet:
            echo(f"  {plain(line)}", err=True)

    def confirm(self, question: str) -> bool:
        return self._interactive and click.confirm(plain(question), err=True)


def run_text(run: Run, *, output: bool = False) -> str:
    """With `output`, also what each command that did not pass printed."""
    kind = "Plan" if run.status == "planned" else f"Verification {run.id}".strip()
    facts = [run.mode, f"{counted(len(run.changed), 'file')} changed", *run.categories]
    blocks = [
        [click.style(f"{kind} ({', '.join(facts)})", bold=True), *map(plain, run.notes)],
        [line for step in run.steps for line in _step_lines(step, output)],
        ["To review yourself:"] * bool(run.review) + [f"- {plain(each)}" for each in run.review],
        [_verdict(run), f"Next: {run.next}"],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _step_lines(step: Step, output: bool) -> list[str]:
    below = step.detail.splitlines()
    if step.status == "pending":
        below = [*[f"$ {step.command}"] * bool(step.command), *step.why, *below]
    elif output and step.status != "passed":
        below += [f"| {line}" for line in step.output.splitlines()]
    took = f" ({step.seconds:.1f} s)" if step.seconds >= 1 else ""
    padding = " " * (_STATUS_WIDTH - len(step.status))
    return [
        f"{badge(step.status)}{padding}{plain(' '.join(step.label.split()))}{took}",
        *(" " * (_STATUS_WIDTH + 2) + plain(line) for line in below),
    ]


def _tally(run: Run) -> str:
    counts = Counter(step.status for step in run.steps)
    return ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))


def _verdict(run: Run) -> str:
    if not run.steps and run.status in ("planned", "empty"):
        return "No step applies, so nothing is verified."
    if run.status == "planned":
        return f"{counted(len(run.steps), 'step')} planned, none run."
    return f"{badge(run.status)}: {_tally(run) or 'no steps'}"


def _runs_table(runs: Sequence[Run], title: str) -> Table:
    rows = [
        (
            run.id,
            when(run.created_at),
            run.status,
            run.mode,
            ", ".join(run.categories),
            _tally(run),
        )
        for run in runs
    ]
    headings = ("run", "when (UTC)", "result", "mode", "categories", "steps")
    return Table(title, headings, rows, ("result",), "Nothing has been verified yet.")


def history_text(result: history.History) -> str:
    return f"{table_text(_runs_table(result.runs, ''))}\n\nNext: {result.next}"


def dashboard(app: App) -> Dashboard:
    recent = history.recent(app, HistoryRequest(_SHOWN))
    labels = app.storage.count_labels(Query(history.RUNS))
    outcomes = {each: labels[f"status:{each}"] for each in _OUTCOMES if f"status:{each}" in labels}
    tracks = sorted(history.tracks(app).values(), key=lambda track: -track.failures)
    failing = [track for track in tracks if track.failing]
    total = sum(outcomes.values())
    return Dashboard(
        "Verification",
        figures=[
            Figure("runs", total),
            Figure("passed", f"{outcomes.get('passed', 0) / total:.0%}" if total else "-"),
            Figure("steps failing now", len(failing)),
            Figure("latest run", recent.runs[0].status if recent.runs else "-"),
        ],
        tallies=[
            Tally("Runs by result", outcomes),
            Tally(
                "Steps that fail most often",
                {track.step.label: track.failures for track in tracks[:8] if track.failures},
            ),
        ],
        tables=[
            Table(
                "Failing now",
                ("step", "failures", "runs", "why"),
                [(t.step.label, t.failures, t.runs, t.step.detail.split("\n")[0]) for t in failing],
            ),
            _runs_table(recent.runs, "Newest runs"),
        ],
        next="kernforge verify" if failing else recent.next,
    )
