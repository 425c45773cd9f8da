"""How a plugin talks to a model, whichever provider serves it. `App.model` gives one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Protocol

from attrs import field, frozen

from kernforge.errors import KernforgeError

if TYPE_CHECKING:
    from threading import Event

Role = Literal["main", "analysis_worker", "analysis_reviewer", "cross_review"]
Failure = Literal[
    "auth", "rate_limit", "server", "timeout", "context", "stream", "request", "cancelled"
]


@frozen
class Image:
    """`data` is base64."""

    media_type: str
    data: str


@frozen
class ToolCall:
    """`arguments` is the text that the model wrote, which may not be valid JSON."""

    id: str
    name: str
    arguments: str


@frozen
class Message:
    """A `tool` message answers the call `call_id`.

    `opaque` is JSON that the provider wants back unchanged, such as signed reasoning.
    """

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    is_error: bool = False
    images: tuple[Image, ...] = ()
    opaque: Mapping[str, Any] = field(factory=dict)


@frozen
class ToolSpec:
    name: str
    description: str
    schema: Mapping[str, Any]


@frozen
class Prompt:
    """With `schema`, the reply's text is JSON of that shape; check it all the same."""

    messages: tuple[Message, ...]
    system: str = ""
    tools: tuple[ToolSpec, ...] = ()
    schema: Mapping[str, Any] | None = None
    max_tokens: int = 0


@frozen
class Usage:
    """`cached_tokens` is the part of `input_tokens` that the provider read from its cache."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
        )


@frozen
class Reply:
    """`model` is the `Model.name` that answered, which after a fallback is not the one asked."""

    message: Message
    model: str
    stop: Literal["end", "tool_calls", "length", "refusal"] = "end"
    usage: Usage = Usage()


@frozen
class Delta:
    """Part of a reply on its way. After `retry`, discard the text so far; its `text` says why."""

    kind: Literal["text", "reasoning", "tool_call", "retry"]
    text: str


class ModelError(KernforgeError):
    """A request failed for good: retries and fallbacks are already spent."""

    def __init__(self, kind: Failure, message: str) -> None:
        super().__init__(message)
        self.kind = kind

    @property
    def smaller_may_help(self) -> bool:
        """Not for a rate limit: smaller prompts mean more requests."""
        return self.kind in ("timeout", "server", "context", "stream")


class Model(Protocol):
    """Safe to call from several threads: calls beyond `concurrency` wait."""

    @property
    def name(self) -> str:
        """`provider/model`."""

    @property
    def concurrency(self) -> int: ...

    @property
    def context_tokens(self) -> int: ...

    def complete(
        self,
        prompt: Prompt,
        on_delta: Callable[[Delta], None] | None = None,
        cancel: Event | None = None,
    ) -> Reply:
        """Secrets in the prompt are redacted before it is sent. Raises `ModelError`."""
