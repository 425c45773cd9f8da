"""Finds the function that a name or an address means, as people type them in a debugger."""

from __future__ import annotations

import difflib
import re
from bisect import bisect_right

from kernforge.errors import KernforgeError
from kernforge_corpus import addresses
from kernforge_corpus.names import words
from kernforge_corpus.pack import Pack
from kernforge_corpus.search import find

# Packs do not record where functions end. An address further than this from a start is in none.
_LONGEST_FUNCTION = 0x10000
_SYMBOL = re.compile(r"(?:(?P<module>[\w.-]+)!)?(?P<name>.+?)(?:\s?\+\s?(?P<offset>\w+))?")
_PLACE = re.compile(r"(.+):([0-9]{1,9})")


def resolve(pack: Pack, wanted: str | int) -> str:
    return locate(pack, wanted)[0]


def locate(pack: Pack, wanted: str | int, load_base: str = "") -> tuple[str, tuple[str, ...]]:
    """The function's address, and warnings if that took a guess."""
    text = str(wanted).strip()
    match = _SYMBOL.fullmatch(text) if len(text) <= 4096 else None
    if match is None:
        raise KernforgeError("give a function's name or address")
    if found := pack.named(text):
        return _only(pack, found), ()
    numbers = addresses.readings(text)
    if numbers and load_base:
        numbers = [numbers[-1] - _number(load_base) + _image_base(pack)]
    for ea in map(addresses.spelled, numbers):
        if ea in pack.names:
            return ea, ()
    if numbers:
        return _around(pack, numbers[-1], text, exact=not load_base and "`" not in text)
    if found := pack.named(match["name"]):
        return _only(pack, found), ()
    if match["offset"] and not match["module"] and match["name"].lower() in _modules(pack):
        return _around(pack, _image_base(pack) + _number(match["offset"]), text, exact=False)
    if pack.from_source and (place := _PLACE.fullmatch(text)):
        return _at_line(pack, place[1], int(place[2])), ()
    raise KernforgeError(f"the pack has no function {text!r:.200}{_hint(pack, match['name'])}")


def _only(pack: Pack, eas: list[str]) -> str:
    if len(eas) > 1:
        listed = ", ".join(
            f"{each.ea} ({each.citation})" if pack.from_source else each.ea
            for each in pack.functions(eas[:8])
        )
        raise KernforgeError(f"{len(eas)} functions are named {pack.names[eas[0]]}: use {listed}")
    return eas[0]


def _number(text: str) -> int:
    numbers = addresses.readings(text.strip())
    if not numbers:
        raise KernforgeError(f"{text!r:.60} is not a hexadecimal number")
    return numbers[-1]


def _modules(pack: Pack) -> set[str]:
    stem = re.split(r"[\\/]", pack.text("target_path").lower())[-1].partition(".")[0]
    return {stem, "nt"} if "ntoskrnl" in stem or "ntkrnl" in stem else {stem}


def _image_base(pack: Pack) -> int:
    if stated := addresses.normal(pack.text("image_base")):
        return int(stated, 16)
    lowest = int(next(iter(pack.names), "0"), 16)
    if lowest >> 28 in (0x14, 0x18, 0x1C):  # where the linker puts 64-bit images
        return lowest >> 28 << 28
    raise KernforgeError("the pack does not record its image base: rebuild it")


def _around(pack: Pack, number: int, text: str, *, exact: bool) -> tuple[str, tuple[str, ...]]:
    ea = addresses.spelled(number)
    if ea in pack.names:
        return ea, ()
    if any(ea in others for others in pack.graph.unindexed.values()):
        raise KernforgeError(f"{ea} is in the call graph, but the corpus has no record of it")
    starts = list(pack.names)
    at = bisect_right(starts, number, key=lambda start: int(start, 16)) - 1
    if at < 0 or pack.from_source or number - int(starts[at], 16) > _LONGEST_FUNCTION:
        is_live = number >> 48 == 0xFFFF
        hint = ": for an address in a running kernel, give the load base" if is_live else ""
        raise KernforgeError(f"the pack has no function at {text}{hint}")
    symbol = f"{pack.names[starts[at]]}+0x{number - int(starts[at], 16):x}"
    if exact:
        raise KernforgeError(f"no function starts at {text}; the nearest below is {symbol}")
    return starts[at], (f"{text} is {symbol}, going by the nearest function below it",)


def _at_line(pack: Pack, file: str, line: int) -> str:
    query = "SELECT ea FROM function_source WHERE ? BETWEEN line AND end_line"
    tail = "/" + file.replace("\\", "/").lower()
    eas = [str(ea) for (ea,) in pack.rows(query, line) if ea in pack.names]
    found = [ea for ea in eas if f"/{pack.places[ea][0].lower()}".endswith(tail)]
    if len(found) != 1:
        raise KernforgeError(f"{len(found) or 'no'} functions of the pack are at {file}:{line}")
    return found[0]


def _hint(pack: Pack, name: str) -> str:
    similar = find(pack, " ".join(words(name[:200])), limit=200).why
    close = difflib.get_close_matches(name[:200], [pack.names[ea] for ea in similar], 1, 0.75)
    return f": did you mean {close[0]}?" if close else ""
