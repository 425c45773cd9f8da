"""Finds installed plugins and registers them, so that a broken one cannot stop the others."""

from __future__ import annotations

import copy
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from importlib.metadata import Distribution, EntryPoints, entry_points
from pathlib import Path

import click
import pluggy

from kernforge import hookspecs
from kernforge.errors import KernforgeError

PLUGIN_GROUP = "kernforge"
STORAGE_GROUP = "kernforge.storage"

Commands = Mapping[str, click.Command]


class Plugins:
    """The plugins of one run.

    `only` loads just those, what they depend on and a storage; then a failure is an error.
    `extra` registers objects that are not installed, as tests do.
    """

    def __init__(
        self, only: Sequence[str] | None = None, extra: Mapping[str, object] | None = None
    ) -> None:
        self.manager = pluggy.PluginManager("kernforge")
        self.manager.add_hookspecs(hookspecs)
        self.commands: dict[str, click.Command] = {}
        self.problems: dict[str, str] = {}
        self._entries = _entry_points(tuple((each, _changed(each)) for each in sys.path))
        self.installed = {each.name: each for each in self._entries[PLUGIN_GROUP]}
        for name in sorted(self.installed if only is None else self._with_needs(only)):
            self._register(name, self.installed[name].load)
        extra = extra or {}
        for name in extra:
            self._register(name, partial(extra.__getitem__, name))
        for name in self.names():
            self._collect(name)
        for name in self.names():
            self._check_hook_names(name)
        if only is not None and self.problems:
            name, problem = next(iter(self.problems.items()))
            raise KernforgeError(f"the plugin {name} is broken: {problem}")

    def include(self, name: str) -> bool:
        """Load an installed plugin that `only` left out. Returns whether there was one."""
        if name not in self.installed or name in self.problems or self.manager.has_plugin(name):
            return False
        self._register(name, self.installed[name].load)
        return True

    def names(self) -> list[str]:
        return sorted(name for name, _ in self.manager.list_name_plugin())

    def version(self, name: str) -> str:
        entry = self.installed.get(name)
        return entry.dist.version if entry and entry.dist else ""

    def hooks(self, name: str) -> list[str]:
        callers = self.manager.get_hookcallers(self.manager.get_plugin(name))
        return sorted(caller.name for caller in callers or ())

    def hook_of(self, name: str, hook: str) -> pluggy.HookCaller:
        """A hook that calls the plugin `name` alone."""
        others = [plugin for other, plugin in self.manager.list_name_plugin() if other != name]
        return self.manager.subset_hook_caller(hook, others)

    def _with_needs(self, wanted: Sequence[str]) -> set[str]:
        for name in wanted:
            if name not in self.installed:
                known = ", ".join(sorted(self.installed)) or "none"
                raise KernforgeError(f"the plugin {name!r} is not installed (installed: {known})")
        storages = self._entries[STORAGE_GROUP].names & self.installed.keys()
        pending = [*wanted, *([] if storages & set(wanted) else sorted(storages))]
        providers: dict[str, list[str]] = {}
        for name, entry in self.installed.items():
            providers.setdefault(_declared(entry.dist)[0], []).append(name)
        chosen: set[str] = set()
        while pending:
            name = pending.pop()
            if name not in chosen:
                chosen.add(name)
                for project in _declared(self.installed[name].dist)[1]:
                    pending += providers.get(project, ())
        return chosen

    def _register(self, name: str, load: Callable[[], object]) -> None:
        try:
            self.manager.register(load(), name)
        except (Exception, SystemExit) as error:
            self._drop(name, f"{type(error).__name__}: {error}")

    def _collect(self, name: str) -> None:
        try:
            for specifications in self.hook_of(name, "kernforge_hookspecs")():
                self.manager.add_hookspecs(specifications)
            groups = self.hook_of(name, "kernforge_commands")()
            commands = {str(command.name): command for group in groups for command in group}
        except Exception as error:
            self._drop(name, f"{type(error).__name__}: {error}")
            return
        self.commands = self._joined(self.commands, commands, name)

    def _joined(self, first: Commands, second: Commands, plugin: str) -> dict[str, click.Command]:
        joined = dict(first)
        for name, command in second.items():
            present = joined.setdefault(name, command)
            if present is command:
                continue
            if isinstance(present, click.Group) and isinstance(command, click.Group):
                group = joined[name] = copy.copy(present)
                group.commands = self._joined(present.commands, command.commands, plugin)
            else:
                self.problems[plugin] = f"another plugin already has the command {name}"
        return joined

    def _check_hook_names(self, name: str) -> None:
        for caller in self.manager.get_hookcallers(self.manager.get_plugin(name)) or ():
            own = (each for each in caller.get_hookimpls() if each.plugin_name == name)
            if not caller.has_spec() and not all(each.optionalhook for each in own):
                self.problems[name] = f"it implements {caller.name}, and there is no such hook"

    def _drop(self, name: str, problem: str) -> None:
        self.problems[name] = problem
        if self.manager.has_plugin(name):
            self.manager.unregister(name=name)


@lru_cache(maxsize=1)
def _entry_points(search_path: object) -> dict[str, EntryPoints]:
    """Read once for each state of `sys.path`: a process may run many command lines."""
    found = entry_points()
    return {group: found.select(group=group) for group in (PLUGIN_GROUP, STORAGE_GROUP)}


@lru_cache(maxsize=256)
def _declared(distribution: Distribution | None) -> tuple[str, tuple[str, ...]]:
    """A package's name and the packages that it needs. Each read would parse its metadata anew."""
    if distribution is None:
        return "", ()
    needs = (each for each in distribution.requires or () if "extra" not in each.partition(";")[2])
    return _project(distribution.name), tuple(map(_project, needs))


def _changed(folder: str) -> int:
    try:
        return Path(folder).stat().st_mtime_ns
    except OSError:
        return 0


def _project(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement, maxsplit=1)[0]).lower()
