"""Goals in words: progress lines, the terminal report and the Markdown pages."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import click

from kernforge.output import badge, counted, listed, one_line, plain, table
from kernforge.times import spell
from kernforge_goals import plans
from kernforge_goals.model import Goal, Iteration, Result

_COLOURS = {"complete": "green", "closed": "green", "blocked": "red"}
_SHOWN_FILES = 12


def status_word(status: str) -> str:
    return click.style(status, fg=_COLOURS.get(status, "yellow"), bold=True)


def file_list(names: Sequence[str]) -> str:
    return listed(names, _SHOWN_FILES)


def after_goal(goal: Goal) -> str:
    budget = goal.budget
    if goal.finished:
        if goal.worktree:
            return f'kernforge -C "{goal.worktree}" review change'
        return "kernforge review change" if goal.changed_files else "kernforge goal list"
    if goal.status == "running":
        return "kernforge goal status"
    raises = {
        f"--max-iterations {2 * budget.iterations}": 0 < budget.iterations <= len(goal.iterations),
        f"--time-budget {spell(2 * goal.seconds)}": 0 < budget.seconds <= goal.seconds,
        f"--token-budget {2 * goal.tokens}": 0 < budget.tokens <= goal.tokens,
    }
    return " ".join(["kernforge goal", *filter(raises.get, raises)])


def spent(goal: Goal) -> str:
    budget, done = goal.budget, len(goal.iterations)
    iterations, time, tokens = counted(done, "iteration"), spell(goal.seconds), f"{goal.tokens:,}"
    if budget.iterations:
        iterations = f"{done} of {counted(budget.iterations, 'iteration')}"
    if budget.seconds:
        time += f" of {spell(budget.seconds)}"
    if budget.tokens:
        tokens += f" of {budget.tokens:,}"
    return f"{iterations}, {time}, {tokens} tokens"


def preview(goal: Goal) -> str:
    criteria = [f"  - {each}" for each in goal.plan.criteria]
    return "\n".join([f"Goal {goal.id} is done when:", *criteria, "Plan:", *_slices(goal)])


def iteration_heading(goal: Goal, iteration: Iteration, *, resumed: bool) -> str:
    done = sum(each.done for each in goal.plan.slices)
    where = f"slice {done + 1} of {len(goal.plan.slices)}"
    again = " (resumed)" if resumed else ""
    return f"Iteration {iteration.number}{again}, {where}: {iteration.slice}"


def result_line(result: Result) -> str:
    return f"  {result.name} {result.status}" + (f": {_gist(result)}" if result.details else "")


def rollback_lines(iteration: Iteration) -> Iterator[str]:
    if iteration.rolled_back:
        undo = f" (the checkpoint {iteration.undo} has the attempt)" if iteration.undo else ""
        yield f"rolled back {file_list(iteration.rolled_back)}{undo}"
    if iteration.kept:
        yield f"not rolled back, in case your own work is lost: {file_list(iteration.kept)}"


def goal_text(goal: Goal) -> str:
    lines = [f"Goal {goal.id}: {status_word(goal.status)}", plain(plans.headline(goal.objective))]
    if goal.reason:
        lines.append(plain(f"Why: {goal.reason}"))
    lines += ["", *map(plain, _slices(goal)), ""] if goal.plan.slices else [""]
    if results := next((each.results for each in reversed(goal.iterations) if each.results), ()):
        rows = ([f"  {r.name}", badge(r.status), plain(_gist(r))] for r in results)
        lines += [table((), rows), ""]
    kept = sorted({name for each in goal.iterations for name in each.kept})
    facts = {
        "Changed": file_list(goal.changed_files),
        "Not undone": file_list(kept),
        "Worktree": f"{goal.worktree} (branch {goal.branch})" if goal.worktree else "",
        "Spent": spent(goal),
        "Files": ", ".join(goal.artifacts),
    }
    lines.append(table((), ([label, plain(text)] for label, text in facts.items() if text)))
    return "\n".join([*lines, f"Next: {goal.next}"])


def goal_list(goals: Sequence[Goal]) -> str:
    if not goals:
        return 'There is no goal yet.\nNext: kernforge goal "OBJECTIVE"'
    rows = ([g.id, status_word(g.status), plain(plans.headline(g.objective))] for g in goals)
    following = f"kernforge goal status --id {goals[0].id}"
    return f"{table(['id', 'status', 'objective'], rows)}\nNext: {following}"


def goal_page(goal: Goal) -> str:
    why = f": {one_line(goal.reason)}" if goal.reason else ""
    parts = [
        f"# Goal {goal.id}",
        f"Status: {goal.status}{why}\n\nSpent: {spent(goal)}",
        "While the goal is not running you may edit the two lists below. `kernforge goal` goes "
        "on with the first slice that is not ticked.",
        f"## Objective\n\n{plans.quoted(goal.objective)}",
        f"## {plans.CRITERIA}\n\n{plans.bullets(goal.plan.criteria)}",
        f"## {plans.SLICES}\n\n{plans.as_markdown(goal.plan.slices)}",
        "## Progress",
        *map(_iteration_section, goal.iterations),
    ]
    return "\n\n".join(parts) + "\n"


def research_page(goal: Goal) -> str:
    """The last answer to each slice."""
    answers = {each.slice: each.reply for each in goal.iterations if each.reply}
    return "\n".join(f"# {title}\n\n{answer}\n" for title, answer in answers.items())


def _iteration_section(iteration: Iteration) -> str:
    about = {"checkpoint": iteration.checkpoint, "changed": file_list(sorted(iteration.touched))}
    facts = [
        *(f"{label}: {text}" for label, text in about.items() if text),
        *("\n".join([f"{each.name}: {each.status}", *each.details]) for each in iteration.results),
        *rollback_lines(iteration),
    ]
    title = f"### Iteration {iteration.number}: {iteration.slice}"
    return "\n\n".join(filter(None, [title, plans.bullets(facts), plans.quoted(iteration.reply)]))


def _slices(goal: Goal) -> list[str]:
    return [f"  [{'x' if each.done else ' '}] {each.title}" for each in goal.plan.slices]


def _gist(result: Result) -> str:
    first = "".join(result.details[:1]).partition("\n")[0][:200]
    return first + (f" (and {len(result.details) - 1} more)" if len(result.details) > 1 else "")
