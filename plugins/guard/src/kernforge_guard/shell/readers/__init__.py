"""Reads a shell's text into the shared syntax tree.

Tree-sitter finds the structure of a script: loops, functions, `case` and `switch`. Our own readers
take the pipelines inside it, and the whole text where the grammar reports an error, as the
PowerShell one does for something as plain as `rm $HOME/*`. Text with no such structure never
loads a grammar, which is most of what a hook call would cost.
"""

from __future__ import annotations

import re
import sys

from kernforge_guard.shell.syntax import Script

SHELLS = ("bash", "powershell", "cmd")

# Error recovery in a grammar is not linear, and its time cannot be counted in steps.
_MAX_GRAMMAR_CHARACTERS = 8_000
_STRUCTURE = r"(?i)(?:^|[\n;&|({])[ \t]*(?:for|foreach|while|until|case|switch|function)[ (]"
_WINDOWS = r"(?i)\$env:|\]::|\b[a-z]:\\|\.\\|(?:^|[\n;|({&=])\s{0,9}(?:[a-z]+-[a-z]+|ri|iex|gci)\b"


def read(text: str, shell: str) -> Script:
    if shell == "cmd":
        from kernforge_guard.shell.readers.cmd import CmdReader

        return CmdReader(text).script()
    if shell == "powershell":
        from kernforge_guard.shell.readers.powershell import normalised

        text = normalised(text)
    if len(text) <= _MAX_GRAMMAR_CHARACTERS and re.search(_STRUCTURE, text):
        from kernforge_guard.shell.readers import grammars

        if (script := grammars.read(text, shell)) is not None:
            return script
    return read_without_grammar(text, shell)


def read_without_grammar(text: str, shell: str) -> Script:
    if shell == "bash":
        from kernforge_guard.shell.readers.bash import BashReader

        return BashReader(text).script()
    from kernforge_guard.shell.readers.powershell import PowerShellReader

    return PowerShellReader(text).script()


def possible_shells(text: str) -> list[str]:
    """The shells to read text as, when the host does not say which will run it."""
    if re.search(r"@['\"]\r?\n", text) and re.search(r"\n['\"]@", text):
        return ["powershell"]
    if re.search(r"<<-?\s?['\"\\]?\w+['\"]?[^\n]{0,999}\n", text):
        return ["bash"]
    shells = ["bash"]
    if sys.platform == "win32" or re.search(_WINDOWS, text):
        shells.append("powershell")
    if "\n" not in text and re.search(r"(?i)%[a-z_]{3,40}%|^(?:if (?:not )?exist|for /)", text):
        shells.append("cmd")
    return shells
