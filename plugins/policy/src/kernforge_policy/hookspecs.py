"""The hook that this plugin offers to others."""

from __future__ import annotations

from collections.abc import Mapping

from kernforge import hookspec
from kernforge.app import App


@hookspec
def kernforge_policy_starters(app: App) -> Mapping[str, str]:
    """Return, for each NAME, the text that `kernforge init NAME` writes to `.kernforge/NAME.json`.

    Mark the implementation `@hookimpl(optionalhook=True)`.
    """
    return {}
