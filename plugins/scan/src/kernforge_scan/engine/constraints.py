"""What a path knows about its values: for each term, an interval and values that it is not.

A comparison of two terms is itself a term, known to be 0 or 1. That is cheap and catches a
repeated test; anything subtler is left to the solver, when a report depends on it.
"""

from __future__ import annotations

from kernforge_scan.engine.terms import NAMED, Term, Value, interval
from kernforge_source.types import Range

Known = tuple[int, int, tuple[int, ...]]
Constraints = dict[Term, Known]

_MAX_EXCLUDED = 64


def limits(known: Constraints, value: Value) -> Range:
    if not isinstance(value, Term):
        return value, value
    entry = known.get(value)
    low, high = (entry[0], entry[1]) if entry else (value.low, value.high)
    op = value.op
    if op == "symbol" or op == "at" or low == high:
        return low, high
    if op in ("<", "==", "not"):
        answer = decide(known, value)
        return (0, 1) if answer is None else (int(answer), int(answer))
    if op == "wrap":
        least, most = limits(known, value.args[0])
        span = value.high - value.low + 1
        shift = (least - value.low) // span * span
        if most - shift > value.high:
            return low, high
        least, most = least - shift, most - shift
    else:
        least, most = interval(op, limits(known, value.args[0]), limits(known, value.args[1]))
    return max(low, least), min(high, most)


def never_wraps(known: Constraints, wrapped: Term) -> bool:
    low, high = limits(known, wrapped.args[0])
    return wrapped.low <= low and high <= wrapped.high


def decide(known: Constraints, test: Value) -> bool | None:
    """Whether `test` is nonzero, or None if the path allows both."""
    if not isinstance(test, Term):
        return test != 0
    op = test.op
    if op == "not":
        answer = decide(known, test.args[0])
        return None if answer is None else not answer
    if op == "<" or op == "==":
        if entry := known.get(test):
            return entry[0] == 1
        left, right = test.args
        (a, b), (c, d) = limits(known, left), limits(known, right)
        if op == "<":
            return True if b < c else False if a >= d else None
        if b < c or d < a or (c == d and left in known and c in known[left][2]):
            return False
        if a == b == c == d:
            return True
        return False if _is_another_constant(known, left, right) else None
    low, high = limits(known, test)
    if low > 0 or high < 0 or (test in known and 0 in known[test][2]):
        return True
    return False if low == high else None


def _is_another_constant(known: Constraints, value: Term, constant: Value) -> bool:
    """Two constants with different names are taken to differ."""
    if not isinstance(constant, Term) or not constant.flags & NAMED:
        return False
    if value.flags & NAMED and not value.args and not constant.args:
        return True
    return any(
        test.op == "==" and test.args[0] is value and entry[0] and test.flags & NAMED
        for test, entry in known.items()
    )


def assume(known: Constraints, test: Value, truth: bool) -> bool:
    """Add that `test` is nonzero, or zero. False if the path cannot go on."""
    if not isinstance(test, Term):
        return bool(test) == truth
    op = test.op
    if op == "not":
        return assume(known, test.args[0], not truth)
    if op != "<" and op != "==":
        return exclude(known, test, 0) if truth else narrow(known, test, 0, 0)
    left, right = test.args
    if not isinstance(right, Term):
        if op == "==":
            return narrow(known, left, right, right) if truth else exclude(known, left, right)
        return narrow(known, left, *((left.low, right - 1) if truth else (right, left.high)))
    if not isinstance(left, Term):
        return narrow(known, right, *((left + 1, right.high) if truth else (right.low, left)))
    known[test] = (int(truth), int(truth), ())
    if op == "==":
        return not truth or (_at_most(known, left, right, 0) and _at_most(known, right, left, 0))
    return _at_most(known, left, right, 1) if truth else _at_most(known, right, left, 0)


def _at_most(known: Constraints, small: Term, large: Term, gap: int) -> bool:
    """Pass on what is known of each side. Mere type limits are not, or paths could not merge."""
    low, high = limits(known, small)[0], limits(known, large)[1]
    if high < (1 << 31) - 1 and not narrow(known, small, small.low, high - gap):
        return False
    return low <= 0 or narrow(known, large, low + gap, large.high)


def narrow(known: Constraints, term: Term, low: int, high: int) -> bool:
    least, most = limits(known, term)
    if low <= least and most <= high:
        return True
    low, high = max(low, least), min(high, most)
    excluded = known[term][2] if term in known else ()
    while low in excluded:
        low += 1
    while high in excluded:
        high -= 1
    if low > high:
        return False
    op = term.op
    if op in ("<", "==", "not"):
        return assume(known, term, low == 1)
    if op == "wrap" and never_wraps(known, term):
        return narrow(known, term.args[0], low, high)
    if op in ("+", "*") and isinstance(by := term.args[1], int) and (op == "+" or by > 0):
        inner = (low - by, high - by) if op == "+" else (-(-low // by), high // by)
        return narrow(known, term.args[0], *inner)
    known[term] = (low, high, excluded and tuple(each for each in excluded if low < each < high))
    return True


def exclude(known: Constraints, term: Term, value: int) -> bool:
    low, high = limits(known, term)
    if value == low:
        return narrow(known, term, low + 1, high)
    if value == high:
        return narrow(known, term, low, high - 1)
    if term.op == "wrap" and never_wraps(known, term):
        return exclude(known, term.args[0], value)
    excluded = known[term][2] if term in known else ()
    if low < value < high and value not in excluded and len(excluded) < _MAX_EXCLUDED:
        known[term] = (low, high, (*excluded, value))
    return True


def union(first: Constraints, second: Constraints) -> Constraints | None:
    """Constraints that allow just what either does, if that can be said."""
    differing = first.items() ^ second.items()
    if len(differing) == 2:
        (term, one), (other, two) = differing
        if term is other:
            return _with_union(first, term, one, two)
    if differing <= first.items():
        return second
    return first if differing <= second.items() else None


def _with_union(known: Constraints, term: Term, one: Known, two: Known) -> Constraints | None:
    one, two = sorted((one, two))
    gap = range(one[1] + 1, two[0])
    if gap.stop - gap.start > 1:
        return None

    def allows(entry: Known, value: int) -> bool:
        return entry[0] <= value <= entry[1] and value not in entry[2]

    holes = {
        each for each in (*one[2], *two[2], *gap) if not (allows(one, each) or allows(two, each))
    }
    merged = dict(known)
    merged[term] = (one[0], max(one[1], two[1]), tuple(sorted(holes)))
    if merged[term] == (term.low, term.high, ()):
        del merged[term]
    return merged
