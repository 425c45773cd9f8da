"""The one question that an agent may have open in a project."""

from __future__ import annotations

import contextlib
from datetime import UTC, datetime
from pathlib import Path

import attrs

from kernforge.app import App
from kernforge.errors import KernforgeError, NewerFormatError
from kernforge_decisions import editing, rules
from kernforge_decisions.journal import Journal, load
from kernforge_decisions.model import ID_PREFIX, SCHEMA_VERSION, Decision, parse, short_id
from kernforge_decisions.project import Project
from kernforge_decisions.requests import Answer, Proposal

_LONG_AGO = datetime.min.replace(tzinfo=UTC)


def pending(app: App) -> Decision | None:
    journal = Journal.of(app)
    # Asked before every tool call, so the usual answer costs no run of git.
    if not any((journal.folder / "pending").glob("*.json")):
        return None
    if not (path := _path(app)).exists():
        return None
    try:
        fork = load(path)
        if fork.schema_version != SCHEMA_VERSION or not rules.is_id(fork.id):
            raise KernforgeError("its format or id is unknown")
        rules.check_proposal(fork)
    except NewerFormatError:
        raise NewerFormatError(path) from None
    except KernforgeError as error:
        raise KernforgeError(
            f"cannot read the checkpoint {path}: {error}; `kernforge decision dismiss` drops it"
        ) from None
    # The record is written first, so a crash may leave an answered checkpoint behind.
    return None if journal.has(fork.id) else fork


def pending_id(app: App) -> str | None:
    with contextlib.suppress(KernforgeError):  # `blocker` names a damaged one
        if fork := pending(app):
            return fork.id
    return None


def blocker(app: App) -> str:
    """Why agents may change nothing here, if that is so. A damaged checkpoint blocks too."""
    try:
        fork = pending(app)
    except KernforgeError as error:
        return str(error)
    if fork is None:
        return ""
    return (
        f"the checkpoint {short_id(fork.id)} is pending ({fork.problem!r:.120}): only read-only"
        " tools may run until the person answers it with `kernforge decision record`"
    )


def drafted(app: App, proposal: Proposal) -> Decision:
    return editing.checkpoint(parse(attrs.asdict(proposal)), Project.of(app), "model")


def same_question(one: Decision, other: Decision) -> bool:
    def question(fork: Decision) -> object:
        labels = {rules.fold(option.label) for option in fork.options}
        return fork.project_id, rules.fold(fork.problem), labels

    return question(one) == question(other)


def propose(app: App, fork: Decision) -> Decision:
    """Open the checkpoint. Asking the same again is harmless; asking another is refused."""
    journal = Journal.of(app)
    with journal.locked():
        waiting = pending(app)
        if waiting is None:
            rules.check_proposal(fork)  # redaction may have made two labels alike
            journal.write(_path(app), fork)
        elif not same_question(waiting, fork):
            raise KernforgeError(
                f"the checkpoint {waiting.id} is still pending: the person must first answer it"
                " with `kernforge decision record`"
            )
    return waiting or fork


def complete(app: App, identifier: str, answer: Answer) -> Decision:
    """Record the person's answer. `identifier` is the checkpoint that they saw, if they name it."""
    journal = Journal.of(app)
    with journal.locked():
        decision = editing.completed(expected(app, identifier), answer)
        journal.put(decision)
        _path(app).unlink()
    return decision


def dismiss(app: App, identifier: str = "") -> str:
    """Drop the checkpoint unanswered, even a damaged one, and return its id."""
    journal, path = Journal.of(app), _path(app)
    with journal.locked():
        try:
            pending(app)
        except NewerFormatError:
            raise
        except KernforgeError:
            path.replace(path.with_suffix(".damaged"))
            return ""
        fork = expected(app, identifier)
        journal.write(_dismissed_path(app, fork.id), fork)
        path.unlink()
    return fork.id


def was_dismissed(app: App, identifier: str) -> bool:
    return rules.is_id(identifier) and _dismissed_path(app, identifier).exists()


def dismissed_since(app: App, time: datetime | None) -> Decision | None:
    """This project's newest dismissed checkpoint, if it was proposed after `time`."""
    here, forks = Project.of(app).id, []
    for path in (Journal.of(app).folder / "dismissed").glob("*.json"):
        with contextlib.suppress(KernforgeError, ValueError):
            if (fork := load(path)).project_id == here and fork.created > (time or _LONG_AGO):
                forks.append(fork)
    return max(forks, key=lambda fork: fork.created, default=None)


def is_named(fork: Decision, name: str) -> bool:
    """By its id or a start of it, as a record is. With no name, the one checkpoint is meant."""
    return fork.id.removeprefix(ID_PREFIX).lower().startswith(name.lower().removeprefix(ID_PREFIX))


def expected(app: App, identifier: str) -> Decision:
    fork = pending(app)
    if fork is None:
        raise KernforgeError("no checkpoint is pending in this project")
    if not is_named(fork, identifier):
        raise KernforgeError(f"the pending checkpoint is {fork.id}, not {identifier!r:.80}")
    return fork


def _path(app: App) -> Path:
    return Journal.of(app).folder / "pending" / f"{Project.of(app).id}.json"


def _dismissed_path(app: App, identifier: str) -> Path:
    return Journal.of(app).folder / "dismissed" / f"{identifier}.json"
