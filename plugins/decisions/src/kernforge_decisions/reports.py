"""What the terminal shows."""

from __future__ import annotations

import itertools
import sys
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import click
import msgspec

from kernforge.output import counted, echo, one_line, plain, table
from kernforge.redaction import REDACTED
from kernforge_decisions import records
from kernforge_decisions.journal import Revisions
from kernforge_decisions.model import Damaged, Decision, Option, ascii_json, local_time, short_id
from kernforge_decisions.profile import MIN_CONFIDENCE, Profile, Rule
from kernforge_decisions.search import Listing
from kernforge_decisions.transfer import Imported

T = TypeVar("T")


def emit(result: T, output_format: str, render: Callable[[T], str]) -> None:
    """As the core's, for msgspec structs, and quick with thousands of them."""
    if output_format == "json":
        content = msgspec.json.format(ascii_json(result))
        click.echo(content if hasattr(sys.stdout, "buffer") else content.decode(), nl=False)
        click.echo()
    else:
        echo(render(result))


def warn(damaged: Iterable[Damaged]) -> None:
    for each in damaged:
        echo(plain(f"warning: skipped {each.file}: {each.problem}"), err=True)


def listing(found: Listing, *, projects: bool, searched: bool) -> str:
    if not found.entries:
        wider = "" if projects else " `--all` looks in every project."
        if searched:
            return f"No decision matches.{wider}"
        return f"No decisions yet.{wider}\n\nNext: kernforge decision record"
    rows = [
        [
            short_id(each.id),
            each.day,
            *([_cell(each.project, 20)] if projects else []),
            _cell(("[deleted] " if each.deleted_at else "") + each.problem, 40 if projects else 50),
            _cell(each.choice, 24),
        ]
        for each in found.decisions()
    ]
    headings = ["Id", "Date", *(["Project"] if projects else []), "Problem", "Choice"]
    count = counted(found.total, "decision")
    if len(rows) < found.total:
        count = f"{len(rows)} of {count}; `--limit 0` lists all"
    return f"{table(headings, rows)}\n\n{count}.\nNext: kernforge decision show {rows[0][0]}"


def decision(shown: Decision) -> str:
    facts = {
        "Id": shown.id,
        "Status": f"{shown.status}, revision {shown.revision}, {local_time(shown.updated_at)}",
        "Project": shown.project,
        "Kind": shown.decision_kind,
        "Risk": shown.risk_level,
        "Domains": ", ".join(shown.domains),
        "Tags": ", ".join(shown.tags),
        "Evidence": ", ".join(shown.evidence_refs),
        "Secrets": "redacted" if shown.redaction.redacted else "",
    }
    lines = [_bold(shown.problem), ""]
    lines += [table((), [(name, plain(value)) for name, value in facts.items() if value]), ""]
    chosen = click.style("Chosen", fg="green", bold=True)
    because = _indented(f"Why: {shown.selection_reason_raw}")
    if shown.custom_selection:
        lines += [f"{chosen}: {_bold(shown.custom_selection)} (Other)", because]
    for option in sorted(shown.options, key=lambda each: each.id in shown.rejections):
        if why_not := shown.rejections.get(option.id):
            lines += [f"Rejected: {_option(option)}", _indented(f"Why not: {why_not}")]
        else:
            lines += [f"{chosen}: {_option(option)}", because]
    verb = "restore" if shown.deleted_at else "history" if shown.revision > 1 else "correct"
    return "\n".join([*lines, "", f"Next: kernforge decision {verb} {short_id(shown.id)}"])


def question(fork: Decision, similar: Sequence[Decision], rules: Sequence[Rule]) -> str:
    lines = ["", _bold(fork.problem), ""]
    lines += [f"{number}. {_option(each)}" for number, each in enumerate(fork.options, 1)]
    lines += [f"{len(fork.options) + 1}. {_bold('Other')}", ""]
    if similar:
        lines.append("Your similar decisions:")
        for each in similar:
            lines.append(
                f"  {short_id(each.id)}  {each.day}  {_cell(each.project, 20)}:"
                f" {_cell(each.problem, 56)}"
            )
            lines.append(f"    {_cell(f'Chose {each.choice}: {each.selection_reason_raw}', 160)}")
        lines.append("")
    if rules:
        lines += ["Your usual choice, which decides nothing:"]
        lines += [f"  {_cell(rule.preference, 50)} ({_strength(rule)})" for rule in rules] + [""]
    return "\n".join(lines)


def saved(verb: str, result: Decision) -> str:
    name = short_id(result.id)
    is_news = verb in ("Recorded", "Saved") and REDACTED in ascii_json(result).decode()
    redacted = "\nA secret in it was redacted." if is_news else ""
    return (
        f"{verb} {name} (revision {result.revision}): {_cell(result.choice, 60)}{redacted}\n"
        f"Next: kernforge decision {'restore' if result.deleted_at else 'show'} {name}"
    )


def history(found: Revisions) -> str:
    first = found.revisions[0]
    lines = [_bold(found.revisions[-1].problem), "", _revision(first)]
    lines += [_indented(f"Choice: {first.choice}\nReason: {first.selection_reason_raw}")]
    for old, new in itertools.pairwise(found.revisions):
        lines.append(_revision(new))
        for name, before, after in records.differences(old, new):
            if name != "Status":
                lines.append(_indented(name))
                lines += _marked("-", before, "red") + _marked("+", after, "green")
    show = f"kernforge decision show {short_id(first.id)} --revision {first.revision}"
    return "\n".join([*lines, "", f"Next: {show}"])


def profile(built: Profile) -> str:
    if not built.decisions:
        return "No decisions yet, so no preferences.\nNext: kernforge decision record"
    lines = []
    for rule in built.rules:
        marks = ("" if rule.enabled else "  [disabled]") + ("  [pinned]" if rule.pinned else "")
        lines.append(f"{rule.id}  {plain(rule.criterion)}: {_bold(rule.preference)}{marks}")
        lines += [f"   {_strength(rule)}", f"   For:     {_ids(rule.support)}"]
        lines += [f"   Against: {_ids(rule.contradictions)}"] if rule.contradictions else []
        lines += [_indented(f"Note:    {rule.user_note}")] if rule.user_note else []
        lines.append("")
    lines.append(
        f"{counted(len(built.rules), 'rule')}. {built.eligible:,} of"
        f" {counted(built.decisions, 'decision')} in all projects count: your own choices, with"
        f" confidence of {MIN_CONFIDENCE} or more."
    )
    if not built.rules:
        lines.append("A rule needs the same choice twice in a project, for one kind of question.")
    step = f"profile {built.rules[0].id} --pin" if built.rules else "record"
    return "\n".join([*lines, f"Next: kernforge decision {step}"])


def imported(result: Imported) -> str:
    return (
        f"{result.added:,} added, {result.updated:,} updated, {result.unchanged:,} already here,"
        f" {len(result.refused):,} refused.\nNext: kernforge decision list --all"
    )


def written(paths: Sequence[str], decisions: int) -> str:
    lines = [f"Wrote {plain(path)}" for path in paths]
    lines.append(f"{counted(len(paths), 'file')} written, {decisions - len(paths):,} up to date.")
    return "\n".join([*lines, f"Next: {'git status' if paths else 'kernforge decision list'}"])


def _option(option: Option) -> str:
    details = [option.description] if option.description else []
    details += [f"+ {pro}" for pro in option.pros] + [f"- {con}" for con in option.cons]
    heading = _bold(option.label) + (" (recommended)" if option.recommended else "")
    return "\n".join([heading, *map(_indented, details)])


def _marked(sign: str, text: str, colour: str) -> list[str]:
    return [click.style(_indented(f"  {sign} {line}"), fg=colour) for line in text.splitlines()]


def _revision(each: Decision) -> str:
    return _bold(f"Revision {each.revision}") + f"  {local_time(each.updated_at)}  {each.status}"


def _strength(rule: Rule) -> str:
    scope = plain(f"{rule.scope} {rule.scope_name}".strip())
    total = counted(len(rule.support) + len(rule.contradictions), "decision")
    return f"{scope}: {len(rule.support):,} of {total}, in {counted(rule.projects, 'project')}"


def _ids(ids: Sequence[str]) -> str:
    more = f" and {len(ids) - 6:,} more" if len(ids) > 6 else ""
    return " ".join(map(short_id, ids[:6])) + more


def _bold(text: str) -> str:
    return click.style(plain(text), bold=True)


def _indented(text: str) -> str:
    return "   " + plain(text.replace("\r\n", "\n")).replace("\n", "\n   ")


def _cell(text: str, columns: int) -> str:
    """One line that is at most so wide. A Korean letter takes two columns."""
    line = one_line(text)
    widths = itertools.accumulate(1 + (unicodedata.east_asian_width(c) in "WF") for c in line)
    fitting = sum(1 for _ in itertools.takewhile(lambda width: width <= columns, widths))
    return line if fitting == len(line) else f"{line[: fitting - 3]}..."
