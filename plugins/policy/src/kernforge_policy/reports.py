"""How the plugin's results read in a terminal, and its dashboard."""

from __future__ import annotations

from collections.abc import Sequence

import click

from kernforge.app import App
from kernforge.dashboard import Dashboard, Figure, Table, Tally, table_text, when
from kernforge.output import badge, counted, one_line, plain, table
from kernforge.records import EVIDENCE, Evidence
from kernforge.storage import Query
from kernforge_policy import checkpoints, install, matching, overrides, rules
from kernforge_policy.model import Hit, Judgement
from kernforge_policy.shelf import Checkpoint, Shelf

_SHOWN = 20
_PATCH_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def ending(lines: Sequence[str], next_command: str) -> str:
    return "\n".join([*filter(None, lines), "", f"Next: {plain(next_command)}"])


def _warnings(warnings: Sequence[str]) -> list[str]:
    return [f"{badge('warn')}: {plain(warning)}" for warning in warnings]


def summary(rule_set: rules.RuleSet) -> list[str]:
    loaded = f"{counted(len(rule_set.rules), 'rule')} from {plain(', '.join(rule_set.sources))}."
    return [loaded if rule_set.sources else "No rules.", *_warnings(rule_set.warnings)]


def rules_table(rule_set: rules.RuleSet, excused: Sequence[overrides.Override]) -> Table:
    ids = {each.rule_id.lower() for each in excused}
    rows = [
        (
            rule.priority,
            rule.id,
            rule.action.type if rule.enabled else "disabled",
            ", ".join(rule.events) + " (overridden)" * (rule.id.lower() in ids),
        )
        for rule in rule_set.rules
    ]
    return Table("", ("Priority", "Rule", "Action", "Events"), rows, ("Action",))


def judgement(result: Judgement) -> list[str]:
    files = f" ({counted(len(result.changed_files), 'file')})" * bool(result.changed_files)
    lines = [f"{result.event}{files}: {badge(result.verdict)}", *_warnings(result.warnings)]
    for hit in result.rules:
        lines += _hit(hit)
    lines += [f"Checkpoint {each} was taken." for each in result.checkpoints]
    return lines if result.rules else [*lines, "No rule matched."]


def _hit(hit: Hit) -> list[str]:
    word = hit.verdict if hit.action == "plugin" or hit.verdict != "allow" else hit.action
    state = f"overridden by {hit.override}:" if hit.override else badge(word)
    source = click.style(plain(f"  ({hit.source})"), dim=True) if hit.source else ""
    details = [hit.message, *(f"- {reason}" for reason in hit.because)]
    return [
        f"\n{state} {plain(hit.id)}{source}",
        *(f"  {one_line(line)}" for line in details if line),
    ]


def overrides_table(listed: Sequence[overrides.Override], title: str, empty: str) -> Table:
    rows = [(o.id, o.rule_id, when(o.expires_at), o.reason) for o in listed]
    return Table(title, ("Id", "Rule", "Until (UTC)", "Reason"), rows, empty=empty)


def checkpoints_text(listed: Sequence[Checkpoint], total: int) -> str:
    rows = [(each.id, when(each.created_at), each.files, each.name) for each in listed]
    headings = ("Id", "Time (UTC)", "Files", "Name")
    text = table_text(Table("", headings, rows, empty="No checkpoints."))
    if len(listed) < total:
        text += f"\nShowing {len(listed):,} of {total:,}; --limit 0 shows all."
    return text


def checkpoint(result: checkpoints.Created) -> str:
    left_out = _warnings([f"left out {name}: too large, or unreadable" for name in result.left_out])
    return ending(
        [f"Checkpoint {result.id} holds {counted(result.files, 'file')}.", *left_out], result.next
    )


def difference(result: checkpoints.Difference) -> str:
    lines = [f"{counted(len(result.changes), 'file')} changed since {result.checkpoint}."]
    for change in result.changes:
        lines.append(click.style(f"\n{change.status} {plain(change.path)}", bold=True))
        patch = plain(change.patch).split("\n")
        lines += [click.style(line, fg=_PATCH_COLOURS.get(line[:1])) for line in patch]
    return ending(lines, result.next)


def rollback(result: checkpoints.Rollback) -> str:
    groups = {"restored": result.restored, "removed": result.removed, "kept (new)": result.kept}
    rows = [(word, plain(name)) for word, names in groups.items() for name in names]
    undo = f"`kernforge checkpoint rollback {result.undo}` undoes this."
    return ending([table((), rows), f"Rolled back to {result.checkpoint}. {undo}"], result.next)


def dashboard(app: App) -> Dashboard:
    rule_set, excused = rules.load(app), overrides.active(app)
    failures = matching.open_failures(app).find(rules.Match(), _SHOWN)
    trail = app.storage.find(Query(EVIDENCE, labels=("kind:hook_override",), limit=_SHOWN))
    enabled = [rule for rule in rule_set.rules if rule.enabled]
    installed = install.is_installed(app)
    following = "hooks check PreGitPush" if installed else "hooks install"
    return Dashboard(
        "Policy",
        note=click.unstyle(" ".join(summary(rule_set))),
        figures=[
            Figure("rules", len(enabled)),
            Figure("active overrides", len(excused)),
            Figure("checkpoints", len(Shelf(app).listed())),
            Figure("pre-push hook", "installed" if installed else "not installed"),
        ],
        tallies=[
            Tally.of("Rules by action", (rule.action.type for rule in enabled)),
            Tally.of("Rules by event", (event for rule in enabled for event in rule.events)),
        ],
        tables=[
            Table(
                "Newest open failures",
                ("Id", "Severity", "Category", "Summary"),
                [(each.id, each.severity, each.category, each.summary) for each in failures],
                ("Severity",),
                "No failure is open.",
            ),
            overrides_table(excused, "Active overrides", "No override is active."),
            Table(
                "Newest override records",
                ("Time (UTC)", "Rule", "What"),
                [(when(e.created_at), e.subject, e.summary) for e in map(Evidence.of, trail)],
            ),
        ],
        next=f"kernforge {following}" if rule_set.sources else "kernforge init hooks",
    )
