"""What the engine reports, before it becomes a stored finding."""

from __future__ import annotations

from typing import NamedTuple

from kernforge.records import Confidence, Step


class Input(NamedTuple):
    """One triggering value.

    `source` is the part of the request that it is (`code`, `input_length`, `output_length`,
    `length`), or the buffer that holds it at `offset` (`system_buffer`, `user_input`...), or
    `parameter`, or the routine that returned it.
    """

    name: str
    value: int
    source: str = ""
    offset: int = -1
    size: int = 0


class Guard(NamedTuple):
    """A test that the path passed, and which way it went."""

    file: str
    line: int
    function: str
    condition: str
    holds: bool


class Report(NamedTuple):
    """`subject` tells apart reports of one rule in one function, and holds no line number.

    `needs` names what the function's callers may have seen to: parts of the request, `try`,
    `ioctl` or `arguments`. While it is not empty the report is pending.
    """

    slug: str
    confidence: Confidence
    file: str
    line: int
    function: str
    subject: str
    message: str
    trace: tuple[Step, ...] = ()
    inputs: tuple[Input, ...] = ()
    guards: tuple[Guard, ...] = ()
    needs: frozenset[str] = frozenset()
    bug_class: str = ""  # if not the rule's own
    # Words that some function of the same driver must, and must not, have in `Summary.provides`.
    only_if: str = ""
    unless: str = ""
    cause: str = ""  # of the reports in a file that name the same one, only one is shown
