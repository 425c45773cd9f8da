"""The hook through which other plugins extend the scanner."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kernforge import hookspec

if TYPE_CHECKING:
    from collections.abc import Sequence

    from kernforge_scan.checker import Checker


@hookspec
def kernforge_scan_checkers() -> Sequence[type[Checker]]:
    """Return subclasses of `kernforge_scan.checker.Checker`, each with its `rules`.

    Called once for each scan. Worker processes import the classes, so define them at the top
    level of a module. A checker that raises makes that function count as skipped.
    """
    return ()
