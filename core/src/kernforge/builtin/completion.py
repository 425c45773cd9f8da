"""`kernforge completion`."""

from __future__ import annotations

import click


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish", "powershell"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print a shell's completion script.

    \b
    bash, zsh:   eval "$(kernforge completion bash)"
    fish:        kernforge completion fish | source
    PowerShell:  kernforge completion powershell | Out-String | Invoke-Expression
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(ctx.find_root().command, {}, "kernforge", "_KERNFORGE_COMPLETE").source())
