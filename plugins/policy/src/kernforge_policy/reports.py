"""How the plugin's results read in a terminal, and its dashboard."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import click

from kernforge.app import App
from kernforge.dashboard import Dashboard, Figure, Table, Tally, table_text
from kernforge.output import badge, counted, plain, table
from kernforge.records import EVIDENCE, Evidence
from kernforge.storage import Query
from kernforge_policy import checkpoints, install, matching, overrides, rules
from kernforge_policy.model import Hit, Judgement

_SHOWN = 20
_PATCH_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def ending(lines: Sequence[str], next_command: str) -> str:
    return "\n".join([*filter(None, lines), "", f"Next: {plain(next_command)}"])


def _minute(stamp: str) -> str:
    return f"{stamp[:10]} {stamp[11:16]} UTC"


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
    return Table("", ("priority", "rule", "action", "events"), rows, ("action",))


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
        *(f"  {plain(' '.join(line.split()))}" for line in details if line),
    ]


def overrides_table(listed: Sequence[overrides.Override], title: str, empty: str) -> Table:
    rows = [(o.id, o.rule_id, _minute(o.expires_at), o.reason) for o in listed]
    return Table(title, ("id", "rule", "expires", "reason"), rows, empty=empty)


def checkpoints_text(listed: Sequence[checkpoints.Checkpoint]) -> str:
    rows = [(each.id, _minute(each.created_at), each.files, each.name) for each in listed]
    return table_text(Table("", ("id", "taken", "files", "name"), rows, empty="No checkpoints."))


def checkpoint(result: checkpoints.Checkpoint) -> str:
    left_out = _warnings([f"{name} is too large, and was left out" for name in result.too_large])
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
    events = Counter(event for rule in enabled for event in rule.events)
    installed = install.is_installed(app)
    return Dashboard(
        "Policy",
        note=click.unstyle(" ".join(summary(rule_set))),
        figures=[
            Figure("rules", len(enabled)),
            Figure("active overrides", len(excused)),
            Figure("checkpoints", len(checkpoints.listed(app))),
            Figure("pre-push hook", "installed" if installed else "not installed"),
        ],
        tallies=[
            Tally("Rules by action", dict(Counter(r.action.type for r in enabled).most_common())),
            Tally("Rules by event", dict(events.most_common())),
        ],
        tables=[
            Table(
                "Newest open failures",
                ("id", "severity", "category", "summary"),
                [(each.id, each.severity, each.category, each.summary) for each in failures],
                ("severity",),
                "None.",
            ),
            overrides_table(excused, "Active overrides", "None."),
            Table(
                "Newest override records",
                ("when", "rule", "what"),
                [(_minute(e.created_at), e.subject, e.summary) for e in map(Evidence.of, trail)],
            ),
        ],
        next="kernforge hooks check PreGitPush" if installed else "kernforge hooks install",
    )
