"""Tells a person from an agent, as far as a process can."""

import os
import sys

from kernforge import terminal

# Gemini and Codex can give a command a terminal, and they mark its environment.
_AGENT_MARKS = ("GEMINI_CLI", "CODEX_THREAD_ID", "CODEX_SANDBOX")


def at_terminal() -> bool:
    if not terminal.at_terminal() or any(map(os.environ.get, _AGENT_MARKS)):
        return False
    try:
        os.get_terminal_size(sys.stdout.fileno())  # Windows calls NUL a terminal, but of no size
    except (OSError, ValueError):
        return False
    return True
