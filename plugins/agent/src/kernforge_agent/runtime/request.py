"""One request from start to end: whatever happens in it becomes an `Outcome`."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterator, Sequence

from attrs import evolve

from kernforge import KernforgeError
from kernforge.chat import Image, Message, ModelError
from kernforge.contracts import Event
from kernforge.redaction import redact
from kernforge.serial import from_data, to_data
from kernforge_agent.runtime import context, tasks
from kernforge_agent.runtime.envelope import Envelope, classify
from kernforge_agent.runtime.loop import Loop
from kernforge_agent.runtime.records import Budget, Outcome
from kernforge_agent.runtime.session import Session
from kernforge_agent.runtime.speaker import OverBudget, Speaker
from kernforge_agent.runtime.transcript import RUNTIME
from kernforge_agent.runtime.turn import Cancelled, Refused, Turn
from kernforge_agent.runtime.ui import Activity
from kernforge_agent.tools.mcp import Servers
from kernforge_agent.tools.toolbox import Toolbox


def envelope_for(session: Session, text: str) -> Envelope:
    stored = session.meta.get("envelope")
    previous = from_data(stored, Envelope, "the session") if stored else None
    last = session.messages[-1] if session.messages else None
    return classify(text, previous, last.text if last and last.role == "assistant" else "")


def carry_out(
    turn: Turn,
    images: Sequence[Image],
    budget: Budget,
    servers: Servers,
    loaded_tools: set[str],
    first: bool,
) -> Outcome:
    session, speaker, users_cancel = turn.session, Speaker(turn, budget), turn.cancel
    session.begin_turn(turn.request, turn.model.name)
    try:
        with _time_limit(turn, budget.seconds):
            _open(turn, images, first)
            outcome = Loop(turn, speaker, Toolbox(turn, servers, loaded_tools)).run()
    except (Cancelled, KeyboardInterrupt, OverBudget, KernforgeError) as error:
        timed_out = turn.cancel.is_set() and not users_cancel.is_set()
        outcome = _stopped(session, OverBudget("its time ran out") if timed_out else error)
    outcome = evolve(
        outcome,
        text=redact(outcome.text),
        error=redact(outcome.error),
        usage=speaker.usage,
        changed_files=tuple(turn.changed_files),
        model=speaker.model,
        session=session.id,
    )
    ending = {name: getattr(outcome, name) for name in ("status", "blockers", "warnings")}
    session.log("turn_end", outcome.error or outcome.status, **ending)
    _remember(turn, outcome)
    return outcome


def _open(turn: Turn, images: Sequence[Image], first: bool) -> None:
    session, envelope = turn.session, turn.envelope
    if first:
        turn.hook(
            Event("SessionStart", arguments={"source": "resume" if turn.number > 1 else "startup"})
        )
    turn.hook(Event("UserPromptSubmit", arguments={"prompt": turn.request}, text=turn.request))
    session.set("envelope", to_data(envelope))
    only_run = envelope.run and not envelope.edit
    if turn.permissions.mode == "plan" and (envelope.expects_edit or envelope.git or only_run):
        turn.show(
            Activity("warning", "Plan mode is read-only: `/permissions edit` allows changes.")
        )
    elif envelope.expects_edit:
        tasks.seed(session)
    session.add(context.opening(turn, images))


def _stopped(session: Session, error: BaseException) -> Outcome:
    if isinstance(error, OverBudget):
        return Outcome("budget", error=str(error))
    if isinstance(error, Refused):
        return Outcome("blocked", error="the request was stopped", blockers=(str(error),))
    if not isinstance(error, KernforgeError) or getattr(error, "kind", "") == "cancelled":
        session.add(Message("user", f"{RUNTIME} The user cancelled that request."))
        return Outcome("cancelled", error="the request was cancelled")
    if isinstance(error, ModelError):
        session.log("provider_error", str(error), failure=error.kind)
    return Outcome("failed", error=str(error))


@contextlib.contextmanager
def _time_limit(turn: Turn, seconds: float) -> Iterator[None]:
    """The deadline gets an event of its own, since the caller's may serve further requests."""
    if seconds <= 0:
        yield
        return
    users, deadline, finished = turn.cancel, time.monotonic() + seconds, threading.Event()
    turn.cancel = threading.Event()

    def watch() -> None:
        while not (users.is_set() or time.monotonic() >= deadline):
            if finished.wait(0.05):
                return
        turn.cancel.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


def _remember(turn: Turn, outcome: Outcome) -> None:
    """A change is worth recalling in a later session."""
    if outcome.changed_files and outcome.text:
        memory = {
            "text": f"{turn.request[:200]} -> {outcome.text[:300]}",
            "kind": "turn",
            "importance": "low",
            "artifacts": outcome.changed_files[:20],
        }
        with contextlib.suppress(KernforgeError):  # the evidence plugin is absent
            turn.app.call_tool("memory_add", memory)
