"""Room on Python's stack for walking deeply nested source."""

import contextlib
import sys
import threading
from collections.abc import Iterator

RECURSION_LIMIT = 10_000

_lock = threading.Lock()
# What each running user found. The limit is the whole process's, so the last to leave restores it.
_limits_before: list[int] = []


@contextlib.contextmanager
def deep_recursion() -> Iterator[None]:
    """Left raised, the limit would let deep JSON overflow Windows' small stack on Python 3.11."""
    with _lock:
        _limits_before.append(sys.getrecursionlimit())
        sys.setrecursionlimit(max(RECURSION_LIMIT, sys.getrecursionlimit()))
    try:
        yield
    finally:
        with _lock:
            sys.setrecursionlimit(_limits_before.pop())
