"""Entry point."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from kernforge import hookimpl
from kernforge_scan import hookspecs

if TYPE_CHECKING:
    from kernforge_scan.checker import Checker


@hookimpl
def kernforge_hookspecs() -> object:
    return hookspecs


@hookimpl
def kernforge_scan_checkers() -> Sequence[type[Checker]]:
    from kernforge_scan.checkers import CHECKERS

    return CHECKERS
