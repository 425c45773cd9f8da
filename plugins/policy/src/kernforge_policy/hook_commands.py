"""`hooks`, `hook-reload` and `init`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import attrs
import click

from kernforge import KernforgeError
from kernforge.app import App
from kernforge.dashboard import html_option, show, table_text
from kernforge.files import read_standard_input, write_atomic
from kernforge.output import echo, emit, format_option, plain

_AFTER_INIT = {
    "hooks": "hooks install",
    "verify": "verify --plan",
    "memory-policy": "memory prune --dry-run",
}


def report(result: dict[str, Any], output_format: str, *lines: str) -> None:
    from kernforge_policy.reports import ending

    emit(result, output_format, lambda _: ending(lines, result["next"]))


@click.group(invoke_without_command=True)
@format_option()
@click.pass_context
def hooks(ctx: click.Context, output_format: str) -> None:
    """Show, try and install the rules that warn about or stop risky actions."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_rules, output_format=output_format)


@hooks.command("list")
@format_option()
@click.pass_obj
def list_rules(app: App, output_format: str) -> None:
    """List the rules, in the order in which they are tried."""
    from kernforge_policy import overrides, reports, rules

    rule_set, excused = rules.load(app), overrides.active(app)
    step = "hooks check PreGitPush" if rule_set.sources else "init hooks"
    result = attrs.asdict(rule_set, recurse=False) | {"overrides": excused}
    listing = table_text(reports.rules_table(rule_set, excused))
    lines = (*reports.summary(rule_set), listing and f"\n{listing}")
    report(result | {"next": f"kernforge {step}"}, output_format, *lines)


@click.command("hook-reload")
@format_option()
@click.pass_obj
def hook_reload(app: App, output_format: str) -> None:
    """Read the rule files again, and report any error in them."""
    from kernforge_policy import reports, rules

    rule_set = rules.load(app)
    result = attrs.asdict(rule_set, recurse=False) | {"next": "kernforge hooks"}
    report(result, output_format, *reports.summary(rule_set))


@hooks.command("check")
@click.argument("event")
@click.argument("files", nargs=-1)
@click.option("--tool", default="", help="The tool's name; run_shell if there is a --command.")
@click.option("--command", help="The command line that the tool would run. It is not run.")
@click.option("--path", help="The file that the tool would touch.")
@click.option("--text", default="", help="The prompt, or other text of the event.")
@click.option("--branch", help="By default the current one.")
@click.option("--provider", help="The provider of the model.")
@click.option("--model", help="The name of the model.")
@click.option("--trigger", help="Such as manual or auto.")
@click.option("--interactive/--no-interactive", default=None, help="By default, if on a terminal.")
@format_option()
@click.pass_obj
def check(
    app: App,
    /,
    event: str,
    files: tuple[str, ...],
    tool: str,
    text: str,
    output_format: str,
    **arguments: str | bool | None,
) -> None:
    """Say what every policy would decide about EVENT, and why. Exits 1 on a deny.

    FILES are the changed files. By default those are the unpushed commits' for PreGitPush, the
    branch's for PreCreatePR, and otherwise the uncommitted ones.
    """
    from kernforge import git
    from kernforge_policy import engine, reports
    from kernforge_policy.model import CheckRequest

    workspace = app.workspace
    changed = [workspace.relative(workspace.resolve(name)) for name in files]
    if isinstance(arguments["path"], str):
        arguments["path"] = workspace.relative(workspace.resolve(arguments["path"]))
    about_tree = event.lower().endswith(("verification", "edit")) and not arguments["path"]
    if about_tree and not changed and git.is_repository(workspace.root):
        changed = git.uncommitted_files(workspace.root)
    given = {name: value for name, value in arguments.items() if value is not None}
    tool = tool or ("run_shell" if "command" in given else "")
    result = engine.check(app, CheckRequest(event, tool, given, tuple(changed), text))
    emit(result, output_format, lambda _: reports.ending(reports.judgement(result), result.next))
    click.get_current_context().exit(int(result.verdict == "deny"))


@hooks.command("pre-push")
@click.argument("remote")
@click.argument("url", required=False, expose_value=False)
@click.pass_obj
def pre_push(app: App, remote: str) -> None:
    """What git's pre-push hook runs, with the refs on standard input."""
    from kernforge_policy import engine, push, reports

    for request in push.requests(app, remote, read_standard_input()):
        result = engine.check(app, request)
        if result.rules or result.warnings:
            echo("kernforge: " + "\n".join(reports.judgement(result)), err=True)
        if result.verdict == "deny" or (result.verdict == "ask" and not _confirmed()):
            advice = f"Fix the cause and run `kernforge verify`, or:\n  {result.next}"
            overridable = "override" in result.next
            echo(f"\nThe push was stopped. {advice if overridable else ''}".rstrip(), err=True)
            click.get_current_context().exit(1)


def _confirmed() -> bool:
    """git has taken standard input, so ask on the terminal itself. No terminal means no."""
    if not sys.stderr.isatty():
        return False
    try:
        with Path("CONIN$" if sys.platform == "win32" else "/dev/tty").open() as terminal:
            click.echo("\nPush anyway? [y/N] ", err=True, nl=False)
            return terminal.readline().strip().lower() in ("y", "yes")
    except OSError:
        return False


@hooks.command("install")
@format_option()
@click.pass_obj
def install_hook(app: App, output_format: str) -> None:
    """Make `git push` obey the rules. An existing pre-push hook still runs."""
    from kernforge_policy import install, rules

    gated = any("PreGitPush" in rule.events for rule in rules.load(app).rules)
    result = install.install(app)
    report(
        attrs.asdict(result) | ({} if gated else {"next": "kernforge init hooks"}),
        output_format,
        f"Installed {plain(app.workspace.relative(result.path))}.",
        "The hook that was there runs after ours." * result.kept_existing,
        "No rule applies to a push yet." * (not gated),
    )


@hooks.command("uninstall")
@format_option()
@click.pass_obj
def uninstall_hook(app: App, output_format: str) -> None:
    """Take Kernforge out of the pre-push hook."""
    from kernforge_policy import install

    report(attrs.asdict(install.uninstall(app)), output_format, "Pushes no longer run Kernforge.")


@hooks.command("dashboard")
@html_option
@format_option()
@click.pass_obj
def dashboard(app: App, html: bool, output_format: str) -> None:
    """Rules, open failures and overrides in one view."""
    from kernforge_policy import reports

    show(app, "hooks", reports.dashboard(app), output_format, html=html)


@click.command()
@click.argument("name")
@format_option()
@click.pass_obj
def init(app: App, name: str, output_format: str) -> None:
    """Write a starter .kernforge/NAME.json, such as hooks, verify or memory-policy."""
    name = name.lower().removesuffix(".json")
    offers = app.hook.kernforge_policy_starters(app=app)
    starters = {key: text for offer in offers for key, text in offer.items()}
    if name not in starters:
        raise KernforgeError(f"there is no starter {name!r}: use {', '.join(sorted(starters))}")
    path = app.workspace.writable_state() / f"{name}.json"
    if path.exists():
        raise KernforgeError(f"{path} already exists")
    write_atomic(path, starters[name])
    result = {"path": path, "next": f"kernforge {_AFTER_INIT.get(name, 'config')}"}
    report(result, output_format, f"Wrote {app.workspace.relative(path)}.")
