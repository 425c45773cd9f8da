"""What one atlas page says: a subsystem's main functions, its hubs, and what is missing."""

from __future__ import annotations

import heapq
import re
from collections.abc import Sequence

from attrs import frozen

from kernforge.markdown import code, prose
from kernforge.output import counted
from kernforge_corpus import bitsets, search
from kernforge_corpus.evidence import corpus_gaps, saved_path
from kernforge_corpus.names import is_generic
from kernforge_corpus.ontology import builtin
from kernforge_corpus.pack import Pack
from kernforge_corpus.records import PACK_SCHEMA, SAVED, Function

_HUBS = 10
_STATED = re.compile(r"^(?:- )?([A-Z][\w -]{1,30}): `([^`\n]*)`", re.MULTILINE)


@frozen
class Subsystem:
    """With `owns_prefixes`, a prefix alone makes a function a member; else it needs a word too."""

    page: str
    title: str
    prefixes: tuple[str, ...]
    words: tuple[str, ...]
    tags: tuple[str, ...]
    lifecycles: tuple[str, ...]
    anchors: tuple[str, ...]
    owns_prefixes: bool = False


@frozen
class Survey:
    total: int
    functions: Sequence[Function]
    hubs: Sequence[Function]
    gaps: Sequence[str]


def survey(pack: Pack, subsystem: Subsystem, limit: int) -> Survey:
    index = search.index_of(pack)
    seeds = (name for topic in subsystem.lifecycles for name in builtin()[topic].seed_names)
    expected = list(dict.fromkeys((*seeds, *subsystem.anchors)))
    tiers = _tiers(index, subsystem, expected)
    tagged = bitsets.union(map(index.tagged, subsystem.tags))
    why: dict[str, tuple[str]] = {}
    members = 0
    for reason, tier in tiers.items():
        for part in (tier & tagged & ~members, tier & ~tagged & ~members):
            room, key = limit - len(why), index.call_counts.__getitem__
            best = heapq.nlargest(room, bitsets.members(part), key) if room else ()
            why |= {index.eas[position]: (reason,) for position in best}
        members |= tier
    functions = pack.functions(why, why=why)
    gaps = corpus_gaps(pack, functions)
    if absent := [name for name in expected if not pack.named(name)]:
        gaps.insert(0, f"these well-known functions are not in the pack: {', '.join(absent)}")
    if not functions:
        gaps.insert(0, "no function of the pack fits this subsystem")
    return Survey(members.bit_count(), functions, _hubs(pack, members), gaps)


def _tiers(index: search.Index, subsystem: Subsystem, expected: Sequence[str]) -> dict[str, int]:
    prefixed = bitsets.union(map(index.names.with_prefix, subsystem.prefixes))
    worded = bitsets.union(
        index.with_words(word) & index.containing(word) for word in subsystem.words
    )
    tiers = {
        "well known": bitsets.union(map(index.named, expected)),
        "system call": worded & index.names.with_prefix("Nt"),
        "prefix and name": worded & prefixed,
        "prefix": prefixed if subsystem.owns_prefixes else 0,
    }
    # A driver has its own prefixes.
    return tiers if any(list(tiers.values())[1:]) else tiers | {"name": worded}


def _hubs(pack: Pack, members: int) -> list[Function]:
    """The members that most other members call."""
    index = search.index_of(pack)
    best: list[tuple[int, str]] = []
    for at in sorted(bitsets.members(members), key=index.caller_counts.__getitem__, reverse=True):
        to_beat, ea = best[-1][0] if len(best) == _HUBS else 1, index.eas[at]
        if index.caller_counts[at] <= to_beat:
            break
        count = (index.beside([ea], ["callers"]) & members).bit_count()
        if count > to_beat and not is_generic(pack.names[ea]):
            best = sorted([*best, (count, ea)], key=lambda hub: -hub[0])[:_HUBS]
    why = {ea: [str(count)] for count, ea in best}
    return pack.functions(why, why=why)


def markdown(pack: Pack, subsystem: Subsystem, found: Survey, stamp: str) -> str:
    criteria = {"Prefixes": subsystem.prefixes, "Words": subsystem.words, "Tags": subsystem.tags}
    lines = [
        f"# {subsystem.title}",
        "",
        f"Generated: {_fact(stamp)}",
        "",
        f"- Pack root: {_fact(str(pack.root))}",
        f"- Schema: {_fact(PACK_SCHEMA)}",
        f"- Functions: {_fact(str(len(pack.names)))}",
        f"- Target: {_fact(pack.text('target_path') or 'unknown')}",
        f"- Source index: {_fact(pack.text('source_index_sha256'))}",
        "",
        "These are places to start reading, chosen by name and by calls. They prove no behaviour.",
        "Artifact paths are relative to the corpus folder.",
        *_section("Search criteria", [f"- {k}: {', '.join(v)}" for k, v in criteria.items() if v]),
        f"- Matches: {counted(found.total, 'function')}",
        *_section("Main functions", _table(pack, found.functions, "Chosen as")),
        *_section("Hubs", _table(pack, found.hubs, "Callers in this subsystem")),
        *_section("Evidence packs", [_saved(pack, topic) for topic in subsystem.lifecycles]),
        *_section("Gaps", [f"- {prose(gap)}" for gap in found.gaps]),
    ]
    return "\n".join(lines) + "\n"


def stated(page: str) -> dict[str, str]:
    """The facts at the top of a page, such as "Pack root"."""
    return dict(reversed(_STATED.findall(page[:4000])))


def _section(title: str, lines: Sequence[str]) -> list[str]:
    return ["", f"## {title}", "", *(lines or ["None."])]


def _table(pack: Pack, functions: Sequence[Function], reason: str) -> list[str]:
    graph = pack.graph
    rows = []
    for each in functions:
        counts = str(len(graph.callers[each.ea])), str(len(graph.callees[each.ea]))
        why = each.why_selected[0]
        rows.append((code(each.ea), code(each.name), why, *counts, code(each.citation)))
    head = [("Address", "Function", reason, "Callers", "Callees", "Artifact"), ("---",) * 6]
    cells = ([cell.replace("|", "\\|") for cell in row] for row in head + rows)
    return [f"| {' | '.join(row)} |" for row in cells] if rows else []


def _saved(pack: Pack, topic: str) -> str:
    if saved_path(pack, topic).is_file():
        return f"- {topic}: `{SAVED}/{topic}.json`"
    return f"- {topic}: not saved yet; run `kernforge corpus lifecycle {topic} --save`"


def _fact(text: str) -> str:
    """In the one form that `stated`, and PseudoForge's validator, read back."""
    return "`" + re.sub(r"[\x00-\x1f]", " ", text or " ").replace("`", "'") + "`"
