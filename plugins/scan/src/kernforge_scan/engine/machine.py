"""The explorer's first layer: where it stands, its symbols, and the checkers' subscriptions."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol, cast

from kernforge_scan.checker import Checker, Operand
from kernforge_scan.engine import constraints
from kernforge_scan.engine.state import Event, State
from kernforge_scan.engine.summaries import Summary
from kernforge_scan.engine.terms import UNKNOWN, Term, Terms, Value
from kernforge_scan.models import Models, Role
from kernforge_source import ir
from kernforge_source.types import ANY_WORD, Range

Handlers = list[Callable[..., Any]]

_LOCKING = re.compile("Acquire|Release|Lock|Unlock")


class PathEnds(Exception):
    """The current path cannot go on."""


class Root(NamedTuple):
    """A function to explore, and how it is reached.

    `registered`: its address is taken. `argument_blocks` are parameters that point to values
    which user mode chose.
    """

    number: int
    roles: tuple[str, ...]
    has_callers: bool
    registered: bool
    kernel_mode: bool
    argument_blocks: tuple[int, ...] = ()


class Library(Protocol):
    """The rest of the program, as the engine needs it."""

    models: Models
    checkers: Sequence[type[Checker]]

    def function(self, number: int) -> ir.Function: ...

    def callee(self, caller: int, name: str) -> int | None: ...

    def summary(self, root: int, callee: int) -> Summary | None:
        """None if the callee is in a cycle with the root, or was not understood."""


class Frame:
    """One activation of a function. `guarded`: some `__except` is in force, here or above."""

    def __init__(self, number: int, function: ir.Function, caller: Frame | None, serial: int):
        self.number, self.function, self.caller, self.serial = number, function, caller, serial
        self.depth: int = caller.depth + 1 if caller else 0
        self.guarded_above: bool = caller is not None and caller.guarded
        self.guarded: bool = self.guarded_above
        self.arguments: list[Value] = []
        self.argument_texts: list[str] = []
        self.call: Event | None = None  # in the caller
        self.raised: list[State] = []
        self.objects: dict[int, Term] = {}

    def is_wrapper(self) -> bool:
        """Whether it acts only as it is told, as a guard class's constructor and destructor do."""
        owner, _, name = self.function.name.rpartition("::")
        steps = [step for block in self.function.blocks for step in block.instructions]
        of_a_guard = owner.rpartition("::")[2] == name.lstrip("~")
        most = 16 if of_a_guard or _LOCKING.search(name) else 3
        return len(steps) <= most and any(isinstance(step, ir.Call) for step in steps)

    def owner(self) -> Frame:
        """The activation on whose behalf this one acts."""
        return self.caller.owner() if self.caller and self.is_wrapper() else self

    def is_within(self, other: Frame) -> bool:
        return self is other or (self.caller is not None and self.caller.is_within(other))


@functools.cache
def _subscriptions(checker: Any) -> list[str]:
    events = [name for name in dir(checker) if name.startswith(("on_", "should_", "effect_"))]
    return [name for name in events if getattr(checker, name) is not getattr(Checker, name, None)]


class Machine:
    def __init__(self, library: Library, root: Root) -> None:
        self.library, self.models, self.root = library, library.models, root
        self.roles: list[Role] = [self.models.roles.get(name, Role()) for name in root.roles]
        self.function = library.function(root.number)
        self.terms = Terms()
        self.summary = Summary()
        self.frame = Frame(root.number, self.function, None, 0)
        self.state = State()
        self.line = self.function.line
        self.parameters: list[Term] = []
        # Paths that run one instruction together get the same symbols from it, so they can merge.
        self.tick = 0
        self._made = 0
        self.handlers: dict[str, Handlers] = {}

    def subscribe(self, checker: Checker) -> None:
        for name in _subscriptions(cast(Any, type(checker))):
            self.handlers.setdefault(name, []).append(getattr(checker, name))

    def announce(self, event: str, *arguments: Any) -> None:
        for handler in self.handlers.get(event, ()):
            handler(*arguments)

    def new_key(self) -> Hashable:
        self._made += 1
        return self.tick, self._made

    def fresh(self, name: str, limits: Range = ANY_WORD, flags: int = UNKNOWN) -> Term:
        return self.terms.symbol((self.new_key(), name, limits, flags), name, limits, flags)

    def limits(self, value: Value) -> Range:
        """The least and the greatest that a value can be on this path."""
        return constraints.limits(self.state.known, value)

    def constant(self, value: Value) -> int | None:
        low, high = self.limits(value)
        return low if low == high else None

    def decide(self, test: Value) -> bool | None:
        return constraints.decide(self.state.known, test)

    def assume(self, test: Value, truth: bool = True) -> None:
        if self.decide(test) == (not truth) or not constraints.assume(
            self.state.known, test, truth
        ):
            raise PathEnds

    def note(self, text: str, about: Any = None, kind: str = "note") -> Event:
        """Add to the path's history. A report shows the notes about the values that it names."""
        state = self.state
        state.history = Event(state.history, kind, self.frame, self.line, text, about)
        return state.history

    def name_of(self, operand: Operand) -> str:
        """What the code calls a value, seen from outside any wrappers that pass it along."""
        frame, text = self.frame, operand.text
        while frame.caller and frame.is_wrapper() and operand.value in frame.arguments:
            text = frame.argument_texts[frame.arguments.index(operand.value)]
            frame = frame.caller
        return text.lstrip("&")

    def may_raise(self, text: str) -> None:
        """Also explore the path on which an exception is raised here."""
        if not self.frame.guarded:
            self.summary.raises = True
            return
        raised = self.state.copy()
        raised.history = Event(raised.history, "raise", self.frame, self.line, text)
        self.frame.raised.append(raised)
