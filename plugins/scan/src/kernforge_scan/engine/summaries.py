"""What callers need to know of a function that they do not follow."""

from __future__ import annotations

from typing import Any

from attrs import Factory, define

from kernforge_scan.reports import Report
from kernforge_source.types import Range


@define
class Summary:
    """Sets hold parameter numbers.

    `writes` has, for each parameter, the byte ranges written behind it. `notes` belong to
    checkers. `pending` are reports that stand only if no caller has made the missing check.
    """

    complete: bool = True
    failure: str = ""  # why it is not complete
    steps: int = 0
    result: Range | None = None
    returns: bool = False
    raises: bool = False
    keeps: set[int] = Factory(set)
    tests: set[int] = Factory(set)
    uses: set[int] = Factory(set)
    writes: dict[int, set[tuple[int, int]]] = Factory(dict)
    writes_deep: set[int] = Factory(set)
    globals: set[str] = Factory(set)
    reads_request: bool = False
    tests_request: set[str] = Factory(set)  # the parts of it that decide a branch
    must_follow: bool = False  # it hands its caller something that a checker tracks
    provides: set[str] = Factory(set)
    notes: dict[str, Any] = Factory(dict)
    pending: list[Report] = Factory(list)
    reports: list[Report] = Factory(list)
