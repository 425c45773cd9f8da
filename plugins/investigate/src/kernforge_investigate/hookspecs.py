"""The hook by which another plugin adds presets."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kernforge import hookspec

if TYPE_CHECKING:
    from collections.abc import Sequence

    from kernforge.app import App
    from kernforge_investigate.model import Preset


@hookspec
def kernforge_investigate_presets(app: App) -> Sequence[Preset]:
    """Return presets for `investigate start`, without reading the machine. Names are lower case."""
    return ()
