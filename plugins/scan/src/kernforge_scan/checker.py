"""The base class of checkers. A plugin adds its own through `kernforge_scan_checkers`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from kernforge_scan.engine.terms import Bounds, Term, Value
from kernforge_scan.rules import Rule

if TYPE_CHECKING:
    from kernforge_scan.engine.explorer import Explorer
    from kernforge_scan.engine.state import Event
    from kernforge_scan.engine.summaries import Summary
    from kernforge_source import ir


class Access(NamedTuple):
    """`size` bytes at `offset` from `base`, which is None for a constant address.

    `routine` and `size_text` are set when a routine such as RtlCopyMemory makes the access.
    """

    base: Term | None
    offset: Value
    size: Value
    write: bool
    text: str
    bounds: Bounds | None = None
    routine: str = ""
    size_text: str = ""


class Operand(NamedTuple):
    """An argument of a call. `extent` is the size of the object whose address it is, or 0."""

    value: Value
    text: str
    extent: int = 0


class Checker:
    """One instance watches one root function. Override the events that you need.

    `path` is the engine, standing at the current point of the current path. Keep what is true of
    a path in `path.state.facts`, and report with `path.report`.

    A method `effect_NAME(self, operands..., options...)` receives the effect NAME of routine
    models, with each `argN` as an `Operand`.
    """

    rules: ClassVar[Sequence[Rule]] = ()

    def __init__(self, path: Explorer) -> None:
        self.path = path

    def on_enter(self) -> None:
        """The root begins."""

    def on_access(self, access: Access) -> None:
        """Memory is read or written. Plainly safe accesses to variables are not announced."""

    def on_store(self, base: Term, offset: Value, value: Value, step: ir.Store) -> None:
        """A value is stored somewhere other than a local variable."""

    def on_copy(self, target: Operand, source: Operand, size: Value) -> None:
        """Bytes are about to be copied."""

    def on_use(self, value: Term, how: str, text: str) -> None:
        """A value that is untrusted, or was never set, matters.

        `how` is test, argument, size, address, index, divisor, target (of a call) or result.
        """

    def on_late_test(self, result: Term, test: Term, use: Event) -> None:
        """A routine's result is tested after it was used as a pointer."""

    def on_call(self, call: ir.Call, operands: Sequence[Operand], followed: bool) -> None:
        """A function is about to be called."""

    def on_pass(self, call: ir.Call, operand: Operand) -> None:
        """A pointer or handle goes to a routine whose source we lack, which may well use it."""

    def on_read_text(self, text: Operand) -> None:
        """A routine reads a string up to its terminator."""

    def on_follow(self) -> None:
        """The engine has stepped into `path.frame.function`."""

    def on_leave(self, callee: Summary, value: Value | None) -> None:
        """One path leaves a function that was followed; `callee` sums up its own exploration."""

    def should_follow(self, callee: Summary, operands: Sequence[Operand]) -> bool:
        """Whether this checker needs the engine to step into a call."""
        return False

    def on_skip(self, callee: Summary) -> None:
        """A function of the program was called and not followed."""

    def on_escape(self, symbol: Term) -> None:
        """A pointer or handle went where the engine cannot follow it."""

    def on_return(self, value: Value | None) -> None:
        """One path leaves the root."""

    def on_finish(self) -> None:
        """All paths are done."""
