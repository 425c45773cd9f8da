"""One sitting at the workbench: its session, its agent, and the flags that it was started with.

A command that runs at the prompt finds these with `live` or `opened`.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator, Mapping, Sequence
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import click
from attrs import evolve, frozen

from kernforge.app import App
from kernforge.errors import KernforgeError
from kernforge.plugins import Plugins
from kernforge.terminal import at_terminal
from kernforge_agent.runtime.permissions import Mode, parse_mode
from kernforge_agent.runtime.session import Session, list_sessions
from kernforge_agent.settings import AgentSettings

if TYPE_CHECKING:
    from kernforge.chat import Image
    from kernforge_agent.repl.transcript import Transcript
    from kernforge_agent.runtime.agent import Agent
    from kernforge_agent.runtime.records import Outcome

WORKTREE = "worktree"
_ROUTE_KEYS = ("provider", "model", "base_url", "active_profile_key")
_live: ContextVar[Workbench | None] = ContextVar("workbench", default=None)


@frozen
class Options:
    """The global options, which every command run from the prompt inherits."""

    directory: Path | None
    plugins: str | None
    overrides: tuple[str, ...]
    verbose: bool

    @classmethod
    def of(cls, ctx: click.Context) -> Options:
        return cls(**ctx.find_root().params)

    def but(self, directory: Path | None = None, settings: Mapping[str, str] = {}) -> Options:
        pairs = tuple(f"{key}={value}" for key, value in settings.items())
        overrides = self.without(list(settings)).overrides + pairs
        return evolve(self, directory=directory or self.directory, overrides=overrides)

    def without(self, keys: Sequence[str]) -> Options:
        kept = (each for each in self.overrides if each.partition("=")[0] not in keys)
        return evolve(self, overrides=tuple(kept))

    def arguments(self) -> list[str]:
        return [
            *(("-C", str(self.directory)) if self.directory else ()),
            *(("--plugins", self.plugins) if self.plugins is not None else ()),
            *(word for each in self.overrides for word in ("--set", each)),
            *(("--verbose",) if self.verbose else ()),
        ]


class Workbench:
    """`base` is the workspace that was opened, and `app` the one in use: it may be a worktree.

    `folder` is where `!` commands run. `prompting` is set while lines are being read.
    """

    def __init__(self, plugins: Plugins, options: Options) -> None:
        self.options = options
        self.base = self.app = App(options.directory, plugins, options.overrides)
        self.session = Session.create(self.base)
        self.folder = self.app.workspace.start
        self.prompting = False
        self.started_agent: Agent | None = None
        self._route = self._stored_route()

    def __enter__(self) -> Self:
        self._token = _live.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _live.reset(self._token)
        self._close_agent()

    @property
    def settings(self) -> AgentSettings:
        return self.app.settings.get(AgentSettings)

    @property
    def mode(self) -> Mode:
        return parse_mode(self.settings.permission_mode)

    @property
    def in_worktree(self) -> bool:
        return self.app is not self.base

    @cached_property
    def ui(self) -> Transcript:
        if at_terminal():
            from kernforge_agent.repl.screen import Screen

            return Screen(self)
        from kernforge_agent.repl.transcript import Transcript

        return Transcript(self)

    @property
    def agent(self) -> Agent:
        if self.started_agent is None:
            from kernforge_agent.runtime.agent import Agent

            self.started_agent = Agent(self.app, self.session, self.ui, self.mode)
        return self.started_agent

    def request(
        self, text: str, images: Sequence[Image] = (), *, show_answer: bool = True
    ) -> Outcome:
        started = time.monotonic()
        with self.ui.working(show_answer=show_answer) as cancel:
            outcome = self.agent.run(text, images=tuple(images), cancel=cancel)
        self.ui.conclude(outcome, time.monotonic() - started)
        return outcome

    def resume(self, wanted: str) -> None:
        session = Session.load(self.base, wanted)
        if session.workspace != self.base.workspace.root:
            where = f'kernforge -cwd "{session.workspace}" -resume {session.id}'
            raise KernforgeError(f"that session belongs to another workspace: run `{where}`")
        self.switch(session)

    def switch(self, session: Session) -> None:
        """Approvals were given for a session, so they end with it."""
        self._close_agent()
        self.session = session
        self.reload()

    def override(self, key: str, value: str) -> None:
        """Change a setting until the workbench closes."""
        self.options = self.options.but(settings={key: value})
        self.reload()

    def reload(self) -> None:
        """Take in what commands have changed: settings, trust, the session and its worktree."""
        self.session.refresh()
        if (route := self._stored_route()) != self._route:
            # The user has just chosen a model, which a -model flag would go on hiding.
            self._route, self.options = route, self.options.without(_ROUTE_KEYS)
        before = self.app.workspace.root
        plugins, overrides = self.base.plugins, self.options.overrides
        self.base = self.app = App(self.options.directory, plugins, overrides)
        worktree = self.session.meta.get(WORKTREE) or {}
        if worktree.get("entered") and Path(worktree["path"]).is_dir():
            self.app = App(Path(worktree["path"]), plugins, overrides)
        if self.app.workspace.root != before:
            self.folder = self.app.workspace.start
        if self.started_agent:
            self.started_agent.app = self.app
            self.started_agent.permissions.mode = self.mode

    def _stored_route(self) -> list[object]:
        keys = [each.partition("=")[0] for each in self.options.overrides]
        if not set(keys) & set(_ROUTE_KEYS):
            return []
        settings = App(self.options.directory, self.base.plugins).settings
        return [settings.value(key).value for key in _ROUTE_KEYS]

    def _close_agent(self) -> None:
        if self.started_agent:
            self.started_agent.close()
        self.started_agent = None


def live() -> Workbench | None:
    return _live.get()


@contextlib.contextmanager
def opened(ctx: click.Context, *, latest: bool = False) -> Iterator[Workbench]:
    """The workbench that this command was typed into, else a new one.

    With `latest`, a run that has no session of its own takes the workspace's newest.
    """
    with contextlib.ExitStack() as stack:
        bench = live() or stack.enter_context(Workbench(ctx.obj.plugins, Options.of(ctx)))
        if latest and not bench.prompting and not bench.session.exists:
            for newest in list_sessions(bench.base)[:1]:
                bench.resume(newest.id)
        yield bench
