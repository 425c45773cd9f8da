"""Whether a path can really make something happen, when what is unknown is assumed correct."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from kernforge_scan.engine import solver
from kernforge_scan.engine.constraints import Constraints, decide, limits, never_wraps
from kernforge_scan.engine.terms import (
    FREE,
    NAMED,
    UNINITIALIZED,
    UNKNOWN,
    UNTRUSTED,
    VAGUE,
    Term,
    Terms,
    Value,
    flags_of,
    linear,
    symbols_in,
)

_UP, _DOWN = 1, -1


def connected(known: Constraints, values: Iterable[Value | None]) -> Constraints:
    """The constraints that bear on these values, directly or through others."""
    reached = set(symbols_in(*values))
    waiting = {term: set(symbols_in(term)) for term in known}
    chosen: set[Term] = set()
    while more := [term for term, symbols in waiting.items() if not symbols.isdisjoint(reached)]:
        for term in more:
            reached |= waiting.pop(term)
        chosen.update(more)
    return {term: entry for term, entry in known.items() if term in chosen}


def is_vetted(known: Constraints, values: Iterable[Value | None]) -> bool:
    """Whether the path depends on the verdict of unseen code that looked at one of these."""
    seen = {each for term in known for symbol in symbols_in(term) for each in symbol.vets}
    return bool(seen) and any(
        symbol in seen or symbol.parent in seen for symbol in symbols_in(*values)
    )


def possible(known: Constraints, goals: Sequence[Value]) -> bool:
    answers = [decide(known, goal) for goal in goals]
    if False in answers:
        return False
    relevant = connected(known, goals)
    if len(goals) == 1 and not any(term.args for term in relevant) and _is_plain(goals[0]):
        return True
    return bool(solver.satisfiable(relevant, goals))


def _is_plain(test: Value) -> bool:
    """Whether it compares only symbols and constants, which intervals decide exactly."""
    while isinstance(test, Term) and test.op == "not":
        test = test.args[0]
    return not isinstance(test, Term) or test.depth <= 1


def can_exceed(terms: Terms, known: Constraints, amount: Value, limit: Value) -> list[Value] | None:
    """Conditions under which `amount > limit`, if a sender or a loop can bring that about."""
    goal = terms.compare("<", limit, amount)
    answer = decide(known, goal)
    if answer is False:
        return None
    difference = terms.arithmetic("-", amount, limit)
    factors, constant = linear(difference, lambda wrapped: never_wraps(known, wrapped))
    if not factors:
        return [goal] if constant > 0 else None
    if answer and not flags_of(goal) & (NAMED | UNINITIALIZED):
        return [goal]
    if not any(term.flags & (UNTRUSTED | FREE) for term in factors):
        return None
    goals = [goal]
    pushed: set[tuple[Term, int]] = set()
    for symbol, direction in _directions(factors):
        if symbol.flags & (UNTRUSTED | FREE) and not symbol.flags & UNKNOWN:
            pushed.add((symbol, direction))
        elif direction == _DOWN or symbol.flags & FREE:
            return None  # an unknown size is assumed to be enough
        else:
            # An unknown amount is taken at its least, but a stored position is not always zero.
            moves = symbol.parent is not None and symbol not in symbols_in(*known)
            moves &= symbol.low == 0 and symbol.high < 1 << 32 and not symbol.flags & VAGUE
            goals.append(terms.compare("<=", symbol, limits(known, symbol)[0] + moves))
    if _held_by_unknown(known, pushed) or is_vetted(known, [symbol for symbol, _ in pushed]):
        return None
    return goals if possible(known, goals) else None


def always_exceeds(
    terms: Terms, known: Constraints, amount: Value, limit: Value
) -> list[Value] | None:
    """Like `can_exceed`, for two formulas of one unknown, whichever everyday value that has."""
    unknowns = set(symbols_in(amount))
    if amount is limit or len(unknowns) != 1 or unknowns != set(symbols_in(limit)):
        return None
    (unknown,) = unknowns
    if unknown.flags != UNKNOWN:
        return None
    everyday = [terms.compare(">=", unknown, 8), terms.compare("<=", unknown, 1000)]
    goal = terms.compare("<", limit, amount)
    if possible(known, [*everyday, terms.negate(goal)]):
        return None
    return [*everyday, goal] if possible(known, [*everyday, goal]) else None


def _directions(factors: dict[Term, int]) -> Iterator[tuple[Term, int]]:
    """For each symbol, which way it must move for the sum to grow."""
    for term, factor in factors.items():
        direction = _UP if factor > 0 else _DOWN
        if not term.args:
            yield term, direction
        elif term.op == "wrap" or (term.op in ("/", ">>", "&") and isinstance(term.args[1], int)):
            yield from _directions(linear(term.args[0], lambda _: True, direction)[0])
        else:
            ways = (direction,) if term.op == "*" else (_UP, _DOWN)
            yield from ((symbol, way) for symbol in symbols_in(term) for way in ways)


def _held_by_unknown(known: Constraints, pushed: set[tuple[Term, int]]) -> bool:
    """Whether a test against an unknown value stands in the way of moving these symbols."""
    guards: list[set[tuple[Term, int]]] = []  # each: the moves that would make it fail
    for test, (truth, _, _) in known.items():
        if test.op == "<" or (test.op == "==" and truth):
            for sign in (1, -1) if test.op == "==" else (1 if truth else -1,):
                left = linear(test.args[0], lambda _: True, sign)[0]
                right = linear(test.args[1], lambda _: True, -sign)[0]
                guards.append({*_directions(left), *_directions(right)})
        elif test.op in ("+", "-", "wrap") and test.flags & UNKNOWN:
            guards.append({(each, way) for each in symbols_in(test) for way in (_UP, _DOWN)})
    pushed = set(pushed)
    while touched := [guard for guard in guards if not guard.isdisjoint(pushed)]:
        guards = [guard for guard in guards if guard.isdisjoint(pushed)]
        for symbol, direction in {move for guard in touched for move in guard} - pushed:
            if not symbol.flags & UNTRUSTED and (
                symbol.flags != FREE or symbol.source != "parameter"
            ):
                return True
            pushed.add((symbol, -direction))  # it must give way
    return False


def is_bounded(known: Constraints, counter: Term) -> bool:
    """Whether the path's own tests say where a loop counter, or a promised size, ends."""
    if counter in known and known[counter][1] < counter.high - 1:
        return True
    return any(
        test.op == "<" and counter in symbols_in(test.args[0 if truth else 1])
        for test, (truth, _, _) in known.items()
    )


def overflows_in(value: Value) -> Iterator[Term]:
    """The `wrap` nodes of arithmetic inside a value."""
    if isinstance(value, Term) and value.args:
        if value.op == "wrap" and value.args[0].op in ("+", "-", "*", "<<"):
            yield value
        for argument in value.args:
            yield from overflows_in(argument)


def stays_in_range(terms: Terms, wrapped: Term) -> list[Value]:
    exact = wrapped.args[0]
    return [terms.compare(">=", exact, wrapped.low), terms.compare("<=", exact, wrapped.high)]
