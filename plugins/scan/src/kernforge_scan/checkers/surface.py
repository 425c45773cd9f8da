"""Where untrusted input enters, and Unreal server RPCs that use it unchecked."""

from __future__ import annotations

from kernforge_scan.checker import Checker
from kernforge_scan.engine import reasoning
from kernforge_scan.engine.terms import UNKNOWN, UNTRUSTED, Term, Value, symbols_in
from kernforge_source import ir

_RPC = "unreal-rpc-trust-boundary"
_USES = {"index": "as an index", "size": "as a length", "divisor": "as a divisor"}


class Surface(Checker):
    """Not bugs: places to review, shown only on request."""

    def on_use(self, value: Term, how: str, text: str) -> None:
        path = self.path
        if how == "test" and not path.frame.depth and "surface" not in path.summary.notes:
            code = path.request.parts.get("code")
            if code is not None and code in symbols_in(value):
                path.summary.notes["surface"] = True
                message = f"{path.function.name} dispatches on the IOCTL code"
                path.report("ioctl-dispatch-selector", message, "dispatch", confidence="low")

    def on_enter(self) -> None:
        if "server-rpc" in self.path.root.roles:
            message = (
                f"any client can call {self.path.function.name.removesuffix('_Implementation')}"
            )
            self.path.report(_RPC, message, "surface", confidence="low", bug_class="surface")


class ServerRpcs(Checker):
    def on_enter(self) -> None:
        """An argument that the RPC's `_Validate` tests counts as checked."""
        path = self.path
        if "server-rpc" in path.root.roles:
            name = path.function.name.removesuffix("_Implementation") + "_Validate"
            number = path.library.callee(path.root.number, name)
            validator = None if number is None else path.library.summary(path.root.number, number)
            for position in validator.tests if validator else ():
                if position < len(path.parameters):
                    path.parameters[position].flags = UNKNOWN

    def on_use(self, value: Term, how: str, text: str) -> None:
        if how in _USES:
            self._check(value, _USES[how], two_sided=how == "index")

    def on_store(self, base: Term, offset: Value, value: Value, step: ir.Store) -> None:
        if isinstance(value, Term) and value.high - value.low > 0xFF and step.size:
            self._check(value, f"to change `{step.text}`")

    def _check(self, value: Term, use: str, *, two_sided: bool = False) -> None:
        path = self.path
        if "server-rpc" not in path.root.roles:
            return
        known = path.state.known
        for symbol in symbols_in(value):
            if (
                symbol.flags & UNTRUSTED
                and symbol.source == "parameter"
                and not reasoning.is_vetted(known, [symbol])
            ):
                tested = symbol in symbols_in(*known)
                if not tested or (two_sided and path.limits(symbol)[0] < 0):
                    how = "with no test that it is not negative" if tested else "with no validation"
                    message = f"the client's argument `{symbol.name}` is used {use} {how}"
                    when = [path.terms.compare("<", symbol, 0)] if symbol.low < 0 else []
                    path.report(_RPC, message, symbol.name, about=[symbol], when=when)
