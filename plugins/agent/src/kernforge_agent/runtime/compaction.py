"""Shortens a conversation without a model, so that it works when the model cannot be asked.

Old tool results go first. If that is not enough, older messages give way to a digest of what was
asked, said, changed and checked. The request in hand stays word for word.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import evolve

from kernforge.chat import Message
from kernforge_agent.runtime import checks, tasks, transcript
from kernforge_agent.runtime.session import Session
from kernforge_agent.runtime.transcript import RUNTIME, clip, size

_DIGEST = f"{RUNTIME} The earlier conversation, in brief:"
_RECENT_MESSAGES = 6
_OLD_RESULT_CHARS = 300


def compact(session: Session, target: int, focus: str = "") -> tuple[int, int]:
    """Bring the conversation to about `target` characters. Gives its size before and after."""
    before, messages = session.context_chars, transcript.repaired(session.messages)
    shorter = [*map(_shortened, messages[:-_RECENT_MESSAGES]), *messages[-_RECENT_MESSAGES:]]
    if size(shorter) > target:
        shorter = _with_digest(session, messages, target, focus)
    if size(shorter) < before:
        session.replace_messages(shorter)
        session.log("compaction", f"{before} to {session.context_chars} characters")
    return before, session.context_chars


def _shortened(message: Message) -> Message:
    if message.role == "tool":
        return evolve(message, text=clip(message.text, _OLD_RESULT_CHARS))
    return message


def _with_digest(
    session: Session, messages: Sequence[Message], target: int, focus: str
) -> list[Message]:
    requests = [at for at, each in enumerate(messages) if _is_request(each)]
    request = requests[-1] if requests else -1
    kept = list(messages[request : request + 1]) if requests else []
    room = max(target * 2 // 3 - size(kept), target // 6)
    # A cut falls only before the model's own message, so that no call loses its result.
    cuts = [at for at in range(request + 1, len(messages)) if messages[at].role == "assistant"]
    cut = next((at for at in cuts if size(messages[at:]) <= room), max(cuts, default=request + 1))
    tail = list(messages[cut:])
    if size(tail) > room:
        share = max(room // len(tail), _OLD_RESULT_CHARS)
        tail = [evolve(each, text=clip(each.text, share)) for each in tail]
    dropped = [each for at, each in enumerate(messages[:cut]) if at != request]
    if not dropped:
        return [*kept, *tail]
    story = clip("\n".join(_story(dropped)), max(target // 4, 400))
    parts = [_DIGEST, story, *_state(session), focus and f"Keep in mind: {focus}"]
    return [Message("user", "\n".join(filter(None, parts))), *kept, *tail]


def _is_request(message: Message) -> bool:
    return message.role == "user" and not message.text.startswith(RUNTIME)


def _story(messages: Sequence[Message]) -> Iterator[str]:
    for each in messages:
        if each.text.startswith(_DIGEST):
            yield each.text.removeprefix(_DIGEST).partition("\nState now:")[0].strip()
        elif _is_request(each):
            yield f"User: {clip(each.text.partition(RUNTIME)[0].strip(), 1000)}"
        elif each.role == "assistant":
            calls = "; ".join(f"{call.name} {call.arguments[:80]}" for call in each.calls)
            yield f"You: {clip(each.text, 600)}" + (calls and f" (called {calls})")


def _state(session: Session) -> Iterator[str]:
    yield "State now:"
    if changed := session.changed_files:
        yield f"Changed files: {', '.join(changed[:50])}"
    results = [each for each in checks.current(session) if each.kind != "command"]
    yield from map(checks.describe, results[-8:])
    if changed and not results:
        yield "These changes are not verified yet."
    yield tasks.listing([task for task in session.tasks if task.status != "completed"])
