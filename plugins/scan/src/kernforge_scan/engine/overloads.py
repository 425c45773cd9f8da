"""C++ forms of the bounded string routines, which take an array and no size."""

from __future__ import annotations

from kernforge_scan.checker import Operand
from kernforge_scan.engine.terms import Term

# The fewest arguments that the form with a size has, and the bytes in a character.
_SIZED_FORMS = {
    "sprintf_s": (3, 1),
    "swprintf_s": (3, 2),
    "strcat_s": (3, 1),
    "wcscat_s": (3, 2),
    "strncpy_s": (4, 1),
    "wcsncpy_s": (4, 2),
}


def with_implied_size(routine: str, operands: list[Operand]) -> list[Operand]:
    """The arguments as the routine's model counts them."""
    if routine not in _SIZED_FORMS or len(operands) < 2:
        return operands
    (fewest, width), (array, second, *rest) = _SIZED_FORMS[routine], operands
    is_text = isinstance(second.value, Term) and second.value.region is not None
    if len(operands) >= fewest and not is_text:
        return operands
    return [array, Operand(array.extent // width, f"_countof({array.text})"), second, *rest]
