"""The commands of the prompt: every plugin's, its own, and hubs and aliases that lead to them."""

from __future__ import annotations

import copy
import functools
import shutil
import textwrap
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from kernforge import builtin, hookimpl
from kernforge.errors import KernforgeError
from kernforge.output import table
from kernforge.plugins import Plugins
from kernforge_agent.repl import commands as own

_PLUGIN_NAME = "agent-prompt"
_NOT_AT_THE_PROMPT = ("repl", "completion")
_KEYS = (
    ("TEXT", "Ask the agent. @file or @file:10-40 attaches code, and $name a skill."),
    ("!COMMAND", "Run a shell command."),
    ("Tab, Esc", "Complete; cancel the input or the request. Alt-Enter starts a new line."),
)


@functools.cache
def layout() -> Mapping[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


class Catalog:
    """It is also the plugin that adds the prompt's commands to the one dispatcher."""

    def __init__(self, plugins: Plugins) -> None:
        self._plugins = plugins
        self.commands: dict[str, click.Command] = {
            **{str(each.name): each for each in own.COMMANDS},
            **plugins.commands,
            **{str(each.name): each for each in builtin.COMMANDS},
        }
        for name, hub in layout()["groups"].items():
            found = {key: self._find(target) for key, target in hub["commands"].items()}
            if members := {key: command for key, command in found.items() if command}:
                self.commands.setdefault(name, _Hub(name, members, help=hub["help"]))
        for name, target in layout()["aliases"].items():
            if command := copy.copy(self._find(target)):
                command.name, command.hidden = name, True
                self.commands.setdefault(name, command)

    @hookimpl
    def kernforge_commands(self) -> list[click.Command]:
        taken = {*self._plugins.commands, *(each.name for each in builtin.COMMANDS)}
        return [command for name, command in self.commands.items() if name not in taken]

    def extra_plugins(self) -> dict[str, object]:
        registered = self._plugins.manager.list_name_plugin()
        extra = {name: each for name, each in registered if name not in self._plugins.installed}
        return {**extra, _PLUGIN_NAME: self}

    def resolve(self, typed: str) -> str:
        if (name := typed.lower()) in self.commands:
            return name
        from kernforge.missing import advice

        hint = advice(name[:80], [f"/{each}" for each in self.listed()], self._plugins)
        raise KernforgeError(f"there is no command /{typed[:80]}. {hint}")

    def is_work(self, name: str) -> bool:
        command = self.commands[name]
        trivial = command in own.COMMANDS or name in layout()["aliases"]
        return not trivial and name not in layout()["housekeeping"]

    def preferred(self) -> list[str]:
        return self._present([*layout()["everyday"], *layout()["hubs"]])

    def listed(self) -> list[str]:
        shown = (name for name, command in self.commands.items() if not command.hidden)
        return sorted(name for name in shown if name not in _NOT_AT_THE_PROMPT)

    def help(self, *, everything: bool) -> str:
        if everything:
            return self._section("Commands", self.listed())
        others = " ".join(f"/{name}" for name in self.listed() if name not in self.preferred())
        width = min(shutil.get_terminal_size().columns, 100) - 1
        wrapped = textwrap.fill(others, width - 2, break_on_hyphens=False)
        blocks = [
            self._section("Everyday", self._present(layout()["everyday"])),
            self._section("Hubs", self._present(layout()["hubs"])),
            click.style("Also\n", bold=True) + textwrap.indent(wrapped, "  "),
            table((), _KEYS),
            "/help all describes every command, and /help COMMAND one.",
        ]
        return "\n\n".join(blocks)

    def _section(self, title: str, names: list[str]) -> str:
        room = max(30, shutil.get_terminal_size().columns - max(map(len, names)) - 6)
        rows = [(f"  /{name}", self.commands[name].get_short_help_str(room)) for name in names]
        return f"{click.style(title, bold=True)}\n{table((), rows)}"

    def _present(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name in self.commands]

    def _find(self, path: str) -> click.Command | None:
        name, _, inner = path.partition(" ")
        command = self.commands.get(name)
        return getattr(command, "commands", {}).get(inner) if inner else command


class _Hub(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args or ["--help"])
