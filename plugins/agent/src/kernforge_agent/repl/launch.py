"""Turns the entry command's flags into one run: a request, a command, or the prompt."""

from __future__ import annotations

from pathlib import Path

import click
from attrs import frozen

from kernforge.app import App
from kernforge.errors import KernforgeError
from kernforge.files import read_standard_input
from kernforge.output import echo_json
from kernforge_agent.repl import dispatch
from kernforge_agent.runtime.permissions import parse_mode
from kernforge_agent.workbench import Options, Workbench, live


@frozen
class Flags:
    prompt: str | None
    images: tuple[str, ...]
    command: str | None
    resume: str | None
    permission_mode: str | None
    yes: bool
    cwd: Path | None
    provider: str | None
    model: str | None
    base_url: str | None
    profile: str | None
    goal: str | None
    goal_file: str | None
    goal_max_iterations: str | None
    goal_time_budget: str | None
    goal_token_budget: str | None
    goal_until_complete: bool
    goal_rollback_on_regression: bool
    mcp_server: bool
    mcp_daemon_proxy: bool
    dangerously_bypass_hook_trust: bool
    strict_config: bool
    output_format: str
    words: tuple[str, ...]


def launch(ctx: click.Context, flags: Flags) -> int:
    """Returns the exit status."""
    _check(flags)
    if (bench := live()) and flags.prompt is not None:
        return _one_request(bench, flags)  # another plugin's command, asking within this session
    if bench:
        raise KernforgeError("the workbench is already open")
    with Workbench(ctx.obj.plugins, _options(ctx, flags)) as bench:
        if flags.strict_config:
            _check_settings(bench.app)
        if flags.resume:
            bench.resume(flags.resume)
        if flags.prompt is not None:
            return _one_request(bench, flags)
        json = ["--json"] if flags.output_format == "json" else []
        if flags.command is not None:
            line = flags.command.strip()
            if line.startswith("!"):
                return dispatch.run_line(bench, line)
            return dispatch.run_line(bench, " ".join([f"/{line.removeprefix('/')}", *json]))
        if words := _command(bench.app, flags):
            return dispatch.run_command(bench, [*words, *json])
        from kernforge_agent.repl.loop import converse

        return converse(bench)


def _check(flags: Flags) -> None:
    has_goal = flags.goal is not None or flags.goal_file is not None
    jobs = {
        "-prompt": flags.prompt is not None,
        "-command": flags.command is not None,
        "-goal": has_goal,
        "-mcp-server": flags.mcp_server or flags.mcp_daemon_proxy,
    }
    chosen = [name for name, given in jobs.items() if given]
    if len(chosen) > 1:
        raise KernforgeError(f"{' and '.join(chosen)} cannot be used together")
    if chosen and flags.words:
        raise KernforgeError(f"{flags.words[0]!r} is left over after {chosen[0]}: quote its text")
    if flags.images and flags.prompt is None:
        raise KernforgeError("-image needs -prompt; at the prompt, write @picture.png")
    if _goal_options(flags) and not has_goal:
        raise KernforgeError("the -goal-* flags need -goal or -goal-file")
    if flags.dangerously_bypass_hook_trust:
        raise KernforgeError("trust cannot be bypassed: run `kernforge trust` in the workspace")


def _options(ctx: click.Context, flags: Flags) -> Options:
    mode = "full" if flags.yes else None
    overrides = {
        "provider": flags.provider,
        "model": flags.model,
        "base_url": flags.base_url,
        "active_profile_key": flags.profile,
        "permission_mode": parse_mode(flags.permission_mode) if flags.permission_mode else mode,
    }
    given = {key: value for key, value in overrides.items() if value is not None}
    return Options.of(ctx).but(flags.cwd, given)


def _check_settings(app: App) -> None:
    app.settings.values()
    if unknown := app.settings.unknown_keys():
        raise KernforgeError(f"unknown settings: {'; '.join(unknown)}")


def _command(app: App, flags: Flags) -> list[str]:
    if flags.mcp_server or flags.mcp_daemon_proxy:
        if "mcp" not in app.plugins.names():
            raise KernforgeError("-mcp-server needs the plugin mcp, which is not loaded")
        return ["mcp", "serve"]
    if flags.goal is None and flags.goal_file is None:
        return list(flags.words)
    if "goal" not in app.plugins.commands:
        raise KernforgeError("-goal needs the plugin goals, which is not loaded")
    return ["goal", *filter(None, [flags.goal]), "--run", *_goal_options(flags)]


def _goal_options(flags: Flags) -> list[str]:
    values = {
        "--file": flags.goal_file,
        "--max-iterations": flags.goal_max_iterations,
        "--time-budget": flags.goal_time_budget,
        "--token-budget": flags.goal_token_budget,
    }
    switches = {
        "--until-complete": flags.goal_until_complete,
        "--rollback-on-regression": flags.goal_rollback_on_regression,
    }
    return [
        *(word for name, value in values.items() if value is not None for word in (name, value)),
        *(name for name, given in switches.items() if given),
    ]


def _one_request(bench: Workbench, flags: Flags) -> int:
    from kernforge_agent.runtime.mentions import load_image

    text = read_standard_input() if flags.prompt == "-" else flags.prompt or ""
    if not text.strip():
        raise KernforgeError("the request is empty")
    images = tuple(load_image(bench.app.workspace.resolve(name)) for name in flags.images)
    outcome = bench.request(text, images, show_answer=flags.output_format == "text")
    if flags.output_format == "json":
        echo_json(outcome)
    return dispatch.exit_status(outcome)
