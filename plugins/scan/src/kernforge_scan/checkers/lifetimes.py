"""Resources that must be released once: pool, references, handles, contexts and requests."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from kernforge.records import Confidence
from kernforge_scan.checker import Access, Checker, Operand
from kernforge_scan.checkers import doubt
from kernforge_scan.engine import memory
from kernforge_scan.engine.machine import PathEnds
from kernforge_scan.engine.memory import Span
from kernforge_scan.engine.routines import value_of
from kernforge_scan.engine.summaries import Summary
from kernforge_scan.engine.terms import ADDRESSES, UNINITIALIZED, Region, Term, Value, symbols_in
from kernforge_source import ir

if TYPE_CHECKING:
    from kernforge_scan.engine.explorer import Explorer


FORWARDED = "forwarded_request"
PROGRAMS = ("main", "wmain", "WinMain", "wWinMain", "_tmain")  # the process ends with them


class Resource(NamedTuple):
    """A kind of resource: see `[resources]` in `data/routines.toml`."""

    noun: str = "resource"
    memory: bool = False
    counted: bool = False
    parented: bool = False  # the framework releases it if the driver does not
    kept_on_success: bool = False  # the system lists it, so only a failure has to release it
    holds_text: bool = False  # its strings point into it
    verb: str = "released"
    leak: str = "pool-lifetime-refcount"
    twice: str = "double-free"
    after: str = "use-after-free"


class Life(NamedTuple):
    """`stage` is held or released. What escapes is forgotten."""

    stage: str
    kind: str


def resource_of(path: Explorer, kind: str) -> Resource:
    facts = path.models.resources.get(kind, {"noun": kind})
    return Resource(**{name: facts[name] for name in Resource._fields if name in facts})


class Lifetimes(Checker):
    def effect_acquires(
        self,
        kind: str,
        into: Operand | str,
        size: Operand | int | None = None,
        zeroed: Any = 0,
        **_: Any,
    ) -> None:
        path = self.path
        resource, call = resource_of(self.path, kind), path.call
        length = None if size is None else value_of(size)
        symbol = path.terms.symbol((path.new_key(), kind, length), f"{call.name}()", ADDRESSES, 0)
        symbol.source = call.name
        if resource.memory:
            symbol.region = Region("heap", resource.noun, length, UNINITIALIZED)
            if length is not None:
                path.use(length, "size", getattr(size, "text", ""))
            zero = None if zeroed == "maybe" or length is None else path.decide(value_of(zeroed))
            if zero is not False:
                path.fill(Operand(symbol, ""), None, Span(0, 0, "zero" if zero else "fresh"))
        if isinstance(into, Operand) and path.decide(into.value) is False:
            return  # an optional output that was not asked for
        path.state.facts[symbol] = Life("held", kind)
        path.state.marks["acquired", symbol] = path.note(
            f"{call.name} gives {resource.noun}", symbol
        )
        if isinstance(into, Operand):
            self._note_handing_out(path.terms.split(into.value)[0])
        path.give(into, symbol)

    def effect_allocates_string(self, string: Operand) -> None:
        self.path.forget(string, deep=False)
        self.effect_acquires("pool", self._text_of(string))

    def effect_frees_string(self, string: Operand) -> None:
        buffer = self._text_of(string)
        self.effect_releases("pool", buffer._replace(value=self.path.peek(buffer.value)))
        self.path.fill(string, 16, Span(0, 0, "zero"))

    def _text_of(self, string: Operand) -> Operand:
        return Operand(self.path.terms.at(string.value, 8), string.text.lstrip("&") + ".Buffer", 8)

    def effect_shares(self, operand: Operand) -> None:
        """The system takes a reference of its own, so the object outlives ours."""
        self.path.state.marks["outlives", operand.value] = True

    def effect_completes(self, request: Operand, **_: Any) -> None:
        self.effect_releases("request", request)

    def effect_releases(self, kind: str, operand: Operand) -> None:
        path = self.path
        symbol, offset = path.terms.split(operand.value)
        if (
            symbol is None
            or path.limits(symbol) == (0, 0)
            or (symbol.region and symbol.region.kind != "heap")
            or symbol.source == "mdl"  # IoAllocateMdl may have put another in the request
        ):
            return
        resource, life = resource_of(self.path, kind), path.state.facts.get(symbol)
        if symbol.parameter >= 0:
            path.summary.notes.setdefault("releases", set()).add(symbol.parameter)
            if not symbol.loads:
                path.summary.keeps.add(symbol.parameter)
        if resource.parented and life is None and symbol.region is None:
            path.escape(symbol)  # some other kind of framework object
            return
        # CONTAINING_RECORD steps back from a list's link to the start of the object.
        whole = offset == 0 or (isinstance(offset, int) and offset < 0 and symbol.region is None)
        name = path.name_of(operand)
        if life and life.stage == "released" and whole:
            if path.frame.owner() is not path.frame:  # a guard's member means little to its user
                name = path.state.marks.get(("name", symbol), name)
            if life.kind == kind:
                self._misused(symbol, resource.twice, f"`{name}` is {resource.verb} twice", name)
            elif life.kind == FORWARDED:
                self._used_late(symbol, life, name)
            return
        path.state.facts.pop(symbol, None)
        ours = life is not None and life.stage == "held"
        if whole and (ours or not resource.counted):
            path.state.facts[symbol] = Life("released", kind)
            path.state.marks["name", symbol] = name
            text = f"`{name}` is {resource.verb} by {path.call.name}"
            path.state.marks["released", symbol] = path.note(text, symbol)
        if not resource.memory or not (life and life.stage == "held"):
            for value in memory.values_in(path.state.memory.get(symbol, memory.EMPTY)):
                path.escape(value)  # its clean-up routine may release what it holds

    def effect_follows(self, link: Operand, distance: int = 0) -> None:
        """It reads the list entry that a link leads to."""
        path = self.path
        entry = path.terms.split(path.peek(path.terms.at(link.value, distance)))[0]
        life = path.state.facts.get(entry)
        if entry is not None and life == Life("released", "pool"):
            self._used_late(entry, life, path.state.marks["name", entry])

    def effect_references(self, operand: Operand) -> None:
        """One more reference: we stop counting."""
        self.path.state.facts.pop(self.path.terms.split(operand.value)[0], None)

    def on_escape(self, symbol: Term) -> None:
        facts = self.path.state.facts
        life = facts[symbol]
        if life.stage == "held" and not resource_of(self.path, life.kind).parented:
            del facts[symbol]

    def on_store(self, base: Term, offset: Value, value: Value, step: ir.Store) -> None:
        life = self.path.state.facts.get(value) if isinstance(value, Term) else None
        if life and life.stage == "held":
            self._note_handing_out(base)

    def _note_handing_out(self, base: Term | None) -> None:
        if base is not None and base.parameter >= 0 and not base.loads:
            self.path.summary.notes.setdefault("hands out", set()).add(base.parameter)

    def on_access(self, access: Access) -> None:
        holder = access.base and access.base.parent
        owner = self.path.state.facts.get(holder)
        if (
            holder
            and owner
            and owner.stage == "released"
            and resource_of(self.path, owner.kind).holds_text
        ):
            self._used_late(holder, owner, access.text)
        life = self.path.state.facts.get(access.base)
        outlives = ("outlives", access.base) in self.path.state.marks
        if life and life.stage == "released" and access.base is not None and not outlives:
            self._used_late(access.base, life, access.text)

    def on_pass(self, call: ir.Call, operand: Operand) -> None:
        base = self.path.terms.split(operand.value)[0]
        life = self.path.state.facts.get(base)
        if base is None or life is None or ("outlives", base) in self.path.state.marks:
            return
        if life.stage == "released" and life.kind not in ("request", FORWARDED):
            self._used_late(base, life, operand.text)

    def on_call(self, call: ir.Call, operands: Sequence[Operand], followed: bool) -> None:
        self._allow_for_lookups(operands)
        # A request is only a handle, so passing it to the framework is a use.
        if call.name.startswith("WdfRequest") and operands and "Complete" not in call.name:
            first = operands[0]
            life = self.path.state.facts.get(first.value) if isinstance(first.value, Term) else None
            if life == Life("released", "request") and isinstance(first.value, Term):
                self._used_late(first.value, life, first.text)

    def _allow_for_lookups(self, operands: Sequence[Operand]) -> None:
        """Code that is given the driver object can find its devices, and delete them."""
        path = self.path
        given = (path.terms.split(each.value)[0] for each in operands)
        if path.state.facts and any(each is not None and each.parameter == 0 for each in given):
            for symbol, life in list(path.state.facts.items()):
                held = isinstance(life, Life) and life.stage == "held"
                if held and resource_of(path, life.kind).kept_on_success:
                    del path.state.facts[symbol]

    def _used_late(self, symbol: Term, life: Life, text: str) -> None:
        resource = resource_of(self.path, life.kind)
        self._misused(
            symbol,
            resource.after,
            f"`{text}` is used after {resource.noun} was {resource.verb}",
            text,
        )

    def _misused(self, symbol: Term, slug: str, message: str, subject: str) -> None:
        path = self.path
        since = path.state.marks.get(("released", symbol))
        counted = resource_of(self.path, path.state.facts[symbol].kind).counted
        # A caller may hold another reference. The function that frees the block cannot.
        freed_here = since is not None and since.frame is path.frame and not counted
        unsure = doubt.contradicts_itself(path.state)
        unsure |= doubt.rests_on_a_count(path.state) and not freed_here
        unsure |= doubt.guesses(path.state, since) > 2
        unsure |= symbol.parent is not None and doubt.has_looped(path.state, since)
        if counted:  # there may be more references
            unsure |= doubt.guesses(path.state, path.state.marks.get(("acquired", symbol))) > 1
        confidence: Confidence = (
            "low" if unsure else "high" if doubt.guesses(path.state, since) < 2 else "medium"
        )
        bug_class = "double-free" if slug == "minifilter-context-cleanup" else ""
        path.report(
            slug,
            message,
            subject,
            about=[symbol],
            since=since,
            confidence=confidence,
            bug_class=bug_class,
        )
        raise PathEnds

    def should_follow(self, callee: Summary, operands: Sequence[Operand]) -> bool:
        path = self.path
        if "releases" in callee.notes or ("dangles" in callee.notes):
            return True
        for number, operand in enumerate(operands):
            base = path.terms.split(operand.value)[0]
            life = path.state.facts.get(base)
            if life and life.stage == "released" and number in callee.uses:
                return True
            if base is not None and number in callee.notes.get("hands out", ()):
                passed_on = base.parameter >= 0 and not base.loads
                if passed_on or (base.region is not None and base.region.kind in ("stack", "heap")):
                    return True
        return False

    def on_return(self, value: Value | None) -> None:
        path = self.path
        state = path.state
        lives = [(key, life) for key, life in state.facts.items() if isinstance(life, Life)]
        if not lives:
            return
        returned = self._reachable(value)
        held = [key for key, life in lives if life.stage == "held" and isinstance(key, Term)]
        inside = {each for key in held for each in self._reachable(key) if each is not key}
        for symbol, life in lives:
            assert isinstance(symbol, Term)
            if life.stage == "released":
                if symbol is value and resource_of(path, life.kind).memory:
                    self._check_returned(symbol)
            elif symbol in returned:
                path.summary.must_follow = True
            elif life.kind == "request":
                continue  # see Completion
            elif symbol not in inside and self._must_release(life, value):
                self._report_leak(symbol, life)

    def _must_release(self, life: Life, result: Value | None) -> bool:
        resource = resource_of(self.path, life.kind)
        failed = result is not None and self.path.limits(result)[1] < 0
        return not resource.parented and (failed or not resource.kept_on_success)

    def _check_returned(self, symbol: Term) -> None:
        with contextlib.suppress(PathEnds):
            self._misused(symbol, "use-after-free", "the freed memory is returned", "result")

    def on_leave(self, callee: Summary, value: Value | None) -> None:
        """What a callee loses is reported there, and not again in each caller."""
        state, frame = self.path.state, self.path.frame
        for symbol in [key for key, life in state.facts.items() if isinstance(life, Life)]:
            assert isinstance(symbol, Term)
            event = state.marks.get(("acquired", symbol))
            if event and event.frame.serial >= frame.serial and state.facts[symbol].stage == "held":
                outer = (base for base in state.memory if base not in frame.objects.values())
                stored = (each for base in outer for each in memory.values_in(state.memory[base]))
                if symbol not in self._reachable(value) and symbol not in symbols_in(*stored):
                    del state.facts[symbol]
            elif state.facts[symbol].stage == "held" and self._declined(callee, symbol):
                del state.facts[symbol]

    def _declined(self, callee: Summary, symbol: Term) -> bool:
        """Whether a callee that can keep or release it did not, on a guess of ours."""
        frame = self.path.frame
        takes = callee.keeps | callee.notes.get("releases", set())
        given = (value for n, value in enumerate(frame.arguments) if n in takes)
        offered = any(symbol in self._reachable(value) for value in given)
        return offered and doubt.guesses(self.path.state, None, frame) > 0

    def _reachable(self, value: Value | None) -> set[Term]:
        found: set[Term] = set()
        pending = list(symbols_in(value))
        while pending:
            if (symbol := pending.pop()) not in found:
                found.add(symbol)
                contents = self.path.state.memory.get(symbol, memory.EMPTY)
                pending += symbols_in(*memory.values_in(contents))
        return found

    def _report_leak(self, symbol: Term, life: Life) -> None:
        path, resource = self.path, resource_of(self.path, life.kind)
        since = path.state.marks["acquired", symbol]
        at = since.in_root()
        if path.function.name in PROGRAMS:
            return
        giver = at.text.removeprefix("calls ") if at is not since else symbol.source
        path.report(
            resource.leak,
            f"{resource.noun} from {giver} is not {resource.verb} on every path",
            giver,
            about=[symbol],
            since=since,
            at=at,
            last=f"the function returns, and {resource.noun} is lost",
            confidence="low" if doubt.is_far_fetched(path.state) else "high",
        )
