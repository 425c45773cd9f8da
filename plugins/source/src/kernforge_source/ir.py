"""The typed intermediate form: one control-flow graph for each function.

Expressions have no side effects: calls, assignments, `&&`, `?:`, SEH and destructors have all
become instructions and blocks. Types have become sizes, offsets and value ranges, so a function
can be analysed without its headers. `x = p->Count++` is

    Assign(t, Load(Offset(Local(p), 8), 4, ULONG))
    Store(Offset(Local(p), 8), Binary("+", Local(t), 1, ULONG), 4)
    Assign(x, Local(t))

Blocks are numbered in source order, so an edge to a lower number closes a loop. `text` fields
hold the preprocessed source, for messages only.
"""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from kernforge_source.types import Range


class Local(NamedTuple):
    """The value of a variable whose address is never taken."""

    slot: int


class Stack(NamedTuple):
    """The address of a variable that lives in memory."""

    slot: int


class Global(NamedTuple):
    """The address of a variable with static storage."""

    name: str
    size: int


class Code(NamedTuple):
    """The address of a function."""

    name: str


class String(NamedTuple):
    """The address of a literal; `size` counts its terminator."""

    text: str
    size: int


class Named(NamedTuple):
    """A constant whose value we do not know. With no name: anything, each time anew."""

    name: str
    range: Range


class Load(NamedTuple):
    """`size` is 0 for an unknown type. `field` is like `IRP.IoStatus.Information`, or empty."""

    address: Expression
    size: int
    range: Range
    field: str
    text: str


class Offset(NamedTuple):
    base: Expression
    offset: int


class Index(NamedTuple):
    """`base + position * scale`."""

    base: Expression
    position: Expression
    scale: int


class Bounded(NamedTuple):
    """The address of an array inside a record, which pointers derived from it must not leave."""

    address: Expression
    size: int
    text: str


class Binary(NamedTuple):
    """Arithmetic whose result wraps into `range`."""

    operator: str
    left: Expression
    right: Expression
    range: Range


class Compare(NamedTuple):
    operator: str
    left: Expression
    right: Expression


class Cast(NamedTuple):
    operand: Expression
    range: Range


Expression: TypeAlias = (
    "int | Local | Stack | Global | Code | String | Named | Load | Offset | Index | Bounded"
    " | Binary | Compare | Cast"
)


class Assign(NamedTuple):
    line: int
    slot: int
    value: Expression


class Declare(NamedTuple):
    """A variable comes into scope with no value."""

    line: int
    slot: int


class Store(NamedTuple):
    line: int
    address: Expression
    value: Expression
    size: int
    field: str
    text: str


class Argument(NamedTuple):
    """`extent` is the size of the object whose address is passed, where the syntax shows it."""

    value: Expression
    text: str
    extent: int = 0


class Copy(NamedTuple):
    """Assignment of a whole record. With no source, it is zeroed."""

    line: int
    target: Argument
    source: Argument | None
    size: Expression


class Annotation(NamedTuple):
    """SAL on a function (`parameter` is -1) or a parameter.

    `value` is its first argument, in terms of `Local(parameter number)`. For a buffer size it is
    in bytes.
    """

    name: str
    parameter: int
    text: str
    value: Expression | None


class Call(NamedTuple):
    """`name` is the callee's; for a call through `pointer`, that of the variable or member.

    A record is passed, and returned, as its address. A method's first argument is `this`.
    """

    line: int
    result: int
    name: str
    pointer: Expression | None
    arguments: tuple[Argument, ...]
    range: Range
    contract: tuple[Annotation, ...] = ()
    ignored: bool = False  # a statement by itself, with no cast to void


Instruction: TypeAlias = Assign | Declare | Store | Copy | Call


class Jump(NamedTuple):
    line: int
    target: int


class Branch(NamedTuple):
    """An `asserted` condition is the author's belief: a release build does not test it."""

    line: int
    condition: Expression
    text: str
    asserted: bool
    yes: int
    no: int


class Case(NamedTuple):
    line: int
    value: Expression
    text: str
    target: int


class Switch(NamedTuple):
    line: int
    value: Expression
    text: str
    cases: tuple[Case, ...]
    target: int


class Loop(NamedTuple):
    """A jump that is part of a loop. `edge` is enter, body, repeat or leave.

    `body` and `leave` follow the loop's own test. `repeat` lists the variables that the loop
    steps, each with its step (0 if not a constant) and range.
    """

    line: int
    edge: str
    loop: int
    counters: tuple[tuple[int, int, Range], ...]
    target: int


class Return(NamedTuple):
    line: int
    value: Expression | None


class Stop(NamedTuple):
    """Control goes no further."""

    line: int


Terminator: TypeAlias = Jump | Branch | Switch | Loop | Return | Stop


class Block(NamedTuple):
    """`handler` is the block that an exception goes to, or -1. `live` has a bit for each slot.

    `guarded` says that some `__except` of this function is in force.
    """

    instructions: tuple[Instruction, ...]
    terminator: Terminator
    handler: int
    guarded: bool
    live: int


class Variable(NamedTuple):
    """`size` is 0 unless it lives in memory. Temporaries have no name."""

    name: str
    size: int | Named
    range: Range
    type: str = ""
    pointer: bool = False


class Function(NamedTuple):
    """The first `parameters` variables receive the arguments. `section` is like PAGE or INIT."""

    name: str
    file: str
    line: int
    parameters: int
    variables: tuple[Variable, ...]
    blocks: tuple[Block, ...]
    result: str
    contract: tuple[Annotation, ...]
    section: str


def operands(expression: Expression) -> tuple[Expression, ...]:
    if isinstance(expression, Load | Offset | Bounded | Cast):
        return expression[:1]
    if isinstance(expression, Binary | Compare):
        return expression.left, expression.right
    return (expression.base, expression.position) if isinstance(expression, Index) else ()


def expressions(step: Instruction | Terminator) -> tuple[Expression, ...]:
    """The expressions that an instruction or terminator evaluates."""
    if isinstance(step, Call):
        values = tuple(argument.value for argument in step.arguments)
        return values if step.pointer is None else (step.pointer, *values)
    if isinstance(step, Assign | Switch | Return):
        return () if step.value is None else (step.value,)
    if isinstance(step, Branch):
        return (step.condition,)
    if isinstance(step, Store):
        return step.address, step.value
    if isinstance(step, Copy):
        return (
            (step.target.value,) if step.source is None else (step.target.value, step.source.value)
        )
    return ()


def successors(terminator: Terminator) -> tuple[int, ...]:
    if isinstance(terminator, Branch):
        return terminator.yes, terminator.no
    if isinstance(terminator, Switch):
        return *(case.target for case in terminator.cases), terminator.target
    if isinstance(terminator, Loop) and terminator.edge == "body":
        return terminator.target, terminator.loop  # an analysis may cut the loop short here
    return (terminator.target,) if isinstance(terminator, Jump | Loop) else ()
