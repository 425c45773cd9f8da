"""The task graph: the four steps of every change, and whatever the model adds to them."""

from __future__ import annotations

import graphlib
from collections.abc import Sequence

from attrs import evolve

from kernforge import KernforgeError
from kernforge_agent.runtime.records import Task, TaskStatus
from kernforge_agent.runtime.session import Session

MAX_TASKS = 100
_STEPS = (
    Task("inspect", "Inspect the code", "in_progress"),
    Task("implement", "Make the change", depends_on=("inspect",)),
    Task("verify", "Verify it", depends_on=("implement",)),
    Task("summarise", "Say what was done", depends_on=("verify",)),
)
STEP_IDS = tuple(step.id for step in _STEPS)


def seed(session: Session) -> None:
    """Start the four steps afresh. The model's unfinished tasks stay."""
    own = [task for task in session.tasks if task.id not in STEP_IDS and task.status != "completed"]
    known = {*STEP_IDS, *(task.id for task in own)}
    kept = [evolve(t, depends_on=tuple(id for id in t.depends_on if id in known)) for t in own]
    session.set_tasks([*_STEPS, *kept])


def reach(session: Session, step: str, status: TaskStatus = "in_progress") -> None:
    """Put the four steps at `step`: those before it are done, and those after it are not."""
    at = STEP_IDS.index(step)
    states: dict[str, TaskStatus] = {
        id: "completed" if number < at else "pending" for number, id in enumerate(STEP_IDS)
    }
    states[step] = status
    tasks = [evolve(task, status=states.get(task.id, task.status)) for task in session.tasks]
    if tasks != session.tasks:
        session.set_tasks(tasks)


def update(session: Session, given: Sequence[Task]) -> None:
    """Add or replace by id. The four steps follow what really happens, so they cannot be set."""
    tasks = {task.id: task for task in session.tasks}
    tasks |= {task.id: task for task in given if task.id not in STEP_IDS}
    check_count(len(tasks))
    for task in tasks.values():
        if unknown := [id for id in task.depends_on if id not in tasks]:
            raise KernforgeError(f"{task.id} depends on {unknown[0]}, which is not a task")
    try:
        graphlib.TopologicalSorter({id: task.depends_on for id, task in tasks.items()}).prepare()
    except graphlib.CycleError as error:
        raise KernforgeError(f"these tasks form a cycle: {' -> '.join(error.args[1])}") from None
    session.set_tasks(list(tasks.values()))


def check_count(count: int) -> None:
    if count > MAX_TASKS:
        raise KernforgeError(f"a session has at most {MAX_TASKS} tasks")


def unfinished(session: Session) -> list[Task]:
    """The model's own."""
    return [
        task for task in session.tasks if task.status != "completed" and task.id not in STEP_IDS
    ]


def listing(tasks: Sequence[Task]) -> str:
    return "\n".join(f"[{task.status}] {task.id}: {task.title}" for task in tasks)
