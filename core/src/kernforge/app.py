"""The context that every command and hook receives."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

from kernforge import output
from kernforge.contracts import Analyzer, Decision, Event, Tool
from kernforge.errors import KernforgeError
from kernforge.plugins import Plugins
from kernforge.serial import from_data, to_data
from kernforge.settings import CoreSettings, Settings
from kernforge.storage import Storage
from kernforge.workspace import Workspace, personal_folder

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from kernforge.chat import Model, Role

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


class App:
    """One run in one workspace. Settings and storage are opened on first use.

    Long operations report through `with app.progress(label, total) as advance`; a door other
    than the terminal replaces that attribute.
    """

    def __init__(
        self,
        directory: Path | None = None,
        plugins: Plugins | None = None,
        overrides: Sequence[str] = (),
    ) -> None:
        self.workspace = Workspace.find(directory)
        self.home = personal_folder()
        self.plugins = plugins or Plugins()
        self.progress: Progress = output.progress
        self.overrides = overrides

    @property
    def hook(self) -> pluggy.HookRelay:
        return self.plugins.manager.hook

    def collect(self, hook: str, **arguments: object) -> list[Any]:
        """Call a hook whose implementations return lists, and join these in plugin order."""
        lists = getattr(self.hook, hook)(app=self, **arguments)
        return [item for items in reversed(lists) for item in items]

    @cached_property
    def settings(self) -> Settings:
        settings = self._read_settings()
        if self.plugins.include(settings.value("storage").value):
            return self._read_settings()
        return settings

    @property
    def trusted(self) -> bool:
        """Whether this workspace's files may run commands, load code or loosen permissions."""
        return self.settings.trusted

    @cached_property
    def storage(self) -> Storage:
        return self._open_storage(
            self.workspace.writable_state(), self.settings.get(CoreSettings).storage
        )

    @cached_property
    def personal_storage(self) -> Storage:
        self.home.mkdir(0o700, parents=True, exist_ok=True)
        return self._open_storage(self.home)

    def jobs(self, requested: int = 0) -> int:
        """How many workers to use: the request, else the setting, else the usable cores."""
        affinity = getattr(os, "sched_getaffinity", None)
        cores = len(affinity(0)) if affinity else os.cpu_count() or 1
        return max(1, requested or self.settings.get(CoreSettings).jobs or cores)

    def executor(self, jobs: int = 0) -> Executor:
        """Use it in a `with` block."""
        from kernforge.executors import InlineExecutor, LocalProcesses

        jobs = self.jobs(jobs)
        provided: Executor | None = self.hook.kernforge_executor(app=self, jobs=jobs)
        return provided or (InlineExecutor() if jobs == 1 else LocalProcesses(jobs))

    def model(self, role: Role = "main") -> Model | None:
        """None if the user has set no model: the feature must then work without one."""
        model: Model | None = self.hook.kernforge_model(app=self, role=role)
        return model

    def analyzers(self) -> list[Analyzer]:
        return self.collect("kernforge_analyzers")

    def tools(self) -> dict[str, Tool]:
        return {tool.name: tool for tool in self.collect("kernforge_tools")}

    def call_tool(self, name: str, arguments: Mapping[str, object]) -> Any:
        """Run a plugin's tool with JSON arguments, and return its JSON result."""
        tool = self.tools().get(name)
        if tool is None:
            raise KernforgeError(f"no loaded plugin has the tool {name!r}")
        return to_data(tool.run(self, from_data(arguments, tool.request, name)))

    def judge(self, event: Event) -> list[Decision]:
        """Every policy's decisions; `contracts.strictest` gives the verdict."""
        decisions: list[Decision] = []
        for name in self.plugins.names():
            try:
                for own in self.plugins.hook_of(name, "kernforge_policies")(app=self, event=event):
                    decisions += own
            except Exception as error:
                decisions.append(Decision("deny", name, f"its policy failed: {error}"))
        return decisions

    def _read_settings(self) -> Settings:
        sections = self.collect("kernforge_settings")
        return Settings(self.workspace, self.home, sections, self.overrides)

    def _open_storage(self, folder: Path, name: str = "") -> Storage:
        hook = self.plugins.hook_of(name, "kernforge_storage") if name else None
        storage: Storage | None = (hook or self.hook.kernforge_storage)(app=self, folder=folder)
        if storage is None and name:
            raise KernforgeError(
                f"the storage plugin {name!r} is not loaded: `kernforge plugins list` shows what is"
            )
        if storage is None:
            raise KernforgeError(
                "no storage plugin is loaded: in a clone of Kernforge, pip install ./plugins/duckdb"
            )
        return storage
