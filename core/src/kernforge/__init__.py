"""Kernforge's core. A plugin needs `hookimpl` and the contracts in `kernforge.hookspecs`."""

import pluggy

from kernforge.errors import KernforgeError

__all__ = ["KernforgeError", "hookimpl", "hookspec"]

hookimpl = pluggy.HookimplMarker("kernforge")
hookspec = pluggy.HookspecMarker("kernforge")
