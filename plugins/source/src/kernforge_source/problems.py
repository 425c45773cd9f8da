"""What the front end could not understand. Nothing is passed over silently."""

from typing import NamedTuple


class Problem(NamedTuple):
    """`function` is empty when the problem concerns the file."""

    file: str
    line: int
    function: str
    reason: str


class Unsupported(Exception):
    """Abandons one macro use, condition or function; its message becomes a `Problem`."""

    def __init__(self, reason: str, line: int = 0) -> None:
        super().__init__(reason)
        self.line = line
