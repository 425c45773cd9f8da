"""Asks z3 whether constraints can hold together, and for the smallest values that satisfy them.

Each term becomes a signed bit-vector just wide enough for its range, so nothing wraps but `wrap`.
z3 gets a budget of steps, not seconds, so the answer is the same on every machine.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence

from kernforge_scan.engine.constraints import Constraints
from kernforge_scan.engine.terms import Term, Value, limits_of

_STEPS = 400_000
_OPERATORS = {
    "+": "bvadd",
    "at": "bvadd",
    "-": "bvsub",
    "*": "bvmul",
    "/": "bvsdiv",
    "%": "bvsrem",
    "&": "bvand",
    "|": "bvor",
    "^": "bvxor",
    "<<": "bvshl",
    ">>": "bvashr",
}
_NUMBER = re.compile(r"#([xb])(\w+)")


def _width(value: Value) -> int:
    low, high = limits_of(value)
    return max(high.bit_length(), (low + 1).bit_length() if low < 0 else 0) + 1


class _Script:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.numbers: dict[Term, int] = {}

    def at_width(self, value: Value, width: int) -> str:
        if not isinstance(value, Term):
            return f"(_ bv{value % (1 << width)} {width})"
        name, own = self._name(value), _width(value)
        if own > width:
            return f"((_ extract {width - 1} 0) {name})"
        return name if own == width else f"((_ sign_extend {width - own}) {name})"

    def _name(self, term: Term) -> str:
        if term not in self.numbers:
            body = self._body(term) if term.args else None
            self.numbers[term] = len(self.numbers)
            head = f"t{self.numbers[term]} () (_ BitVec {_width(term)})"
            self.lines.append(f"(define-fun {head} {body})" if body else f"(declare-fun {head})")
            if not body:
                self.restrict(term, term.low, term.high)
        return f"t{self.numbers[term]}"

    def _body(self, term: Term) -> str:
        own = _width(term)
        if term.op == "wrap":
            bits = (term.high - term.low).bit_length()
            inner = self.at_width(term.args[0], bits)
            return inner if term.low < 0 else f"((_ zero_extend {own - bits}) {inner})"
        width = max(own, *map(_width, term.args))
        operands = " ".join(self.at_width(each, width) for each in term.args)
        if term.op in _OPERATORS:
            return f"((_ extract {own - 1} 0) ({_OPERATORS[term.op]} {operands}))"
        if term.op == "not":
            operands += f" (_ bv0 {width})"
        return f"(ite ({'bvslt' if term.op == '<' else '='} {operands}) #b01 #b00)"

    def restrict(self, term: Term, low: int, high: int, excluded: Sequence[int] = ()) -> None:
        width = _width(term)
        name = self.at_width(term, width)
        tests = [f"(bvsle {self.at_width(low, width)} {name})"]
        tests.append(f"(bvsle {name} {self.at_width(high, width)})")
        tests += [f"(distinct {name} {self.at_width(each, width)})" for each in excluded]
        self.lines.append(f"(assert (and {' '.join(tests)}))")


def _script(known: Constraints, goals: Sequence[Value]) -> _Script:
    script = _Script()
    for term, entry in known.items():
        script.restrict(term, *entry)
    for goal in goals:
        script.lines.append(f"(assert (distinct {script.at_width(goal, 2)} #b00))")
    return script


def satisfiable(known: Constraints, goals: Sequence[Value] = ()) -> bool | None:
    """Each goal is a comparison that must hold too. None if z3 runs out of steps."""
    return _check("".join(_script(known, goals).lines))


@functools.lru_cache(maxsize=4096)
def _check(script: str) -> bool | None:
    answer = _run(f"(push){script}(check-sat)")
    _run("(pop)")
    return {"sat": True, "unsat": False}.get(answer)


def witness(known: Constraints, goals: Sequence[Value], wanted: Sequence[Term]) -> dict[Term, int]:
    """Values for the `wanted` symbols, each as near to zero as the earlier ones allow.

    That makes them easy to read, and the same whichever model z3 happens to find first.
    """
    script = _script(known, goals)
    names = [script.at_width(term, _width(term)) for term in wanted]
    values: dict[Term, int] = {}
    if _run(f"(push){''.join(script.lines)}(check-sat)") == "sat":
        for term, name in zip(wanted, names, strict=True):
            values[term] = _nearest_zero(script, term, name)
            _run(f"(assert (= {name} {script.at_width(values[term], _width(term))}))")
    _run("(pop)")
    return values


def _nearest_zero(script: _Script, term: Term, name: str) -> int:
    width = _width(term)

    def within(low: int, high: int) -> int | None:
        tests = f"(bvsle {script.at_width(low, width)} {name}) (bvsle {name} {script.at_width(high, width)})"
        found = None
        if _run(f"(push)(assert (and {tests}))(check-sat)") == "sat":
            base, digits = _NUMBER.findall(_run(f"(get-value ({name}))"))[0]
            found = _signed(int(digits, 16 if base == "x" else 2), width)
        _run("(pop)")
        return found

    sign, best = 1, within(0, term.high) if term.high >= 0 else None
    if best is None:
        sign, best = -1, within(term.low, -1) or term.low
    low, high = 0, sign * best
    while low < high:
        middle = min((low + high) // 2, 16 * low)  # most answers are small
        nearer = within(*sorted((sign * low, sign * middle)))
        low, high = (middle + 1, high) if nearer is None else (low, sign * nearer)
    return sign * high


def _signed(value: int, width: int) -> int:
    return value - (1 << width) if value >> (width - 1) else value


@functools.cache
def _session() -> Callable[[str], str]:
    import z3

    context = z3.Context()

    def send(commands: str) -> str:
        try:
            return str(z3.Z3_eval_smtlib2_string(context.ref(), commands)).strip()
        except z3.Z3Exception:
            return "unknown"

    send(f"(set-option :rlimit {_STEPS})")
    return send


def _run(commands: str) -> str:
    return _session()(commands)
