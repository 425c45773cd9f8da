"""One run of a goal: iterations until it is complete, blocked, out of budget or interrupted.

An iteration is checkpoint, implement, review, repair, scan, verify, audit and criteria. The goal
is saved after each step, so a run may be killed anywhere and the next one goes on from there.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from attrs import evolve

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.output import counted, one_line
from kernforge_agent.runtime.agent import Agent
from kernforge_agent.runtime.session import Session
from kernforge_agent.runtime.ui import Activity
from kernforge_goals import briefs, changes, checks, reports
from kernforge_goals.meter import Halt, Meter
from kernforge_goals.model import Baseline, Goal, Iteration, Result, Slice
from kernforge_goals.watching import Relay, Watcher

SAME_FAILURES = 3
IDLE_FAILURES = 2
FULL_EVERY = 5

_LAST_SLICE = Slice("Meet the acceptance criteria")
_TIMINGS = re.compile(r"\d+(?:\.\d+)? ?(?:ms|s|sec|seconds)\b|0x[0-9a-fA-F]+")


class Loop:
    def __init__(
        self, app: App, goal: Goal, session: Session, meter: Meter, watcher: Watcher
    ) -> None:
        self._app = app
        self._goal = goal
        self._session = session
        self._meter = meter
        self._watcher = watcher
        self._envelope = briefs.envelope(goal)
        self._failures: list[str] = []
        self._idle = 0

    def run(self) -> None:
        """Returns when the last slice is done, and raises `Halt` or `KernforgeError` otherwise."""
        goal = self._goal
        if unfinished := self._unfinished():
            changes.resume(self._app, self._session, unfinished)
        self._meter.check()
        if goal.baseline is None:
            also = " and finding a reproducer" if goal.finding else ""
            self._watcher.say(f"Taking a baseline{also}")
            baseline = checks.take_baseline(self._app, goal)
            self._meter.check()
            goal.baseline = baseline
        relay = Relay(self._watcher.ui, self._note_changes)
        with Agent(self._app, self._session, relay, "full") as agent:
            while not self._iterate(agent, goal.baseline):
                self._meter.check()

    def _iterate(self, agent: Agent, baseline: Baseline) -> bool:
        """True if the last slice is now done."""
        goal = self._goal
        if all(each.done for each in goal.plan.slices):  # the user has ticked them all
            goal.plan = evolve(goal.plan, slices=(*goal.plan.slices, _LAST_SLICE))
        current, *later = (each for each in goal.plan.slices if not each.done)
        resumed = self._unfinished()
        iteration = resumed or self._begin(current)
        if iteration.slice != current.title:  # the user has changed the plan since
            iteration.slice, iteration.phase = current.title, "implement"
        self._watcher.say(reports.iteration_heading(goal, iteration, resumed=bool(resumed)))
        if iteration.phase == "implement":
            name = f"{goal.id} iteration {iteration.number}"
            iteration.checkpoint = changes.checkpoint(self._app, name)
            goal.first_checkpoint = goal.first_checkpoint or iteration.checkpoint
            self._meter.save()
            self._ask(agent, iteration, briefs.implement(goal, current, resumed=bool(resumed)))
            iteration.phase = "check"
        iteration.results = ()
        self._meter.save()
        for result in self._checks(agent, iteration, baseline, current, final=not later):
            self._meter.check()
            iteration.results += (result,)
            self._watcher.say(reports.result_line(result))
            self._meter.save()
        return self._conclude(iteration, current) and not later

    def _unfinished(self) -> Iteration | None:
        return next((each for each in self._goal.iterations[-1:] if each.phase != "ended"), None)

    def _begin(self, current: Slice) -> Iteration:
        goal, start = self._goal, len(self._session.changes)
        if 0 < goal.budget.iterations <= len(goal.iterations):
            limit = counted(goal.budget.iterations, "iteration")
            raise Halt("stopped", f"its limit of {limit} is reached")
        self._meter.check(tokens=True)
        goal.iterations.append(Iteration(len(goal.iterations) + 1, current.title, start, start))
        return goal.iterations[-1]

    def _note_changes(self) -> None:
        if (open := self._unfinished()) and changes.note(self._app, self._session, open):
            self._goal.changed_files = tuple(sorted({*self._goal.changed_files, *open.touched}))
            self._meter.save()

    def _ask(self, agent: Agent, iteration: Iteration, request: str) -> None:
        # A turn that goes on from earlier work may rightly report edits that it did not make.
        first_edit = self._envelope.expects_edit and not self._goal.changed_files
        envelope = evolve(self._envelope, expects_edit=first_edit)
        outcome = agent.run(request, cancel=self._meter.cancel, envelope=envelope)
        self._note_changes()
        self._watcher.ui.activity(Activity("note", f"The agent's turn: {outcome.status}"))
        self._meter.check()
        if outcome.status == "cancelled":
            raise self._meter.halt
        if outcome.status == "failed":
            raise KernforgeError(outcome.error)
        iteration.reply = outcome.text
        # With an answer, the blockers are failed checks, which are run again below.
        iteration.objections = () if outcome.text else outcome.blockers or (outcome.error,)

    def _checks(
        self, agent: Agent, iteration: Iteration, baseline: Baseline, current: Slice, *, final: bool
    ) -> Iterator[Result]:
        app, goal = self._app, self._goal
        criteria = [one_line(f"{current.title} {current.detail}")]
        if final:
            criteria += goal.plan.criteria
        goal.changed_files, diff = changes.summary(app, self._session, goal)
        review = checks.review(app, goal, baseline, criteria)
        if review.status == "failed" and not iteration.repaired:
            self._watcher.say(f"{reports.result_line(review)}; repairing")
            self._ask(agent, iteration, briefs.repair(review.details))
            iteration.repaired = True
            goal.changed_files, diff = changes.summary(app, self._session, goal)
            review = checks.review(app, goal, baseline, criteria)
        yield review
        yield from checks.scan(app, goal, baseline)
        if goal.changed_files or not goal.research:
            full = goal.verify_fully or iteration.number % FULL_EVERY == 0
            yield (verified := checks.verify(app, goal, baseline, full=full))
            goal.verify_fully = full and verified.status == "failed"
        objections = list(iteration.objections)
        if final and self._envelope.expects_edit and not goal.changed_files:
            objections.append("no file has changed")
        yield checks.audit(app, self._session, objections)
        sound = all(each.status not in ("failed", "unavailable") for each in iteration.results)
        if sound and not goal.finding and (model := app.model()):
            yield checks.judge(app, model, briefs.judgement(goal, iteration, criteria, diff))

    def _conclude(self, iteration: Iteration, current: Slice) -> bool:
        """True if the slice is done."""
        goal, problems = self._goal, iteration.problems
        stuck = [each for each in iteration.results if each.status == "unavailable"]
        if stuck and not problems:  # no edit would help, and a resume starts at the checks
            raise Halt("blocked", f"{stuck[0].name} could not run: {'; '.join(stuck[0].details)}")
        idle = len(self._session.changes) == iteration.first_change
        if goal.rollback_on_regression and any(each.regression for each in iteration.results):
            changes.roll_back(self._app, self._session, iteration)
            goal.changed_files, _ = changes.summary(self._app, self._session, goal)
            for line in reports.rollback_lines(iteration):
                self._watcher.say(f"  {line}")
        iteration.phase = "ended"
        if problems:
            self._stop_if_stuck(problems, idle=idle)
        else:
            slices = (evolve(s, done=True) if s is current else s for s in goal.plan.slices)
            goal.plan, self._failures, self._idle = evolve(goal.plan, slices=tuple(slices)), [], 0
        self._meter.save()
        return not problems

    def _stop_if_stuck(self, problems: list[str], *, idle: bool) -> None:
        firsts = [each.partition("\n")[0] for each in problems]
        self._failures.append(_TIMINGS.sub("", "\n".join(firsts)))
        self._idle = self._idle + 1 if idle else 0
        if self._failures.count(self._failures[-1]) >= SAME_FAILURES:
            raise Halt("blocked", f"it failed {SAME_FAILURES} times in the same way: {firsts[0]}")
        if self._idle >= IDLE_FAILURES:
            raise Halt("blocked", f"{IDLE_FAILURES} iterations changed nothing: {firsts[0]}")
