"""A pack's calls, held in memory in both directions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from attrs import frozen


@frozen
class Graph:
    """Calls between functions of the pack, in address order. `unindexed` holds the other ends."""

    callees: Mapping[str, Sequence[str]]
    callers: Mapping[str, Sequence[str]]
    unindexed: Mapping[str, Sequence[str]]


def link(eas: Iterable[str], edges: Iterable[tuple[str, str]]) -> Graph:
    known = {ea: ea for ea in eas}  # one string for each address, however often used
    found: dict[str, set[str]] = defaultdict(set)
    unindexed = defaultdict(list)
    for source, target in edges:
        if source not in known:
            unindexed[target].append(str(source))
        elif target not in known:
            unindexed[source].append(str(target))
        else:
            found[source].add(known[target])
    callers: dict[str, list[str]] = {ea: [] for ea in known}
    callees: dict[str, list[str]] = {ea: [] for ea in known}
    for source in known:
        for target in found.pop(source, ()):
            callers[target].append(source)
    for target, sources in callers.items():
        for source in sources:
            callees[source].append(target)
    return Graph(callees, callers, dict(unindexed))
