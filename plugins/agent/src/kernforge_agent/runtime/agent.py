"""The runtime's front door. The loop and the tools load with the first request."""

from __future__ import annotations

import threading
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.chat import Image
from kernforge.contracts import Event
from kernforge_agent.runtime.permissions import Permissions, parse_mode
from kernforge_agent.runtime.reads import Reads
from kernforge_agent.runtime.records import Budget, Outcome
from kernforge_agent.runtime.session import Session
from kernforge_agent.runtime.ui import Headless, Ui
from kernforge_agent.settings import AgentSettings
from kernforge_agent.tools.mcp import Servers

if TYPE_CHECKING:
    from kernforge_agent.runtime.envelope import Envelope

__all__ = ["Agent", "Budget", "Outcome"]

MAX_REQUEST_CHARS = 2_000_000


class Agent:
    """Runs one request at a time in a session. `app` may be replaced between requests."""

    def __init__(
        self, app: App, session: Session, ui: Ui | None = None, mode: str | None = None
    ) -> None:
        self.app = app
        self.session = session
        self.ui = ui or Headless()
        chosen = mode or app.settings.get(AgentSettings).permission_mode
        self.permissions = Permissions(parse_mode(chosen))
        self._servers = Servers(app)
        self._reads = Reads()
        self._loaded_tools: set[str] = set()
        self._started = False

    @property
    def mcp(self) -> Servers:
        wanted = Servers(self.app)
        if (wanted.configured, wanted.root) != (self._servers.configured, self._servers.root):
            self._servers.close()
            self._servers = wanted
        return self._servers

    def run(
        self,
        text: str,
        images: Sequence[Image] = (),
        cancel: threading.Event | None = None,
        budget: Budget | None = None,
        envelope: Envelope | None = None,
    ) -> Outcome:
        """Raises only if the request cannot start. `envelope` overrides what its words allow."""
        from kernforge_agent.runtime import request
        from kernforge_agent.runtime.turn import Turn

        if not text.strip() or len(text) > MAX_REQUEST_CHARS:
            raise KernforgeError(f"a request needs 1 to {MAX_REQUEST_CHARS:,} characters")
        if (model := self.app.model()) is None:
            raise KernforgeError("no model is set: `kernforge model` chooses one")
        text = text.encode("utf-8", "replace").decode("utf-8")
        with self.session.exclusive():
            turn = Turn(
                self.app,
                self.session,
                self.ui,
                self.permissions,
                model,
                self._reads,
                text,
                envelope or request.envelope_for(self.session, text),
                cancel or threading.Event(),
                time.time_ns(),
            )
            first, self._started = not self._started, True
            limits = budget or Budget()
            return request.carry_out(turn, images, limits, self.mcp, self._loaded_tools, first)

    def compact(self, focus: str = "") -> tuple[int, int]:
        """Gives the conversation's size in characters, before and after."""
        from kernforge_agent.runtime import compaction, hooks

        if not self.session.messages:
            raise KernforgeError("this session has no conversation yet")
        manual = {"trigger": "manual"}
        if denials := hooks.judge(self.app, Event("PreCompact", arguments=manual)).said("deny"):
            raise KernforgeError(f"a policy denies it: {'; '.join(denials)}")
        with self.session.exclusive():
            sizes = compaction.compact(self.session, self.session.context_chars // 3, focus)
        self._reads.forget_text()
        hooks.judge(self.app, Event("PostCompact", arguments=manual))
        return sizes

    def close(self) -> None:
        self._servers.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
