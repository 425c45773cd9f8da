"""Reads and writes past the end of a buffer whose size is known."""

from __future__ import annotations

import re

from kernforge.records import Confidence
from kernforge_scan.checker import Access, Checker, Operand
from kernforge_scan.checkers import doubt
from kernforge_scan.engine import memory, reasoning
from kernforge_scan.engine.terms import (
    FREE,
    INHERITED,
    STORED,
    UNKNOWN,
    UNTRUSTED,
    VAGUE,
    WRAPPED,
    Region,
    Term,
    Value,
    flags_of,
    symbols_in,
)
from kernforge_source import ir
from kernforge_source.types import INEXACT

_CONSTANT = re.compile(r"[A-Z]{3}|sizeof|^\d")
_SLUGS = {
    "input_buffer": "wdf-request-buffer-size-drift",
    "output_buffer": "wdf-request-buffer-size-drift",
    "event_data": "telemetry-parser-untrusted-buffer",
}


class Bounds(Checker):
    def on_access(self, access: Access) -> None:
        base, offset, size = access[:3]
        if base is None or self.path.state.marks.get("refetched") == self.path.tick:
            return
        if access.bounds:
            start, length, name = access.bounds
            inside = self.path.terms.arithmetic("-", offset, start)
            exact = self.path.limits(inside)[0] < INEXACT
            if exact and self._check(access, inside, Region("array", name, length)):
                return
        region = base.region
        if region is None or region.size is None:
            return
        if self.path.limits(offset)[0] >= INEXACT:  # a member of an unknown type: all we know
            if region.kind != "request" or isinstance(offset, Term):  # is that it needs a byte
                return
            # It may be an array, of which only the address is taken here.
            access, offset = access._replace(size=1), 0
            if region.readable is not None and self.path.request.constrained("output_length"):
                return
        elif isinstance(size, int) and size >= INEXACT:
            return
        self._check(access, offset, region)

    def on_pass(self, call: ir.Call, operand: Operand) -> None:
        """A routine that is given the address of a member reads or writes that member."""
        base, offset = self.path.terms.split(operand.value)
        is_member = operand.extent and operand.text.startswith("&") and "[" not in operand.text
        model = self.path.models.routine(call.name)
        if model and model.effects:
            return  # it says for itself what is touched
        if is_member and base and base.region and base.region.kind == "request":
            text = operand.text.lstrip("&")
            self.on_access(
                Access(base, offset, min(operand.extent, 8), True, text, None, call.name)
            )

    def _check(self, access: Access, offset: Value, region: Region) -> bool:
        path, terms = self.path, self.path.terms
        end = terms.arithmetic("+", offset, access.size)
        if region.size == 0 or flags_of(region.size) & STORED:
            return False
        if flags_of(end) & STORED and not (access.write and isinstance(region.size, int)):
            return False
        if region.kind == "request" and path.request.is_sized() is False:
            return False
        if (seen := ("overrun", access.base, access.write)) in path.state.marks:
            return True
        if not self._ends_are_known(end, region):
            return False
        conditions: list[Value] = []
        limits = self._limits(access, offset, region)
        if region.kind == "heap" and (
            always := reasoning.always_exceeds(terms, path.state.known, end, limits[0])
        ):
            path.state.marks[seen] = True
            return self._report(access, region, limits[0], always, "past the end of", sure=True)
        for limit in limits:
            found = reasoning.can_exceed(terms, path.state.known, end, limit)
            if found is None:
                return self._check_start(access, offset, region)
            conditions += found
        if len(limits) > 1 and not reasoning.possible(path.state.known, conditions):
            return False
        reported = self._report(access, region, limits[0], conditions, "past the end of")
        if reported:
            path.state.marks[seen] = True
        return reported

    def _check_start(self, access: Access, offset: Value, region: Region) -> bool:
        """A signed index that the sender chooses can also be negative."""
        path = self.path
        if (
            not flags_of(offset) & UNTRUSTED
            or flags_of(offset) & (FREE | VAGUE)
            or path.limits(offset)[0] >= 0
        ):
            return False
        found = reasoning.can_exceed(path.terms, path.state.known, 0, offset)
        return found is not None and self._report(access, region, 0, found, "before the start of")

    def _ends_are_known(self, end: Value, region: Region) -> bool:
        """A counter that nothing here limits is limited by something that we do not see."""
        known = self.path.state.known
        if not all(reasoning.is_bounded(known, s) for s in symbols_in(end) if s.flags & FREE):
            return False
        promised = [each for each in symbols_in(region.size) if each.flags & FREE]
        related = set(symbols_in(end, *(reasoning.connected(known, [end]) if promised else ())))
        return all(each in related or known.get(each, (0,))[0] > 1 for each in promised)

    def _limits(self, access: Access, offset: Value, region: Region) -> list[Value]:
        """The access is out of bounds if it ends beyond all of these."""
        path = self.path
        assert region.size is not None and access.base is not None
        if region.readable is None or region.readable is region.size:
            return [region.size]
        code = path.request.value("code")
        direct = code is not None and code & 3 in (1, 2)
        contents = path.state.memory.get(access.base, memory.EMPTY)
        start = path.limits(offset)[0]
        written = offset in contents.cells or memory.span_at(contents, start) is not None
        if direct or not (access.write or written or (contents.cells and access.routine)):
            return [region.readable]
        return [region.size, region.readable]

    def _report(
        self,
        access: Access,
        region: Region,
        limit: Value,
        conditions: list[Value],
        where: str,
        *,
        sure: bool = False,
    ) -> bool:
        path = self.path
        wrapped = self._needed_overflows(conditions)
        if any(each.flags & VAGUE or ("wrapped", each) in path.state.marks for each in wrapped):
            return False
        verb = "write" if access.write else "read"
        actor = f"{access.routine} can" if access.routine else f"`{access.text}` can"
        name = region.name if " " in region.name else f"`{region.name}`"
        if region.kind == "heap":
            name = f"the allocation behind `{access.text}`" if access.routine else "its allocation"
        message = f"{actor} {verb} {where} {name}"
        if isinstance(limit, int) and limit:
            message += f" ({limit:,} bytes)"
        if wrapped:
            message += ", because the arithmetic that should prevent it overflows"
        elif access.size_text and flags_of(access.size) & UNTRUSTED and access.size is not limit:
            message += f": nothing holds `{access.size_text}` to its size"
        elif region.kind == "request" and isinstance(limit, Term):
            message += f": {limit.name} is not checked to be large enough"
        elif region.kind == "contract":
            message += f", whose size is {region.source}"
        slug = "ioctl-buffer-length" if region.kind == "request" else "size-contract-drift"
        sources = {each.source for each in symbols_in(*conditions)}
        sources |= {each.parent.source for each in symbols_in(*conditions) if each.parent}
        if sources & {"telemetry", "event_data"}:
            slug = "telemetry-parser-untrusted-buffer"
        slug = _SLUGS.get(region.source, slug) if region.kind == "request" else slug
        if wrapped:
            path.state.marks.update({("wrapped", each): True for each in wrapped})
            allocated = any(each in wrapped for each in reasoning.overflows_in(limit))
            slug = "integer-overflow-allocation" if allocated else "integer-overflow-check"
        flags = 0
        for each in (*conditions, *reasoning.connected(path.state.known, conditions)):
            flags |= flags_of(each)
        # A routine is told a fixed size that its fixed buffer does not have, on whichever path.
        stated = access.routine and access.offset == 0 and _CONSTANT.search(access.size_text)
        sure |= bool(stated and not flags and region.kind == "stack" and not path.frame.depth)
        from_request = region.kind == "request" and flags_of(limit) & INHERITED
        return path.report(
            slug,
            message,
            f"{verb} {access.text}",
            about=[access.base],
            when=conditions,
            last=f"{access.routine or 'this'} {verb}s {_amount(access)} at `{access.text}`",
            confidence="high" if sure else self._confidence(flags),
            needs=["ioctl"] if from_request else [],
        )

    def _confidence(self, flags: int) -> Confidence:
        if flags & UNTRUSTED:
            return "medium" if flags & STORED else "high"
        guesses = doubt.guesses(self.path.state, None)
        return "low" if flags & UNKNOWN or guesses > (0 if flags & FREE else 1) else "medium"

    def _needed_overflows(self, conditions: list[Value]) -> list[Term]:
        """The overflows, if the conditions cannot hold without one."""
        path = self.path
        known = path.state.known
        terms = [*conditions, *reasoning.connected(known, conditions)]
        wraps = [
            w for each in terms if flags_of(each) & WRAPPED for w in reasoning.overflows_in(each)
        ]
        idle = [test for each in wraps for test in reasoning.stays_in_range(path.terms, each)]
        return wraps if wraps and not reasoning.possible(known, [*conditions, *idle]) else []


def _amount(access: Access) -> str:
    if isinstance(access.size, int):
        return f"{access.size:,} byte{'' if access.size == 1 else 's'}"
    return f"`{access.size_text or access.size.name}` bytes"
