"""Asks the model for its next message, within the budget and the model's context."""

from __future__ import annotations

import json

from attrs import evolve

from kernforge.chat import Delta, Message, ModelError, Prompt, Reply, ToolSpec, Usage
from kernforge.contracts import Event
from kernforge_agent.runtime import compaction, context, transcript
from kernforge_agent.runtime.claims import seems_cut_off
from kernforge_agent.runtime.records import Budget
from kernforge_agent.runtime.turn import Turn
from kernforge_agent.runtime.ui import Activity

# Code takes about 3.5 characters a token. The rest is room for the reply.
_CHARS_PER_TOKEN = 2.5
_SHRINKS = 4
_GO_ON = (
    f"{transcript.RUNTIME} Your answer was cut off. Go on from its last word, without repeating."
)


class OverBudget(Exception):
    pass


class Speaker:
    """While `holding`, text is not streamed: it may be an answer that the harness will refuse."""

    def __init__(self, turn: Turn, budget: Budget) -> None:
        self._turn = turn
        self._budget = budget
        self._system = context.system_prompt(turn)
        self._calls = 0
        self.usage = Usage()
        self.model = turn.model.name
        self.holding = False

    def ask(self, tools: tuple[ToolSpec, ...]) -> Message:
        turn = self._turn
        self.holding = turn.may_edit or bool(turn.changed_files or turn.envelope.git)
        turn.show(Activity("model", turn.model.name))
        reply = self._complete(tools)
        message = reply.message
        if not message.calls and (reply.stop == "length" or seems_cut_off(message.text)):
            rest = self._complete(tools, message, Message("user", _GO_ON)).message
            gap = "" if reply.stop == "length" or rest.text[:1].isspace() else " "
            message = evolve(rest, text=message.text + gap + rest.text)
        elif reply.stop == "length":
            turn.notes.append("Your reply reached its length limit: work in smaller pieces.")
        return transcript.with_unique_ids(message, turn.session.messages)

    def _complete(self, tools: tuple[ToolSpec, ...], *extra: Message) -> Reply:
        turn, session = self._turn, self._turn.session
        self._spend()
        fixed = len(self._system) + sum(len(t.description + json.dumps(t.schema)) for t in tools)
        room = max(int(turn.model.context_tokens * _CHARS_PER_TOKEN) - fixed, 2000)
        room = min(room, turn.settings.auto_compact_chars or room)
        if session.context_chars > room:
            self._compact(room // 2)
        for attempt in range(_SHRINKS + 1):
            messages = (*transcript.repaired(session.messages), *extra)
            try:
                reply = turn.model.complete(
                    Prompt(messages, self._system, tools), self._relay, turn.cancel
                )
                break
            except ModelError as error:
                if error.kind != "context":
                    raise
                if attempt == _SHRINKS or not self._compact(session.context_chars // 2):
                    advice = "shorten the request, or use a model with a larger context"
                    raise ModelError(
                        "context", f"{error} (even after compaction: {advice})"
                    ) from None
        self.usage += reply.usage
        self.model = reply.model
        session.record(reply.usage)
        return reply

    def _spend(self) -> None:
        self._turn.stop_if_cancelled()
        budget = self._budget
        iterations = budget.iterations or self._turn.settings.max_tool_iterations
        if 0 < iterations <= self._calls:
            raise OverBudget(f"the limit of {iterations} model calls was reached")
        if 0 < budget.tokens <= self.usage.input_tokens + self.usage.output_tokens:
            raise OverBudget(f"the budget of {budget.tokens} tokens is spent")
        self._calls += 1

    def _compact(self, target: int) -> bool:
        turn = self._turn
        turn.hook(Event("PreCompact", arguments={"trigger": "auto"}))
        before, after = compaction.compact(turn.session, target)
        if after < before:
            turn.reads.forget_text()
            turn.show(
                Activity("note", f"Compacted the conversation: {before:,} to {after:,} characters")
            )
            turn.hook(Event("PostCompact", arguments={"trigger": "auto"}))
        return after < before

    def _relay(self, delta: Delta) -> None:
        if not (self.holding and delta.kind == "text"):
            self._turn.ui.delta(delta)
