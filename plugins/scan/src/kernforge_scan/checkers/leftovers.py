"""What still leads to a resource after its release, and what is still attached to it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from kernforge_scan.checker import Checker, Operand
from kernforge_scan.checkers import doubt
from kernforge_scan.checkers.lifetimes import Life, resource_of
from kernforge_scan.engine.accessor import is_context
from kernforge_scan.engine.summaries import Summary
from kernforge_scan.engine.terms import Term, Value
from kernforge_source import ir

if TYPE_CHECKING:
    from kernforge_scan.engine.explorer import Explorer


class Leftovers(Checker):
    def __init__(self, path: Explorer) -> None:
        super().__init__(path)
        self._left_behind: set[str] = set()

    def effect_enlists(self, head: Operand, entry: Operand) -> None:
        path = self.path
        holder, base = path.terms.split(head.value)[0], path.terms.split(entry.value)[0]
        if holder and not (holder.region and holder.region.kind in ("stack", "heap")):
            event = path.note(f"{path.call.name} puts it on `{head.text.lstrip('&')}`", base)
            path.state.marks["listed"] = {**path.state.marks.get("listed", {}), base: event}

    def effect_delists(self) -> None:
        """Some entry leaves some list: links are not followed closely enough to say which."""
        self.path.state.marks.pop("listed", None)

    def effect_releases(self, kind: str, operand: Operand) -> None:
        path = self.path
        marks = path.state.marks
        if kind == "pool" and (since := marks.get("listed", {}).get(operand.value)):
            name = path.name_of(operand)
            message = f"`{name}` is freed while it is still on a list"
            confidence = doubt.by_guesses(path.state, since)
            path.report("dangling-pointer", message, name, since=since, confidence=confidence)
        if kind == "mdl" and (since := marks.pop(("pages locked", operand.value), None)):
            name = path.name_of(operand)
            message = f"`{name}` is freed with its pages still locked"
            confidence = doubt.by_guesses(path.state, since)
            path.report(
                "pool-lifetime-refcount", message, "pages", since=since, confidence=confidence
            )

    def on_call(self, call: ir.Call, operands: Sequence[Operand], followed: bool) -> None:
        """Code that we do not see may unlink an entry, or unlock pages."""
        marks = self.path.state.marks
        if followed or self.path.models.routine(call.name):
            return
        for operand in operands:
            marks.pop(("pages locked", operand.value), None)
            if isinstance(operand.value, Term) and operand.value.high >> 32:
                marks.pop("listed", None)

    def on_skip(self, callee: Summary) -> None:
        self.effect_delists()

    def on_store(self, base: Term, offset: Value, value: Value, step: ir.Store) -> None:
        if step.field.endswith(("Flink", "Blink")):
            self.effect_delists()

    def on_return(self, value: Value | None) -> None:
        for symbol, life in list(self.path.state.facts.items()):
            if isinstance(symbol, Term) and isinstance(life, Life) and life.stage == "released":
                self._check_dangling(symbol, life)
                self._check_left_for_teardown(symbol, value)

    def on_finish(self) -> None:
        self.path.summary.provides -= self._left_behind  # it is not its own clean-up

    def _check_dangling(self, symbol: Term, life: Life) -> None:
        """Freed through a pointer that outlives the request, with nothing changed to say so."""
        path, holder = self.path, symbol.parent
        if holder is None or not resource_of(path, life.kind).memory or holder in path.state.facts:
            return
        if symbol.name.endswith(("Flink", "Blink")):
            return  # a list is unlinked through its neighbours
        lasting = holder.region is not None and holder.region.kind == "global"
        if not (lasting or is_context(holder)):
            return
        if path.peek(path.terms.at(holder, symbol.offset), symbol.width) is not symbol:
            return
        path.summary.notes["dangles"] = True
        changed = (
            base
            for base in path.state.memory
            if base is holder or (base.region and base.region.kind == "global")
        )
        if not any(changed) and (since := path.state.marks.get(("released", symbol))):
            path.report(
                "dangling-pointer",
                f"`{symbol.name}` still points to the freed memory, so"
                " the next request can use or free it again",
                symbol.name,
                about=[symbol],
                since=since,
                at=since,
                last=f"the function returns with `{symbol.name}` unchanged",
                needs=["repeats"],
            )

    def _check_left_for_teardown(self, symbol: Term, result: Value | None) -> None:
        """Released on a failure, but still in a global that the clean-up releases too."""
        path = self.path
        places = [(symbol.parent, symbol.offset)] if symbol.parent is not None else []
        for base, contents in path.state.memory.items():
            places += [
                (base, offset) for offset, cell in contents.cells.items() if cell[1] is symbol
            ]
        failed = (
            result is not None
            and path.function.result.endswith("STATUS")
            and path.limits(result)[1] < 0
        )
        for base, offset in places:
            if not (base.region and base.region.kind == "global" and isinstance(offset, int)):
                continue
            word = f"releases {base.region.source}+{offset}"
            since = path.state.marks.get(("released", symbol))
            if not failed:
                path.summary.provides.add(word)
            elif (
                since
                and not path.root.roles
                and path.peek(path.terms.at(base, offset), symbol.width) is symbol
            ):
                message = (
                    f"`{base.name}` keeps what was released on this failure,"
                    " so the clean-up can release it again"
                )
                self._left_behind.add(word)
                last = f"the function fails, with `{base.name}` unchanged"
                path.report(
                    "double-free",
                    message,
                    base.name,
                    since=since,
                    at=since,
                    last=last,
                    confidence="medium",
                    only_if=word,
                )
