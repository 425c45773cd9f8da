"""What a rule means."""

from __future__ import annotations

from attrs import frozen

from kernforge.app import App
from kernforge_scan.analysis import rules
from kernforge_scan.rules import Rule
from kernforge_scan.workflow.selection import known_slug


@frozen
class Explanation:
    rules: tuple[Rule, ...]
    next: str


def explain(app: App, name: str = "") -> Explanation:
    """`name` is a slug or a class of bug. With none, every rule is given."""
    known = rules(app)
    if not name:
        return Explanation(tuple(known.values()), "kernforge source-scan explain SLUG")
    chosen = [rule for rule in known.values() if rule.bug_class == name.strip().lower()]
    if not chosen or name.strip().lower() in known:
        chosen = [known[known_slug(name, known)]]
    slugs = ",".join(rule.slug for rule in chosen)
    return Explanation(tuple(chosen), f"kernforge scan --only-slugs {slugs}")
