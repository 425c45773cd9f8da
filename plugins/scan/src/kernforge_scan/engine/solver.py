"""Asks z3 whether constraints can hold together, and for the smallest values that satisfy them.

Terms are whole numbers to z3 too, which decides chains of comparisons far faster than bit-vectors
do. A bit operation with a constant is spelled with `mod`; one between two symbols is any number
in its range. z3 gets a budget of steps, not seconds, so the answer is the same on every machine.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence

from kernforge_scan.engine.constraints import Constraints
from kernforge_scan.engine.terms import Term, Value, limits_of

_STEPS = 60_000
_NUMBER = re.compile(r"(-?)\s*(\d+)\)+$")


def _number(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


def _masked(name: str, mask: int) -> str:
    """`name & mask`, as a sum over the mask's runs of ones."""
    if mask < 0:
        return f"(- {name} {_masked(name, ~mask)})"
    runs = (run.span() for run in re.finditer("1+", f"{mask:b}"[::-1]))
    parts = [f"(- (mod {name} {1 << end}) (mod {name} {1 << start}))" for start, end in runs]
    return f"(+ 0 {' '.join(parts)})"


class _Script:
    def __init__(self, known: Constraints, goals: Sequence[Value]) -> None:
        self.lines: list[str] = []
        self._names: dict[Term, str] = {}
        for term, entry in known.items():
            self._restrict(self.name(term), *entry)
        for goal in goals:
            self.lines.append(f"(assert (distinct {self.name(goal)} 0))")

    def name(self, value: Value) -> str:
        if not isinstance(value, Term):
            return _number(value)
        if value not in self._names:
            body = self._body(value) if value.args else None
            name = self._names[value] = f"t{len(self._names)}"
            if body:
                self.lines.append(f"(define-fun {name} () Int {body})")
            else:
                self.lines.append(f"(declare-fun {name} () Int)")
                self._restrict(name, value.low, value.high)
        return self._names[value]

    def _body(self, term: Term) -> str | None:
        op, left, right = term.op, self.name(term.args[0]), term.args[-1]
        if op == "wrap":
            return self._wrapped(term, left)
        if op == "not":
            return f"(ite (= {left} 0) 1 0)"
        if op in ("<", "=="):
            return f"(ite ({op[0]} {left} {self.name(right)}) 1 0)"
        if op in ("+", "-", "*", "at"):
            return f"({op.replace('at', '+')} {left} {self.name(right)})"
        if isinstance(right, Term):
            return None
        if op in ("&", "|", "^"):
            shared = _masked(left, right)
            return (
                shared
                if op == "&"
                else f"(- (+ {left} {_number(right)}) (* {1 + (op == '^')} {shared}))"
            )
        if op == ">>":
            return f"(div {left} {1 << (right & 63)})"
        if op in ("/", "%") and right > 0 and limits_of(term.args[0])[0] >= 0:
            return f"({'div' if op == '/' else 'mod'} {left} {right})"
        return None

    @staticmethod
    def _wrapped(term: Term, exact: str) -> str:
        low, high = limits_of(term.args[0])
        span = term.high - term.low + 1
        least, most = _number(term.low), _number(term.high)
        if term.low - span <= low and high <= term.high + span:  # it wraps at most once
            above = f"(ite (> {exact} {most}) (- {exact} {span}) {exact})"
            return f"(ite (< {exact} {least}) (+ {exact} {span}) {above})"
        return f"(+ (mod (- {exact} {least}) {span}) {least})"

    def _restrict(self, name: str, low: int, high: int, excluded: Sequence[int] = ()) -> None:
        holes = "".join(f" (distinct {name} {_number(each)})" for each in excluded)
        self.lines.append(f"(assert (and (<= {_number(low)} {name} {_number(high)}){holes}))")


def satisfiable(known: Constraints, goals: Sequence[Value] = ()) -> bool | None:
    """Each goal is a comparison that must hold too. None if z3 runs out of steps."""
    return _check("".join(_Script(known, goals).lines))


@functools.lru_cache(maxsize=4096)
def _check(script: str) -> bool | None:
    answer = _send(f"(push){script}(check-sat)")
    _send("(pop)")
    return {"sat": True, "unsat": False}.get(answer)


def witness(known: Constraints, goals: Sequence[Value], wanted: Sequence[Term]) -> dict[Term, int]:
    """Values for the `wanted` symbols, each as near to zero as the earlier ones allow.

    That makes them easy to read, and the same whichever model z3 happens to find first.
    """
    script = _Script(known, goals)
    names = tuple(script.name(term) for term in wanted)
    return dict(zip(wanted, _smallest("".join(script.lines), names), strict=False))


@functools.lru_cache(maxsize=1024)
def _smallest(script: str, names: tuple[str, ...]) -> list[int]:
    values: list[int] = []
    _send(f"(push){script}")
    for name in names:
        best = _value_within(name, f"(>= {name} 0)")
        best = _value_within(name, "true") if best is None else best
        if best is None:
            break
        sign, low, high = -1 if best < 0 else 1, 0, abs(best)
        tries = 0
        while low < high:
            # Most answers are tiny, or are the very bound that z3 found.
            middle = (0, high - 1)[tries] if tries < 2 else min((low + high) // 2, 64 * low)
            nearer = _value_within(name, f"(<= {low} (* {_number(sign)} {name}) {middle})")
            low, high = (middle + 1, high) if nearer is None else (low, abs(nearer))
            tries += 1
        values.append(sign * high)
        _send(f"(assert (= {name} {_number(values[-1])}))")
    _send("(pop)")
    return values


def _value_within(name: str, condition: str) -> int | None:
    found = None
    if _send(f"(push)(assert {condition})(check-sat)") == "sat":
        found = _NUMBER.search(_send(f"(get-value ({name}))").partition(" ")[2])
    _send("(pop)")
    return int(found[1] + found[2]) if found else None


@functools.cache
def _session() -> Callable[[str], str]:
    import z3

    context = z3.Context()

    def send(commands: str) -> str:
        try:
            return str(z3.Z3_eval_smtlib2_string(context.ref(), commands)).strip()
        except z3.Z3Exception:
            return "unknown"

    # The older arithmetic solver gives up quickly on products, where the newer can run for minutes.
    send(f"(set-option :rlimit {_STEPS})(set-option :smt.arith.solver 2)")
    return send


def _send(commands: str) -> str:
    return _session()(commands)
