"""The hook by which another plugin adds profiles."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kernforge import hookspec

if TYPE_CHECKING:
    from collections.abc import Sequence

    from kernforge.app import App
    from kernforge_simulate.model import Profile


@hookspec
def kernforge_simulate_profiles(app: App) -> Sequence[Profile]:
    """Return profiles for `simulate NAME`. Of two with one lower-case name, the later holds."""
    return ()
