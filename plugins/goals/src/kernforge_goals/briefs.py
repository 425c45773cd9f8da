"""What the model is asked in each step of a goal."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from attrs import evolve

from kernforge.records import Finding
from kernforge_agent.runtime.envelope import Envelope, classify
from kernforge_goals.model import Goal, Iteration, Plan, Slice
from kernforge_goals.plans import as_markdown, bullets

_ALONE = (
    "Nobody is watching, so do not ask questions. Files may hold the user's uncommitted work: "
    "keep it. Your change is reviewed and verified after you answer."
)
_RESEARCH = "Your answer is saved as the report: give the findings in full, with their sources."
_RESUMED = "This step was interrupted. Part of it may be done, so look before you edit."


def sections(parts: Mapping[str, str]) -> str:
    return "\n\n".join(f"{title}:\n{body}" for title, body in parts.items() if body)


def envelope(goal: Goal) -> Envelope:
    """Git is allowed only as far as the objective orders it, and research edits only on order."""
    if goal.finding:
        return Envelope(edit=True, run=True, expects_edit=True)
    asked = classify(goal.objective)
    if goal.research:
        return evolve(asked, edit=asked.expects_edit, research=True)
    return Envelope(edit=True, run=True, git=asked.git, expects_edit=asked.expects_edit)


def implement(goal: Goal, current: Slice, *, resumed: bool) -> str:
    parts = {
        "Goal": goal.objective,
        "Acceptance criteria": bullets(goal.plan.criteria),
        "Plan": as_markdown(goal.plan.slices),
        "Do only this slice now": f"{current.title}\n{current.detail}".strip(),
    }
    for last in goal.iterations[-2:-1]:
        parts["The last attempt failed these checks"] = bullets(last.problems)
        parts["It made things worse, so its changes were undone in"] = bullets(last.rolled_back)
    notes = [_ALONE, _RESEARCH if goal.research else "", _RESUMED if resumed else ""]
    return f"{sections(parts)}\n\n{' '.join(filter(None, notes))}"


def repair(blockers: Sequence[str]) -> str:
    return f"The review found these blockers. Repair them, and nothing else:\n{bullets(blockers)}"


def judgement(goal: Goal, iteration: Iteration, criteria: Sequence[str], diff: str) -> str:
    answers = [each.reply for each in goal.iterations] if goal.research else [iteration.reply]
    return sections(
        {
            "Goal, of which later slices may do the rest": goal.objective,
            "Judge whether each of these is done": bullets(criteria),
            "Checks": bullets([f"{each.name}: {each.status}" for each in iteration.results]),
            "The worker's report": "\n\n".join(answers),
            "The goal's diff so far": diff or "(no file has changed)",
        }
    )


def for_finding(finding: Finding) -> tuple[str, Plan]:
    """The objective and the plan of a fix."""
    place = f"{finding.function} at {finding.file}:{finding.line}"
    evidence = {
        "How it is reached": bullets([f"{s.file}:{s.line}: {s.note}" for s in finding.trace]),
        "Triggering values": bullets([f"{k} = {v}" for k, v in finding.counterexample.items()]),
    }
    objective = f"Fix {finding.id}: {finding.bug_class} in {place}\n\n{finding.message}"
    criteria = (
        f"The scan no longer reports {finding.id}, and not because it is suppressed",
        "The scan reports nothing new",
        "The finding's reproducer no longer crashes",
        "No build or test fails",
    )
    work = Slice("Remove the cause of this bug, and leave other findings alone", finding.fix)
    return f"{objective}\n\n{sections(evidence)}".strip(), Plan(criteria, (work,))
